//! How many registers each operand of an instruction takes.

use crate::op::Detail;
use crate::{
    Fields, Generation, Image, ImageFlags, ImageKind, ImageOp, Inst, InstFormat, Nsa, OpFlags,
    Operand, OperandType, Quirk, Reg, Target,
};

impl Inst {
    /// The registers that `defs[index]` takes, or 0 if it is `None`.
    #[inline]
    pub fn def_dwords(&self, index: usize, target: Target) -> u32 {
        if self.defs[index].is_none() {
            return 0;
        }
        let ty = self.op.info().defs[index];
        match self.fields {
            Fields::Buffer(buffer) => self.data_dwords(ty, target) + u32::from(buffer.tfe),
            _ if ty == OperandType::Variable => self.data_dwords(ty, target),
            _ => ty.dwords(target.wave_size),
        }
    }

    /// The registers that `srcs[index]` takes, or 0 if it is `None`. With non-sequential addresses
    /// that is only the first of them; see [`Self::image_addresses`].
    #[inline]
    pub fn src_dwords(&self, index: usize, target: Target) -> u32 {
        if self.srcs[index].is_none() {
            return 0;
        }
        let info = self.op.info();
        if info.format.is_vmem() || info.srcs[index] == OperandType::Variable {
            self.variable_src_dwords(index, target)
        } else {
            info.srcs[index].dwords(target.wave_size)
        }
    }

    fn variable_src_dwords(&self, index: usize, target: Target) -> u32 {
        use InstFormat::*;
        let info = self.op.info();
        if let Detail::Matrix(dwords) = info.detail {
            return dwords[target.wave_size as usize][index + 1].into();
        }
        match (info.format, index, self.fields) {
            (Mubuf | Mtbuf, 1, Fields::Buffer(b)) if b.addr64 || b.idxen && b.offen => 2,
            (Flat | Global, 0, _) if self.srcs[1].is_none() => 2,
            (Mimg, 0, Fields::Image(image)) if image.flags.contains(ImageFlags::R128) => 4,
            (Mimg, 1, _) => self.image_addresses(target).next().map_or(1, |(_, dwords)| dwords),
            (Mubuf | Mtbuf | Mimg, 3, _) | (Flat | Global | Scratch, 2, _) => {
                self.data_dwords(info.srcs[index], target)
            }
            _ => info.srcs[index].dwords(target.wave_size),
        }
    }

    fn data_dwords(&self, ty: OperandType, target: Target) -> u32 {
        let unpacked = target.gpu.has_quirk(Quirk::UnpackedD16);
        match self.op.info().detail {
            Detail::Image(op) => image_data_dwords(op, self.image_fields(), target),
            Detail::Matrix(dwords) => dwords[target.wave_size as usize][0].into(),
            Detail::Memory(memory) if memory.components > 0 && unpacked => memory.components.into(),
            Detail::Memory(memory) if self.op.has(OpFlags::TRANSPOSES) => {
                u32::from(memory.bytes) / 4 / target.wave_size.mask_dwords()
            }
            Detail::Memory(memory) if ty == OperandType::Variable => u32::from(memory.bytes) / 4,
            _ => ty.dwords(target.wave_size),
        }
    }

    pub(crate) fn image_fields(&self) -> Image {
        if let Fields::Image(image) = self.fields { image } else { Image::default() }
    }

    /// The dwords of an image instruction's whole address; 0 for any other instruction.
    pub fn image_address_dwords(&self, target: Target) -> u32 {
        let image = self.image_fields();
        let a16 = image.flags.contains(ImageFlags::A16);
        let g16 = a16 && target.generation() == Generation::Gfx9;
        self.op.image().map_or(0, |op| op.address_dwords(image.dim, a16, g16))
    }

    /// The dwords of each address operand, if the instruction names them separately.
    pub(crate) fn separate_address_dwords(
        &self,
        target: Target,
    ) -> impl Iterator<Item = u32> + use<> {
        let a16 = self.image_fields().flags.contains(ImageFlags::A16);
        let grouped = target.generation() >= Generation::Gfx11;
        let (groups, samples): (&[u32], _) = match self.op.image() {
            Some(op) if !grouped => (&[], op.has_sampler()),
            Some(ImageOp { kind: ImageKind::Bvh, .. }) => (&[1, 1, 3, 3, 3], false),
            Some(ImageOp { kind: ImageKind::Bvh64, .. }) => (&[2, 1, 3, 3, 3], false),
            Some(ImageOp { kind: ImageKind::BvhDual, .. }) => (&[2, 2, 3, 3, 2], false),
            Some(ImageOp { kind: ImageKind::Bvh8, .. }) => (&[2, 2, 3, 3, 1], false),
            op => (&[], op.is_some_and(|op| op.has_sampler() || op.kind == ImageKind::MsaaLoad)),
        };
        let total = self.image_address_dwords(target);
        let count = match groups.len() as u32 {
            0 if grouped => total.min(target.gpu.max_image_addresses(samples)),
            0 => total,
            groups => groups - u32::from(a16),
        };
        (0..count).map(move |i| match groups.get(i as usize) {
            Some(&dwords) => dwords,
            None if i + 1 == count => total - i,
            None => 1,
        })
    }

    /// The address operands after the first, named separately even if they follow it.
    pub(crate) fn separate_addresses(&self, target: Target) -> Nsa {
        let given = self.image_fields().nsa;
        let Some(first) = self.srcs[1].reg().filter(|_| given.is_empty()) else { return given };
        let starts = self
            .separate_address_dwords(target)
            .scan(first, |next, dwords| Some(std::mem::replace(next, next.offset(dwords))));
        starts.skip(1).collect()
    }

    /// The address of an image instruction as runs of VGPRs: each run's first register and length.
    pub fn image_addresses(&self, target: Target) -> impl Iterator<Item = (Reg, u32)> + use<> {
        let nsa = self.image_fields().nsa;
        let first = self.srcs[1].reg().filter(|_| self.op.image().is_some());
        let whole =
            first.filter(|_| nsa.is_empty()).map(|r| (r, self.image_address_dwords(target)));
        let separate = first.filter(|_| !nsa.is_empty()).into_iter().chain(nsa.iter());
        whole.into_iter().chain(separate.zip(self.separate_address_dwords(target)))
    }

    /// The address of an image instruction, one VGPR for each dword.
    pub fn image_address_vgprs(&self, target: Target) -> impl Iterator<Item = Reg> + use<> {
        self.image_addresses(target)
            .flat_map(|(reg, dwords)| (0..dwords).map(move |i| reg.offset(i)))
    }

    /// Calls `visit` with the first register and the length of each operand that is read.
    /// What the opcode's flags imply is left out, as is the kept half of a 16-bit destination.
    #[inline]
    pub fn for_each_read(&self, target: Target, mut visit: impl FnMut(Reg, u32)) {
        for (index, src) in self.srcs.iter().enumerate() {
            if let Operand::Reg(reg) = *src {
                visit(reg, self.src_dwords(index, target));
            }
        }
        match self.fields {
            Fields::Image(image) if !image.nsa.is_empty() => {
                self.image_addresses(target).skip(1).for_each(|(reg, dwords)| visit(reg, dwords));
            }
            Fields::Dual(y) => y.srcs.iter().filter_map(|s| s.reg()).for_each(|reg| visit(reg, 1)),
            _ => {}
        }
    }

    /// Calls `visit` with the first register and the length of each operand that is written.
    #[inline]
    pub fn for_each_write(&self, target: Target, mut visit: impl FnMut(Reg, u32)) {
        for (index, def) in self.defs.iter().enumerate() {
            if let Operand::Reg(reg) = *def {
                visit(reg, self.def_dwords(index, target));
            }
        }
        match (self.fields, self.srcs[0]) {
            (Fields::Dual(y), _) => visit(y.def, 1),
            // It also updates its address.
            (Fields::Ds(_), Operand::Reg(top)) if self.op == crate::Op::ds_bvh_stack_rtn_b32 => {
                visit(top, 1)
            }
            _ => {}
        }
    }
}

fn image_data_dwords(op: ImageOp, image: Image, target: Target) -> u32 {
    let unpacked = target.gpu.has_quirk(Quirk::UnpackedD16);
    let components = match op.kind {
        ImageKind::BvhDual | ImageKind::Bvh8 => 10,
        ImageKind::Bvh | ImageKind::Bvh64 => 4,
        ImageKind::MsaaLoad if target.generation() >= Generation::Gfx11 => 4,
        _ if op.returns_four() => 4,
        _ => image.dmask.count_ones().max(1),
    };
    let packs = image.flags.contains(ImageFlags::D16) && !unpacked;
    let status = image.flags.intersects(ImageFlags::TFE | ImageFlags::LWE);
    (if packs { components.div_ceil(2) } else { components }) + u32::from(status)
}
