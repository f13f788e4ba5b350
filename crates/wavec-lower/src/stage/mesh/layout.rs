//! Where a mesh shader's outputs wait until the workgroup exports them.

use wavec_ir::{
    Function, Inst, Interface, Io, Op, Semantic, SystemValue, SystemValueKind as Kind, Value,
};

use crate::shader::{span, targets};

/// Outputs in memory: a row for each vertex, or for each primitive, with a dword for each component.
#[derive(Default)]
pub struct Table {
    /// In order of their places.
    pub components: Vec<Io>,
    /// Whether each of those is ever stored.
    pub written: Vec<bool>,
    /// Whether it lies in the workgroup's entry of the scratch ring, and not in LDS.
    pub in_ring: bool,
    pub start: u32,
}

pub fn key(io: &Io) -> (bool, Semantic, u8, u8) {
    (io.per_primitive, io.semantic, io.location, io.component)
}

/// The components that each invocation has to itself, for the vertex or primitive that its lane
/// exports, in order of their keys. They can stay in registers.
pub fn private_components(function: &Function, interface: &Interface) -> Vec<Io> {
    let is_own = |row: Value| {
        function[row].op == Op::LoadSystemValue
            && match SystemValue::from(function[row].imm) {
                SystemValue { kind: Kind::LocalInvocationIndex, .. } => true,
                SystemValue { kind: Kind::LocalInvocationId, component: 0, .. } => {
                    interface.workgroup_size[1..] == [1, 1]
                }
                _ => false,
            }
    };
    let is_access = |inst: &&Inst| matches!(inst.op, Op::LoadStageOutput | Op::StoreStageOutput);
    let (mut private, mut shared) = (Vec::new(), Vec::new());
    for inst in function.insts.iter().filter(is_access) {
        match Io::from(inst.imm) {
            io if io.reach != 0 || !is_own(inst.args[0]) => {
                shared.extend(span(io).map(|io| key(&io)))
            }
            io if inst.op == Op::StoreStageOutput => private.push(io),
            _ => {}
        }
    }
    shared.sort_unstable();
    private.sort_by_key(key);
    private.dedup_by_key(|io| key(io));
    private.retain(|io| shared.binary_search(&key(io)).is_err());
    private
}

impl Table {
    /// Of the outputs that it `holds`, it has room for what the shader reads back, and for what it
    /// stores if that `is_read` later.
    pub fn new(
        function: &Function,
        holds: impl Fn(Io) -> bool,
        is_read: impl Fn(Io) -> bool,
    ) -> Table {
        let accesses = |op: Op| {
            let ios = function
                .insts
                .iter()
                .filter(move |inst| inst.op == op)
                .map(|inst| Io::from(inst.imm));
            ios.filter(|&io| holds(io))
        };
        let needed = accesses(Op::StoreStageOutput).filter(|&io| io.reach != 0 || is_read(io));
        let mut components: Vec<Io> =
            needed.chain(accesses(Op::LoadStageOutput)).flat_map(span).collect();
        components.sort_by_key(key);
        components.dedup_by_key(|io| key(io));
        let mut table =
            Table { written: vec![false; components.len()], components, ..Table::default() };
        for io in accesses(Op::StoreStageOutput).flat_map(targets) {
            if let Some(place) = table.place(io) {
                (table.components[place], table.written[place]) = (io, true);
            }
        }
        table
    }

    pub fn place(&self, io: Io) -> Option<usize> {
        self.components.binary_search_by_key(&key(&io), key).ok()
    }

    pub fn stride(&self) -> u32 {
        crate::chain::odd_stride(self.components.len() as u32)
    }
}
