//! Figures as Markdown tables, which also read well in a terminal, and as JSON lines.

use crate::compare::Figures;
use crate::engines::Kind;
use crate::workloads::{Pairing, WORKLOADS};

pub struct SpeedUp {
    pub workload: &'static str,
    pub pairing: &'static Pairing,
    pub best_peer: Kind,
    /// The best peer's figure divided by ctisam's.
    pub ratio: f64,
}

impl SpeedUp {
    /// Those for which ctisam and at least one peer were measured.
    pub fn all(figures: &Figures) -> Vec<Self> {
        let of_workload = |(workload, pairings): (_, &'static [Pairing])| {
            pairings.iter().filter_map(move |pairing| Self::of(workload, pairing, figures))
        };
        WORKLOADS.into_iter().flat_map(of_workload).collect()
    }

    fn of(workload: &'static str, pairing: &'static Pairing, figures: &Figures) -> Option<Self> {
        let figure = |kind| figures.get(&(workload, kind));
        let peers = pairing.peers.iter().filter_map(|&kind| Some((kind, figure(kind)?)));
        let (best_peer, best) = peers.min_by(|left, right| left.1.total_cmp(right.1))?;
        Some(Self { workload, pairing, best_peer, ratio: best / figure(pairing.subject)? })
    }

    /// What follows the workload's name, to tell the rows of the table of columns from the others.
    pub fn suffix(&self) -> &'static str {
        if self.pairing.subject == Kind::CtisamColumns { ", columns" } else { "" }
    }
}

/// Every engine's figures, then the speed-ups, if any peer ran.
pub fn comparison(figures: &Figures, workloads: &[&'static str], engines: &[Kind]) -> String {
    let mut rows = vec![vec!["Workload".to_owned()]];
    rows[0].extend(engines.iter().map(|kind| kind.name()));
    for &workload in workloads {
        let cell = |&kind| figures.get(&(workload, kind)).map(|&value| figure(workload, value));
        let cells = engines.iter().map(|kind| cell(kind).unwrap_or_default());
        rows.push([format!("`{workload}`")].into_iter().chain(cells).collect());
    }
    let header = ["Workload", "Against", "Best peer", "Speed-up"];
    let mut ratios = vec![header.map(String::from).to_vec()];
    for speed_up in SpeedUp::all(figures) {
        ratios.push(vec![
            format!("`{}`{}", speed_up.workload, speed_up.suffix()),
            speed_up.pairing.against.to_owned(),
            speed_up.best_peer.name(),
            format!("{:.2}", speed_up.ratio),
        ]);
    }
    match ratios.len() {
        1 => table(&rows, 1),
        _ => format!("{}\n{}", table(&rows, 1), table(&ratios, 3)),
    }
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
