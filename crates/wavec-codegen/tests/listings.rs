//! Each file in `listings/` holds IR, then sections `=> GPU WAVE_SIZE` with the code that it gives.
//! With `WAVEC_BLESS` set, the sections are rewritten instead.

use std::fs;
use std::path::Path;
use wavec_codegen::{Generator, Request, ScratchSetup, WaveKind};
use wavec_ir::{Function, Op};
use wavec_isa::{Target, WaveSize};

fn listing(
    generator: &mut Generator,
    function: &Function,
    heading: &str,
    kind: WaveKind,
) -> String {
    let (gpu, lanes) = heading.split_once(' ').unwrap();
    let target =
        Target::new(gpu.parse().unwrap(), WaveSize::from_lanes(lanes.parse().unwrap()).unwrap());
    let request = Request {
        target,
        kind,
        workgroup_size: 128,
        lds_bytes: 1024,
        scratch_bytes: 0,
        scratch: ScratchSetup { base_sgpr: 0, indirect: false, wave_offset_sgpr: 8 },
        argument_sgprs: 9,
        argument_vgprs: 3,
        preserves_denormals: false,
        workgroup_processor_mode: false,
        register_limits: None,
        falls_through: function.insts.iter().any(|inst| inst.op == Op::Leave),
        verify: true,
    };
    if let Ok(mir) = generator.machine_ir(function, &request) {
        assert_eq!(wavec_codegen::text::reprint(&mir).unwrap(), mir);
    }
    match generator.generate(function, &request) {
        Ok(code) => {
            let references = code.constant_references.iter().map(|&at| {
                format!("; word {at} holds the distance to the data, {}\n", code.words[at as usize])
            });
            wavec_isa::listing(target, &code.words[..code.code_words], code.code_words)
                + &references.collect::<String>()
        }
        Err(error) => format!("error: {error}\n"),
    }
}

#[test]
fn listings_are_as_recorded() {
    let mut generator = Generator::default();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/listings")).unwrap()
    {
        let path = entry.unwrap().path();
        let recorded = fs::read_to_string(&path).unwrap();
        let mut sections = recorded.split("=> ");
        let mut actual = sections.next().unwrap().to_owned();
        let mut function: Function = actual.parse().unwrap();
        function.loops_closed = true;
        let is_pixel = path.file_name().unwrap().to_string_lossy().starts_with("pixel");
        let kind = if is_pixel { WaveKind::Pixel } else { WaveKind::Compute };
        for heading in sections.filter_map(|section| section.lines().next()) {
            actual +=
                &format!("=> {heading}\n{}", listing(&mut generator, &function, heading, kind));
        }
        if std::env::var_os("WAVEC_BLESS").is_some() {
            fs::write(&path, actual).unwrap();
        } else {
            assert!(actual == recorded, "{} now gives:\n{actual}", path.display());
        }
    }
}
