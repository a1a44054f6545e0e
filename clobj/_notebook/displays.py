"""How a notebook shows devices and arrays, as text and as HTML."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

import clraw as cl

from .._arrays.array import Array
from .._base.errors import ReleasedError
from .._base.wrapper import unwrap
from .._devices.device import Device
from ..numpy._ndarray import ndarray
from ..numpy._printing import text_of

MOST_ROWS, MOST_COLUMNS = 12, 12  # of a table; of a longer axis it shows as many at the two ends
UNITS = (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10))


def register_displays(formatters: Mapping[str, Any]) -> None:
    formatters["text/plain"].for_type(Device, print_device)
    formatters["text/plain"].for_type(Array, print_array)
    formatters["text/plain"].for_type(ndarray, print_ndarray)
    formatters["text/html"].for_type(Device, device_html)
    formatters["text/html"].for_type(Array, array_html)


def size_text(nbytes: int) -> str:
    shown = (f"{nbytes / size:.4g} {unit}" for unit, size in UNITS if nbytes >= size)
    return next(shown, f"{nbytes} bytes")


def print_lines(printer: Any, lines: Iterable[str]) -> None:
    """IPython's printer indents each, as inside a list."""
    for index, line in enumerate(lines):
        if index:
            printer.break_()
        printer.text(line)


def table(rows: Iterable[Sequence[object]], heading: Sequence[object] = ()) -> str:
    """The first cell of each row is its label."""

    def cells(tag: str, values: Sequence[object]) -> str:
        return "".join(f"<{tag}>{escape(str(value))}</{tag}>" for value in values)

    head = f"<thead><tr>{cells('th', heading)}</tr></thead>" if heading else ""
    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
    return f"<table>{head}<tbody>{body}</tbody></table>"


def facts_of(device: Device) -> dict[str, str]:
    inner = unwrap(device)
    kinds = str(device.type).replace("CL_DEVICE_TYPE_", "").split("|")
    features = {
        "float64": "cl_khr_fp64" in device.extensions,
        "float16": "cl_khr_fp16" in device.extensions,
        "images": device.image_support,
        "SVM": inner.opencl_version >= (2, 0) and inner.offers(cl.CL_DEVICE_SVM_CAPABILITIES),
        "USM": "cl_intel_unified_shared_memory" in device.extensions,
    }
    memory, largest = size_text(device.global_mem_size), size_text(device.max_mem_alloc_size)
    return {
        "Type": ", ".join(kind for kind in kinds if kind != "DEFAULT"),
        "Platform": device.platform.name,
        "Version": f"{device.version.strip()}, driver {device.driver_version.strip()}",
        "Compute units": f"{device.max_compute_units} at {device.max_clock_frequency} MHz",
        "Memory": f"{memory}, at most {largest} in one piece",
        "Local memory": size_text(device.local_mem_size),
        "Work-group": f"at most {device.max_work_group_size} work-items",
        "Features": ", ".join(name for name, has in features.items() if has) or "none",
    }


def print_device(device: Device, printer: Any, is_cycle: bool) -> None:
    if device.released:
        printer.text(repr(device))
        return
    facts = (f"  {name:<14} {value}" for name, value in facts_of(device).items())
    print_lines(printer, [device.name, *facts])


def device_html(device: Device) -> str | None:
    if device.released:
        return None
    names = escape("\n".join(sorted(device.extensions)))
    return (
        f"<div><b>{escape(device.name)}</b>{table(facts_of(device).items())}<details><summary>"
        f"{len(device.extensions)} extensions</summary><pre>{names}</pre></details></div>"
    )


def why_not_shown(array: Array) -> str | None:
    """Showing an array must not raise, or wait for something that only a later cell can do."""
    data = unwrap(array)
    try:
        ownership, backlog = data.memory_object().ownership, unwrap(array.queue).backlog
        data.refuse_if_mapped()
    except (ReleasedError, ValueError) as error:
        return str(error)
    if ownership and not ownership.is_acquired:
        return "its memory is external, and is not acquired"
    if any(command.waits_for_user_event() for command in backlog.snapshot()):
        return "its queue waits for a user event that is not set"
    return None


def print_array(array: Array, printer: Any, is_cycle: bool) -> None:
    why = why_not_shown(array)
    values = f"No values: {why}" if why else text_of(array, is_repr=False)
    print_lines(printer, [repr(array), *values.splitlines()])


def print_ndarray(array: ndarray, printer: Any, is_cycle: bool) -> None:
    """It keeps its own text, which is NumPy's."""
    why = why_not_shown(array)
    text = f"<clobj.numpy.ndarray {array.shape} {array.dtype}>\nNo values: {why}"
    print_lines(printer, (text if why else repr(array)).splitlines())


def array_html(array: Array) -> str:
    title = f"{array.shape} {array.dtype}, {size_text(array.nbytes)}, on {array.queue.device.name}"
    if why := why_not_shown(array):
        values = f"<p>No values: {escape(why)}</p>"
    elif array.size and array.ndim in (1, 2):
        values = table_of(array)
    else:
        values = f"<pre>{escape(text_of(array, is_repr=False))}</pre>"
    return f"<div><b>{type(array).__name__}</b> {escape(title)}{values}</div>"


def ends_of(length: int, most: int) -> list[slice]:
    if length <= most:
        return [slice(0, length)]
    return [slice(0, most // 2), slice(length - most // 2, length)]


def labels_of(ends: list[slice]) -> list[object]:
    first, *last = (range(end.start, end.stop) for end in ends)
    return [*first, "\u2026", *last[0]] if last else [*first]


def table_of(array: Array) -> str:
    """Only the elements that are shown leave the device."""
    matrix = array if array.ndim == 2 else array[None]
    rows, columns = ends_of(matrix.shape[0], MOST_ROWS), ends_of(matrix.shape[1], MOST_COLUMNS)
    corners = np.block([[matrix[row, column].numpy() for column in columns] for row in rows])
    texts = np.array([[element_text(value) for value in row] for row in corners], object)
    for axis, ends in enumerate((rows, columns)):
        if len(ends) > 1:
            texts = np.insert(texts, ends[0].stop, "\u2026", axis)
    labels = labels_of(rows) if array.ndim == 2 else [""]
    body = [[label, *row] for label, row in zip(labels, texts, strict=True)]
    return table(body, heading=["", *labels_of(columns)])


def element_text(value: Any) -> str:
    """By NumPy's print options."""
    return np.array2string(np.asarray(value))
