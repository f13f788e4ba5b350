//! The BVH instructions.

use super::Selector;
use super::memory::memory_traits;
use crate::mir::{Arg, Draft, File, Traits};
use wavec_ir::Value;
use wavec_isa::{Ds, Fields, Generation, Image, ImageFlags, Op, bvh};

impl Selector<'_> {
    pub(super) fn intersect_node(&mut self, value: Value) {
        let [descriptor, ray @ ..] = self.function.args(value) else {
            return self.unsupported(value);
        };
        let generation = self.gpu.generation();
        let start = self.out.lists.len();
        for &operand in ray {
            // From GFX11 on each operand is one run of registers.
            if generation >= Generation::Gfx11 {
                let run = self.in_vgprs(operand);
                self.out.lists.push(run);
                continue;
            }
            for dword in 0..self.function[operand].ty.dword_count() {
                let register = self.dword_in_vgpr(self.dword(operand, dword));
                self.out.lists.push(register);
            }
        }
        let address = Arg::List { start: start as u32, len: (self.out.lists.len() - start) as u8 };
        let mut flags = ImageFlags::R128;
        flags.set(ImageFlags::UNORM, generation < Generation::Gfx12);
        let fields = Fields::Image(Image { dmask: 0xf, flags, ..Image::default() });
        let sources = [self.in_sgprs(*descriptor), address];
        let result = self.define_in(value, File::Vector);
        let test = Draft::new(Op::image_bvh64_intersect_ray, result, &sources);
        self.push(test.with_fields(fields).accessing(memory_traits(&self.ir(value))));
    }

    /// The top is updated in place, so it is both a source and a result.
    pub(super) fn step_node_stack(&mut self, value: Value) {
        let [top, visited, children] = self.ir(value).args;
        let [visited, children] = [visited, children].map(|it| self.in_vgprs(it).into());
        let result = self.define_in(value, File::Vector);
        self.copy_value(result.dword(1), top);
        let sources = [result.dword(1).into(), visited, children];
        let step = Draft::new(Op::ds_bvh_stack_rtn_b32, result.dword(0), &sources)
            .with_second_def(result.dword(1))
            .with_fields(Fields::Ds(Ds { offset0: bvh::STACK_SIZE_FIELD, ..Ds::default() }));
        self.push(step.accessing((Traits::SHARED | Traits::EFFECT, 0xff)));
    }
}
