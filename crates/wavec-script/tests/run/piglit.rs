//! What a `.shader_test` script reports when it does not pass.

use std::path::Path;

use wavec::Options;
use wavec_script::{Status, run_text};

const GREEN: &str = "void main() { gl_FragColor = vec4(0, 1, 0, 1); }";

#[track_caller]
fn check(fragment: &str, command: &str, status: Status, message: &str) {
    let text = format!(
        "[require]\nGLSL >= 1.10\nSIZE 2 2\n[vertex shader]\n\
         uniform float scale; void main() {{ gl_Position = gl_Vertex + scale; }}\n\
         [fragment shader]\n{fragment}\n[test]\ndraw rect -1 -1 2 2\n{command}\n"
    );
    let report = run_text(&text, Path::new("a.shader_test"), &Options::default());
    assert!(report.status == status && report.message.contains(message), "{}", report.message);
}

#[test]
fn a_command_that_fails_is_named_by_its_line() {
    check(GREEN, "probe all rgba 0 1 0 1", Status::Pass, "");
    check(GREEN, "probe all rgba 1 0 0 1", Status::Fail, "line 10: pixel (0, 0) is 0 1 0 1");
    check(GREEN, "link error", Status::Fail, "line 10: the shaders link");
    check(GREEN, "dance", Status::Error, "line 10");
}

#[test]
fn errors_in_glsl_have_the_lines_and_names_of_the_script() {
    check("void main() { gl_FragColor = 1.0; }", "", Status::Error, "line 7: fragment shader");
    check("void main() { gl_FogFragCoord = 0.0; }", "", Status::Error, "gl_FogFragCoord");
}

#[test]
fn stages_that_disagree_do_not_link() {
    let reads = |declaration| format!("{declaration} void main() {{ gl_FragColor = scale; }}");
    check(&reads("uniform vec4 scale;"), "", Status::Error, "`scale` has another type");
    check(&reads("varying vec4 scale;"), "", Status::Error, "`scale` is not an output");
}
