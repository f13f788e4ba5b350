"""Derives a Vulkan pipeline's layout and fixed-function state from its SPIR-V.

README.md, "Default pipeline state", is the prose form of this file.
"""

import array
import collections
import dataclasses
import enum
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# File stem -> (VkShaderStageFlagBits, SPIR-V execution models), in pipeline order.
STAGES = {
    "vert": (0x01, {0}),
    "tesc": (0x02, {1}),
    "tese": (0x04, {2}),
    "geom": (0x08, {3}),
    "task": (0x40, {5364}),
    "mesh": (0x80, {5365}),
    "frag": (0x10, {4}),
    "comp": (0x20, {5}),
    "rgen": (0x100, {5313}),
    "rint": (0x1000, {5314}),
    "rahit": (0x200, {5315}),
    "rchit": (0x400, {5316}),
    "rmiss": (0x800, {5317}),
    "rcall": (0x2000, {5318}),
}
RAY_STAGES = {stage for stage, (bit, _) in STAGES.items() if bit >= 0x100}

RUNTIME_ARRAY_LENGTH = 1024
PUSH_CONSTANT_BYTES = 256
PATCH_CONTROL_POINTS = 3
MODE_OUTPUT_VERTICES = 26
BYTES_PER_LOCATION = 16


class PipelineError(Exception):
    """This pipeline cannot be compiled; the run goes on with the next."""


class Op(enum.IntEnum):
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_INT = 21
    TYPE_FLOAT = 22
    TYPE_VECTOR = 23
    TYPE_MATRIX = 24
    TYPE_IMAGE = 25
    TYPE_SAMPLER = 26
    TYPE_SAMPLED_IMAGE = 27
    TYPE_ARRAY = 28
    TYPE_RUNTIME_ARRAY = 29
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    CONSTANT = 43
    SPEC_CONSTANT = 50
    FUNCTION = 54
    VARIABLE = 59
    DECORATE = 71
    GROUP_DECORATE = 74
    TYPE_ACCELERATION_STRUCTURE = 5341


class Decoration(enum.IntEnum):
    BUFFER_BLOCK = 3
    BUILT_IN = 11
    LOCATION = 30
    COMPONENT = 31
    INDEX = 32
    BINDING = 33
    DESCRIPTOR_SET = 34


class Storage(enum.IntEnum):
    UNIFORM_CONSTANT = 0
    INPUT = 1
    UNIFORM = 2
    OUTPUT = 3
    PUSH_CONSTANT = 9
    STORAGE_BUFFER = 12


class Descriptor(enum.IntEnum):
    SAMPLER = 0
    COMBINED_IMAGE_SAMPLER = 1
    SAMPLED_IMAGE = 2
    STORAGE_IMAGE = 3
    UNIFORM_TEXEL_BUFFER = 4
    STORAGE_TEXEL_BUFFER = 5
    UNIFORM_BUFFER = 6
    STORAGE_BUFFER = 7
    INPUT_ATTACHMENT = 10
    ACCELERATION_STRUCTURE = 1000150000


class Topology(enum.IntEnum):
    POINT_LIST = 0
    LINE_LIST = 1
    TRIANGLE_LIST = 3
    LINE_LIST_WITH_ADJACENCY = 6
    TRIANGLE_LIST_WITH_ADJACENCY = 8
    PATCH_LIST = 10


class Form(enum.IntEnum):
    """How a pipeline is created, as VkGraphicsPipelineLibraryFlagsEXT."""

    COMPLETE = 0
    PRE_RASTER_LIBRARY = 0x1 | 0x2
    FRAGMENT_LIBRARY = 0x4 | 0x8


SPIRV_MAGIC = 0x07230203
DIM_BUFFER, DIM_SUBPASS_DATA = 5, 6
BUILT_IN_VIEW_INDEX = 4440
MULTISAMPLE_CAPABILITIES = {35, 52}  # SampleRateShading, InterpolationFunction
GEOMETRY_INPUT_MODES = {
    19: Topology.POINT_LIST,
    20: Topology.LINE_LIST,
    21: Topology.LINE_LIST_WITH_ADJACENCY,
    22: Topology.TRIANGLE_LIST,
    23: Topology.TRIANGLE_LIST_WITH_ADJACENCY,
}

# VkFormat runs UINT, SINT, SFLOAT for each component count of R32... and R64...
FORMAT_R32_UINT, FORMAT_R64_UINT = 98, 110
FORMAT_STEP = {"uint": 0, "sint": 1, "float": 2}
FORMAT_UNDEFINED = 0
FORMAT_RGBA8 = {"float": 37, "uint": 41, "sint": 42}

# Bytes RADV gives one descriptor; every other type takes 16.
DESCRIPTOR_BYTES = {
    Descriptor.COMBINED_IMAGE_SAMPLER: 96,
    Descriptor.SAMPLED_IMAGE: 64,
    Descriptor.INPUT_ATTACHMENT: 64,
    Descriptor.STORAGE_IMAGE: 32,
}


class Variable(NamedTuple):
    id: int
    type: int
    storage: int
    decorations: dict[int, int]


class Slot(NamedTuple):
    location: int
    kind: str
    bits: int
    components: int


@dataclasses.dataclass(frozen=True)
class Binding:
    type: Descriptor
    count: int


class Attribute(NamedTuple):
    location: int
    format: int
    offset: int


def descriptor_bytes(descriptor: Descriptor) -> int:
    return DESCRIPTOR_BYTES.get(descriptor, 16)


class Module:
    """The declarations of a SPIR-V module that has one entry point."""

    TYPE_OPS = frozenset(op for op in Op if op.name.startswith("TYPE_"))

    def __init__(self, code: bytes) -> None:
        words = array.array("I", code[: len(code) // 4 * 4])
        if len(code) % 4 or len(words) < 5 or words[0] != SPIRV_MAGIC:
            raise PipelineError("not a SPIR-V module")
        self.words = words
        self.model: int | None = None
        self.entry_name = b""
        self.interface: set[int] = set()
        self.capabilities: set[int] = set()
        self.modes: set[int] = set()
        self.output_vertices = 0
        self.types: dict[int, tuple[int, ...]] = {}
        self.constants: dict[int, int] = {}
        self.variables: list[Variable] = []
        self.decorations: dict[int, dict[int, int]] = collections.defaultdict(dict)

        at = 5
        while at < len(words) and words[at] & 0xFFFF != Op.FUNCTION:
            length = words[at] >> 16
            if length == 0 or at + length > len(words):
                raise PipelineError("malformed SPIR-V instruction")
            self._declare(words[at] & 0xFFFF, words[at + 1 : at + length])
            at += length

    def _declare(self, op: int, operands: "array.array[int]") -> None:
        if op == Op.DECORATE:
            self.decorations[operands[0]][operands[1]] = operands[2] if len(operands) > 2 else 0
        elif op == Op.GROUP_DECORATE:
            for target in operands[1:]:
                self.decorations[target].update(self.decorations[operands[0]])
        elif op in self.TYPE_OPS:
            self.types[operands[0]] = (op, *operands[1:])
        elif op in (Op.CONSTANT, Op.SPEC_CONSTANT):
            self.constants[operands[1]] = operands[2]
        elif op == Op.VARIABLE:
            pointer, result, storage = operands[:3]
            pointee = self.types[pointer][2]
            self.variables.append(Variable(result, pointee, storage, self.decorations[result]))
        elif op == Op.CAPABILITY:
            self.capabilities.add(operands[0])
        elif op == Op.EXECUTION_MODE:
            self.modes.add(operands[1])
            if operands[1] == MODE_OUTPUT_VERTICES:
                self.output_vertices = operands[2]
        elif op == Op.ENTRY_POINT and self.model is None:
            self.model = operands[0]
            self.entry_name = operands[2:].tobytes().split(b"\0")[0]
            self.interface = set(operands[3 + len(self.entry_name) // 4 :])

    def has_built_in(self, built_in: int) -> bool:
        return any(v.decorations.get(Decoration.BUILT_IN) == built_in for v in self.variables)

    def has_push_constants(self) -> bool:
        return any(v.storage == Storage.PUSH_CONSTANT for v in self.variables)

    def descriptors(self) -> Iterator[tuple[int, int, Binding]]:
        """Yields (set, binding number, Binding) for every declared resource."""
        for variable in self.variables:
            if variable.storage not in (
                Storage.UNIFORM_CONSTANT,
                Storage.UNIFORM,
                Storage.STORAGE_BUFFER,
            ):
                continue
            element, count = variable.type, 1
            while self.types[element][0] in (Op.TYPE_ARRAY, Op.TYPE_RUNTIME_ARRAY):
                _, element, *length = self.types[element]
                count *= self.constants.get(length[0] if length else 0, RUNTIME_ARRAY_LENGTH)
            yield (
                variable.decorations.get(Decoration.DESCRIPTOR_SET, 0),
                variable.decorations.get(Decoration.BINDING, 0),
                Binding(self._descriptor_type(element, variable.storage), count),
            )

    def _descriptor_type(self, type_id: int, storage: int) -> Descriptor:
        op, *operands = self.types[type_id]
        if op == Op.TYPE_STRUCT:
            is_storage = (
                storage == Storage.STORAGE_BUFFER
                or Decoration.BUFFER_BLOCK in self.decorations[type_id]
            )
            return Descriptor.STORAGE_BUFFER if is_storage else Descriptor.UNIFORM_BUFFER
        if op == Op.TYPE_SAMPLER:
            return Descriptor.SAMPLER
        if op == Op.TYPE_ACCELERATION_STRUCTURE:
            return Descriptor.ACCELERATION_STRUCTURE
        if op == Op.TYPE_SAMPLED_IMAGE:
            image = self._descriptor_type(operands[0], storage)
            is_buffer = image == Descriptor.UNIFORM_TEXEL_BUFFER
            return image if is_buffer else Descriptor.COMBINED_IMAGE_SAMPLER
        if op == Op.TYPE_IMAGE:
            dim, writable = operands[1], operands[5] == 2
            if dim == DIM_SUBPASS_DATA:
                return Descriptor.INPUT_ATTACHMENT
            if dim == DIM_BUFFER and writable:
                return Descriptor.STORAGE_TEXEL_BUFFER
            if dim == DIM_BUFFER:
                return Descriptor.UNIFORM_TEXEL_BUFFER
            return Descriptor.STORAGE_IMAGE if writable else Descriptor.SAMPLED_IMAGE
        raise PipelineError("a uniform outside a block is not Vulkan SPIR-V")

    def located(self, storage: Storage) -> list[Variable]:
        """The entry point's inputs or outputs that have a location."""
        return [
            v
            for v in self.variables
            if v.storage == storage
            and v.id in self.interface
            and Decoration.LOCATION in v.decorations
        ]

    def slots(self, variable: Variable) -> Iterator[Slot]:
        """Yields one Slot for each scalar or vector that `variable` is made of."""
        location = variable.decorations[Decoration.LOCATION]
        first_component = variable.decorations.get(Decoration.COMPONENT, 0)
        for kind, bits, count in self._vectors(variable.type):
            skipped = first_component // 2 if bits == 64 else first_component
            yield Slot(location, kind, bits, skipped + count)
            location += locations_taken(bits, count)

    def _vectors(self, type_id: int) -> Iterator[tuple[str, int, int]]:
        op, *operands = self.types[type_id]
        if op == Op.TYPE_FLOAT:
            yield "float", operands[0], 1
        elif op == Op.TYPE_INT:
            yield "sint" if operands[1] else "uint", operands[0], 1
        elif op == Op.TYPE_VECTOR:
            kind, bits, _ = next(self._vectors(operands[0]))
            yield kind, bits, operands[1]
        elif op in (Op.TYPE_MATRIX, Op.TYPE_ARRAY):
            length = operands[1] if op == Op.TYPE_MATRIX else self.constants[operands[1]]
            if length > 32:
                raise PipelineError("an interface variable takes more than 32 locations")
            for _ in range(length):
                yield from self._vectors(operands[0])
        elif op == Op.TYPE_STRUCT:
            for member in operands:
                yield from self._vectors(member)
        else:
            raise PipelineError("an interface variable has an opaque type")


def locations_taken(bits: int, components: int) -> int:
    return 2 if bits == 64 and components > 2 else 1


@dataclasses.dataclass
class Pipeline:
    modules: dict[str, Module]  # file stem -> Module, in pipeline order
    form: Form
    sets: list[dict[int, Binding]] = dataclasses.field(default_factory=list)
    push_constant_bytes: int = 0
    topology: Topology = Topology.TRIANGLE_LIST
    patch_control_points: int = PATCH_CONTROL_POINTS
    samples: int = 1
    view_mask: int = 0
    dual_source: bool = False
    vertex_stride: int = 0
    attributes: list[Attribute] = dataclasses.field(default_factory=list)
    color_formats: list[int] = dataclasses.field(default_factory=list)


def load(folder: Path) -> Pipeline:
    """Reads and reflects the pipeline in `folder`, or raises PipelineError."""
    try:
        modules = _read_modules(folder)
        pipeline = Pipeline(modules, _form(set(map(stage_of, modules))))
        _add_layout(pipeline)
        _add_vertex_state(pipeline)
        _add_fragment_state(pipeline)
    except (LookupError, ValueError, RecursionError) as error:
        raise PipelineError(f"cannot reflect the SPIR-V: {error!r}") from error
    if any(module.has_built_in(BUILT_IN_VIEW_INDEX) for module in modules.values()):
        pipeline.view_mask = 0b11
    return pipeline


def stage_of(stem: str) -> str:
    """A ray pipeline may have several files of a stage, such as `shadow.rmiss.spv`."""
    last = stem.rpartition(".")[2]
    return last if last in RAY_STAGES else stem


def _read_modules(folder: Path) -> dict[str, Module]:
    modules = {}
    for stage, (_, models) in STAGES.items():
        for path in sorted(folder.glob("*.spv")):
            if stage_of(path.stem) == stage:
                module = modules[path.stem] = Module(path.read_bytes())
                if module.model not in models:
                    raise PipelineError(f"{path.name} has execution model {module.model}")
    return modules


def _form(stages: set[str]) -> Form:
    if stages == {"comp"} or ("rgen" in stages and stages <= RAY_STAGES):
        return Form.COMPLETE
    if stages == {"frag"}:
        return Form.FRAGMENT_LIBRARY
    if stages - {"frag"} not in (
        {"vert"},
        {"vert", "geom"},
        {"vert", "tesc", "tese"},
        {"vert", "tesc", "tese", "geom"},
        {"mesh"},
        {"task", "mesh"},
    ):
        raise PipelineError(f"stages {'+'.join(sorted(stages))} do not form a pipeline")
    return Form.COMPLETE if "frag" in stages else Form.PRE_RASTER_LIBRARY


def _add_layout(pipeline: Pipeline) -> None:
    for module in pipeline.modules.values():
        if module.has_push_constants():
            pipeline.push_constant_bytes = PUSH_CONSTANT_BYTES
        for set_index, number, binding in module.descriptors():
            if set_index >= 32 or number >= 1 << 16 or binding.count >= 1 << 24:
                raise PipelineError(f"set {set_index} binding {number} is out of range")
            while len(pipeline.sets) <= set_index:
                pipeline.sets.append({})
            bindings = pipeline.sets[set_index]
            bindings[number] = _merge(bindings.get(number, binding), binding)


def _merge(first: Binding, second: Binding) -> Binding:
    """One binding that serves two variables aliasing it."""
    types = {first.type, second.type}
    if types == {Descriptor.SAMPLER, Descriptor.SAMPLED_IMAGE}:
        merged = Descriptor.COMBINED_IMAGE_SAMPLER
    else:
        merged = max(first.type, second.type, key=descriptor_bytes)
    return Binding(merged, max(first.count, second.count))


def _add_vertex_state(pipeline: Pipeline) -> None:
    modules = pipeline.modules
    if "tesc" in modules:
        pipeline.topology = Topology.PATCH_LIST
    elif "geom" in modules:
        for mode in modules["geom"].modes & GEOMETRY_INPUT_MODES.keys():
            pipeline.topology = GEOMETRY_INPUT_MODES[mode]

    vert = modules.get("vert")
    if not vert:
        return
    slots = [slot for variable in vert.located(Storage.INPUT) for slot in vert.slots(variable)]
    widest = {slot.location: slot for slot in sorted(slots, key=lambda slot: slot.components)}
    for location, kind, bits, components in sorted(widest.values()):
        if location >= 32:
            raise PipelineError(f"vertex input location {location} is out of range")
        base = FORMAT_R64_UINT if bits == 64 else FORMAT_R32_UINT
        vk_format = base + 3 * (components - 1) + FORMAT_STEP[kind]
        offset = location * BYTES_PER_LOCATION
        pipeline.attributes.append(Attribute(location, vk_format, offset))
        pipeline.vertex_stride = offset + locations_taken(bits, components) * BYTES_PER_LOCATION


def _add_fragment_state(pipeline: Pipeline) -> None:
    frag = pipeline.modules.get("frag")
    if not frag:
        return
    if frag.capabilities & MULTISAMPLE_CAPABILITIES:
        pipeline.samples = 4
    formats = {}
    for variable in frag.located(Storage.OUTPUT):
        if variable.decorations.get(Decoration.INDEX):
            pipeline.dual_source = True
        for slot in frag.slots(variable):
            formats[slot.location] = FORMAT_RGBA8[slot.kind]
    count = max(formats, default=-1) + 1
    if count > 8:
        raise PipelineError(f"colour output location {count - 1} is out of range")
    pipeline.color_formats = [formats.get(i, FORMAT_UNDEFINED) for i in range(count)]
