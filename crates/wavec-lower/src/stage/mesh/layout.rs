//! Where a mesh shader's outputs wait in LDS until the workgroup exports them.

use wavec_ir::{Function, Io, Op, Semantic};

/// The outputs of the vertices, or those of the primitives: a dword for each component.
#[derive(Default)]
pub struct Table {
    /// In order of their places.
    pub components: Vec<Io>,
    /// Whether each of those is ever stored.
    pub written: Vec<bool>,
    pub start: u32,
}

fn key(io: &Io) -> (Semantic, u8, u8) {
    (io.semantic, io.location, io.component)
}

/// The components that an access can reach, with all their neighbours if its location varies.
fn span(io: Io) -> impl Iterator<Item = Io> {
    let components = if io.reach == 0 { io.component..io.component + 1 } else { 0..4 };
    (io.location..=io.location.saturating_add(io.reach)).flat_map(move |location| {
        components.clone().map(move |component| Io { location, component, reach: 0, ..io })
    })
}

/// The components that a store may write.
pub fn targets(io: Io) -> impl Iterator<Item = Io> {
    span(io).filter(move |target| target.component == io.component)
}

impl Table {
    /// Has room for what the shader reads back, and for what it stores if `is_read` later.
    pub fn new(function: &Function, per_primitive: bool, is_read: impl Fn(Io) -> bool) -> Table {
        let accesses = |op: Op| {
            let ios = function
                .insts
                .iter()
                .filter(move |inst| inst.op == op)
                .map(|inst| Io::from(inst.imm));
            ios.filter(move |io| io.per_primitive == per_primitive)
        };
        let needed = accesses(Op::StoreStageOutput).filter(|&io| io.reach != 0 || is_read(io));
        let mut components: Vec<Io> =
            needed.chain(accesses(Op::LoadStageOutput)).flat_map(span).collect();
        components.sort_by_key(key);
        components.dedup_by_key(|io| key(io));
        let mut table = Table { written: vec![false; components.len()], components, start: 0 };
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
