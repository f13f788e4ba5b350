//! Descriptors and data in heaps.

use wavec::{DescriptorType::*, Heap, PipelineState};
use wavec_driver::Descriptor;
use wavec_isa::descriptor::ImageType;

use crate::bench::{floats, format, info, on_every_generation};
use crate::textures::{nearest, numbered};

const HEADER: &str = "#extension GL_EXT_descriptor_heap : require
    #extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_samplerless_texture_functions : require\n";

#[test]
fn each_kind_of_descriptor_is_found_at_its_offset() {
    on_every_generation(|bench| {
        let uniforms = bench.buffer(&[3.0, 4.0, 0.0, 0.0]);
        let texels = bench.buffer(&[8.0, 9.0]);
        let texture = numbered(bench, info(ImageType::D2, 2, 2));
        let image = numbered(bench, info(ImageType::D2, 3, 1));
        bench.bindings.heaps.extend([
            ((Heap::Resources, 16), (UniformBuffer, Descriptor::Buffer(uniforms))),
            ((Heap::Resources, 64), (SampledImage, Descriptor::Image(texture))),
            ((Heap::Resources, 128), (StorageImage, Descriptor::Image(image))),
            (
                (Heap::Resources, 192),
                (UniformTexelBuffer, Descriptor::TexelBuffer(texels, format("R32_SFLOAT"))),
            ),
            ((Heap::Samplers, 32), (Sampler, Descriptor::Sampler(nearest()))),
        ]);
        let declarations = "layout(descriptor_heap) uniform U { vec4 v; } uniforms[];
            layout(descriptor_heap) uniform texture2D textures[];
            layout(descriptor_heap) uniform sampler samplers[];
            layout(descriptor_heap, r32f) uniform image2D images[];
            layout(descriptor_heap) uniform textureBuffer texels[];";
        bench.evaluate(
            &format!("{HEADER}{declarations}"),
            &[
                ("uniforms[1].v.y", 4.0),
                ("texture(sampler2D(textures[1], samplers[2]), vec2(0.7)).x", 3.0),
                (
                    "texture(sampler2D(textures[1 + zero], samplers[2 + zero]), vec2(0.2, 0.7)).x",
                    2.0,
                ),
                ("imageLoad(images[2], ivec2(2, 0)).x", 2.0),
                ("imageSize(images[2 + zero]).x", 3.0),
                ("texelFetch(texels[3], 1).x", 9.0),
            ],
        );
    });
}

/// No decoration says that the index differs.
#[test]
fn each_invocation_may_take_another_buffer() {
    let text = format!(
        "{HEADER}layout(local_size_x = 3) in;
        layout(binding = 0) buffer R {{ float results[]; }};
        layout(descriptor_heap) buffer B {{ float v[]; }} buffers[];
        layout(descriptor_heap, r32ui) uniform uimage2D images[];
        void main() {{
            uint i = gl_LocalInvocationIndex;
            results[i] = buffers[i].v.length();
            buffers[i].v[0] += 10;
            imageAtomicAdd(images[1], ivec2(0), i + 1);
        }}"
    );
    on_every_generation(|bench| {
        let buffers = [1, 2, 3].map(|count| bench.buffer(&vec![count as f32; count]));
        for (offset, buffer) in (0..).step_by(16).zip(buffers) {
            bench
                .bindings
                .heaps
                .insert((Heap::Resources, offset), (StorageBuffer, Descriptor::Buffer(buffer)));
        }
        let image = bench.image(
            wavec_driver::ImageInfo::new(format("R32_UINT"), ImageType::D2, [1; 3]),
            |_, _| 0.0,
        );
        bench
            .bindings
            .heaps
            .insert((Heap::Resources, 64), (StorageImage, Descriptor::Image(image.view())));
        assert_eq!(bench.compute(&text, 3, PipelineState::default()), [1.0, 2.0, 3.0]);
        assert_eq!(
            buffers.map(|it| floats(bench.driver.read_buffer(it).unwrap())[0]),
            [11.0, 12.0, 13.0]
        );
        assert_eq!(bench.read(&image)[0].to_bits(), 6);
    });
}

/// A structure in the heap has a word and then, at an offset that a constant gives, a buffer. The
/// word here is the size in the descriptor of the buffer before.
#[test]
fn a_heap_holds_structures_of_data_and_descriptors() {
    let text = "OpCapability Shader
        OpCapability UntypedPointersKHR
        OpCapability DescriptorHeapEXT
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %heap
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %heap BuiltIn ResourceHeapEXT
        OpMemberDecorateIdEXT %record 0 OffsetIdEXT %eight
        OpMemberDecorateIdEXT %record 1 OffsetIdEXT %size
        OpDecorateId %records ArrayStrideIdEXT %stride
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 4
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %eight = OpConstant %uint 8
        %buffer = OpTypeBufferEXT StorageBuffer
        %size = OpConstantSizeOfEXT %uint %buffer
        %stride = OpSpecConstantOp %uint IAdd %size %size
        %record = OpTypeStruct %uint %buffer
        %records = OpTypeRuntimeArray %record
        %block = OpTypeStruct %uint
        %in_heap = OpTypeUntypedPointerKHR UniformConstant
        %in_buffer = OpTypeUntypedPointerKHR StorageBuffer
        %heap = OpUntypedVariableKHR %in_heap UniformConstant
        %main = OpFunction %void None %function
        %start = OpLabel
        %word = OpUntypedAccessChainKHR %in_heap %records %heap %one %zero
        %value = OpLoad %uint %word
        %descriptor = OpUntypedAccessChainKHR %in_heap %records %heap %one %one
        %data = OpBufferPointerEXT %in_buffer %descriptor
        %member = OpUntypedAccessChainKHR %in_buffer %block %data %zero
        OpStore %member %value
        OpReturn
        OpFunctionEnd";
    let words = wavec::source::assembly::assemble(text, (1, 6)).unwrap();
    on_every_generation(|bench| {
        let buffers = [(32, bench.buffer(&[0.0; 5])), (48, bench.buffer(&[0.0; 2]))];
        let entries = buffers
            .map(|(at, it)| ((Heap::Resources, at), (StorageBuffer, Descriptor::Buffer(it))));
        bench.bindings.heaps.extend(entries);
        let pipeline = bench
            .driver
            .create_pipeline(&[wavec::StageInput::new(&words)], &PipelineState::default())
            .unwrap();
        let [only] = pipeline.compiled.reflection.heap_descriptors[..] else {
            panic!("not one descriptor")
        };
        assert_eq!((only.offset, only.stride, only.ty), (48, 0, StorageBuffer));
        assert_ne!(only.type_id, 0);
        bench.driver.dispatch(&pipeline, &bench.bindings, [1; 3]).unwrap();
        assert_eq!(bench.driver.read_buffer(buffers[1].1).unwrap(), [0, 0, 0, 0, 20, 0, 0, 0]);
    });
}
