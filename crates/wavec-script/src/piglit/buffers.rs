//! Storage buffers, and the buffers of atomic counters and of transform feedback.

use std::collections::BTreeMap;

use wavec_driver::{Buffer, Driver};

use super::Runner;
use super::line::Line;
use crate::script::MAX_BUFFER_BYTES;
use crate::script::layout::Element;
use crate::{BufferContents, Error, Result};

/// The types of the numbers in a buffer: whether each is a float or signed, and its bits.
pub const SCALARS: [(&str, (bool, bool, u32)); 6] = [
    ("float", (true, true, 32)),
    ("double", (true, true, 64)),
    ("int", (false, true, 32)),
    ("uint", (false, false, 32)),
    ("int64", (false, true, 64)),
    ("uint64", (false, false, 64)),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Storage,
    Counters,
    Feedback,
}

/// By binding point.
#[derive(Default)]
pub struct Buffers(BTreeMap<(Target, u32), Buffer>);

impl Target {
    fn name(self) -> &'static str {
        match self {
            Self::Storage => "ssbo",
            Self::Counters => "counters",
            Self::Feedback => "xfb",
        }
    }
}

impl Buffers {
    pub fn get(&self, target: Target, binding: u32) -> Option<Buffer> {
        self.0.get(&(target, binding)).copied()
    }

    pub fn all(&self, target: Target) -> impl Iterator<Item = (u32, Buffer)> {
        self.0.range((target, 0)..=(target, u32::MAX)).map(|(key, &buffer)| (key.1, buffer))
    }

    /// The place of one number.
    pub fn part(&self, target: Target, binding: u32, offset: u64, bits: u32) -> Result<Buffer> {
        let name = target.name();
        let buffer = self.get(target, binding);
        let buffer = buffer
            .ok_or_else(|| Error::invalid(format!("there is no buffer `{name}{binding}`")))?;
        let size = u64::from(bits / 8);
        let part = buffer.slice(offset, Some(size)).ok().filter(|part| part.size == size);
        part.ok_or_else(|| {
            Error::invalid(format!("byte {offset} is past the end of `{name}{binding}`"))
        })
    }

    pub fn contents(&self, driver: &Driver) -> Result<Vec<BufferContents>> {
        let Some(element) = Element::of_format("R32_UINT") else { return Ok(Vec::new()) };
        let read = |(&(target, binding), &buffer): (&(Target, u32), &Buffer)| {
            Ok(BufferContents {
                name: format!("{}{binding}", target.name()),
                bytes: driver.read_buffer(buffer)?.to_vec(),
                is_storage: target == Target::Storage,
                element: element.clone(),
                size: [(buffer.size / 4) as u32, 1],
            })
        };
        self.0.iter().map(read).collect()
    }
}

impl Runner<'_> {
    pub(super) fn buffer_command(&mut self, mut line: Line<'_>) -> Result<()> {
        let counters = |count: u32| 4 * u64::from(count);
        if line.accept("atomic counters") {
            self.create_buffer(Target::Counters, 0, counters(line.unsigned()?))
        } else if line.accept("atomic counter buffer") {
            self.create_buffer(Target::Counters, line.index(16)? as u32, counters(line.unsigned()?))
        } else if line.accept("atomic counter") {
            let [binding, index, value] = line.unsigneds()?;
            self.write(
                self.buffers.part(Target::Counters, binding, counters(index), 32)?,
                value.into(),
            )
        } else if line.accept("xfb buffer object") {
            self.create_buffer(Target::Feedback, line.index(4)? as u32, line.unsigned()?.into())
        } else {
            line.expect("ssbo")?;
            let binding = line.unsigned()?;
            if !line.accept("subdata") {
                return self.create_buffer(Target::Storage, binding, line.unsigned()?.into());
            }
            let (is_float, _, bits) = line.choice(&SCALARS)?;
            let part =
                self.buffers.part(Target::Storage, binding, line.unsigned()?.into(), bits)?;
            self.write(part, line.bits(is_float, bits)?)
        }
    }

    fn create_buffer(&mut self, target: Target, binding: u32, bytes: u64) -> Result<()> {
        if bytes > MAX_BUFFER_BYTES {
            return Err(Error::invalid("a buffer is limited to 256 MiB"));
        }
        self.driver.check_room(bytes)?;
        let buffer = self.driver.create_buffer(&vec![0; bytes as usize]);
        let replaced = self.buffers.0.insert((target, binding), buffer);
        Ok(replaced.map_or(Ok(()), |replaced| self.driver.destroy_buffer(replaced))?)
    }

    fn write(&mut self, part: Buffer, bits: u64) -> Result<()> {
        Ok(self
            .driver
            .device
            .memory
            .write(part.address, &bits.to_le_bytes()[..part.size as usize])?)
    }
}
