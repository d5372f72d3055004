//! Times the nightly reload of a 1M-row, 100 MB extract in which 1% changed, against DuckDB doing
//! the same job, then measures the memory that 10M shuffled rows take, as CSV and as Parquet.
//!
//!     pip install duckdb
//!     cargo bench --bench reload [-- time | memory]
//!
//! `PYTHON` names the interpreter that has DuckDB. `TMPDIR` needs 5 GB on a real disk.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 5;
const TYPES: [&str; 3] = ["--type=id=integer", "--type=opened=date", "--type=balance=decimal"];
const DUCKDB_METHODS: [&str; 2] = ["columns", "hash"];

fn main() -> Result<()> {
    let wanted = |part: &str| {
        let mut parts =
            env::args().skip(1).filter(|argument| !argument.starts_with('-')).peekable();
        parts.peek().is_none() || parts.any(|argument| argument == part)
    };
    if wanted("time") {
        println!("Reload of 1M rows, 1% changed; seconds, median of {ROUNDS}");
        println!("order     columns  ctisam  DuckDB by columns  DuckDB by hash  speed-up");
        for shuffled in [false, true] {
            time_reloads(shuffled)?;
        }
    }
    if wanted("memory") {
        measure_memory()?;
    }
    Ok(())
}

/// Writes the extract of night 1 or 2. Of every 1,000 rows, night 2 updates 8, deletes 1 and
/// inserts 1.
fn write_extract(path: &Path, rows: u32, night: u32, shuffled: bool) -> Result<()> {
    const CITIES: [&str; 4] = ["Oslo", "\"Portland, Maine\"", "São Paulo", "Kuala Lumpur"];
    let mut numbers: Vec<u32> = (0..rows).collect();
    if shuffled {
        fastrand::Rng::with_seed(night.into()).shuffle(&mut numbers);
    }
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "id,name,email,city,opened,balance,status,reference")?;
    for number in numbers {
        let mut random = fastrand::Rng::with_seed(number.into());
        let fate = if night == 2 { number % 1_000 } else { 1 };
        let id = 100_000_000 + 2 * number + u32::from(fate == 500);
        let mut word = |length: usize| (0..length).map(|_| random.lowercase()).collect::<String>();
        let (first, last, reference) = (word(6), word(8), word(14));
        let city = CITIES[random.usize(..CITIES.len())];
        let (year, month, day) = (random.u32(1990..2025), random.u32(1..=12), random.u32(1..=28));
        let cents = random.u32(..10_000_000) + u32::from(fate % 125 == 7);
        writeln!(
            file,
            "{id},{first} {last},{last}@example.com,{city},{year}-{month:02}-{day:02},{}.{:02},\
             active,{reference}",
            cents / 100,
            cents % 100
        )?;
    }
    Ok(file.into_inner()?.sync_all()?)
}

fn time_reloads(shuffled: bool) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    let (first, second) = (path("1.csv"), path("2.csv"));
    write_extract(&first, 1_000_000, 1, shuffled)?;
    write_extract(&second, 1_000_000, 2, shuffled)?;
    for columns in ["text", "inferred", "typed"] {
        let base = |engine: &str| path(&format!("{engine}-{columns}"));
        let types = match columns {
            "text" => &["--no-infer"][..],
            "inferred" => &[],
            _ => &TYPES,
        };
        json(ctisam(&base("ctisam"), &first).args(types).output()?)?;
        for method in DUCKDB_METHODS {
            json(duckdb(&base(method), &first, method, columns).output()?)?;
        }
        let mut seconds: [Vec<f64>; 3] = Default::default();
        for round in 0..ROUNDS {
            let copy = path(&format!("copy-{round}"));
            restore(&base("ctisam"), &copy)?;
            let start = Instant::now();
            let output = ctisam(&copy, &second).output()?;
            seconds[0].push(start.elapsed().as_secs_f64());
            check_counts(&json(output)?, 1);
            for (method, seconds) in DUCKDB_METHODS.iter().zip(&mut seconds[1..]) {
                restore(&base(method), &copy)?;
                let report = json(duckdb(&copy, &second, method, columns).output()?)?;
                seconds.push(report["seconds"].as_f64().ok_or("DuckDB's script gave no time")?);
                check_counts(&report, 1);
            }
            fs::remove_file(copy)?;
        }
        let [ours, by_columns, by_hash] = seconds.map(median);
        let order = if shuffled { "shuffled" } else { "by key" };
        let speed_up = by_columns.min(by_hash) / ours;
        println!(
            "{order:9} {columns:8} {ours:6.2} {by_columns:18.2} {by_hash:15.2} {speed_up:9.2}"
        );
    }
    Ok(())
}

/// Anonymous memory is the heap and the stacks: all but the mapped file, which is page cache.
fn measure_memory() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, extract) = (folder.path().join("big.ism"), folder.path().join("big.csv"));
    println!("10M shuffled rows  seconds  peak anonymous memory");
    for (night, name) in [(1, "first load"), (2, "reload"), (1, "from Parquet")] {
        write_extract(&extract, 10_000_000, night, true)?;
        let (file, extract) = match name {
            "from Parquet" => (file.with_file_name("other.ism"), as_parquet(&extract)?),
            _ => (file.clone(), extract.clone()),
        };
        let start = Instant::now();
        let mut child = ctisam(&file, &extract).stdout(Stdio::piped()).spawn()?;
        let mut peak_kib = 0;
        while child.try_wait()?.is_none() {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
            let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
            let kib = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<u64>().ok());
            peak_kib = peak_kib.max(kib.unwrap_or(0));
            thread::sleep(Duration::from_millis(2));
        }
        let seconds = start.elapsed().as_secs_f64();
        let report = json(child.wait_with_output()?)?;
        assert_eq!(report["rows"], 10_000_000);
        if night == 2 {
            check_counts(&report, 10);
        }
        println!("{name:18} {seconds:7.1} {:18} MiB", peak_kib / 1024);
    }
    Ok(())
}

/// Has DuckDB write a CSV file again as Parquet.
fn as_parquet(csv: &Path) -> Result<PathBuf> {
    let script = "import duckdb, sys; duckdb.read_csv(sys.argv[1]).write_parquet(sys.argv[2])";
    let parquet = csv.with_extension("parquet");
    let status =
        python().args(["-c", script]).arg(csv).arg(&parquet).stdout(Stdio::null()).status()?;
    if status.success() { Ok(parquet) } else { Err("DuckDB wrote no Parquet".into()) }
}

fn python() -> Command {
    Command::new(env::var_os("PYTHON").unwrap_or("python3".into()))
}

fn ctisam(file: &Path, extract: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ctisam"));
    command.arg("load").arg(file).arg("accounts").arg(extract).args(["--key", "id", "--json"]);
    command
}

fn duckdb(file: &Path, extract: &Path, method: &str, columns: &str) -> Command {
    let mut command = python();
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/reload_duckdb.py"));
    command.arg(file).arg(extract).args([method, columns]);
    command
}

/// A cached, synced copy, so that neither engine pays for reading or for flushing it.
fn restore(base: &Path, copy: &Path) -> Result<()> {
    fs::copy(base, copy)?;
    Ok(File::open(copy)?.sync_all()?)
}

fn json(output: Output) -> Result<serde_json::Value> {
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn check_counts(report: &serde_json::Value, millions: u64) {
    for (name, count) in [("inserted", 1_000), ("updated", 8_000), ("deleted", 1_000)] {
        assert_eq!(report[name], count * millions, "{report}");
    }
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}
