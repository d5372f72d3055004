//! Everything that a file can be asked, each question on its own so that one error hides nothing.

use ctisam::{CTInfo, Match, Result, Row, Select, Table, View, Where, field};

use super::sample::account_name;

/// The rows of an answer as far as it got, and how it ended.
#[derive(Debug)]
pub struct Answer {
    pub question: String,
    pub rows: Vec<String>,
    pub ending: Result<()>,
}

#[derive(Default)]
struct Answers(Vec<Answer>);

type Rows = Vec<String>;

impl Answers {
    fn ask(&mut self, question: String, answer: impl FnOnce(&mut Rows) -> Result<()>) {
        let mut rows = Vec::new();
        let ending = answer(&mut rows);
        self.0.push(Answer { question, rows, ending });
    }
}

/// The same questions in the same order, whatever the answers are.
pub fn answers(view: &View) -> Vec<Answer> {
    let mut answers = Answers::default();
    answers.ask("the file".into(), |rows| {
        rows.push(format!("{:?} {:?}", view.table_names(), view.settings()));
        rows.push(format!("{:?}", view.snapshots()?));
        rows.push(format!("{:?} {:?}", view.open_counts()?, view.consumers()?));
        let snapshot = view.snapshot("day-2")?;
        rows.push(format!("{:?} {}", view.snapshot(snapshot.time)?, view.position("now")?));
        Ok(())
    });
    for (name, keys, is_tracked) in [("accounts", 2, true), ("parts", 3, true), ("notes", 1, false)]
    {
        answers.ask(format!("the definition of {name}"), |rows| {
            let table = view.table(name)?;
            rows.push(format!("{:?} {}", table.definition(), table.count()?));
            rows.push(format!("{:?}", table.property("origin")?));
            Ok(())
        });
        for (question, select) in selects(keys, is_tracked) {
            answers.ask(format!("{name}, {question}"), |rows| {
                view.table(name)?.select(select)?.try_for_each(|row| push(rows, row?))
            });
        }
        if is_tracked {
            answers.ask(format!("the histories of {name}"), |rows| {
                let mut histories = view.table(name)?.histories()?;
                histories.try_for_each(|it| it?.iter().try_for_each(|info| push_info(rows, info)))
            });
        }
    }
    answers.ask("lookups".into(), |rows| look_up(rows, view.table("accounts")?));
    answers.ask("lookups in the past".into(), |rows| {
        look_up(rows, view.table("accounts")?.as_of("day-3")?)
    });
    answers.0
}

fn selects(keys: usize, is_tracked: bool) -> Vec<(String, Select)> {
    let mut selects = Vec::new();
    for key in 0..keys {
        selects.push((format!("by key {key}"), Where::all().by(key)));
        if is_tracked {
            selects.push((format!("then, by key {key}"), Where::snapshot(2).by(key).reverse()));
        }
    }
    if is_tracked {
        selects.push(("changes".into(), Where::changes("beginning", "now").into()));
        selects.push(("net change".into(), Where::net_change(1, 4).into()));
    }
    selects
}

fn look_up(rows: &mut Rows, accounts: Table) -> Result<()> {
    for number in [1, 5, 23] {
        accounts.read(account_name(number))?.into_iter().try_for_each(|row| push(rows, row))?;
    }
    let mut cursor = accounts.cursor(1)?;
    for row in [cursor.seek(Match::Greater, "Oslo")?, cursor.previous()?, cursor.last()?] {
        row.into_iter().try_for_each(|row| push(rows, row))?;
    }
    let in_debt = field("branch").eq("Rome").and(field("balance").lt(0));
    accounts.select(in_debt.order_by("opened"))?.try_for_each(|row| push(rows, row?))
}

fn push(rows: &mut Rows, row: Row) -> Result<()> {
    rows.push(format!("{:?} {}", row.kind(), contents(row)?));
    if let Some(before) = row.before()? {
        rows.push(format!("{:?} {}", row.changed_columns()?, contents(before)?));
    }
    Ok(())
}

fn push_info(rows: &mut Rows, info: &CTInfo) -> Result<()> {
    let neighbours = [info.older()?, info.newer()?].map(|it| it.map(|info| info.sequence()));
    let id = info.row().id()?;
    let when = (info.sequence(), info.snapshot(), info.time(), info.commit()?);
    rows.push(format!("{} {when:?} {neighbours:?}", info.state().bits()));
    rows.push(format!("{:08x} {}", crc32fast::hash(id.as_bytes()), contents(info.row())?));
    Ok(())
}

pub fn contents(row: Row) -> Result<String> {
    let values: Vec<String> = row.values()?.iter().map(ToString::to_string).collect();
    let is_byte_record = row.columns().iter().all(|column| column.field.is_some());
    let bytes = if is_byte_record { row.bytes() } else { &[] };
    Ok(format!("{} {}", values.join("|"), bytes.escape_ascii()))
}
