//! Runs the workloads. The engines take turns at each, and any answer that differs ends the run.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use tempfile::TempDir;

use crate::engines::{Engine, Kind, Order};
use crate::ledger::{Change, DAYS, Day, Digest, Ledger, Query, Record, leading_u64, record};
use crate::machine::{self, timed};

/// How many commits each writer makes in `commit` and `commit_threads`.
const SMALL_COMMITS: usize = 2_000;
const THREADS: usize = 8;
/// The workloads that do not need the file as it is after the days.
const ON_FRESH_FILES: [&str; 4] = ["load_sorted", "load_random", "commit", "commit_threads"];

/// Seconds or bytes, by workload and engine.
pub type Figures = BTreeMap<(&'static str, Kind), f64>;

pub struct Plan<'a> {
    pub records: u64,
    pub repeats: usize,
    pub workloads: &'a [&'static str],
    pub engines: &'a [Kind],
    pub folder: &'a Path,
}

/// The median of each figure over the repeats.
pub fn run(plan: &Plan<'_>) -> Result<Figures> {
    let input = Input::new(plan.records);
    let mut run = Run { plan, input: &input, samples: BTreeMap::new(), answers: HashMap::new() };
    let mut engines = plan.engines.to_vec();
    for repeat in 1..=plan.repeats {
        eprintln!("repeat {repeat} of {}", plan.repeats);
        run.repeat(&engines)?;
        engines.rotate_left(1);
    }
    Ok(run.samples.into_iter().map(|(key, samples)| (key, machine::median(&samples))).collect())
}

/// Everything that the engines are given, drawn before any clock starts.
struct Input {
    sorted: Vec<Record>,
    shuffled: Vec<Record>,
    one_writer: Vec<Vec<Change>>,
    many_writers: Vec<Vec<Change>>,
    days: Vec<Day>,
    queries: [(&'static str, Query); 8],
}

impl Input {
    fn new(records: u64) -> Self {
        let mut ledger = Ledger::new(records);
        let one_writer = vec![(0..SMALL_COMMITS).map(|_| ledger.update()).collect()];
        let (sorted, shuffled) = (ledger.sorted_records(), ledger.shuffled_records());
        let many_writers = disjoint_updates(&sorted);
        let days = ledger.days(DAYS);
        Self { sorted, shuffled, one_writer, many_writers, days, queries: ledger.queries() }
    }
}

/// A list of updates for each thread. No two lists share a key, so the contents at the end do not
/// depend on how the threads interleave.
fn disjoint_updates(loaded: &[Record]) -> Vec<Vec<Change>> {
    let mut random = Rng::with_seed(8);
    let mut update = |thread: usize| {
        let index = random.usize(..loaded.len() / THREADS) * THREADS + thread;
        Change::Update(record(leading_u64(&loaded[index]), &mut random))
    };
    (0..THREADS).map(|thread| (0..SMALL_COMMITS).map(|_| update(thread)).collect()).collect()
}

/// An engine with its files. The engine comes first so that it is closed before they are removed.
struct Subject {
    engine: Box<dyn Engine>,
    kind: Kind,
    folder: TempDir,
}

struct Run<'a> {
    plan: &'a Plan<'a>,
    input: &'a Input,
    samples: BTreeMap<(&'static str, Kind), Vec<f64>>,
    /// The first answer to each question, and who gave it.
    answers: HashMap<String, (Kind, Digest)>,
}

impl Run<'_> {
    fn repeat(&mut self, engines: &[Kind]) -> Result<()> {
        let input = self.input;
        let tracked = || engines.iter().filter(|&&kind| kind != Kind::CtisamUntracked);
        if self.wants("load_random") {
            for &kind in tracked() {
                self.load(kind, "load_random", &input.shuffled, Order::Random)?;
            }
        }
        if self.wants("load_sorted") || self.wants("commit") {
            tracked().try_for_each(|&kind| self.load_and_commit(kind))?;
        }
        if self.wants("commit_threads") {
            for &kind in tracked() {
                let mut subject = self.load(kind, "preparation", &input.sorted, Order::Sorted)?;
                self.small_commits(&mut subject, "commit_threads", &input.many_writers)?;
            }
        }
        if self.plan.workloads.iter().all(|workload| ON_FRESH_FILES.contains(workload)) {
            return Ok(());
        }
        let mut subjects = Vec::new();
        for &kind in engines {
            if kind != Kind::CtisamUntracked {
                subjects.push(self.days(kind)?);
            } else if self.wants("days") {
                self.days(kind)?;
            }
        }
        subjects.iter_mut().try_for_each(|subject| self.sizes(subject))?;
        for (workload, query) in &input.queries {
            if self.wants(workload) {
                subjects.iter().try_for_each(|subject| self.read(subject, workload, query))?;
            }
        }
        subjects.retain(|subject| subject.kind.can_drop_history());
        if self.wants("rollback") || self.wants("free") {
            subjects.iter_mut().try_for_each(|subject| self.roll_back(subject))?;
        }
        if self.wants("free") {
            subjects.iter_mut().try_for_each(|subject| self.free(subject))?;
        }
        Ok(())
    }

    fn load(
        &mut self,
        kind: Kind,
        workload: &'static str,
        records: &[Record],
        order: Order,
    ) -> Result<Subject> {
        let folder = machine::scratch_folder(self.plan.folder)?;
        let mut subject = Subject { engine: kind.create(folder.path())?, kind, folder };
        self.write(&mut subject, workload, |engine| engine.load(records, order))?;
        subject.engine.track()?;
        Ok(subject)
    }

    fn load_and_commit(&mut self, kind: Kind) -> Result<()> {
        let input = self.input;
        let mut subject = self.load(kind, "load_sorted", &input.sorted, Order::Sorted)?;
        if self.wants("commit") {
            self.small_commits(&mut subject, "commit", &input.one_writer)?;
        }
        Ok(())
    }

    fn small_commits(
        &mut self,
        subject: &mut Subject,
        workload: &'static str,
        writers: &[Vec<Change>],
    ) -> Result<()> {
        let loaded = subject.engine.answer(&Query::Scan)?;
        self.write(subject, workload, |engine| engine.commit_each(writers))?;
        let past = subject.engine.answer(&Query::ScanAsOf(0))?;
        ensure!(past == loaded, "{} lost history in {workload}", subject.kind.name());
        Ok(())
    }

    fn days(&mut self, kind: Kind) -> Result<Subject> {
        let input = self.input;
        let mut subject = self.load(kind, "preparation", &input.sorted, Order::Sorted)?;
        self.write(&mut subject, "days", |engine| {
            input.days.iter().try_for_each(|day| {
                day.commits().try_for_each(|changes| engine.commit(changes))?;
                engine.apply_snapshot()
            })
        })?;
        Ok(subject)
    }

    fn sizes(&mut self, subject: &mut Subject) -> Result<()> {
        subject.engine.trim()?;
        let bytes = machine::bytes_on_disk(subject.folder.path())?;
        self.record(subject, "size", bytes as f64);
        if self.wants("size_compact") {
            let bytes = subject.engine.compacted_bytes()?.unwrap_or(bytes);
            self.record(subject, "size_compact", bytes as f64);
        }
        Ok(())
    }

    /// A scan warms the table. What only this query reads is warmed by a run before that scan,
    /// which leaves it in memory but no longer in the processor's caches.
    fn read(&mut self, subject: &Subject, workload: &'static str, query: &Query) -> Result<()> {
        if !matches!(query, Query::Points(_) | Query::Scan | Query::Ranges(_)) {
            subject.engine.answer(query)?;
        }
        subject.engine.answer(&Query::Scan)?;
        let (seconds, answer) = timed(|| subject.engine.answer(query))?;
        self.record(subject, workload, seconds);
        self.compare(subject, workload.to_owned(), answer)
    }

    fn roll_back(&mut self, subject: &mut Subject) -> Result<()> {
        let expected = subject.engine.answer(&Query::ScanAsOf(DAYS - 1))?;
        let found = self.write(subject, "rollback", |engine| engine.roll_back_a_day())?;
        ensure!(found == expected, "{} rolled back to other contents", subject.kind.name());
        self.check(subject, "the changes after rollback", &Query::Changes(DAYS - 1))
    }

    fn free(&mut self, subject: &mut Subject) -> Result<()> {
        self.write(subject, "free", |engine| engine.free_through(DAYS / 2))?;
        self.check(subject, "the net change after free", &Query::NetSince(DAYS / 2))
    }

    /// Times a write workload, checks the table and its index, and returns the table's digest.
    fn write(
        &mut self,
        subject: &mut Subject,
        workload: &'static str,
        work: impl FnOnce(&mut dyn Engine) -> Result<()>,
    ) -> Result<Digest> {
        machine::flush(subject.folder.path())?;
        let engine = subject.engine.as_mut();
        let (seconds, ()) = timed(|| work(engine).and_then(|()| engine.finish()))
            .with_context(|| format!("{} failed in {workload}", subject.kind.name()))?;
        engine.settle()?;
        self.record(subject, workload, seconds);
        let branches = Query::Branches((0..20).collect());
        self.check(subject, &format!("the branches after {workload}"), &branches)?;
        let contents = subject.engine.answer(&Query::Scan)?;
        self.compare(subject, format!("the table after {workload}"), contents)?;
        Ok(contents)
    }

    fn check(&mut self, subject: &Subject, question: &str, query: &Query) -> Result<()> {
        self.compare(subject, question.to_owned(), subject.engine.answer(query)?)
    }

    fn compare(&mut self, subject: &Subject, question: String, answer: Digest) -> Result<()> {
        let first = self.answers.entry(question.clone()).or_insert((subject.kind, answer));
        ensure!(
            answer == first.1,
            "the engines disagree on {question}: {} gave {:?} and {} gave {answer:?}",
            first.0.name(),
            first.1,
            subject.kind.name()
        );
        Ok(())
    }

    fn wants(&self, workload: &str) -> bool {
        self.plan.workloads.contains(&workload)
    }

    fn record(&mut self, subject: &Subject, workload: &'static str, value: f64) {
        if self.wants(workload) {
            let figure = crate::report::figure(workload, value);
            eprintln!("  {workload:<14} {:<16} {figure:>8}", subject.kind.name());
            self.samples.entry((workload, subject.kind)).or_default().push(value);
        }
    }
}
