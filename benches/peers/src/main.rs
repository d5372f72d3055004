//! The ledger benchmark: ctisam beside LMDB, redb, fjall, SQLite and surrealkv, and against itself as it grows.
//! docs/performance.md gives the method.

mod chart;
mod compare;
mod engines;
mod growth;
#[path = "../../ledger/mod.rs"]
mod ledger;
mod machine;
mod report;
mod workloads;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum, value_parser};

use crate::engines::Kind;

/// The ledger benchmark: ctisam beside LMDB, redb, fjall, SQLite and surrealkv.
#[derive(Parser)]
struct Arguments {
    /// Run only these workloads
    #[arg(long, value_name = "WORKLOAD", value_delimiter = ',', num_args = 1..,
          value_parser = PossibleValuesParser::new(workloads::names()))]
    only: Vec<String>,

    /// Run only these engines
    #[arg(long, value_name = "ENGINE", value_delimiter = ',', num_args = 1..)]
    engines: Vec<Kind>,

    /// How many records are loaded; a day is the same size whatever this is
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1_000..=100_000_000))]
    records: u64,

    /// Report the median of this many runs
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u16).range(1..))]
    repeat: u16,

    /// Measure ctisam against itself instead: these checks, or all of them
    #[arg(long, value_name = "CHECK", value_delimiter = ',', num_args = 0..,
          conflicts_with_all = ["only", "engines", "repeat"])]
    growth: Option<Vec<growth::Check>>,

    /// Print a JSON line for each figure, in seconds or bytes, instead of the tables
    #[arg(long)]
    json: bool,

    /// Also write ledger.md and ledger.svg, or with --growth growth.md, in this folder
    #[arg(long, value_name = "FOLDER")]
    report: Option<PathBuf>,

    /// Where the data goes, on a disk; it is removed afterwards
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/target/data"))]
    folder: PathBuf,

    /// Be one of the reader processes that --growth starts
    #[arg(long, hide = true)]
    reader: Option<PathBuf>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(path) = &arguments.reader {
        return growth::serve_as_reader(path, arguments.records);
    }
    if let Some(folder) = &arguments.report {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    match &arguments.growth {
        Some(checks) => measure_growth(&arguments, &chosen(checks)),
        None => compare_engines(&arguments),
    }
}

fn compare_engines(arguments: &Arguments) -> Result<()> {
    let mut workloads = workloads::names();
    workloads.retain(|&name| arguments.only.is_empty() || arguments.only.contains(&name.into()));
    let engines = chosen(&arguments.engines);
    let figures = compare::run(&compare::Plan {
        records: arguments.records,
        repeats: arguments.repeat.into(),
        workloads: &workloads,
        engines: &engines,
        folder: &arguments.folder,
    })?;
    let lines = figures.iter().map(|(&(name, kind), &value)| report::json_line(name, kind, value));
    let tables = report::comparison(&figures, &workloads, &engines);
    let runs = format!("medians of {}", arguments.repeat);
    arguments.publish("ledger.md", &runs, &tables, lines.collect())?;
    arguments.save("ledger.svg", &chart::draw(&figures))
}

fn measure_growth(arguments: &Arguments, checks: &[growth::Check]) -> Result<()> {
    let lines = growth::run(checks, arguments.records, &arguments.folder)?;
    let json = lines.iter().map(growth::Line::json).collect();
    arguments.publish("growth.md", "one run", &growth::table(&lines), json)
}

/// Those that were named, each once and in the usual order, or else all.
fn chosen<T: ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    let all = T::value_variants().iter();
    all.filter(|value| named.is_empty() || named.contains(value)).cloned().collect()
}

impl Arguments {
    fn publish(&self, file_name: &str, runs: &str, tables: &str, json: String) -> Result<()> {
        let page =
            format!("{} records, {runs}; {}.\n\n{tables}", self.records, machine::describe()?);
        print!("{}", if self.json { &json } else { &page });
        self.save(file_name, &page)
    }

    fn save(&self, file_name: &str, contents: &str) -> Result<()> {
        let Some(folder) = &self.report else { return Ok(()) };
        let path = folder.join(file_name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))
    }
}
