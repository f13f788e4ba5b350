//! Registers, spills and scratch, by variable and by call site.

use crate::Folder;

/// `stack` lies in registers if `DEPTH` is small, and else in scratch.
pub const TRACER: &str = "#version 450
#ifndef DEPTH
#define DEPTH 16
#endif
layout(local_size_x = 64) in;
layout(binding = 0) buffer Tree { ivec2 nodes[]; };
int trace(int ray) {
    int stack[DEPTH];
    int top = 0, hits = 0;
    stack[top++] = ray;
    while (top > 0) {
        ivec2 node = nodes[stack[--top]];
        if (node.x > 0)
            stack[top++] = node.x;
        hits += node.y;
    }
    return hits;
}
void main() {
    int ray = int(gl_GlobalInvocationID.x);
    nodes[ray].y = trace(ray);
}";

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}

#[test]
fn an_array_is_named_in_registers_and_in_scratch() {
    let folder = Folder::new();
    let text = folder.write("a.comp", TRACER).ok("report a.comp").out;
    let declaration = "in `stack`, a.comp:8: int stack[DEPTH]; (via a.comp:21)";
    let (count, rest) = text.lines().nth(3).unwrap().trim().split_once(' ').unwrap();
    assert!(count.parse::<u32>().unwrap() >= 16 && rest == declaration, "{text}");
    let text = folder.ok("compile --source a.comp -D DEPTH=256").out;
    assert_has(
        &text,
        &format!("; arrays in scratch, in bytes for each lane:\n;  1024 {declaration}"),
    );
}

#[test]
fn a_wrapper_is_blamed_with_its_callers() {
    let text = "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { vec4 v[]; };
        vec4 load(uint i) { return v[i]; }
        mat4 gather(uint i) {
            return mat4(load(i), load(i + 100), load(i + 200), load(i + 300));
        }
        void main() {
            uint i = gl_GlobalInvocationID.x;
            mat4 history = gather(i);
            vec4 centre = load(i + 500);
            barrier();
            v[0] = vec4(0);
            for (int k = 0; k < v.length(); k++) v[k + i] = history * v[k + i] + centre;
        }";
    let printed = Folder::new().write("a.comp", text).ok("report a.comp").out;
    assert_has(&printed, "   16 in `history`, a.comp:10: mat4 history");
    assert_has(&printed, "    4 in `centre`, a.comp:11: vec4 centre");
    assert_has(&printed, "   16 in load() at a.comp:6: return mat4");
    assert_has(&printed, "    4 in load() at a.comp:11: vec4 centre");
}

#[test]
fn spills_are_blamed_on_their_variables() {
    let text = "#version 450
        #extension GL_EXT_control_flow_attributes : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { vec4 v[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            vec4 weights[60], rest[20];
            [[unroll]] for (int k = 0; k < 60; k++) weights[k] = v[i + 64 * k];
            [[unroll]] for (int k = 0; k < 20; k++) rest[k] = v[i + 65 * k + 1];
            for (int n = 0; n < v.length(); n++) {
                vec4 x = v[i + n];
                [[unroll]] for (int k = 0; k < 60; k++) x = x * rest[k % 20] + weights[k];
                v[i + n] = x;
            }
        }";
    let folder = Folder::new();
    folder.write("a.comp", text);
    for gpu in ["gfx803", "gfx900", "gfx1030", "gfx1200"] {
        let spilled = folder.ok(&format!("stats --json a.comp --gpu {gpu}")).json()[0]["shaders"]
            [0]["spilled_vgprs"]
            .as_u64();
        let printed = folder.ok(&format!("report a.comp --gpu {gpu}")).out;
        let first = printed.split_once("spilled VGPRs:\n").unwrap().1.trim_start();
        let (count, rest) = first.split_once(' ').unwrap();
        assert!(rest.starts_with("in `weights`, a.comp:7: vec4 weights[60]"), "{printed}");
        assert!((48..=spilled.unwrap()).contains(&count.parse().unwrap()), "{printed}");
    }
}
