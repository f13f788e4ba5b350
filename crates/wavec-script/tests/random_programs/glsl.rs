//! A program as GLSL.

use crate::program::{
    Body, Ending, FLAGS, Kind, Node, Number, Program, Scan, Space, Statement, TABLE, Truth, UINT,
};
use std::fmt::{self, Display, Formatter};

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Kind::Unsigned(bits) => write!(f, "uint{bits}_t"),
            Kind::Signed(bits) => write!(f, "int{bits}_t"),
            Kind::Float(bits) => write!(f, "float{bits}_t"),
        }
    }
}

fn constant(kind: Kind, value: i128) -> String {
    match kind {
        Kind::Float(_) => format!("{kind}({value}.0)"),
        _ => format!("{kind}({}ul)", value as u64),
    }
}

/// A result that may have left a float's range, brought back into it.
fn wrapped(kind: Kind, text: String) -> String {
    if kind.is_float() { format!("wrap({text})") } else { format!("({text})") }
}

fn convert(from: Kind, to: Kind, text: &dyn Display) -> String {
    match (from.is_float(), to.is_float()) {
        (true, false) => format!("{to}(int({text}))"),
        (false, true) => format!("{to}(bitfieldExtract(int({text}), 0, 5))"),
        _ => format!("{to}({text})"),
    }
}

fn element(space: Space, lane: &str, index: &dyn Display) -> String {
    match space {
        Space::Private => format!("own[{index} % {TABLE}u]"),
        Space::Shared => format!("near[{lane}][{index} % {TABLE}u]"),
        Space::Buffer => format!("far[{lane}][{index} % {TABLE}u]"),
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kind = self.kind;
        let of = |value: i128| constant(kind, value);
        let text = match &*self.node {
            // The call leaves the folding to wavec instead of glslang.
            Node::Constant(value) => format!("same({})", of(*value)),
            Node::Variable(index) => format!("v{index}"),
            Node::Lane => "lane".into(),
            Node::Counter(depth) => format!("i{depth}"),
            Node::Input(index) => format!("inputs[{index} % {TABLE}u]"),
            Node::Pointed(index) => {
                format!("Words(gone ? uvec2(0) : address).words[{index} % {TABLE}u]")
            }
            Node::Slope(distance) => format!("slope(inputs[(lane + {distance}u) % {TABLE}u])"),
            Node::Element(space, index) => element(*space, "lane", index),
            Node::Convert(value) => convert(value.kind, kind, value),
            Node::Unary("floor", value) => format!("floor({value} * {kind}(0.5))"),
            Node::Unary(name, value) => wrapped(kind, format!("{kind}({name}({value}))")),
            Node::Binary(name @ ("min" | "max"), [a, b]) => format!("{name}({a}, {b})"),
            Node::Binary(op @ ("<<" | ">>"), [a, b]) => {
                format!("({a} {op} (uint({b}) & {}u))", kind.bits() - 1)
            }
            Node::Binary(op @ ("/" | "%"), [a, b]) => {
                format!("({a} {op} (({b} & {}) | {}))", of((1 << (kind.bits() - 1)) - 1), of(1))
            }
            Node::Binary(op, [a, b]) => wrapped(kind, format!("{a} {op} {b}")),
            Node::MultiplyAdd([a, b, c]) => wrapped(kind, format!("{a} * {b} + {c}")),
            Node::Field(value, offset, width) => {
                format!("bitfieldExtract({value}, {offset}, {width})")
            }
            Node::Choice(truth, [a, b]) => format!("mix({b}, {a}, {truth})"),
            Node::Reduce(name, scan, value) => wrapped(
                kind,
                match scan {
                    Scan::Total => format!("subgroup{name}({value})"),
                    Scan::Inclusive => format!("subgroupInclusive{name}({value})"),
                    Scan::Exclusive => format!("subgroupExclusive{name}({value})"),
                    Scan::Clustered => format!("subgroupClustered{name}({value}, 4u)"),
                },
            ),
            Node::First(value) => format!("subgroupBroadcastFirst({value})"),
            Node::Shuffle([value, bits]) => format!("subgroupShuffle({value}, partner({bits}))"),
            Node::Count(false, truth) => format!("subgroupBallotBitCount(subgroupBallot({truth}))"),
            Node::Count(true, truth) => {
                format!("subgroupBallotExclusiveBitCount(subgroupBallot({truth}))")
            }
        };

        f.write_str(&text)
    }
}

impl Display for Truth {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Truth::Flag(index) => write!(f, "b{index}"),
            Truth::Compare(op @ ("==" | "!="), [a, b]) if !a.kind.is_float() => {
                write!(f, "(({a} & {0}) {op} ({b} & {0}))", constant(a.kind, 7))
            }
            Truth::Compare(op, [a, b]) => write!(f, "({a} {op} {b})"),
            Truth::Logic(op, pair) => write!(f, "({} {op} {})", pair[0], pair[1]),
            Truth::Not(truth) => write!(f, "!{truth}"),
            Truth::Any(truth) => write!(f, "subgroupAny({truth})"),
            Truth::All(truth) => write!(f, "subgroupAll({truth})"),
            Truth::Elect => write!(f, "subgroupElect()"),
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
                Statement::SetElement(space, index, value) => {
                    writeln!(f, "{} = {value};", element(*space, "lane", index))
                }
                Statement::Record(value) => {
                    writeln!(f, "outputs[first] = outputs[first] * 31u + {value};")
                }
                Statement::Tally(true, value) => writeln!(f, "atomicAdd(tally, {value});"),
                Statement::Tally(false, value) => writeln!(f, "atomicAdd(outputs[END], {value});"),
                Statement::Atomic(name, index, value) => {
                    writeln!(f, "set(v{index}, atomic{name}(outputs[first], {value}));")
                }
                Statement::If(truth, taken, other) => {
                    writeln!(f, "if ({truth}) {taken} else {other}")
                }
                Statement::Loop { depth: d, trips, body } => {
                    writeln!(
                        f,
                        "for (uint i{d} = 0u, n{d} = {trips} & 3u; i{d} < n{d}; i{d}++) {body}"
                    )
                }
                Statement::Switch(selector, [a, b, c, d]) => {
                    writeln!(f, "switch ({selector} & 3u) {{")?;
                    writeln!(f, "case 0u: {a} case 1u: {b} case 2u: {c} default: {d} }}")
                }
                Statement::Call(index) => writeln!(f, "f{index}();"),
                Statement::Drop(Ending::Demote, None) => writeln!(f, "demote;"),
                Statement::Drop(Ending::Demote, Some(truth)) => writeln!(f, "if ({truth}) demote;"),
                Statement::Drop(ending, truth) => {
                    let word =
                        if *ending == Ending::Discard { "discard" } else { "terminateInvocation" };
                    match truth {
                        Some(truth) => writeln!(f, "gone = {truth} || gone; if (gone) {word};"),
                        None => writeln!(f, "gone = true; {word};"),
                    }
                }
                Statement::KeepHelpers => writeln!(f, "idle |= slope(lane + idle) & zero;"),
                Statement::Spin => {
                    writeln!(f, "for (uint n = gone ? 1u : lane & 2u; n != 0u; n -= 2u)")?;
                    writeln!(f, "idle = idle * idle + zero;")
                }
                Statement::Trap(false) => {
                    writeln!(f, "if (gone) idle += Words(uvec2(zero)).words[0];")
                }
                Statement::Trap(true) => {
                    writeln!(f, "if (gone) for (uint n = zero + 1u; n != 0u; n -= 2u + zero)")?;
                    writeln!(f, "idle = idle * idle + n;")
                }
                Statement::Break => writeln!(f, "break;"),
                Statement::Continue => writeln!(f, "continue;"),
                Statement::Return => writeln!(f, "return;"),
                Statement::Nothing => Ok(()),
            }?;
        }
        write!(f, "}}")
    }
}

const EXTENSIONS: [&str; 9] = [
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_clustered",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_vote",
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_subgroup_extended_types_float16",
    "EXT_shader_16bit_storage",
    "EXT_shader_8bit_storage",
];

const PARTNER: &str = "uint partner(uint bits) {
    uint other = (gl_SubgroupInvocationID ^ bits) % gl_SubgroupSize;
    return subgroupBallotBitExtract(subgroupBallot(true), other) ? other : gl_SubgroupInvocationID;
}";

const FRAGMENT_EXTENSIONS: [&str; 6] = [
    "buffer_reference",
    "buffer_reference_uvec2",
    "demote_to_helper_invocation",
    "maximal_reconvergence",
    "shader_quad_control",
    "terminate_invocation",
];

/// `gone` is set in a lane that was discarded or terminated. `idle` stays zero in all others.
const FRAGMENT_GLOBALS: &str = "layout(buffer_reference) readonly buffer Words { uint words[]; };
layout(push_constant) uniform Constants { uvec2 address; uint zero; };
bool gone = false;
uint idle = 0u;
uint slope(uint x) { return uint(int(dFdxFine(float(x & 255u)) + dFdyFine(float(x & 255u)))); }";

impl Program {
    fn counts_helpers(&self) -> bool {
        self.fragments.is_some_and(|fragments| fragments.counts_helpers)
    }

    fn declarations(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "#version 450")?;
        EXTENSIONS.iter().try_for_each(|name| writeln!(f, "#extension GL_{name} : require"))?;
        for bits in [8, 16, 64] {
            writeln!(f, "#extension GL_EXT_shader_subgroup_extended_types_int{bits} : require")?;
        }
        let ([own, near, far], lanes) = (self.elements, self.lanes);
        if self.fragments.is_some() {
            for name in FRAGMENT_EXTENSIONS {
                writeln!(f, "#extension GL_EXT_{name} : require")?;
            }
            writeln!(f, "{FRAGMENT_GLOBALS}")?;
        } else {
            writeln!(f, "layout(local_size_x = {lanes}) in;")?;
            writeln!(f, "shared {near} near[{lanes}][{TABLE}];\nshared uint tally;")?;
        }
        if self.counts_helpers() {
            writeln!(f, "layout(full_quads) in;")?;
        }
        writeln!(f, "layout(binding = 0) readonly buffer In {{ uint inputs[]; }};")?;
        writeln!(f, "layout(binding = 1) buffer Out {{ uint outputs[]; }};")?;
        writeln!(f, "layout(binding = 2) buffer Far {{ {far} far[][{TABLE}]; }};")?;
        writeln!(f, "{own} own[{TABLE}];\nuint lane, first;")?;
        writeln!(f, "const uint END = {}u;\n{PARTNER}", lanes * self.outputs())?;
        for kind in &self.kinds {
            writeln!(f, "{kind} same({kind} x) {{ return x; }}")?;
            writeln!(
                f,
                "void set(out {kind} to, uint x) {{ to = {}; }}",
                convert(UINT, *kind, &"x")
            )?;
            if kind.is_float() {
                let rounds = format!("floor(x * {kind}(0.03125) + {kind}(0.5))");
                writeln!(f, "{kind} wrap({kind} x) {{ return x - {kind}(32.0) * {rounds}; }}")?;
            }
        }
        for (index, kind) in self.variables.iter().enumerate() {
            writeln!(f, "{kind} v{index};")?;
        }
        (0..FLAGS).try_for_each(|index| writeln!(f, "bool b{index} = false;"))
    }

    fn prologue(&self, f: &mut Formatter) -> fmt::Result {
        if self.fragments.is_some() {
            writeln!(f, "uvec2 at = uvec2(gl_FragCoord);")?;
            writeln!(f, "lane = at.x / 2u * 4u + at.y * 2u + at.x % 2u;")?;
        } else {
            writeln!(f, "lane = gl_LocalInvocationID.x; tally = 0u; barrier();")?;
        }
        writeln!(f, "first = lane * {}u;", self.outputs())?;
        writeln!(f, "for (uint i = 0u; i < {TABLE}u; i++) {{")?;
        for (&space, kind) in self.spaces().iter().zip(self.elements) {
            writeln!(f, "{} = {};", element(space, "lane", &"i"), convert(UINT, kind, &"i"))?;
        }
        writeln!(f, "}}")?;
        for (index, &kind) in self.variables.iter().enumerate() {
            let (input, step) = (index % TABLE, index % 2 * index);
            let low = format!("inputs[{input}] + {index}u + lane * {step}u");
            match kind {
                Kind::Unsigned(64) | Kind::Signed(64) => {
                    writeln!(f, "v{index} = {kind}(uint64_t({low}) * 0x300000005ul);")
                }
                _ => writeln!(f, "set(v{index}, {low});"),
            }?;
        }
        Ok(())
    }

    /// The digest of shared memory is of the next lane's array, which may be another wave's.
    fn epilogue(&self, f: &mut Formatter) -> fmt::Result {
        match self.fragments {
            Some(_) => writeln!(f, "outputs[first + 5u] = idle;")?,
            None => writeln!(f, "barrier();\noutputs[first + 5u] = tally;")?,
        }
        for (&space, kind) in self.spaces().iter().zip(self.elements) {
            let next = format!("(lane + 1u) % {}u", self.lanes);
            let cell = element(space, if space == Space::Shared { &next } else { "lane" }, &"i");
            let (digest, cell) = (2 + space as usize, convert(kind, UINT, &cell));
            writeln!(f, "for (uint i = 0u; i < {TABLE}u; i++)")?;
            writeln!(f, "outputs[first + {digest}u] = outputs[first + {digest}u] * 31u + {cell};")?;
        }
        for index in 0..FLAGS {
            writeln!(f, "outputs[first + 1u] |= uint(b{index}) << {index};")?;
        }
        for (index, &kind) in self.variables.iter().enumerate() {
            let (place, low) = (6 + 2 * index, convert(kind, UINT, &format!("v{index}")));
            writeln!(f, "outputs[first + {place}u] = {low};")?;
            if kind.bits() == 64 && !kind.is_float() {
                writeln!(f, "outputs[first + {}u] = uint(v{index} >> 32);", place + 1)?;
            }
        }
        Ok(())
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.declarations(f)?;
        for (index, body) in self.functions.iter().enumerate() {
            writeln!(f, "void f{index}() {body}")?;
        }
        let attribute = if self.counts_helpers() { "[[maximally_reconverges]]" } else { "" };
        writeln!(f, "void main() {attribute} {{")?;
        self.prologue(f)?;
        writeln!(f, "f{}();", self.functions.len() - 1)?;
        self.epilogue(f)?;
        write!(f, "}}")
    }
}
