//! One run of one side.

use std::collections::HashSet;
use std::rc::Rc;

use wavec_driver::{Driver, ErrorKind};
use wavec_sim::{Device, Fault, FaultKind, Memory, Options};

use super::compare::{Evidence, Output, Place};
use super::element::{Element, Value};
use super::inputs::{Inputs, Recipe, Scene};
use super::side::Side;

/// A way to run a pipeline.
pub trait Workload {
    fn inputs(&self) -> &Inputs;

    /// How many values of [`Recipe::shape`] mean something. The last is the smallest.
    fn shapes(&self) -> usize;

    /// Runs `side`, and returns what it gave besides the scene's buffers and images: the same
    /// outputs whatever the side, each in memory that was zero.
    fn launch(
        &self,
        side: &Side,
        driver: &mut Driver,
        scene: &Scene,
        recipe: &Recipe,
    ) -> wavec_driver::Result<Vec<Output>>;
}

/// A workload with one input, on which any side can run.
pub struct Trial<'a> {
    pub workload: &'a dyn Workload,
    recipe: &'a Recipe,
    scene: Scene<'a>,
}

pub struct Run {
    pub device: Device,
    pub fault: Option<Fault>,
    /// The scene's, then the workload's own.
    pub outputs: Vec<Output>,
    scene_outputs: usize,
    before: Rc<Memory>,
    /// The share of the side's instructions that ran.
    pub coverage: f64,
}

impl<'a> Trial<'a> {
    pub fn new(workload: &'a dyn Workload, recipe: &'a Recipe) -> Self {
        Self { workload, recipe, scene: workload.inputs().scene(recipe) }
    }

    /// Runs `side` with the simulator's options as `change` leaves them.
    pub fn run(&self, side: &Side, change: impl FnOnce(&mut Options)) -> Run {
        let inputs = self.workload.inputs();
        let mut driver = Driver::new(&wavec::Options::new(inputs.gpu));
        let device = &mut driver.device;
        device.memory = Memory::clone(&self.scene.memory);
        device.options.launch_budget = self.recipe.step_budget;
        device.options.mesa_25_rules = side.is_peer;
        // The dump has only those of RADV's registers that belong to a shader.
        device.options.check_registers = !side.is_peer;
        change(&mut device.options);
        inputs.set_controls(&mut device.memory, side.controls);
        let mut outputs = inputs.outputs();
        let scene_outputs = outputs.len();
        let launched = self.workload.launch(side, &mut driver, &self.scene, self.recipe);
        let fault = launched.map(|own| outputs.extend(own)).err().map(|error| match error.kind {
            ErrorKind::Fault(fault) => *fault,
            ErrorKind::TooManyWorkgroups => FaultKind::StepBudget(self.recipe.step_budget).into(),
            _ => FaultKind::InvalidState(error.message).into(),
        });
        let device = driver.device;
        let ran: usize = device.coverage().iter().map(|shader| shader.offsets.len()).sum();
        let instructions: u32 = side.shaders.iter().map(|shader| shader.instructions).sum();
        Run {
            device,
            fault,
            outputs,
            scene_outputs,
            before: self.scene.memory.clone(),
            // The count of instructions leaves out the padding before loops.
            coverage: (ran as f64 / f64::from(instructions)).min(1.0),
        }
    }
}

impl Run {
    pub fn bytes(&self, output: usize) -> &[u8] {
        let read = |output: &Output| self.device.memory.read(output.address, output.size).ok();
        self.outputs.get(output).and_then(read).unwrap_or_default()
    }

    pub fn value(&self, (output, element): Place) -> Value {
        let form = self.outputs.get(output).map(|output| &output.form);
        form.map_or(Value::Absent, |form| form.value(self.bytes(output), element))
    }

    /// Visits each element of an output that is no longer what it was.
    pub fn for_each_written(&self, output: usize, mut visit: impl FnMut(Element, Value)) {
        let Output { address, size, ref form, .. } = self.outputs[output];
        let before = match output < self.scene_outputs {
            true if !self.device.memory.was_stored_to(address) => return,
            true => self.before.read(address, size).expect("the scene has its outputs"),
            false => &vec![0; size],
        };
        let pair = [self.bytes(output), before];
        form.for_each_unequal(pair, |element, [value, _]| visit(element, value));
    }

    /// A fault that no input can cause in right code.
    pub fn strictness_fault(&self) -> Option<&Fault> {
        use FaultKind::*;
        self.fault.as_ref().filter(|fault| {
            !matches!(
                fault.kind,
                StepBudget(_)
                    | Unmapped(_)
                    | OutsideLds { .. }
                    | OutsideScratch { .. }
                    | StaleScalarCache(_)
                    | StaleVectorCache(_)
                    | UnfinishedStore { .. }
                    | MeshTooLarge
            )
        })
    }

    /// What this run of RADV's code offers to compare, or why it proves nothing.
    pub fn evidence(&self) -> Result<Evidence, String> {
        if let Some(fault) = &self.fault {
            return Err(format!("RADV's code stops {fault}"));
        }
        if self.device.counters().out_of_range > 0 {
            return Err("RADV's code addresses a buffer out of range".into());
        }
        match Evidence::of(self, &HashSet::new()) {
            Evidence { written: 0, .. } => Err("RADV's code writes nothing".into()),
            evidence if !evidence.is_enough() => {
                Err("RADV's code writes mostly NaN or next to nothing".into())
            }
            evidence => Ok(evidence),
        }
    }
}
