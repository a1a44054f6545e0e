"""Awkward values of every dtype, and a comparison in units in the last place."""

import numpy as np

import clobj.numpy as xp
import clraw as cl
from clobj._compute.device import device_of


def fp_config(queue, dtype):
    is_double = np.finfo(dtype).bits == 64
    return queue.device.double_fp_config if is_double else queue.device.single_fp_config


def has_subnormals(queue, dtype):
    """A float16's are normal as the floats that it is computed in."""
    return np.finfo(dtype).bits == 16 or bool(fp_config(queue, dtype) & cl.CL_FP_DENORM)


def divides_exactly(queue, dtype):
    return np.finfo(dtype).bits == 64 or bool(
        fp_config(queue, dtype) & cl.CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
    )


def joined(real, imag):
    """Not `real + 1j * imag`, which spoils infinities and the signs of zeros."""
    result = np.empty(real.shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imag
    return result


def special(queue, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        near = [info.min, info.min + 1, info.max // 2 + 1, info.max - 1, info.max]
        small = [-7, -2, -1, 0, 1, 2, 3, 7, 39, info.bits - 1, info.bits, info.bits + 1]
        return np.array([*near, *(each for each in small if each >= info.min)], dtype)
    info = np.finfo(dtype)
    sizes = [0, info.eps / 4, 0.1, 0.5, 1 - info.eps, 1, 1.5, 2, 2.5, 3, 49, info.max, np.inf]
    sizes += [info.tiny, info.smallest_subnormal] if has_subnormals(queue, dtype) else []
    sizes += [np.log(info.max) + 0.25]  # whose exp overflows, but not half of that
    reals = np.array([*sizes, *(-float(each) for each in sizes), np.nan], info.dtype)
    return joined(*pairs_of(reals)) if dtype.kind == "c" else reals


def scattered(dtype, count, seed):
    """Half are of everyday sizes, and the rest of any."""
    chance, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "biu":
        bits = chance.integers(-(2**63), 2**63, count) >> chance.integers(0, 64, count)
        return (bits & 1 if dtype.kind == "b" else bits).astype(dtype)
    info = np.finfo(dtype)
    if dtype.kind == "c":
        return joined(*(scattered(info.dtype, count, [seed, part]) for part in (1, 2)))
    reach = np.where(np.arange(count) % 2, 3, info.maxexp // 2 - 4)
    return (chance.uniform(-2, 2, count) * 2.0 ** chance.integers(-reach, reach)).astype(dtype)


def pairs_of(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def all_at_once(queue, calls, *hosts):
    """What each `call(xp, *arrays)` gives, on the host. A few kernels are the quickest to build."""
    fused = xp.fuse(lambda some, *arrays: [call(xp, *arrays) for call in some])
    arrays = [xp.asarray(host, device=queue) for host in hosts]
    count = 40 if device_of(queue).is_cpu else 12  # rusticl takes minutes over a longer one
    parts = [fused(calls[at : at + count], *arrays) for at in range(0, len(calls), count)]
    return [each.numpy() for part in parts for each in part]


def wrong(ours, theirs, ulps=0, floor=0, signed_zeros=True):
    """A mask. `theirs` may be more precise. An error below `floor` is none."""
    if ours.dtype.kind == "c":
        real, imag = (
            wrong(part(ours), part(theirs), ulps, floor, signed_zeros)
            for part in (np.real, np.imag)
        )
        return real | imag
    if ours.dtype.kind != "f":
        return ours != theirs
    info, rounded = np.finfo(ours.dtype), theirs.astype(ours.dtype)
    right = (ours == rounded) | (np.isnan(ours) & np.isnan(rounded))
    if ulps:
        unit = np.spacing(np.minimum(abs(rounded), info.max / 1.5)).astype(theirs.dtype)
        right |= abs(ours - theirs) <= np.maximum(ulps * unit, floor)
    if signed_zeros:
        right &= (theirs != 0) | (ours != 0) | (np.signbit(ours) == np.signbit(theirs))
    return ~right


def report(name, mask, ours, theirs, *inputs):
    """Lines on the first few that are wrong."""
    return [
        f"{name}({', '.join(str(each[at]) for each in inputs)}) is {ours[at]!s}, not {theirs[at]!s}"
        f" (one of {mask.sum()})"
        for at in np.flatnonzero(mask)[:3]
    ]
