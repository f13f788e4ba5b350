//! HLSL means what it does to Microsoft's compilers, or is refused.

use serde_json::{Value, json};

use crate::Folder;

fn results(declarations: &str, attributes: &str, body: &str, options: &str) -> Value {
    let folder = Folder::new();
    folder.write("a.comp.hlsl", shader(declarations, attributes, body));
    folder.ok(format!("run --json a.comp.hlsl {options}").trim_end()).buffer("o")
}

fn shader(declarations: &str, attributes: &str, body: &str) -> String {
    format!(
        "RWStructuredBuffer<int> o : register(u0);\n{declarations}
        {attributes} [numthreads(4, 1, 1)] void main(int i : SV_GroupIndex) {{ {body} }}"
    )
}

fn bindings(folder: &Folder, files: &str) -> Vec<u64> {
    let printed = folder.ok(&format!("compile --emit json {files}"));
    let first: Value =
        serde_json::Deserializer::from_str(&printed.out).into_iter().next().unwrap().unwrap();
    let sets = first["config"]["state"]["descriptor_sets"].as_array().cloned();
    let places = sets.map_or(first["config"]["layout"].to_string(), |sets| json!(sets).to_string());
    let numbers = places.split("\"binding\":").skip(1);
    numbers.map(|rest| rest.split([',', '}']).next().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_structured_buffer_has_no_padding() {
    let declarations = "struct V { float2 a; float3 b; float2x3 m; float c[2]; };
        StructuredBuffer<float3> s; StructuredBuffer<V> v;";
    let body = "o[0] = s[1].x; o[1] = v[0].b.z; o[2] = v[0].m[1][2]; o[3] = v[1].c[1];";
    let folder = Folder::new();
    folder.write("a.comp.hlsl", shader(declarations, "", body));
    folder.write("counted", Vec::from_iter((0..64u8).flat_map(|it| f32::from(it).to_le_bytes())));
    let run = "run --json a.comp.hlsl --buffer s=@counted --buffer v=@counted --buffer o=0,0,0,0";
    assert_eq!(folder.ok(run).buffer("o"), json!([3, 4, 10, 25]));
}

#[test]
fn an_open_brace_is_blamed_for_the_entry_point_that_it_hides() {
    let folder = Folder::new();
    folder.write("a.h", "\nfloat twice(float x) { return x * 2;\n");
    folder.write("a.comp.hlsl", shader("#include \"a.h\"", "", ""));
    folder.refuses(1, "stats a.comp.hlsl", "a.h:2: this `{` is never closed");
}

#[test]
fn each_register_class_has_its_own_resources() {
    let constant = "cbuffer C : register(b0) { int k; };";
    assert_eq!(results(constant, "", "o[i] *= k;", "--buffer o=1,2,3,4"), json!([0, 0, 0, 0]));
    assert_eq!(
        results(constant, "", "o[i] *= k;", "--buffer o=1,2,3,4 --buffer k=3"),
        json!([3, 6, 9, 12])
    );
    let unplaced = "StructuredBuffer<int> a; StructuredBuffer<int> b; int k;";
    let options = "--buffer a=1,2,3,4 --buffer b=10 --buffer k=100";
    assert_eq!(
        results(unplaced, "", "o[i] = a[i] + b[0] + k;", options),
        json!([111, 112, 113, 114])
    );
}

#[test]
fn registers_keep_their_numbers_unless_two_meet() {
    let folder = Folder::new();
    folder.write(
        "a.vert.hlsl",
        "cbuffer C : register(b0) { float4 p; }; float4 main() : SV_Position { return p; }",
    );
    let fragment = "Texture2D t : register(t1); SamplerState s : register(s2);
        float4 main() : SV_Target { return t.Sample(s, 0.5); }";
    assert_eq!(
        bindings(folder.write("a.frag.hlsl", fragment), "a.vert.hlsl a.frag.hlsl"),
        [0, 1, 2]
    );
    folder.write("a.frag.hlsl", fragment.replace("t1", "t0"));
    assert_eq!(bindings(&folder, "a.frag.hlsl"), [0, 2]);
    assert_eq!(bindings(&folder, "a.vert.hlsl a.frag.hlsl"), [0, 1000, 3002]);
    folder.write("a.frag.hlsl", format!("[[vk::binding(2)]] {fragment}"));
    assert_eq!(bindings(&folder, "a.frag.hlsl"), [2, 3002]);
}

#[test]
fn a_wave_size_is_followed() {
    for (sizes, lanes) in [("32", 32), ("64", 64), ("64, 128", 64)] {
        let attribute = format!("[WaveSize({sizes})]");
        for attribute in [attribute.to_lowercase(), attribute] {
            let counts = results("", &attribute, "o[i] = WaveGetLaneCount();", "--wave 64");
            assert_eq!(counts[0], lanes);
        }
    }
}

#[test]
fn remainders_and_prefixes_are_hlsls() {
    let options = "--buffer o=-7,7,-1,5";
    assert_eq!(results("", "", "o[i] %= 3;", options), json!([-1, 1, -1, 2]));
    assert_eq!(
        results("", "", "o[i] = fmod(o[i] + 0.5, 3.0) * 2;", options),
        json!([-1, 3, -1, 5])
    );
    let constants =
        "static const int n = 7 % 4; static const float a = -7.5; static int t[n][5 % 3];";
    assert_eq!(results(constants, "", "o[i] = a % 2 * 2 + n;", ""), json!([0, 0, 0, 0]));
    let body = "const int k = 7.5 % 2.0; switch (i) { case 0: o[int(7.0 % 4)] = k + 9.5f % 4; }";
    assert_eq!(results("", "", body, "--length 4"), json!([0, 0, 0, 2]));
    assert_eq!(results("", "", "o[i] = WavePrefixSum(o[i]);", options), json!([0, -7, 0, -1]));
}

#[test]
fn intrinsics_are_hlsls() {
    let body =
        "o[0] = fmod(-7.0, 4.0); o[1] = lit(1, o[1], 3).z + 0.5; o[2] = ldexp(3.0, o[2] * 1.0);
        o[3] = lit(-1, 2, 3).z;";
    assert_eq!(
        results("", "", &format!("if (i == 0) {{ {body} }}"), "--buffer o=0,2,3,9"),
        json!([-3, 8, 24, 0])
    );
}

#[test]
fn a_constant_of_any_type_fills_a_matrix() {
    let names = "typedef float2x2 M; static const int n = 3; float2x2 f(float2x2 m) { return m; }";
    let body = "float2x2 m[4] = {(float2x2)0, (M)-2, f((float2x2)(n + 1)), float2x2(true)};
        o[i] = m[i][0][1];";
    assert_eq!(results(names, "", body, ""), json!([0, -2, 4, 1]));
}

#[test]
fn a_scalar_fills_a_vector_or_a_matrix_at_run_time() {
    let body =
        "float4x4 whole = float4x4(1.xxxx, 2.xxxx, float4(3, 4, 5, 6), 0.xxxx); int k = o[i];
        float3x3 cut = (float3x3)whole;
        float3x3 m[4] = {(float3x3)o[i], (float3x3)-(k + 0.5) * 2, float3x3(k), cut};
        o[i] = m[i][2][1];";
    assert_eq!(results("", "", body, "--buffer o=7,8,9,0"), json!([7, -17, 9, 4]));
    assert_eq!(results("", "", "float2x2 m = o[i] + 1; o[i] = m[0][1];", ""), json!([1, 1, 1, 1]));
    let folder = Folder::new();
    folder.write(
        "a.hlsl",
        "RWByteAddressBuffer o; [numthreads(1, 1, 1)] void main() { o.Store2(4, 9); }",
    );
    assert_eq!(folder.ok("run --json a.hlsl --length 4").buffer("o"), json!([0, 9, 9, 0]));
}

#[test]
fn a_members_offset_is_followed() {
    let block = "struct P { [[vk::offset(4)]] int a; int b; [[vk::offset(20)]] int c; }; [[vk::push_constant]] P p;";
    let body = "o[i] = int4(p.a, p.b, p.c, 0)[i];";
    assert_eq!(results(block, "", body, "--buffer push=10,11,12,13,14,15"), json!([11, 12, 15, 0]));
}

#[test]
fn what_must_be_constant_stays_so() {
    let names = "static const float2x2 r = {1, 2, 3, 4}; static int t[int(fmod(7.0, 4.0))];
        int f(int k = 7 % 4, float2x2 m = r) { return k + m[1][0]; }";
    assert_eq!(results(names, "", "t[2] = f(); o[i] = t[2];", ""), json!([6, 6, 6, 6]));
}

#[test]
fn only_mul_is_the_product_of_matrices() {
    let matrices =
        "static const float2x2 a = {1, 2, 3, 4}, b = {5, 6, 7, 8}; int mul(int x) { return x; }";
    let product = "o[i] = mul(mul(a, b) * 2, float2(1, 0))[i & 1];";
    assert_eq!(results(matrices, "", product, ""), json!([38, 86, 38, 86]));
    let folder = Folder::new();
    for body in [
        "o[i] = (a * b)[0][0];",
        "o[i] = (a * b * 2 * 2)[0][0];",
        "typedef float2x2 M; const row_major M c = {1, 2, 3, 4}; o[i] = (c * c)[0][0];",
        "float2x2 m = a * float(o[i]); m *= m; o[i] = m[0][0];",
        "o[i] = (float2x2(1, 2, 3, 4) * float2x2(1, 2, 3, 4))[0][0];",
    ] {
        folder.write("a.comp.hlsl", shader(matrices, "", body));
        folder.refuses(1, "compile a.comp.hlsl", "a.comp.hlsl:3: glslang would misread `*`");
    }
}

#[test]
fn each_stage_has_its_own_loose_uniforms() {
    let folder = Folder::new();
    folder.write("a.vert.hlsl", "float4 p; float4 main() : SV_Position { return p; }");
    folder.write("a.frag.hlsl", "float4 c; float4 main() : SV_Target { return c; }");
    assert_eq!(bindings(&folder, "a.vert.hlsl a.frag.hlsl"), [0, 1]);
}

#[test]
fn what_glslang_would_misread_is_refused() {
    let folder = Folder::new();
    let functions = "bool bump() { o[1] += 1; return true; } bool sets(out int x) { x = 1; return true; } \
        bool is_odd(int x) { int y = x; y &= 1; return y != 0; }";
    for body in [
        "if (i > 9 && bump()) o[2] = 1;",
        "int x; o[0] = i == 0 || sets(x);",
        "o[0] = i > 1 ? i++ : 0;",
        "int maxTemp = 0, param = 0; o[0] = i > 1 ? maxTemp++ : 0;",
        "int param = 0; o[0] = i > 1 && param++ > 0;",
        "bool b = false; o[0] = i > 1 && (b = true);",
    ] {
        folder.write("a.comp.hlsl", shader(functions, "", body));
        folder.refuses(
            1,
            "compile a.comp.hlsl",
            "a.comp.hlsl:3: an operand of `&&`, `||` or `?:` has a side effect",
        );
    }
    let pure = "o[i] = i++ > 0 && is_odd(i) ? 5 : 6;";
    assert_eq!(
        results(functions, "", &pure.replace("o[i] =", "int at = i; o[at] ="), ""),
        json!([6, 6, 5, 6])
    );

    folder.write(
        "a.frag.hlsl",
        "\nfloat4 main(uint rate : SV_ShadingRate) : SV_Target { return rate; }",
    );
    folder.refuses(
        1,
        "compile a.frag.hlsl",
        "a.frag.hlsl:2: glslang would misread `SV_ShadingRate`",
    );
    let buffer = "struct S { [[vk::offset(16)]] int x; }; ConstantBuffer<S> s;";
    folder.write("a.comp.hlsl", shader(buffer, "", "o[i] = s.x;"));
    folder.refuses(1, "compile a.comp.hlsl", "glslang would misread `vk::offset`");
}

#[test]
fn casts_reach_the_16_bit_types() {
    let body = "float16_t h = float16_t(i + 2047) * (float16_t)2; int16_t t = int16_t(h);
        o[i] = (int)t + (int)(uint16_t)(i * 30000.0 - i / 3 * 65536.0) + (int)(float16_t)(i > 1);";
    assert_eq!(results("", "", body, "--16bit-types"), json!([4094, 34096, 64097, 28565]));
}
