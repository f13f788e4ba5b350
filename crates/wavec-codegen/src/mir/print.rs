//! The text form, which `parse.rs` reads back. Source positions are left out.
//!
//! ```text
//! arguments 32 32                 the widths of %sargs and %vargs
//! fixed %s2x2 vcc                 also `unspillable`, `whole_wave`, `taken_over`, `in_steps`,
//!                                 `scratch_descriptor` and `pin`
//! b0: lanes=b1,- wave=b1,b2       a block, and its successors in the two graphs
//!   %v0x4 = buffer_load_dwordx4 %s1x4, %vargs[0], 0 | device buffer offen=true
//!   %v3 = v_add_f32 %v0x4[1], 1.0 | neg=1
//! ```
//!
//! A temporary is named for its file, a number and its dwords. After `|` come the traits, the kind
//! of fields, and the attributes that differ from their defaults.

use super::attributes::{self, blank_fields};
use super::{Arg, Draft, File, Kind, Label, Program, Temp};
use std::collections::HashMap;
use std::fmt::{self, Display, Write};
use std::mem::discriminant;
use wavec_isa::{Op, OperandType, Reg};

pub(super) const KINDS: [(Kind, &str); 8] = [
    (Kind::Copy, "copy"),
    (Kind::Define, "define"),
    (Kind::Keep, "keep"),
    (Kind::Branch, "branch"),
    (Kind::Skip, "skip"),
    (Kind::Fence, "fence"),
    (Kind::ConstantAddress, "constant_address"),
    (Kind::Handover, "handover"),
];

pub(super) fn register_name(register: Reg) -> String {
    match register {
        Reg::VCC => "vcc".into(),
        Reg::M0 => "m0".into(),
        Reg::NULL => "null".into(),
        Reg::EXEC => "exec".into(),
        _ => format!("{}{}", if register.is_vgpr() { 'v' } else { 's' }, register.index()),
    }
}

pub(super) fn inline_name(inline: wavec_isa::Inline) -> String {
    let float = || format!("{:?}", f32::from_bits(inline.bits(OperandType::F32) as u32));
    inline.as_int().map_or_else(float, |int| int.to_string())
}

struct Printer<'a> {
    program: &'a Program,
    /// The temporaries in the order of their first mention, and their places there by first unit.
    mentioned: Vec<Temp>,
    numbers: HashMap<u32, usize>,
}

impl Printer<'_> {
    fn temp(&mut self, part: Temp) -> String {
        let whole = self.program.units[part.unit as usize].temp;
        let mut text = String::from(if whole.file == File::Scalar { "%s" } else { "%v" });
        if self.program.arguments.contains(&whole) {
            text += "args";
        } else {
            let number = *self.numbers.entry(whole.unit).or_insert_with(|| {
                self.mentioned.push(whole);
                self.mentioned.len() - 1
            });
            text += &match whole.dwords {
                1 => number.to_string(),
                dwords => format!("{number}x{dwords}"),
            };
        }
        let first = part.unit - whole.unit;
        match part.dwords {
            _ if part == whole => text,
            1 => format!("{text}[{first}]"),
            dwords => format!("{text}[{first}:{}]", first + u32::from(dwords) - 1),
        }
    }

    fn label(&self, label: Option<Label>) -> String {
        label.map_or("-".into(), |label| format!("b{}", self.program.block_of(label)))
    }

    fn arg(&mut self, arg: Arg) -> String {
        match arg {
            Arg::None => "-".into(),
            Arg::Temp(temp) => self.temp(temp),
            Arg::Reg(register) => register_name(register),
            Arg::Inline(inline) => inline_name(inline),
            Arg::Literal(bits) => format!("{bits:#x}"),
            Arg::List { start, len } => {
                let temps = &self.program.lists[start as usize..][..len.into()];
                format!("({})", Vec::from_iter(temps.iter().map(|&temp| self.temp(temp))).join(" "))
            }
            Arg::Label(label) => self.label(Some(label)),
        }
    }

    fn args(&mut self, args: &[Arg]) -> String {
        let count = args.iter().rposition(|&arg| arg != Arg::None).map_or(0, |last| last + 1);
        Vec::from_iter(args[..count].iter().map(|&arg| self.arg(arg))).join(", ")
    }

    fn instruction(&mut self, draft: Draft) -> String {
        let mut words = vec![self.args(&draft.defs)];
        words.extend((!words[0].is_empty()).then(|| "=".into()));
        let kind = KINDS.iter().find(|kind| kind.0 == draft.kind);
        words.extend(kind.map(|kind| kind.1.into()));
        words.extend((kind.is_none() || draft.op != Op::s_nop).then(|| draft.op.name().into()));
        words.push(self.args(&draft.srcs));
        let notes = notes(draft);
        words.extend((!notes.is_empty()).then(|| "|".into()));
        words.extend(notes);
        words.retain(|word| !word.is_empty());
        words.join(" ")
    }

    fn blocks(&mut self, out: &mut String) -> fmt::Result {
        let program = self.program;
        for (index, block) in program.blocks[..program.block_count()].iter().enumerate() {
            write!(out, "b{index}:")?;
            for (graph, next) in [("lanes", block.lane_successors), ("wave", block.wave_successors)]
            {
                if next != [None; 2] {
                    write!(out, " {graph}={},{}", self.label(next[0]), self.label(next[1]))?;
                }
            }
            if block.loop_end.is_some() {
                write!(out, " loop_end={}", self.label(block.loop_end))?;
            }
            if block.loop_depth > 0 {
                write!(out, " depth={}", block.loop_depth)?;
            }
            writeln!(out)?;
            for inst in &program.insts[program.block_range(index)] {
                writeln!(out, "  {}", self.instruction(program.unpack(inst)))?;
            }
        }
        Ok(())
    }
}

fn notes(mut draft: Draft) -> Vec<String> {
    let mut notes = Vec::from_iter(draft.traits.iter_names().map(|name| name.0.to_lowercase()));
    let mut blank = Draft::new(draft.op, Arg::None, &[]);
    for (name, fields) in blank_fields() {
        if discriminant(&fields) == discriminant(&draft.fields) {
            notes.push(name.into());
            blank.fields = fields;
        }
    }
    let mut defaults = Vec::new();
    attributes::for_each(&mut blank, |_, value| defaults.push(value.text()));
    let mut defaults = defaults.into_iter();
    attributes::for_each(&mut draft, |name, value| {
        if defaults.next() != Some(value.text()) {
            notes.push(format!("{name}={}", value.text()));
        }
    });
    notes
}

impl Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut printer = Printer { program: self, mentioned: Vec::new(), numbers: HashMap::new() };
        let mut blocks = String::new();
        printer.blocks(&mut blocks)?;
        writeln!(out, "arguments {} {}", self.arguments[0].dwords, self.arguments[1].dwords)?;
        for pin in &self.pins {
            let [from, until] = [pin.from, pin.until].map(|label| printer.label(Some(label)));
            writeln!(out, "pin {} {from} {until}", printer.temp(pin.temp))?;
        }
        if let Some(temp) = self.scratch_descriptor {
            writeln!(out, "scratch_descriptor {}", printer.temp(temp))?;
        }
        let fixed: HashMap<u32, Reg> =
            self.fixed.iter().map(|&(temp, at)| (temp.unit, at)).collect();
        for temp in printer.mentioned.clone() {
            let (unit, name) = (self.units[temp.unit as usize], printer.temp(temp));
            match fixed.get(&temp.unit) {
                Some(&register) => writeln!(out, "fixed {name} {}", register_name(register))?,
                None if unit.whole_wave => writeln!(out, "whole_wave {name}")?,
                None if !unit.spillable => writeln!(out, "unspillable {name}")?,
                None if unit.is_taken_over => writeln!(out, "taken_over {name}")?,
                None if unit.is_built_in_steps => writeln!(out, "in_steps {name}")?,
                None => {}
            }
        }
        out.write_str(&blocks)
    }
}
