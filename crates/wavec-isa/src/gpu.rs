//! The GPUs and their names.

use std::fmt;
use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};

/// A family of GPUs that share an instruction set, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    /// GFX10.1.
    Gfx10,
    Gfx10_3,
    Gfx11,
    Gfx11_5,
    Gfx12,
}

impl Generation {
    pub const COUNT: usize = 9;
    pub const ALL: [Self; Self::COUNT] = {
        use Generation::*;
        [Gfx6, Gfx7, Gfx8, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx11_5, Gfx12]
    };

    /// Such as `GFX10.3`.
    pub const fn name(self) -> &'static str {
        ["GFX6", "GFX7", "GFX8", "GFX9", "GFX10.1", "GFX10.3", "GFX11", "GFX11.5", "GFX12"]
            [self as usize]
    }

    /// AMD's public name, such as `RDNA 2`.
    pub const fn architecture(self) -> &'static str {
        ["GCN 1", "GCN 2", "GCN 3/4", "GCN 5", "RDNA 1", "RDNA 2", "RDNA 3", "RDNA 3.5", "RDNA 4"]
            [self as usize]
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The number of lanes in a wave.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    pub const fn from_lanes(lanes: u32) -> Option<Self> {
        match lanes {
            32 => Some(Self::Wave32),
            64 => Some(Self::Wave64),
            _ => None,
        }
    }

    #[inline]
    pub const fn lanes(self) -> u32 {
        32 * self.mask_dwords()
    }

    /// The SGPRs that hold one bit per lane.
    #[inline]
    pub const fn mask_dwords(self) -> u32 {
        self as u32 + 1
    }

    /// The mask with the bit of every lane set.
    #[inline]
    pub const fn all_lanes(self) -> u64 {
        u64::MAX >> (64 - self.lanes())
    }
}

impl fmt::Display for WaveSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wave{}", self.lanes())
    }
}

/// What gives machine code its meaning: the GPU and the wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Target {
    pub gpu: Gpu,
    pub wave_size: WaveSize,
}

impl Target {
    pub const fn new(gpu: Gpu, wave_size: WaveSize) -> Self {
        Self { gpu, wave_size }
    }

    #[inline]
    pub const fn generation(self) -> Generation {
        self.gpu.generation()
    }

    /// The arguments with which `llvm-mc` assembles a listing for this target.
    pub fn llvm_mc_arguments(self) -> Vec<String> {
        let mut arguments = vec!["-triple=amdgcn".to_owned(), format!("-mcpu={}", self.gpu)];
        if self.generation() >= Generation::Gfx10 {
            arguments.push(format!("-mattr=+wavefrontsize{}", self.wave_size.lanes()));
        }
        if self.generation() >= Generation::Gfx11 {
            arguments.push("-mattr=+real-true16".to_owned());
        }
        arguments
    }
}

struct GpuRow {
    name: &'static str,
    generation: Generation,
    elf_machine: u8,
    code_names: &'static str,
    products: &'static str,
}

macro_rules! gpus {
    ($($gpu:ident $name:literal $generation:ident $elf:literal $codes:literal $products:literal;)*) => {
        /// One GPU model, as finely as LLVM tells them apart.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(BorshSerialize, BorshDeserialize)]
        #[non_exhaustive]
        pub enum Gpu { $($gpu),* }

        impl Gpu {
            /// Every GPU, oldest first.
            pub const ALL: &[Gpu] = &[$(Gpu::$gpu),*];

            #[inline]
            const fn row(self) -> &'static GpuRow {
                const ROWS: &[GpuRow] = &[$(GpuRow {
                    name: $name,
                    generation: Generation::$generation,
                    elf_machine: $elf,
                    code_names: $codes,
                    products: $products,
                }),*];
                &ROWS[self as usize]
            }
        }
    };
}

gpus! {
    Gfx600 "gfx600" Gfx6 0x20 "tahiti" "hd7950 hd7970 r9-280 r9-280x";
    Gfx601 "gfx601" Gfx6 0x21 "pitcairn verde capeverde" "hd7750 hd7770 hd7850 hd7870 r9-270x";
    Gfx602 "gfx602" Gfx6 0x3a "oland hainan" "r7-240 r7-250";
    Gfx700 "gfx700" Gfx7 0x22 "kaveri" "a10-7850k";
    Gfx701 "gfx701" Gfx7 0x23 "hawaii" "w8100 w9100";
    Gfx702 "gfx702" Gfx7 0x24 "grenada" "r9-290 r9-290x r9-390 r9-390x";
    Gfx703 "gfx703" Gfx7 0x25 "kabini mullins" "athlon5350";
    Gfx704 "gfx704" Gfx7 0x26 "bonaire" "hd7790 r7-260 r7-260x";
    Gfx705 "gfx705" Gfx7 0x3b "godavari" "";
    Gfx801 "gfx801" Gfx8 0x28 "carrizo" "fx-8800p";
    Gfx802 "gfx802" Gfx8 0x29 "tonga iceland" "r9-285 r9-380 r9-380x";
    Gfx803 "gfx803" Gfx8 0x2a "polaris10 polaris11 polaris12 polaris fiji vegam"
        "rx460 rx470 rx480 rx550 rx560 rx570 rx580 rx590 r9-fury r9-nano";
    Gfx805 "gfx805" Gfx8 0x3c "tongapro" "s7150 w7100";
    Gfx810 "gfx810" Gfx8 0x2b "stoney" "a9-9410";
    Gfx900 "gfx900" Gfx9 0x2c "vega10 vega" "vega56 vega64 rxvega56 rxvega64";
    Gfx902 "gfx902" Gfx9 0x2d "raven picasso" "2200g 2400g 3200g 3400g";
    Gfx904 "gfx904" Gfx9 0x2e "vega12" "";
    Gfx906 "gfx906" Gfx9 0x2f "vega20" "radeonvii";
    Gfx909 "gfx909" Gfx9 0x31 "raven2" "3000g";
    Gfx90c "gfx90c" Gfx9 0x32 "renoir cezanne" "4700g 5600g 5700g";
    Gfx1010 "gfx1010" Gfx10 0x33 "navi10" "rx5600 rx5600xt rx5700 rx5700xt";
    Gfx1011 "gfx1011" Gfx10 0x34 "navi12" "pro5600m v520";
    Gfx1012 "gfx1012" Gfx10 0x35 "navi14" "rx5300 rx5500 rx5500xt";
    Gfx1013 "gfx1013" Gfx10 0x42 "cyanskillfish" "bc-250";
    Gfx1030 "gfx1030" Gfx10_3 0x36 "navi21 siennacichlid" "rx6800 rx6800xt rx6900xt rx6950xt";
    Gfx1031 "gfx1031" Gfx10_3 0x37 "navi22 navyflounder" "rx6700 rx6700xt rx6750xt";
    Gfx1032 "gfx1032" Gfx10_3 0x38 "navi23 dimgreycavefish" "rx6600 rx6600xt rx6650xt";
    Gfx1033 "gfx1033" Gfx10_3 0x39 "vangogh" "steamdeck";
    Gfx1034 "gfx1034" Gfx10_3 0x3e "navi24 beigegoby" "rx6400 rx6500xt";
    Gfx1035 "gfx1035" Gfx10_3 0x3d "rembrandt yellowcarp" "660m 680m";
    Gfx1036 "gfx1036" Gfx10_3 0x45 "raphael mendocino" "610m";
    Gfx1100 "gfx1100" Gfx11 0x41 "navi31" "rx7900gre rx7900xt rx7900xtx w7900";
    Gfx1101 "gfx1101" Gfx11 0x46 "navi32" "rx7700xt rx7800xt";
    Gfx1102 "gfx1102" Gfx11 0x47 "navi33" "rx7600 rx7600xt";
    Gfx1103 "gfx1103" Gfx11 0x44 "phoenix hawkpoint" "740m 760m 780m rogally";
    Gfx1150 "gfx1150" Gfx11_5 0x43 "strixpoint" "880m 890m";
    Gfx1151 "gfx1151" Gfx11_5 0x4a "strixhalo" "8050s 8060s";
    Gfx1152 "gfx1152" Gfx11_5 0x55 "krackanpoint" "840m 860m";
    Gfx1153 "gfx1153" Gfx11_5 0x58 "" "";
    Gfx1200 "gfx1200" Gfx12 0x48 "navi44" "rx9060 rx9060xt";
    Gfx1201 "gfx1201" Gfx12 0x4e "navi48" "rx9070 rx9070xt r9700";
}

impl Gpu {
    /// The GPU that is meant when none is named.
    pub const DEFAULT: Self = Self::Gfx1030;

    /// LLVM's name, such as `gfx1030`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    #[doc(hidden)]
    #[inline]
    pub const fn generation(self) -> Generation {
        self.row().generation
    }

    /// AMD's names for the chips, such as `navi21`.
    pub fn code_names(self) -> impl Iterator<Item = &'static str> {
        self.row().code_names.split_whitespace()
    }

    /// Well-known products that hold this GPU, such as `steamdeck`.
    pub fn products(self) -> impl Iterator<Item = &'static str> {
        self.row().products.split_whitespace()
    }

    /// Every name that [`FromStr`] takes for this GPU.
    pub fn all_names(self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name()).chain(self.code_names()).chain(self.products())
    }

    /// The high half of every address that a driver passes in one SGPR. Before GFX9 addresses
    /// have only 40 bits.
    pub const fn address_high(self) -> u32 {
        if self.is_from(Generation::Gfx9) { 0xffff_8000 } else { 0 }
    }

    /// The `EF_AMDGPU_MACH` field of an ELF header's flags.
    pub const fn elf_machine(self) -> u8 {
        self.row().elf_machine
    }

    /// The GPU that has this value there.
    pub fn from_elf_machine(machine: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|gpu| gpu.elf_machine() == machine)
    }

    #[doc(hidden)]
    pub const fn wave_sizes(self) -> &'static [WaveSize] {
        if self.has(crate::Feature::Wave32) {
            &[WaveSize::Wave32, WaveSize::Wave64]
        } else {
            &[WaveSize::Wave64]
        }
    }
}

impl Default for Gpu {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that no GPU has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown GPU {name:?}; the nearest names are {}", .suggestions.join(", "))]
#[non_exhaustive]
pub struct UnknownGpu {
    /// As it was given.
    pub name: String,
    /// Known names, nearest first.
    pub suggestions: Vec<&'static str>,
}

/// Drops letter case, separators and the brand, so that `Radeon RX 6800` is `rx6800`.
fn bare_name(name: &str) -> String {
    let mut bare = name.to_lowercase();
    bare.retain(|c| !c.is_whitespace() && !matches!(c, '-' | '_'));
    bare.trim_start_matches("amd").trim_start_matches("radeon").to_owned()
}

impl FromStr for Gpu {
    type Err = UnknownGpu;

    fn from_str(name: &str) -> Result<Self, UnknownGpu> {
        let wanted = bare_name(name);
        let known = || Self::ALL.iter().flat_map(|&gpu| gpu.all_names().map(move |n| (gpu, n)));
        if let Some((gpu, _)) = known().find(|(_, known)| bare_name(known) == wanted) {
            return Ok(gpu);
        }
        let mut suggestions: Vec<&str> = known().map(|(_, known)| known).collect();
        suggestions.sort_by_cached_key(|known| {
            let known = bare_name(known);
            let shared_prefix = known.chars().zip(wanted.chars()).take_while(|(a, b)| a == b);
            (strsim::osa_distance(&known, &wanted), std::cmp::Reverse(shared_prefix.count()))
        });
        suggestions.truncate(3);
        Err(UnknownGpu { name: name.to_owned(), suggestions })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_finds_its_own_gpu() {
        for &gpu in Gpu::ALL {
            for name in gpu.all_names() {
                assert_eq!(name.to_uppercase().parse(), Ok(gpu), "{name}");
            }
        }
        assert_eq!("AMD Radeon RX 7900 XTX".parse(), Ok(Gpu::Gfx1100));
        assert_eq!("Steam Deck".parse(), Ok(Gpu::Gfx1033));
    }

    #[test]
    fn a_misspelt_name_gets_suggestions() {
        assert_eq!("nvai21".parse::<Gpu>().unwrap_err().suggestions[0], "navi21");
        assert_eq!(
            "gfx1039".parse::<Gpu>().unwrap_err().to_string(),
            "unknown GPU \"gfx1039\"; the nearest names are gfx1030, gfx1031, gfx1032"
        );
    }
}
