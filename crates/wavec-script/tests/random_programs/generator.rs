//! Makes a program from a seed.

use crate::program::{
    Body, Ending, FLAGS, Fragments, Kind, Node, Number, Program, SPACES, Scan, Space, Statement,
    TABLE, Truth, UINT,
};

const KINDS: [Kind; 11] = [
    Kind::Unsigned(8),
    Kind::Signed(8),
    Kind::Unsigned(16),
    Kind::Signed(16),
    Kind::Unsigned(32),
    Kind::Signed(32),
    Kind::Unsigned(64),
    Kind::Signed(64),
    Kind::Float(16),
    Kind::Float(32),
    Kind::Float(64),
];

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

struct Generator {
    random: Random,
    /// The types that this program uses.
    kinds: Vec<Kind>,
    variables: Vec<Kind>,
    elements: [Kind; 3],
    callable: usize,
    loops: usize,
    /// Whether the statement being made should be the same in all lanes.
    uniform: bool,
    has_subgroup_operations: bool,
    /// The ways to drop a fragment; none in a compute shader.
    endings: &'static [Ending],
}

pub fn compute_program(seed: u64) -> Program {
    let mut generator = Generator::new(seed);
    let lanes = generator.random.pick(&[64, 64, 64, 45, 23]);
    let functions = generator.functions();
    generator.finish(lanes, None, functions)
}

/// Whether helpers count in a subgroup operation is open unless the shader asks for them. So it
/// either does that, or has no helpers, or has no such operations.
pub fn fragment_program(seed: u64) -> Program {
    use Ending::*;
    let mut generator = Generator::new(seed);
    let random = &mut generator.random;
    let (has_helpers, counts_helpers) = random.pick(&[(false, false), (true, false), (true, true)]);
    let mut size = [random.pick(&[32, 32, 22, 2]), 2];
    generator.endings = random.pick(&[&[Discard][..], &[Discard], &[Discard, Terminate]]);
    if has_helpers {
        size = [size[0] - random.below(2), random.pick(&[1, 2, 2])];
        let demoting = [&[Demote][..], &[Demote, Discard], &[Demote, Discard, Terminate]];
        let demoting = random.pick(&demoting);
        generator.endings = random.pick(&[generator.endings, demoting, demoting]);
    }
    generator.has_subgroup_operations = has_helpers == counts_helpers;
    let mut functions = generator.functions();
    functions.push(generator.whole_quads(true));
    generator.finish(size[0].div_ceil(2) * 4, Some(Fragments { size, counts_helpers }), functions)
}

fn uint(node: Node) -> Number {
    Number { kind: UINT, node: Box::new(node) }
}

fn converted(number: Number, kind: Kind) -> Number {
    if number.kind == kind {
        number
    } else {
        Number { kind, node: Box::new(Node::Convert(number)) }
    }
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let others = random.pick(&[0, 1, 2, 4]);
        let kinds: Vec<Kind> = (0..others).map(|_| random.pick(&KINDS)).chain([UINT]).collect();
        let count = random.pick(&[4, 8, 24, 48]);
        Generator {
            variables: (0..count).map(|_| random.pick(&kinds)).collect(),
            elements: SPACES.map(|_| random.pick(&kinds)),
            random,
            kinds,
            callable: 0,
            loops: 0,
            uniform: false,
            has_subgroup_operations: true,
            endings: &[],
        }
    }

    fn functions(&mut self) -> Vec<Body> {
        let mut functions = Vec::new();
        for depth in [1, 2, 3 + self.random.below(4) / 3] {
            functions.push(self.body(depth, false));
            self.callable += 1;
        }
        functions
    }

    fn finish(self, lanes: usize, fragments: Option<Fragments>, functions: Vec<Body>) -> Program {
        let kinds = KINDS.into_iter().filter(|kind| self.kinds.contains(kind)).collect();
        let Generator { variables, elements, .. } = self;
        Program { fragments, lanes, kinds, variables, elements, functions }
    }

    fn is_fragment(&self) -> bool {
        !self.endings.is_empty()
    }

    fn space(&mut self) -> Space {
        if self.is_fragment() { Space::Private } else { self.random.pick(&SPACES) }
    }

    /// Uniform control flow, in which derivatives have one right value unless lanes terminate.
    fn whole_quads(&mut self, is_outermost: bool) -> Body {
        let mut statements = Vec::new();
        for step in 0..if is_outermost { 4 } else { 2 } {
            self.uniform = false;
            statements.push(match self.random.below(4) {
                _ if is_outermost && step == 2 => Statement::Call(self.callable - 1),
                0 if is_outermost => {
                    let trips = uint(Node::Input(uint(Node::Constant(step))));
                    Statement::Loop { depth: 0, trips, body: self.whole_quads(false) }
                }
                1 => self.rare_drop(),
                _ => Statement::Call(self.random.below(self.callable - 1)),
            });
            statements.push(match self.random.below(3) {
                0 => self.simple_statement(),
                _ if self.endings.contains(&Ending::Terminate) => Statement::KeepHelpers,
                _ => Statement::Record(uint(Node::Slope(self.random.below(TABLE)))),
            });
        }
        Body(statements)
    }

    /// It spares most lanes, so that there are results to check.
    fn rare_drop(&mut self) -> Statement {
        let salt = uint(Node::Constant(self.random.below(TABLE) as i128));
        let own = uint(Node::Input(uint(Node::Binary("+", [uint(Node::Lane), salt]))));
        let rare = Truth::Compare("<", [own, uint(Node::Constant(1 << 30))]);
        let condition = Truth::Logic("&&", Box::new([self.truth(1), rare]));
        Statement::Drop(self.random.pick(self.endings), Some(condition))
    }

    fn fragment_statement(&mut self) -> Statement {
        match self.random.below(16) {
            0..6 => self.rare_drop(),
            6..10 => Statement::KeepHelpers,
            10..13 => Statement::Spin,
            _ => Statement::Trap(self.random.below(2) == 0),
        }
    }

    fn several<const N: usize>(&mut self, kind: Kind, depth: usize) -> [Number; N] {
        std::array::from_fn(|_| self.number(kind, depth))
    }

    fn number(&mut self, wanted: Kind, depth: usize) -> Number {
        let kind = if self.random.below(8) == 0 { self.random.pick(&self.kinds) } else { wanted };
        let (kind, node) = if depth == 0 || self.random.below(3) == 0 {
            self.leaf(kind)
        } else {
            self.operation(kind, depth - 1)
        };
        converted(Number { kind, node: Box::new(node) }, wanted)
    }

    fn leaf(&mut self, kind: Kind) -> (Kind, Node) {
        match self.random.below(8) {
            0 | 1 => {
                let top = 1 << (kind.bits() - 1);
                let edges = [0, 1, 2, 3, 7, 16, 255, 0xffff, 1000, 1 << 32, top, top - 1, -1, -4];
                (kind, Node::Constant(kind.wrap(self.random.pick(&edges))))
            }
            2 if !self.uniform => (UINT, Node::Lane),
            3 if self.loops > 0 => (UINT, Node::Counter(self.random.below(self.loops))),
            _ => {
                let (count, mask) = (self.variables.len(), !usize::from(self.uniform));
                let drawn = [0; 3].map(|_| self.random.below(count) & mask);
                let fitting = drawn.into_iter().find(|&index| self.variables[index] == kind);
                let index = fitting.unwrap_or(drawn[0]);
                (self.variables[index], Node::Variable(index))
            }
        }
    }

    fn operation(&mut self, kind: Kind, depth: usize) -> (Kind, Node) {
        let node = match self.random.below(24) {
            1 if self.is_fragment() => return (UINT, Node::Pointed(self.number(UINT, depth))),
            4 | 7 | 8 if !self.has_subgroup_operations => return self.leaf(kind),
            0 | 1 => return (UINT, Node::Input(self.number(UINT, depth))),
            2 | 3 if !self.uniform => {
                let space = self.space();
                let element = Node::Element(space, self.number(UINT, depth));
                return (self.elements[space as usize], element);
            }
            4 => {
                let below = !self.uniform && self.random.below(2) == 0;
                return (UINT, Node::Count(below, self.truth(depth)));
            }
            5 | 6 => Node::Choice(self.truth(depth), self.several(kind, depth)),
            7 => self.reduction(kind, depth),
            8 if self.random.below(2) == 0 => Node::First(self.number(kind, depth)),
            8 => Node::Shuffle([self.number(kind, depth), self.number(UINT, depth)]),
            9 | 10 => Node::MultiplyAdd(self.several(kind, depth)),
            11 if !kind.is_float() && kind.bits() == 32 => {
                let offset = self.random.pick(&[0, 1, 5, 8, 16, 24, 31]);
                let width = self.random.pick(&[1, 3, 8, 16, 24, 32]).min(32 - offset);
                Node::Field(self.number(kind, depth), offset, width)
            }
            12 | 13 => {
                let names: &[&str] = match kind {
                    Kind::Float(_) => &["-", "abs", "sign", "floor"],
                    UINT => &["~", "-", "bitCount", "findLSB", "findMSB", "bitfieldReverse"],
                    Kind::Signed(_) => &["~", "-", "abs", "sign"],
                    Kind::Unsigned(_) => &["~", "-"],
                };
                Node::Unary(self.random.pick(names), self.number(kind, depth))
            }
            _ => {
                let names =
                    ["+", "+", "-", "*", "min", "max", "^", "^", "&", "|", "<<", ">>", "/", "%"];
                let known = match kind {
                    Kind::Float(_) => 6,
                    Kind::Signed(_) => 13,
                    Kind::Unsigned(_) => 14,
                };
                Node::Binary(self.random.pick(&names[..known]), self.several(kind, depth))
            }
        };
        (kind, node)
    }

    fn reduction(&mut self, kind: Kind, depth: usize) -> Node {
        let names = ["Add", "Min", "Max", "Xor", "Or", "And"];
        let name = self.random.pick(&names[..if kind.is_float() { 3 } else { 6 }]);
        let scan = match self.random.below(if self.uniform { 1 } else { 4 }) {
            0 => Scan::Total,
            1 => Scan::Clustered,
            2 if !kind.is_float() || name == "Add" => Scan::Exclusive,
            _ => Scan::Inclusive,
        };
        Node::Reduce(name, scan, self.number(kind, depth))
    }

    fn truth(&mut self, depth: usize) -> Truth {
        let inner = depth.saturating_sub(1);
        match self.random.below(if depth == 0 { 10 } else { 19 }) {
            0..4 => Truth::Flag(self.random.below(FLAGS) & !usize::from(self.uniform)),
            10..14 => Truth::Logic(
                self.random.pick(&["&&", "||", "^^"]),
                Box::new([self.truth(inner), self.truth(inner)]),
            ),
            14 | 15 => Truth::Not(Box::new(self.truth(inner))),
            16.. if !self.has_subgroup_operations => self.truth(0),
            16 => Truth::Any(Box::new(self.truth(inner))),
            17 => Truth::All(Box::new(self.truth(inner))),
            18 if !self.uniform => Truth::Elect,
            _ => {
                let kind = self.random.pick(&self.kinds);
                Truth::Compare(
                    self.random.pick(&["<", "==", "!=", ">="]),
                    self.several(kind, inner),
                )
            }
        }
    }

    fn body(&mut self, depth: usize, may_break: bool) -> Body {
        let mut statements: Vec<_> =
            (0..self.random.below(3) + depth).map(|_| self.statement(depth, may_break)).collect();
        statements.extend(match self.random.below(if depth < 2 { 8 } else { 24 }) {
            0 | 1 if may_break => Some(Statement::Break),
            2 if self.loops > 0 => Some(Statement::Continue),
            3 => Some(Statement::Return),
            4 if self.is_fragment() && depth == 0 && self.random.below(4) == 0 => {
                Some(Statement::Drop(self.random.pick(self.endings), None))
            }
            _ => None,
        });
        Body(statements)
    }

    fn simple_statement(&mut self) -> Statement {
        let parity = usize::from(!self.uniform);
        let variable = self.random.below(self.variables.len()) & !1 | parity;
        match self.random.below(24) {
            0..13 => {
                // Plain moves and constants are what tries the handling of phis.
                let depth = self.random.below(4);
                Statement::Assign(variable, self.number(self.variables[variable], depth))
            }
            13..17 => Statement::SetFlag(self.random.below(FLAGS) & !1 | parity, self.truth(1)),
            17..20 => {
                let space = self.space();
                let value = self.number(self.elements[space as usize], 1);
                Statement::SetElement(space, self.number(UINT, 1), value)
            }
            // What an atomic returns to a helper is undefined.
            20 | 21 if self.is_fragment() => Statement::Tally(false, self.number(UINT, 1)),
            20 => Statement::Tally(self.random.below(2) == 0, self.number(UINT, 1)),
            21 => {
                let name = self.random.pick(&["Add", "Xor", "Max"]);
                Statement::Atomic(name, variable | 1, self.number(UINT, 1))
            }
            _ => Statement::Record(self.number(UINT, 2)),
        }
    }

    fn statement(&mut self, depth: usize, may_break: bool) -> Statement {
        self.uniform = self.random.below(2) == 0;
        match self.random.below(if depth == 0 { 9 } else { 19 }) {
            0 | 1 if self.is_fragment() => self.fragment_statement(),
            0..9 => self.simple_statement(),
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
                self.number(UINT, 1),
                std::array::from_fn(|_| self.body(depth - 1, true)),
            ),
            _ => {
                let trips = self.number(UINT, 1);
                self.loops += 1;
                let body = self.body(depth - 1, true);
                self.loops -= 1;
                Statement::Loop { depth: self.loops, trips, body }
            }
        }
    }
}
