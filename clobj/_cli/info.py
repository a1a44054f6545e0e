"""`clobj info`: the platforms, the devices and every query."""

import argparse
import json
import sys
from collections.abc import Iterator
from itertools import count
from typing import Any

from .._doctor.child import Changes, run_in_child
from .._doctor.inventory import Record, take_inventory
from .._doctor.loader import find_loader
from .._installation.registration import registered
from .options import Commands, add_command, add_timeout

FORMAT = 1  # of the JSON; it changes only if a key is removed or changes its meaning
NAME_WIDTH = 50
SEPARATORS = {"_EXTENSIONS": None, "_IL_VERSION": None, "_BUILT_IN_KERNELS": ";"}
UNITS = (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10))
IN_BYTES = ("_MEM_SIZE", "_ALLOC_SIZE", "_CACHE_SIZE", "_CONSTANT_BUFFER_SIZE", "F_BUFFER_SIZE")


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "info", "show the platforms, the devices and every query")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    add_timeout(parser)
    parser.set_defaults(run=run)


def gather(timeout: float) -> Record:
    def ask(subject: str, changes: Changes) -> tuple[list[Record], list[str]]:
        outcome = run_in_child(
            take_inventory, timeout=timeout, changes=changes, quiet=False, bare=True
        )
        errors = [f"{subject} {outcome.failure}"] if outcome.failure else []
        return outcome.facts.get("platforms", []), errors

    platforms, errors = ask("OpenCL", {})
    # A loader starts every driver at once, so only asking each alone gets past one that dies.
    if errors and (loader := find_loader(timeout)[0]).is_in_use and loader.can_isolate:
        platforms, culprits = [], []
        for entry in registered(loader.rules):
            if entry.library and not entry.fault:
                with loader.alone(entry.library) as changes:
                    own, failures = ask(entry.origin, changes)
                platforms += own
                culprits += failures
        errors = culprits or errors
    if not errors and not any(platform["devices"] for platform in platforms):
        errors = ["no OpenCL device was found"]
    return {"format": FORMAT, "platforms": platforms, "errors": errors}


def shown(name: str, value: Any) -> list[str]:
    """A value as lines of text."""
    if isinstance(value, list):
        lines = [line for item in value for line in shown("", item)]
        return [" ".join(lines)] if all(isinstance(item, int) for item in value) else lines
    if isinstance(value, dict):
        if value.keys() == {"name", "version"}:
            return [f"{value['name']} {value['version']}"]
        return [f"{field}={item}" for field, item in value.items()]
    if isinstance(value, str):
        separators = [mark for ending, mark in SEPARATORS.items() if name.endswith(ending)]
        return value.split(separators[0]) if separators else [value]
    if value is None or isinstance(value, bool):
        return [{None: "none", True: "yes", False: "no"}[value]]
    if name.endswith(IN_BYTES) and value >= 2**10:
        unit, size = next(each for each in UNITS if value >= each[1])
        return [f"{value} ({value / size:.4g} {unit})"]
    return [hex(value) if name.endswith("_VENDOR_ID") else str(value)]


def lines_of(record: Record, indent: str) -> Iterator[str]:
    queries = record["queries"]
    for name, value in queries.items():
        if name.rpartition("_")[0] in queries and name.endswith(("_KHR", "_EXT")):
            continue  # it stands above, under its core name
        lines = record["constants"].get(name, shown(name, value)) or [""]
        for index, line in enumerate(lines):
            yield f"{indent}{'' if index else name:<{NAME_WIDTH}} {line}".rstrip()


def text_of(platforms: list[Record]) -> Iterator[str]:
    indices = count()  # across platforms, as CLOBJ_DEVICE counts
    for platform in platforms:
        yield f"Platform: {platform['name']}"
        yield from lines_of(platform, "    ")
        yield ""
        if not platform["devices"]:
            yield "  No devices\n"
        for device in platform["devices"]:
            yield f"  Device {next(indices)}: {device['name']}"
            yield from lines_of(device, "    ")
            yield ""


def run(arguments: argparse.Namespace) -> int:
    report = gather(arguments.timeout)
    if arguments.json:
        print(json.dumps(report, indent=2), flush=True)
    elif report["platforms"]:
        print("\n".join(text_of(report["platforms"])).rstrip(), flush=True)
    records = [each for p in report["platforms"] for each in (p, *p["devices"])]
    errors = [f"{record['name']}: {error}" for record in records for error in record["errors"]]
    errors += report["errors"]
    for error in errors:
        print(f"clobj: {error}", file=sys.stderr)
    if errors:
        print("`clobj doctor` looks for the cause.", file=sys.stderr)
    return 1 if errors else 0
