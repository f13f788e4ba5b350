//! The rewrite that replaces each operation of the API.

use smallvec::SmallVec;
use wavec_ir::{Family, Flags, Op, Rebuild, Rewrite, Stage, Value, Var};

use crate::lowering::Lowering;
use crate::{Error, Result};

impl Lowering<'_> {
    /// Emits the shader's own code.
    pub fn body(&mut self, r: &mut Rebuild) -> Result<()> {
        self.locals.place(r, self.survey)?;
        r.run(self).map_err(|error| Error {
            position: r.b.position,
            stage: Some(self.interface.stage),
            ..error
        })?;
        r.b.float_flags = Flags::empty();
        Ok(())
    }

    #[inline(never)]
    fn replace(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        let inst = &r.source[old];
        Ok(match inst.op {
            Op::LoadBuffer
            | Op::StoreBuffer
            | Op::AtomicBuffer
            | Op::BufferSize
            | Op::StructureAddress => self.access_buffer(r, old)?,
            Op::LoadRayWord | Op::StoreRayWord => self.ray_register(r, old),
            Op::AtomicGlobal | Op::AtomicShared => {
                let operands = r.operands(old);
                self.atomics().memory_atomic(r.b, *inst, &operands)
            }
            Op::LoadLocal | Op::StoreLocal => self.locals.access(r, old),
            Op::LoadPushConstant => self.load_push_constant(r, old),
            Op::ImageRead | Op::ImageWrite => self.image(r, old)?,
            Op::LoadSystemValue => self.system_value(r.b, inst.imm.into())?,
            Op::LoadInput if self.interface.stage == Stage::Vertex => {
                self.vertex_input(r.b, inst.imm.into())
            }
            Op::LoadInput | Op::InterpolateAtOffset | Op::InterpolateAtSample => {
                self.pixel_input(r, old)
            }
            Op::LoadStageInput | Op::LoadStageOutput | Op::StoreStageOutput => {
                self.stage_io(r, old)
            }
            Op::EmitVertex => {
                self.emit_vertex(r.b, inst.imm);
                Value::NONE
            }
            Op::EndPrimitive => {
                self.end_primitive(r.b, inst.imm);
                Value::NONE
            }
            Op::StoreOutput => {
                let value = r.get(inst.args[0]);
                if r.b.function[value].op != Op::Undef {
                    self.outputs.push((inst.imm.into(), value));
                }
                value
            }
            // A descriptor. Accesses load their own; this one serves selections and phis.
            _ => {
                let index = r.get(inst.args[0]);
                self.load_descriptor(r, old, index, None)?
            }
        })
    }
}

impl Rewrite for Lowering<'_> {
    type Error = Error;

    fn carried(&mut self, _: &Rebuild, _: Value) -> SmallVec<[Var; 16]> {
        self.values
            .emitters
            .iter()
            .flat_map(|emitter| [emitter.vertices, emitter.in_strip])
            .collect()
    }

    #[inline(always)]
    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        let is_plain = matches!(r.source[old].op.family(), Family::Float(_) | Family::Move(_));
        if is_plain && !self.interface.float_controls[1].preserve_denormals {
            return Ok(r.copy(old));
        }
        self.replace_or_copy(r, old)
    }
}

impl Lowering<'_> {
    #[inline(never)]
    fn replace_or_copy(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        match r.source[old].op {
            Op::LoadBuffer
            | Op::StoreBuffer
            | Op::AtomicBuffer
            | Op::AtomicGlobal
            | Op::AtomicShared
            | Op::BufferSize
            | Op::StructureAddress
            | Op::LoadRayWord
            | Op::StoreRayWord
            | Op::LoadLocal
            | Op::StoreLocal
            | Op::LoadPushConstant
            | Op::BufferDescriptor
            | Op::ImageDescriptor
            | Op::SamplerDescriptor
            | Op::LoadSystemValue
            | Op::LoadInput
            | Op::InterpolateAtOffset
            | Op::InterpolateAtSample
            | Op::StoreOutput
            | Op::LoadStageInput
            | Op::LoadStageOutput
            | Op::StoreStageOutput
            | Op::EmitVertex
            | Op::EndPrimitive
            | Op::ImageRead
            | Op::ImageWrite => self.replace(r, old),
            Op::Interlock => Ok(self.interlock(r, old)),
            Op::Barrier if self.interface.stage == Stage::TessellationControl => {
                Ok(self.control_barrier(r.b, r.source[old].imm.into()))
            }
            // An interleaved export takes half of a pixel's colours from the lane beside it.
            Op::Terminate if self.interleaves_sources() => {
                Ok(r.copy_as(old, wavec_ir::Inst { op: Op::Discard, ..r.source[old] }))
            }
            _ if self.interface.float_controls[1].preserve_denormals => {
                Ok(crate::denormal::copy_keeping_denormals(r, old))
            }
            _ => Ok(r.copy(old)),
        }
    }
}
