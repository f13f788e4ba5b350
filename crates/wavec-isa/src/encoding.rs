//! Instructions to machine words and back.
//!
//! Each family's file holds its bit layout for every generation, and both directions. Unused
//! fields are written as LLVM writes them, and ignored when read.

mod buffer;
mod dual;
mod export;
mod flat;
mod header;
mod image;
mod interpolate;
mod lane_control;
mod lds;
mod reader;
mod scalar;
mod scalar_memory;
mod vector;
mod vector_rules;
mod writer;

use std::fmt;

use crate::bits::{Bits, bits};
use crate::{Encoding, Inst, InstFormat, Target};
use reader::Reader;
use writer::Writer;

/// Why an instruction has no encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Problem {
    /// The named field is too narrow for its value, or absent.
    Field(&'static str),
    Rule(&'static str),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => write!(f, "the encoding has no room for this {name}"),
            Self::Rule(rule) => f.write_str(rule),
        }
    }
}

/// An instruction that the GPU cannot hold or would not run as written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} cannot encode `{}`: {problem}", .target.gpu, .inst.display(*.target))]
pub struct EncodeError {
    inst: Box<Inst>,
    target: Target,
    problem: Problem,
}

/// Words that are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{word:#010x} starts no instruction of this GPU")]
    UnknownOpcode { word: u32 },
    #[error("the instruction that starts with {word:#010x} has an invalid {field}")]
    InvalidField { word: u32, field: &'static str },
}

/// Appends the words of `inst` to `code`, which an error leaves unchanged.
///
/// Besides field widths this checks register files, ranges and alignment, the modifiers that the
/// opcode takes, and the limits on literals and on the constant bus.
#[inline]
pub fn encode(target: Target, inst: &Inst, code: &mut Vec<u32>) -> Result<(), EncodeError> {
    match vector::write_ordinary(target, inst, code) {
        Some(()) => Ok(()),
        None => encode_other(target, inst, code),
    }
}

fn encode_other(target: Target, inst: &Inst, code: &mut Vec<u32>) -> Result<(), EncodeError> {
    match scalar::write_immediate(target, inst, code) {
        Some(()) => Ok(()),
        None => encode_any(target, inst, code),
    }
}

#[inline]
fn encode_any(target: Target, inst: &Inst, code: &mut Vec<u32>) -> Result<(), EncodeError> {
    let mut writer = Writer::new(target, inst);
    write(&mut writer);
    writer.finish(code).map_err(|problem| EncodeError { inst: Box::new(*inst), target, problem })
}

/// Whether [`encode`] would succeed.
pub fn can_encode(target: Target, inst: &Inst) -> bool {
    let mut writer = Writer::new(target, inst);
    write(&mut writer);
    writer.is_valid()
}

fn write(w: &mut Writer) {
    use InstFormat::*;
    let inst = w.inst;
    if inst.encoding == Encoding::Dual {
        return dual::write(w);
    }
    let Some(number) = inst.op.number(w.target.gpu) else {
        return w.fail("the GPU lacks this opcode");
    };
    let format = inst.op.format(w.generation);
    if !format.is_valu() {
        w.require(inst.encoding == Encoding::Native, "only VALU opcodes have other encodings");
        w.require(inst.mods.is_none(), "only VALU opcodes take modifiers");
        w.start(format, number);
    }
    match format {
        Sop1 | Sop2 | Sopk | Sopc | Sopp => scalar::write(w, format),
        Smem => scalar_memory::write(w),
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp | Vinterp => vector::write(w, format, number),
        Ldsdir => interpolate::write_ldsdir(w),
        Ds => lds::write(w),
        Mubuf | Mtbuf => buffer::write(w, format),
        Mimg => image::write(w),
        Flat | Global | Scratch => flat::write(w, format),
        Exp => export::write(w),
    }
}

/// The instruction at the start of `code`, and its length in dwords.
pub fn decode(target: Target, code: &[u32]) -> Result<(Inst, usize), DecodeError> {
    use InstFormat::*;
    let &word = code.first().ok_or(DecodeError::Truncated)?;
    let unknown = DecodeError::UnknownOpcode { word };
    let mut reader = Reader::new(target, code);
    let r = &mut reader;
    if dual::starts(word, r.generation) {
        dual::read(r).ok_or(unknown)?;
        return reader.finish();
    }
    let (format, header) = header::classify(word, r.generation).ok_or(unknown)?;
    r.dwords = header.dwords.into();
    r.inst.op = header::find_op(target.gpu, format, header.number(r.word)).ok_or(unknown)?;
    match format {
        Sop1 | Sop2 | Sopk | Sopc | Sopp => scalar::read(r, format),
        Smem => scalar_memory::read(r),
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp | Vinterp => vector::read(r, format),
        Ldsdir => interpolate::read_ldsdir(r),
        Ds => lds::read(r),
        Mubuf | Mtbuf => buffer::read(r, format),
        Mimg => image::read(r),
        Flat | Global | Scratch => flat::read(r, format),
        Exp => export::read(r),
    }
    reader.finish()
}

/// The code in a source field that stands for the dword after the instruction.
const LITERAL_CODE: u32 = 255;

/// Where a format keeps the five bits of [`crate::Cache`].
#[derive(Clone, Copy)]
struct CacheLayout {
    glc: Bits,
    slc: Bits,
    dlc: Bits,
    scope: Bits,
}

impl CacheLayout {
    const NONE: Self = Self::new(Bits::ABSENT, Bits::ABSENT, Bits::ABSENT);
    /// The temporal hint and scope of GFX12's vector memory formats.
    const GFX12: Self =
        Self { scope: bits(51, 50), ..Self::new(bits(52, 52), bits(53, 53), bits(54, 54)) };

    const fn new(glc: Bits, slc: Bits, dlc: Bits) -> Self {
        Self { glc, slc, dlc, scope: Bits::ABSENT }
    }
}

/// A table of one layout for each generation, from a `const fn` of the generation.
macro_rules! per_generation {
    ($layout:ident) => {{
        use crate::Generation;
        let mut all = [$layout(Generation::Gfx6); Generation::COUNT];
        let mut index = 1;
        while index < Generation::COUNT {
            all[index] = $layout(Generation::ALL[index]);
            index += 1;
        }
        all
    }};
}
use per_generation;

/// The instruction's fields of one kind. `Fields::None` gives their defaults.
macro_rules! fields {
    ($writer:ident, $kind:ident) => {
        match $writer.inst.fields {
            crate::Fields::$kind(fields) => fields,
            other => {
                $writer.require(
                    matches!(other, crate::Fields::None),
                    "its fields belong to another format",
                );
                Default::default()
            }
        }
    };
}
use fields;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Gpu, Modifiers, Op, Operand, WaveSize};

    #[test]
    fn the_short_way_gives_the_words_of_the_general_one() {
        let (v, s) = (Operand::vgpr, Operand::sgpr);
        let sources =
            [Operand::None, v(7), v(200), s(3), s(103), Operand::int(-2), Operand::Literal(99)];
        let signs = Modifiers { neg: 0b101, abs: 0b010, ..Modifiers::NONE };
        let forms =
            [Encoding::Native, Encoding::Vop3].map(|form| [(form, Modifiers::NONE), (form, signs)]);
        let mut taken = 0;
        for gpu in [Gpu::Gfx600, Gpu::Gfx803, Gpu::Gfx900, Gpu::Gfx1030, Gpu::Gfx1100, Gpu::Gfx1200]
        {
            let target = Target::new(gpu, WaveSize::Wave64);
            for &op in Op::ALL.iter().filter(|op| op.is_ordinary()) {
                for choice in 0..sources.len().pow(3) {
                    let srcs =
                        [0, 1, 2].map(|at| sources[choice / sources.len().pow(at) % sources.len()]);
                    for &(encoding, mods) in forms.as_flattened() {
                        let inst =
                            Inst::new(op, &[v(7)], &srcs).with_encoding(encoding).with_mods(mods);
                        let (mut short, mut general) = (Vec::new(), Vec::new());
                        if vector::write_ordinary(target, &inst, &mut short).is_some() {
                            encode_any(target, &inst, &mut general).unwrap();
                            taken += 1;
                        }
                        assert_eq!(short, general, "{gpu}: {inst:?}");
                    }
                }
            }
        }
        assert!(taken > 10_000);
    }

    #[test]
    fn immediates_get_the_words_of_the_general_way() {
        let mut taken = 0;
        for gpu in [Gpu::Gfx600, Gpu::Gfx900, Gpu::Gfx1030, Gpu::Gfx1100, Gpu::Gfx1200] {
            let target = Target::new(gpu, WaveSize::Wave64);
            for inst in Op::ALL.iter().flat_map(|&op| [0, 9, 0xfffe].map(|it| Inst::sopp(op, it))) {
                let (mut short, mut general) = (Vec::new(), Vec::new());
                if scalar::write_immediate(target, &inst, &mut short).is_some() {
                    encode_any(target, &inst, &mut general).unwrap();
                    taken += 1;
                }
                assert_eq!(short, general, "{gpu}: {inst:?}");
            }
        }
        assert!(taken > 100);
    }
}
