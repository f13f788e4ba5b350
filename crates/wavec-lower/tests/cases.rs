//! Lowers each file in `cases/` and checks the outcome against the file's own expectations.
//!
//! A file holds cases, each opened by `case NAME`. In a case, these lines are directives:
//!
//! - `state JSON` gives the pipeline state, `gpu NAME` the GPU, and `culling` turns that on.
//! - `resource SET BINDING KIND` declares the next resource.
//! - `compute X Y Z`, `vertex`, `control POINTS`, `evaluation` (of triangles), `geometry VERTICES`
//!   (from and to triangles), `mesh VERTICES` (with an invocation for each) and `fragment` start a function in IR text.
//! - `capture LOCATION BUFFER OFFSET STRIDE STREAM` gives that function's output to transform feedback.
//! - `expect WORDS` demands a line of the outcome that has these words in this order. Each looks on
//!   from the line of the one before. `absent WORDS` demands that no line has them.
//!
//! The outcome is, for each stage in the order written, its lowered IR, user SGPRs and registers;
//! or else the error.

use std::fmt::Write;
use std::fs;

use wavec_abi::vulkan::{DescriptorLayout, VulkanAbi};
use wavec_abi::{DescriptorBinding, DescriptorType, PipelineState};
use wavec_ir::{
    ArrayLength, Builder, Capture, Dim, Domain, Function, Interface, Io, Primitives, Rebuild,
    RebuildBuffers, Resource, ResourceKind, Stage,
};
use wavec_isa::{Gpu, Target, WaveSize};
use wavec_lower::{
    Allocation, Context, Linkage, Lowerer, Role, ShaderMut, carry_uniforms, emulate,
    infer_invariance, merges_with_previous, simplify_handovers,
};

#[derive(Default)]
struct Case<'a> {
    gpu: Gpu,
    culls: bool,
    state: PipelineState,
    resources: Vec<Resource>,
    bindings: Vec<(u32, DescriptorBinding)>,
    stages: Vec<(Interface, String)>,
    checks: Vec<(bool, &'a str)>,
}

fn parse(text: &str) -> Case<'_> {
    let mut case = Case::default();
    for line in text.lines().skip(1) {
        let (directive, rest) = line.split_once(' ').unwrap_or((line, ""));
        let number = |index: usize| rest.split(' ').nth(index).unwrap().parse().unwrap();
        let mut begin = |stage, workgroup_size| {
            let resources = case.resources.clone();
            let mut interface =
                Interface { stage, workgroup_size, resources, ..Interface::default() };
            interface.tessellation.domain = Some(Domain::Triangles);
            let output_vertices = rest.parse().unwrap_or(0);
            interface.primitives = Primitives {
                input_vertices: 3,
                corners: 3,
                output_vertices,
                invocations: 1,
                ..Primitives::default()
            };
            case.stages.push((interface, String::new()));
        };
        match directive {
            "compute" => begin(Stage::Compute, [0, 1, 2].map(number)),
            "vertex" => begin(Stage::Vertex, [1; 3]),
            "control" => begin(Stage::TessellationControl, [1; 3]),
            "evaluation" => begin(Stage::TessellationEvaluation, [1; 3]),
            "geometry" => begin(Stage::Geometry, [1; 3]),
            "fragment" => begin(Stage::Fragment, [1; 3]),
            "mesh" => begin(Stage::Mesh, [number(0), 1, 1]),
            "culling" => case.culls = true,
            "capture" => {
                let [location, buffer, offset, stride, stream] = [0, 1, 2, 3, 4].map(number);
                let io = Io { location: location as u8, stream: stream as u8, ..Io::default() };
                let interface = &mut case.stages.last_mut().unwrap().0;
                interface.captures.push(Capture { io, buffer: buffer as u8, offset });
                interface.capture_strides[buffer as usize] = stride;
            }
            "gpu" => case.gpu = rest.parse().unwrap(),
            "state" => case.state = serde_json::from_str(rest).unwrap(),
            "resource" => case.declare(number(0), number(1), rest.split(' ').nth(2).unwrap()),
            "expect" | "absent" => case.checks.push((directive == "expect", rest)),
            "" | "#" => {}
            _ => writeln!(case.stages.last_mut().unwrap().1, "{line}").unwrap(),
        }
    }
    case
}

impl Case<'_> {
    fn declare(&mut self, set: u32, binding: u32, kind: &str) {
        let (kind, ty) = match kind {
            "buffer" => (ResourceKind::StorageBuffer, DescriptorType::StorageBuffer),
            "dynamic" => (ResourceKind::UniformBuffer, DescriptorType::UniformBufferDynamic),
            "texture" => (ResourceKind::CombinedImageSampler, DescriptorType::CombinedImageSampler),
            "image" => (ResourceKind::StorageImage, DescriptorType::StorageImage),
            _ => panic!("unknown resource kind {kind}"),
        };
        self.resources.push(Resource {
            set,
            binding,
            kind,
            length: ArrayLength::Fixed(4),
            dim: Dim::D2,
            arrayed: false,
            multisampled: false,
            read: true,
            written: false,
            aliased: false,
        });
        self.bindings.push((set, DescriptorBinding::new(binding, ty, 4)));
        self.bindings.dedup();
    }

    fn outcome(&self) -> Result<String, wavec_lower::Error> {
        let layout = DescriptorLayout::new(self.bindings.iter().copied()).unwrap();
        let target = Target::new(self.gpu, WaveSize::Wave64);
        let (builder, buffers) = (&mut Builder::default(), &mut RebuildBuffers::default());
        let mut clean = |function: &mut Function, builder: &mut Builder| {
            Rebuild::new(function, builder, buffers).run(&mut ()).unwrap();
            builder.finish(function);
            wavec_ir::verify(function).unwrap();
        };
        let mut functions = Vec::new();
        for (interface, text) in &self.stages {
            let mut function = text.parse::<Function>().unwrap();
            infer_invariance(&mut function, interface);
            clean(&mut function, builder);
            functions.push((function, interface));
        }
        let scratch = &mut RebuildBuffers::default();
        for at in 1..functions.len() {
            let [.., earlier, (function, interface)] = &mut functions[..=at] else { continue };
            let (earlier, later) = ((&earlier.0, earlier.1), ShaderMut { function, interface });
            carry_uniforms(earlier, later, &self.state, builder, scratch);
        }
        let parts =
            functions.iter_mut().map(|(function, interface)| ShaderMut { function, interface });
        simplify_handovers(&mut parts.collect::<Vec<_>>(), &self.state, builder, scratch);
        let shaders: Vec<_> =
            functions.iter().map(|(function, interface)| (function, *interface)).collect();
        let mut linkage = Linkage::new(self.gpu, &self.state, &shaders, target.wave_size, None)?;
        linkage.culls = self.culls;
        let mut outcome = String::new();
        while let Some((mut function, interface)) = functions.pop() {
            let mut first = functions.pop_if(|_| merges_with_previous(interface.stage, self.gpu));
            let first =
                first.as_mut().map(|(function, interface)| ShaderMut { function, interface });
            let (state, linkage) = (&self.state, &mut linkage);
            let abi = &mut VulkanAbi::new(&layout);
            let context = Context {
                target,
                role: Role::Shader,
                state,
                abi,
                linkage,
                platform: Default::default(),
            };
            let (last, buffers) =
                (ShaderMut { function: &mut function, interface }, &mut RebuildBuffers::default());
            let lowered = Lowerer::default().lower(first, last, context, builder, buffers)?;
            builder.finish(&mut function);
            emulate(&mut function, self.gpu, builder, buffers);
            clean(&mut function, builder);

            let mut text = format!("{function}scratch {}\n", lowered.scratch_bytes);
            let allocation =
                Allocation { sgprs: 16, vgprs: 8, lds_bytes: 0, scratch_bytes: 0, code_bytes: 4 };
            let engine = lowered.engine;
            let (registers, user_sgprs) = lowered.finish(target, allocation, &engine);
            for entry in user_sgprs {
                writeln!(text, "s{} {:?}", entry.sgpr, entry.data).unwrap();
            }
            let mut registers: Vec<_> = registers.iter().collect();
            registers.sort();
            for (register, value) in registers {
                writeln!(text, "{register} {value:#x}").unwrap();
            }
            outcome.insert_str(0, &text);
        }
        Ok(outcome)
    }
}

fn has_words(line: &str, wanted: &str) -> bool {
    let mut words = line.split([' ', ',']);
    wanted.split(' ').all(|wanted| words.any(|word| word == wanted))
}

#[test]
fn every_case_meets_its_expectations() {
    let mut failures = String::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        let file = format!("\n{}", fs::read_to_string(entry.unwrap().path()).unwrap());
        for text in file.split("\ncase ").skip(1) {
            let (name, case) = (text.lines().next().unwrap(), parse(text));
            assert!(!case.checks.is_empty(), "`{name}` expects nothing");
            let outcome = case.outcome().unwrap_or_else(|error| format!("error: {error}"));
            let mut lines = outcome.lines();
            let unmet = case.checks.iter().find(|&&(expected, words)| match expected {
                true => !lines.any(|line| has_words(line, words)),
                false => outcome.lines().any(|line| has_words(line, words)),
            });
            if let Some((_, words)) = unmet {
                writeln!(failures, "`{name}` fails at `{words}`:\n{outcome}").unwrap();
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
