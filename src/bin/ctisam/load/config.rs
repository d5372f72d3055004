//! A job file of several loads. Its entries are turned into flags and parsed as such, so the two
//! never differ.

use std::path::{Path, PathBuf};

use clap::FromArgMatches;
use ctisam::local_time::Zone;
use ctisam::remedy::{Remedy, Step};
use toml::{Table, Value};

use super::flags::TableFlags;
use crate::{Failure, Result};

/// What `false` means for a switch that a table remembers, where leaving it out means "as before".
const OPPOSITES: [(&str, &str); 6] = [
    ("decimal-comma", "decimal-point"),
    ("trim", "no-trim"),
    ("infer", "no-infer"),
    ("no-infer", "infer"),
    ("quotes", "no-quotes"),
    ("no-quotes", "quotes"),
];

pub struct TableLoad {
    pub name: String,
    pub input: PathBuf,
    /// Its own `tz`, which on the command line is a flag of every command.
    pub zone: Option<Zone>,
    pub flags: TableFlags,
}

/// A relative `input` starts at the file's own folder. `all` has the command line's guards.
pub fn read(path: &Path, all: &TableFlags) -> Result<Vec<TableLoad>> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Failure::other(format!("cannot read {path:?}: {error}")))?;
    let refuse = |problem: String| Failure::refused(format!("{path:?}: {}", problem.trim_end()));
    let mut job: Table =
        text.parse().map_err(|error: toml::de::Error| refuse(error.to_string()))?;
    let tables = match job.remove("table") {
        Some(Value::Array(tables)) if !tables.is_empty() => tables,
        _ => return Err(refuse("it has no [[table]]; add one for each table".into())),
    };
    if let Some(entry) = job.keys().next() {
        return Err(refuse(format!(
            "{entry:?} stands outside any [[table]]; the snapshot's flags go on the command line"
        )));
    }
    let load = |(number, entries): (usize, Value)| {
        let mut load = table_load(entries)
            .map_err(|problem| refuse(format!("[[table]] {number}: {problem}")))?;
        if load.input != Path::new("-") {
            load.input = path.with_file_name("").join(&load.input);
        }
        load.flags.inherit(all);
        Ok(load)
    };
    (1..).zip(tables).map(load).collect()
}

fn table_load(entries: Value) -> Result<TableLoad, String> {
    let Value::Table(mut entries) = entries else { return Err("it has no entries".into()) };
    let mut text = |name: &str| match entries.remove(name) {
        Some(Value::String(text)) => Ok(text),
        _ => Err(format!("it needs an entry like {name} = \"…\"")),
    };
    let (name, input) = (text("name")?, text("input")?.into());
    let zone = entries.remove("tz").map(|zone| values(&zone).concat().parse());
    let zone = zone.transpose().map_err(|error: ctisam::Error| error.to_string())?;
    let grammar = TableFlags::grammar();
    let mut words = Vec::new();
    for (entry, value) in &entries {
        let flag = entry.replace('_', "-");
        let is_it = |arg: &&clap::Arg| {
            arg.get_long() == Some(&flag)
                || arg.get_all_aliases().is_some_and(|it| it.contains(&&*flag))
        };
        let Some(arg) = grammar.get_arguments().find(is_it) else {
            return Err(format!(
                "{entry:?} is no flag of one table's load; see `ctisam load --help`"
            ));
        };
        match (value, arg.get_action().takes_values()) {
            (Value::Boolean(true), false) => words.push(format!("--{flag}")),
            // It goes first, so that an entry such as `escape` overrides it.
            (Value::Boolean(false), false) => {
                let opposite = OPPOSITES.iter().find(|(switch, _)| *switch == flag);
                words.splice(..0, opposite.map(|(_, opposite)| format!("--{opposite}")));
            }
            (_, false) => return Err(format!("{entry} takes true or false")),
            (_, true) => {
                words.extend(values(value).iter().map(|value| format!("--{flag}={value}")))
            }
        }
    }
    let flags =
        grammar.try_get_matches_from(words).and_then(|found| TableFlags::from_arg_matches(&found));
    let first_lines = |error: clap::Error| {
        let message = error.to_string();
        message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default().to_owned()
    };
    Ok(TableLoad { name, input, zone, flags: flags.map_err(first_lines)? })
}

/// An array gives its flag once for each item, and a table once for each pair.
fn values(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) if items.is_empty() => vec![String::new()],
        Value::Array(items) => items.iter().map(|item| values(item).join(",")).collect(),
        Value::Table(pairs) => {
            pairs.iter().map(|(name, it)| format!("{name}={}", values(it).join(","))).collect()
        }
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

/// A remedy as the entry that applies it.
pub fn as_entry(Remedy { option, step, when, .. }: &Remedy) -> String {
    let grammar = TableFlags::grammar();
    let is_switch = grammar
        .get_arguments()
        .any(|arg| arg.get_id() == option && !arg.get_action().takes_values());
    let advice = match step {
        Step::Set if is_switch => format!("set {option} = true"),
        Step::Set => format!("set {option}"),
        Step::SetTo(value) => format!("set {option} = {}", Value::from(value.as_str())),
        Step::LeaveOut => format!("leave out {option}"),
    };
    format!("{advice} {when}").trim_end().to_owned()
}
