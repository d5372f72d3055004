//! The flags of Synergy's utility. A count may follow its flag or be joined to it, and flags that
//! take none may share a dash, which is more than an argument library can be told.

use std::ffi::OsString;
use std::path::PathBuf;

use ctisam::synergy::Operation;

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Change(Operation),
    List,
}

pub enum Request {
    Help,
    Version,
    Work(Work),
}

pub struct Work {
    /// In the order given. Never empty.
    pub steps: Vec<Step>,
    pub files: Vec<PathBuf>,
    pub message_level: u8,
    pub shows_progress: bool,
}

/// The error says what is wrong with the usage.
pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Request, String> {
    let mut work = Work { steps: vec![], files: vec![], message_level: 1, shows_progress: false };
    let mut arguments = arguments.peekable();
    while let Some(argument) = arguments.next() {
        match argument.to_str().and_then(|text| text.strip_prefix('-')) {
            None => work.files.push(argument.into()),
            Some("-") => work.files.extend(arguments.by_ref().map(PathBuf::from)),
            Some("h" | "?" | "-help") => return Ok(Request::Help),
            Some("-version") => return Ok(Request::Version),
            Some(flags) if flags.is_empty() || flags.starts_with('-') => {
                return Err(format!("{argument:?} is not a flag"));
            }
            Some(flags) => work.add(flags, || {
                arguments.next_if(|next| next.to_str().is_some_and(is_count))?.into_string().ok()
            })?,
        }
    }
    if work.files.is_empty() {
        return Err("name at least one file".into());
    }
    if work.steps.is_empty() {
        work.steps.push(Step::List);
    }
    Ok(Request::Work(work))
}

fn is_count(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

impl Work {
    /// Takes the flags that follow one dash. `next_count` takes the next argument, if it is one.
    fn add(
        &mut self,
        flags: &str,
        next_count: impl FnOnce() -> Option<String>,
    ) -> Result<(), String> {
        for (at, flag) in flags.char_indices() {
            match flag {
                'a' => self.steps.push(Step::Change(Operation::Track)),
                'n' => self.steps.push(Step::Change(Operation::ForbidRollback)),
                's' => self.steps.push(Step::Change(Operation::Snapshot)),
                'v' => self.steps.push(Step::List),
                '%' => self.shows_progress = true,
                'f' | 'r' | 'm' => {
                    let joined = Some(&flags[at + 1..]).filter(|rest| !rest.is_empty());
                    return self.add_counted(flag, joined.map(Into::into).or_else(next_count));
                }
                _ => return Err(format!("-{flag} is not a flag")),
            }
        }
        Ok(())
    }

    fn add_counted(&mut self, flag: char, text: Option<String>) -> Result<(), String> {
        let count = text.as_deref().map(|text| (text.starts_with('-'), text.parse::<i64>()));
        let operation = match (flag, count) {
            ('f', None) => Operation::FreeOldest(1),
            ('f', Some((false, Ok(count)))) => Operation::FreeOldest(count.unsigned_abs()),
            ('f', Some((true, Ok(count)))) => Operation::KeepNewest(count.unsigned_abs()),
            ('f', _) => return Err("-f takes a count, like -f 3 or -f -3".into()),
            ('r', None) => Operation::RollBack(0),
            ('r', Some((false, Ok(count)))) => Operation::RollBack(count.unsigned_abs()),
            ('r', _) => return Err("-r takes a count of snapshots to undo, like -r 2".into()),
            (_, Some((false, Ok(level @ 0..=2)))) => {
                self.message_level = level as u8;
                return Ok(());
            }
            _ => return Err("the message level is -m0, -m1 or -m2".into()),
        };
        self.steps.push(Step::Change(operation));
        Ok(())
    }
}
