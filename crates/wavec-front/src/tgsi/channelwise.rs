//! Applies an [arithmetic opcode](super::arithmetic) to the channels that its destination names.

use super::Translator;
use super::arithmetic::{Arithmetic, Kind, Math, modify};
use super::body::Instruction;
use super::error::Result;
use super::operand::{Operand, channels};
use wavec_ir::{Op, Value};

impl Translator<'_> {
    pub(super) fn arithmetic(
        &mut self,
        instruction: &Instruction,
        arithmetic: Arithmetic,
        operands: &[Operand],
    ) -> Result<()> {
        let (destination, sources) = (&operands[0], &operands[1..]);
        let zero_wins = self.header.properties.zero_wins;
        let (kinds, result, emit) = match arithmetic {
            Arithmetic::Each(kinds, result, emit) => (kinds, result, emit),
            Arithmetic::Whole(masks, kind, emit) => {
                let mut values = [[Value::NONE; 4]; 2];
                for ((values, source), &mask) in values.iter_mut().zip(sources).zip(masks) {
                    *values = self.read(source, mask, kind)?;
                }
                let values = emit(&mut Math { b: self.b, zero_wins }, values);
                return self.write_result(instruction, destination, values);
            }
        };
        // For each channel of the result, the element of the sources that it comes from. Of two
        // 64-bit values, a comparison writes X and Z, and a conversion the first two of its mask.
        let mask = destination.mask;
        let narrows = kinds[0].is_wide() && !result.is_wide();
        let element = |channel: usize| match () {
            _ if result.is_wide() || narrows && kinds.len() == 2 => channel / 2,
            _ if narrows && mask > 0b11 => usize::from(mask & ((1 << channel) - 1) != 0),
            _ => channel,
        };
        let mut elements = [[Value::NONE; 4]; 4];
        for (place, (source, &kind)) in sources.iter().zip(kinds).enumerate() {
            let (stride, span) = match kind {
                Kind::Double | Kind::Long => (2, 0b11),
                Kind::Exponent => (2, 1),
                _ => (1, 1),
            };
            let needed = channels(mask).fold(0, |needed, c| needed | span << (stride * element(c)));
            let bits = self.read_bits(source, needed)?;
            for index in channels(mask).map(element) {
                let mut value = bits[stride * index];
                if kind.is_wide() {
                    value = self.b.pack64(value, bits[stride * index + 1]);
                }
                elements[index][place] = modify(self.b, source, kind, value);
            }
        }
        let mut values = [Value::NONE; 4];
        for channel in channels(mask) {
            let mut value = emit(&mut Math { b: self.b, zero_wins }, elements[element(channel)]);
            if instruction.saturate {
                value = self.b.float_op(Op::FSat, &[value]);
            }
            values[channel] =
                if result.is_wide() { self.b.extract(value, channel % 2) } else { value };
        }
        self.write(destination, values)
    }
}
