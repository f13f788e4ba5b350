//! Named bit ranges of machine words.

/// A run of bits in a value of up to 128 bits. The empty run stands for a missing field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits {
    low: u8,
    width: u8,
}

/// Bits `high` down to `low`, as the manuals write them.
pub(crate) const fn bits(high: u8, low: u8) -> Bits {
    Bits { low, width: high - low + 1 }
}

pub(crate) const fn bit(index: u8) -> Bits {
    bits(index, index)
}

impl Bits {
    pub(crate) const ABSENT: Self = Self { low: 0, width: 0 };

    #[inline]
    pub(crate) const fn width(self) -> u32 {
        self.width as u32
    }

    /// The same bits of a later dword.
    #[inline]
    pub(crate) const fn in_dword(self, dword: u8) -> Self {
        Self { low: self.low + 32 * dword, ..self }
    }

    /// The largest value that fits.
    #[inline]
    pub(crate) const fn max(self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    #[inline]
    pub(crate) const fn get(self, from: u128) -> u32 {
        (from >> self.low) as u32 & self.max()
    }

    /// `value` moved into place, less the bits that do not fit.
    #[inline]
    pub(crate) const fn place(self, value: u32) -> u128 {
        ((value & self.max()) as u128) << self.low
    }

    /// Likewise, for bits of the first dword.
    #[inline]
    pub(crate) const fn place_in_dword(self, value: u32) -> u32 {
        (value & self.max()) << self.low
    }
}
