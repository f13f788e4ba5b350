//! `stats --watch`. Each step waits for the line that it expects, however long that takes.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::process::Child;

use crate::Folder;

const SHADER: &str = "#version 450
#include \"../common/work.h\"
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float x[]; };
void main() { x[gl_LocalInvocationIndex] = WORK(x[gl_LocalInvocationIndex]); }
";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn each_save_shows_what_it_changed() {
    let folder = Folder::new();
    folder.write("shaders/a.comp", SHADER).write("shaders/other.comp", crate::STORE);
    folder.write("common/work.h", "#define WORK(x) (x + 1)\n");
    let (reader, writer) = io::pipe().unwrap();
    let mut command = folder.command("stats --watch shaders");
    let _running =
        Running(command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap());
    drop(command);
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    let mut expect = |start: &str| {
        let mut own =
            lines.by_ref().inspect(|line| assert!(!line.starts_with("other for"), "{line}"));
        own.find(|line| line.starts_with(start)).unwrap()
    };
    // In one step, and with a size of its own, so that neither a half nor a coarse clock matters.
    let save = |name: &str, text: &str| {
        fs::rename(folder.write("draft", text).path("draft"), folder.path(name)).unwrap();
    };
    expect("watching");

    save("common/work.h", "#define WORK(x) (sqrt(x) + 1)\n");
    assert!(expect("a for gfx1030: comp: instrs").contains("(+1), bytes"));
    save("common/work.h", "#define WORK(x) (x + absent_name)\n");
    assert!(expect("error: ").contains("absent_name"));
    save("common/work.h", "#define WORK(x) (sqrt(x) + 2.0)\n");
    assert_eq!(expect("a for"), "a for gfx1030: comp: no change");
    save("shaders/b.comp", SHADER);
    assert!(expect("b for").starts_with("b for gfx1030: comp: wave 64, instrs "));
    fs::remove_file(folder.path("shaders/b.comp")).unwrap();
    assert_eq!(expect("b"), "b: gone");

    folder.refuses(2, "stats --watch -", "cannot be watched");
}
