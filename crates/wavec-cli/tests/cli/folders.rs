//! No shader in a folder is hidden or passed over in silence, and no text takes the command down.

use wavec::Stage;

use crate::{FRAGMENT, Folder, STORE, VERTEX, spirv};

const FILL: &str = "RWStructuredBuffer<uint> o; [numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) { o[i] = i; }";

fn errors(printed: &crate::Printed) -> Vec<String> {
    printed.json().iter().map(|line| line["error"].as_str().unwrap_or_default().into()).collect()
}

#[test]
fn a_source_is_measured_and_not_its_old_spirv() {
    for binary in ["a.comp.spv", "a.spv"] {
        let folder = Folder::new();
        let heavy = STORE.replace("= VALUE", "= int(tan(asin(atan(float(result[9]), 3.0))))");
        folder.write("s/a.comp", heavy).write(format!("s/{binary}"), spirv(Stage::Compute, STORE));
        let printed = folder.exits(1, "stats s --max-instructions 20");
        assert!(
            printed.err.contains("over the budget") && printed.err.contains(binary),
            "{}",
            printed.err
        );
        assert!(folder.ok("stats s --max-instructions 20 --prefer-spirv").err.contains("a.comp"));
    }
}

#[test]
fn each_shader_has_a_figure_or_a_reason() {
    let folder = Folder::new();
    folder.write("s/a.comp", STORE).write("s/BlurCS.hlsl", FILL.replace("main", "CSMain"));
    folder.write("s/paint_ps.hlsl", "float4 main() : SV_Target { return 1; }");
    folder
        .write("s/inc.glsl", "float f(float x) { return x; }")
        .write("s/what.glsl", "#version 450\nvoid main() {}");
    folder.write("s/r.rgen", "#version 460\nvoid main() {}").write("s/z.cs", STORE);
    folder.write("s/s.comp.slang", "[shader(\"compute\")] void main() {}");
    let printed = folder.exits(1, "stats --json s --max-vgprs 256");
    assert_eq!(printed.field("pipeline"), ["BlurCS", "a", "paint_ps", "r", "s", "what", "z"]);
    let causes = ["", "", "", "", "Slang needs its compiler", "the stage is unknown", ""];
    for (error, cause) in errors(&printed).iter().zip(causes) {
        assert!(error.contains(cause) && error.is_empty() == cause.is_empty(), "{error}");
    }
    assert!(
        printed.err.contains("as headers, without an entry point: s/inc.glsl"),
        "{}",
        printed.err
    );
}

#[test]
fn a_shader_under_an_unusual_name_is_found() {
    let (folder, binary) = (Folder::new(), spirv(Stage::Compute, STORE));
    folder
        .write("s/a.spirv", &binary)
        .write("s/b.bin", &binary)
        .write("s/c.compute", format!("{STORE} // first class "));
    folder.write("s/Dockerfile.compute", "FROM debian");
    folder.write("s/d.vp", VERTEX).write("s/d.glslf", FRAGMENT).write("s/e.txt", STORE);
    folder.write("s/d.glslf.bak", FRAGMENT).write("s/f.bin", "data").write("s/g.geo", "Point(1);");
    let printed = folder.ok("stats --json s");
    assert_eq!(printed.field("pipeline"), ["a", "b", "c", "d", "e.txt"]);
    assert!(printed.err.contains("as backups or templates: s/d.glslf.bak"), "{}", printed.err);
}

#[cfg(unix)]
#[test]
fn a_pipe_in_a_folder_is_not_waited_for() {
    let folder = Folder::new();
    folder.write("s/a.comp", STORE);
    let pipes = ["s/b.glsl", "s/log"].map(|name| folder.path(name));
    assert!(std::process::Command::new("mkfifo").args(pipes).status().unwrap().success());
    assert_eq!(
        errors(&folder.exits(1, "stats --json s")),
        ["", "s/b.glsl: this is no regular file"]
    );
}

#[test]
fn one_stem_may_draw_and_compute() {
    let folder = Folder::new();
    folder.write("s/p.vert", VERTEX).write("s/p.frag", FRAGMENT).write("s/p.comp", STORE);
    folder.write(
        "s/mesh.wgsl",
        "@vertex fn place() -> @builtin(position) vec4f { return vec4f(0); }",
    );
    assert_eq!(folder.ok("stats --json s").field("pipeline"), ["mesh", "p", "p.comp"]);
    assert_eq!(folder.ok("stats --json s/mesh.wgsl").json()[0]["shaders"][0]["stages"][0], "vert");
}

#[test]
fn a_bad_text_costs_one_row() {
    let folder = Folder::new();
    let macros: String = (1..40).map(|n| format!("#define A{n} A{0} A{0}\n", n - 1)).collect();
    let constants: String =
        (1..28).map(|n| format!("const a{n} = array(a{0}, a{0});", n - 1)).collect();
    folder.write(
        "s/a.comp.hlsl",
        "RWStructuredBuffer<float2x2> o; [numthreads(1, 1, 1)] void main() { o[0] = (float2x2)o[1][0][0]; }",
    );
    folder.write("s/b.comp", format!("#version 450\n#define A0 ;\n{macros}void main() {{ A39 }}"));
    folder.write("s/c.wgsl", format!("const a0 = array(1., 2.); {constants} @compute @workgroup_size(1) fn main() {{ var x = a27; }}"));
    folder.write(
        "s/d.wgsl",
        "@group(0) @binding(0) var t: texture_external;
        @fragment fn main() -> @location(0) vec4f { return textureLoad(t, vec2u(0)); }",
    );
    folder.write("s/e.comp.hlsl", FILL);
    let errors = errors(&folder.exits(1, "stats --json s"));
    let causes = [
        "a.comp.hlsl: the translator crashed",
        "b.comp: translating it takes more",
        "c.wgsl: translating it takes more",
        "`texture_external`",
    ];
    assert!(errors.iter().zip(causes).all(|(error, cause)| error.contains(cause)), "{errors:?}");
    assert_eq!(errors[4], "");

    let text = String::from_utf8(folder.read("s/a.comp.hlsl")).unwrap();
    folder.write("a.amber", format!("#!amber\nSHADER compute s HLSL\n{text}\nEND\nPIPELINE compute p\nATTACH s\nEND\nRUN p 1 1 1"));
    assert!(folder.exits(1, "run a.amber").err.contains("the translator crashed"));
}

#[test]
fn a_storage_image_has_its_declared_format() {
    let folder = Folder::new();
    for (format, prefix, stored, expected) in [
        ("rgba16f", "", "4.5", 4.5),
        ("r11f_g11f_b10f", "", "3", 3.0),
        ("rg8_snorm", "", "-2", -1.0),
        ("r32i", "i", "-70000", -70000.0),
        ("r16ui", "u", "300", 300.0),
    ] {
        let text = format!(
            "#version 450
            layout(binding = 0, {format}) uniform {prefix}image2D image;
            layout(binding = 1) buffer Result {{ float result[]; }};
            void main() {{
                imageStore(image, ivec2(0), {prefix}vec4({stored}));
                memoryBarrierImage();
                result[0] = imageLoad(image, ivec2(0)).x;
            }}"
        );
        let printed = folder.write("a.comp", text).ok("run --json a.comp --size 1x1");
        assert_eq!(printed.buffer("result")[0], expected, "{format}");
    }
}

#[test]
fn a_constant_that_glslang_folds_wrongly_is_refused() {
    let folder = Folder::new();
    let inner = "mat2[3](mat2(1), mat2(2), mat2(3))";
    let with = |declaration: String| {
        STORE
            .replace("void main", &format!("{declaration}\nvoid main"))
            .replace("= VALUE", "= int(c[0][2][0][0])")
    };
    for declaration in [
        format!("const mat2 c[1][3] = mat2[1][3]({inner});"),
        format!("const mat2 c[][3] = {{{inner}}};"),
        format!("const int n = 1; const mat2 b = mat2(1), c[n][3] = {{{inner}}};"),
        format!("const mat2[3] c[1] = {{{inner}}};"),
    ] {
        folder.write("a.comp", with(declaration));
        folder.refuses(1, "run a.comp", "a.comp:7: glslang gives wrong values");
    }
    folder.write("a.comp", with(format!("const mat2 c[][3] = {{{inner}, {inner}}};")));
    assert_eq!(folder.ok("run --json a.comp").buffer("result")[0], 3);
    folder.write("a.comp", with(format!("const mat2 c[2][3] = mat2[2][3]({inner}, {inner});")));
    assert_eq!(folder.ok("run --json a.comp").buffer("result")[0], 3);
}

#[test]
fn a_hit_shader_is_inlined_only_if_its_rays_skip_closest_hits() {
    let (folder, start) =
        (Folder::new(), "#version 460\n#extension GL_EXT_ray_tracing : require\n");
    let tracing = |flags| {
        format!(
            "{start}layout(binding = 0) uniform accelerationStructureEXT scene;
            layout(location = 0) rayPayloadEXT float payload;
            void main() {{ traceRayEXT(scene, {flags}, 1, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0); }}"
        )
    };
    folder.write("s/a.rgen", tracing("0"));
    for (flags, count) in [("gl_RayFlagsSkipClosestHitShaderEXT", 1), ("0", 4)] {
        let printed = folder.write("s/b.rchit", tracing(flags)).ok("stats --json --inline-rays s");
        assert_eq!(printed.json()[0]["shaders"].as_array().unwrap().len(), count);
    }
}

#[test]
fn each_ray_stage_has_figures_unless_they_are_inlined() {
    let (folder, start) =
        (Folder::new(), "#version 460\n#extension GL_EXT_ray_tracing : require\n");
    let generation = "layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) buffer Result { float result; };
        layout(location = 0) rayPayloadEXT float payload;
        void main() {
            traceRayEXT(scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0);
            result = payload;
        }";
    let miss = "layout(location = 0) rayPayloadInEXT float payload; void main() { payload = 1; }";
    folder.write("s/a.rgen", format!("{start}{generation}"));
    folder
        .write("s/b.rmiss", format!("{start}{miss}"))
        .write("s/c.rmiss", format!("{start}{miss}"));
    let shaders = |arguments: &str| {
        let printed = folder.ok(&format!("stats --json {arguments}"));
        let record = &printed.json()[0];
        let shaders = record["shaders"].as_array().unwrap().iter();
        let has_stack = |it: &serde_json::Value| it["stack_bytes"].as_u64().unwrap() > 0;
        Vec::from_iter(shaders.map(|it| format!("{} {}", it["stages"], has_stack(it))))
    };
    let apart = shaders("s/a.rgen s/b.rmiss s/c.rmiss");
    assert_eq!(apart[1..4], [r#"["rgen"] true"#, r#"["rmiss"] false"#, r#"["rmiss"] false"#]);
    assert_eq!(shaders("s"), apart);
    assert_eq!(shaders("s --inline-rays"), [r#"["rgen","rmiss"] false"#]);
    assert_eq!(shaders("s/b.rmiss"), [r#"["rmiss"] false"#]);

    folder.write("old.json", folder.ok("stats --json s").out);
    folder.write("s/c.rmiss", format!("{start}{}", miss.replace("1", "sin(payload) + 1")));
    folder.write("new.json", folder.ok("stats --json s").out);
    let changes = folder.ok("diff old.json new.json").out;
    let changed = Vec::from_iter(changes.lines().filter(|line| line.starts_with("  a ")));
    assert!(!changed.is_empty() && changed.iter().all(|it| it.contains("rmiss-2")), "{changes}");
    folder.ok("compile s -o out --emit bin");
    assert_ne!(folder.read("out/rmiss.bin"), folder.read("out/rmiss-2.bin"));
}
