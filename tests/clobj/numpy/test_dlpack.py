import numpy as np
import pytest

import clobj
import clobj.numpy as xp

from .support import assert_same

HOST = np.arange(6, dtype="f4").reshape(2, 3)


def test_a_hosts_exporter_is_copied(queue):
    class Exporter:
        def __dlpack__(self, **options):
            return HOST.T.__dlpack__(**options)

        def __dlpack_device__(self):
            return 1, 0

    assert_same(xp.from_dlpack(Exporter()), HOST.T)
    with pytest.raises(BufferError, match="copy"):
        xp.from_dlpack(HOST, copy=False)
    with pytest.raises(AttributeError):
        xp.from_dlpack([1])


def test_our_own_array_is_shared_unless_a_copy_is_asked_for(queue):
    x = xp.asarray(HOST)
    shared, copy = xp.from_dlpack(x, copy=False), xp.from_dlpack(x, copy=True)
    x[...] = 0
    assert_same((shared, copy), (HOST * 0, HOST))
    with pytest.raises(BufferError, match="copy"):
        xp.from_dlpack(x, device=clobj.Queue(x.context), copy=False)


def test_it_is_exported_as_a_copy_on_the_host(queue):
    x = xp.asarray(HOST)[:, ::-1]

    class Asker:
        def __dlpack__(self, **options):
            return x.__dlpack__(**options | {"dl_device": (1, 0)})

        __dlpack_device__ = HOST.__dlpack_device__

    np.testing.assert_array_equal(np.from_dlpack(Asker()), HOST[:, ::-1])
    assert x.__dlpack_device__() == (4, clobj.devices().index(queue.device))
    for options in (
        {"dl_device": (4, 99)},
        {"dl_device": (2, 0)},
        {"dl_device": (1, 0), "copy": False},
    ):
        with pytest.raises(BufferError):
            x.__dlpack__(**options)
