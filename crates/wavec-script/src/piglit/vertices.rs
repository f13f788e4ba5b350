//! Where vertex inputs come from: `[vertex data]`, the corners of a rectangle, and current values.

use std::collections::BTreeMap;

use wavec::opengl::{Attribute, ScalarType};
use wavec::{Format, VertexAttribute, VertexBinding, VertexInput};

use super::Runner;
use super::line::Line;
use super::uniforms::{parse_type, split_index};
use crate::{Error, Result};

/// The name, the bits and the end of the format's name, for each type of data.
const DATA_TYPES: [(&str, u32, &str); 9] = [
    ("half", 16, "SFLOAT"),
    ("float", 32, "SFLOAT"),
    ("double", 64, "SFLOAT"),
    ("byte", 8, "SINT"),
    ("ubyte", 8, "UINT"),
    ("short", 16, "SINT"),
    ("ushort", 16, "UINT"),
    ("int", 32, "SINT"),
    ("uint", 32, "UINT"),
];

/// The values of one vector, or of one column of a matrix, for each vertex.
#[derive(Clone)]
pub struct Column {
    /// A name, or a location.
    name: String,
    element: u32,
    matrix_column: u32,
    bits: u32,
    number: &'static str,
    components: u32,
    values: Vec<u64>,
}

pub struct Vertices {
    columns: Vec<Column>,
    /// `None` without a `[vertex data]` section.
    pub rows: Option<u32>,
    /// What an input without an array reads, by name.
    current: BTreeMap<String, Column>,
}

impl Column {
    pub fn floats(name: &str, components: u32, values: &[f32]) -> Self {
        let values = values.iter().map(|value| value.to_bits().into()).collect();
        let (name, bits, number) = (name.into(), 32, "SFLOAT");
        Self { name, element: 0, matrix_column: 0, bits, number, components, values }
    }

    /// `NAME[ELEMENT]/DATA_TYPE/GLSL_TYPE/COLUMN`, where a count may stand for the GLSL type.
    fn parse(heading: &str) -> Option<Self> {
        let mut parts = heading.split('/');
        let ((name, element), data, ty) =
            (split_index(parts.next()?), parts.next()?, parts.next()?);
        let (_, bits, number) = DATA_TYPES.into_iter().find(|known| known.0 == data)?;
        let components = ty.parse().ok().or(parse_type(ty).map(|ty| ty.rows))?;
        let matrix_column = parts.next().map_or(Some(0), |column| column.parse().ok())?;
        let (name, values) = (name.into(), Vec::new());
        let column = Self { name, element, matrix_column, bits, number, components, values };
        (1..=4).contains(&components).then_some(column)
    }

    /// The input that it feeds, and the location within that.
    fn target<'a>(&self, attributes: &'a [Attribute]) -> Option<(&'a Attribute, u32)> {
        attributes.iter().find_map(|attribute| {
            let Attribute { ty, length, .. } = attribute;
            let first = match self.name.parse::<u32>() {
                Ok(location) => location.checked_sub(attribute.api_location)?,
                Err(_) => (attribute.name == self.name).then_some(0)?,
            };
            let column = u64::from(first)
                + u64::from(self.element) * u64::from(ty.columns)
                + u64::from(self.matrix_column);
            let fits = column < u64::from(length * ty.columns);
            fits.then(|| (attribute, attribute.location + column as u32 * ty.column_locations()))
        })
    }

    /// The format and the bytes of each element, which OpenGL converts for an input of floats.
    fn encode(&self, input: &Attribute) -> Option<(Format, usize, Vec<u8>)> {
        let narrows = (self.bits, input.ty.bits, input.ty.scalar) == (64, 32, ScalarType::Float);
        let bits = if narrows { 32 } else { self.bits };
        let channels = "RGBA".chars().take(self.components as usize);
        let channels: String = channels.map(|channel| format!("{channel}{bits}")).collect();
        let format = Format::from_name(&format!("{channels}_{}", self.number))?;
        let (size, mut bytes) = (bits as usize / 8, Vec::new());
        let stride = (size * self.components as usize).next_multiple_of(4);
        for (row, values) in self.values.chunks(self.components as usize).enumerate() {
            for &value in values {
                let value =
                    if narrows { (f64::from_bits(value) as f32).to_bits().into() } else { value };
                bytes.extend(&value.to_le_bytes()[..size]);
            }
            bytes.resize((row + 1) * stride, 0);
        }
        Some((format, stride, bytes))
    }
}

impl Vertices {
    pub fn parse(lines: &[Line<'_>]) -> Result<Self> {
        let current = [("gl_Color", [1.0; 4]), ("gl_Normal", [0.0, 0.0, 1.0, 1.0])];
        let current = current.map(|(name, value)| (name.into(), Column::floats(name, 4, &value)));
        let mut vertices = Self { columns: Vec::new(), rows: None, current: current.into() };
        let Some((&(mut heading), rows)) = lines.split_first() else { return Ok(vertices) };
        while heading.peek().is_some() {
            vertices
                .columns
                .push(heading.take("a column such as `name/float/vec2`", Column::parse)?);
        }
        for &(mut row) in rows {
            for column in &mut vertices.columns {
                for _ in 0..column.components {
                    column.values.push(row.bits(column.number == "SFLOAT", column.bits)?);
                }
            }
        }
        vertices.rows = Some(rows.len() as u32);
        Ok(vertices)
    }

    /// The state and the contents of each vertex buffer. The first of `own`, the section's columns
    /// and the current values that feeds a location holds.
    pub fn input(&self, own: &[Column], attributes: &[Attribute]) -> (VertexInput, Vec<Vec<u8>>) {
        let (mut input, mut buffers) = (VertexInput::default(), Vec::new());
        let arrays = own.iter().chain(&self.columns).map(|column| (column, true));
        for (column, is_array) in arrays.chain(self.current.values().map(|column| (column, false)))
        {
            let Some((attribute, location)) = column.target(attributes) else { continue };
            let is_new = input.attributes.iter().all(|known| known.location != location);
            let Some((format, stride, bytes)) = column.encode(attribute).filter(|_| is_new) else {
                continue;
            };
            let binding = buffers.len() as u32;
            input
                .bindings
                .push(VertexBinding::per_vertex(binding, if is_array { stride as u32 } else { 0 }));
            input.attributes.push(VertexAttribute::new(location, binding, format, 0));
            buffers.push(bytes);
        }
        (input, buffers)
    }
}

impl Runner<'_> {
    pub(super) fn set_current_attribute(&mut self, mut line: Line<'_>) -> Result<()> {
        let column = if line.accept("color") {
            Column::floats("gl_Color", 4, &line.floats::<4>()?)
        } else if line.accept("texcoord") {
            Column::floats(&format!("gl_MultiTexCoord{}", line.index(8)?), 4, &line.floats::<4>()?)
        } else {
            line.expect("vertex attrib handle")?;
            let name = line.word("the name of a vertex input")?;
            let handle = self.textures.handle(line.unsigned()?)?;
            let values = vec![handle & u64::from(u32::MAX), handle >> 32];
            let column = Column { number: "UINT", values, ..Column::floats(name, 2, &[]) };
            if column.target(&self.program()?.attributes).is_none() {
                return Err(Error::invalid(format!("there is no vertex input `{name}`")));
            }
            column
        };
        self.vertices.current.insert(column.name.clone(), column);
        Ok(())
    }
}
