//! The dependences within one block.

use crate::liveness::Liveness;
use crate::mir::{Arg, File, Inst, Kind, Program, Traits};
use std::ops::Range;
use wavec_isa::{InstFormat, Op, OpFlags};

pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Unit {
    /// It will most likely make no code.
    #[default]
    Free,
    Scalar,
    Vector,
    Transcendental,
    ScalarMemory,
    Shared,
    VectorMemory,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub unit: Unit,
    pub is_load: bool,
    /// It may pass no instruction before it.
    pub is_anchored: bool,
    /// The dwords of its results, by file.
    pub results: [u8; 2],
    pub readers: u8,
    pub outlives_block: bool,
    /// Its first entry in `Graph::edges`.
    first_reader: u32,
    /// Where its parts of `Graph::edges` and `Graph::dying` start.
    inputs: u32,
    dying: u32,
}

#[derive(Clone, Copy)]
struct Edge {
    from: u32,
    to: u32,
    /// The next edge from the same node.
    next: u32,
}

#[derive(Default)]
pub(super) struct Graph {
    /// One for each instruction, and one that ends the last one's parts.
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// The units that each node reads and that do not outlive the block.
    dying: Vec<(u32, File)>,
    /// By unit: one more than the instruction that last wrote it.
    writers: Vec<u32>,
}

fn unit_of(inst: &Inst) -> Unit {
    let info = inst.op.info();
    match (inst.kind, inst.defs[0], inst.srcs[0]) {
        (Kind::Copy, Arg::Temp(to), Arg::Temp(from)) if to.file == from.file => Unit::Free,
        (Kind::Copy, to, _) if to.is_vector() => Unit::Vector,
        (Kind::Copy, ..) => Unit::Scalar,
        (Kind::Machine, ..) => match info.format {
            InstFormat::Smem => Unit::ScalarMemory,
            InstFormat::Ds | InstFormat::Ldsdir => Unit::Shared,
            format if format.is_vmem() => Unit::VectorMemory,
            _ if info.has(OpFlags::TRANSCENDENTAL) => Unit::Transcendental,
            format if format.is_valu() => Unit::Vector,
            _ => Unit::Scalar,
        },
        _ => Unit::Free,
    }
}

impl Graph {
    pub fn start(&mut self, program: &Program) {
        self.writers.clear();
        self.writers.resize(program.units.len(), 0);
    }

    /// Blocks must come in order.
    pub fn link(&mut self, program: &Program, liveness: &Liveness, range: Range<usize>) {
        self.nodes.clear();
        self.edges.clear();
        self.dying.clear();
        let (base, end) = (range.start as u32, range.end as u32);
        for (inst, index) in program.insts[range].iter().zip(0..) {
            let (mut node, first_dying) = (self.empty_node(), self.dying.len());
            inst.for_each_use(&program.lists, |temp| {
                for unit in temp.units() {
                    if let Some(writer) = self.writers[unit].checked_sub(base + 1) {
                        self.add_edge(writer, index);
                    }
                    let entry = (unit as u32, temp.file);
                    if liveness.end_of(unit) < end
                        && self.dying[first_dying..].iter().all(|other| other.0 != entry.0)
                    {
                        self.dying.push(entry);
                    }
                }
            });
            let info = inst.op.info();
            node.unit = unit_of(inst);
            node.is_load = inst.kind == Kind::Machine
                && (info.has(OpFlags::LOAD) || info.format == InstFormat::Mimg)
                && !inst.traits.contains(Traits::EFFECT);
            node.is_anchored = !matches!(inst.kind, Kind::Machine | Kind::Copy)
                || inst.traits.intersects(Traits::EFFECT | Traits::FEEDS_SCC | Traits::BOUNDARY)
                || info.has(OpFlags::READS_SCC);
            // The two steps of an interpolation are the only writers of their result.
            let is_step = matches!(inst.op, Op::v_interp_p1_f32 | Op::v_interp_p2_f32);
            inst.for_each_def(|temp| {
                for unit in temp.units() {
                    self.writers[unit] = base + index + 1;
                    node.outlives_block |= liveness.end_of(unit) >= end;
                }
                let dwords = temp.dwords * u8::from(inst.op != Op::v_interp_p2_f32);
                node.results = match temp.file {
                    File::Scalar => [node.results[0] + dwords, node.results[1]],
                    File::Vector => [node.results[0], node.results[1] + dwords],
                };
                node.is_anchored |= !is_step && !liveness.is_written_once(temp.unit as usize);
            });
            self.nodes.push(node);
        }
        self.nodes.push(self.empty_node());
    }

    fn empty_node(&self) -> Node {
        let (inputs, dying) = (self.edges.len() as u32, self.dying.len() as u32);
        Node { first_reader: NONE, inputs, dying, ..Node::default() }
    }

    #[inline]
    fn add_edge(&mut self, from: u32, to: u32) {
        let writer = &mut self.nodes[from as usize];
        if self.edges.get(writer.first_reader as usize).is_none_or(|last| last.to != to) {
            let next = std::mem::replace(&mut writer.first_reader, self.edges.len() as u32);
            writer.readers = writer.readers.saturating_add(1);
            self.edges.push(Edge { from, to, next });
        }
    }

    /// The nodes whose results it reads.
    #[inline]
    pub fn inputs(&self, node: usize) -> impl ExactSizeIterator<Item = usize> + '_ {
        let edges = self.nodes[node].inputs as usize..self.nodes[node + 1].inputs as usize;
        self.edges[edges].iter().map(|edge| edge.from as usize)
    }

    #[inline]
    pub fn readers(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        let first = self.edges.get(self.nodes[node].first_reader as usize);
        std::iter::successors(first, |edge| self.edges.get(edge.next as usize))
            .map(|edge| edge.to as usize)
    }

    #[inline]
    pub fn dying(&self, node: usize) -> &[(u32, File)] {
        &self.dying[self.nodes[node].dying as usize..self.nodes[node + 1].dying as usize]
    }
}
