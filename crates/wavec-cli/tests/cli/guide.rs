//! Follows `docs/guide.md`, with its own commands and its own edit.

use std::fs;

use crate::{Folder, repository};

#[test]
fn the_guide_leads_from_a_profile_to_a_gain() {
    let guide = fs::read_to_string(repository().join("docs/guide.md")).unwrap();
    let commands = Vec::from_iter(guide.lines().filter_map(|line| line.strip_prefix("    wavec ")));
    let [profile, report, old, new, diff, guard] = commands[..] else { panic!("{commands:?}") };
    let folder = Folder::with_examples();
    let save = |command: &str| {
        let (arguments, file) = command.split_once(" > ").unwrap();
        folder.write(file, folder.ok(arguments).out);
    };
    // The figures follow the code generator, so the guide is held to their meaning.
    let percent = |row: &str, column: usize| {
        row.split_whitespace().nth(column).unwrap().trim_end_matches('%').parse::<f64>().unwrap()
    };

    let table = folder.ok(profile).out;
    let (lines, calls) = table.split_once("calls, with all").unwrap();
    for (list, skipped, least) in [(lines, 3, 20.0), (calls, 1, 75.0)] {
        let row = list.lines().nth(skipped).unwrap();
        let place = &row[row.find("examples/").unwrap()..];
        assert!(guide.contains(place) && percent(row, 1) > least, "{table}");
    }
    folder.ok(report);
    save(old);

    let (before, after) = guide.split_once("\n    +").unwrap();
    let (anchor, added) = (before.lines().last().unwrap().trim(), after.lines().next().unwrap());
    let shader = String::from_utf8(folder.read("examples/spheres.frag")).unwrap();
    folder.write("examples/spheres.frag", shader.replace(anchor, &format!("{anchor}\n{added}")));
    save(new);

    assert_eq!(folder.read("old.png"), folder.read("new.png"));
    let changes = folder.ok(diff).out;
    let total = changes.lines().find(|row| row.trim_start().starts_with("cycles")).unwrap();
    assert!(percent(total, 3) < -60.0, "{changes}");
    folder.ok(guard);
    folder.exits(1, &guard.replace("old.json new.json", "new.json old.json"));
}
