//! Each register that a pipeline gives is needed: the draw goes wrong when it is changed or stale.

use wavec::Gpu::{self, *};
use wavec::{Pipeline, PipelineState, Stage};
use wavec_driver::{Descriptor, Draw, Framebuffer};
use wavec_isa::Quirk::{self, *};
use wavec_isa::descriptor::ImageType;
use wavec_isa::registers::*;
use wavec_script::Options;

use crate::bench::{Bench, COVER, info, on_every_generation, options};

const FRAGMENT: &str = "layout(location = 0) flat in float value;
    layout(location = 0) out float result;
    void main() { result = value + PIXEL_ID; }";
const CONTROL: &str = "layout(vertices = 3) out;
    void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        gl_TessLevelOuter = float[](1, 1, 1, 1);
        gl_TessLevelInner = float[](2, 2);
    }";
const EVALUATION: &str = "layout(triangles, SPACING) in;
    void main() {
        gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position)
            * gl_TessCoord;
        value = 5 + PATCH_ID;
    }";
const GEOMETRY: &str = "layout(triangles, invocations = 2) in;
    layout(triangle_strip, max_vertices = 3) out;
    void main() {
        for (int i = 0; i < 3; i++) {
            gl_Position = gl_in[i].gl_Position;
            value = 4 + gl_InvocationID;
            EmitVertex();
        }
    }";

const CHAINS: [&str; 6] = ["", "id", "tess", "tess patch_id odd", "geom", "tess geom"];

/// The shaders for the words of `chain`. Two instances of one triangle leave 5 in the pixel.
fn sources(chain: &str) -> Vec<(Stage, String)> {
    let has = |word| chain.split(' ').any(|known| known == word);
    let id = |word| if has(word) { "gl_PrimitiveID" } else { "0" };
    let viewport = if has("viewport") { "gl_ViewportIndex = gl_VertexIndex / 3;" } else { "" };
    let mut stages =
        vec![(Stage::Vertex, format!("void main() {{ {COVER} value = 5; {viewport} }}"))];
    if has("tess") {
        let spacing = if has("odd") { "fractional_odd_spacing" } else { "equal_spacing" };
        let evaluation = EVALUATION.replace("SPACING", spacing).replace("PATCH_ID", id("patch_id"));
        stages.push((Stage::TessellationControl, CONTROL.into()));
        stages.push((Stage::TessellationEvaluation, evaluation));
    }
    stages.extend(has("geom").then(|| (Stage::Geometry, GEOMETRY.into())));
    for (_, text) in stages.iter_mut().filter(|(stage, _)| *stage != Stage::TessellationControl) {
        text.insert_str(
            0,
            "#extension GL_ARB_shader_viewport_layer_array : require
            layout(location = 0) flat out float value;",
        );
    }
    stages.push((Stage::Fragment, FRAGMENT.replace("PIXEL_ID", id("id"))));
    stages
}

fn draw(bench: &mut Bench, chain: &str, edit: impl Fn(&mut Pipeline)) -> Result<(), String> {
    let target = bench.image(info(ImageType::D2, 1, 1), |_, _| -1.0);
    let mut framebuffer = Framebuffer::new([1, 1]);
    framebuffer.colors.push(Some(target.view()));
    bench.fixed.blend_enable = chain == "blend";
    let sources = sources(chain);
    let sources = Vec::from_iter(sources.iter().map(|(stage, text)| (*stage, &**text)));
    let mut compiled = bench.compile(&sources, framebuffer.pipeline_state(&bench.fixed)).compiled;
    edit(&mut compiled);
    let pipeline = bench.driver.load_pipeline(compiled);
    let draw = Draw { instances: 2, ..Draw::new(3) };
    let drawn = bench.driver.draw(&pipeline, &bench.bindings, &framebuffer, &bench.fixed, &draw);
    drawn.map_err(|error| error.message)?;
    match bench.read(&target)[..] {
        [5.0] => Ok(()),
        ref other => Err(format!("the pixel is {other:?}")),
    }
}

fn without(register: Register) -> impl Fn(&mut Pipeline) {
    move |pipeline| {
        for shader in &mut pipeline.shaders {
            let all = std::mem::take(&mut shader.registers);
            shader.registers.extend(all.iter().filter(|(known, _)| *known != register));
        }
    }
}

/// Changes the field in the shaders that give it a value.
fn with(field: Field, value: u32) -> impl Fn(&mut Pipeline) {
    move |pipeline| {
        let givers = pipeline.shaders.iter_mut().filter(|shader| shader.registers.flag(field));
        assert_ne!(givers.map(|shader| shader.registers.set(field, value)).count(), 0);
    }
}

fn legacy(gpu: Gpu) -> Options {
    let mut options = options(gpu, 64);
    options.no_ngg = true;
    options
}

#[track_caller]
fn assert_fails(result: Result<(), String>, cause: &str) {
    assert!(result.as_ref().is_err_and(|text| text.contains(cause)), "{cause}: {result:?}");
}

#[test]
fn any_pipeline_may_follow_any_other() {
    let all_pairs = |bench: &mut Bench| {
        for chain in CHAINS.iter().flat_map(|first| CHAINS.map(|second| [*first, second])).flatten()
        {
            assert_eq!(draw(bench, chain, |_| {}), Ok(()), "{chain}");
        }
    };
    on_every_generation(all_pairs);
    for gpu in [Gfx1010, Gfx1030] {
        all_pairs(&mut Bench::new(&legacy(gpu)));
    }
}

#[test]
fn registers_start_as_junk() {
    for (gpu, chain, register) in [
        (Gfx803, "", vgt_gs_mode::REGISTER),
        (Gfx803, "", vgt_reuse_off::REGISTER),
        (Gfx803, "", spi_shader_pgm_rsrc3_vs::REGISTER),
        (Gfx900, "", ia_multi_vgt_param::REGISTER),
        (Gfx1010, "", ge_pc_alloc::REGISTER),
        (Gfx1030, "", vgt_gs_instance_cnt::REGISTER),
        (Gfx1030, "", vgt_draw_payload_cntl::REGISTER),
        (Gfx1100, "", spi_shader_pgm_rsrc4_gs::REGISTER),
        (Gfx1200, "tess", vgt_tf_param::REGISTER),
    ] {
        let result = draw(&mut Bench::new(&options(gpu, 64)), chain, without(register));
        assert_fails(result, " was never written");
    }
}

#[test]
fn registers_keep_the_last_pipelines_values() {
    for (options, [first, second], register, cause) in [
        (legacy(Gfx900), ["geom", ""], vgt_gs_mode::REGISTER, "VGT_GS_MODE"),
        (legacy(Gfx1030), ["", "geom"], ge_cntl::REGISTER, "GE_CNTL"),
        (legacy(Gfx1030), ["geom", "tess"], vgt_gs_onchip_cntl::REGISTER, "VGT_GS_ONCHIP_CNTL"),
        (options(Gfx1100, 64), ["geom", ""], vgt_gs_instance_cnt::REGISTER, "VGT_GS_INSTANCE_CNT"),
    ] {
        let bench = &mut Bench::new(&options);
        assert_eq!(draw(bench, first, |_| {}), Ok(()));
        assert_fails(draw(bench, second, without(register)), cause);
    }
}

#[test]
fn each_field_has_its_effect() {
    for (gpu, chain, field, value, cause) in [
        (Gfx803, "geom", vgt_gs_mode::ES_WRITE_OPTIMIZE, 0, "write-optimise"),
        (Gfx900, "geom", vgt_gs_mode::GS_WRITE_OPTIMIZE, 0, "write-optimise"),
        (Gfx803, "geom", ia_multi_vgt_param::PARTIAL_VS_WAVE_ON, 0, "PARTIAL_VS_WAVE_ON"),
        (Gfx803, "tess patch_id", ia_multi_vgt_param::PARTIAL_ES_WAVE_ON, 0, "PARTIAL_ES_WAVE_ON"),
        (Gfx900, "tess patch_id", ia_multi_vgt_param::SWITCH_ON_EOI, 0, "the pixel is"),
        (Gfx1030, "tess patch_id", ge_cntl::BREAK_WAVE_AT_EOI, 0, "the pixel is"),
        (Gfx1100, "tess patch_id", ge_cntl::BREAK_PRIMGRP_AT_EOI, 0, "the pixel is"),
        (Gfx1010, "id", vgt_primitiveid_en::PRIMITIVEID_EN, 0, "the pixel is"),
        (Gfx1030, "geom", vgt_gs_instance_cnt::ENABLE, 0, "the pixel is"),
        (Gfx1030, "", spi_shader_pgm_rsrc3_gs::CU_EN, 0, "no compute unit"),
        (Gfx1100, "", spi_shader_pgm_rsrc4_ps::INST_PREF_SIZE, 63, "INST_PREF_SIZE"),
    ] {
        let bench = &mut Bench::new(&options(gpu, 64));
        assert_fails(draw(bench, chain, with(field, value)), cause);
    }
}

#[test]
fn each_workaround_is_needed() {
    let cases: [(Quirk, Options, &str, &str); 7] = [
        (VertexGroupNeedsMargin, options(Gfx1010, 64), "", "VERT_GRP_SIZE"),
        (ReuseLosesViewportIndex, legacy(Gfx803), "viewport", "VGT_REUSE_OFF"),
        (ReuseHangsTessellatedGeometry, legacy(Gfx1030), "tess geom", "VGT_REUSE_OFF"),
        (OddSpacingNeedsShallowReuse, legacy(Gfx900), "tess odd", "VTX_REUSE_DEPTH"),
        (DualQuadsUnsupported, legacy(Gfx900), "", "DUAL_QUAD_DISABLE"),
        (BlendedExportsConflict, options(Gfx1100, 64), "blend", "OVERRIDE_INTRINSIC_RATE"),
        (FrontEndBypassesCache, options(Gfx1200, 64), "tess", "scope"),
    ];
    for (quirk, mut options, chain, cause) in cases {
        assert_eq!(draw(&mut Bench::new(&options), chain, |_| {}), Ok(()), "{quirk:?}");
        options.ignored_quirk = Some(quirk);
        assert_fails(draw(&mut Bench::new(&options), chain, |_| {}), cause);
    }
}

#[test]
fn navi_14_gets_no_ngg() {
    let bench = &mut Bench::new(&options(Gfx1012, 64));
    assert_eq!(draw(bench, "", |_| {}), Ok(()));
    let mut navi_10 = Bench::new(&options(Gfx1010, 64));
    navi_10.driver.device = wavec_sim::Device::new(Gfx1012);
    assert_fails(draw(&mut navi_10, "", |_| {}), "NGG hangs");
}

#[test]
fn one_shader_engine_needs_one_patch_for_each_workgroup() {
    assert_eq!(draw(&mut Bench::new(&legacy(Gfx601)), "tess patch_id", |_| {}), Ok(()));
    let mut tahiti = Bench::new(&legacy(Gfx600));
    tahiti.driver.device = wavec_sim::Device::new(Gfx601);
    assert_fails(draw(&mut tahiti, "tess patch_id", |_| {}), "the pixel is");
}

#[test]
fn an_offset_of_another_generation_is_refused() {
    let stray = |pipeline: &mut Pipeline| {
        pipeline.shaders[0].registers.set_word(vgt_gs_max_prims_per_subgroup::REGISTER, 1);
    };
    assert_fails(draw(&mut Bench::new(&legacy(Gfx1030)), "geom", stray), "0x28a94");
}

#[test]
fn the_prefetcher_needs_the_padding_in_the_code() {
    let unpadded = |pipeline: &mut Pipeline| {
        let shader = &mut pipeline.shaders[0];
        shader.code.truncate(shader.statistics.code_bytes as usize / 4);
    };
    assert_eq!(draw(&mut Bench::new(&legacy(Gfx900)), "", unpadded), Ok(()));
    assert_fails(draw(&mut Bench::new(&options(Gfx1030, 64)), "", unpadded), "prefetcher");
}

#[test]
fn no_shader_writes_the_initiator_or_the_size_of_the_scratch_ring() {
    let text = "layout(binding = 0) buffer Values { float values[]; };
        void main() {
            float table[300];
            for (int i = 0; i < int(values[0]); i++) table[i] = i * i;
            values[0] = table[int(values[1])];
        }";
    on_every_generation(|bench| {
        let values = bench.buffer(&[300.0, 7.0]);
        bench.bind(0, wavec::DescriptorType::StorageBuffer, Descriptor::Buffer(values));
        let pipeline = bench.compile(&[(Stage::Compute, text)], PipelineState::default());
        assert_ne!(pipeline.compiled.shaders[0].statistics.scratch_bytes, 0);
        let shared = [compute_dispatch_initiator::REGISTER, compute_tmpring_size::REGISTER];
        let writes = pipeline.compiled.register_writes();
        assert!(!writes.iter().any(|&(offset, _)| shared.contains(&Register(offset))));
        bench.driver.dispatch(&pipeline, &bench.bindings, [1; 3]).unwrap();
        assert_eq!(bench.driver.read_buffer(values).unwrap()[..4], 49f32.to_le_bytes());

        bench.driver.device.write_register(shared[0], 1);
        let result = bench.driver.dispatch(&pipeline, &bench.bindings, [1; 3]);
        assert_fails(result.map_err(|error| error.message), "starts a dispatch");
    });
}
