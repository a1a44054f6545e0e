"""Matrix products by CLBlast, a C library, on clobj's arrays. Needs: apt install libclblast1."""

import ctypes
import ctypes.util
from ctypes import c_double, c_float, c_size_t, c_void_p

import numpy as np

import clobj
import clraw

ROW_MAJOR, NOT_TRANSPOSED = 101, 111
clblast = ctypes.CDLL(ctypes.util.find_library("clblast") or "libclblast.so.1")
ROUTINES = {"float32": (clblast.CLBlastSgemm, c_float), "float64": (clblast.CLBlastDgemm, c_double)}


def matmul(a: clobj.Array, b: clobj.Array) -> clobj.Array:
    if a.dtype != b.dtype or a.shape[1] != b.shape[0]:
        raise ValueError(f"cannot multiply {a} by {b}")
    routine, scalar = ROUTINES[a.dtype.name]
    (rows, inner), columns = a.shape, b.shape[1]
    out = clobj.zeros(a.queue, (rows, columns), a.dtype)

    def matrix(array: clobj.Array) -> tuple[object, ...]:
        row, column = (stride // array.dtype.itemsize for stride in array.strides)
        if column != 1 or row < array.shape[1]:
            raise ValueError("the rows of a matrix must be contiguous; pass its .copy()")
        start = array.offset // array.dtype.itemsize
        return c_void_p(array.buffer.int_ptr), c_size_t(start), c_size_t(row)

    status = routine(
        *(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED),
        *map(c_size_t, (rows, columns, inner)),
        *(scalar(1), *matrix(a), *matrix(b), scalar(0), *matrix(out)),
        ctypes.byref(c_void_p(a.queue.int_ptr)),
        None,
    )
    if status:
        # CLBlast passes OpenCL's codes on, and adds its own below -1000.
        name = clraw.error_name(status) if status > -1000 else f"CLBlast's status {status}"
        raise clobj.CLError(status, routine.__name__, name)
    return out


queue = clobj.Queue()
generator = np.random.default_rng(0)
for dtype in ROUTINES:
    if dtype == "float32" or "cl_khr_fp64" in queue.device.extensions:
        left, right = (generator.random(shape).astype(dtype) for shape in ((9, 7), (6, 5)))
        product = matmul(clobj.array(queue, left)[1:, 1:], clobj.array(queue, right))
        np.testing.assert_allclose(product.numpy(), left[1:, 1:] @ right, rtol=1e-5)
        print(f"the {dtype} product is right on {queue.device.name}")
