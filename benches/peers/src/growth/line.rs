//! One measured line of the growth table.

use std::fmt;

use super::memory::Usage;
use crate::engines::Kind;
use crate::report::{self, duration};

const MEBIBYTE: f64 = (1 << 20) as f64;

pub struct Line {
    id: &'static str,
    what: String,
    /// A ratio, seconds or bytes.
    value: f64,
    measured: String,
}

impl Line {
    pub fn time(id: &'static str, what: &str, seconds: f64) -> Self {
        Self { id, what: what.into(), value: seconds, measured: duration(seconds) }
    }

    pub fn memory(id: &'static str, what: String, usage: &Usage) -> Self {
        let (heap, lock_file) = (usage.heap_bytes as f64, usage.lock_file_bytes as f64);
        let value = heap + lock_file;
        let [heap, lock_file, sum] = [heap, lock_file, value].map(|bytes| bytes / MEBIBYTE);
        let time = duration(usage.seconds);
        let measured = format!("{heap:.1} + {lock_file:.1} = {sum:.1} MiB, in {time}");
        Self { id, what, value, measured }
    }

    /// The ratio of two times.
    pub fn times(id: &'static str, what: String, first: f64, second: f64) -> Self {
        Self::ratio(id, what, [first, second], duration)
    }

    pub fn ratio(
        id: &'static str,
        what: String,
        [first, second]: [f64; 2],
        show: fn(f64) -> String,
    ) -> Self {
        let value = first / second;
        let measured = format!("{} / {} = {value:.2}", show(first), show(second));
        Self { id, what, value, measured }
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
    let mut rows = vec![["What", "Measured"].map(String::from).to_vec()];
    rows.extend(lines.iter().map(|line| vec![line.what.clone(), line.measured.clone()]));
    report::table(&rows, 1)
}
