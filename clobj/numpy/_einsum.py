"""Einstein's summation, as a series of matrix products and reductions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.layout import Layout
from .._base.checks import one_of
from .._base.dtypes import DTypeLike
from .._base.wrapper import unwrap
from .._compute import arrays
from .._compute.dtypes import widened
from .._compute.elementwise import evaluate
from .._compute.expression import cast
from .._compute.matmul import matrix_product, reshaped, sum_of_products
from ._creation import zeros
from ._ndarray import ndarray, wrap
from ._products import Product
from ._subscripts import Label, Labels, parse, subscripts_and_operands

MOST_FACTORS = 8  # in one kernel
# A temporary array may have this many elements, or as many as an operand or the result.
SMALL_TEMPORARY = 2**24


class Term(NamedTuple):
    """An array with a different label on each axis. None has a length of 1."""

    data: ArrayData
    labels: Labels

    def arranged(self, labels: Sequence[Label]) -> ArrayData:
        """A view with these axes, of which those that it lacks have a length of 1."""
        own = self.data.layout
        axes = dict(zip(self.labels, zip(own.shape, own.strides, strict=True), strict=True))
        shape, strides = (tuple(axes.get(x, (1, 0))[n] for x in labels) for n in (0, 1))
        return self.data.view(own._replace(shape=shape, strides=strides))


def einsum(
    *operands: Any,
    out: ndarray | None = None,
    dtype: DTypeLike | None = None,
    order: str = "K",
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "safe",
    optimize: Any = False,
) -> ndarray:
    """Sums of products along labelled axes, as `einsum("ij,jk->ik", a, b)`.

    It always chooses its own order of products, whatever `optimize` is. One array with nothing to
    sum gives a view. Any other result is in C order, unless `order` is "F".
    """
    subscripts, objects = subscripts_and_operands(operands)
    is_fortran = one_of("order", order.upper(), {"C": False, "F": True, "A": False, "K": False})
    call = Product("einsum", objects, out, dtype, casting)
    if isinstance(call.out, Array):
        if dtype is None:  # as in NumPy, a wider `out` makes the sums wider
            call.dtype = np.result_type(call.dtype, call.out.dtype)
        if not np.can_cast(call.dtype, call.out.dtype, casting):
            raise TypeError(
                f"Cannot cast the output of einsum from {call.dtype} to {call.out.dtype} with"
                f" casting rule {casting!r}"
            )
    inputs, output = parse(subscripts, [each.ndim for each in call.operands])
    lengths = lengths_of(call.operands, inputs)
    shape = tuple(lengths[label] for label in output)
    call.target(shape)
    terms = [term_of(unwrap(x), labels) for x, labels in zip(call.operands, inputs, strict=True)]
    if len(terms) == 1 and len(output) == len(lengths):
        view = terms[0].arranged(output)
        return wrap(view) if out is None and view.dtype == call.dtype else call.result(view)
    if 0 in lengths.values():
        return call.result(unwrap(zeros(shape, call.dtype, device=call.queue)))
    total = Contraction(call, lengths, output).of(terms)
    if is_fortran and out is None:
        return call.result(arrays.contiguous(total.arranged(output[::-1]))).T
    return call.result(reshaped(arrays.contiguous(total.arranged(output)), shape))


def lengths_of(operands: Sequence[ndarray], inputs: Sequence[Labels]) -> dict[Label, int]:
    """A length of 1 is broadcast between operands, but not within one."""
    lengths: dict[Label, int] = {}
    for x, labels in zip(operands, inputs, strict=True):
        own: dict[Label, int] = {}
        for label, length in zip(labels, x.shape, strict=True):
            known = lengths.get(label, 1)
            if own.setdefault(label, length) != length or 1 != known != length != 1:
                name = label if isinstance(label, str) else "..."
                raise ValueError(f"the axes under {name!r} have the lengths {known} and {length}")
            lengths[label] = known if length == 1 else length
    return lengths


def term_of(data: ArrayData, labels: Labels) -> Term:
    """The axes of a repeated label become their diagonal."""
    layout = data.layout
    axes = [*zip(labels, layout.shape, layout.strides, strict=True)]
    lengths = {label: length for label, length, _ in axes if length != 1}
    strides = tuple(sum(stride for own, _, stride in axes if own == label) for label in lengths)
    view = data.view(Layout((*lengths.values(),), strides, layout.offset, layout.itemsize))
    return Term(view, (*lengths,))


def labels_in(terms: Iterable[Term]) -> Labels:
    return (*dict.fromkeys(label for term in terms for label in term.labels),)


class Contraction:
    """Multiplies terms, two at a time, until one is left."""

    def __init__(self, call: Product, lengths: dict[Label, int], output: Labels) -> None:
        self.queue, self.lengths, self.output = call.queue, lengths, output
        self.own_dtype, self.dtype = call.dtype, widened(call.dtype)

    def size(self, labels: Iterable[Label]) -> int:
        return math.prod(self.lengths[label] for label in labels)

    def of(self, terms: list[Term]) -> Term:
        terms = [self.rounded(term) for term in terms]
        largest = max(self.size(self.output), *(self.size(term.labels) for term in terms))
        if len(terms) <= MOST_FACTORS and self.size(labels_in(terms)) <= largest:
            return self.summed(terms, self.output)
        for place, term in enumerate(terms):
            if len(kept := self.kept(terms, [place])) < len(term.labels):
                terms[place] = self.summed([term], kept)
        while len(terms) > 1:
            pairs = itertools.combinations(range(len(terms)), 2)
            pair = min(pairs, key=lambda each: self.cost(terms, each))
            kept = self.kept(terms, pair)
            if self.size(kept) > max(largest, SMALL_TEMPORARY) and len(terms) <= MOST_FACTORS:
                return self.summed(terms, self.output)
            product = self.multiplied(terms[pair[0]], terms[pair[1]], kept)
            terms = [*(term for place, term in enumerate(terms) if place not in pair), product]
        return terms[0]

    def rounded(self, term: Term) -> Term:
        """An operand is cast to the result's dtype, although products of float16 are wider."""
        if self.own_dtype == self.dtype or np.can_cast(term.data.dtype, self.own_dtype):
            return term
        return term._replace(data=evaluate(self.queue, "astype", cast(term.data, self.own_dtype)))

    def kept(self, terms: Sequence[Term], places: Collection[int]) -> Labels:
        """The labels of the terms at `places` that the result or another term needs."""
        others = labels_in(term for place, term in enumerate(terms) if place not in places)
        own = labels_in(terms[place] for place in places)
        return tuple(label for label in dict.fromkeys(self.output + others) if label in own)

    def cost(self, terms: Sequence[Term], pair: Collection[int]) -> tuple[int, int]:
        """By how many elements their product would grow the terms, and then its work."""
        both = [terms[place] for place in pair]
        growth = self.size(self.kept(terms, pair)) - sum(self.size(each.labels) for each in both)
        return growth, self.size(labels_in(both))

    def summed(self, terms: Sequence[Term], wanted: Labels) -> Term:
        """In one reduction, with no temporary array."""
        labels = labels_in(terms)
        kept = tuple(label for label in wanted if label in labels)
        order = (*kept, *(label for label in labels if label not in kept))
        factors, axes = [term.arranged(order) for term in terms], (*range(len(kept), len(order)),)
        return Term(sum_of_products(self.queue, "einsum", factors, axes, self.dtype), kept)

    def multiplied(self, left: Term, right: Term, kept: Labels) -> Term:
        batch = [label for label in kept if label in left.labels and label in right.labels]
        rows = [label for label in kept if label not in right.labels]
        columns = [label for label in kept if label not in left.labels]
        inner = [label for label in left.labels if label not in kept]
        if not (rows and columns and inner):
            return self.summed([left, right], kept)
        if kept.index(columns[0]) < kept.index(rows[0]):  # which may save a transposed copy
            left, right, rows, columns = right, left, columns, rows
        matrices = self.stack(left, batch, rows, inner), self.stack(right, batch, inner, columns)
        labels = (*batch, *rows, *columns)
        product = matrix_product(self.queue, *matrices, self.dtype)
        return Term(reshaped(product, tuple(self.lengths[label] for label in labels)), labels)

    def stack(
        self, term: Term, batch: list[Label], rows: list[Label], columns: list[Label]
    ) -> ArrayData:
        """A stack of matrices, which is a copy only if no view has that shape."""
        shape = (*(self.lengths[label] for label in batch), self.size(rows), self.size(columns))
        data: ArrayData = unwrap(wrap(term.arranged(batch + rows + columns)).reshape(shape))
        return data
