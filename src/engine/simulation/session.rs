//! Dividing a workload into sessions, and rehearsing each with nothing going wrong.

use std::fmt::Debug;

use fastrand::Rng;

use super::Checked;
use super::drive::{Image, Luck};
use super::machine::Machine;
use super::process::{Barrier, Process};
use super::reference::{self, Ending, Failure, Model, Step};
use super::state::State;
use crate::Database;

const WORKLOAD_STEPS: usize = 40;

/// Steps to take, and what a file should hold after those so far.
pub trait Workload: Clone + Default {
    /// At most one commit.
    type Step: Clone + Debug;

    fn steps(seed: u64, count: usize) -> Vec<Self::Step>;
    /// Whether the step promises that what it changes survives a power cut.
    fn is_durable(step: &Self::Step) -> bool;
    fn apply(&mut self, database: &Database, step: &Self::Step) -> Checked;
    fn compare(&self, database: &Database) -> Checked;
}

impl Workload for Model {
    type Step = Step;

    fn steps(seed: u64, count: usize) -> Vec<Step> {
        Step::from_seed(seed, count)
    }

    fn is_durable(step: &Step) -> bool {
        !matches!(step, Step::Transaction { ending: Ending::NonDurable, .. })
    }

    fn apply(&mut self, database: &Database, step: &Step) -> Checked {
        reference::apply(database, self, step)
    }

    fn compare(&self, database: &Database) -> Checked {
        reference::compare(database, self)
    }
}

/// The file after some of a session's steps.
pub struct Stage<W> {
    pub model: W,
    pub state: State,
    /// The oldest stage that a power cut may go back to.
    durable: usize,
    /// What power cuts leave during each call on the way here, and then on arrival.
    pub cuts: Vec<Image>,
}

/// Opening the file, taking some steps, closing it and perhaps compacting it.
pub struct Session<W: Workload> {
    pub start: Image,
    pub steps: Vec<W::Step>,
    pub compacts: bool,
    /// After opening, and after each step.
    pub stages: Vec<Stage<W>>,
    /// What power cuts leave during closing and compacting.
    pub closing_cuts: Vec<Image>,
    /// How many calls to the disk all that takes.
    pub calls: usize,
}

impl<W: Workload> Session<W> {
    /// What a power cut may leave once `acknowledged` steps have returned and `begun` have started.
    pub fn allowed(&self, acknowledged: usize, begun: usize) -> Vec<State> {
        let stages = &self.stages[self.stages[acknowledged].durable..=begun];
        stages.iter().map(|stage| stage.state).collect()
    }

    /// Whether playing it again gives the same states. It does not if the engine fills in a time.
    pub fn is_repeatable(&self) -> Checked<bool> {
        let machine = Machine::boot(self.start.clone(), 0);
        let (database, mut model) = (machine.open()?, self.stages[0].model.clone());
        for (step, stage) in self.steps.iter().zip(&self.stages[1..]) {
            model.apply(&database, step)?;
            if State::of(&database)? != stage.state {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fills in the stages, and returns the file for the next session to start from. Unless it is
    /// compacted, that is as a killed process leaves it, so that the next open has frames to replay.
    fn rehearse(&mut self, machine: &Machine, mut model: W) -> Checked<Image> {
        machine.imagine_cuts(1);
        let process = Process::start(machine, None);
        let database = process.options().open(machine.path())?;
        let cuts = || [machine.take_cuts(), vec![machine.after_any_cut()]].concat();
        let state = State::of(&database)?;
        self.stages.push(Stage { model: model.clone(), state, durable: 0, cuts: cuts() });
        for (index, step) in self.steps.iter().enumerate() {
            model.apply(&database, step)?;
            let (state, before) = (State::of(&database)?, &self.stages[index]);
            let is_promised = W::is_durable(step) && state != before.state;
            let durable = if is_promised { index + 1 } else { before.durable };
            self.stages.push(Stage { model: model.clone(), state, durable, cuts: cuts() });
        }
        let unclosed = machine.after_cut(Luck::All);
        drop(database);
        if self.compacts {
            process.options().compact(&machine.path())?;
        }
        (self.closing_cuts, self.calls) = (cuts(), process.calls());
        Ok(if self.compacts { machine.after_cut(Luck::All) } else { unclosed })
    }
}

/// Rehearses a seed's sessions and gives each to `trial`, for as long as that asks for more.
pub fn each<W: Workload>(
    seed: u64,
    most_steps: usize,
    ignored: Option<Barrier>,
    mut trial: impl FnMut(&Session<W>) -> Checked<bool>,
) -> Checked {
    let (mut random, steps) = (Rng::with_seed(seed), W::steps(seed, WORKLOAD_STEPS));
    let (mut image, mut model, mut taken) = (Image::new(), W::default(), 0);
    while taken < steps.len() {
        let end = steps.len().min(taken + random.usize(1..=most_steps));
        let machine = Machine::boot(image.clone(), random.u64(..));
        machine.hardware.lock().ignored = ignored;
        let mut session = Session {
            start: image,
            steps: steps[taken..end].to_vec(),
            compacts: random.u8(..5) == 0,
            stages: Vec::new(),
            closing_cuts: Vec::new(),
            calls: 0,
        };
        let place = format!("steps {taken} to {end}");
        image = session.rehearse(&machine, model).map_err(Failure::at(&place))?;
        if !trial(&session).map_err(Failure::at(&place))? {
            break;
        }
        (model, taken) = (session.stages.swap_remove(end - taken).model, end);
    }
    Ok(())
}
