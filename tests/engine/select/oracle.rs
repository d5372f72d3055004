//! Random conditions, and a plain three-valued evaluator that shares nothing with the library's.

use std::cmp::Ordering;

use ctisam::{CTState, Column, ColumnType, FieldType, Row, Value, Where, field};
use proptest::collection::vec;
use proptest::prelude::*;

const TEXTS: [&str; 14] =
    ["", "a", "A", "ab", "aB", "ab ", "abc", "a\0", "a\u{1}", "b", "_", "é", "Éa", "ababab"];
const PATTERNS: [&str; 12] =
    ["%", "", "a%", "A%", "ab%", "a_", "%b", "_", "é%", "a%b%", "-%", "ab %"];
const OPERATORS: [&str; 6] = ["=", "<>", "<", "<=", ">", ">="];

/// A value of this type, from a pool small enough that values meet. One in eight is NULL.
pub fn pick(kind: ColumnType, number: usize) -> Value<'static> {
    let pool: &[&str] = match kind {
        _ if number.is_multiple_of(8) => return Value::Null,
        ColumnType::Text | ColumnType::Bytes => &TEXTS,
        ColumnType::Bool => &["true", "false"],
        ColumnType::Integer => &["-70000", "-12", "-1", "0", "1", "2", "12", "255", "256"],
        ColumnType::Decimal => &["-1.2", "-1", "0.0", "0.05", "0.1", "1", "1.20", "12", "1e20"],
        ColumnType::Float => &["-inf", "-1.5", "-0", "0", "1", "1e300", "NaN"],
        ColumnType::Date => &["1969-12-31", "1970-01-01", "2024-02-29", "2024-03-01"],
        _ => &["1969-12-31T23:59:59.5Z", "1970-01-01", "2024-02-29", "2024-02-29T17:00Z"],
    };
    Value::from(pool[number / 8 % pool.len()]).convert(kind).unwrap()
}

/// Columns and values are numbers, so that one condition suits a table whatever its columns.
#[derive(Clone, Debug)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    State(u8),
    Test { column: usize, no_case: bool, test: Test },
}

#[derive(Clone, Debug)]
pub enum Test {
    Compare(&'static str, usize),
    Between(usize, usize),
    In(Vec<usize>),
    Like(&'static str),
    Contains(&'static str),
    StartsWith(&'static str),
    IsNull,
}

pub fn conditions() -> impl Strategy<Value = Condition> {
    use proptest::sample::select;
    let number = || 0..1000usize;
    let test = prop_oneof![
        4 => number().prop_map(|value| Test::Compare("=", value)),
        5 => (select(&OPERATORS[..]), number()).prop_map(|(by, value)| Test::Compare(by, value)),
        2 => (number(), number()).prop_map(|(low, high)| Test::Between(low, high)),
        4 => vec(number(), 0..8).prop_map(Test::In),
        2 => select(&PATTERNS[..]).prop_map(Test::Like),
        1 => select(&TEXTS[..]).prop_map(Test::Contains),
        1 => select(&TEXTS[..]).prop_map(Test::StartsWith),
        1 => Just(Test::IsNull),
    ];
    let leaf = prop_oneof![
        15 => (number(), proptest::bool::weighted(0.2), test)
            .prop_map(|(column, no_case, test)| Condition::Test { column, no_case, test }),
        1 => select(&[0, 1, 2, 4, 6, 0x10, 0x21, 0x30, 0x40][..]).prop_map(Condition::State),
    ];
    let tree = leaf.clone().prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            3 => vec(inner.clone(), 1..4).prop_map(Condition::All),
            2 => vec(inner.clone(), 1..4).prop_map(Condition::Any),
            1 => inner.prop_map(|inner| Condition::Not(Box::new(inner))),
        ]
    });
    prop_oneof![leaf, tree]
}

impl Condition {
    pub fn build(&self, columns: &[Column]) -> Where {
        let each =
            |terms: &[Self]| terms.iter().map(|term| term.build(columns)).collect::<Vec<_>>();
        let (column, no_case, test) = match self {
            Self::All(terms) => return each(terms).into_iter().reduce(Where::and).unwrap(),
            Self::Any(terms) => return each(terms).into_iter().reduce(Where::or).unwrap(),
            Self::Not(inner) => return !inner.build(columns),
            Self::State(bits) => return Where::change_type(CTState::from_bits_retain(*bits)),
            Self::Test { column, no_case, test } => {
                (&columns[column % columns.len()], no_case, test)
            }
        };
        let operand = if *no_case { field(&column.name).no_case() } else { field(&column.name) };
        let value = |number: &usize| pick(column.kind, *number);
        match test {
            Test::Compare("=", number) => operand.eq(value(number)),
            Test::Compare("<>", number) => operand.ne(value(number)),
            Test::Compare("<", number) => operand.lt(value(number)),
            Test::Compare("<=", number) => operand.le(value(number)),
            Test::Compare(">", number) => operand.gt(value(number)),
            Test::Compare(_, number) => operand.ge(value(number)),
            Test::Between(low, high) => operand.between(value(low), value(high)),
            Test::In(numbers) => operand.is_in(numbers.iter().map(value)),
            Test::Like(pattern) => operand.like(*pattern),
            Test::Contains(part) => operand.contains(*part),
            Test::StartsWith(start) => operand.starts_with(*start),
            Test::IsNull => operand.is_null(),
        }
    }

    /// The condition as text, unless it asks about a row's state, which text cannot.
    pub fn spell(&self, columns: &[Column]) -> Option<String> {
        let joined = |terms: &[Self], by| {
            let terms = terms.iter().map(|term| term.spell(columns));
            Some(format!("({})", terms.collect::<Option<Vec<_>>>()?.join(by)))
        };
        let (column, no_case, test) = match self {
            Self::All(terms) => return joined(terms, " and "),
            Self::Any(terms) => return joined(terms, " OR "),
            Self::Not(inner) => return Some(format!("not {}", inner.spell(columns)?)),
            Self::State(_) => return None,
            Self::Test { column, no_case, test } => {
                (&columns[column % columns.len()], no_case, test)
            }
        };
        let value = |number: &usize| match pick(column.kind, *number) {
            Value::Null => "null".to_owned(),
            bytes @ Value::Bytes(_) => format!("x'{bytes}'"),
            bare @ (Value::Integer(_) | Value::Decimal(_) | Value::Bool(_)) => bare.to_string(),
            quoted => format!("'{quoted}'"),
        };
        let test = match test {
            Test::Compare(operator, number) => format!("{operator}{}", value(number)),
            Test::Between(low, high) => format!("between {} and {}", value(low), value(high)),
            Test::In(list) => {
                format!("in ({})", list.iter().map(value).collect::<Vec<_>>().join(","))
            }
            Test::Like(pattern) => format!("like '{pattern}'"),
            Test::Contains(part) => format!("contains '{part}'"),
            Test::StartsWith(start) => format!("starts with '{start}'"),
            Test::IsNull => "is null".to_owned(),
        };
        Some(format!("{} {test}{}", column.name, if *no_case { " collate nocase" } else { "" }))
    }

    /// True, false or unknown.
    pub fn truth(&self, row: &Row<'_>) -> Option<bool> {
        match self {
            Self::All(terms) => all(terms.iter().map(|term| term.truth(row))),
            Self::Any(terms) => any(terms.iter().map(|term| term.truth(row))),
            Self::Not(inner) => inner.truth(row).map(|truth| !truth),
            Self::State(0) => Some(row.ct_info().unwrap().state().bits() & 7 == 0),
            Self::State(bits) => Some(row.ct_info().unwrap().state().bits() & bits != 0),
            Self::Test { column, no_case, test } => {
                let index = column % row.columns().len();
                test.truth(&row.value(index).unwrap(), &row.columns()[index], *no_case)
            }
        }
    }
}

impl Test {
    fn truth(&self, value: &Value<'_>, column: &Column, no_case: bool) -> Option<bool> {
        let cased = |text: &[u8]| match str::from_utf8(text) {
            _ if !no_case => text.to_vec(),
            Ok(text) => text.to_uppercase().into_bytes(),
            Err(_) => text.to_ascii_uppercase(),
        };
        let order = |number: &usize| -> Option<Ordering> {
            let literal = pick(column.kind, *number);
            if let (Some(left), Some(right)) = (value.as_bytes(), literal.as_bytes()) {
                let mut sides = [cased(left), cased(right)];
                if column.field.is_some_and(|field| field.kind == FieldType::Alpha) {
                    sides.iter_mut().for_each(|side| side.resize(20, b' '));
                }
                return Some(sides[0].cmp(&sides[1]));
            }
            (!value.is_null() && value.column_type() == literal.column_type())
                .then(|| value.cmp(&literal))
        };
        let text = (!value.is_null())
            .then(|| cased(value.as_bytes().unwrap_or(value.to_string().as_bytes())));
        match self {
            Self::Compare(operator, number) => order(number).map(|ordering| match ordering {
                Ordering::Less => operator.contains('<'),
                Ordering::Equal => operator.contains('='),
                Ordering::Greater => operator.contains('>'),
            }),
            Self::Between(low, high) => {
                all([order(low).map(Ordering::is_ge), order(high).map(Ordering::is_le)])
            }
            Self::In(list) => any(list.iter().map(|number| order(number).map(Ordering::is_eq))),
            Self::Like(pattern) => {
                let is_utf8 = !matches!(value, Value::Bytes(_));
                Some(like(&cased(pattern.as_bytes()), &text?, is_utf8))
            }
            Self::Contains(part) => {
                let (text, part) = (text?, cased(part.as_bytes()));
                Some((0..=text.len()).any(|at| text[at..].starts_with(&part)))
            }
            Self::StartsWith(start) => Some(text?.starts_with(&cased(start.as_bytes()))),
            Self::IsNull => Some(value.is_null()),
        }
    }
}

fn like(pattern: &[u8], text: &[u8], is_utf8: bool) -> bool {
    let mut cuts = (0..=text.len()).filter(|&at| !is_utf8 || str::from_utf8(&text[at..]).is_ok());
    match pattern.split_first() {
        None => text.is_empty(),
        Some((b'%', rest)) => cuts.any(|at| like(rest, &text[at..], is_utf8)),
        Some((b'_', rest)) => cuts.nth(1).is_some_and(|at| like(rest, &text[at..], is_utf8)),
        Some((byte, rest)) => text.first() == Some(byte) && like(rest, &text[1..], is_utf8),
    }
}

fn any(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let truths: Vec<_> = truths.into_iter().collect();
    if truths.contains(&Some(true)) {
        Some(true)
    } else {
        (!truths.contains(&None)).then_some(false)
    }
}

fn all(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    any(truths.into_iter().map(|truth| truth.map(|truth| !truth))).map(|truth| !truth)
}
