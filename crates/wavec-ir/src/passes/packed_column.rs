//! Up to 32 constants as fields of one, so that an index picks among them without a load.

use crate::{Builder, Compare, Op, Value};

pub(super) struct PackedColumn {
    fields: u32,
    width: u32,
    /// What 0 and 1 stand for, unless each field is its constant.
    meanings: Option<[u32; 2]>,
}

impl PackedColumn {
    /// `None` unless the constants are small, or only two of them differ.
    pub fn of(constants: impl ExactSizeIterator<Item = u32> + Clone) -> Option<PackedColumn> {
        let (least, most) = (constants.clone().min()?, constants.clone().max()?);
        let mut width = (u32::BITS - most.leading_zeros()).max(1).next_power_of_two();
        let mut meanings = None;
        if least == most || width as usize * constants.len() > 32 {
            constants.clone().all(|constant| constant == least || constant == most).then_some(())?;
            (width, meanings) = (1, Some([least, most]));
        }
        let field =
            |constant| if meanings.is_some() { u32::from(constant != least) } else { constant };
        let fields =
            (0..).zip(constants).map(|(at, constant)| field(constant) << (at * width)).sum();
        Some(PackedColumn { fields, width, meanings })
    }

    pub fn read(&self, b: &mut Builder, index: Value) -> Value {
        let offset = b.int_op_by(Op::Shl, index, self.width.ilog2().into());
        let [fields, width] = [self.fields, self.width].map(|constant| b.u32(constant));
        let field = b.int_op(Op::UBfe, &[fields, offset, width]);
        let Some(meanings) = self.meanings else { return field };
        let (is_set, [clear, set]) =
            (b.compare_with(Compare::NE, field, 0), meanings.map(|it| b.u32(it)));
        b.select(is_set, set, clear)
    }
}
