//! The verdicts, with our own code standing in for RADV's.

use std::collections::BTreeMap;

use wavec::source::{self, Language, SourceOptions};
use wavec::{Compiler, Gpu, Options, PipelineState, Stage, StageInput};
use wavec_isa::{Inst, Op, Target, WaveSize};

use super::compute::Compute;
use super::graphics::Graphics;
use super::inputs::{Data, Inputs, Parameters, Recipe};
use super::instrument::instrument;
use super::judge::{Judge, Status, Verdict};
use super::masks::Sides;
use super::run::Workload;
use super::search::Search;
use super::side::Side;
use super::summary::Summary;

const TARGET: Target = Target::new(Gpu::Gfx1030, WaveSize::Wave64);

struct Case {
    workload: Box<dyn Workload>,
    side: Side,
    instrumented: Option<Side>,
}

fn instrumented(stages: &[StageInput], options: &Options) -> Option<Side> {
    let copy = |stage: &StageInput| instrument(stage.code.spirv().unwrap(), 3).unwrap();
    let copies = Vec::from_iter(stages.iter().map(copy));
    let stages = Vec::from_iter(copies.iter().map(|words| StageInput::new(words)));
    let pipeline = Compiler::new().compile(&stages, &PipelineState::default(), options);
    Some(Side::from_pipeline(&pipeline.unwrap()))
}

impl Case {
    fn new(body: &str) -> Self {
        let text = format!(
            "#version 450
            layout(local_size_x = 64) in;
            layout(push_constant) uniform P {{ uint count; uint mode; }};
            layout(binding = 0) restrict readonly buffer A {{ float table[4]; float a[]; }};
            layout(binding = 1) buffer B {{ float b[]; }};
            void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
        );
        let source = SourceOptions::new(Language::Glsl, Stage::Compute, "test.comp");
        let words = source::to_spirv(&text, &source).unwrap();
        let mut options = Options::new(TARGET.gpu);
        options.wave_size = Some(64);
        let stages = [StageInput::new(&words)];
        let pipeline = Compiler::new().compile(&stages, &PipelineState::default(), &options);
        let side = Side::from_pipeline(&pipeline.unwrap());
        let inputs =
            Inputs::new(TARGET.gpu, &[super::module::load(&words).unwrap()], &side.bindings);
        let workload = Box::new(Compute { inputs, workgroup_size: [64, 1, 1] });
        Self { workload, side, instrumented: instrumented(&stages, &options) }
    }

    /// A fragment shader after a vertex shader that passes its input on.
    fn draw(body: &str) -> Self {
        let vertex = "layout(location = 0) in vec4 a; layout(location = 0) out vec2 uv;
            void main() { gl_Position = vec4(a.xyz, 1); uv = a.zw; }";
        let fragment = format!(
            "layout(location = 0) in vec2 uv; layout(location = 0) out float color;
            layout(binding = 0) uniform sampler2D image;
            void main() {{ {body} }}"
        );
        let modules =
            [(Stage::Vertex, vertex), (Stage::Fragment, &fragment)].map(|(stage, text)| {
                let source = SourceOptions::new(Language::Glsl, stage, "test.glsl");
                source::to_spirv(&format!("#version 450\n{text}"), &source).unwrap()
            });
        let (modules, options) = (modules.each_ref().map(Vec::as_slice), Options::new(TARGET.gpu));
        let stages = modules.map(StageInput::new);
        let pipeline = Compiler::new().compile(&stages, &PipelineState::default(), &options);
        let side = Side::from_pipeline(&pipeline.unwrap());
        let state = r#"{"samples": 1, "view_mask": 0, "dual_source": false, "vertex_stride": 16,
            "attributes": [{"format": 109, "offset": 0}], "color_formats": [37]}"#;
        let modules = modules.map(|words| super::module::load(words).unwrap());
        let workload =
            Graphics::new(TARGET.gpu, &modules, serde_json::from_str(state).unwrap(), &side);
        Self {
            workload: Box::new(workload.unwrap()),
            side,
            instrumented: instrumented(&stages, &options),
        }
    }

    /// The last shader with its first `old` instruction changed.
    fn with(&self, old: Op, change: impl Fn(Inst) -> Inst) -> Side {
        let mut side = self.side.clone();
        let code = &mut side.shaders.last_mut().unwrap().code;
        let mut words: Vec<u32> =
            code.as_chunks().0.iter().map(|w| u32::from_le_bytes(*w)).collect();
        let mut at = 0;
        loop {
            let (inst, dwords) = wavec_isa::decode(TARGET, &words[at..]).unwrap();
            if inst.op == old {
                let mut new = Vec::new();
                wavec_isa::encode(TARGET, &change(inst), &mut new).unwrap();
                words[at..at + dwords].copy_from_slice(&new);
                break;
            }
            at += dwords;
        }
        *code = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        side
    }

    fn with_a_subtraction(&self) -> Side {
        self.with(Op::v_add_f32, |inst| Inst { op: Op::v_sub_f32, ..inst })
    }

    fn judge(&self, ours: &Side, recipes: &[Recipe]) -> Verdict {
        let instrumented = &|| self.instrumented.as_ref();
        let sides = Sides { ours, peer: &self.side, instrumented };
        let judge = Judge { workload: &*self.workload, sides };
        judge.decide(recipes, false).0
    }

    /// The verdict with every integer parameter at `value`.
    fn verdict(&self, ours: &Side, value: u32) -> Verdict {
        let data = Data { integer_bits: 2, signed: false, noisy: false };
        let (parameters, overrides) = (Parameters::All(value), BTreeMap::new());
        self.judge(ours, &[Recipe { data, parameters, overrides, shape: 0, step_budget: 10_000 }])
    }
}

#[track_caller]
fn assert_verdict(verdict: Verdict, status: Status, text: &str) {
    assert!(verdict.status == status && verdict.message.contains(text), "{verdict:?}");
}

#[test]
fn one_changed_instruction_differs() {
    let case = Case::new("b[i] = a[i] + table[count];");
    assert_verdict(case.verdict(&case.side, 3), Status::Agree, "");
    assert_verdict(
        case.verdict(&case.with_a_subtraction(), 3),
        Status::Differ,
        "binding 0:1[0] at byte 0x0",
    );
    let hasty = case.with(Op::s_waitcnt, |_| Inst::sopp(Op::s_nop, 0));
    assert_verdict(case.verdict(&hasty, 3), Status::Error, "is used before");
}

#[test]
fn what_a_shader_leaves_open_is_inconclusive() {
    for (body, cause) in [
        ("float t[4] = table; b[i] = a[i] + t[count];", "an undefined value"),
        ("b[i] = clamp(a[i], 2.0, table[1]) + table[0];", "an undefined value"),
        ("b[0] = a[i] + table[0];", "order"),
        ("b[i] = fract(5e6 / (a[i] * a[i] + 1.1)) + table[0];", "rounding"),
        ("b[i] = min(sqrt(-a[i]), 3.0) + table[0];", "undefined floats"),
        ("b[i * 1000000] = a[i] + table[0];", "out of range"),
        ("b[i] = (a[i] + table[0]) * 1e-7;", "next to nothing"),
        ("if (count == 0) b[i] = a[i] + table[0];", "writes nothing"),
        ("for (uint k = 0; k < count << 20; k++) b[i] += a[k & 7];", "step budget"),
    ] {
        let case = Case::new(body);
        assert_verdict(case.verdict(&case.with_a_subtraction(), 4), Status::Inconclusive, cause);
    }
}

#[test]
fn the_search_reaches_code_behind_its_parameters() {
    let case = Case::new("if (count == 7) b[i] = sin(a[i]) * a[i + 1] / a[i + 2] + exp(a[i + 3]);");
    let recipes = Search::new(&*case.workload, &case.side).find();
    let verdict = case.judge(&case.side, &recipes);
    assert!(verdict.status == Status::Agree && verdict.coverage > 0.9, "{verdict:?}");
}

#[test]
fn a_changed_fragment_shader_differs() {
    let case = Case::draw("color = texture(image, uv).x + uv.y;");
    assert_eq!(case.verdict(&case.side, 1).status, Status::Agree);
    let verdict = case.verdict(&case.with_a_subtraction(), 1);
    assert!(
        verdict.status == Status::Differ && verdict.message.starts_with("colour 0"),
        "{verdict:?}"
    );
}

#[test]
fn divergent_sampling_excuses_no_other_difference() {
    let case = Case::draw(
        "color = uv.y; if (fract(gl_FragCoord.x / 2) < 0.5) color += texture(image, uv).x;",
    );
    assert_eq!(case.verdict(&case.with_a_subtraction(), 1).status, Status::Differ);
}

#[test]
fn an_uninitialised_variable_masks_only_the_pixels_that_read_it() {
    for (rows, status) in [(0, Status::Inconclusive), (3, Status::Differ)] {
        let case = Case::draw(&format!(
            "float x; if (gl_FragCoord.y < {rows}) x = uv.x; color = x + uv.y;"
        ));
        assert_eq!(case.verdict(&case.with_a_subtraction(), 1).status, status);
    }
}

#[test]
fn only_a_derivative_in_a_divergent_quad_is_masked() {
    for (period, is_divergent) in [(2, true), (4, false)] {
        let case = Case::draw(&format!(
            "if (fract(gl_FragCoord.x / {period}) >= 0.5) color = 0;
            else color = dFdy(uv.x) + uv.y;"
        ));
        let verdict = case.verdict(&case.with_a_subtraction(), 1);
        assert_eq!(verdict.status == Status::Differ, !is_divergent, "{verdict:?}");
        assert_eq!(verdict.masked > 0, is_divergent, "{verdict:?}");
    }
}

#[test]
fn a_race_excuses_neither_other_elements_nor_our_faults() {
    let case = Case::new("float sum = a[i] + table[0]; b[0] = sum; b[i + 1] = sum;");
    assert_verdict(case.verdict(&case.with_a_subtraction(), 4), Status::Differ, "at byte 0x4");
    let hasty = case.with(Op::s_waitcnt, |_| Inst::sopp(Op::s_nop, 0));
    assert_verdict(case.verdict(&hasty, 4), Status::Error, "our code stops");
}

#[test]
fn a_run_holds_only_if_enough_agree_and_none_differs() {
    use Status::*;
    let holds = |statuses: &[Status], required| {
        let verdicts = Vec::from_iter(statuses.iter().map(|&it| Verdict::new(it, String::new())));
        Summary { verdicts: &verdicts, required }.holds()
    };
    assert!(holds(&[Agree, Inconclusive], 50.0));
    assert!(!holds(&[Agree, Inconclusive], 51.0));
    assert!(!holds(&[Inconclusive], 0.0));
    assert!(!holds(&[Agree, Differ], 0.0) && !holds(&[Agree, Error], 0.0));
}

#[test]
fn a_shuffle_of_specialization_constants_is_read() {
    let text = "#version 450
        layout(constant_id = 0) const int size = 2;
        const ivec2 swapped = ivec2(size, 1).yx;
        layout(binding = 0) buffer B { ivec2 b; };
        void main() { b = swapped; }";
    let source = SourceOptions::new(Language::Glsl, Stage::Compute, "test.comp");
    let words = source::to_spirv(text, &source).unwrap();
    let mut all = wavec_front::spirv::Instruction::all(&words);
    assert!(all.any(|inst| inst.op() == spirv::Op::SpecConstantOp && inst.operands.len() == 7));
    assert_eq!(super::module::load(&words).unwrap().entry_points.len(), 1);
}
