//! `diff` as a workbook.

use std::fs::File;
use std::io::read_to_string;

use calamine::Reader;
use ctisam::ColumnType::{Integer, Text};
use ctisam::NewSnapshot;

use super::diff::reload;
use super::{bank, columns, commit};
use crate::support::Sandbox;

/// Each sheet's name, and its rows with a bar between the cells.
fn sheets(sandbox: &Sandbox, flags: &str) -> Vec<(String, Vec<String>)> {
    sandbox.ctisam(&format!("diff f.ism --output r.xlsx {flags}")).ok();
    let mut workbook: calamine::Xlsx<_> = calamine::open_workbook(sandbox.path("r.xlsx")).unwrap();
    let line = |row: &[calamine::Data]| {
        row.iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("|")
            .trim_end_matches('|')
            .into()
    };
    let mut sheets = Vec::new();
    for (name, cells) in workbook.worksheets() {
        assert!(workbook.worksheet_formula(&name).unwrap().is_empty());
        sheets.push((name, cells.rows().map(line).collect()));
    }
    sheets
}

/// The cells of the second sheet that are filled with this colour, read from the file's XML.
fn filled_with(sandbox: &Sandbox, color: &str) -> String {
    let mut archive = zip::ZipArchive::new(File::open(sandbox.path("r.xlsx")).unwrap()).unwrap();
    let mut read = |name| read_to_string(archive.by_name(name).unwrap()).unwrap();
    let (styles, sheet) = (read("xl/styles.xml"), read("xl/worksheets/sheet2.xml"));
    let fill = styles.split("<fill>").skip(1).position(|fill| fill.contains(color)).unwrap();
    let formats: Vec<&str> =
        styles.split_once("<cellXfs").unwrap().1.split("<xf ").skip(1).collect();
    let marked = sheet.split("<c r=\"").filter_map(|cell| {
        let (name, rest) = cell.split_once("\" s=\"")?;
        let format = formats[rest.split_once('"')?.0.parse::<usize>().ok()?];
        format.contains(&format!("fillId=\"{fill}\"")).then_some(name)
    });
    marked.collect::<Vec<_>>().join(" ")
}

#[test]
fn it_has_a_summary_and_before_beside_after_with_the_changes_marked() {
    let bank = bank();
    reload(&bank, "t", "same.csv");
    let all = sheets(&bank, "--from 1");
    let [(first, summary), (second, table)] = &all[..] else { panic!("{all:?}") };
    assert_eq!([first, second], ["Summary", "t"]);
    for line in [
        "From|2024-01-01 17:00:00 UTC|Snapshot 1, day1",
        "t|3|1|3|0|4",
        "t|balance|3",
        "Snapshot 2, day2|2024-01-02 17:00:00 UTC|1|1|1",
        &format!("Snapshot 4|same.csv|1234|t|{}", "ab".repeat(32)),
    ] {
        assert!(summary.iter().any(|found| found == line), "no {line} in {summary:#?}");
    }
    let expected = [
        "Change|id|Changed columns|branch (before)|branch (after)|balance (before)|balance (after)",
        "updated|-1|balance|Rome|Rome|10|11",
        "updated|2|branch, balance|Oslo|Lima|20.5|0",
        "updated|3|balance|Bern|Bern||3",
        "inserted|4|||Oslo||40",
    ];
    assert_eq!(table, &expected);
    assert_eq!(filled_with(&bank, "FBD9D6"), "F2 D3 F3 F4");
    assert_eq!(filled_with(&bank, "CFEED8"), "G2 E3 G3 G4 E5 G5");

    let second_day = &sheets(&bank, "--from 1 --to 2")[1].1;
    assert!(second_day[0].contains("columns|balance (before)"), "{second_day:?}");
    assert_eq!(second_day[2], "deleted|2||20.5||Oslo");
    assert_eq!(sheets(&bank, "--stat").len(), 1);
}

#[test]
fn any_table_gets_a_sheet_and_its_text_stays_text() {
    let (long, sandbox) = ("é".repeat(40), Sandbox::new());
    let names = ["summary", "History", "'a/b[c]'", &long, &format!("{long}2"), "É", "é"];
    commit(&sandbox, |tx| {
        for name in names {
            let definition = columns(&[("=id", Integer), ("@v", Text)]);
            tx.create_table(name, &definition).unwrap().store_all([(1, "=1+1"), (2, "")]).unwrap();
        }
        tx.apply_snapshot(&NewSnapshot::new().message("=".repeat(60_000))).unwrap();
    });
    let sheets = sheets(&sandbox, "");
    let found: Vec<&str> = sheets[1..].iter().map(|(name, _)| name.as_str()).collect();
    let cut = format!("{} (2)", &long[..54]);
    assert_eq!(found, ["summary (2)", "History (2)", "_a_b_c__", &long[..62], &cut, "É", "é (2)"]);
    assert_eq!(sheets[1].1[1..], ["inserted|1|||=1+1", "inserted|2|||\"\""]);
}
