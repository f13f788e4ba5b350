//! Fossilize archives as input.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use wavec::Stage;
use wavec_capture::fossilize::{pack, tag};

use crate::{Folder, spirv};

/// What Fossilize's layer recorded of the driver's tests: a compute pipeline, a graphics pipeline,
/// and the same again as four libraries and their link.
const FROM_THE_LAYER: &[u8] = include_bytes!("captures/layer.foz");

const VERTEX: &str = "#version 450
layout(location = 0) in vec4 position;
void main() { gl_Position = position; }";
const FRAGMENT: &str = "#version 450
#extension GL_EXT_samplerless_texture_functions : require
layout(location = 0) out vec4 color;
layout(set = 1, binding = 0) uniform texture2D textures[4];
layout(constant_id = 7) const float RED = 0;
void main() { color = vec4(RED, textureSize(textures[2], 0), 1); }";

type Entry = (u8, u64, Vec<u8>);

fn hash(number: u64) -> String {
    format!("{number:016x}")
}

fn entry(tag: u8, kind: &str, number: u64, object: Value) -> Entry {
    (tag, number, json!({"version": 6, kind: {hash(number): object}}).to_string().into())
}

fn module(number: u64, stage: Stage, text: &str) -> Entry {
    let code = spirv(stage, text);
    entry(
        tag::MODULE,
        "shaderModules",
        number,
        json!({"codeSize": code.len(), "code": STANDARD.encode(code)}),
    )
}

fn graphics(number: u64, object: Value) -> Entry {
    entry(tag::GRAPHICS, "graphicsPipelines", number, object)
}

/// Modules 1 and 2, and pipeline layout 3.
fn shaders_and_layout() -> Vec<Entry> {
    let mutable = json!({
        "bindings": [{"binding": 0, "descriptorType": 1_000_351_000, "descriptorCount": 1000}],
        "pNext": [{"sType": 1_000_351_002, "mutableDescriptorTypeLists": [[7, 2, 3]]}],
    });
    vec![
        module(1, Stage::Vertex, VERTEX),
        module(2, Stage::Fragment, FRAGMENT),
        entry(tag::SET_LAYOUT, "setLayouts", 9, mutable),
        entry(
            tag::PIPELINE_LAYOUT,
            "pipelineLayouts",
            3,
            json!({"setLayouts": [hash(0), hash(9)]}),
        ),
    ]
}

fn pipeline() -> Value {
    let red = json!({"data": STANDARD.encode([[0; 4], 42.5f32.to_le_bytes()].concat()), "mapEntries": [{"constantID": 7, "offset": 4, "size": 4}]});
    json!({
        "layout": hash(3),
        "stages": [
            {"stage": 1, "module": hash(1), "name": "main"},
            {"stage": 16, "module": hash(2), "name": "main", "specializationInfo": red,
             "pNext": [{"sType": 1_000_225_001, "requiredSubgroupSize": 32}]},
        ],
        "vertexInputState": {
            "bindings": [{"binding": 3, "stride": 20, "inputRate": 1}],
            "attributes": [{"location": 0, "binding": 3, "offset": 8, "format": 37}],
            "pNext": [{"sType": 1_000_190_001, "vertexBindingDivisors": [{"binding": 3, "divisor": 5}]}],
        },
        "inputAssemblyState": {"topology": 2},
        "multisampleState": {"rasterizationSamples": 4, "sampleShadingEnable": 1, "minSampleShading": 0.5},
        "colorBlendState": {"attachments": [{"blendEnable": 1, "colorWriteMask": 7}]},
        "pNext": [{"sType": 1_000_044_002, "viewMask": 5, "colorAttachmentFormats": [109]}],
    })
}

fn archive(entries: &[Entry]) -> Vec<u8> {
    pack(entries.iter().map(|(tag, hash, payload)| (*tag, *hash, &payload[..])))
}

fn state(folder: &Folder, pipeline: &str) -> Value {
    let description: Value =
        serde_json::from_slice(&folder.read(&format!("out/{pipeline}/frag.json"))).unwrap();
    description["config"]["state"].clone()
}

#[test]
fn the_layers_archive_gives_figures_through_each_command() {
    let folder = Folder::new();
    folder.write("game/Cache.FOZ", FROM_THE_LAYER);
    let printed = folder.ok("stats --json game");
    let forms = ["complete", "complete", "pre_raster_library", "fragment_library", "complete"];
    assert_eq!(printed.field("form"), forms);
    let (lines, names) = (printed.json(), printed.field("pipeline"));
    assert_eq!(lines[4]["shaders"], lines[1]["shaders"]);
    assert_eq!(names[0], "Cache/35033ecd44cc4464");

    folder.ok("compile game/Cache.FOZ -o out --emit bin --depfile deps");
    assert_eq!(
        folder.read(&format!("out/{}/vert.bin", names[1])),
        folder.read(&format!("out/{}/vert.bin", names[4]))
    );
    assert!(folder.read("deps").ends_with(b": game/Cache.FOZ\n"));
    folder.refuses(2, "report game/Cache.FOZ -o game/Cache.FOZ", "would replace");
    folder.ok("report game/Cache.FOZ");
    assert!(String::from_utf8(folder.read("report.html")).unwrap().contains(&names[3]));

    let mut older = FROM_THE_LAYER.to_vec();
    older[15] = 5;
    assert_eq!(folder.write("old.foz", &older).ok("stats --json old.foz").field("form"), forms);
    older[15] = 7;
    folder.write("new.foz", older).refuses(1, "stats new.foz", "version 7");
    folder.write("text.foz", "text").refuses(1, "stats text.foz", "not a Fossilize archive");
    folder.write("empty.foz", archive(&[])).refuses(1, "stats empty.foz", "holds no pipeline");
}

#[test]
fn a_ray_pipeline_has_the_stages_of_its_libraries() {
    let text = "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}";
    let rays = |number, stage: u32, module, libraries: &[String]| {
        let object = json!({
            "stages": [{"stage": stage, "module": hash(module), "name": "main"}],
            "maxPipelineRayRecursionDepth": 2,
            "libraryInfo": {"libraries": libraries},
        });
        entry(tag::RAY_TRACING, "raytracingPipelines", number, object)
    };
    let entries = [
        module(1, Stage::RayGeneration, text),
        module(2, Stage::Miss, text),
        rays(3, 0x800, 2, &[]),
        rays(4, 0x100, 1, &[hash(3), hash(4)]),
    ];
    let printed = Folder::new().write("a.foz", archive(&entries)).ok("stats --json a.foz");
    assert_eq!(printed.field("form"), ["ray_library", "complete"]);
    let names = printed.json()[1]["shaders"].as_array().unwrap().clone();
    let names = Vec::from_iter(names.iter().map(|shader| &shader["name"]));
    assert_eq!(names, ["launch", "rgen", "rmiss", "traversal"]);
}

#[test]
fn a_pipeline_has_its_recorded_state() {
    let application = |number, robust| {
        let features = json!({"robustBufferAccess": robust, "pNext": [{"sType": 1_000_286_000, "nullDescriptor": robust}]});
        (tag::APPLICATION, number, json!({"physicalDeviceFeatures": features}).to_string().into())
    };
    let link = json!({"link": {"application": hash(21), "tag": tag::GRAPHICS, "hash": hash(11)}});
    let pass = json!({"attachments": [{"format": 130}, {"format": 97}], "subpasses": [{}, {"viewMask": 3, "colorAttachments": [{"attachment": 1}]}]});
    let mut other = pipeline();
    (other["renderPass"], other["subpass"]) = (hash(4).into(), 1.into());
    other["dynamicState"] = json!({"dynamicState": [1_000_352_000, 1_000_455_012]});
    other["rasterizationState"] = json!({"lineWidth": "not finite"});
    let mut other = graphics(11, other);
    other.2 = String::from_utf8(other.2).unwrap().replace("\"not finite\"", "NaN").into();
    let mut entries = shaders_and_layout();
    entries.extend([
        application(20, 0),
        application(21, 1),
        (tag::LINK, 22, link.to_string().into()),
    ]);
    entries.extend([
        entry(tag::RENDER_PASS, "renderPasses2", 4, pass),
        graphics(10, pipeline()),
        other,
    ]);
    let folder = Folder::new();
    folder.write("a.foz", archive(&entries)).ok("compile a.foz -o out");

    let first = state(&folder, "a/000000000000000a");
    let expected = json!({
        "topology": "line_strip", "samples": 4, "sample_shading": true, "view_mask": 5, "robust_buffer_access": false,
        "color_targets": [{"format": "R32G32B32A32_SFLOAT", "blend": true, "write_mask": 7}],
        "vertex_input": {
            "bindings": [{"binding": 3, "stride": 20, "instance_divisor": 5}],
            "attributes": [{"location": 0, "binding": 3, "format": "R8G8B8A8_UNORM", "offset": 8}],
        },
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(first[name], *value, "{name}"));
    let listing = String::from_utf8(folder.read("out/a/000000000000000a/frag.s")).unwrap();
    // 42.5, and the third of descriptors that have room for a sampled image.
    assert!(
        ["wave32", "0x422a0000", ", 0x8"].iter().all(|part| listing.contains(part)),
        "{listing}"
    );

    let second = state(&folder, "a/000000000000000b");
    assert_eq!(
        second["color_targets"],
        json!([{"format": "R16G16B16A16_SFLOAT", "blend": true, "write_mask": 15}])
    );
    assert_eq!(second["vertex_input"]["attributes"][0]["format"], "R32G32B32A32_SFLOAT");
    assert_eq!(
        [&second["view_mask"], &second["robust_buffer_access"], &second["null_descriptors"]],
        [&json!(3), &json!(true), &json!(true)]
    );
}

#[test]
fn archives_complete_each_other() {
    let folder = Folder::new();
    folder.write("cache/a.1.foz", archive(&shaders_and_layout()));
    folder.write("cache/a.2.foz", archive(&[graphics(10, pipeline())]));
    // Steam's list of hashes, and Mesa's cache.
    folder.write("cache/whitelist.foz", archive(&[(tag::GRAPHICS, 10, Vec::new())]));
    folder.write("cache/mesa.foz", [&archive(&[])[..], &[b'7'; 100]].concat());
    assert_eq!(folder.ok("stats --json cache").field("pipeline"), ["a.2/000000000000000a"]);
    assert_eq!(folder.ok("stats --json cache/a.2.foz cache/a.1.foz").json().len(), 1);
    folder.refuses(1, "stats cache/a.2.foz", "shader module 0000000000000001 is missing");
}

#[test]
fn a_damaged_entry_costs_one_error() {
    let name = b"00000006169307417156af16";
    let words = FROM_THE_LAYER.windows(name.len()).position(|it| it == name).unwrap() + name.len();
    let last = b"0000000681674eea855afb91";
    let last = FROM_THE_LAYER.windows(last.len()).position(|it| it == last).unwrap();
    let flipped = |at: usize, bit: u8| {
        let mut bytes = FROM_THE_LAYER.to_vec();
        bytes[at] ^= bit;
        bytes
    };
    let damaged = [
        (flipped(words + 40, 1), "checksum is wrong"),
        (flipped(words - 30, 0x80), "is damaged"),
        (flipped(words + 4, 8), "is damaged"),
        (flipped(words, 4), "checksum is wrong"),
        (flipped(words + 1, 8), "checksum is wrong"),
        (flipped(words + 3, 1), "ends within it"),
        (FROM_THE_LAYER[..last + 60].to_vec(), "ends within it"),
    ];
    for (bytes, cause) in damaged {
        let lines = Folder::new().write("a.foz", bytes).exits(1, "stats --json a.foz").json();
        let errors = Vec::from_iter(lines.iter().filter_map(|line| line["error"].as_str()));
        assert!(
            lines.len() == 5 && errors.len() == 1 && errors[0].contains(cause),
            "{cause}: {errors:?}"
        );
    }

    let looped = json!({"pNext": [{"sType": 1_000_290_000, "libraries": [hash(1)]}]});
    let folder = Folder::new();
    folder.write("a.foz", archive(&[graphics(1, looped)])).refuses(
        1,
        "stats a.foz",
        "more than 32 libraries",
    );
}
