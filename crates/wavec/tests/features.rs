//! The table of SPIR-V features, against the compiler and against the page that shows it.
#![cfg(feature = "glsl")]

use std::fmt::Write;

use wavec::source::{Language, SourceOptions, to_spirv};
use wavec::{
    Compiler, Error, ErrorKind, Gpu, Options, PipelineState, SpirvFeature, Stage, StageInput,
};

fn compile(gpu: Gpu, stage: Stage, extension: &str, text: &str) -> Result<(), Error> {
    let text = format!("#version 460\n#extension GL_{extension} : require\n{text}");
    let mut source = SourceOptions::new(Language::Glsl, stage, "shader");
    source.spirv_version = (1, 6);
    let words = to_spirv(&text, &source).unwrap();
    let (state, options) = (PipelineState::default(), Options::new(gpu));
    Compiler::new().compile(&[StageInput::new(&words)], &state, &options).map(drop)
}

#[test]
fn the_page_shows_the_table() {
    let mut table =
        "| Feature | GPUs | Capabilities | Extensions |\n|---|---|---|---|\n".to_owned();
    for feature in SpirvFeature::ALL {
        let gpus = match feature.first_gpu() {
            None => "none".to_owned(),
            Some(gpu) if gpu == Gpu::ALL[0] => "all".to_owned(),
            Some(gpu) => format!("from {gpu}"),
        };
        let capabilities = Vec::from_iter(feature.capabilities().map(|(_, name)| name)).join(", ");
        let (name, extensions) = (feature.name(), feature.extensions().join(", "));
        writeln!(table, "| {name} | {gpus} | {capabilities} | {extensions} |").unwrap();
    }
    let page = include_str!("../../../docs/spirv.md").replace("\r\n", "\n");
    assert!(page.ends_with(&table), "docs/spirv.md must end with:\n{table}");
}

#[test]
fn a_gpu_compiles_just_what_the_table_gives_it() {
    let cases = [
        (
            "EXT_mesh_shader",
            Stage::Mesh,
            "layout(triangles, max_vertices = 3, max_primitives = 1) out;
             void main() { SetMeshOutputsEXT(0, 0); }",
            "SPV_EXT_mesh_shader",
        ),
        (
            "EXT_fragment_shader_barycentric",
            Stage::Fragment,
            "layout(location = 0) out vec3 color; void main() { color = gl_BaryCoordEXT; }",
            "SPV_KHR_fragment_shader_barycentric",
        ),
        (
            "ARB_post_depth_coverage",
            Stage::Fragment,
            "layout(post_depth_coverage) in; layout(location = 0) out int mask;
             void main() { mask = gl_SampleMaskIn[0]; }",
            "SPV_KHR_post_depth_coverage",
        ),
        (
            "ARB_fragment_shader_interlock",
            Stage::Fragment,
            "void main() { beginInvocationInterlockARB(); endInvocationInterlockARB(); }",
            "SPV_EXT_fragment_shader_interlock",
        ),
    ];
    for (extension, stage, text, name) in cases {
        let feature = SpirvFeature::of_extension(name).unwrap();
        for &gpu in Gpu::ALL {
            let refusal = compile(gpu, stage, extension, text).err().map(|error| error.kind);
            let expected = (!feature.is_on(gpu)).then_some(ErrorKind::MissingHardware);
            assert_eq!(refusal, expected, "{name} on {gpu}");
        }
    }
    let error = compile(Gpu::Gfx900, cases[0].1, cases[0].0, cases[0].2).unwrap_err();
    assert!(error.message.starts_with("mesh shaders need gfx1030 or later"), "{error}");
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    for (extension, stage, text, cause) in [
        (
            "KHR_cooperative_matrix",
            Stage::Compute,
            "#extension GL_KHR_memory_scope_semantics : require
             layout(binding = 0) buffer B { float v[]; };
             void main() {
               coopMatStore(coopmat<float, gl_ScopeSubgroup, 8, 16, gl_MatrixUseAccumulator>(0), v, 0, 16, 0);
             }",
            "a cooperative matrix that is not a subgroup's 16 by 16",
        ),
        (
            "NV_cooperative_matrix2",
            Stage::Compute,
            "#extension GL_KHR_cooperative_matrix : require
             #extension GL_KHR_memory_scope_semantics : require
             layout(binding = 0) buffer B { float v[]; };
             void main() {
               coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> sum;
               coopMatLoad(sum, v, 0, 16, 0);
               coopMatStore(coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>(sum), v, 0, 16, 0);
             }",
            "NVIDIA's cooperative matrices are not supported",
        ),
        (
            "NV_mesh_shader",
            Stage::Mesh,
            "layout(points, max_vertices = 1, max_primitives = 1) out; void main() {}",
            "the capability MeshShadingNV is not supported",
        ),
        (
            "NV_sample_mask_override_coverage",
            Stage::Fragment,
            "layout(override_coverage) out int gl_SampleMask[]; void main() { gl_SampleMask[0] = 1; }",
            "the capability SampleMaskOverrideCoverageNV is not supported",
        ),
    ] {
        let error = compile(Gpu::Gfx1100, stage, extension, text).unwrap_err();
        assert!(error.message.starts_with(cause), "{error}");
        assert_eq!(error.kind, ErrorKind::Unimplemented);
    }
}
