//! Checking what a power cut leaves.

use std::fmt;

use fastrand::Rng;

use super::Checked;
use super::drive::Image;
use super::machine::Machine;
use super::reference::Failure;
use super::session::{Session, Workload};
use super::state::State;
use crate::{Database, KeyDef, Result, Segment, SegmentType, TableDef};

/// After one cut in this many, the power is cut again during every call of recovery and of the
/// next commit. The same goes for each of those cuts in turn, at the second odds, which then
/// lengthen with every level: otherwise a recovery of many calls would breed cuts without end.
const SECOND_CUT_ODDS: u32 = 16;
const THIRD_CUT_ODDS: u32 = 48;

/// Checks crash and failure points, and counts those that pass.
pub struct Checker {
    pub random: Rng,
    pub faults: u64,
    first_cuts: u64,
    later_cuts: u64,
    later_odds: u32,
}

impl Checker {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            faults: 0,
            first_cuts: 0,
            later_cuts: 0,
            later_odds: THIRD_CUT_ODDS,
        }
    }

    pub fn points(&self) -> u64 {
        self.faults + self.first_cuts + self.later_cuts
    }

    pub fn boot(&mut self, image: Image) -> Machine {
        Machine::boot(image, self.random.u64(..))
    }

    /// Checks a power cut during every call of a session, and between its steps.
    pub fn cut_power<W: Workload>(&mut self, session: &Session<W>) -> Checked {
        for (number, stage) in session.stages.iter().enumerate() {
            for (call, cut) in stage.cuts.iter().enumerate() {
                let has_returned = call + 1 == stage.cuts.len();
                let acknowledged = if has_returned { number } else { number.saturating_sub(1) };
                self.check_first_cut(cut, &session.allowed(acknowledged, number))
                    .map_err(Failure::at(format_args!("cut at call {call} of stage {number}")))?;
            }
            if let Some(cut) = stage.cuts.last() {
                self.compare_with_model(session, cut)?;
            }
        }
        let allowed = session.allowed(session.steps.len(), session.steps.len());
        for (call, cut) in session.closing_cuts.iter().enumerate() {
            self.check_first_cut(cut, &allowed)
                .map_err(Failure::at(format_args!("cut at call {call} of closing")))?;
        }
        Ok(())
    }

    fn check_first_cut(&mut self, image: &Image, allowed: &[State]) -> Checked {
        self.first_cuts += 1;
        self.recover(image.clone(), allowed, SECOND_CUT_ODDS)
    }

    /// Checks power cuts that follow another cut or a fault.
    pub fn check_later_cuts(&mut self, images: Vec<Image>, allowed: &[State]) -> Checked {
        self.later_cuts += images.len() as u64;
        let odds = self.later_odds;
        self.later_odds = odds.saturating_mul(2);
        let checked = images.into_iter().try_for_each(|image| self.recover(image, allowed, odds));
        self.later_odds = odds;
        checked
    }

    fn recover(&mut self, image: Image, allowed: &[State], odds_of_more: u32) -> Checked {
        let (machine, cuts_again) = (self.boot(image), self.random.u32(..odds_of_more) == 0);
        if cuts_again {
            machine.imagine_cuts(1);
        }
        let database = machine.open()?;
        let found = State::of(&database)?.among(allowed)?;
        if cuts_again {
            // However often recovery is interrupted, it must come to the same state.
            self.check_later_cuts(machine.take_cuts(), &[found])
                .map_err(Failure::at("cut during recovery"))?;
            self.carry_on(&machine, &database, vec![found])?;
        }
        Ok(())
    }

    /// Checks that a file takes another commit. Until that returns, a cut may leave it `allowed`.
    pub fn carry_on(
        &mut self,
        machine: &Machine,
        database: &Database,
        mut allowed: Vec<State>,
    ) -> Checked {
        change_something(database)?;
        let state = State::of(database)?;
        allowed.push(state);
        self.check_later_cuts(machine.take_cuts(), &allowed)
            .map_err(Failure::at("cut during the next commit"))?;
        self.check_later_cuts(vec![machine.after_any_cut()], &[state])
            .map_err(Failure::at("cut after the next commit"))
    }

    /// Shows that a recovered file with a stage's state has that stage's model in every view.
    fn compare_with_model<W: Workload>(&mut self, session: &Session<W>, image: &Image) -> Checked {
        let machine = self.boot(image.clone());
        let database = machine.open()?;
        let state = State::of(&database)?;
        let mut outcome = Err(Failure::Mismatch("no stage has the file's state".into()));
        // Stages that differ only in an unnumbered mark have the same state.
        for stage in session.stages.iter().filter(|stage| stage.state == state) {
            outcome = outcome.or_else(|_| stage.model.compare(&database));
        }
        outcome.map_err(Failure::at("compared with the model"))
    }
}

impl fmt::Display for Checker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { faults, first_cuts, later_cuts, .. } = self;
        write!(f, "{faults} faults, {first_cuts} first cuts, {later_cuts} later cuts")
    }
}

/// A durable commit that suits any file: it deletes a record, or else makes a table.
fn change_something(database: &Database) -> Result<()> {
    let mut transaction = database.write()?;
    let view = database.read()?;
    for name in view.table_names() {
        if let Some(row) = view.table(name)?.cursor(0)?.first()? {
            transaction.table(name)?.delete_id(&row.id()?)?;
            return transaction.commit();
        }
    }
    let name = format!("spare{}", view.table_names().len());
    let key = KeyDef::new("all", [Segment::bytes(0, 1, SegmentType::Alpha)]);
    transaction.create_table(&name, &TableDef::fixed(1).key(key))?;
    transaction.commit()
}
