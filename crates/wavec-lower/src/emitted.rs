//! What a geometry shader's vertices hold, and what is known of their number before it runs.

use wavec_ir::{Builder, CAPTURE_BUFFERS, Function, Inst, Interface, Io, Op, Type, Value};

use crate::shader::is_same_output;

/// The search for an output's definition gives up after this many values.
const MAX_PHIS: usize = 256;

#[derive(Clone, Default)]
pub struct Emitted {
    /// Stream 0, and those that transform feedback takes.
    pub streams: Vec<Stream>,
    /// The most vertices that an invocation adds to one of those; at least 1.
    pub most: u32,
}

#[derive(Clone, Default)]
pub struct Stream {
    pub number: u8,
    /// The outputs that go through memory, a dword each.
    pub stored: Vec<Io>,
    /// Those that are the same in every vertex.
    constants: Vec<(Io, u32)>,
    /// Whether the shader may try to emit more vertices than it declares.
    pub may_overflow: bool,
    /// If no control flow decides them.
    pub strips: Option<Strips>,
}

/// A bit for each vertex of an invocation.
#[derive(Clone, Copy, Default)]
pub struct Strips {
    pub vertices: u32,
    /// The vertex is the last of a primitive.
    pub completes: u32,
    /// Its place in its strip is odd.
    pub is_odd: u32,
}

/// Whether `value` can be anything but `undef`. An output that is never written is a phi in a loop.
fn is_defined(function: &Function, value: Value) -> bool {
    let mut seen = vec![value];
    for next in 0.. {
        let Some(&value) = seen.get(next) else { break };
        match function[value].op {
            Op::Undef => {}
            Op::Phi if seen.len() < MAX_PHIS => {
                for &operand in function.args(value) {
                    if !seen.contains(&operand) {
                        seen.push(operand);
                    }
                }
            }
            _ => return true,
        }
    }
    false
}

impl Emitted {
    /// Has the streams that are rasterised or captured and, if a query `counts`, all that are used.
    pub fn plan(function: &Function, interface: &Interface, counts: bool) -> Self {
        let mut emitted = Self { streams: Vec::new(), most: 1 };
        for number in 0..CAPTURE_BUFFERS as u8 {
            let emits = |inst: &Inst| inst.op == Op::EmitVertex && inst.imm == u64::from(number);
            if number == 0
                || counts && function.insts.iter().any(emits)
                || interface.captures.iter().any(|capture| capture.io.stream == number)
            {
                let stores = function.insts.iter().filter(|inst| inst.op == Op::StoreOutput);
                let outputs = stores.map(|inst| (Io::from(inst.imm), inst.args[0]));
                let mut stream = Stream::of(number, function, outputs);
                emitted.most = emitted.most.max(stream.count_vertices(function, interface));
                emitted.streams.push(stream);
            }
        }
        emitted
    }

    /// The place of a stream in [`Self::streams`].
    pub fn find(&self, number: u64) -> Option<usize> {
        self.streams.iter().position(|stream| u64::from(stream.number) == number)
    }
}

impl Stream {
    /// Has room for those of `outputs` that belong to the stream.
    pub fn of(number: u8, function: &Function, outputs: impl Iterator<Item = (Io, Value)>) -> Self {
        let mut stream = Self { number, ..Self::default() };
        for (io, value) in outputs.filter(|(io, _)| io.stream == number) {
            if stream.place(io).is_some() || !is_defined(function, value) {
                continue;
            }
            let bits = function.constant(value).filter(|_| function[value].ty == Type::B32);
            let known = stream.constants.iter().position(|&(known, _)| is_same_output(known, io));
            match (known, bits) {
                (None, Some(bits)) => stream.constants.push((io, bits as u32)),
                (Some(at), Some(bits)) if stream.constants[at].1 == bits as u32 => {}
                _ => {
                    stream.constants.retain(|&(known, _)| !is_same_output(known, io));
                    stream.stored.push(io);
                }
            }
        }
        stream
    }

    /// Follows the stream's strips as far as they are fixed. Returns the most vertices it gets.
    fn count_vertices(&mut self, function: &Function, interface: &Interface) -> u32 {
        let declared = interface.primitives;
        // Where the outermost construct and the outermost loop end.
        let (mut nested, mut looping) = (Value(0), Value(0));
        let (mut strips, mut is_fixed) = (Strips::default(), true);
        let (mut count, mut in_strip) = (0u32, 0);
        for (at, inst) in function.values().zip(&function.insts) {
            match inst.op {
                Op::If | Op::Block => nested = nested.max(function.end_of(at)),
                Op::Loop => looping = looping.max(function.end_of(at)),
                Op::EmitVertex | Op::EndPrimitive if inst.imm != u64::from(self.number) => {}
                Op::EndPrimitive => {
                    is_fixed &= at >= nested.max(looping) || declared.corners == 1;
                    in_strip = 0;
                }
                Op::EmitVertex => {
                    is_fixed &= at >= nested.max(looping) && count < u32::BITS;
                    if is_fixed && count < declared.output_vertices {
                        strips.vertices |= 1 << count;
                        strips.completes |= u32::from(in_strip + 1 >= declared.corners) << count;
                        strips.is_odd |= (in_strip & 1) << count;
                    }
                    in_strip += 1;
                    count = if at < looping { u32::MAX } else { count.saturating_add(1) };
                }
                _ => {}
            }
        }
        self.may_overflow = count > declared.output_vertices;
        self.strips = is_fixed.then_some(strips);
        count.min(declared.output_vertices)
    }

    pub fn place(&self, io: Io) -> Option<u32> {
        self.stored.iter().position(|&known| is_same_output(known, io)).map(|at| at as u32)
    }

    /// All the outputs of one vertex, of which `load` gives the stored one at each place.
    pub fn outputs(
        &self,
        b: &mut Builder,
        mut load: impl FnMut(&mut Builder, u32) -> Value,
    ) -> Vec<(Io, Value)> {
        let mut outputs: Vec<_> =
            (0..).zip(&self.stored).map(|(place, &io)| (io, load(b, place))).collect();
        outputs.extend(self.constants.iter().map(|&(io, bits)| (io, b.u32(bits))));
        outputs
    }
}
