//! Mesh shaders on the generations whose launch and exports differ from gfx1030's.

use wavec::Gpu;
use wavec_run::{Status, run_file};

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
