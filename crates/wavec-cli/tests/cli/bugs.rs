//! What `run` says of a shader's own bugs, and what a shader prints.

use serde_json::json;

use crate::Folder;

/// `body` starts on line 9.
fn shader(body: &str) -> String {
    format!(
        "#version 450
        #extension GL_KHR_shader_subgroup_ballot : require
        #extension GL_EXT_debug_printf : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer O {{ uint o[]; }}; layout(binding = 1) uniform sampler2D picture;
        shared uint s[128]; struct Pair {{ uint a, b; }}; layout(binding = 2) buffer P {{ Pair pairs[]; }};
        void main() {{ uint i = gl_LocalInvocationID.x;
{body}
        }}"
    )
}

const BUGGY: [(&str, &str); 17] = [
    (
        "o[i + 100] = 1;",
        "9: out of range: invocation 28 indexes `o` with 128, but its length is 128",
    ),
    (
        "o[i] = o[int(i) - 1];",
        "9: out of range: invocation 0 indexes `o` with -1, but its length is 128",
    ),
    (
        "uint a[4] = {1, 2, 3, 4};\na[i % 5] = 0; o[i] = a[o[0]];",
        "10: out of range: invocation 4 indexes `a` with 4, but its length is 4",
    ),
    (
        "s[i] = 0; barrier();\no[i] = s[i + 1];",
        "10: out of range: invocation 127 indexes `s` with 128, but its length is 128",
    ),
    (
        "o[i] = uint(texelFetch(picture, ivec2(i + 129, 0), 0).x);",
        "9: out of range: invocation 127 uses a texel from outside `picture`",
    ),
    (
        "s[i] = i;\nif (i >= 64) o[i] = s[i - 64];",
        "10: race: invocation 64 reads `s` where invocation 0 writes it at a.comp:9, with no barrier between",
    ),
    // Within a wave, where it cannot show.
    (
        "s[i] = i; memoryBarrierShared();\no[i] = s[i ^ 1];",
        "10: race: invocation 0 reads `s` where invocation 1 writes it at a.comp:9, with no barrier between",
    ),
    (
        "s[i] = i; barrier();\no[i] = s[i & 64];\ns[i] = 0;",
        "11: race: invocation 0 writes `s` where invocation 63 reads it at a.comp:10, with no barrier between",
    ),
    (
        "s[0] = i;",
        "9: race: invocation 1 writes `s` where invocation 0 writes it at a.comp:9, with no barrier between",
    ),
    (
        "s[i] = 0; barrier(); atomicAdd(s[0], 1);\nif (i == 64) o[0] = s[0];",
        "10: race: invocation 64 reads `s` where invocation 127 updates it at a.comp:9, with no barrier between",
    ),
    (
        "uint sum;\nfor (uint k = 0; k < i; k++) sum += k;\no[i] = sum;",
        "11: never written: invocation 0 uses a value of `sum` that nothing has written",
    ),
    (
        "uint x;\nif (i != 70) x = 3;\no[i] = x;",
        "11: never written: invocation 70 uses a value of `x` that nothing has written",
    ),
    (
        "bool found; if (i < 5) found = true;\nif (found) o[i] = 1;",
        "10: never written: invocation 5 uses a value of `found` that nothing has written",
    ),
    (
        "uvec2 v; v.x = i;\no[i] = v.x + v.y;",
        "10: never written: invocation 0 uses a value of `v` that nothing has written",
    ),
    (
        "uint a[300]; a[i] = 1;\nuint x = a[i | 1];\no[i] = x;",
        "11: never written: invocation 0 uses a value of `a` that nothing has written, read at a.comp:10",
    ),
    (
        "if (i < 100) s[i] = i; barrier();\no[i] = s[i];",
        "10: never written: invocation 100 uses a value of `s` that nothing has written",
    ),
    (
        "atomicAdd(s[0], 1); barrier();\no[i] = s[0];",
        "10: never written: invocation 0 uses a value of `s` that nothing has written",
    ),
];

const CORRECT: [&str; 13] = [
    "s[i] = uint(texelFetch(picture, ivec2(int(i) - 1, 0), 0).x); barrier(); o[i] = s[i ^ 1];",
    "s[i] = i; for (uint n = 64; n > 0; n /= 2) { barrier(); if (i < n) s[i] += s[i + n]; } if (i == 0) o[0] = s[0];",
    "s[i] = i; subgroupBarrier(); o[i] = s[i ^ 1];",
    "s[0] = 7; o[i] = s[0];",
    "if (i == 0) s[0] = 0; barrier(); if (i > s[0]) atomicMax(s[0], i); barrier(); o[i] = s[0];",
    "if (i == 0) s[1] = 0; barrier(); if (i == 0) { s[0] = 5; memoryBarrierShared(); atomicExchange(s[1], 1); }
     if (i == 64 && atomicOr(s[1], 0) == 1) { memoryBarrierShared(); o[0] = s[0]; }",
    // Undefined values are copied and computed with, but do not matter.
    "uvec4 v; v.xy = uvec2(i); uvec4 w = v * 2; o[i] = w.y;",
    "uint x; if (i < 9) x = i; o[i] = i < 9 ? x : 0;",
    "uint x; bool has = i < 9; if (has) x = i; if (has && x > 3) o[i] = 1;",
    "uint x; if (subgroupElect()) x = o[0]; o[i] = subgroupBroadcastFirst(x);",
    "if (i < 64) s[i] = i; barrier(); uint x = s[i]; barrier(); s[i] = x + 1; barrier(); o[i] = s[i % 64];",
    "Pair p; p.a = i; pairs[i] = p;",
    "o[i] = i < 127 ? o[i + 1] : 0; vec4 t = texelFetch(picture, ivec2(int(i) - 1, 0), 0); if (i > 0) o[i] = uint(t.x);",
];

#[test]
fn each_kind_of_bug_is_named_once_with_its_line() {
    let folder = Folder::new();
    for (body, message) in BUGGY {
        let printed =
            folder.write("a.comp", shader(body)).exits(1, "run --json --verify --bugs fail a.comp");
        let bugs = &printed.json()[0]["bugs"];
        assert_eq!(bugs[0]["message"], format!("a.comp:{message}"), "{body}");
        assert_eq!(bugs.as_array().unwrap().len(), 1, "{body}: {bugs}");
    }
}

#[test]
fn correct_shaders_get_no_word() {
    let folder = Folder::new();
    for body in CORRECT {
        let printed = folder.write("a.comp", shader(body)).ok("run --verify a.comp");
        assert!(
            printed.err.lines().all(|line| line.contains("is plain white")),
            "{body}: {}",
            printed.err
        );
    }
}

#[test]
fn every_generation_finds_the_same() {
    let folder = Folder::new();
    folder.write(
        "a.comp",
        shader("uint x; s[i] = i;\no[i + 1] = s[i ^ 1];\no[0] = x; debugPrintfEXT(\"%u\", i);"),
    );
    let gpus = "gfx600,gfx700,gfx803,gfx900,gfx1010,gfx1030,gfx1100,gfx1201";
    for line in folder.exits(1, &format!("run --json --verify a.comp --gpu {gpus}")).json() {
        let kinds = Vec::from_iter(
            line["bugs"]
                .as_array()
                .unwrap()
                .iter()
                .map(|bug| (bug["kind"].clone(), bug["line"].clone())),
        );
        assert_eq!(
            json!(kinds),
            json!([["race", 10], ["never written", 11], ["out of range", 10]]),
            "{line}"
        );
        assert_eq!(line["printed"][127], "127");
    }
}

#[test]
fn the_policy_decides_the_status() {
    let folder = Folder::new();
    let text = "#version 450\nlayout(binding = 0) buffer O { uint o[]; };\nvoid main() { o[0] = 5; o[2] = 6; }";
    let script = |feature: &str| {
        format!(
        "#!amber\n{feature}\nSHADER compute c GLSL\n{text}\nEND\nBUFFER b DATA_TYPE uint32 SIZE 2 FILL 0
        PIPELINE compute p\nATTACH c\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 5"
    )
    };
    folder
        .write("a.comp", text)
        .write("a.amber", script(""))
        .write("b.amber", script("DEVICE_FEATURE robustBufferAccess"));
    let printed = folder.exits(1, "run a.comp");
    let told = "a.comp:3: out of range: invocation 0 indexes `o` with 2, but its length is 1\n     3 | void main() { o[0] = 5; o[2] = 6; }\n";
    assert_eq!((&*printed.out, printed.err), ("o:\n  [0] 5\n", format!("error: {told}")));
    assert_eq!(folder.ok("run a.comp --bugs warn").err, format!("warning: {told}"));
    assert!(folder.ok("run a.comp --length 2").err.starts_with("warning: a.comp:3: out of range"));
    assert_eq!(folder.ok("run a.comp --bugs ignore").err, "");
    assert!(folder.ok("run a.amber").err.starts_with("warning: a.amber:6: out of range"));
    assert_eq!(folder.exits(1, "run a.amber --bugs fail").out, "fail  a.amber\n");
    assert_eq!(folder.ok("run b.amber").err, "");
}

#[test]
fn an_access_out_of_range_fails_only_with_the_users_own_uniforms() {
    let text = "#version 450
        layout(push_constant) uniform P { int count; };
        layout(binding = 0) buffer B { uint o[4]; };
        void main() { o[count - 1] = 5; }";
    let folder = Folder::new();
    assert!(
        folder.write("a.comp", text).ok("run a.comp").err.starts_with("warning: a.comp:4: out")
    );
    assert!(
        folder.exits(1, "run a.comp --uniform count=5").err.starts_with("error: a.comp:4: out")
    );
    assert_eq!(folder.ok("run a.comp --uniform count=4").err, "");
}

#[test]
fn a_fragment_shader_is_checked_and_prints_for_its_pixels_alone() {
    let text = "#version 450
        #extension GL_EXT_debug_printf : require
        layout(location = 0) out vec4 color;
        void main() {
            vec4 c;
            if (gl_FragCoord.x < 2) c.rgb = vec3(dFdx(gl_FragCoord.x));
            debugPrintfEXT(\"%v2f\", gl_FragCoord.xy);
            color = c;
        }";
    let folder = Folder::new();
    assert_eq!(
        folder.write("a.frag", text).ok("run a.frag --size 1x1").out,
        "0.500000, 0.500000\n"
    );
    let err = folder.exits(1, "run a.frag --size 3x1").err;
    assert!(err.contains("a.frag:8: never written: pixel (2, 0) uses a value of `c`"), "{err}");
}

#[test]
fn prints_follow_their_formats() {
    let body = r#"if (i != 3) return;
        debugPrintfEXT("%d %5i|%-3u|%#x %X %o 100%%", -int(i), 42, i, 255u, 255u, 8u);
        debugPrintfEXT("%f %.2e %g %1.1v3f\n", 0.5, 1234.5, 1e-7, vec3(i, 1, 2));
        debugPrintfEXT("%ul %lx %f %f %d %d", 5000000000ul, 0x123456789ul, 0.25lf, 1.5hf, int8_t(-2), i > 1);
        debugPrintfEXT("%q %d and %d", 1);"#;
    let folder = Folder::new();
    let expected = json!([
        "-3    42|3  |0xff FF 10 100%",
        "0.500000 1.23e+03 1e-07 3.0, 1.0, 2.0\n",
        "5000000000 123456789 0.250000 1.500000 -2 1",
        "%q 1 and %d"
    ]);
    assert_eq!(
        folder.write("a.comp", shader(body)).ok("run --json a.comp").json()[0]["printed"],
        expected
    );
    assert!(
        folder
            .ok("run a.comp --bugs ignore")
            .out
            .contains("100%\n0.500000 1.23e+03 1e-07 3.0, 1.0, 2.0\n5000")
    );
}
