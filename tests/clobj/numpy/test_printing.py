import numpy as np
import pytest

import clobj.numpy as xp

from .reads import bytes_read
from .support import draw_view, seeded, shapes, st


def varied(size, dtype, seed):
    chance = np.random.default_rng(seed)
    return (chance.normal(size=size) * 10 ** chance.integers(0, 4, size)).astype(dtype)


@seeded(150)
def test_it_prints_as_numpy_does(queue, data):
    dtype = data.draw(st.sampled_from(["?", "i8", "i4", "f4", "f8", "c8", "S4", "i4,f4"]))
    ours, theirs = draw_view(data, queue, data.draw(shapes(max_side=9)), dtype, varied)
    options = {
        "threshold": data.draw(st.sampled_from([0, 5, 1000])),
        "edgeitems": data.draw(st.integers(1, 3)),
        "linewidth": data.draw(st.integers(20, 90)),
        "precision": data.draw(st.integers(1, 8)),
    }
    with np.printoptions(**options):
        assert (repr(ours), str(ours)) == (repr(theirs), str(theirs))


def test_only_what_is_shown_is_read(queue):
    host = np.arange(10**6, dtype="i4").reshape(1000, 1000)
    x = xp.asarray(host)
    with bytes_read() as sizes:
        assert (repr(x), f"{x.T}") == (repr(host), f"{host.T}")
    assert sizes == [36 * 4] * 2


@pytest.mark.parametrize("size", [0, 3, 2000])
def test_a_released_array_prints(queue, size):
    x, y = xp.zeros(size, "f4"), xp.zeros(size, "f4")
    x.release()
    y.buffer.release()
    assert repr(x) == str(x) == repr(y) == f"<clobj.numpy.ndarray ({size},) float32 released>"
