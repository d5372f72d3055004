//! Guards against an extract whose data has been respelled on its way, as by a spreadsheet. Every
//! row of it is valid, and only the table shows that its changes are none.

use super::Mode;
use super::fields::Widening;
use super::sort::{self, Entry, Sorter};
use super::spelling::Spelling;
use super::target::FittedTable;
use super::wording::{give_type, quoted, refusal};
use crate::engine::raw::Scan;
use crate::jobs::guard::force;
use crate::remedy::Remedy;
use crate::{ColumnType, Decimal, Result, Row, Table, Value};

/// One respelled key or value may be a correction. This many are a pattern.
const PATTERN: u64 = 2;
/// The number that stands for a deleted record among the rows' numbers.
const DELETED: u64 = 0;

pub(super) struct Resaved<'a> {
    target: &'a FittedTable,
    spelling: &'a Spelling,
    /// The keys of inserts and deletes, each sorted by what no spreadsheet changes in it.
    keys: Option<Sorter>,
    /// Where nothing is deleted: the table, and its first key as a sample of how keys are spelled.
    kept: Option<(Table<'a>, Vec<Value<'a>>)>,
    /// The updates that change nothing but the spaces around values.
    spaces: Evidence,
    /// The columns that this load has widened to text.
    widened: Vec<(Widened, Evidence)>,
}

pub(super) struct Widened {
    pub place: usize,
    pub from: ColumnType,
    pub cause: Widening,
}

#[derive(Default)]
struct Evidence {
    count: u64,
    example: String,
    remedies: Vec<Remedy>,
}

impl Evidence {
    /// Keeps the first example, unless a later one leaves less choice.
    fn add(&mut self, example: impl FnOnce() -> String, remedies: Vec<Remedy>) {
        if self.count == 0 || remedies.len() < self.remedies.len() {
            (self.example, self.remedies) = (example(), remedies);
        }
        self.count += 1;
    }

    fn refuse(self, problem: String, last_resort: Remedy) -> Result<()> {
        let remedies = self.remedies.into_iter().chain([last_resort]);
        Err(refusal(format!("{problem}, as {}", self.example), remedies))
    }
}

impl<'a> Resaved<'a> {
    pub fn new(
        target: &'a FittedTable,
        spelling: &'a Spelling,
        widened: Vec<Widened>,
        stored: Table<'a>,
        mode: Mode,
    ) -> Result<Self> {
        let is_text = |&place: &usize| target.columns[place].kind == ColumnType::Text;
        let first = Scan::new(stored, None, None)?.next().transpose()?;
        let first = first.filter(|_| target.key_places.iter().any(is_text));
        let sample = first.map(|row| target.codec.values_of_row(&row)).transpose()?;
        let keys =
            (sample.is_some() && mode == Mode::Full).then(|| Sorter::new(sort::LESSER_BYTES));
        let kept = sample.filter(|_| mode != Mode::Full).map(|sample| (stored, sample));
        let widened = widened.into_iter().map(|it| (it, Evidence::default()));
        let (spaces, widened) = (Evidence::default(), widened.collect());
        Ok(Self { target, spelling, keys, kept, spaces, widened })
    }

    pub fn see_insert(&mut self, entry: &Entry) -> Result<()> {
        if self.keys.is_none() && self.kept.is_none() {
            return Ok(());
        }
        let values = self.target.codec.values_of_record(entry.record())?;
        self.check_twin(&values, entry.line())?;
        self.see_key(&values, entry.line())
    }

    /// Refuses a new key that the table has in another spelling. Without a delete that is no
    /// correction, so one is enough. It is looked up, since an upsert must not read the whole table.
    fn check_twin(&self, values: &[Value], number: u64) -> Result<()> {
        let Some((table, sample)) = &self.kept else { return Ok(()) };
        let places = || self.target.key_places.iter();
        let new: Vec<Value> = places().map(|&place| values[place].clone()).collect();
        for sample in [&sample[..], &[]] {
            let respell = |&place: &usize| match values[place].as_str() {
                Some(text) => {
                    let sample = sample.get(place).and_then(Value::as_str);
                    spelled_like(text, sample.unwrap_or_default()).into()
                }
                None => values[place].clone(),
            };
            let old: Vec<Value> = places().map(respell).collect();
            if old != new && table.read(&old[..])?.is_some() {
                let [old, new] = [&old, &new]
                    .map(|key| key.iter().map(Value::to_string).collect::<Vec<_>>().join(", "));
                let problem = format!(
                    "{}: the key {} would add a second record beside {}, of which it is a respelling",
                    self.target.unit.at(number),
                    quoted(&new),
                    quoted(&old)
                );
                let remedies = (old == new.trim()).then(trim).into_iter().chain([force()]);
                return Err(refusal(problem, remedies));
            }
        }
        Ok(())
    }

    pub fn see_delete(&mut self, row: &Row) -> Result<()> {
        if self.keys.is_none() {
            return Ok(());
        }
        self.see_key(&self.target.codec.values_of_row(row)?, DELETED)
    }

    fn see_key(&mut self, values: &[Value], number: u64) -> Result<()> {
        let Some(keys) = &mut self.keys else { return Ok(()) };
        let parts: Vec<String> =
            self.target.key_places.iter().map(|&it| values[it].to_string()).collect();
        let joined = |form: fn(&str) -> String| {
            parts.iter().map(|it| form(it)).collect::<Vec<_>>().join("\0")
        };
        let (written, essence) = (parts.join(", "), joined(essence));
        let rounded =
            Some(joined(rounded)).filter(|rounded| number == DELETED && *rounded != essence);
        // The last byte puts a delete just before the inserts that match it.
        let side = [0, u8::from(number != DELETED)];
        let mut forms = rounded.into_iter().chain([essence]);
        forms.try_for_each(|key| {
            keys.push(&[key.as_bytes(), &side].concat(), number, written.as_bytes())
        })
    }

    pub fn see_update(&mut self, number: u64, old: &[Value], new: &[Value]) {
        let FittedTable { columns, ignored, unit, .. } = self.target;
        let example = |place: usize| {
            let [old, new] = [old, new].map(|values| quoted(&values[place].to_string()));
            format!("{old} to {new} on {}", unit.cell(number, &columns[place].name))
        };
        let mut changed =
            (0..columns.len()).filter(|&it| !ignored[it] && old[it] != new[it]).peekable();
        if let Some(&first) = changed.peek()
            && changed.all(|place| {
                trimmed(&old[place]).is_some_and(|old| trimmed(&new[place]) == Some(old))
            })
        {
            let was_trim = trimmed(&old[first]) == Some(old[first].as_str().unwrap_or_default());
            self.spaces.add(|| example(first), Vec::from_iter(was_trim.then(trim)));
        }
        for (Widened { place, from, .. }, evidence) in &mut self.widened {
            let is_plain = evidence.count >= PATTERN && evidence.remedies.len() <= 1;
            if let Some(text) =
                new[*place].as_str().filter(|_| !is_plain && old[*place] != new[*place])
                && let Some(old) = old[*place].convert(*from)
                && let Some(remedies) =
                    self.spelling.remedies_if_respelled(text, &columns[*place].name, &old)
            {
                evidence.add(|| example(*place), remedies);
            }
        }
    }

    /// `matched` counts the rows whose keys the table had.
    pub fn check(self, matched: u64) -> Result<()> {
        if let Some(keys) = self.keys {
            let pairs = pair_up(keys, self.target)?;
            if pairs.count >= PATTERN {
                let problem = format!(
                    "it would delete {} records and insert them again under respelled keys, which cuts their history",
                    pairs.count
                );
                return pairs.refuse(problem, force());
            }
        }
        if self.spaces.count >= PATTERN && self.spaces.count * 2 > matched {
            let problem = format!(
                "{} of its rows would change only in the spaces around values",
                self.spaces.count
            );
            return self.spaces.refuse(problem, force());
        }
        let mut respelled =
            self.widened.into_iter().filter(|(.., evidence)| evidence.count >= PATTERN);
        respelled.next().map_or(Ok(()), |(Widened { place, cause, .. }, mut evidence)| {
            let name = &self.target.columns[place].name;
            let problem = format!(
                "{} would make the column text, with values spelled in a new way",
                cause.place_and_value
            );
            if let Some(as_null) = cause.as_null {
                evidence.remedies = vec![as_null];
            }
            evidence.refuse(problem, give_type(name, ColumnType::Text).when("if that is right"))
        })
    }
}

fn trim() -> Remedy {
    Remedy::set("trim").when("to drop the spaces")
}

/// Text without its padding, where NULL counts as empty.
fn trimmed<'v>(value: &'v Value) -> Option<&'v str> {
    value.as_str().map(str::trim).or(value.is_null().then_some(""))
}

/// What stays of a key when it is padded, or read as a number and written again.
fn essence(text: &str) -> String {
    let text = text.trim();
    let Some(number) = as_number(text) else { return text.into() };
    (0..=number.scale()).find_map(|scale| number.rescale(scale)).unwrap_or(number).to_string()
}

/// `text` with the zeros and the padding that `sample` has. A fraction is left as it is, since
/// `1.10` and `1.1` are often two codes.
fn spelled_like(text: &str, sample: &str) -> String {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let (whole, zeros) =
        sample.trim().split_at(sample.trim().find(".0").unwrap_or(sample.trim().len()));
    let text = match essence(text) {
        number if !is_digits(&number) => text.trim().into(),
        number if !is_digits(whole) => number,
        number => pad(number, whole, '0') + zeros,
    };
    let fill = sample.chars().count().saturating_sub(text.chars().count());
    if sample.ends_with(' ') { text + &" ".repeat(fill) } else { pad(text, sample, ' ') }
}

/// `text` as wide as `sample`, if that begins with `filler`.
fn pad(text: String, sample: &str, filler: char) -> String {
    let width = if sample.starts_with(filler) { sample.chars().count() } else { 0 };
    std::iter::repeat_n(filler, width.saturating_sub(text.chars().count()))
        .chain(text.chars())
        .collect()
}

/// The [`essence`], where a long number has also been cut to the six digits that a spreadsheet shows.
fn rounded(text: &str) -> String {
    match text.trim().parse::<u128>() {
        Ok(whole @ 100_000_000_000..) => essence(&format!("{:.5e}", whole as f64)),
        _ => essence(text),
    }
}

fn as_number(text: &str) -> Option<Decimal> {
    let could_be = text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first));
    could_be.then(|| text.replace(',', ".").parse().ok())?
}

/// Counts the inserts that follow a delete with the same essence.
fn pair_up(keys: Sorter, target: &FittedTable) -> Result<Evidence> {
    let (mut keys, mut pairs) = (keys.finish()?, Evidence::default());
    let (mut before, mut entry) = (None::<Entry>, Entry::default());
    while keys.next(&mut entry)? {
        if let Some(deleted) = &before
            && deleted.line() == DELETED
            && entry.line() != DELETED
            && deleted.key().strip_suffix(&[0]) == entry.key().strip_suffix(&[1])
        {
            let [old, new] = [deleted, &entry].map(|it| String::from_utf8_lossy(it.record()));
            let example = || {
                format!("{} to {} on {}", quoted(&old), quoted(&new), target.unit.at(entry.line()))
            };
            pairs.add(example, Vec::from_iter((old == new.trim()).then(trim)));
        }
        std::mem::swap(before.get_or_insert_default(), &mut entry);
    }
    Ok(pairs)
}
