//! Costs over time: `diff`, budgets, CSV, and the README's walk-through.

use std::process::Command;

use serde_json::json;

use crate::{Folder, STORE, has_tool, repository, tool_output};

fn line(pipeline: &str, instructions: u32, vgprs: u32, waves: u32) -> String {
    let shader = json!({
        "stages": ["frag"], "instructions": instructions, "vgprs": vgprs, "waves_per_simd": waves,
        "spilled_vgprs": 0, "a_later_field": "text",
    });
    format!("{}\n", json!({"pipeline": pipeline, "gpu": "gfx1030", "shaders": [shader]}))
}

fn has_row(text: &str, row: &str) -> bool {
    text.lines().any(|line| line.split_whitespace().eq(row.split(' ')))
}

fn two_runs() -> Folder {
    let folder = Folder::new();
    folder.write(
        "old",
        [line("a", 100, 32, 16), line("b|<i>", 200, 48, 10), line("gone", 1, 8, 16)].concat(),
    );
    folder.write(
        "new",
        [line("b|<i>", 150, 40, 12), line("a", 102, 32, 16), line("added", 1, 8, 16)].concat(),
    );
    folder
}

#[test]
fn diff_gives_totals_and_the_worst_changes() {
    let folder = two_runs();
    let text = folder.ok("diff old new").out;
    for row in [
        "Totals of 2 shaders:",
        "instructions 300 252 -16.00% 1 1",
        "waves_per_simd 26 28 +7.69% 1 0",
        "spilled_vgprs 0 0 = 0 0",
        "a frag instructions 100 102 +2.00%",
        "b|<i> frag instructions 200 150 -25.00%",
    ] {
        assert!(has_row(&text, row), "{row}\n{text}");
    }
    assert!(text.ends_with("Only in the old file:\n  gone\n\nOnly in the new file:\n  added\n"));
    let markdown = folder.ok("diff --format markdown old new").out;
    assert!(has_row(&markdown, r"| b\|&lt;i&gt; frag | vgprs | 48 | 40 | -16.67% |"), "{markdown}");

    let saved = String::from_utf8(folder.read("old")).unwrap().replace('\n', "\r\n\r\n");
    assert_eq!(folder.write("saved", format!("\u{feff}{saved}")).ok("diff saved new").out, text);
}

#[test]
fn diff_fails_above_its_threshold() {
    let folder = two_runs();
    folder.ok("diff old new --fail-above 2%");
    let printed = folder.exits(1, "diff old new --fail-above 1.9");
    assert!(printed.err.contains("a frag: instructions went from 100 to 102"), "{}", printed.err);
    folder.ok("diff old new --fail-above 0 --metrics vgprs,waves_per_simd");
    folder.exits(1, "diff new old --fail-above 10% --metrics waves_per_simd");
    folder.write(
        "spills",
        line("a", 100, 32, 16).replace("\"spilled_vgprs\":0", "\"spilled_vgprs\":1"),
    );
    folder.exits(1, "diff old spills --fail-above 1000%");
    folder.write("broken", r#"{"pipeline": "a", "gpu": "gfx1030", "error": "why"}"#);
    assert!(folder.ok("diff old broken").out.contains("No longer compiles:\n  a: why"));
    folder.exits(1, "diff old broken --fail-above 50%");

    folder
        .write("other", line("c", 1, 1, 1))
        .write("cut", &folder.read("old")[..200])
        .write("empty", "");
    folder.refuses(1, "diff old other", "no compiled shader in common");
    folder.refuses(1, "diff cut new", "cut: not the output of `stats --json`: EOF while parsing");
    folder.write("text", line("a", 999, 32, 16).replace("999", "\"999\""));
    folder.refuses(1, "diff old text", "`instructions` is \"999\", not a number");
    folder.refuses(1, "diff old empty", "empty: the file is empty");
    folder.refuses(2, "diff old new --fail-above much", "such as `2%`");
}

#[test]
fn budgets_set_the_exit_status() {
    let folder = Folder::new();
    folder.write("a.comp", STORE);
    folder.ok("stats a.comp --max-vgprs 16 --min-waves 16 --no-spills --max-instructions 99");
    let printed = folder.exits(1, "stats --json a.comp --max-vgprs 15 --min-waves 17");
    assert_eq!(printed.field("pipeline"), ["a"]);
    assert_eq!(
        printed.err,
        "error: a: comp for gfx1030: 16 VGPRs, over the budget of 15\n\
        error: a: comp for gfx1030: 16 waves per SIMD, under the budget of 17\n"
    );
    let spilling = repository().join("tests/pitfalls/compute/spill_300_live_floats.amber");
    let words = wavec_script::script_modules(&spilling).unwrap().remove(0).1;
    folder.write("b.spv", words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    assert!(
        folder
            .exits(1, "stats --repeat 1 b.spv --no-spills")
            .err
            .contains("the budget allows none")
    );
}

#[test]
fn csv_keeps_names_as_text() {
    let folder = Folder::new();
    folder.write("s/=SUM(1,2).comp", STORE).write("s/@bad.comp", "#version 450\nx\ny");
    let text = folder.exits(1, "stats --csv s").out;
    let rows: Vec<_> = text.lines().collect();
    assert_eq!(rows.len(), 3);
    assert!(rows[0].starts_with("pipeline,gpu,stages,wave_size,instructions,code_bytes,vgprs,"));
    assert!(rows[1].starts_with("\"'=SUM(1,2)\",gfx1030,comp,32,"), "{text}");
    assert!(rows[2].starts_with("'@bad,gfx1030,,,") && rows[2].contains("@bad.comp:"), "{text}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_batch_shows_progress_only_on_a_terminal() {
    let folder = Folder::new();
    assert_eq!(folder.write("a.comp", STORE).ok("stats --gpu all a.comp").err, "");
    if has_tool("script", &["--version"]) {
        let mut script = Command::new("script");
        script.args(["-qec", "\"$WAVEC\" stats --gpu all a.comp > table", "/dev/null"]);
        script
            .env("WAVEC", env!("CARGO_BIN_EXE_wavec"))
            .env("TERM", "xterm")
            .current_dir(folder.path(""));
        let count = format!("/{}, ", wavec::Gpu::ALL.len());
        assert!(String::from_utf8(tool_output(&mut script)).unwrap().contains(&count));
        assert!(!String::from_utf8(folder.read("table")).unwrap().contains(&count));
    }
}

/// The commands are the README's own.
#[cfg(unix)]
#[test]
fn the_readme_finds_a_peak_lowers_it_and_guards_it() {
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let section = readme.split("\n## ").find(|section| section.starts_with("Find what")).unwrap();
    let commands = section.lines().filter_map(|line| line.strip_prefix("    wavec "));
    let commands: Vec<_> = commands.map(|line| line.split(" #").next().unwrap().trim()).collect();
    let [report, old, new, diff, budget, guard] = commands[..] else { panic!("{commands:?}") };
    let folder = Folder::with_examples();
    let save = |command: &str| {
        let (arguments, file) = command.split_once(" > ").unwrap();
        folder.write(file, folder.ok(arguments).out);
    };

    let summary = folder.ok(report).out;
    let culprit = summary.lines().find_map(|line| line.split_once(" from ")).unwrap().1;
    assert!(section.contains(culprit), "{summary}");
    save(old);
    folder.exits(1, budget);
    let shader = String::from_utf8(folder.read("examples/pbr.frag")).unwrap();
    folder.write("examples/pbr.frag", shader.replace("i < 9", "i < 4"));
    save(new);
    let changes = folder.ok(diff).out;
    assert!(changes.split_once("Best changes").unwrap().1.contains("waves_per_simd"), "{changes}");
    folder.ok(budget);
    folder.ok(guard);
    folder.exits(1, &guard.replace("old.json new.json", "new.json old.json"));
}
