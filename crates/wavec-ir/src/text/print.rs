//! Writes a function as text.

use super::{COMPARISONS, fields};
use crate::immediate::Spelling;
use crate::{Class, Compare, Function, Inst, Op, Type, Value};
use std::fmt::{self, Display, Formatter};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Type::VOID => f.write_str("void"),
            Type::BOOL => f.write_str("bool"),
            ty if ty.is_vector() => write!(f, "v{}", ty.dword_count()),
            ty => write!(f, "b{}", ty.bits()),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Printer::new(self).function(f)
    }
}

impl Function {
    /// One instruction, as it stands in the function's text.
    pub fn line(&self, value: Value) -> String {
        fmt::from_fn(|f| Printer::new(self).instruction(f, value)).to_string()
    }
}

struct Printer<'a> {
    function: &'a Function,
    /// Results are numbered without gaps, and so are labels.
    names: Vec<u32>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function) -> Self {
        let (mut results, mut labels) = (0.., 0..);
        let names = function.insts.iter().map(|inst| match inst.op {
            Op::Block | Op::Loop => labels.next(),
            _ if inst.is_constant() || inst.ty == Type::VOID => None,
            _ => results.next(),
        });
        Printer { function, names: names.map(Option::unwrap_or_default).collect() }
    }

    fn function(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        for local in &function.locals {
            write!(f, "local {}", local.bytes)?;
            write_bytes(f, local.initial.as_deref().unwrap_or_default())?;
        }
        if !function.constant_data.is_empty() {
            f.write_str("constant_data")?;
            write_bytes(f, &function.constant_data)?;
        }
        let mut depth = 0usize;
        for value in function.values() {
            let inst = &function[value];
            if inst.is_constant() || inst.op == Op::Nop {
                continue;
            }
            if matches!(inst.op, Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop) {
                depth = depth.saturating_sub(1);
            }
            write!(f, "{:1$}", "", 2 * depth)?;
            self.instruction(f, value)?;
            writeln!(f)?;
            depth += usize::from(matches!(inst.op, Op::If | Op::Else | Op::Block | Op::Loop));
        }
        Ok(())
    }

    fn instruction(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let inst = &self.function[value];
        if inst.ty != Type::VOID {
            write!(f, "%{}: {} = ", self.names[value.index()], inst.ty)?;
        }
        f.write_str(inst.op.name())?;
        match inst.op {
            Op::Block | Op::Loop => write!(f, " @{}", self.names[value.index()])?,
            Op::Break => write!(f, " @{}", self.names[self.function.start_of(value).index()])?,
            _ => {}
        }
        for (index, &operand) in self.function.args(value).iter().enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            self.operand(f, operand)?;
        }
        if inst.op.class() != Class::Structure {
            write_immediate(f, inst)?;
        }
        inst.flags.iter_names().try_for_each(|(name, _)| write!(f, " !{}", name.to_lowercase()))
    }

    fn operand(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let Some(inst) = self.function.insts.get(value.index()) else { return f.write_str("%?") };
        match inst.op {
            Op::Const if inst.ty == Type::BOOL => return write!(f, "{}", inst.imm != 0),
            Op::Const if inst.imm <= 4096 => write!(f, "{}", inst.imm)?,
            Op::Const => write!(f, "{:#x}", inst.imm)?,
            Op::Undef => f.write_str("undef")?,
            _ => return write!(f, "%{}", self.names[value.index()]),
        }
        if inst.ty == Type::B32 { Ok(()) } else { write!(f, ":{}", inst.ty) }
    }
}

fn write_bytes(f: &mut Formatter, bytes: &[u8]) -> fmt::Result {
    bytes.iter().try_for_each(|byte| write!(f, " {byte:02x}"))?;
    writeln!(f)
}

fn write_immediate(f: &mut Formatter, inst: &Inst) -> fmt::Result {
    if matches!(inst.op, Op::ICmp | Op::FCmp) {
        let compare = Compare::from(inst.imm);
        let sign = if compare.is_signed() { "s" } else { "" };
        return write!(f, " {sign}{}", COMPARISONS[usize::from(compare.outcomes())]);
    }
    let mut rest = inst.imm;
    for field in fields(inst.op) {
        let bits = rest & ((1 << field.width) - 1);
        rest >>= field.width;
        if bits == 0 {
            continue;
        }
        write!(f, " {}=", field.name)?;
        match field.spelling {
            Spelling::Named(names) if (bits as usize) < names.len() => {
                f.write_str(names[bits as usize])?
            }
            Spelling::Signed => write!(f, "{}", bits as i32)?,
            _ => write!(f, "{bits}")?,
        }
    }
    Ok(())
}
