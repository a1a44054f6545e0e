"""`clobj cache`: shows the program cache, or empties it."""

import argparse
import os
import sys
from pathlib import Path

from .._compiler.cache.store import ENTRIES, TEMPORARY, Listed, Store, is_enabled, remove
from .options import Commands, add_command


def add_parser(commands: Commands) -> None:
    summary = "show where the program cache is and what it holds, or empty it"
    parser = add_command(commands, "cache", summary)
    actions = ["show", "clear"]
    parser.add_argument("action", nargs="?", choices=actions, default="show", help="default: show")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    return clear(Store()) if arguments.action == "clear" else show(Store())


def amount(files: list[Listed]) -> str:
    size = sum(file.size for file in files)
    return f"{len(files)} {'entry' if len(files) == 1 else 'entries'}, {size / 1e6:.1f} MB"


def show(store: Store) -> int:
    if not is_enabled():
        state = "off, by CLOBJ_CACHE or CLOBJ_CACHE_MB"
    elif fault := store.fault() if os.path.lexists(store.folder) else obstacle(store.root):
        state = f"unused: {fault}"
    elif Path(store.folder).exists() and not os.access(store.folder, os.W_OK):
        state = "read-only"
    else:
        state = "on"
    print(f"Folder: {store.folder}\nState:  {state}")
    print(f"Holds:  {amount(store.listed(*ENTRIES))} of {store.limit // 10**6} MB")
    return 0


def obstacle(root: str) -> str | None:
    """What would keep the folder from being made."""
    path = Path(root).absolute()
    nearest = next(filter(os.path.lexists, [path, *path.parents]), path)
    is_open = nearest.is_dir() and os.access(nearest, os.W_OK)
    return None if is_open else f"{nearest} is not a folder that can be written"


def clear(store: Store) -> int:
    files = store.listed(*ENTRIES, TEMPORARY)
    for file in files:
        remove(file.path)
    left = [file for file in files if os.path.lexists(file.path)]
    if left:
        print(f"clobj: cannot remove {amount(left)} from {store.folder}", file=sys.stderr)
        return 1
    print(f"Removed {amount(files)} from {store.folder}")
    return 0
