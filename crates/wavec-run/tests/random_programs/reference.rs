//! Runs a program for one subgroup, all lanes in step, without the compiler or the simulator.

use crate::program::{Body, FLAGS, Number, Program, Statement, TABLE, Truth};

type Lanes = u64;
type Values = [u32; 64];

fn each(lanes: Lanes) -> impl Iterator<Item = usize> {
    (0..64).filter(move |lane| lanes >> lane & 1 != 0)
}

fn those(lanes: Lanes, holds: impl Fn(usize) -> bool) -> Lanes {
    each(lanes).filter(|&lane| holds(lane)).map(|lane| 1 << lane).sum()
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
    variables: Vec<Values>,
    flags: [Lanes; FLAGS],
    own: [[u32; TABLE as usize]; 64],
    records: Values,
    counters: Vec<u32>,
}

/// The output buffer.
pub fn run(program: &Program, inputs: &[u32], wave_size: u32) -> Vec<u32> {
    let initial = |index: usize| {
        std::array::from_fn(|lane| {
            inputs[index % inputs.len()].wrapping_add((index + lane * (index % 2 * index)) as u32)
        })
    };
    let mut machine = Machine {
        program,
        inputs,
        variables: (0..program.variables).map(initial).collect(),
        flags: [0; FLAGS],
        own: [std::array::from_fn(|index| index as u32); 64],
        records: [0; 64],
        counters: Vec::new(),
    };
    for first in (0..64).step_by(wave_size as usize) {
        machine.call(program.functions.len() - 1, Lanes::MAX >> (64 - wave_size) << first);
    }
    let mut outputs = Vec::new();
    for lane in 0..64 {
        outputs.push(machine.records[lane]);
        outputs
            .push((0..FLAGS).map(|index| (machine.flags[index] >> lane & 1) << index).sum::<u64>()
                as u32);
        outputs.extend(machine.variables.iter().map(|values| values[lane]));
    }
    outputs
}

impl Machine<'_> {
    fn number(&self, number: &Number, active: Lanes) -> Values {
        let both =
            |pair: &[Number; 2]| (self.number(&pair[0], active), self.number(&pair[1], active));
        match number {
            Number::Constant(value) => [*value; 64],
            Number::Variable(index) => self.variables[*index],
            Number::Lane => std::array::from_fn(|lane| lane as u32),
            Number::Counter(depth) => [self.counters[*depth]; 64],
            Number::Input(index) => {
                self.number(index, active).map(|index| self.inputs[(index % TABLE) as usize])
            }
            Number::Element(index) => {
                let indices = self.number(index, active);
                std::array::from_fn(|lane| self.own[lane][(indices[lane] % TABLE) as usize])
            }
            Number::Binary(op, pair) => {
                let (a, b) = both(pair);
                let apply: fn(u32, u32) -> u32 = match *op {
                    "+" => u32::wrapping_add,
                    "-" => u32::wrapping_sub,
                    "*" => u32::wrapping_mul,
                    "<<" => u32::wrapping_shl,
                    ">>" => u32::wrapping_shr,
                    "^" => |a, b| a ^ b,
                    "&" => |a, b| a & b,
                    _ => |a, b| a | b,
                };
                std::array::from_fn(|lane| apply(a[lane], b[lane]))
            }
            Number::Choice(truth, pair) => {
                let (taken, (a, b)) = (self.truth(truth, active), both(pair));
                std::array::from_fn(|lane| if taken >> lane & 1 != 0 { a[lane] } else { b[lane] })
            }
            Number::Subgroup(name, value) => {
                let values = self.number(value, active);
                let before = |end: usize| {
                    each(active).filter(move |&lane| lane < end).map(move |lane| values[lane])
                };
                std::array::from_fn(|lane| match *name {
                    "Add" => before(64).fold(0, u32::wrapping_add),
                    "Max" => before(64).max().unwrap_or(0),
                    "BroadcastFirst" => before(64).next().unwrap_or(0),
                    "InclusiveAdd" => before(lane + 1).fold(0, u32::wrapping_add),
                    _ => before(lane).fold(0, |a, b| a ^ b),
                })
            }
        }
    }

    fn truth(&self, truth: &Truth, active: Lanes) -> Lanes {
        match truth {
            Truth::Flag(index) => self.flags[*index] & active,
            Truth::Compare(op, pair) => {
                let [a, b] =
                    [0, 1].map(|side| self.number(&pair[side], active).map(|value| value & 7));
                those(active, |lane| match *op {
                    "<" => a[lane] < b[lane],
                    "==" => a[lane] == b[lane],
                    "!=" => a[lane] != b[lane],
                    _ => a[lane] >= b[lane],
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
            Truth::Any(truth) => {
                if self.truth(truth, active) == 0 {
                    0
                } else {
                    active
                }
            }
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
            Statement::SetElement(index, value) => {
                let (indices, values) = (self.number(index, active), self.number(value, active));
                each(active).for_each(|lane| {
                    self.own[lane][(indices[lane] % TABLE) as usize] = values[lane]
                });
            }
            Statement::Record(value) => {
                let values = self.number(value, active);
                each(active).for_each(|lane| {
                    self.records[lane] =
                        self.records[lane].wrapping_mul(31).wrapping_add(values[lane])
                });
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
                    running = self.body(
                        body,
                        running | those(active, |lane| selectors[lane] & 3 == case),
                        &mut inner,
                    );
                }
                exits.continued |= inner.continued;
                return running | inner.broke;
            }
            Statement::Call(function) => self.call(*function, active),
            Statement::Break => exits.broke |= active,
            Statement::Continue => exits.continued |= active,
            Statement::Return => {}
        }
        if matches!(statement, Statement::Break | Statement::Continue | Statement::Return) {
            0
        } else {
            active
        }
    }
}
