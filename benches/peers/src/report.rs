//! Figures as Markdown tables, which also read well in a terminal, and as JSON lines.

use crate::compare::Figures;
use crate::engines::Kind;
use crate::targets::{TARGETS, Target};

/// A target for which ctisam and at least one rival were measured.
pub struct SpeedUp {
    pub target: &'static Target,
    pub best_rival: Kind,
    /// The best rival's figure divided by ctisam's.
    pub ratio: f64,
}

impl SpeedUp {
    pub fn of(target: &'static Target, figures: &Figures) -> Option<Self> {
        let figure = |kind| figures.get(&(target.workload, kind));
        let rivals = target.against.engines.iter().filter_map(|&kind| Some((kind, figure(kind)?)));
        let (best_rival, best) = rivals.min_by(|left, right| left.1.total_cmp(right.1))?;
        Some(Self { target, best_rival, ratio: best / figure(Kind::Ctisam)? })
    }

    pub fn is_met(&self) -> bool {
        self.ratio >= self.target.reach
    }
}

/// Every engine's figures, then the speed-ups, if any rival ran.
pub fn comparison(figures: &Figures, workloads: &[&'static str], engines: &[Kind]) -> String {
    let mut rows = vec![vec!["Workload".to_owned()]];
    rows[0].extend(engines.iter().map(|kind| kind.name()));
    for &workload in workloads {
        let cell = |&kind| figures.get(&(workload, kind)).map(|&value| figure(workload, value));
        let cells = engines.iter().map(|kind| cell(kind).unwrap_or_default());
        rows.push([format!("`{workload}`")].into_iter().chain(cells).collect());
    }
    let header = ["Workload", "Against", "Best", "Speed-up", "To reach", "Goal", "Met"];
    let mut ratios = vec![header.map(String::from).to_vec()];
    for speed_up in TARGETS.iter().filter_map(|target| SpeedUp::of(target, figures)) {
        ratios.push(vec![
            format!("`{}`", speed_up.target.workload),
            speed_up.target.against.name.to_owned(),
            speed_up.best_rival.name(),
            format!("{:.2}", speed_up.ratio),
            speed_up.target.reach.to_string(),
            speed_up.target.goal.to_string(),
            verdict(speed_up.is_met()),
        ]);
    }
    match ratios.len() {
        1 => table(&rows, 1),
        _ => format!("{}\n{}", table(&rows, 1), table(&ratios, 3)),
    }
}

pub fn verdict(is_met: bool) -> String {
    if is_met { "yes" } else { "**no**" }.to_owned()
}

/// The first row is the header. Columns after the first `text_columns` are aligned right.
pub fn table(rows: &[Vec<String>], text_columns: usize) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
    let rule = (0..rows[0].len()).map(|column| {
        "-".repeat(width(column) - 1) + if column < text_columns { "-" } else { ":" }
    });
    let rule: Vec<String> = rule.collect();
    let mut text = String::new();
    for row in [&rows[0], &rule].into_iter().chain(&rows[1..]) {
        for (column, cell) in row.iter().enumerate() {
            let width = width(column);
            text += &match column < text_columns {
                true => format!("| {cell:<width$} "),
                false => format!("| {cell:>width$} "),
            };
        }
        text += "|\n";
    }
    text
}

/// Names are plain ASCII, so they need no escaping.
pub fn json_line(workload: &str, engine: Kind, value: f64) -> String {
    format!("{{\"workload\":\"{workload}\",\"engine\":\"{}\",\"value\":{value}}}\n", engine.name())
}

pub fn figure(workload: &str, value: f64) -> String {
    if workload.starts_with("size") { megabytes(value) } else { duration(value) }
}

pub fn megabytes(bytes: f64) -> String {
    format!("{} MB", three_digits(bytes / 1e6))
}

pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")];
    let (scale, unit) =
        units.into_iter().find(|unit| seconds * unit.0 >= 1.0).unwrap_or((1e9, "ns"));
    format!("{} {unit}", three_digits(seconds * scale))
}

fn three_digits(number: f64) -> String {
    let places = usize::from(number < 100.0) + usize::from(number < 10.0);
    format!("{number:.places$}")
}
