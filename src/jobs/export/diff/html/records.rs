//! The records of one table, by kind of change.
//!
//! They go into the page in blocks, each a table of its own, so that a browser lays out only those
//! in view, and only one is in memory here.

use askama::Template;

use super::cell::HtmlCell;
use super::{grouped, render};
use crate::jobs::export::changes::Change;
use crate::jobs::export::diff::columns::Columns;
use crate::jobs::export::diff::outline::TableOutline;
use crate::jobs::export::{Output, printable};
use crate::{ChangeKind, ColumnType, Result};

const BLOCK_VALUES: usize = 2_000;
/// After this many of a record's cells its key is said again, so that no printed page is without it.
const CELLS_TO_A_KEY: usize = 20;
/// The characters that fit across a printed page.
const PAGE_CHARACTERS: usize = 112;
/// Text that is longer may wrap, and still be read in a column.
const WRAPS_FROM: usize = 14;
/// Where values are listed by name, a longer one gets a line to itself.
const LONG_FROM: usize = 60;

pub(super) fn write(
    output: &mut Output<'_>,
    TableOutline { part, tally, .. }: &TableOutline<'_, '_>,
    kind: ChangeKind,
) -> Result<()> {
    let (title, count) = match kind {
        ChangeKind::Insert => ("Inserted", tally.counts.inserts),
        ChangeKind::Update => ("Updated", tally.counts.updates),
        ChangeKind::Delete => ("Deleted", tally.counts.deletes),
    };
    if count == 0 {
        return Ok(());
    }
    output.safe_line(&format!(
        r#"<h3 class="{kind}">{title} <small>{}</small></h3>"#,
        grouped(count)
    ))?;
    let columns = &part.columns;
    let header = |place| ColumnTitle::of(columns, place);
    let key: Vec<_> = columns.key.iter().copied().map(header).collect();
    let others: Vec<_> = columns.others().map(header).collect();
    let mut changes = part.changes_by_key(kind.into())?.peekable();
    while changes.peek().is_some() {
        let (mut block, mut values) =
            (Block { key: &key, others: &others, records: Vec::new() }, 0);
        while let Some(change) = changes.next_if(|_| values < BLOCK_VALUES) {
            let record = RecordLine::of(columns, &change?);
            values += record.key.len() + record.others.len() + 2 * record.changed.len();
            block.records.push(record);
        }
        match kind {
            ChangeKind::Update => render(output, &OldAndNew { block }),
            _ if block.fits_across() => render(output, &SideBySide { block }),
            _ => render(output, &ByName { block }),
        }?;
    }
    Ok(())
}

/// Updates: a line for each changed cell.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<div class="block"><table class="cells">
<thead><tr>{% for header in block.key %}{{ header|safe }}{% endfor %}<th>Column</th><th>Old</th><th>New</th></tr></thead>
{%- for record in block.records %}{% for run in record.changed.chunks(self::CELLS_TO_A_KEY) %}
<tbody{% if !loop.first %} class="more"{% endif %}>{% for (name, [old, new]) in run %}<tr>
{%- if loop.first %}{% for cell in record.key %}<th class="{{ cell.class }}" rowspan="{{ run.len() }}">{{ cell|safe }}</th>{% endfor %}{% endif -%}
<td>{{ name }}</td><td class="old {{ old.class }}">{{ old|safe }}</td><td class="new {{ new.class }}">{{ new|safe }}</td></tr>
{%- endfor %}</tbody>
{%- endfor %}{% endfor %}
</table></div>"#
)]
struct OldAndNew<'a> {
    block: Block<'a>,
}

/// Whole records: a line for each.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<div class="block"><table class="records">
<thead><tr>{% for header in block.key.iter().chain(block.others.iter()) %}{{ header|safe }}{% endfor %}</tr></thead>
{%- for record in block.records %}
<tbody><tr>{% for cell in record.key %}<th class="{{ cell.class }}">{{ cell|safe }}</th>{% endfor %}
{%- for cell in record.others %}<td class="{{ cell.class }}">{{ cell|safe }}</td>{% endfor %}</tr></tbody>
{%- endfor %}
</table></div>"#
)]
struct SideBySide<'a> {
    block: Block<'a>,
}

/// Whole records that are too wide for a line: each value under its name.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<div class="block"><table class="wide">
<thead><tr>{% for header in block.key %}{{ header|safe }}{% endfor %}<th>Values that are not NULL</th></tr></thead>
{%- for record in block.records %}{% for run in record.named_runs(block.others) %}
<tbody{% if !loop.first %} class="more"{% endif %}><tr>{% for cell in record.key %}<th class="{{ cell.class }}">{{ cell|safe }}</th>{% endfor %}<td><dl>
{%- for (header, cell) in run -%}
<div{% if cell.characters() > self::LONG_FROM %} class="long"{% endif %}><dt>{{ header.name }}</dt><dd class="{{ cell.class }}">{{ cell|safe }}</dd></div>
{%- endfor %}</dl></td></tr></tbody>
{%- endfor %}{% endfor %}
</table></div>"#
)]
struct ByName<'a> {
    block: Block<'a>,
}

struct Block<'a> {
    key: &'a [ColumnTitle],
    others: &'a [ColumnTitle],
    records: Vec<RecordLine>,
}

#[derive(Template)]
#[template(ext = "html", source = r#"<th class="{{ class }}">{{ name }}</th>"#)]
struct ColumnTitle {
    name: String,
    class: &'static str,
}

struct RecordLine {
    key: Vec<HtmlCell>,
    /// Of an insert or a delete.
    others: Vec<HtmlCell>,
    /// Of an update: the column's name, with its old and new value.
    changed: Vec<(String, [HtmlCell; 2])>,
}

impl Block<'_> {
    fn fits_across(&self) -> bool {
        let headers = self.key.iter().chain(self.others);
        let mut widths: Vec<_> =
            headers.map(|it| it.name.chars().count().min(WRAPS_FROM)).collect();
        for record in &self.records {
            for (width, cell) in widths.iter_mut().zip(record.key.iter().chain(&record.others)) {
                let most = if cell.class == "text" { WRAPS_FROM } else { usize::MAX };
                *width = cell.characters().min(most).max(*width);
            }
        }
        widths.iter().map(|width| width + 2).sum::<usize>() <= PAGE_CHARACTERS
    }
}

impl ColumnTitle {
    fn of(columns: &Columns, place: usize) -> Self {
        let class = match columns.headings[place].kind {
            Some(ColumnType::Integer | ColumnType::Decimal | ColumnType::Float) => "number",
            _ => "text",
        };
        Self { name: printable(columns.name(place)).into(), class }
    }
}

impl RecordLine {
    fn of(columns: &Columns, change: &Change<'_>) -> Self {
        let cell = |place: usize| HtmlCell::new(&change.record[place]);
        let pair = |&place: &usize| {
            let name = printable(columns.name(place)).into();
            (name, HtmlCell::pair(change.old(place), &change.record[place]))
        };
        let others = (change.kind != Some(ChangeKind::Update)).then(|| columns.others());
        Self {
            key: columns.key.iter().copied().map(cell).collect(),
            others: others.into_iter().flatten().map(cell).collect(),
            changed: change.changed.iter().map(pair).collect(),
        }
    }

    /// The values that are not NULL, in at least one run, so that the key always shows.
    fn named_runs<'a>(
        &'a self,
        headers: &'a [ColumnTitle],
    ) -> Vec<Vec<(&'a ColumnTitle, &'a HtmlCell)>> {
        let named: Vec<_> =
            headers.iter().zip(&self.others).filter(|(_, cell)| !cell.is_null()).collect();
        let mut runs: Vec<_> = named.chunks(CELLS_TO_A_KEY).map(<[_]>::to_vec).collect();
        runs.resize(runs.len().max(1), Vec::new());
        runs
    }
}
