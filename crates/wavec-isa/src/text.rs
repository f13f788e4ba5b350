//! Assembly text, in the syntax of `llvm-mc`.

mod listing;
mod memory;
mod names;
mod scalar;
mod vector;

use std::fmt::{self, Display, Write};

pub use listing::{Line, disassemble, listing};

use crate::{Generation, Inline, Inst, InstFormat, Operand, OperandType, Reg, Target};

impl Inst {
    /// The instruction as text. A branch shows its distance; a [`listing`] has labels instead.
    pub fn display(&self, target: Target) -> impl Display + use<> {
        let inst = *self;
        fmt::from_fn(move |f| f.pad(&print(&inst, target, None)))
    }
}

/// Prints any instruction, also one that has no encoding.
fn print(inst: &Inst, target: Target, label: Option<&str>) -> String {
    use InstFormat::*;
    let generation = target.generation();
    let mut printer = Printer { text: String::with_capacity(64), target, generation, operands: 0 };
    let p = &mut printer;
    let format = inst.op.format(generation);
    if !format.is_valu() {
        p.mnemonic(inst.op.mnemonic(generation));
    }
    match format {
        Sop1 | Sop2 | Sopk | Sopc | Sopp => scalar::print(p, inst, label),
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp | Vinterp => vector::print(p, inst),
        Ldsdir => vector::print_ldsdir(p, inst),
        Smem => memory::print_scalar(p, inst),
        Ds => memory::print_lds(p, inst),
        Mubuf | Mtbuf => memory::print_buffer(p, inst),
        Mimg => memory::print_image(p, inst),
        Flat | Global | Scratch => memory::print_flat(p, inst),
        Exp => memory::print_export(p, inst),
    }
    printer.text
}

struct Printer {
    text: String,
    target: Target,
    generation: Generation,
    /// How many operands follow the mnemonic so far.
    operands: usize,
}

impl Printer {
    fn append(&mut self, text: impl Display) {
        write!(self.text, "{text}").expect("writing to a string cannot fail");
    }

    fn mnemonic(&mut self, text: impl Display) {
        self.append(text);
        self.operands = 0;
    }

    /// Adds an item of the comma-separated list.
    fn operand(&mut self, text: impl Display) {
        self.text.push_str(if self.operands == 0 { " " } else { ", " });
        self.operands += 1;
        self.append(text);
    }

    /// Adds an item after the list.
    fn modifier(&mut self, text: impl Display) {
        self.text.push(' ');
        self.append(text);
    }

    fn flag(&mut self, is_set: bool, name: &str) {
        if is_set {
            self.modifier(name);
        }
    }

    /// Adds `name:value` unless the value is 0.
    fn number(&mut self, name: &str, value: impl Into<i64>) {
        let value = value.into();
        if value != 0 {
            self.modifier(format_args!("{name}:{value}"));
        }
    }

    fn def(&mut self, inst: &Inst, index: usize) {
        let dwords = inst.def_dwords(index, self.target);
        self.operand(self.value(inst.defs[index], OperandType::B32, dwords));
    }

    fn src(&mut self, inst: &Inst, index: usize) {
        self.operand(self.src_text(inst, index));
    }

    fn src_text(&self, inst: &Inst, index: usize) -> impl Display + use<> {
        let ty = inst.op.info().srcs[index];
        let bare =
            inst.srcs[index].constant_bits(ty).filter(|_| inst.op.literal_src() == Some(index));
        let value = self.value(inst.srcs[index], ty, inst.src_dwords(index, self.target));
        fmt::from_fn(move |f| match bare {
            Some(bits) => write!(f, "{bits:#x}"),
            None => value.fmt(f),
        })
    }

    fn registers(&self, reg: Reg, dwords: u32) -> impl Display + use<> {
        self.value(reg.into(), OperandType::B32, dwords)
    }

    fn value(&self, operand: Operand, ty: OperandType, dwords: u32) -> impl Display + use<> {
        let gpu = self.target.gpu;
        fmt::from_fn(move |f| match operand {
            Operand::None => f.write_str("off"),
            Operand::Reg(reg) => names::write_registers(f, reg, dwords, gpu),
            Operand::Inline(inline) => names::write_inline(f, inline, dwords),
            Operand::Literal(value) if could_be_inline(value, ty) => write!(f, "lit({value:#x})"),
            Operand::Literal(value) => write!(f, "{value:#x}"),
        })
    }
}

/// Whether the assembler might turn this number into an inline constant.
fn could_be_inline(value: u32, ty: OperandType) -> bool {
    let inline = |bits: u64, ty| Inline::from_bits(bits, ty, crate::Gpu::DEFAULT).is_some();
    let as_read = Operand::Literal(value).constant_bits(ty).unwrap_or(0);
    inline(as_read, ty)
        || inline(value.into(), OperandType::B32)
        || ty == OperandType::B16 && inline(value.into(), OperandType::F16)
}
