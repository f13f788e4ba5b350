//! The command lines of `dxc` and `slangc`.

use std::path::Path;
use std::process::Command;

use super::{FrontEnd, Program};
use crate::registers::Class;
use crate::search::Closure;
use crate::{Language, SourceError, SourceOptions, Stage, outline};

/// Each class of registers is shifted by its own multiple of this, so that a binding tells the class.
pub const CLASS_SHIFT: u32 = 1 << 24;
pub const CLASSES: [(Class, char); 4] =
    [(Class::Constants, 'b'), (Class::Texture, 't'), (Class::Writable, 'u'), (Class::Sampler, 's')];

/// Slang gives resources without a register the bindings that its users' programs expect.
pub fn shifts_registers(sources: &Closure, options: &SourceOptions) -> bool {
    options.language == Language::Hlsl || sources.mentions("register(")
}

/// All but the files to read and write.
pub fn add(
    command: &mut Command,
    program: &Program,
    sources: &Closure,
    options: &SourceOptions,
) -> Result<(), SourceError> {
    let minor = options.spirv_minor()?;
    if program.front_end == FrontEnd::Dxc {
        let target = match minor {
            0..=2 => "vulkan1.0",
            3 => "vulkan1.1",
            4 => "vulkan1.1spirv1.4",
            5 => "vulkan1.2",
            _ => "vulkan1.3",
        };
        command.args(["-spirv", "-fspv-debug=line", "-no-warnings", "-E", options.entry()]);
        command.arg(format!("-fspv-target-env={target}"));
        command.args(["-T", &format!("{}_6_7", profile(options.stage))]);
        // Shader Model 6.7 would demand them, and SPIR-V has no use for them.
        command.args((profile(options.stage) == "lib").then_some("-disable-payload-qualifiers"));
        command.args(options.has_16_bit_types.then_some("-enable-16bit-types"));
        command.args(options.is_row_major.then_some("-Zpr"));
    } else {
        command.args(["-target", "spirv", "-profile", &format!("spirv_1_{}", minor.max(3))]);
        command.args(["-g1", "-fvk-use-entrypoint-name"]);
        command.arg(match options.is_row_major {
            true => "-matrix-layout-row-major",
            false => "-matrix-layout-column-major",
        });
        let is_hlsl = options.language == Language::Hlsl;
        if is_hlsl {
            command.arg("-unscoped-enum").args(small_types(options.has_16_bit_types));
        }
        command.args(["-entry", options.entry(), "-stage", outline::attribute_name(options.stage)]);
        command.args(["-lang", if is_hlsl { "hlsl" } else { "slang" }]);
    }

    let mut own = program.arguments.iter().map(|argument| argument.to_string_lossy());
    let has_layout = own.any(|it| it.ends_with("-layout") && !it.contains("matrix"));
    command.args((!has_layout).then_some("-fvk-use-dx-layout"));
    if shifts_registers(sources, options) {
        for (class, letter) in CLASSES {
            let is_combined = class == Class::Sampler && options.combines_samplers;
            let shift = (if is_combined { Class::Texture } else { class } as u32 + 1) * CLASS_SHIFT;
            command.args([&format!("-fvk-{letter}-shift"), &shift.to_string(), "all"]);
        }
    }
    for (name, value) in options.macros()? {
        command.arg(format!("-D{name}={value}"));
    }
    // For `import`, and for an `#include` whose name comes from a macro.
    let mut folders = Vec::from_iter(options.path.parent());
    folders.extend(options.include_dirs.iter().map(|folder| &**folder));
    for folder in sources.files.iter().filter_map(|file| file.path.parent()) {
        folders.extend((!folders.contains(&folder)).then_some(folder));
    }
    for folder in folders {
        command.arg("-I").arg(Path::new(".").join(folder));
    }
    command.args(&program.arguments);
    Ok(())
}

fn profile(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "vs",
        Stage::TessellationControl => "hs",
        Stage::TessellationEvaluation => "ds",
        Stage::Geometry => "gs",
        Stage::Task => "as",
        Stage::Mesh => "ms",
        Stage::Fragment => "ps",
        Stage::Compute => "cs",
        _ => "lib",
    }
}

/// In Slang `half` always has 16 bits, and the types of least precision are unknown.
fn small_types(has_16_bits: bool) -> impl Iterator<Item = String> {
    let names: &[_] = match has_16_bits {
        true => &[("min16float", "half"), ("min16int", "int16_t"), ("min16uint", "uint16_t")],
        false => &[
            ("min16float", "float"),
            ("min16int", "int"),
            ("min16uint", "uint"),
            ("half", "float"),
        ],
    };
    let matrices = (1..=4).flat_map(|rows| (1..=4).map(move |columns| format!("{rows}x{columns}")));
    let shapes = ["", "1", "2", "3", "4"].map(String::from).into_iter().chain(matrices);
    shapes.flat_map(|shape| {
        names.iter().map(move |(old, new)| format!("-D{old}{shape}={new}{shape}"))
    })
}
