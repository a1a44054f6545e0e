"""Turns an Operation into the C that the loops in `loops/` are built around."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any

from .dtypes import BOOL, FLOAT16, INT64, DType, c_type, stored_type
from .library import specialised
from .operation import Operation, Step

VECTOR_LANES = 16  # of the vectors that a CPU's math library is called with


class Text:
    """The C of one operation. Operands with strides are numbered: inputs first, then outputs."""

    def __init__(self, operation: Operation) -> None:
        self.operation, inputs = operation, operation.inputs
        self.steps = dict(enumerate(operation.steps, len(inputs)))  # by their places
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
        loaded = {
            number: None if inputs[place][0] == "indices" else inputs[place][1]
            for place, number in self.numbers.items()
        }
        fields = " ".join(
            self.lanes_of(INT64 if dtype is None else dtype, f"of{number}")
            for number, dtype in (loaded | self.outputs).items()
        )
        return "\n".join(
            [
                f"#define OPERANDS {len(loaded) + len(self.outputs)}",
                *listed("INPUT", loaded),
                *listed("OUTPUT", self.outputs),
                "#define PARAMETERS " + ", ".join(f"{kind} {name}" for _, kind, name in parameters),
                "#define ARGUMENTS " + ", ".join(name for _, _, name in parameters),
                f"typedef struct {{ {fields} }} Values;",
            ]
        )

    def lanes_of(self, dtype: DType | str, name: str) -> str:
        return f"{type_named(dtype)} {name}[LANES];"

    def compute(self) -> str:
        """The function that fills the outputs' lanes from the inputs'."""
        lines = []
        for place, step in self.steps.items():
            if step.dtype is not None:
                lines.append(self.lanes_of(step.dtype, f"step{place}"))
            lines.append(f"EACH_LANE {self.statement(place, self.in_lane)}")
        for number, place in zip(self.outputs, self.operation.results, strict=True):
            lines.append(f"EACH_LANE values->of{number}[lane] = {self.in_lane(place)};")
        return function("Values *values", lines)

    def statement(self, place: int, name_of: Callable[[int], str]) -> str:
        """Works out one lane of a step."""
        step = self.steps[place]
        given = declared([*map(self.type_of, step.operands)], [*map(name_of, step.operands)])
        result = "" if step.dtype is None else f"{name_of(place)} = "
        return f"{{ {given} {result}{self.code_of(step)}; }}"

    def code_of(self, step: Step) -> str:
        return specialised(step.code, type_named(self.dtypes[step.operands[0]]))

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


class CPUText(Text):
    """Its `compute` is a few loops over `count` lanes, each for a run of steps of one sort.

    A compiler makes vectors of a loop of plain arithmetic. It may not once that has a call in it,
    so the math library is called with explicit vectors, and any other function in a loop apart.
    """

    def __init__(self, operation: Operation) -> None:
        super().__init__(operation)
        self.arrays: dict[int, str] = {}  # for the steps whose values a later loop needs
        self.spare: dict[str, list[str]] = defaultdict(list)  # by type, those that are free again
        self.last_uses = {x: place for place, step in self.steps.items() for x in step.operands}
        self.lines: list[str] = []

    def lanes_of(self, dtype: DType | str, name: str) -> str:
        return f"{type_named(dtype)} {name}[LANES] __attribute__((aligned(128)));"

    def name_of(self, place: int) -> str:
        return self.arrays.get(place) or super().name_of(place)

    def compute(self) -> str:
        for sort, run in groupby(self.steps, self.sort_of):
            places = [*run]
            if sort == "vectors":
                for place in places:
                    self.add_call_with_vectors(place)
            else:
                self.add_loop(sort, places)
        for number, place in zip(self.outputs, self.operation.results, strict=True):
            if self.name_of(place) != (output := f"values->of{number}"):
                self.lines.append(f"AS_VECTORS(count) {output}[lane] = {self.in_lane(place)};")
        return function("Values *values, int count", self.lines)

    def sort_of(self, place: int) -> str:
        step = self.steps[place]
        if step.takes_vectors:
            return "vectors"
        return "AS_SCALARS" if step.dtype is None else loop_for(step.code)

    def add_loop(self, loop: str, places: list[int]) -> None:
        def name_of(place: int) -> str:
            is_local = place >= places[0] and place not in self.arrays
            return f"step{place}" if is_local else self.in_lane(place)

        body = []
        for place in places:
            if place in self.operation.results or self.last_uses.get(place, 0) > places[-1]:
                self.give_an_array(place)
            elif self.steps[place].dtype is not None:
                body.append(f"{self.type_of(place)} step{place};")
            body.append(self.statement(place, name_of))
        self.lines.append(f"{loop}(count) {{ {' '.join(body)} }}")
        self.free_arrays(places)

    def add_call_with_vectors(self, place: int) -> None:
        def vector(each: int) -> str:
            if self.kind_at(each) == "scalar":
                return self.name_of(each)
            return f"*({self.type_of(each)}{VECTOR_LANES} *)&{self.in_lane(each)}"

        step = self.steps[place]
        self.give_an_array(place)
        for each in step.operands:
            if self.kind_at(each) != "scalar":  # stray bytes in a last vector could be slow
                array = self.name_of(each)
                self.lines.append(f"EACH_SPARE_LANE({VECTOR_LANES}) {array}[lane] = {array}[0];")
        types = [f"{self.type_of(each)}{VECTOR_LANES}" for each in step.operands]
        work = f"{declared(types, [*map(vector, step.operands)])} {vector(place)} = "
        self.lines.append(f"EACH_VECTOR({VECTOR_LANES}) {{ {work}{self.code_of(step)}; }}")
        self.free_arrays([place])

    def give_an_array(self, place: int) -> None:
        if place in self.operation.results:
            number = [*self.outputs][self.operation.results.index(place)]
            self.arrays[place] = f"values->of{number}"
        elif spare := self.spare[self.type_of(place)]:
            self.arrays[place] = spare.pop()
        else:
            self.arrays[place] = f"lanes{place}"
            self.lines.append(self.lanes_of(self.dtypes[place], self.arrays[place]))

    def free_arrays(self, places: list[int]) -> None:
        """So that a long expression needs only a few, which stay in the cache."""
        for each in dict.fromkeys(x for place in places for x in self.steps[place].operands):
            is_spent = self.last_uses[each] <= places[-1] and each not in self.operation.results
            if is_spent and each in self.arrays:
                self.spare[self.type_of(each)].append(self.arrays[each])


def loop_for(code: str) -> str:
    """On a CPU. AS_VECTORS says that no lane touches another's memory, which a call might."""
    return "AS_SCALARS" if re.search(r"\b(?!isnan\b)\w+\s*\(", code) else "AS_VECTORS"


def function(parameters: str, lines: list[str]) -> str:
    return "\n    ".join([f"INLINE void compute({parameters}, PARAMETERS) {{", *lines]) + "\n}"


def listed(name: str, operands: Mapping[int, DType | None]) -> Iterator[str]:
    """The macros that list some operands, and their dtypes. None stands for Indices."""
    yield f"#define {name}S(X) " + " ".join(
        f"X({number}, index, index, 0)"
        if dtype is None
        else f"X({number}, {way_of(dtype)}, of_{dtype.name}, array{number})"
        for number, dtype in operands.items()
    )
    yield f"#define {name}_DTYPES(X) " + " ".join(
        dict.fromkeys(
            "X(index, index, long, long)"
            if dtype is None
            else f"X(of_{dtype.name}, {way_of(dtype)}, {c_type(dtype)}, {stored_type(dtype)})"
            for dtype in operands.values()
        )
    )


def type_named(dtype: DType | str) -> str:
    return dtype if isinstance(dtype, str) else c_type(dtype)


def way_of(dtype: DType) -> str:
    return "half" if dtype == FLOAT16 else "bool" if dtype == BOOL else "plain"


def operand_name(index: int) -> str:
    return "xyzw"[index] if index < 4 else f"x{index}"


def declared(types: list[str], values: list[str]) -> str:
    pairs = enumerate(zip(types, values, strict=True))
    return " ".join(f"{kind} {operand_name(index)} = {value};" for index, (kind, value) in pairs)
