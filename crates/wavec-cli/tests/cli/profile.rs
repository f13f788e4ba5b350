//! `run --profile`, its report, and `diff` of profiles.

use serde_json::{Value, json};

use crate::Folder;
use crate::report::browse;

/// Line 7 runs `n` times in a quarter of the lanes, and line 12 waits for memory.
const LOOP: &str = "#version 450
layout(local_size_x = 128) in;
layout(binding = 0) buffer B { float v[]; };
layout(push_constant) uniform P { int n; };
float squared(float x) {
    for (int k = 0; k < n; k++)
        x = x * x + 0.5;
    return x;
}
void main() {
    uint i = gl_GlobalInvocationID.x;
    float x = sqrt(v[i]);
    if (i % 4 == 0)
        x = squared(x);
    barrier();
    v[i] = x;
}";

fn line<'a>(shader: &'a Value, list: &str, number: u32) -> &'a Value {
    shader[list].as_array().unwrap().iter().find(|line| line["line"] == number).unwrap()
}

#[test]
fn each_line_has_its_instructions_cycles_waiting_and_lanes() {
    let folder = Folder::new();
    folder.write("a.comp", LOOP);
    for options in ["--gpu gfx900", "--gpu gfx1030", "--abi hsa", "--parts"] {
        let shader = &folder
            .ok(&format!("run a.comp --json --profile --groups 3 --uniform n=10 {options}"))
            .json()[0]["profile"][0];
        let body = line(shader, "lines", 7);
        assert_eq!(
            (&shader["waves"], &body["executed"], &body["active_lanes"]),
            (&json!(6), &json!(60), &json!(0.25)),
            "{options}"
        );
        assert_eq!((&body["file"], &body["text"]), (&json!("a.comp"), &json!("x = x * x + 0.5;")));
        assert!(line(shader, "lines", 12)["waiting"].as_u64() > Some(6 * 300));
        for field in ["executed", "cycles", "waiting"] {
            let of = |line: &Value| line[field].as_u64().unwrap();
            assert_eq!(shader["lines"].as_array().unwrap().iter().map(of).sum::<u64>(), of(shader));
            assert!(of(line(shader, "calls", 14)) >= of(body) + of(line(shader, "lines", 6)));
        }
    }
    let text = folder.ok("run a.comp --profile --uniform n=10").out;
    let row = text.lines().find(|row| row.ends_with("a.comp:7: x = x * x + 0.5;")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace().skip(3).take(2)), ["20", "25%"]);
}

#[test]
fn the_pixels_share_all_cycles() {
    let folder = Folder::with_examples();
    let printed = folder.ok("run examples/mandelbrot.frag --json --profile --cost-image cost.bin");
    let costs = Vec::from_iter(
        folder.read("cost.bin").as_chunks().0.iter().map(|&it| f64::from(f32::from_le_bytes(it))),
    );
    let cycles = printed.json()[0]["profile"][0]["cycles"].as_f64().unwrap();
    assert_eq!(costs.len(), 256 * 256);
    assert!((costs.iter().sum::<f64>() / cycles - 1.0).abs() < 1e-4);
    // 0 is in the set, and the corner escapes in two steps.
    assert!(costs[128 * 256 + 201] > 10.0 * costs[0]);
}

#[test]
fn diff_follows_lines_that_have_moved() {
    let folder = Folder::new();
    let profile = |name: &str, text: &str, count: u32| {
        folder.write("a.comp", text).write(
            name,
            folder.ok(&format!("run a.comp --json --profile --uniform n={count}")).out,
        );
    };
    profile("old.json", LOOP, 10);
    profile("new.json", &LOOP.replacen('\n', "\n\n\n", 1), 20);
    let text = folder.ok("diff old.json new.json").out;
    let row = text
        .lines()
        .find(|row| row.contains("a.comp:9") && row.contains("x = x * x + 0.5;"))
        .unwrap();
    assert!(row.ends_with("+100.00%") && !text.contains("was a.comp"), "{text}");
    assert!(
        folder.exits(1, "diff old.json new.json --fail-above 5%").err.contains("cycles went from")
    );
    folder.ok("diff new.json old.json --fail-above 0%");
}

#[cfg(unix)]
#[test]
fn the_report_shows_the_profile_beside_the_source() {
    let folder = Folder::with_examples();
    folder.write("a.comp", LOOP).ok("run a.comp --uniform n=100 --report a.html");
    folder.ok("report examples/mandelbrot.frag --profile --size 48x32 -o b.html");
    folder.refuses(2, "report a.comp --size 2x2", "are for `--profile`");
    let script = r#"
        const cells = (row) => [...row.children].map((cell) => cell.textContent);
        seen.first = cells(all(".profile tbody tr")[0]).slice(5);
        seen.body = cells(named(".source .row", "x * x")).slice(2, 4);
        named(".profile tbody tr", "sqrt").click();
        seen.chosen = texts(".source .chosen > :nth-child(8)");
        seen.pictures = all("img").length;"#;
    let Some(seen) = browse(&folder, "a.html", script) else { return };
    assert_eq!(
        seen,
        json!({"first": ["a.comp:14call", "x = squared(x);"], "body": ["200", "25%"], "chosen": ["12"], "pictures": 0})
    );
    let script = r#"
        const picture = document.querySelector("img.costs");
        seen.size = [...atob(picture.src.split(",")[1]).slice(16, 24)].map((byte) => byte.charCodeAt());
        seen.gpus = named(".panel", "Across GPUs").querySelectorAll("tbody tr").length;"#;
    assert_eq!(
        browse(&folder, "b.html", script).unwrap(),
        json!({"size": [0, 0, 0, 48, 0, 0, 0, 32], "gpus": 10})
    );
}
