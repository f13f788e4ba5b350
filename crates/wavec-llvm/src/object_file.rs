//! Reads `llc`'s ELF file: links the code with its constants, and finds the registers that it uses.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use wavec_isa::registers::{compute_pgm_rsrc1, compute_tmpring_size, spi_tmpring_size};
use wavec_isa::{Inst, Op, Operand, Target};

use crate::Request;
use crate::translate::MAIN;

const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_REL32_LO: u32 = 10;
const R_AMDGPU_REL32_HI: u32 = 11;
const CODE_END: u32 = 0xbf9f_0000;
/// The instruction prefetcher reads on after the last instruction.
const CODE_END_WORDS: usize = 5;
const CONSTANT_ALIGNMENT_WORDS: usize = 4;
/// The keys in `.AMDGPU.config` that are no registers.
const SPILLED_SGPRS: u32 = 4;
const SPILLED_VGPRS: u32 = 8;

/// A shader as LLVM compiled it.
#[derive(Clone, Debug, Default)]
pub struct Code {
    /// The instructions, then `s_code_end` padding, then any constant data.
    pub words: Vec<u32>,
    /// How many of the words are instructions.
    pub code_words: usize,
    /// The registers to allocate, VCC and the like included.
    pub sgprs: u32,
    pub vgprs: u32,
    /// Per lane, spills included.
    pub scratch_bytes: u32,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
}

type File<'a> = ElfFile64<'a, Endianness>;

fn section_words(file: &File<'_>, name: &str) -> Result<Vec<u32>, String> {
    let Some(section) = file.section_by_name(name) else { return Ok(Vec::new()) };
    let bytes = section.data().map_err(|error| error.to_string())?;
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    Ok(bytes.chunks(4).map(word).collect())
}

impl Code {
    pub(crate) fn read(bytes: &[u8], request: &Request) -> Result<Self, String> {
        let file = File::parse(bytes).map_err(|error| error.to_string())?;
        let main = file.symbol_by_name(MAIN).ok_or("it has no main function")?;
        let mut code = Self { code_words: main.size() as usize / 4, ..Self::default() };
        code.words = section_words(&file, ".text")?;
        code.words.truncate(code.code_words);
        code.words.extend([CODE_END; CODE_END_WORDS]);
        let constants = section_words(&file, ".rodata")?;
        if !constants.is_empty() {
            code.words
                .resize(code.words.len().next_multiple_of(CONSTANT_ALIGNMENT_WORDS), CODE_END);
        }
        code.relocate(&file, request)?;
        code.words.extend(constants);
        code.read_config(&section_words(&file, ".AMDGPU.config")?, request.target)?;
        Ok(code)
    }

    /// The constant data will follow the words that there are.
    fn relocate(&mut self, file: &File<'_>, request: &Request) -> Result<(), String> {
        let constants = file.section_by_name(".rodata").map(|section| section.index());
        let text = file.section_by_name(".text").ok_or("it has no code")?;
        for (offset, relocation) in text.relocations() {
            let at = offset as usize / 4;
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }, true) =
                (relocation.target(), relocation.flags(), (1..self.code_words).contains(&at))
            else {
                return Err(format!("the relocation at byte {offset} is invalid"));
            };
            let symbol = file.symbol_by_index(symbol).map_err(|error| error.to_string())?;
            let is_constant = constants.is_some() && symbol.section_index() == constants;
            match (r_type.0, symbol.name().unwrap_or_default()) {
                (R_AMDGPU_REL32_LO | R_AMDGPU_REL32_HI, _) if is_constant => {
                    let addend = i64::from(self.words[at] as i32) + relocation.addend();
                    let place = 4 * self.words.len() as i64 + symbol.address() as i64;
                    let distance = place + addend - offset as i64;
                    let shift = if r_type.0 == R_AMDGPU_REL32_HI { 32 } else { 0 };
                    self.words[at] = (distance >> shift) as u32;
                }
                (R_AMDGPU_ABS32_LO, "SCRATCH_RSRC_DWORD0") => {
                    self.take_from_sgpr(at, 0, request)?
                }
                (R_AMDGPU_ABS32_LO, "SCRATCH_RSRC_DWORD1") => {
                    self.take_from_sgpr(at, 1, request)?
                }
                (_, name) => return Err(format!("it needs the symbol `{name}`")),
            }
        }
        Ok(())
    }

    /// LLVM leaves the scratch buffer's address to the loader, as the literals of two moves in the
    /// prologue. Our drivers pass it in SGPRs, so each becomes a move from there and an `s_nop`.
    fn take_from_sgpr(
        &mut self,
        literal: usize,
        half: u32,
        request: &Request,
    ) -> Result<(), String> {
        let (target, source) = (request.target, u32::from(request.scratch_sgpr) + half);
        let (mut before, mut is_lost) = (&self.words[..literal - 1], false);
        while let Ok((inst, length)) = wavec_isa::decode(target, before) {
            inst.for_each_write(target, |first, dwords| {
                is_lost |= (u32::from(first.0)..u32::from(first.0) + dwords).contains(&source)
            });
            before = &before[length..];
        }
        if is_lost {
            return Err("the scratch address is overwritten before the prologue takes it".into());
        }
        let words = &mut self.words[literal - 1..=literal];
        let decoded =
            wavec_isa::decode(target, words).ok().filter(|(inst, _)| inst.op == Op::s_mov_b32);
        let (mut copy, _) = decoded.ok_or("the scratch address is not moved to an SGPR")?;
        copy.srcs[0] = Operand::sgpr(source);
        let mut patch = Vec::new();
        for inst in [copy, Inst::sopp(Op::s_nop, 0)] {
            wavec_isa::encode(target, &inst, &mut patch).map_err(|error| error.to_string())?;
        }
        words.copy_from_slice(&patch);
        Ok(())
    }

    /// `config` holds pairs of a register and its value, and starts with the stage's `PGM_RSRC1`.
    fn read_config(&mut self, config: &[u32], target: Target) -> Result<(), String> {
        let Target { gpu, wave_size } = target;
        let pairs = config.as_chunks::<2>().0;
        let &[_, resources] = pairs.first().ok_or("it has no register values")?;
        self.sgprs = 8 * (compute_pgm_rsrc1::SGPRS.extract(resources) + 1);
        self.vgprs =
            gpu.vgpr_encoding_step(wave_size) * (compute_pgm_rsrc1::VGPRS.extract(resources) + 1);
        let scratch_registers = [compute_tmpring_size::REGISTER.0, spi_tmpring_size::REGISTER.0];
        for &[key, value] in pairs {
            match key {
                SPILLED_SGPRS => self.spilled_sgprs = value,
                SPILLED_VGPRS => self.spilled_vgprs = value,
                _ if scratch_registers.contains(&key) => {
                    let steps = value >> spi_tmpring_size::WAVESIZE.shift();
                    self.scratch_bytes = steps * (gpu.scratch_step() / wave_size.lanes());
                }
                _ => {}
            }
        }
        Ok(())
    }
}
