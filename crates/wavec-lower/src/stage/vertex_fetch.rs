//! Vertex inputs. All are fetched at the start, each only as far as the shader reads it.

use wavec_abi::{FormatLayout, Handle, VertexIds, VertexSource};
use wavec_ir::{Builder, Flags, Inst, Io, NumberKind, Op, Type, TypedAccess, Value};
use wavec_isa::format::{DataFormat, Format, NumFormat, Select};
use wavec_isa::{Op as Instruction, Quirk};

use super::narrow_input;
use crate::hardware_stage::VertexVgpr;
use crate::link::check_location;
use crate::lowering::Lowering;
use crate::signature::Attributes;
use crate::{ErrorKind, Result, bits};

impl Lowering<'_> {
    pub(super) fn fetch_vertex(&mut self, b: &mut Builder) -> Result<()> {
        if self.survey.inputs.is_empty() {
            return Ok(());
        }
        let mut attributes = Attributes::default();
        for &io in &self.survey.inputs {
            check_location(io)?;
            attributes.components[usize::from(io.location)] |= 1 << io.component;
            attributes.integers |= u32::from(io.kind != NumberKind::Float) << io.location;
        }
        if self.arguments.shares_bases {
            self.take_attributes(b, attributes);
            return Ok(());
        }
        self.fetch_attributes(b, &attributes)
    }

    pub(super) fn fetch_attributes(
        &mut self,
        b: &mut Builder,
        attributes: &Attributes,
    ) -> Result<()> {
        let ids = VertexIds::new(
            Handle(self.arguments.vertex_vgpr(b, VertexVgpr::VertexId)),
            Handle(self.arguments.vertex_vgpr_on_offer(b, VertexVgpr::InstanceId)),
        );
        for (location, &mask) in attributes.components.iter().enumerate().filter(|it| *it.1 != 0) {
            let source = self.ask(b, |abi, b| abi.vertex_source(b, location as u32, ids));
            let is_integer = attributes.integers >> location & 1 != 0;
            let components = match source.map_err(|text| ErrorKind::InvalidState.because(text))? {
                Some(mut source) => {
                    source.buffer.0 = self.ask_for(b, Type::dwords(4), |_, _| Ok(source.buffer));
                    source.index.0 = self.ask_for(b, Type::B32, |_, _| Ok(source.index));
                    self.fetch_attribute(b, source, mask)?
                }
                None => {
                    [0, 0, 0, if is_integer { 1 } else { 1f32.to_bits() }].map(|bits| b.u32(bits))
                }
            };
            self.values.vertex_inputs.resize(location, [Value::NONE; 4]);
            self.values.vertex_inputs.push(components);
        }
        let since = ids.instance.0.next().0..b.function.end().0;
        if since.map(Value).any(|user| b.function.args(user).contains(&ids.instance.0)) {
            self.arguments.vertex_vgpr(b, VertexVgpr::InstanceId);
        }
        Ok(())
    }

    pub fn vertex_input(&mut self, b: &mut Builder, io: Io) -> Value {
        let value = self.values.vertex_inputs[usize::from(io.location)][usize::from(io.component)];
        narrow_input(b, io, value)
    }

    fn fetch_attribute(
        &self,
        b: &mut Builder,
        source: VertexSource,
        mask: u8,
    ) -> Result<[Value; 4]> {
        let refusal = || {
            let message = format!("the hardware cannot fetch vertices of format {}", source.format);
            ErrorKind::MissingHardware.because(message)
        };
        let FormatLayout { bits: widths, channels: count, number, swizzle } =
            source.format.layout().ok_or_else(refusal)?;
        let needed = bits(mask).filter_map(|component| swizzle.0[component].channel());
        let needed = needed.fold(0u8, |needed, channel| needed | 1 << channel);
        let mut channels = [Value::NONE; 4];
        let mut fetch = |first: usize, count: usize, skipped_bytes: u32, access: TypedAccess| {
            let offset = source.offset.wrapping_add(skipped_bytes);
            let operands = [source.buffer.0, source.index.0, b.u32(offset & !0xfff)];
            let inst = Inst::new(Op::LoadTyped, Type::dwords(count), &operands)
                .with_imm(TypedAccess { offset: (offset & 0xfff) as u16, ..access });
            let data = b.emit(inst.with_flags(Flags::INVARIANT));
            (0..count).for_each(|index| channels[first + index] = b.extract(data, index));
        };
        let typed = |widths: &[u8]| {
            let format = Format::new(DataFormat::from_channel_bits(widths)?, number);
            let format = format.buffer_code(self.target.generation())? as u8;
            Some(TypedAccess { format, ..TypedAccess::default() })
        };

        if let Some(last) = needed.checked_ilog2().map(|last| last as usize) {
            let (first, widths) = (needed.trailing_zeros() as usize, &widths[..count]);
            let bytes = widths.iter().map(|&width| u32::from(width)).sum::<u32>() / 8;
            let is_packed = widths.iter().any(|&width| width % 8 != 0);
            // A typed fetch that is not aligned to its size, or to a dword, can hang the GPU.
            let is_aligned = (source.alignment | source.offset).is_multiple_of(bytes.min(4));
            if widths[0] == 32 {
                let raw = TypedAccess { raw: true, ..TypedAccess::default() };
                let lacks_three = !Instruction::buffer_load_dwordx3.exists_on(self.target.gpu);
                let whole = last + 1 - first;
                let most = if whole == 3 && lacks_three { 2 } else { whole };
                for start in (first..=last).step_by(most) {
                    fetch(start, most.min(last + 1 - start), 4 * start as u32, raw);
                }
            } else if is_packed || is_aligned && count != 3 {
                fetch(0, last + 1, 0, typed(widths).ok_or_else(refusal)?);
            } else {
                let access = typed(&widths[..1]).ok_or_else(refusal)?;
                for channel in bits(needed) {
                    fetch(channel, 1, channel as u32 * u32::from(widths[0]) / 8, access);
                }
            }
        }
        if widths[3] == 2 && needed & 8 != 0 && self.has_quirk(Quirk::SignedAlphaFetchedUnsigned) {
            channels[3] = signed_alpha(b, channels[3], number);
        }
        let one = if number.is_integer() { 1 } else { 1f32.to_bits() };
        Ok(swizzle.0.map(|select| match select.channel() {
            Some(channel) => channels[channel],
            None => b.u32(if select == Select::One { one } else { 0 }),
        }))
    }
}

/// A two-bit channel of the format `number`, from what the hardware made of it without its sign.
fn signed_alpha(b: &mut Builder, fetched: Value, number: NumFormat) -> Value {
    let unsigned = match number {
        NumFormat::Sint => return b.bit_field(fetched, 0, 2, true),
        NumFormat::Sscaled => b.convert(Op::FToU, Type::B32, fetched),
        // The exponents of 0, 1/3, 2/3 and 1 end in 0, 1, 2 and 3.
        NumFormat::Snorm => b.int_op_by(Op::UShr, fetched, 23),
        _ => return fetched,
    };
    let signed = b.bit_field(unsigned, 0, 2, true);
    let (alpha, least) = (b.convert(Op::SToF, Type::B32, signed), b.f32(-1.0));
    if number == NumFormat::Snorm { b.fmax(alpha, least) } else { alpha }
}
