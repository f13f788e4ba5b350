//! The SPIR-V reader: its reflection, the shape of its IR, and its refusals. What the IR computes
//! is tested by the scripts in `tests/scripts`.
#![cfg(all(feature = "glsl", feature = "spirv-asm"))]

use wavec::source::{self, Language, SourceOptions, assembly::assemble, to_spirv};
use wavec_front::spirv::{Error, ErrorKind, Reader, Request};
use wavec_ir::{ArrayLength, Builder, Flags, Function, Interface, Op, ResourceKind, Stage, verify};

fn compile(language: Language, stage: source::Stage, text: &str) -> Vec<u32> {
    to_spirv(text, &SourceOptions::new(language, stage, "shader")).unwrap()
}

fn glsl(stage: source::Stage, text: &str) -> Vec<u32> {
    compile(Language::Glsl, stage, &format!("#version 460\n{text}"))
}

fn compute(text: &str) -> Vec<u32> {
    glsl(source::Stage::Compute, &format!("layout(binding = 0) buffer B {{ uint v[]; }};\n{text}"))
}

fn module(model: &str, declarations: &str, body: &str) -> Vec<u32> {
    let mode = if model == "Fragment" { "OriginUpperLeft" } else { "LocalSize 1 1 1" };
    let text = format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\n\
         OpEntryPoint {model} %main \"main\"\nOpExecutionMode %main {mode}\n\
         %file = OpString \"a.slang\"\n%void = OpTypeVoid\n%action = OpTypeFunction %void\n\
         %bool = OpTypeBool\n%uint = OpTypeInt 32 0\n%one = OpConstant %uint 1\n\
         %subgroup = OpConstant %uint 3\n{declarations}\n\
         %main = OpFunction %void None %action\n%entry = OpLabel\n\
         %c = OpGroupNonUniformElect %bool %subgroup\n{}\nOpFunctionEnd",
        body.replace("; ", "\n"),
    );
    assemble(&text, (1, 5)).unwrap()
}

fn read_with(words: &[u32], request: &Request) -> Result<(Function, Interface), Error> {
    let (mut function, mut interface) = Default::default();
    Reader::default().read(
        words,
        request,
        &mut Builder::default(),
        &mut function,
        &mut interface,
    )?;
    verify(&function).unwrap();
    Ok((function, interface))
}

fn read(words: &[u32]) -> (Function, Interface) {
    read_with(words, &Request::default()).unwrap()
}

fn refusal(words: &[u32]) -> Error {
    read_with(words, &Request::default()).unwrap_err()
}

fn count(function: &Function, op: Op) -> usize {
    function.insts.iter().filter(|inst| inst.op == op).count()
}

const FRAGMENT: &str = "
    #extension GL_EXT_nonuniform_qualifier : require
    layout(set = 1, binding = 2) uniform sampler2D textures[];
    layout(binding = 3, r32ui) uniform uimage2D counts[2][3];
    layout(binding = 4) uniform Unused { float unused; };
    layout(push_constant) uniform Push { layout(offset = 16) mat2x4 matrix; };
    layout(location = 1, component = 2) flat in uvec2 pick;
    layout(location = 2) in vec2 places[2];
    layout(location = 0) out vec4 color;
    void main() {
      color = matrix * places[pick.y];
      for (uint i = 0; i < pick.y; i++) {
        switch (i) { case 1: color.x += 1; case 2: continue; default: color[i & 3] *= 2; }
      }
      if (color.a < 0.5) discard;
      color += texture(textures[nonuniformEXT(pick.x)], places[0]);
      imageAtomicAdd(counts[1][pick.y], ivec2(gl_FragCoord), 1);
    }";

#[test]
fn reflects_resources_and_varyings() {
    let (function, interface) = read(&glsl(source::Stage::Fragment, FRAGMENT));
    let mut resources = interface.resources.clone();
    resources.sort_by_key(|r| r.binding);
    let resources: Vec<_> =
        resources.iter().map(|r| (r.set, r.kind, r.length, r.read, r.written)).collect();
    assert_eq!(
        resources,
        [
            (1, ResourceKind::CombinedImageSampler, ArrayLength::Runtime, true, false),
            (0, ResourceKind::StorageImage, ArrayLength::Fixed(6), true, true),
            (0, ResourceKind::UniformBuffer, ArrayLength::Fixed(1), false, false),
        ]
    );
    assert_eq!(interface.push_constant_bytes, Some(48));
    let mut inputs: Vec<_> =
        interface.inputs.iter().map(|io| (io.location, io.component)).collect();
    inputs.sort_unstable();
    assert_eq!(inputs, [(1, 2), (1, 3), (2, 0), (2, 1), (3, 0), (3, 1)]);
    let sample = function.insts.iter().find(|inst| inst.op == Op::ImageRead).unwrap();
    assert_eq!(sample.flags, Flags::NON_UNIFORM | Flags::NEEDS_QUADS | Flags::INVARIANT);
    assert_eq!(count(&function, Op::Discard), 1);
}

#[test]
fn specialises_sizes_and_branches() {
    let words = compute(
        "layout(local_size_x_id = 3) in;
         layout(constant_id = 7) const int count = -2;
         shared uint cells[count * count + 1];
         void main() { if (count > 0) { cells[v[0]] = 1; } }",
    );
    let (function, interface) = read(&words);
    assert_eq!((count(&function, Op::StoreShared), interface.shared_bytes), (0, 20));
    let request = Request { specialization: &[(7, 3), (3, 128)], ..Request::default() };
    let (function, interface) = read_with(&words, &request).unwrap();
    assert_eq!((count(&function, Op::StoreShared), interface.shared_bytes), (1, 40));
    assert_eq!(interface.workgroup_size, [128, 1, 1]);
}

#[test]
fn a_loop_carries_only_what_outlives_an_iteration() {
    let (function, _) = read(&compute(
        "void main() {
           uint limit = v[0];
           for (uint i = 0; i < limit; i++) { uint t = v[i]; t *= t; v[i] = t; }
         }",
    ));
    let header = function.values().find(|&at| function[at].op == Op::Loop).unwrap();
    assert_eq!(function.phis_after(header).count(), 1);
}

#[test]
fn uses_of_a_constant_array_share_one_table() {
    let (function, _) = read(&compute(
        "const uint primes[3] = uint[](2, 3, 5);
         void main() { v[0] = primes[v[1]] + primes[v[2]]; }",
    ));
    let tables: Vec<_> = function.locals.iter().map(|local| local.initial.as_deref()).collect();
    assert_eq!(tables, [Some(&[2, 0, 0, 0, 3, 0, 0, 0, 5, 0, 0, 0][..])]);
    assert_eq!(count(&function, Op::StoreLocal), 0);
}

#[test]
fn a_large_copy_stays_small() {
    let (function, _) = read(&compute(
        "uint a[2000], b[2000]; void main() { a[v[0]] = 1; b = a; v[0] = b[v[1]]; }",
    ));
    assert!(function.insts.len() < 60, "{function}");
}

#[test]
fn hlsl_keeps_textures_in_structures() {
    let text = "
        Texture2D albedo; SamplerState linear_filter;
        struct Material { Texture2D image; SamplerState filter; float gain; };
        float4 shade(Material m, float2 at) { return m.image.Sample(m.filter, at) * m.gain; }
        float4 main(float2 at : TEXCOORD) : SV_Target {
          Material m; m.image = albedo; m.filter = linear_filter; m.gain = 2;
          return shade(m, at);
        }";
    let (function, _) = read(&compile(Language::Hlsl, source::Stage::Fragment, text));
    assert_eq!([Op::ImageDescriptor, Op::SamplerDescriptor].map(|op| count(&function, op)), [1, 1]);
}

#[test]
fn a_value_dominates_past_an_arm_that_kills() {
    let body = "OpSelectionMerge %merge None; OpBranchConditional %c %kills %lives; \
        %kills = OpLabel; %b = OpGroupNonUniformElect %bool %subgroup; OpKill; \
        %lives = OpLabel; %x = OpGroupNonUniformElect %bool %subgroup; OpBranch %merge; \
        %merge = OpLabel; %y = OpGroupNonUniformAny %bool %subgroup %x; OpReturn";
    assert_eq!(count(&read(&module("Fragment", "", body)).0, Op::VoteAny), 1);
    let error = refusal(&module("Fragment", "", &body.replace("OpKill", "OpBranch %merge")));
    assert_eq!(error.cause, "an id is used where its definition does not dominate");
}

#[test]
fn an_error_names_the_line_the_instruction_and_the_cause() {
    let words = module("GLCompute", "", "OpLine %file 12 0; %x = OpFAdd %uint %one %one; OpReturn");
    let offset = words.len() - 7;
    let expected =
        format!("a.slang:12: the operands do not fit the operation (OpFAdd at word {offset})");
    assert_eq!(refusal(&words).to_string(), expected);
}

#[test]
fn refuses_with_the_cause() {
    use ErrorKind::{Invalid, Limit, Unsupported};
    let body = |text: &str| module("GLCompute", "", text);
    let nested = format!(
        "void main() {{ {} v[0] = 1; }}",
        (0..300).map(|i| format!("if (v[{i}] > 0) ")).collect::<String>()
    );
    let doubling: String =
        (1..40).map(|i| format!("void f{i}() {{ f{0}(); f{0}(); }}\n", i - 1)).collect();
    let whole = compute("void main() {}");
    let cases = [
        (vec![1, 2, 3, 4, 5], Invalid, "wrong magic number"),
        (whole[..whole.len() - 3].to_vec(), Invalid, "cut short"),
        (body("%r = OpFunctionCall %void %main; OpReturn"), Invalid, "recursively"),
        (body("OpBranch %a; %a = OpLabel; OpBranch %a"), Invalid, "cycle without an OpLoopMerge"),
        (
            body(
                "%s = OpSelect %uint %c %one %subgroup; \
                  OpSelectionMerge %end None; OpSwitch %s %a 1 %b; %a = OpLabel; OpBranch %both; \
                  %b = OpLabel; OpBranch %both; %both = OpLabel; \
                  %x = OpPhi %uint %one %a %subgroup %b; OpBranch %end; \
                  %end = OpLabel; %y = OpNot %uint %x; OpReturn",
            ),
            Invalid,
            "reached from several constructs",
        ),
        (
            module(
                "GLCompute",
                "OpMemberDecorate %s 0 Offset 6\n%s = OpTypeStruct %uint\n%p = OpTypePointer Uniform %s",
                "OpReturn",
            ),
            Invalid,
            "not a multiple",
        ),
        (body("OpKill"), Invalid, "only a fragment shader"),
        (
            body("OpBeginInvocationInterlockEXT; OpReturn"),
            Invalid,
            "an interlock needs a fragment shader",
        ),
        (body("OpIgnoreIntersectionNV; OpReturn"), Unsupported, "IntersectionNV is not supported"),
        (module("TaskNV", "", "OpReturn"), Unsupported, "TaskNV"),
        (compute("shared uint s[20000]; void main() { s[0] = 1; }"), Invalid, "80000 bytes"),
        (compute(&nested), Limit, "more than 256 deep"),
        (
            compute(&format!("void f0() {{}}\n{doubling}void main() {{ f39(); }}")),
            Limit,
            "calls inlined",
        ),
    ];
    for (words, kind, cause) in cases {
        let error = refusal(&words);
        assert!(error.kind == kind && error.cause.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn lists_the_entry_points_when_none_fits() {
    let words = compute("void main() {}");
    let request =
        Request { stage: Some(Stage::Vertex), entry_point: Some("vs"), ..Request::default() };
    assert_eq!(
        read_with(&words, &request).unwrap_err().cause,
        "there is no entry point named \"vs\" for the Vertex stage; the module has \"main\" (Compute)"
    );
}

#[test]
fn a_damaged_module_gives_an_error_or_valid_ir() {
    let original = glsl(source::Stage::Fragment, FRAGMENT);
    let (mut reader, mut builder) = (Reader::default(), Builder::default());
    let (mut function, mut interface) = Default::default();
    let mut outcomes = [0, 0];
    for (place, &word) in original.iter().enumerate() {
        for damage in
            [0, word.wrapping_add(1), word.wrapping_sub(1), word ^ 1 << 16, word ^ 8, u32::MAX]
        {
            let mut words = original.clone();
            words[place] = damage;
            let result = reader.read(
                &words,
                &Request::default(),
                &mut builder,
                &mut function,
                &mut interface,
            );
            if result.is_ok() {
                assert_eq!(verify(&function), Ok(()), "word {place} as {damage:#x}");
            }
            outcomes[usize::from(result.is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
}

#[test]
fn an_evaluation_input_that_is_no_array_is_of_the_patch() {
    let text =
        "layout(quads) in; layout(location = 3) patch in vec4 p; void main() { gl_Position = p; }";
    let words = glsl(source::Stage::TessellationEvaluation, text);
    let (decorate, patch) = (3 << 16 | 71, 15);
    let at = words.windows(3).position(|it| it[0] == decorate && it[2] == patch).unwrap();
    let undecorated = [&words[..at], &words[at + 3..]].concat();
    assert_eq!(read(&undecorated).0.insts, read(&words).0.insts);
}

#[test]
fn a_stride_is_checked_only_in_an_array_that_is_used() {
    let declarations = "OpDecorate %array ArrayStride 2\n%array = OpTypeArray %uint %one";
    read(&module("GLCompute", declarations, "OpReturn"));
    let used = module("GLCompute", declarations, "%x = OpUndef %array; OpReturn");
    assert!(refusal(&used).to_string().contains("stride"));
}
