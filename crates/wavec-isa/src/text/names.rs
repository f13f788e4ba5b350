//! The names of registers, constants, export targets and cache policies.

use std::fmt;

use crate::Generation::{self, *};
use crate::{Cache, ExportTarget, Gpu, Inline, InstFormat, Op, OpFlags, Reg};

impl Reg {
    /// The name of a scalar operand that is not a plain SGPR, if the GPU has it at this width.
    /// For trap temporaries it lacks the index.
    pub(crate) fn special_name(self, dwords: u32, gpu: Gpu) -> Option<&'static str> {
        let generation = gpu.generation();
        let pair = |names: [&'static str; 3]| match (self.0 % 2, dwords) {
            (0, 2) => Some(names[0]),
            (half, 1) => Some(names[1 + usize::from(half)]),
            _ => None,
        };
        let value = |name: &'static str, exists: bool| (exists && dwords <= 2).then_some(name);
        let first = Self(self.0 & !1);
        match self {
            _ if first == Self::VCC => pair(["vcc", "vcc_lo", "vcc_hi"]),
            _ if first == Self::EXEC => pair(["exec", "exec_lo", "exec_hi"]),
            Self::M0 => (dwords == 1).then_some("m0"),
            Self::NULL => (generation >= Gfx10).then_some("null"),
            _ if Some(first) == Self::flat_scratch(generation) => {
                pair(["flat_scratch", "flat_scratch_lo", "flat_scratch_hi"])
            }
            Self(104 | 105) if gpu.is_between(Gfx8, Gfx9) => {
                pair(["xnack_mask", "xnack_mask_lo", "xnack_mask_hi"])
            }
            Self(108 | 109) if generation < Gfx9 => pair(["tba", "tba_lo", "tba_hi"]),
            Self(110 | 111) if generation < Gfx9 => pair(["tma", "tma_lo", "tma_hi"]),
            Self(108..=123) => {
                let aligned = self.index().is_multiple_of(dwords.next_power_of_two().min(4));
                (aligned && self.index() + dwords <= 124).then_some("ttmp")
            }
            Self::SHARED_BASE => value("src_shared_base", generation >= Gfx9),
            Self::SHARED_LIMIT => value("src_shared_limit", generation >= Gfx9),
            Self::PRIVATE_BASE => value("src_private_base", generation >= Gfx9),
            Self::PRIVATE_LIMIT => value("src_private_limit", generation >= Gfx9),
            Self::POPS_EXITING_WAVE_ID => {
                value("src_pops_exiting_wave_id", gpu.is_between(Gfx9, Gfx10_3))
            }
            Self::VCCZ => value("src_vccz", generation < Gfx11),
            Self::EXECZ => value("src_execz", generation < Gfx11),
            Self::SCC => value("src_scc", true),
            Self::LDS_DIRECT => value("src_lds_direct", generation < Gfx11),
            _ => None,
        }
    }
}

pub(super) fn write_registers(
    f: &mut fmt::Formatter<'_>,
    reg: Reg,
    dwords: u32,
    gpu: Gpu,
) -> fmt::Result {
    let first_ttmp = if gpu.generation() >= Gfx9 { 108 } else { 112 };
    let (file, first) = match reg.special_name(dwords, gpu) {
        Some("ttmp") => ("ttmp", reg.index() - first_ttmp),
        Some(name) => return f.write_str(name),
        None => (if reg.is_vgpr() { "v" } else { "s" }, reg.index()),
    };
    if dwords <= 1 {
        write!(f, "{file}{first}")
    } else {
        write!(f, "{file}[{first}:{}]", first + dwords - 1)
    }
}

pub(super) fn write_inline(f: &mut fmt::Formatter<'_>, inline: Inline, dwords: u32) -> fmt::Result {
    const FLOATS: [&str; 8] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0"];
    match inline.as_int() {
        Some(int) => write!(f, "{int}"),
        None if inline != Inline::INV_TWO_PI => f.write_str(FLOATS[usize::from(inline.code() % 8)]),
        None => f.write_str(if dwords == 2 { "0.15915494309189532" } else { "0.15915494" }),
    }
}

impl ExportTarget {
    /// The name and index of the target, if the generation has it.
    pub(crate) fn name(self, generation: Generation) -> Option<(&'static str, Option<u8>)> {
        Some(match self.0 {
            0..=7 => ("mrt", Some(self.0)),
            8 => ("mrtz", None),
            9 if generation < Gfx11 => ("null", None),
            12..=15 => ("pos", Some(self.0 - Self::POS0.0)),
            16 if generation >= Gfx10 => ("pos", Some(4)),
            20 if generation >= Gfx10 => ("prim", None),
            21 | 22 if generation >= Gfx11 => ("dual_src_blend", Some(self.0 - 21)),
            32..=63 if generation < Gfx11 => ("param", Some(self.0 - Self::PARAM0.0)),
            _ => return None,
        })
    }
}

impl Cache {
    /// The two parts of the name of GFX12's temporal hint, unless it is reserved.
    pub(crate) fn temporal_hint_name(self, op: Op) -> Option<(&'static str, &'static str)> {
        let hint = usize::from(self.temporal_hint());
        let (kind, names): (_, &[&str]) = if op.has(OpFlags::ATOMIC) {
            ("ATOMIC", &["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT"])
        } else if op.has(OpFlags::STORE) {
            ("STORE", &["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
        } else {
            ("LOAD", &["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT"])
        };
        let name = match (hint, self.scope()) {
            (3, 3) if op.has(OpFlags::ATOMIC) => return None,
            (3, 3) => "BYPASS",
            _ => names.get(hint)?,
        };
        (!name.is_empty() && (hint < 4 || op.info().format != InstFormat::Smem))
            .then_some((kind, name))
    }
}
