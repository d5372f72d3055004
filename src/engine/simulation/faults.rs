//! Playing a session again with one call failing, or with its process dying there.

use std::io::ErrorKind;
use std::sync::Arc;

use super::Checked;
use super::machine::Machine;
use super::power::Checker;
use super::process::{Fault, Process, unless_killed};
use super::reference::Failure;
use super::session::{Session, Workload};
use super::state::State;
use crate::{Database, Error};

/// After a fault, the power is cut during one call in this many.
const CUT_ODDS: u32 = 6;

/// How far a session got.
#[derive(Default)]
struct Progress {
    acknowledged: usize,
    begun: usize,
    /// Its handle, kept here so that it is not dropped while its process unwinds.
    victim: Option<Database>,
    /// Another process's handle.
    bystander: Option<Database>,
}

impl Progress {
    /// Plays a session until its process is struck.
    fn play<W: Workload>(
        &mut self,
        session: &Session<W>,
        machine: &Machine,
        process: &Arc<Process>,
        has_company: bool,
    ) -> Checked {
        let database = self.victim.insert(process.options().open(machine.path())?);
        self.bystander = has_company.then(|| machine.open()).transpose()?;
        let mut model = session.stages[0].model.clone();
        for step in &session.steps {
            if process.is_struck() {
                return Ok(());
            }
            self.begun += 1;
            model.apply(database, step)?;
            self.acknowledged += 1;
        }
        self.victim = None;
        if session.compacts && !process.is_struck() {
            self.bystander = None;
            process.options().compact(&machine.path())?;
        }
        Ok(())
    }
}

impl Checker {
    /// Plays a session once for each of its calls and each of `kinds` of these faults.
    pub fn strike_each_call<W: Workload>(
        &mut self,
        session: &Session<W>,
        faults: &[Fault],
        kinds: usize,
    ) -> Checked {
        if !session.is_repeatable()? {
            return Ok(());
        }
        for call in 0..session.calls {
            for &fault in self.random.choose_multiple(faults, kinds) {
                self.strike(session, fault, call)
                    .map_err(Failure::at(format_args!("{fault:?} at call {call}")))?;
            }
        }
        Ok(())
    }

    fn strike<W: Workload>(&mut self, session: &Session<W>, fault: Fault, call: usize) -> Checked {
        let machine = self.boot(session.start.clone());
        let (process, mut progress) =
            (Process::start(&machine, Some((fault, call))), Progress::default());
        let has_company = fault != Fault::DeathAlone;
        match unless_killed(|| progress.play(session, &machine, &process, has_company)) {
            Some(Err(Failure::Engine { error: Error::Io { .. }, .. })) if process.is_struck() => {}
            outcome => outcome.unwrap_or(Ok(()))?,
        }
        // A time of another length can shift a frame, so a session may have fewer calls this time.
        if !process.is_struck() {
            return Ok(());
        }
        self.faults += 1;
        let Progress { acknowledged, begun, victim, bystander } = progress;
        unless_killed(|| drop(victim));

        // With the power on, even a commit that was not durable is kept.
        let kept = [acknowledged, begun].map(|stage| session.stages[stage].state);
        let allowed = session.allowed(acknowledged, begun);
        machine.imagine_cuts(CUT_ODDS);
        let usable = bystander.map(|handle| if_usable(handle, fault, &kept)).transpose()?.flatten();
        let database = usable.map_or_else(|| machine.open(), Ok)?;
        State::of(&database)?.among(&kept)?;
        self.carry_on(&machine, &database, allowed)
    }
}

/// Checks that a bystander still reads, and may write if and only if the disk can be trusted.
fn if_usable(bystander: Database, fault: Fault, kept: &[State]) -> Checked<Option<Database>> {
    State::of(&bystander)?.among(kept).map_err(Failure::at("a bystander"))?;
    match (bystander.write().map(drop), fault.error()) {
        (Err(Error::Poisoned), Some(_)) => Ok(None),
        (Err(error), _) => Err(error.into()),
        (Ok(()), None | Some(ErrorKind::StorageFull)) => Ok(Some(bystander)),
        (Ok(()), Some(_)) => Err(Failure::Mismatch("a writer got in after a failure".into())),
    }
}
