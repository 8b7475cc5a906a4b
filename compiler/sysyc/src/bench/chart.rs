//! Benchmark results as an SVG chart: a panel for each target, and for each case a bar for each contender's
//! speed-up over the baseline. The scale is logarithmic, so a gain and an equal loss look alike.

use super::Results;
use super::canvas::{COLOURS, Canvas, GAP, LINE};
use super::table::short_name;

const PLOT_LEFT: f64 = 240.0;
const PLOT_RIGHT: f64 = 790.0;
const BAR: f64 = 10.0;
/// One huge gain would flatten all the other bars, so bars are cut at this power of two. Their labels are exact.
const MAX_DOUBLINGS: f64 = 5.0;

pub fn render(all: &[Results]) -> String {
    let mut canvas = Canvas::new();
    all.iter().for_each(|results| canvas.panel(results));
    canvas.finish()
}

impl Canvas {
    fn panel(&mut self, results: &Results) {
        let metric = results.best_metric();
        let unit = metric.unit();
        self.y += LINE;
        let title = format!("{}: speed-up over {}, by {unit}", results.target, results.contenders[0].name);
        self.text(GAP, self.y, 15, "start", &title);
        // sysyc comes last among the contenders, and first here.
        let columns: Vec<_> = (1..results.contenders.len()).rev().zip(COLOURS.into_iter().cycle()).collect();
        for &(column, colour) in &columns {
            self.y += LINE - 4.0;
            self.rectangle(PLOT_LEFT, self.y - BAR, BAR, BAR, colour);
            self.text(PLOT_LEFT + BAR + GAP, self.y, 12, "start", &results.contenders[column].name);
        }
        let ratios = results
            .cases
            .iter()
            .flat_map(|case| columns.iter().filter_map(|&(column, _)| case.speed_up(column, metric)));
        let scale = Scale::around(ratios);
        let row_height = BAR * columns.len().max(1) as f64 + GAP;
        self.axis(&scale, row_height * results.cases.len() as f64);
        for case in &results.cases {
            self.text(PLOT_LEFT - GAP, self.y + row_height / 2.0, 12, "end", short_name(&case.name));
            for (slot, &(column, colour)) in columns.iter().enumerate() {
                self.bar(&scale, self.y + BAR * slot as f64, case.speed_up(column, metric), colour);
            }
            self.y += row_height;
        }
        self.y += LINE;
    }

    fn axis(&mut self, scale: &Scale, height: f64) {
        self.y += LINE + GAP;
        for doublings in scale.low as i32..=scale.high as i32 {
            let x = scale.x(2f64.powi(doublings));
            self.rectangle(x - 0.5, self.y - 4.0, 1.0, height, if doublings == 0 { "#444" } else { "#ddd" });
            let label = if doublings < 0 { format!("1/{}", 1 << -doublings) } else { (1 << doublings).to_string() };
            self.text(x, self.y - GAP, 11, "middle", &label);
        }
    }

    fn bar(&mut self, scale: &Scale, y: f64, ratio: Option<f64>, colour: &str) {
        let (origin, end) = (scale.x(1.0), scale.x(ratio.unwrap_or(1.0)));
        self.rectangle(origin.min(end), y, (end - origin).abs(), BAR - 1.0, colour);
        let label = ratio.map_or("no figure".to_owned(), |ratio| format!("{ratio:.2}"));
        self.text(origin.max(end) + 4.0, y + BAR - 2.0, 9, "start", &label);
    }
}

/// The powers of two at the plot's ends.
struct Scale {
    low: f64,
    high: f64,
}

impl Scale {
    fn around(ratios: impl Iterator<Item = f64>) -> Self {
        let (low, high) = ratios.map(f64::log2).fold((-1.0, 1.0), |(low, high), x| (x.min(low), x.max(high)));
        Self { low: low.floor().max(-MAX_DOUBLINGS), high: high.ceil().min(MAX_DOUBLINGS) }
    }

    fn x(&self, ratio: f64) -> f64 {
        let fraction = (ratio.log2().clamp(self.low, self.high) - self.low) / (self.high - self.low);
        PLOT_LEFT + fraction * (PLOT_RIGHT - PLOT_LEFT)
    }
}
