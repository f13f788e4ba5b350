//! `STRUCT`, `BUFFER` and `IMAGE`.

use std::io::Cursor;

use super::Parser;
use crate::error::{Error, Result};
use crate::script::layout::{DataType, Element, Kind, Layout, Member, Number, Scalar};
use crate::script::words::{Words, parse_unsigned};
use crate::script::{Buffer, MAX_IMAGE_SIDE, byte_size, names};

/// The most numbers in one struct, which nesting could otherwise multiply without end.
const MAX_STRUCT_FIELDS: usize = 65536;
/// This also bounds how deeply they nest.
const MAX_STRUCTS: usize = 256;

fn scalar(word: &str) -> Option<Scalar> {
    let (kind, bits) = match word {
        "float16" => (Kind::Float, "16"),
        "float" => (Kind::Float, "32"),
        "double" => (Kind::Float, "64"),
        _ if word.starts_with('u') => (Kind::Unsigned, word.strip_prefix("uint")?),
        _ => (Kind::Signed, word.strip_prefix("int")?),
    };
    Some(Scalar::new(kind, bits.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))?))
}

/// Such as `uint8`, `vec3<float>[]` or `mat2x4<double>`.
pub(in crate::script) fn built_in_type(word: &str) -> Option<DataType> {
    if let Some(element) = word.strip_suffix("[]").filter(|element| !element.ends_with(']')) {
        return Some(DataType::Array(Box::new(built_in_type(element)?)));
    }
    let Some((shape, inner)) = word.strip_suffix('>').and_then(|word| word.split_once('<')) else {
        return Some(DataType::vector(scalar(word)?, 1));
    };
    let count = |digit: &str| digit.parse().ok().filter(|count| (2..=4).contains(count));
    let (columns, rows) = match shape.strip_prefix("mat").and_then(|shape| shape.split_once('x')) {
        Some((columns, rows)) => (count(columns)?, count(rows)?),
        None => (1, count(shape.strip_prefix("vec")?)?),
    };
    Some(DataType::Matrix { scalar: scalar(inner)?, rows, columns })
}

fn sample_count(words: &mut Words) -> Result<u32> {
    let valid = |count: &u32| count.is_power_of_two() && *count <= 64;
    words.take("a power of two up to 64", |word| parse_unsigned(word).filter(valid))
}

fn level_count(words: &mut Words) -> Result<u32> {
    let valid = |count: &u32| (1..=MAX_IMAGE_SIDE.ilog2() + 1).contains(count);
    words.take("a count of levels from 1 to 15", |word| parse_unsigned(word).filter(valid))
}

/// Reads numbers up to `END`, or to the end of the text if `until_end` is false.
fn read_data(words: &mut Words, element: &Element, until_end: bool) -> Result<Vec<u8>> {
    let mut numbers = Vec::new();
    while if until_end { words.seek_in_block("DATA")? } else { words.seek_word() } {
        let number = words.number()?;
        if matches!(number, Number::Float(_))
            && element.field(numbers.len()).scalar.kind != Kind::Float
        {
            return Err(words.error(format!("expected an integer, found `{number}`")));
        }
        numbers.push(number);
    }
    byte_size(numbers.len().div_ceil(element.fields.len()) as u64, element)?;
    Ok(element.encode(numbers.into_iter()))
}

impl Parser<'_> {
    pub(super) fn find_buffer(&self, name: &str) -> Option<usize> {
        self.script.buffers.iter().position(|buffer| buffer.name == name)
    }

    pub(super) fn buffer_name(&mut self) -> Result<usize> {
        let name = self.words.word("the name of a buffer")?;
        self.find_buffer(name).ok_or_else(|| self.words.error(format!("no buffer is `{name}`")))
    }

    fn data_type(&mut self) -> Result<DataType> {
        let structs = &self.structs;
        self.words.take("a type", |word| structs.get(word).cloned().or_else(|| built_in_type(word)))
    }

    /// A format or a type, with its layout.
    fn element(&mut self) -> Result<Element> {
        if let Some(texel) = self.words.take_if(names::format_element) {
            self.layout();
            return Ok(texel);
        }
        Ok(self.data_type()?.element(self.layout()))
    }

    fn layout(&mut self) -> Layout {
        let std140 = !self.words.accept("STD430") && self.words.accept("STD140");
        if std140 { Layout::Std140 } else { Layout::Std430 }
    }

    pub(super) fn structure(&mut self) -> Result<()> {
        let name = self.new_name("struct", |parser, name| parser.structs.contains_key(name))?;
        let stride = self.words.optional("STRIDE")?.map(|stride| stride as usize);
        let (mut members, mut fields) = (Vec::new(), 0);
        while self.words.seek_in_block("STRUCT")? {
            let data_type = self.data_type()?;
            fields += data_type.element(Layout::Std430).fields.len();
            if fields > MAX_STRUCT_FIELDS {
                return Err(self.words.error("a struct is limited to 65536 numbers"));
            }
            self.words.word("the member's name")?;
            let mut member =
                Member { data_type, offset: None, array_stride: None, matrix_stride: None };
            while let Some(option) = self.words.next() {
                let place = match option {
                    "OFFSET" => &mut member.offset,
                    "ARRAY_STRIDE" => &mut member.array_stride,
                    "MATRIX_STRIDE" => &mut member.matrix_stride,
                    _ => {
                        return Err(self.words.error(format!("a member has no option `{option}`")));
                    }
                };
                *place = Some(self.words.unsigned()? as usize);
            }
            members.push(member);
        }
        if members.is_empty() {
            return Err(Error::invalid(format!("the struct `{name}` has no members")));
        }
        if self.structs.len() == MAX_STRUCTS {
            return Err(Error::invalid(format!("a script is limited to {MAX_STRUCTS} structs")));
        }
        let data_type = DataType::Struct { members, stride };
        byte_size(1, &data_type.element(Layout::Std140))?;
        self.structs.insert(name, data_type);
        Ok(())
    }

    pub(super) fn buffer(&mut self) -> Result<()> {
        let name = self.new_name("buffer", |parser, name| parser.find_buffer(name).is_some())?;
        let mut buffer;
        if self.words.accept("FORMAT") {
            buffer = Buffer::new(name, names::format(&mut self.words)?);
            while self.image_option(&mut buffer)? {}
        } else {
            self.words.expect("DATA_TYPE")?;
            buffer = Buffer::new(name, self.element()?);
            if let Some(count) = self.words.optional("SIZE")? {
                buffer.set_count(count.into())?;
            } else if self.words.accept("WIDTH") {
                let width = self.words.positive()?;
                self.words.expect("HEIGHT")?;
                buffer.set_extent([width, self.words.positive()?, 1])?;
            } else if self.words.peek() != Some("DATA") {
                return Err(self.words.unexpected("`SIZE`, `WIDTH` or `DATA`"));
            }
        }
        self.initializer(&mut buffer)?;
        while self.image_option(&mut buffer)? {}
        self.script.add_buffer(buffer);
        Ok(())
    }

    fn image_option(&mut self, buffer: &mut Buffer) -> Result<bool> {
        if self.words.accept("MIP_LEVELS") {
            buffer.levels = level_count(&mut self.words)?;
        } else if self.words.accept("SAMPLES") {
            buffer.samples = sample_count(&mut self.words)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn image(&mut self) -> Result<()> {
        let name = self.new_name("buffer", |parser, name| parser.find_buffer(name).is_some())?;
        let mut buffer = Buffer { name: name.to_owned(), ..Buffer::default_framebuffer()? };
        let (mut extent, mut has_type) = ([None; 3], false);
        let position = |names: [&str; 3], word| names.iter().position(|&name| name == word);
        loop {
            if self.words.accept("FORMAT") || self.words.accept("DATA_TYPE") {
                (buffer.element, has_type) = (self.element()?, true);
            } else if let Some(last_axis) =
                self.words.take_if(|word| position(["DIM_1D", "DIM_2D", "DIM_3D"], word))
            {
                buffer.dimensions = last_axis as u32 + 1;
            } else if let Some(axis) =
                self.words.take_if(|word| position(["WIDTH", "HEIGHT", "DEPTH"], word))
            {
                extent[axis] = Some(self.words.positive()?);
            } else if !self.image_option(&mut buffer)? {
                break;
            }
        }
        if !has_type || extent[0].is_none() || (buffer.dimensions == 3 && extent[2].is_none()) {
            return Err(Error::invalid(format!("the image `{name}` lacks its type or its size")));
        }
        buffer.set_extent(extent.map(|side| side.unwrap_or(1)))?;
        let texels = buffer.count();
        self.initializer(&mut buffer)?;
        if buffer.count() != texels {
            let given = buffer.count();
            return Err(Error::invalid(format!(
                "`{name}` has {texels} texels but data for {given}"
            )));
        }
        self.script.add_buffer(buffer);
        Ok(())
    }

    fn initializer(&mut self, buffer: &mut Buffer) -> Result<()> {
        let numbers = buffer.count() * buffer.element.fields.len();
        if self.words.accept("DATA") {
            buffer.bytes = read_data(&mut self.words, &buffer.element, true)?;
        } else if self.words.accept("FILL") {
            let one = std::iter::repeat_n(self.words.number()?, buffer.element.fields.len());
            buffer.bytes = buffer.element.encode(one).repeat(buffer.count());
        } else if self.words.accept("SERIES_FROM") {
            let mut current = self.words.number()?;
            self.words.expect("INC_BY")?;
            let step = self.words.number()?;
            buffer.bytes = buffer.element.encode((0..numbers).map(|_| {
                let number = current;
                current = current.plus(step);
                number
            }));
        } else if self.words.accept("FILE") {
            let kind = self.words.take_if(|w| ["TEXT", "BINARY", "PNG"].contains(&w).then_some(w));
            let name = self.words.word("a file name")?;
            let in_file = |cause: String| Error::invalid(format!("{name}: {cause}"));
            match kind {
                Some("TEXT") => {
                    let text = self.read_text_file(name)?;
                    let data = read_data(&mut Words::new(&text, 1), &buffer.element, false);
                    buffer.bytes = data.map_err(|error| in_file(error.to_string()))?;
                }
                Some("BINARY") => buffer.bytes = self.read_file(name)?,
                _ => load_png(buffer, &self.read_file(name)?).map_err(in_file)?,
            }
        }
        Ok(())
    }
}

/// Whatever the file's own colour type, the buffer gets four bytes a pixel, red first.
fn load_png(buffer: &mut Buffer, file: &[u8]) -> std::result::Result<(), String> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::STRIP_16 | png::Transformations::ALPHA);
    let mut reader = decoder.read_info().map_err(|cause| cause.to_string())?;
    if buffer.element.stride != 4 {
        return Err("a PNG image needs a format of four bytes".to_owned());
    }
    let (width, height) = reader.info().size();
    buffer.set_extent([width, height, 1]).map_err(|error| error.message)?;
    let mut pixels = vec![0; buffer.bytes.len()];
    let frame = reader.next_frame(&mut pixels).map_err(|cause| cause.to_string())?;
    let source = pixels.chunks_exact(frame.color_type.samples());
    for (texel, pixel) in buffer.bytes.chunks_exact_mut(4).zip(source) {
        match *pixel {
            [grey, alpha] => texel.copy_from_slice(&[grey, grey, grey, alpha]),
            _ => texel[..pixel.len()].copy_from_slice(pixel),
        }
    }
    Ok(())
}
