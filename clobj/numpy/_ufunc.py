"""Makes an elementwise function from NumPy's rules for dtypes and a C expression for each kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .._base.dtypes import DTypeLike
from .._base.wrapper import unwrap
from .._compute.call_cache import NUMBERS, cached
from .._compute.device import ComputeDevice, device_of
from .._compute.dtypes import BOOL, FLOAT16, FLOAT64, DType, c_type
from .._compute.expression import Node, Value, cast, computed
from ._ndarray import ndarray
from ._operands import ArrayLike, Operands, as_dtype, check_out, is_number, operands, promoted
from ._traced import Traced

F = TypeVar("F", bound=Callable[..., Any])


class Options(NamedTuple):
    dtype: DType | None
    mask: Value | None  # from `where`


# Changes a call's operands before their dtypes are resolved, or gives its whole value instead.
Prepare = Callable[[Operands, Options], Value | None]


class Unary(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        /,
        out: ndarray | None = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
    ) -> ndarray: ...


class Binary(Protocol):
    def __call__(
        self,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: ndarray | None = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
    ) -> ndarray: ...


class Signature(NamedTuple):
    inputs: tuple[DType, ...]
    output: DType
    code: str
    takes_vectors: bool


class Ufunc:
    """`codes` has an expression in x and y under the letters of NumPy's kinds that it is for.

    An h is for float16 alone. An m is for the one loop with mixed kinds, int64 and uint64.
    """

    def __init__(
        self, like: np.ufunc, codes: dict[str, str], takes_vectors: bool, prepare: Prepare | None
    ) -> None:
        self.like, self.name = like, like.__name__
        self.takes_vectors, self.prepare = takes_vectors, prepare
        self.codes = {kind: code for kinds, code in codes.items() for kind in kinds}
        self.signatures: dict[tuple[Any, ...], Signature] = {}

    def __call__(
        self, objects: tuple[ArrayLike, ...], out: Any, where: ArrayLike, dtype: DTypeLike | None
    ) -> ndarray:
        if isinstance(out, tuple):
            if len(out) != 1:
                raise ValueError(f"{self.name} has one result, but out has {len(out)} arrays")
            (out,) = out
        call, mask = with_mask(objects, where, out)
        value = self.value(call, Options(None if dtype is None else np.dtype(dtype), mask))
        return call.result(self.name, masked(self.name, value, mask, out), out)

    def value(self, call: Operands, options: Options) -> Value:
        if self.prepare and (whole := self.prepare(call, options)) is not None:
            return whole
        given: Any = call.items
        types = [type(item) if is_number(item) else item.dtype for item in given]
        device, wanted = device_of(call.queue), options.dtype
        # With their types, since float64 equals both None and float, and int64 equals int.
        key = (*map(type, types), type(wanted), *types, wanted)
        key += (device.has_fp64, device.vector_lanes_interfere)
        if (signature := self.signatures.get(key)) is None:
            signature = self.signatures[key] = self.resolve(tuple(types), wanted, device)
        inputs = map(as_dtype, call.items, signature.inputs)
        code, takes_vectors = signature.code, signature.takes_vectors
        return computed(code, signature.output, *inputs, takes_vectors=takes_vectors)

    def resolve(
        self, types: tuple[Any, ...], wanted: DType | None, device: ComputeDevice
    ) -> Signature:
        default = device.default
        own = [each for each in (*types, wanted) if isinstance(each, np.dtype)]
        for each in own:
            c_type(each)  # which raises unless it is a number
        fixed = {} if wanted is None else {"signature": (*[None] * len(types), wanted)}
        found = self.like.resolve_dtypes((*types, None), **fixed)  # type: ignore[arg-type]
        *inputs, output = (
            # By its name, since NumPy has two int64s.
            np.dtype(each.name)
            if any(default(one) != one for one in own)
            else default(np.dtype(each.name))
            for each in found
        )
        kind: str = "m" if len({each.kind for each in inputs}) > 1 else inputs[0].kind
        kind = "h" if inputs[0] == FLOAT16 and "h" in self.codes else kind
        if kind not in self.codes:
            raise TypeError(f"{self.name} does not take {', '.join(map(str, inputs))}")
        code, takes_vectors = self.codes[kind], self.takes_vectors and inputs[0].kind == "f"
        if takes_vectors and device.vector_lanes_interfere:
            code, takes_vectors = with_lanes_apart(code, inputs[0])
        return Signature(tuple(inputs), output, code, takes_vectors)


def with_lanes_apart(code: str, dtype: DType) -> tuple[str, bool]:
    """For the quirk `vector_lanes_interfere`: the code, and whether it may still take vectors."""
    if dtype == FLOAT64:
        return code, "pow(" not in code
    if code in ("sin(x)", "cos(x)", "tan(x)"):  # as scalars, these are many times slower
        large = "fabs(x) >= 0x1p23f"
        small = f"{code[:3]}({large} ? 0 : x)"
        # For a scalar, any() of a comparison is false.
        return f"any({large}) ? ({large} ? {code} : {small}) : {code}", True
    return code, True


def with_mask(
    objects: tuple[ArrayLike, ...], where: ArrayLike, out: Any
) -> tuple[Operands, Value | None]:
    if where is True:
        return operands(*objects, out=out), None
    call = operands(*objects, where, out=out)
    mask: Any = call.items.pop()
    if getattr(where, "ndim", 0) and mask.dtype != BOOL:
        raise TypeError(f"where must be an array of bools, not of {mask.dtype}")
    return call, as_dtype(mask, BOOL)


def masked(name: str, value: Value, mask: Value | None, out: Any) -> Value:
    """Where the mask is false, it has what `out` has; or zeros, where NumPy leaves any bytes."""
    if mask is None:
        return value
    if out is None:
        return Node("x ? y : z", value.dtype, mask, value, as_dtype(0, value.dtype))
    check_out(name, out, value.dtype)
    return Node("x ? y : z", out.dtype, mask, cast(value, out.dtype), unwrap(out))


def stand_ins(call: Operands) -> list[Any]:
    """Its operands as a fused function has them, so that the work on them becomes one expression.

    Python's numbers stay as they are, unless there is nothing else.
    """
    items: list[Any] = [*call.items]
    if all(map(is_number, items)):
        items[0] = as_dtype(items[0], promoted(items, call.queue))
    return [item if is_number(item) else Traced(call.queue, item) for item in items]


def expression_of(stand_in: Any) -> Value:
    value: Value = unwrap(stand_in)
    return value


def named_after(function: F, like: np.ufunc, summary: str) -> F:
    function.__name__ = function.__qualname__ = like.__name__
    function.__module__, function.__doc__ = "clobj.numpy", summary
    return function


def unary(
    like: np.ufunc,
    summary: str,
    *,
    vectors: bool = False,
    prepare: Prepare | None = None,
    **codes: str,
) -> Unary:
    """`vectors` says that the code for floats calls the math library, and suits vectors too."""
    ufunc = Ufunc(like, codes, vectors, prepare)

    def function(
        x: ArrayLike,
        /,
        out: ndarray | None = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
    ) -> ndarray:
        return ufunc((x,), out, where, dtype)

    return cached(named_after(function, like, summary), NUMBERS)


def binary(
    like: np.ufunc,
    summary: str,
    *,
    vectors: bool = False,
    prepare: Prepare | None = None,
    varying: frozenset[type] = NUMBERS,
    **codes: str,
) -> Binary:
    """`varying` has the types of the numbers that `prepare` treats alike, whatever their values."""
    ufunc = Ufunc(like, codes, vectors, prepare)

    def function(
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: ndarray | None = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
    ) -> ndarray:
        return ufunc((x1, x2), out, where, dtype)

    return cached(named_after(function, like, summary), varying)
