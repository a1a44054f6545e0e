"""Makes a call, and compares both of its sides: what Python passed or got, and what C recorded."""

import operator

import numpy as np

import clraw as cl

MEMORY = ("read", "copied", "written", "query")


def as_number(value):
    if value is None:
        return 0
    return int(value) if isinstance(value, cl.Handle) else operator.index(value)


def as_bytes(value):
    if isinstance(value, cl.Handle):
        return int(value).to_bytes(8, "little")
    return bytes(value) if hasattr(value, "__bytes__") else memoryview(value).tobytes()


def as_text(value):
    return value.encode(errors="surrogateescape") if isinstance(value, str) else as_bytes(value)


def address_of(value):
    """Where a buffer is, or None for one that has no address of its own."""
    if value is None or isinstance(value, int):
        return value or 0
    if getattr(value, "ndim", None) == 0:
        return None
    try:
        view = memoryview(value)
    except TypeError:
        return None
    return np.frombuffer(view, np.uint8).ctypes.data if view.nbytes else None


def same(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"


def same_value(value, seen):
    if not isinstance(seen, dict):
        return same(as_number(value), seen)
    same(type(value).__name__, seen["is"])
    for field in seen.keys() - {"is"}:
        ours = getattr(value, field)
        same(list(ours) if isinstance(ours, tuple) else as_number(ours), seen[field])
    return None


def same_address(value, seen):
    assert address_of(value) in (None, seen), f"{address_of(value)} is not {seen}"


def same_memory(value, seen, is_copy=False):
    if value is None or seen is None:
        return same(seen, value)
    touched = bytes.fromhex(seen["bytes"])
    same(as_bytes(value)[: len(touched)] if touched else b"", touched)
    return is_copy or same_address(value, seen["at"])


def same_text(value, seen, length=0):
    text = as_text(value)
    same(text[:length] if length else text.rstrip(b"\0"), bytes.fromhex(seen))


def same_config(config, seen):
    same((config.work_dim, as_number(config.command)), (seen["work_dim"], seen["command"]))
    for field in ("arg_list", "arg_svm_list", "exec_info_list"):
        for item, (index, size, memory) in zip(
            getattr(config, field) or (), seen[field] or (), strict=True
        ):
            is_info = field == "exec_info_list"
            names = ("param_name", "param_value_size", "param_value")
            names = names if is_info else ("arg_index", "arg_size", "arg_value")
            same((getattr(item, names[0]), getattr(item, names[1])), (index, size))
            same_memory(getattr(item, names[2]), memory)
    for field in ("global_work_offset", "global_work_size", "local_work_size"):
        sizes = getattr(config, field)
        same(None if sizes is None else [*sizes, 0, 0, 0][: config.work_dim or 3], seen[field])


def items_of(sequence):
    return [sequence[index] for index in range(len(sequence))]


def pairs(value, seen):
    return zip(items_of(value), seen, strict=True)


def compare(use, value, seen, arguments):
    if use.kind in ("number", "handle"):
        return same_value(value, seen)
    if use.kind == "named":
        return same_address(value, seen)
    if use.kind == "user_data" or seen == "known":
        return None  # only a callback can show the first
    if use.kind == "callback":
        return same(bool(seen), value is not None)
    if value is None:
        # clraw may ask for these for its own use.
        return use.kind in ("errcode", "query_size") or same(seen, None)
    match use.kind:
        case "string":
            same_text(value, seen)
        case "struct":
            same_value(value, seen)
        case "array" if use.extent == "4":
            same([*map(as_number, items_of(value)), 0][:4], seen)
        case "array" | "offsets":
            for item, item_seen in pairs(value, seen):
                same_value(item, item_seen)
        case "properties":
            # A driver that takes a sub-list for pairs may pass the end, and must find zeros there.
            words = [as_number(item) % 2**64 for item in (*items_of(value), 0, 0)]
            same(words[: len(seen)], [item % 2**64 for item in seen])
        case "texts":
            lengths = arguments.get(use.detail)
            for index, (item, item_seen) in enumerate(pairs(value, seen)):
                same_text(item, item_seen, 0 if lengths is None else as_number(lengths[index]))
        case "blocks":
            for item, item_seen in pairs(value, seen):
                is_text = isinstance(item, str) and use.detail == "lengths"
                same_memory(as_text(item) if is_text else item, item_seen, is_copy=is_text)
        case "addresses":
            for item, item_seen in pairs(value, seen):
                same_address(item, item_seen)
        case "configs":
            for item, item_seen in pairs(value, seen):
                same_config(item, item_seen)
        case "query" if isinstance(value, cl.Ref):
            if isinstance(value.value, bytes):
                same(value.value, bytes.fromhex(seen["bytes"])[: len(value.value)])
        case "read" | "written" | "query" | "copied":
            same_memory(value, seen, is_copy=use.kind == "copied")
        case "outputs":
            for item, item_seen in pairs(value[: len(seen)], seen):
                same_value(item, item_seen)
        case _:
            same_value(value.value, seen)
    return None


def exchange(driver, command, arguments):
    """Call, and return the driver's record of it, checked; None if the call did not get there."""
    driver.take(command)
    result = getattr(cl, command)(*arguments.values())
    record = driver.take(command)
    if cl.last_refusal() is not None:
        assert result is None or result < 0, f"{cl.last_refusal()} returned {result!r}"
        return None
    if record is None:
        return None
    for name, use in driver.uses(command).items():
        # For these, clraw asks for the sizes first, and may not need to ask again.
        if record.get("param_value") == "known" and name.startswith("param_"):
            continue
        if name == "platform" and arguments[name] is None:  # a loader puts in its default
            continue
        try:
            if not (name == "param_value_size" and is_trimmed(arguments, record)):
                compare(use, arguments[name], record[name], arguments)
        except AssertionError as error:
            raise AssertionError(f"{command}, {name}: {error}") from None
    same_value(result, record.get("result", 0))
    return record


def is_trimmed(arguments, record):
    """Whether clraw offered less room than a Ref was said to have, instead of gigabytes."""
    is_ref = isinstance(arguments["param_value"], cl.Ref)
    return is_ref and 2**12 <= record["param_value_size"] < as_number(arguments["param_value_size"])
