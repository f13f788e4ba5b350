//! The project's own scripts, in both wave sizes.

use std::path::{Path, PathBuf};

use wavec_script::{Status, find_scripts, run_file};

pub fn scripts(folder: &str) -> Vec<PathBuf> {
    let scripts =
        find_scripts(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(folder));
    let scripts = scripts.unwrap();
    assert!(scripts.len() > 1, "{folder} has no scripts");
    scripts
}

fn all_pass(folder: &str, wave_size: u32) {
    let options = crate::bench::options(wavec::Gpu::Gfx1030, wave_size);
    let failure = |path: &PathBuf| {
        let report = run_file(path, &options);
        (report.status != Status::Pass).then(|| format!("{}: {}", path.display(), report.message))
    };
    let failures: Vec<String> = scripts(folder).iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! suites {
    ($($name:ident: $folder:literal,)*) => {
        $(mod $name {
            #[test]
            fn wave32() {
                super::all_pass($folder, 32);
            }

            #[test]
            fn wave64() {
                super::all_pass($folder, 64);
            }
        })*
    };
}

suites! {
    compute_pitfalls: "pitfalls/compute",
    graphics_pitfalls: "pitfalls/graphics",
    stage_pitfalls: "pitfalls/stages",
    compute_features: "scripts/compute",
    tgsi_features: "scripts/tgsi",
    graphics_features: "scripts/graphics",
    opengl_features: "scripts/opengl",
}

#[test]
fn gfx11_5_drops_its_priority_after_exports() {
    let options = crate::bench::options("gfx1150".parse().unwrap(), 32);
    for path in scripts("scripts/graphics").iter().step_by(6) {
        let report = run_file(path, &options);
        assert_eq!(report.status, Status::Pass, "{}: {}", path.display(), report.message);
    }
}

#[test]
fn matrices_multiply_where_the_gpu_has_their_types() {
    use wavec::Gpu::*;
    for path in scripts("scripts/matrices") {
        let first = if path.ends_with("float8.amber") { Gfx1200 } else { Gfx1100 };
        for (gpu, wave_size) in
            [Gfx1030, Gfx1100, Gfx1200].into_iter().flat_map(|gpu| [(gpu, 32), (gpu, 64)])
        {
            let options = crate::bench::options(gpu, wave_size);
            let report = run_file(&path, &options);
            let has_them = gpu.generation() >= first.generation();
            let expected = if has_them { Status::Pass } else { Status::Unsupported };
            assert_eq!(report.status, expected, "{gpu}, {}: {}", path.display(), report.message);
        }
    }
}

#[test]
fn matrices_that_would_have_half_a_wave64_are_laid_out_for_wave32() {
    for name in ["small_workgroup.amber", "three_subgroups.amber"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/run").join(name);
        let report = run_file(&path, &wavec_script::Options::new(wavec::Gpu::Gfx1100));
        assert_eq!(report.status, Status::Pass, "{name}: {}", report.message);
    }
}
