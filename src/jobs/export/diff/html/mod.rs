//! A diff as one web page, with no script and no link to another file.
//!
//! The templates escape all that is put into them. Only the style sheet and other templates are
//! marked `safe`.

mod cell;
mod chart;
mod records;

use askama::Template;

use super::outline::{Outline, TableOutline, in_words};
use super::{Detail, Diff, too_large};
use crate::jobs::export::log::sha256;
use crate::jobs::export::{Output, Report, printable};
use crate::{ChangeKind, Error, Result};
use chart::Chart;

/// Browsers cut a page off at a height that not many more lines would reach.
const MOST_LINES: u64 = 500_000;
/// With more, a page takes too long to open.
const MOST_VALUES: u64 = 2_000_000;
const STYLE: &str = include_str!("page.css");

pub(super) fn write(mut output: Output<'_>, diff: &Diff<'_>) -> Result<Report> {
    let outline = Outline::of(diff)?;
    let lists_records = diff.detail == Detail::Records;
    if lists_records {
        check_size(&outline)?;
    }
    render(&mut output, &Opening { outline: &outline, chart: Chart::of(&outline.steps) })?;
    for (number, table) in outline.tables.iter().enumerate().filter(|(_, it)| has_section(it)) {
        render(&mut output, &TableSection { number, table })?;
        for kind in [ChangeKind::Update, ChangeKind::Insert, ChangeKind::Delete] {
            if lists_records {
                records::write(&mut output, table, kind)?;
            }
        }
    }
    render(&mut output, &Closing { outline: &outline })?;
    output.finish().map(|()| Report { rows: outline.total.total(), ..Report::default() })
}

fn check_size(outline: &Outline<'_, '_>) -> Result<()> {
    let (mut lines, mut values) = (0, 0);
    for TableOutline { part, tally, .. } in &outline.tables {
        let (key, others) = (part.columns.key.len() as u64, part.columns.others().count() as u64);
        let whole = tally.counts.inserts + tally.counts.deletes;
        let cells: u64 = tally.cells.iter().sum();
        lines += whole + cells;
        values += tally.counts.total() * key + whole * others + 2 * cells;
    }
    if lines <= MOST_LINES && values <= MOST_VALUES {
        return Ok(());
    }
    Err(too_large(format_args!(
        "the page would list {values} values in {lines} lines, and holds only {MOST_VALUES} in \
         {MOST_LINES}"
    )))
}

fn render(output: &mut Output<'_>, template: &impl Template) -> Result<()> {
    let html =
        template.render().map_err(|error| Error::external("cannot write the page", error))?;
    output.safe_line(&html)
}

fn has_section(table: &TableOutline<'_, '_>) -> bool {
    table.tally.counts.total() > 0 || !table.part.notes.is_empty()
}

/// Like `1,234`.
fn grouped(number: u64) -> String {
    match number / 1_000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1_000),
    }
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r##"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ self::printable(outline.title) }}</title>
<style>
{{ self::STYLE|safe -}}
</style>
</head>
<body>
<h1>{{ self::printable(outline.title) }}</h1>
<dl class="cards">
{%- for end in outline.ends %}
<div class="point"><dt>{{ end.side }}</dt><dd><b>{{ self::printable(end.name) }}</b>
{%- if let Some(time) = end.time %}{{ time }}{% endif %}</dd></div>
{%- endfor %}
<div class="insert"><dt>Inserted</dt><dd>{{ self::grouped(*outline.total.inserts) }}</dd></div>
<div class="update"><dt>Updated</dt><dd>{{ self::grouped(*outline.total.updates) }}</dd></div>
<div class="delete"><dt>Deleted</dt><dd>{{ self::grouped(*outline.total.deletes) }}</dd></div>
</dl>
{%- if outline.total.total() == 0 %}
<p>No record differs between the two points.</p>
{%- endif %}
<h2>Records by table</h2>
<table class="counts">
<thead><tr><th>Table</th><th>Before</th><th>Inserted</th><th>Updated</th><th>Deleted</th><th>After</th></tr></thead>
{%- for table in outline.tables %}
<tr><td><a{% if self::has_section(table) %} href="#table-{{ loop.index0 }}"{% endif %}>{{ self::printable(table.part.name()) }}</a></td>
{%- for count in table.figures() -%}
<td>{{ self::grouped(*count) }}</td>
{%- endfor %}</tr>
{%- endfor %}
</table>
{{ chart|safe }}"##
)]
struct Opening<'o> {
    outline: &'o Outline<'o, 'o>,
    chart: Chart,
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<h2 class="table" id="table-{{ number }}"><small>Table</small> {{ self::printable(table.part.name()) }}</h2>
{%- if !table.part.notes.is_empty() %}
<ul class="notes">{% for note in table.part.notes %}<li>{{ self::printable(note) }}</li>{% endfor %}</ul>
{%- endif %}
{%- if table.tally.counts.updates > 0 %}
<h3>Changed cells by column</h3>
<dl class="columns">
{%- for (name, count) in table.changed_columns() %}
<div><dt>{{ self::printable(name) }}</dt><dd>{{ self::grouped(*count) }}</dd></div>
{%- endfor %}
</dl>
{%- endif %}"#
)]
struct TableSection<'o> {
    number: usize,
    table: &'o TableOutline<'o, 'o>,
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if !outline.steps.is_empty() -%}
<h2 class="table">Snapshots and their sources</h2>
<table class="steps">
<thead><tr><th>Snapshot</th><th>Time, notes and inputs</th><th>Inserted</th><th>Updated</th><th>Deleted</th></tr></thead>
{%- for step in outline.steps %}
<tr><td>{{ step.name() }}</td>
{%- if let Some(snapshot) = step.snapshot -%}
<td><p>{{ self::in_words(*snapshot.time) }}{% if let Some(label) = snapshot.label %}, <b>{{ self::printable(label) }}</b>{% endif %}</p>
{%- if let Some(message) = snapshot.message %}<p>{{ cell::spelled_text(message) }}</p>{% endif %}
{%- for input in snapshot.inputs -%}
<p class="aside">{{ self::printable(input.name) }}{% if let Some(table) = input.table %} into {{ self::printable(table) }}{% endif -%}
, {{ self::grouped(*input.size_bytes) }} bytes<code>SHA-256 {{ self::sha256(input) }}</code></p>
{%- else %}{% if let Some(source) = snapshot.source %}<p class="aside">{{ self::printable(source) }}</p>{% endif %}
{%- endfor %}</td>
{%- else -%}
<td class="aside">Changes after the last snapshot</td>
{%- endif %}
{%- for count in step.figures() -%}
<td>{{ self::grouped(*count) }}</td>
{%- endfor %}</tr>
{%- endfor %}
</table>
{%- endif %}
<footer>
<p>In values, <span class="none">NULL</span> is no value and <span class="none">empty</span> is text of no length. ␣ is a space
that would not show, ↵ is a line break, and other characters that do not print are spelled out, as in \u001b. Times are in UTC.</p>
<p>{{ outline.colophon }}.</p>
</footer>
</body>
</html>"#
)]
struct Closing<'o> {
    outline: &'o Outline<'o, 'o>,
}
