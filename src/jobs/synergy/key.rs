//! One KEY section as a key definition, checked here so that a refusal can name its line.

use super::entries::{Keyword, Section};
use super::{quoted, refuse};
use crate::SegmentType::{
    Alpha, CreationTime, ModificationTime, NoCase, Sequence, Signed, Unsigned, Zoned,
};
use crate::{DuplicateOrder, KeyDef, Result, Segment, SegmentType, limits};

const ASCENDING: bool = false;
const DESCENDING: bool = true;

/// The types of XDL, then those of FDL, where a leading `d` gives the direction.
const TYPES: [(&str, (SegmentType, bool)); 26] = [
    ("alpha", (Alpha, ASCENDING)),
    ("nocase", (NoCase, ASCENDING)),
    ("decimal", (Zoned, ASCENDING)),
    ("integer", (Signed, ASCENDING)),
    ("unsigned", (Unsigned, ASCENDING)),
    ("sequence", (Sequence, ASCENDING)),
    ("timestamp", (ModificationTime, ASCENDING)),
    ("ctimestamp", (CreationTime, ASCENDING)),
    ("string", (Alpha, ASCENDING)),
    ("int1", (Signed, ASCENDING)),
    ("int2", (Signed, ASCENDING)),
    ("int4", (Signed, ASCENDING)),
    ("int8", (Signed, ASCENDING)),
    ("bin1", (Unsigned, ASCENDING)),
    ("bin2", (Unsigned, ASCENDING)),
    ("bin4", (Unsigned, ASCENDING)),
    ("bin8", (Unsigned, ASCENDING)),
    ("dstring", (Alpha, DESCENDING)),
    ("dint1", (Signed, DESCENDING)),
    ("dint2", (Signed, DESCENDING)),
    ("dint4", (Signed, DESCENDING)),
    ("dint8", (Signed, DESCENDING)),
    ("dbin1", (Unsigned, DESCENDING)),
    ("dbin2", (Unsigned, DESCENDING)),
    ("dbin4", (Unsigned, DESCENDING)),
    ("dbin8", (Unsigned, DESCENDING)),
];

/// A segment, with the line that gave its length.
struct ParsedSegment {
    line: usize,
    offset: usize,
    length: usize,
    kind: SegmentType,
    descending: bool,
}

/// Whether the key is placed in FDL's words. FDL has its own defaults.
pub(super) fn is_fdl(key: &Section) -> bool {
    key.get("POSITION").or(key.get("SEG0_POSITION")).is_some()
}

pub(super) fn build(number: usize, key: &Section, record_bytes: usize) -> Result<KeyDef> {
    let parts = parts(number, key)?;
    parts.iter().try_for_each(|part| part.check(record_bytes))?;
    let key_bytes = parts.iter().map(|part| part.length).fold(0, usize::saturating_add);
    let sign_bytes = parts.iter().filter(|part| part.kind == Zoned).count();
    limits::check("bytes in a key", key_bytes.saturating_add(sign_bytes), limits::KEY_BYTES)
        .map_err(|error| refuse(key.line, error))?;

    let mut built = KeyDef::new(name(number, key)?, parts.iter().map(ParsedSegment::segment));
    let order = key.get("DUPLICATE_ORDER").map_or(Ok(DuplicateOrder::Fifo), |order| {
        order.choice(&[("fifo", DuplicateOrder::Fifo), ("lifo", DuplicateOrder::Lifo)])
    })?;
    built.duplicates = key.is_yes("DUPLICATES", is_fdl(key) && number > 0)?.then_some(order);
    built.modifiable = key.is_yes("MODIFIABLE", key.is_yes("CHANGES", false)?)?;
    built.null_byte = null_byte(key, parts[0].kind, key_bytes)?;
    let can_change = built.modifiable || parts.iter().any(|part| part.kind == ModificationTime);
    if number == 0 && (can_change || built.null_byte.is_some()) {
        let cause = "KEY 0 is the primary key, so it cannot be modifiable, null or a timestamp";
        return Err(refuse(key.line, cause));
    }
    if let Some(seed) = key.get("SEED") {
        built.seed = seed.value.parse().map_err(|_| {
            refuse(seed.line, format!("SEED needs a whole number, not {}", quoted(seed.value)))
        })?;
    }
    Ok(built)
}

fn name(number: usize, key: &Section) -> Result<String> {
    let given = key.get("NAME").map_or("", |name| name.string().unwrap_or(name.value).trim());
    let name = if given.is_empty() { format!("KEY{number}") } else { given.to_owned() };
    limits::check_name("key", &name).map_err(|error| refuse(key.line, error))?;
    Ok(name)
}

/// The segments: at least one, and no more than the limit.
fn parts(number: usize, key: &Section) -> Result<Vec<ParsedSegment>> {
    let places = places(number, key)?;
    let types = each_segment(key.get("TYPE"), places.len(), &TYPES)?;
    let directions = [("ascending", ASCENDING), ("descending", DESCENDING)];
    let orders = each_segment(key.get("ORDER"), places.len(), &directions)?;
    if is_fdl(key) && types.iter().any(|&(kind, _)| kind == Zoned) {
        let line = key.get("TYPE").map_or(key.line, |entry| entry.line);
        return Err(refuse(line, "FDL's decimal is packed, which no key can sort; use string"));
    }
    let part = |(index, (start, length)): (usize, &(Keyword, Keyword))| {
        let first = usize::from(start.keyword == "START");
        let offset = start.number()?.checked_sub(first);
        let offset = offset.ok_or_else(|| refuse(start.line, "START counts from 1, not 0"))?;
        let (kind, descending) = types[index];
        let descending = descending || orders[index];
        Ok(ParsedSegment { line: length.line, offset, length: length.number()?, kind, descending })
    };
    places.iter().enumerate().map(part).collect()
}

/// The start and the length of each segment.
fn places<'a>(number: usize, key: &Section<'a>) -> Result<Vec<(Keyword<'a>, Keyword<'a>)>> {
    let list = |whole: Option<Keyword<'a>>, suffix: &str| -> Vec<Keyword<'a>> {
        let numbered = (0..limits::SEGMENTS).filter_map(|at| key.get(&format!("SEG{at}_{suffix}")));
        whole
            .into_iter()
            .flat_map(Keyword::items)
            .chain(numbered)
            .take(limits::SEGMENTS + 1)
            .collect()
    };
    let starts = list(key.get("START").or(key.get("POSITION")), "POSITION");
    let lengths = list(key.get("LENGTH"), "LENGTH");
    let (Some(start), Some(length)) = (starts.first(), lengths.first()) else {
        let missing = if starts.is_empty() { "START" } else { "LENGTH" };
        return Err(refuse(key.line, format!("KEY {number} has no {missing}; add one")));
    };
    if starts.len().max(lengths.len()) > limits::SEGMENTS {
        return Err(refuse(start.line, format!("a key has at most {} segments", limits::SEGMENTS)));
    }
    if starts.len() != lengths.len() {
        let counts = format!("{} starts and {} lengths", starts.len(), lengths.len());
        return Err(refuse(length.line, format!("{counts}; give one of each for every segment")));
    }
    Ok(starts.into_iter().zip(lengths).collect())
}

/// A choice for each segment. A single item stands for all, and the first choice is the default.
fn each_segment<T: Copy>(
    entry: Option<Keyword>,
    segments: usize,
    choices: &[(&'static str, T)],
) -> Result<Vec<T>> {
    let Some(entry) = entry else { return Ok(vec![choices[0].1; segments]) };
    match entry.items().count() {
        1 => Ok(vec![entry.choice(choices)?; segments]),
        items if items == segments => entry.items().map(|item| item.choice(choices)).collect(),
        items => {
            let counts = format!("{} has {items} items for {segments} segments", entry.keyword);
            Err(refuse(entry.line, format!("{counts}; give one, or one for each")))
        }
    }
}

impl ParsedSegment {
    fn check(&self, record_bytes: usize) -> Result<()> {
        let (length, end) = (self.length, self.offset + self.length);
        let cause = match self.kind {
            _ if length == 0 => "a segment's length must be at least 1".to_owned(),
            _ if end > record_bytes => {
                format!("the segment ends at byte {end}, past the record's SIZE of {record_bytes}")
            }
            Signed | Unsigned if ![1, 2, 4, 8].contains(&length) => {
                format!("an integer segment has 1, 2, 4 or 8 bytes, not {length}")
            }
            SegmentType::Sequence | SegmentType::CreationTime | SegmentType::ModificationTime
                if length != 8 =>
            {
                format!("a sequence or timestamp segment has 8 bytes, not {length}")
            }
            _ => return Ok(()),
        };
        Err(refuse(self.line, cause))
    }

    fn segment(&self) -> Segment {
        let segment = Segment::bytes(self.offset, self.length, self.kind);
        if self.descending { segment.descending() } else { segment }
    }
}

#[derive(Clone, Copy)]
enum Null {
    /// Never, or only when the record is too short for the key, which needs no setting.
    ByLength,
    /// When one byte fills the key.
    Replicating,
    /// When the key equals the value.
    NonReplicating,
}

/// The byte that, repeated, makes the key null.
fn null_byte(key: &Section, kind: SegmentType, key_bytes: usize) -> Result<Option<u8>> {
    let Some(null) = key.get("NULL").or(key.get("NULL_KEY")) else { return Ok(None) };
    // These are whole words of their own, so that they make no abbreviation ambiguous.
    let value = match &*null.value.to_ascii_lowercase() {
        "replicating" => "replicate",
        "nonreplicating" | "non-replicating" => "noreplicate",
        _ => null.value,
    };
    let mode = Keyword { value, ..null }.choice(&[
        ("replicate", Null::Replicating),
        ("noreplicate", Null::NonReplicating),
        ("short", Null::ByLength),
        ("yes", Null::Replicating),
        ("no", Null::ByLength),
    ])?;
    let empty = match kind {
        Alpha | NoCase if !is_fdl(key) => b' ',
        Zoned => b'0',
        _ => 0,
    };
    let (value, byte) = match (mode, key.get("VALUE_NULL").or(key.get("NULL_VALUE"))) {
        (Null::ByLength, _) => return Ok(None),
        (_, None) => return Ok(Some(empty)),
        (Null::Replicating, Some(value)) => (value, single_byte(value)),
        (Null::NonReplicating, Some(value)) => (value, repeated_byte(value, empty, key_bytes)),
    };
    let byte = byte.ok_or_else(|| {
        let given = format!("{} is {}", value.keyword, quoted(value.value));
        refuse(value.line, format!("{given}, but a null key must be one byte repeated, like \" \""))
    });
    byte.map(Some)
}

/// A character, or its code in decimal or hexadecimal.
fn single_byte(entry: Keyword) -> Option<u8> {
    let code = match entry.value.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u8::from_str_radix(digits, 16),
        None => entry.value.parse(),
    };
    code.ok().or(match entry.string().unwrap_or(entry.value).as_bytes() {
        &[byte] => Some(byte),
        _ => None,
    })
}

/// The byte that the value repeats once it is padded to the key's length with `empty`.
fn repeated_byte(entry: Keyword, empty: u8, key_bytes: usize) -> Option<u8> {
    let value = entry.string().unwrap_or(entry.value);
    if empty == 0 {
        return (value.parse() == Ok(0)).then_some(0);
    }
    let mut padded = value.bytes().chain(std::iter::repeat(empty)).take(key_bytes);
    let first = padded.next()?;
    padded.all(|byte| byte == first).then_some(first)
}
