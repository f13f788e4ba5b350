//! The vector ALU.
//!
//! An instruction runs in three sweeps over its lanes. The first widens each source to a double or
//! a 64-bit integer, after its modifiers. The second is the opcode's kernel, which so serves
//! every width. The third rounds or saturates the result. Packed opcodes do that for each half.
//! The commonest opcodes also have a short way, in `native`.

pub(crate) mod cross_lane;
mod divide;
pub(crate) mod functions;
pub(crate) mod interpolate;
mod kernels;
pub(crate) mod matrix;
mod native;
mod plan;
mod scalar;

use wavec_isa::{Inst, Omod, Operand};

use crate::device::Options;
use crate::float::{self, FloatMode, Round};
use crate::simd::vectorized;
use crate::wave::{EXEC, Junk, LANES, Lanes, Wave, lanes_of};

pub(crate) use native::Native;
pub(crate) use plan::plan;
pub(crate) use scalar::plan_scalar;

type Wide = [u64; LANES];

const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;
const FP16_OVERFLOW: u32 = 1 << 23;
/// The MODE bits that keep single-precision denormals.
const SINGLE_DENORMALS: u32 = 0x30;
/// The same for halves and doubles.
const OTHER_DENORMALS: u32 = 0xc0;

/// What [`Options::replace_undefined_floats`] gives.
const STAND_IN: f64 = 0.6875;

/// The operands of a kernel. One serves all instructions, so that nothing is cleared.
#[repr(C, align(64))]
pub(crate) struct Work {
    /// For the sources of a native instruction that are no plain VGPRs, and for its result.
    spares: [Lanes; 4],
    sources: [Wide; 3],
    results: Wide,
    /// The lanes from this one on are inactive.
    count: usize,
    mask_in: u64,
    mask_out: u64,
    round: Round,
    /// The width of the first source.
    bits: u32,
    /// The truth table of a comparison, or which sources of a dot product are signed.
    condition: u8,
    /// What the options put in the place of rounding to nearest.
    nearest: Round,
    /// Chooses `nearest` anew for each instruction.
    directions: Option<Junk>,
    replaces_undefined: bool,
    transcendental_error: i8,
}

impl Default for Work {
    fn default() -> Self {
        Self {
            spares: [[0; LANES]; 4],
            sources: [[0; LANES]; 3],
            results: [0; LANES],
            count: 0,
            mask_in: 0,
            mask_out: 0,
            round: Round::Nearest,
            bits: 0,
            condition: 0,
            nearest: Round::Nearest,
            directions: None,
            replaces_undefined: false,
            transcendental_error: 0,
        }
    }
}

impl Work {
    pub fn configure(&mut self, options: &Options) {
        self.nearest = options.rounding;
        self.directions = options.rounding_seed.map(Junk);
        self.replaces_undefined = options.replace_undefined_floats;
        self.transcendental_error = options.transcendental_error;
    }

    pub fn configure_as(&mut self, other: &Self) {
        (self.nearest, self.replaces_undefined) = (other.nearest, other.replaces_undefined);
        self.transcendental_error = other.transcendental_error;
    }

    /// Whether the options leave arithmetic as the hardware has it.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.nearest == Round::Nearest
            && self.directions.is_none()
            && !self.replaces_undefined
            && self.transcendental_error == 0
    }

    /// How the next instruction rounds, if the shader asks for `round`.
    #[inline]
    fn rounding(&mut self, round: Round) -> Round {
        if let Some(directions) = &mut self.directions {
            // No single bit of the junk is random enough.
            let is_up = directions.next().count_ones().is_multiple_of(2);
            self.nearest = if is_up { Round::Up } else { Round::Down };
        }
        if round == Round::Nearest { self.nearest } else { round }
    }
}

type Kernel = fn(&mut Work);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Float,
    Signed,
    Unsigned,
}

/// How the bits of a source become a kernel's operand.
#[derive(Clone, Copy, Debug)]
struct Source {
    operand: Operand,
    /// DPP applies to the instruction's first source alone.
    is_first: bool,
    /// The value of a constant.
    constant: u64,
    class: Class,
    bits: u32,
    /// The part of the register that is read: its lowest bit and width.
    part: (u32, u32),
    extends_part: bool,
    /// Swaps or repeats the halves of a dot product's source: the lowest bit of each.
    halves: Option<[u32; 2]>,
    /// `abs` and `neg`, as the bits to clear and then to flip.
    clear: u64,
    flip: u64,
}

/// How a kernel's result becomes the bits of a destination.
#[derive(Clone, Copy, Debug)]
struct Output {
    class: Class,
    bits: u32,
    clamp: bool,
    omod: Omod,
    /// Rounds so whatever the mode.
    round: Option<Round>,
}

/// Which bits of a VGPR a result replaces.
#[derive(Clone, Copy, Debug)]
struct Placement {
    shift: u32,
    /// The bits that come from the shifted result.
    taken: u32,
    /// The bits that keep their value.
    kept: u32,
    /// The bits that repeat the highest taken one.
    sign: u32,
}

/// An arithmetic instruction, ready to run.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub native: Option<Native>,
    kernel: Kernel,
    /// The sources of the result, or of its low half.
    sources: Vec<Source>,
    /// The sources of the high half of a packed result.
    high_sources: Vec<Source>,
    output: Output,
    vgpr: Option<(usize, Placement)>,
    mask_in: Option<Operand>,
    mask_out: Option<usize>,
    writes_exec: bool,
    condition: u8,
    /// The MODE bits that the opcode takes as clear, and as set.
    mode_cleared: u32,
    mode_set: u32,
    /// It scales the reciprocal of an integer division, which must never come out too large.
    underestimates: bool,
    is_transcendental: bool,
}

impl Plan {
    pub fn execute(&self, inst: &Inst, wave: &mut Wave, work: &mut Work) {
        if !self.native.as_ref().is_some_and(|native| {
            work.is_plain() && execute_native(std::slice::from_ref(native), wave, work) == 1
        }) {
            self.execute_kernel(inst, wave, work);
        }
    }

    fn execute_kernel(&self, inst: &Inst, wave: &mut Wave, work: &mut Work) {
        let shuffled = cross_lane::dpp(inst, wave);
        let active = shuffled.as_ref().map_or(wave.exec(), |(_, written)| *written);
        self.evaluate(wave, shuffled.as_ref().map(|(lanes, _)| lanes), active, work);
        self.write(wave, work, active);
    }

    /// Leaves the results of the `active` lanes in `work`. `first` replaces the first source.
    #[inline]
    fn evaluate(&self, wave: &Wave, first: Option<&Lanes>, active: u64, work: &mut Work) {
        let mode = wave.mode & !self.mode_cleared | self.mode_set;
        work.count = LANES - active.leading_zeros() as usize;
        work.mask_in = self.mask_in.map_or(0, |mask| wave.scalar_mask(mask));
        work.mask_out = 0;
        work.condition = self.condition;
        work.bits = self.sources[0].bits;
        let asked = FloatMode::new(mode, self.output.bits).round;
        work.round = match (self.output.round, work.rounding(asked)) {
            (Some(round), _) => round,
            (None, Round::Up) if asked == Round::Nearest && self.underestimates => Round::Zero,
            (None, round) => round,
        };

        self.compute(&self.sources, wave, first, mode, work);
        if !self.high_sources.is_empty() {
            let low = work.results;
            self.compute(&self.high_sources, wave, first, mode, work);
            for (result, low) in work.results[..work.count].iter_mut().zip(&low) {
                *result = *result << 16 | low & 0xffff;
            }
        }
    }

    #[inline]
    fn write(&self, wave: &mut Wave, work: &Work, active: u64) {
        if let Some((vgpr, placement)) = self.vgpr {
            placement.write(&mut wave.vgprs[vgpr], &work.results, 0, active);
            if self.output.bits == 64 {
                placement.write(&mut wave.vgprs[vgpr + 1], &work.results, 32, active);
            }
        }
        if let Some(sgpr) = self.mask_out {
            wave.set_mask(sgpr, work.mask_out & active);
        }
        if self.writes_exec {
            wave.set_mask(EXEC, work.mask_out & active);
        }
    }

    fn compute(
        &self,
        sources: &[Source],
        wave: &Wave,
        shuffled: Option<&Lanes>,
        mode: u32,
        work: &mut Work,
    ) {
        for (source, values) in sources.iter().zip(&mut work.sources) {
            source.fetch(
                wave,
                shuffled.filter(|_| source.is_first),
                mode,
                &mut values[..work.count],
            );
        }
        (self.kernel)(work);
        if self.is_transcendental && work.transcendental_error != 0 {
            let (bits, error) = (self.output.bits, work.transcendental_error);
            update(&mut work.results, |x| float::off_by(x, bits, error).to_bits());
        }
        if work.replaces_undefined && self.output.class == Class::Float {
            let is_undefined = |x: f64| x.is_nan() || x.is_infinite() && self.is_transcendental;
            update(&mut work.results, |x| if is_undefined(x) { STAND_IN } else { x }.to_bits());
        }
        if self.vgpr.is_some() {
            self.output.finish(&mut work.results[..work.count], mode, work.round);
        }
    }
}

vectorized! {
    /// Runs instructions up to the first that declines, and returns how many that were.
    pub(crate) fn execute_native(all: &[Native], wave: &mut Wave, work: &mut Work) -> usize {
        for (done, native) in all.iter().enumerate() {
            let Some(()) = native.execute(wave, &mut work.spares) else { return done };
        }
        all.len()
    }
}

/// Runs the halves of a VOPD instruction, which both read before either writes.
pub(crate) fn execute_dual([x, y]: &[Plan; 2], wave: &mut Wave, work: &mut Work) {
    if let (Some(first), Some(second), Some((vgpr, _)), true) =
        (x.native, y.native, x.vgpr, work.is_plain())
    {
        let before = wave.vgprs[vgpr];
        if execute_native(&[first], wave, work) == 1 {
            let result = std::mem::replace(&mut wave.vgprs[vgpr], before);
            if execute_native(&[second], wave, work) == 1 {
                wave.vgprs[vgpr] = result;
                return;
            }
        }
    }
    let exec = wave.exec();
    x.evaluate(wave, None, exec, work);
    let first_results = work.results;
    y.evaluate(wave, None, exec, work);
    y.write(wave, work, exec);
    work.results = first_results;
    x.write(wave, work, exec);
}

/// Sets each of `values` from the same lane of `register`.
#[inline(always)]
fn sweep(values: &mut [u64], register: &Lanes, convert: impl Fn(u32) -> u64) {
    let mut lane = 0;
    while lane < values.len().min(LANES) {
        values[lane] = convert(register[lane]);
        lane += 1;
    }
}

impl Source {
    fn fetch(&self, wave: &Wave, shuffled: Option<&Lanes>, mode: u32, values: &mut [u64]) {
        let flushes = !FloatMode::new(mode, self.bits).keeps_input_denormals;
        let vgpr = match self.operand {
            Operand::Reg(reg) if reg.is_vgpr() => reg.index() as usize,
            Operand::Reg(reg) => {
                return values.fill(self.convert(wave.scalar_register(reg), flushes));
            }
            _ => return values.fill(self.convert(self.constant, flushes)),
        };
        let register = shuffled.unwrap_or(&wave.vgprs[vgpr]);
        let whole = self.part == (0, 32) && self.bits == 32 && self.halves.is_none();
        let (keep, flip) = (!self.clear as u32, self.flip as u32);
        let single = |word: u32| f64::from(f32::from_bits(word & keep ^ flip)).to_bits();
        match self.class {
            Class::Float if whole && flushes => sweep(values, register, |word| {
                single(if word & 0x7f80_0000 == 0 { word & 1 << 31 } else { word })
            }),
            Class::Float if whole => sweep(values, register, single),
            Class::Unsigned if whole => sweep(values, register, |word| (word & keep ^ flip).into()),
            Class::Signed if whole => sweep(values, register, |word| word as i32 as u64),
            _ if self.bits == 64 => {
                for ((value, low), high) in
                    values.iter_mut().zip(register).zip(&wave.vgprs[vgpr + 1])
                {
                    *value = self.convert(u64::from(*low) | u64::from(*high) << 32, flushes);
                }
            }
            _ => sweep(values, register, |word| self.convert(word.into(), flushes)),
        }
    }

    #[inline]
    fn convert(&self, raw: u64, flushes: bool) -> u64 {
        let part = match self.halves {
            Some([low, high]) => raw >> low & 0xffff | (raw >> high & 0xffff) << 16,
            None => extend(raw >> self.part.0, self.part.1, self.extends_part),
        };
        let value = extend(part & !self.clear ^ self.flip, self.bits, self.class == Class::Signed);
        match self.class {
            Class::Float if flushes => {
                float::widen(float::flush(value, self.bits), self.bits).to_bits()
            }
            Class::Float => float::widen(value, self.bits).to_bits(),
            _ => value,
        }
    }
}

/// The low `bits` of `value`, with their sign or with zeros above.
#[inline(always)]
pub(crate) fn extend(value: u64, bits: u32, signed: bool) -> u64 {
    let unused = 64 - bits;
    if signed { ((value << unused) as i64 >> unused) as u64 } else { value << unused >> unused }
}

impl Output {
    fn finish(&self, results: &mut [u64], mode: u32, round: Round) {
        let bits = self.bits;
        match self.class {
            Class::Float => self.finish_float(results, mode, round),
            _ if !self.clamp || bits == 64 => {}
            Class::Signed => saturate(results, -1 << (bits - 1), (1 << (bits - 1)) - 1),
            Class::Unsigned => saturate(results, 0, (1 << bits) - 1),
        }
    }

    fn finish_float(&self, results: &mut [u64], mode: u32, round: Round) {
        let keeps_denormals = FloatMode::new(mode, self.bits).keeps_output_denormals;
        let scales = self.omod != Omod::None && !keeps_denormals && mode & IEEE == 0;
        if scales {
            let factor = [1.0, 2.0, 4.0, 0.5][self.omod as usize];
            // Adding zero turns -0 into +0, as the modifier does.
            update(results, |value| (value * factor + 0.0).to_bits());
        }
        if self.clamp {
            let nan = if mode & DX10_CLAMP != 0 { 0.0 } else { f64::NAN };
            update(results, |x| if x.is_nan() { nan } else { x.clamp(0.0, 1.0) + 0.0 }.to_bits());
        }
        let flush =
            |value: u64, bits| if keeps_denormals { value } else { float::flush(value, bits) };
        match self.bits {
            16 => update(results, |value| {
                let half = float::to_half(value, round);
                let overflowed = half & 0x7fff == 0x7c00 && value.is_finite();
                flush(u64::from(half) - u64::from(overflowed && mode & FP16_OVERFLOW != 0), 16)
            }),
            32 if round == Round::Nearest => {
                update(results, |value| flush((value as f32).to_bits().into(), 32));
            }
            32 => update(results, |value| flush(float::to_single(value, round).into(), 32)),
            _ => update(results, |value| flush(value.to_bits(), 64)),
        }
    }
}

#[inline(always)]
fn update(results: &mut [u64], change: impl Fn(f64) -> u64) {
    let mut lane = 0;
    while lane < results.len() {
        results[lane] = change(f64::from_bits(results[lane]));
        lane += 1;
    }
}

fn saturate(results: &mut [u64], least: i64, greatest: i64) {
    for result in results {
        *result = (*result as i64).clamp(least, greatest) as u64;
    }
}

impl Placement {
    const WHOLE: Self = Self { shift: 0, taken: u32::MAX, kept: 0, sign: 0 };

    /// Writes the results from bit `from` on.
    #[inline]
    fn write(self, register: &mut Lanes, results: &Wide, from: u32, active: u64) {
        let count = active.trailing_ones() as usize;
        if self.taken == u32::MAX && count == active.count_ones() as usize {
            let mut lane = 0;
            while lane < count.min(LANES) {
                register[lane] = (results[lane] >> from) as u32;
                lane += 1;
            }
            return;
        }
        let top = 1 << self.taken.ilog2();
        for lane in lanes_of(active) {
            let taken = ((results[lane] >> from) as u32) << self.shift & self.taken;
            let sign = if taken & top != 0 { self.sign } else { 0 };
            register[lane] = register[lane] & self.kept | taken | sign;
        }
    }
}
