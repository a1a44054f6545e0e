"""The dtypes that kernels compute with, and what each is in OpenCL C."""

from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

# The type of a value in a kernel. A bool is 0 or 1, and a float16 a float that a half can hold.
C_TYPES: dict[DType, str] = {
    np.dtype(name): c_type
    for name, c_type in {
        "bool": "uchar", "int8": "char", "int16": "short", "int32": "int", "int64": "long",
        "uint8": "uchar", "uint16": "ushort", "uint32": "uint", "uint64": "ulong",
        "float16": "float", "float32": "float", "float64": "double",
        "complex64": "float2", "complex128": "double2",
    }.items()
}  # fmt: skip
BOOL, INT64, UINT32, UINT64 = map(np.dtype, ("bool", "int64", "uint32", "uint64"))
FLOAT16, FLOAT32, FLOAT64 = map(np.dtype, ("float16", "float32", "float64"))
COMPLEX64, COMPLEX128 = map(np.dtype, ("complex64", "complex128"))
# What takes the place of each dtype that needs fp64, on a device without it.
SINGLE_PRECISION: dict[DType, DType] = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}


def c_type(dtype: DType) -> str:
    try:
        return C_TYPES[dtype]
    except KeyError:
        raise TypeError(
            f"a device cannot compute with {dtype}, only with bools and numbers; use a .view() of"
            " it as numbers, or its .numpy()"
        ) from None


def stored_type(dtype: DType) -> str:
    return "half" if dtype == FLOAT16 else c_type(dtype)


def widened(dtype: DType) -> DType:
    """The dtype that a kernel holds it in."""
    return FLOAT32 if dtype == FLOAT16 else dtype


def real_dtype(dtype: DType) -> DType:
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def cast_code(source: DType, target: DType) -> str:
    """An expression in `x`, as NumPy's `astype` converts it."""
    to = c_type(target)
    if target.kind == "b":
        return "x.x != 0 || x.y != 0" if source.kind == "c" else "x != 0"
    if source.kind == target.kind == "c":
        return f"convert_{to}(x)"
    x = "x.x" if source.kind == "c" else "x"
    if target.kind == "c":
        return f"({to})(({to[:-1]}){x}, 0)"
    if target == FLOAT16:  # a double is rounded once
        return f"to_half_{'double' if real_dtype(source) == FLOAT64 else 'float'}({x})"
    if source.kind in "fc" and target == UINT64:
        return f"{x} < 0 ? (ulong)(long){x} : (ulong){x}"
    if source.kind in "fc" and target.kind in "iu" and to not in ("int", "long"):
        return f"({to})({'long' if target == UINT32 else 'int'}){x}"  # so that it wraps around
    return f"({to}){x}"


def scalar_bytes(scalar: np.generic) -> bytes:
    """As a kernel takes it."""
    return (np.float32(scalar) if scalar.dtype == FLOAT16 else scalar).tobytes()
