//! VOPD: two VALU instructions that issue together.

use super::header::PREFIX;
use super::{Reader, Writer};
use crate::bits::{Bits, bits};
use crate::{
    DualHalf, Encoding, Fields, Generation, Inst, Modifiers, Op, Operand, OperandType, Reg,
    WaveSize,
};

const VOPD_PREFIX: u32 = 0b110010;

struct Half {
    opcode: Bits,
    src0: Bits,
    vsrc1: Bits,
}

const HALVES: [Half; 2] = [
    Half { opcode: bits(25, 22), src0: bits(8, 0), vsrc1: bits(16, 9) },
    Half { opcode: bits(21, 17), src0: bits(40, 32), vsrc1: bits(48, 41) },
];
const X_VDST: Bits = bits(63, 56);
/// Without its lowest bit, which is the opposite of X's.
const Y_VDST: Bits = bits(55, 49);

impl Inst {
    /// The VOPD instruction that does `x` and `y`; `encode` tells whether they can pair.
    pub fn dual(x: Inst, y: Inst) -> Self {
        let def = y.defs[0].reg().unwrap_or(Reg::NULL);
        let half = DualHalf { op: y.op, def, srcs: [y.srcs[0], y.srcs[1], y.srcs[2]] };
        x.with_encoding(Encoding::Dual).with_fields(Fields::Dual(half))
    }

    /// Whether the two cannot be the halves of one, since they read the same bank of VGPRs.
    #[inline]
    pub fn shares_bank_with(&self, other: &Inst, generation: Generation) -> bool {
        // GFX12 feeds the second of two moves through another port.
        if [self.op, other.op] == [Op::v_mov_b32; 2] && generation >= Generation::Gfx12 {
            return false;
        }
        [4, 4, 2].into_iter().enumerate().any(|(index, banks)| {
            let [a, b] = [self, other].map(|half| {
                let is_tied = half.op.info().tied_src() == Some(index);
                let src = if is_tied { half.defs[0] } else { half.srcs[index] };
                src.reg().filter(|reg| reg.is_vgpr())
            });
            a.zip(b).is_some_and(|(a, b)| a.index() % banks == b.index() % banks)
        })
    }

    /// The two halves of a VOPD instruction. Both read their sources before either writes.
    pub fn halves(&self) -> Option<[Inst; 2]> {
        let Fields::Dual(y) = self.fields else { return None };
        Some([
            Inst::new(self.op, &self.defs, &self.srcs),
            Inst::new(y.op, &[y.def.into()], &y.srcs),
        ])
    }
}

/// The index in `srcs` of the operand in the `vsrc1` field.
fn second_source(op: Op) -> Option<usize> {
    (op != Op::v_mov_b32).then(|| if op.literal_src() == Some(1) { 2 } else { 1 })
}

pub(super) fn starts(word: u32, generation: Generation) -> bool {
    generation >= Generation::Gfx11 && PREFIX.get(word.into()) == VOPD_PREFIX
}

pub(super) fn write(w: &mut Writer) {
    let Some(halves) = w.inst.halves() else { return w.fail("VOPD needs its second half") };
    w.require(w.target.wave_size == WaveSize::Wave32, "VOPD needs wave32");
    w.require(w.inst.mods == Modifiers::NONE, "VOPD takes no modifiers");
    w.dwords = 2;
    w.set(PREFIX, VOPD_PREFIX);
    for (half, layout) in halves.iter().zip(&HALVES) {
        write_half(w, half, layout);
    }
    let [x, y] = halves.map(|half| w.vgprs(half.defs[0], 1));
    w.require((x ^ y) & 1 == 1, "one VOPD result must be even and the other odd");
    w.set(X_VDST, x);
    w.set(Y_VDST, y / 2);
    check_ports(w, halves);
}

fn write_half(w: &mut Writer, half: &Inst, layout: &Half) {
    let info = half.op.info();
    w.require(half.op.has_encoding(Encoding::Dual, w.target.gpu), "the opcode lacks VOPD");
    w.put(layout.opcode, half.op.dual_number().unwrap_or(0), "opcode");
    let src0 = w.source(half.srcs[0], info.srcs[0], 1);
    w.set(layout.src0, src0);
    if let Some(index) = second_source(half.op) {
        let vsrc1 = w.vgprs(half.srcs[index], 1);
        w.set(layout.vsrc1, vsrc1);
    }
    if let Some(index) = half.op.literal_src() {
        let code = w.source(half.srcs[index], info.srcs[index], 1);
        w.require(code == super::LITERAL_CODE, "a source must be the literal");
    } else if info.srcs[2] == OperandType::Mask {
        w.require(half.srcs[2] == Operand::VCC, "VOPD reads its mask from vcc");
    } else {
        let tied = half.srcs[2].is_none() || half.srcs[2] == half.defs[0];
        w.require(tied, "the tied source is not the result");
    }
}

/// The halves share the VGPR banks and the constant bus.
fn check_ports(w: &mut Writer, halves: [Inst; 2]) {
    let [x, y] = halves;
    w.require(!x.shares_bank_with(&y, w.generation), "the halves read the same VGPR bank");
    let on_bus = |src: &&Operand| match **src {
        Operand::Reg(register) => !register.is_vgpr() && register != Reg::NULL,
        other => matches!(other, Operand::Literal(_)),
    };
    let srcs = [x.srcs, y.srcs];
    let mut reads = srcs.as_flattened().iter().filter(on_bus);
    let first = reads.next();
    let second = reads.find(|&src| Some(src) != first);
    let fits = reads.all(|src| Some(src) == first || Some(src) == second);
    w.require(fits, "it reads more SGPRs and literals than the constant bus carries");
}

/// `None` for an unknown opcode.
pub(super) fn read(r: &mut Reader) -> Option<()> {
    r.dwords = 2;
    let x_vdst = r.get(X_VDST);
    let y_vdst = r.get(Y_VDST) << 1 | !x_vdst & 1;
    let x = read_half(r, &HALVES[0], x_vdst)?;
    let y = read_half(r, &HALVES[1], y_vdst)?;
    r.inst = Inst::dual(x, y);
    Some(())
}

fn read_half(r: &mut Reader, layout: &Half, vdst: u32) -> Option<Inst> {
    let number = Some(r.get(layout.opcode));
    let op = Op::ALL.iter().copied().find(|op| op.dual_number() == number)?;
    let mut half = Inst::new(op, &[Operand::vgpr(vdst)], &[r.source(r.get(layout.src0))]);
    if let Some(index) = second_source(op) {
        half.srcs[index] = r.vgpr(layout.vsrc1);
    }
    if let Some(index) = op.literal_src() {
        half.srcs[index] = Operand::Literal(r.literal());
    } else if let Some(index) = op.info().tied_src() {
        half.srcs[index] = half.defs[0];
    } else if op.info().srcs[2] == OperandType::Mask {
        half.srcs[2] = Operand::VCC;
    }
    Some(half)
}
