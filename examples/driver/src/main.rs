//! A small driver with a binding model of its own. The simulator stands in for the GPU.
//!
//!     cargo run --package example-driver [GPU]

mod binding_model;

use std::collections::HashMap;
use std::error::Error;

use binding_model::{HEAP, RootSignature, first_entry, root_address, root_size};
use wavec::source::{Language, SourceOptions, to_spirv};
use wavec::{Compiler, Gpu, Options, PipelineState, Register, Shader, Stage, StageInput, UserData};
use wavec_sim::Device;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each lane takes its element from one of three buffers, and scales it.
const SHADER: &str = "#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 4) in;
layout(push_constant) uniform Constants { uint scale; };
layout(set = 0, binding = 0) buffer Results { uint results[]; };
layout(set = 1, binding = 0) uniform Bias { uint bias; };
layout(set = 1, binding = 1) buffer Source { uint values[]; } sources[3];
void main() {
    uint i = gl_GlobalInvocationID.x;
    results[i] = scale * sources[nonuniformEXT(i % 3)].values[i / 3] + bias + results.length();
}";

fn main() -> Result<()> {
    let gpu = std::env::args().nth(1).map_or(Ok(Gpu::default()), |name| name.parse())?;
    println!("{gpu}: {:?}", run(gpu, SHADER)?);
    Ok(())
}

fn run(gpu: Gpu, source: &str) -> Result<Vec<u32>> {
    let spirv = to_spirv(source, &SourceOptions::new(Language::Glsl, Stage::Compute, "example"))?;
    let pipeline = Compiler::new().compile_with_abi(
        &[StageInput::new(&spirv)],
        &PipelineState::default(),
        &Options::new(gpu),
        &mut RootSignature::default(),
    )?;

    let mut device = Device::new(gpu);
    // The first entry is not this pipeline's.
    let mut heap = vec![0; 4];
    for content in [&[1000][..], &[1, 4, 7], &[2, 5, 8], &[3, 6]] {
        let address = upload(&mut device, content);
        heap.extend([address as u32, (address >> 32) as u32, size_of_val(content) as u32, 0]);
    }
    let (results, result_bytes) = (upload(&mut device, &[0; 8]), 32);
    let user_data = HashMap::from([
        (HEAP, upload(&mut device, &heap)),
        (first_entry(1), 1),
        (root_address(0), results),
        (root_size(0), result_bytes),
        (UserData::InlinePushConstant(0), 10),
    ]);
    dispatch(&mut device, &pipeline.shaders[0], &user_data, [2, 1, 1])?;

    let (words, _) = device.memory.read(results, result_bytes as usize)?.as_chunks();
    Ok(words.iter().copied().map(u32::from_le_bytes).collect())
}

fn upload(device: &mut Device, words: &[u32]) -> u64 {
    device.memory.upload(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
}

/// What a real driver puts in a command buffer.
fn dispatch(
    device: &mut Device,
    shader: &Shader,
    user_data: &HashMap<UserData, u64>,
    groups: [u32; 3],
) -> Result<()> {
    let code = upload(device, &shader.code);
    for (offset, value) in shader.register_writes().into_iter().chain(shader.address_writes(code)) {
        device.write_register(Register(offset), value);
    }
    for user in &shader.user_sgprs {
        let value = user_data.get(&user.data).ok_or(format!("no value for {:?}", user.data))?;
        let words = [*value as u32, (value >> 32) as u32];
        device.write_registers(Register(user.register), &words[..user.data.sgprs() as usize]);
    }
    Ok(device.dispatch_direct(groups, shader.dispatch_initiator())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gpu_gives_the_same_results() {
        for &gpu in Gpu::ALL {
            let results = run(gpu, SHADER).unwrap();
            assert_eq!(results, [1018, 1028, 1038, 1048, 1058, 1068, 1078, 1088], "{gpu}");
        }
    }

    #[test]
    fn the_binding_models_refusals_are_errors() {
        let indexed =
            SHADER.replace("uint scale;", "uint scale[99];").replace("scale *", "scale[i] *");
        let array = SHADER.replace("set = 1, binding = 1", "set = 0, binding = 1");
        for (source, cause) in [(indexed, "cannot be indexed"), (array, "binding 1 is an array")] {
            let message = run(Gpu::default(), &source).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
