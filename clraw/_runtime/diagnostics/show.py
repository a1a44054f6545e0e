"""Writes a call's arguments and results the way the specification names them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...generated.signatures import (
    BITFIELDS,
    HANDLES,
    RESULT_TYPES,
    STRUCTS,
    TOKENS,
    VALUE_NAMES,
)
from ...generated.tables import ERROR_NAMES, SUBLIST_ENDS
from ..c import CData, ffi
from .peek import items, number, raw
from .signature import Parameter

if TYPE_CHECKING:
    from .calls import Call

MAX_ITEMS = 16
MAX_PROPERTIES = 64
MAX_TEXT = 200
MAX_BYTES = 32
OUTPUTS = ("out", "out_array", "errcode", "query")
# Names for types that cl.xml does not have, in the place of cl_int.
CODE, STATUS = "code", "clCommandExecutionStatus"
# What an argument of the wrong type, which cffi is about to refuse, may raise when it is read.
UNREADABLE = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


def address(value: Any) -> str:
    return f"{number(value):#x}" if number(value) else "NULL"


def code(value: int) -> str:
    return ERROR_NAMES.get(value) or str(value)


def flags(value: int, names: dict[int, str]) -> str:
    if value in names:
        return names[value]
    known = [bit for bit in names if bit.bit_count() == 1 and value & bit]
    rest = value - sum(known)
    return "|".join([names[bit] for bit in known] + [f"{rest:#x}"] * bool(rest)) or "0"


def scalar(value: Any, c_type: str) -> str:
    if c_type in STRUCTS:
        return struct(value, c_type)
    if c_type == "void*":
        return address(value)
    if isinstance(value, float):
        return repr(value)
    whole = number(value)
    if c_type in HANDLES:
        return f"{c_type}({whole:#x})" if whole else "NULL"
    if c_type == CODE or (c_type == STATUS and whole < 0):
        return code(whole)
    if c_type in BITFIELDS:
        return flags(whole, VALUE_NAMES[c_type])
    if c_type in VALUE_NAMES:
        return VALUE_NAMES[c_type].get(whole) or TOKENS.get(whole) or plain(whole)
    return str(whole)


def plain(value: int) -> str:
    return f"{value:#x}" if value > 255 else str(value)


def meaning(name: str, c_type: str) -> str:
    """The type by which to name the values of a parameter or a query."""
    if c_type == "cl_int" and "exec" in name.lower():
        return STATUS
    return CODE if c_type == "cl_int" and "status" in name else c_type


def struct(value: Any, c_type: str) -> str:
    shown = []
    for name, field_type in STRUCTS[c_type]:
        field = getattr(value, name)
        if isinstance(field, CData) and ffi.typeof(field).kind == "array":
            is_text = field_type == "char"
            shown.append(f"{name}={text(ffi.string(field)) if is_text else list(field)}")
        elif field_type in STRUCTS or field:
            shown.append(f"{name}={scalar(field, field_type)}")
    return f"{{{', '.join(shown)}}}"


def text(data: bytes) -> str:
    return repr(data[:MAX_TEXT].decode(errors="replace")) + "..." * (len(data) > MAX_TEXT)


def unreadable(pointer: Any) -> str:
    return f"<unreadable {address(pointer)}>"


def string(pointer: Any, length: int = 0) -> str:
    data = raw(pointer, min(length or MAX_TEXT + 1, MAX_TEXT + 1))
    if not data and not isinstance(pointer, bytes):
        return unreadable(pointer) if number(pointer) else "NULL"
    return text(data.partition(b"\0")[0])


def listed(shown: list[str], count: int) -> str:
    return f"[{', '.join(shown + [f'... {count} in all'] * (len(shown) < count))}]"


def array(pointer: Any, c_type: str, count: int, name: str = "") -> str:
    found = items(pointer, c_type, min(count, MAX_ITEMS))
    if count and not found and isinstance(pointer, CData):
        return unreadable(pointer)
    return listed([scalar(item, meaning(name, c_type)) for item in found], count)


def single(pointer: Any, c_type: str, name: str = "") -> str:
    found = items(pointer, c_type, 1)
    return scalar(found[0], meaning(name, c_type)) if found else unreadable(pointer)


def properties(pointer: Any, c_type: str) -> str:
    shown: list[str] = []
    rest = iter(map(number, items(pointer, c_type, MAX_PROPERTIES)))
    for key in rest:
        shown.append(scalar(key, c_type) if key else "0")
        if not key:
            return f"[{', '.join(shown)}]"
        value_type = RESULT_TYPES.get(shown[-1], "")
        for value in rest:
            is_typed = value_type in VALUE_NAMES or value_type in HANDLES
            shown.append(scalar(value, value_type) if is_typed else plain(value))
            if key not in SUBLIST_ENDS or value % 2**64 == SUBLIST_ENDS[key]:
                break
    return f"[{', '.join(shown)}, ...]" if shown else unreadable(pointer)


def value_bytes(pointer: Any, size: int) -> str:
    """Bytes of no known type. As many as a number has are shown as one, so that handles match."""
    data = raw(pointer, min(size, MAX_BYTES))
    if len(data) < min(size, MAX_BYTES):
        return unreadable(pointer)
    if size in (1, 2, 4, 8):
        return f"&{items(data, f'uint{8 * size}_t', 1)[0]:#x}"
    return f"<{data.hex(' ', -4)}{'...' * (size > MAX_BYTES)}>"


def length_of(call: Call, parameter: Parameter) -> int:
    length = parameter.length
    return max(0, length if isinstance(length, int) else number(call.arguments[length]))


def filled(call: Call, parameter: Parameter) -> int:
    """How much of an output the driver has written."""
    room = length_of(call, parameter)
    c_type = "size_t" if parameter.form == "query" else "cl_uint"
    total = items(call.arguments[parameter.sizes], c_type, 1) if parameter.sizes else []
    return min([room, *total])


def argument(call: Call, parameter: Parameter) -> str:
    name, form, c_type, *_ = parameter
    value, length = call.arguments[name], length_of(call, parameter)
    if form == "scalar":
        return scalar(value, meaning(name, c_type))
    if isinstance(value, CData) and not value:
        return "NULL"
    if form == "string":
        return string(value)
    if form == "struct":
        return single(value, c_type)
    if form == "array":
        return array(value, c_type, length, name)
    if form == "properties":
        return properties(value, c_type)
    if form == "value" and length:
        return value_bytes(value, length)
    if form == "strings":
        pointers = items(value, "void*", min(length, MAX_ITEMS))
        lengths = items(call.arguments.get(parameter.sizes, []), "size_t", len(pointers))
        return listed(list(map(string, pointers, lengths + [0] * len(pointers))), length)
    if form in OUTPUTS:
        return "<out>"
    return f"<{len(value)} bytes>" if isinstance(value, bytes) else address(value)


def query_result(call: Call, parameter: Parameter) -> str:
    pointer, size = call.arguments[parameter.name], filled(call, parameter)
    token_type = next(p.c_type for p in call.signature.parameters if p.name == "param_name")
    token = scalar(call.arguments["param_name"], token_type)
    c_type, is_array, _ = RESULT_TYPES.get(token, "").partition("[")
    if c_type == "char":
        return string(pointer, size) if size else "''"
    if c_type and is_array:
        return array(pointer, c_type, size // ffi.sizeof(c_type))
    if c_type and size >= ffi.sizeof(c_type):
        return single(pointer, c_type, token)
    return value_bytes(pointer, size)


def output(call: Call, parameter: Parameter) -> str:
    name, form, c_type, *_ = parameter
    if form == "query":
        return query_result(call, parameter)
    if form == "out_array":
        return array(call.arguments[name], c_type, filled(call, parameter), name)
    return single(call.arguments[name], c_type, name)


def named(show: Any, call: Call, parameter: Parameter) -> str:
    try:
        return f"{parameter.name}={show(call, parameter)}"
    except UNREADABLE:
        return f"{parameter.name}=<{type(call.arguments[parameter.name]).__name__}>"


def start_of(call: Call) -> str:
    shown = (named(argument, call, parameter) for parameter in call.signature.parameters)
    return f"{call.command}({', '.join(shown)})"


def end_of(call: Call) -> str:
    if not call.outcome:
        return f"{call.command} was not called, because of an exception"
    shown = []
    if call.signature.result not in ("void", "cl_int"):
        shown.append(scalar(call.outcome[0], call.signature.result))
    if call.code is not None:
        shown.append(code(call.code))
    if call.injected:
        return f"{call.command} -> {', '.join(shown)}, injected by clraw.testing.fail"
    for parameter in call.signature.parameters:
        is_output = parameter.form in OUTPUTS and parameter.form != "errcode"
        if is_output and not call.code and number(call.arguments[parameter.name]):
            shown.append(named(output, call, parameter))
    taken = (call.end - call.start) / 1e6
    return f"{call.command} -> {', '.join(shown) or 'returned'} in {taken:.3f} ms"
