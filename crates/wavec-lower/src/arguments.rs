//! The registers that a wave starts with.
//!
//! The hardware passes only what is enabled, one after the other, so an argument's register is
//! known only when all are. Until then an `argument` operation holds a number for what it means.

use wavec_abi::{UserArguments, UserData, UserSgpr};
use wavec_ir::{Argument, Builder, Function, Inst, Op, Stage, Type, Value};
use wavec_isa::registers::{
    Field, PIXEL_INPUT_VGPRS, compute_user_data_0, spi_ps_input_ena,
    spi_shader_user_data_addr_lo_gs, spi_shader_user_data_gs_0, spi_shader_user_data_ps_0,
    spi_shader_user_data_vs_0,
};

use wavec_isa::{Feature, Generation, Gpu};

use crate::{ErrorKind, Linkage, Result, bits};

/// `s[0:1]` are kept for scratch: whether the code spills is known too late.
const SCRATCH_SGPRS: u32 = 2;
/// A merged wave has this many SGPRs before its user data.
const MERGED_SYSTEM_SGPRS: u32 = 8;
const MERGED_SCRATCH_OFFSET_SGPR: u32 = 5;
const FIRST_SYSTEM_NUMBER: u8 = 128;
const FIRST_TRAP_NUMBER: u8 = 192;
/// Packed local IDs take this many bits each.
const LOCAL_ID_BITS: u32 = 10;

/// The part of the GPU that launches a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardwareStage {
    Compute,
    Vertex,
    Ngg,
    Pixel,
}

impl HardwareStage {
    pub(crate) fn of(stage: Stage, gpu: Gpu, linkage: &Linkage) -> Result<Self> {
        // Without attributes per primitive, NGG would have to pass the ID through LDS.
        let suits_ngg = !linkage.has_primitive_id() || gpu.has(Feature::PrimitiveAttributes);
        match stage {
            Stage::Compute => Ok(Self::Compute),
            Stage::Vertex if gpu.has(Feature::Ngg) && suits_ngg => Ok(Self::Ngg),
            Stage::Vertex => Ok(Self::Vertex),
            Stage::Fragment => Ok(Self::Pixel),
            _ => {
                Err(ErrorKind::Unimplemented
                    .because(format!("{stage:?} shaders are not supported")))
            }
        }
    }

    /// The place of the user SGPR `sgpr` in a driver's map.
    pub(crate) fn user_sgpr(self, data: UserData, sgpr: u32) -> UserSgpr {
        let register = match self {
            Self::Compute => compute_user_data_0::REGISTER.at(sgpr),
            Self::Vertex => spi_shader_user_data_vs_0::REGISTER.at(sgpr),
            Self::Pixel => spi_shader_user_data_ps_0::REGISTER.at(sgpr),
            Self::Ngg if sgpr < MERGED_SYSTEM_SGPRS => {
                spi_shader_user_data_addr_lo_gs::REGISTER.at(sgpr)
            }
            Self::Ngg => spi_shader_user_data_gs_0::REGISTER.at(sgpr - MERGED_SYSTEM_SGPRS),
        };
        UserSgpr::new(data, sgpr, register.0)
    }
}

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
    /// NGG: where the workgroup's part of the ring starts, in units of 512 bytes.
    AttributeRingOffset,
}

/// The VGPRs of a hardware vertex wave, or of an NGG wave in passthrough mode.
#[derive(Clone, Copy)]
pub enum VertexVgpr {
    PrimitiveExport,
    PrimitiveId,
    VertexId,
    InstanceId,
}

impl VertexVgpr {
    pub fn register(self, gpu: Gpu, stage: HardwareStage) -> u8 {
        let registers = match (stage, gpu.generation()) {
            (HardwareStage::Ngg, Generation::Gfx12) => [0, 1, 3, 4],
            (HardwareStage::Ngg, _) => [0, 2, 5, 8],
            (_, later) if later >= Generation::Gfx10 => [0, 2, 0, 3],
            _ => [0, 2, 0, 1],
        };
        registers[self as usize]
    }
}

pub struct Arguments {
    pub gpu: Gpu,
    pub stage: HardwareStage,
    pub user: UserArguments,
    system_sgprs: u16,
    /// A bit for each VGPR, local ID or field of `SPI_PS_INPUT_ENA`, as the stage has them.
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
    system_sgprs: u16,
    pub(crate) enabled_vgprs: u16,
}

impl Launch {
    pub(crate) fn has(&self, sgpr: SystemSgpr) -> bool {
        self.system_sgprs >> sgpr as u8 & 1 != 0
    }
}

fn argument(b: &mut Builder, register: u8, per_lane: bool) -> Value {
    b.emit(Inst::new(Op::Argument, Type::B32, &[]).with_imm(Argument { register, per_lane }))
}

impl Arguments {
    pub fn new(gpu: Gpu, stage: HardwareStage) -> Self {
        Self { gpu, stage, user: UserArguments::default(), system_sgprs: 0, vgprs: 0 }
    }

    fn first_user_sgpr(&self) -> u32 {
        match self.stage {
            HardwareStage::Ngg => MERGED_SYSTEM_SGPRS,
            _ if self.gpu.has(Feature::ArchitectedScratch) => 0,
            _ => SCRATCH_SGPRS,
        }
    }

    /// The user SGPRs that a driver may fill.
    pub fn available_user_sgprs(&self) -> u32 {
        let end = match self.stage {
            HardwareStage::Ngg => MERGED_SYSTEM_SGPRS + 32,
            // One more would need a bit that moves between the generations.
            HardwareStage::Vertex | HardwareStage::Pixel if self.gpu.has(Feature::MergedStages) => {
                31
            }
            _ => 16,
        };
        end - self.first_user_sgpr()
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
    pub fn vertex_vgpr_on_offer(&self, b: &mut Builder, vgpr: VertexVgpr) -> Value {
        argument(b, vgpr.register(self.gpu, self.stage), true)
    }

    /// One of the VGPRs that a field of `SPI_PS_INPUT_ENA` stands for.
    pub fn pixel_vgpr(&mut self, b: &mut Builder, field: Field, component: usize) -> Value {
        self.vgprs |= 1 << field.shift();
        argument(b, (4 * field.shift() as usize + component) as u8, true)
    }

    /// Gives every argument of `function` its register.
    pub fn assign(&self, function: &mut Function) -> Result<Launch> {
        let (gpu, stage, first) = (self.gpu, self.stage, self.first_user_sgpr());
        let is_merged = stage == HardwareStage::Ngg;
        let mut launch = Launch { system_sgprs: self.system_sgprs, ..Launch::default() };
        let mut sgprs = [0; FIRST_TRAP_NUMBER as usize];
        let mut next = first;
        // Pairs go first, which keeps them aligned.
        for wants_pairs in [true, false] {
            for (&(data, is_pair), sgpr) in self.user.requested.iter().zip(&mut sgprs) {
                if is_pair == wants_pairs {
                    *sgpr = next as u8;
                    for &data in &[data, UserData::AddressHigh][..1 + usize::from(is_pair)] {
                        launch.user_sgprs.push(stage.user_sgpr(data, next));
                        next += 1;
                    }
                }
            }
        }
        if next - first > self.available_user_sgprs() {
            let message = format!("the driver asks for {} user SGPRs, too many", next - first);
            return Err(ErrorKind::Limit.because(message));
        }
        launch.user_sgpr_count = if is_merged { next - first } else { next };

        let system = &mut sgprs[usize::from(FIRST_SYSTEM_NUMBER)..];
        if is_merged {
            system[SystemSgpr::NggGroupInfo as usize] = 2;
            system[SystemSgpr::NggWaveInfo as usize] = 3;
            system[SystemSgpr::AttributeRingOffset as usize] = MERGED_SCRATCH_OFFSET_SGPR as u8;
            (launch.scratch_offset_sgpr, launch.sgprs) = (MERGED_SCRATCH_OFFSET_SGPR, next);
        } else {
            let always =
                u16::from(stage == HardwareStage::Pixel) << SystemSgpr::PrimitiveMask as u8;
            let are_elsewhere =
                stage == HardwareStage::Compute && gpu.has(Feature::IdsInTrapRegisters);
            for index in bits(self.system_sgprs | always).filter(|_| !are_elsewhere) {
                system[index] = next as u8;
                next += 1;
            }
            (launch.scratch_offset_sgpr, launch.sgprs) =
                (next, next + u32::from(!gpu.has(Feature::ArchitectedScratch)));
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
            let always = if is_merged { VertexVgpr::VertexId.register(gpu, stage) } else { 0 };
            launch.vgprs = if is_packed { 1 } else { (self.vgprs | 1 << always).ilog2() + 1 };
        }

        let insts = function.insts.iter_mut().map(|inst| (inst.op, &mut inst.imm));
        let bounds = function.bounds.iter_mut().map(|bound| (bound.op, &mut bound.imm));
        for (_, imm) in insts.chain(bounds).filter(|(op, _)| *op == Op::Argument) {
            let mut argument = Argument::from(*imm);
            let number = usize::from(argument.register);
            if let Some(trap) = argument.register.checked_sub(FIRST_TRAP_NUMBER) {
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
