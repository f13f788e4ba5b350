//! A hardware shader as an ELF file.

mod code_object;
mod kernel;

use object::Endianness;
use object::elf::{self, FileFlags, SectionFlags, SectionType, SymbolInfo};
use object::write::elf::{FileHeader, SectionHeader, SectionIndex, Sym, Writer};
use object::write::{Result, StringId};

use crate::{Pipeline, Shader};

/// The symbol of the code.
const ENTRY: &str = "main";
/// The symbol of the padding and constants after the code, which keeps a disassembler off them.
const DATA: &str = "main.data";
const CODE_ALIGNMENT: u64 = 256;

impl Pipeline {
    /// One of [`shaders`](Self::shaders) as an ELF file, whose code has the symbol `main`.
    ///
    /// With [`kernel_arguments`](Self::kernel_arguments) it is a ROCm code object. Otherwise it is
    /// a relocatable file with all of [`Shader::registers`] in the section `.AMDGPU.config`.
    pub fn elf(&self, shader: &Shader) -> Vec<u8> {
        let file = match &self.kernel_arguments {
            Some(arguments) => code_object::write(shader, arguments),
            None => relocatable(shader),
        };
        file.expect("a shader is far smaller than the limits of ELF")
    }
}

fn relocatable(shader: &Shader) -> Result<Vec<u8>> {
    let code = shader.bytes();
    let placed = shader.registers.placed(shader.target.generation());
    let config = bytes_of(placed.into_iter().flat_map(<[u32; 2]>::from));
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);

    writer.reserve_file_header();
    writer.reserve_null_section_index();
    let text = Section::reserve(&mut writer, ".text", code.len(), CODE_ALIGNMENT);
    let registers = Section::reserve(&mut writer, ".AMDGPU.config", config.len(), 4);
    let symbols = code_symbols(shader, text.index, 0);
    let names = reserve_tables(&mut writer, &symbols)?;

    writer.write_file_header(&FileHeader {
        e_type: elf::ET_REL,
        e_machine: elf::EM_AMDGPU,
        e_flags: FileFlags(shader.target.gpu.elf_machine().into()),
        ..FileHeader::default()
    })?;
    text.write(&mut writer, &code);
    registers.write(&mut writer, &config);
    write_tables(&mut writer, &symbols, &names);

    writer.write_null_section_header();
    text.write_header(&mut writer, elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, 0);
    registers.write_header(&mut writer, elf::SHT_PROGBITS, SectionFlags(0), 0);
    write_table_headers(&mut writer);
    Ok(file)
}

fn bytes_of(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// A section whose content is ours.
struct Section {
    name: StringId,
    index: SectionIndex,
    offset: u64,
    size: u64,
    alignment: u64,
}

impl Section {
    fn reserve(writer: &mut Writer, name: &'static str, size: usize, alignment: u64) -> Self {
        let (name, size) = (writer.add_section_name(name.as_bytes()), size as u64);
        let (index, offset) = (writer.reserve_section_index(), writer.reserve(size, alignment));
        Self { name, index, offset, size, alignment }
    }

    fn write(&self, writer: &mut Writer, content: &[u8]) {
        writer.pad_until(self.offset);
        writer.write(content);
    }

    fn write_header(
        &self,
        writer: &mut Writer,
        ty: SectionType,
        flags: SectionFlags,
        address: u64,
    ) {
        writer.write_section_header(&SectionHeader {
            sh_name: writer.section_name_offset(Some(self.name)),
            sh_type: ty,
            sh_flags: flags,
            sh_addr: address,
            sh_offset: self.offset,
            sh_size: self.size,
            sh_addralign: self.alignment,
            ..SectionHeader::default()
        });
    }
}

#[derive(Clone, Copy)]
struct Symbol {
    name: &'static str,
    info: SymbolInfo,
    section: SectionIndex,
    address: u64,
    size: u64,
}

impl Symbol {
    /// `name` is an offset in a string table.
    fn entry(&self, name: u32) -> Sym {
        let is_local = self.info.st_bind() == elf::STB_LOCAL;
        Sym {
            section: Some(self.section.0),
            st_name: name,
            st_info: self.info,
            st_other: if is_local { elf::STV_DEFAULT } else { elf::STV_PROTECTED }.into(),
            st_shndx: elf::SHN_UNDEF,
            st_value: self.address,
            st_size: self.size,
        }
    }
}

/// The only local symbol, and then that of the code.
fn code_symbols(shader: &Shader, section: SectionIndex, address: u64) -> [Symbol; 2] {
    let size = u64::from(shader.statistics.code_bytes);
    let data = Symbol {
        name: DATA,
        info: SymbolInfo::new(elf::STB_LOCAL, elf::STT_OBJECT),
        section,
        address: address + size,
        size: 4 * shader.code.len() as u64 - size,
    };
    let info = SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC);
    [data, Symbol { name: ENTRY, info, section, address, size }]
}

/// Reserves what ends every file: the symbols, the strings and the section headers. Returns the
/// symbols' names.
fn reserve_tables(writer: &mut Writer, symbols: &[Symbol]) -> Result<Vec<StringId>> {
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    let mut names = Vec::new();
    for symbol in symbols {
        writer.reserve_symbol_index(Some(symbol.section));
        names.push(writer.add_string(symbol.name.as_bytes()));
    }
    writer.reserve_symtab();
    writer.reserve_strtab()?;
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();
    Ok(names)
}

fn write_tables(writer: &mut Writer, symbols: &[Symbol], names: &[StringId]) {
    writer.write_null_symbol();
    for (symbol, &name) in symbols.iter().zip(names) {
        writer.write_symbol(&symbol.entry(writer.string_offset(Some(name))));
    }
    writer.write_strtab();
    writer.write_shstrtab();
}

fn write_table_headers(writer: &mut Writer) {
    // The null symbol and `DATA` are local.
    writer.write_symtab_section_header(2);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
}
