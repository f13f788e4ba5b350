//! Where the registers lie on each generation.

use super::*;
use crate::Generation;

/// GFX12's register for the parameter counts of both the geometry and the pixel stage.
const GS_OUT_CONFIG_PS: Register = Register(0xb0c4);
const GFX12_PIXEL_INPUTS: Register = Register(0x28664);
const GFX12_MOVES: &[(Register, u32)] = &[
    (spi_shader_pgm_rsrc4_ps::REGISTER, 0xb01c),
    (spi_shader_pgm_rsrc4_gs::REGISTER, 0xb220),
    (spi_shader_pgm_rsrc4_hs::REGISTER, 0xb420),
    (db_shader_control::REGISTER, 0x2806c),
    (spi_ps_in_control::REGISTER, 0x28640),
    (spi_shader_idx_format::REGISTER, 0x28648),
    (spi_shader_pos_format::REGISTER, 0x2864c),
    (spi_shader_z_format::REGISTER, 0x28650),
    (spi_shader_col_format::REGISTER, 0x28654),
    (spi_baryc_cntl::REGISTER, 0x28658),
    (spi_ps_input_ena::REGISTER, 0x2865c),
    (spi_ps_input_addr::REGISTER, 0x28660),
    (pa_cl_vs_out_cntl::REGISTER, 0x28818),
    (cb_shader_mask::REGISTER, 0x28854),
    (vgt_shader_stages_en::REGISTER, 0x28a98),
    (vgt_draw_payload_cntl::REGISTER, 0x28aa0),
    (vgt_tf_param::REGISTER, 0x28aa4),
    (vgt_gs_instance_cnt::REGISTER, 0x28b3c),
    (vgt_primitiveid_en::REGISTER, 0x30988),
];

impl RegisterValues {
    /// The byte offsets and values on `generation`, in order. An offset that stands for two
    /// registers takes the OR of their values.
    #[doc(hidden)]
    pub fn placed(&self, generation: Generation) -> Vec<(u32, u32)> {
        let mut writes = Vec::new();
        for (register, value) in self.iter() {
            match register {
                ia_multi_vgt_param::REGISTER if generation == Generation::Gfx9 => {
                    writes.push((0x30960, value))
                }
                vgt_gs_out_prim_type::REGISTER if generation >= Generation::Gfx11 => {
                    writes.push((0x30998, value))
                }
                _ if generation >= Generation::Gfx12 => {
                    place_on_gfx12(register, value, &mut writes)
                }
                _ => writes.push((register.0, value)),
            }
        }
        writes.sort_unstable();
        writes.dedup_by(|later, kept| {
            let is_shared = later.0 == kept.0;
            if is_shared {
                kept.1 |= later.1;
            }
            is_shared
        });
        writes
    }
}

/// The byte offsets on `generation` of a stage's `PGM_LO` register `low`, and of its `PGM_HI`.
pub fn program_address_registers(low: Register, generation: Generation) -> [u32; 2] {
    match (low, generation) {
        (spi_shader_pgm_lo_es::REGISTER, Generation::Gfx9) => [0xb210, 0xb214],
        (spi_shader_pgm_lo_ls::REGISTER, Generation::Gfx9) => [0xb410, 0xb414],
        (spi_shader_pgm_lo_es::REGISTER, Generation::Gfx12) => [0xb224, 0xb218],
        (spi_shader_pgm_lo_ls::REGISTER, Generation::Gfx12) => [0xb424, 0xb418],
        _ => [low.0, low.at(1).0],
    }
}

fn place_on_gfx12(register: Register, mut value: u32, writes: &mut Vec<(u32, u32)>) {
    match register {
        // The driver gives this with the primitive type.
        vgt_ls_hs_config::REGISTER => value &= !vgt_ls_hs_config::HS_NUM_INPUT_CP.bits(),
        spi_vs_out_config::REGISTER => {
            use spi_vs_out_config::*;
            let [vertex, primitive, none] = [VS_EXPORT_COUNT, PRIM_EXPORT_COUNT, NO_PC_EXPORT]
                .map(|field| field.extract(value));
            return writes.push((GS_OUT_CONFIG_PS.0, vertex | primitive << 5 | none << 10));
        }
        spi_ps_in_control::REGISTER => {
            use spi_ps_in_control::*;
            let counts = NUM_INTERP.extract(value) << 11 | NUM_PRIM_INTERP.extract(value) << 17;
            writes.push((GS_OUT_CONFIG_PS.0, counts));
            value &= PS_W32_EN.encode(1);
        }
        // NGG is the only choice, so the bits that select it are gone.
        vgt_shader_stages_en::REGISTER => {
            use vgt_shader_stages_en::*;
            let kept =
                [HS_EN, GS_EN, HS_W32_EN, GS_W32_EN, NGG_WAVE_ID_EN, PRIMGEN_PASSTHRU_NO_MSG];
            // There is only one way left to launch a mesh shader.
            let launch = GS_FAST_LAUNCH.encode(GS_FAST_LAUNCH.extract(value).min(1));
            value = value & kept.into_iter().map(|field| field.encode(1)).sum::<u32>() | launch;
        }
        _ => {}
    }
    let input = register.0.wrapping_sub(spi_ps_input_cntl_0::REGISTER.0) / 4;
    let offset = match GFX12_MOVES.iter().find(|(from, _)| *from == register) {
        Some(&(_, to)) => to,
        None if input < PIXEL_INPUT_COUNT => GFX12_PIXEL_INPUTS.at(input).0,
        None => register.0,
    };
    writes.push((offset, value));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gfx12_moves_the_pixel_registers() {
        let mut values = RegisterValues::default();
        values.set(spi_ps_input_cntl_0::OFFSET.at(2), 5);
        values.set(spi_ps_in_control::NUM_INTERP, 3);
        assert_eq!(values.placed(Generation::Gfx11), [(0x2864c, 5), (0x286d8, 3)]);
        assert_eq!(
            values.placed(Generation::Gfx12),
            [(0xb0c4, 3 << 11), (0x28640, 0), (0x2866c, 5)]
        );
    }
}
