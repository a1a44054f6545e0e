"""Operations whose OpenCL C the user writes: elementwise ones, reductions and scans."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.wrapper import unwrap
from .._compiler.source import Source
from .._compute.dtypes import FLOAT16, c_type, widened
from .._compute.elementwise import evaluate, evaluate_all
from .._compute.expression import Node, Value, cast, computed
from .._compute.folds import Fold
from ._cumulative import scanned
from ._declarations import Bound, Declaration, confined, generated, operand_names, source
from ._ndarray import ndarray, wrap
from ._operands import (
    ArrayLike,
    Axes,
    Operands,
    as_dtype,
    delivered,
)
from ._reducing import Reducing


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
        whole = Node(f"clobj_operation({operand_names(len(given))})", "clobj_Outputs", *given)
        values = [computed(f"x.of{i}", dtype, whole) for i, dtype in enumerate(bound.outputs)]
        sources = confined([*bound.sources, *elementwise_sources(bound, declaration, body)])
        targets = [None if out is None else unwrap(out) for out in outs]
        found = evaluate_all(bound.call.queue, name, values, targets, sources)
        arrays = [wrap(data) if out is None else out for data, out in zip(found, outs, strict=True)]
        return arrays[0] if len(arrays) == 1 else tuple(arrays)

    function.__name__ = function.__qualname__ = name
    return function


def elementwise_sources(bound: Bound, declaration: Declaration, body: Source) -> list[Source]:
    """One function, which gives all the outputs in a struct."""
    fields = " ".join(f"{c_type(dtype)} of{i};" for i, dtype in enumerate(bound.outputs))
    names = [each.name for each in declaration.outputs]
    # A bool is C's own here, so that any true value counts as 1.
    kinds = ["bool" if each.kind == "b" else c_type(each) for each in bound.outputs]
    outputs = ", ".join(f"{kind} {name}" for kind, name in zip(kinds, names, strict=True))
    start = f"""typedef struct {{ {fields} }} clobj_Outputs;
static inline clobj_Outputs clobj_operation({bound.declared(declaration.inputs)}, {outputs}) {{
#define return goto clobj_end"""
    end = f"""#undef return
; clobj_end: return (clobj_Outputs){{{", ".join(names)}}}; }}"""
    return [generated(start), body, generated(end)]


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
        return (
            bound,
            value,
            Fold("clobj_own_identity()", "clobj_own_combine(a, b)", confined(sources)),
        )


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
        call = Reducing(name, Operands(bound.call.queue, [value], False), axis, keepdims, out)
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
        totals = scanned(bound.call.queue, name, value, axis, fold)
        if bound.outputs[0] == FLOAT16:
            totals = evaluate(bound.call.queue, name, cast(totals, FLOAT16))
        return delivered(name, totals, out)

    function.__name__ = function.__qualname__ = name
    return function
