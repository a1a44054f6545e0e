"""Runs one function of rows on the default device, and prints each row as JSON."""

import importlib
import json
import os
import sys
from pathlib import Path

import clobj

from .measure import confirm


def confirm_origin(checkout: Path) -> None:
    """An installed copy silently stands in for what a checkout lacks, even for a single module."""
    is_wanted = os.environ.get("CLOBJ_SPEEDUPS") != "0"
    for name in ("clraw", "clobj", "clobj._speedups"):
        if module := sys.modules.get(name):
            path = Path(str(module.__file__))
            confirm(
                path.parent.parent == checkout, f"{checkout} has no {name}; {path} was imported"
            )
    confirm(clobj.accelerated == is_wanted, f"the accelerator is not built in {checkout}")


if __name__ == "__main__":
    name, *checkout = sys.argv[1:]
    if checkout:
        confirm_origin(Path(*checkout))
    module, function = name.split(".")
    for row in getattr(importlib.import_module(f"benchmarks.{module}"), function)(clobj.Queue()):
        print(json.dumps(row), flush=True)
