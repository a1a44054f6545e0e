"""The parameters and the texts of an operation whose OpenCL C the user writes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import instance
from .._base.dtypes import SCALARS
from .._compiler.source import Source, normalised
from .._compute.dtypes import C_TYPES, DType, c_type
from .._compute.expression import Value
from .._compute.text import operand_name
from ._operands import (
    ArrayLike,
    Operands,
    as_dtype,
    check_out,
    is_number,
    operands,
    promoted,
)
from ._traced import cannot_fuse

DTYPES: dict[str, DType] = {
    **{dtype.name: dtype for dtype in C_TYPES},
    **{name: np.dtype(code) for name, code in SCALARS.items()},
    "float2": np.dtype("complex64"),
    "double2": np.dtype("complex128"),
}


class Parameter(NamedTuple):
    type: str  # a key of DTYPES, or a capital letter that stands for the arguments' dtype
    name: str


def parameters_in(what: str, text: str) -> list[Parameter]:
    found = []
    for each in instance(what, text, str).split(","):
        words = each.replace("unsigned ", "u").split()
        words = [word for word in words if word != "const"]
        if len(words) != 2 or not all(word.isidentifier() and word.isascii() for word in words):
            raise ValueError(f'{what} must be like "T x, float y", but has {each.strip()!r}')
        if not (words[0] in DTYPES or re.fullmatch("[A-Z]", words[0])):
            raise ValueError(
                f"{what} has the type {words[0]!r}; use a scalar of OpenCL C, the name of a dtype,"
                " or a capital letter for whatever dtype the arguments have"
            )
        found.append(Parameter(*words))
    return found


def source(what: str, text: str) -> Source:
    """Apart from the generated code around it, so that the compiler's messages point into it."""
    return Source(f"<{what}>", normalised(what, instance(what, text, str)))


def generated(text: str) -> Source:
    return Source("<generated>", text)


def confined(sources: Sequence[Source]) -> tuple[Source, ...]:
    """So that the macros which users' texts define do not reach the code that follows them."""
    text = "\n".join(each.text for each in sources)
    names = dict.fromkeys(re.findall(r"#\s*(?:define|undef)\s+(\w+)", text))
    # A driver may have macros of the same names, as PoCL has for every built-in function.
    before = "\n".join(f'#pragma push_macro("{name}")' for name in names)
    after = "\n".join(f'#undef {name}\n#pragma pop_macro("{name}")' for name in names)
    return (generated(before), *sources, generated(after))


class Declaration:
    """The inputs and outputs of an operation, and the code that comes before its own."""

    def __init__(self, name: str, inputs: str, outputs: str, preamble: str) -> None:
        self.name, self.preamble = instance("name", name, str), source("preamble", preamble)
        self.inputs, self.outputs = (
            parameters_in("inputs", inputs),
            parameters_in("outputs", outputs),
        )
        names = [each.name for each in (*self.inputs, *self.outputs)]
        if len(set(names)) < len(names):
            raise ValueError(f"each parameter needs a name of its own, but they are {names}")

    def bind(self, arguments: Sequence[ArrayLike], outs: Sequence[Any]) -> Bound:
        if len(arguments) != len(self.inputs):
            names = ", ".join(each.name for each in self.inputs)
            raise TypeError(
                f"{self.name}({names}) takes {len(self.inputs)} arguments, not {len(arguments)}"
            )
        call = operands(*arguments, out=next((out for out in outs if out is not None), None))
        if call.is_traced:
            raise cannot_fuse("an operation that is written in OpenCL C")
        letters = self.letters(call, outs)
        dtypes = DTYPES | letters
        for parameter, item in zip(self.inputs, call.items, strict=True):
            given = np.result_type(item) if is_number(item) else item.dtype  # type: ignore[union-attr]
            wanted = dtypes[parameter.type]
            is_whole = given.kind in "biu" and wanted.kind in "iu"
            if not (is_whole or np.can_cast(given, wanted, "same_kind")):
                raise TypeError(
                    f"{self.name}: `{' '.join(parameter)}` cannot take {given}; use astype"
                )
        values = [as_dtype(x, dtypes[p.type]) for p, x in zip(self.inputs, call.items, strict=True)]
        for parameter, out in zip(self.outputs, outs, strict=True):
            if out is not None:
                check_out(self.name, out, dtypes[parameter.type])
        typedefs = " ".join(
            f"typedef {c_type(dtype)} {letter};" for letter, dtype in letters.items()
        )
        outputs = [dtypes[each.type] for each in self.outputs]
        return Bound(call, values, outputs, (generated(typedefs), self.preamble))

    def letters(self, call: Operands, outs: Sequence[Any]) -> dict[str, DType]:
        """What each capital letter stands for: its inputs' common dtype, or else that of `out`."""
        found: dict[str, DType] = {}
        for letter in dict.fromkeys(
            p.type for p in (*self.inputs, *self.outputs) if p.type not in DTYPES
        ):
            items = [x for p, x in zip(self.inputs, call.items, strict=True) if p.type == letter]
            given = [x for p, x in zip(self.outputs, outs, strict=True) if p.type == letter]
            if not items and not any(hasattr(out, "dtype") for out in given):
                raise TypeError(f"{self.name}: no input says what {letter} is, so it needs out=")
            found[letter] = promoted(items or [x for x in given if x is not None], call.queue)
            if found[letter].kind == "c":
                raise TypeError(
                    f"{self.name}: {letter} cannot be complex, since OpenCL C multiplies such pairs"
                    " part by part; declare it as float2 or double2"
                )
        return found


class Bound(NamedTuple):
    """One call of an operation."""

    call: Operands
    values: list[Value]
    outputs: list[DType]
    sources: tuple[Source, ...]  # the typedefs and the preamble

    def declared(self, parameters: Sequence[Parameter]) -> str:
        pairs = zip(self.values, parameters, strict=True)
        return ", ".join(f"{c_type(value.dtype)} {parameter.name}" for value, parameter in pairs)


def operand_names(count: int) -> str:
    return ", ".join(map(operand_name, range(count)))
