//! Runs a function in one lane.

use std::collections::BTreeMap;
use wavec_ir::{Access, Argument, Flags, Function, Op, Type, Value, evaluate};

/// Bytes by space and address. Bytes that were never written depend on their address.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory(pub BTreeMap<(u32, u64), u8>);

pub const DEVICE: u32 = 0;
pub const SHARED: u32 = 1;
pub const FIRST_LOCAL: u32 = 2;

impl Memory {
    pub fn load(&self, space: u32, address: u64, bytes: u8) -> Vec<u64> {
        let byte = |at: u64| self.0.get(&(space, at)).copied().unwrap_or((at * 37 + 11) as u8);
        let bytes: Vec<u8> = (address..address + u64::from(bytes)).map(byte).collect();
        let dword =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low));
        bytes.chunks(4).map(dword).collect()
    }

    pub fn store(&mut self, space: u32, address: u64, bytes: u8, data: &[u64]) {
        for at in 0..usize::from(bytes) {
            self.0.insert((space, address + at as u64), (data[at / 4] >> (8 * (at % 4))) as u8);
        }
    }

    pub fn without_locals(mut self) -> Memory {
        self.0.retain(|&(space, _), _| space < FIRST_LOCAL);
        self
    }
}

pub fn run(function: &Function, arguments: &[u64]) -> Memory {
    let mut memory = Memory::default();
    for (space, local) in (FIRST_LOCAL..).zip(&function.locals) {
        memory.0.extend(
            (0..).zip(local.initial.iter().flatten()).map(|(at, &byte)| ((space, at), byte)),
        );
    }
    let mut values: Vec<Vec<u64>> =
        function.insts.iter().map(|inst| vec![inst.imm; inst.ty.dword_count()]).collect();
    let mut at = Value(0);
    while at < function.end() {
        let inst = &function[at];
        let operands: Vec<&[u64]> =
            function.args(at).iter().map(|operand| &values[operand.index()][..]).collect();
        let scalar = |index: usize| operands.get(index).map_or(0, |operand| operand[0]);
        let result = match inst.op {
            Op::If if scalar(0) == 0 => {
                at = function.else_of(at).next();
                continue;
            }
            Op::Break if scalar(0) == 0 => vec![],
            Op::Break | Op::Loop | Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop => {
                let (marker, edge) = function.edge_from(at).expect("a dead end was reached");
                let incoming = function
                    .phis_after(marker)
                    .map(|phi| (phi, values[function.args(phi)[edge].index()].clone()));
                for (phi, value) in incoming.collect::<Vec<_>>() {
                    values[phi.index()] = value;
                }
                at = marker.next();
                continue;
            }
            Op::If | Op::Block | Op::Nop | Op::Phi | Op::Const | Op::Undef | Op::Barrier => {
                values[at.index()].clone()
            }
            Op::Argument => {
                vec![arguments[usize::from(Argument::from(inst.imm).register)] & inst.ty.mask()]
            }
            Op::ReadFirstLane => operands[0].to_vec(),
            Op::Vec => operands.iter().map(|operand| operand[0]).collect(),
            Op::Extract if function[inst.args[0]].ty != Type::B64 => {
                vec![operands[0][inst.imm as usize]]
            }
            Op::Select => operands[2 - scalar(0) as usize].to_vec(),
            op if let Some(index) = op.offset_operand() => {
                let access = Access::from(inst.imm);
                let offset = scalar(index) as u32;
                let (space, address) = match op {
                    Op::LoadGlobal | Op::StoreGlobal => {
                        (DEVICE, (scalar(0) + scalar(1)).wrapping_add_signed(access.offset.into()))
                    }
                    Op::LoadLocal | Op::StoreLocal => (
                        FIRST_LOCAL + u32::from(access.object),
                        offset.wrapping_add_signed(access.offset).into(),
                    ),
                    _ => (SHARED, offset.wrapping_add_signed(access.offset).into()),
                };
                assert_eq!(address % (1 << access.align_log2), 0, "{}", function.line(at));
                if inst.flags.contains(Flags::NO_WRAP) && space != DEVICE {
                    assert!(
                        offset.checked_add(access.offset as u32).is_some(),
                        "{}",
                        function.line(at)
                    );
                }
                if let Some(data) = operands.get(index + 1) {
                    memory.store(space, address, access.bytes, data);
                }
                memory.load(space, address, access.bytes)
            }
            op => {
                if op == Op::IAdd && inst.flags.contains(Flags::NO_WRAP) {
                    assert!(scalar(0) + scalar(1) <= inst.ty.mask(), "{}", function.line(at));
                }
                vec![evaluate(inst, function[inst.args[0]].ty, [0, 1, 2].map(scalar)).unwrap()]
            }
        };
        values[at.index()] = result;
        at = at.next();
    }
    memory.without_locals()
}
