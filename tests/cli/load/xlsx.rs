//! Workbooks.

use std::io::{Cursor, Read, Write};

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};

use super::{Staging, counts};

/// A workbook with a sheet for each list of rows. A cell that reads as a number is one.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut book = Workbook::new();
    for (name, rows) in sheets {
        fill(book.add_worksheet().set_name(*name).unwrap(), rows);
    }
    book.save_to_buffer().unwrap()
}

fn fill(sheet: &mut Worksheet, rows: &str) {
    for (row, line) in (0..).zip(rows.lines()) {
        for (column, cell) in (0..).zip(line.split(',')) {
            match cell.parse::<f64>() {
                Ok(number) => sheet.write(row, column, number),
                Err(_) => sheet.write(row, column, cell.trim_start_matches('\'')),
            }
            .unwrap();
        }
    }
}

/// The workbook with its first sheet's XML changed.
fn edited(book: &[u8], edit: impl Fn(String) -> String) -> Vec<u8> {
    let mut old = zip::ZipArchive::new(Cursor::new(book)).unwrap();
    let mut new = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let (mut part, mut text) = (old.by_index(index).unwrap(), String::new());
        part.read_to_string(&mut text).unwrap();
        let name = String::from_utf8(part.name_raw().into()).unwrap();
        let text = if name.ends_with("sheet1.xml") { edit(text) } else { text };
        new.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        new.write_all(text.as_bytes()).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[test]
fn cells_bring_their_own_types() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    let price = 19.99 * 3.0;
    fill(
        sheet,
        &format!(
            "Accounts\n\nid,code,n,price,yes,day,at,time\n1,'004,5,{price}\n2,'7,6,{}",
            1.0 / 3.0
        ),
    );
    for (row, column, text) in
        [(3, 5, "2024-01-31"), (3, 6, "2024-01-31"), (4, 6, "2024-01-31 17:30:05"), (3, 7, "17:30")]
    {
        let (time, format) =
            (ExcelDateTime::parse_from_str(text), Format::new().set_num_format("d/m/yy h:mm"));
        sheet.write_with_format(row, column, time.unwrap(), &format).unwrap();
    }
    sheet.write(3, 4, true).unwrap();
    let (staging, book) = (Staging::new(), book.save_to_buffer().unwrap());
    staging.load_named("in.xlsx", &book, "--key id --values-tz +01:00").ok();
    assert_eq!(
        staging.types(),
        "id=text,code=text,n=integer,price=decimal,yes=bool,day=date,at=timestamp,time=text"
    );
    let expected = "id,code,n,price,yes,day,at,time\n\
        1,004,5,59.97,true,2024-01-31,2024-01-30T23:00:00Z,17:30:00\n\
        2,7,6,0.3333333333333333,,,2024-01-31T16:30:05Z,\n";
    assert_eq!(staging.rows(), expected);
    assert_eq!(counts(&staging.load_named("in.xlsx", &book, "").ok()), [0, 0, 0]);
}

#[test]
fn a_sheet_is_found_by_its_header_or_named() {
    let staging = Staging::new();
    let one = workbook(&[("Read me", "about this file"), ("March", "id,v\n1,a")]);
    staging.load_named("in.xlsx", &one, "--key id").ok();
    let two = workbook(&[("March", "id,v\n1,a"), ("April", "id,v\n1,b")]);
    staging.refuses_named("in.xlsx", &two, "").says("\"March\", \"April\"").says("--sheet");
    staging.refuses_named("in.xlsx", &two, "--sheet May").says("no sheet \"May\"");
    for flags in ["--sheet april", ""] {
        staging.load_named("in.xlsx", &two, flags).ok();
        assert_eq!(staging.rows(), "id,v\n1,b\n");
    }
    let bare = workbook(&[("April", "1,c")]);
    staging.refuses_named("in.xlsx", &bare, "").says("no sheet has a header");
    assert_eq!(counts(&staging.load_named("in.xlsx", &bare, "--columns id,v").ok()), [0, 1, 0]);
}

#[test]
fn the_guards_hold_for_a_workbook() {
    let staging = Staging::with("id,n\n007,0.1\n008,0.2\n", "");
    let refuses = |rows| staging.refuses_named("in.xlsx", workbook(&[("s", rows)]), "");
    refuses("id,n\n7,0.1\n8,0.2").says("respelled keys");
    refuses("id,n\n'007,0.1\n'007,0.2").says("rows 2 and 3");
    refuses("id,n\n'007,0.1\nTotal,0.3").says("row 3").says("cut short");
    refuses("id,n\n'007,0.1,stray").says("row 2, column 3");
    refuses("").says("no rows");
    let totalled = workbook(&[("s", &format!("id,n\n'007,0.1\n'008,0.2\nTotal,{}", 0.1 + 0.2))]);
    assert_eq!(
        counts(&staging.load_named("in.xlsx", &totalled, "--expect-sum n=0.3").ok()),
        [0; 3]
    );
    let uncomputed = edited(&totalled, |xml| xml.replace("<v>0.2</v>", "<f>B2*2</f>"));
    staging
        .refuses_named("in.xlsx", uncomputed, "")
        .says("row 3, column 2: the formula has no value");
}

#[test]
fn a_workbook_that_expands_a_thousandfold_or_is_damaged_is_refused() {
    let (staging, book) = (Staging::with("id,v\n1,a\n", ""), workbook(&[("s", "id,v\n1,a")]));
    let padded = edited(&book, |xml| {
        xml.replace("<sheetData>", &format!("<sheetData>{}", " ".repeat(6 << 20)))
    });
    staging.refuses_named("in.xlsx", padded, "").says("expands to over 200 times");
    let rows: String = (0..2_000).map(|id| format!("{id},{}\n", "x".repeat(32_000))).collect();
    staging
        .refuses_named("in.xlsx", workbook(&[("s", &format!("id,v\n{rows}"))]), "")
        .says("expands");
    staging.refuses_named("in.xlsx", &book[..book.len() / 2], "").says("cut short");
    staging.refuses_named("in.xlsx", "id,v\n1,a\n", "").says("cannot be read as an xlsx");
}

#[test]
fn the_zero_that_a_library_writes_for_a_formula_is_no_value() {
    let book = |results: [&str; 2]| {
        let mut book = Workbook::new();
        let sheet = book.add_worksheet();
        fill(sheet, "id,v\n1\n2");
        for (row, result) in (1..).zip(results) {
            let formula = rust_xlsxwriter::Formula::new(format!("=A{}-1", row + 1));
            sheet.write(row, 1, formula.set_result(result)).unwrap();
        }
        book.save_to_buffer().unwrap()
    };
    let staging = Staging::new();
    staging.refuses_named("in.xlsx", book(["0", "0"]), "--key id").says("the formula has no value");
    staging.load_named("in.xlsx", book(["0", "1"]), "--key id").ok();
    assert_eq!(staging.rows(), "id,v\n1,0\n2,1\n");
}
