//! Our SPIR-V assembler beside that of SPIRV-Tools.

use std::fs;
use std::path::Path;
use std::process::Command;

use wavec::source::assembly::assemble;

fn tool(name: &str, input: &Path) -> Option<Vec<u8>> {
    let Ok(output) = Command::new(name).arg(input).args(["-o", "-"]).output() else {
        assert!(std::env::var_os("CI").is_none(), "{name} is missing");
        eprintln!("SKIPPED: {name} is missing, so the SPIR-V assembler was not compared with it");
        return None;
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(output.stdout)
}

#[test]
fn the_pitfall_shaders_assemble_to_the_words_of_spirv_as() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("module");
    let bytes =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    for script in crate::suites::scripts("pitfalls") {
        for (name, words) in wavec_script::script_modules(&script).unwrap() {
            fs::write(&file, bytes(&words)).unwrap();
            let Some(text) = tool("spirv-dis", &file) else { return };
            fs::write(&file, &text).unwrap();
            let Some(theirs) = tool("spirv-as", &file) else { return };
            let ours = bytes(&assemble(str::from_utf8(&text).unwrap(), (1, 3)).unwrap());
            // The first three words are the magic number, the version and the generator.
            assert!(ours[12..] == theirs[12..], "{}: {name}", script.display());
        }
    }
}
