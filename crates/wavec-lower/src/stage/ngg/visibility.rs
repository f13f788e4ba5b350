//! The tests that tell a triangle that covers no sample. In doubt a triangle stays, since the
//! hardware tests it again.
//!
//! Points on the screen count from the viewport's centre, in cells that have a sample midway.

use wavec_abi::{CULLING_WORDS, CullingTest};
use wavec_ir::{Builder, Compare, Flags, Op, Value};

/// Bit 0 of a vertex's planes: it has no place on the screen.
const BEHIND_EYE: u64 = 1;
/// Past this width plus height, rounding can swallow a triangle's area.
const MAX_EXTENT: f32 = 65536.0;

/// The draw's [`Culling`](wavec_abi::Culling) words.
#[derive(Clone, Copy)]
pub struct View(pub [Value; CULLING_WORDS]);

/// A vertex's X and Y on the screen, and a bit for each plane that it lies outside of.
pub type Projected = [Value; 3];

/// The tests rely on NaN failing each comparison, and on equal products cancelling.
fn exactly<T>(b: &mut Builder, emit: impl FnOnce(&mut Builder) -> T) -> T {
    b.float_flags = Flags::EXACT | Flags::PRESERVE_SPECIALS;
    let result = emit(b);
    b.float_flags = Flags::empty();
    result
}

fn has_bits(b: &mut Builder, word: Value, bits: u64) -> Value {
    let (masked, zero) = (b.int_op_by(Op::And, word, bits), b.u32(0));
    b.icmp(Compare::NE, masked, zero)
}

impl View {
    fn asks(self, b: &mut Builder, test: CullingTest) -> Value {
        has_bits(b, self.0[0], 1 << test as u32)
    }

    /// Whether the draw asks for `test`, and a triangle `fails` it.
    fn rejects(self, b: &mut Builder, test: CullingTest, fails: Value) -> Value {
        let is_on = self.asks(b, test);
        b.and(is_on, fails)
    }

    /// `distances` are the clip and cull distances.
    pub fn project(self, b: &mut Builder, position: [Value; 4], distances: &[Value]) -> Projected {
        let ([x, y, z, w], [_, scale_x, scale_y, ..]) = (position, self.0);
        exactly(b, |b| {
            let (zero, inverse) = (b.f32(0.0), b.float_op(Op::FRcp, &[w]));
            let [x, y] = [(x, scale_x), (y, scale_y)].map(|(coordinate, scale)| {
                let normalized = b.fmul(coordinate, inverse);
                b.fmul(normalized, scale)
            });
            let (is_symmetric, negated) = (self.asks(b, CullingTest::SymmetricDepth), b.fneg(w));
            let near = b.select(is_symmetric, negated, zero);
            let mut outside = vec![b.fcmp(Compare::LE, w, zero)];
            for (compare, plane) in [(Compare::LT, near), (Compare::GT, w)] {
                let is_beyond = b.fcmp(compare, z, plane);
                outside.push(self.rejects(b, CullingTest::Depth, is_beyond));
            }
            outside.extend(distances.iter().map(|&distance| b.fcmp(Compare::LT, distance, zero)));
            let planes = (0..).zip(outside).fold(zero, |planes, (number, is_outside)| {
                let bit = b.u32(1 << number);
                let bit = b.select(is_outside, bit, zero);
                b.or(planes, bit)
            });
            [x, y, planes]
        })
    }

    pub fn may_be_seen(self, b: &mut Builder, corners: [Projected; 3]) -> Value {
        let across = |b: &mut Builder, op: Op, part: usize| {
            let [first, second, third] = corners.map(|corner| corner[part]);
            let combine = if op.reads_floats() { Builder::float_op } else { Builder::int_op };
            let two = combine(b, op, &[first, second]);
            combine(b, op, &[two, third])
        };
        let (common, any) = (across(b, Op::And, 2), across(b, Op::Or, 2));
        let (is_clipped, passes_eye) =
            (has_bits(b, common, u32::MAX.into()), has_bits(b, any, BEHIND_EYE));
        let is_hidden = exactly(b, |b| {
            let bounds = [0, 1].map(|axis| [Op::FMin, Op::FMax].map(|op| across(b, op, axis)));
            let by_bounds = self.rejects_bounds(b, bounds);
            let by_area = self.rejects_area(b, corners, bounds);
            b.or(by_bounds, by_area)
        });
        let is_on_screen = b.not(passes_eye);
        let is_hidden = b.and(is_on_screen, is_hidden);
        let is_dropped = b.or(is_clipped, is_hidden);
        b.not(is_dropped)
    }

    /// Takes the least and the greatest coordinate along each axis.
    fn rejects_bounds(self, b: &mut Builder, bounds: [[Value; 2]; 2]) -> Value {
        let margin = self.0[0];
        let (mut is_beside, mut is_between) = (b.bool(false), b.bool(false));
        for (axis, [least, most]) in bounds.into_iter().enumerate() {
            let (edge, centre) = (b.float_op(Op::FAbs, &[self.0[1 + axis]]), self.0[3 + axis]);
            let backward = b.fneg(most);
            let gap = b.fmax(least, backward);
            let is_past = b.fcmp(Compare::GT, gap, edge);
            is_beside = b.or(is_beside, is_past);

            // Rounding steps at each sample.
            let widened = [b.fsub(least, margin), b.fadd(most, margin)];
            let [first, last] = widened.map(|bound| {
                let placed = b.fadd(bound, centre);
                b.float_op(Op::FRoundEven, &[placed])
            });
            let misses = b.fcmp(Compare::EQ, first, last);
            is_between = b.or(is_between, misses);
        }
        let by_frustum = self.rejects(b, CullingTest::Unseen, is_beside);
        let by_samples = self.rejects(b, CullingTest::BetweenSamples, is_between);
        b.or(by_frustum, by_samples)
    }

    fn rejects_area(
        self,
        b: &mut Builder,
        corners: [Projected; 3],
        bounds: [[Value; 2]; 2],
    ) -> Value {
        let [[x1, y1], [x2, y2]] =
            [1, 2].map(|to| [0, 1].map(|axis| b.fsub(corners[to][axis], corners[0][axis])));
        let (forward, backward) = (b.fmul(x1, y2), b.fmul(x2, y1));
        let twice_area = b.fsub(forward, backward);
        let [width, height] = bounds.map(|[least, most]| b.fsub(most, least));
        // Snapping its corners can turn a sliver over, if it has no more area than this.
        let (extent, margins) = (b.fadd(width, height), b.fadd(self.0[0], self.0[0]));
        let doubt = b.fmul(extent, margins);
        let tests = [
            (CullingTest::Clockwise, Compare::GT, doubt),
            (CullingTest::Counterclockwise, Compare::LT, b.fneg(doubt)),
            (CullingTest::Unseen, Compare::EQ, b.f32(0.0)),
        ];
        let fails = tests.into_iter().fold(b.bool(false), |fails, (test, compare, limit)| {
            let holds = b.fcmp(compare, twice_area, limit);
            let rejected = self.rejects(b, test, holds);
            b.or(fails, rejected)
        });
        let most = b.f32(MAX_EXTENT);
        let is_measured = b.fcmp(Compare::LT, extent, most);
        b.and(is_measured, fails)
    }
}
