//! Descriptors. Each is loaded where it is used, since only there must its index be uniform; an
//! access whose descriptor differs between lanes goes round a waterfall loop, once for each value.

use smallvec::SmallVec;
use wavec_abi::{DescriptorKind, DescriptorRequest, Handle};
use wavec_ir::{
    ArrayLength, Builder, Compare, Flags, Heap, Inst, Label, Op, Rebuild, ResourceKind, Type,
    Value, Var,
};
use wavec_isa::Quirk;

use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

/// A descriptor that is the same in all active lanes.
#[derive(Clone, Copy)]
pub enum Uniform {
    /// The descriptor operation in the source, and its new index.
    Indexed(Value, Value),
    /// A descriptor that was chosen among several.
    Loaded(Value),
}

/// The loop around an access, if it needs one.
#[must_use]
pub struct Waterfall(Option<(Label, Option<Var>)>);

fn is_descriptor(inst: &Inst) -> bool {
    matches!(inst.op, Op::BufferDescriptor | Op::ImageDescriptor | Op::SamplerDescriptor)
}

impl Lowering<'_> {
    /// Makes the `descriptors` of the source's `access` uniform for what is emitted from here to
    /// [`Waterfall::close`].
    pub fn open_waterfall(
        &mut self,
        r: &mut Rebuild,
        access: Value,
        descriptors: &[Value],
    ) -> (Waterfall, SmallVec<[Uniform; 2]>) {
        let inst = &r.source[access];
        let mut waterfall = Waterfall(None);
        let mut condition = None;
        let mut uniform = SmallVec::new();
        for &descriptor in descriptors {
            let is_indexed = is_descriptor(&r.source[descriptor]);
            let key = if is_indexed { r.source[descriptor].args[0] } else { descriptor };
            let mut value = r.get(key);
            if !r.b.is_uniform(value) && self.is_divergent(r.source, key) {
                let flags = inst.flags | r.source[descriptor].flags;
                let may_differ = flags.contains(Flags::NON_UNIFORM) || !is_indexed;
                if may_differ && waterfall.0.is_none() {
                    let result = (inst.ty != Type::VOID).then(|| r.b.declare(inst.ty));
                    waterfall.0 = Some((r.b.begin_loop(&[], Flags::KEEP), result));
                }
                value = first_lane(r.b, value, may_differ.then_some(&mut condition));
            }
            uniform.push(if is_indexed {
                Uniform::Indexed(descriptor, value)
            } else {
                Uniform::Loaded(value)
            });
        }
        if let Some(condition) = condition {
            r.b.begin_if(condition, Flags::KEEP);
        }
        (waterfall, uniform)
    }

    pub fn descriptor(&mut self, r: &mut Rebuild, uniform: Uniform) -> Result<Value> {
        match uniform {
            Uniform::Indexed(old, index) => self.load_descriptor(r, old, index, None),
            Uniform::Loaded(descriptor) => Ok(descriptor),
        }
    }

    /// The FMASK descriptor of a multisampled image, unless it is a storage image.
    pub fn fmask_descriptor(&mut self, r: &mut Rebuild, image: Uniform) -> Result<Option<Value>> {
        let Uniform::Indexed(old, index) = image else {
            let message = "a multisampled image that is chosen at run time, other than by an index";
            return Err(ErrorKind::Unimplemented.because(format!("{message}, is not supported")));
        };
        let resource = &self.interface.resources[r.source[old].imm as usize];
        if resource.kind == ResourceKind::StorageImage {
            return Ok(None);
        }
        self.load_descriptor(r, old, index, Some(DescriptorKind::Fmask)).map(Some)
    }

    /// The replacement of the descriptor operation `old`, or else its companion `kind`.
    pub fn load_descriptor(
        &mut self,
        r: &mut Rebuild,
        old: Value,
        index: Value,
        kind: Option<DescriptorKind>,
    ) -> Result<Value> {
        let inst = &r.source[old];
        let resource = &self.interface.resources[inst.imm as usize];
        let kind = kind.unwrap_or(match (inst.op, resource.kind) {
            (Op::SamplerDescriptor, _) => DescriptorKind::Sampler,
            (Op::BufferDescriptor, ResourceKind::UniformBuffer) => DescriptorKind::UniformBuffer,
            (_, ResourceKind::AccelerationStructure) => DescriptorKind::AccelerationStructure,
            (Op::BufferDescriptor, _) => DescriptorKind::StorageBuffer,
            _ if inst.ty == Type::dwords(4) => DescriptorKind::TexelBuffer,
            _ => DescriptorKind::Image,
        });
        let key = r.b.function.constant(index).map(|index| (inst.imm, kind, index as u32));
        if let Some(known) = key.and_then(|key| self.descriptors.find(r.b, key)) {
            return Ok(known);
        }
        if let Some(heap) = Heap::of_set(resource.set) {
            return Ok(self.heap_descriptor(r.b, heap, kind, index));
        }
        let mut request = DescriptorRequest::new(kind, resource.set, resource.binding);
        request.storage =
            matches!(resource.kind, ResourceKind::StorageImage | ResourceKind::StorageTexelBuffer);
        request.written = resource.written;
        request.stage = self.interface.stage;
        request.count = match resource.length {
            ArrayLength::Fixed(count) | ArrayLength::Specialized(count) => Some(count),
            ArrayLength::Runtime => None,
        };
        match r.b.function.constant(index) {
            Some(constant) => request.constant_index = constant as u32,
            None => request.dynamic_index = Some(Handle(index)),
        }
        let descriptor = self.ask(r.b, |abi, b| abi.descriptor(b, request));
        let descriptor = descriptor.map_err(|message| ErrorKind::InvalidState.because(message))?;
        let descriptor =
            self.ask_for(r.b, Type::dwords(kind.words() as usize), |_, _| Ok(descriptor));
        if let Some(key) = key {
            self.descriptors.note(key, descriptor);
        }
        Ok(descriptor)
    }

    /// A buffer load, store, atomic or size query, or the address of an acceleration structure.
    pub fn access_buffer(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        let mut inst = r.source[old];
        inst.flags.remove(Flags::NON_UNIFORM);
        if inst.op == Op::LoadBuffer
            && (self.state.robust_buffer_access || self.platform.is_hsa)
            && (self.has_quirk(Quirk::ScalarLoadIgnoresRange)
                || self.has_quirk(Quirk::ScalarLoadOverrunsRange))
        {
            // Only a load of what does not change can be scalar.
            inst.flags.set(Flags::MAY_OVERRUN, inst.flags.intersects(Flags::AS_AT_START));
        }
        let operands = r.source.args(old);
        let mut new = [Value::NONE; 4];
        for index in 1..operands.len() {
            new[index] = r.get(operands[index]);
        }
        let (waterfall, uniform) = self.open_waterfall(r, old, &operands[..1]);
        new[0] = self.descriptor(r, uniform[0])?;
        let result = match inst.op {
            Op::BufferSize => r.b.extract(new[0], 2),
            Op::StructureAddress => new[0],
            Op::AtomicBuffer => self.atomics().memory_atomic(r.b, inst, &new[..operands.len()]),
            _ => r.b.emit(Inst { args: [new[0], new[1], new[2]], ..inst }),
        };
        Ok(waterfall.close(r.b, result))
    }
}

impl Waterfall {
    /// Ends the loop, and returns what `result` is after it.
    pub fn close(self, b: &mut Builder, result: Value) -> Value {
        let Some((label, variable)) = self.0 else { return result };
        if let Some(variable) = variable {
            b.set(variable, result);
        }
        b.break_to(label);
        b.begin_else();
        b.end_if();
        b.end_loop();
        variable.map_or(result, |variable| b.get(variable))
    }
}

/// `value` as the first active lane has it. `matches` is narrowed to the lanes that have the same.
fn first_lane(b: &mut Builder, value: Value, mut matches: Option<&mut Option<Value>>) -> Value {
    let mut dwords = SmallVec::<[Value; 8]>::new();
    for index in 0..b.ty(value).dword_count() {
        let own = b.extract(value, index);
        let first = b.int_op(Op::ReadFirstLane, &[own]);
        if let Some(matches) = matches.as_deref_mut() {
            let same = b.icmp(Compare::EQ, own, first);
            *matches = Some(matches.map_or(same, |so_far| b.and(so_far, same)));
        }
        dwords.push(first);
    }
    if let [only] = dwords[..] { only } else { b.vec(&dwords) }
}
