//! The launch of compute waves.

use std::ops::Range;

use wavec_isa::{Feature, Generation, Reg, WaveSize};

use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::parallel::Units;
use crate::registers::{
    compute_dispatch_scratch_base_lo, compute_num_thread_x, compute_num_thread_y,
    compute_num_thread_z, compute_pgm_hi, compute_pgm_lo, compute_pgm_rsrc1 as rsrc1,
    compute_pgm_rsrc2 as rsrc2, compute_pgm_rsrc3 as rsrc3, compute_resource_limits,
    compute_tmpring_size as tmpring, compute_user_data_0, ta_cs_bc_base_addr,
};
use crate::stage::Stage;
use crate::wave::{Shader, Wave};
use crate::workgroup::Core;

const MAX_WORKGROUP_SIZE: u64 = 1024;
const MAX_USER_SGPRS: u32 = 16;
/// The bits of a dispatch packet's initiator.
const COMPUTE_SHADER_EN: u32 = 1;
pub(crate) const ORDERED_APPEND_ENBL: u32 = 1 << 3;
const CS_W32_EN: u32 = 1 << 15;

/// The initiator of a dispatch packet for waves of this size.
pub fn dispatch_initiator(wave_size: WaveSize) -> u32 {
    COMPUTE_SHADER_EN | if wave_size == WaveSize::Wave32 { CS_W32_EN } else { 0 }
}

/// What every workgroup of a dispatch starts with.
struct Dispatch {
    size: [u32; 3],
    local_ids: Vec<[u32; 3]>,
    user_data: Vec<u32>,
    group_id_enabled: [bool; 3],
    group_size_enabled: bool,
    scratch_enabled: bool,
    id_components: usize,
    appends_in_order: bool,
}

/// The stage of a compute shader.
struct Workgroup<'a> {
    dispatch: &'a Dispatch,
    id: [u32; 3],
}

impl Stage for Workgroup<'_> {
    fn invocation(&self, wave: usize, wave_size: usize, lane: usize) -> Option<[u32; 3]> {
        let (local, size) =
            (self.dispatch.local_ids.get(wave * wave_size + lane)?, self.dispatch.size);
        Some([0, 1, 2].map(|axis| self.id[axis].wrapping_mul(size[axis]).wrapping_add(local[axis])))
    }
}

impl Device {
    /// Runs a grid of workgroups in the wave size that wavec and RADV choose by default: wave32 if
    /// the GPU has it and one such wave holds the workgroup.
    pub fn dispatch(&mut self, groups: [u32; 3]) -> Result<(), Fault> {
        let is_small = self.workgroup_size().map(u64::from).iter().product::<u64>() <= 32;
        let wave_size = if is_small { self.gpu.wave_sizes()[0] } else { WaveSize::Wave64 };
        self.dispatch_direct(groups, dispatch_initiator(wave_size))
    }

    /// The packet `DISPATCH_DIRECT`: runs a grid of workgroups as the `COMPUTE_*` registers describe
    /// them, in the wave size of `initiator`.
    ///
    /// With `SCRATCH_EN`, the scratch ring must hold `COMPUTE_TMPRING_SIZE.WAVES` waves, at least
    /// one workgroup's.
    pub fn dispatch_direct(&mut self, groups: [u32; 3], initiator: u32) -> Result<(), Fault> {
        self.dispatch_from([0; 3], groups, initiator)
    }

    /// Runs only some workgroups of a grid, by their numbers with X counting fastest.
    pub fn dispatch_part(
        &mut self,
        groups: [u32; 3],
        initiator: u32,
        part: Range<u128>,
    ) -> Result<(), Fault> {
        self.launch_grid([0; 3], groups, initiator, part)
    }

    /// Runs a grid whose IDs start at `base`, as with `COMPUTE_START_X` and its kin.
    pub fn dispatch_from(
        &mut self,
        base: [u32; 3],
        groups: [u32; 3],
        initiator: u32,
    ) -> Result<(), Fault> {
        self.launch_grid(base, groups, initiator, 0..u128::MAX)
    }

    fn launch_grid(
        &mut self,
        base: [u32; 3],
        groups: [u32; 3],
        initiator: u32,
        part: Range<u128>,
    ) -> Result<(), Fault> {
        if initiator & COMPUTE_SHADER_EN == 0 {
            return Err(
                FaultKind::InvalidState("the initiator discards the dispatch".into()).into()
            );
        }
        self.launch(|device| device.run_workgroups(base, groups, initiator, part))
    }

    fn run_workgroups(
        &mut self,
        base: [u32; 3],
        groups: [u32; 3],
        initiator: u32,
        part: Range<u128>,
    ) -> Result<(), Fault> {
        let wave_size =
            if initiator & CS_W32_EN == 0 { WaveSize::Wave64 } else { WaveSize::Wave32 };
        let shader = self.compute_shader(wave_size);
        let dispatch = self.compute_state(initiator)?;
        let threads = dispatch.size.iter().product::<u32>() as usize;
        let [width, height, depth] = groups.map(u128::from);
        let end = part.end.min(width * height * depth);
        let waves = threads.div_ceil(shader.wave_size.lanes() as usize);
        let run = |core: &mut Core, step: u128| {
            let index = if core.options.reverse_order { end - 1 - step } else { part.start + step };
            let id = [index % width, index / width % height, index / width / height];
            let id = [0, 1, 2].map(|axis| base[axis].wrapping_add(id[axis] as u32));
            let mut waves = core.new_waves(&shader, waves)?;
            waves.iter_mut().for_each(|wave| dispatch.initialize(wave, id));
            core.run_workgroup(&shader, &mut waves, &mut Workgroup { dispatch: &dispatch, id })
        };
        let units = Units {
            shader: &shader,
            waves: waves as u64,
            count: end.saturating_sub(part.start),
            run,
        };
        self.run_units(&units, |device, _, ()| {
            device.counters.tally.compute_invocations += threads as u64;
            Ok(())
        })
    }

    fn compute_shader(&self, wave_size: WaveSize) -> Shader {
        let registers = &self.registers;
        // It only throttles waves, but junk in it could stop them all.
        registers.word(compute_resource_limits::REGISTER);
        let has_scratch = registers.flag(rsrc2::SCRATCH_EN);
        let [scratch, scratch_waves] = [tmpring::WAVESIZE, tmpring::WAVES]
            .map(|field| if has_scratch { registers.get(field) } else { 0 });
        Shader {
            address: registers.required_address(compute_pgm_lo::REGISTER, compute_pgm_hi::REGISTER),
            prefetched_lines: registers.get(rsrc3::INST_PREF_SIZE),
            wave_size,
            vgprs_field: registers.get(rsrc1::VGPRS),
            sgprs_field: registers.get(rsrc1::SGPRS),
            shared_vgprs_field: registers.get(rsrc3::SHARED_VGPR_CNT),
            float_mode: registers.get(rsrc1::FLOAT_MODE),
            dx10_clamp: registers.flag(rsrc1::DX10_CLAMP),
            ieee_mode: registers.flag(rsrc1::IEEE_MODE),
            fp16_overflow: registers.flag(rsrc1::FP16_OVFL),
            wgp_mode: registers.flag(rsrc1::WGP_MODE),
            lds_bytes: registers.get(rsrc2::LDS_SIZE) * self.gpu.lds_encoding_step(),
            scratch_bytes: scratch * self.gpu.scratch_step(),
            scratch_waves,
            border_colors: registers.address(ta_cs_bc_base_addr::REGISTER),
            scratch_base: registers.address(compute_dispatch_scratch_base_lo::REGISTER),
        }
    }

    fn workgroup_size(&self) -> [u32; 3] {
        [
            compute_num_thread_x::NUM_THREAD_FULL,
            compute_num_thread_y::NUM_THREAD_FULL,
            compute_num_thread_z::NUM_THREAD_FULL,
        ]
        .map(|field| self.registers.get(field))
    }

    fn compute_state(&self, initiator: u32) -> Result<Dispatch, FaultKind> {
        let (registers, size) = (&self.registers, self.workgroup_size());
        let threads: u64 = size.map(u64::from).iter().product();
        if !(1..=MAX_WORKGROUP_SIZE).contains(&threads) {
            return Err(FaultKind::InvalidState(format!("a workgroup of {threads} invocations")));
        }
        let user_sgprs = registers.get(rsrc2::USER_SGPR);
        if user_sgprs > MAX_USER_SGPRS {
            return Err(FaultKind::InvalidState(format!("{user_sgprs} compute user SGPRs")));
        }
        let user_word = |index| registers.word_or_junk(compute_user_data_0::REGISTER.at(index));
        let [width, height, _] = size;
        Ok(Dispatch {
            size,
            local_ids: (0..threads as u32)
                .map(|at| [at % width, at / width % height, at / width / height])
                .collect(),
            user_data: (0..user_sgprs).map(user_word).collect(),
            group_id_enabled: [rsrc2::TGID_X_EN, rsrc2::TGID_Y_EN, rsrc2::TGID_Z_EN]
                .map(|field| registers.flag(field)),
            group_size_enabled: registers.flag(rsrc2::TG_SIZE_EN),
            scratch_enabled: registers.flag(rsrc2::SCRATCH_EN)
                && !self.gpu.has(Feature::ArchitectedScratch),
            appends_in_order: initiator & ORDERED_APPEND_ENBL != 0,
            id_components: (registers.get(rsrc2::TIDIG_COMP_CNT) as usize + 1).min(3),
        })
    }
}

impl Dispatch {
    fn initialize(&self, wave: &mut Wave, group_id: [u32; 3]) {
        let [width, height, depth] = self.size;
        let threads = width * height * depth;
        let (index, wave_size) = (wave.index as u32, wave.size as u32);

        wave.sgprs[..self.user_data.len()].copy_from_slice(&self.user_data);
        match wave.target.generation() {
            Generation::Gfx12 => self.set_trap_temporaries(wave, group_id),
            _ => self.set_system_sgprs(wave, group_id, threads.div_ceil(wave_size)),
        }

        let is_packed = wave.target.gpu.has(Feature::PackedLocalIds);
        let first = index * wave_size;
        let active = (threads - first).min(wave_size);
        wave.set_exec(u64::MAX >> (64 - active));
        let ids = &self.local_ids[first as usize..][..active as usize];
        if is_packed {
            let packed = |id: &[u32; 3]| {
                id[..self.id_components].iter().rev().fold(0, |all, part| all << 10 | part)
            };
            wave.vgprs[0].iter_mut().zip(ids).for_each(|(word, id)| *word = packed(id));
        } else {
            for (axis, vgpr) in wave.vgprs[..self.id_components].iter_mut().enumerate() {
                vgpr.iter_mut().zip(ids).for_each(|(word, id)| *word = id[axis]);
            }
        }
    }

    fn set_system_sgprs(&self, wave: &mut Wave, group_id: [u32; 3], waves: u32) {
        // The ordered append term counts waves. Only with ordered append off does each workgroup start at 0.
        let index = wave.index as u32;
        let first =
            if self.appends_in_order { group_id[0].wrapping_add(1) % 64 * waves } else { 0 };
        let own_field = if wave.target.generation() >= Generation::Gfx10_3 { index } else { 0 };
        let group_size =
            u32::from(index == 0) << 31 | own_field << 20 | (first + index) << 6 | waves;
        let system = (self.group_id_enabled.into_iter().zip(group_id))
            .chain([(self.group_size_enabled, group_size)])
            .chain([(self.scratch_enabled, wave.scratch_offset)])
            .filter_map(|(enabled, value)| enabled.then_some(value));
        for (sgpr, value) in wave.sgprs[self.user_data.len()..].iter_mut().zip(system) {
            *sgpr = value;
        }
    }

    fn set_trap_temporaries(&self, wave: &mut Wave, [x, y, z]: [u32; 3]) {
        let [_, has_y, has_z] = self.group_id_enabled;
        let temporaries = &mut wave.sgprs[Reg::TTMP0.0.into()..];
        if has_y || has_z {
            temporaries[7] = y & 0xffff | if has_z { z << 16 } else { 0 };
        }
        let dispatch_index = temporaries[8] >> 7;
        temporaries[8] =
            u32::from(has_y || has_z) << 30 | (wave.index as u32) << 25 | dispatch_index;
        temporaries[9] = x;
    }
}
