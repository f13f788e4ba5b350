//! `wavec launch`: a kernel of a ROCm code object, from any compiler, on the simulator.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use wavec_script::Controls;
use wavec_sim::Device;
use wavec_sim::hsa::{Grid, code_object_gpu};

use crate::declarations::Scalar;
use crate::input::read_file;
use crate::options::StepBudget;
use crate::output;
use crate::run::{parse_extent, rows_of_values};

const MAX_BUFFER_MIB: usize = 256;

/// Run a kernel of a ROCm code object on the simulated GPU, and print its buffers
#[derive(clap::Args)]
pub struct Args {
    /// A code object from `compile --abi hsa --emit elf` or clang
    file: PathBuf,
    /// The kernel's arguments: `float=0.5` for a value, `int[]=1,2,3` or `int[64]` for a buffer
    #[arg(value_name = "ARGUMENT", value_parser = parse_argument)]
    arguments: Vec<Argument>,
    /// The kernel [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Workgroups to dispatch
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1", value_parser = parse_extent::<3>)]
    groups: [u32; 3],
    /// The size of a workgroup [default: the one that the kernel requires, or 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent::<3>)]
    group_size: Option<[u32; 3]>,
    #[command(flatten)]
    step_budget: StepBudget,
}

#[derive(Clone)]
struct Argument {
    scalar: Scalar,
    is_buffer: bool,
    bytes: Vec<u8>,
}

fn parse_scalar(name: &str) -> Result<Scalar> {
    let integers =
        [8, 16, 32, 64].into_iter().flat_map(|bits| [Scalar::Int(bits), Scalar::Uint(bits)]);
    let mut all = integers.chain([16, 32, 64].map(Scalar::Float));
    match name.to_ascii_lowercase().as_str() {
        "int" => Ok(Scalar::Int(32)),
        "uint" => Ok(Scalar::Uint(32)),
        name => all.find(|scalar| scalar.to_string() == name).with_context(|| {
            format!("`{name}` is none of int, uint, int8 to uint64, float16, float and double")
        }),
    }
}

fn parse_argument(text: &str) -> Result<Argument> {
    let (ty, values) = text.split_once('=').unwrap_or((text, ""));
    let array = ty.strip_suffix(']').and_then(|ty| ty.split_once('['));
    let scalar = parse_scalar(array.map_or(ty, |(name, _)| name))?;
    let size = scalar.bytes() as usize;
    let mut bytes = Vec::new();
    for value in values.split([',', ' ']).filter(|value| !value.is_empty()) {
        bytes.extend(&scalar.parse(value)?.to_le_bytes()[..size]);
    }
    if let Some((_, length)) = array.filter(|(_, length)| !length.is_empty()) {
        let length = length.parse::<usize>()?.saturating_mul(size);
        ensure!(length <= MAX_BUFFER_MIB << 20, "a buffer is at most {MAX_BUFFER_MIB} MiB");
        ensure!(bytes.len() <= length, "there are more values than the buffer holds");
        bytes.resize(length, 0);
    }
    ensure!(!bytes.is_empty(), "it has no value");
    Ok(Argument { scalar, is_buffer: array.is_some(), bytes })
}

pub fn run(args: Args) -> Result<bool> {
    output::print(&launch(&args).with_context(|| args.file.display().to_string())?)?;
    Ok(true)
}

/// Returns the text of the buffers.
fn launch(args: &Args) -> Result<String> {
    let file = read_file(&args.file)?;
    let mut device = Device::new(code_object_gpu(&file)?);
    device.options.llvm_rules = true;
    Controls { step_budget: args.step_budget.max_steps, ..Controls::default() }
        .apply(&mut device.options);
    let object = device.load_code_object(&file)?;
    let kernel = match (&args.kernel, &object.kernels[..]) {
        (Some(name), _) => object.kernel(name)?,
        (None, [only]) => only,
        (None, all) => {
            let names: Vec<_> = all.iter().map(|kernel| kernel.name.as_str()).collect();
            bail!("choose a kernel with --kernel: {}", names.join(", "));
        }
    };
    let (mut values, mut buffers) = (Vec::new(), Vec::new());
    for (index, argument) in args.arguments.iter().enumerate() {
        if argument.is_buffer {
            let address = device.memory.upload(&argument.bytes);
            buffers.push((index, argument, address));
            values.push(address.to_le_bytes().to_vec());
        } else {
            values.push(argument.bytes.clone());
        }
    }
    let group_size = args.group_size.or(kernel.workgroup_size).unwrap_or([1; 3]);
    device.launch_kernel(kernel, Grid { groups: args.groups, group_size }, &values)?;

    let mut text = String::new();
    for (index, &Argument { scalar, ref bytes, .. }, address) in buffers {
        let elements = device.memory.read(address, bytes.len())?.chunks(scalar.bytes() as usize);
        let values = elements.map(|element| value_text(scalar, element)).collect();
        text += &rows_of_values(&format!("argument {index}"), values);
    }
    Ok(text)
}

fn value_text(scalar: Scalar, bytes: &[u8]) -> String {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match scalar {
        Scalar::Int(width) => ((bits << (64 - width)) as i64 >> (64 - width)).to_string(),
        Scalar::Float(16) => format!("{:?}", half::f16::from_bits(bits as u16).to_f32()),
        Scalar::Float(32) => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::Float(_) => format!("{:?}", f64::from_bits(bits)),
        Scalar::Uint(_) | Scalar::Bool => bits.to_string(),
    }
}
