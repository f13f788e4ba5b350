//! Whole projects: discovery, names, permutations and manifests.

use serde_json::json;

use crate::{FRAGMENT, Folder, Printed, STORE, VERTEX};

const KERNEL: &str = "RWStructuredBuffer<uint> o; [numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) { o[i] = i; }";

/// Each line's pipeline, GPU and stages.
fn rows(printed: &Printed) -> Vec<String> {
    let row = |line: serde_json::Value| {
        let shaders = line["shaders"].as_array().unwrap_or_else(|| panic!("{line}"));
        let stages = shaders.iter().flat_map(|shader| shader["stages"].as_array().unwrap());
        let words = [&line["pipeline"], &line["gpu"]].into_iter().chain(stages);
        Vec::from_iter(words.map(|word| word.as_str().unwrap())).join(" ").replace(" gfx1030", "")
    };
    printed.json().into_iter().map(row).collect()
}

#[test]
fn stages_and_entry_points_are_found_as_people_name_them() {
    let folder = Folder::new();
    folder
        .write("p/lib/kernel.hlsli", KERNEL)
        .write("p/post/Fill2CS_16.hlsl", "#include \"lib/kernel.hlsli\"");
    folder.write("p/post/x_pass.glsl", STORE).write("p/post/quad.glsl", VERTEX);
    folder.write(
        "p/post/helpers.hlsl",
        "struct V { float4 p : SV_Position; }; V make(float x) { V v; v.p = x; return v; }",
    );
    folder.write(
        "p/scene.hlsl",
        "struct V { float4 p : SV_Position; }; struct T { float4 c : SV_Target; };
        V Place(float4 p : POSITION) { V v; v.p = p; return v; }
        T Shade(V v) { T t; t.c = v.p; return t; }
        T Paint(V v) { return Shade(v); }
        RWStructuredBuffer<uint> o;
        #define THREADS [numthreads(8, 1, 1)]
        THREADS void CSMain() { o[0] = 1; }
        THREADS void Clear(uint i : SV_GroupIndex) { o[i] = 0; }",
    );
    let printed = folder.ok("stats --json p");
    assert_eq!(
        rows(&printed),
        [
            "scene vert frag",
            "scene.CSMain comp",
            "scene.Clear comp",
            "post/Fill2CS_16 comp",
            "post/quad vert",
            "post/x_pass comp"
        ]
    );
    assert!(printed.err.contains("without an entry point: p/post/helpers.hlsl"), "{}", printed.err);
}

#[test]
fn a_shader_keeps_its_name_when_another_joins_its_folder() {
    let folder = Folder::new();
    let mut names = Vec::new();
    for (path, text, name) in [
        ("s/x/a.comp", STORE, "x/a"),
        ("s/x/b.frag", FRAGMENT, "x/b"),
        ("s/x/x.comp", STORE, "x"),
        ("s/c.hlsl", KERNEL, "c"),
        ("s/d.hlsl", KERNEL, "d"),
    ] {
        names.push(name);
        names.sort();
        let mut found = folder.write(path, text).ok("stats --json s").field("pipeline");
        found.sort();
        assert_eq!(found, names);
    }
}

#[test]
fn a_compute_shader_leaves_a_pair_of_different_stems_together() {
    let folder = Folder::new();
    folder.write("s/quad.vert", VERTEX).write("s/blur.frag", FRAGMENT).write("s/sum.comp", STORE);
    assert_eq!(rows(&folder.ok("stats --json s")), ["blur vert frag", "sum comp"]);
}

#[test]
fn a_geometry_shader_takes_the_vertex_shader_of_its_name() {
    let folder = Folder::new();
    let vertex = "float4 main(float4 p : POSITION) : SV_Position { return p; }";
    folder.write("s/FurVS.hlsl", vertex).write("s/SkyVS.hlsl", vertex);
    let geometry = "struct V { float4 p : SV_Position; }; [maxvertexcount(1)]
        void main(point V v[1], inout PointStream<V> s) { s.Append(v[0]); }";
    let printed = folder.write("s/FurGS.hlsl", geometry).ok("stats --json s");
    assert_eq!(rows(&printed), ["FurGS vert geom", "FurVS vert", "SkyVS vert"]);
    assert!(
        printed.err.contains("FurGS takes its vertex shader from s/FurVS.hlsl"),
        "{}",
        printed.err
    );
    folder.refuses(1, "compile s/FurGS.hlsl", "do not form a pipeline");
}

#[test]
fn a_stage_that_cannot_run_alone_gets_its_figures() {
    let folder = Folder::new();
    let geometry = "#version 450
        layout(points) in; layout(points, max_vertices = 1) out; layout(location = 0) in vec4 v[];
        void main() { gl_Position = VALUE; EmitVertex(); }";
    let printed =
        folder.write("a.geom", geometry).ok("stats --json a.geom -D VALUE={v[0],atan(v[0])}");
    assert!(printed.err.contains("with an empty vertex shader"), "{}", printed.err);
    let [light, heavy] =
        [0, 1].map(|at| printed.json()[at]["shaders"][0]["valu"].as_u64().unwrap());
    assert!(heavy > light + 20, "{light} {heavy}");
    folder.write(
        "b.tesc",
        "#version 450\nlayout(vertices = 3) out; void main() { gl_TessLevelOuter[0] = 2; }",
    );
    folder.write("c.task", "#version 450\n#extension GL_EXT_mesh_shader : require\nvoid main() { EmitMeshTasksEXT(1, 1, 1); }");
    assert_eq!(rows(&folder.ok("stats --json b.tesc")), ["b vert tesc tese"]);
    assert_eq!(rows(&folder.ok("stats --json c.task")), ["c task mesh"]);
    folder.ok("report a.geom -D VALUE=v[0] -o page.html");
}

#[test]
fn files_that_form_no_pipeline_are_a_batch() {
    let folder = Folder::new();
    folder.write("s/a.comp", STORE).write("s/b.comp", STORE).write("t/b.comp", STORE);
    folder.write("s/c.vert", VERTEX).write("s/c.frag", FRAGMENT).write("s/h.glsl", "float x;");
    assert_eq!(rows(&folder.ok("stats --json s/a.comp s/b.comp")), ["a comp", "b comp"]);
    assert_eq!(rows(&folder.ok("stats --json s/b.comp t/b.comp")), ["s/b comp", "t/b comp"]);
    assert_eq!(
        rows(&folder.ok("stats --json s/c.frag s/c.vert s/h.glsl s/a.comp")),
        ["a comp", "c vert frag"]
    );
    folder.ok("compile s/a.comp s/b.comp --emit bin -o out");
    assert_eq!(folder.list("out"), ["a/comp.bin", "b/comp.bin"]);
}

#[test]
fn permutations_are_named_by_their_values() {
    let folder = Folder::new();
    let constant = "layout(constant_id = 0) const int n = 1;\n#define VALUE (X * n)\n#ifndef";
    folder.write("s/a.comp", STORE.replace("#ifndef", constant)).write("s/b.comp", STORE);
    let names = ["a[X=2,n=5]", "a[X=2,n=7]", "a[X=max(3,1),n=5]", "a[X=max(3,1),n=7]"];
    for options in ["-D X={2,max(3,1)} --spec n={5,7}", "-D X=2 X=max(3,1) --spec n=5 n=7"] {
        assert_eq!(folder.ok(&format!("stats --json s/a.comp {options}")).field("pipeline"), names);
    }
    let lines = folder.ok("run --json s/a.comp -D X=2 X=3 --spec n={5,7}").json();
    let results = Vec::from_iter(lines.iter().map(|line| &line["buffers"]["result"][0]));
    assert_eq!(json!(results), json!([10, 14, 15, 21]));
    assert_eq!(lines[3]["script"], "a[X=3,n=7]");
    let text = folder.ok("run s/a.comp -D X=2 X=3").out;
    let labels = Vec::from_iter(text.lines().filter(|line| line.starts_with("pass")));
    assert_eq!(labels, ["pass  a[X=2]", "pass  a[X=3]"]);

    assert_eq!(folder.ok("stats --json s -DX --spec n=3").field("pipeline"), ["a", "b"]);
    assert!(folder.ok("stats s -DX=1 -DX=2").err.contains("for permutations, quote them"));
    folder.ok("compile s/b.comp -D Y={../a,b} --emit bin -o out");
    assert_eq!(folder.list("out"), ["b[Y=.._a]/comp.bin", "b[Y=b]/comp.bin"]);
    let many = String::from_iter((0..17).map(|index| format!(" -DA{index}={{0,1}}")));
    folder.refuses(1, &format!("stats s/b.comp{many}"), "the limit of 65536");
}

const MANIFEST: &str = r#"
sources = "shaders"
exclude = "shaders/old*"
include = "include"
gpu = ["steamdeck"]
define = { VALUE = "SEVEN" }
max-vgprs = 64

[[shader]]
sources = "shaders/b*.comp"
define = { WIDE = [0, 1] }
gpu = ["gfx900", "gfx1100"]
max-instructions = 100

[[shader]]
name = "scene"
pipeline = ["shaders/place.vert", "shaders/paint.frag"]
state = "state.json"
wave = 32
"#;

fn project() -> Folder {
    let folder = Folder::new();
    folder.write("p/wavec.toml", format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n")));
    let store = STORE.replacen('\n', "\n#include <seven.h>\n", 1);
    folder
        .write("p/shaders/a.comp", &store)
        .write("p/shaders/b.comp", store)
        .write("p/shaders/old.comp", "");
    folder.write("p/shaders/place.vert", VERTEX).write("p/shaders/paint.frag", FRAGMENT);
    folder.write("p/include/seven.h", "#define SEVEN 7").write("p/state.json", r#"{"samples": 4}"#);
    folder
}

#[test]
fn a_manifest_holds_a_project() {
    let folder = project();
    let expected = [
        "shaders/a gfx1033 comp",
        "shaders/b[WIDE=0] gfx900 comp",
        "shaders/b[WIDE=0] gfx1100 comp",
        "shaders/b[WIDE=1] gfx900 comp",
        "shaders/b[WIDE=1] gfx1100 comp",
        "scene gfx1033 vert frag",
    ];
    for path in ["p", "./p/wavec.toml"] {
        assert_eq!(rows(&folder.ok(&format!("stats --json {path}"))), expected);
    }
    for inside in ["p", "p/shaders"] {
        let output = folder.command("stats --json").current_dir(folder.path(inside)).output();
        assert_eq!(rows(&output.unwrap().into()), expected);
    }
    assert_eq!(rows(&folder.ok("stats --json .")), expected.map(|row| format!("p/{row}")));
    assert_eq!(
        rows(&folder.ok("stats --json p --gpu gfx1030 -D WIDE=1 --only */b")),
        ["shaders/b comp"]
    );

    folder.ok("compile p --only scene -o out --depfile d");
    let description: serde_json::Value =
        serde_json::from_slice(&folder.read("out/scene/frag.json")).unwrap();
    assert_eq!(description["config"]["state"]["samples"], 4);
    assert_eq!(description["wave_size"], 32);
    assert!(String::from_utf8(folder.read("d")).unwrap().contains("p/wavec.toml p/state.json"));
    folder.ok("report p -o page.html");
}

#[test]
fn a_manifest_has_budgets_and_names_its_faults() {
    let folder = project();
    folder.write("p/wavec.toml", MANIFEST.replace("instructions = 100", "instructions = 2"));
    let misses = folder.exits(1, "stats p").err;
    assert!(
        misses.lines().count() == 4 && misses.lines().all(|it| it.contains("shaders/b[")),
        "{misses}"
    );
    folder.ok("stats p --max-instructions 500");
    for (old, new, message) in [
        ("max-vgprs", "max_vgprs", "p/wavec.toml: line 7: unknown field `max_vgprs`"),
        ("b*.comp", "z*.comp", "number 1: no file matches `shaders/z*.comp`"),
        ("\"scene\"", "\"../scene\"", "cannot be the name of a folder"),
        ("[0, 1]", "[]", "WIDE: a value is"),
        ("steamdeck", "voodoo", "voodoo"),
    ] {
        folder.write("p/wavec.toml", MANIFEST.replace(old, new)).refuses(1, "stats p", message);
    }
}

#[test]
fn scratch_has_a_budget() {
    let folder = Folder::new();
    let array = "int a[300]; for (int i = 0; i < result[0]; i++) a[i] = result[i]; result[0] = a[result[1]];";
    folder
        .write("a.comp", STORE.replace("main() {", &format!("main() {{ {array}")))
        .write("b.comp", STORE);
    assert!(
        folder
            .exits(1, "stats a.comp --max-scratch 0")
            .err
            .contains("bytes of scratch, over the budget of 0")
    );
    folder.ok("stats b.comp --max-scratch 0");
}

#[test]
fn shader_makes_configuration_is_read_as_it_is() {
    let folder = Folder::new();
    folder.write("p/passes/fill.hlsl", KERNEL.replace("= i", "= i * SCALE"));
    folder.write(
        "p/draw.hlsl",
        "float4 main_vs() : SV_Position { return 1; } float4 main_ps() : SV_Target { return 1; }",
    );
    folder.write(
        "p/Shaders.cfg",
        "// Passes\r\npasses\\fill.hlsl -T cs -O3 -o \"a b\" -D SCALE={2,3} -DPLAIN\r\n\
        #ifdef DRAW\r\ndraw.hlsl -T vs -E main_vs\r\n#else\r\ndraw.hlsl --profile ps -E main_ps -s _x\r\n#endif\r\n",
    );
    let fills = ["passes/fill[SCALE=2,PLAIN] comp", "passes/fill[SCALE=3,PLAIN] comp"];
    for (arguments, last) in
        [("p/Shaders.cfg", "draw_main_ps_x frag"), ("p -D DRAW", "draw_main_vs vert")]
    {
        assert_eq!(
            rows(&folder.ok(&format!("stats --json {arguments}"))),
            [fills[0], fills[1], last]
        );
    }
    folder.write("p/Shaders.cfg", "draw.hlsl -E main_vs\ndraw.hlsl -T ps -E main_ps");
    let printed = folder.exits(1, "stats p");
    assert!(
        printed.err.contains("Shaders.cfg: line 1: there is no `-T`")
            && printed.out.contains("draw_main_ps")
    );
}

#[test]
fn a_manifest_is_found_in_any_letter_case() {
    let folder = Folder::new();
    folder.write("p/a.comp", crate::STORE).write("p/Wavec.TOML", "no such setting");
    folder.refuses(1, "stats p", "Wavec.TOML");
}
