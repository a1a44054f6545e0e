"""Turns an expression into the C that the loops in `loops/` are built around."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._arrays.data import ArrayData
from .._compiler.source import Source
from .dtypes import BOOL, FLOAT16, DType, c_type, stored_type
from .expression import Indices, Leaf, Node, Pointer, Value
from .library import specialised

Kind = Literal["array", "indices", "scalar", "pointer", "written pointer"]

# Beyond this, equal numbers share a parameter, since a loop in a fused function can repeat one more
# often than a kernel has room for. Up to it, a kernel does not depend on which numbers are equal.
MOST_DISTINCT_LEAVES = 64


class Step(NamedTuple):
    """A Node, with each operand as a place among the inputs and then the steps."""

    code: str
    dtype: DType | str | None
    operands: tuple[int, ...]
    takes_vectors: bool


class Operation(NamedTuple):
    """An expression without its data. Equal ones share their kernels."""

    name: str  # for profilers and messages
    inputs: tuple[tuple[Kind, DType], ...]
    steps: tuple[Step, ...]
    results: tuple[int, ...]  # the places of the outputs' values
    outputs: tuple[DType, ...]
    sources: tuple[Source, ...] = ()  # users' own functions, which the steps may call

    @property
    def has_effects(self) -> bool:
        """If so, it must be run exactly once for each element."""
        return any(kind == "written pointer" for kind, _ in self.inputs)


def kind_of(leaf: Leaf) -> Kind:
    if isinstance(leaf, ArrayData):
        return "array"
    if isinstance(leaf, Pointer):
        return "written pointer" if leaf.is_written else "pointer"
    return "indices" if isinstance(leaf, Indices) else "scalar"


def operation_of(
    name: str, results: Sequence[Value], sources: tuple[Source, ...] = ()
) -> tuple[Operation, list[Leaf]]:
    """The operation, and its inputs. A result that is a statement has no output."""
    leaves: list[Leaf] = []
    nodes: list[Node] = []
    seen: set[int] = set()
    # Not by recursion: a loop in a fused function can make an expression thousands deep.
    pending = [(value, False) for value in reversed(results)]
    while pending:
        value, is_ready = pending.pop()
        if isinstance(value, Node) and is_ready:
            nodes.append(value)
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Node):
                pending += [(value, True), *((each, False) for each in reversed(value.operands))]
            else:
                leaves.append(value)
    repeats = repeated_scalars(leaves) if len(leaves) > MOST_DISTINCT_LEAVES else {}
    leaves = [leaf for leaf in leaves if id(leaf) not in repeats] if repeats else leaves
    places = {id(value): place for place, value in enumerate([*leaves, *nodes])}
    places |= {repeat: places[first] for repeat, first in repeats.items()}
    steps = tuple(
        Step(n.code, n.dtype, tuple(places[id(each)] for each in n.operands), n.takes_vectors)
        for n in nodes
    )
    stored = [value for value in results if value.dtype is not None]
    inputs = tuple((kind_of(leaf), leaf.dtype) for leaf in leaves)
    outputs = tuple(value.dtype for value in stored)
    own = tuple(places[id(value)] for value in stored)
    return Operation(name, inputs, steps, own, outputs, sources), leaves


def repeated_scalars(leaves: Sequence[Leaf]) -> dict[int, int]:
    """For the id of each that has the bits of an earlier one, the id of that one."""
    firsts: dict[tuple[DType, bytes], int] = {}
    scalars = [leaf for leaf in leaves if isinstance(leaf, np.generic)]
    found = {id(x): firsts.setdefault((x.dtype, x.tobytes()), id(x)) for x in scalars}
    return {own: first for own, first in found.items() if own != first}


class Text:
    """The C of one operation. Operands with strides are numbered: inputs first, then outputs."""

    def __init__(self, operation: Operation, lanes: int, uses_vectors: bool) -> None:
        self.operation, self.lanes, self.uses_vectors = operation, lanes, uses_vectors
        inputs = operation.inputs
        strided = [place for place, (kind, _) in enumerate(inputs) if kind in ("array", "indices")]
        self.numbers = {place: number for number, place in enumerate(strided)}
        self.outputs = dict(enumerate(operation.outputs, len(strided)))
        self.dtypes: list[Any] = [dtype for _, dtype in inputs]
        self.dtypes += [step.dtype for step in operation.steps]

    def parameters(self) -> Iterator[tuple[str, str, str]]:
        """For each, its letter for a ComputeKernel, its type and its name."""
        for place, (kind, dtype) in enumerate(self.operation.inputs):
            if kind == "scalar":
                yield "v", c_type(dtype), f"scalar{place}"
            elif kind == "written pointer":
                yield "w", f"global {stored_type(dtype)} *", f"pointer{place}"
            elif kind != "indices":
                name = f"pointer{place}" if kind == "pointer" else f"array{self.numbers[place]}"
                yield "r", f"global const {stored_type(dtype)} *", name
        for number, dtype in self.outputs.items():
            yield "w", f"global {stored_type(dtype)} *", f"array{number}"

    def declarations(self) -> str:
        """What lanes.cl needs."""
        inputs, parameters = self.operation.inputs, [*self.parameters()]
        loaded = {self.numbers[place]: inputs[place] for place in self.numbers}
        dtypes = {number: dtype for number, (_, dtype) in loaded.items()} | self.outputs
        ways = {number: way_of(dtype) for number, dtype in dtypes.items()}
        ways |= {number: "index" for number, (kind, _) in loaded.items() if kind == "indices"}
        fields = " ".join(f"{c_type(dtype)} of{n}[LANES];" for n, dtype in dtypes.items())
        return "\n".join(
            [
                f"#define OPERANDS {len(dtypes)}",
                "#define INPUTS(X) " + " ".join(f"X({n}, {ways[n]})" for n in loaded),
                "#define OUTPUTS(X) " + " ".join(f"X({n}, {ways[n]})" for n in self.outputs),
                "#define PARAMETERS " + ", ".join(f"{kind} {name}" for _, kind, name in parameters),
                "#define ARGUMENTS " + ", ".join(name for _, _, name in parameters),
                f"typedef struct {{ {fields} }} Values;",
            ]
        )

    def compute(self) -> str:
        """The function that fills the outputs' lanes from the inputs'."""
        first = len(self.operation.inputs)
        lines = [self.step(place, step) for place, step in enumerate(self.operation.steps, first)]
        for number, place in zip(self.outputs, self.operation.results, strict=True):
            lines.append(f"EACH_LANE values->of{number}[lane] = {self.in_lane(place)};")
        return (
            "INLINE void compute(Values *values, PARAMETERS) {\n    " + "\n    ".join(lines) + "\n}"
        )

    def step(self, place: int, step: Step) -> str:
        types = [self.type_of(each) for each in step.operands]
        own = type_named(self.dtypes[step.operands[0]])
        if step.takes_vectors and self.uses_vectors:  # a CPU's math library is written for those
            operands = [self.as_vector(each) for each in step.operands]
            code = specialised(step.code, own)
            given = declared([f"{each}{self.lanes}" for each in types], operands)
            work = f"{{ {given} vstore{self.lanes}({code}, 0, step{place}); }}"
        else:
            given = declared(types, [self.in_lane(each) for each in step.operands])
            result = "" if step.dtype is None else f"step{place}[lane] = "
            work = f"EACH_LANE {{ {given} {result}{specialised(step.code, own)}; }}"
        return (
            work if step.dtype is None else f"{type_named(step.dtype)} step{place}[LANES]; {work}"
        )

    def kind_at(self, place: int) -> str:
        inputs = self.operation.inputs
        return inputs[place][0] if place < len(inputs) else "step"

    def type_of(self, place: int) -> str:
        kind, dtype = self.kind_at(place), self.dtypes[place]
        if kind.endswith("pointer"):
            return f"global {'const ' * (kind == 'pointer')}{stored_type(dtype)} *"
        return type_named(dtype)

    def name_of(self, place: int) -> str:
        if place in self.numbers:
            return f"values->of{self.numbers[place]}"
        return f"{self.kind_at(place).split()[-1]}{place}"

    def in_lane(self, place: int) -> str:
        has_lanes = self.kind_at(place) in ("array", "indices", "step")
        return self.name_of(place) + "[lane]" * has_lanes

    def as_vector(self, place: int) -> str:
        name = self.name_of(place)
        return name if self.kind_at(place) == "scalar" else f"vload{self.lanes}(0, {name})"


def type_named(dtype: DType | str) -> str:
    return dtype if isinstance(dtype, str) else c_type(dtype)


def way_of(dtype: DType) -> str:
    return "half" if dtype == FLOAT16 else "bool" if dtype == BOOL else "plain"


def operand_name(index: int) -> str:
    return "xyzw"[index] if index < 4 else f"x{index}"


def declared(types: list[str], values: list[str]) -> str:
    pairs = enumerate(zip(types, values, strict=True))
    return " ".join(f"{kind} {operand_name(index)} = {value};" for index, (kind, value) in pairs)
