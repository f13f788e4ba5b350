//! Writes one function's blocks and instructions, and declares the intrinsics that they call.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use crate::operand::{I1, I16, I32, I64, Operand, Scalar, Source, Ty, int, list};

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

impl Display for Label {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

#[derive(Default)]
struct Block {
    /// Each with its operands, and the blocks that they come from.
    phis: Vec<(Operand, Vec<(Operand, Label)>)>,
    lines: Vec<String>,
}

pub struct Builder {
    blocks: Vec<Block>,
    /// The blocks in the order that they were started. The last is being written.
    order: Vec<Label>,
    locals: u32,
    declarations: BTreeMap<String, String>,
}

impl Builder {
    pub fn new() -> Self {
        let (blocks, order) = (vec![Block::default()], vec![Label(0)]);
        Self { blocks, order, locals: 0, declarations: BTreeMap::new() }
    }

    pub fn label(&mut self) -> Label {
        self.blocks.push(Block::default());
        Label(self.blocks.len() - 1)
    }

    fn current(&self) -> Label {
        self.order[self.order.len() - 1]
    }

    /// Goes on in `label`. If the block before has not ended, nothing reaches its end.
    pub fn start(&mut self, label: Label) {
        let last = self.blocks[self.current().0].lines.last();
        if !last.is_some_and(|line| line.starts_with("br ")) {
            self.emit(Ty::Void, format_args!("unreachable"));
        }
        self.order.push(label);
    }

    fn local(&mut self, ty: Ty) -> Operand {
        self.locals += 1;
        Operand { ty, source: Source::Local('t', self.locals) }
    }

    pub fn phi(&mut self, block: Label, ty: Ty) -> Operand {
        let phi = self.local(ty);
        self.blocks[block.0].phis.push((phi, Vec::new()));
        phi
    }

    pub fn phis(&self, block: Label) -> Vec<Operand> {
        self.blocks[block.0].phis.iter().map(|&(phi, _)| phi).collect()
    }

    /// Gives the phis of `block`, in order, their values on the edge from the current block. Those
    /// that get none are undefined on it.
    pub fn feed(&mut self, block: Label, values: &[Operand]) {
        for index in 0..self.blocks[block.0].phis.len() {
            let ty = self.blocks[block.0].phis[index].0.ty;
            let value = self.cast(values.get(index).copied().unwrap_or(Operand::undef(ty)), ty);
            let from = self.current();
            self.blocks[block.0].phis[index].1.push((value, from));
        }
    }

    pub fn jump(&mut self, to: Label) {
        self.emit(Ty::Void, format_args!("br label {to}"));
    }

    pub fn branch(&mut self, condition: Operand, taken: Label, other: Label) {
        self.emit(Ty::Void, format_args!("br {condition}, label {taken}, label {other}"));
    }

    /// Appends an instruction whose result has the type `ty`.
    pub fn emit(&mut self, ty: Ty, text: fmt::Arguments<'_>) -> Operand {
        let result = if ty == Ty::Void { Operand::VOID } else { self.local(ty) };
        let line = match ty {
            Ty::Void => text.to_string(),
            _ => format!("{} = {text}", result.bare()),
        };
        let current = self.current();
        self.blocks[current.0].lines.push(line);
        result
    }

    /// Adds metadata to the last instruction.
    pub fn annotate(&mut self, metadata: &str) {
        let current = self.current();
        if let Some(line) = self.blocks[current.0].lines.last_mut() {
            line.extend([", ", metadata]);
        }
    }

    /// Calls `llvm.NAME`, made specific by `overloads`. LLVM knows each intrinsic's attributes,
    /// `convergent` among them.
    pub fn call(&mut self, name: &str, overloads: &[Ty], ty: Ty, operands: &[Operand]) -> Operand {
        let name = overloads
            .iter()
            .fold(format!("@llvm.{name}"), |name, ty| format!("{name}.{}", ty.mangled()));
        let result = self.emit(ty, format_args!("call {ty} {name}({})", list(operands)));
        self.declarations.entry(name).or_insert_with_key(|name| {
            format!("declare {ty} {name}({})", list(operands.iter().map(|operand| operand.ty)))
        });
        result
    }

    /// Calls an intrinsic that is overloaded on its first operand, and has that type.
    pub fn apply(&mut self, name: &str, operands: &[Operand]) -> Operand {
        let ty = operands[0].ty;
        self.call(name, &[ty], ty, operands)
    }

    /// `operation` may be followed by flags.
    pub fn binary(&mut self, operation: &str, a: Operand, b: Operand) -> Operand {
        self.emit(a.ty, format_args!("{operation} {a}, {}", b.bare()))
    }

    pub fn binary_by(&mut self, operation: &str, a: Operand, constant: u64) -> Operand {
        self.binary(operation, a, Operand::constant(a.ty, constant))
    }

    pub fn not(&mut self, value: Operand) -> Operand {
        match value.as_constant() {
            Some(bits) => Operand::constant(value.ty, !bits),
            None => self.binary_by("xor", value, u64::MAX),
        }
    }

    /// `predicate` starts with `icmp` or `fcmp`.
    pub fn compare(&mut self, predicate: &str, a: Operand, b: Operand) -> Operand {
        self.emit(I1, format_args!("{predicate} {a}, {}", b.bare()))
    }

    pub fn is_nonzero(&mut self, value: Operand) -> Operand {
        self.compare("icmp ne", value, Operand::constant(value.ty, 0))
    }

    pub fn select(&mut self, condition: Operand, taken: Operand, other: Operand) -> Operand {
        let other = self.cast(other, taken.ty);
        self.emit(taken.ty, format_args!("select {condition}, {taken}, {other}"))
    }

    pub fn convert(&mut self, operation: &str, value: Operand, ty: Ty) -> Operand {
        self.emit(ty, format_args!("{operation} {value} to {ty}"))
    }

    /// The same bits as another type.
    pub fn cast(&mut self, value: Operand, ty: Ty) -> Operand {
        match value.source {
            Source::Local(..) if value.ty != ty => self.convert("bitcast", value, ty),
            source => Operand { ty, source },
        }
    }

    /// An integer, cut or extended with zeros.
    pub fn resize(&mut self, value: Operand, ty: Ty) -> Operand {
        match value.as_constant() {
            _ if value.ty == ty => value,
            Some(bits) => Operand::constant(ty, bits & u64::MAX >> (64 - value.ty.bits())),
            None if value.ty.bits() < ty.bits() => self.convert("zext", value, ty),
            None => self.convert("trunc", value, ty),
        }
    }

    /// The element `index` of a value that is seen as a vector of `ty`.
    pub fn extract(&mut self, value: Operand, ty: Ty, index: usize) -> Operand {
        let count = (value.ty.bits() / ty.bits()) as usize;
        let vector = self.cast(value, ty.times(count));
        if count == 1 {
            return vector;
        }
        self.emit(ty, format_args!("extractelement {vector}, i32 {index}"))
    }

    /// A vector of `ty` from values of that size.
    pub fn vector(&mut self, ty: Ty, elements: &[Operand]) -> Operand {
        if let [only] = *elements {
            return self.cast(only, ty);
        }
        let mut vector = Operand::undef(ty.times(elements.len()));
        for (index, &element) in elements.iter().enumerate() {
            if element.source != Source::Undef {
                let element = self.cast(element, ty);
                let text = format_args!("insertelement {vector}, {element}, i32 {index}");
                vector = self.emit(vector.ty, text);
            }
        }
        vector
    }

    /// The dwords of a value. A half gets zeros on top.
    pub fn dwords(&mut self, value: Operand) -> Vec<Operand> {
        if value.ty.bits() < 32 {
            let narrow = self.cast(value, Ty::int(value.ty.bits()));
            return vec![self.resize(narrow, I32)];
        }
        let count = value.ty.bits() as usize / 32;
        if let Some(bits) = value.as_constant().filter(|_| count <= 2) {
            return (0..count).map(|index| int((bits >> (32 * index)) as u32)).collect();
        }
        let vector = self.cast(value, I32.times(count));
        (0..count).map(|index| self.extract(vector, I32, index)).collect()
    }

    /// Undoes [`Self::dwords`].
    pub fn join(&mut self, ty: Ty, dwords: &[Operand]) -> Operand {
        let whole = match ty.bits() {
            1 => self.resize(dwords[0], I1),
            16 => self.resize(dwords[0], I16),
            _ => self.vector(I32, dwords),
        };
        self.cast(whole, ty)
    }

    pub fn map_dwords(
        &mut self,
        value: Operand,
        mut map: impl FnMut(&mut Self, Operand) -> Operand,
    ) -> Operand {
        let dwords = self.dwords(value).into_iter().map(|dword| map(self, dword));
        let dwords: Vec<Operand> = dwords.collect();
        self.join(value.ty, &dwords)
    }

    /// A constant whose value LLVM cannot see.
    pub fn opaque(&mut self, constant: Operand) -> Operand {
        self.map_dwords(constant, |b, dword| {
            b.emit(I32, format_args!("call i32 asm \"\", \"=s,0\"({dword}) nounwind memory(none)"))
        })
    }

    /// A value that must be computed here and not later, in VGPRs.
    pub fn pin(&mut self, value: Operand) -> Operand {
        self.map_dwords(value, |b, dword| {
            b.emit(I32, format_args!("call i32 asm sideeffect \"\", \"=v,0\"({dword}) nounwind"))
        })
    }

    pub fn pointer(&mut self, address: Operand, space: u8) -> Operand {
        self.convert("inttoptr", address, Ty::Scalar(Scalar::Pointer(space)))
    }

    pub fn address(&mut self, pointer: Operand) -> Operand {
        self.convert("ptrtoint", pointer, I64)
    }

    /// A pointer so many bytes on.
    pub fn advance(&mut self, pointer: Operand, bytes: Operand) -> Operand {
        if bytes.as_constant() == Some(0) {
            return pointer;
        }
        self.emit(pointer.ty, format_args!("getelementptr i8, {pointer}, {bytes}"))
    }

    pub fn declarations(&self) -> impl Iterator<Item = &str> {
        self.declarations.values().map(String::as_str)
    }
}

/// The blocks, without the function's braces.
impl Display for Builder {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for &Label(number) in &self.order {
            let block = &self.blocks[number];
            writeln!(f, "b{number}:")?;
            for (phi, edges) in &block.phis {
                let edges =
                    edges.iter().map(|(value, from)| format!("[ {}, {from} ]", value.bare()));
                writeln!(f, "  {} = phi {} {}", phi.bare(), phi.ty, list(edges))?;
            }
            block.lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}
