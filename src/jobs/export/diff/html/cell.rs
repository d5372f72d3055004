//! A value on the page, spelled so that no two values look alike.

use askama::Template;

use crate::Value;
use crate::jobs::export::printable::printable_bytes;

#[derive(Template)]
#[template(
    ext = "html",
    source = "{{ start }}{% if !marked.is_empty() %}<mark>{{ marked }}</mark>{% endif %}{{ end }}"
)]
pub(super) struct HtmlCell {
    /// Its class in the style sheet.
    pub class: &'static str,
    start: String,
    /// The words that differ from those at the other point.
    marked: String,
    end: String,
}

impl HtmlCell {
    pub fn new(value: &Value<'_>) -> Self {
        let (class, start) = match value {
            Value::Null => ("none", "NULL".into()),
            _ if value.as_bytes().is_some_and(<[u8]>::is_empty) => ("none", "empty".into()),
            Value::Text(text) => ("text", spelled_text(text)),
            Value::Bytes(bytes) => ("text", printable_bytes(bytes)),
            Value::Integer(_) | Value::Decimal(_) | Value::Float(_) => {
                ("number", value.to_string())
            }
            _ => ("word", value.to_string()),
        };
        Self { class, start, marked: String::new(), end: String::new() }
    }

    /// An old value and a new one. Where two texts begin or end alike, the rest is marked.
    pub fn pair(old: &Value<'_>, new: &Value<'_>) -> [Self; 2] {
        let cells = [Self::new(old), Self::new(new)];
        if cells.iter().any(|cell| cell.class != "text") {
            return cells;
        }
        let [old, new] = [0, 1].map(|side| cells[side].start.split(' ').collect::<Vec<_>>());
        let alike = |(old, new): &(&&str, &&str)| old == new;
        let first = old.iter().zip(&new).take_while(alike).count();
        let last =
            old[first..].iter().rev().zip(new[first..].iter().rev()).take_while(alike).count();
        [old, new].map(|words| {
            let (start, rest) = words.split_at(first);
            let (middle, end) = rest.split_at(rest.len() - last);
            let (mut start, mut end) = (start.join(" "), end.join(" "));
            // Spaces in a row give empty words, which would not show.
            let shown = middle.iter().map(|word| if word.is_empty() { "␣" } else { word });
            let marked = spell_unseen(&shown.collect::<Vec<_>>().join(" "));
            if first + last == 0 {
                return Self { class: "text", start: marked, marked: String::new(), end };
            }
            start.extend((first > 0 && !rest.is_empty()).then_some(' '));
            if last > 0 && !middle.is_empty() {
                end.insert(0, ' ');
            }
            Self { class: "text", start, marked, end }
        })
    }

    pub fn is_null(&self) -> bool {
        self.class == "none" && self.start == "NULL"
    }

    pub fn characters(&self) -> usize {
        [&self.start, &self.marked, &self.end].iter().map(|text| text.chars().count()).sum()
    }
}

pub(super) fn spelled_text(text: &str) -> String {
    let inner = text.trim_matches(' ');
    let leading = text.len() - text.trim_start_matches(' ').len();
    let lines: Vec<_> = inner.split('\n').map(|line| printable_bytes(line.as_bytes())).collect();
    ["␣".repeat(leading), lines.join("↵\n"), "␣".repeat(text.len() - leading - inner.len())]
        .concat()
}

/// Spells out the characters that look like a space or like nothing. They are at home in many
/// scripts, so this is only for words that have changed, where they may be the whole difference.
fn spell_unseen(text: &str) -> String {
    let is_unseen = |it: char| {
        it.is_whitespace() && !it.is_ascii()
            || matches!(it, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}')
    };
    let spelled =
        |it: char| if is_unseen(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() };
    if text.contains(is_unseen) { text.chars().map(spelled).collect() } else { text.into() }
}
