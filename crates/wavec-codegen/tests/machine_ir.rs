//! Each file in `machine_ir/` holds machine IR, then sections with what one pass makes of it:
//!
//! | Heading | Result |
//! |---|---|
//! | `=> schedule SGPRS VGPRS` | Machine IR |
//! | `=> spill GPU WAVE_SIZE SGPRS VGPRS` | Machine IR |
//! | `=> finish GPU WAVE_SIZE` | A listing, with registers, waits and padding |
//!
//! With `WAVEC_BLESS` set, the sections are rewritten instead.

use std::fs;
use std::path::Path;
use wavec_codegen::{Error, Request, text};
use wavec_isa::{Target, WaveSize};

fn request(gpu: &str, lanes: &str) -> Request {
    let wave_size = WaveSize::from_lanes(lanes.parse().unwrap()).unwrap();
    Request::compute(Target::new(gpu.parse().unwrap(), wave_size))
}

fn run(input: &str, heading: &str) -> Result<String, Error> {
    let counts = |words: [&str; 2]| words.map(|word| word.parse().unwrap());
    let output = match heading.split(' ').collect::<Vec<_>>()[..] {
        ["schedule", sgprs, vgprs] => text::schedule(input, counts([sgprs, vgprs]))?,
        ["spill", gpu, lanes, sgprs, vgprs] => {
            text::spill(input, &request(gpu, lanes), counts([sgprs, vgprs]))?
        }
        ["finish", gpu, lanes] => {
            let request = request(gpu, lanes);
            let code = text::allocate_and_finish(input, &request)?;
            let words = &code.words[..code.code_words];
            return Ok(wavec_isa::listing(request.target, words, words.len()));
        }
        _ => panic!("no such pass: {heading}"),
    };
    assert_eq!(text::reprint(&output)?, output);
    Ok(output)
}

#[test]
fn passes_give_what_is_recorded() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/machine_ir");
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let recorded = fs::read_to_string(&path).unwrap();
        let mut sections = recorded.split("=> ");
        let input = sections.next().unwrap();
        let mut actual = input.to_owned();
        for heading in sections.filter_map(|section| section.lines().next()) {
            let output = run(input, heading).unwrap_or_else(|error| format!("error: {error}\n"));
            actual += &format!("=> {heading}\n{output}");
        }
        if std::env::var_os("WAVEC_BLESS").is_some() {
            fs::write(&path, actual).unwrap();
        } else {
            assert!(actual == recorded, "{} now gives:\n{actual}", path.display());
        }
    }
}

#[test]
fn a_wrong_line_is_named() {
    let wrong = [
        "%v0 = v_nothing 1",
        "%v0x4[4] = copy 1",
        "%v0 = copy 65",
        "branch s_branch b7",
        "%v0 = v_mov_b32 1 | offset=4",
        "%v0 = v_mov_b32 1, 2, 3, 4, 5",
        "b5:",
    ];
    for line in wrong {
        let error = text::reprint(&format!("b0:\n{line}\n")).unwrap_err().to_string();
        assert!(error.contains("line 2") && error.contains(line), "{error}");
    }
}
