"""Checks the Python type of each argument, and gives it the one form that later steps expect.

Each function takes the command's name, the parameter's name and the value.
"""

from collections.abc import Mapping
from numbers import Number
from typing import Any, TypeVar

from .c import CData, ffi
from .errors import wrong_type
from .handles import Handle
from .properties import PropertyList
from .ref import Ref
from .scalars import ADDRESS, IntegerType, ScalarType
from .structs import Struct

H = TypeVar("H", bound=Handle)
S = TypeVar("S", bound=Struct)

MAX_ITEMS = 2**24  # a range or a NumPy view can be far longer than memory could hold as a list
NUMBER_FORMATS = frozenset("?bBhHiIlLqQefd")

# The types seen to be buffers and nothing else, which need not be told from addresses and structs
# again. Only static C types are listed, as those are few and cannot change.
_buffer_types: set[type] = set()
_number_types: set[type] = set()  # those of them that are scalars, such as NumPy's
_HEAP_TYPE = 1 << 9


def handle(command: str, name: str, value: object, kind: type[Handle]) -> None:
    if value is not None and not isinstance(value, kind):
        cure = f"{kind.__name__}(address) converts an address" if type(value) is int else ""
        raise wrong_type(command, name, f"a {kind.__name__} or None", value, cure)


def struct(command: str, name: str, value: object, kind: type[Struct]) -> None:
    if value is not None and not isinstance(value, kind):
        raise wrong_type(command, name, f"a {kind.__name__} or None", value)


def ref(command: str, name: str, value: object) -> None:
    if not isinstance(value, Ref):
        raise wrong_type(command, name, "a Ref or None", value)


def out_list(command: str, name: str, value: object) -> None:
    if value is not None and not isinstance(value, list):
        raise wrong_type(command, name, "a list to fill, or None", value)


def callback(command: str, name: str, value: object) -> None:
    if value is not None and not callable(value):
        raise wrong_type(command, name, "callable or None", value)


def string(command: str, name: str, value: object) -> bytes:
    if isinstance(value, bytes):
        return value
    if not isinstance(value, str):
        raise wrong_type(command, name, "a str or bytes", value)
    try:
        return value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise TypeError(f"{command}: {name} holds a lone surrogate; pass bytes") from None


def sequence(command: str, name: str, value: Any) -> list[Any]:
    """A private copy, so that no other thread can change what was checked."""
    if type(value) is list or type(value) is tuple:
        return list(value)
    try:
        if isinstance(value, str | bytes | bytearray | Mapping):
            raise TypeError
        if len(value) > MAX_ITEMS:
            raise OverflowError
        return [value[index] for index in range(len(value))]
    except (TypeError, ValueError, LookupError, NotImplementedError):
        raise wrong_type(command, name, "a sequence or None", value) from None
    except OverflowError:
        raise OverflowError(f"{command}: {name} has over {MAX_ITEMS} items") from None


def numbers(command: str, name: str, value: Any, kind: ScalarType) -> list[int]:
    items = [*value] if type(value) is list else sequence(command, name, value)
    for item in items:
        if type(item) is not int or item < 0 or item > kind._quick_max:
            break
    else:
        return items
    # Not a comprehension, whose closure would slow the path above.
    for index, item in enumerate(items):
        items[index] = kind._accept(command, f"{name}[{index}]", item)
    return items


def handles(command: str, name: str, value: Any, kind: type[H]) -> list[H | None]:
    items = [*value] if type(value) is list else sequence(command, name, value)
    for item in items:
        if type(item) is not kind:
            break
    else:
        return items
    for index, item in enumerate(items):
        handle(command, f"{name}[{index}]", item, kind)
    return items


def structs(command: str, name: str, value: object, kind: type[S]) -> list[S]:
    items = sequence(command, name, value)
    for index, item in enumerate(items):
        if not isinstance(item, kind):
            raise wrong_type(command, f"{name}[{index}]", f"a {kind.__name__}", item)
    return items


def properties(command: str, name: str, value: object, kind: IntegerType) -> PropertyList:
    items = [
        0 if item is None else int(item) if isinstance(item, Handle) else item
        for item in sequence(command, name, value)
    ]
    if kind._low < 0:
        # An address may have its top bit set, as on a 32-bit system; C casts it to a negative.
        span = 2 * (kind._high + 1)
        items = [n - span if type(n) is int and kind._high < n < span else n for n in items]
    return PropertyList(numbers(command, name, items, kind))


def buffer(command: str, name: str, value: Any, wanted: str) -> memoryview:
    try:
        view = memoryview(value)
    except TypeError:
        raise wrong_type(command, name, wanted, value) from None
    except (ValueError, BufferError) as error:
        raise TypeError(f"{command}: {name} does not give its memory: {error}") from None
    # A struct's format has its field names between colons.
    if "O" in view.format and "O" in "".join(view.format.split(":")[::2]):
        raise TypeError(f"{command}: {name} holds Python objects, not plain data")
    return view


def value(command: str, name: str, value: Any, handles: tuple[type[Handle], ...] = ()) -> Any:
    """What the driver copies: bytes, a memoryview, a cffi pointer, one of `handles`, or None."""
    if type(value) in _number_types:
        return b"".join((value,))  # its bytes, which are cheaper to get than a view or a pointer
    if value is None or isinstance(value, handles):
        return value
    # A NumPy float64 is a float, but does have a size.
    if isinstance(value, int | float) and not hasattr(value, "nbytes"):
        cure = "a bare number has no size: use cl_int(1), cl_float(1.0) or a NumPy scalar"
        raise wrong_type(command, name, "a buffer", value, cure)
    return pointee(command, name, value, "a buffer")


def memory(command: str, name: str, value: Any) -> Any:
    """A memoryview, which can be checked; a cffi pointer, which cannot; or None."""
    if type(value) in _buffer_types:
        try:
            view = memoryview(value)
        except (TypeError, ValueError, BufferError):
            pass
        else:
            if view.format in NUMBER_FORMATS:
                return view
    if value is None:
        return None
    if isinstance(value, int) and not isinstance(value, bool):
        address = ADDRESS._accept(command, name, value)
        return ffi.cast("void*", address) if address else None
    wanted = "a buffer, an address or None"
    if isinstance(value, Struct):
        # The driver would write to, or later read, a copy that is gone after the call.
        raise wrong_type(command, name, wanted, value, "use a Ref for a query, else its bytes()")
    result = pointee(command, name, value, wanted)
    if isinstance(result, memoryview) and not result.ndim and is_pointer(result.format):
        raise wrong_type(command, name, wanted, value, "give a ctypes pointer as an int")
    return result


def is_pointer(buffer_format: str) -> bool:
    return buffer_format.startswith("&") or buffer_format.lstrip("<>=@") in ("P", "z", "Z")


def address(command: str, name: str, value: Any) -> Any:
    """Memory that is only named, so that a NumPy integer cannot be meant as its contents."""
    is_integer = hasattr(value, "__index__") and getattr(value, "ndim", None) == 0
    return memory(command, name, ADDRESS._accept(command, name, value) if is_integer else value)


def description(command: str, name: str, value: object) -> Any:
    """Memory that the driver reads during the call, and so may be a struct."""
    if isinstance(value, Struct):
        return pointee(command, name, value, "")
    return memory(command, name, value)


def pointee(command: str, name: str, value: Any, wanted: str) -> Any:
    if isinstance(value, CData):
        if ffi.typeof(value).kind not in ("pointer", "array", "function"):
            raise TypeError(f"{command}: {name} must be {wanted}, not {ffi.typeof(value).cname}")
        return value if value != ffi.NULL else None
    if isinstance(value, Struct):
        try:
            fault = value._fault()
        except RecursionError:
            fault = " leads to a struct that points to itself"
        if fault:
            raise TypeError(f"{command}: {name}{fault}")
        return memoryview(value._pack())
    view = buffer(command, name, value, wanted)
    if not type(value).__flags__ & _HEAP_TYPE:
        _buffer_types.add(type(value))
        if isinstance(value, Number) and view.format in NUMBER_FORMATS and not view.ndim:
            _number_types.add(type(value))
    return view


def memories(command: str, name: str, value: object) -> list[Any]:
    items = sequence(command, name, value)
    return [address(command, f"{name}[{index}]", item) for index, item in enumerate(items)]


def blobs(command: str, name: str, value: object) -> list[Any]:
    """Sources or binaries, each as a memoryview or None."""

    def blob(item_name: str, item: object) -> memoryview | None:
        if isinstance(item, str):
            item = string(command, item_name, item)
        return None if item is None else buffer(command, item_name, item, "a str or a buffer")

    items = sequence(command, name, value)
    return [blob(f"{name}[{index}]", item) for index, item in enumerate(items)]
