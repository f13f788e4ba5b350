//! `wavec disasm`: machine code from any compiler as a listing.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use object::{
    FileFlags, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolFlags, SymbolKind,
};
use wavec_isa::{Gpu, Op, Target, WaveSize, can_encode, decode, disassemble};

use crate::input::read_file;
use crate::output::{self, one_line};
use crate::usage;

/// Print raw machine code or an ELF file as a listing
#[derive(clap::Args, Default)]
pub struct Args {
    /// Files of raw code, or AMDGPU ELF files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The GPU that the code is for [default: the ELF file's, or gfx1030]
    #[arg(long)]
    gpu: Option<Gpu>,
    /// The wave size [default: the kernel descriptor's, or 64 unless the code suits only 32]
    #[arg(long, value_parser = PossibleValuesParser::new(["32", "64"])
        .map(|size| if size == "32" { WaveSize::Wave32 } else { WaveSize::Wave64 }))]
    wave: Option<WaveSize>,
    /// How much of a raw file is code; the rest is data [default: up to the first s_code_end]
    #[arg(long, value_name = "N")]
    code_bytes: Option<usize>,
}

/// A run of code, and the padding or data after it.
pub(crate) struct Function<'a> {
    pub(crate) name: Option<&'a str>,
    address: u64,
    bytes: &'a [u8],
    code_bytes: Option<usize>,
    wave_size: Option<WaveSize>,
}

/// `s_code_end`. Mesa also ends code with it on the GPUs that lack the instruction.
const CODE_END: u32 = 0xbf9f_0000;
const SPIRV_MAGIC: [u8; 4] = spirv::MAGIC_NUMBER.to_le_bytes();

pub fn run(args: Args) -> Result<bool> {
    if let Some((gpu, wave_size)) = args.gpu.zip(args.wave) {
        ensure!(gpu.wave_sizes().contains(&wave_size), usage(format!("{gpu} has no {wave_size}")));
    }
    let mut succeeded = true;
    for path in &args.files {
        match read_file(path)
            .and_then(|bytes| file_text(&args, path, &bytes))
            .with_context(|| path.display().to_string())
        {
            Ok(text) => output::print(&text)?,
            Err(error) => {
                output::report(&error);
                succeeded = false;
            }
        }
    }
    Ok(succeeded)
}

/// What the command prints for a file of these bytes, without options.
pub fn listing(bytes: &[u8]) -> Result<String> {
    file_text(&Args::default(), Path::new(""), bytes)
}

fn file_text(args: &Args, path: &Path, bytes: &[u8]) -> Result<String> {
    ensure!(!bytes.starts_with(&SPIRV_MAGIC), "this is SPIR-V; `wavec compile` gives its code");
    let (gpu, functions) = if bytes.starts_with(&object::elf::ELFMAG) {
        let elf = object::File::parse(bytes).context("invalid ELF file")?;
        (elf_gpu(&elf, args.gpu)?, elf_functions(&elf)?)
    } else {
        let code_bytes = args.code_bytes;
        let whole = Function { name: None, address: 0, bytes, code_bytes, wave_size: None };
        (args.gpu.unwrap_or_default(), vec![whole])
    };
    ensure!(functions.iter().any(|function| !function.bytes.is_empty()), "it holds no code");
    let mut text = String::new();
    for function in functions {
        write_function(&mut text, &path.display().to_string(), &function, gpu, args.wave)?;
    }
    Ok(text)
}

pub(crate) fn elf_gpu(elf: &object::File, chosen: Option<Gpu>) -> Result<Gpu> {
    let (object::File::Elf64(file), FileFlags::Elf { e_flags, .. }) = (elf, elf.flags()) else {
        bail!("this ELF file is not for an AMD GPU of GFX6 or later");
    };
    let machine = file.elf_header().e_machine.get(file.endian());
    ensure!(machine == object::elf::EM_AMDGPU, "this ELF file is not for an AMD GPU");
    let model = e_flags.0 as u8;
    chosen.or(Gpu::from_elf_machine(model)).with_context(|| {
        format!("its GPU (EF_AMDGPU_MACH {model:#x}) is unknown; name one with --gpu")
    })
}

/// The code sections, cut at each function symbol.
pub(crate) fn elf_functions<'a>(elf: &object::File<'a>) -> Result<Vec<Function<'a>>> {
    let mut functions = Vec::new();
    for section in elf.sections().filter(|section| section.kind() == SectionKind::Text) {
        let mut rest = section.data()?;
        let mut symbols: Vec<_> = (elf.symbols().chain(elf.dynamic_symbols()))
            .filter(|s| s.section_index() == Some(section.index()))
            .filter(|s| s.kind() == SymbolKind::Text || header_bytes(s) > 0)
            .collect();
        symbols.sort_by_key(|symbol| Reverse(symbol.address()));
        symbols.dedup_by_key(|symbol| symbol.address());
        let first = functions.len();
        let first_header = symbols.last().map_or(0, header_bytes) as usize;
        for symbol in symbols {
            let name = symbol.name()?;
            // A header stays behind, as data after the function before.
            let address = symbol.address().saturating_add(header_bytes(&symbol));
            let size = symbol.size().saturating_sub(header_bytes(&symbol));
            let offset = address.checked_sub(section.address());
            let bytes = offset
                .and_then(|offset| rest.split_off(offset as usize..))
                .with_context(|| format!("the symbol {name} lies outside its section"))?;
            functions.push(Function {
                name: Some(name),
                address,
                bytes,
                code_bytes: Some(size as usize).filter(|&size| size > 0),
                wave_size: kernel_wave_size(elf, name),
            });
        }
        if !rest.is_empty() {
            let (address, code_bytes) =
                (section.address(), Some(rest.len().saturating_sub(first_header)));
            functions.push(Function {
                name: None,
                address,
                bytes: rest,
                code_bytes,
                wave_size: None,
            });
        }
        functions[first..].reverse();
    }
    Ok(functions)
}

/// The `amd_kernel_code_t` before the code of a kernel in the older layout, which Mesa's OpenCL uses.
fn header_bytes(symbol: &object::Symbol) -> u64 {
    const STT_AMDGPU_HSA_KERNEL: u8 = 10;
    match symbol.flags() {
        SymbolFlags::Elf { st_info, .. } if st_info.0 & 0xf == STT_AMDGPU_HSA_KERNEL => 256,
        _ => 0,
    }
}

/// The wave size in an HSA kernel's descriptor.
fn kernel_wave_size(elf: &object::File, kernel: &str) -> Option<WaveSize> {
    const PROPERTIES_OFFSET: u64 = 56;
    const WAVE32: u16 = 1 << 10;
    let name = format!("{kernel}.kd");
    let symbol = elf.symbols().chain(elf.dynamic_symbols()).find(|s| s.name() == Ok(&name))?;
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    let bytes = section.data_range(symbol.address().checked_add(PROPERTIES_OFFSET)?, 2).ok()??;
    let properties = u16::from_le_bytes(bytes.try_into().ok()?);
    Some(if properties & WAVE32 != 0 { WaveSize::Wave32 } else { WaveSize::Wave64 })
}

/// The dwords before the end marker.
fn code_dwords(gpu: Gpu, words: &[u32]) -> usize {
    let target = Target::new(gpu, WaveSize::Wave64);
    let mut end = 0;
    while words.get(end).is_some_and(|&word| word != CODE_END) {
        end += decode(target, &words[end..]).map_or(1, |(_, dwords)| dwords);
    }
    end
}

/// Code does not state its wave size, but odd lane-mask registers, VOPD and 32-bit saves of `exec`
/// occur only in wave32.
fn likely_wave_size(gpu: Gpu, code: &[u32]) -> WaveSize {
    let [wave32, wave64] = [WaveSize::Wave32, WaveSize::Wave64].map(|size| Target::new(gpu, size));
    let mut insts = disassemble(wave32, code, code.len()).into_iter().filter_map(|line| line.inst);
    let only_wave32 = gpu.wave_sizes().contains(&WaveSize::Wave32)
        && insts.any(|inst| {
            inst.op == Op::s_and_saveexec_b32
                || can_encode(wave32, &inst) && !can_encode(wave64, &inst)
        });
    if only_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 }
}

impl Function<'_> {
    /// Its words, and how many of them are code.
    pub(crate) fn code(
        &self,
        gpu: Gpu,
        wave_size: Option<WaveSize>,
    ) -> Result<(Target, Vec<u32>, usize)> {
        let (words, odd_bytes) = self.bytes.as_chunks();
        ensure!(
            odd_bytes.is_empty(),
            "its code has {} bytes, which is no multiple of 4",
            self.bytes.len()
        );
        let words: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let end = self
            .code_bytes
            .map_or_else(|| code_dwords(gpu, &words), |bytes| words.len().min(bytes / 4));
        let wave_size =
            wave_size.or(self.wave_size).unwrap_or_else(|| likely_wave_size(gpu, &words[..end]));
        ensure!(gpu.wave_sizes().contains(&wave_size), "{gpu} has no {wave_size}");

        Ok((Target::new(gpu, wave_size), words, end))
    }
}

fn write_function(
    text: &mut String,
    file: &str,
    function: &Function,
    gpu: Gpu,
    wave_size: Option<WaveSize>,
) -> Result<()> {
    let (target, words, end) = function.code(gpu, wave_size)?;
    let name = function.name.map_or(String::new(), |name| format!(" {name}"));
    writeln!(text, "; {}: {gpu}, {}", one_line(&format!("{file}{name}")), target.wave_size)?;
    for line in disassemble(target, &words, end) {
        if let Some(label) = line.label {
            writeln!(text, "{label}:")?;
        }
        let address = function.address.wrapping_add(4 * line.words.start as u64);
        write!(text, "\t{:63} ; {address:06x}", line.text)?;
        for word in words[line.words].iter().filter(|_| line.inst.is_some()) {
            write!(text, " {word:08x}")?;
        }
        text.push('\n');
    }
    Ok(())
}
