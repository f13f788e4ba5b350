//! Shaders and requests that go wrong.

use std::process::Command;
use std::{env, str};

use ash::vk;

use crate::{ADD, client};

/// Runs a test again in a process of its own, and gives its standard error. There it is `None`.
fn errors_of(test: &str, settings: &[(&str, &str)]) -> Option<String> {
    const INSIDE: &str = "WAVEC_TEST_INSIDE";
    if env::var_os(INSIDE).is_some() {
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test]).env(INSIDE, "1").envs(settings.iter().copied());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Some(str::from_utf8(&output.stderr).unwrap().to_owned())
}

#[test]
fn a_wild_pointer_is_named_by_its_line_and_loses_the_device() {
    let text = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Word { uint value; };
        layout(binding = 0) buffer Pointers { Word pointer; };
        void main() { pointer.value = 1; }";
    if let Some(errors) =
        errors_of("faults::a_wild_pointer_is_named_by_its_line_and_loses_the_device", &[])
    {
        let is_named = ["pipeline 1", "test.glsl:5", "0x10"].map(|part| errors.contains(part));
        return assert_eq!(is_named, [true; 3], "{errors}");
    }
    unsafe {
        let client = client();
        client.storage(0, &[16, 0]);
        let lost = Err(vk::Result::ERROR_DEVICE_LOST);
        assert_eq!(client.dispatch(client.compute(text), 1), lost);
        assert_eq!(client.device.device_wait_idle(), lost);
    }
}

#[test]
fn an_endless_shader_is_stopped() {
    let text = "
        layout(binding = 0) buffer Words { uint word; };
        void main() { while (word != 1) word += 2; }";
    let settings = [("WAVEC_MAX_STEPS", "100000")];
    if let Some(errors) = errors_of("faults::an_endless_shader_is_stopped", &settings) {
        return assert!(errors.contains("the step budget of 100000 is spent"), "{errors}");
    }
    unsafe {
        let client = client();
        client.storage(0, &[0]);
        assert_eq!(client.dispatch(client.compute(text), 1), Err(vk::Result::ERROR_DEVICE_LOST));
    }
}

#[test]
fn too_much_memory_and_a_broken_module_are_errors_that_leave_the_device_working() {
    unsafe {
        let client = client();
        for size in [1 << 40, u64::MAX] {
            assert_eq!(client.allocate(size), Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
        }
        let mut info = client.compute_info(ADD);
        info.stage = info.stage.name(c"absent");
        assert!(client.device.create_compute_pipelines(Default::default(), &[info], None).is_err());

        let words = client.storage(0, &[0; 64]);
        client.dispatch(client.compute(ADD), 1).unwrap();
        assert_eq!(words.words(), Vec::from_iter(0..64));
    }
}
