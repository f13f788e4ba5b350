//! The dependences within one block.

use crate::liveness::Liveness;
use crate::liveness::units::{self, for_each_unit, word_of};
use crate::mir::{File, Inst, Kind, Program, Temp, Traits};
use wavec_isa::{Encoding, InstFormat, Op, OpFlags};

pub(super) const NONE: u32 = u32::MAX;

/// The part of the hardware that runs an instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Pipe {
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
    pub pipe: Pipe,
    pub traits: Traits,
    /// See [`Draft::memory`](crate::mir::Draft).
    pub memory: u16,
    pub writes_scc: bool,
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
    pub has_loads: bool,
    /// What each node reads that does not outlive the block. A descriptor is one entry.
    dying: Vec<Temp>,
    /// A bit for each unit that is live after the block.
    live_out: Vec<u64>,
    /// By unit: one more than the instruction that last wrote it.
    writers: Vec<u32>,
}

/// Whether it makes a wave wait even where plain arithmetic never does.
#[inline]
pub(super) fn is_slow(program: &Program, inst: &Inst) -> bool {
    let format = inst.op.info().format;
    let is_quick = format.is_valu() || format.is_salu() || inst.defs[0].is_none();
    !is_quick || program.details(inst).encoding == Encoding::Dpp16
}

#[inline]
fn pipe_of(inst: &Inst) -> Pipe {
    let info = inst.op.info();
    match (inst.kind, inst.defs[0].temp(), inst.srcs[0].temp()) {
        (Kind::Copy, Some(to), Some(from)) if to.file == from.file => Pipe::Free,
        (Kind::Copy, Some(Temp { file: File::Vector, .. }), _) => Pipe::Vector,
        (Kind::Copy, ..) => Pipe::Scalar,
        (Kind::Machine, ..) => match info.format {
            InstFormat::Smem => Pipe::ScalarMemory,
            InstFormat::Ds | InstFormat::Ldsdir => Pipe::Shared,
            format if format.is_vmem() => Pipe::VectorMemory,
            _ if info.has(OpFlags::TRANSCENDENTAL) => Pipe::Transcendental,
            format if format.is_valu() => Pipe::Vector,
            _ => Pipe::Scalar,
        },
        _ => Pipe::Free,
    }
}

impl Graph {
    pub fn start(&mut self, program: &Program) {
        self.writers.clear();
        self.writers.resize(program.units.len(), 0);
        units::reset(&mut self.live_out, program.units.len());
    }

    /// Blocks must come in order.
    pub fn link(&mut self, program: &Program, liveness: &Liveness, block: usize) {
        self.nodes.clear();
        self.edges.clear();
        self.dying.clear();
        self.has_loads = false;
        let (range, live_out) = (program.block_range(block), liveness.live_out.get(block));
        live_out.iter().for_each(|&(word, bits)| self.live_out[word] = bits);
        let base = range.start as u32;
        for (inst, index) in program.insts[range].iter().zip(0..) {
            let (mut node, info) = (self.empty_node(), inst.op.info());
            inst.for_each_use(
                &program.lists,
                #[inline(always)]
                |temp| self.read(temp, base, index, node.dying),
            );
            (node.pipe, node.traits) = (pipe_of(inst), inst.traits);
            if inst.traits.intersects(Traits::SHARED | Traits::DEVICE) {
                node.memory = program.details(inst).memory;
            }
            node.writes_scc = info.has(OpFlags::WRITES_SCC);
            node.is_load = (info.has(OpFlags::LOAD) || info.format == InstFormat::Mimg)
                && !inst.traits.contains(Traits::EFFECT);
            self.has_loads |= node.is_load;
            node.is_anchored = !matches!(inst.kind, Kind::Machine | Kind::Copy)
                || inst.traits.intersects(Traits::EFFECT | Traits::FEEDS_SCC | Traits::BOUNDARY)
                || info.has(OpFlags::READS_SCC);
            inst.for_each_def(
                #[inline(always)]
                |temp| {
                    match temp.dwords {
                        // Most are, and `fill` is a call.
                        1 => self.writers[temp.unit as usize] = base + index + 1,
                        _ => self.writers[temp.units()].fill(base + index + 1),
                    }
                    let (word, bits) = word_of(temp);
                    node.outlives_block |= self.live_out[word] & bits != 0;
                    if inst.op != Op::v_interp_p2_f32 {
                        node.results[temp.file as usize] += temp.dwords;
                    }
                    // The two steps of an interpolation are the only writers of their result, unless
                    // it has been merged with others.
                    node.is_anchored |= !liveness.is_written_once(temp)
                        && (program.reuses_temps[temp.file as usize]
                            || !matches!(inst.op, Op::v_interp_p1_f32 | Op::v_interp_p2_f32));
                },
            );
            self.nodes.push(node);
        }
        self.nodes.push(self.empty_node());
        live_out.iter().for_each(|&(word, _)| self.live_out[word] = 0);
    }

    #[inline(always)]
    fn read(&mut self, temp: Temp, base: u32, reader: u32, first_dying: u32) {
        if temp.dwords != 1 {
            return self.read_tuple(temp, base, reader, first_dying);
        }
        if let Some(writer) = self.writers[temp.unit as usize].checked_sub(base + 1) {
            self.add_edge(writer, reader);
        }
        if self.live_out[temp.unit as usize / 64] >> (temp.unit % 64) & 1 == 0 {
            self.add_dying(temp, first_dying);
        }
    }

    #[inline(never)]
    fn read_tuple(&mut self, temp: Temp, base: u32, reader: u32, first_dying: u32) {
        let mut last = 0;
        for unit in temp.units() {
            if self.writers[unit] > base && self.writers[unit] != last {
                last = self.writers[unit];
                self.add_edge(last - base - 1, reader);
            }
        }
        let (word, bits) = word_of(temp);
        let dying = bits & !self.live_out[word];
        if temp.file == File::Scalar && temp.dwords > 2 && dying == bits {
            return self.add_dying(temp, first_dying);
        }
        for_each_unit(word, dying, |unit| {
            self.add_dying(Temp { unit: unit as u32, dwords: 1, ..temp }, first_dying)
        });
    }

    #[inline(always)]
    fn add_dying(&mut self, temp: Temp, first: u32) {
        if self.dying[first as usize..].iter().all(|other| other.unit != temp.unit) {
            self.dying.push(temp);
        }
    }

    #[inline]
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
        let mut next = self.nodes[node].first_reader;
        std::iter::from_fn(move || {
            let edge = self.edges.get(next as usize)?;
            next = edge.next;
            Some(edge.to as usize)
        })
    }

    #[inline]
    pub fn dying(&self, node: usize) -> &[Temp] {
        &self.dying[self.nodes[node].dying as usize..self.nodes[node + 1].dying as usize]
    }
}
