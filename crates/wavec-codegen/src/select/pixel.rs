//! Pixel waves: helper lanes, discarding, derivatives and interpolation. Also exports.
//!
//! A wave that takes derivatives runs whole quads until the last of them, keeping the lanes that
//! are real pixels in a mask apart from `exec`. A store before that point narrows `exec` around itself.

use super::Selector;
use crate::WaveKind;
use crate::mir::{Arg, Draft, File, Label, Temp, Traits};
use wavec_ir::{self as ir, Attribute, Class, Derivative, Op as Ir, Type, Value};
use wavec_isa::{
    Dpp16, DppControl, Encoding, Export, ExportTarget, Feature, Fields, Generation, Interp, Op,
};

#[derive(Default)]
pub(super) struct State {
    /// While whole quads run: the lanes that are not helpers.
    live: Option<Temp>,
    /// Whether lanes have left `live` that the rasteriser has given samples.
    has_discarded: bool,
    early_exit: Option<Label>,
    /// The early exit from before the end of an ordered section.
    ordered_exit: Option<Label>,
}

impl Selector<'_> {
    pub(super) fn start_pixel(&mut self) {
        let function = self.function;
        let first_input = function.values().find(|&at| {
            matches!(function[at].op, Ir::Interpolate | Ir::LoadAttribute) && self.uses.is_live(at)
        });
        if let Some(&primitive) = first_input.and_then(|input| function.args(input).last()) {
            if function[primitive].op != Ir::Argument {
                return self.unsupported(primitive);
            }
            let register = ir::Argument::from(function[primitive].imm).register;
            let source = self.out.arguments[File::Scalar as usize].dword(register.into());
            self.set_m0(source.into());
        }
        if self.banks.last_quad_user.is_some() {
            self.pixel.live = self.mask_op(self.mask.mov, &[Arg::EXEC]).temp();
            self.set_exec(self.mask.whole_quads, &[Arg::EXEC]);
        }
    }

    /// Turns the helpers off, once nothing needs them and `next` is more than arithmetic or a load.
    #[inline]
    pub(super) fn leave_quads_before(&mut self, next: Value) {
        if self.pixel.live.is_none() {
            return;
        }
        let matters = match self.function[next].op {
            Ir::If | Ir::Block | Ir::Loop => true,
            Ir::IsHelper => false,
            // A lane that began as a helper covers no sample. But in an epilog, which runs quads
            // only for two blend sources, it may be one that was discarded.
            Ir::Export => self.pixel.has_discarded || self.exports_two_sources(),
            op => matches!(op.class(), Class::Effect | Class::Convergent),
        };
        if matters && self.nesting.is_outermost() && self.banks.last_quad_user < Some(next) {
            self.leave_quads();
            self.reusable.change_lanes_after(Value(next.0 - 1));
        }
    }

    fn exports_two_sources(&self) -> bool {
        self.last_export_target() == Some(ExportTarget::DUAL_SRC_BLEND1)
    }

    fn last_export_target(&self) -> Option<ExportTarget> {
        let last = self.function.insts.iter().rfind(|inst| inst.op == Ir::Export);
        last.map(|inst| ExportTarget(ir::Export::from(inst.imm).target))
    }

    pub(super) fn leave_quads(&mut self) {
        if let Some(live) = self.pixel.live.take() {
            self.set_exec(self.mask.mov, &[live.into()]);
        }
    }

    pub(super) fn has_early_exit(&self) -> bool {
        self.pixel.early_exit.is_some()
    }

    /// Appends an instruction that helper lanes must not run.
    pub(super) fn push_without_helpers(&mut self, inst: Draft) {
        let Some(live) = self.pixel.live else { return self.push(inst) };
        let saved = self.save_exec(self.mask.and_save_exec, live.into());
        self.push(inst);
        self.set_exec(self.mask.mov, &[saved.into()]);
    }

    /// Where a wave goes that has no lanes left.
    pub(super) fn early_exit(&mut self) -> Label {
        let label = self.pixel.early_exit.unwrap_or_else(|| self.label());
        *self.pixel.early_exit.insert(label)
    }

    /// The waves that have left so far must still end their ordered section.
    pub(super) fn split_early_exit(&mut self) {
        self.pixel.ordered_exit = self.pixel.early_exit.take();
        if self.pixel.ordered_exit.is_some() {
            self.early_exit();
        }
    }

    /// GFX11 has no null target, and a shader that exports only depth has no room for a colour.
    fn closing_target(&self) -> ExportTarget {
        // Colours are exported after depth.
        match self.last_export_target() {
            Some(ExportTarget::MRTZ) => ExportTarget::MRTZ,
            _ => ExportTarget::MRT0,
        }
    }

    pub(super) fn finish_pixel(&mut self) {
        let Some(label) = self.pixel.early_exit else { return };
        if let Some(ordered) = self.pixel.ordered_exit {
            self.place(ordered);
            self.release_later_waves();
            self.fall_into(label);
        } else {
            self.place(label);
        }
        if self.request.kind == WaveKind::Pixel {
            let export = match self.gpu.generation() < Generation::Gfx11 {
                true => {
                    Export { target: ExportTarget::NULL, done: true, vm: true, ..Export::default() }
                }
                false => Export { target: self.closing_target(), done: true, ..Export::default() },
            };
            self.push(
                Draft::new(Op::exp, Arg::None, &[])
                    .with_fields(Fields::Export(export))
                    .with_traits(Traits::EFFECT),
            );
        }
        self.end_program();
    }

    pub(super) fn discard(&mut self, value: Value) {
        let condition = self.ir(value).args[0];
        if let Some(live) = self.pixel.live {
            self.pixel.has_discarded = true;
            let discarded = self.lanes_where(condition);
            self.push(Draft::new(self.mask.and_not, live, &[live.into(), discarded]));
            // A quad of helpers alone has nobody to help.
            let mut kept = self.mask_op(self.mask.whole_quads, &[live.into()]);
            if self.ir(value).op == Ir::Terminate {
                kept = self.mask_op(self.mask.and_not, &[kept, discarded]);
            }
            self.remove_waiting_lanes(0, self.mask.and, kept);
            self.set_exec(self.mask.and, &[Arg::EXEC, kept]);
        } else {
            if self.lanes_wait_from(0) {
                let discarded = self.lanes_where(condition);
                self.remove_waiting_lanes(0, self.mask.and_not, discarded);
            }
            self.deactivate(condition);
        }
        self.skip_if_no_lanes();
        self.reusable.change_lanes_after(value);
    }

    pub(super) fn is_helper(&mut self, value: Value) {
        let helpers = match self.pixel.live {
            Some(live) => self.mask_op(self.mask.not, &[live.into()]),
            None => self.mask_op(self.mask.mov, &[Arg::ZERO]),
        };
        self.alias(value, helpers);
    }

    pub(super) fn derivative(&mut self, value: Value) {
        let inst = self.ir(value);
        let (from, to) = match Derivative::from(inst.imm) {
            Derivative::CoarseX => ([0; 4], [1; 4]),
            Derivative::CoarseY => ([0; 4], [2; 4]),
            Derivative::FineX => ([0, 0, 2, 2], [1, 1, 3, 3]),
            Derivative::FineY => ([0, 1, 0, 1], [2, 3, 2, 3]),
        };
        let subtract = match inst.ty {
            Type::B32 => Op::v_sub_f32,
            Type::B16 => Op::v_sub_f16,
            _ => return self.unsupported(value),
        };
        let source = self.in_vgprs(inst.args[0]);
        let (is_coarse, place) = (from == [0; 4], self.out.insts.len());
        let known = self.reusable.quad_origins.find(source.into(), place).filter(|_| is_coarse);
        let origin = known.unwrap_or_else(|| self.vgpr());
        if known.is_none() {
            self.move_between_lanes(origin, source, DppControl::quad_perm(from));
        }
        if is_coarse {
            self.reusable.quad_origins.note(source.into(), origin, place);
        }
        let result = self.define_in(value, File::Vector);
        if self.gpu.has(Feature::Dpp16) {
            return self.push_dpp(
                Draft::new(subtract, result, &[source.into(), origin.into()]),
                DppControl::quad_perm(to),
            );
        }
        let neighbour = self.vgpr();
        self.move_between_lanes(neighbour, source, DppControl::quad_perm(to));
        self.push(Draft::new(subtract, result, &[neighbour.into(), origin.into()]));
    }

    /// From GFX11 on: the three vertices' values go to the lanes of each quad, active or not, and
    /// the arithmetic reads them from there.
    fn interpolate_in_registers(&mut self, value: Value, load: Fields) {
        let inst = self.ir(value);
        let attribute = Attribute::from(inst.imm);
        let parameters = self.whole_wave_temp(1, 1);
        // Where lanes wait, all loads share one register, and so must keep their order.
        let order = if self.lanes_wait_from(0) { Traits::EFFECT } else { Traits::empty() };
        self.push(
            Draft::new(Op::lds_param_load, parameters, &[]).with_fields(load).with_traits(order),
        );
        let result = self.define_in(value, File::Vector);
        if inst.op == Ir::LoadAttribute {
            let dpp = Dpp16 {
                fetch_inactive: true,
                ..Dpp16::new(DppControl::quad_perm([attribute.vertex; 4]))
            };
            let read = Draft::new(Op::v_mov_b32, result, &[parameters.into()])
                .with_fields(Fields::Dpp16(dpp));
            return self.push(Draft { encoding: Encoding::Dpp16, ..read });
        }
        let [i, j] = [0, 1].map(|index| Arg::from(self.in_vgprs(inst.args[index])));
        let (first, second) = match inst.ty {
            Type::B16 => (Op::v_interp_p10_f16_f32, Op::v_interp_p2_f16_f32),
            _ => (Op::v_interp_p10_f32, Op::v_interp_p2_f32_inreg),
        };
        let partial = self.vgpr();
        let mut steps = [
            Draft::new(first, partial, &[parameters.into(), i, parameters.into()]),
            Draft::new(second, result, &[parameters.into(), j, partial.into()]),
        ];
        if attribute.high && inst.ty == Type::B16 {
            (steps[0].mods.op_sel, steps[1].mods.op_sel) = (0b101, 0b001);
        }
        steps.into_iter().for_each(|step| self.push(step));
    }

    pub(super) fn push_dpp(&mut self, inst: Draft, control: DppControl) {
        self.push(Draft {
            encoding: Encoding::Dpp16,
            fields: Fields::Dpp16(Dpp16::new(control)),
            ..inst
        });
    }

    pub(super) fn interpolate(&mut self, value: Value) {
        let inst = self.ir(value);
        let attribute = Attribute::from(inst.imm);
        let high = attribute.high
            && inst.op == Ir::Interpolate
            && inst.ty == Type::B16
            && !self.gpu.has(Feature::ParameterLoads);
        let fields = Fields::Interp(Interp {
            attr: attribute.index,
            chan: attribute.channel,
            high,
            ..Interp::default()
        });
        if self.gpu.has(Feature::ParameterLoads) {
            return self.interpolate_in_registers(value, fields);
        }
        let result = self.define_in(value, File::Vector);
        if inst.op == Ir::LoadAttribute {
            // The hardware's order is second vertex, third, first.
            let vertex = Arg::int((i32::from(attribute.vertex) + 2) % 3);
            return self
                .push(Draft::new(Op::v_interp_mov_f32, result, &[vertex]).with_fields(fields));
        }
        let [i, j] = [0, 1].map(|index| Arg::from(self.in_vgprs(inst.args[index])));
        let (first, second, partial) = match inst.ty {
            Type::B16 => (Op::v_interp_p1ll_f16, Op::v_interp_p2_f16, self.vgpr()),
            _ => {
                self.out.build_in_steps(result);
                (Op::v_interp_p1_f32, Op::v_interp_p2_f32, result)
            }
        };
        if !self.gpu.has(Feature::Lds16Banks) {
            self.push(Draft::new(first, partial, &[i]).with_fields(fields));
        } else if inst.ty == Type::B16 {
            let origin = self.vgpr();
            let whole =
                Interp { attr: attribute.index, chan: attribute.channel, ..Interp::default() };
            self.push(
                Draft::new(Op::v_interp_mov_f32, origin, &[Arg::int(2)])
                    .with_fields(Fields::Interp(whole)),
            );
            self.push(
                Draft::new(Op::v_interp_p1lv_f16, partial, &[i, origin.into()]).with_fields(fields),
            );
        } else {
            let step = Draft::new(first, partial, &[i]).with_fields(fields);
            self.push(step.with_traits(Traits::EARLY_VGPR));
        }
        self.push(Draft::new(second, result, &[j, partial.into()]).with_fields(fields));
    }

    pub(super) fn export(&mut self, value: Value) {
        let export = ir::Export::from(self.ir(value).imm);
        let mut sources = [Arg::None; 4];
        for (index, &operand) in self.function.args(value).iter().enumerate() {
            let enabled = if export.compressed {
                export.mask >> (2 * index) & 3
            } else {
                export.mask >> index & 1
            };
            if enabled != 0 && self.function[operand].op != Ir::Undef {
                sources[index] = self.in_vgprs(operand).into();
            }
        }
        let fields = Export {
            target: ExportTarget(export.target),
            mask: export.mask,
            done: export.done,
            compr: export.compressed,
            vm: export.valid_mask,
            row_en: false,
        };
        self.push(
            Draft::new(Op::exp, Arg::None, &sources)
                .with_fields(Fields::Export(fields))
                .with_traits(Traits::EFFECT),
        );
    }
}
