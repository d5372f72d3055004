//! The speed-ups as an SVG bar chart. The scale is logarithmic and bars start from 1, so being
//! twice as fast and twice as slow look the same size.

use crate::compare::Figures;
use crate::report::SpeedUp;

const WIDTH: f64 = 780.0;
const PLOT_LEFT: f64 = 270.0;
const PLOT_RIGHT: f64 = 690.0;
const PLOT_TOP: f64 = 70.0;
const ROW_HEIGHT: f64 = 24.0;
const AHEAD: &str = "#2b6cb0";
const BEHIND: &str = "#dd6b20";
const INK: &str = "#1a202c";
const FAINT_INK: &str = "#5a6675";

/// Places ratios between two powers of two.
struct Scale {
    lowest: i32,
    highest: i32,
}

impl Scale {
    fn fitting(rows: &[SpeedUp]) -> Self {
        let powers = rows.iter().map(|row| row.ratio.log2());
        let lowest = powers.clone().fold(-1.0, f64::min).floor() as i32;
        Self { lowest, highest: powers.fold(1.0, f64::max).ceil() as i32 }
    }

    fn x(&self, ratio: f64) -> f64 {
        let share = (ratio.log2() - f64::from(self.lowest)) / f64::from(self.highest - self.lowest);
        (PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)).round()
    }
}

pub fn draw(figures: &Figures) -> String {
    let rows = SpeedUp::all(figures);
    let scale = Scale::fitting(&rows);
    let bottom = PLOT_TOP + ROW_HEIGHT * rows.len() as f64;
    let height = bottom + 34.0;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         viewBox='0 0 {WIDTH} {height}' font-family='sans-serif' font-size='13'>\n\
         <rect width='{WIDTH}' height='{height}' fill='white'/>\n\
         <text x='16' y='28' font-size='16' font-weight='bold' fill='{INK}'>\
         ctisam against the best other engine in each workload</text>\n"
    );
    let key = "Their time or size divided by ours. Right of 1×, ctisam is ahead.";
    svg += &text(16.0, 50.0, "start", FAINT_INK, key);
    for power in scale.lowest..=scale.highest {
        let ratio = 2f64.powi(power);
        let color = if power == 0 { FAINT_INK } else { "#e2e8f0" };
        svg += &rectangle(scale.x(ratio), PLOT_TOP, 1.0, bottom - PLOT_TOP, color);
        svg += &text(scale.x(ratio), bottom + 18.0, "middle", FAINT_INK, &format!("{ratio}×"));
    }
    for (index, row) in rows.iter().enumerate() {
        svg += &bar(row, &scale, PLOT_TOP + ROW_HEIGHT * index as f64);
    }
    svg + "</svg>\n"
}

fn bar(row: &SpeedUp, scale: &Scale, top: f64) -> String {
    let (level, end, baseline) = (scale.x(1.0), scale.x(row.ratio), top + 16.0);
    let color = if row.ratio >= 1.0 { AHEAD } else { BEHIND };
    [
        text(16.0, baseline, "start", INK, &format!("{}{}", row.workload, row.suffix())),
        text(140.0, baseline, "start", FAINT_INK, &row.best_peer.name()),
        rectangle(level.min(end), top + 5.0, (end - level).abs(), ROW_HEIGHT - 10.0, color),
        text(WIDTH - 16.0, baseline, "end", color, &format!("{:.2}×", row.ratio)),
    ]
    .concat()
}

fn text(x: f64, y: f64, anchor: &str, color: &str, words: &str) -> String {
    format!("<text x='{x}' y='{y}' text-anchor='{anchor}' fill='{color}'>{words}</text>\n")
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, color: &str) -> String {
    format!("<rect x='{x}' y='{y}' width='{width}' height='{height}' fill='{color}'/>\n")
}
