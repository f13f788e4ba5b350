//! Finds the values that are live across each call, in one walk backwards.

use std::collections::BTreeSet;

use wavec_ir::analysis::Uses;
use wavec_ir::{Call, Function, Op, Value};

pub type Live = BTreeSet<Value>;

/// A construct whose end has been passed.
struct Open {
    start: Value,
    /// What is live after its end, without its phis.
    after: Live,
    /// For an `if`: what is live at the start of its second arm.
    in_else: Live,
}

/// Each call that returns, in order, with the values that are read after it and made before.
pub fn across_calls(function: &Function, uses: &Uses) -> Vec<(Value, Live)> {
    let (mut calls, mut live) = (Vec::<(Value, Live)>::new(), Live::new());
    let mut open = Vec::<Open>::new();
    let is_variable = |value: &Value| !function[*value].is_constant();
    for at in function.values().rev().filter(|&at| uses.is_live(at)) {
        let inst = &function[at];
        live.remove(&at);
        match (inst.op, open.last_mut()) {
            (Op::EndIf | Op::EndBlock | Op::EndLoop, _) => {
                // What the back edge keeps alive is added when the header is reached.
                let falls = function.falls_into(at) && inst.op != Op::EndLoop;
                let before = if falls { live.clone() } else { Live::new() };
                let after = std::mem::replace(&mut live, before);
                open.push(Open { start: function.start_of(at), after, in_else: Live::new() });
            }
            (Op::Else, Some(construct)) => {
                construct.in_else = std::mem::take(&mut live);
                live.extend(construct.after.iter().filter(|_| function.falls_into(at)));
            }
            (Op::Break, _) => {
                let target = open.iter().rfind(|it| it.start == function.start_of(at));
                live.extend(target.into_iter().flat_map(|it| &it.after));
            }
            (Op::If | Op::Block | Op::Loop, Some(construct)) => {
                live.append(&mut construct.in_else);
                if inst.op == Op::Loop {
                    let inside = calls.iter_mut().filter(|(call, _)| *call < function.end_of(at));
                    inside.for_each(|(_, across)| across.extend(&live));
                }
                open.pop();
            }
            (Op::CallShader, _) if !Call::from(inst.imm).is_last => calls.push((at, live.clone())),
            _ => {}
        }
        if let Some((marker, edge)) = function.edge_from(at) {
            let phis = function.phis_after(marker).filter(|&phi| uses.is_live(phi));
            live.extend(phis.map(|phi| function.args(phi)[edge]).filter(is_variable));
        }
        if inst.op != Op::Phi {
            live.extend(function.args(at).iter().copied().filter(is_variable));
        }
    }
    calls.reverse();
    calls
}
