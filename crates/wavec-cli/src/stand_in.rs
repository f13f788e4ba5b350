//! Empty shaders, beside which a stage that cannot run alone still gets its figures.

use anyhow::Result;
use spirv::{ExecutionMode, Op};
use wavec::Stage;
use wavec::source::assembly::assemble;
use wavec_front::spirv::Instruction;

use crate::load::Module;

const VERTEX: &str = "OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %main \"main\"";
const EVALUATION: &str = "OpCapability Tessellation
    OpMemoryModel Logical GLSL450
    OpEntryPoint TessellationEvaluation %main \"main\"";
const MESH: &str = "OpCapability MeshShadingEXT
    OpExtension \"SPV_EXT_mesh_shader\"
    OpMemoryModel Logical GLSL450
    OpEntryPoint MeshEXT %main \"main\"
    OpExecutionMode %main LocalSize 1 1 1
    OpExecutionMode %main OutputVertices 3
    OpExecutionMode %main OutputPrimitivesEXT 1
    OpExecutionMode %main OutputTrianglesEXT";
const BODY: &str = "%void = OpTypeVoid
    %signature = OpTypeFunction %void
    %main = OpFunction %void None %signature
    %start = OpLabel
    OpReturn
    OpFunctionEnd";

/// The stages that `modules` lack. All must then be compiled as parts, since linking would remove
/// whatever depends on an empty shader.
pub fn for_missing_stages(modules: &[Module]) -> Result<Vec<Module>> {
    let has = |stage| modules.iter().any(|module| module.stage == Some(stage));
    let mut missing: Vec<(_, String)> =
        match modules.iter().map(|module| module.stage).min().flatten() {
            Some(Stage::TessellationControl | Stage::Geometry) => {
                vec![(Stage::Vertex, VERTEX.into())]
            }
            Some(Stage::Task) if !has(Stage::Mesh) => vec![(Stage::Mesh, MESH.into())],
            _ => return Ok(Vec::new()),
        };
    if has(Stage::TessellationControl) && !has(Stage::TessellationEvaluation) {
        // HLSL's hull shader names the domain, and GLSL's control shader does not.
        let domain =
            if modules.iter().any(names_domain) { "" } else { "OpExecutionMode %main Quads" };
        missing.push((Stage::TessellationEvaluation, format!("{EVALUATION}\n{domain}")));
    }
    let module = |(stage, heading)| {
        let words = assemble(&format!("{heading}\n{BODY}"), (1, 5))?;
        let path = modules[0].path.clone();
        Ok(Module { path, words, stage: Some(stage), is_stand_in: true, ..Module::default() })
    };
    missing.into_iter().map(module).collect()
}

fn names_domain(module: &Module) -> bool {
    let domains = [ExecutionMode::Triangles, ExecutionMode::Quads, ExecutionMode::Isolines]
        .map(|it| it as u32);
    Instruction::all(&module.words).any(|inst| {
        inst.op() == Op::ExecutionMode
            && inst.operands.get(1).is_some_and(|mode| domains.contains(mode))
    })
}
