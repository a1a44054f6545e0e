"""What the diagnostics know of a command."""

from typing import Literal, NamedTuple

Form = Literal[
    "scalar",  # a number, a handle or a bare address
    "string",
    "struct",
    "array",
    "strings",
    "properties",
    "value",  # bytes that the driver copies
    "callback",
    "out",
    "out_array",
    "errcode",
    "query",
]


class Parameter(NamedTuple):
    name: str
    form: Form
    c_type: str  # its own, or that of what it points to
    length: str | int = 0  # in items, or the parameter that says so
    # For an output array, the output that says how many there are; for strings, their lengths.
    sizes: str = ""


class Signature(NamedTuple):
    result: str
    effect: Literal["", "create", "retain", "release", "allocate", "free"]
    parameters: tuple[Parameter, ...]
