"""Checks that values from a TOML file have the types that the generator expects."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from .errors import nearest

WORDS = {
    bool: "true or false",
    int: "an integer",
    str: "a string",
    list: "an array",
    dict: "a table",
}


def shape_faults(value: Any, shape: Any, path: str) -> Iterator[str]:
    """`shape` is an annotation, a dataclass, or the shapes of a table's optional keys."""
    is_record = isinstance(shape, Mapping) or is_dataclass(shape)
    choices = [dict] if is_record else get_args(shape) if type(shape) is UnionType else [shape]
    by_type = {get_origin(each) or each: each for each in choices if each is not NoneType}
    if type(value) not in by_type and Any not in by_type:
        wanted = " or ".join(WORDS[kind] for kind in by_type)
        shown = WORDS[dict] if type(value) is dict else json.dumps(value, default=str)[:60]
        yield f"{path} must be {wanted}, not {shown}"
    elif is_record:
        yield from record_faults(value, shape, path)
    elif inner := get_args(by_type.get(type(value))):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            yield from shape_faults(item, inner[-1], step(path, key))


def record_faults(table: Mapping[str, Any], shape: Any, path: str) -> Iterator[str]:
    shapes = shape if isinstance(shape, Mapping) else get_type_hints(shape)
    for key, value in table.items():
        if key in shapes:
            yield from shape_faults(value, shapes[key], step(path, key))
        else:
            cure = nearest(key, shapes) or f"; the keys here are {', '.join(shapes)}"
            yield f"{step(path, key)} is not a known key{cure}"
    for field in () if isinstance(shape, Mapping) else fields(shape):
        if field.default is field.default_factory is MISSING and field.name not in table:
            yield f"{path} lacks the key {field.name}"


def step(path: str, key: str | int) -> str:
    """Items are counted from 1, as someone reading the file would."""
    if isinstance(key, int):
        return f"{path} #{key + 1}"
    quoted = key if key.isidentifier() and key.isascii() else json.dumps(key)
    return f"{path}.{quoted}" if path else quoted
