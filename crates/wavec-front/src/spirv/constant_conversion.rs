//! `OpFConvert` as a specialisation constant, which rounds as the entry point's modes say.

use super::Translator;
use super::error::{Result, require};
use super::ids::{Def, not_a};
use super::types::{Class, Kind};
use super::words::{Id, Instruction};
use smallvec::SmallVec;
use spirv::ExecutionMode;
use wavec_ir::{Inst, Op, Type, evaluate};

impl Translator<'_> {
    /// The builder would leave such rounding, and denormals, to the hardware.
    pub(super) fn declare_conversion(
        &mut self,
        inst: Instruction,
        function: Id,
        modes: &[Instruction],
    ) -> Result<()> {
        self.spend(modes.len() as u32 + 16)?;
        let [ty, id, _, source] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let info = &self.ids.types[ty];
        if info.kind == Kind::Unsupported {
            return Ok(());
        }
        let (operand, to) = (self.ids.numbers(source)?, info.scalar);
        let from = operand.scalar;
        let fits = matches!(info.kind, Kind::Scalar | Kind::Vector)
            && info.slots as usize == operand.values.len()
            && [from.class, to.class] == [Class::Float; 2];
        require(fits, "the conversion's types are not floats of the same shape")?;
        let toward_zero = [function, ExecutionMode::RoundingModeRTZ as u32, to.bits.into()];
        let truncates = modes.iter().any(|mode| mode.operands == toward_zero);
        let start = self.ids.end();
        for value in SmallVec::<[_; 4]>::from_slice(operand.values) {
            let converted = self
                .b
                .function
                .constant(value)
                .and_then(|bits| convert(bits, from.ir(), to.ir(), truncates))
                .ok_or_else(|| not_a(source, "constant"))?;
            let converted = self.b.constant(to.ir(), converted);
            self.ids.slots.push(converted);
        }
        self.ids.define(id, Def::Constant, ty, start)
    }
}

fn convert(bits: u64, from: Type, to: Type, truncates: bool) -> Option<u64> {
    let nearest = |bits, from, to| evaluate(&Inst::new(Op::FToF, to, &[]), from, [bits, 0, 0]);
    let size = |bits, ty| Some(f64::from_bits(nearest(bits, ty, Type::B64)?).abs());
    let rounded = nearest(bits, from, to)?;
    Some(rounded - u64::from(truncates && size(rounded, to)? > size(bits, from)?))
}
