//! Image instructions, and buffer accesses with format conversion.

use super::Selector;
use super::memory::{atomic_policy, cache_policy, memory_traits};
use crate::mir::{Arg, Draft, File, Temp};
use wavec_ir::{MachineImage, Op as Ir, TypedAccess, Value};
use wavec_isa::{Buffer, Dim, Fields, Generation, Image, ImageFlags, ImageKind, Op};

impl Selector<'_> {
    /// A sparse read writes only what is resident, so its result starts as zeros. It is then tied
    /// to the instruction as a source that the encoder does not see.
    fn read_into(&mut self, value: Value, inst: &mut Draft, sparse: bool) {
        let result = self.define_in(value, File::Vector);
        inst.defs[0] = result.into();
        if sparse {
            (0..result.dwords.into()).for_each(|index| self.copy(result.dword(index), Arg::ZERO));
            self.out.build_in_steps(result);
            inst.srcs[3] = result.into();
        }
    }

    pub(super) fn typed_buffer(&mut self, value: Value) {
        use Op::*;
        let inst = self.ir(value);
        let access = TypedAccess::from(inst.imm);
        let [descriptor, index, last] = inst.args;
        let loads = inst.op == Ir::LoadTyped;
        let mut fields = Buffer {
            offset: access.offset.into(),
            idxen: true,
            tfe: access.sparse,
            format: access.format,
            cache: cache_policy(self.gpu, inst.flags, loads),
            ..Buffer::default()
        };
        let by_channels = match (loads, access.format) {
            (false, _) if access.raw => [
                buffer_store_dword,
                buffer_store_dwordx2,
                buffer_store_dwordx3,
                buffer_store_dwordx4,
            ],
            (false, _) => [
                buffer_store_format_x,
                buffer_store_format_xy,
                buffer_store_format_xyz,
                buffer_store_format_xyzw,
            ],
            _ if access.raw => {
                [buffer_load_dword, buffer_load_dwordx2, buffer_load_dwordx3, buffer_load_dwordx4]
            }
            (true, 0) => [
                buffer_load_format_x,
                buffer_load_format_xy,
                buffer_load_format_xyz,
                buffer_load_format_xyzw,
            ],
            (true, _) => [
                tbuffer_load_format_x,
                tbuffer_load_format_xy,
                tbuffer_load_format_xyz,
                tbuffer_load_format_xyzw,
            ],
        };
        let dwords = self.function[if loads { value } else { last }].ty.dword_count();
        let Some(&op) = by_channels.get(dwords - usize::from(access.sparse) - 1) else {
            return self.unsupported(value);
        };
        let mut sources =
            [self.in_sgprs(descriptor), self.in_vgprs(index).into(), Arg::ZERO, Arg::None];
        if !loads {
            sources[3] = self.in_vgprs(last).into();
        } else if self.constant_of(last) != Some(0) {
            let pair = self.out.temp(File::Vector, 2);
            self.copy_value(pair.dword(0), index);
            self.copy_value(pair.dword(1), last);
            (sources[1], fields.offen) = (pair.into(), true);
        }
        let mut typed = Draft::new(op, Arg::None, &sources)
            .with_fields(Fields::Buffer(fields))
            .accessing(memory_traits(&inst));
        if loads {
            self.read_into(value, &mut typed, access.sparse);
            self.push(typed);
        } else {
            self.push_without_helpers(typed);
        }
    }

    pub(super) fn image(&mut self, value: Value) {
        let inst = self.ir(value);
        let image = MachineImage::from(inst.imm);
        let operands = self.function.args(value);
        let Some(&op) = Op::ALL.get(usize::from(image.opcode)) else {
            return self.unsupported(value);
        };
        let writes = inst.op == Ir::MachineImageWrite;
        let is_atomic = matches!(op.image().map(|op| op.kind), Some(ImageKind::Atomic(_)));
        let returns = is_atomic && self.uses.count(value) > 1;

        let mut flags = ImageFlags::empty();
        // From GFX12 on only the instructions with a sampler have this bit.
        let has_unorm = image.has_sampler || self.gpu.generation() < wavec_isa::Generation::Gfx12;
        flags.set(ImageFlags::UNORM, image.unnormalized && has_unorm);
        flags.set(ImageFlags::TFE, image.sparse);
        flags.set(ImageFlags::D16, image.halves);
        let cache = match is_atomic {
            true => atomic_policy(self.gpu, returns),
            false => cache_policy(self.gpu, inst.flags, !writes),
        };
        let fields = Image {
            dmask: image.channel_mask,
            dim: Dim::ALL[usize::from(image.dim)],
            flags,
            cache,
            ..Image::default()
        };
        let address = self.image_address(
            &operands[1 + usize::from(writes || image.has_sampler)..],
            image.has_sampler,
        );
        let sampler = if image.has_sampler { self.in_sgprs(operands[1]) } else { Arg::None };
        let sources = [self.in_sgprs(operands[0]), address, sampler];
        let mut access = Draft::new(op, Arg::None, &sources)
            .with_fields(Fields::Image(fields))
            .accessing(memory_traits(&inst));
        if !writes {
            self.read_into(value, &mut access, image.sparse);
            return self.push(access);
        }
        let data: Temp = if returns {
            self.gather(operands[1], File::Vector)
        } else {
            self.in_vgprs(operands[1])
        };
        access.srcs[3] = data.into();
        if returns {
            access.defs[0] = data.into();
            self.alias(value, data.slice(0, inst.ty.dword_count().min(data.dwords.into())));
        }
        self.push_without_helpers(access);
    }

    fn image_address(&mut self, dwords: &[Value], samples: bool) -> Arg {
        let most = self.gpu.max_image_addresses(samples) as usize;
        // From GFX11 on, the last address register may start a run that holds the rest.
        let separate = match dwords.len() {
            count if count <= most => count,
            _ if self.gpu.generation() >= Generation::Gfx11 => most - 1,
            _ => 0,
        };
        let (separate, rest) = dwords.split_at(separate);
        let start = self.out.lists.len();
        for &dword in separate {
            let register = self.in_vgprs(dword);
            self.out.lists.push(register);
        }
        if !rest.is_empty() {
            let run = self.out.temp(File::Vector, rest.len());
            rest.iter()
                .enumerate()
                .for_each(|(index, &dword)| self.copy_value(run.dword(index), dword));
            self.out.lists.push(run);
        }
        Arg::List { start: start as u32, len: (self.out.lists.len() - start) as u8 }
    }
}
