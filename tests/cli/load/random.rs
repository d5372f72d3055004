//! Extracts that nobody would think of.

use ctisam::load::{DecimalMark, Extract, Mode, Options, load};
use ctisam::{ColumnType, Database, Error, Where};
use fastrand::Rng;

use crate::support::Sandbox;

fn soup(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn keyed() -> Options {
    let mut options = Options::default();
    (options.key, options.force) = (vec!["id".into()], true);
    options
}

/// Whatever types are inferred and widened on the way, the table prints as the extract was.
#[test]
fn what_a_csv_library_writes_comes_back_as_it_was() {
    let sandbox = Sandbox::new();
    let (database, mut random) =
        (Database::create(sandbox.path("f.ism")).unwrap(), Rng::with_seed(2));
    let pieces = [
        "1",
        "25",
        "1",
        "0",
        "-",
        ".",
        "2024-01-31",
        "T17:00:05Z",
        "\"",
        ",",
        " ",
        "\r\n",
        "\\",
        "é",
    ];
    for round in 0..200 {
        // A table begins with few kinds of piece, so that it gets types to widen.
        let (table, pieces) = (format!("t{}", round / 4), &pieces[..[3, 6, 8, 14][round % 4]]);
        let row = |id| {
            [format!("k{round:03}{id}"), soup(&mut random, pieces, 2), soup(&mut random, pieces, 4)]
        };
        let rows: Vec<[String; 3]> = (0..3).map(row).collect();
        let mut writer = csv::WriterBuilder::new();
        writer
            .quote_style([csv::QuoteStyle::Necessary, csv::QuoteStyle::Always][random.usize(..2)]);
        let mut writer = writer.from_writer(Vec::new());
        writer.write_record(["id", "a", "b"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let (text, mut options) = (writer.into_inner().unwrap(), keyed());
        options.no_snapshot = true;
        load(&database, &table, Extract::new("in.csv", &text[..]), &options).unwrap();

        let view = database.read().unwrap();
        let stored = view.table(&table).unwrap().select(Where::all()).unwrap();
        let printed =
            |row: ctisam::Row| [0, 1, 2].map(|place| row.value(place).unwrap().to_string());
        assert_eq!(stored.map(|row| printed(row.unwrap())).collect::<Vec<_>>(), rows);
    }
}

#[test]
fn any_text_is_loaded_or_refused() {
    let sandbox = Sandbox::new();
    let (database, mut random) =
        (Database::create(sandbox.path("f.ism")).unwrap(), Rng::with_seed(3));
    let mut first = keyed();
    first.types = vec![("n".into(), ColumnType::Decimal), ("at".into(), ColumnType::Timestamp)];
    let rows = "id,n,at,v\n1,1,,1\n2,2,,2\n";
    load(&database, "t", Extract::new("in.csv", rows.as_bytes()), &first).unwrap();
    let cells = [
        "1",
        "0",
        "9999",
        "-",
        ".",
        ",",
        "/",
        ":",
        " ",
        "€",
        "E+",
        "\"",
        "\\",
        "é",
        "Total",
        "\r",
        "\u{feff}",
        "12-31 23:59",
    ];
    let (mut loaded, mut refused) = (0, 0);
    for _ in 0..1_000 {
        let is_json = random.u8(..4) == 0;
        let mut row = |id| match [(); 3].map(|()| soup(&mut random, &cells, 2)) {
            [n, at, v] if is_json => {
                format!("{{\"id\":{id},\"n\":\"{n}\",\"at\":null,\"v\":[1{v}],\"w\":\"{at}\"}}")
            }
            [n, at, v] => format!("{id};{n};{at};{v}"),
        };
        let (name, text) = match [row(1), row(2)] {
            rows if is_json => ("in.json", format!("[{}]", rows.join(","))),
            rows => ("in.csv", format!("id;n;at;v\n{}", rows.join("\n"))),
        };
        let mut options = Options::default();
        options.dry_run = true;
        options.mode = [Mode::Full, Mode::Upsert][random.usize(..2)];
        options.escape = [None, Some(b'\\'), Some(b'"'), Some(b';')][random.usize(..4)];
        options.decimal_mark = random.bool().then_some(DecimalMark::Comma);
        (options.trim, options.skip_footer) = (Some(random.bool()), random.bool().then_some(1));
        match load(&database, "t", Extract::new(name, text.as_bytes()), &options) {
            Ok(_) => loaded += 1,
            Err(Error::Invalid { .. }) => refused += 1,
            Err(other) => panic!("{text:?}: {other}"),
        }
    }
    assert!(loaded > 20 && refused > 20, "{loaded} loaded, {refused} refused");
}
