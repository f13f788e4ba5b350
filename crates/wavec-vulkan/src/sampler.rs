//! Samplers, and the table of their own border colours.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use wavec_driver::encode;
use wavec_isa::descriptor::{
    AddressMode, BorderColor, CompareOp, Filter, MipFilter, Reduction, SamplerDescriptor,
};
use wavec_sim::registers::{ta_bc_base_addr, ta_cs_bc_base_addr};

use crate::device::{Context, Device};
use crate::ffi::{self, Allocator, Out, Result, choose};
use crate::object::created;
use crate::physical::BORDER_COLORS;
use crate::simulator::{Allocation, Reach, Simulator};

const COLOR_BYTES: u64 = 16;

pub struct BorderColors {
    table: Allocation,
    free: Mutex<Vec<u32>>,
}

impl BorderColors {
    pub fn new(simulator: &Arc<Simulator>) -> Result<Self> {
        let table = simulator.allocate(u64::from(BORDER_COLORS) * COLOR_BYTES, Reach::Far)?;
        for register in [ta_bc_base_addr::REGISTER, ta_cs_bc_base_addr::REGISTER] {
            simulator.lock().device.registers.set_address(register, table.address);
        }
        Ok(Self { table, free: Mutex::new((0..BORDER_COLORS).rev().collect()) })
    }

    fn add(&self, color: [u32; 4]) -> Result<u32> {
        let index = self.free.lock().pop().ok_or(vk::Result::ERROR_TOO_MANY_OBJECTS)?;
        unsafe {
            self.table.host.at(u64::from(index) * COLOR_BYTES).write(bytemuck::bytes_of(&color))
        };
        Ok(index)
    }
}

pub struct Sampler {
    context: Arc<Context>,
    border: BorderColor,
    pub descriptor: [u32; 4],
}

impl Drop for Sampler {
    fn drop(&mut self) {
        if let BorderColor::Table(index) = self.border {
            self.context.border_colors.free.lock().push(index);
        }
    }
}

pub fn compare_op(op: vk::CompareOp) -> CompareOp {
    use CompareOp::*;
    choose(
        &[Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always],
        op.as_raw(),
    )
}

pub unsafe fn create(
    device: &Device,
    info: &vk::SamplerCreateInfo,
    _: Allocator,
    out: Out<vk::Sampler>,
) -> Result {
    use {AddressMode::*, BorderColor::*};
    let custom = ffi::extension::<vk::SamplerCustomBorderColorCreateInfoEXT>(info.p_next);
    let border = match (info.border_color, custom) {
        (vk::BorderColor::FLOAT_CUSTOM_EXT | vk::BorderColor::INT_CUSTOM_EXT, Some(custom)) => {
            Table(device.border_colors.add(custom.custom_border_color.uint32)?)
        }
        // Each comes as floats, and then as integers.
        (color, _) => choose(&[TransparentBlack, OpaqueBlack, OpaqueWhite], color.as_raw() / 2),
    };
    let modes = [info.address_mode_u, info.address_mode_v, info.address_mode_w];
    let filter = |filter: vk::Filter| choose(&[Filter::Nearest, Filter::Linear], filter.as_raw());
    let reduction = ffi::extension::<vk::SamplerReductionModeCreateInfo>(info.p_next);
    let sampler = SamplerDescriptor {
        address_modes: modes.map(|it| {
            choose(&[Repeat, Mirror, ClampToEdge, ClampToBorder, MirrorOnceToEdge], it.as_raw())
        }),
        mag_filter: filter(info.mag_filter),
        min_filter: filter(info.min_filter),
        mip_filter: choose(&[MipFilter::Nearest, MipFilter::Linear], info.mipmap_mode.as_raw()),
        reduction: choose(
            &[Reduction::Average, Reduction::Min, Reduction::Max],
            reduction.map_or(0, |it| it.reduction_mode.as_raw()),
        ),
        max_anisotropy: if info.anisotropy_enable != 0 { info.max_anisotropy as u32 } else { 1 },
        compare: if info.compare_enable != 0 {
            compare_op(info.compare_op)
        } else {
            CompareOp::Never
        },
        unnormalized: info.unnormalized_coordinates != 0,
        seamless_cubes: !info.flags.contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT),
        min_lod: info.min_lod,
        max_lod: info.max_lod,
        lod_bias: info.mip_lod_bias,
        border,
        ..SamplerDescriptor::default()
    };
    created(
        out,
        Sampler {
            context: device.context.clone(),
            border,
            descriptor: encode::sampler(device.gpu, sampler),
        },
    )
}
