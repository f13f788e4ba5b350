//! The dependences within one block. A node is an instruction, by its index in the block.

use crate::liveness::Liveness;
use crate::mir::{File, Inst, Kind, Program, Temp, Traits};
use wavec_isa::{Encoding, InstFormat, Op, OpFlags};

const NONE: u32 = u32::MAX;

/// The part of the hardware that runs an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pipe {
    /// It will most likely make no code.
    Free,
    Scalar,
    Vector,
    Transcendental,
    ScalarMemory,
    Shared,
    VectorMemory,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub pipe: Pipe,
    pub traits: Traits,
    /// See [`Draft::memory`](crate::mir::Draft).
    pub memory: u16,
    pub writes_scc: bool,
    pub is_load: bool,
    /// It may pass no instruction before it.
    pub is_anchored: bool,
    /// It is a scalar comparison and the next instruction alone reads its SCC, or it is that reader.
    /// Although anchored, the two may move together.
    pub is_scc_pair: bool,
    pub input_count: u8,
    /// The dwords of its results, by file.
    pub results: [u8; 2],
    /// The dwords that it alone reads, and so frees wherever it stands.
    pub freed: [u8; 2],
    /// Where its inputs start in [`Graph::edges`].
    first_input: u32,
    /// The edge to its last reader.
    last_output: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: u32,
    pub to: u32,
    /// The width of the operand.
    pub dwords: u8,
    /// The edge before it from the same node.
    previous: u32,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// In the order of their readers.
    pub edges: Vec<Edge>,
    /// The loads, and the boundaries and stores that they may not pass.
    pub accesses: Vec<u32>,
    /// By unit: one more than the place of the instruction that last wrote it.
    writers: Vec<u32>,
}

/// Whether it makes a wave wait even where plain arithmetic never does.
#[inline]
pub(super) fn is_slow(program: &Program, inst: &Inst) -> bool {
    let format = inst.op.info().format;
    let is_quick = format.is_valu() || format.is_salu() || inst.defs[0].is_none();
    !is_quick || program.details(inst).encoding == Encoding::Dpp16
}

#[inline(always)]
fn pipe_of(inst: &Inst) -> Pipe {
    let info = inst.op.info();
    match inst.kind {
        Kind::Machine => match info.format {
            _ if info.has(OpFlags::TRANSCENDENTAL) => Pipe::Transcendental,
            format if format.is_valu() => Pipe::Vector,
            InstFormat::Smem => Pipe::ScalarMemory,
            InstFormat::Ds | InstFormat::Ldsdir => Pipe::Shared,
            format if format.is_vmem() => Pipe::VectorMemory,
            _ => Pipe::Scalar,
        },
        Kind::Copy => match (inst.defs[0].temp(), inst.srcs[0].temp()) {
            (Some(to), Some(from)) if to.file == from.file => Pipe::Free,
            (Some(Temp { file: File::Vector, .. }), _) => Pipe::Vector,
            _ => Pipe::Scalar,
        },
        _ => Pipe::Free,
    }
}

fn ends_scc_pair(insts: &[Inst], at: usize) -> bool {
    let Some([comparison, reader, next]) = insts.get(at.wrapping_sub(1)..at + 2) else {
        return false;
    };
    comparison.traits == Traits::FEEDS_SCC
        && comparison.defs[0].is_none()
        && reader.traits == Traits::SCC_LIVE
        && matches!(reader.op, Op::s_cselect_b32 | Op::s_cselect_b64)
        && !next.traits.contains(Traits::SCC_LIVE)
}

impl Graph {
    pub fn start(&mut self, program: &Program) {
        self.writers.clear();
        self.writers.resize(program.units.len(), 0);
    }

    /// Blocks must come in order.
    pub fn link(&mut self, program: &Program, liveness: &Liveness, block: usize) {
        let Graph { nodes, edges, accesses, writers } = self;
        nodes.clear();
        edges.clear();
        accesses.clear();
        let (range, writers) = (program.block_range(block), &mut writers[..]);
        let base = range.start as u32;
        let insts = &program.insts[range];
        for (inst, index) in insts.iter().zip(0..) {
            let (first_input, mut freed) = (edges.len(), 0);
            inst.for_each_use_or_blank(
                &program.lists,
                #[inline(always)]
                |temp| {
                    let mut last = 0;
                    for unit in temp.units() {
                        let writer = writers[unit];
                        if writer <= base {
                            continue;
                        }
                        freed += u16::from(liveness.is_read_once(unit)) << (8 * temp.file as u16);
                        if std::mem::replace(&mut last, writer) != writer {
                            let from = writer - base - 1;
                            let output = &mut nodes[from as usize].last_output;
                            let previous = std::mem::replace(output, edges.len() as u32);
                            edges.push(Edge { from, to: index, dwords: temp.dwords, previous });
                        }
                    }
                },
            );
            let (mut results, mut is_rewritten) = (0, false);
            inst.for_each_def(
                #[inline(always)]
                |temp| {
                    writers[temp.units()].fill(base + index + 1);
                    results += u16::from(temp.dwords) << (8 * temp.file as u16);
                    is_rewritten |= !liveness.is_written_once(temp);
                },
            );
            let (info, traits) = (inst.op.info(), inst.traits);
            // Unless the result has been merged with others, its steps are its only writers.
            let is_step = is_rewritten
                && !program.reuses_temps[File::Vector as usize]
                && inst.defs[0]
                    .temp()
                    .is_some_and(|it| program.units[it.unit as usize].is_built_in_steps);
            if is_step && inst.srcs.contains(&inst.defs[0]) {
                // It writes the registers of the step before.
                freed = results;
            }
            let is_scc_pair = traits.contains(Traits::SCC_LIVE)
                && !is_rewritten
                && ends_scc_pair(insts, index as usize);
            if is_scc_pair {
                let comparison = &mut nodes[index as usize - 1];
                (comparison.is_scc_pair, comparison.last_output) = (true, edges.len() as u32);
                edges.push(Edge { from: index - 1, to: index, dwords: 0, previous: NONE });
            }
            let is_load = info.has(OpFlags::LOAD) && !traits.contains(Traits::EFFECT);
            let touches_memory = traits.intersects(Traits::SHARED | Traits::DEVICE);
            if is_load || touches_memory || traits.contains(Traits::BOUNDARY) {
                accesses.push(index);
            }
            nodes.push(Node {
                pipe: pipe_of(inst),
                traits,
                memory: if touches_memory { program.details(inst).memory } else { 0 },
                writes_scc: info.has(OpFlags::WRITES_SCC),
                is_load,
                is_anchored: !matches!(inst.kind, Kind::Machine | Kind::Copy)
                    | traits.intersects(Traits::EFFECT | Traits::FEEDS_SCC | Traits::BOUNDARY)
                    | info.has(OpFlags::READS_SCC)
                    | (is_rewritten && !is_step),
                is_scc_pair,
                input_count: (edges.len() - first_input) as u8,
                results: results.to_le_bytes(),
                freed: freed.to_le_bytes(),
                first_input: first_input as u32,
                last_output: NONE,
            });
        }
    }

    #[inline]
    pub fn input_edges(&self, node: usize) -> &[Edge] {
        let Node { first_input, input_count, .. } = self.nodes[node];
        &self.edges[first_input as usize..][..input_count.into()]
    }

    /// The nodes whose results it reads, some maybe more than once.
    #[inline]
    pub fn inputs(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.input_edges(node).iter().map(|edge| edge.from as usize)
    }

    /// The last comes first.
    #[inline]
    pub fn readers(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        let mut next = self.nodes[node].last_output;
        std::iter::from_fn(move || {
            let edge = self.edges.get(next as usize)?;
            next = edge.previous;
            Some(edge.to as usize)
        })
    }
}
