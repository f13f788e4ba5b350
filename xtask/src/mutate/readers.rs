//! One way into each parser, for `cargo xtask mutate` and for the targets in `fuzz/`.

use std::path::Path;

use wavec::{Compiler, ErrorKind, Gpu, Options, PipelineState, StageInput};
use wavec_capture::fossilize::Archive;
use wavec_ir::Function;
use wavec_isa::Target;
use wavec_script::Status;

/// Whether the input was accepted, or else the fault that it shows.
pub type Outcome = Result<bool, String>;

/// The input's length picks the GPU, so that a sample needs no header.
fn gpu_for(bytes: &[u8]) -> Gpu {
    Gpu::ALL[bytes.len() / 4 % Gpu::ALL.len()]
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn compile(compiler: &mut Compiler, inputs: &[StageInput], options: &Options) -> Outcome {
    outcome(compiler.compile(inputs, &PipelineState::default(), options))
}

fn outcome(compiled: Result<wavec::Pipeline, wavec::Error>) -> Outcome {
    match compiled {
        Err(error) if error.kind == ErrorKind::Internal => Err(error.message),
        result => Ok(result.is_ok()),
    }
}

fn compile_verified(input: StageInput, gpu: Gpu) -> Outcome {
    let mut options = Options::new(gpu);
    options.verify = true;
    compile(&mut Compiler::new(), &[input], &options)
}

pub fn spirv(bytes: &[u8]) -> Outcome {
    compile_verified(StageInput::new(&words(bytes)), gpu_for(bytes))
}

pub fn spirv_assembly(bytes: &[u8]) -> Outcome {
    let module = wavec::source::assembly::assemble(&String::from_utf8_lossy(bytes), (1, 5));
    module.map_or(Ok(false), |module| compile_verified(StageInput::new(&module), gpu_for(bytes)))
}

pub fn tgsi(bytes: &[u8]) -> Outcome {
    let mut options = Options::new(gpu_for(bytes));
    (options.abi, options.verify) = (wavec::Abi::OpenGl, true);
    compile(&mut Compiler::new(), &[StageInput::tgsi(&String::from_utf8_lossy(bytes))], &options)
}

/// What passes the verifier must also be read back from its own text.
pub fn ir(bytes: &[u8]) -> Outcome {
    let function = String::from_utf8_lossy(bytes).parse::<Function>().ok();
    match function.filter(|function| wavec_ir::verify(function).is_ok()) {
        Some(function) => {
            function.to_string().parse::<Function>().map(|_| true).map_err(|e| e.cause)
        }
        None => Ok(false),
    }
}

/// AmberScript or VkScript, which is read but not run.
pub fn script(bytes: &[u8]) -> Outcome {
    Ok(wavec_script::check_syntax(&String::from_utf8_lossy(bytes), Path::new("mutant.amber"))
        .is_ok())
}

/// Piglit's commands are read as they run.
pub fn shader_test(bytes: &[u8]) -> Outcome {
    let (text, path) = (String::from_utf8_lossy(bytes), Path::new("mutant.shader_test"));
    match wavec_script::run_text(&text, path, &Options::default()) {
        report if report.message.contains("internal error") => Err(report.message),
        report => Ok(report.status != Status::Error),
    }
}

pub fn machine_code(bytes: &[u8]) -> Outcome {
    let (gpu, code) = (gpu_for(bytes), words(bytes));
    let listed =
        |&size: &_| !wavec_isa::listing(Target::new(gpu, size), &code, code.len()).is_empty();
    Ok(gpu.wave_sizes().iter().all(listed))
}

/// Through the disassembler, RGA's `bin` mode and the simulator's loader.
pub fn elf(bytes: &[u8]) -> Outcome {
    let gpu = wavec_sim::hsa::code_object_gpu(bytes);
    let is_loaded =
        gpu.is_ok_and(|gpu| wavec_sim::Device::new(gpu).load_code_object(bytes).is_ok());
    let is_analysed = wavec_cli::rga::analyse_code_object(bytes).is_ok();
    Ok(wavec_cli::disasm::listing(bytes).is_ok() || is_loaded || is_analysed)
}

/// Each pipeline is also compiled, with its state.
pub fn fossilize(bytes: &[u8]) -> Outcome {
    let file = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    std::fs::write(&file, bytes).map_err(|error| error.to_string())?;
    let Ok(archive) = Archive::open(file.path()) else { return Ok(false) };
    let (mut compiler, mut options, mut is_accepted) =
        (Compiler::new(), Options::new(gpu_for(bytes)), false);
    options.verify = true;
    for pipeline in archive.items().iter().filter_map(|&item| archive.pipeline(item, &[]).ok()) {
        let inputs = Vec::from_iter(pipeline.shaders.iter().map(|shader| {
            let mut input = StageInput::new(&shader.spirv);
            (input.stage, input.specializations) = (Some(shader.stage), &shader.specializations);
            input
        }));
        is_accepted |= outcome(compiler.compile(&inputs, &pipeline.state, &options))?;
    }
    Ok(is_accepted)
}
