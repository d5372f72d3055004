//! One measured line of the growth table.

use std::fmt;

use crate::engines::Kind;
use crate::report::{self, duration};

const MEBIBYTE: f64 = (1 << 20) as f64;
const HEAP_LIMIT_BYTES: f64 = 256.0 * MEBIBYTE;

#[derive(Clone, Copy)]
pub enum Limit {
    AtMost(f64),
    AtLeast(f64),
}

pub struct Line {
    id: &'static str,
    what: String,
    /// A ratio, seconds or bytes.
    value: f64,
    measured: String,
    /// The limit in words, and whether the value keeps to it.
    verdict: Option<(String, bool)>,
}

impl Line {
    /// A time that is only reported.
    pub fn time(id: &'static str, what: &str, seconds: f64) -> Self {
        Self { id, what: what.into(), value: seconds, measured: duration(seconds), verdict: None }
    }

    pub fn heap(id: &'static str, what: String, bytes: f64, seconds: f64) -> Self {
        let measured = format!("{:.0} MiB, in {}", bytes / MEBIBYTE, duration(seconds));
        let limit = format!("under {} MiB", HEAP_LIMIT_BYTES / MEBIBYTE);
        Self { id, what, value: bytes, measured, verdict: Some((limit, bytes < HEAP_LIMIT_BYTES)) }
    }

    /// The ratio of two times.
    pub fn times(id: &'static str, what: String, first: f64, second: f64, limit: Limit) -> Self {
        Self::ratio(id, what, [first, second], duration, limit)
    }

    pub fn ratio(
        id: &'static str,
        what: String,
        [first, second]: [f64; 2],
        show: fn(f64) -> String,
        limit: Limit,
    ) -> Self {
        let value = first / second;
        let measured = format!("{} / {} = {value:.2}", show(first), show(second));
        let verdict = Some(match limit {
            Limit::AtMost(most) => (format!("at most {most}"), value <= most),
            Limit::AtLeast(least) => (format!("at least {least}"), value >= least),
        });
        Self { id, what, value, measured, verdict }
    }

    pub fn json(&self) -> String {
        report::json_line(&format!("growth_{}", self.id), Kind::Ctisam, self.value)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.what, self.measured)
    }
}

pub fn table(lines: &[Line]) -> String {
    let mut rows = vec![["What", "Measured", "Limit", "Met"].map(String::from).to_vec()];
    for line in lines {
        let verdict = line.verdict.clone().map(|(limit, met)| (limit, report::verdict(met)));
        let (limit, met) = verdict.unwrap_or_default();
        rows.push(vec![line.what.clone(), line.measured.clone(), limit, met]);
    }
    report::table(&rows, 1)
}
