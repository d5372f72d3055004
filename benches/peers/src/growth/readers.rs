//! Reader processes. Each read is its own transaction, so any state that readers share is felt.
//!
//! A reader warms up and prints a line. Then, for each line on its input, it reads for a while
//! and prints its reads a second. It ends with its input.

use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ctisam::Database;
use fastrand::Rng;

use super::{Aged, Line};
use crate::ledger::{Ledger, Query, file};
use crate::machine::median;

const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(1);
/// How many reads come between two looks at the clock.
const STRIDE: usize = 1_000;

pub fn two_against_one(aged: &Aged) -> Result<Line> {
    let mut readers = [Reader::start(aged)?, Reader::start(aged)?];
    let (mut alone, mut together) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        alone.push(throughput(&mut readers[..1])?);
        together.push(throughput(&mut readers)?);
    }
    let what = "Reads a second of two processes and of one".to_owned();
    let show = |rate: f64| format!("{:.2}M", rate / 1e6);
    Ok(Line::ratio("readers", what, [median(&together), median(&alone)], show))
}

fn throughput(readers: &mut [Reader]) -> Result<f64> {
    for reader in &mut *readers {
        writeln!(reader.process.stdin.as_ref().context("a reader has no input")?)?;
    }
    readers.iter_mut().map(|reader| Ok(reader.reply()?.parse::<f64>()?)).sum()
}

struct Reader {
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Reader {
    fn start(aged: &Aged) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--reader").arg(&aged.path).arg(format!("--records={}", aged.records));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = process.stdout.take().context("a reader has no output")?;
        let mut reader = Self { process, replies: BufReader::new(output).lines() };
        reader.reply()?;
        Ok(reader)
    }

    fn reply(&mut self) -> Result<String> {
        Ok(self.replies.next().context("a reader process ended early")??)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Waiting closes its input first. A reader that failed has already been missed by `reply`.
        let _ = self.process.wait();
    }
}

pub fn serve_as_reader(path: &Path, records: u64) -> Result<()> {
    let database = Database::open(path)?;
    let mut keys = Ledger::new(records).keys(records as usize);
    // Two readers in step would fetch each other's records into a shared cache.
    Rng::with_seed(std::process::id().into()).shuffle(&mut keys);
    let mut keys = keys.iter().cycle();
    file::answer(&database, &Query::Scan)?;
    println!("ready");
    for request in io::stdin().lines() {
        request?;
        let (start, mut reads) = (Instant::now(), 0);
        while start.elapsed() < ROUND {
            for key in keys.by_ref().take(STRIDE) {
                let view = database.read()?;
                black_box(view.table(file::TABLE)?.read(&key.to_be_bytes()[..])?);
            }
            reads += STRIDE;
        }
        println!("{}", reads as f64 / start.elapsed().as_secs_f64());
    }
    Ok(())
}
