"""Arguments as Python source, which the child evaluates afresh for each call, and their calls."""

import array
import collections
import contextlib
import ctypes
import decimal
import fractions
import functools
import mmap

import numpy as np

import clraw as cl

from .calls import valid_call
from .comparison import MEMORY, exchange
from .guarded import guarded

ODD_SOURCES = (
    "None", "True", "object()", "...", "len", "int", "cl.cl_mem", "cl.cl_uint", "1j", "2.0",
    "float('nan')", "10**5000", "decimal.Decimal(2)", "fractions.Fraction(2)", "Index(2)",
    "Index('2')", "Keyed()", "''", "'a\\0b'", "'\\ud800'", "'\\udc80'", "b'a\\0b'", "{0: 1, 1: 2}",
    "{1, 2}", "iter([1, 2])", "range(3)", "range(2**31)", "range(2**70)",
    "collections.deque([1, 2, 3])", "collections.UserString('ab')", "slice(2)", "cl.Ref()",
    "cl.Ref([])", "np.uint8(2)", "np.float32(2)", "np.float64(2)", "np.True_", "np.array(2)",
    "np.array(2.5)", "np.array([None, 1])", "np.zeros(64, 'O,i4')", "np.zeros(64, 'M8[s]')",
    "np.str_('ab')", "np.zeros((0, 3))", "np.arange(3)", "np.ma.masked_all(3, 'u8')",
    "np.broadcast_to(np.uint8(1), 2**31)", "np.zeros(1, 'i4,i4')[0]", "np.zeros(3, 'V0')",
    "ended(memoryview(bytes(64)))", "ended(mmap.mmap(-1, 64))", "mmap.mmap(-1, 64)",
    "guarded(64).cast('B', (8, 8))", "guarded(24).cast('Q')", "guarded(8).cast('Q', ())",
    "ctypes.c_int(2)", "ctypes.c_void_p(8)", "ctypes.c_char_p(b'ab')", "ctypes.py_object(1)",
    "ctypes.pointer(ctypes.c_int())", "cl.cl_image_format(1, 2)", "cl.cl_buffer_region(1, 2)",
    "cl.cl_mutable_dispatch_config_khr(num_args=1)", "holding_itself()",
    "handle('cl_mem', 3)", "handle('cl_event', 4)", "handle('cl_device_id', 5)",
)  # fmt: skip


class Recipe:
    def __init__(self, source, *parts):
        self.source = source.format(*parts)

    def __repr__(self):
        return self.source


class Index:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value


class Keyed:
    """Has a length and items, like a table with labels, but is no sequence."""

    def __len__(self):
        return 2

    def __getitem__(self, key):
        raise KeyError(key)


def ended(resource):
    with resource:
        return resource


def holding_itself():
    update = cl.cl_mutable_dispatch_arg_khr()
    update.arg_value = update
    return update


MODULES = (array, collections, ctypes, decimal, fractions, mmap)
NAMES = {"cl": cl, "np": np} | {
    each.__name__: each for each in (*MODULES, guarded, Index, Keyed, ended, holding_itself)
}


@functools.cache
def compiled(source):
    return compile(source, "<recipe>", "eval")


def is_integer(value):
    return type(value) is int or (hasattr(value, "__index__") and getattr(value, "ndim", 1) == 0)


def is_raw_address(use, value):
    """Whether clraw takes `value` for an address, which it cannot check and C would follow."""
    is_svm_list = use.kind == "blocks" and use.detail == "sizes"
    if is_svm_list or (use.kind == "query" and isinstance(value, list)):
        with contextlib.suppress(Exception):  # what is no sequence holds no address
            return any(is_integer(value[index]) for index in range(min(len(value), 9)))
    return use.kind in MEMORY and type(value) is int


def changed_call(driver, command, changes, recount):
    """A valid call but for `changes`. With `recount`, a list's count follows its new length."""
    arguments, uses = valid_call(driver, command), driver.uses(command)
    names = NAMES | {"handle": driver.handle, "image": driver.image}
    for name, recipe in changes.items():
        value = eval(compiled(recipe.source), names)
        if not is_raw_address(uses[name], value):
            arguments[name] = value
            if recount and isinstance(value, list) and uses[name].extent in arguments:
                arguments[uses[name].extent] = len(value)
    return arguments


def attempt(driver, command, arguments):
    """Say how a call ended. Any other exception, and any overrun, fails the test."""
    try:
        record = exchange(driver, command, arguments)
    except (TypeError, OverflowError) as error:
        if not str(error).startswith((f"{command}: ", "cl_")):
            raise AssertionError("the error does not say what it is about") from error
        return "raised"
    if record is None:
        return "refused"
    # Chance would rarely find the one size that shows a check to be a byte short.
    for name, use in driver.uses(command).items():
        touched = use.kind in MEMORY and isinstance(record[name], dict) and record[name]["bytes"]
        if touched and not isinstance(arguments[name], cl.Ref):
            short = guarded(len(touched) // 2 - 1)
            assert not exchange(driver, command, arguments | {name: short})
    return "arrived"


def attempt_each(driver, command, calls, recount):
    outcomes = []
    for changes in calls:
        try:
            arguments = changed_call(driver, command, changes, recount)
            outcomes.append(attempt(driver, command, arguments))
        except Exception as error:
            error.add_note(f"{command} with {changes}")
            raise
    return outcomes


def overrun(driver, kind):
    """Hide too little memory from clraw's checks, behind its address."""
    memories = {"page": guarded(63), "heap": np.zeros(63, "u1"), "read-only": guarded(64, False)}
    address = np.frombuffer(memories[kind], "u1").ctypes.data
    cl.clEnqueueReadBuffer(**valid_call(driver, "clEnqueueReadBuffer") | {"ptr": address})
