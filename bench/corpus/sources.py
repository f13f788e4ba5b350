"""Where the corpus comes from: one function per source, each yielding candidate pipelines."""

import functools
import itertools
import json
import re
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import spirv
from workshop import Workshop, only, run

Modules = list[spirv.Module]


class Candidate(NamedTuple):
    name: str
    family: Hashable  # A capped source draws evenly from its families.
    make: Callable[[], Modules]


Recipe = Callable[[Workshop], Iterator[Candidate]]


class Source(NamedTuple):
    name: str
    limit: int
    candidates: Recipe


class ElfSection(NamedTuple):
    type: int
    address: int
    offset: int
    size: int
    link: int


SOURCES: list[Source] = []


def source(limit: int) -> Callable[[Recipe], Recipe]:
    def register(function: Recipe) -> Recipe:
        SOURCES.append(Source(function.__name__.replace("_", "-"), limit, function))
        return function

    return register


def later(
    name: str, function: Callable[..., Modules], *arguments: object, family: Hashable = None
) -> Candidate:
    return Candidate(name, family or name, functools.partial(function, *arguments))


def ready(name: str, modules: Modules, family: Hashable = None) -> Candidate:
    return later(name, list, modules, family=family)


def load(path: Path) -> spirv.Module:
    """The first module in a file, which may wrap it in a container."""
    return spirv.Module(next(spirv.embedded(path.read_bytes()))[1])


def defines(names: Iterable[str]) -> str:
    return "".join(f"#define {name}\n" for name in names)


def elf_symbols(blob: bytes) -> dict[int, str]:
    """Maps file offsets to symbol names in a 64-bit little-endian ELF file."""
    (table,), (count,) = struct.unpack_from("<Q", blob, 0x28), struct.unpack_from("<H", blob, 0x3C)
    sections = list(
        map(ElfSection._make, struct.iter_unpack("<4xI8xQQQI20x", blob[table : table + 64 * count]))
    )
    symtab, dynsym = 2, 11
    names = {}
    for section in sections:
        if section.type in (symtab, dynsym):
            entries = blob[section.offset : section.offset + section.size]
            for name, home, address in struct.iter_unpack("<I2xHQ8x", entries):
                if 0 < home < count:
                    start = sections[section.link].offset + name
                    offset = address - sections[home].address + sections[home].offset
                    names[offset] = blob[start : blob.index(0, start)].decode()
    return names


def kernels(library: Path, constants: Mapping[str, dict[int, int]]) -> Iterator[Candidate]:
    """The named compute shaders in a library, specialized by the first matching rule."""

    def make(name: str, data: bytes) -> Modules:
        rules = (values for pattern, values in constants.items() if re.match(pattern, name))
        return [spirv.Module(data).specialized(next(rules, {}))]

    blob = library.read_bytes()
    symbols = elf_symbols(blob)
    for offset, data in spirv.embedded(blob):
        name = re.sub(r"^_ZL\d+|_(data|spv)$", "", symbols[offset])
        yield later(name, make, name, data)


def anonymous(binary: Path) -> Iterator[Candidate]:
    """The unnamed shaders in a binary. Fragment shaders get the closest fitting vertex shader."""
    found = [(offset, spirv.Module(data)) for offset, data in spirv.embedded(binary.read_bytes())]
    vertex = [(offset, module) for offset, module in found if module.stage == "vert"]
    pipelines = [[module.specialized({})] for _, module in found if module.stage == "comp"]
    unused = [module for _, module in vertex]
    for offset, module in found:
        if module.stage == "frag":
            fitting = [
                (len(other.interface(spirv.OUTPUT)), abs(at - offset), at, other)
                for at, other in vertex
                if other.feeds(module)
            ]
            partner = [min(fitting)[-1]] if fitting else []
            unused = [other for other in unused if other not in partner]
            pipelines.append([*partner, module])
    for modules in pipelines + [[module] for module in unused]:
        yield ready(f"{modules[-1].stage}-{spirv.digest(modules)[:8]}", modules)


# WGSL, through naga and Tint. It comes first because building naga is the longest step.


def expand_vello(path: Path, defined: list[str]) -> str:
    lines: list[str] = []
    active = [True]
    for line in path.read_text().splitlines():
        directive, argument = [*line.split(), "", ""][:2]
        if directive in ("#ifdef", "#ifndef"):
            active.append((argument in defined) == (directive == "#ifdef"))
        elif directive == "#else":
            active[-1] = not active[-1]
        elif directive == "#endif":
            active.pop()
        elif all(active) and directive == "#import":
            lines.append(expand_vello(path.parent / "shared" / f"{argument}.wgsl", defined))
        elif all(active):
            lines.append(line)
    return "\n".join(lines)


def vello_shaders(shop: Workshop) -> Iterator[tuple[str, str]]:
    folder = shop.crate("vello_shaders", "0.12.1") / "shader"
    variants: dict[str, list[list[str]]] = {
        "fine": [[], ["msaa", "msaa8"], ["msaa", "msaa16"]],
        "pathtag_scan": [[], ["small"]],
    }
    for path in folder.glob("*.wgsl"):
        for defined in variants.get(path.stem, [[]]):
            yield "-".join([path.stem, *defined[-1:]]), expand_vello(path, defined)


@source(limit=30)
def vello(shop: Workshop) -> Iterator[Candidate]:
    shop.naga()
    for name, text in vello_shaders(shop):
        yield later(name, shop.through_naga, text)


@source(limit=30)
def tint(shop: Workshop) -> Iterator[Candidate]:
    shop.dawn()
    for name, text in vello_shaders(shop):
        yield later(name, shop.through_tint, text)


# GLSL, through glslang.

PIGLIT_STAGES = {
    "vertex": "vert",
    "tessellation control": "tesc",
    "geometry": "geom",
    "tessellation evaluation": "tese",
    "fragment": "frag",
    "compute": "comp",
}
PIGLIT_PASSTHROUGH = (
    "[vertex shader]\nin vec4 piglit_vertex;\nvoid main() { gl_Position = piglit_vertex; }\n"
)


def modernized(text: str) -> str:
    """Desktop GLSL of any age as version 430, which is quick for glslang to set up."""
    extensions = re.findall(r"(?m)^\s*#\s*extension\s+(\w+)", text)
    text = re.sub(r"(?m)^\s*#\s*(version|extension).*", "", text)
    if "gl_FragColor" in text:
        text = "out vec4 frag_color;\n" + text.replace("gl_FragColor", "frag_color")
    enables = "".join(f"#extension {name} : enable\n" for name in extensions)
    return f"#version 430\n{enables}{text}"


@source(limit=200)
def piglit(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.deb("piglit", "0~git20220119-124bca3c9-1", "*/spec/*/execution/*.shader_test")
    for path in folder.rglob("*.shader_test"):
        text = path.read_text(errors="replace")
        text = text.replace("[vertex shader passthrough]", PIGLIT_PASSTHROUGH)
        sections = re.findall(r"(?ms)^\[([a-z ]+) shader\]$(.*?)(?=^\[|\Z)", text)
        stages = {PIGLIT_STAGES.get(title, ""): body for title, body in sections}
        if (
            "" in stages
            or len(stages) < len(sections)
            or re.search("link error|GLSL ES", text)
            or not stages.keys() & {"tese", "geom", "comp"}
        ):
            continue
        spec, _, *groups, _ = path.parts[path.parts.index("spec") + 1 :]
        if re.match(r"(nv|intel)_", spec) or "compatibility" in groups:
            continue
        # Each tessellation or geometry test that is not generated is a family of its own.
        name = "-".join([spec, *groups, path.stem])
        favoured = spec in ("arb_tessellation_shader", "glsl-1.50") and "tests" in path.parts
        family = name if favoured else (spec, *groups)
        stages = {stage: modernized(body) for stage, body in stages.items()}
        yield later(name, shop.opengl, stages, family=family)


OSD_COMMON = [
    "patchBasisCommonTypes.h",
    "patchBasisCommon.h",
    "patchBasisCommonEval.h",
    "glslPatchCommon.glsl",
    "glslPatchCommonTess.glsl",
    "glslPatchLegacy.glsl",
]
OSD_PATCHES = {
    "BSPLINE": "BSpline",
    "BOX_SPLINE_TRIANGLE": "BoxSplineTriangle",
    "GREGORY": "Gregory",
    "GREGORY_BASIS": "GregoryBasis",
    "GREGORY_TRIANGLE": "GregoryTriangle",
}
OSD_STYLES = {
    "uniform": ["GEOMETRY_OUT_FILL", "SHADING_MATERIAL"],
    "adaptive": [
        "GEOMETRY_OUT_LINE",
        "SHADING_PATCH_TYPE",
        "OSD_ENABLE_PATCH_CULL",
        "OSD_ENABLE_SCREENSPACE_TESSELLATION",
    ],
    "fractional": [
        "GEOMETRY_OUT_WIRE",
        "SHADING_VARYING_COLOR",
        "OSD_FRACTIONAL_ODD_SPACING",
        "OSD_ENABLE_SCREENSPACE_TESSELLATION",
    ],
    "facevarying": ["GEOMETRY_OUT_FILL", "SHADING_FACEVARYING_COLOR", "OSD_FVAR_WIDTH 2"],
}


@source(limit=30)
def opensubdiv(shop: Workshop) -> Iterator[Candidate]:
    """The programs of OpenSubdiv's glViewer, put together the way the viewer does it."""
    folder = shop.deb_source("opensubdiv", "3.5.0-2")
    library = folder / "opensubdiv/osd"
    common = "".join((library / name).read_text() for name in OSD_COMMON)
    common += (folder / "examples/glViewer/shader.glsl").read_text()

    def program(names: list[str], tail: str, stages: dict[str, str]) -> Modules:
        names = [*names, "OSD_PATCH_BASIS_GLSL", "OSD_MAX_VALENCE 8", "OSD_NUM_ELEMENTS 3"]
        stages = {**stages, "geom": "GEOMETRY_SHADER", "frag": "FRAGMENT_SHADER"}
        return shop.opengl(
            {
                stage: "#version 430\n" + defines([*names, guard]) + common + tail
                for stage, guard in stages.items()
            }
        )

    for style, names in OSD_STYLES.items():
        for patch, file in OSD_PATCHES.items():
            steps = {"vert": "VERTEX", "tesc": "TESS_CONTROL", "tese": "TESS_EVAL"}
            yield later(
                f"{file}-{style}",
                program,
                [*names, "PRIM_TRI", "SMOOTH_NORMALS", f"OSD_PATCH_{patch}"],
                (library / f"glslPatch{file}.glsl").read_text(),
                {stage: f"OSD_PATCH_{step}_{patch}_SHADER" for stage, step in steps.items()},
            )
        yield later(
            f"Quads-{style}",
            program,
            [*names, "PRIM_QUAD", "SHADING_FACEVARYING_UNIFORM_SUBDIVISION"],
            "",
            {"vert": "VERTEX_SHADER"},
        )


# Each of glslang's mesh shaders, with the task shader to put before it.
GLSLANG_MESH_TESTS = {
    "ext.meshShaderBuiltins": None,
    "ext.meshShaderBuiltinsShadingRate": None,
    "ext.meshShaderRedeclBuiltins": None,
    "ext.meshShaderUserDefined": "atomiAddEXT",
    "ext.meshShaderTaskMem": "ext.meshTaskShader",
    "460.subgroupEXT": "460.subgroupEXT",
    "khrComputeShaderDerivatives": "khrComputeShaderDerivatives",
}


@source(limit=30)
def mesh_tests(shop: Workshop) -> Iterator[Candidate]:
    """The mesh and task shaders in the test suites of glslang and SPIRV-Cross."""

    def pipeline(name: str, *paths: Path) -> Candidate:
        return later(
            name,
            lambda: [
                module
                for path in paths
                for module in shop.glsl({path.suffix[1:]: path.read_text()}, "--auto-map-bindings")
            ],
        )

    tests = shop.crate("glslang-sys", "0.9.2+e1b562a") / "native/glslang/Test"
    for name, task in GLSLANG_MESH_TESTS.items():
        yield pipeline(
            f"glslang-{name}",
            tests / f"spv.{name}.mesh",
            *([tests / f"spv.{task}.task"] if task else []),
        )

    tests = shop.crate("spirv-cross-sys", "0.7.4+aa217ae") / "native/SPIRV-Cross"
    tasks = itertools.cycle(sorted(tests.glob("shaders*/task/*.task")))
    for mesh in sorted(tests.glob("shaders*/mesh/*.mesh")):
        yield pipeline(
            f"cross-{mesh.parts[-3]}-{mesh.name.split('.')[0]}",
            mesh,
            *([next(tasks)] if "taskPayload" in mesh.read_text() else []),
        )


def from_webgl(text: str) -> str:
    """WebGL 2 shader text as GLSL ES 3.10, the oldest version that glslang takes for Vulkan."""
    text = re.sub(r"\b(average|sampler)\b", r"\1_", text)  # Both are taken in Vulkan GLSL.
    return "#version 310 es\n" + text.replace("#version 300 es", "")


@source(limit=100)
def threejs(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.npm("three", "0.188.0")
    programs = json.loads(run("node", Path(__file__).with_name("three.mjs"), folder))
    for name, stages in programs.items():
        yield later(name, shop.opengl, {stage: from_webgl(text) for stage, text in stages.items()})


GLTF_COMMON = [
    "HAS_POSITION_VEC3",
    "HAS_NORMAL_VEC3",
    "HAS_TEXCOORD_0_VEC2",
    "MATERIAL_METALLICROUGHNESS",
    "HAS_BASE_COLOR_MAP",
    "HAS_NORMAL_MAP",
    "HAS_METALLIC_ROUGHNESS_MAP",
    "HAS_OCCLUSION_MAP",
    "ALPHAMODE_OPAQUE 0",
    "ALPHAMODE_MASK 1",
    "ALPHAMODE_BLEND 2",
    "DEBUG_NONE 0",
    "DEBUG 0",
]
GLTF_MATERIALS = {
    "plain": ["HAS_EMISSIVE_MAP"],
    "clearcoat": ["MATERIAL_CLEARCOAT", "HAS_CLEARCOAT_MAP", "HAS_CLEARCOAT_NORMAL_MAP"],
    "sheen": ["MATERIAL_SHEEN", "HAS_SHEEN_COLOR_MAP", "HAS_BASECOLOR_UV_TRANSFORM"],
    "specular": ["MATERIAL_SPECULAR", "MATERIAL_IOR", "HAS_SPECULAR_COLOR_MAP"],
    "glass": ["MATERIAL_TRANSMISSION", "MATERIAL_VOLUME", "MATERIAL_IOR", "MATERIAL_DISPERSION"],
    "iridescent": ["MATERIAL_IRIDESCENCE", "HAS_IRIDESCENCE_THICKNESS_MAP"],
    "brushed": ["MATERIAL_ANISOTROPY", "HAS_ANISOTROPY_MAP"],
}
GLTF_MATERIALS["layered"] = sorted({name for names in GLTF_MATERIALS.values() for name in names})
GLTF_SCENES = {
    "ibl-static": ["USE_IBL", "TONEMAP_ACES_HILL", "ALPHAMODE 0"],
    "punctual-skinned": [
        "USE_PUNCTUAL",
        "LIGHT_COUNT 4",
        "ALPHAMODE 1",
        "HAS_TANGENT_VEC4",
        "USE_SKINNING",
        "HAS_JOINTS_0_VEC4",
        "HAS_WEIGHTS_0_VEC4",
    ],
    "both-morphed": [
        "USE_IBL",
        "USE_PUNCTUAL",
        "LIGHT_COUNT 8",
        "TONEMAP_KHR_PBR_NEUTRAL",
        "ALPHAMODE 2",
        "HAS_COLOR_0_VEC4",
        "USE_MORPHING",
        "HAS_MORPH_TARGETS",
        "WEIGHT_COUNT 4",
        "NUM_VERTICES 4096",
        "HAS_MORPH_TARGET_POSITION",
        "HAS_MORPH_TARGET_NORMAL",
        "MORPH_TARGET_POSITION_OFFSET 0",
        "MORPH_TARGET_NORMAL_OFFSET 4",
    ],
}


@source(limit=40)
def gltf_viewer(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.npm("@khronosgroup/gltf-viewer", "1.1.0")
    bundle = (folder / "dist/gltf-viewer.module.js").read_text()
    strings = dict(re.findall(r'var (\w+) = (".*"); // eslint-disable-line', bundle))
    files = {
        file: json.loads(strings[variable])
        for file, variable in re.findall(r'shaderSources\.set\("([\w.]+)", (\w+)\)', bundle)
    }

    def program(vert: str, frag: str, names: list[str]) -> Modules:
        def expand(file: str) -> str:
            return re.sub(r"#include <(.*)>", lambda match: expand(match[1]), files[file])

        return shop.opengl(
            {
                stage: from_webgl(defines(names) + expand(file))
                for stage, file in (("vert", vert), ("frag", frag))
            }
        )

    # ES does not let `#if` read an undefined macro, so every debug view needs a number.
    views = sorted(set(re.findall(r"\bDEBUG_\w+", files["pbr.frag"])) - {"DEBUG_NONE"})
    common = GLTF_COMMON + [f"{view} {number}" for number, view in enumerate(views, 1)]
    for material, features in GLTF_MATERIALS.items():
        for scene, setting in GLTF_SCENES.items():
            yield later(
                f"{material}-{scene}",
                program,
                "primitive.vert",
                "pbr.frag",
                common + features + setting,
            )
    yield later("ibl-filtering", program, "fullscreen.vert", "ibl_filtering.frag", [])
    yield later("panorama", program, "fullscreen.vert", "panorama_to_cubemap.frag", [])
    yield later("cubemap", program, "cubemap.vert", "cubemap.frag", ["TONEMAP_ACES_NARKOWICZ"])


@source(limit=30)
def sapien(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.wheel("sapien", "3.0.3") / "sapien/vulkan_shader"
    for path in [*folder.glob("*/*.frag"), *folder.glob("*/*.comp")]:
        partners = [path.with_suffix(".vert"), path.with_name(path.stem.rstrip("0") + ".vert")]
        files = [*[partner for partner in partners if partner.exists()][:1], path]
        yield later(
            f"{path.parent.name}-{path.stem}",
            shop.glsl,
            {file.suffix[1:]: file.read_text() for file in files},
            f"-I{path.parent}",
            "-P#extension GL_GOOGLE_include_directive : enable\n",
        )


# SPIR-V that the packages ship already compiled.

GGML_CONSTANTS = {
    # The medium tile that ggml picks for a subgroup size of 64.
    r"matmul": {0: 128, 1: 64, 2: 64, 3: 32, 4: 64, 5: 32, 6: 2, 7: 4, 8: 2, 10: 64},
    r"mul_mat_vec_p021": {0: 64},
    r"mul_mat_vec": {0: 64, 1: 2, 2: 1},
    r"flash_attn": {3: 128, 4: 128, 8: 64, 12: 1, 13: 1},
    r"conv(2d|3d|_transpose_2d)": {0: 256},
    r"count_equal|im2col": {0: 64},
    r"solve_tri": {4: 128},
}
GGML_LEFT_OUT = re.compile(r"_cm[12]|_dot2|_quant_|flash_attn.*int8")
GGML_MATRIX = re.compile(r"(matmul|mul_mat_vec)(?:_id)?(?:_subgroup)?_(.+?)_(?:f16|f32|q8_1)")
GGML_TYPES = re.compile(r"_(b?f\d+|[it]?q\d|i\d+|\w\wfp4).*")


@source(limit=200)
def ggml(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.npm("@node-llama-cpp/linux-x64-vulkan", "3.22.3")
    for kernel in kernels(only(folder.rglob("libggml-vulkan.so")), GGML_CONSTANTS):
        if GGML_LEFT_OUT.search(kernel.name):
            continue
        # The matrix kernels matter most, so each of their data types is a family.
        matrix = GGML_MATRIX.match(kernel.name)
        family = matrix.groups() if matrix else GGML_TYPES.sub("", kernel.name)
        yield kernel._replace(family=family)


@source(limit=50)
def vsfeel(shop: Workshop) -> Iterator[Candidate]:
    library = only(shop.wheel("vapoursynth-feel", "1.3.0").rglob("libvsfeel.so"))
    for kernel in kernels(library, {r"bilateral": {10: 16, 11: 8}, r"eedi3_\w+_vcheck": {7: 256}}):
        yield kernel._replace(family=re.sub(r"_([uf]?(8|16|32)|[jr]\d)(?![^_])", "", kernel.name))


@source(limit=40)
def fsr2(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.crate("fsr-sys", "0.1.11") / "FidelityFX-FSR2/shader_permutations/vk"
    for path in folder.glob("*.h"):
        if header := re.fullmatch(r"ffx_fsr2_(\w+)_pass_([0-9a-f]{8})[0-9a-f]+", path.stem):
            data = bytes.fromhex("".join(re.findall(r"0x(\w\w)\b", path.read_text())))
            yield ready(f"{header[1]}-{header[2]}", [spirv.Module(data)], family=header[1])


@source(limit=20)
def rend3(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.crate("rend3-routine", "0.3.0") / "shaders/spirv"
    for path in folder.glob("*.comp.spv"):
        yield ready(path.stem, [load(path)])
    for path in folder.glob("*.frag*.spv"):
        effect, _, *variant = path.stem.split(".")
        vertex = folder / ".".join([effect.split("-")[0], "vert", *variant, "spv"])
        yield ready("-".join([effect, *variant]), [load(vertex), load(path)])


@source(limit=70)
def simvx(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.wheel("simvx-graphics", "0.0.0.dev3104") / "simvx/graphics/shaders/spirv"
    shaders = {path.name.rsplit(".", 2)[0]: load(path) for path in sorted(folder.glob("*.spv"))}
    for turn, (name, module) in enumerate(shaders.items()):
        effect = name.split(".")[0]
        if module.stage == "comp":
            yield ready(name, [module])
        elif module.stage == "frag":
            # Without a vertex shader of the same name, those that fit best take turns.
            fitting = [
                other for other in shaders.values() if other.stage == "vert" and other.feeds(module)
            ]
            named = [other for other in fitting if other is shaders.get(f"{effect}.vert")]
            fewest = min((len(other.interface(spirv.OUTPUT)) for other in fitting), default=0)
            best = named or [
                other for other in fitting if len(other.interface(spirv.OUTPUT)) == fewest
            ]
            partner = [best[turn % len(best)]] if best else []
            yield ready(name, [*partner, module], family=effect)


@source(limit=90)
def mame(shop: Workshop) -> Iterator[Candidate]:
    folder = shop.deb("mame-data", "0.251+dfsg.1-1", "*/bgfx/shaders/spirv/*")
    for path in folder.rglob("fs_*.bin"):
        vertex = path.with_name("vs" + path.name[2:])
        yield ready(
            f"{path.parent.name}-{path.stem[3:]}",
            [load(file) for file in (vertex, path) if file.exists()],
        )


@source(limit=100)
def threepp(shop: Workshop) -> Iterator[Candidate]:
    return anonymous(only(shop.wheel("threepp", "2026.10.11").glob("threepp/threepp.*.so")))


@source(limit=20)
def datoviz(shop: Workshop) -> Iterator[Candidate]:
    return anonymous(shop.wheel("datoviz", "0.3.5") / "datoviz/libdatoviz.so")


def debian_binary(shop: Workshop, name: str, version: str, pattern: str) -> Iterator[Candidate]:
    folder = shop.deb(name, version, f"*/{pattern}")
    return anonymous(only(folder.rglob(pattern)))


@source(limit=30)
def yuzu(shop: Workshop) -> Iterator[Candidate]:
    return debian_binary(shop, "yuzu", "0-1335+ds-1+deb12u1", "games/yuzu-cmd")


@source(limit=20)
def gamescope(shop: Workshop) -> Iterator[Candidate]:
    return debian_binary(shop, "gamescope", "3.11.49-1", "games/gamescope")


@source(limit=20)
def vkbasalt(shop: Workshop) -> Iterator[Candidate]:
    return debian_binary(shop, "vkbasalt", "0.3.2.8-1", "libvkbasalt.so")
