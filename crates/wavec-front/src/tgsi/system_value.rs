//! The `SV` file, and the inputs that stand for its values.

use super::Translator;
use super::arithmetic::mask_of;
use super::error::{Result, unsupported};
use super::header::Declaration;
use super::operand::File;
use super::ports::misplaced;
use super::semantic::Name;
use wavec_ir::{Inst, Io, NumberKind, Op, Semantic, Stage, SystemValue, Type, Value};
use wavec_ir::{Interpolation, SystemValueKind as Kind};

impl Translator<'_> {
    pub(super) fn system(&mut self, kind: Kind, channel: usize) -> Value {
        let is_boolean = matches!(kind, Kind::FrontFacing | Kind::HelperAtStart);
        let value = SystemValue { kind, component: channel as u8, ..SystemValue::default() };
        let ty = if is_boolean { Type::BOOL } else { Type::B32 };
        self.b.emit(Inst::new(Op::LoadSystemValue, ty, &[]).with_imm(value))
    }

    pub(super) fn declare_system_values(&mut self) {
        for (_, declaration) in self.header.declared(File::SystemValue) {
            self.interface.runs_per_sample |= self.header.stage == Stage::Fragment
                && matches!(declaration.name, Name::SampleId | Name::SamplePosition);
        }
    }

    /// As an input, the face is a float of either sign.
    pub(super) fn system_input(&mut self, port: &Declaration, channel: usize) -> Result<Value> {
        Ok(match (port.name, channel) {
            (Name::Face, 0) => {
                let (front, back) = (self.b.f32(1.0), self.b.f32(-1.0));
                let is_front = self.system(Kind::FrontFacing, 0);
                self.b.select(is_front, front, back)
            }
            (Name::Face, _) => self.b.f32(f32::from(channel == 3)),
            _ => self.system_value(port, channel)?,
        })
    }

    /// A scalar is in every channel, and a short vector ends in zeros.
    pub(super) fn system_value(&mut self, value: &Declaration, channel: usize) -> Result<Value> {
        use Stage::*;
        let size = self.interface.workgroup_size.get(channel).copied();
        Ok(match (value.name, self.header.stage) {
            (Name::VertexId, Vertex) => self.system(Kind::VertexIndex, 0),
            (Name::VertexIdNoBase, Vertex) => {
                let (id, base) =
                    (self.system(Kind::VertexIndex, 0), self.system(Kind::FirstVertex, 0));
                self.b.isub(id, base)
            }
            (Name::BaseVertex, Vertex) => self.system(Kind::FirstVertex, 0),
            (Name::InstanceId, Vertex) => self.system(Kind::InstanceIndex, 0),
            (Name::BaseInstance, Vertex) => self.system(Kind::BaseInstance, 0),
            (Name::DrawId, Vertex) => self.system(Kind::DrawIndex, 0),

            (Name::InvocationId, TessellationControl | Geometry) => {
                self.system(Kind::InvocationId, 0)
            }
            (Name::PrimitiveId, TessellationControl | TessellationEvaluation | Geometry) => {
                self.system(Kind::PrimitiveId, 0)
            }
            (Name::VerticesIn, TessellationControl | TessellationEvaluation) => {
                self.system(Kind::PatchVertices, 0)
            }
            (Name::TessCoord, TessellationEvaluation) => self.vector(Kind::TessCoord, channel, 3),
            (Name::TessOuter | Name::TessInner, TessellationEvaluation) => {
                let zero = self.b.u32(0);
                self.load_shared_port(File::Input, value, channel, [zero; 2], 1)?
            }

            (Name::Position, Fragment) => self.system(Kind::FragCoord, channel),
            (Name::Face, Fragment) if channel > 0 => self.b.u32((channel == 3).into()),
            (Name::Face, Fragment) => self.system_mask(Kind::FrontFacing),
            (Name::HelperInvocation, Fragment) => self.system_mask(Kind::HelperAtStart),
            (Name::SampleId, Fragment) => self.system(Kind::SampleId, 0),
            (Name::SamplePosition, Fragment) => self.vector(Kind::SamplePosition, channel, 2),
            (Name::SampleMask, Fragment) => self.vector(Kind::SampleMask, channel, 1),
            (Name::PrimitiveId, Fragment) => self.flat_input(Semantic::PrimitiveId),
            (Name::Layer, Fragment) => self.flat_input(Semantic::Layer),
            (Name::ViewportIndex, Fragment) => self.flat_input(Semantic::ViewportIndex),
            (Name::PointCoord, Fragment) if channel > 1 => self.b.f32(f32::from(channel == 3)),
            (Name::PointCoord, Fragment) => {
                let io = Io {
                    semantic: Semantic::PointCoord,
                    component: channel as u8,
                    ..Io::default()
                };
                self.b.emit(Inst::new(Op::LoadInput, Type::B32, &[]).with_imm(io))
            }

            (Name::GridSize, Compute) => self.vector(Kind::NumWorkgroups, channel, 3),
            (Name::BlockId, Compute) => self.vector(Kind::WorkgroupId, channel, 3),
            (Name::BlockSize, Compute) => self.b.u32(size.unwrap_or(0)),
            (Name::ThreadId, Compute) => match size {
                None | Some(1) => self.b.u32(0),
                Some(size) => {
                    let id = self.system(Kind::LocalInvocationId, channel);
                    self.b.assume_at_most(id, size - 1);
                    id
                }
            },
            (Name::WorkDim | Name::UserData, _) => return Err(unsupported(value.at, value.name)),

            (Name::SubgroupSize, _) => self.system(Kind::SubgroupSize, 0),
            (Name::SubgroupInvocation, _) => self.lane(),
            (Name::EqualMask, _) => self.lane_mask(1, false, channel),
            (Name::GreaterEqualMask, _) => self.lane_mask(!0, false, channel),
            (Name::GreaterMask, _) => self.lane_mask(!1, false, channel),
            (Name::LessEqualMask, _) => self.lane_mask(!1, true, channel),
            (Name::LessMask, _) => self.lane_mask(!0, true, channel),
            _ => return Err(misplaced(File::SystemValue, value)),
        })
    }

    fn vector(&mut self, kind: Kind, channel: usize, length: usize) -> Value {
        if channel < length { self.system(kind, channel) } else { self.b.u32(0) }
    }

    fn system_mask(&mut self, kind: Kind) -> Value {
        let holds = self.system(kind, 0);
        mask_of(self.b, holds)
    }

    fn flat_input(&mut self, semantic: Semantic) -> Value {
        let (kind, interpolation) = (NumberKind::Sint, Interpolation::Flat);
        let io = Io { semantic, kind, interpolation, ..Io::default() };
        self.b.emit(Inst::new(Op::LoadInput, Type::B32, &[]).with_imm(io))
    }

    fn lane(&mut self) -> Value {
        self.b.emit(Inst::new(Op::LaneId, Type::B32, &[]))
    }

    /// The lanes of the subgroup that `seed` has, or else lacks, when it is shifted up to this one.
    fn lane_mask(&mut self, seed: u64, inverted: bool, channel: usize) -> Value {
        let (lane, size) = (self.lane(), self.system(Kind::SubgroupSize, 0));
        let b = &mut *self.b;
        let (seed, ones, width) =
            (b.constant(Type::B64, seed), b.constant(Type::B64, !0), b.u32(64));
        let (shifted, spare) = (b.shl(seed, lane), b.isub(width, size));
        let subgroup = b.ushr(ones, spare);
        let mask = if inverted { b.not(shifted) } else { b.and(shifted, subgroup) };
        if channel < 2 { b.extract(mask, channel) } else { b.u32(0) }
    }
}
