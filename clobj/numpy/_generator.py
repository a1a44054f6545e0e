"""The generator of random numbers, which random.py exports."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from .._arrays.array import Array
from .._arrays.fusing import refuse_while_fusing
from .._base.checks import Shape, count, kind_of
from .._base.dtypes import DTypeLike
from .._base.wrapper import named_in, unwrap
from .._compute import arrays
from .._queues.default import queue_for
from .._queues.queue import Queue
from . import _distributions as distributions
from . import _sampling as sampling
from ._distributions import float_dtype, shape_for, where_it_is
from ._indexing import take
from ._ndarray import ndarray, wrap
from ._nesting import holds_arrays
from ._operands import ArrayLike, DeviceLike, data_of, one_axis, queue_of
from ._seeds import Stream

PICKLE_VERSION = 1


@named_in("clobj.numpy.random")
class Generator:
    """Draws arrays on a device, as NumPy's Generator does on the host. `default_rng` makes one.

    A result is on the queue of the call's arrays, or else on the generator's. With no `size` it is
    an array with no dimensions. Floats are float64 by default, or float32 on a device without that.
    To check parameters that are on a device, a method waits.

    Threads may share a generator, and never get the same numbers. A copy or a pickle repeats the
    numbers of the original, so give each process one from `spawn`. An unpickled generator is on the
    default device.
    """

    __slots__ = ("__weakref__", "_queue", "_stream")

    def __init__(self, seed: Any = None, device: DeviceLike = None) -> None:
        self._queue: Queue | None = queue_for(device)
        self._stream: Stream = seed._stream if isinstance(seed, Generator) else Stream.seeded(seed)

    @property
    def device(self) -> Queue:
        """The queue of its results."""
        if self._queue is None:  # a process that only passes a pickle on needs no driver
            self._queue = queue_for(None)
        return self._queue

    def _queue_beside(self, *objects: object) -> Queue:
        return queue_of(*objects) if any(map(holds_arrays, objects)) else self.device

    def random(
        self, size: Shape | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
    ) -> ndarray:
        """Uniform floats in [0, 1). `out` may be any view, and by default gives the dtype."""
        queue = self._queue_beside(out)
        return distributions.standard(queue, self._stream, "uniform", size, dtype, out)

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Shape | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> ndarray:
        """Uniform floats in [low, high). Unlike NumPy's, they are never rounded up to `high`."""
        queue = self._queue_beside(low, high)
        wanted = float_dtype(queue, dtype)
        return distributions.uniform(queue, self._stream, low, high, size, wanted)

    def standard_normal(
        self, size: Shape | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
    ) -> ndarray:
        """Normal floats of mean 0 and deviation 1. `out` is as for `random`."""
        queue = self._queue_beside(out)
        return distributions.standard(queue, self._stream, "normal", size, dtype, out)

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Shape | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> ndarray:
        """Normal floats of mean `loc` and standard deviation `scale`."""
        queue = self._queue_beside(loc, scale)
        wanted = float_dtype(queue, dtype)
        return distributions.scaled(queue, self._stream, "normal", loc, scale, size, wanted)

    def exponential(
        self, scale: ArrayLike = 1.0, size: Shape | None = None, *, dtype: DTypeLike | None = None
    ) -> ndarray:
        """Exponential floats of mean `scale`."""
        queue = self._queue_beside(scale)
        wanted = float_dtype(queue, dtype)
        return distributions.scaled(queue, self._stream, "exponential", 0, scale, size, wanted)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Shape | None = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> ndarray:
        """Equally likely integers in [low, high), or in [0, low). `endpoint` adds the upper end."""
        low, high = (0, low) if high is None else (low, high)
        queue, wanted = self._queue_beside(low, high), np.dtype(dtype)
        return distributions.integers(queue, self._stream, low, high, size, wanted, endpoint)

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        """A copy of `x` in a random order along `axis`. An integer stands for `arange(x)`."""
        queue = self._queue_beside(x)
        if isinstance(x, int | np.integer):
            return sampling.permutation(queue, self._stream, max(int(x), 0))
        items = wrap(data_of(x, queue))
        length = items.shape[one_axis(axis, items.ndim)]
        return take(items, sampling.permutation(queue, self._stream, length), axis, mode="clip")

    def shuffle(self, x: ndarray, axis: int = 0) -> None:
        """Put `x`, which must be on a device, in a random order along `axis`."""
        refuse_while_fusing()
        if not isinstance(x, Array):
            raise TypeError(
                f"shuffle changes an array on a device, not {kind_of(x)}; permutation gives a"
                " shuffled copy of anything"
            )
        if not x.ndim:
            raise TypeError("an array with no dimensions cannot be shuffled")
        arrays.check_writable(unwrap(x))
        arrays.copy_into(unwrap(x), unwrap(self.permutation(x, axis)))

    def choice(
        self,
        a: ArrayLike,
        size: Shape | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> ndarray:
        """A sample of the items of `a` along `axis`. An integer stands for `arange(a)`.

        The sample is in a random order whatever `shuffle` is. With both `p` and `replace=False`,
        it depends on a device's rounding, and so may differ between devices.
        """
        queue, stream, shape = self._queue_beside(a, p), self._stream, shape_for(size)
        given, wanted = where_it_is(a, queue), math.prod(shape)
        items = wrap(data_of(given if holds_arrays(a) else a, queue)) if given.ndim else None
        population = length_in(given) if items is None else items.shape[one_axis(axis, items.ndim)]
        if wanted and not population:
            raise ValueError("a must not be empty or below 1, unless no samples are taken")
        if not replace and wanted > population:
            raise ValueError("a sample cannot be larger than its population when replace is False")
        if p is None and replace:
            found = sampling.with_repeats(queue, stream, population, shape)
        elif p is None:
            found = sampling.without_repeats(queue, stream, population, wanted)
        elif replace:
            p = sampling.probabilities(p, queue, population)
            found = sampling.weighted_with_repeats(queue, stream, p, shape)
        else:
            p = sampling.probabilities(p, queue, population)
            found = sampling.weighted_without_repeats(queue, stream, p, wanted)
        found = found.reshape(shape)
        return found if items is None else take(items, found, axis, mode="clip")

    def spawn(self, n_children: int) -> list[Generator]:
        """New generators on the same queue, independent of this one and of each other."""
        streams = self._stream.spawn(count("n_children", n_children))
        return [generator_of(stream, self._queue) for stream in streams]

    def __copy__(self) -> Generator:
        return generator_of(Stream.restored(*self._stream.saved()), self._queue)

    def __deepcopy__(self, memo: object) -> Generator:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_generator, (PICKLE_VERSION, *self._stream.saved())

    def __repr__(self) -> str:
        return f"Generator(Philox4x32-10) at {id(self):#x}"


def length_in(number: Any) -> int:
    """That of the range for which an array with no dimensions stands."""
    if number.dtype.kind not in "iub" or (length := operator.index(number.item())) >= 2**63:
        raise ValueError("a must be a sequence, or an integer that int64 can hold")
    return max(length, 0)


def generator_of(stream: Stream, queue: Queue | None) -> Generator:
    generator = Generator.__new__(Generator)
    generator._stream, generator._queue = stream, queue
    return generator


@named_in("clobj.numpy.random")
def default_rng(seed: Any = None, device: DeviceLike = None) -> Generator:
    """A generator whose arrays are on `device`. With no seed, the system gives one.

    A seed is an integer, a sequence of them or a SeedSequence. One of NumPy's generators is drawn
    from once, for a seed. One of ours is returned; or with `device`, one that shares its stream.
    """
    return seed if isinstance(seed, Generator) and device is None else Generator(seed, device)


@named_in("clobj.numpy.random")
def restore_generator(version: int, *state: Any) -> Generator:
    if version != PICKLE_VERSION:
        raise ValueError(
            f"this generator was pickled in format {version}, by a newer clobj; upgrade to load it"
        )
    return generator_of(Stream.restored(*state), None)
