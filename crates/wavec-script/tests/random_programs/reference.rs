//! Runs a program, each subgroup with its lanes in step, without the compiler or the simulator.

use crate::program::{
    Body, Ending, FLAGS, Kind, Node, Number, Program, Scan, Space, Statement, TABLE, Truth, UINT,
};

type Lanes = u64;
type Values = [i128; 64];

fn each(lanes: Lanes) -> impl Iterator<Item = usize> {
    (0..64).filter(move |lane| lanes >> lane & 1 != 0)
}

fn those(lanes: Lanes, holds: impl Fn(usize) -> bool) -> Lanes {
    each(lanes).filter(|&lane| holds(lane)).map(|lane| 1 << lane).sum()
}

fn by_lane(value: impl Fn(usize) -> i128) -> Values {
    std::array::from_fn(value)
}

/// The lanes that have left the statements being run.
#[derive(Default)]
struct Exits {
    broke: Lanes,
    continued: Lanes,
}

struct Machine<'a> {
    program: &'a Program,
    inputs: &'a [u32],
    wave_size: usize,
    variables: Vec<Values>,
    flags: [Lanes; FLAGS],
    /// By space and index.
    arrays: [Vec<Values>; 3],
    records: Values,
    /// In the buffer, and in shared memory.
    tallies: [i128; 2],
    counters: Vec<i128>,
    /// The lanes that still run, helpers included.
    running: Lanes,
    /// Those that may write memory.
    live: Lanes,
}

/// The output buffer.
pub fn run(program: &Program, inputs: &[u32], wave_size: usize) -> Vec<u32> {
    let initial = |(index, kind): (usize, &Kind)| {
        let factor = if kind.bits() == 64 && !kind.is_float() { 0x3_0000_0005 } else { 1 };
        let low = |lane: usize| inputs[index % TABLE] as usize + index + lane * (index % 2 * index);
        by_lane(|lane| kind.wrap(UINT.wrap(low(lane) as i128) * factor))
    };
    let mut machine = Machine {
        program,
        inputs,
        wave_size,
        variables: program.variables.iter().enumerate().map(initial).collect(),
        flags: [0; FLAGS],
        arrays: [0; 3].map(|_| (0..TABLE as i128).map(|index| [index; 64]).collect()),
        records: [0; 64],
        tallies: [0; 2],
        counters: Vec::new(),
        running: Lanes::MAX,
        live: those(Lanes::MAX, |lane| program.fragments.is_none_or(|row| row.covers(lane))),
    };
    for first in (0..program.lanes).step_by(wave_size) {
        let lanes = wave_size.min(program.lanes - first);
        machine.call(program.functions.len() - 1, Lanes::MAX >> (64 - lanes) << first);
    }
    let mut outputs = Vec::new();
    for lane in 0..program.lanes {
        if machine.live >> lane & 1 == 0 {
            outputs.push(machine.records[lane]);
            outputs.resize((lane + 1) * program.outputs(), 0);
            continue;
        }
        let flags = (0..FLAGS).map(|index| (machine.flags[index] >> lane & 1) << index);
        outputs.extend([machine.records[lane], flags.sum::<u64>().into()]);
        for (space, array) in machine.arrays.iter().enumerate() {
            let lane = (lane + usize::from(space == Space::Shared as usize)) % program.lanes;
            let digest = array.iter().fold(0, |digest, row| UINT.wrap(digest * 31 + row[lane]));
            outputs.push(if space < program.spaces().len() { digest } else { 0 });
        }
        outputs.push(machine.tallies[1]);
        for (values, kind) in machine.variables.iter().zip(&program.variables) {
            let is_wide = kind.bits() == 64 && !kind.is_float();
            outputs.extend([values[lane], if is_wide { values[lane] >> 32 } else { 0 }]);
        }
    }
    outputs.push(machine.tallies[0]);
    outputs.into_iter().map(|value| value as u32).collect()
}

fn unary(name: &str, value: i128) -> i128 {
    match name {
        "-" => -value,
        "~" => !value,
        "abs" => value.abs(),
        "sign" => value.signum(),
        "floor" => value >> 1,
        "bitCount" => value.count_ones().into(),
        "bitfieldReverse" => (value as u32).reverse_bits().into(),
        _ if value == 0 => -1,
        "findLSB" => value.trailing_zeros().into(),
        _ => value.ilog2().into(),
    }
}

fn binary(name: &str, kind: Kind, a: i128, b: i128) -> i128 {
    let count = b as u32 % kind.bits();
    let divisor = b & ((1 << (kind.bits() - 1)) - 1) | 1;
    match name {
        "+" | "Add" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a / divisor,
        "%" => a % divisor,
        "<<" => a << count,
        ">>" => a >> count,
        "min" | "Min" => a.min(b),
        "max" | "Max" => a.max(b),
        "^" | "Xor" => a ^ b,
        "&" | "And" => a & b,
        _ => a | b,
    }
}

fn identity(name: &str, kind: Kind) -> i128 {
    let least = if matches!(kind, Kind::Signed(_)) { -1 << (kind.bits() - 1) } else { 0 };
    match name {
        "Min" => least - 1,
        "Max" => least,
        "And" => -1,
        _ => 0,
    }
}

impl Machine<'_> {
    fn number(&self, number: &Number, active: Lanes) -> Values {
        let (kind, of) = (number.kind, |number: &Number| self.number(number, active));
        let values = match &*number.node {
            Node::Constant(value) => [*value; 64],
            Node::Variable(index) => self.variables[*index],
            Node::Lane => by_lane(|lane| lane as i128),
            Node::Counter(depth) => [self.counters[*depth]; 64],
            Node::Input(index) | Node::Pointed(index) => {
                of(index).map(|index| self.inputs[index as usize % TABLE].into())
            }
            Node::Slope(distance) => {
                let at = |lane: usize| i128::from(self.inputs[(lane + distance) % TABLE] & 255);
                by_lane(|lane| at(lane | 1) - at(lane & !1) + at(lane | 2) - at(lane & !2))
            }
            Node::Element(space, index) => {
                let (array, indices) = (&self.arrays[*space as usize], of(index));
                by_lane(|lane| array[indices[lane] as usize % TABLE][lane])
            }
            Node::Convert(value) => of(value),
            Node::Unary(name, value) => of(value).map(|value| unary(name, value)),
            Node::Binary(name, operands) => {
                let [a, b] = operands.each_ref().map(of);
                by_lane(|lane| binary(name, kind, a[lane], b[lane]))
            }
            Node::MultiplyAdd(operands) => {
                let [a, b, c] = operands.each_ref().map(of);
                by_lane(|lane| a[lane].wrapping_mul(b[lane]).wrapping_add(c[lane]))
            }
            Node::Field(value, offset, width) => {
                let field =
                    if kind == UINT { Kind::Unsigned(*width) } else { Kind::Signed(*width) };
                of(value).map(|value| field.wrap(value >> offset))
            }
            Node::Choice(truth, operands) => {
                let (taken, [a, b]) = (self.truth(truth, active), operands.each_ref().map(of));
                by_lane(|lane| if taken >> lane & 1 != 0 { a[lane] } else { b[lane] })
            }
            Node::Reduce(name, scan, value) => {
                let values = of(value);
                by_lane(|lane| {
                    let joins = |other: &usize| match scan {
                        Scan::Total => true,
                        Scan::Inclusive => *other <= lane,
                        Scan::Exclusive => *other < lane,
                        Scan::Clustered => other / 4 == lane / 4,
                    };
                    let terms = each(active).filter(joins).map(|other| values[other]);
                    terms.reduce(|a, b| binary(name, kind, a, b)).unwrap_or(identity(name, kind))
                })
            }
            Node::First(value) => [of(value)[active.trailing_zeros() as usize % 64]; 64],
            Node::Shuffle(operands) => {
                let [values, bits] = operands.each_ref().map(of);
                by_lane(|lane| {
                    let other = lane ^ (bits[lane] as usize % self.wave_size);
                    values[if active >> other & 1 != 0 { other } else { lane }]
                })
            }
            Node::Count(below, truth) => {
                let holds = self.truth(truth, active);
                by_lane(|lane| each(holds).filter(|&other| !below || other < lane).count() as i128)
            }
        };
        values.map(|value| kind.wrap(value))
    }

    fn truth(&self, truth: &Truth, active: Lanes) -> Lanes {
        match truth {
            Truth::Flag(index) => self.flags[*index] & active,
            Truth::Compare(op, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.number(operand, active));
                let seen = if operands[0].kind.is_float() { -1 } else { 7 };
                those(active, |lane| match *op {
                    "<" => a[lane] < b[lane],
                    ">=" => a[lane] >= b[lane],
                    op => (a[lane] & seen == b[lane] & seen) == (op == "=="),
                })
            }
            Truth::Logic(op, pair) => {
                let first = self.truth(&pair[0], active);
                match *op {
                    "&&" => self.truth(&pair[1], first),
                    "||" => first | self.truth(&pair[1], active & !first),
                    _ => first ^ self.truth(&pair[1], active),
                }
            }
            Truth::Not(truth) => active & !self.truth(truth, active),
            Truth::Any(truth) => active * Lanes::from(self.truth(truth, active) != 0),
            Truth::All(truth) => active * Lanes::from(self.truth(truth, active) == active),
            Truth::Elect => active & active.wrapping_neg(),
        }
    }

    fn call(&mut self, function: usize, active: Lanes) {
        let outer = std::mem::take(&mut self.counters);
        self.body(&self.program.functions[function], active, &mut Exits::default());
        self.counters = outer;
    }

    /// Returns the lanes that reach the end.
    fn body(&mut self, body: &Body, active: Lanes, exits: &mut Exits) -> Lanes {
        body.0.iter().fold(active, |active, statement| {
            let active = active & self.running;
            if active == 0 { 0 } else { self.statement(statement, active, exits) }
        })
    }

    fn statement(&mut self, statement: &Statement, active: Lanes, exits: &mut Exits) -> Lanes {
        match statement {
            Statement::Assign(index, value) => {
                let values = self.number(value, active);
                each(active).for_each(|lane| self.variables[*index][lane] = values[lane]);
            }
            Statement::SetFlag(index, truth) => {
                self.flags[*index] = self.flags[*index] & !active | self.truth(truth, active)
            }
            Statement::SetElement(space, index, value) => {
                let (indices, values) = (self.number(index, active), self.number(value, active));
                let array = &mut self.arrays[*space as usize];
                for lane in each(active) {
                    array[indices[lane] as usize % TABLE][lane] = values[lane];
                }
            }
            Statement::Record(value) => {
                let values = self.number(value, active);
                for lane in each(active & self.live) {
                    self.records[lane] = UINT.wrap(self.records[lane] * 31 + values[lane]);
                }
            }
            Statement::Tally(is_shared, value) => {
                let values = self.number(value, active);
                let sum: i128 = each(active & self.live).map(|lane| values[lane]).sum();
                self.tallies[usize::from(*is_shared)] += sum;
            }
            Statement::Atomic(name, index, value) => {
                let values = self.number(value, active);
                for lane in each(active) {
                    let old = self.records[lane];
                    self.records[lane] = UINT.wrap(binary(name, UINT, old, values[lane]));
                    self.variables[*index][lane] = self.program.variables[*index].wrap(old);
                }
            }
            Statement::If(truth, taken, other) => {
                let holds = self.truth(truth, active);
                return self.body(taken, holds, exits) | self.body(other, active & !holds, exits);
            }
            Statement::Loop { trips, body, .. } => {
                let trips = self.number(trips, active);
                let (mut looping, mut done) = (active, 0);
                for counter in 0..4 {
                    done |= those(looping, |lane| counter >= trips[lane] & 3);
                    let mut inner = Exits::default();
                    self.counters.push(counter);
                    looping = self.body(body, looping & !done, &mut inner) | inner.continued;
                    self.counters.pop();
                    done |= inner.broke;
                }
                return done;
            }
            Statement::Switch(selector, cases) => {
                let selectors = self.number(selector, active);
                let (mut inner, mut running) = (Exits::default(), 0);
                for (case, body) in (0..).zip(cases) {
                    let entering = those(active, |lane| selectors[lane] & 3 == case);
                    running = self.body(body, running | entering, &mut inner);
                }
                exits.continued |= inner.continued;
                return running | inner.broke;
            }
            Statement::Call(function) => self.call(*function, active),
            Statement::Drop(ending, truth) => {
                let dropped = truth.as_ref().map_or(active, |truth| self.truth(truth, active));
                self.live &= !dropped;
                if *ending != Ending::Demote {
                    self.running &= !dropped;
                }
                self.running = those(self.running, |lane| self.live >> (lane & !3) & 15 != 0);
            }
            Statement::KeepHelpers | Statement::Spin | Statement::Trap(_) => {}
            Statement::Break => exits.broke |= active,
            Statement::Continue => exits.continued |= active,
            Statement::Return | Statement::Nothing => {}
        }
        let leaves =
            matches!(statement, Statement::Break | Statement::Continue | Statement::Return);
        if leaves { 0 } else { active }
    }
}
