//! An SVG picture that grows downwards.

use crate::markup::escape;

const WIDTH: f64 = 860.0;
pub const GAP: f64 = 8.0;
pub const LINE: f64 = 20.0;
/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
pub const COLOURS: [&str; 7] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"];

pub struct Canvas {
    svg: String,
    /// The height so far.
    pub y: f64,
}

impl Canvas {
    pub fn new() -> Self {
        Self { svg: String::new(), y: GAP }
    }

    pub fn text(&mut self, x: f64, y: f64, size: u32, anchor: &str, text: &str) {
        let text = escape(text);
        self.svg +=
            &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size}\" text-anchor=\"{anchor}\">{text}</text>\n");
    }

    pub fn rectangle(&mut self, x: f64, y: f64, width: f64, height: f64, colour: &str) {
        self.svg += &format!(
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{colour}\"/>\n"
        );
    }

    pub fn curve(&mut self, points: &[(f64, f64)], colour: &str) {
        let list: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        self.svg += &format!(
            "<polyline points=\"{}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>\n",
            list.join(" ")
        );
        points.iter().for_each(|(x, y)| self.rectangle(x - 2.5, y - 2.5, 5.0, 5.0, colour));
    }

    pub fn finish(self) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{}\" font-family=\"sans-serif\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
            self.y, self.svg
        )
    }
}
