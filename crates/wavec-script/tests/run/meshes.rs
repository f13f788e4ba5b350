//! Mesh shaders on the generations whose launch and exports differ from gfx1030's.

use wavec::Gpu;
use wavec_script::{Options, Status, run_file, run_text};

#[test]
fn later_generations_draw_the_same_meshes() {
    let mut scripts = crate::suites::scripts("scripts/graphics");
    scripts.retain(|path| std::fs::read_to_string(path).unwrap().contains("DRAW_MESH"));
    assert!(!scripts.is_empty());
    for (gpu, wave_size) in
        [(Gpu::Gfx1100, 32), (Gpu::Gfx1100, 64), (Gpu::Gfx1200, 32), (Gpu::Gfx1200, 64)]
    {
        for path in &scripts {
            let report = run_file(path, &crate::bench::options(gpu, wave_size));
            assert_eq!(
                report.status,
                Status::Pass,
                "{gpu}, {}: {}",
                path.display(),
                report.message
            );
        }
    }
}

#[test]
fn a_small_task_workgroup_knows_its_wave_size() {
    let script = "#!amber
SHADER task task GLSL TARGET_ENV spv1.4
#version 460
#extension GL_EXT_mesh_shader : require
#extension GL_KHR_shader_subgroup_basic : require
layout(binding = 0) buffer Result { uint size; };
void main() { size = gl_SubgroupSize; EmitMeshTasksEXT(0, 0, 0); }
END
SHADER mesh mesh GLSL TARGET_ENV spv1.4
#version 460
#extension GL_EXT_mesh_shader : require
layout(points, max_vertices = 1, max_primitives = 1) out;
void main() {}
END
SHADER fragment fragment GLSL
#version 460
void main() {}
END
BUFFER result DATA_TYPE uint32 DATA 0 END
BUFFER color FORMAT R32_SFLOAT
PIPELINE graphics pipeline
  ATTACH task
  ATTACH mesh
  ATTACH fragment
  BIND BUFFER color AS color LOCATION 0
  BIND BUFFER result AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN pipeline DRAW_MESH 1 1 1
EXPECT result IDX 0 EQ 32";
    let report = run_text(script, "small.amber".as_ref(), &Options::default());
    assert_eq!(report.status, Status::Pass, "{}", report.message);
}
