//! `wavec run`.

use serde_json::json;

use crate::{Folder, STORE};

/// The width of a PNG file, and its pixels.
pub fn picture(folder: &Folder, name: &str) -> (usize, Vec<[u8; 4]>) {
    let mut reader =
        png::Decoder::new(std::io::Cursor::new(folder.read(name))).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    (frame.width as usize, bytes.as_chunks().0.to_vec())
}

#[test]
fn the_readme_example_prints_the_squares() {
    let folder = Folder::with_examples();
    let squares: Vec<u32> = (1..=64).map(|n| n * n).collect();
    for wave in [32, 64] {
        let printed =
            folder.ok(&format!("run --json --verify --wave {wave} examples/prefix_sum.comp"));
        assert_eq!(printed.buffer("totals"), json!(squares));
    }
    let text = folder.ok("run examples/prefix_sum.comp").out;
    assert!(
        text.starts_with("totals:\n  [ 0]    1    4    9   16   25   36   49   64\n  [ 8]   81"),
        "{text}"
    );
}

#[test]
fn buffers_are_filled_from_the_command_line() {
    let folder = Folder::with_examples();
    let printed = folder.ok("run --json examples/saxpy.comp --buffer push=0.5 --buffer x=1,3,inf --buffer 0:1=10.25,-20 --length 4");
    assert_eq!(
        printed.buffer("y").as_array().unwrap()[..3],
        [json!(10.75), json!(-18.5), json!("inf")]
    );
    folder.refuses(1, "run examples/saxpy.comp --buffer z=1", "no buffer `z`");
    folder.refuses(1, "run examples/saxpy.comp --buffer x=one", "`one` is no value of type float");
    folder.refuses(1, "run examples/saxpy.comp --groups 65535,65535", "limit of 256 MiB");

    folder.write("a.comp", STORE).write("a.txt", STORE);
    assert_eq!(folder.ok("run --json a.txt --stage comp").buffer("result"), json!([7, 7, 7, 7]));
    assert_eq!(
        folder.ok("run --json a.comp --groups 2 -DVALUE=-3").buffer("result"),
        json!(vec![-3; 8])
    );
    assert_eq!(folder.ok("run --json a.comp --length 5").buffer("result"), json!([7, 7, 7, 7, 0]));
}

#[test]
fn a_block_of_mixed_types_takes_words() {
    let folder = Folder::new();
    let block =
        "layout(binding = 1) uniform Mixed { int n; float f; };\n#define VALUE int(float(n) * f)";
    folder.write("a.comp", STORE.replacen('\n', &format!("\n{block}\n"), 1));
    assert_eq!(folder.ok("run --json a.comp --buffer Mixed=-4,2.5").buffer("result")[0], -10);
}

#[test]
fn scripts_each_get_a_status() {
    let folder = Folder::with_examples();
    let good = String::from_utf8(folder.read("examples/histogram.amber")).unwrap();
    folder
        .write("s/a.amber", good.replace("EQ 1 8", "EQ 1 9"))
        .write("s/b.amber", "#!amber\nNONSENSE");
    folder.write("s/c/D.AMBER", &good).write("s/notes.txt", "");
    let printed = folder.exits(1, "run --json s missing.amber");
    assert_eq!(printed.field("status"), ["fail", "error", "pass", "error"]);
    assert!(printed.field("script")[2].ends_with("D.AMBER"));
    assert!(printed.field("message")[1].contains("line 2"));
    assert!(printed.err.ends_with("1 pass, 1 fail, 2 error, 0 unsupported\n"), "{}", printed.err);
    assert_eq!(folder.ok("run --json examples").field("status"), ["pass", "pass"]);
}

#[test]
fn a_script_prints_buffers_on_request() {
    let folder = Folder::with_examples();
    assert_eq!(folder.ok("run examples/histogram.amber").out, "pass  examples/histogram.amber\n");
    let printed = folder.ok("run --json --print=counts examples/histogram.amber");
    assert_eq!(printed.json()[0]["buffers"], json!({"counts": [1, 8, 28, 56, 70, 56, 28, 8, 1]}));
    assert!(folder.ok("run --print examples/histogram.amber").out.contains("numbers:\n"));
    assert!(
        folder
            .exits(1, "run --print=count examples/histogram.amber")
            .err
            .contains("only: numbers, counts")
    );
}

#[test]
fn a_vertex_and_a_fragment_shader_give_a_picture() {
    let folder = Folder::with_examples();
    folder.ok("run examples/triangle.vert examples/triangle.frag --size 45x15 --image out.png");
    let (width, pixels) = picture(&folder, "out.png");
    assert_eq!((width, pixels.len(), pixels[0]), (45, 45 * 15, [0, 0, 0, 255]));
    // Two thirds of the way down the middle, the corners weigh the same.
    assert_eq!(pixels[9 * width + 22], [85, 85, 85, 255]);
}

#[test]
fn a_lone_fragment_shader_covers_the_picture() {
    let folder = Folder::with_examples();
    folder.ok("run examples/mandelbrot.frag --image out.png");
    let (width, pixels) = picture(&folder, "out.png");
    // 0 is in the set. The corner escapes in two steps: 255 * (0.5 + 0.5 * cos(3.4, 4.0, 4.4)).
    assert_eq!((pixels[128 * width + 201], pixels[0]), ([0, 0, 0, 255], [4, 44, 88, 255]));
    assert!(folder.ok("run examples/mandelbrot.frag --size 2x2").err.contains("`--image FILE`"));
    // Its colour input gets the place in the picture.
    folder.ok("run examples/triangle.frag --size 2x1 --image out.png");
    assert_eq!(picture(&folder, "out.png").1, [[64, 128, 0, 255], [191, 128, 0, 255]]);
}

#[test]
fn scripts_and_compute_shaders_give_pictures_too() {
    let folder = Folder::with_examples();
    folder.ok("run examples/checkerboard.amber --image out.png");
    assert_eq!(picture(&folder, "out.png").1[15..17], [[255; 4], [0, 0, 255, 255]]);

    folder.write(
        "a.comp",
        "#version 450
        layout(binding = 0, rgba8) uniform image2D picture;
        void main() { imageStore(picture, ivec2(gl_WorkGroupID), vec4(gl_WorkGroupID, 1)); }",
    );
    folder.ok("run a.comp --size 2x2 --image out.png");
    let expected = [[0, 0, 0, 255], [255, 0, 0, 255], [0, 255, 0, 255], [255, 255, 0, 255]];
    assert_eq!(picture(&folder, "out.png").1, expected);
    assert!(
        folder.exits(1, "run examples/histogram.amber --image none.png").err.contains("no picture")
    );
}
