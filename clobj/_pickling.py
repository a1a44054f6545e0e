"""Sends programs, kernels and arrays to another process, where they use its default device.

The names of the `restore_` functions and the form of their arguments are in users' pickles.
"""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from ._base.host import HostArray
from ._compiler.recipe import Recipe
from ._compiler.source import Source, absolute
from ._devices.context import Context, shared_context
from ._devices.selection import default_device

if TYPE_CHECKING:
    from ._arrays.array import Array
    from ._kernels.kernel import Kernel
    from ._kernels.program import Program
    from ._queues.queue import Queue

PROGRAMS_KEPT = 64

_lock = threading.RLock()
_programs: dict[tuple[Context, Any], Program] = {}  # so that a worker builds each only once
_queues: dict[Context, Queue] = {}


def flattened(recipe: Recipe) -> tuple[Any, ...]:
    if recipe.kind == "foreign":
        raise TypeError("a Program from another library cannot be pickled")
    inputs = recipe.inputs
    if recipe.kind == "link":
        inputs = tuple(map(flattened, inputs))
    elif recipe.kind == "source":
        inputs = tuple((source.name, source.text) for source in inputs)
    folders = (*recipe.folders, *(absolute(s.folder) for s in recipe.sources if s.folder))
    headers, files = (
        tuple((s.name, s.text) for s in each) for each in (recipe.headers, recipe.files)
    )
    return recipe.kind, inputs, recipe.step, recipe.words, folders, headers, files


def unflattened(flat: tuple[Any, ...]) -> Recipe:
    kind, inputs, step, words, folders, *texts = flat
    if kind == "link":
        inputs = tuple(map(unflattened, inputs))
    elif kind == "source":
        inputs = tuple(Source(*each) for each in inputs)
    headers, files = (tuple(Source(*each) for each in pairs) for pairs in texts)
    return Recipe(kind, inputs, step, words, folders, headers, files)


def driver_of(context: Context) -> tuple[tuple[str, str], ...]:
    return tuple((device.name, device.driver_version) for device in context._usable.values())


def has_binaries(recipe: Recipe) -> bool:
    linked = recipe.inputs if recipe.kind == "link" else ()
    return recipe.kind == "binaries" or any(map(has_binaries, linked))


def portable(recipe: Recipe, context: Context) -> tuple[Any, ...]:
    """The arguments of `restore_program`."""
    return flattened(recipe), driver_of(context) if has_binaries(recipe) else None


def restore_program(flat: tuple[Any, ...], needs_driver: object) -> Program:
    from ._compiler.builder import follow  # which imports this module

    context = shared_context(default_device())
    # Given another driver's binary, drivers crash.
    if needs_driver not in (None, driver_of(context)):
        raise ValueError(f"the program's binary is for {needs_driver}, not {driver_of(context)}")
    recipe = unflattened(flat)
    if not recipe.step:  # it is the receiver's to build
        return follow(context, recipe)
    with _lock:
        built = _programs.pop((context, flat), None) or follow(context, recipe)
        _programs[context, flat] = built
        if len(_programs) > PROGRAMS_KEPT:
            del _programs[next(iter(_programs))]
    return built._twin(built._live())


def restore_kernel(program: tuple[Any, ...], name: str, declaration: str | None) -> Kernel:
    kernel = restore_program(*program)[name]
    return kernel if declaration is None else kernel.declare(declaration)


def restore_array(host: HostArray) -> Array:
    from ._arrays.array import array  # which imports this module
    from ._queues.queue import Queue

    context = shared_context(default_device())
    with _lock:
        if context not in _queues or _queues[context].released:
            _queues[context] = Queue(context)
    restored = array(_queues[context], host, order="F" if host.flags.fnc else "C")
    restored.buffer._is_adoptable = True
    return restored
