//! Shaders that are long, or never end.

use serde_json::json;

use crate::Folder;

fn compute(invocations: u32, body: &str) -> String {
    format!(
        "#version 450\nlayout(local_size_x = {invocations}) in;
        layout(binding = 0) coherent volatile buffer Data {{ uint data[]; }};\n{body}"
    )
}

#[test]
fn the_step_budget_is_a_waves() {
    let folder = Folder::new();
    let body = "void main() {
        uint x = gl_LocalInvocationIndex, trips = data[0];
        for (uint i = 0; i < trips; i++) x = x * x + i;
        barrier();
        atomicAdd(data[1], 1);
        data[2] = x;
    }";
    folder.write("a.comp", compute(1024, body));
    let run = "run --json a.comp --length 3 --max-steps 5000";
    assert_eq!(folder.ok(&format!("{run} --groups 40 --buffer 0=200")).buffer("data")[1], 40960);
    let printed = folder.exits(1, &format!("{run} --buffer 0=2000"));
    assert!(printed.out.contains("the step budget of 5000 is spent"), "{}", printed.out);
}

#[test]
fn a_wave_that_never_ends_is_stopped() {
    let folder = Folder::new();
    for step in ["", "barrier();"] {
        let body =
            format!("void main() {{ while (data[gl_LocalInvocationIndex] == 0) {{ {step} }} }}");
        folder.write("a.comp", compute(1024, &body));
        let run = "run a.comp --groups 65535,65535 --length 1024 --max-steps 500000";
        folder.refuses(1, run, "a.comp:4");
        folder.refuses(1, run, "a loop may never end");
    }
}

#[test]
fn a_long_chain_of_else_ifs_takes_the_right_arm() {
    let folder = Folder::new();
    let chain = |arm: &dyn Fn(u32) -> String| {
        (0..700).map(|k| format!("if (x <= {k}) {{ {} }} else ", arm(k))).collect::<String>()
    };
    let nested = |k| format!("if (x > 999) y = 0; else if (x == {k}) y = {k} * 3;");
    for function in [
        format!("uint y; {} y = 5; return y;", chain(&|k| format!("y = {k} * 3;"))),
        format!("uint y = 5; {} {{}} return y;", chain(&nested)),
        format!("{} return 5;", chain(&|k| format!("return {k} * 3;"))),
        format!("{} {{}} return 5;", chain(&|k| format!("return {k} * 3;"))),
        format!(
            "uint y; {} y = x == 700 ? 5 : x * 3; return y;",
            "if (never()) y = 1; else ".repeat(700)
        ),
    ] {
        let function =
            format!("bool never() {{ return false; }}\nuint pick(uint x) {{ {function} }}");
        let main = "void main() { uint i = gl_LocalInvocationIndex; data[i] = pick(data[i]); }";
        folder.write("a.comp", compute(6, &format!("{function}\n{main}")));
        let printed = folder.ok("run --json --verify a.comp --buffer data=0,31,34,400,699,700");
        assert_eq!(printed.buffer("data"), json!([0, 93, 102, 1200, 2097, 5]));
    }
}
