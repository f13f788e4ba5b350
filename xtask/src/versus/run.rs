//! One run of one side.

use wavec_sim::{Device, Fault, FaultKind, Options};

use super::compare::Output;
use super::inputs::{Inputs, Recipe, Scene};
use super::side::Side;

/// An input that changes so many bytes is as good as any.
pub const ENOUGH_CHANGED_BYTES: usize = 64;

/// A way to run a pipeline.
pub trait Workload {
    fn inputs(&self) -> &Inputs;

    /// How many values of [`Recipe::shape`] mean something. The last is the smallest.
    fn shapes(&self) -> usize;

    /// Runs `side`, and returns what it gave besides the scene's buffers and images.
    fn launch(
        &self,
        side: &Side,
        device: &mut Device,
        scene: &Scene,
        recipe: &Recipe,
    ) -> Result<Vec<Output>, Fault>;
}

pub struct Run {
    pub device: Device,
    pub fault: Option<Fault>,
    pub outputs: Vec<Output>,
    /// The bytes of the outputs that are no longer what they were.
    pub changed_bytes: usize,
    /// The share of the side's instructions that ran.
    pub coverage: f64,
}

/// The simulator's options for RADV's code.
pub fn options(recipe: &Recipe) -> Options {
    let mut options = Options::default();
    options.step_budget = recipe.step_budget;
    options
}

pub fn run(workload: &dyn Workload, side: &Side, recipe: &Recipe, options: &Options) -> Run {
    let inputs = workload.inputs();
    let scene = inputs.scene(recipe);
    let mut device = Device::new(inputs.gpu);
    (device.memory, device.options) = (scene.memory(), options.clone());
    device.options.check_carry_waits = !side.is_peer;
    inputs.set_filler(&mut device.memory, side.filler);
    let (own, fault) = match workload.launch(side, &mut device, &scene, recipe) {
        Ok(outputs) => (outputs, None),
        Err(fault) => (Vec::new(), Some(fault)),
    };
    inputs.set_filler(&mut device.memory, 0);
    let changed_bytes = scene.changed_bytes(&device.memory, ENOUGH_CHANGED_BYTES)
        + own.iter().map(|output| output.size).sum::<usize>();
    let ran: usize = device.coverage().iter().map(|shader| shader.offsets.len()).sum();
    let instructions: u32 = side.shaders.iter().map(|shader| shader.instructions).sum();
    Run {
        fault,
        outputs: inputs.outputs().into_iter().chain(own).collect(),
        changed_bytes,
        // The count of instructions leaves out the padding before loops.
        coverage: (ran as f64 / f64::from(instructions)).min(1.0),
        device,
    }
}

impl Run {
    /// A fault that no input can excuse.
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

    /// Why this run of RADV's code proves nothing, if it does not.
    pub fn flaw(&self) -> Option<String> {
        match &self.fault {
            Some(fault) => Some(format!("RADV's code stops {fault}")),
            None if self.device.counters().out_of_range > 0 => {
                Some("RADV's code addresses a buffer out of range".into())
            }
            None => (self.changed_bytes == 0).then(|| "RADV's code writes nothing".into()),
        }
    }
}
