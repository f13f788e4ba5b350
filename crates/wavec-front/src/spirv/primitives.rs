//! The modes and instructions of the stages that make primitives, and how each stage ends.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::pointer::{Pointer, Space};
use super::types::{Layout, TypeId};
use super::words::Instruction;
use spirv::{ExecutionMode as Mode, Op as Spv};
use wavec_ir::{Access, Domain, Flags, Inst, Op, Spacing, Stage, Type, Var};

/// The size of an entry of the payload ring, which is also the least that Vulkan allows.
const MAX_PAYLOAD_BYTES: u32 = 16384;

fn within(what: &str, count: u32, least: u32, most: u32) -> Result<()> {
    if (least..=most).contains(&count) {
        return Ok(());
    }
    Err(invalid(format_args!(
        "the shader declares {count} {what}, but {least} to {most} are allowed"
    )))
}

impl Translator<'_> {
    pub(super) fn primitive_mode(&mut self, mode: Mode, operands: &[u32]) -> Result<()> {
        let is_geometry = self.interface.stage == Stage::Geometry;
        let (tessellation, primitives) =
            (&mut self.interface.tessellation, &mut self.interface.primitives);
        match (mode, operands) {
            (Mode::InputPoints, _) => primitives.input_vertices = 1,
            (Mode::InputLines, _) => primitives.input_vertices = 2,
            (Mode::Triangles, _) if is_geometry => primitives.input_vertices = 3,
            (Mode::InputLinesAdjacency, _) => primitives.input_vertices = 4,
            (Mode::InputTrianglesAdjacency, _) => primitives.input_vertices = 6,
            (Mode::OutputPoints, _) => primitives.corners = 1,
            (Mode::OutputLineStrip | Mode::OutputLinesEXT, _) => primitives.corners = 2,
            (Mode::OutputTriangleStrip | Mode::OutputTrianglesEXT, _) => primitives.corners = 3,
            (Mode::OutputVertices, &[count]) => primitives.output_vertices = count,
            (Mode::OutputPrimitivesEXT, &[count]) => primitives.output_primitives = count,
            (Mode::Invocations, &[count]) => primitives.invocations = count,
            (Mode::Isolines, _) => tessellation.domain = Some(Domain::Isolines),
            (Mode::Triangles, _) => tessellation.domain = Some(Domain::Triangles),
            (Mode::Quads, _) => tessellation.domain = Some(Domain::Quads),
            (Mode::SpacingEqual, _) => tessellation.spacing = Some(Spacing::Equal),
            (Mode::SpacingFractionalOdd, _) => tessellation.spacing = Some(Spacing::FractionalOdd),
            (Mode::SpacingFractionalEven, _) => {
                tessellation.spacing = Some(Spacing::FractionalEven)
            }
            (Mode::VertexOrderCw, _) => tessellation.clockwise = Some(true),
            (Mode::VertexOrderCcw, _) => tessellation.clockwise = Some(false),
            (Mode::PointMode, _) => tessellation.point_mode = true,
            _ => return Err(unsupported(format_args!("the execution mode {mode:?}"))),
        }
        Ok(())
    }

    pub(super) fn settle_primitives(&mut self) -> Result<()> {
        let primitives = &mut self.interface.primitives;
        match self.interface.stage {
            Stage::TessellationControl | Stage::TessellationEvaluation => {
                return within("vertices for a patch", primitives.output_vertices, 0, 32);
            }
            Stage::Geometry => {
                primitives.invocations = primitives.invocations.max(1);
                require(primitives.input_vertices > 0, "the shader declares no input primitive")?;
                within("invocations", primitives.invocations, 1, 32)?;
            }
            Stage::Mesh => within("output primitives", primitives.output_primitives, 0, 256)?,
            _ => return Ok(()),
        }
        require(primitives.corners > 0, "the shader declares no output primitive")?;
        within("output vertices", primitives.output_vertices, 0, 256)
    }

    /// Translates the entry point, and whatever the stage does at its end.
    pub(super) fn entry_point(&mut self) -> Result<()> {
        let stage = self.interface.stage;
        if stage.is_for_rays() {
            return self.ray_entry_point();
        }
        if stage == Stage::Task {
            let zero = self.b.u32(0);
            let [grid, ..] = [zero; 3].map(|zero| self.b.declare_with(zero));
            self.entry.launch = Some((self.b.begin_block(), grid));
        }
        self.call(self.entry.function, &[], TypeId::default())?;
        if let Some((_, grid)) = self.entry.launch {
            self.b.end_block();
            let counts = [0, 1, 2].map(|axis| self.b.get(Var(grid.0 + axis)));
            self.b.emit(Inst::new(Op::EmitMeshTasks, Type::VOID, &counts));
        }
        if stage == Stage::Geometry { Ok(()) } else { self.store_outputs(0) }
    }

    pub(super) fn emit_mesh_tasks(&mut self, inst: Instruction) -> Result<()> {
        let (end, grid) =
            self.entry.launch.ok_or_else(|| invalid("only a task shader launches meshes"))?;
        for (id, var) in inst.first::<3>()?.into_iter().zip(grid.0..) {
            let count = self.words_of(id, 1)?[0];
            self.b.set(Var(var), count);
        }
        self.b.break_to(end);
        Ok(())
    }

    pub(super) fn set_mesh_outputs(&mut self, inst: Instruction) -> Result<()> {
        require(self.interface.stage == Stage::Mesh, "only a mesh shader has mesh outputs")?;
        let counts = [self.words_of(inst.word(0)?, 1)?[0], self.words_of(inst.word(1)?, 1)?[0]];
        self.b.emit(Inst::new(Op::SetMeshOutputs, Type::VOID, &counts));
        Ok(())
    }

    pub(super) fn emit_geometry(&mut self, inst: Instruction) -> Result<()> {
        require(self.interface.stage == Stage::Geometry, "only a geometry shader emits vertices")?;
        let stream = inst.operands.first().map_or(Ok(0), |&stream| self.constant_bits(stream))?;
        require(stream < 4, "there are only four streams")?;
        let op = if matches!(inst.op(), Spv::EmitVertex | Spv::EmitStreamVertex) {
            self.store_outputs(stream as u8)?;
            Op::EmitVertex
        } else {
            Op::EndPrimitive
        };
        self.b.emit(Inst::new(op, Type::VOID, &[]).with_imm(stream));
        Ok(())
    }

    /// The payload is memory that another workgroup, anywhere on the device, writes or reads.
    pub(super) fn declare_payload(&mut self, ty: TypeId) -> Result<Pointer> {
        require(
            matches!(self.interface.stage, Stage::Task | Stage::Mesh),
            "this stage has no task payload",
        )?;
        within(
            "bytes of payload",
            self.ids.types[ty].size[Layout::Tight as usize],
            0,
            MAX_PAYLOAD_BYTES,
        )?;
        Ok(Pointer {
            base: self.b.emit(Inst::new(Op::PayloadAddress, Type::B64, &[])),
            layout: Layout::Tight,
            align_log2: 4,
            flags: Flags::COHERENT,
            ..Pointer::new(Space::Global, ty, Access::UNKNOWN_OBJECT.into())
        })
    }
}
