//! What a code object says about its kernel: the descriptor for the command processor, and the
//! metadata for the runtime.

use std::collections::BTreeMap;

use serde::Serialize;
use wavec_isa::descriptor::{KernelDescriptor, KernelInput};
use wavec_isa::registers::{
    compute_num_thread_x, compute_num_thread_y, compute_num_thread_z, compute_pgm_rsrc1,
    compute_pgm_rsrc2, compute_pgm_rsrc3,
};
use wavec_isa::{Feature, Gpu};

use crate::{KernelArgument, KernelValue, Shader};

/// The symbol of the kernel descriptor.
pub(super) const DESCRIPTOR: &str = "main.kd";
/// That of code object version 5.
const METADATA_VERSION: [u32; 2] = [1, 2];
const ARGUMENT_ALIGNMENT: u32 = 16;
const EF_AMDGPU_FEATURE_XNACK_OFF: u32 = 0x200;
const EF_AMDGPU_FEATURE_SRAMECC_ANY: u32 = 0x400;
const AXES: [&str; 3] = ["x", "y", "z"];

/// The target's name, and the flags of the ELF header that say the same.
///
/// A load may overwrite its own address, so the code cannot be replayed after a page fault. It has
/// no load of half a register, which ECC would widen.
pub(super) fn target(gpu: Gpu) -> (String, u32) {
    let (mut name, mut flags) = (format!("amdgcn-amd-amdhsa--{gpu}"), u32::from(gpu.elf_machine()));
    if gpu.has(Feature::XnackMode) {
        name += ":xnack-";
        flags |= EF_AMDGPU_FEATURE_XNACK_OFF;
    }
    if gpu.has(Feature::SramEccMode) {
        flags |= EF_AMDGPU_FEATURE_SRAMECC_ANY;
    }
    (name, flags)
}

/// Without the place of the code.
pub(super) fn descriptor(shader: &Shader, arguments: &[KernelArgument]) -> KernelDescriptor {
    let mut registers = shader.registers.clone();
    registers.set(compute_pgm_rsrc2::LDS_SIZE, 0);
    let resources =
        [compute_pgm_rsrc1::REGISTER, compute_pgm_rsrc2::REGISTER, compute_pgm_rsrc3::REGISTER];
    let mut inputs = KernelInput::Arguments.bit();
    if !shader.target.gpu.has(Feature::ArchitectedScratch) {
        inputs |= KernelInput::ScratchDescriptor.bit();
    }
    let end = arguments.last().map_or(0, |last| last.offset + last.bytes);
    let statistics = &shader.statistics;
    KernelDescriptor {
        shared_bytes: statistics.lds_bytes,
        private_bytes: statistics.scratch_bytes / statistics.wave_size,
        argument_bytes: end.next_multiple_of(ARGUMENT_ALIGNMENT),
        resources: resources.map(|register| registers.word(register)),
        inputs,
        is_wave32: statistics.wave_size == 32,
        ..KernelDescriptor::default()
    }
}

/// A node of the metadata.
#[derive(Serialize)]
#[serde(untagged)]
enum Node {
    Flag(bool),
    Number(u32),
    Text(String),
    List(Vec<Node>),
    Map(BTreeMap<&'static str, Node>),
}

impl Node {
    fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    fn numbers(numbers: &[u32]) -> Self {
        Self::List(numbers.iter().copied().map(Self::Number).collect())
    }
}

/// The content of the metadata note, as MessagePack.
pub(super) fn metadata(shader: &Shader, arguments: &[KernelArgument]) -> Vec<u8> {
    let (descriptor, statistics) = (descriptor(shader, arguments), &shader.statistics);
    let workgroup_size = [
        compute_num_thread_x::NUM_THREAD_FULL,
        compute_num_thread_y::NUM_THREAD_FULL,
        compute_num_thread_z::NUM_THREAD_FULL,
    ]
    .map(|field| shader.registers.get(field));
    let mut kernel = BTreeMap::from([
        (".name", Node::text(super::ENTRY)),
        (".symbol", Node::text(DESCRIPTOR)),
        (".args", Node::List(arguments.iter().map(argument).collect())),
        (".reqd_workgroup_size", Node::numbers(&workgroup_size)),
        (".uses_dynamic_stack", Node::Flag(false)),
    ]);
    let numbers = [
        (".kernarg_segment_size", descriptor.argument_bytes),
        (".kernarg_segment_align", ARGUMENT_ALIGNMENT),
        (".group_segment_fixed_size", descriptor.shared_bytes),
        (".private_segment_fixed_size", descriptor.private_bytes),
        (".max_flat_workgroup_size", workgroup_size.iter().product()),
        (".uniform_work_group_size", 1),
        (".wavefront_size", statistics.wave_size),
        (".sgpr_count", statistics.sgprs),
        (".vgpr_count", statistics.vgprs.min(Gpu::MAX_VGPRS)),
        (".sgpr_spill_count", statistics.spilled_sgprs),
        (".vgpr_spill_count", statistics.spilled_vgprs),
    ];
    kernel.extend(numbers.map(|(key, number)| (key, Node::Number(number))));
    let whole = Node::Map(BTreeMap::from([
        ("amdhsa.version", Node::numbers(&METADATA_VERSION)),
        ("amdhsa.target", Node::Text(target(shader.target.gpu).0)),
        ("amdhsa.kernels", Node::List(vec![Node::Map(kernel)])),
    ]));
    rmp_serde::to_vec(&whole).expect("MessagePack can hold every node")
}

fn argument(argument: &KernelArgument) -> Node {
    let mut map = BTreeMap::from([
        (".offset", Node::Number(argument.offset)),
        (".size", Node::Number(argument.bytes)),
    ]);
    let mut name = |name: String| map.insert(".name", Node::Text(name));
    let kind = match argument.value {
        KernelValue::BufferAddress { set, binding, element } => {
            name(format!("buffer_{set}_{binding}_{element}"));
            map.insert(".address_space", Node::text("global"));
            "global_buffer".into()
        }
        KernelValue::BufferSize { set, binding, element } => {
            name(format!("bytes_{set}_{binding}_{element}"));
            "by_value".into()
        }
        KernelValue::Image { set, binding, element, storage } => {
            name(format!("image_{set}_{binding}_{element}"));
            map.insert(".access", Node::text(if storage { "read_write" } else { "read_only" }));
            "image".into()
        }
        KernelValue::Sampler { set, binding, element } => {
            name(format!("sampler_{set}_{binding}_{element}"));
            "sampler".into()
        }
        KernelValue::WorkgroupCount(axis) => format!("hidden_block_count_{}", AXES[axis as usize]),
        _ => {
            name("push_constants".into());
            "by_value".into()
        }
    };
    map.insert(".value_kind", Node::Text(kind));
    Node::Map(map)
}
