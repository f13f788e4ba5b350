//! The machine code of one function, and the hardware shader that one or more of those make.

use std::sync::LazyLock;

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_codegen::{CODE_END, Code};
use wavec_isa::{Feature, Fields, Gpu, Inst, Op, Operand, Target, Usage};
use wavec_lower::{Allocation, Engine, Linkage, Lowered, Role};

use crate::{
    ConstantOutput, Error, ErrorKind, HardwareStage, Shader, SourceMap, Stage, Statistics, Varying,
};

/// The most that the `WAVESIZE` register field can give one wave on every GPU.
const MAX_SCRATCH_BYTES: u32 = ((1 << 13) - 1) << 10;

/// A whole pipeline has one for each hardware shader. With parts, several may make one.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub(crate) struct Piece {
    stages: StageSet,
    is_copy_shader: bool,
    pub target: Target,
    pub lowered: Lowered,
    /// Instructions, an end mark, and constant data.
    words: Vec<u32>,
    data_start: u32,
    /// The words that hold a distance to the data.
    data_references: Vec<u32>,
    /// With the registers and the scratch memory that it uses, not yet as they are allocated.
    pub statistics: Statistics,
    varyings: Vec<Varying>,
    constant_outputs: Vec<ConstantOutput>,
    source_map: SourceMap,
    pub ir: Option<String>,
    pub llvm_ir: Option<String>,
    mir: Option<String>,
}

/// Before the rasteriser, the waves of other stages fill the places that LDS leaves, so registers
/// are never to spare there. RADV counts the same way.
pub(crate) fn lds_limits_waves(lowered: &Lowered) -> bool {
    matches!(lowered.stage, HardwareStage::Compute | HardwareStage::Pixel)
}

/// The stages of a hardware shader, with a bit for each.
#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub(crate) struct StageSet(u16);

impl StageSet {
    pub fn of(stages: impl IntoIterator<Item = Stage>) -> Self {
        Self(stages.into_iter().fold(0, |bits, stage| bits | 1 << stage as u16))
    }

    pub fn list(self) -> &'static [Stage] {
        const FIRST: usize = Stage::RayGeneration as usize;
        const COUNT: usize = Stage::ALL.len() - FIRST;
        static FOR_RAYS: LazyLock<Vec<Vec<Stage>>> = LazyLock::new(|| {
            let members = |set: usize| (0..COUNT).filter(move |bit| set >> bit & 1 != 0);
            (0..1 << COUNT)
                .map(|set| members(set).map(|bit| Stage::ALL[FIRST + bit]).collect())
                .collect()
        });
        let (first, end) = (self.0.trailing_zeros() as usize, 16 - self.0.leading_zeros() as usize);
        match Stage::ALL.get(first..end) {
            _ if first >= FIRST => &FOR_RAYS[(usize::from(self.0) >> FIRST) % (1 << COUNT)],
            Some([Stage::Vertex, .., Stage::Geometry]) => &[Stage::Vertex, Stage::Geometry],
            between => between.unwrap_or_default(),
        }
    }
}

/// What a wave is given, for a lane's `bytes`.
pub(crate) fn wave_scratch_bytes(target: Target, bytes: u32) -> Result<u32, Error> {
    let step = target.gpu.scratch_step();
    let steps = bytes.saturating_mul(target.wave_size.lanes()).div_ceil(step);
    if steps > MAX_SCRATCH_BYTES / step {
        let message = "arrays and spills take more scratch memory than a wave can have";
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(steps * step)
}

/// That of a pipeline whose `pieces` are in order.
pub(crate) fn engine<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> Engine {
    pieces.into_iter().map(|piece| piece.lowered.engine).reduce(Engine::join).unwrap_or_default()
}

pub(crate) fn float_modes_differ<'a>(mut pieces: impl Iterator<Item = &'a Piece>) -> bool {
    let first = pieces.next().map(|piece| piece.lowered.float_mode);
    pieces.any(|piece| Some(piece.lowered.float_mode) != first)
}

pub(crate) fn encode(target: Target, insts: &[Inst]) -> Result<Vec<u32>, Error> {
    let mut words = Vec::new();
    for inst in insts {
        wavec_isa::encode(target, inst, &mut words)
            .map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?;
    }
    Ok(words)
}

impl Piece {
    pub fn new(
        stages: [Stage; 2],
        role: Role,
        target: Target,
        mut lowered: Lowered,
        code: Code,
        linkage: &Linkage,
        source_map: SourceMap,
    ) -> Result<Self, Error> {
        let scratch_bytes = wave_scratch_bytes(target, code.scratch_bytes)?;
        if code.has_shared_vgprs {
            lowered.add_shared_vgprs();
        }
        let counts = code.statistics;
        let statistics = Statistics {
            wave_size: target.wave_size.lanes(),
            instructions: counts.instructions,
            code_bytes: 4 * code.code_words as u32,
            vgprs: code.vgprs.max(lowered.arguments[1]),
            sgprs: code.sgprs.max(lowered.arguments[0]),
            spilled_vgprs: counts.spilled_vgprs,
            spilled_sgprs: counts.spilled_sgprs,
            scratch_bytes,
            valu: counts.valu,
            salu: counts.salu,
            vmem: counts.vmem,
            smem: counts.smem,
            branches: counts.branches,
            ..Statistics::default()
        };
        let is_pixel = lowered.stage == HardwareStage::Pixel;
        let exports = matches!(lowered.stage, HardwareStage::Vertex | HardwareStage::Ngg);
        Ok(Self {
            stages: StageSet::of(stages),
            is_copy_shader: role == Role::CopyShader,
            target,
            lowered,
            data_start: code.constant_data_start() as u32,
            statistics,
            varyings: if exports || is_pixel {
                linkage.varyings(target.gpu, is_pixel)
            } else {
                Vec::new()
            },
            constant_outputs: if exports { linkage.constant_outputs() } else { Vec::new() },
            source_map,
            words: code.words,
            data_references: code.constant_references,
            ir: None,
            llvm_ir: None,
            mir: code.mir,
        })
    }

    /// The hardware shader that runs the pieces `before`, this one and the one `after`.
    pub fn assemble(mut self, before: &[&Self], after: Option<&Self>, engine: &Engine) -> Shader {
        if !before.is_empty() || after.is_some() {
            let all = || before.iter().copied().chain([&self]).chain(after);
            let ir = all().map(|piece| piece.ir.as_deref()).collect();
            let mir = all().map(|piece| piece.mir.as_deref()).collect();
            (self.words, self.source_map, self.ir, self.mir) =
                (joined_words(all()), joined_lines(all()), ir, mir);
            for other in before.iter().copied().chain(after) {
                self.lowered.join(&other.lowered);
                self.statistics.add(&other.statistics);
                self.stages.0 |= other.stages.0;
            }
        }
        let Self { target, lowered, mut words, mut statistics, .. } = self;
        let (hardware_stage, allocation) =
            (lowered.stage, allocate(target, &lowered, &mut statistics));
        let (registers, user_sgprs) = lowered.finish(target, allocation, engine);
        let fetched = target.gpu.fetched_bytes(allocation.code_bytes) as usize / 4;
        words.resize(words.len().max(fetched), CODE_END);
        Shader {
            stages: self.stages.list(),
            is_copy_shader: self.is_copy_shader,
            hardware_stage,
            code: words,
            registers,
            user_sgprs,
            varyings: self.varyings,
            constant_outputs: self.constant_outputs,
            statistics,
            ir: self.ir,
            llvm_ir: self.llvm_ir,
            mir: self.mir,
            earlier_namesakes: 0,
            source_map: self.source_map,
            target,
        }
    }

    pub fn set_stages(&mut self, stages: impl IntoIterator<Item = Stage>) {
        self.stages = StageSet::of(stages);
    }

    /// With scalar instructions of the linker's before and after it.
    pub fn between(mut self, before: &[u32], after: &[u32]) -> Self {
        for at in &mut self.data_references {
            self.words[*at as usize] += 4 * after.len() as u32;
            *at += before.len() as u32;
        }
        self.data_start += (before.len() + after.len()) as u32;
        let end = self.code_words();
        self.words.splice(end..end, after.iter().copied());
        self.words.splice(..0, before.iter().copied());
        let mut lines = SourceMap::default();
        lines.append(&self.source_map, 4 * before.len() as u32);
        self.source_map = lines;
        for mut rest in [before, after] {
            self.statistics.code_bytes += 4 * rest.len() as u32;
            while let Ok((_, words)) = wavec_isa::decode(self.target, rest) {
                (self.statistics.instructions, self.statistics.salu) =
                    (self.statistics.instructions + 1, self.statistics.salu + 1);
                rest = &rest[words..];
            }
        }
        self
    }

    /// For a wave that runs shaders with different float controls.
    pub fn setting_float_mode(&self) -> Result<Self, Error> {
        const LOW_BYTE_OF_MODE: u16 = 1 | 7 << 11;
        let set =
            Inst::new(Op::s_setreg_imm32_b32, &[], &[Operand::Literal(self.lowered.float_mode)]);
        let insts = [set.with_fields(Fields::Imm(LOW_BYTE_OF_MODE))];
        Ok(self.clone().between(&encode(self.target, &insts)?, &[]))
    }

    /// Gives the wave what `called` needs too.
    pub fn make_room_for(&mut self, called: &Self) {
        self.lowered.join(&called.lowered);
        self.lowered.lds_bytes = self.lowered.lds_bytes.max(called.lowered.lds_bytes);
        self.statistics.make_room_for(&called.statistics);
    }

    fn code_words(&self) -> usize {
        self.statistics.code_bytes as usize / 4
    }
}

/// All the instructions, one end mark, and then all the data.
fn joined_words<'a>(pieces: impl Iterator<Item = &'a Piece> + Clone) -> Vec<u32> {
    const PREFETCHED_WORDS: usize = 64;
    let room: usize = pieces.clone().map(|piece| piece.words.len()).sum();
    let (mut words, mut mark) = (Vec::with_capacity(room + PREFETCHED_WORDS), 0);
    for piece in pieces.clone() {
        words.extend(&piece.words[..piece.code_words()]);
        mark = piece.data_start as usize - piece.code_words();
    }
    words.resize(words.len() + mark, CODE_END);
    let mut start = 0;
    for piece in pieces {
        if !piece.data_references.is_empty() {
            let moved = 4 * (words.len() - start - piece.data_start as usize) as u32;
            piece.data_references.iter().for_each(|&at| words[start + at as usize] += moved);
            words.extend(&piece.words[piece.data_start as usize..]);
        }
        start += piece.code_words();
    }
    words
}

fn joined_lines<'a>(pieces: impl Iterator<Item = &'a Piece>) -> SourceMap {
    let (mut map, mut start) = (SourceMap::default(), 0);
    for piece in pieces {
        map.append(&piece.source_map, start);
        start += piece.statistics.code_bytes;
    }
    map
}

/// Rounds what a shader uses to what the hardware sets aside, and finds its occupancy.
fn allocate(target: Target, lowered: &Lowered, statistics: &mut Statistics) -> Allocation {
    let Target { gpu, wave_size } = target;
    let Statistics { scratch_bytes, code_bytes, .. } = *statistics;
    let extra_sgprs =
        gpu.extra_sgprs(true, scratch_bytes != 0 && gpu.has(Feature::GlobalAddressing));
    let sgprs = gpu.allocated_sgprs(statistics.sgprs + extra_sgprs);
    let vgprs = gpu.allocated_vgprs(wave_size, statistics.vgprs);
    let lds_bytes = lowered.lds_bytes.next_multiple_of(gpu.lds_step());
    let input_bytes = lowered.pixel_inputs * Gpu::LDS_BYTES_PER_PIXEL_INPUT;
    let limiting_bytes = u32::from(lds_limits_waves(lowered)) * lds_bytes + input_bytes;
    let lds_bytes_per_wave =
        gpu.lds_bytes_per_wave(wave_size, limiting_bytes, lowered.workgroup_size);
    let usage = Usage { vgprs: vgprs + lowered.shared_vgprs(), sgprs, lds_bytes_per_wave };
    let waves_per_simd = gpu.waves_per_simd(wave_size, usage);
    *statistics = Statistics { sgprs, vgprs, lds_bytes, waves_per_simd, ..*statistics };
    Allocation { sgprs, vgprs, lds_bytes, scratch_bytes, code_bytes }
}

impl Statistics {
    /// Adds a piece that runs in the same wave.
    fn add(&mut self, other: &Self) {
        self.instructions += other.instructions;
        self.code_bytes += other.code_bytes;
        self.make_room_for(other);
        self.spilled_vgprs += other.spilled_vgprs;
        self.spilled_sgprs += other.spilled_sgprs;
        self.valu += other.valu;
        self.salu += other.salu;
        self.vmem += other.vmem;
        self.smem += other.smem;
        self.branches += other.branches;
    }

    fn make_room_for(&mut self, other: &Self) {
        self.vgprs = self.vgprs.max(other.vgprs);
        self.sgprs = self.sgprs.max(other.sgprs);
        self.scratch_bytes = self.scratch_bytes.max(other.scratch_bytes);
    }
}
