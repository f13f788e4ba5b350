//! All that stands before the first instruction: the stage, properties, declarations and immediates.

use super::cursor::Cursor;
use super::error::{Result, invalid, past_limit, require, unsupported};
use super::operand::{File, MAX_SLOTS};
use super::properties::{self, Properties, STAGE_NAMES};
use super::semantic::Name;
use super::target::Target;
use std::collections::BTreeMap;
use std::ops::Range;
use wavec_ir::{Interface, Interpolation, NumberKind, Position, Sampling, Stage};

const MAX_TEXT_MIB: usize = 16;
const MAX_SEMANTIC_INDEX: u32 = 256;

/// In the order of their names.
const STAGES: [Stage; 6] = {
    use Stage::*;
    [Vertex, TessellationControl, TessellationEvaluation, Geometry, Fragment, Compute]
};

/// What is declared of one register, or of one buffer of constants or counters.
#[derive(Clone, Copy)]
pub(super) struct Declaration {
    pub at: Position,
    /// The channels in use.
    pub mask: u8,
    pub name: Name,
    pub name_index: u32,
    pub streams: [u8; 4],
    pub interpolation: Interpolation,
    pub sampling: Sampling,
    pub target: Option<Target>,
    pub kind: NumberKind,
}

pub(super) struct Header {
    pub stage: Stage,
    /// Where the stage is named.
    pub at: Position,
    pub properties: Properties,
    /// Whether an output is `INVARIANT`.
    pub invariant: bool,
    pub immediates: Vec<[u32; 4]>,
    /// The registers of each array, by its file and id.
    pub arrays: BTreeMap<(File, u16), Range<u32>>,
    /// By file and register: one more than the place in `declarations`, or 0.
    registers: [Vec<u32>; File::COUNT],
    declarations: Vec<Declaration>,
}

/// The words that start the lines of a header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Directive {
    Property,
    Declaration,
    Immediate,
}

impl Directive {
    pub fn named(word: &str) -> Option<Self> {
        match word {
            "PROPERTY" => Some(Self::Property),
            "DCL" => Some(Self::Declaration),
            "IMM" => Some(Self::Immediate),
            _ => None,
        }
    }
}

pub(super) fn read_stage(cursor: &mut Cursor) -> Result<Stage> {
    Ok(STAGES[cursor.one_of(&STAGE_NAMES)?])
}

impl Header {
    /// Sets the stage and its properties in `interface`. The cursor is at the first instruction.
    pub fn read<'a>(text: &'a str, interface: &mut Interface) -> Result<(Self, Cursor<'a>)> {
        if text.len() > MAX_TEXT_MIB << 20 {
            let cause = format!("the text is larger than the limit of {MAX_TEXT_MIB} MiB");
            return Err(past_limit(Position::default(), cause));
        }
        let mut cursor = Cursor::new(text);
        let at = cursor.position();
        interface.stage = read_stage(&mut cursor)?;
        let mut header = Self {
            stage: interface.stage,
            at,
            properties: Properties::default(),
            invariant: false,
            immediates: Vec::new(),
            arrays: BTreeMap::new(),
            registers: Default::default(),
            declarations: Vec::new(),
        };
        while let Some(directive) = cursor.accept(Directive::named) {
            match directive {
                Directive::Property => header.properties.read(&mut cursor, interface)?,
                Directive::Declaration => header.declaration(&mut cursor)?,
                Directive::Immediate => header.immediate(&mut cursor)?,
            }
        }
        properties::settle(interface, at)?;
        Ok((header, cursor))
    }

    pub fn get(&self, file: File, register: u32) -> Option<&Declaration> {
        let number = self.registers[file as usize].get(register as usize)?;
        Some(&self.declarations[number.checked_sub(1)? as usize])
    }

    /// One more than the file's last register.
    pub fn count(&self, file: File) -> u32 {
        self.registers[file as usize].len() as u32
    }

    pub fn declared(&self, file: File) -> impl Iterator<Item = (u32, &Declaration)> {
        (0..self.count(file)).filter_map(move |number| Some((number, self.get(file, number)?)))
    }

    fn declaration(&mut self, cursor: &mut Cursor) -> Result<()> {
        let at = cursor.position();
        let file = match cursor.word("a register file", File::named)? {
            File::Immediate | File::Null => return Err(invalid(at, "this file is not declared")),
            File::ConstantBuffer => File::Constant,
            file => file,
        };
        // Empty brackets stand for the vertex.
        cursor.eat("[]");
        let mut range = register_range(cursor, file)?;
        let mut buffer = 0;
        if cursor.peek() == Some(b'[') {
            buffer = range.start;
            range = register_range(cursor, file)?;
        }
        let mut declaration = Declaration {
            at,
            mask: cursor.mask()?,
            name: Name::Generic,
            name_index: range.start,
            streams: [0; 4],
            interpolation: Interpolation::Flat,
            sampling: Sampling::Center,
            target: None,
            kind: NumberKind::Float,
        };
        let mut found = Attributes::default();
        while cursor.eat(",") {
            attribute(cursor, file, &mut declaration, &mut found)?;
        }
        self.invariant |= found.invariant;
        let is_attribute = file == File::Input && self.stage == Stage::Vertex;
        match file {
            _ if is_attribute => {
                (declaration.name, declaration.name_index) = (Name::Generic, range.start)
            }
            File::Input | File::Output | File::SystemValue if !found.semantic => {
                return Err(cursor.expected("`,` and a semantic"));
            }
            File::Image | File::SamplerView if declaration.target.is_none() => {
                return Err(cursor.expected("`,` and a texture target"));
            }
            File::Memory if !found.shared => {
                return Err(unsupported(at, "MEMORY that is not SHARED"));
            }
            File::Memory if self.stage != Stage::Compute => {
                return Err(invalid(at, "only a compute shader has shared memory"));
            }
            File::Constant | File::Counter if buffer >= MAX_SLOTS => {
                let cause = format!("the buffer {buffer} is past the limit of {}", MAX_SLOTS - 1);
                return Err(past_limit(at, cause));
            }
            // A buffer may be declared in several parts.
            File::Constant | File::Counter if self.get(file, buffer).is_some() => return Ok(()),
            File::Constant | File::Counter => range = buffer..buffer + 1,
            _ => {}
        }
        if found.array != 0 {
            self.arrays.insert((file, found.array), range.clone());
        }
        self.add(file, range, declaration)
    }

    fn add(&mut self, file: File, range: Range<u32>, mut declaration: Declaration) -> Result<()> {
        let numbers = &mut self.registers[file as usize];
        numbers.resize(numbers.len().max(range.end as usize), 0);
        for register in range.clone() {
            if numbers[register as usize] != 0 {
                let cause = format!("{file}[{register}] is declared twice");
                return Err(invalid(declaration.at, cause));
            }
            if register == range.start || file != File::Temporary {
                self.declarations.push(declaration);
                declaration.name_index += 1;
            }
            numbers[register as usize] = self.declarations.len() as u32;
        }
        Ok(())
    }

    pub fn immediate(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (at, next) = (cursor.position(), self.immediates.len() as u32);
        if next == File::Immediate.capacity() {
            return Err(past_limit(at, format_args!("there are more than {next} immediates")));
        }
        if cursor.eat("[") {
            cursor.word(&format!("the next number, {next}"), |word| {
                (word.parse() == Ok(next)).then_some(())
            })?;
            cursor.expect("]")?;
        }
        let ty = cursor.one_of(&["FLT32", "UINT32", "INT32", "FLT64", "UINT64", "INT64"])?;
        cursor.expect("{")?;
        let (mut dwords, mut count) = ([0; 4], 0);
        while count == 0 || cursor.eat(",") {
            let at = cursor.position();
            let (bits, size) = cursor.literal("a number of this type", |text| number(text, ty))?;
            require(count + size <= 4, at, "an immediate holds at most 128 bits")?;
            dwords[count..count + size]
                .copy_from_slice(&[bits as u32, (bits >> 32) as u32][..size]);
            count += size;
        }
        self.immediates.push(dwords);
        cursor.expect("}")
    }
}

/// The bits of a literal of the immediate type `ty`, and the dwords that it fills.
fn number(text: &str, ty: usize) -> Option<(u64, usize)> {
    let size = 1 + ty / 3;
    let bits = match (text.strip_prefix("0x").or(text.strip_prefix("0X")), ty) {
        // virgl gives a double as two words.
        (Some(digits), 3) if digits.len() == 8 => {
            return Some((u64::from_str_radix(digits, 16).ok()?, 1));
        }
        (Some(digits), 0..3) => u32::from_str_radix(digits, 16).ok()?.into(),
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
        (None, 0) => text.parse::<f32>().ok()?.to_bits().into(),
        (None, 1) => text.parse::<u32>().ok()?.into(),
        (None, 2) => text.parse::<i32>().ok()?.cast_unsigned().into(),
        (None, 3) => text.parse::<f64>().ok()?.to_bits(),
        (None, 4) => text.parse().ok()?,
        (None, _) => text.parse::<i64>().ok()?.cast_unsigned(),
    };
    Some((bits, size))
}

fn register_range(cursor: &mut Cursor, file: File) -> Result<Range<u32>> {
    let index = |cursor: &mut Cursor| cursor.below(file.capacity(), format_args!("{file} index"));
    cursor.expect("[")?;
    let (at, first) = (cursor.position(), index(cursor)?);
    let last = if cursor.eat("..") { index(cursor)? } else { first };
    require(first <= last, at, "the range ends before it starts")?;
    cursor.expect("]")?;
    Ok(first..last + 1)
}

/// What a declaration says besides that which each of its registers keeps.
#[derive(Default)]
struct Attributes {
    array: u16,
    semantic: bool,
    invariant: bool,
    shared: bool,
}

fn attribute(
    cursor: &mut Cursor,
    file: File,
    declaration: &mut Declaration,
    found: &mut Attributes,
) -> Result<()> {
    let is_port = matches!(file, File::Input | File::Output | File::SystemValue);
    if is_port
        && !found.semantic
        && let Some(name) = cursor.accept(Name::of)
    {
        (declaration.name, declaration.name_index, found.semantic) = (name, 0, true);
        if cursor.eat("[") {
            declaration.name_index = cursor.below(MAX_SEMANTIC_INDEX, "the semantic index")?;
            cursor.expect("]")?;
        }
        return Ok(());
    }
    if matches!(file, File::Image | File::SamplerView) && declaration.target.is_none() {
        declaration.target = Some(cursor.word("a texture target", Target::named)?);
        return Ok(());
    }
    if cursor.accept(|word| (word == "ARRAY").then_some(())).is_some() {
        found.array = cursor.array_id()?;
        return Ok(());
    }
    if found.semantic && cursor.accept(|word| (word == "STREAM").then_some(())).is_some() {
        for (stream, mark) in declaration.streams.iter_mut().zip(["(", ",", ",", ","]) {
            cursor.expect(mark)?;
            *stream = cursor.below(4, "the stream")? as u8;
        }
        return cursor.expect(")");
    }
    let what = if is_port && !found.semantic { "a semantic" } else { "an attribute of this file" };
    cursor.word(what, |word| {
        match (file, word) {
            (File::Input, "CONSTANT") => declaration.interpolation = Interpolation::Flat,
            (File::Input, "LINEAR") => declaration.interpolation = Interpolation::NoPerspective,
            (File::Input, "PERSPECTIVE" | "COLOR") => {
                declaration.interpolation = Interpolation::Smooth
            }
            (File::Input, "CENTROID") => declaration.sampling = Sampling::Centroid,
            (File::Input, "SAMPLE") => declaration.sampling = Sampling::Sample,
            (File::Output, "INVARIANT") => found.invariant = true,
            (File::Memory, "SHARED") => found.shared = true,
            (File::SamplerView, "SINT") => declaration.kind = NumberKind::Sint,
            (File::SamplerView, "UINT") => declaration.kind = NumberKind::Uint,
            (File::SamplerView, "FLOAT" | "UNORM" | "SNORM")
            | (File::Input, "CENTER" | "INVARIANT")
            | (File::Image, "WR" | "RAW")
            | (File::Buffer, "ATOMIC")
            | (File::Memory, "GLOBAL" | "PRIVATE" | "INPUT")
            | (_, "LOCAL") => {}
            (File::Image, _) if is_format(word) => {}
            _ => return None,
        }
        Some(())
    })
}

/// The hardware takes an image's format from its descriptor, so any will do.
pub(super) fn is_format(word: &str) -> bool {
    word.starts_with("PIPE_FORMAT_")
}
