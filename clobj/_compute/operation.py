"""Flattens an expression into an Operation, which has no data and so can be a key."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from .._arrays.data import ArrayData
from .._compiler.source import Source
from .dtypes import DType
from .expression import Indices, Leaf, Node, Pointer, Value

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
    leaves, nodes = leaves_and_nodes(results)
    repeats = repeated_scalars(leaves) if len(leaves) > MOST_DISTINCT_LEAVES else {}
    leaves = [leaf for leaf in leaves if id(leaf) not in repeats] if repeats else leaves
    places = {id(value): place for place, value in enumerate([*leaves, *nodes])}
    for repeat, first in repeats.items():
        places[repeat] = places[first]
    steps = [
        Step(n.code, n.dtype, tuple([places[id(each)] for each in n.operands]), n.takes_vectors)
        for n in nodes
    ]
    stored = [value for value in results if value.dtype is not None]
    inputs = tuple([(kind_of(leaf), leaf.dtype) for leaf in leaves])
    outputs = tuple([value.dtype for value in stored])
    own = tuple([places[id(value)] for value in stored])
    return Operation(name, inputs, tuple(steps), own, outputs, sources), leaves


def leaves_and_nodes(results: Sequence[Value]) -> tuple[list[Leaf], list[Node]]:
    """Each once, from left to right, and a Node after its operands."""
    leaves: list[Leaf] = []
    nodes: list[Node] = []
    seen: set[int] = set()
    # Not by recursion: a loop in a fused function can make an expression thousands deep.
    path: list[tuple[Node | None, Iterator[Value]]] = [(None, iter(results))]
    while path:
        for value in path[-1][1]:
            if id(value) not in seen:
                seen.add(id(value))
                if isinstance(value, Node):
                    path.append((value, iter(value.operands)))
                    break
                leaves.append(value)
        else:
            if node := path.pop()[0]:
                nodes.append(node)
    return leaves, nodes


def repeated_scalars(leaves: Sequence[Leaf]) -> dict[int, int]:
    """For the id of each that has the bits of an earlier one, the id of that one."""
    firsts: dict[tuple[DType, bytes], int] = {}
    scalars = [leaf for leaf in leaves if isinstance(leaf, np.generic)]
    found = {id(x): firsts.setdefault((x.dtype, x.tobytes()), id(x)) for x in scalars}
    return {own: first for own, first in found.items() if own != first}
