//! The vocabulary in which the rows of the opcode table are written.

use super::*;

impl OpInfo {
    pub(super) const ABSENT: u16 = u16::MAX;

    pub(super) const fn new(
        name: &'static str,
        format: Format,
        defs: &'static [OperandType],
        srcs: &'static [OperandType],
        flags: OpFlags,
        numbers: [u16; Generation::COUNT],
    ) -> Self {
        Self {
            name,
            format,
            defs: padded(defs),
            srcs: padded(srcs),
            flags,
            detail: Detail::None,
            numbers,
            formats: [format; Generation::COUNT],
            renames: [None; 3],
            needs: None,
            swapped: None,
            dual_number: None,
            modifier_mask: modifier_mask(format, srcs, flags),
            src_count: srcs.len() as u8,
        }
    }

    /// From `first` on, the mnemonic is `name`.
    pub(super) const fn named(mut self, first: Generation, name: &'static str) -> Self {
        let mut free = 0;
        while self.renames[free].is_some() {
            free += 1;
        }
        self.renames[free] = Some((first, name));
        self
    }

    /// From `first` on, the format is `format`.
    pub(super) const fn moved(mut self, first: Generation, format: Format) -> Self {
        let mut column = first as usize;
        while column < Generation::COUNT {
            self.formats[column] = format;
            column += 1;
        }
        self
    }

    /// Only the GPUs with `feature` have it.
    pub(super) const fn needs(self, feature: Feature) -> Self {
        Self { needs: Some(feature), ..self }
    }

    /// `op` computes the same with the first two sources swapped.
    pub(super) const fn swaps(self, op: Op) -> Self {
        Self { swapped: Some(op), ..self }
    }

    /// Only the sources in `mask` take input modifiers.
    pub(super) const fn negates(self, mask: u8) -> Self {
        Self { modifier_mask: mask, ..self }
    }

    /// It can be a half of a VOPD instruction, with this number.
    pub(super) const fn dual(self, number: u8) -> Self {
        Self { dual_number: Some(number), ..self }
    }

    pub(super) const fn compares(self, condition: Condition, ty: CompareType) -> Self {
        let writes_exec = self.has(OpFlags::WRITES_EXEC);
        Self { detail: Detail::Compare(Compare { condition, ty, writes_exec }), ..self }
    }

    /// The dwords of the result and the three sources, in wave32 and in wave64.
    pub(super) const fn matrix(self, wave32: [u8; 4], wave64: [u8; 4]) -> Self {
        Self { detail: Detail::Matrix([wave32, wave64]), ..self }
    }

    pub(super) const fn image(self, kind: ImageKind, list: &[ImageParts]) -> Self {
        let (mut parts, mut index) = (ImageParts::empty(), 0);
        while index < list.len() {
            parts = parts.union(list[index]);
            index += 1;
        }
        let access = match kind {
            ImageKind::Store => OpFlags::STORE,
            ImageKind::Atomic(_) => OpFlags::ATOMIC,
            _ => OpFlags::LOAD,
        };
        let detail = Detail::Image(ImageOp { kind, parts });
        Self { detail, flags: self.flags.union(access), ..self }
    }

    const fn accesses(self, access: Access, bytes: u8, components: u8) -> Self {
        let flag = match access {
            Access::Load => OpFlags::LOAD,
            Access::Store => OpFlags::STORE,
            Access::Atomic(_) => OpFlags::ATOMIC,
        };
        let memory =
            MemoryOp { access, bytes, components, signed: false, half: None, pair_stride: 0 };
        Self { detail: Detail::Memory(memory), flags: self.flags.union(flag), ..self }
    }

    pub(super) const fn loads(self, bytes: u8) -> Self {
        self.accesses(Access::Load, bytes, 0)
    }

    pub(super) const fn stores(self, bytes: u8) -> Self {
        self.accesses(Access::Store, bytes, 0)
    }

    pub(super) const fn loads_format(self, components: u8) -> Self {
        self.accesses(Access::Load, 0, components)
    }

    pub(super) const fn stores_format(self, components: u8) -> Self {
        self.accesses(Access::Store, 0, components)
    }

    pub(super) const fn atomic(self, atomic: Atomic, bytes: u8) -> Self {
        self.accesses(Access::Atomic(atomic), bytes, 0)
    }

    const fn memory_mut(&mut self) -> &mut MemoryOp {
        match &mut self.detail {
            Detail::Memory(memory) => memory,
            _ => panic!("the row must first say what it loads or stores"),
        }
    }

    pub(super) const fn signed(mut self) -> Self {
        self.memory_mut().signed = true;
        self
    }

    pub(super) const fn low_half(mut self) -> Self {
        self.memory_mut().half = Some(Half::Low);
        self
    }

    pub(super) const fn high_half(mut self) -> Self {
        self.memory_mut().half = Some(Half::High);
        self
    }

    /// It has two addresses, whose offsets count in this many elements.
    pub(super) const fn pair(mut self, elements: u16) -> Self {
        let memory = self.memory_mut();
        memory.pair_stride = elements * memory.bytes as u16;
        self
    }
}

const fn modifier_mask(format: Format, srcs: &[OperandType], flags: OpFlags) -> u8 {
    let (mut mask, mut index) = (0, 0);
    while flags.contains(OpFlags::INPUT_MODS)
        && index < srcs.len() - flags.contains(OpFlags::TIED) as usize
    {
        let any_type = matches!(format, Format::Vop3p) || !srcs[0].is_float();
        if srcs[index].is_float() || any_type && !matches!(srcs[index], OperandType::Mask) {
            mask |= 1 << index;
        }
        index += 1;
    }
    mask
}

const fn padded<const N: usize>(types: &[OperandType]) -> [OperandType; N] {
    let mut all = [OperandType::None; N];
    all.split_at_mut(types.len()).0.copy_from_slice(types);
    all
}
