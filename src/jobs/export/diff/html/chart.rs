//! The chart of changes by snapshot. Its bars are SVG, which prints where backgrounds do not.

use askama::Template;

use super::grouped;
use crate::Counts;
use crate::jobs::export::diff::outline::Interval;

/// With more steps than this, a bar sums up several.
const MOST_BARS: usize = 16;
/// One change beside a million must still be seen. In percent of the longest bar.
const LEAST_WIDTH: f64 = 0.3;

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if !bars.is_empty() -%}
<figure>
<h2>Changes by snapshot</h2>
<table class="chart">
{%- for bar in bars %}
<tr><th>{{ bar.name }}</th><td class="aside">{{ bar.day }}</td><td class="bar"><svg role="img" aria-label="{{ bar.words }}"><title>{{ bar.words }}</title>
{%- for piece in bar.pieces -%}
<rect class="{{ piece.class }}" x="{{ "{:.2}"|format(piece.x) }}%" width="{{ "{:.2}"|format(piece.width) }}%" height="100%"/>
{%- endfor -%}
</svg></td><td class="number">{{ bar.total }}</td></tr>
{%- endfor %}
</table>
<figcaption class="aside"><b class="insert">■</b> inserted <b class="update">■</b> updated <b class="delete">■</b> deleted.
A record counts each time that it changed, and in the table above only once.</figcaption>
</figure>
{%- endif %}"#
)]
pub(super) struct Chart {
    bars: Vec<Bar>,
}

struct Bar {
    name: String,
    /// That of its last snapshot.
    day: String,
    words: String,
    total: String,
    pieces: Vec<BarPart>,
}

/// The part of a bar for one kind of change, in percent of the chart's width.
struct BarPart {
    class: &'static str,
    x: f64,
    width: f64,
}

impl Chart {
    pub fn of(steps: &[Interval]) -> Self {
        let runs = steps.chunks(steps.len().div_ceil(MOST_BARS).max(1));
        let longest = runs.clone().map(|run| sum(run).total()).max().unwrap_or(0);
        Self { bars: runs.map(|run| Bar::of(run, longest)).collect() }
    }
}

impl Bar {
    fn of(run: &[Interval], longest: u64) -> Self {
        let counts @ Counts { inserts, updates, deletes } = sum(run);
        let (mut pieces, mut x) = (Vec::new(), 0.0);
        for (class, count) in [("insert", inserts), ("update", updates), ("delete", deletes)] {
            if count > 0 {
                let share = (100.0 - 2.0 * LEAST_WIDTH) * count as f64 / longest as f64;
                pieces.push(BarPart { class, x, width: share.max(LEAST_WIDTH) });
                x += share.max(LEAST_WIDTH);
            }
        }
        let name = match run {
            [first, .., last] => format!("{}–{}", first.name(), last.name()),
            _ => run.iter().map(Interval::name).collect(),
        };
        let last = run.iter().rev().find_map(|step| step.snapshot.as_ref());
        Self {
            name,
            day: last.map(|snapshot| snapshot.time.date().to_string()).unwrap_or_default(),
            words: format!("{inserts} inserted, {updates} updated, {deletes} deleted"),
            total: grouped(counts.total()),
            pieces,
        }
    }
}

fn sum(steps: &[Interval]) -> Counts {
    steps.iter().fold(Counts::default(), |sum, step| sum + step.counts)
}
