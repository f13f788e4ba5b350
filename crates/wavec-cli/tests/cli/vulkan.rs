//! `wavec vulkan`, with real programs and the system's loader.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::{Folder, Printed, has_tool};

fn has_vkcube() -> bool {
    has_tool("sh", &["-c", "command -v vkcube && command -v Xvfb"])
}

/// `script` runs in a shell, on the driver and with an X server.
fn on_x11(folder: &Folder, options: &str, script: &str) -> Printed {
    // Not `xvfb-run`, whose choice of a display and clean-up race with the server. This way the
    // server picks a free display, and names it when it is ready.
    let mut xvfb = Command::new("Xvfb");
    xvfb.args(["-displayfd", "1", "-noreset", "-nolisten", "tcp"]).stdout(Stdio::piped());
    let mut server = xvfb.spawn().unwrap();
    let display = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let mut command = folder.command(&format!("vulkan {options} -- sh -c"));
    let output = command.arg(script).env("DISPLAY", format!(":{display}")).output();
    // Asked to end, the server removes its socket.
    Command::new("sh").args(["-c", &format!("kill {}", server.id())]).status().unwrap();
    server.wait().unwrap();
    output.unwrap().into()
}

#[test]
fn the_status_of_the_program_is_passed_on() {
    let folder = Folder::new();
    folder.write("fail", "exit 42").write("crash", "kill -KILL $$");
    folder.ok("vulkan -- true");
    folder.exits(42, "vulkan -- sh fail");
    folder.exits(137, "vulkan -- sh crash");
    folder.refuses(1, "vulkan -- ./absent", "cannot run ./absent");
}

#[test]
fn the_program_sees_only_the_chosen_gpu() {
    if has_tool("sh", &["-c", "command -v vulkaninfo"]) {
        let summary = Folder::new().ok("vulkan --gpu rx7900xtx -- vulkaninfo --summary").out;
        let names = Vec::from_iter(summary.lines().filter(|line| line.contains("deviceName")));
        assert!(matches!(names[..], [name] if name.contains("wavec gfx1100")), "{summary}");
    }
}

#[test]
fn the_costs_of_a_program_that_crashes_are_written_and_can_be_compared() {
    if !has_vkcube() {
        return;
    }
    let folder = Folder::new();
    let options = "--gpu steamdeck --stats costs.json --report costs.html";
    let printed = on_x11(&folder, options, "vkcube --c 2 --validate && kill -KILL $$");
    assert_eq!(printed.status, Some(137), "{}{}", printed.out, printed.err);
    assert!(!printed.out.contains("VUID"), "{}", printed.out);

    let line: serde_json::Value = serde_json::from_slice(&folder.read("costs.json")).unwrap();
    let count = |name: &str| line["executed"][name].as_u64().unwrap();
    assert!(count("waves") > 1000 && count("instructions") > 10 * count("waves"), "{line}");
    assert!(String::from_utf8(folder.read("costs.html")).unwrap().contains("image_sample"));
    folder.ok("diff costs.json costs.json --fail-above 0%");
}

#[test]
fn a_budget_and_a_fault_fail_the_run() {
    if !has_vkcube() {
        return;
    }
    let folder = Folder::new();
    let printed = on_x11(&folder, "--max-vgprs 4", "vkcube --c 1");
    assert!(printed.status == Some(1) && printed.err.contains("VGPRs"), "{}", printed.err);
    let printed = on_x11(&folder, "--max-steps 5", "vkcube --c 3");
    let all = printed.out + &printed.err;
    assert!(printed.status != Some(0) && all.contains("the device is lost: pipeline 1"), "{all}");
}

#[test]
fn a_program_is_profiled_over_all_its_frames() {
    if !has_vkcube() {
        return;
    }
    let folder = Folder::new();
    let printed =
        on_x11(&folder, "--profile --stats costs.json --report report.html", "vkcube --c 3");
    assert_eq!(printed.status, Some(0), "{}{}", printed.out, printed.err);
    let line: serde_json::Value = serde_json::from_slice(&folder.read("costs.json")).unwrap();
    let shaders = line["shaders"].as_array().unwrap();
    let sum = |name: &str| shaders.iter().map(|shader| shader[name].as_u64().unwrap()).sum::<u64>();
    assert_eq!(
        [sum("waves"), sum("executed")],
        ["waves", "instructions"].map(|name| line["executed"][name].as_u64().unwrap())
    );
    assert!(folder.ok("diff costs.json costs.json").out.contains("cycles"));
    let script = r##"
        location.hash = "#1";
        show();
        seen.panels = texts(".profile h2");
        seen.costliest = texts(".profile code")[0].split(" ")[0];
        seen.sample = named(".code .row", "image_sample").children[2].textContent !== "";"##;
    if let Some(seen) = crate::report::browse(&folder, "report.html", script) {
        assert_eq!(
            seen,
            serde_json::json!({"panels": ["Profile", "Cost of each pixel"], "costliest": "s_waitcnt", "sample": true})
        );
    }
}
