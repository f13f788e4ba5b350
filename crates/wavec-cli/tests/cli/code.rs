//! Choices of code that take several passes to make.

use crate::Folder;

const BUFFERS: &str = "#version 460
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
layout(push_constant) uniform P { mat4 m; vec4 v; uint n; };
#define LANE gl_LocalInvocationIndex
";

fn count(gpu: &str, body: &str, text: &str) -> usize {
    let folder = Folder::new();
    folder.write("a.comp", format!("{BUFFERS} void main() {{ {body} }}"));
    folder.ok(&format!("compile --verify --gpu {gpu} a.comp")).out.matches(text).count()
}

#[test]
fn a_load_that_no_store_precedes_once_its_loop_is_unrolled_is_scalar() {
    let body = "for (int i = 0; i < 2; i++) b[2 * LANE + i] = a[n + 64 * i];";
    assert_eq!(count("gfx1030", body, "\ts_buffer_load"), 1);
    assert_eq!(count("gfx1030", body, "\tbuffer_load"), 1);
}

#[test]
fn a_uniform_vector_is_copied_to_vgprs_rather_than_its_matrix() {
    let body = "vec4 p = m * v; b[LANE] = p.x * p.y * p.z * p.w;";
    assert_eq!(count("gfx900", body, "\tv_mov_b32"), 4);
}

#[test]
fn saved_lane_masks_need_no_waits_on_gfx12() {
    let arm = |k: u32| format!("if (b[LANE] > v.x * {k}.0) b[LANE + 64 * {k}] = m[{k}].y + LANE;");
    let listing = |text| count("gfx1200", &[arm(1), arm(2), arm(3)].concat(), text);
    assert_eq!(listing("saveexec"), 3);
    assert_eq!(listing("s_wait_alu 0xfffe\n\ts_mov_b64 exec"), 0);
}

#[test]
fn a_loop_is_not_copied_to_fix_the_index_of_a_table() {
    let body = "const int steps[3] = {8, 16, 24}; float sum = 0;
        for (int i = 0; i < 3; i++) for (int j = 0; j < steps[i] + n; j++) sum += sin(a[j + LANE]);
        b[LANE] = sum;";
    assert_eq!(count("gfx1030", body, "v_sin_f32"), 1);
}
