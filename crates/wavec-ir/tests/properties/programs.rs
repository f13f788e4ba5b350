//! The builder's control flow and all passes, against a direct run of a tree of statements.

use crate::interpreter::{DEVICE, FIRST_LOCAL, Memory, SHARED, run};
use crate::{pick, seeds};
use fastrand::Rng;
use wavec_ir::{
    Access, Argument, Builder, Compare, Flags, Function, Inst, Label, Local, Op, Optimizer,
    Rebuild, RebuildBuffers, Type, Value, Var, evaluate, verify,
};

const VARIABLES: usize = 5;
const MAX_DEPTH: usize = 4;
/// After the counters comes one that never changes.
const ALL_VARIABLES: usize = VARIABLES + MAX_DEPTH + 1;
const LOCAL_BYTES: u32 = 160;
/// Nothing is stored from here on.
const READ_ONLY: u32 = 0x1000;

#[derive(Debug)]
enum Expression {
    Constant(u32),
    /// The counters of the loops follow the plain variables.
    Variable(usize),
    Binary(Op, Box<[Expression; 2]>),
}

#[derive(Debug)]
struct Condition(Compare, Expression, Expression);

/// The address is `offset + (index & 3) * stride`.
#[derive(Debug)]
struct Place {
    space: u32,
    index: Expression,
    stride: u32,
    offset: u32,
    bytes: u8,
}

#[derive(Debug)]
enum Statement {
    Assign(usize, Expression),
    /// Adds the dwords in a mask to a variable.
    Load(usize, Place, u8),
    Store(Place, Vec<Expression>),
    If(Condition, Vec<Statement>, Vec<Statement>),
    Block(Vec<Statement>),
    /// Runs `limit & 3` times at most, with its counter in a variable.
    Loop(usize, Expression, Vec<Statement>),
    Break(Option<Condition>, usize),
}

struct Generator {
    rng: Rng,
    targets: usize,
    loops: usize,
}

impl Generator {
    fn expression(&mut self, depth: u32) -> Expression {
        match self.rng.u32(..3 + 2 * depth) {
            0 => Expression::Constant(self.rng.u32(..6)),
            1 | 2 => Expression::Variable(self.rng.usize(..VARIABLES + self.loops)),
            _ => {
                let op = pick(
                    &mut self.rng,
                    &[Op::IAdd, Op::IAdd, Op::Xor, Op::IMul, Op::And, Op::ISub],
                );
                Expression::Binary(
                    op,
                    Box::new([self.expression(depth - 1), self.expression(depth - 1)]),
                )
            }
        }
    }

    fn condition(&mut self) -> Condition {
        Condition(Compare(self.rng.u8(1..7)), self.expression(1), self.expression(0))
    }

    fn place(&mut self, space: u32, start: u32) -> Place {
        let bytes = pick(&mut self.rng, &[1, 2, 4, 4, 4, 4, 4, 8, 12, 16]);
        let step = u32::from(bytes).min(4);
        let index = match self.rng.u32(..3) {
            0 => Expression::Constant(0),
            1 => Expression::Variable(VARIABLES + self.loops - 1),
            _ => Expression::Variable(0),
        };
        let stride = pick(&mut self.rng, &[4, 12, 16, 16, 16]);
        Place { space, index, stride, offset: start + step * self.rng.u32(..8), bytes }
    }

    fn statements(&mut self, depth: usize) -> Vec<Statement> {
        let space = pick(&mut self.rng, &[DEVICE, SHARED, FIRST_LOCAL]);
        let count = self.rng.usize(..if depth == 0 { 16 } else { 6 });
        (0..count).map(|_| self.statement(depth, space)).collect()
    }

    fn breakable(&mut self, depth: usize) -> Vec<Statement> {
        self.targets += 1;
        let body = self.statements(depth + 1);
        self.targets -= 1;
        body
    }

    fn statement(&mut self, depth: usize, space: u32) -> Statement {
        let variable = self.rng.usize(..VARIABLES);
        match self.rng.u32(..19) {
            // Guards, which tend to share their condition or to hold only each other.
            17.. if depth < MAX_DEPTH => {
                let limit = Expression::Constant(self.rng.u32(2..4));
                let condition =
                    Condition(Compare::LT, Expression::Variable(VARIABLES + MAX_DEPTH), limit);
                let body =
                    (0..self.rng.usize(1..3)).map(|_| self.statement(depth + 1, space)).collect();
                if self.rng.u32(..4) == 0 {
                    Statement::If(condition, vec![], body)
                } else {
                    Statement::If(condition, body, vec![])
                }
            }
            0..4 => {
                let start = if space == DEVICE && self.rng.bool() { READ_ONLY } else { 0 };
                Statement::Load(variable, self.place(space, start), self.rng.u8(..))
            }
            4..7 => {
                Statement::Store(self.place(space, 0), (0..4).map(|_| self.expression(0)).collect())
            }
            7..10 if depth < MAX_DEPTH => Statement::If(
                self.condition(),
                self.statements(depth + 1),
                self.statements(depth + 1),
            ),
            10 if depth < MAX_DEPTH => Statement::Block(self.breakable(depth)),
            11 if depth < MAX_DEPTH => {
                let (counter, limit) = (VARIABLES + self.loops, self.expression(0));
                self.loops += 1;
                let body = self.breakable(depth);
                self.loops -= 1;
                Statement::Loop(counter, limit, body)
            }
            12 | 13 if self.targets > 0 => Statement::Break(
                self.rng.bool().then(|| self.condition()),
                self.rng.usize(..self.targets),
            ),
            _ => Statement::Assign(variable, self.expression(2)),
        }
    }
}

struct Reference {
    variables: [u64; ALL_VARIABLES],
    memory: Memory,
    targets: usize,
}

impl Reference {
    fn value(&self, expression: &Expression) -> u64 {
        match expression {
            Expression::Constant(bits) => (*bits).into(),
            Expression::Variable(index) => self.variables[*index],
            Expression::Binary(op, operands) => {
                let operands = [self.value(&operands[0]), self.value(&operands[1]), 0];
                evaluate(&Inst::new(*op, Type::B32, &[]), Type::B32, operands).unwrap()
            }
        }
    }

    fn holds(&self, Condition(compare, a, b): &Condition) -> bool {
        compare.holds(self.value(a).partial_cmp(&self.value(b)))
    }

    fn address(&self, place: &Place) -> u64 {
        u64::from(place.offset) + (self.value(&place.index) & 3) * u64::from(place.stride)
    }

    /// Returns whether the body fell through. An error is a break on its way out.
    fn breakable(&mut self, body: &[Statement]) -> Result<bool, usize> {
        self.targets += 1;
        let outcome = self.run(body);
        self.targets -= 1;
        if outcome == Err(self.targets) { Ok(false) } else { outcome.map(|()| true) }
    }

    fn run(&mut self, statements: &[Statement]) -> Result<(), usize> {
        for statement in statements {
            match statement {
                Statement::Assign(variable, value) => self.variables[*variable] = self.value(value),
                Statement::Load(variable, place, mask) => {
                    let dwords = self.memory.load(place.space, self.address(place), place.bytes);
                    let sum: u64 = (0..)
                        .zip(dwords)
                        .map(|(index, dword)| u64::from(mask >> index & 1) * dword)
                        .sum();
                    self.variables[*variable] = (self.variables[*variable] + sum) & 0xffff_ffff;
                }
                Statement::Store(place, data) => {
                    let data: Vec<u64> = data.iter().map(|dword| self.value(dword)).collect();
                    self.memory.store(place.space, self.address(place), place.bytes, &data);
                }
                Statement::If(condition, taken, other) => {
                    self.run(if self.holds(condition) { taken } else { other })?
                }
                Statement::Block(body) => drop(self.breakable(body)?),
                Statement::Loop(counter, limit, body) => {
                    for count in 0..self.value(limit) & 3 {
                        self.variables[*counter] = count;
                        if !self.breakable(body)? {
                            break;
                        }
                    }
                }
                Statement::Break(Some(condition), _) if !self.holds(condition) => {}
                Statement::Break(_, target) => return Err(*target),
            }
        }
        Ok(())
    }
}

struct Emitter {
    b: Builder,
    variables: Vec<Var>,
    targets: Vec<Label>,
}

impl Emitter {
    fn value(&mut self, expression: &Expression) -> Value {
        match expression {
            Expression::Constant(bits) => self.b.u32(*bits),
            Expression::Variable(index) => self.b.get(self.variables[*index]),
            Expression::Binary(op, operands) => {
                let operands = [self.value(&operands[0]), self.value(&operands[1])];
                self.b.int_op(*op, &operands)
            }
        }
    }

    fn condition(&mut self, Condition(compare, a, b): &Condition) -> Value {
        let (a, b) = (self.value(a), self.value(b));
        self.b.icmp(*compare, a, b)
    }

    /// The load and the store for a place, and their address operands.
    fn address(&mut self, place: &Place) -> ([Op; 2], Vec<Value>, Access) {
        let index = self.value(&place.index);
        let steps = [(Op::And, 3), (Op::IMul, place.stride), (Op::IAdd, place.offset)];
        let offset =
            steps.into_iter().fold(index, |value, (op, by)| self.b.int_op_by(op, value, by.into()));
        let align_log2 = (place.offset | place.stride).trailing_zeros() as u8;
        let access = Access { bytes: place.bytes, align_log2, ..Access::default() };
        match place.space {
            DEVICE => (
                [Op::LoadGlobal, Op::StoreGlobal],
                vec![self.b.constant(Type::B64, 0), offset],
                access,
            ),
            SHARED => ([Op::LoadShared, Op::StoreShared], vec![offset], access),
            _ => ([Op::LoadLocal, Op::StoreLocal], vec![offset], access),
        }
    }

    fn breakable(&mut self, label: Label, body: &[Statement]) {
        self.targets.push(label);
        self.emit(body);
        self.targets.pop();
    }

    fn emit(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Assign(variable, value) => {
                    let value = self.value(value);
                    self.b.set(self.variables[*variable], value);
                }
                Statement::Load(variable, place, mask) => {
                    let ([op, _], address, access) = self.address(place);
                    let flags =
                        if place.offset >= READ_ONLY { Flags::INVARIANT } else { Flags::empty() };
                    let data = self.b.load(op, &address, access, flags);
                    for index in
                        (0..self.b.ty(data).dword_count()).filter(|index| mask >> index & 1 != 0)
                    {
                        let dword = self.b.extract(data, index);
                        let sum = self.b.iadd(self.b.get(self.variables[*variable]), dword);
                        self.b.set(self.variables[*variable], sum);
                    }
                }
                Statement::Store(place, data) => {
                    let ([_, op], mut operands, access) = self.address(place);
                    let dwords: Vec<Value> = data[..place.bytes.div_ceil(4).into()]
                        .iter()
                        .map(|dword| self.value(dword))
                        .collect();
                    operands.push(self.b.vec(&dwords));
                    self.b.store(op, &operands, access, Flags::empty());
                }
                Statement::If(condition, taken, other) => {
                    let condition = self.condition(condition);
                    self.b.begin_if(condition, Flags::empty());
                    self.emit(taken);
                    self.b.begin_else();
                    self.emit(other);
                    self.b.end_if();
                }
                Statement::Block(body) => {
                    let label = self.b.begin_block();
                    self.breakable(label, body);
                    self.b.end_block();
                }
                Statement::Loop(counter, limit, body) => self.emit_loop(*counter, limit, body),
                Statement::Break(None, target) => self.b.break_to(self.targets[*target]),
                Statement::Break(Some(condition), target) => {
                    let condition = self.condition(condition);
                    self.b.break_if(condition, self.targets[*target]);
                }
            }
        }
    }

    fn emit_loop(&mut self, counter: usize, limit: &Expression, body: &[Statement]) {
        let (limit, zero) = (self.value(limit), self.b.u32(0));
        let limit = self.b.int_op_by(Op::And, limit, 3);
        self.b.set(self.variables[counter], zero);
        let label = self.b.begin_loop(&self.variables[..=counter], Flags::empty());
        let count = self.b.get(self.variables[counter]);
        let done = self.b.icmp(Compare::GE, count, limit);
        self.b.break_if(done, label);
        self.breakable(label, body);
        let next = self.b.int_op_by(Op::IAdd, count, 1);
        self.b.set(self.variables[counter], next);
        self.b.end_loop();
    }
}

fn build(program: &[Statement]) -> Function {
    let mut b = Builder::default();
    b.start(0);
    b.function
        .locals
        .push(Local { bytes: LOCAL_BYTES, initial: Some(vec![7; LOCAL_BYTES as usize]) });
    let variables = (0..ALL_VARIABLES as u8).map(|register| {
        let argument = Argument { register, per_lane: register % 2 == 1 };
        let value = b.emit(Inst::new(Op::Argument, Type::B32, &[]).with_imm(argument));
        b.declare_with(value)
    });
    let mut emitter = Emitter { variables: variables.collect(), b, targets: Vec::new() };
    emitter.emit(program);
    emitter.b.function
}

#[test]
fn passes_keep_what_programs_store() {
    let (b, optimizer) = (&mut Builder::default(), &mut Optimizer::default());
    for seed in seeds(1500) {
        let mut generator = Generator { rng: Rng::with_seed(seed), targets: 0, loops: 0 };
        let mut program = generator.statements(0);
        let place = Place {
            space: SHARED,
            index: Expression::Constant(0),
            stride: 4,
            offset: 512,
            bytes: 16,
        };
        program.push(Statement::Store(place, (0..4).map(Expression::Variable).collect()));
        let runs = [(); 3].map(|_| {
            let variables = [(); ALL_VARIABLES].map(|_| generator.rng.u64(..6));
            let mut reference = Reference { variables, memory: Memory::default(), targets: 0 };
            reference.memory.0.extend((0..LOCAL_BYTES.into()).map(|at| ((FIRST_LOCAL, at), 7)));
            reference.run(&program).unwrap();
            (variables, reference.memory.without_locals())
        });
        let mut function = build(&program);
        for step in ["build", "optimize", "rebuild", "finalize", "parse"] {
            let before = function.clone();
            match step {
                "optimize" => optimizer.optimize(b, &mut function),
                "rebuild" => {
                    let Ok(()) =
                        Rebuild::new(&before, b, &mut RebuildBuffers::default()).run(&mut ());
                    b.finish(&mut function);
                }
                "finalize" => optimizer.finalize(b, &mut function, seed % 4 == 0),
                "parse" => {
                    function = before.to_string().parse().unwrap();
                    assert_eq!(function.to_string(), before.to_string());
                }
                _ => {}
            }
            let outcome = verify(&function);
            assert!(outcome.is_ok(), "seed {seed}, {step}: {outcome:?}\n{before}\n{function}");
            for (arguments, expected) in &runs {
                assert!(
                    run(&function, arguments) == *expected,
                    "seed {seed}, {step}, {arguments:?}\n{before}\n{function}"
                );
            }
        }
    }
}
