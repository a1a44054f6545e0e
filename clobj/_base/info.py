"""Answers `info()`: picks the command for a token, and dresses its result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import clraw as cl

from ..generated.tokens import NAMES, TOKENS
from .calls import query
from .checks import count
from .errors import CLError
from .named import Choice, Flags, Version

if TYPE_CHECKING:
    from .._devices.device import Device
    from .resource import Resource

NOT_ANSWERED = (cl.CL_INVALID_VALUE, cl.CL_INVALID_OPERATION)
# The class for each kind of handle.
CLASSES: dict[type[cl.Handle], type[Resource[Any]]] = {}


def dressed(value: Any, c_type: str) -> Any:
    if isinstance(value, list):
        return tuple(dressed(item, c_type) for item in value)
    if isinstance(value, cl.Handle):
        return CLASSES[type(value)].from_int_ptr(int(value))
    if c_type == "cl_bool":
        return bool(value)
    if c_type.startswith("cl_version"):
        return Version(value)
    if c_type in NAMES:
        is_bits, names = NAMES[c_type]
        return (Flags if is_bits else Choice)(value, names)
    return value


def info(owner: Resource[Any], token: int, device: Device | None, subject: object) -> Any:
    token, reference = count("token", token), owner._live()
    tables = [TOKENS[kind.__name__] for kind in type(owner).__mro__ if kind.__name__ in TOKENS]
    known = next((table[token] for table in tables if token in table), None)
    if known is None:
        for kind, table in TOKENS.items():
            if token in table:
                raise ValueError(f"{table[token][0]} is a query of a {kind}, not of {owner!r}")
    name, command, c_type, origin = known or (hex(token), owner._info_command, "", "")
    try:
        value = owner._ask(command, reference.handle, token, device, subject)
    except CLError as error:
        if error.code not in NOT_ANSWERED:
            raise
        needs = f"; it comes with {origin}" if origin not in ("", "OpenCL 1.0") else ""
        raise CLError(error.code, command, f"{owner!r} does not answer {name}{needs}") from None
    return dressed(value, c_type)


def plain_query(command: str, *arguments: Any) -> Any:
    return query(getattr(cl, command), *arguments)
