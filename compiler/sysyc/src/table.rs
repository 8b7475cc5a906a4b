//! Tables of figures.

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// With a comma between thousands.
pub fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

fn widths(rows: &[Vec<String>]) -> Vec<usize> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    (0..rows[0].len()).map(width).collect()
}

/// Markdown, aligned so that it reads well in a terminal too. The first row is the header, and the first column names
/// the rows.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let plain = |cell: &String| cell.replace('|', "\\|").replace(char::is_control, " ");
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(plain).collect()).collect();
    let widths = widths(&rows);
    let line = |cell: &dyn Fn(usize, usize) -> String| {
        let cells: Vec<_> = widths.iter().enumerate().map(|(column, &width)| cell(column, width)).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let text_line = |row: &Vec<String>| {
        line(&|column, width| {
            if column == 0 { format!("{:width$}", row[0]) } else { format!("{:>width$}", row[column]) }
        })
    };
    let rule = line(&|column, width| format!("{:->width$}", if column == 0 { "-" } else { ":" }));
    text_line(&rows[0]) + &rule + &rows[1..].iter().map(text_line).collect::<String>() + "\n"
}

/// Columns of figures, and a last one of text.
pub fn plain(rows: &[Vec<String>]) -> String {
    let widths = widths(rows);
    let mut text = String::new();
    for (last, figures) in rows.iter().filter_map(|row| row.split_last()) {
        figures.iter().zip(&widths).for_each(|(figure, width)| text += &format!("{figure:>width$}  "));
        text += last.trim_end();
        text.push('\n');
    }
    text
}
