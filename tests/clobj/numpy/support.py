"""Compares clobj.numpy with NumPy, on views of every kind."""

import os
import warnings

import numpy as np
import pytest

import clobj.numpy as xp
from clobj._compute.device import device_of
from clobj._compute.dtypes import C_TYPES, SINGLE_PRECISION

from ...drivers import CANNOT, cannot_run

hypothesis = pytest.importorskip("hypothesis", reason="needs Hypothesis, from the dev extra")
npst = pytest.importorskip("hypothesis.extra.numpy")
st = hypothesis.strategies

DTYPES = [*C_TYPES]
# Our function for each of NumPy's ufuncs.
BY_NUMPYS = {
    like: getattr(xp, name)
    for name in xp.__all__
    if isinstance(like := vars(np).get(name), np.ufunc)
}
# A new dtype costs a build, so the usual run tries a few. This multiplies the examples, tries every
# dtype, and draws new examples each time.
LONG_RUN = int(os.environ.get("CLRAW_EXAMPLES") or 0)
only_in_a_long_run = pytest.mark.skipif(
    not LONG_RUN, reason=f"{CANNOT}it builds many kernels, and CLRAW_EXAMPLES is not set"
)


def seeded(examples):
    """Hypothesis's settings, for a test that takes `data`."""
    settings = hypothesis.settings(
        max_examples=examples * (LONG_RUN or 1),
        derandomize=not LONG_RUN,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    return lambda test: settings(hypothesis.given(data=st.data())(test))


def some_dtypes(*usual, kinds="biufc"):
    """Those given; or in a long run, all of these kinds."""
    return [each for each in DTYPES if each.kind in kinds] if LONG_RUN else [*map(np.dtype, usual)]


def has_fp64(queue):
    return device_of(queue).has_fp64


def usable(queue, dtypes):
    return [each for each in dtypes if has_fp64(queue) or np.dtype(each) not in SINGLE_PRECISION]


def require(queue, *dtypes):
    if len(usable(queue, dtypes)) < len(dtypes):
        cannot_run("the device has no double precision")


def shapes(min_dims=0, max_dims=3, min_side=0, max_side=5):
    return npst.array_shapes(
        min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side
    )


def small_values(shape, dtype, seed):
    """Whole numbers and quarters, whose sums and products are exact in any order."""
    chance, dtype = np.random.default_rng(seed), np.dtype(dtype)
    whole = chance.integers(0 if dtype.kind in "bu" else -8, 2 if dtype.kind == "b" else 9, shape)
    if dtype.kind == "c":
        return np.asarray((whole + 1j * chance.integers(-8, 9, shape)) / 4, dtype)
    return np.asarray(whole / 4 if dtype.kind == "f" else whole, dtype)


def draw_view(data, queue, shape, dtype, values=small_values, writable=False):
    """Ours and NumPy's: perhaps reversed, strided, transposed, broadcast, and at an offset."""
    order = data.draw(st.permutations(range(len(shape))))
    steps = [data.draw(st.sampled_from([1, 1, -1, 2] + [0] * (not writable))) for _ in shape]
    lengths = [1 if not step and n else n for n, step in zip(shape, steps, strict=True)]
    room = [lengths[axis] * (abs(steps[axis]) or 1) for axis in order]
    offset, seed = data.draw(st.sampled_from([0, 0, 1, 3])), data.draw(st.integers(0, 999))
    host = values(offset + int(np.prod(room)), dtype, seed)
    index = (*(slice(None, None, step or 1) for step in steps), ...)
    ours, theirs = (
        each[offset:].reshape(room).transpose(np.argsort(order))[index]
        for each in (xp.asarray(host, device=queue), host)
    )
    if 0 in steps:
        return ours.broadcast_to(shape), np.broadcast_to(theirs, shape)
    return ours, theirs


def assert_same(ours, theirs, rtol=0.0, atol=0.0):
    """In kind, shape, dtype and value. With no tolerance, in the signs of zeros too."""
    if isinstance(theirs, tuple | list):
        assert isinstance(ours, tuple | list)
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, rtol, atol)
        return
    assert isinstance(ours, xp.ndarray)
    theirs = np.asarray(theirs)
    with np.errstate(all="ignore"):
        theirs = theirs.astype(device_of(ours.queue).default(theirs.dtype))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    found = ours.numpy()
    if (rtol or atol) and theirs.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(found, theirs, rtol, atol)
    else:
        np.testing.assert_array_equal(found, theirs)
        if theirs.dtype.kind == "f":
            assert (np.signbit(found) == np.signbit(theirs))[theirs == 0].all()


def compare(call, *pairs, rtol=0.0, atol=0.0):
    """`call(namespace, *arrays)` gives the same in both, or raises the same kind of exception."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            theirs = call(np, *(pair[1] for pair in pairs))
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            kinds = (TypeError, IndexError, OverflowError, ValueError)
            with pytest.raises(next(kind for kind in kinds if isinstance(error, kind))):
                call(xp, *(pair[0] for pair in pairs))
            return
        ours = call(xp, *(pair[0] for pair in pairs))
    assert_same(ours, theirs, rtol, atol)


def oracle_is_numpy(version):
    """Marks a test that compares with behaviour which NumPy has had only since `version`."""
    is_older = np.lib.NumpyVersion(np.__version__) < f"{version}.0"
    return pytest.mark.skipif(is_older, reason=f"{CANNOT}the oracle is NumPy {version} or later")
