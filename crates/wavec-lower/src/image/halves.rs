//! Texels that the texture unit converts from or to halves, two to a dword.
//!
//! The shader's own conversions then cancel against those made here.

use smallvec::SmallVec;
use wavec_ir::{Builder, ImageInfo, NumberKind, Op, Type, Value};
use wavec_isa::Feature;

use crate::lowering::Lowering;

impl Lowering<'_> {
    /// The texture unit follows no float mode.
    pub(super) fn moves_halves(&self, b: &Builder, info: ImageInfo) -> bool {
        self.target.gpu.has(Feature::D16)
            && info.kind == NumberKind::Float
            && !b.function.strict_floats
    }
}

/// A dword for each of `count` packed halves.
pub fn widen(b: &mut Builder, pairs: Value, count: usize) -> Value {
    let channels = (0..count).map(|channel| {
        let pair = b.extract(pairs, channel / 2);
        let half = b.half(pair, channel % 2);
        b.convert(Op::FToF, Type::B32, half)
    });
    let channels: SmallVec<[Value; 4]> = channels.collect();
    b.vec(&channels)
}

/// Whether each channel is exactly a half, and one at least has been converted from it.
pub fn is_widened(b: &mut Builder, texel: Value) -> bool {
    let mut converts = false;
    let fits = (0..b.ty(texel).dword_count()).all(|channel| {
        let channel = b.extract(texel, channel);
        let inst = b.function[channel];
        converts |= inst.op == Op::FToF;
        match inst.op {
            Op::FToF => b.ty(inst.args[0]) == Type::B16,
            Op::Const => {
                let half = b.convert(Op::FToF, Type::B16, channel);
                b.convert(Op::FToF, Type::B32, half) == channel
            }
            op => op == Op::Undef,
        }
    });
    fits && converts
}

/// The channels of a texel that [`is_widened`], as packed halves.
pub fn narrow(b: &mut Builder, texel: Value) -> Value {
    let count = b.ty(texel).dword_count();
    let pairs = (0..count).step_by(2).map(|first| {
        let [low, high] = [first, first + 1].map(|channel| {
            if channel == count {
                return b.undef(Type::B16);
            }
            let channel = b.extract(texel, channel);
            b.convert(Op::FToF, Type::B16, channel)
        });
        b.pack_halves(low, high)
    });
    let pairs: SmallVec<[Value; 2]> = pairs.collect();
    b.vec(&pairs)
}
