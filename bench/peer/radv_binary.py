"""Reads what Mesa 25.0's RADV returns through VK_KHR_pipeline_binary.

The data is a private C structure, so the offsets here hold for that release
alone: a header (type, hardware configuration, shader info, total size), six
section sizes, the statistics, and the code.
"""

import struct
from typing import Any

import radv_graphics
from pipeline_state import Binding, PipelineError, descriptor_bytes

MESA_RELEASE = "Mesa 25.0."

CONFIG_OFFSET = 4
CONFIG_FIELDS = (
    "sgprs",
    "vgprs",
    "shared_vgprs",
    "spilled_sgprs",
    "spilled_vgprs",
    "lds_granules",
    "spi_ps_input_ena",
    "spi_ps_input_addr",
    "float_mode",
    "scratch_bytes_per_wave",
    "pgm_rsrc1",
    "pgm_rsrc2",
    "pgm_rsrc3",
)
INLINE_PUSH_MASK_OFFSET = 56
WAVE_SIZE_OFFSET = 75
USER_SGPRS_OFFSET = 80
IS_NGG_OFFSET = 200
SECTION_SIZES = struct.Struct("<6I")

# The user SGPR table: a (first, count) byte pair for each of these names.
COMMON_USER_SGPRS = (
    *(f"descriptor_set_{i}" for i in range(32)),
    "ring_table",
    "push_constants",
    "inline_push_constants",
    "descriptor_set_table",
    "view_index",
    "streamout_buffers",
    "streamout_state",
    "task_state",
    "ngg_culling_settings",
    "ngg_viewport",
    "ngg_lds_layout",
    "ngg_state",
    "ngg_query_buffer",
    "esgs_item_size",
    "forced_vrs_rates",
    "task_ring_entry",
    "next_stage_pc",
    "epilog_pc",
)
COMPUTE_USER_SGPRS = (
    "grid_size",
    "shader_binding_table",
    "ray_launch_size",
    "ray_stack_base",
    "ray_traversal_shader",
    "task_ring_table",
    "task_draw_id",
    "task_indirect_buffer",
)
GRAPHICS_USER_SGPRS = (
    "vertex_buffers",
    "draw_parameters",
    "vertex_prolog_inputs",
    "tess_layout",
    "fragment_state",
)


def parse(
    data: bytes, stages: list[str], wave_size: int, patch_size: int
) -> tuple[bytes, dict[str, Any]]:
    """Returns (code followed by constant data, configuration) of one shader."""
    code_size = _code_size(data)
    if code_size is None or data[WAVE_SIZE_OFFSET] != wave_size:
        raise PipelineError("the pipeline binary has an unknown layout")

    values = struct.unpack_from(f"<{len(CONFIG_FIELDS)}I", data, CONFIG_OFFSET)
    config: dict[str, Any] = dict(zip(CONFIG_FIELDS, values, strict=True))
    config["ngg"] = bool(data[IS_NGG_OFFSET])
    config["user_sgprs"] = _user_sgprs(data, stages, config["ngg"] or len(stages) > 1)
    (mask,) = struct.unpack_from("<Q", data, INLINE_PUSH_MASK_OFFSET)
    config["inline_push_constant_dwords"] = [i for i in range(64) if mask >> i & 1]
    if stages == ["comp"]:
        config["workgroup_size"] = radv_graphics.workgroup_size(data)
    if graphics := radv_graphics.describe(data, stages, patch_size):
        config["graphics"] = graphics
    return data[-code_size:], config


def _user_sgprs(data: bytes, stages: list[str], is_merged: bool) -> list[dict[str, Any]]:
    is_compute = stages in (["comp"], ["task"])
    names = COMMON_USER_SGPRS + (COMPUTE_USER_SGPRS if is_compute else GRAPHICS_USER_SGPRS)
    table = struct.iter_unpack("bB", data[USER_SGPRS_OFFSET:][: 2 * len(names)])
    entries = []
    for (index, count), name in zip(table, names, strict=True):
        if index >= 0 and count:
            # In merged stages, the hardware's eight SGPRs come before the user data.
            sgpr = index + 8 if is_merged and name != "ring_table" else index
            entries.append({"name": name, "sgpr": sgpr, "count": count})
    return sorted(entries, key=lambda entry: entry["sgpr"])


def instructions(data: bytes, code_bytes: int) -> tuple[int, ...]:
    """The words of the instructions. This holds for later releases too, whose header is shorter."""
    for at in range(0, min(radv_graphics.HEADER_BYTES, len(data) - 16) + 1, 4):
        total, _, with_data, without_data = struct.unpack_from("<4I", data, at)
        if (total, without_data) == (len(data), code_bytes):
            return struct.unpack_from(f"<{code_bytes // 4}I", data, total - with_data)
    raise PipelineError("the pipeline binary has an unknown layout")


def _code_size(data: bytes) -> int | None:
    """Reads the section sizes, which follow the header and its copy of the total size."""
    sizes_at = radv_graphics.HEADER_BYTES + 8
    code, _, _, _, statistics, _ = SECTION_SIZES.unpack_from(data, sizes_at)
    return int(code) if sizes_at + SECTION_SIZES.size + statistics + code == len(data) else None


def set_layout(bindings: dict[int, Binding]) -> list[dict[str, Any]]:
    """Where RADV puts each binding of a set ({number: Binding}) in memory."""

    def alignment(binding: Binding) -> int:
        return 16 if descriptor_bytes(binding.type) == 16 else 32

    # Bindings aligned like the highest-numbered one go after all the others.
    ordered = sorted(bindings.items())
    ordered.sort(key=lambda item: alignment(item[1]) == alignment(bindings[max(bindings)]))

    layout, offset = [], 0
    for number, binding in ordered:
        offset += -offset % alignment(binding)
        stride = descriptor_bytes(binding.type)
        layout.append(
            {
                "binding": number,
                "type": binding.type.name.lower(),
                "count": binding.count,
                "offset": offset,
                "stride": stride,
            }
        )
        offset += stride * binding.count
    return layout
