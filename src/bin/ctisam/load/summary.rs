//! What a load says when it is done.

use ctisam::Counts;
use ctisam::load::{Mode, Report, Retyped};
use serde_json::{Map, Value, json};

use super::Load;
use super::config::TableLoad;
use crate::wording::{plural, spell, summary, table_summary};
use crate::{Context, Result};

impl Load {
    /// With a job file, each table has its own lines, which begin with its name.
    pub(super) fn tell(
        &self,
        tables: &[TableLoad],
        reports: &[Report],
        context: &Context,
    ) -> Result<()> {
        for (table, report) in tables.iter().zip(reports) {
            let lead = self.config.as_ref().map_or(String::new(), |_| format!("{}: ", table.name));
            context.warn_each(report.warnings.iter().map(|warning| format!("{lead}{warning}")));
            self.hint(&report.remedies).inspect(|hint| context.note(format_args!("hint: {hint}")));
            if !self.json {
                let own_counts = self.config.as_ref().map(|_| counts(std::slice::from_ref(report)));
                let lines = notes(table, report).into_iter().chain(own_counts);
                lines.for_each(|line| context.note(format_args!("{lead}{line}")));
            }
        }
        let snapshot = reports.first().and_then(|report| report.snapshot);
        if self.json {
            let each = tables
                .iter()
                .zip(reports)
                .map(|(table, it)| table_summary(&table.name, it.counts, details(it)));
            let mut rest = match (reports, &self.config) {
                ([only], None) => details(only),
                _ => json!({
                    "unchanged": sum(reports, |report| report.unchanged),
                    "rows": sum(reports, |report| report.rows),
                    "tables": each.collect::<Value>(),
                }),
            };
            rest["dry_run"] = self.dry_run.into();
            return context.print(summary(snapshot, total(reports), rest));
        }
        let outcome = match snapshot {
            Some(number) => format!("snapshot {}", number.0),
            None if self.dry_run => "dry run, nothing kept".into(),
            None => "no snapshot".into(),
        };
        context.note(format_args!("{outcome}: {}", counts(reports)));
        Ok(())
    }
}

fn sum(reports: &[Report], count: impl Fn(&Report) -> u64) -> u64 {
    reports.iter().map(count).sum()
}

fn total(reports: &[Report]) -> Counts {
    reports.iter().fold(Counts::default(), |total, report| total + report.counts)
}

fn counts(reports: &[Report]) -> String {
    let (rows, unchanged) = (sum(reports, |it| it.rows), sum(reports, |it| it.unchanged));
    format!("{} read, {}, {unchanged} unchanged", plural(rows, "row"), spell(total(reports)))
}

/// What the load did or decided, beside changing records.
fn notes(table: &TableLoad, report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if report.mode != Mode::Full && !table.flags.mode_is_given() {
        notes.push(format!("mode {}, as in the table's first load", mode_name(report.mode)));
    }
    notes.extend(
        report.archived_as.iter().map(|name| format!("archived the old table as {name:?}")),
    );
    notes.extend(report.added_columns.iter().map(|name| format!("added column {name:?}")));
    let types: Vec<String> =
        report.inferred.iter().map(|(name, kind)| format!("{name}={kind}")).collect();
    notes.extend((!types.is_empty()).then(|| format!("inferred types: {}", types.join(", "))));
    notes.extend(report.retyped.iter().map(|Retyped { column, from, to, .. }| {
        let verb = if from.widens_to(*to) { "widened" } else { "converted" };
        format!("{verb} column {column:?} from {from} to {to}")
    }));
    notes.extend(report.totals_row.map(|_| "left out the last row, which holds the totals".into()));
    notes
}

fn details(report: &Report) -> Value {
    let inferred =
        report.inferred.iter().map(|(name, kind)| (name.clone(), kind.to_string().into()));
    let retyped = |it: &Retyped| json!({"column": it.column, "from": it.from.to_string(), "to": it.to.to_string()});
    json!({
        "unchanged": report.unchanged,
        "rows": report.rows,
        "mode": report.mode,
        "created": report.created,
        "added_columns": report.added_columns,
        "inferred": inferred.collect::<Map<_, _>>(),
        "retyped": report.retyped.iter().map(retyped).collect::<Value>(),
        "totals_row": report.totals_row,
        "archived_as": report.archived_as,
        "warnings": report.warnings,
    })
}

fn mode_name(mode: Mode) -> String {
    format!("{mode:?}").to_lowercase()
}
