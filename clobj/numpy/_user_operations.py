"""Operations whose OpenCL C the user writes: elementwise ones, reductions and scans."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import instance
from .._base.dtypes import SCALARS
from .._base.wrapper import unwrap
from .._compiler.source import Source, normalised
from .._compute import scan as scans
from .._compute.dtypes import C_TYPES, FLOAT16, DType, c_type, widened
from .._compute.elementwise import evaluate, evaluate_all
from .._compute.expression import Node, Value, cast, computed, shape_of
from .._compute.folds import Fold
from .._compute.operation import operand_name
from ._ndarray import ndarray, wrap
from ._operands import (
    ArrayLike,
    Axes,
    Operands,
    as_dtype,
    check_out,
    delivered,
    is_number,
    one_axis,
    operands,
    promoted,
)
from ._reducing import Reducing
from ._traced import Traced, cannot_fuse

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


def stored(code: str, dtype: DType, *values: Value) -> Value:
    return computed(f"({code}) != 0" if dtype.kind == "b" else code, dtype, *values)


def elementwise(
    inputs: str, outputs: str, operation: str, *, preamble: str = "", name: str = "elementwise"
) -> Callable[..., Any]:
    """Make a function that runs OpenCL C statements for each element.

    Args:
        inputs: Its parameters, such as "T x, float scale". A type is a scalar of OpenCL C, the
            name of a dtype, or a capital letter for the common dtype of the arguments that have it.
        outputs: Its results, in the same form. Each starts as 0, or as the element of `out`.
        operation: Statements that set the outputs.
        preamble: Code that comes first, such as functions. It may use the capital letters.
        name: What messages and profilers call it.

    Returns:
        A function of an array or a number for each input, which it broadcasts, and of `out=`. That
        gives an array, or a tuple of them. A mistake in the code is a BuildError at its first call.

    Raises:
        ValueError: `inputs` or `outputs` cannot be read.
    """
    declaration, body = Declaration(name, inputs, outputs, preamble), source("operation", operation)
    results = declaration.outputs

    def function(*arguments: ArrayLike, out: Any = None) -> Any:
        outs = (
            list(out)
            if isinstance(out, tuple | list)
            else [out] * (1 if out is not None else len(results))
        )
        if len(outs) != len(results):
            raise ValueError(f"{name} has {len(results)} outputs, but out has {len(outs)} arrays")
        bound = declaration.bind(arguments, outs)
        starts = [
            as_dtype(np.bool_() if out is None else unwrap(out), dtype)
            for out, dtype in zip(outs, bound.outputs, strict=True)
        ]
        given = [*bound.values, *starts]
        names = operand_names(len(given))
        values = [
            stored(f"clobj_output{i}({names})", each, *given)
            for i, each in enumerate(bound.outputs)
        ]
        sources = (*bound.sources, *elementwise_sources(bound, declaration, body))
        targets = [None if out is None else unwrap(out) for out in outs]
        found = evaluate_all(bound.call.queue, name, values, targets, sources)
        arrays = [wrap(data) if out is None else out for data, out in zip(found, outs, strict=True)]
        return arrays[0] if len(arrays) == 1 else tuple(arrays)

    function.__name__ = function.__qualname__ = name
    return function


def elementwise_sources(bound: Bound, declaration: Declaration, body: Source) -> list[Source]:
    """A function for each output. The compiler inlines them, and does their shared work once."""
    # A bool is C's own here, so that any true value counts as 1.
    kinds = ["bool" if each.kind == "b" else c_type(each) for each in bound.outputs]
    outputs = [*zip(kinds, (each.name for each in declaration.outputs), strict=True)]
    inputs = bound.declared(declaration.inputs)
    pointers = ", ".join(f"{kind} *clobj_{name}" for kind, name in outputs)
    start = [f"inline static void clobj_operation({inputs}, {pointers}) {{"]
    start += [f"#define {name} (*clobj_{name})" for _, name in outputs]
    end = [";}", *(f"#undef {name}" for _, name in outputs)]
    by_value = ", ".join(f"{kind} {name}" for kind, name in outputs)
    passed = ", ".join(
        [*(p.name for p in declaration.inputs), *(f"&{name}" for _, name in outputs)]
    )
    end += [
        f"static {kind} clobj_output{index}({inputs}, {by_value})"
        f" {{ clobj_operation({passed}); return {name}; }}"
        for index, (kind, name) in enumerate(outputs)
    ]
    return [generated("\n".join(start)), body, generated("\n".join(end))]


class Combining:
    """What a reduction and a scan have in common."""

    def __init__(self, declaration: Declaration, map: str, combine: str, identity: str) -> None:
        if len(declaration.outputs) != 1:
            raise ValueError(f"{declaration.name} takes one output, not {len(declaration.outputs)}")
        self.declaration = declaration
        self.texts = [
            source(*each) for each in (("map", map), ("combine", combine), ("identity", identity))
        ]

    def bind(self, arguments: Sequence[ArrayLike], out: Any) -> tuple[Bound, Value, Fold]:
        bound = self.declaration.bind(arguments, [out])
        dtype = widened(bound.outputs[0])
        kind = c_type(dtype)
        result = "bool" if dtype.kind == "b" else kind
        heads = (
            f"map({bound.declared(self.declaration.inputs)})",
            f"combine({kind} a, {kind} b)",
            "identity(void)",
        )
        sources = [*bound.sources]
        for head, text in zip(heads, self.texts, strict=True):
            sources += (
                generated(f"static {result} clobj_own_{head} {{ return ("),
                text,
                generated(");}"),
            )
        value = Node(f"clobj_own_map({operand_names(len(bound.values))})", dtype, *bound.values)
        return bound, value, Fold("clobj_own_identity()", "clobj_own_combine(a, b)", tuple(sources))


def reduction(
    inputs: str,
    output: str,
    *,
    map: str,
    combine: str,
    identity: str,
    preamble: str = "",
    name: str = "reduction",
) -> Callable[..., ndarray]:
    """Make a function that maps each element, and combines the results along axes.

    Args:
        inputs: Its parameters, as for [`elementwise`][clobj.numpy.elementwise].
        output: Its result, in the same form. Values are combined in its type.
        map: An expression in the inputs.
        combine: An expression in `a` and `b`. It must be associative and commutative.
        identity: An expression for the value that `combine` leaves any other unchanged with.
        preamble: Code that comes first.
        name: What messages and profilers call it.

    Returns:
        A function of an array or a number for each input, which it broadcasts, and of `axis=`,
        `keepdims=` and `out=`. A mistake in the code is a BuildError at its first call.

    Raises:
        ValueError: `inputs` or `output` cannot be read.
    """
    combining = Combining(Declaration(name, inputs, output, preamble), map, combine, identity)

    def function(
        *arguments: ArrayLike, axis: Axes = None, keepdims: bool = False, out: ndarray | None = None
    ) -> ndarray:
        bound, value, fold = combining.bind(arguments, out)
        call = Reducing(name, Traced(bound.call.queue, value), axis, keepdims, out)
        call.is_traced = False
        return call.result(call.fold(value, fold), bound.outputs[0])

    function.__name__ = function.__qualname__ = name
    return function


def scan(
    inputs: str,
    output: str,
    *,
    map: str,
    combine: str,
    identity: str,
    preamble: str = "",
    name: str = "scan",
) -> Callable[..., ndarray]:
    """Make a function that maps each element, and gives the running totals along an axis.

    Args:
        inputs: Its parameters, as for [`elementwise`][clobj.numpy.elementwise].
        output: Its result, in the same form. Values are combined in its type.
        map: An expression in the inputs.
        combine: An expression in `a`, the earlier value, and `b`. It must be associative.
        identity: An expression for the value that `combine` leaves any other unchanged with.
        preamble: Code that comes first.
        name: What messages and profilers call it.

    Returns:
        A function of an array or a number for each input, which it broadcasts, and of `axis=` and
        `out=`. Each total includes its own element. With no axis, it goes over all elements in C
        order, and gives one dimension. A mistake in the code is a BuildError at its first call.

    Raises:
        ValueError: `inputs` or `output` cannot be read.
    """
    combining = Combining(Declaration(name, inputs, output, preamble), map, combine, identity)

    def function(
        *arguments: ArrayLike, axis: int | None = None, out: ndarray | None = None
    ) -> ndarray:
        bound, value, fold = combining.bind(arguments, out)
        queue, ndim = bound.call.queue, len(shape_of(value))
        axes = tuple(range(ndim)) if axis is None else (one_axis(axis, ndim),)
        totals = scans.scan(queue, name, value, axes, fold)
        if bound.outputs[0] == FLOAT16:
            totals = evaluate(queue, name, cast(totals, FLOAT16))
        return delivered(name, unwrap(wrap(totals).reshape(-1)) if axis is None else totals, out)

    function.__name__ = function.__qualname__ = name
    return function
