//! Programs of nested control flow over variables of every type, each with one right result.
//!
//! Floats only ever hold small whole numbers, so no result depends on rounding or on fusion.

pub const FLAGS: usize = 4;
/// The length of the input, and of each of a lane's arrays.
pub const TABLE: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

pub const UINT: Kind = Kind::Unsigned(32);

impl Kind {
    pub fn bits(self) -> u32 {
        let (Kind::Unsigned(bits) | Kind::Signed(bits) | Kind::Float(bits)) = self;
        bits
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::Float(_))
    }

    /// Brings a number into the type's range. For a float that is -16 to 15.
    pub fn wrap(self, value: i128) -> i128 {
        match self {
            Kind::Unsigned(bits) => value & ((1 << bits) - 1),
            Kind::Signed(bits) => value << (128 - bits) >> (128 - bits),
            Kind::Float(_) => Kind::Signed(5).wrap(value),
        }
    }
}

/// Where a lane has an array of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Shared,
    Buffer,
}

pub const SPACES: [Space; 3] = [Space::Private, Space::Shared, Space::Buffer];

#[derive(Clone, Copy)]
pub enum Scan {
    Total,
    Inclusive,
    Exclusive,
    /// Over each four lanes.
    Clustered,
}

pub struct Number {
    pub kind: Kind,
    pub node: Box<Node>,
}

/// Operators and functions go by their names in GLSL.
pub enum Node {
    Constant(i128),
    Variable(usize),
    Lane,
    /// The counter of the loop at this depth.
    Counter(usize),
    /// An entry of a read-only buffer.
    Input(Number),
    /// The same through a pointer, which is null in a discarded lane.
    Pointed(Number),
    /// The sum of both fine derivatives of the input at this distance from the lane's own.
    Slope(usize),
    Element(Space, Number),
    Convert(Number),
    Unary(&'static str, Number),
    Binary(&'static str, [Number; 2]),
    /// `a * b + c`.
    MultiplyAdd([Number; 3]),
    /// With its offset and its width.
    Field(Number, u32, u32),
    Choice(Truth, [Number; 2]),
    Reduce(&'static str, Scan, Number),
    First(Number),
    /// From the lane whose number differs in the second operand's bits, if that lane is active.
    Shuffle([Number; 2]),
    /// How many active lanes, in all or below this one, the truth holds in.
    Count(bool, Truth),
}

pub enum Truth {
    Flag(usize),
    /// Equality looks at the low three bits, so that both outcomes are common.
    Compare(&'static str, [Number; 2]),
    Logic(&'static str, Box<[Truth; 2]>),
    Not(Box<Truth>),
    Any(Box<Truth>),
    All(Box<Truth>),
    Elect,
}

pub enum Statement {
    Assign(usize, Number),
    SetFlag(usize, Truth),
    SetElement(Space, Number, Number),
    /// Mixes a value into the lane's first output, in memory.
    Record(Number),
    /// Adds to a counter that all lanes share, in shared memory or else in a buffer.
    Tally(bool, Number),
    /// An atomic operation on the lane's first output, whose result goes to a variable.
    Atomic(&'static str, usize, Number),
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
    /// Without a condition, the rest of the body is not reached unless the lanes are demoted.
    Drop(Ending, Option<Truth>),
    /// Takes a derivative whose value does not matter, so that helpers stay until here.
    KeepHelpers,
    /// A loop that only a discarded lane never leaves.
    Spin,
    /// Uniform code that only a discarded lane reaches: an endless loop, or else a load through null.
    Trap(bool),
    Break,
    Continue,
    Return,
    /// What shrinking leaves in a statement's place.
    Nothing,
}

pub struct Body(pub Vec<Statement>);

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Demote,
    Discard,
    Terminate,
}

/// One row of quads.
#[derive(Clone, Copy)]
pub struct Fragments {
    /// In pixels. An odd width or height leaves helper lanes.
    pub size: [usize; 2],
    /// Whether the shader asks for full quads and maximal reconvergence.
    pub counts_helpers: bool,
}

impl Fragments {
    pub fn covers(self, lane: usize) -> bool {
        lane / 4 * 2 + lane % 2 < self.size[0] && lane / 2 % 2 < self.size[1]
    }
}

pub struct Program {
    /// `None` for a compute shader.
    pub fragments: Option<Fragments>,
    /// At most 64.
    pub lanes: usize,
    /// The types that it uses, each once.
    pub kinds: Vec<Kind>,
    /// Those with even numbers start out uniform, and mostly stay so.
    pub variables: Vec<Kind>,
    /// By [`Space`].
    pub elements: [Kind; 3],
    /// Each may call the ones before it; the last is the entry.
    pub functions: Vec<Body>,
}

impl Program {
    /// A fragment shader has no shared memory, and its helpers cannot read back from a buffer.
    pub fn spaces(&self) -> &'static [Space] {
        if self.fragments.is_some() { &[Space::Private] } else { &SPACES }
    }

    /// The words that each lane writes: its record, its flags, a digest of each array, the shared
    /// counter, and two for each variable. The counter in the buffer follows the last lane's.
    pub fn outputs(&self) -> usize {
        6 + 2 * self.variables.len()
    }
}
