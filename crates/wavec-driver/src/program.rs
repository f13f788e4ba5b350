//! What it takes to bind code that is in memory, whichever compiler made it.

use wavec::{HardwareStage, Register, Shader, UserData};

use crate::Pipeline;

/// The hardware shaders of one pipeline.
#[derive(Clone, Debug)]
pub struct Program {
    /// In the order that they run.
    pub shaders: Vec<ProgramShader>,
    /// The byte offset and the value of each register besides user data, with the code's addresses.
    pub register_writes: Vec<(u32, u32)>,
    /// The control points of an input patch.
    pub patch_size: u32,
    /// The size of the task rings that the code was compiled for.
    pub task_ring_entries: u32,
}

#[derive(Clone, Debug)]
pub struct ProgramShader {
    pub stage: HardwareStage,
    /// Each with the first register that takes it.
    pub user_data: Vec<(UserData, Register)>,
    /// For one wave.
    pub scratch_bytes: u32,
    pub dispatch_initiator: u32,
}

impl From<&Shader> for ProgramShader {
    fn from(shader: &Shader) -> Self {
        let user_data = shader.user_sgprs.iter().map(|user| (user.data, Register(user.register)));
        Self {
            stage: shader.hardware_stage,
            user_data: user_data.collect(),
            scratch_bytes: shader.statistics.scratch_bytes,
            dispatch_initiator: shader.dispatch_initiator(),
        }
    }
}

impl Pipeline {
    pub fn program(&self) -> Program {
        let shaders = self.compiled.bound_shaders();
        let mut register_writes = self.compiled.register_writes();
        for (shader, &address) in shaders.iter().zip(&self.code_addresses) {
            register_writes.extend(shader.address_writes(address));
        }
        Program {
            shaders: shaders.iter().map(ProgramShader::from).collect(),
            register_writes,
            patch_size: self.compiled.state.patch_control_points.unwrap_or(0),
            task_ring_entries: wavec::TASK_RING_ENTRIES,
        }
    }
}

impl Program {
    pub fn has(&self, stage: HardwareStage) -> bool {
        self.shaders.iter().any(|shader| shader.stage == stage)
    }
}
