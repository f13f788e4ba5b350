//! What each hardware stage does before and after the shader's own code.

mod capture;
mod compute;
mod counts;
mod geometry;
mod group;
mod handover;
mod interlock;
mod mesh;
mod ngg;
mod ngg_geometry;
mod parts;
mod pixel_input;
mod pixel_output;
mod rays;
mod system_value;
mod task;
mod tessellation;
mod vertex_fetch;
mod vertex_output;

pub use pixel_output::without_pixel_shader;

use wavec_abi::{PipelineState, Topology};
use wavec_ir::{
    Builder, Export, Flags, Function, Inst, Interface, Io, NumberKind, Op, Semantic, Stage, Type,
    Value,
};

use crate::lowering::Lowering;
use crate::{Linkage, Result};

/// The four operands of an export; `None` where a channel has no value.
type Channels = [Option<Value>; 4];

/// Takes out the stores of outputs that nothing after the stage reads.
pub fn remove_unread_outputs(
    function: &mut Function,
    interface: &Interface,
    state: &PipelineState,
    linkage: &mut Linkage,
) -> Result<()> {
    let stage = interface.stage;
    let targets = match stage {
        Stage::Compute | Stage::Task | Stage::TessellationControl => return Ok(()),
        Stage::Fragment if linkage.surroundings.is_some_and(|around| around.has_epilog) => {
            return Ok(());
        }
        Stage::Fragment => Some(pixel_output::color_exports(state)?),
        _ if linkage.chain.receiver(stage).is_some() => None,
        _ => {
            linkage.place_outputs(stage)?;
            None
        }
    };
    for inst in function.insts.iter_mut().filter(|inst| inst.op == Op::StoreOutput) {
        let io = Io::from(inst.imm);
        if linkage.chain.receiver(stage).is_none() {
            crate::link::check_location(io)?;
        }
        let is_read = match (io.semantic, &targets) {
            _ if let Some((_, read)) = linkage.chain.receiver(stage) => read.place(io).is_some(),
            _ if crate::capture_layout::is_captured(interface, io) => true,
            _ if io.stream != 0 => false,
            (Semantic::Location, Some(targets)) => {
                pixel_output::receivers(io, interface).any(|io| pixel_output::is_read(targets, io))
            }
            (Semantic::Location | Semantic::PrimitiveId, None) => linkage.is_exported(io),
            (Semantic::PointSize, _) => {
                linkage.surroundings.is_some()
                    || linkage.chain.corners(state) == 1
                    || state.polygons_as_points
            }
            // Every edge of a strip or a fan is a boundary.
            (Semantic::EdgeFlag, _) => {
                stage == Stage::Vertex
                    && state.topology.unwrap_or_default() == Topology::TriangleList
            }
            _ => true,
        };
        if !is_read {
            *inst = Inst::new(Op::Nop, Type::VOID, &[]);
        }
    }
    Ok(())
}

impl Lowering<'_> {
    /// The value that was stored to a component of a built-in output.
    fn built_in_output(&self, semantic: Semantic, component: u8) -> Option<Value> {
        let is_wanted = |io: &Io| io.semantic == semantic && io.component == component;
        self.outputs.iter().rfind(|(io, _)| is_wanted(io)).map(|&(_, value)| value)
    }
}

/// A 16-bit float as a 32-bit one; anything else as it is.
fn widen_float(b: &mut Builder, value: Value) -> Value {
    if b.ty(value) == Type::B16 { b.convert(Op::FToF, Type::B32, value) } else { value }
}

/// 32 bits as the type that the shader declared for an input.
fn narrow_input(b: &mut Builder, io: Io, value: Value) -> Value {
    if io.narrow && io.kind == NumberKind::Float {
        b.convert(Op::FToF, Type::B16, value)
    } else {
        value
    }
}

/// Emits `export` with the mask of the channels that have a value.
fn export(b: &mut Builder, mut export: Export, channels: Channels) {
    let (bits, width) = if export.compressed { (0b11, 2) } else { (1, 1) };
    for index in (0..4).filter(|&index| channels[index].is_some()) {
        export.mask |= bits << (width * index);
    }
    let operands = channels.map(|channel| channel.unwrap_or_else(|| b.undef(Type::B32)));
    b.emit_many(Inst::new(Op::Export, Type::VOID, &[]).with_imm(export), &operands);
}

/// Opens an `if` for as many lanes as the byte of `wave` at bit `offset` says.
fn begin_lanes(b: &mut Builder, wave: Value, offset: u64) {
    let count = b.int_op_by(Op::Shl, wave, 16 - offset);
    let has_work = b.emit(Inst::new(Op::FirstLanes, Type::BOOL, &[count]));
    b.begin_if(has_work, Flags::KEEP);
}

fn end_if(b: &mut Builder) {
    b.begin_else();
    b.end_if();
}

fn send_message(b: &mut Builder, message: u64, payload: Value) {
    b.emit(Inst::new(Op::SendMessage, Type::VOID, &[payload]).with_imm(message));
}
