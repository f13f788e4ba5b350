"""Reads what a draw needs from the header of a RADV graphics shader.

As in radv_binary.py, the offsets hold for Mesa 25.0 alone.
"""

import struct
from typing import Any

HEADER_BYTES = 1168

# Hardware registers whose values RADV keeps with the shader.
GEOMETRY_REGISTERS = {
    "vgt_esgs_ring_itemsize": 972,
    "ge_cntl": 1064,
    "vgt_gs_onchip_cntl": 1136,
    "pa_cl_vs_out_cntl": 1152,
    "spi_vs_out_config": 1156,
    "spi_shader_pos_format": 1160,
}
PIXEL_REGISTERS = {
    "cb_shader_mask": 800,
    "db_shader_control": 1092,
    "spi_ps_in_control": 1100,
    "spi_shader_z_format": 1104,
}

IS_PASSTHROUGH = 201
PARAMETER_OF_SLOT = 216
EXPORTS_PRIMITIVE_ID_PER_PRIMITIVE = 292
NEEDS_DRAW_ID = 400
NEEDS_BASE_INSTANCE = 425
USES_SAMPLE_SHADING = 712
READS_POINT_COORD = 721
READS_PRIMITIVE_ID = 722
READS_VIEWPORT_INDEX = 723
CLIP_CULL_INPUTS = 724
LOCATION_INPUTS = 728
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
RING_TABLE = {"scratch": 0, "attributes": 160, "sample_positions": 176}


def describe(data: bytes, stages: list[str]) -> dict[str, Any] | None:
    """The graphics part of a shader's configuration; None for compute and task shaders."""
    if stages in (["comp"], ["task"]):
        return None
    is_pixel = stages == ["frag"]
    registers = PIXEL_REGISTERS if is_pixel else GEOMETRY_REGISTERS
    return {
        "registers": {name: _word(data, offset) for name, offset in registers.items()},
        "ring_table": RING_TABLE,
        **(_pixel(data) if is_pixel else _geometry(data)),
    }


def _word(data: bytes, offset: int) -> int:
    return int(struct.unpack_from("<I", data, offset)[0])


def _geometry(data: bytes) -> dict[str, Any]:
    places = {name: data[PARAMETER_OF_SLOT + slot] for name, slot in SLOTS.items()}
    optional = {"draw_index": NEEDS_DRAW_ID, "base_instance": NEEDS_BASE_INSTANCE}
    return {
        "passthrough": bool(data[IS_PASSTHROUGH]),
        "draw_parameters": ["base_vertex", *(name for name, at in optional.items() if data[at])],
        "parameters": {name: at for name, at in places.items() if at < FIRST_CONSTANT},
        "constants": {
            name: at - FIRST_CONSTANT
            for name, at in places.items()
            if FIRST_CONSTANT <= at < UNDEFINED
        },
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
    return {
        "inputs": inputs,
        "color_export_formats": [_word(data, COLOR_FORMATS) >> 4 * i & 0xF for i in range(8)],
        "sample_shading": bool(data[USES_SAMPLE_SHADING]),
    }
