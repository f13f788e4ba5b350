//! The bits that say which format and opcode an instruction has.

use std::sync::OnceLock;

use super::per_generation;
use crate::Generation::{self, *};
use crate::InstFormat::{self, *};
use crate::bits::{Bits, bit, bits};
use crate::{Gpu, Op, OpFlags};

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// The first word has `prefix` under `mask`.
    mask: u32,
    prefix: u32,
    opcode: Bits,
    /// The bit that GFX10 added above `opcode`.
    opcode_top: Bits,
    /// The length without literal, lane control and extra addresses.
    pub dwords: u8,
}

/// GFX12 has a second prefix for the image instructions that go through the sampler.
pub(super) const VSAMPLE_PREFIX: u32 = 0b111001;
pub(super) const PREFIX: Bits = bits(31, 26);

/// The formats, each before any whose prefix starts its own.
const FORMATS: [InstFormat; 22] = [
    Vop1, Vopc, Vop2, Sop1, Sopc, Sopp, Sopk, Sop2, Vop3p, Vop3, Smem, Vintrp, Vinterp, Ldsdir, Ds,
    Mtbuf, Mubuf, Mimg, Flat, Global, Scratch, Exp,
];

impl Header {
    /// Matches no word.
    const ABSENT: Self = Self { mask: 0, prefix: 1, ..Self::new(1, 0, Bits::ABSENT, 1) };

    const fn new(width: u32, prefix: u32, opcode: Bits, dwords: u8) -> Self {
        let (mask, prefix) = (u32::MAX << (32 - width), prefix << (32 - width));
        Self { mask, prefix, opcode, opcode_top: Bits::ABSENT, dwords }
    }

    const fn with(self, field: Bits, value: u32) -> Self {
        let mask = self.mask | field.place(u32::MAX) as u32;
        Self { mask, prefix: self.prefix | field.place(value) as u32, ..self }
    }

    /// Without the bit of `opcode_top`.
    #[inline(always)]
    pub fn first_word(&self, number: u32) -> u32 {
        self.prefix | self.opcode.place_in_dword(number)
    }

    #[inline]
    pub fn word(&self, number: u32) -> u128 {
        match number >> self.opcode.width() {
            0 => self.first_word(number).into(),
            top => u128::from(self.first_word(number)) | self.opcode_top.place(top),
        }
    }

    pub fn number(&self, word: u128) -> u32 {
        self.opcode.get(word) | self.opcode_top.get(word) << self.opcode.width()
    }
}

const fn header(format: InstFormat, generation: Generation) -> Header {
    let segment = match format {
        Scratch => 1,
        Global => 2,
        _ => 0,
    };
    match (format, generation) {
        (Sop1, _) => Header::new(9, 0b1_0111_1101, bits(15, 8), 1),
        (Sopc, _) => Header::new(9, 0b1_0111_1110, bits(22, 16), 1),
        (Sopp, _) => Header::new(9, 0b1_0111_1111, bits(22, 16), 1),
        (Sopk, _) => Header::new(4, 0b1011, bits(27, 23), 1),
        (Sop2, _) => Header::new(2, 0b10, bits(29, 23), 1),

        (Smem, Gfx6 | Gfx7) => Header::new(5, 0b11000, bits(26, 22), 1),
        (Smem, Gfx8 | Gfx9) => Header::new(6, 0b110000, bits(25, 18), 2),
        (Smem, Gfx12) => Header::new(6, 0b111101, bits(18, 13), 2),
        (Smem, _) => Header::new(6, 0b111101, bits(25, 18), 2),

        (Vop1, _) => Header::new(7, 0b011_1111, bits(16, 9), 1),
        (Vopc, _) => Header::new(7, 0b011_1110, bits(24, 17), 1),
        (Vop2, _) => Header::new(1, 0, bits(30, 25), 1),
        (Vop3, Gfx6 | Gfx7) => Header::new(6, 0b110100, bits(25, 17), 2),
        (Vop3, Gfx8 | Gfx9) => Header::new(6, 0b110100, bits(25, 16), 2),
        (Vop3, _) => Header::new(6, 0b110101, bits(25, 16), 2),
        (Vop3p, Gfx6 | Gfx7 | Gfx8) => Header::ABSENT,
        (Vop3p, Gfx9) => Header::new(9, 0b1_1010_0111, bits(22, 16), 2),
        (Vop3p, _) => Header::new(8, 0b1100_1100, bits(22, 16), 2),

        (Vintrp, Gfx8 | Gfx9) => Header::new(6, 0b110101, bits(17, 16), 1),
        (Vintrp, Gfx6 | Gfx7 | Gfx10 | Gfx10_3) => Header::new(6, 0b110010, bits(17, 16), 1),
        (Vinterp, Gfx11 | Gfx11_5 | Gfx12) => Header::new(8, 0b1100_1101, bits(22, 16), 2),
        (Ldsdir, Gfx11 | Gfx11_5 | Gfx12) => Header::new(8, 0b1100_1110, bits(21, 20), 1),
        (Vintrp | Vinterp | Ldsdir, _) => Header::ABSENT,

        (Ds, Gfx8 | Gfx9) => Header::new(6, 0b110110, bits(24, 17), 2),
        (Ds, _) => Header::new(6, 0b110110, bits(25, 18), 2),

        (Mubuf, Gfx12) => Header::new(6, 0b110001, bits(21, 14), 3),
        (Mubuf, Gfx6 | Gfx7 | Gfx8 | Gfx9) => Header::new(6, 0b111000, bits(24, 18), 2),
        (Mubuf, _) => Header::new(6, 0b111000, bits(25, 18), 2),
        (Mtbuf, Gfx12) => Header::new(6, 0b110001, bits(17, 14), 3).with(bits(21, 18), 0b1000),
        (Mtbuf, Gfx6 | Gfx7) => Header::new(6, 0b111010, bits(18, 16), 2),
        (Mtbuf, Gfx10 | Gfx10_3) => {
            Header { opcode_top: bit(53), ..Header::new(6, 0b111010, bits(18, 16), 2) }
        }
        (Mtbuf, _) => Header::new(6, 0b111010, bits(18, 15), 2),

        (Mimg, Gfx12) => Header::new(6, 0b110100, bits(21, 14), 3),
        (Mimg, Gfx11 | Gfx11_5) => Header::new(6, 0b111100, bits(25, 18), 2),
        (Mimg, Gfx10 | Gfx10_3) => {
            Header { opcode_top: bit(0), ..Header::new(6, 0b111100, bits(24, 18), 2) }
        }
        (Mimg, _) => Header::new(6, 0b111100, bits(24, 18), 2),

        (Flat, Gfx6) | (Global | Scratch, Gfx6 | Gfx7 | Gfx8) => Header::ABSENT,
        (Flat | Global | Scratch, Gfx12) => {
            Header::new(6, 0b111011, bits(21, 14), 3).with(bits(25, 24), segment)
        }
        (Flat | Global | Scratch, Gfx11 | Gfx11_5) => {
            Header::new(6, 0b110111, bits(24, 18), 2).with(bits(17, 16), segment)
        }
        (Flat | Global | Scratch, _) => {
            Header::new(6, 0b110111, bits(24, 18), 2).with(bits(15, 14), segment)
        }

        (Exp, Gfx8 | Gfx9) => Header::new(6, 0b110001, Bits::ABSENT, 2),
        (Exp, _) => Header::new(6, 0b111110, Bits::ABSENT, 2),
    }
}

const fn headers(generation: Generation) -> [Header; FORMATS.len()] {
    let mut all = [Header::ABSENT; FORMATS.len()];
    let mut index = 0;
    while index < FORMATS.len() {
        all[FORMATS[index] as usize] = header(FORMATS[index], generation);
        index += 1;
    }
    all
}

static HEADERS: [[Header; FORMATS.len()]; Generation::COUNT] = per_generation!(headers);

#[inline]
pub(super) fn of(format: InstFormat, generation: Generation) -> &'static Header {
    &HEADERS[generation as usize][format as usize]
}

/// The format of the instruction that starts with `word`.
pub(super) fn classify(word: u32, generation: Generation) -> Option<(InstFormat, &'static Header)> {
    if generation == Gfx12 && PREFIX.get(word.into()) == VSAMPLE_PREFIX {
        return Some((Mimg, of(Mimg, generation)));
    }
    let mut candidates = FORMATS.into_iter().map(|format| (format, of(format, generation)));
    candidates.find(|(_, header)| word & header.mask == header.prefix)
}

/// The VOP3 number of an opcode that has `number` in `format`, if it has a long form.
#[inline]
pub(super) fn long_number(
    op: Op,
    format: InstFormat,
    number: u32,
    generation: Generation,
) -> Option<u32> {
    let first = match (format, generation) {
        _ if op.has(OpFlags::SHORT_ONLY) => return None,
        (Vop2, _) if matches!(op, Op::v_readlane_b32 | Op::v_writelane_b32) => return None,
        (Vopc | Vop3, _) => 0,
        (Vop2, _) => 0x100,
        (Vop1, Gfx8 | Gfx9) => 0x140,
        (Vop1, _) => 0x180,
        (Vintrp, Gfx8 | Gfx9) => 0x270,
        (Vintrp, Gfx10 | Gfx10_3) => 0x200,
        _ => return None,
    };
    Some(first + number)
}

/// The opcode that has `number` in `format`.
pub(super) fn find_op(gpu: Gpu, format: InstFormat, number: u32) -> Option<Op> {
    type Index = Vec<Vec<Option<Op>>>;
    static INDICES: [OnceLock<Index>; Gpu::ALL.len()] = [const { OnceLock::new() }; Gpu::ALL.len()];
    let generation = gpu.generation();
    let index = INDICES[gpu as usize].get_or_init(|| {
        let size = |h: &Header| 1 << (h.opcode.width() + h.opcode_top.width());
        let mut index: Index =
            HEADERS[generation as usize].iter().map(|h| vec![None; size(h)]).collect();
        for &op in Op::ALL {
            let Some(number) = op.number(gpu) else { continue };
            let format = op.format(generation);
            index[format as usize][number as usize] = Some(op);
            if let Some(long) = long_number(op, format, number, generation) {
                index[Vop3 as usize][long as usize] = Some(op);
            }
        }
        index
    });
    index[format as usize][number as usize]
}
