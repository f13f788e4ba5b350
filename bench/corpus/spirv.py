"""Just enough SPIR-V to find, inspect, pair and store the shaders of a corpus."""

import array
import collections
import functools
import hashlib
import itertools
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

HEADER = re.compile(rb"\x03\x02\x23\x07\x00[\x00-\x06]\x01\x00")
HEADER_WORDS = 5

OP_NAME, OP_LINE, OP_EXTENSION, OP_ENTRY_POINT, OP_EXECUTION_MODE = 5, 8, 10, 15, 16
OP_CAPABILITY, OP_TYPE_BOOL, OP_TYPE_INT, OP_TYPE_FLOAT = 17, 20, 21, 22
OP_TYPE_VECTOR, OP_TYPE_MATRIX, OP_TYPE_ARRAY, OP_TYPE_STRUCT = 23, 24, 28, 30
OP_TYPE_POINTER, OP_CONSTANT, OP_CONSTANT_COMPOSITE = 32, 43, 44
OP_SPEC_CONSTANT, OP_SPEC_CONSTANT_COMPOSITE = 50, 51
OP_FUNCTION, OP_FUNCTION_END, OP_VARIABLE, OP_DECORATE = 54, 56, 59, 71
OP_MEMBER_DECORATE, OP_NO_LINE, OP_EXECUTION_MODE_ID = 72, 317, 331

SPEC_ID, BUILT_IN, PATCH, LOCATION, COMPONENT, PER_VERTEX = 1, 11, 15, 30, 31, 5285
BLOCK, BINDING = 2, 33
WORKGROUP_SIZE, LOCAL_SIZE_ID = 25, 38
INPUT, OUTPUT, TASK_PAYLOAD = 1, 3, 5402

# Execution models, in pipeline order.
STAGES = {
    0: "vert",
    1: "tesc",
    2: "tese",
    3: "geom",
    5364: "task",
    5365: "mesh",
    4: "frag",
    5: "comp",
}
ORDER = list(STAGES.values())

OUT_OF_SCOPE = re.compile(
    r"SPV_(NVX?|ARM|QCOM|INTEL|HUAWEI|VALVE|AMDX)_|ray_|cooperative|float8|bfloat16|tile_image"
    r"|descriptor_heap"
)


class Slot(NamedTuple):
    """One location of a stage interface."""

    scalar: tuple[int, int]  # type opcode, bit width
    components: int


def decode_string(words: "array.array[int]") -> str:
    return words.tobytes().split(b"\0")[0].decode(errors="replace")


def embedded(blob: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields (offset, bytes) for each SPIR-V module stored verbatim in `blob`."""
    for match in HEADER.finditer(blob):
        at, end = match.start() + 4 * HEADER_WORDS, None
        while at + 4 <= len(blob):
            opcode, count = blob[at] | blob[at + 1] << 8, blob[at + 2] | blob[at + 3] << 8
            continues = (opcode, count) in ((OP_FUNCTION, 5), (OP_LINE, 4), (OP_NO_LINE, 1))
            if count == 0 or (at == end and not continues):
                break
            at += 4 * count
            if opcode == OP_FUNCTION_END:
                end = at
        if end:
            yield match.start(), blob[match.start() : end]


class Module:
    """A SPIR-V module, of which everything before the first function is parsed."""

    def __init__(self, data: bytes) -> None:
        self.words = array.array("I", data)
        self.entry_points: list[int] = []
        self.extensions: list[str] = []
        self.names: dict[int, str] = {}
        # result id -> (opcode, the other operands)
        self.definitions: dict[int, tuple[int, list[int]]] = {}
        # id -> decoration -> word index
        self.decorations: dict[int, dict[int, int]] = collections.defaultdict(dict)
        self.member_locations: dict[int, dict[int, int]] = collections.defaultdict(dict)
        self.spec_values: dict[int, int] = {}  # result id -> word index of the default value
        self.workgroup_ids: list[int] = []
        at = HEADER_WORDS
        while at < len(self.words):
            opcode, count = self.words[at] & 0xFFFF, self.words[at] >> 16
            if opcode == OP_FUNCTION or count == 0:
                break
            self._record(at, opcode, self.words[at + 1 : at + count])
            at += count

    def _record(self, at: int, opcode: int, operands: "array.array[int]") -> None:
        if opcode == OP_ENTRY_POINT:
            self.entry_points.append(operands[0])
        elif opcode == OP_EXTENSION:
            self.extensions.append(decode_string(operands))
        elif opcode == OP_NAME:
            self.names[operands[0]] = decode_string(operands[1:])
        elif opcode == OP_EXECUTION_MODE_ID and operands[1] == LOCAL_SIZE_ID:
            self.workgroup_ids = list(operands[2:])
        elif opcode == OP_DECORATE:
            self.decorations[operands[0]][operands[1]] = at + 3
        elif opcode == OP_MEMBER_DECORATE and operands[2] == LOCATION:
            self.member_locations[operands[0]][operands[1]] = operands[3]
        elif OP_TYPE_BOOL <= opcode <= OP_TYPE_POINTER:
            self.definitions[operands[0]] = (opcode, list(operands[1:]))
        elif OP_CONSTANT <= opcode <= OP_SPEC_CONSTANT_COMPOSITE or opcode == OP_VARIABLE:
            self.definitions[operands[1]] = (opcode, [operands[0], *operands[2:]])
            if opcode == OP_SPEC_CONSTANT:
                self.spec_values[operands[1]] = at + 3
            if self.decoration(operands[1], BUILT_IN) == WORKGROUP_SIZE and opcode != OP_VARIABLE:
                self.workgroup_ids = list(operands[2:])

    @property
    def data(self) -> bytes:
        return self.words.tobytes()

    @property
    def stage(self) -> str:
        """The stage's file name stem, or empty unless there is one supported entry point."""
        return STAGES.get(self.entry_points[0], "") if len(self.entry_points) == 1 else ""

    @property
    def in_scope(self) -> bool:
        return bool(self.stage) and not any(map(OUT_OF_SCOPE.search, self.extensions))

    def decoration(self, target: int, kind: int) -> int | None:
        at = self.decorations[target].get(kind)
        return None if at is None else self.words[at]

    def redecorate(self, target: int, kind: int, value: int) -> None:
        self.words[self.decorations[target][kind]] = value

    def spec_constants(self) -> dict[int, tuple[int, int]]:
        """Maps the result id of each numeric specialization constant to (SpecId, default)."""
        return {
            result: (self.words[self.decorations[result][SPEC_ID]], self.words[at])
            for result, at in self.spec_values.items()
            if SPEC_ID in self.decorations[result]
        }

    def specialized(self, values: Mapping[int, int]) -> "Module":
        """A copy with new defaults for the 32-bit constants in `values`, keyed by SpecId.

        glslang gives `local_size_x_id` a default of 1 even where a named constant has the same
        SpecId and a useful default; such a workgroup size takes the named constant's default.
        """
        constants = self.spec_constants()
        named = dict(pair for result, pair in constants.items() if result not in self.workgroup_ids)
        words = array.array("I", self.words)
        for result, (spec_id, default) in constants.items():
            words[self.spec_values[result]] = values.get(spec_id, named.get(spec_id, default))
        return Module(words.tobytes())

    def unset_workgroup_size(self) -> bool:
        """Whether the workgroup holds one invocation only because nothing specialized it."""
        sizes = [self.definitions.get(size, (0, [0, 2])) for size in self.workgroup_ids]
        return any(opcode == OP_SPEC_CONSTANT for opcode, _ in sizes) and all(
            operands[1] <= 1 for _, operands in sizes
        )

    def uses_task_payload(self) -> bool:
        return any(
            opcode == OP_VARIABLE and operands[1] == TASK_PAYLOAD
            for opcode, operands in self.definitions.values()
        )

    def resources(self) -> Iterator[tuple[int, str | None]]:
        """Yields (id, name) of the variables that have a binding; a block goes by its type."""
        for result, (opcode, operands) in self.definitions.items():
            if opcode == OP_VARIABLE and BINDING in self.decorations[result]:
                yield result, self.link_name(result, self.definitions[operands[0]][1][1])

    def link_name(self, variable: int, type_id: int) -> str | None:
        """The name by which OpenGL would match a variable between stages."""
        while self.definitions[type_id][0] == OP_TYPE_ARRAY:
            type_id = self.definitions[type_id][1][0]
        return self.names.get(type_id if BLOCK in self.decorations[type_id] else variable)

    def variables(self, storage: int) -> Iterator[tuple[int, int]]:
        """Yields (id, type) of the user variables of an interface, less any per-vertex array."""
        for result, (opcode, operands) in self.definitions.items():
            if opcode != OP_VARIABLE or operands[1] != storage:
                continue
            decorations = self.decorations[result]
            type_id = self.definitions[operands[0]][1][1]
            arrayed = ("tesc", "tese", "geom") if storage == INPUT else ("tesc", "mesh")
            if BUILT_IN in decorations:
                continue
            per_vertex = self.stage in arrayed and PATCH not in decorations
            is_array = self.definitions[type_id][0] == OP_TYPE_ARRAY
            if is_array and (per_vertex or PER_VERTEX in decorations):
                type_id = self.definitions[type_id][1][0]
            if LOCATION in decorations or type_id in self.member_locations:
                yield result, type_id

    def slots(self, type_id: int) -> list[Slot]:
        """The consecutive locations that a value of this type takes."""
        opcode, operands = self.definitions[type_id]
        if opcode == OP_TYPE_STRUCT:
            return [slot for member in operands for slot in self.slots(member)]
        if opcode == OP_TYPE_ARRAY:
            length = self.definitions.get(operands[1], (0, [0, 1]))[1][1]
            return self.slots(operands[0]) * length
        if opcode == OP_TYPE_MATRIX:
            return self.slots(operands[0]) * operands[1]
        if opcode == OP_TYPE_VECTOR:
            slot = Slot(self.slots(operands[0])[0].scalar, operands[1])
            return [slot] * (2 if slot.scalar[1] == 64 and slot.components > 2 else 1)
        return [Slot((opcode, operands[0] if operands else 32), 1)]

    def interface(self, storage: int) -> dict[tuple[int, int], Slot]:
        """Maps (location, component) to Slot for the stage's inputs or outputs."""
        found = {}
        for variable, type_id in self.variables(storage):
            location = self.decoration(variable, LOCATION) or 0
            component = self.decoration(variable, COMPONENT) or 0
            explicit = self.member_locations.get(type_id, {})
            members = self.definitions[type_id][1] if explicit else [type_id]
            for index, member in enumerate(members):
                location = explicit.get(index, location)
                for slot in self.slots(member):
                    found[location, component] = slot
                    location += 1
        return found

    def feeds(self, consumer: "Module") -> bool:
        """Whether this stage writes every input of `consumer`, with a matching type."""
        outputs = self.interface(OUTPUT)
        return all(
            place in outputs
            and outputs[place].scalar == slot.scalar
            and outputs[place].components >= slot.components
            for place, slot in consumer.interface(INPUT).items()
        )


def link_by_name(modules: list[Module]) -> None:
    """Gives the stages of an OpenGL program the locations and bindings that Vulkan expects."""
    chain = in_order(modules)
    for producer, consumer in itertools.pairwise(chain):
        written = {
            producer.link_name(variable, type_id): producer.decoration(variable, LOCATION)
            for variable, type_id in producer.variables(OUTPUT)
        }
        for variable, type_id in consumer.variables(INPUT):
            location = written.get(consumer.link_name(variable, type_id))
            if location is not None and LOCATION in consumer.decorations[variable]:
                consumer.redecorate(variable, LOCATION, location)
    bindings: dict[str | None, int] = {}
    for module in chain:
        for variable, name in module.resources():
            module.redecorate(variable, BINDING, bindings.setdefault(name, len(bindings)))


def in_order(modules: Iterable[Module]) -> list[Module]:
    return sorted(modules, key=lambda module: ORDER.index(module.stage))


def kind(modules: list[Module]) -> str:
    """The stages of a pipeline, as in "vert+frag"."""
    return "+".join(module.stage for module in in_order(modules))


def well_formed(modules: list[Module]) -> bool:
    """Whether the stages make a pipeline and each one feeds the next."""
    if not modules or not all(module.in_scope for module in modules):
        return False
    shape = r"comp|frag|(vert(\+tesc\+tese)?(\+geom)?|(task\+)?mesh)(\+frag)?"
    chain = in_order(modules)
    return (
        re.fullmatch(shape, kind(chain)) is not None
        and not any(module.unset_workgroup_size() for module in chain)
        and all(producer.feeds(consumer) for producer, consumer in itertools.pairwise(chain))
    )


@functools.cache
def valid(data: bytes, validator: str) -> bool:
    """Whether spirv-val accepts the module for Vulkan 1.3 with scalar block layout.

    Layout decorations on types that need none are tolerated: naga and older compilers emit
    them, drivers accept them, and only recent validators object.
    """
    command = [validator, "--target-env", "vulkan1.3", "--scalar-block-layout", "-"]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    return done.returncode == 0 or b"VUID-StandaloneSpirv-None-10684" in done.stderr


def digest(modules: list[Module]) -> str:
    return hashlib.sha256(b"".join(module.data for module in in_order(modules))).hexdigest()


def store(folder: Path, pipelines: Mapping[str, list[Module]]) -> None:
    """Replaces `folder` with one leaf per item of `pipelines`, a map from name to modules."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for name, modules in pipelines.items():
        leaf = partial / re.sub(r"[^\w.-]+", "-", name)
        leaf.mkdir()
        for module in modules:
            (leaf / f"{module.stage}.spv").write_bytes(module.data)
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)
