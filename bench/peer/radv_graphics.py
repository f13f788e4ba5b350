"""Reads what a draw needs from the header of a RADV graphics shader.

As in radv_binary.py, the offsets hold for Mesa 25.0 alone.
"""

import struct
from typing import Any

HEADER_BYTES = 1168

# Hardware registers whose values RADV keeps with the shader.
EXPORT_REGISTERS = {
    "pa_cl_vs_out_cntl": 1152,
    "spi_vs_out_config": 1156,
    "spi_shader_pos_format": 1160,
}
NGG_REGISTERS = {
    "ge_cntl": 1064,
    "vgt_gs_max_vert_out": 1132,
    "vgt_gs_onchip_cntl": 1136,
    "vgt_gs_instance_cnt": 1164,
    **EXPORT_REGISTERS,
}
MESH_REGISTERS = {
    "ge_max_output_per_subgroup": 1068,
    "ge_ngg_subgrp_cntl": 1072,
    "spi_shader_idx_format": 1076,
    "spi_shader_gs_meshlet_dim": 1084,
    "spi_shader_gs_meshlet_exp_alloc": 1088,
}
LEGACY_GEOMETRY_REGISTERS = {
    "vgt_gs_instance_cnt": 1024,
    "vgt_gs_vert_itemsize": 1032,
    "vgt_gsvs_ring_itemsize": 1048,
    "vgt_gs_max_vert_out": 1132,
    "vgt_gs_onchip_cntl": 1136,
}
PIXEL_REGISTERS = {
    "cb_shader_mask": 800,
    "db_shader_control": 1092,
    "spi_ps_in_control": 1100,
    "spi_shader_z_format": 1104,
}

STAGE_REGISTERS = {
    "vertex": EXPORT_REGISTERS,
    "ngg": NGG_REGISTERS,
    "geometry": LEGACY_GEOMETRY_REGISTERS,
    "pixel": PIXEL_REGISTERS,
}

IS_NGG = 200
IS_PASSTHROUGH = 201
PATCHES_PER_GROUP = 208
IS_COPY_SHADER = 316
VERTEX_FEEDS_GEOMETRY = 402
VERTEX_FEEDS_HULL = 403
OUTPUT_PRIMITIVE = 604
EVALUATION_FEEDS_GEOMETRY = 684
DOMAIN = 688
SPACING = 692
IS_COUNTER_CLOCKWISE = 696
IS_POINT_MODE = 697
OUTPUT_CONTROL_POINTS = 880
HULL_LDS_BLOCKS = 884
PARAMETER_OF_SLOT = 216
EXPORTS_VIEWPORT_PER_PRIMITIVE = 288
EXPORTS_PRIMITIVE_ID_PER_PRIMITIVE = 292
NEEDS_GRID_SIZE = 812
BLOCK_SIZE = {"x": 820, "y": 824, "z": 828}
MESH_OUTPUT_PRIMITIVE = 904
NEEDS_MESH_SCRATCH = 905
GEOMETRY_LDS_BLOCKS = 940
STREAM_VERTEX_DWORDS = 1032
STREAM_OFFSETS = 1052
CAPTURE_STRIDES = 910
CAPTURE_BUFFERS_OF_STREAMS = 920
NEEDS_DRAW_ID = 400
NEEDS_BASE_INSTANCE = 425
USES_SAMPLE_SHADING = 712
READS_POINT_COORD = 721
READS_PRIMITIVE_ID = 722
READS_VIEWPORT_INDEX = 723
CLIP_CULL_INPUTS = 724
LOCATION_INPUTS = 728
PER_PRIMITIVE_INPUTS = 732
COLOR_FORMATS = 796
# Masks of the inputs with each mode. The first that has an input decides; the rest are flat.
INPUT_MODES = {
    "explicit": 740,
    "explicit_strict": 744,
    "half_high": 752,
    "half": 748,
    "interpolated": 736,
}

# Mesa's numbers for the varyings.
SLOTS = {
    "distances_0": 17,
    "distances_1": 18,
    "primitive_id": 21,
    "viewport_index": 23,
    **{f"location_{location}": 32 + location for location in range(32)},
}
# A varying that is not exported has one of the hardware's four constants, numbered from here.
FIRST_CONSTANT, UNDEFINED = 64, 255

# Where the table at `ring_table` has each thing, in bytes.
RING_TABLE = {
    "scratch": 0,
    "geometry_input": 16,
    "geometry_output": 48,
    "factors": 80,
    "patches": 96,
    "task_draws": 112,
    "task_payloads": 128,
    "mesh_scratch": 144,
    "attributes": 160,
    "sample_positions": 176,
}

# From Mesa's numbers to the hardware's.
DOMAINS = {1: 1, 2: 2, 3: 0}
SPACINGS = {0: 0, 1: 0, 2: 2, 3: 3}  # RADV takes one that no stage states for equal spacing.
OUTPUT_PRIMITIVES = {0: 0, 1: 1, 3: 1, 4: 2, 5: 2}
EN_PRIM_PAYLOAD = 1 << 3


def describe(data: bytes, stages: list[str], patch_size: int) -> dict[str, Any] | None:
    """The graphics part of a shader's configuration; None for a compute shader."""
    if stages == ["comp"]:
        return None
    if stages == ["task"]:
        sizes = {f"compute_num_thread_{axis}": _word(data, at) for axis, at in BLOCK_SIZE.items()}
        return {"hardware_stage": "compute", "registers": sizes, "ring_table": RING_TABLE}
    stage = _hardware_stage(data, stages)
    registers = {name: _word(data, at) for name, at in STAGE_REGISTERS.get(stage, {}).items()}
    if stage == "hull":
        points = patch_size << 8 | _word(data, OUTPUT_CONTROL_POINTS) << 14
        registers["vgt_ls_hs_config"] = _word(data, PATCHES_PER_GROUP) | points
    if "tese" in stages:
        registers["vgt_tf_param"] = _tessellator_mode(data)
    if "geom" in stages and stage != "vertex":
        registers["vgt_gs_out_prim_type"] = OUTPUT_PRIMITIVES[_word(data, OUTPUT_PRIMITIVE)]
    if stages == ["mesh"]:
        registers |= {name: _word(data, at) for name, at in MESH_REGISTERS.items()}
        registers["vgt_gs_out_prim_type"] = OUTPUT_PRIMITIVES[data[MESH_OUTPUT_PRIMITIVE]]
        has_second_channel = registers["spi_shader_idx_format"] == 2
        registers["vgt_draw_payload_cntl"] = EN_PRIM_PAYLOAD * has_second_channel
    if stage == "vertex":
        registers["vgt_strmout_buffer_config"] = _word(data, CAPTURE_BUFFERS_OF_STREAMS)
    if stage in ("geometry", "ngg"):
        registers["vgt_esgs_ring_itemsize"] = 1
    return {
        "hardware_stage": stage,
        "registers": registers,
        "ring_table": RING_TABLE,
        **(_streams(data) if stage == "geometry" else {}),
        **({"hull_lds_blocks": _word(data, HULL_LDS_BLOCKS)} if stage == "hull" else {}),
        **(_pixel(data) if stage == "pixel" else _geometry(data, stages)),
    }


def workgroup_size(data: bytes) -> list[int]:
    return [_word(data, at) for at in BLOCK_SIZE.values()]


def _hardware_stage(data: bytes, stages: list[str]) -> str:
    conditions = {
        "pixel": stages == ["frag"],
        "hull": "tesc" in stages,
        "ngg": data[IS_NGG],
        "geometry": "geom" in stages and not data[IS_COPY_SHADER],
        "local": stages == ["vert"] and data[VERTEX_FEEDS_HULL],
        "export": data[VERTEX_FEEDS_GEOMETRY] or data[EVALUATION_FEEDS_GEOMETRY],
    }
    return next((stage for stage, holds in conditions.items() if holds), "vertex")


def _tessellator_mode(data: bytes) -> int:
    domain = DOMAINS[_word(data, DOMAIN)]
    output = 0 if data[IS_POINT_MODE] else 1 if domain == 0 else 2 + data[IS_COUNTER_CLOCKWISE]
    return domain | SPACINGS[_word(data, SPACING)] << 2 | output << 5


def _word(data: bytes, offset: int) -> int:
    return int(struct.unpack_from("<I", data, offset)[0])


def _streams(data: bytes) -> dict[str, Any]:
    return {
        "stream_vertex_dwords": struct.unpack_from("<4I", data, STREAM_VERTEX_DWORDS),
        "geometry_lds_blocks": _word(data, GEOMETRY_LDS_BLOCKS),
        "stream_offsets": struct.unpack_from("<3I", data, STREAM_OFFSETS),
    }


def _draw_parameters(data: bytes, stages: list[str]) -> list[str]:
    draw_index = ["draw_index"] * data[NEEDS_DRAW_ID]
    if stages == ["mesh"]:
        return ["grid_x", "grid_y", "grid_z"] * data[NEEDS_GRID_SIZE] + draw_index
    return ["base_vertex", *draw_index] + ["base_instance"] * data[NEEDS_BASE_INSTANCE]


def _geometry(data: bytes, stages: list[str]) -> dict[str, Any]:
    places = {name: data[PARAMETER_OF_SLOT + slot] for name, slot in SLOTS.items()}
    return {
        "passthrough": bool(data[IS_PASSTHROUGH]),
        "draw_parameters": _draw_parameters(data, stages),
        "parameters": {name: at for name, at in places.items() if at < FIRST_CONSTANT},
        "constants": {
            name: at - FIRST_CONSTANT
            for name, at in places.items()
            if FIRST_CONSTANT <= at < UNDEFINED
        },
        "needs_mesh_scratch": bool(data[NEEDS_MESH_SCRATCH]),
        "capture_strides": struct.unpack_from("<4H", data, CAPTURE_STRIDES),
        "viewport_index_per_primitive": bool(data[EXPORTS_VIEWPORT_PER_PRIMITIVE]),
        "primitive_id_per_primitive": bool(data[EXPORTS_PRIMITIVE_ID_PER_PRIMITIVE]),
    }


def _pixel(data: bytes) -> dict[str, Any]:
    inputs = [
        {"name": name, "mode": "interpolated"}
        for name, is_read in (
            ("point_coord", data[READS_POINT_COORD]),
            ("distances_0", data[CLIP_CULL_INPUTS] & 0x0F),
            ("distances_1", data[CLIP_CULL_INPUTS] & 0xF0),
        )
        if is_read
    ]
    for location in range(32):
        if _word(data, LOCATION_INPUTS) >> location & 1:
            modes = (mode for mode, at in INPUT_MODES.items() if _word(data, at) >> len(inputs) & 1)
            inputs.append({"name": f"location_{location}", "mode": next(modes, "flat")})
    for name, at in (
        ("viewport_index", READS_VIEWPORT_INDEX),
        ("primitive_id", READS_PRIMITIVE_ID),
    ):
        if data[at]:
            inputs.append({"name": name, "mode": "flat"})
    for location in range(32):
        if _word(data, PER_PRIMITIVE_INPUTS) >> location & 1:
            inputs.append({"name": f"location_{location}", "mode": "per_primitive"})
    return {
        "inputs": inputs,
        "color_export_formats": [_word(data, COLOR_FORMATS) >> 4 * i & 0xF for i in range(8)],
        "sample_shading": bool(data[USES_SAMPLE_SHADING]),
    }
