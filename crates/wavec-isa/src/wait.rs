//! The immediates of `s_waitcnt` and `s_waitcnt_depctr`.

use crate::Generation;
use crate::bits::{Bits, bit, bits};

/// How many operations of each kind may still be in flight after an `s_waitcnt`.
///
/// Stores have `s_waitcnt_vscnt` from GFX10 on. GFX12 has one instruction for each counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WaitCounts {
    /// Vector memory.
    pub vm: u8,
    /// Exports.
    pub exp: u8,
    /// LDS, GDS, scalar memory and messages.
    pub lgkm: u8,
}

struct Layout {
    vm_low: Bits,
    vm_high: Bits,
    exp: Bits,
    lgkm: Bits,
}

const fn layout(generation: Generation) -> Layout {
    use Generation::*;
    let gfx9 =
        Layout { vm_low: bits(3, 0), vm_high: bits(15, 14), exp: bits(6, 4), lgkm: bits(11, 8) };
    match generation {
        Gfx6 | Gfx7 | Gfx8 => Layout { vm_high: Bits::ABSENT, ..gfx9 },
        Gfx9 => gfx9,
        Gfx10 | Gfx10_3 => Layout { lgkm: bits(13, 8), ..gfx9 },
        Gfx11 | Gfx11_5 | Gfx12 => Layout {
            vm_low: bits(15, 10),
            vm_high: Bits::ABSENT,
            exp: bits(2, 0),
            lgkm: bits(9, 4),
        },
    }
}

impl WaitCounts {
    /// A count that waits for nothing.
    pub const NO_WAIT: u8 = u8::MAX;
    pub const NONE: Self = Self { vm: Self::NO_WAIT, exp: Self::NO_WAIT, lgkm: Self::NO_WAIT };
    pub const ALL: Self = Self { vm: 0, exp: 0, lgkm: 0 };
    /// The largest count of `s_waitcnt_vscnt`.
    pub const MAX_STORES: u8 = 63;

    /// The largest value of each field. The counters stop there, so it waits for nothing.
    pub const fn limits(generation: Generation) -> Self {
        let Layout { vm_low, vm_high, exp, lgkm } = layout(generation);
        Self {
            vm: (vm_low.max() | vm_high.max() << vm_low.width()) as u8,
            exp: exp.max() as u8,
            lgkm: lgkm.max() as u8,
        }
    }

    /// The wait that does the work of both.
    pub fn merge(self, other: Self) -> Self {
        Self {
            vm: self.vm.min(other.vm),
            exp: self.exp.min(other.exp),
            lgkm: self.lgkm.min(other.lgkm),
        }
    }

    /// The immediate of `s_waitcnt`. A count beyond its limit waits for nothing.
    pub fn pack(self, generation: Generation) -> u16 {
        let layout = layout(generation);
        let Self { vm, exp, lgkm } = self.merge(Self::limits(generation));
        (layout.vm_low.place(vm.into())
            | layout.vm_high.place(u32::from(vm) >> layout.vm_low.width())
            | layout.exp.place(exp.into())
            | layout.lgkm.place(lgkm.into())) as u16
    }

    /// The inverse of [`Self::pack`]; a field at its limit becomes [`Self::NO_WAIT`].
    pub fn unpack(immediate: u16, generation: Generation) -> Self {
        let (layout, limits) = (layout(generation), Self::limits(generation));
        let get = |field: Bits| field.get(immediate.into()) as u8;
        let count = |value: u8, limit: u8| if value == limit { Self::NO_WAIT } else { value };
        Self {
            vm: count(get(layout.vm_low) | get(layout.vm_high) << 4, limits.vm),
            exp: count(get(layout.exp), limits.exp),
            lgkm: count(get(layout.lgkm), limits.lgkm),
        }
    }
}

impl Default for WaitCounts {
    fn default() -> Self {
        Self::NONE
    }
}

/// The counters of `s_waitcnt_depctr`, which waits for dependencies within the ALUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DepCounters {
    /// VALU writes of VGPRs.
    pub va_vdst: u8,
    /// VALU writes of SGPRs.
    pub va_sdst: u8,
    /// VALU reads of SGPRs.
    pub va_ssrc: u8,
    pub hold_cnt: u8,
    /// Vector memory instructions that have yet to read their sources.
    pub vm_vsrc: u8,
    /// VALU writes of VCC.
    pub va_vcc: u8,
    /// SALU writes of SGPRs.
    pub sa_sdst: u8,
}

impl DepCounters {
    /// Waits for nothing: every field is at its limit.
    pub const NONE: Self = Self::unpack(u16::MAX);
    const FIELDS: [Bits; 7] =
        [bits(15, 12), bits(11, 9), bit(8), bit(7), bits(4, 2), bit(1), bit(0)];

    pub const fn unpack(immediate: u16) -> Self {
        let [va_vdst, va_sdst, va_ssrc, hold_cnt, vm_vsrc, va_vcc, sa_sdst] = Self::FIELDS;
        let word = immediate as u128;
        Self {
            va_vdst: va_vdst.get(word) as u8,
            va_sdst: va_sdst.get(word) as u8,
            va_ssrc: va_ssrc.get(word) as u8,
            hold_cnt: hold_cnt.get(word) as u8,
            vm_vsrc: vm_vsrc.get(word) as u8,
            va_vcc: va_vcc.get(word) as u8,
            sa_sdst: sa_sdst.get(word) as u8,
        }
    }

    /// The immediate, with its unused bits set.
    pub fn pack(self) -> u16 {
        let Self { va_vdst, va_sdst, va_ssrc, hold_cnt, vm_vsrc, va_vcc, sa_sdst } = self;
        let counts = [va_vdst, va_sdst, va_ssrc, hold_cnt, vm_vsrc, va_vcc, sa_sdst];
        Self::FIELDS.iter().zip(counts).fold(u16::MAX, |word, (field, count)| {
            word & !field.place(!u32::from(count).min(field.max())) as u16
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wait_counts_pack_as_llvm_does() {
        let vm = |vm| WaitCounts { vm, ..WaitCounts::NONE };
        for (counts, generation, immediate) in [
            (vm(0), Generation::Gfx6, 0x0f70),
            (vm(17), Generation::Gfx9, 0x4f71),
            (vm(0), Generation::Gfx10_3, 0x3f70),
            (WaitCounts { lgkm: 0, ..WaitCounts::NONE }, Generation::Gfx10_3, 0xc07f),
            (vm(1), Generation::Gfx11, 0x07f7),
        ] {
            assert_eq!(counts.pack(generation), immediate);
            assert_eq!(WaitCounts::unpack(immediate, generation), counts);
        }
    }

    #[test]
    fn dependency_counters_pack() {
        assert_eq!(DepCounters { vm_vsrc: 0, ..DepCounters::NONE }.pack(), 0xffe3);
        assert_eq!(DepCounters { va_vdst: 0, ..DepCounters::NONE }.pack(), 0x0fff);
    }
}
