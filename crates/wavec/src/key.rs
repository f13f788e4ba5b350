//! The name under which a cache keeps a pipeline or a part.

use std::fmt;

use crate::part::Subject;
use crate::stored::{BUILD, encode};
use crate::{Backend, Error, Options, PartInput, PipelineState, StageInput};

/// A BLAKE3 hash of all that decides the result of a compilation: the shaders, the state, the options
/// and the build of the compiler. It is the same in every process. It displays as hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub [u8; 32]);

impl Key {
    /// For [`Compiler::compile`](crate::Compiler::compile) with these arguments.
    pub fn of_pipeline(
        inputs: &[StageInput<'_>],
        state: &PipelineState,
        options: &Options,
    ) -> Self {
        let mut bytes = common("pipeline", state, options);
        inputs.iter().for_each(|input| encode_input(input, &mut bytes));
        Self(blake3::hash(&bytes).into())
    }

    /// For [`Compiler::compile_part`](crate::Compiler::compile_part) with these arguments. State on
    /// which the part does not depend leaves it the same, and shaders with the same inputs or outputs
    /// share the key of a prolog or an epilog.
    pub fn of_part(
        input: &PartInput<'_>,
        state: &PipelineState,
        options: &Options,
    ) -> Result<Self, Error> {
        let mut bytes = common("part", &input.state(state, options), options);
        encode(&input.place()?, &mut bytes);
        match &input.subject {
            Subject::Stage(input) => encode_input(input, &mut bytes),
            Subject::RayLaunch => {}
            Subject::Prolog(shader) | Subject::Epilog(shader) => {
                encode(&shader.target(), &mut bytes)
            }
        }
        Ok(Self(blake3::hash(&bytes).into()))
    }

    /// A key that also covers `bytes`, such as what a driver's own binding model depends on.
    pub fn with(self, bytes: &[u8]) -> Self {
        Self(blake3::keyed_hash(&self.0, bytes).into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

/// The structures are taken apart whole, so that a new field cannot be forgotten.
fn common(kind: &str, state: &PipelineState, options: &Options) -> Vec<u8> {
    let Options {
        gpu,
        abi,
        wave_size,
        no_ngg,
        ngg_culling,
        conformant_truncation,
        rays_apart,
        backend,
        keep_ir,
        keep_llvm_ir,
        keep_mir,
        source_lines,
        probes,
        register_limits,
        ignored_quirk,
        verify: _,
        dump_passes: _,
        time_passes: _,
    } = options;
    let llvm = match backend {
        Backend::Native => None,
        Backend::Llvm(llc) => Some(llc.version()),
    };
    let switches = [
        no_ngg,
        ngg_culling,
        conformant_truncation,
        rays_apart,
        keep_ir,
        keep_llvm_ir,
        keep_mir,
        source_lines,
    ];
    let for_tests = (probes, register_limits, ignored_quirk.map(|quirk| quirk as u32));
    let mut bytes = Vec::new();
    encode(&(BUILD, kind, state, gpu, abi, wave_size, llvm, switches, for_tests), &mut bytes);
    bytes
}

fn encode_input(input: &StageInput<'_>, bytes: &mut Vec<u8>) {
    let StageInput {
        code,
        stage,
        entry_point,
        specializations,
        required_subgroup_size,
        shared_bytes,
    } = input;
    let constants =
        Vec::from_iter(specializations.iter().map(|constant| (constant.id, constant.bits)));
    encode(&(stage, entry_point, constants, required_subgroup_size, shared_bytes), bytes);
    encode(&(code.spirv(), code.tgsi()), bytes);
}
