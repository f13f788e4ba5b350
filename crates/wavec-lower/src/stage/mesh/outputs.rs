//! A mesh shader's accesses to its outputs, and to the numbers of its vertices and primitives.

use smallvec::SmallVec;
use wavec_abi::{MESH_SCRATCH_BYTES, MESH_SCRATCH_ENTRIES, Ring};
use wavec_ir::{Builder, Flags, Function, Inst, Io, Op, Rebuild, Semantic, Type, Value, Var};
use wavec_isa::registers::vgt_shader_stages_en;

use super::layout::{Table, key, private_components};
use super::{COUNTS, HEADER_BYTES, Mesh, begin_if_below, load_dword, store_dword};
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;
use crate::stage::handover::dword;
use crate::{ErrorKind, Result};

/// What an NGG workgroup can address.
const MAX_LDS_BYTES: u32 = 32 << 10;

/// Where the numbers of vertices and of primitives are kept.
#[derive(Clone, Copy)]
enum Counts {
    Fixed([u32; 2]),
    /// In the first lane of the only wave.
    Registers([Var; 2]),
    Header,
}

pub(super) struct Outputs {
    /// In order of their keys.
    registers: Vec<(Io, Var)>,
    /// Of vertices, then of primitives.
    tables: [Table; 2],
    counts: Counts,
    /// Where the header lies in LDS.
    pub header: u32,
}

/// The operands of the only `set_mesh_outputs`, if they are constants and it always runs.
fn fixed_counts(function: &Function) -> Option<[u32; 2]> {
    let (mut nested_until, mut found) = (Value(0), None);
    for (at, inst) in function.values().zip(&function.insts) {
        match inst.op {
            Op::If | Op::Block | Op::Loop => nested_until = nested_until.max(function.end_of(at)),
            Op::SetMeshOutputs if at < nested_until || found.is_some() => return None,
            Op::SetMeshOutputs => {
                let [vertices, primitives] = [0, 1].map(|n| function.constant(inst.args[n]));
                found = Some([vertices? as u32, primitives? as u32]);
            }
            _ => {}
        }
    }
    found
}

impl Outputs {
    /// Whether waves must wait for each other before they export.
    pub fn pass_through_memory(&self) -> bool {
        matches!(self.counts, Counts::Header)
            || self.tables.iter().any(|table| !table.components.is_empty())
    }

    pub fn use_ring(&self) -> bool {
        self.tables.iter().any(|table| table.in_ring)
    }

    fn register(&self, io: Io) -> Option<Var> {
        let place = self.registers.binary_search_by_key(&key(&io), |(io, _)| key(io));
        place.ok().map(|place| self.registers[place].1)
    }

    /// The variables that `insts` may set.
    pub fn set_by(&self, insts: &[Inst]) -> SmallVec<[Var; 16]> {
        let mut set = SmallVec::<[Var; 16]>::new();
        for inst in insts {
            match (inst.op, self.counts) {
                (Op::StoreStageOutput, _) => set.extend(self.register(inst.imm.into())),
                (Op::SetMeshOutputs, Counts::Registers(counts)) => set.extend(counts),
                _ => {}
            }
        }
        set.sort_unstable();
        set.dedup();
        set
    }
}

impl Lowering<'_> {
    fn is_mesh_output_read(&self, io: Io) -> bool {
        match io.semantic {
            Semantic::Location | Semantic::PrimitiveId => self.linkage.is_exported(io),
            Semantic::PointSize => {
                self.interface.primitives.corners == 1 || self.state.polygons_as_points
            }
            _ => true,
        }
    }

    /// Gives each output its place, for a workgroup of `waves`.
    pub(super) fn plan_mesh_outputs(&mut self, r: &mut Rebuild, waves: u32) -> Result<Outputs> {
        let (zero, undefined) = (r.b.u32(0), r.b.undef(Type::B32));
        let declare = |io: Io| {
            let first = if io.semantic == Semantic::CullPrimitive { zero } else { undefined };
            (io, r.b.declare_with(first))
        };
        let private = private_components(r.source, self.interface);
        let registers = private.into_iter().map(declare).collect();
        let counts = match fixed_counts(r.source) {
            Some(counts) => Counts::Fixed(counts),
            None if waves == 1 => Counts::Registers([zero; 2].map(|zero| r.b.declare_with(zero))),
            None => Counts::Header,
        };
        let (shared, most) = (self.interface.shared_bytes, MAX_LDS_BYTES - HEADER_BYTES);
        if shared > most {
            let message =
                format!("{shared} bytes of shared memory are past the {most} of a mesh shader");
            return Err(ErrorKind::MissingHardware.because(message));
        }
        let header = shared.next_multiple_of(16);
        let mut outputs = Outputs { registers, tables: Default::default(), counts, header };
        outputs.tables = [false, true].map(|per_primitive| {
            let holds =
                |io: Io| io.per_primitive == per_primitive && outputs.register(io).is_none();
            Table::new(r.source, holds, |io| self.is_mesh_output_read(io))
        });

        let declared = self.interface.primitives;
        let rows = [declared.output_vertices, declared.output_primitives];
        // Of LDS and of the ring's entry.
        let mut ends = [header + HEADER_BYTES, 0];
        for (table, rows) in outputs.tables.iter_mut().zip(rows) {
            table.components.iter().try_for_each(|&io| crate::link::check_location(io))?;
            let bytes = table.stride() * rows;
            table.in_ring = ends[0] + bytes > MAX_LDS_BYTES;
            let end = &mut ends[usize::from(table.in_ring)];
            table.start = std::mem::replace(end, *end + bytes);
        }
        if ends[1] > MESH_SCRATCH_BYTES {
            let message = format!(
                "a mesh shader's outputs take {} bytes, past the limit of {MESH_SCRATCH_BYTES}",
                ends[1]
            );
            return Err(ErrorKind::Limit.because(message));
        }
        self.lds_bytes = ends[0];
        self.registers.set_flag(vgt_shader_stages_en::NGG_WAVE_ID_EN, outputs.use_ring());
        Ok(outputs)
    }
}

impl Mesh<'_, '_> {
    /// Until the shader says otherwise it makes nothing, and culls no primitive. `lanes` are those
    /// of the workgroup.
    pub(super) fn clear_outputs(&mut self, b: &mut Builder, lanes: u32) {
        let zero = b.u32(0);
        if matches!(self.outputs.counts, Counts::Header) {
            self.set_counts(b, [zero; 2]);
        }
        let flag = Io { semantic: Semantic::CullPrimitive, per_primitive: true, ..Io::default() };
        if self.outputs.tables[1].place(flag).is_some() {
            let primitives = self.lowering.interface.primitives.output_primitives;
            begin_if_below(b, self.index, primitives, lanes);
            self.store_output(b, flag, [self.index, zero], zero);
            b.end_if();
            self.synchronize(b);
        }
    }

    /// The first invocation's values count.
    pub(super) fn set_counts(&mut self, b: &mut Builder, counts: [Value; 2]) {
        match self.outputs.counts {
            Counts::Fixed(_) => {}
            Counts::Registers(vars) => (0..2).for_each(|n| b.set(vars[n], counts[n])),
            Counts::Header => {
                let zero = b.u32(0);
                self.begin_first_lane(b);
                for (offset, count) in [COUNTS, COUNTS + 4].into_iter().zip(counts) {
                    store_dword(b, zero, self.outputs.header + offset, count);
                }
                b.end_if();
            }
        }
    }

    /// Of vertices and of primitives; uniform.
    pub(super) fn counts(&self, b: &mut Builder) -> [Value; 2] {
        let zero = b.u32(0);
        let counts = match self.outputs.counts {
            Counts::Fixed(counts) => counts.map(|count| b.u32(count)),
            Counts::Registers(vars) => vars.map(|var| b.get(var)),
            Counts::Header => {
                [COUNTS, COUNTS + 4].map(|offset| load_dword(b, zero, self.outputs.header + offset))
            }
        };
        counts.map(|count| b.emit(Inst::new(Op::ReadFirstLane, Type::B32, &[count])))
    }

    /// The ring's descriptor if the output lies there, its address, and a constant to add. `None`
    /// if it has no place, because nothing reads it.
    fn locate(
        &mut self,
        b: &mut Builder,
        io: Io,
        [row, locations]: [Value; 2],
    ) -> Option<(Option<Value>, Value, u32)> {
        let table = &self.outputs.tables[usize::from(io.per_primitive)];
        let offset = table.start + 4 * table.place(io)? as u32;
        let row = b.int_op_by(Op::UMul24, row, table.stride().into());
        let within = b.int_op_by(Op::Shl, locations, 4);
        let address = b.iadd(row, within);
        if !table.in_ring {
            return Some((None, address, offset));
        }
        let info = self.lowering.arguments.sgpr(b, SystemSgpr::NggGroupInfo);
        let entry = b.int_op_by(Op::And, info, (MESH_SCRATCH_ENTRIES - 1).into());
        let start = b.int_op_by(Op::IMul, entry, MESH_SCRATCH_BYTES.into());
        Some((Some(self.lowering.ring(b, Ring::MeshScratch)), b.iadd(address, start), offset))
    }

    /// `at` are the vertex or primitive, and the locations to add.
    pub(super) fn load_output(&mut self, b: &mut Builder, io: Io, at: [Value; 2]) -> Value {
        if let Some(var) = self.outputs.register(io) {
            return b.get(var);
        }
        match self.locate(b, io, at) {
            Some((Some(ring), address, offset)) => {
                b.load(Op::LoadBuffer, &[ring, address], dword(offset), Flags::COHERENT)
            }
            Some((None, address, offset)) => load_dword(b, address, offset),
            None => b.undef(Type::B32),
        }
    }

    pub(super) fn store_output(&mut self, b: &mut Builder, io: Io, at: [Value; 2], data: Value) {
        if let Some(var) = self.outputs.register(io) {
            return b.set(var, data);
        }
        match self.locate(b, io, at) {
            Some((Some(ring), address, offset)) => {
                b.store(Op::StoreBuffer, &[ring, address, data], dword(offset), Flags::COHERENT);
            }
            Some((None, address, offset)) => store_dword(b, address, offset, data),
            None => {}
        }
    }

    /// The components that each vertex, or each primitive, exports.
    pub(super) fn exported_components(&self, per_primitive: bool) -> Vec<Io> {
        let Table { components, written, .. } = &self.outputs.tables[usize::from(per_primitive)];
        let stored = components.iter().zip(written).filter(|pair| *pair.1).map(|pair| *pair.0);
        let all = stored.chain(self.outputs.registers.iter().map(|pair| pair.0));
        all.filter(|&io| io.per_primitive == per_primitive && self.lowering.is_mesh_output_read(io))
            .collect()
    }
}
