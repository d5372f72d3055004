//! Over random tables, histories and conditions, a planned select equals a filtered scan.

use std::cell::Cell;

use ctisam::{
    Column, ColumnType, DuplicateOrder, Error, FieldType, KeyDef, Point, RecordId, Result, Row,
    Segment, SegmentType, Select, Shape, Table, TableDef, TableMut, Value, Where,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::Fixture;
use super::oracle::{Condition, conditions, pick};

const TYPES: [ColumnType; 10] = {
    use ColumnType::*;
    [Text, Text, Integer, Integer, Bytes, Bool, Decimal, Float, Date, Timestamp]
};

/// The fields that tile a byte record, each with the contents that it may have.
const FIELDS: [(&str, FieldType, &[&[u8]]); 8] = [
    (
        "a",
        FieldType::Alpha,
        &[b"   ", b"a  ", b"A  ", b"ab ", b"aB ", b"abc", b"a\0 ", b"aba", b"\xc3\x89a", b"\xffa "],
    ),
    ("b", FieldType::Alpha, &[b"  ", b"a ", b"ab", b"AB", b"_ ", b"ba", b"\xc3\xa9"]),
    (
        "price",
        FieldType::Zoned(1),
        &[b"   ", b"00p", b"001", b" 12", b"01r", b"01p", b"120", b"010"],
    ),
    ("count", FieldType::Zoned(0), &[b"  ", b"00", b" 1", b"01", b"0q", b"12", b"1r", b"?!"]),
    (
        "signed",
        FieldType::Signed,
        &[b"\0\0", b"\xff\xff", b"\x01\0", b"\0\x01", b"\xff\0", b"\xf4\xff"],
    ),
    ("unsigned", FieldType::Unsigned, &[b"\0", b"\x01", b"\x0c", b"\xff", b" "]),
    (
        "day",
        FieldType::Date,
        &[b"00000000", b"        ", b"19691231", b"20240229", b"20240230", b"20240301"],
    ),
    ("raw", FieldType::Binary, &[b"\0\0", b"a\0", b"a\x01", b"ab", b"aB", b"\xff\xff", b"  "]),
];
const RECORD_BYTES: usize = 23;

/// Segments that match a field, span two, cover part of one, or read one as another type.
const SEGMENTS: [(usize, usize, SegmentType); 21] = {
    use SegmentType::*;
    [
        (0, 3, Alpha),
        (0, 3, NoCase),
        (0, 5, Alpha),
        (0, 5, NoCase),
        (0, 2, Alpha),
        (3, 2, Alpha),
        (3, 5, NoCase),
        (5, 3, Zoned),
        (5, 3, Alpha),
        (5, 5, NoCase),
        (3, 7, Alpha),
        (8, 2, Alpha),
        (8, 2, Zoned),
        (10, 2, Signed),
        (10, 2, Unsigned),
        (12, 1, Unsigned),
        (12, 1, Signed),
        (13, 8, Zoned),
        (13, 8, Alpha),
        (21, 2, Alpha),
        (21, 2, NoCase),
    ]
};

#[derive(Clone, Debug)]
struct KeyChoice {
    segments: Vec<(usize, bool)>,
    duplicates: Option<DuplicateOrder>,
    null_byte: Option<u8>,
}

#[derive(Clone, Debug)]
enum Step {
    Store(Vec<usize>),
    /// Changes one column of one record.
    Write(usize, usize, usize),
    Delete(usize),
    Snapshot,
    AddKey(KeyChoice),
    AddColumn(ColumnType),
    RenameColumn(usize),
    WidenColumn(usize, ColumnType),
    DropColumn(usize),
}

#[derive(Clone, Debug)]
struct Query {
    condition: Condition,
    by: Option<usize>,
    order_by: Vec<(usize, bool)>,
    reverse: bool,
    limit: Option<usize>,
}

fn keys() -> impl Strategy<Value = KeyChoice> {
    use DuplicateOrder::*;
    let duplicates = proptest::option::weighted(0.8, select(&[Fifo, Lifo, PrimaryKey][..]));
    let null_byte = proptest::option::weighted(0.3, select(&[b' ', 0][..]));
    (vec((0..1000usize, any::<bool>()), 1..4), duplicates, null_byte)
        .prop_map(|(segments, duplicates, null_byte)| KeyChoice { segments, duplicates, null_byte })
}

fn steps() -> impl Strategy<Value = Step> {
    let number = || 0..1000usize;
    prop_oneof![
        30 => vec(number(), 9).prop_map(Step::Store),
        15 => (number(), number(), number()).prop_map(|(a, b, c)| Step::Write(a, b, c)),
        5 => number().prop_map(Step::Delete),
        3 => Just(Step::Snapshot),
        1 => keys().prop_map(Step::AddKey),
        1 => select(&TYPES[..]).prop_map(Step::AddColumn),
        1 => number().prop_map(Step::RenameColumn),
        2 => (number(), select(&[ColumnType::Text, ColumnType::Decimal, ColumnType::Timestamp][..]))
            .prop_map(|(column, wider)| Step::WidenColumn(column, wider)),
        1 => number().prop_map(Step::DropColumn),
    ]
}

fn queries() -> impl Strategy<Value = Query> {
    let sometimes = || proptest::option::weighted(0.25, 0..12usize);
    let order_by = prop_oneof![3 => Just(vec![]), 1 => vec((0..1000usize, any::<bool>()), 1..3)];
    (conditions(), sometimes(), order_by, any::<bool>(), sometimes()).prop_map(
        |(condition, by, order_by, reverse, limit)| Query {
            condition,
            by,
            order_by,
            reverse,
            limit,
        },
    )
}

impl KeyChoice {
    fn define(&self, number: usize, shape: Shape, columns: &[Column]) -> KeyDef {
        let segments = self.segments.iter().map(|&(choice, descending)| {
            let (offset, length, kind) = SEGMENTS[choice % SEGMENTS.len()];
            let segment = match shape {
                Shape::Columns => Segment::column(&columns[choice % columns.len()].name),
                _ => Segment::bytes(offset, length, kind),
            };
            if descending { segment.descending() } else { segment }
        });
        let mut key = KeyDef::new(format!("key{number}"), segments);
        key.segments.dedup_by(|a, b| a.source == b.source);
        key.duplicates = self.duplicates;
        key.null_byte = self.null_byte.filter(|_| number > 0 && shape != Shape::Columns);
        key
    }
}

fn byte_table(variable: bool) -> TableDef {
    let mut table = if variable { TableDef::variable } else { TableDef::fixed }(RECORD_BYTES);
    let mut offset = 0;
    for (name, kind, pool) in FIELDS {
        table = table.field(name, offset, pool[0].len(), kind);
        offset += pool[0].len();
    }
    table.field("both", 0, 5, FieldType::Alpha).field("initial", 0, 1, FieldType::Alpha)
}

fn field_bytes(index: usize, number: usize) -> &'static [u8] {
    let pool = FIELDS[index].2;
    pool[number % pool.len()]
}

fn store(table: &mut TableMut<'_>, numbers: &[usize]) -> Result<RecordId> {
    let shape = table.as_table().shape();
    if shape == Shape::Columns {
        let columns = table.as_table().columns().iter().zip(numbers.iter().cycle());
        let values: Vec<_> = columns.map(|(column, &number)| pick(column.kind, number)).collect();
        return table.store(&values);
    }
    let fields = (0..FIELDS.len()).flat_map(|index| field_bytes(index, numbers[index]));
    let mut bytes: Vec<u8> = fields.copied().collect();
    if matches!(shape, Shape::Variable(_)) {
        bytes.truncate(numbers[8] % (2 * RECORD_BYTES));
    }
    table.store(&bytes)
}

fn take_step(table: &mut TableMut<'_>, step: &Step, number: usize) -> Result<()> {
    let (shape, columns) = (table.as_table().shape(), table.as_table().columns().to_vec());
    let column = |choice: &usize| &columns[choice % columns.len()];
    let record = |choice: &usize| {
        let rows = scan(table.as_table(), 0);
        rows.get(choice % rows.len().max(1)).map(|row| row.to_record().unwrap())
    };
    match step {
        Step::Store(numbers) => store(table, numbers).map(drop),
        Step::Write(which, choice, value) => {
            let Some(mut record) = record(which) else { return Ok(()) };
            if shape == Shape::Columns {
                record.set(&column(choice).name, pick(column(choice).kind, *value))?;
            } else {
                let index = choice % FIELDS.len();
                let place =
                    record.bytes_mut().iter_mut().skip(columns[index].field.unwrap().offset);
                place.zip(field_bytes(index, *value)).for_each(|(old, new)| *old = *new);
            }
            table.write_id(&record.id().clone(), &record).map(drop)
        }
        Step::Delete(which) => {
            record(which).map_or(Ok(()), |record| table.delete_id(&record.id().clone()).map(drop))
        }
        Step::AddKey(key) => table.add_key(&key.define(100 + number, shape, &columns)),
        _ if shape != Shape::Columns => Ok(()),
        Step::AddColumn(kind) => table.add_column(&format!("added{number}"), *kind),
        Step::RenameColumn(choice) => {
            table.rename_column(&column(choice).name, &format!("renamed{number}"))
        }
        Step::WidenColumn(choice, wider) => table.widen_column(&column(choice).name, *wider),
        Step::DropColumn(choice) => table.drop_column(&column(choice).name),
        Step::Snapshot => Ok(()),
    }
}

fn scan(table: Table<'_>, key: usize) -> Vec<Row<'_>> {
    let mut cursor = table.cursor(key).unwrap();
    std::iter::successors(cursor.first().unwrap(), |_| cursor.next().unwrap()).collect()
}

fn run<'a>(table: Table<'a>, select: impl Into<Select>) -> Vec<Row<'a>> {
    table.select(select).unwrap().map(Result::unwrap).collect()
}

fn contents<'a>(rows: &[Row<'a>]) -> Vec<(RecordId, Vec<Value<'a>>)> {
    rows.iter().map(|row| (row.id().unwrap(), row.values().unwrap())).collect()
}

/// Checks `query` against `rows`, which are all of `view` in the order that the query starts from.
/// Returns whether a key was searched and something found.
fn check(
    table: Table<'_>,
    view: &Where,
    by: Option<usize>,
    rows: &[Row<'_>],
    query: &Query,
) -> bool {
    let columns = table.select(view.clone()).unwrap().columns();
    let condition = view.clone().and(query.condition.build(columns));
    let mut expected = rows.to_vec();
    expected.retain(|row| query.condition.truth(row) == Some(true));

    let mut select = by.into_iter().fold(Select::from(condition), Select::by);
    assert_eq!(table.count_where(select.clone()).unwrap(), expected.len() as u64, "{query:?}");
    if let Some(text) = query.condition.spell(columns).filter(|_| by.is_none()) {
        let mut found = contents(&run(table, view.clone().and(text.parse().unwrap()).any_order()));
        let mut wanted = contents(&expected);
        found.sort();
        wanted.sort();
        assert_eq!(found, wanted, "{text}");
    }

    for &(choice, descending) in &query.order_by {
        let name = &columns[choice % columns.len()].name;
        select = if descending { select.order_by_descending(name) } else { select.order_by(name) };
    }
    for &(choice, descending) in query.order_by.iter().rev() {
        expected.sort_by(|a, b| {
            let [a, b] = [a, b].map(|row| row.value(choice % columns.len()).unwrap());
            if descending { b.cmp(&a) } else { a.cmp(&b) }
        });
    }
    if query.reverse {
        select = select.reverse();
        expected.reverse();
    }
    if let Some(limit) = query.limit {
        select = select.limit(limit);
        expected.truncate(limit);
    }
    let plan = table.explain(select.clone()).unwrap().to_string();
    assert_eq!(contents(&run(table, select)), contents(&expected), "{plan}: {view:?} {query:?}");
    plan.starts_with("search") && !expected.is_empty()
}

fn check_history(fixture: &Fixture, queries: &[Query]) -> usize {
    let view = fixture.db.read().unwrap();
    let table = view.table("t").unwrap();
    let snapshots = (1..=u64::from(view.snapshot_count())).map(Point::from);
    let mut searches = 0;
    let mut previous = Point::Beginning;
    for point in snapshots.chain([Point::Now]) {
        let then = table.as_of(point.clone()).unwrap();
        let past =
            if matches!(point, Point::Now) { Where::all() } else { Where::snapshot(point.clone()) };
        let orders: Vec<_> = (0..then.definition().keys.len()).map(|key| scan(then, key)).collect();
        for query in queries {
            let by = query.by.map(|key| key % orders.len());
            searches += usize::from(check(table, &past, by, &orders[by.unwrap_or(0)], query));
        }
        let changes = Where::changes(previous, point.clone());
        for view in [changes, Where::net_change(Point::Beginning, point.clone())] {
            let rows = run(table, view.clone());
            for query in queries.iter().take(4) {
                check(table, &view, None, &rows, query);
            }
        }
        previous = point;
    }
    searches
}

fn selects_equal_filtered_scans(tables: impl Strategy<Value = TableDef>) {
    let usual = Config::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { usual.cases } else { 40 };
    let config = Config { cases, rng_seed: RngSeed::Fixed(33), failure_persistence: None, ..usual };
    let searches = Cell::new(0);
    let inputs = (tables, vec(keys(), 1..6), vec(steps(), 0..90), vec(queries(), 0..50));
    let outcome = TestRunner::new(config).run(&inputs, |(mut definition, keys, steps, queries)| {
        for (number, key) in keys.iter().enumerate() {
            definition.keys.push(key.define(number, definition.shape, &definition.columns));
        }
        let fixture = Fixture::new(&definition);
        let mut tx = fixture.db.write().unwrap();
        for (number, step) in steps.iter().enumerate() {
            if matches!(step, Step::Snapshot) {
                tx.apply_snapshot(&ctisam::NewSnapshot::new()).unwrap();
            }
            // Random steps often break a rule, and a refused call changes nothing.
            match take_step(&mut tx.table("t").unwrap(), step, number) {
                Ok(()) | Err(Error::Duplicate { .. } | Error::Invalid { .. }) => {}
                Err(error) => panic!("{step:?}: {error}"),
            }
        }
        tx.commit().unwrap();
        searches.set(searches.get() + check_history(&fixture, &queries));
        Ok(())
    });
    outcome.unwrap();
    assert!(searches.get() > 100, "only {} selects searched a key and found rows", searches.get());
}

#[test]
fn column_tables() {
    selects_equal_filtered_scans(vec(select(&TYPES[..]), 2..5).prop_map(|kinds| {
        let named = |(index, &kind)| Column::new(format!("c{index}"), kind);
        TableDef::columns(kinds.iter().enumerate().map(named))
    }));
}

#[test]
fn byte_tables() {
    selects_equal_filtered_scans(any::<bool>().prop_map(byte_table));
}
