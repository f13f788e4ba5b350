//! Image instructions. An intrinsic's name and operands follow from the parts of the opcode.

use wavec_ir::{MachineImage, Value};
use wavec_isa::{Atomic, Dim, ImageKind, ImageOp, ImageParts, Op as Instruction};

use super::Translator;
use super::buffer::texel_type;
use crate::operand::{F16, F32, I32, Operand, Ty, flag, int};

/// In the order of [`Dim`].
const DIMENSIONS: [&str; 8] =
    ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"];

/// In the order that a name has them.
const SUFFIXES: [(ImageParts, &str); 7] = [
    (ImageParts::COMPARE, ".c"),
    (ImageParts::BIAS, ".b"),
    (ImageParts::GRADIENTS, ".d"),
    (ImageParts::LOD, ".l"),
    (ImageParts::ZERO_LOD, ".lz"),
    (ImageParts::MIN_LOD, ".cl"),
    (ImageParts::OFFSET, ".o"),
];

/// The operands of any image intrinsic, in its order.
struct Arguments {
    /// Of a store or an atomic.
    data: Vec<Operand>,
    /// An atomic has none.
    channel_mask: Option<Operand>,
    /// Offset, bias, comparison value, gradients, coordinates, and the level or the lowest level.
    address: Vec<Operand>,
    image: Operand,
    /// With whether coordinates count texels.
    sampler: Option<[Operand; 2]>,
    is_sparse: bool,
    cache_policy: Operand,
}

impl Arguments {
    fn operands(self) -> Vec<Operand> {
        let mut operands = self.data;
        operands.extend(self.channel_mask.into_iter().chain(self.address).chain([self.image]));
        operands.extend(self.sampler.into_iter().flatten());
        operands.extend([int(self.is_sparse), self.cache_policy]);
        operands
    }

    /// `texel` is the type of the data, or else of the result.
    fn overloads(&self, op: ImageOp, texel: Ty) -> Vec<Ty> {
        let mut overloads = vec![texel];
        overloads.extend(
            op.parts.intersection(ImageParts::BIAS | ImageParts::GRADIENTS).iter().map(|_| F32),
        );
        overloads.extend([if op.has_sampler() { F32 } else { I32 }, self.image.ty]);
        overloads.extend(self.sampler.map(|[sampler, _]| sampler.ty));
        overloads
    }
}

fn name(op: ImageOp, dim: Dim) -> Option<String> {
    let stem = match op.kind {
        ImageKind::Load => "load",
        ImageKind::Store => "store",
        ImageKind::Sample => "sample",
        ImageKind::Gather => "gather4",
        ImageKind::GetLod => "getlod",
        ImageKind::Atomic(Atomic::Swap) => "atomic.swap",
        ImageKind::Atomic(Atomic::CompareSwap) => "atomic.cmpswap",
        ImageKind::Atomic(Atomic::Add) => "atomic.add",
        ImageKind::Atomic(Atomic::Sub) => "atomic.sub",
        ImageKind::Atomic(Atomic::SignedMin) => "atomic.smin",
        ImageKind::Atomic(Atomic::UnsignedMin) => "atomic.umin",
        ImageKind::Atomic(Atomic::SignedMax) => "atomic.smax",
        ImageKind::Atomic(Atomic::UnsignedMax) => "atomic.umax",
        ImageKind::Atomic(Atomic::And) => "atomic.and",
        ImageKind::Atomic(Atomic::Or) => "atomic.or",
        ImageKind::Atomic(Atomic::Xor) => "atomic.xor",
        ImageKind::Atomic(Atomic::Increment) => "atomic.inc",
        ImageKind::Atomic(Atomic::Decrement) => "atomic.dec",
        ImageKind::Atomic(Atomic::FloatAdd) => "atomic.add.flt",
        ImageKind::Atomic(Atomic::FloatMin) => "atomic.fmin",
        ImageKind::Atomic(Atomic::FloatMax) => "atomic.fmax",
        _ => return None,
    };
    let suffixes = SUFFIXES.iter().filter(|(part, _)| op.parts.contains(*part));
    let suffixes: String =
        suffixes.map(|&(_, suffix)| if op.has_sampler() { suffix } else { ".mip" }).collect();
    Some(format!("amdgcn.image.{stem}{suffixes}.{}", DIMENSIONS[dim as usize]))
}

impl Translator<'_> {
    pub(super) fn image(&mut self, value: Value) -> Option<Operand> {
        let (inst, sources) = (self.function[value], self.function.args(value));
        let image = MachineImage::from(inst.imm);
        let op = Instruction::ALL.get(usize::from(image.opcode))?.image()?;
        let name = name(op, Dim::ALL[usize::from(image.dim)])?;
        let is_atomic = matches!(op.kind, ImageKind::Atomic(_));
        let writes = is_atomic || op.kind == ImageKind::Store;

        let address = sources[1 + usize::from(writes || image.has_sampler)..].iter().enumerate();
        let address = address.map(|(index, &dword)| {
            let is_offset = index == 0 && op.parts.contains(ImageParts::OFFSET);
            self.get(dword, if image.has_sampler && !is_offset { F32 } else { I32 })
        });
        let arguments = Arguments {
            address: address.collect(),
            data: if writes { self.image_data(image, op.kind, sources[1]) } else { Vec::new() },
            channel_mask: (!is_atomic).then(|| int(image.channel_mask)),
            image: self.bits(sources[0]),
            sampler: image.has_sampler.then(|| [self.bits(sources[1]), flag(image.unnormalized)]),
            is_sparse: image.sparse,
            cache_policy: match is_atomic {
                true => self.atomic_policy(),
                false => int(self.cache_policy(inst.flags, !writes)),
            },
        };
        self.most_image_addresses = self.most_image_addresses.max(arguments.address.len());
        Some(match arguments.data.first() {
            Some(&Operand { ty, .. }) => {
                let result = if is_atomic { ty } else { Ty::Void };
                self.b.call(&name, &arguments.overloads(op, ty), result, &arguments.operands())
            }
            None => {
                let dwords = inst.ty.dword_count();
                let ty = if image.halves {
                    F16.times(2 * dwords)
                } else {
                    texel_type(dwords, image.sparse)
                };
                let overloads = arguments.overloads(op, ty);
                self.read(inst.flags, &name, &overloads, &arguments.operands())
            }
        })
    }

    fn image_data(&mut self, image: MachineImage, kind: ImageKind, data: Value) -> Vec<Operand> {
        let size = self.function[data].ty;
        match kind {
            ImageKind::Store if image.halves => {
                vec![self.get(data, F16.times(2 * size.dword_count()))]
            }
            ImageKind::Store => vec![self.get(data, F32.times(size.dword_count()))],
            ImageKind::Atomic(Atomic::CompareSwap) => {
                let (pair, ty) = (self.any(data), Ty::int(size.bits() / 2));
                vec![self.b.extract(pair, ty, 0), self.b.extract(pair, ty, 1)]
            }
            ImageKind::Atomic(Atomic::FloatAdd | Atomic::FloatMin | Atomic::FloatMax) => {
                vec![self.get(data, Ty::float(size.bits()))]
            }
            _ => vec![self.get(data, Ty::int(size.bits()))],
        }
    }
}
