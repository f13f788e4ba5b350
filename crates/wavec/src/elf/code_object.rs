//! A ROCm code object of version 5: a shared object with one kernel.

use object::Endianness;
use object::elf::{self, FileFlags, OsAbi, ProgramFlags, ProgramType, SymbolInfo};
use object::write::Result;
use object::write::elf::{FileHeader, ProgramHeader, Writer};
use wavec_isa::descriptor::KernelDescriptor;

use super::kernel::{self, DESCRIPTOR};
use super::{
    CODE_ALIGNMENT, Section, Symbol, bytes_of, code_symbols, reserve_tables, write_table_headers,
    write_tables,
};
use crate::{KernelArgument, Shader};

const ELFOSABI_AMDGPU_HSA: OsAbi = OsAbi(64);
const ELFABIVERSION_AMDGPU_HSA_V5: u8 = 3;
const NT_AMDGPU_METADATA: u32 = 32;
const NOTE_OWNER: &[u8] = b"AMDGPU\0";
const PAGE: u64 = 4096;
const SEGMENTS: u32 = 5;
const DYNAMIC_ENTRIES: usize = 6;
const DYNAMIC_ENTRY_BYTES: u64 = 16;
const SYMBOL_BYTES: u64 = 24;
/// The instruction prefetcher may read this far past the code, and must find memory there.
const PREFETCH_BYTES: usize = 512;

pub(super) fn write(shader: &Shader, arguments: &[KernelArgument]) -> Result<Vec<u8>> {
    let note = note(&kernel::metadata(shader, arguments));
    let mut code = shader.bytes();
    code.resize(code.len().max(shader.statistics.code_bytes as usize + PREFETCH_BYTES), 0);
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);

    writer.reserve_file_header();
    writer.reserve_program_headers(SEGMENTS);
    writer.reserve_null_section_index();
    let notes = Section::reserve(&mut writer, ".note", note.len(), 4);
    let exported_names = [super::ENTRY, DESCRIPTOR].map(|name| {
        writer.reserve_dynamic_symbol_index();
        writer.add_dynamic_string(name.as_bytes())
    });
    let exported_count = writer.dynamic_symbol_count();
    writer.reserve_dynsym_section_index();
    let dynsym = writer.reserve_dynsym();
    writer.reserve_hash_section_index();
    let hash = writer.reserve_hash(1, exported_count);
    writer.reserve_dynstr_section_index();
    let dynstr = writer.reserve_dynstr()?;
    let descriptor_bytes = KernelDescriptor::BYTES;
    let rodata =
        Section::reserve(&mut writer, ".rodata", descriptor_bytes, descriptor_bytes as u64);
    let text = Section::reserve(&mut writer, ".text", code.len(), CODE_ALIGNMENT);
    writer.reserve_dynamic_section_index();
    let dynamic = writer.reserve_dynamic(DYNAMIC_ENTRIES);

    // Each segment is loaded one page further on than the last, so that no two share a page.
    let (entry, dynamic_address) = (text.offset + PAGE, dynamic + 2 * PAGE);
    let [data, function] = code_symbols(shader, text.index, entry);
    let descriptor = Symbol {
        name: DESCRIPTOR,
        info: SymbolInfo::new(elf::STB_GLOBAL, elf::STT_OBJECT),
        section: rodata.index,
        address: rodata.offset,
        size: rodata.size,
    };
    let (symbols, exported) = ([data, function, descriptor], [function, descriptor]);
    let names = reserve_tables(&mut writer, &symbols)?;

    writer.write_file_header(&FileHeader {
        os_abi: ELFOSABI_AMDGPU_HSA,
        abi_version: ELFABIVERSION_AMDGPU_HSA_V5,
        e_type: elf::ET_DYN,
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: FileFlags(kernel::target(shader.target.gpu).1),
    })?;
    writer.write_align_program_headers();
    let (read, dynamic_bytes) = (elf::PF_R, DYNAMIC_ENTRIES as u64 * DYNAMIC_ENTRY_BYTES);
    for header in [
        segment(elf::PT_LOAD, read, 0, 0, rodata.offset + rodata.size, PAGE),
        segment(elf::PT_LOAD, read | elf::PF_X, text.offset, entry, text.size, PAGE),
        segment(elf::PT_LOAD, read | elf::PF_W, dynamic, dynamic_address, dynamic_bytes, PAGE),
        segment(elf::PT_DYNAMIC, read | elf::PF_W, dynamic, dynamic_address, dynamic_bytes, 8),
        segment(elf::PT_NOTE, read, notes.offset, notes.offset, notes.size, 4),
    ] {
        writer.write_program_header(&header);
    }
    notes.write(&mut writer, &note);
    writer.write_null_dynamic_symbol();
    for (symbol, name) in exported.iter().zip(exported_names) {
        writer.write_dynamic_symbol(&symbol.entry(writer.dynamic_string_offset(Some(name))));
    }
    writer.write_hash(1, exported_count, |index| {
        let symbol = exported.get(index.checked_sub(1)? as usize)?;
        Some(elf::hash(symbol.name.as_bytes()))
    });
    writer.write_dynstr();
    let entry_offset = (entry - rodata.offset) as i64;
    let described = KernelDescriptor { entry_offset, ..kernel::descriptor(shader, arguments) };
    rodata.write(&mut writer, &bytes_of(described.encode()));
    text.write(&mut writer, &code);
    writer.write_align_dynamic();
    let entries: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_SYMTAB, dynsym),
        (elf::DT_SYMENT, SYMBOL_BYTES),
        (elf::DT_STRTAB, dynstr),
        (elf::DT_STRSZ, writer.dynstr_len().into()),
        (elf::DT_HASH, hash),
        (elf::DT_NULL, 0),
    ];
    entries.into_iter().try_for_each(|(tag, value)| writer.write_dynamic(tag, value))?;
    write_tables(&mut writer, &symbols, &names);

    writer.write_null_section_header();
    notes.write_header(&mut writer, elf::SHT_NOTE, elf::SHF_ALLOC, notes.offset);
    writer.write_dynsym_section_header(dynsym, 1);
    writer.write_hash_section_header(hash);
    writer.write_dynstr_section_header(dynstr);
    rodata.write_header(&mut writer, elf::SHT_PROGBITS, elf::SHF_ALLOC, rodata.offset);
    text.write_header(&mut writer, elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, entry);
    writer.write_dynamic_section_header(dynamic_address);
    write_table_headers(&mut writer);
    Ok(file)
}

fn segment(
    ty: ProgramType,
    flags: ProgramFlags,
    offset: u64,
    address: u64,
    size: u64,
    alignment: u64,
) -> ProgramHeader {
    ProgramHeader {
        p_type: ty,
        p_flags: flags,
        p_offset: offset,
        p_vaddr: address,
        p_paddr: address,
        p_filesz: size,
        p_memsz: size,
        p_align: alignment,
    }
}

fn note(metadata: &[u8]) -> Vec<u8> {
    let mut note = bytes_of([NOTE_OWNER.len() as u32, metadata.len() as u32, NT_AMDGPU_METADATA]);
    for part in [NOTE_OWNER, metadata] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}
