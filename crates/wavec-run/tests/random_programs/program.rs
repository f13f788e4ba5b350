//! Seeded programs of nested control flow over integer and boolean variables, and their GLSL.

use std::fmt::{self, Display, Formatter};

pub const FLAGS: usize = 4;
pub const TABLE: u32 = 16;

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

pub enum Number {
    Constant(u32),
    Variable(usize),
    Lane,
    /// The counter of the loop at this depth.
    Counter(usize),
    /// An entry of a read-only buffer.
    Input(Box<Number>),
    /// An entry of the lane's own array.
    Element(Box<Number>),
    Binary(&'static str, Box<[Number; 2]>),
    Choice(Box<Truth>, Box<[Number; 2]>),
    Subgroup(&'static str, Box<Number>),
}

pub enum Truth {
    Flag(usize),
    /// Compares the low three bits, so that both outcomes are common.
    Compare(&'static str, Box<[Number; 2]>),
    Logic(&'static str, Box<[Truth; 2]>),
    Not(Box<Truth>),
    Any(Box<Truth>),
}

pub enum Statement {
    Assign(usize, Number),
    SetFlag(usize, Truth),
    SetElement(Number, Number),
    /// Mixes a value into the lane's first output, in memory.
    Record(Number),
    If(Truth, Body, Body),
    /// Runs up to three times.
    Loop {
        depth: usize,
        trips: Number,
        body: Body,
    },
    /// Cases 0 to 2 and the default, in this order. They fall through unless they break.
    Switch(Number, [Body; 4]),
    Call(usize),
    Break,
    Continue,
    Return,
}

pub struct Body(pub Vec<Statement>);

pub struct Program {
    /// Those with even numbers start out uniform, and mostly stay so.
    pub variables: usize,
    /// Each may call the ones before it; the last is the entry.
    pub functions: Vec<Body>,
}

struct Generator {
    random: Random,
    variables: usize,
    callable: usize,
    loops: usize,
    uniform: bool,
}

impl Generator {
    fn pair(&mut self, depth: usize) -> Box<[Number; 2]> {
        Box::new([self.number(depth), self.number(depth)])
    }

    fn number(&mut self, depth: usize) -> Number {
        let inner = depth.saturating_sub(1);
        match self.random.below(if depth == 0 { 8 } else { 22 }) {
            0 | 1 => Number::Constant(self.random.pick(&[
                0,
                1,
                2,
                3,
                7,
                16,
                255,
                0xffff,
                1000,
                0x8000_0000,
                u32::MAX,
            ])),
            2 if !self.uniform => Number::Lane,
            3 if self.loops > 0 => Number::Counter(self.random.below(self.loops)),
            2..8 => {
                Number::Variable(self.random.below(self.variables) & !usize::from(self.uniform))
            }
            8 | 9 => Number::Input(Box::new(self.number(inner))),
            10 if !self.uniform => Number::Element(Box::new(self.number(inner))),
            11 => Number::Choice(Box::new(self.truth(inner)), self.pair(inner)),
            12 => {
                let names = ["Add", "Max", "BroadcastFirst", "InclusiveAdd", "ExclusiveXor"];
                Number::Subgroup(
                    self.random.pick(&names[..if self.uniform { 3 } else { 5 }]),
                    Box::new(self.number(inner)),
                )
            }
            _ => Number::Binary(
                self.random.pick(&["+", "+", "-", "*", "^", "&", "|", "<<", ">>"]),
                self.pair(inner),
            ),
        }
    }

    fn truth(&mut self, depth: usize) -> Truth {
        let inner = depth.saturating_sub(1);
        match self.random.below(if depth == 0 { 5 } else { 9 }) {
            0 | 1 => Truth::Flag(self.random.below(FLAGS) & !usize::from(self.uniform)),
            2..5 => Truth::Compare(self.random.pick(&["<", "==", "!=", ">="]), self.pair(inner)),
            5 | 6 => Truth::Logic(
                self.random.pick(&["&&", "||", "^^"]),
                Box::new([self.truth(inner), self.truth(inner)]),
            ),
            7 => Truth::Not(Box::new(self.truth(inner))),
            _ => Truth::Any(Box::new(self.truth(inner))),
        }
    }

    fn body(&mut self, depth: usize, may_break: bool) -> Body {
        let mut statements: Vec<_> =
            (0..self.random.below(3) + depth).map(|_| self.statement(depth, may_break)).collect();
        statements.extend(match self.random.below(if depth < 2 { 8 } else { 24 }) {
            0 | 1 if may_break => Some(Statement::Break),
            2 if self.loops > 0 => Some(Statement::Continue),
            3 => Some(Statement::Return),
            _ => None,
        });
        Body(statements)
    }

    fn statement(&mut self, depth: usize, may_break: bool) -> Statement {
        self.uniform = self.random.below(2) == 0;
        let parity = usize::from(!self.uniform);
        match self.random.below(if depth == 0 { 9 } else { 19 }) {
            0..5 => {
                {
                    // Plain moves and constants are what tries the handling of phis.
                    let depth = self.random.below(3);
                    Statement::Assign(
                        self.random.below(self.variables) & !1 | parity,
                        self.number(depth),
                    )
                }
            }
            5 | 6 => Statement::SetFlag(self.random.below(FLAGS) & !1 | parity, self.truth(1)),
            7 => Statement::SetElement(self.number(1), self.number(1)),
            8 => Statement::Record(self.number(1)),
            9 if self.callable > 0 => Statement::Call(self.random.below(self.callable)),
            9..13 => {
                Statement::If(self.truth(1), self.body(depth - 1, may_break), Body(Vec::new()))
            }
            13 | 14 => Statement::If(
                self.truth(1),
                self.body(depth - 1, may_break),
                self.body(depth - 1, may_break),
            ),
            15 if depth < 3 => Statement::Switch(
                self.number(1),
                std::array::from_fn(|_| self.body(depth - 1, true)),
            ),
            _ => {
                let trips = self.number(1);
                self.loops += 1;
                let body = self.body(depth - 1, true);
                self.loops -= 1;
                Statement::Loop { depth: self.loops, trips, body }
            }
        }
    }
}

impl Program {
    pub fn generate(seed: u64) -> Program {
        let mut random = Random(seed);
        let variables = random.pick(&[4, 8, 24, 48]);
        let mut generator = Generator { random, variables, callable: 0, loops: 0, uniform: false };
        let mut functions = Vec::new();
        for depth in [1, 2, 3 + generator.random.below(2)] {
            functions.push(generator.body(depth, false));
            generator.callable += 1;
        }
        Program { variables, functions }
    }

    /// The words that each lane writes: its record, its flags, its variables.
    pub fn outputs(&self) -> usize {
        2 + self.variables
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Number::Constant(value) => write!(f, "{value}u"),
            Number::Variable(index) => write!(f, "v{index}"),
            Number::Lane => write!(f, "gl_LocalInvocationID.x"),
            Number::Counter(depth) => write!(f, "i{depth}"),
            Number::Input(index) => write!(f, "inputs[{index} % {TABLE}u]"),
            Number::Element(index) => write!(f, "own[{index} % {TABLE}u]"),
            Number::Binary(op @ ("<<" | ">>"), pair) => {
                write!(f, "({} {op} ({} & 31u))", pair[0], pair[1])
            }
            Number::Binary(op, pair) => write!(f, "({} {op} {})", pair[0], pair[1]),
            Number::Choice(truth, pair) => write!(f, "mix({}, {}, {truth})", pair[1], pair[0]),
            Number::Subgroup(name, value) => write!(f, "subgroup{name}({value})"),
        }
    }
}

impl Display for Truth {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Truth::Flag(index) => write!(f, "b{index}"),
            Truth::Compare(op, pair) => write!(f, "(({} & 7u) {op} ({} & 7u))", pair[0], pair[1]),
            Truth::Logic(op, pair) => write!(f, "({} {op} {})", pair[0], pair[1]),
            Truth::Not(truth) => write!(f, "!{truth}"),
            Truth::Any(truth) => write!(f, "subgroupAny({truth})"),
        }
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{{")?;
        for statement in &self.0 {
            match statement {
                Statement::Assign(index, value) => writeln!(f, "v{index} = {value};"),
                Statement::SetFlag(index, truth) => writeln!(f, "b{index} = {truth};"),
                Statement::SetElement(index, value) => {
                    writeln!(f, "own[{index} % {TABLE}u] = {value};")
                }
                Statement::Record(value) => {
                    writeln!(f, "outputs[first] = outputs[first] * 31u + {value};")
                }
                Statement::If(truth, taken, other) => {
                    writeln!(f, "if ({truth}) {taken} else {other}")
                }
                Statement::Loop { depth, trips, body } => {
                    writeln!(
                        f,
                        "for (uint i{depth} = 0u, n{depth} = {trips} & 3u; i{depth} < n{depth}; i{depth}++) {body}"
                    )
                }
                Statement::Switch(selector, [a, b, c, d]) => {
                    writeln!(
                        f,
                        "switch ({selector} & 3u) {{ case 0u: {a} case 1u: {b} case 2u: {c} default: {d} }}"
                    )
                }
                Statement::Call(index) => writeln!(f, "f{index}();"),
                Statement::Break => writeln!(f, "break;"),
                Statement::Continue => writeln!(f, "continue;"),
                Statement::Return => writeln!(f, "return;"),
            }?;
        }
        write!(f, "}}")
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "#version 450")?;
        for extension in ["arithmetic", "ballot", "vote"] {
            writeln!(f, "#extension GL_KHR_shader_subgroup_{extension} : require")?;
        }
        writeln!(f, "layout(local_size_x = 64) in;")?;
        writeln!(f, "layout(binding = 0) readonly buffer In {{ uint inputs[]; }};")?;
        writeln!(f, "layout(binding = 1) buffer Out {{ uint outputs[]; }};")?;
        writeln!(f, "uint first, own[{TABLE}];")?;
        (0..self.variables).try_for_each(|index| writeln!(f, "uint v{index};"))?;
        (0..FLAGS).try_for_each(|index| writeln!(f, "bool b{index} = false;"))?;
        self.functions
            .iter()
            .enumerate()
            .try_for_each(|(index, body)| writeln!(f, "void f{index}() {body}"))?;
        writeln!(
            f,
            "void main() {{ uint lane = gl_LocalInvocationID.x; first = lane * {}u;",
            self.outputs()
        )?;
        writeln!(f, "for (uint i = 0u; i < {TABLE}u; i++) own[i] = i;")?;
        for index in 0..self.variables {
            writeln!(
                f,
                "v{index} = inputs[{}] + {index}u + lane * {}u;",
                index as u32 % TABLE,
                index % 2 * index
            )?;
        }
        writeln!(f, "f{}();", self.functions.len() - 1)?;
        (0..FLAGS).try_for_each(|index| {
            writeln!(f, "outputs[first + 1u] |= uint(b{index}) << {index};")
        })?;
        (0..self.variables)
            .try_for_each(|index| writeln!(f, "outputs[first + {}u] = v{index};", index + 2))?;
        write!(f, "}}")
    }
}
