//! A cube direction as the sampler wants it: a face, and coordinates from 1 to 2 on that face.

use wavec_ir::{Builder, Compare, CubePart, Inst, Op, Type, Value};

/// The face that a direction points at.
pub struct Face {
    number: Value,
    /// Twice the signed component along the face's axis.
    major: Value,
    /// One over the magnitude of `major`.
    scale: Value,
    /// The other two components, as the face's S and T run.
    across: [Value; 2],
}

impl Face {
    pub fn of(b: &mut Builder, direction: [Value; 3]) -> Self {
        let [major, s, t, number] = [CubePart::MajorAxis, CubePart::S, CubePart::T, CubePart::Face]
            .map(|part| b.emit(Inst::new(Op::Cube, Type::B32, &direction).with_imm(part)));
        let magnitude = b.float_op(Op::FAbs, &[major]);
        Self { number, major, scale: b.float_op(Op::FRcp, &[magnitude]), across: [s, t] }
    }

    /// The sampler takes eight faces for each layer.
    pub fn coordinates(&self, b: &mut Builder, layer: Option<Value>) -> [Value; 3] {
        let center = b.f32(1.5);
        let [s, t] = self.across.map(|across| b.float_op(Op::FFma, &[across, self.scale, center]));
        let slice = layer.map_or(self.number, |layer| {
            let eight = b.f32(8.0);
            b.float_op(Op::FFma, &[layer, eight, self.number])
        });
        [s, t, slice]
    }

    /// How S and T change as the direction changes by `[x, y, z]`, by the quotient rule.
    pub fn gradient(&self, b: &mut Builder, [x, y, z]: [Value; 3]) -> [Value; 2] {
        let [zero, two, four] = [0.0, 2.0, 4.0].map(|constant| b.f32(constant));
        let is_x = b.fcmp(Compare::LT, self.number, two);
        let is_z = b.fcmp(Compare::GE, self.number, four);
        let is_positive = b.fcmp(Compare::GE, self.major, zero);
        let [outward_x, outward_y, outward_z] = [x, y, z].map(|component| {
            let negated = b.fneg(component);
            b.select(is_positive, component, negated)
        });
        let (inward_z, minus_y) = (b.fneg(outward_z), b.fneg(y));
        let mut by_axis = |on_x: Value, on_y: Value, on_z: Value| {
            let other = b.select(is_z, on_z, on_y);
            b.select(is_x, on_x, other)
        };
        let across = [by_axis(inward_z, x, outward_x), by_axis(minus_y, outward_z, minus_y)];
        let outward = by_axis(outward_x, outward_y, outward_z);

        let minus_two = b.f32(-2.0);
        let shrink = b.fmul(self.scale, minus_two);
        let shrink = b.fmul(outward, shrink);
        [0, 1].map(|axis| {
            let change = b.float_op(Op::FFma, &[self.across[axis], shrink, across[axis]]);
            b.fmul(change, self.scale)
        })
    }
}
