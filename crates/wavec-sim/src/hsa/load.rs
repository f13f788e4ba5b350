//! Puts a code object's segments in memory, relocates them, and finds its kernels.

use object::elf::{self, FileHeader64};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationFlags, RelocationTarget};
use serde::Deserialize;
use wavec_isa::Gpu;

use super::{CodeObject, Kernel, invalid};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;
const MAX_IMAGE_BYTES: u64 = 256 << 20;

type File<'a> = ElfFile64<'a, LittleEndian>;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Kernel>,
}

fn malformed(cause: impl std::fmt::Display) -> Fault {
    invalid(format!("the code object is malformed: {cause}"))
}

/// The GPU that a code object was built for.
pub fn code_object_gpu(bytes: &[u8]) -> Result<Gpu, Fault> {
    let header = FileHeader64::<LittleEndian>::parse(bytes).map_err(malformed)?;
    if header.e_machine(LittleEndian) != elf::EM_AMDGPU
        || header.e_ident.os_abi.0 != ELFOSABI_AMDGPU_HSA
    {
        return Err(invalid("this ELF file is no HSA code object"));
    }
    if header.e_type(LittleEndian) != elf::ET_DYN {
        return Err(invalid("this code object is not linked; `ld.lld -shared` does that"));
    }
    let machine = header.e_flags(LittleEndian).0 as u8;
    let unknown = || FaultKind::Unsupported(format!("the GPU with EF_AMDGPU_MACH {machine:#x}"));
    Ok(Gpu::from_elf_machine(machine).ok_or_else(unknown)?)
}

impl Device {
    /// Loads a linked code object of version 3 or later, as `hipModuleLoad` does.
    pub fn load_code_object(&mut self, bytes: &[u8]) -> Result<CodeObject, Fault> {
        let gpu = code_object_gpu(bytes)?;
        if gpu != self.gpu {
            return Err(invalid(format!("the code object is for {gpu}, not {}", self.gpu)));
        }
        let file = File::parse(bytes).map_err(malformed)?;
        let mut kernels = kernels(&file)?;
        let address = self.load_segments(&file)?;
        self.relocate(&file, address)?;
        for kernel in &mut kernels {
            let symbol = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(&kernel.symbol));
            let missing = || malformed(format!("it exports no symbol `{}`", kernel.symbol));
            kernel.descriptor = address.wrapping_add(symbol.ok_or_else(missing)?.address());
            let entry_offset = self.kernel_descriptor(kernel.descriptor)?.entry_offset;
            kernel.entry = kernel.descriptor.wrapping_add_signed(entry_offset);
        }
        Ok(CodeObject { address, kernels })
    }

    /// Returns the address of the one allocation that holds them all.
    fn load_segments(&mut self, file: &File) -> Result<u64, Fault> {
        let all = file.elf_program_headers().iter();
        let segments = all.filter(|segment| segment.p_type(LittleEndian) == elf::PT_LOAD);
        let ends = segments
            .clone()
            .map(|s| s.p_vaddr(LittleEndian).saturating_add(s.p_memsz(LittleEndian)));
        let size = ends.max().unwrap_or(0);
        if size > MAX_IMAGE_BYTES {
            return Err(invalid("the code object is past the limit of 256 MiB in memory"));
        }
        let address = self.memory.allocate(size as usize);
        for segment in segments {
            let content = segment.data(LittleEndian, file.data());
            let content = content.map_err(|_| malformed("a segment lies outside the file"))?;
            self.memory.write(address + segment.p_vaddr(LittleEndian), content)?;
        }
        Ok(address)
    }

    fn relocate(&mut self, file: &File, base: u64) -> Result<(), Fault> {
        for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let kind = match relocation.flags() {
                RelocationFlags::Elf { r_type } => r_type.0,
                _ => 0,
            };
            let target = match (kind, relocation.target(), file.dynamic_symbol_table()) {
                (R_AMDGPU_RELATIVE64, ..) => 0,
                (R_AMDGPU_ABS64, RelocationTarget::Symbol(index), Some(symbols)) => {
                    let symbol = symbols.symbol_by_index(index).map_err(malformed)?;
                    if symbol.is_undefined() {
                        let name = symbol.name().map_err(malformed)?;
                        return Err(invalid(format!("the code object does not define `{name}`")));
                    }
                    symbol.address()
                }
                _ => return Err(FaultKind::Unsupported(format!("relocation type {kind}")).into()),
            };
            let value = base.wrapping_add(target).wrapping_add_signed(relocation.addend());
            self.memory.write(base.wrapping_add(place), &value.to_le_bytes())?;
        }
        Ok(())
    }
}

/// Linking leaves one note for each object file.
fn kernels(file: &File) -> Result<Vec<Kernel>, Fault> {
    let mut kernels = Vec::new();
    for segment in file.elf_program_headers() {
        for note in
            segment.notes(LittleEndian, file.data()).map_err(malformed)?.into_iter().flatten()
        {
            let note = note.map_err(malformed)?;
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA {
                let metadata: Metadata = rmp_serde::from_slice(note.desc()).map_err(malformed)?;
                kernels.extend(metadata.kernels);
            }
        }
    }
    if kernels.is_empty() {
        return Err(invalid("the code object's metadata names no kernel"));
    }
    Ok(kernels)
}
