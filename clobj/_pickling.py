"""Sends programs, kernels and arrays to another process, where they use its default device.

The names of the `restore_` functions and the form of their arguments are in users' pickles.
"""

from __future__ import annotations

import re
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _source
from ._building import Recipe
from ._context import Context, shared_context
from ._host import HostArray
from ._selection import default_device
from ._source import Source

if TYPE_CHECKING:
    from ._array import Array
    from ._kernel import Kernel
    from ._program import Program
    from ._queue import Queue

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
PROGRAMS_KEPT = 64

_lock = threading.RLock()
_programs: dict[tuple[Context, Any], Program] = {}  # so that a worker builds each only once
_queues: dict[Context, Queue] = {}


def included_files(recipe: Recipe) -> dict[str, str]:
    """The text of each file that the sources include by name, since the receiver may lack it."""
    folders = [*(s.folder for s in recipe.sources if s.folder), *map(Path, recipe.folders)]
    found: dict[str, str] = {}
    pending = [(Path(), source.text) for source in (*recipe.sources, *recipe.headers)]
    while pending:
        inside, text = pending.pop()
        for name in (inside / name for name in INCLUDE.findall(text)):
            for relative in (name, name.relative_to(inside)):
                path = next((f / relative for f in folders if (f / relative).is_file()), None)
                if path is None or relative.is_absolute() or ".." in relative.parts:
                    continue
                if relative.as_posix() not in found:
                    found[relative.as_posix()] = _source.load(path).text
                    pending.append((relative.parent, found[relative.as_posix()]))
                break
    return found


def flattened(recipe: Recipe) -> tuple[Any, ...]:
    if recipe.kind == "foreign":
        raise TypeError("a Program from another library cannot be pickled")
    inputs = recipe.inputs
    if recipe.kind == "link":
        inputs = tuple(map(flattened, inputs))
    elif recipe.kind == "source":
        inputs = tuple((source.name, source.text) for source in inputs)
    folders = (*(str(s.folder.absolute()) for s in recipe.sources if s.folder), *recipe.folders)
    headers = tuple((header.name, header.text) for header in recipe.headers)
    files = tuple(included_files(recipe).items())
    return recipe.kind, inputs, recipe.step, recipe.words, folders, headers, files


def unflattened(flat: tuple[Any, ...], scratch: list[Any]) -> Recipe:
    kind, inputs, step, words, folders, headers, files = flat
    if kind == "link":
        inputs = tuple(unflattened(each, scratch) for each in inputs)
    elif kind == "source":
        inputs = tuple(Source(*each) for each in inputs)
    recipe = Recipe(kind, inputs, step, words, folders, tuple(Source(*each) for each in headers))
    if not files:
        return recipe
    folder = _source.Scratch(tempfile.mkdtemp(prefix="clobj-"))
    scratch.append(folder)
    for name, text in files:
        (folder.path / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.path / name).write_text(text, encoding="utf-8")
    return replace(recipe, folders=(str(folder.path), *folders))


def driver_of(context: Context) -> tuple[tuple[str, str], ...]:
    return tuple((device.name, device.driver_version) for device in context._usable.values())


def has_binaries(recipe: Recipe) -> bool:
    linked = recipe.inputs if recipe.kind == "link" else ()
    return recipe.kind == "binaries" or any(map(has_binaries, linked))


def portable(recipe: Recipe, context: Context) -> tuple[Any, ...]:
    """The arguments of `restore_program`."""
    return flattened(recipe), driver_of(context) if has_binaries(recipe) else None


def restore_program(flat: tuple[Any, ...], needs_driver: object) -> Program:
    from ._program import follow  # which imports this module

    context = shared_context(default_device())
    # Given another driver's binary, drivers crash.
    if needs_driver not in (None, driver_of(context)):
        raise ValueError(f"the program's binary is for {needs_driver}, not {driver_of(context)}")
    with _lock:
        program = _programs.pop((context, flat), None)
        if program is None or program.released:
            scratch: list[Any] = []
            program = follow(context, unflattened(flat, scratch))
            vars(program)["_scratch"] = scratch  # a later probe of its types reads them again
        if program._recipe.step:  # one that is not built yet is the receiver's to change
            _programs[context, flat] = program
        if len(_programs) > PROGRAMS_KEPT:
            del _programs[next(iter(_programs))]
    return program


def restore_kernel(program: tuple[Any, ...], name: str, declaration: str | None) -> Kernel:
    kernel = restore_program(*program)[name]
    return kernel if declaration is None else kernel.declare(declaration)


def restore_array(host: HostArray) -> Array:
    from ._array import array  # which imports this module
    from ._queue import Queue

    context = shared_context(default_device())
    with _lock:
        if context not in _queues or _queues[context].released:
            _queues[context] = Queue(context)
    return array(_queues[context], host, order="F" if host.flags.fnc else "C")
