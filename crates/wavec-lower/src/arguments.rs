//! The registers that a wave starts with.
//!
//! The hardware passes only what is enabled, one after the other, so an argument's register is
//! known only when all are. Until then an `argument` operation holds a number for what it means.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_abi::{UserArguments, UserData, UserSgpr};
use wavec_ir::{Argument, Builder, Compare, Function, Inst, Op, Type, Value};
use wavec_isa::registers::{Field, PIXEL_INPUT_VGPRS, spi_ps_input_ena};
use wavec_isa::{Feature, Generation, Gpu};

use crate::hardware_stage::{HardwareStage, MERGED_SYSTEM_SGPRS, SystemSgpr, VertexVgpr};
use crate::signature::{Exchange, SHARED_USER_SGPRS};
use crate::{ErrorKind, Result, bits};

/// `s[0:1]` are kept for scratch: whether the code spills is known too late.
const SCRATCH_SGPRS: u32 = 2;
const MERGED_SCRATCH_OFFSET_SGPR: u32 = 5;
const FIRST_SYSTEM_NUMBER: u8 = 128;
const FIRST_LEFT_NUMBER: u8 = 160;
const FIRST_TRAP_NUMBER: u8 = 192;
/// Packed local IDs take this many bits each.
const LOCAL_ID_BITS: u32 = 10;

pub struct Arguments {
    pub gpu: Gpu,
    pub stage: HardwareStage,
    pub user: UserArguments,
    /// Whether the wave starts with an evaluation shader.
    evaluates: bool,
    /// Whether to allow for [`Quirk::LsVgprsShifted`](wavec_isa::Quirk).
    pub may_be_shifted: bool,
    system_sgprs: u32,
    /// A bit for each VGPR, local ID or field of `SPI_PS_INPUT_ENA`, as the stage has them.
    vgprs: u16,
    /// By register: the VGPRs whose vertex has moved to another lane, with what they now hold.
    replaced: Vec<(u8, Value)>,
    /// The user SGPRs that are this part's, counted from the first.
    pub window: Range<u32>,
    /// Whether the base vertex and the base instance lie before the window.
    pub shares_bases: bool,
    /// So many VGPRs hold what an earlier part has left, or a later one needs.
    taken_vgprs: u8,
    kept_vgprs: u8,
}

/// The outcome of [`Arguments::assign`].
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Launch {
    /// Without the scratch address.
    pub user_sgprs: Vec<UserSgpr>,
    /// The value of the `USER_SGPR` field.
    pub user_sgpr_count: u32,
    pub scratch_offset_sgpr: u32,
    /// The registers that the hardware writes.
    pub sgprs: u32,
    pub vgprs: u32,
    system_sgprs: u32,
    /// For a pixel shader, the value of `SPI_PS_INPUT_ENA`.
    pub enabled_vgprs: u16,
    pub(crate) evaluates: bool,
}

impl Launch {
    pub(crate) fn has(&self, sgpr: SystemSgpr) -> bool {
        self.system_sgprs >> sgpr as u8 & 1 != 0
    }

    /// Whether the shader has asked for `vgpr`, or for another in the same register.
    pub(crate) fn reads(&self, vgpr: VertexVgpr, gpu: Gpu, stage: HardwareStage) -> bool {
        self.enabled_vgprs >> vgpr.register(gpu, stage) & 1 != 0
    }

    /// Adds what another part of the same hardware shader needs.
    pub(crate) fn join(&mut self, other: &Self) {
        self.user_sgprs.extend(&other.user_sgprs);
        self.user_sgprs.sort_unstable_by_key(|entry| entry.sgpr);
        self.user_sgprs.dedup();
        self.user_sgpr_count = self.user_sgpr_count.max(other.user_sgpr_count);
        (self.sgprs, self.vgprs) = (self.sgprs.max(other.sgprs), self.vgprs.max(other.vgprs));
        self.system_sgprs |= other.system_sgprs;
        self.enabled_vgprs |= other.enabled_vgprs;
        self.evaluates |= other.evaluates;
    }
}

fn argument(b: &mut Builder, register: u8, per_lane: bool) -> Value {
    b.emit(Inst::new(Op::Argument, Type::B32, &[]).with_imm(Argument { register, per_lane }))
}

impl Arguments {
    pub fn new(gpu: Gpu, stage: HardwareStage, evaluates: bool) -> Self {
        Self {
            gpu,
            stage,
            user: UserArguments::default(),
            evaluates,
            may_be_shifted: false,
            system_sgprs: 0,
            vgprs: 0,
            replaced: Vec::new(),
            window: 0..u32::MAX,
            shares_bases: false,
            taken_vgprs: 0,
            kept_vgprs: 0,
        }
    }

    pub fn is_merged(&self) -> bool {
        self.stage.is_merged(self.gpu)
    }

    fn first_user_sgpr(&self) -> u32 {
        match self.stage {
            _ if self.is_merged() => MERGED_SYSTEM_SGPRS,
            _ if self.gpu.has(Feature::ArchitectedScratch) => 0,
            _ => SCRATCH_SGPRS,
        }
    }

    /// The user SGPRs that a driver may fill.
    pub fn available_user_sgprs(&self) -> u32 {
        self.window.end.min(self.user_sgprs_end() - self.first_user_sgpr()) - self.window.start
    }

    /// The SGPR after the last that can hold user data.
    fn user_sgprs_end(&self) -> u32 {
        // One more than 31 needs a bit that moves between the generations.
        match self.stage {
            HardwareStage::Ngg => MERGED_SYSTEM_SGPRS + 32,
            _ if self.is_merged() => MERGED_SYSTEM_SGPRS + 31,
            HardwareStage::Vertex | HardwareStage::Pixel if self.gpu.has(Feature::MergedStages) => {
                31
            }
            _ => 16,
        }
    }

    /// What an earlier part has left in a VGPR.
    pub fn left_vgpr(&mut self, b: &mut Builder, vgpr: u8) -> Value {
        self.taken_vgprs = self.taken_vgprs.max(vgpr + 1);
        argument(b, vgpr, true)
    }

    /// What an earlier part has left in an SGPR.
    pub fn left_sgpr(b: &mut Builder, sgpr: u8) -> Value {
        argument(b, FIRST_LEFT_NUMBER + sgpr, false)
    }

    /// The first `count` VGPRs are to reach the next part as they are.
    pub fn keep_vgprs(&mut self, count: u8) {
        self.kept_vgprs = count;
    }

    /// Ends a part whose arguments have been [assigned](Self::assign). Gives the SGPRs and VGPRs
    /// that it starts with.
    pub fn leave(
        &self,
        b: &mut Builder,
        launch: &Launch,
        kept_sgprs: [Range<u32>; 2],
        exchange: &Exchange,
    ) -> [u32; 2] {
        let leave = |b: &mut Builder, register, per_lane, value| {
            let place = Argument { register, per_lane };
            b.emit(Inst::new(Op::Leave, Type::VOID, &[value]).with_imm(place));
        };
        let sgprs = launch.sgprs.max(kept_sgprs[0].end).max(kept_sgprs[1].end);
        let kept_sgprs = kept_sgprs.into_iter().flatten().map(|sgpr| (sgpr as u8, false));
        for (register, per_lane) in kept_sgprs.chain((0..self.kept_vgprs).map(|vgpr| (vgpr, true)))
        {
            let value = argument(b, register, per_lane);
            leave(b, register, per_lane, value);
        }
        exchange.left.iter().for_each(|&(vgpr, value)| leave(b, vgpr, true, value));
        exchange.left_sgprs.iter().for_each(|&(sgpr, value)| leave(b, sgpr, false, value));
        [sgprs, launch.vgprs.max(self.taken_vgprs.max(self.kept_vgprs).into())]
    }

    pub fn enable(&mut self, sgpr: SystemSgpr) {
        self.system_sgprs |= 1 << sgpr as u8;
    }

    pub fn sgpr(&mut self, b: &mut Builder, sgpr: SystemSgpr) -> Value {
        self.enable(sgpr);
        argument(b, FIRST_SYSTEM_NUMBER + sgpr as u8, false)
    }

    pub fn trap_register(b: &mut Builder, number: u8) -> Value {
        argument(b, FIRST_TRAP_NUMBER + number, false)
    }

    pub fn local_id(&mut self, b: &mut Builder, axis: usize, sizes: [u32; 3]) -> Value {
        self.vgprs |= 1 << axis;
        let is_packed = self.gpu.has(Feature::PackedLocalIds);
        if is_packed && sizes[1..] != [1, 1] {
            let packed = argument(b, 0, true);
            let width = sizes[axis].next_power_of_two().ilog2();
            return b.bit_field(packed, LOCAL_ID_BITS * axis as u32, width, false);
        }
        let id = argument(b, axis as u8, true);
        b.assume_at_most(id, sizes[axis] - 1);
        id
    }

    pub fn vertex_vgpr(&mut self, b: &mut Builder, vgpr: VertexVgpr) -> Value {
        self.vgprs |= 1 << vgpr.register(self.gpu, self.stage);
        self.vertex_vgpr_on_offer(b, vgpr)
    }

    /// A VGPR that the hardware passes only if [`Self::vertex_vgpr`] asks for it too.
    pub fn vertex_vgpr_on_offer(&mut self, b: &mut Builder, vgpr: VertexVgpr) -> Value {
        let register = vgpr.register(self.gpu, self.stage);
        if let Some(&(_, value)) = self.replaced.iter().find(|entry| entry.0 == register) {
            return value;
        }
        let usual = argument(b, register, true);
        let shifted = register
            .checked_sub(self.stage.first_feeder_vgpr(self.gpu))
            .filter(|_| self.may_be_shifted);
        let Some(shifted) = shifted else { return usual };
        let (wave, zero) = (self.sgpr(b, SystemSgpr::MergedWaveInfo), b.u32(0));
        let hull_lanes = b.bit_field(wave, 8, 8, false);
        let (is_shifted, shifted) =
            (b.icmp(Compare::EQ, hull_lanes, zero), argument(b, shifted, true));
        b.select(is_shifted, shifted, usual)
    }

    /// From now on, `value` stands for the VGPR.
    pub fn replace_vgpr(&mut self, vgpr: VertexVgpr, value: Value) {
        self.replaced.push((vgpr.register(self.gpu, self.stage), value));
    }

    /// One of the VGPRs that a field of `SPI_PS_INPUT_ENA` stands for.
    pub fn pixel_vgpr(&mut self, b: &mut Builder, field: Field, component: usize) -> Value {
        self.vgprs |= 1 << field.shift();
        argument(b, (4 * field.shift() as usize + component) as u8, true)
    }

    /// Gives every argument of `function` its register.
    pub fn assign(&self, function: &mut Function) -> Result<Launch> {
        if let Some(refusal) = &self.user.refusal {
            return Err(ErrorKind::InvalidState.because(refusal));
        }
        let (gpu, stage, first) = (self.gpu, self.stage, self.first_user_sgpr());
        let is_merged = self.is_merged();
        let mut launch = Launch {
            system_sgprs: self.system_sgprs,
            evaluates: self.evaluates,
            ..Launch::default()
        };
        let mut sgprs = [0; FIRST_TRAP_NUMBER as usize];
        (0..).zip(&mut sgprs[FIRST_LEFT_NUMBER.into()..]).for_each(|(left, sgpr)| *sgpr = left);
        let start = first + self.window.start;
        let mut next = start;
        let bases: [_; SHARED_USER_SGPRS as usize] = [UserData::BaseVertex, UserData::BaseInstance];
        let bases = if self.shares_bases { &bases[..] } else { &[] };
        launch
            .user_sgprs
            .extend((first..).zip(bases).map(|(at, &it)| stage.user_sgpr(gpu, it, at)));
        // Pairs go first, which keeps them aligned.
        for wants_pairs in [true, false] {
            for (&(data, is_pair), sgpr) in self.user.requested.iter().zip(&mut sgprs) {
                if let Some(index) = bases.iter().position(|&base| base == data && !is_pair) {
                    *sgpr = first as u8 + index as u8;
                } else if is_pair == wants_pairs {
                    *sgpr = next as u8;
                    let lacks_high_half = is_pair && data.sgprs() == 1;
                    for &data in &[data, UserData::AddressHigh][..1 + usize::from(lacks_high_half)]
                    {
                        launch.user_sgprs.push(stage.user_sgpr(gpu, data, next));
                        next += data.sgprs();
                    }
                }
            }
        }
        if next - start > self.available_user_sgprs() {
            let message = format!("the driver asks for {} user SGPRs, too many", next - start);
            return Err(ErrorKind::Limit.because(message));
        }
        launch.user_sgpr_count = if is_merged { next - first } else { next };

        let system = &mut sgprs[usize::from(FIRST_SYSTEM_NUMBER)..];
        let captures = launch.has(SystemSgpr::CaptureConfig);
        let fixed = if captures { &[] } else { stage.system_sgprs(gpu, self.evaluates) };
        for (register, &sgpr) in (if is_merged { SCRATCH_SGPRS } else { next }..).zip(fixed) {
            system[sgpr as usize] = register as u8;
        }
        let enabled = match stage {
            HardwareStage::Vertex if captures => {
                self.system_sgprs | u32::from(self.evaluates) << SystemSgpr::PatchRingOffset as u8
            }
            HardwareStage::Pixel => self.system_sgprs | 1 << SystemSgpr::PrimitiveMask as u8,
            HardwareStage::Compute if !gpu.has(Feature::IdsInTrapRegisters) => self.system_sgprs,
            _ => 0,
        };
        for index in bits(enabled) {
            system[index] = next as u8;
            next += 1;
        }
        if is_merged {
            (launch.scratch_offset_sgpr, launch.sgprs) = (MERGED_SCRATCH_OFFSET_SGPR, next);
        } else {
            launch.scratch_offset_sgpr = next + fixed.len() as u32;
            launch.sgprs =
                launch.scratch_offset_sgpr + u32::from(!gpu.has(Feature::ArchitectedScratch));
        }

        let mut pixel_vgprs = [0; 16];
        if stage == HardwareStage::Pixel {
            launch.enabled_vgprs = launchable_pixel_inputs(self.vgprs);
            for field in bits(launch.enabled_vgprs) {
                pixel_vgprs[field] = launch.vgprs as u8;
                launch.vgprs += u32::from(PIXEL_INPUT_VGPRS[field]);
            }
        } else {
            launch.enabled_vgprs = self.vgprs;
            let is_packed = stage == HardwareStage::Compute && gpu.has(Feature::PackedLocalIds);
            let first = stage.first_feeder_vgpr(gpu);
            // The last that the hardware fills in any case.
            let always = match stage {
                _ if self.evaluates => first + 2,
                _ if first != 0 && !is_merged => first - 1,
                HardwareStage::Local | HardwareStage::Hull
                    if gpu.generation() < Generation::Gfx11 =>
                {
                    first + 1
                }
                _ => first,
            };
            launch.vgprs = if is_packed { 1 } else { (self.vgprs | 1 << always).ilog2() + 1 };
        }

        let insts = function.insts.iter_mut().map(|inst| (inst.op, &mut inst.imm));
        let bounds = function.bounds.iter_mut().map(|bound| (bound.op, &mut bound.imm));
        for (_, imm) in insts.chain(bounds).filter(|(op, _)| *op == Op::Argument) {
            let mut argument = Argument::from(*imm);
            let number = usize::from(argument.register);
            if let Some(trap) =
                argument.register.checked_sub(FIRST_TRAP_NUMBER).filter(|_| !argument.per_lane)
            {
                argument.register = Argument::FIRST_TRAP_REGISTER + trap;
            } else if !argument.per_lane {
                argument.register = sgprs[number];
            } else if stage == HardwareStage::Pixel {
                argument.register = pixel_vgprs[number / 4] + argument.register % 4;
            }
            *imm = argument.into();
        }
        Ok(launch)
    }
}

/// The hardware hangs without any barycentrics, and needs perspective ones to give W.
fn launchable_pixel_inputs(enabled: u16) -> u16 {
    let below = |field: Field| (1 << field.shift()) - 1;
    let wants_w = spi_ps_input_ena::POS_W_FLOAT_ENA.extract(enabled.into()) != 0;
    let sufficient = below(if wants_w {
        spi_ps_input_ena::LINEAR_SAMPLE_ENA
    } else {
        spi_ps_input_ena::LINE_STIPPLE_TEX_ENA
    });
    enabled | u16::from(enabled & sufficient == 0) << spi_ps_input_ena::PERSP_CENTER_ENA.shift()
}
