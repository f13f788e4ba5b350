//! Textures, images and the framebuffer.

use super::arithmetic::Kind;
use super::body::Instruction;
use super::error::{Result, invalid, require, unsupported};
use super::opcode::{Lookup, Opcode};
use super::operand::{ALL_CHANNELS, File, Operand};
use super::resources::{Handle, Use, single};
use super::semantic::Name;
use super::target::Target;
use super::{Channels, Translator};
use wavec_ir::slots::FRAMEBUFFER;
use wavec_ir::{
    Dim, Flags, ImageAction as Action, ImageInfo, ImageOperands, Op, ResourceKind, Stage,
    SystemValueKind, Type, Value,
};

const W: u8 = 0b1000;

/// An image operation in the making.
struct Operation {
    target: Target,
    info: ImageInfo,
    operands: ImageOperands,
    flags: Flags,
}

fn first_channels(count: usize) -> u8 {
    (1 << count) - 1
}

impl Translator<'_> {
    fn begin(&mut self, handle: Handle, target: Target, action: Action) -> Operation {
        let access = match action {
            Action::Store => Use::Write,
            Action::Atomic => Use::Both,
            _ => Use::Read,
        };
        let image = Some(self.descriptor(Op::ImageDescriptor, handle, access));
        let (Target { dim, arrayed, multisampled, .. }, object) = (target, handle.object);
        Operation {
            target,
            info: ImageInfo { action, dim, arrayed, multisampled, object, ..ImageInfo::default() },
            operands: ImageOperands { image, ..ImageOperands::default() },
            flags: handle.flags,
        }
    }

    /// The `count` dwords of a read, followed by zeros.
    fn finish(&mut self, operation: &Operation, count: usize) -> Channels {
        let Operation { info, operands, flags, .. } = operation;
        let data = self.b.image(Type::dwords(count), *info, operands, *flags);
        [0, 1, 2, 3]
            .map(|dword| if dword < count { self.b.extract(data, dword) } else { self.b.u32(0) })
    }

    /// The size in XYZ, and in W what `last` asks for.
    fn query(&mut self, mut operation: Operation, mask: u8, last: Action) -> Channels {
        let target = operation.target;
        operation.flags |= Flags::INVARIANT;
        let mut values = self.finish(&operation, target.axes() + usize::from(target.arrayed));
        if mask & W != 0 && target.dim != Dim::Buffer {
            (operation.info.action, operation.operands.lod) = (last, None);
            values[3] = self.finish(&operation, 1)[0];
        }
        values
    }

    /// Integer coordinates. W is the sample, or else the level if there is one.
    fn address(
        &mut self,
        operation: &mut Operation,
        source: &Operand,
        has_level: bool,
    ) -> Result<()> {
        let (target, operands) = (operation.target, &mut operation.operands);
        // The faces of a cube are layers.
        let (axes, is_layered) = (target.axes(), target.arrayed || target.dim == Dim::Cube);
        let has_last = target.multisampled || has_level;
        let mask = first_channels(axes + usize::from(is_layered)) | if has_last { W } else { 0 };
        let values = self.read(source, mask, Kind::Integer)?;
        operands.coordinates = values[..axes].into();
        operands.layer = is_layered.then(|| values[axes]);
        *(if target.multisampled { &mut operands.sample } else { &mut operands.lod }) =
            has_last.then_some(values[3]);
        Ok(())
    }

    pub(super) fn texture(
        &mut self,
        instruction: &Instruction,
        lookup: Lookup,
        operands: &[Operand],
    ) -> Result<Channels> {
        let (named, offsets) = operands.split_at(1 + instruction.opcode.operands().1);
        let ([destination, sources @ .., unit], Some(target)) = (named, instruction.target) else {
            return Err(invalid(instruction.at, "a texture and its target are missing"));
        };
        let action = match lookup {
            Lookup::Gather => Action::Gather,
            Lookup::Fetch | Lookup::FetchLevelZero => Action::Fetch,
            Lookup::Size => Action::QuerySize,
            Lookup::Samples => Action::QuerySamples,
            Lookup::Lod => Action::QueryLod,
            _ => Action::Sample,
        };
        let suits = match action {
            Action::QuerySize => true,
            Action::QuerySamples => target.dim != Dim::Buffer,
            Action::Fetch => target.dim != Dim::Cube && !target.shadow,
            _ if target.multisampled => false,
            Action::Gather => target.axes() == 2,
            _ => target.dim != Dim::Buffer,
        };
        require(suits, instruction.at, "this opcode does not go with this target")?;
        let takes_offset = matches!(action, Action::Sample | Action::Gather | Action::Fetch);
        let offsets_fit = match offsets.len() {
            0 => true,
            1 => takes_offset && target.dim != Dim::Cube,
            count => count == 4 && action == Action::Gather && target.dim != Dim::Cube,
        };
        require(
            offsets_fit,
            instruction.at,
            "these offsets do not go with this opcode and target",
        )?;

        let handle = self.image_handle(unit, File::Sampler, target)?;
        let mut operation = self.begin(handle, target, action);
        operation.flags |= Flags::INVARIANT;
        if unit.file == File::Sampler
            && let Some(view) = self.header.get(File::SamplerView, unit.index.constant as u32)
        {
            operation.info.kind = view.kind;
        }
        let has_levels = !target.multisampled && !matches!(target.dim, Dim::Buffer | Dim::Rect);
        match action {
            Action::QuerySamples => return Ok(self.finish(&operation, 1)),
            Action::QuerySize => {
                if has_levels {
                    operation.operands.lod = Some(self.read_x(&sources[0], Kind::Integer)?);
                }
                return Ok(self.query(operation, destination.mask, Action::QueryLevels));
            }
            Action::Fetch => {
                self.address(&mut operation, &sources[0], has_levels && lookup == Lookup::Fetch)?
            }
            _ => {
                let sampler = self.descriptor(Op::SamplerDescriptor, handle, Use::Read);
                operation.operands.sampler = Some(sampler);
                self.sampling_operands(&mut operation, lookup, sources)?;
            }
        }
        if action == Action::Gather && !target.shadow {
            let component = match &sources[1] {
                // For some drivers Mesa puts it in the sampler's swizzle.
                none if none.file == File::Null => unit.swizzle[0].into(),
                component => self.read_constant(component)?,
            };
            require(component < 4, sources[1].at, "a gather's component is 0, 1, 2 or 3")?;
            operation.info.gather_component = component as u8;
        }
        let count = if action == Action::QueryLod { 2 } else { 4 };
        let mut values = [Value::NONE; 4];
        for place in 0..offsets.len().max(1) {
            if let Some(offset) = offsets.get(place) {
                let steps = self.read(offset, first_channels(target.axes()), Kind::Integer)?;
                operation.operands.offset = steps[..target.axes()].into();
            }
            let texels = self.finish(&operation, count);
            match offsets.len() {
                // Each of four offsets has a gather of its own, which gives its own texel last.
                4 => values[place] = texels[3],
                _ => values = texels,
            }
        }
        Ok(values)
    }

    /// The first source holds the coordinates, the layer and, from Z on, the reference.
    fn sampling_operands(
        &mut self,
        operation: &mut Operation,
        lookup: Lookup,
        sources: &[Operand],
    ) -> Result<()> {
        use Lookup::*;
        let (target, at) = (operation.target, self.b.position);
        let axes = if target.dim == Dim::Cube { 3 } else { target.axes() };
        let is_layered = target.arrayed && lookup != Lod;
        let is_compared = target.shadow && lookup != Lod;
        let mut used = axes + usize::from(is_layered);
        let reference = used.max(2);
        let mut mask = first_channels(used);
        if is_compared {
            (used, mask) = (reference + 1, (mask | 1 << reference) & ALL_CHANNELS);
        }
        let room = match lookup {
            Projected | Biased | AtLevel => 3,
            Plain2 | Biased2 | AtLevel2 | Gather => 5,
            _ => 4,
        };
        require(used <= room, at, "the operands of this target do not fit this opcode")?;
        let mut values =
            self.read(&sources[0], mask | if room == 3 { W } else { 0 }, Kind::Float)?;
        let operands = &mut operation.operands;
        operands.layer = is_layered.then(|| values[axes]);
        if lookup == Projected {
            let scale = self.b.float_op(Op::FRcp, &values[3..]);
            for channel in (0..axes).chain(is_compared.then_some(reference)) {
                values[channel] = self.b.fmul(values[channel], scale);
            }
        }
        operands.coordinates = values[..axes].into();
        if is_compared {
            let place = usize::from(matches!(lookup, Biased2 | AtLevel2));
            operands.reference = Some(match values.get(reference) {
                Some(&reference) => reference,
                None => self.read(&sources[1], 1 << place, Kind::Float)?[place],
            });
        }
        match lookup {
            Biased => operands.bias = Some(values[3]),
            AtLevel => operands.lod = Some(values[3]),
            Biased2 => operands.bias = Some(self.read_x(&sources[1], Kind::Float)?),
            AtLevel2 => operands.lod = Some(self.read_x(&sources[1], Kind::Float)?),
            WithGradients => {
                let mask = first_channels(axes);
                operands.gradient_x = self.read(&sources[1], mask, Kind::Float)?[..axes].into();
                operands.gradient_y = self.read(&sources[2], mask, Kind::Float)?[..axes].into();
            }
            _ => {}
        }
        // Elsewhere there are no derivatives, and the level is zero.
        let has_quads = self.header.stage == Stage::Fragment;
        require(has_quads || lookup != Lod, at, "only a fragment shader has derivatives")?;
        if has_quads && matches!(lookup, Plain | Plain2 | Projected | Biased | Biased2 | Lod) {
            operation.flags |= Flags::NEEDS_QUADS;
        }
        Ok(())
    }

    /// `LOAD`, `STORE`, `RESQ` or an atomic, of which `mask` names the results that are needed.
    pub(super) fn access_image(
        &mut self,
        instruction: &Instruction,
        mask: u8,
        image: &Operand,
        sources: &[Operand],
    ) -> Result<Channels> {
        let declared = self.header.get(File::Image, image.index.constant as u32);
        let declared =
            declared.filter(|_| image.file == File::Image && image.index.indirect.is_none());
        // Mesa leaves the target out where it is a buffer.
        let target = instruction.target.or(declared.and_then(|image| image.target));
        let target = target.unwrap_or(Target::BUFFER);
        let action = match instruction.opcode {
            Opcode::Load => Action::Load,
            Opcode::Store => Action::Store,
            Opcode::Atomic(_) => Action::Atomic,
            _ => Action::QuerySize,
        };
        let handle = self.image_handle(image, File::Image, target)?;
        let mut operation = self.begin(handle, target, action);
        let Some((address, data)) = sources.split_first() else {
            return Ok(self.query(operation, mask, Action::QuerySamples));
        };
        operation.flags |= instruction.qualifiers;
        self.address(&mut operation, address, false)?;
        Ok(match instruction.opcode {
            Opcode::Atomic(atomic) => {
                operation.info.atomic = atomic;
                operation.operands.data = self.atomic_data(atomic, data)?;
                [self.finish(&operation, 1)[0]; 4]
            }
            Opcode::Store => {
                let texel = self.read(&data[0], ALL_CHANNELS, Kind::Float)?;
                operation.operands.data.push(self.b.vec(&texel));
                self.finish(&operation, 0)
            }
            _ if image.file == File::Image => {
                let texel = self.finish(&operation, 4);
                image.swizzle.map(|channel| texel[usize::from(channel)])
            }
            _ => self.finish(&operation, 4),
        })
    }

    /// The colour that the pixel, or the sample, had before this invocation.
    pub(super) fn fetch_framebuffer(&mut self, output: &Operand) -> Result<Channels> {
        let is_direct = output.file == File::Output && output.index.indirect.is_none();
        require(is_direct, output.at, "FBFETCH takes an output")?;
        let port = self.declaration(output.at, File::Output, output.index.constant)?;
        require(port.name == Name::Color, output.at, "FBFETCH takes a COLOR output")?;
        if port.name_index != 0 {
            return Err(unsupported(output.at, "FBFETCH from a colour buffer other than 0"));
        }
        let inferred = self.interface.declares_sample_shading;
        let multisampled = self.request.samples.map_or(inferred, |samples| samples > 1);
        let target = Target { multisampled, ..Target::plain(Dim::Subpass) };
        let zero = self.b.u32(0);
        let handle =
            self.handle(single(FRAMEBUFFER, 0, ResourceKind::InputAttachment, target), zero)?;
        let mut operation = self.begin(handle, target, Action::Load);
        operation.flags |= Flags::INVARIANT;
        if multisampled {
            operation.operands.sample = Some(self.system(SystemValueKind::SampleId, 0));
            self.interface.runs_per_sample = true;
        }
        let texel = self.finish(&operation, 4);
        Ok(output.swizzle.map(|channel| texel[usize::from(channel)]))
    }
}
