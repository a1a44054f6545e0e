"""The form in which programs are pickled. It is in users' files, so every release must read it."""

import threading
from collections.abc import Iterable
from typing import Any

from .._base.wrapper import unwrap
from .._devices.context import Context, shared_context
from .._devices.context_ref import ContextRef
from .._devices.device import DeviceRef
from .._devices.selection import default_device
from .program_state import ProgramState, build_devices_of, remake
from .recipe import Recipe
from .source import Source, absolute

PROGRAMS_KEPT = 64

_lock = threading.RLock()
_programs: dict[tuple[Context, Any], ProgramState] = {}  # so that a worker builds each only once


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


def driver_of(devices: Iterable[DeviceRef]) -> tuple[tuple[str, str], ...]:
    return tuple((device.name, device.driver_version) for device in devices)


def has_binaries(recipe: Recipe) -> bool:
    linked = recipe.inputs if recipe.kind == "link" else ()
    return recipe.kind == "binaries" or any(map(has_binaries, linked))


def pickled(recipe: Recipe, context: ContextRef) -> tuple[Any, ...]:
    """The arguments of `unpickled`."""
    return flattened(recipe), driver_of(context.devices.values()) if has_binaries(recipe) else None


def unpickled(flat: tuple[Any, ...], needs_driver: object) -> tuple[Context, ProgramState]:
    """Make the program on the default device."""
    context = shared_context(default_device())
    inner = unwrap(context)
    driver = driver_of(inner.devices.values())
    # Given another driver's binary, drivers crash.
    if needs_driver not in (None, driver):
        raise ValueError(f"the program's binary is for {needs_driver}, not {driver}")
    recipe, build_devices = unflattened(flat), build_devices_of(context, inner)
    if not recipe.step:  # it is the receiver's to build
        return context, remake(inner, recipe, build_devices)
    with _lock:
        built = _programs.pop((context, flat), None) or remake(inner, recipe, build_devices)
        _programs[context, flat] = built
        if len(_programs) > PROGRAMS_KEPT:
            del _programs[next(iter(_programs))]
    return context, built
