//! The registers that a wave starts with.
//!
//! The hardware passes only what is enabled, one after the other, so an argument's register is
//! known only when all are. Until then an `argument` operation holds a number for what it means.

use wavec_abi::{UserArguments, UserData, UserSgpr};
use wavec_ir::{Argument, Builder, Function, Inst, Op, Stage, Type, Value};
use wavec_isa::registers::{
    Field, PIXEL_INPUT_VGPRS, compute_user_data_0, spi_ps_input_ena,
    spi_shader_user_data_addr_lo_gs, spi_shader_user_data_gs_0, spi_shader_user_data_ps_0,
};

use crate::{ErrorKind, Result, bits};

/// `s[0:1]` are kept for scratch: whether the code spills is known too late.
const SCRATCH_SGPRS: u32 = 2;
/// A merged wave has this many SGPRs before its user data.
const MERGED_SYSTEM_SGPRS: u32 = 8;
const MERGED_SCRATCH_OFFSET_SGPR: u32 = 5;
const FIRST_SYSTEM_NUMBER: u8 = 128;
const NGG_PRIMITIVE_ID_VGPR: u8 = 2;
const NGG_VERTEX_ID_VGPR: u8 = 5;
const NGG_INSTANCE_ID_VGPR: u8 = 8;

/// The SGPRs that the hardware fills, in its order.
#[derive(Clone, Copy)]
pub enum SystemSgpr {
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
    /// Compute: the wave's place in its workgroup.
    WorkgroupInfo,
    PrimitiveMask,
    /// Two bits for each quad.
    ProvokingVertex,
    /// NGG: the vertices and primitives of the workgroup.
    NggGroupInfo,
    /// NGG: the vertices and primitives of the wave, and its place in the workgroup.
    NggWaveInfo,
}

/// The VGPRs of an NGG wave in passthrough mode.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum NggVgpr {
    PrimitiveExport = 0,
    PrimitiveId = NGG_PRIMITIVE_ID_VGPR,
    VertexId = NGG_VERTEX_ID_VGPR,
    InstanceId = NGG_INSTANCE_ID_VGPR,
}

#[derive(Default)]
pub struct Arguments {
    pub user: UserArguments,
    system_sgprs: u8,
    /// A bit for each VGPR or, in a pixel shader, for each field of `SPI_PS_INPUT_ENA`.
    vgprs: u16,
}

/// The outcome of [`Arguments::assign`].
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// Without the scratch address.
    pub user_sgprs: Vec<UserSgpr>,
    /// The value of the `USER_SGPR` field.
    pub user_sgpr_count: u32,
    pub scratch_offset_sgpr: u32,
    /// The registers that the hardware writes.
    pub sgprs: u32,
    pub vgprs: u32,
    system_sgprs: u8,
    pub(crate) enabled_vgprs: u16,
}

impl Launch {
    pub(crate) fn has(&self, sgpr: SystemSgpr) -> bool {
        self.system_sgprs >> sgpr as u8 & 1 != 0
    }

    pub(crate) fn has_ngg(&self, vgpr: NggVgpr) -> bool {
        self.enabled_vgprs >> vgpr as u8 & 1 != 0
    }
}

/// The user SGPRs that a driver may fill.
pub fn available_user_sgprs(stage: Stage) -> u32 {
    match stage {
        Stage::Compute => 16 - SCRATCH_SGPRS,
        Stage::Fragment => 32 - SCRATCH_SGPRS,
        _ => 32,
    }
}

/// The place of the user SGPR `sgpr` in a driver's map.
pub fn user_sgpr(stage: Stage, data: UserData, sgpr: u32) -> UserSgpr {
    let register = match stage {
        Stage::Compute => compute_user_data_0::REGISTER.at(sgpr),
        Stage::Fragment => spi_shader_user_data_ps_0::REGISTER.at(sgpr),
        _ if sgpr < MERGED_SYSTEM_SGPRS => spi_shader_user_data_addr_lo_gs::REGISTER.at(sgpr),
        _ => spi_shader_user_data_gs_0::REGISTER.at(sgpr - MERGED_SYSTEM_SGPRS),
    };
    UserSgpr::new(data, sgpr, register.0)
}

fn argument(b: &mut Builder, register: u8, per_lane: bool) -> Value {
    b.emit(Inst::new(Op::Argument, Type::B32, &[]).with_imm(Argument { register, per_lane }))
}

impl Arguments {
    pub fn sgpr(&mut self, b: &mut Builder, sgpr: SystemSgpr) -> Value {
        self.system_sgprs |= 1 << sgpr as u8;
        argument(b, FIRST_SYSTEM_NUMBER + sgpr as u8, false)
    }

    pub fn local_id(&mut self, b: &mut Builder, axis: usize) -> Value {
        self.vgprs |= 1 << axis;
        argument(b, axis as u8, true)
    }

    pub fn ngg_vgpr(&mut self, b: &mut Builder, vgpr: NggVgpr) -> Value {
        self.vgprs |= 1 << vgpr as u8;
        argument(b, vgpr as u8, true)
    }

    /// A VGPR that the hardware passes only if [`Self::ngg_vgpr`] asks for it too.
    pub fn ngg_vgpr_on_offer(b: &mut Builder, vgpr: NggVgpr) -> Value {
        argument(b, vgpr as u8, true)
    }

    /// One of the VGPRs that a field of `SPI_PS_INPUT_ENA` stands for.
    pub fn pixel_vgpr(&mut self, b: &mut Builder, field: Field, component: usize) -> Value {
        self.vgprs |= 1 << field.shift();
        argument(b, (4 * field.shift() as usize + component) as u8, true)
    }

    /// Gives every argument of `function` its register.
    pub fn assign(&self, function: &mut Function, stage: Stage) -> Result<Launch> {
        let is_merged = stage == Stage::Vertex;
        let first = if is_merged { MERGED_SYSTEM_SGPRS } else { SCRATCH_SGPRS };
        let mut launch = Launch { system_sgprs: self.system_sgprs, ..Launch::default() };
        let mut sgprs = [0; FIRST_SYSTEM_NUMBER as usize + 8];
        let mut next = first;
        // Pairs go first, which keeps them aligned.
        for wants_pairs in [true, false] {
            for (&(data, is_pair), sgpr) in self.user.requested.iter().zip(&mut sgprs) {
                if is_pair == wants_pairs {
                    *sgpr = next as u8;
                    for &data in &[data, UserData::AddressHigh][..1 + usize::from(is_pair)] {
                        launch.user_sgprs.push(user_sgpr(stage, data, next));
                        next += 1;
                    }
                }
            }
        }
        if next - first > available_user_sgprs(stage) {
            let message = format!("the driver asks for {} user SGPRs, too many", next - first);
            return Err(ErrorKind::Limit.because(message));
        }
        launch.user_sgpr_count = if is_merged { next - first } else { next };

        let system = &mut sgprs[usize::from(FIRST_SYSTEM_NUMBER)..];
        if is_merged {
            system[SystemSgpr::NggGroupInfo as usize] = 2;
            system[SystemSgpr::NggWaveInfo as usize] = 3;
            (launch.scratch_offset_sgpr, launch.sgprs) = (MERGED_SCRATCH_OFFSET_SGPR, next);
        } else {
            let always = u8::from(stage == Stage::Fragment) << SystemSgpr::PrimitiveMask as u8;
            for index in bits(self.system_sgprs | always) {
                system[index] = next as u8;
                next += 1;
            }
            (launch.scratch_offset_sgpr, launch.sgprs) = (next, next + 1);
        }

        let mut pixel_vgprs = [0; 16];
        if stage == Stage::Fragment {
            launch.enabled_vgprs = launchable_pixel_inputs(self.vgprs);
            for field in bits(launch.enabled_vgprs) {
                pixel_vgprs[field] = launch.vgprs as u8;
                launch.vgprs += u32::from(PIXEL_INPUT_VGPRS[field]);
            }
        } else {
            launch.enabled_vgprs = self.vgprs;
            let always = if is_merged { 1 << NGG_VERTEX_ID_VGPR } else { 1 };
            launch.vgprs = (self.vgprs | always).ilog2() + 1;
        }

        let insts = function.insts.iter_mut().map(|inst| (inst.op, &mut inst.imm));
        let bounds = function.bounds.iter_mut().map(|bound| (bound.op, &mut bound.imm));
        for (_, imm) in insts.chain(bounds).filter(|(op, _)| *op == Op::Argument) {
            let mut argument = Argument::from(*imm);
            let number = usize::from(argument.register);
            if !argument.per_lane {
                argument.register = sgprs[number];
            } else if stage == Stage::Fragment {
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
