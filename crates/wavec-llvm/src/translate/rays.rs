//! The BVH instructions.

use wavec_ir::Value;
use wavec_isa::bvh;

use super::Translator;
use crate::operand::{F32, I32, I64, Operand, Ty, int};

impl Translator<'_> {
    pub(super) fn intersect_node(&mut self, value: Value) -> Operand {
        let (sources, vector) = (self.function.args(value), F32.times(3));
        let ray = sources[1..].iter().zip([I64, F32, vector, vector, vector]);
        let mut operands: Vec<Operand> = ray.map(|(&source, ty)| self.get(source, ty)).collect();
        operands.push(self.bits(sources[0]));
        self.b.call("amdgcn.image.bvh.intersect.ray", &[I64, vector], I32.times(4), &operands)
    }

    pub(super) fn step_node_stack(&mut self, value: Value) -> Operand {
        let [top, visited, children] = self.function[value].args.map(|source| self.bits(source));
        let operands = [top, visited, children, int(bvh::STACK_SIZE_FIELD)];
        let pair = self.b.call("amdgcn.ds.bvh.stack.rtn", &[], Ty::Pair, &operands);
        let parts =
            [0, 1].map(|part| self.b.emit(I32, format_args!("extractvalue {pair}, {part}")));
        self.b.vector(I32, &parts)
    }
}
