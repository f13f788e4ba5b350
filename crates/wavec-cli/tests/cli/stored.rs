//! What users stored with the first release opens whole. The files in `stored/` never change.

use serde_json::Value;

use crate::{FRAGMENT, Folder, VERTEX};

/// Whether all that `stored` says is in `found`.
fn holds(found: &Value, stored: &Value) -> bool {
    match (found, stored) {
        (Value::Object(found), Value::Object(stored)) => stored
            .iter()
            .all(|(name, value)| found.get(name).is_some_and(|found| holds(found, value))),
        (Value::Array(found), Value::Array(stored)) => {
            found.len() == stored.len() && found.iter().zip(stored).all(|(a, b)| holds(a, b))
        }
        _ => stored.is_null() || found == stored,
    }
}

#[test]
fn a_stored_state_file_is_read_whole() {
    let (folder, stored) = (Folder::new(), include_str!("stored/state.json"));
    folder.write("state.json", stored).write("a.vert", VERTEX).write("a.frag", FRAGMENT);
    folder.ok("compile a.vert a.frag --state state.json --emit json -o out");
    let output: Value = serde_json::from_slice(&folder.read("out/frag.json")).unwrap();
    let mut stored: Value = serde_json::from_str(stored).unwrap();
    let sets = stored["descriptor_sets"].take();
    assert!(holds(&output["config"]["state"], &stored), "{output}");
    let layout = output["config"]["layout"].to_string();
    assert_eq!(
        layout.matches("\"binding\":").count(),
        sets[0].as_array().unwrap().len(),
        "{layout}"
    );
}

#[test]
fn a_stored_tessellation_layout_is_read_whole() {
    let (folder, stored) = (Folder::new(), include_str!("stored/tessellation.json"));
    let evaluation = "#version 450
        layout(quads) in;
        void main() { gl_Position = gl_in[15].gl_Position; }";
    folder.write("state.json", stored).write("a.tese", evaluation);
    folder.ok("compile a.tese --state state.json --emit json -o out");
    let output: Value = serde_json::from_slice(&folder.read("out/tese.json")).unwrap();
    assert!(holds(&output["config"]["state"], &serde_json::from_str(stored).unwrap()), "{output}");
}

#[test]
fn stored_statistics_are_compared_with_new_ones() {
    let folder = Folder::with_examples();
    folder.write("old.json", include_str!("stored/stats.json"));
    let new = folder.ok("stats --json --gpu gfx900,gfx1100 examples/pbr.frag");
    for (old, new) in include_str!("stored/stats.json").lines().zip(new.json()) {
        let old: Value = serde_json::from_str(old).unwrap();
        let fields = old["shaders"][0].as_object().unwrap().keys();
        assert!(fields.into_iter().all(|name| !new["shaders"][0][name].is_null()));
    }
    folder.write("new.json", new.out.replace("\"instructions\":", "\"instructions\":9"));
    assert!(folder.exits(1, "diff old.json new.json --fail-above 2%").out.contains("pbr"));
    folder.ok("diff old.json old.json --fail-above 0%");
}
