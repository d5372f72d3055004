//! The input is read as XDL, as a repository schema and as a condition. What parses is then used.

#![no_main]

#[allow(dead_code, unused_imports, reason = "the tests use more of these")]
#[path = "../../tests/engine/damage"]
mod damage {
    mod reader;
    pub mod sample;
    pub mod scratch;
}

use std::sync::LazyLock;

use ctisam::synergy::{Definition, Schema};
use ctisam::{Database, Error, Result, Shape, Where};
use damage::sample::Sample;
use damage::scratch::Scratch;

const ANY_RECORD: &str = "SIZE 0; FORMAT variable; KEY 0; START 1; LENGTH 1";
const LARGEST_RECORD_BYTES: usize = 4096;

/// The file outlives its folder, which nothing would remove at exit.
static DATABASE: LazyLock<Database> =
    LazyLock::new(|| Database::open(Scratch::holding(&Sample::closed().bytes).path()).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(definition) = Definition::parse(input) {
        refused_at_worst(store(&definition, input));
    }
    if let Ok(schema) = Schema::parse(input) {
        for structure in schema.structures() {
            let mut definition = Definition::parse(ANY_RECORD).unwrap();
            let named = definition.name_fields(&schema, structure);
            refused_at_worst(named.and_then(|()| store(&definition, input)));
        }
    }
    if let Ok(Ok(condition)) = str::from_utf8(input).map(str::parse::<Where>) {
        refused_at_worst(select("accounts", &condition));
        refused_at_worst(select("parts", &condition));
    }
});

fn refused_at_worst(result: Result<()>) {
    assert!(!matches!(result, Err(Error::Corrupt { .. } | Error::Io { .. })), "{result:?}");
}

/// Makes the table and reads a record back from it, in a transaction that is then dropped.
fn store(definition: &Definition, input: &[u8]) -> Result<()> {
    let mut transaction = DATABASE.write()?;
    definition.create(&mut transaction, "defined")?;
    let size = match definition.table.shape {
        Shape::Fixed(size) | Shape::Variable(size) => size.min(LARGEST_RECORD_BYTES),
        _ => unreachable!("a definition describes byte records"),
    };
    let record: Vec<u8> = input.iter().rev().copied().cycle().take(size).collect();
    let mut table = transaction.table("defined")?;
    let id = table.store(&record)?;
    let row = table.as_table().read_id(&id)?.expect("the record just stored");
    (0..row.columns().len()).for_each(|column| refused_at_worst(row.value(column).map(drop)));
    Ok(())
}

/// The same rows must be found, whichever key is searched.
fn select(table: &str, condition: &Where) -> Result<()> {
    let view = DATABASE.read()?;
    let table = view.table(table)?;
    let ids = |select| -> Result<Vec<_>> {
        let mut ids = table.select(select)?.map(|row| row?.id()).collect::<Result<Vec<_>>>()?;
        ids.sort();
        Ok(ids)
    };
    let planned = ids(condition.clone().into())?;
    for key in 0..table.definition().keys.len() {
        assert_eq!(ids(condition.clone().by(key))?, planned, "by key {key}");
    }
    Ok(())
}
