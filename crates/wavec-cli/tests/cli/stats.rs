//! `wavec stats`.

use serde_json::json;
use wavec::Stage;

use crate::{FRAGMENT, Folder, STORE, VERTEX, spirv};

fn corpus() -> Folder {
    let folder = Folder::new();
    let (vertex, fragment) = (spirv(Stage::Vertex, VERTEX), spirv(Stage::Fragment, FRAGMENT));
    folder.write("corpus/a/both/vert.spv", &vertex).write("corpus/a/both/frag.spv", &fragment);
    folder.write("corpus/a/broken/frag.spv", &fragment[..60]);
    folder.write("corpus/a/fragment/frag.spv", &fragment).write("corpus/a-b/vert.spv", &vertex);
    folder.write("corpus/z/comp.spv", spirv(Stage::Compute, STORE));
    folder
}

#[test]
fn lines_are_named_and_ordered_as_the_peer_has_them() {
    let folder = corpus();
    let printed = folder.exits(1, "stats --json --jobs 3 corpus");
    assert_eq!(printed.field("pipeline"), ["a/both", "a/broken", "a/fragment", "a-b", "z"]);
    let forms: Vec<_> = printed.json().iter().map(|line| line["form"].clone()).collect();
    assert_eq!(
        json!(forms),
        json!(["complete", null, "fragment_library", "pre_raster_library", "complete"])
    );
    assert!(printed.json()[1]["error"].as_str().unwrap().contains("frag.spv"));
    assert_eq!(
        folder.ok("stats --json corpus/z/ corpus/a/both/.").field("pipeline"),
        ["z", "both"]
    );
    assert_eq!(folder.ok("stats --json corpus/z/comp.spv").field("pipeline"), ["z"]);
}

#[test]
fn costs_are_the_same_however_often_a_pipeline_is_compiled() {
    let folder = corpus();
    let [once, others @ ..] = ["-j1", "--repeat 2", "--verify"].map(|option| {
        let mut line = folder.ok(&format!("stats --json corpus/z {option}")).json().remove(0);
        assert!(line["compile_us"].take().is_f64(), "{option}");
        line
    });
    assert_eq!(others, [once.clone(), once]);
}

#[test]
fn a_line_has_the_peers_fields() {
    let line = corpus().ok("stats --json --repeat 2 corpus/z").json().remove(0);
    assert_eq!(line["gpu"], "gfx1030");
    assert!(line["compiler"].as_str().unwrap().starts_with("wavec "));
    assert!(line["compile_us"].is_number());
    let shader = &line["shaders"][0];
    for (field, value) in [
        ("stages", json!(["comp"])),
        ("wave_size", json!(32)),
        ("vgprs", json!(16)),
        ("spilled_vgprs", json!(0)),
        ("spilled_sgprs", json!(0)),
        ("scratch_bytes", json!(0)),
        ("lds_bytes", json!(0)),
        ("waves_per_simd", json!(16)),
        ("vmem", json!(1)),
    ] {
        assert_eq!(shader[field], value, "{field}");
    }
    let count = |field: &str| shader[field].as_u64().unwrap();
    assert!(
        count("sgprs") > 0
            && count("instructions") > 0
            && count("code_bytes") >= 4 * count("instructions")
    );
}

#[test]
fn the_table_has_a_row_for_each_shader() {
    let printed = corpus().exits(1, "stats --time-passes corpus/a missing");
    let starts: Vec<Vec<_>> =
        printed.out.lines().map(|row| row.split_whitespace().take(4).collect()).collect();
    let expected = [
        ["pipeline", "gpu", "stages", "wave"],
        ["both", "gfx1030", "vert", "64"],
        ["both", "gfx1030", "frag", "64"],
        ["fragment", "gfx1030", "frag", "64"],
    ];
    assert_eq!(starts, expected);
    assert!(
        printed.err.contains("error: missing: ") && printed.err.contains("100.0%  total"),
        "{}",
        printed.err
    );
}

#[test]
fn several_gpus_each_get_their_results() {
    let folder = corpus();
    let printed =
        folder.ok("stats --json --gpu SteamDeck,navi21 --gpu gfx1030 corpus/z corpus/a-b");
    assert_eq!(printed.field("gpu"), ["gfx1033", "gfx1030", "gfx1033", "gfx1030"]);
    assert_eq!(printed.field("pipeline"), ["z", "z", "a-b", "a-b"]);

    let all = |options: &str| {
        folder.ok(&format!("stats --json --gpu ALL {options}corpus/z")).field("gpu")
    };
    assert_eq!(all("").len(), wavec::Gpu::ALL.len());
    assert_eq!(all("--wave 32 ")[0], "gfx1010");
    folder.refuses(2, "stats --gpu polaris10 --wave 32 corpus/z", "gfx803 has no wave32");

    folder.ok("compile --gpu gfx900,gfx1030 --emit asm -o out corpus/z");
    assert_eq!(folder.list("out"), ["gfx1030/comp.s", "gfx900/comp.s"]);
    assert_eq!(folder.exits(1, "compile --gpu all missing.comp").err.lines().count(), 1);

    let printed = folder.ok("run --json --gpu gfx900,gfx1030 corpus/z/comp.spv");
    assert_eq!(printed.field("gpu"), ["gfx900", "gfx1030"]);
    assert!(printed.json().iter().all(|line| line["buffers"]["result"] == json!([7, 7, 7, 7])));
}
