//! `wavec report`: its figures, and the page in Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Folder, STORE, has_tool, tool_output};

/// The details of the first shader in `report.html`.
pub fn details(folder: &Folder) -> Value {
    let page = String::from_utf8(folder.read("report.html")).unwrap();
    let text = page.split_once("id=\"shader0\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(text).unwrap()
}

/// What `script`, which uses the page as a reader would, leaves in `seen`. `None` without Chromium.
pub fn browse(folder: &Folder, page: &str, script: &str) -> Option<Value> {
    has_tool("chromium", &["--version"]).then_some(())?;
    let probe = format!(
        r#"<script>
        const all = (selector) => [...document.querySelectorAll(selector)];
        const texts = (selector) => all(selector).map((node) => node.textContent);
        const named = (selector, text) => all(selector).find((node) => node.textContent.includes(text));
        const seen = {{}};
        addEventListener("load", () => {{
            try {{ {script} }} catch (error) {{ seen.error = error.stack; }}
            document.documentElement.textContent = "SEEN" + JSON.stringify(seen) + "SEEN";
        }});
        </script>"#
    );
    folder.write("probe.html", [folder.read(page), probe.into_bytes()].concat());
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
    ]);
    chromium.arg(format!("--user-data-dir={}", folder.path("profile").display()));
    let dom = tool_output(chromium.arg("--dump-dom").arg(folder.path("probe.html")));
    let dom = String::from_utf8(dom).unwrap();
    let text = dom.split("SEEN").nth(1).unwrap().replace("&lt;", "<").replace("&gt;", ">");
    Some(serde_json::from_str(&text).unwrap())
}

/// Line 7 loads twelve values, which the loop in the second arm of a divergent `if` needs.
const ARMS: &str = "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { vec4 v[]; };
layout(push_constant) uniform P { int n; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    vec4 a = v[i], b = v[i + 100], c = v[i + 200];
    v[i] = vec4(0);
    if (i < 9) {
        v[i + 300] = v[i + 400] * v[i + 500];
    } else {
        for (int k = 0; k < n; k++)
            v[k] = fma(v[i + k], a, b) * c;
    }
}";

#[test]
fn registers_are_live_along_the_paths_of_a_lane() {
    let folder = Folder::new();
    let printed = folder.write("a.comp", ARMS).ok("report a.comp");
    for name in ["a", "b", "c"] {
        assert!(
            printed.out.contains(&format!("    4 in `{name}`, a.comp:7: vec4 a")),
            "{}",
            printed.out
        );
    }
    let shader = &details(&folder);
    let rows = shader["code"].as_array().unwrap();
    let of_line = |line: u32| rows.iter().filter(move |row| row[3] == json!([0, line]));
    let vgprs = |row: &Value| row[6][0].as_u64().unwrap();
    // The first arm is free of the twelve, and the second holds them throughout.
    assert!(of_line(10).map(vgprs).max().unwrap() < 12);
    assert!(of_line(13).map(vgprs).max().unwrap() >= 16);
    assert_eq!(vgprs(rows.last().unwrap()), 0);
    assert!(vgprs(&rows[0]) <= 2);
    assert!(
        of_line(9).any(|row| row[7] == "divergent") && of_line(12).any(|row| row[7] == "uniform")
    );
    assert!(of_line(12).all(|row| row[7] != "divergent"));
    assert_eq!(shader["gpus"].as_array().unwrap().len(), 10);

    // Without source lines, the names remain.
    folder.write("a.spv", crate::spirv(wavec::Stage::Compute, ARMS)).ok("report a.spv");
    let holders = &details(&folder)["peaks"][0]["holders"];
    assert_eq!(holders[0]["registers"].as_array().unwrap().len(), 4);
}

#[test]
fn the_advice_names_what_limits_occupancy() {
    let folder = Folder::new();
    let shared = "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { uint b[]; };
        shared uint s[2048];
        void main() { s[b[gl_LocalInvocationIndex]] = 1; barrier(); b[0] = s[b[1]]; }";
    folder.write("a.comp", shared).write("b.comp", STORE);
    let advice = "4 of 16 waves per SIMD; limited by LDS: shed 1024 bytes of LDS to reach 5";
    assert!(folder.ok("report a.comp").out.contains(advice));
    assert!(
        folder
            .ok("report b.comp")
            .out
            .contains("16 of 16 waves per SIMD; the hardware holds no more")
    );
}

#[test]
fn a_failed_report_keeps_the_old_page() {
    let folder = Folder::new();
    folder.write("a.comp", "#version 450\nx").write("report.html", "old");
    folder.refuses(1, "report a.comp", "error: a.comp");
    assert_eq!(folder.read("report.html"), b"old");
}

const PROBE: &str = r#"
seen.names = texts("td a");
seen.failures = texts(".failure b");
named("th", "Instructions").click();
seen.sorted = texts("td a");
location.hash = named("td a", "<img").hash;
show();
seen.title = texts("h1");
seen.source = texts(".source code").at(-1);
named(".source .row", "v[i + 300]").click();
seen.codeLines = [...new Set(texts(".code .chosen > :nth-child(4)"))];
all(".code .row").find((row) => row.children[3].textContent === "13").click();
seen.sourceLines = texts(".source .chosen > :nth-child(4)");
seen.holder = texts(".holder .place")[0];
seen.pictures = [all(".plot .vgprs").length, all(".flow .block.chosen").length, all(".flow .uniform").length > 0];
seen.injected = all("img").length + (window.injected ?? 0);
"#;

#[cfg(unix)]
#[test]
fn the_page_links_source_and_code_and_keeps_text_as_text() {
    let folder = Folder::new();
    let (name, comment) =
        ("z<img src=x onerror=injected=1>", "// </script><script>injected=1</script><!--");
    folder.write(format!("s/{name}.comp"), format!("{ARMS}\n{comment}\n"));
    folder.write("s/a.comp", STORE).write("s/broken.comp", "#version 450\n<img>");
    folder.refuses(1, "report s -o out/page.html", "broken.comp:2");
    let page = String::from_utf8(folder.read("out/page.html")).unwrap();
    assert!(!page.contains("<img") && !page.contains("<link") && !page.contains("<script src"));
    let Some(seen) = browse(&folder, "out/page.html", PROBE) else { return };
    let expected = json!({
        "names": ["a", name], "failures": ["broken"], "sorted": [name, "a"], "title": [name],
        "source": comment, "codeLines": ["10"], "sourceLines": ["13"],
        "holder": format!("{name}.comp:7"),
        "pictures": [1, 1, true], "injected": 0,
    });
    assert_eq!(seen, expected);
}

#[cfg(unix)]
#[test]
fn an_index_of_two_thousand_shaders_sorts_filters_and_opens() {
    let folder = Folder::new();
    let small = crate::spirv(wavec::Stage::Compute, STORE);
    (0..999).for_each(|number| _ = folder.write(format!("s/{number}.comp.spv"), &small));
    folder
        .write("s/tracer.comp", crate::blame::TRACER)
        .ok("report s --gpu gfx900,gfx1030 -D DEPTH=512");
    let script = r#"
        seen.rows = [all("tbody tr").length, texts("tfoot")[0]];
        while (!all("tfoot")[0].hidden) all("tfoot button")[0].click();
        seen.rows.push(all("tbody tr").length);
        named("th", "Scratch").click();
        const column = texts("th").indexOf("Scratch");
        seen.largest = all("tbody tr").slice(0, 3).map((row) => [0, column].map((at) => row.cells[at].textContent));
        seen.hasSpills = texts("th").includes("Spilled VGPRs");
        const filter = document.querySelector("input");
        filter.value = "tracer";
        filter.dispatchEvent(new Event("input"));
        seen.filtered = all("tbody tr").length;
        location.hash = named("td a", "tracer").hash;
        show();
        named(".tab", "Scratch").click();
        seen.array = [texts(".holder .meter")[0], texts(".holder .variable")[0], texts(".holder .chain")[0]];
        all(".holder .chain .link")[0].click();
        seen.caller = texts(".source .chosen > :nth-child(4)");"#;
    let Some(seen) = browse(&folder, "report.html", script) else { return };
    let expected = json!({
        "rows": [200, "1800 more", 2000], "hasSpills": true, "filtered": 2,
        "largest": [["tracer", "131072"], ["tracer", "131072"], ["0", "0"]],
        "array": ["2048", "stack", "in trace() at tracer.comp:21"], "caller": ["21"],
    });
    assert_eq!(seen, expected);
}
