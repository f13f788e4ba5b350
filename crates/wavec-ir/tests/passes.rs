//! Each file in `passes/` is a function, a line `=> STEP`, and what that step makes of it.
//! With `WAVEC_BLESS` set, the results are written instead of compared.

use wavec_ir::{Builder, Function, Optimizer, Rebuild, RebuildBuffers, verify};

fn apply(step: &str, mut function: Function) -> String {
    if let Err(error) = verify(&function) {
        return format!("{error}\n");
    }
    let (b, optimizer) = (&mut Builder::default(), &mut Optimizer::default());
    if step != "finalize" {
        optimizer.optimize(b, &mut function);
    }
    // The second rebuild drops what the first has left dead.
    for expands in [step == "expand", false] {
        let buffers = &mut RebuildBuffers::default();
        let mut rebuild = Rebuild::new(&function, b, buffers);
        rebuild.b.expands = expands;
        let Ok(()) = rebuild.run(&mut ());
        b.finish(&mut function);
    }
    if step.starts_with("finalize") {
        optimizer.finalize(b, &mut function, step == "finalize robust");
    }
    verify(&function).unwrap();
    function.to_string()
}

#[test]
fn passes_give_the_recorded_results() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap().replace('\r', "");
        let (input, rest) = text.split_once("=> ").unwrap();
        let (step, expected) = rest.split_once('\n').unwrap();
        let actual = match input.parse() {
            Ok(function) => apply(step, function),
            Err(error) => format!("{error}\n"),
        };
        if std::env::var_os("WAVEC_BLESS").is_some() {
            std::fs::write(&path, format!("{input}=> {step}\n{actual}")).unwrap();
        } else {
            assert!(actual == expected, "{} gives\n{actual}", path.display());
        }
    }
}
