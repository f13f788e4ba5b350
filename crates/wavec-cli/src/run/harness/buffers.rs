//! The bytes of buffers and push constants, from `--buffer` and `--uniform`.

use anyhow::{Context, Result, ensure};
use wavec_driver::{Descriptor, Driver};
use wavec_isa::format::{NumFormat, VulkanFormat};
use wavec_script::BufferContents;

use super::Plan;
use crate::declarations::{Block, Member, Scalar};
use crate::input::read_file;

const MAX_BUFFER_MIB: u64 = 256;

pub struct Buffer {
    pub name: String,
    pub members: Vec<String>,
    pub bytes: Vec<u8>,
    /// The type that it is printed in.
    scalar: Scalar,
    texel_format: Option<VulkanFormat>,
}

fn values(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split([',', ' ']).filter(|text| !text.is_empty())
}

fn file_bytes(given: &str) -> Option<Result<Vec<u8>>> {
    given.strip_prefix('@').map(|path| read_file(path.as_ref()).with_context(|| path.to_owned()))
}

/// In a block of mixed types each value is a 32-bit word, and its spelling tells its type.
fn value_bits(text: &str, scalar: Option<Scalar>) -> Result<u64> {
    match scalar {
        Some(scalar) => scalar.parse(text),
        None => Scalar::Uint(32)
            .parse(text)
            .or_else(|_| Scalar::Int(32).parse(text))
            .or_else(|_| Scalar::Float(32).parse(text)),
    }
}

impl Buffer {
    /// `size` gives the least size with or without a file, which stands for any runtime array.
    fn new(
        name: String,
        scalar: Option<Scalar>,
        given: Option<&String>,
        size: impl Fn(bool) -> u64,
    ) -> Result<Self> {
        let printed = scalar.unwrap_or(Scalar::Uint(32));
        let mut buffer = Self {
            name,
            members: Vec::new(),
            bytes: Vec::new(),
            scalar: printed,
            texel_format: None,
        };
        let (given, width) = (given.map_or("", String::as_str), printed.bytes() as usize);
        let mut fill = || {
            buffer.bytes = file_bytes(given).unwrap_or_else(|| {
                let bits = values(given)
                    .map(|text| value_bits(text, scalar))
                    .collect::<Result<Vec<_>>>()?;
                Ok(bits
                    .into_iter()
                    .flat_map(|bits| bits.to_le_bytes().into_iter().take(width))
                    .collect())
            })?;
            anyhow::Ok(())
        };
        fill().with_context(|| format!("buffer `{}`", buffer.name))?;
        buffer.grow(size(given.starts_with('@')).max(buffer.bytes.len() as u64).max(1))?;
        Ok(buffer)
    }

    fn grow(&mut self, bytes: u64) -> Result<()> {
        ensure!(
            bytes <= MAX_BUFFER_MIB << 20,
            "`{}` would be larger than the limit of {MAX_BUFFER_MIB} MiB",
            self.name
        );
        let whole = bytes.next_multiple_of(self.scalar.bytes().max(4).into());
        self.bytes.resize(self.bytes.len().max(whole as usize), 0);
        Ok(())
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.grow(offset.saturating_add(bytes.len() as u64))?;
        self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn set(&mut self, member: Member, given: &str) -> Result<()> {
        if let Some(bytes) = file_bytes(given) {
            return self.write(member.offset, &bytes?);
        }
        let count = values(given).count();
        let scalars = member.scalars(count);
        ensure!(scalars.len() == count, "{count} values are more than its {}", scalars.len());
        for ((offset, scalar), text) in scalars.into_iter().zip(values(given)) {
            // A boolean lies in memory as an integer.
            let may_be_boolean = matches!(scalar, Scalar::Uint(32) | Scalar::Int(32));
            let truth = || Scalar::Bool.parse(text).ok().filter(|_| may_be_boolean);
            let bits = scalar.parse(text).or_else(|error| truth().ok_or(error))?;
            self.write(offset, &bits.to_le_bytes()[..scalar.bytes() as usize])?;
        }
        Ok(())
    }

    pub fn upload(&self, driver: &mut Driver) -> wavec_driver::Result<Descriptor> {
        driver.check_room(self.bytes.len() as u64)?;
        let buffer = driver.create_buffer(&self.bytes);
        Ok(self
            .texel_format
            .map_or(Descriptor::Buffer(buffer), |format| Descriptor::TexelBuffer(buffer, format)))
    }

    pub fn contents(&self, bytes: &[u8], is_storage: bool) -> Option<BufferContents> {
        let scalar = if self.scalar == Scalar::Bool { Scalar::Uint(32) } else { self.scalar };
        let mut contents =
            BufferContents::numbers(self.name.clone(), bytes.to_vec(), &scalar.to_string())?;
        contents.is_storage = is_storage;
        Some(contents)
    }
}

impl Plan<'_> {
    /// The buffer at (set, binding), or the push constants.
    pub(super) fn buffer(&mut self, place: Option<(u32, u32)>) -> Result<Buffer> {
        let largest = |length| {
            self.modules
                .iter()
                .filter_map(|module| module.block(place, length))
                .max_by_key(|block| block.bytes)
        };
        let Block { names, scalar, bytes } =
            largest(self.array_length).with_context(|| match place {
                Some((set, binding)) => format!("set {set}, binding {binding} has no layout"),
                None => "the push constants have no layout".into(),
            })?;
        let with_file =
            largest(0).filter(|_| self.args.length.is_none()).map_or(bytes, |block| block.bytes);
        let (name, names) = self.name("buffer", place, names);
        let given = self.given("buffer", &self.args.buffers, &names).pop();
        let mut buffer =
            Buffer::new(name, scalar, given, |has_file| if has_file { with_file } else { bytes })?;

        buffer.members =
            self.modules.iter().flat_map(|module| module.member_names(place)).collect();
        if given.is_none() && names.iter().any(|name| name == "Shadertoy") {
            let ([width, height], mut modules) = (self.size, self.modules.iter());
            if let Some(member) = modules.find_map(|it| it.member(place, &names, "iResolution")) {
                buffer.set(member, &format!("{width},{height},1"))?;
            }
        }
        let others = self
            .args
            .buffers
            .iter()
            .filter(|(key, _)| !names.contains(key))
            .map(|it| ("buffer", it));
        for (flag, (path, given)) in
            others.chain(self.args.uniforms.iter().map(|it| ("member", it)))
        {
            if let Some(member) =
                self.modules.iter().find_map(|module| module.member(place, &names, path))
            {
                self.used.insert((flag, path));
                buffer.set(member, given).with_context(|| format!("member `{path}`"))?;
            }
        }
        Ok(buffer)
    }

    pub(super) fn texel_buffer(&mut self, place: (u32, u32)) -> Result<Buffer> {
        let image = self.image(place)?;
        let (name, names) = self.name("buffer", Some(place), Vec::from_iter(image.name.clone()));
        let format = self.format(&names).or(image.format).unwrap_or(image.widest_format());
        let (_, bits) = format.channels()[0];
        let scalar = match format.num_format() {
            _ if format.is_packed() => Scalar::Uint(32),
            NumFormat::Float => Scalar::Float(bits.into()),
            NumFormat::Sint | NumFormat::Snorm => Scalar::Int(bits.into()),
            _ => Scalar::Uint(bits.into()),
        };
        let (given, bytes) = (
            self.given("buffer", &self.args.buffers, &names).pop(),
            self.array_length.saturating_mul(format.bytes() as u64),
        );
        let size = |has_file| if has_file && self.args.length.is_none() { 0 } else { bytes };
        Ok(Buffer { texel_format: Some(format), ..Buffer::new(name, Some(scalar), given, size)? })
    }
}
