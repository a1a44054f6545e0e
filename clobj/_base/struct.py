"""Structs with one definition for both the host and the device."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import dtypes
from .checks import counts


class Struct:
    """What [`struct`][clobj.struct] returns. NumPy and clobj take it wherever they take a dtype.

    Args:
        name: As for `struct`.
        fields: As for `struct`.
    """

    def __init__(self, name: str, fields: Iterable[tuple[Any, ...]]) -> None:
        self._name = identifier(name)
        self._alignment = 1
        self._needs: dict[str, str] = {}  # the declarations of nested structs, innermost first
        layout: dict[str, list[Any]] = {"names": [], "formats": [], "offsets": []}
        lines, size = [], 0
        for field, kind, *rest in fields.items() if isinstance(fields, Mapping) else fields:
            shape = counts(f"the shape of {field}", rest[0]) if rest else ()
            c_type, item, alignment = self._resolve(field, kind)
            if field in layout["names"] or 0 in shape or rest[1:]:
                raise ValueError(f"the field {field} is given twice, or with a wrong shape")
            size += -size % alignment
            for key, value in zip(layout, (field, (item, shape), size), strict=True):
                layout[key].append(value)
            size += np.dtype((item, shape)).itemsize
            self._alignment = max(self._alignment, alignment)
            lines.append(f"    {c_type} {identifier(field)}{''.join(f'[{n}]' for n in shape)};\n")
        if not lines:
            raise ValueError("a struct needs at least one field")
        description: Any = layout | {"itemsize": size + -size % self._alignment}
        self._dtype: np.dtype[Any] = np.dtype(description)
        # Guarded, so that two structs that nest the same one can be declared together.
        body = f"typedef struct {name} {{\n{''.join(lines)}}} {name};"
        self._own = f"#ifndef CLOBJ_STRUCT_{name}\n#define CLOBJ_STRUCT_{name}\n{body}\n#endif\n"

    def _resolve(self, field: str, kind: Any) -> tuple[str, np.dtype[Any], int]:
        """A field's C type, dtype and alignment."""
        if isinstance(kind, Struct):
            for name, declaration in (kind._needs | {kind._name: kind._own}).items():
                if name == self._name or self._needs.setdefault(name, declaration) != declaration:
                    raise ValueError(f"two different structs are named {name}")
            return kind._name, kind._dtype, kind._alignment
        item = dtypes.dtype(kind) if isinstance(kind, str) else np.dtype(kind)
        numeric = dtypes.numeric_of(item)
        if numeric is None or not dtypes.name_of(numeric.scalar):
            raise TypeError(f"the field {field} must be a scalar, a vector or a struct, not {item}")
        lanes = str(numeric.lanes) * (numeric.lanes > 1)
        return f"{dtypes.name_of(numeric.scalar)}{lanes}", item, numeric.size

    @property
    def name(self) -> str:
        """Its name in OpenCL C."""
        return self._name

    @property
    def dtype(self) -> np.dtype[Any]:
        """Its layout on the device, as a NumPy dtype."""
        return self._dtype

    @property
    def declaration(self) -> str:
        """Its typedef, after those of the structs in it, to put before a program's source."""
        return "".join([*self._needs.values(), self._own])

    def __repr__(self) -> str:
        return f"<clobj.Struct {self._name} of {self._dtype.itemsize} bytes>"


def identifier(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"{name!r} cannot be a name in OpenCL C")
    return name


def struct(name: str, fields: Iterable[tuple[Any, ...]]) -> Struct:
    """Define a struct once, for both the host and the device.

    Args:
        name: Its name in OpenCL C.
        fields: `(field, type)` pairs, or `(field, type, shape)` for an array. A type is a name such
            as "float4", a dtype, or another struct.

    Returns:
        The struct, with its `dtype` and its C `declaration`.

    Raises:
        ValueError: A name is not valid in C or is given twice, or there is no field.
        TypeError: A field is not a scalar, a vector or a struct.
    """
    return Struct(name, fields)
