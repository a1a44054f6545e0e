"""The engine that combines an expression's elements along some axes."""

import math
from collections.abc import Sequence

from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._queues.queue import Queue
from . import arrays, folds
from .device import ComputeDevice, device_of, divided_up, power_of_two_above, remembered
from .dtypes import c_type, widened
from .expression import Indices, Value, cast, shape_of
from .folds import Choice, Fold
from .loop import CPU_LANES, CPU_RUN, Launch, Loop, Planner, arguments_of, layouts_of, made_readable
from .operation import Operation, operation_of
from .text import loop_for
from .walk import divisor, in_memory_order

GPU_LANES = 8
NEIGHBOURS = 32  # the work-items that should read side by side
GROUPS_PER_UNIT, FEWEST_ROUNDS = 48, 4
WIDEST_ON_A_CPU = 4096  # the totals that a work-item keeps at once
SHORTEST_CPU_ROW, FEWEST_CPU_COLUMNS = 64, 16  # that are worth being a CPU's lanes
# The most values that go into one running total before a tree takes over, for the sake of rounding.
LONGEST_CHAIN = 1024


def reduce(
    queue: Queue,
    name: str,
    value: Value,
    axes: Sizes,
    fold: Fold,
    order_of: ArrayData | None = None,
) -> ArrayData:
    """A new array without `axes`. A float16 is combined, and returned, as a float32.

    The elements are visited in the order in which `order_of` lies in memory, or else in C order.
    """
    return reduce_all(queue, name, [cast(value, widened(value.dtype))], axes, fold, order_of)[0]


def choose(
    queue: Queue, name: str, value: Value, axes: Sizes, choice: Choice, order_of: ArrayData | None
) -> ArrayData:
    """The flat index, among `axes`, of the element that `choice` picks."""
    shape = shape_of(value)
    indices = Indices.flat(tuple(n if axis in axes else 1 for axis, n in enumerate(shape)))
    values = [cast(value, widened(value.dtype)), indices]
    return reduce_all(queue, name, values, axes, choice, order_of)[1]


def reduce_all(
    queue: Queue,
    name: str,
    values: Sequence[Value],
    axes: Sizes,
    how: Fold | Choice,
    order_of: ArrayData | None,
) -> list[ArrayData]:
    shape = shape_of(values[0])
    order = range(len(shape)) if order_of is None else in_memory_order(order_of.layout)
    kept = [axis for axis in order if axis not in axes]
    totals = reduce_in_parts(queue, name, values, axes, how, tuple(order))
    while totals[0].layout.shape[0] > 1:
        totals = reduce_in_parts(queue, name, totals, (0,), how, (0, 1))
    layout = Layout.dense(tuple(shape[axis] for axis in kept), 1)
    layout = layout.transposed([kept.index(axis) for axis in sorted(kept)])
    return [arrays.contiguous(each.view(scaled(layout, each.layout.itemsize))) for each in totals]


def scaled(layout: Layout, itemsize: int) -> Layout:
    return Layout(layout.shape, tuple(each * itemsize for each in layout.strides), 0, itemsize)


def reduce_in_parts(
    queue: Queue, name: str, values: Sequence[Value], axes: Sizes, how: Fold | Choice, order: Sizes
) -> list[ArrayData]:
    """One launch, which gives arrays of shape (parts, kept elements)."""
    shape = shape_of(values[0])
    count = math.prod(length for axis, length in enumerate(shape) if axis not in axes)
    if not count:
        return [arrays.new(queue, (1, 0), value.dtype) for value in values]
    if isinstance(values[0], ArrayData) and how == folds.adding(values[0].dtype):
        name = "sum"  # so that means, and the parts of products, need no kernel of their own
    operation, leaves = operation_of(name, values, how.sources if isinstance(how, Fold) else ())
    leaves = made_readable(leaves, queue)
    layouts = layouts_of(leaves)
    launch, parts = remembered(
        device_of(queue).plans,
        (operation, shape, layouts, axes, how, order),
        lambda: plan(queue, operation, shape, layouts, axes, how, order),
    )
    totals = [arrays.new(queue, (parts, count), dtype) for dtype in operation.outputs]
    launch.run(queue, arguments_of([*leaves, *totals]))
    return totals


def plan(
    queue: Queue,
    operation: Operation,
    shape: Sizes,
    layouts: Sequence[Layout],
    axes: Sizes,
    how: Fold | Choice,
    order: Sizes,
) -> tuple[Launch, int]:
    """The launch, and the number of its parts."""
    unwalked = [Layout((), (), 0, 1)] * len(operation.outputs)  # the kernel finds its own places
    planner = Planner(queue, operation, shape, [*layouts, *unwalked])
    count = planner.walk([axis for axis in order if axis not in axes]).size
    reduced = planner.walk([axis for axis in order if axis in axes])
    length = reduced.size
    by_rows = next((axis in axes for axis in reversed(order) if shape[axis] != 1), True)
    device = planner.device
    code = definitions(operation, how, len(layouts), device.is_cpu)
    if device.is_cpu:
        # The lanes need a long axis, even if that is not the contiguous one.
        rows_are_short = by_rows and length < SHORTEST_CPU_ROW
        by_rows = count < FEWEST_CPU_COLUMNS or (by_rows and not rows_are_short)
        combining = how.combine if isinstance(how, Fold) else how.is_better
        macros = (("WIDEST", WIDEST_ON_A_CPU), ("EACH_TOTAL", loop_for(combining)))
        code += arrays_of_totals(operation, len(layouts))
        files = ("reduction", "reduction_cpu")
        kernel, group_size = planner.kernel(Loop(files, CPU_LANES, macros, code)), 1
        width, part_length = share_out_on_a_cpu(device, count, length, by_rows, rows_are_short)
    else:
        one_axis = ("HAS_ONE_AXIS", len(reduced.axes) == 1)
        kernel = planner.kernel(Loop(("reduction", "reduction_gpu"), GPU_LANES, (one_axis,), code))
        group_size = kernel.largest_group
        width, part_length = share_out_on_a_gpu(device, group_size, count, length, by_rows)
    blocks, parts = divided_up(count, width), divided_up(length, part_length) or 1
    numbers = (by_rows, width, *divisor(blocks), part_length)
    return planner.launch(kernel, blocks * parts, group_size, *numbers), parts


def share_out_on_a_cpu(
    device: ComputeDevice, count: int, length: int, by_rows: bool, rows_are_short: bool
) -> tuple[int, int]:
    """The kept elements of a work-group, and the reduced ones of a part."""
    if by_rows:
        # Rows that lie among each other go to one core, so that it has them in its cache.
        return count if count < FEWEST_CPU_COLUMNS else divided_up(CPU_RUN, length), CPU_RUN
    if rows_are_short:  # they are gone over once for each element, and so must stay in the cache
        return CPU_LANES, LONGEST_CHAIN
    parts = divided_up(4 * device.compute_units, divided_up(count, WIDEST_ON_A_CPU))
    shortest = max(divided_up(CPU_RUN, count), SHORTEST_CPU_ROW)
    return WIDEST_ON_A_CPU, min(max(divided_up(length, parts), shortest), LONGEST_CHAIN)


def share_out_on_a_gpu(
    device: ComputeDevice, group_size: int, count: int, length: int, by_rows: bool
) -> tuple[int, int]:
    depth = min(power_of_two_above(divided_up(length, GPU_LANES)), group_size)
    if not by_rows:
        depth = min(depth, divided_up(group_size, min(power_of_two_above(count), NEIGHBOURS)))
    # Enough work-groups to fill the device several times over, each with a few rounds to do. Where
    # there are more than that, fewer work-items share an element, which shortens their tree.
    groups = GROUPS_PER_UNIT * device.compute_units
    while (
        depth > (NEIGHBOURS if by_rows else 1)
        and length < depth * GPU_LANES * FEWEST_ROUNDS
        and count * depth >= groups * group_size
    ):
        depth //= 2
    width, round_length = group_size // depth, depth * GPU_LANES
    parts = divided_up(groups, divided_up(count, width))
    rounds = max(divided_up(length, parts * round_length), FEWEST_ROUNDS)
    return width, min(rounds, LONGEST_CHAIN // GPU_LANES) * round_length


def definitions(operation: Operation, how: Fold | Choice, first: int, is_cpu: bool) -> str:
    """Total, whose fields are named after the outputs, which are numbered from `first`."""
    dtype = operation.outputs[0]
    kind, value, index = c_type(dtype), f"of{first}", f"of{first + 1}"
    if isinstance(how, Fold):
        return f"""{folds.definitions(how, dtype, "value_")}
typedef struct {{ {kind} {value}; }} Total;
INLINE Total identity(void) {{ Total total = {{value_identity()}}; return total; }}
INLINE Total combine(Total a, Total b) {{
    a.{value} = value_combine(a.{value}, b.{value});
    return a;
}}"""
    # A GPU compares longs slowly. Indices from an earlier launch may be beyond this one's Index.
    are_own = any(each == "indices" for each, _ in operation.inputs)
    integer = "Index" if are_own and not is_cpu else "long"
    last = f"sizeof({integer}) == 8 ? LONG_MAX : INT_MAX"
    return f"""INLINE bool is_better({kind} a, {kind} b) {{ return {how.is_better}; }}
typedef struct {{ {kind} {value}; {integer} {index}; }} Total;
INLINE Total identity(void) {{ Total total = {{{how.worst}, {last}}}; return total; }}
INLINE Total combine(Total a, Total b) {{
    bool keeps = is_better(a.{value}, b.{value})
        | ((a.{index} < b.{index}) & !is_better(b.{value}, a.{value}));
    a.{value} = keeps ? a.{value} : b.{value};
    a.{index} = keeps ? a.{index} : b.{index};
    return a;
}}"""


def arrays_of_totals(operation: Operation, first: int) -> str:
    fields = (f"{c_type(each)} of{n}[WIDEST];" for n, each in enumerate(operation.outputs, first))
    return f"\ntypedef struct {{ {' '.join(fields)} }} Totals;"
