"""Asks every platform and device all that it can answer, in the form of `clobj info --json`.

It uses handles, not objects, so that one bad answer loses nothing else.
"""

import inspect
from collections.abc import Iterator
from functools import cache
from typing import Any

import clraw as cl

from .._base.calls import enumerate_all, query
from .._base.errors import CLError
from .._base.named import Choice, Flags, Version
from .._base.queries import NOT_ANSWERED
from ..generated.tokens import NAMES, TOKENS
from .child import Reporter

Record = dict[str, Any]
Subject = cl.cl_platform_id | cl.cl_device_id

PREFIXES = ("CL_PLATFORM_", "CL_DEVICE_", "CL_DRIVER_")


@cache
def names_by_value() -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for name in sorted(cl.__all__):
        if name.startswith(PREFIXES):
            found.setdefault(getattr(cl, name), []).append(name)
    return found


def spellings(token: int, name: str) -> list[str]:
    """A query gets a new name when it joins the core, and readers may know it by the old one."""
    return list(dict.fromkeys([name, *names_by_value().get(token, ())]))


def text_of(subject: Subject, of_platform: int, of_device: int, if_failed: str = "") -> str:
    try:
        if isinstance(subject, cl.cl_platform_id):
            return str(query(cl.clGetPlatformInfo, subject, of_platform))
        return str(query(cl.clGetDeviceInfo, subject, of_device))
    except CLError:
        return if_failed


def name_of(subject: Subject) -> str:
    return text_of(subject, cl.CL_PLATFORM_NAME, cl.CL_DEVICE_NAME, "(no name)").strip()


def extensions_of(subject: Subject) -> list[str]:
    return text_of(subject, cl.CL_PLATFORM_EXTENSIONS, cl.CL_DEVICE_EXTENSIONS).split()


def plain(value: Any, c_type: str) -> Any:
    """`value` in JSON's types, and the same in every run."""
    if isinstance(value, list):
        return [plain(item, c_type) for item in value]
    if isinstance(value, cl.cl_platform_id | cl.cl_device_id):
        return name_of(value)
    if isinstance(value, bytes):
        return value.hex()
    if c_type == "cl_bool":
        return bool(value)
    if c_type.startswith("cl_version"):
        return str(Version(value))
    if value is None or isinstance(value, int | float | str):
        return value
    return {
        field: plain(getattr(value, field), "cl_version" if field == "version" else "")
        for field in inspect.signature(type(value)).parameters
    }


def constants_in(value: Any, c_type: str) -> list[str] | None:
    """The names that a number, or a list of them, stands for. None if the type has no names."""
    values = value if isinstance(value, list) else [value]
    if c_type.startswith("cl_device_partition_property"):
        return [names_by_value().get(item, [hex(item)])[0] for item in values if item]
    if c_type not in NAMES:
        return None
    is_bits, names = NAMES[c_type]
    if is_bits:
        return [name for item in values if item for name in str(Flags(item, names)).split("|")]
    return [str(Choice(item, names)) for item in values]


def safe_queries(kind: str, extensions: set[str]) -> Iterator[tuple[int, str, str, str]]:
    """A driver may give an unlisted extension's token another meaning, or a stub that aborts.

    Core tokens are asked whatever the version, since many began in an extension.
    """
    for token, (name, command, c_type, origin) in TOKENS[kind].items():
        if origin.startswith("OpenCL ") or origin in extensions:
            yield token, name, command, c_type


def describe(reporter: Reporter, subject: Subject, kind: str, extensions: set[str]) -> Record:
    record: Record = {"name": name_of(subject), "queries": {}, "constants": {}, "errors": []}
    for token, name, command, c_type in safe_queries(kind, extensions):
        reporter.step(f"answering {name} for {record['name']}")
        try:
            value = query(getattr(cl, command), subject, token)
        except CLError as error:
            if error.code not in NOT_ANSWERED:
                record["errors"].append(f"{name}: {cl.error_name(error.code)}")
        except ValueError:
            record["errors"].append(f"{name}: the answer's size does not suit its type")
        else:
            names = spellings(token, name)
            record["queries"] |= dict.fromkeys(names, plain(value, c_type))
            if (constants := constants_in(value, c_type)) is not None:
                record["constants"] |= dict.fromkeys(names, constants)
    return record


def describe_platform(reporter: Reporter, platform: cl.cl_platform_id) -> Record:
    reporter.step(f"listing the devices of {name_of(platform)}")
    devices, errors = [], []
    try:
        devices = enumerate_all(
            cl.clGetDeviceIDs, platform, cl.CL_DEVICE_TYPE_ALL, if_none=cl.CL_DEVICE_NOT_FOUND
        )
    except CLError as error:
        errors.append(str(error))
    shared, own = set(extensions_of(platform)), [set(extensions_of(each)) for each in devices]
    record = describe(reporter, platform, "Platform", shared.union(*own))
    record["errors"] += errors
    record["devices"] = [
        describe(reporter, device, "Device", shared | extensions)
        for device, extensions in zip(devices, own, strict=True)
    ]
    return record


def take_inventory(reporter: Reporter) -> None:
    reporter.step("listing the platforms")
    platforms = []
    for platform in enumerate_all(cl.clGetPlatformIDs, if_none=cl.CL_PLATFORM_NOT_FOUND_KHR):
        platforms.append(describe_platform(reporter, platform))
        reporter.tell(platforms=platforms)
