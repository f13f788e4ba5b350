//! The end of a part that falls through into the next, leaving values in fixed registers.

use super::Selector;
use crate::mir::{Arg, Draft, File, Kind, Traits};
use crate::{Error, Request, budget};
use wavec_ir::{Argument, Function, Op as Ir, Value, limits};

/// Each value that is left, with its file and register.
fn left_values(function: &Function) -> impl Iterator<Item = (Value, File, u8)> {
    function.insts.iter().filter(|inst| inst.op == Ir::Leave).map(|inst| {
        let Argument { register, per_lane } = inst.imm.into();
        (inst.args[0], if per_lane { File::Vector } else { File::Scalar }, register)
    })
}

/// How many registers of each file hold arguments or left values.
pub(super) fn argument_dwords(function: &Function, request: &Request) -> Result<[u8; 2], Error> {
    let mut counts = [request.argument_sgprs, request.argument_vgprs];
    if request.falls_through {
        let unlimited = Request { register_limits: None, ..*request };
        let limits = budget::limits(&unlimited, limits::INSTRUCTIONS);
        for (_, file, register) in left_values(function) {
            if u32::from(register) >= limits[file as usize] {
                return Err(Error::OutOfRegisters(file.plural()));
            }
            counts[file as usize] = counts[file as usize].max(u32::from(register) + 1);
        }
    }
    let [sgprs, vgprs] = File::BOTH.map(|file| {
        u8::try_from(counts[file as usize]).map_err(|_| Error::OutOfRegisters(file.plural()))
    });
    Ok([sgprs?, vgprs?])
}

impl Selector<'_> {
    /// The copies come after all other code, which may still read an argument that they replace.
    pub(super) fn hand_over(&mut self) {
        self.leave_quads();
        let (function, fixed) = (self.function, self.out.arguments);
        let left = || {
            left_values(function)
                .filter(|&(value, ..)| function[value].op != Ir::Undef)
                .map(|(value, file, register)| (value, fixed[file as usize].dword(register.into())))
        };
        for (value, place) in left() {
            self.copy(place, self.dword(value, 0));
        }
        for (_, place) in left() {
            self.push(Draft::pseudo(Kind::Keep, Arg::None, place).with_traits(Traits::EFFECT));
        }
        if self.has_early_exit() {
            let end = self.label();
            self.jump(end, end);
            self.finish_pixel();
            self.place(end);
        }
        let handover = Draft::pseudo(Kind::Handover, Arg::None, Arg::None);
        self.push(handover.with_traits(Traits::EFFECT | Traits::BOUNDARY));
    }
}
