"""Outside libraries on the Vulkan driver, under Khronos' validation layer.

Run with `wavec vulkan -- pytest tests/vulkan`.
"""

import os

os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
# slangpy causes these messages: its structures and its SPIR-V are newer than Debian's layer,
# and it names objects without the extension for that.
os.environ["VK_LAYER_MESSAGE_ID_FILTER"] = "0x901f59ec:0x6bbb14:0xe92b452d"
os.environ["WGPU_BACKEND_TYPE"] = "Vulkan"

import ncnn
import numpy as np
import pytest
import slangpy
import wgpu

RANDOM = np.random.default_rng(1)


@pytest.fixture(autouse=True)
def no_complaints(capfd):
    yield
    printed = "".join(capfd.readouterr())
    assert "Validation Error" not in printed
    assert "wavec: " not in printed


@pytest.fixture(scope="module")
def webgpu():
    adapter = wgpu.gpu.request_adapter_sync()
    assert "wavec" in adapter.info["device"]
    with open("/proc/self/maps") as maps:
        assert "libVkLayer_khronos_validation" in maps.read()
    return adapter.request_device_sync()


def test_wgpu_counts_a_histogram(webgpu):
    source = """
        @group(0) @binding(0) var<storage, read> values: array<u32>;
        @group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            atomicAdd(&counts[values[id.x] % 16], 1u);
        }"""
    values = RANDOM.integers(0, 1 << 32, 4096, dtype=np.uint32)
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
    buffers = [
        webgpu.create_buffer_with_data(data=values, usage=usage),
        webgpu.create_buffer(size=64, usage=usage),
    ]
    module = webgpu.create_shader_module(code=source)
    pipeline = webgpu.create_compute_pipeline(layout="auto", compute={"module": module})
    group = webgpu.create_bind_group(
        layout=pipeline.get_bind_group_layout(0),
        entries=[{"binding": i, "resource": {"buffer": it}} for i, it in enumerate(buffers)],
    )
    encoder = webgpu.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    work.dispatch_workgroups(64)
    work.end()
    webgpu.queue.submit([encoder.finish()])
    counts = np.frombuffer(webgpu.queue.read_buffer(buffers[1]), np.uint32)
    assert counts.tolist() == np.bincount(values % 16).tolist()


def test_wgpu_draws_a_gradient(webgpu):
    source = """
        @vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
        }
        @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return vec4f(floor(at.xy) / 255, 0, 1);
        }"""
    size, usage = (64, 64, 1), wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.COPY_SRC
    target = webgpu.create_texture(size=size, format="rgba8unorm", usage=usage)
    module = webgpu.create_shader_module(code=source)
    pipeline = webgpu.create_render_pipeline(
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": "rgba8unorm"}]},
    )
    encoder = webgpu.create_command_encoder()
    attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}
    work = encoder.begin_render_pass(color_attachments=[attachment])
    work.set_pipeline(pipeline)
    work.draw(3)
    work.end()
    webgpu.queue.submit([encoder.finish()])
    texels = webgpu.queue.read_texture({"texture": target}, {"bytes_per_row": 256}, size)
    expected = [[x, y, 0, 255] for y in range(64) for x in range(64)]
    assert np.frombuffer(texels, np.uint8).reshape(-1, 4).tolist() == expected


def test_slangpy_differentiates():
    device = slangpy.create_device(slangpy.DeviceType.vulkan)
    assert "wavec" in device.info.adapter_name
    source = "[Differentiable] float curve(float x) { return x * x * x + sin(x); }"
    module = slangpy.Module.load_from_source(device, "curve", source)
    values = RANDOM.uniform(-2, 2, 1000).astype(np.float32)
    x = slangpy.Tensor.from_numpy(device, values).with_grads(zero=True)
    y = slangpy.Tensor.from_numpy(device, np.zeros_like(values)).with_grads()
    module.curve(x, _result=y)
    y.grad.storage.copy_from_numpy(np.ones_like(values))
    module.curve.bwds(x, _result=y)
    np.testing.assert_allclose(y.to_numpy(), values**3 + np.sin(values), atol=1e-4)
    np.testing.assert_allclose(x.grad.to_numpy(), 3 * values**2 + np.cos(values), atol=1e-4)
    device.close()


NETWORK = """7767517
5 5
Input in 0 1 in
Convolution wide 1 1 in wide 0=16 1=3 4=1 6=1152 9=1
Pooling pool 1 1 wide pool 0=0 1=2 2=2
ConvolutionDepthWise deep 1 1 pool deep 0=16 1=3 6=144 7=16
InnerProduct out 1 1 deep out 0=8 2=4608
"""


@pytest.mark.parametrize(("halves", "tolerance"), [(False, 1e-4), (True, 5e-2)])
def test_ncnn_infers_as_on_the_processor(tmp_path, halves, tolerance):
    assert "wavec" in ncnn.get_gpu_info(0).device_name()
    (tmp_path / "param").write_text(NETWORK)
    # A zero word before each layer's weights says that they are floats.
    layers = [np.append(0, RANDOM.uniform(-0.2, 0.2, count)) for count in (1152, 144, 4608)]
    np.concatenate(layers).astype(np.float32).tofile(tmp_path / "weights")
    image = RANDOM.uniform(-1, 1, (8, 16, 16)).astype(np.float32)

    def infer(on_gpu):
        with ncnn.Net() as net:
            net.opt.use_vulkan_compute = on_gpu
            net.opt.use_fp16_packed = net.opt.use_fp16_storage = on_gpu and halves
            net.opt.use_fp16_arithmetic = on_gpu and halves
            net.load_param(str(tmp_path / "param"))
            net.load_model(str(tmp_path / "weights"))
            with net.create_extractor() as extractor:
                extractor.input("in", ncnn.Mat(image).clone())
                status, result = extractor.extract("out")
                assert status == 0
                return np.array(result)

    np.testing.assert_allclose(infer(True), infer(False), atol=tolerance)
