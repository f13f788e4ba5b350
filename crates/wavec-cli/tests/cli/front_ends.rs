//! HLSL and Slang through `dxc` and `slangc`, and the dialects of GLSL.

use serde_json::json;
use wavec::Stage;
use wavec::source::{FrontEnd, Program};

use crate::run::picture;
use crate::{Folder, STORE, has_tool, repository, spirv};

fn slangc() -> Option<String> {
    let found =
        has_tool("python3", &["-c", "import importlib.metadata as m; m.version('slangpy')"]);
    found.then(|| format!("--slangc {}", repository().join(".ci/slangc").display()))
}

/// The options that choose each front end of HLSL, with its name. `dxc` joins where there is one.
fn front_ends() -> Vec<(String, &'static str)> {
    let dxc = Program::find(FrontEnd::Dxc).map(|dxc| format!("--dxc {}", dxc.path.display()));
    let all = [(Some("-j1".into()), "glslang"), (slangc(), "slangc"), (dxc, "dxc")];
    let choose = |(options, name): (Option<String>, _)| {
        Some((format!("{} --front-end {name}", options?), name))
    };
    all.into_iter().filter_map(choose).collect()
}

#[test]
fn each_front_end_gives_hlsl_the_same_meaning() {
    let folder = Folder::new();
    folder.write("src/lib/Twice.hlsli", "\u{feff}#pragma once\r\n#include \"Base.h\"\r\nuint32_t twice(uint32_t x)\r\n{ return x * TWO; }");
    folder.write("src/base.h", "#define TWO 2");
    folder.write(
        "src/FillCS.hlsl",
        r#"#include "Lib\twice.hlsli"
        #include <lib/Twice.hlsli> // again
        cbuffer C : register(b0) { uint k; uint3 v; uint list[2]; };
        StructuredBuffer<uint> t : register(t0);
        RWStructuredBuffer<uint> o : register(u0);
        #define SIZE(n) [WaveSize(n)] [numthreads(4, 1, 1)]
        SIZE(64) void Fill(uint i : SV_GroupIndex) {
            uint2 pair = select(and(uint2(i, i) > uint2(0, 1), or(i.xx < 3, false)), v.xy, k);
            half big = 4097 + i;
            o[i] = twice(t[i]) + pair.x + pair.y + list[1] + WaveGetLaneCount() + (uint)big * OFFSET;
        }"#,
    );
    for (options, name) in front_ends() {
        let arguments = format!("--json src/FillCS.hlsl -D OFFSET=1 {options}");
        let buffers = "--buffer C=1,10,20,0,0,0,0,0,100 --buffer t=1,2,3,4";
        let printed = folder.ok(&format!("run {arguments} {buffers}"));
        assert_eq!(printed.buffer("o"), json!([4265, 4277, 4299, 4274]), "{name}");
        assert_eq!(folder.ok(&format!("stats {arguments}")).field("front_end"), [name]);

        folder
            .ok(&format!("compile --source -o out --depfile d src/FillCS.hlsl -DOFFSET {options}"));
        let [listing, rule] =
            ["out/comp.s", "d"].map(|it| String::from_utf8(folder.read(it)).unwrap());
        assert!(listing.contains("src/FillCS.hlsl:10: o[i] = twice"), "{listing}");
        assert!(rule.ends_with("src/FillCS.hlsl src/lib/Twice.hlsli src/base.h\n"), "{rule}");
        folder.refuses(
            1,
            &format!("stats src/FillCS.hlsl {options}"),
            "error: src/FillCS.hlsl:10: ",
        );
    }
}

#[test]
fn a_static_starts_as_zero() {
    let folder = Folder::new();
    folder.write(
        "a.hlsl",
        "RWStructuredBuffer<int> o;
        static int count, bins[4], given = 1000;
        void add(int i) { for (int k = 0; k < i; k++) count++; }
        [numthreads(4, 1, 1)] void main(int i : SV_GroupIndex) {
            add(i);
            bins[i]++;
            o[i] = given + count + 100 * bins[0];
        }",
    );
    for (options, name) in front_ends() {
        let printed = folder.ok(&format!("run --json a.hlsl {options}"));
        assert_eq!(printed.buffer("o"), json!([1100, 1001, 1002, 1003]), "{name}");
    }
}

#[test]
fn sixteen_bit_types_have_sixteen_bits() {
    let folder = Folder::new();
    let shader = |ty| {
        format!(
            "RWStructuredBuffer<float> o; [numthreads(1, 1, 1)] void main() {{ {ty} x = ({ty})o[0]; o[0] = x; }}"
        )
    };
    folder
        .write("a.hlsl", format!("typedef float16_t T; {}", shader("min16float")))
        .write("b.hlsl", shader("min16float"));
    for (options, name) in front_ends() {
        for (input, value) in
            [("a.hlsl", 4096.0), ("b.hlsl", 4097.0), ("b.hlsl --16bit-types", 4096.0)]
        {
            let printed = folder.ok(&format!("run --json --buffer o=4097 {input} {options}"));
            assert_eq!(printed.buffer("o"), json!([value]), "{name}: {input}");
        }
    }
}

#[test]
fn stages_in_two_files_get_distinct_bindings() {
    let folder = Folder::new();
    folder.write(
        "a.vert",
        "cbuffer V { float z; }; float4 main(uint i : SV_VertexID) : SV_Position
        { return float4((i & 1) * 4.0 - 1, (i & 2) * 2.0 - 1, z, 1); }",
    );
    folder
        .write("a.frag", "StructuredBuffer<float4> c; float4 main() : SV_Target { return c[0]; }");
    for (options, _) in front_ends() {
        folder.ok(&format!(
            "run a.vert a.frag --buffer c=0,1,0,1 --size 1x1 --image a.png {options}"
        ));
        assert_eq!(picture(&folder, "a.png").1, [[0, 255, 0, 255]]);
    }
}

#[test]
fn slang_is_read_with_its_modules() {
    let Some(slangc) = slangc() else { return };
    let folder = Folder::new();
    folder.write(
        "s/sums.slang",
        "module sums; public T sum<T : IArithmetic>(T a, T b) { return a + b; }",
    );
    folder.write(
        "s/mesh.slang",
        r#"import sums; RWStructuredBuffer<int> o;
        [shader("compute")] [numthreads(2, 1, 1)] void fill(int i : SV_GroupIndex) { o[i] = sum(i, 5); }
        [shader("vertex")] float4 place(float4 p) : SV_Position { return p; }
        [shader("fragment")] float4 paint() { return 1; }"#,
    );
    let printed = folder.ok(&format!("stats --json s {slangc}"));
    assert_eq!(printed.field("pipeline"), ["mesh", "mesh.fill"]);
    assert_eq!(printed.field("front_end"), ["slangc"; 2]);
    assert_eq!(
        folder.ok(&format!("run --json s/mesh.slang -e fill {slangc}")).buffer("o"),
        json!([5, 6])
    );
    folder.ok(&format!("compile s/mesh.slang -e fill -o out --depfile d {slangc}"));
    assert!(String::from_utf8(folder.read("d")).unwrap().contains("sums.slang"));
    folder.refuses(1, "stats s/mesh.slang", "put `slangc` on the PATH");
}

#[test]
fn an_error_says_when_dxc_would_help() {
    let folder = Folder::new();
    let main = "RWStructuredBuffer<int> o; [numthreads(1, 1, 1)] void main() { o[0] = f(1); }";
    folder.write("a.hlsl", format!("template <typename T> T f(T x) {{ return x; }}\n{main}"));
    folder.refuses(1, "stats a.hlsl", "`dxc` or `slangc` on the PATH would help");
    folder.write("b.hlsl", main.replace("f(1)", "typo"));
    assert!(!folder.exits(1, "stats b.hlsl").err.contains("dxc"));
    folder.refuses(1, "stats a.hlsl --front-end dxc", "there is no `dxc` on the PATH");
    folder.refuses(1, "stats a.hlsl --dxc ./nowhere", "cannot run ./nowhere");
}

#[cfg(unix)]
#[test]
fn dxc_is_found_on_the_path_and_told_what_to_do() {
    let folder = Folder::new();
    folder
        .write("a_cs.hlsl", "[numthreads(4, 1, 1)] void main() {}")
        .write("made.spv", spirv(Stage::Compute, STORE));
    folder.write(
        "script",
        "#!/bin/sh\necho \"$@\" >told\nwhile [ $1 != -Fo ]; do shift; done\n/bin/cp made.spv $2",
    );
    // A program that this process has had open for writing may be busy in another test's child.
    let mut install = std::process::Command::new("install");
    crate::tool_output(install.args(["script", "dxc"]).current_dir(folder.path("")));
    let mut command = folder.command("stats --json a_cs.hlsl -D A=2 -X -HV -X 2018");
    let printed = crate::Printed::from(
        command.env_remove("WAVEC_DXC").env("PATH", folder.path("")).output().unwrap(),
    );
    assert_eq!(printed.field("front_end"), ["dxc"]);
    let told = String::from_utf8(folder.read("told")).unwrap();
    for part in [
        "-spirv",
        "-E main",
        "-T cs_6_",
        "-fvk-use-dx-layout",
        "-fspv-debug=line",
        "-DA=2",
        "-HV 2018",
    ] {
        assert!(told.contains(part), "{told}");
    }
    folder.write("made.spv", "text").refuses(
        1,
        "stats a_cs.hlsl --dxc ./dxc",
        "dxc wrote no SPIR-V",
    );
}

#[test]
fn shadertoys_main_image_is_a_fragment_shader() {
    let folder = Folder::new();
    folder.write("s/Common.glsl", "const float BLUE = 1.;");
    folder.write(
        "s/image.glsl",
        "uniform float iTime; struct S { float a, b; };
        void mainImage(out vec4 o, vec2 p) {
            float buffer, n = 0.;
            for (float i; i++ < 2.;) buffer += .5;
            o += vec4(p.y < 1. ? buffer : n, iTime, BLUE, 1);
        }",
    );
    assert_eq!(folder.ok("stats --json s").field("pipeline"), ["image"]);
    folder.ok("run s/image.glsl --size 1x2 --uniform iTime=1 --image a.png");
    assert_eq!(picture(&folder, "a.png").1, [[0, 255, 255, 255], [255; 4]]);
    folder.write("bad.frag", "\nvoid mainImage(out vec4 o, vec2 p) { o = typo; }");
    folder.refuses(1, "stats bad.frag", "bad.frag:2: 'typo'");
}

#[test]
fn a_libretro_file_holds_two_stages() {
    let folder = Folder::new();
    folder.write(
        "s/stages.inc",
        "#pragma parameter GAIN \"It's the gain\" 1.0 0.0 2.0 0.1
        #pragma stage vertex
        layout(location = 0) in vec4 Position;
        void main() { gl_Position = Position; }
        #pragma stage fragment
        layout(location = 0) out vec4 FragColor;",
    );
    let text = "#version 450
        #pragma include_optional \"none.cfg\"
        #include \"stages.inc\"
        #if 0
        #include \"empty.inc\"
        #endif
        void main() { FragColor = vec4(1, 0, 1, 1); }";
    folder.write("s/crt.slang", text).write("s/empty.inc", "\n\n");
    assert_eq!(folder.ok("stats --json s").field("form"), ["complete"]);
    folder.ok("run s/crt.slang --size 1x1 --image a.png");
    assert_eq!(picture(&folder, "a.png").1, [[255, 0, 255, 255]]);
    folder.write("s/crt.slang", text.replace("vec4(1", "vec4(typo"));
    folder.refuses(1, "stats s", "s/crt.slang:7: 'typo'");
}

#[test]
fn macros_choose_the_stages_of_one_glsl_file() {
    let [vertex, fragment] =
        [crate::VERTEX, crate::FRAGMENT].map(|it| it.replace("#version 450", ""));
    let text = format!(
        "#version 450\n#if defined(VERTEX)\n{vertex}#endif\n#ifdef FRAGMENT_SHADER\n{fragment}#endif"
    );
    assert_eq!(
        Folder::new().write("a.glsl", text).ok("stats --json a.glsl").field("form"),
        ["complete"]
    );
}

#[test]
fn wgsl_is_joined_with_its_headers() {
    let folder = Folder::new();
    folder
        .write("s/common.wgsl", "fn one() -> u32 { return 1; }")
        .write("s/lib/two.wgsl", "\nconst two = 2u;");
    folder.write(
        "s/a.wgsl",
        "#include \"lib/two.wgsl\"
        @group(0) @binding(0) var<storage, read_write> o: array<u32>;
        @compute @workgroup_size(1) fn main() { o[0] = one() + two; }",
    );
    assert_eq!(folder.ok("run --json s/a.wgsl").buffer("o"), json!([3]));
    folder.write("s/lib/two.wgsl", "\nconst two = ;").refuses(1, "stats s", "s/lib/two.wgsl:2: ");
}

#[test]
fn a_boolean_uniform_is_set_through_each_front_end() {
    let folder = Folder::new();
    folder.write(
        "a.hlsl",
        "cbuffer C { bool x; }; RWStructuredBuffer<uint> o;
        [numthreads(1, 1, 1)] void main() { o[0] = x ? 5 : 6; }",
    );
    for (options, _) in front_ends() {
        let printed = folder.ok(&format!("run --json a.hlsl --uniform x=true {options}"));
        assert_eq!(printed.buffer("o"), json!([5]), "{options}");
    }
}
