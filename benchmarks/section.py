"""Runs one function of rows on the default device, and prints each row as JSON."""

import importlib
import json
import sys

import clobj

if __name__ == "__main__":
    module, function = sys.argv[1].split(".")
    for row in getattr(importlib.import_module(f"benchmarks.{module}"), function)(clobj.Queue()):
        print(json.dumps(row), flush=True)
