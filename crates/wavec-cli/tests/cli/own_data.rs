//! `wavec run` on the user's own buffers, uniforms and textures, and the files that it writes.

use serde_json::json;

use crate::Folder;
use crate::run::picture;

fn bytes(floats: &[f32]) -> Vec<u8> {
    floats.iter().flat_map(|float| float.to_le_bytes()).collect()
}

fn png(width: u32, color: png::ColorType, depth: png::BitDepth, data: &[u8]) -> Vec<u8> {
    let (mut file, pixel) = (Vec::new(), color.samples() * depth as usize / 8);
    let mut encoder = png::Encoder::new(&mut file, width, (data.len() / pixel) as u32 / width);
    encoder.set_color(color);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    file
}

fn grey(width: u32, data: &[u8]) -> Vec<u8> {
    png(width, png::ColorType::Grayscale, png::BitDepth::Eight, data)
}

/// Stores the `ivec4` that `value` gives.
fn reader(declarations: &str, value: &str) -> String {
    format!(
        "#version 450\n{declarations}\nlayout(binding = 9) buffer O {{ ivec4 o; }};\nvoid main() {{ o = ivec4({value}); }}"
    )
}

#[test]
fn buffers_come_from_files_and_go_to_files() {
    let folder = Folder::with_examples();
    let x = Vec::from_iter((0..128).map(|n| n as f32));
    folder.write("x.bin", bytes(&x));
    let printed = folder.ok(
        "run examples/saxpy.comp --groups 16 --buffer push=2 --buffer x=@x.bin --save y=out/y.bin",
    );
    assert_eq!(folder.read("out/y.bin"), bytes(&Vec::from_iter(x.iter().map(|x| 2.0 * x))));
    assert!(!printed.out.contains("y:"));
    folder.refuses(1, "run examples/saxpy.comp --buffer x=@none.bin", "none.bin");
    assert!(
        folder.exits(1, "run examples/saxpy.comp --save y=y.png").err.contains("`y` is no image")
    );

    // A file gives a runtime array its length.
    folder.write(
        "a.comp",
        reader("layout(binding = 0) buffer I { float head; float x[]; };", "x.length()"),
    );
    assert_eq!(folder.ok("run --json a.comp --buffer I=@x.bin").buffer("o")[0], 127);
}

#[test]
fn uniforms_are_set_by_their_names_in_their_own_layout() {
    let blocks = "struct Light { vec3 color; int kind; };
        layout(binding = 0) uniform Scene { float time; bool on; Light lights[2]; mat2 m; layout(row_major) mat2 r; float w[3]; } scene;
        layout(push_constant) uniform P { uint frame; };";
    let folder = Folder::new();
    let run = |value: &str, options: &str| {
        folder
            .write("a.comp", reader(blocks, value))
            .ok(&format!("run --json a.comp {options}"))
            .buffer("o")
    };
    let options =
        "--uniform time=2 --uniform scene.on=true --uniform frame=7 --buffer lights[1].kind=-3";
    assert_eq!(
        run("scene.time, scene.on, frame, scene.lights[1].kind", options),
        json!([2, 1, 7, -3])
    );
    assert_eq!(
        run(
            "scene.lights[1].color, scene.lights[0].kind",
            "--uniform lights=1,2,3,4,5,6 --uniform lights[1].color.z=9"
        ),
        json!([5, 6, 9, 4])
    );
    assert_eq!(
        run("scene.m[1], scene.r[1]", "--uniform m=1,2,3,4 --uniform r=5,6,7,8"),
        json!([3, 4, 7, 8])
    );
    assert_eq!(
        run("scene.w[0], scene.w[1], scene.w[2], 0", "--uniform w=1,2,3"),
        json!([1, 2, 3, 0])
    );
    folder.refuses(1, "run a.comp --uniform w=1,2,3,4", "member `w`: 4 values are more than its 3");
    folder.refuses(1, "run a.comp --uniform lights[0].kind=0.5", "`0.5` is no value of type int32");
    folder.refuses(1, "run a.comp --uniform lights[2].kind=1", "no member `lights[2].kind`, only:");

    let wgsl = "struct P { scale: f32, shift: vec2f }
        @group(0) @binding(0) var<uniform> p: P;
        @group(0) @binding(1) var<storage, read_write> o: vec2f;
        @compute @workgroup_size(1) fn main() { o = p.shift * p.scale; }";
    assert_eq!(
        folder
            .write("a.wgsl", wgsl)
            .ok("run --json a.wgsl --uniform p.scale=2 --uniform shift=3,4")
            .buffer("o"),
        json!([6.0, 8.0])
    );
}

#[test]
fn a_texture_passes_through_a_fragment_shader() {
    let text = "#version 450
        layout(binding = 0) uniform sampler2D source;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        layout(location = 1) out vec4 doubled;
        void main() { color = texture(source, uv); doubled = 2 * color; }";
    let (folder, pixels) =
        (Folder::new(), [[1, 2, 3, 4], [50, 60, 70, 80], [9, 8, 7, 6], [255, 0, 100, 255]]);
    folder
        .write("a.frag", text)
        .write("in.png", png(2, png::ColorType::Rgba, png::BitDepth::Eight, pixels.as_flattened()));
    folder.ok("run a.frag --texture source=in.png --image out.png --save target1=twice.bin");
    assert_eq!(picture(&folder, "out.png"), (2, pixels.to_vec()));
    assert_eq!(folder.read("twice.bin")[..4], [2, 4, 6, 8]);

    // The rows of a PFM go from the bottom up.
    let floats =
        [b"PF\n1 2\n-1.0\n".to_vec(), bytes(&[1000.5, -2.0, 0.125, 4.0, 5.0, 6.0])].concat();
    folder.write("in.pfm", &floats).ok("run a.frag --texture source=in.pfm --image out.exr");
    folder.ok("run a.frag --texture 0=out.exr --image out.PFM --save target=out.bin");
    assert_eq!(folder.read("out.PFM"), floats);
    assert_eq!(folder.read("out.bin")[..16], bytes(&[4.0, 5.0, 6.0, 1.0]));

    assert!(
        folder.ok("run a.frag --size 1x1 --image out.png").err.contains("`source` is plain white")
    );
    assert_eq!(picture(&folder, "out.png").1, [[255; 4]]);
    folder.refuses(1, "run a.frag --texture albedo=in.png", "no texture `albedo`, only: source");
    folder.refuses(
        1,
        "run a.frag --texture source=a.frag",
        "a.frag: not a PNG, OpenEXR or PFM image",
    );
    for name in ["in.png", "in.pfm", "out.exr"] {
        let whole = folder.read(name);
        folder.write("cut", &whole[..whole.len() - 20]).refuses(
            1,
            "run a.frag --texture source=cut",
            "cut: ",
        );
    }
    folder.write("huge", "PF\n99999 99999\n-1\n").refuses(
        1,
        "run a.frag --texture source=huge",
        "past the limits",
    );
}

#[test]
fn textures_have_levels_layers_formats_and_samplers() {
    let folder = Folder::new();
    folder
        .write("ramp.png", grey(2, &[0, 102, 102, 0]))
        .write("dark.png", grey(1, &[51]))
        .write("light.png", grey(1, &[255]));
    folder.write("deep.png", png(1, png::ColorType::Grayscale, png::BitDepth::Sixteen, &[1, 1]));
    let run = |ty: &str, value: &str, options: &str| {
        folder.write(
            "a.comp",
            reader(
                &format!("layout(binding = 0) uniform {ty} t;"),
                &format!("round(255 * ({value}).x)"),
            ),
        );
        folder.ok(&format!("run --json a.comp {options}")).buffer("o")[0].clone()
    };
    assert_eq!(run("sampler2D", "textureLod(t, vec2(0), 1)", "--texture t=ramp.png"), 51);
    let outside = "texture(t, vec2(1.25, 0.25))";
    assert_eq!(run("sampler2D", outside, "--texture t=ramp.png"), 0);
    assert_eq!(run("sampler2D", outside, "--texture t=ramp.png --wrap clamp"), 102);
    assert_eq!(
        run("sampler2D", "texture(t, vec2(0.55, 0.25))", "--texture t=ramp.png --filter nearest"),
        102
    );
    // 0.2 in sRGB is 0.0331 in linear light.
    assert_eq!(
        run("sampler2D", "texture(t, vec2(0))", "--texture t=dark.png --format t=r8g8b8a8_srgb"),
        8
    );
    assert_eq!(run("sampler2D", "257 * texture(t, vec2(0))", "--texture t=deep.png"), 257);
    assert_eq!(run("usampler2D", "texelFetch(t, ivec2(0), 0) / 255.0", "--texture t=dark.png"), 51);
    let two = "--texture t=dark.png --texture t=light.png";
    assert_eq!(run("sampler2DArray", "texture(t, vec3(0, 0, 1))", two), 255);
    assert_eq!(run("sampler3D", "texture(t, vec3(0.5))", two), 153);
    assert_eq!(run("samplerCube", "texture(t, vec3(-1, 0, 0))", &[two; 3].join(" ")), 255);
    assert_eq!(run("samplerBuffer", "texelFetch(t, 0)", "--buffer t=2"), 510);
    assert_eq!(run("layout(r8) image2D", "imageLoad(t, ivec2(1, 0))", "--texture t=ramp.png"), 102);
    folder.refuses(1, &format!("run a.comp {two}"), "`t` has one layer, and 2 files are given");
}

#[test]
fn scripts_take_macros_includes_and_wgsl() {
    let script = |language: &str, text: &str| {
        format!(
        "#!amber\nSHADER compute c {language}\n{text}\nEND\nBUFFER b DATA_TYPE uint32 SIZE 1 FILL 0
        PIPELINE compute p\nATTACH c\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 42"
    )
    };
    let glsl = "#version 450\n#include \"six.h\"\nlayout(binding = 0) buffer B { uint b; };\nvoid main() { b = SIX * N; }";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> b: u32;\n@compute @workgroup_size(1)\nfn main() { b = 42u; }";
    let folder = Folder::new();
    folder
        .write("lib/six.h", "#define SIX 6\n")
        .write("a.amber", script("GLSL", glsl))
        .write("b.amber", script("WGSL", wgsl));
    folder.write("c.vkscript", format!("[compute shader wgsl]\n{wgsl}\n[test]\nssbo 0 4\ncompute 1 1 1\nprobe ssbo uint 0 0 == 42"));
    folder.write("d.shader_test", format!("[require]\nGLSL >= 4.50\n[compute shader]\n{glsl}\n[test]\nssbo 0 4\ncompute 1 1 1\nprobe ssbo uint 0 0 == 42"));
    folder.ok("run a.amber b.amber c.vkscript d.shader_test -I lib -D N=7");
    assert_eq!(folder.exits(1, "run --json a.amber -I lib -D N=8").field("status"), ["fail"]);
    folder.ok("run b.amber --save b=b.bin");
    assert_eq!(folder.read("b.bin"), [42, 0, 0, 0]);
    assert!(folder.ok("run b.amber --profile").out.contains("b.amber:5: fn main()"));
    let err = folder
        .write("b.amber", script("WGSL", &wgsl.replace("42u", "x")))
        .exits(1, "run b.amber")
        .err;
    assert!(err.contains("line 5:"), "{err}");
}

#[test]
fn a_heap_is_filled_with_what_the_shader_takes_from_it() {
    let folder = Folder::with_examples();
    let shader = |body: &str| {
        format!(
            "#version 460
            #extension GL_EXT_descriptor_heap : require
            #extension GL_EXT_nonuniform_qualifier : require
            layout(descriptor_heap) uniform Scale {{ uint factor; }} scales[];
            layout(descriptor_heap) buffer Data {{ uint value; }} data[];
            void main() {{ {body} }}"
        )
    };
    folder.write("a.comp", shader("data[gl_WorkGroupID.x + 3].value = 6 * scales[1].factor;"));
    assert!(folder.ok("run a.comp --uniform factor=7").out.contains("Data:\n  [0] 42"));
    assert!(folder.ok("compile a.comp --emit json").out.contains("resource_heap"));
    folder
        .write("b.comp", shader("data[gl_WorkGroupID.x].value = scales[gl_WorkGroupID.y].factor;"));
    folder.ok("stats b.comp");
    folder.refuses(1, "run b.comp", "descriptors of two types");
}
