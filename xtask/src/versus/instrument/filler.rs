//! The values that stand in for undefined ones.

use spirv::{Op, Scope};

use super::{Copier, FILLER, FLOAT_SCALE, Ids};

const MAX_FILLED_LENGTH: u32 = 32;
const MAX_MESH_OUTPUTS: u32 = 256;
/// Floats take turns at these, since equal fillers would cancel.
pub const FRACTIONS: [f32; 7] = [0.37, 0.83, 0.19, 0.61, 0.47, 0.93, 0.29];
/// A fraction is kept as an integer, whose products then wrap to between -1 and 1.
pub const FRACTION_UNIT: f32 = 1.0 / (1u32 << 31) as f32;

impl Copier {
    /// A value with the filler in each scalar, unless the type has something else or a long array.
    pub(super) fn filler(&mut self, ty: u32) -> Option<u32> {
        let (op, operands) = self.writer.definition(ty)?;
        let parts: Vec<u32> = match (op, &operands.to_vec()[..]) {
            (Op::TypeVector | Op::TypeMatrix, &[part, count]) => {
                (0..count).map(|_| self.filler(part)).collect::<Option<_>>()?
            }
            (Op::TypeArray, _) => return self.array_filler(ty, MAX_FILLED_LENGTH),
            (Op::TypeStruct, members) => {
                members.iter().map(|&member| self.filler(member)).collect::<Option<_>>()?
            }
            (Op::TypeBool, _) => {
                let word = self.load_control(FILLER);
                return Some(self.test(Op::INotEqual, word, self.ids.numbers[0]));
            }
            (Op::TypeFloat, _) => return Some(self.float_filler(ty)),
            (Op::TypeInt, &[bits, ..]) => {
                let conversion = if bits == 32 { Op::Bitcast } else { Op::SConvert };
                let word = self.load_control(FILLER);
                return Some(self.writer.value(conversion, ty, &[word]));
            }
            _ => return None,
        };
        Some(self.writer.value(Op::CompositeConstruct, ty, &parts))
    }

    fn array_filler(&mut self, ty: u32, most: u32) -> Option<u32> {
        let (Op::TypeArray, &[part, length]) = self.writer.definition(ty)? else { return None };
        let length = self.writer.constant(length).filter(|&it| it <= most)?;
        let parts = vec![self.filler(part)?; length as usize];
        Some(self.writer.value(Op::CompositeConstruct, ty, &parts))
    }

    /// The next fraction times the integer filler, wrapped, and then scaled.
    fn float_filler(&mut self, ty: u32) -> u32 {
        self.ids.fractions.rotate_left(1);
        let Ids { word, single, fractions, fraction_unit, .. } = self.ids;
        let (filler, scale) = (self.load_control(FILLER), self.load_control(FLOAT_SCALE));
        let wrapped = self.writer.value(Op::IMul, word, &[filler, fractions[0]]);
        let wrapped = self.writer.value(Op::ConvertSToF, single, &[wrapped]);
        let fraction = self.writer.value(Op::FMul, single, &[wrapped, fraction_unit]);
        let scale = self.writer.value(Op::Bitcast, single, &[scale]);
        let scaled = self.writer.value(Op::FMul, single, &[fraction, scale]);
        self.as_float(ty, scaled)
    }

    /// Every invocation fills them all, before any stores a value of its own.
    pub(super) fn fill_mesh_outputs(&mut self) {
        for variable in self.outputs.clone() {
            let array = self.writer.pointee(variable).map(|(_, ty)| ty);
            if let Some(filler) = array.and_then(|ty| self.array_filler(ty, MAX_MESH_OUTPUTS)) {
                self.writer.emit(Op::Store, &[variable, filler]);
            }
        }
        let Ids { numbers, output_semantics, .. } = self.ids;
        let workgroup = numbers[Scope::Workgroup as usize];
        self.writer.emit(Op::ControlBarrier, &[workgroup, workgroup, output_semantics]);
    }
}
