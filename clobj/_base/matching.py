"""Whether data of a NumPy dtype can stand for a type of OpenCL C.

The text of each fault continues the name of a parameter.
"""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from .dtypes import CType, Numeric, numeric_of

# A byte map has one code for each byte of a type: that of the scalar there, or one of these.
PADDING, ANYTHING = b"\0", b"\xff"
LARGEST_MAP = 2**24  # a larger type is checked by its size alone
SPARE_FIELD = r"(?i)_*(?:pad|padding|unused|reserved|dummy|spare)_*\d*_*"

RAW_BYTES = "raw bytes, as .view(np.uint8) gives"


class Fault(NamedTuple):
    cause: str
    is_certain: bool = True  # else it deserves only a warning
    view: str = ""  # what to pass instead, if a view as another dtype would do

    def text(self, has_views: bool) -> str:
        if not self.view:
            return self.cause
        if not has_views:
            return f"{self.cause}; allocate it with the kernel's type"
        return f"{self.cause}; if the kernel is meant to see the same bits, pass {self.view}"


def array_fault(wanted: CType, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Fault | None:
    """Why an array is not what a pointer to `wanted` points to."""
    if not wanted.size:
        return None
    if (kind := wanted.numeric) is not None:
        return numbers_fault(wanted, kind, dtype, shape)
    if is_raw(dtype) and (dtype.kind != "V" or dtype.itemsize in (1, wanted.size)):
        return None
    if any(not array_fault(each, dtype, shape) for each in whole_members(wanted)):
        return None
    if wanted.size > LARGEST_MAP:
        wanted = CType(size=wanted.size)
    if dtype.names and dtype.itemsize == wanted.size:
        return fields_fault(wanted, dtype, "") or contents_fault(wanted, dtype)
    if dtype.kind == "V" and not (wanted.element and wanted.element.size == dtype.itemsize):
        return Fault(
            f"takes a struct of {wanted.size} bytes, not {dtype}, which has {dtype.itemsize};"
            " clobj.struct gives the device's layout"
        )
    rows = [dtype.itemsize * math.prod(shape[axis:]) for axis in range(len(shape) + 1)]
    last_axis = rows[max(len(shape) - 1, 0)]
    is_whole = wanted.size in rows or not last_axis % wanted.size
    if not dtype.itemsize or wanted.size % dtype.itemsize or not is_whole:
        return Fault(
            f"takes a struct or array type of {wanted.size} bytes, not {dtype} of shape {shape};"
            " see clobj.struct"
        )
    is_one_complex = dtype.kind == "c" and dtype.itemsize == wanted.size
    if not (wanted.fields or wanted.element or wanted.size in rows[1:-1] or is_one_complex):
        what = "that has no such member" if wanted.members else "whose fields are not known"
        text = f"takes a {'union' if wanted.members else 'type'} of {wanted.size} bytes {what}"
        text += f", and got {dtype}"
        return Fault(text, is_certain=False, view=RAW_BYTES)
    fault = contents_fault(wanted, dtype)
    if fault and dtype.itemsize == wanted.size and shape[-1:] != (1,):
        return fault._replace(is_certain=True)  # one number in the place of each struct
    return fault


def whole_members(union: CType) -> list[CType]:
    """Those that fill it, so that an array of one of them is an array of the union."""
    return [each for each in union.members if each.size == union.size]


def is_raw(dtype: np.dtype[Any]) -> bool:
    """Whether it is only bytes, which say nothing of what they hold."""
    base = dtype.base
    return base.names is None and (base.kind in "SV" or (base.kind in "iu" and base.itemsize == 1))


def can_stand_for(given: np.dtype[Any], wanted: np.dtype[Any], is_enum: bool) -> bool:
    """For scalars. Text and flags come as any kind of byte, and a compiler picks an enum's sign."""
    if wanted.itemsize == 1 and (given.kind in "bS" or given in ("u1", "V1")):
        return True
    return given == wanted or (is_enum and given.kind in "iu" and given.itemsize == wanted.itemsize)


def numbers_fault(
    wanted: CType, kind: Numeric, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> Fault | None:
    given = numeric_of(dtype) or Numeric(dtype, 1)
    if can_stand_for(given.scalar, kind.scalar, wanted.is_enum):
        if given.lanes == kind.lanes or (kind.lanes, given.lanes) == (3, 4):
            return None
        if kind.lanes == 1 and given.lanes != 3:
            return None
        if dtype.names is None:
            return lanes_fault(wanted.name, kind, shape, dtype.itemsize // kind.scalar.itemsize)
    expected = kind.scalar if kind.lanes == 1 else f"clobj.dtype({wanted.name!r}) or {kind.scalar}"
    text = f"takes an Array of {expected}, not of {dtype}"
    if dtype.itemsize not in (kind.size, kind.scalar.itemsize):
        return Fault(text)
    is_scalar = dtype.itemsize == kind.scalar.itemsize
    view = f"np.{kind.scalar}" if is_scalar else f"clobj.dtype({wanted.name!r})"
    return Fault(text, view=f"its .view({view})")


def lanes_fault(name: str, kind: Numeric, shape: tuple[int, ...], each: int) -> Fault | None:
    """For an array of scalars, complex numbers or strings, whose elements hold `each` lanes."""
    row = each * math.prod(shape[-1:])
    if kind.lanes == 3:
        if row == 4 and len(shape) > 1:
            return None
        return Fault(
            f"takes {name}s, which have the size of 4 numbers, not an Array of shape {shape}; pad"
            f" it, as np.pad(a, [(0, 0), (0, 1)]) does, or use clobj.dtype({name!r})"
        )
    if not row % kind.lanes:
        return None
    # Long rows need not be vectors at all: a kernel may treat the end apart.
    return Fault(
        f"takes {name}s, so the last axis of the Array must be {math.lcm(kind.lanes, each) // each}"
        f" or a multiple of that, not as in {shape}",
        is_certain=row < kind.lanes,
    )


def fields_fault(wanted: CType, dtype: np.dtype[Any], path: str) -> Fault | None:
    """A field that has the same name on both sides must have the same place and type."""
    if wanted.element is not None:
        return fields_fault(wanted.element, dtype.base, path)
    fields: Any = dtype.base.fields or {}
    for name, offset, ctype in wanted.fields:
        if name not in fields or re.fullmatch(SPARE_FIELD, name):
            continue
        given, given_offset = fields[name][:2]
        start = f"takes a struct whose field `{path}{name}` is"
        if given_offset != offset:
            return Fault(
                f"{start} at byte {offset}, but the dtype has it at byte {given_offset};"
                " clobj.struct gives the device's layout"
            )
        if fault := fields_fault(ctype, given, f"{path}{name}."):
            return fault
        if number := innermost(ctype).name:
            maps = map_of_ctype(ctype, has_signs=False), map_of_dtype(given)
            if first_difference(*maps, is_padding_wrong=False) is not None:
                return Fault(f"{start} of {number}, but the dtype has it as {given}")
    return None


def contents_fault(wanted: CType, dtype: np.dtype[Any]) -> Fault | None:
    """Compare what lies at each byte, whatever it is called."""
    if not (wanted.fields or wanted.element):
        return None
    own = map_of_ctype(wanted, has_signs=True)
    theirs = map_of_dtype(dtype) * (wanted.size // dtype.itemsize)
    if (at := first_difference(own, theirs, is_padding_wrong=True)) is None:
        return None
    path, ctype = field_at(wanted, at)
    where = f"a struct whose field `{path}` is" if path else "arrays"
    return Fault(
        f"takes {where} of {ctype.name}, which {dtype} does not have at byte {at}",
        is_certain=False,
        view=RAW_BYTES,
    )


def innermost(ctype: CType) -> CType:
    return ctype if ctype.element is None else innermost(ctype.element)


def field_at(ctype: CType, at: int) -> tuple[str, CType]:
    """The path to the number that holds a byte, and its type."""
    if ctype.element is not None:
        return field_at(ctype.element, at % ctype.element.size)
    for name, offset, inner in ctype.fields:
        if offset <= at < offset + inner.size:
            path, number = field_at(inner, at - offset)
            return f"{name}.{path}".rstrip("."), number
    return "", ctype


def map_of_ctype(ctype: CType, has_signs: bool) -> bytes:
    if (kind := ctype.numeric) is not None:
        code = code_of(kind.scalar, has_signs and not ctype.is_enum)
        return (code * kind.scalar.itemsize * kind.lanes).ljust(ctype.size, PADDING)
    if ctype.element is not None:
        return map_of_ctype(ctype.element, has_signs) * (ctype.size // ctype.element.size)
    codes = bytearray(ctype.size)  # so a union, or what is not known, counts as padding
    for name, offset, inner in ctype.fields:
        if not re.fullmatch(SPARE_FIELD, name):
            codes[offset : offset + inner.size] = map_of_ctype(inner, has_signs)
    return bytes(codes)


def map_of_dtype(dtype: np.dtype[Any]) -> bytes:
    if is_raw(dtype) and dtype.itemsize > 1:
        return ANYTHING * dtype.itemsize
    if dtype.subdtype is not None:
        return map_of_dtype(dtype.base) * math.prod(dtype.shape)
    if dtype.fields is None:
        scalar = np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype
        return code_of(scalar, has_sign=True) * dtype.itemsize
    codes = bytearray(dtype.itemsize)
    for inner, offset, *_ in dtype.fields.values():
        codes[offset : offset + inner.itemsize] = map_of_dtype(inner)
    return bytes(codes)


def code_of(scalar: np.dtype[Any], has_sign: bool) -> bytes:
    """A bit for each kind that it may be, and above those its size."""
    kinds = {"i": 1, "u": 2, "f": 4}.get(scalar.kind, 3)  # dates and text are integers too
    if scalar.kind != "f" and (scalar.itemsize == 1 or not has_sign):
        kinds = 3
    return bytes([kinds | min(scalar.itemsize, 16) << 3])


def first_difference(wanted: bytes, given: bytes, is_padding_wrong: bool) -> int | None:
    """Of two byte maps, as far as the shorter goes."""
    length = min(len(wanted), len(given))
    own, theirs = (np.frombuffer(each, np.uint8, length) for each in (wanted, given))
    agrees = (own >> 3 == theirs >> 3) & (own & theirs & 7 != 0)
    is_open = (own == PADDING[0]) | (theirs == ANYTHING[0])
    if not is_padding_wrong:
        is_open |= theirs == PADDING[0]
    wrong = np.flatnonzero(~(agrees | is_open))
    return int(wrong[0]) if wrong.size else None
