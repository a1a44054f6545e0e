"""The engine that works out an expression for every element."""

from collections.abc import Sequence

import numpy as np

from .._arrays.data import ArrayData
from .._base.host import HostArray
from .._compiler.source import Source
from .._queues.queue import Queue
from . import arrays
from .device import device_of, remembered
from .elementwise_plans import plan
from .expression import Leaf, Value, broadcast_shapes, cast, shape_of
from .loop import arguments_of, layouts_of, made_readable
from .operation import operation_of

# From this size on, a CPU fills and copies with a kernel, since PoCL's commands use only one core.
FEWEST_BYTES_FOR_CORES = 2**22


def evaluate(queue: Queue, name: str, value: Value, out: ArrayData | None = None) -> ArrayData:
    """Into a new array, or cast and broadcast into `out`, which may overlap the operands."""
    return evaluate_all(queue, name, [value], [out])[0]


def evaluate_all(
    queue: Queue,
    name: str,
    values: Sequence[Value],
    outs: Sequence[ArrayData | None],
    sources: tuple[Source, ...] = (),
) -> list[ArrayData]:
    """In one kernel, all to one shape. `values` may end with statements, which have no `outs`."""
    given = [out for out in outs if out is not None]
    shape = broadcast_shapes([*map(shape_of, values), *(out.layout.shape for out in given)])
    for out in given:
        arrays.check_writable(out)
        if out.layout.shape != shape:
            raise ValueError(
                f"non-broadcastable output operand with shape {out.layout.shape} doesn't match the"
                f" broadcast shape {shape}"
            )
    results = [
        v if out is None else cast(v, out.dtype) for v, out in zip(values, outs, strict=False)
    ]
    operation, leaves = operation_of(name, [*results, *values[len(outs) :]], sources)
    targets = [
        out
        if out is not None and out.own_queue() is queue and arrays.is_aligned(out)
        else arrays.new(queue, shape, dtype)
        for out, dtype in zip(outs, operation.outputs, strict=True)
    ]
    for place in range(1, len(outs)):  # where outputs overlap, the later is copied in afterwards
        target = targets[place]
        if target is outs[place] and any(x and arrays.overlap(x, target) for x in outs[:place]):
            targets[place] = arrays.new(queue, shape, target.dtype)
    leaves = made_readable(leaves, queue)
    for out in given:
        leaves = [clear_of(leaf, out) for leaf in leaves]
    if 0 not in shape:
        layouts = layouts_of([*leaves, *targets])
        launch = remembered(
            device_of(queue).plans,
            (operation, shape, layouts),
            lambda: plan(queue, operation, shape, layouts),
        )
        launch.run(queue, arguments_of([*leaves, *targets]))
    for wanted, target in zip(outs, targets, strict=True):
        if wanted is not None and wanted is not target:
            arrays.copy_into(wanted, target)
    return [target if out is None else out for out, target in zip(outs, targets, strict=True)]


def execute(queue: Queue, name: str, statement: Value) -> None:
    evaluate_all(queue, name, [statement], [])


def copy(target: ArrayData, source: ArrayData) -> None:
    """As `arrays.copy_into`, but with this engine wherever the driver has no good copy for it."""
    fitted = source.layout.fitted(target.layout.shape)
    is_plain = target.is_dense and fitted.is_dense
    if not target.nbytes or (is_plain and not needs_all_cores(target)):
        arrays.copy_into(target, source)
    else:
        queue = target.own_queue()
        source = arrays.on_queue(source, queue)
        words = arrays.as_words([source.view(source.layout.fitted(target.layout.shape)), target])
        evaluate(queue, "copy", *words)


def fill(target: ArrayData, element: HostArray) -> None:
    """For an element of 1, 2, 4 or 8 bytes. One kernel serves every dtype of each size."""
    word = np.frombuffer(element.tobytes(), f"u{target.layout.itemsize}")[0]
    evaluate(target.own_queue(), "fill", word, target.view(target.layout, word.dtype))


def needs_all_cores(target: ArrayData) -> bool:
    return target.nbytes >= FEWEST_BYTES_FOR_CORES and device_of(target.own_queue()).is_cpu


def clear_of(leaf: Leaf, out: ArrayData) -> Leaf:
    """A copy of an input that `out` would overwrite before it is read."""
    if not isinstance(leaf, ArrayData) or not arrays.overlap(out, leaf):
        return leaf
    is_same = leaf.layout == out.layout and not out.memory_object().distance_to(
        leaf.memory_object()
    )
    return leaf if is_same else arrays.copied(leaf)
