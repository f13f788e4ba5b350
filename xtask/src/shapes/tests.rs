use std::thread;

use wavec::{Compiler, ErrorKind, Options, PipelineState, StageInput};

use super::{GROWING, HOSTILE};
use crate::usage::on_small_stack;

#[test]
fn hostile_shaders_are_compiled_or_refused_on_a_small_stack() {
    for shape in HOSTILE {
        let module = shape.module(shape.size);
        let (inputs, state) = ([StageInput::new(&module)], PipelineState::default());
        let compile = || Compiler::new().compile(&inputs, &state, &Options::default()).err();
        let error = on_small_stack(compile).unwrap();
        let message = error.as_ref().map(|error| error.message.as_str());
        assert!(shape.expects(message), "{}: {message:?}", shape.name);
        let is_clear = |kind| matches!(kind, ErrorKind::Limit | ErrorKind::InvalidShader);
        assert!(error.is_none_or(|error| is_clear(error.kind)), "{}", shape.name);
    }
}

#[test]
fn code_depends_on_neither_the_thread_nor_what_was_compiled_before() {
    let modules: Vec<_> = GROWING.iter().map(|shape| shape.module(shape.size.min(300))).collect();
    let mut options = Options::default();
    options.verify = true;
    let bytes = |compiler: &mut Compiler, module: &[u32]| {
        let pipeline =
            compiler.compile(&[StageInput::new(module)], &PipelineState::default(), &options);
        pipeline
            .map(|pipeline| (pipeline.shaders[0].bytes(), pipeline.shaders[0].registers.clone()))
    };
    let fresh: Vec<_> = modules.iter().map(|m| bytes(&mut Compiler::new(), m).unwrap()).collect();

    // These fail in the declarations, deep in the translation, and in lowering.
    let failing =
        ["a huge constant", "nested switches", "a local array beyond scratch"].map(|name| {
            let shape = HOSTILE.iter().find(|shape| shape.name == name).unwrap();
            shape.module(shape.size)
        });
    thread::scope(|scope| {
        for (first, failing) in failing.iter().enumerate() {
            let (modules, fresh, bytes) = (&modules, &fresh, &bytes);
            scope.spawn(move || {
                let mut compiler = Compiler::new();
                for index in (0..modules.len()).map(|step| (first + 2 * step) % modules.len()) {
                    assert!(index % 2 == 0 || bytes(&mut compiler, failing).is_err());
                    let again = bytes(&mut compiler, &modules[index]).unwrap();
                    assert!(again == fresh[index], "{}", GROWING[index].name);
                }
            });
        }
    });
}
