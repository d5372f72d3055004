//! Decides what one sync does to each table of its target.
//!
//! A replica belongs to this file if its position is part of the file's history. It is then
//! followed by table id, through renames. Any other table at the target is left alone, and is an
//! error if its name is needed, unless a sync made it and a resync is asked for.

use super::layout::Replica;
use super::target::{Found, Target};
use super::{FullReason, Options};
use crate::{Error, Position, Result, Table, View};

pub(super) struct Plan {
    pub steps: Vec<Step>,
    /// Replicas to remove: their table is gone, or another needs their name.
    pub dropped: Vec<Replica>,
    /// The names that were remembered for the replicas of `steps` and `dropped`.
    pub forgotten: Vec<String>,
}

pub(super) struct Step {
    /// The table at the target that becomes `new`, if one can.
    pub old: Option<Replica>,
    pub new: Replica,
    /// Why every row is sent, rather than the changes since `old`.
    pub copy: Option<FullReason>,
}

/// The target's replicas, sorted by whether they can be continued from this file.
pub(super) struct Survey {
    ours: Vec<Replica>,
    /// Each with what is wrong with its position.
    others: Vec<(Replica, Error)>,
}

impl Survey {
    pub fn take(view: &View, target: &mut dyn Target) -> Result<Self> {
        let mut survey = Self { ours: Vec::new(), others: Vec::new() };
        for replica in target.replicas()? {
            match view.position(replica.position) {
                Ok(_) => survey.ours.push(replica),
                Err(error @ (Error::Diverged | Error::HistoryFreed { .. })) => {
                    survey.others.push((replica, error));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(survey)
    }

    /// The oldest position from which one of `tables` continues. Fails if one cannot continue.
    ///
    /// A resync needs it too, because it may be killed and leave the target where it was.
    pub fn start(&mut self, tables: &[Table<'_>], resync: bool) -> Result<Option<Position>> {
        let needed = |replica: &Replica| tables.iter().any(|table| replica.is_named(table.name()));
        let mut stuck = self.others.extract_if(.., |(other, _)| !resync && needed(other));
        if let Some((_, error)) = stuck.next() {
            return Err(error);
        }
        let chosen = |id| tables.iter().any(|table| table.id() == id);
        let continued = self.ours.iter().filter(|replica| chosen(replica.layout.table_id));
        Ok(continued.map(|replica| replica.position).min_by_key(|position| position.sequence()))
    }

    pub fn plan(
        mut self,
        view: &View,
        wanted: Vec<Replica>,
        options: &Options,
        target: &mut dyn Target,
    ) -> Result<Plan> {
        let mut remembered: Vec<String> = self.ours.iter().map(|old| old.name.clone()).collect();
        remembered.extend(self.others.iter().map(|(old, _)| old.name.clone()));
        let mut plan = Plan { steps: Vec::new(), dropped: Vec::new(), forgotten: Vec::new() };
        for new in wanted {
            let same_table = |old: &mut Replica| old.layout.table_id == new.layout.table_id;
            let mut old = self.ours.extract_if(.., same_table).next();
            if old.is_none() && options.resync {
                let mut namesakes = self.others.extract_if(.., |(old, _)| old.is_named(&new.name));
                old = namesakes.next().map(|(old, _)| old);
            }
            check_unused(target, &new, &remembered)?;
            plan.add(old, new, options.resync, target)?;
        }
        let names = view.table_names();
        let ids =
            names.iter().map(|name| Ok(view.table(name)?.id())).collect::<Result<Vec<_>>>()?;
        let gone = |old: &Replica| options.tables.is_empty() && !ids.contains(&old.layout.table_id);
        let in_the_way = |old: &Replica| plan.steps.iter().any(|step| old.is_named(&step.new.name));
        self.ours.retain(|old| gone(old) || in_the_way(old));
        self.others.retain(|(old, _)| options.resync && in_the_way(old));
        for old in self.ours.into_iter().chain(self.others.into_iter().map(|(old, _)| old)) {
            plan.forgotten.push(old.name.clone());
            plan.dropped.push(old);
        }
        Ok(plan)
    }
}

fn check_unused(target: &mut dyn Target, new: &Replica, remembered: &[String]) -> Result<()> {
    if remembered.iter().any(|name| new.is_named(name)) || target.find(new)? == Found::Nothing {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the target has a table {:?} that no sync made; rename or drop it there, or leave it out \
         with --tables",
        new.name
    )))
}

impl Plan {
    fn add(
        &mut self,
        old: Option<Replica>,
        new: Replica,
        resync: bool,
        target: &mut dyn Target,
    ) -> Result<()> {
        let Some(old) = old else {
            self.steps.push(Step { old: None, new, copy: Some(FullReason::First) });
            return Ok(());
        };
        self.forgotten.push(old.name.clone());
        let (old, copy) = match (target.find(&old)?, resync) {
            (Found::Nothing, _) => (None, Some(FullReason::Missing)),
            // Keeping the table keeps the indexes, views and grants that others gave it.
            (Found::Whole, true) if old.layout == new.layout => {
                (Some(old), Some(FullReason::Requested))
            }
            (_, true) => {
                self.dropped.push(old);
                (None, Some(FullReason::Requested))
            }
            (Found::Whole, false) => {
                let copy = (!target.keeps_rows(&old, &new)).then_some(FullReason::Restructured);
                (Some(old), copy)
            }
            (Found::Altered, false) => {
                return Err(Error::invalid(format!(
                    "table {:?} has lost a column at the target; put it back, or run with \
                     --resync to make the table again",
                    old.name
                )));
            }
        };
        self.steps.push(Step { old, new, copy });
        Ok(())
    }
}

impl Replica {
    /// SQLite and some file systems ignore letter case, so every target is taken to.
    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}
