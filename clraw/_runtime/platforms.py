"""Finds the platform that a call belongs to."""

from collections.abc import Sequence
from typing import Any

from ..generated import constants as cl
from ..generated.tables import PARENT_QUERIES
from .c import SIZE_MAX
from .dispatch import Dispatcher, Library, Missing, Platform, read_words
from .entry_point import EntryPoint
from .handles import Handle
from .library import library
from .properties import PropertyList

__all__ = ["library", "named_in", "of", "of_first"]

# The kind that each kind's parent query returns, where it is not a context.
PARENT_KINDS = {"cl_context": "cl_device_id", "cl_device_id": "cl_platform_id"}


class Untraced(Dispatcher):
    """Serves a handle whose platform is not known, where that leaves no doubt."""

    def __init__(self, loaded: Library) -> None:
        super().__init__()
        self.library = loaded

    def find(self, command: str, entry: EntryPoint) -> Any:
        able = [p for p in self.library.platforms.values() if p.functions[command] is not None]
        if len(able) == 1 and not entry.version:
            return able[0].functions[command]
        if len(able) == len(self.library.platforms) and entry.version:
            return self.library.find(command, entry)
        raise Missing("its handle was made from an address, and belongs to no platform for certain")


def trace(loaded: Library, kind: str, address: int) -> Platform | None:
    if len(loaded.platforms) == 1:
        return next(iter(loaded.platforms.values()))
    while kind in PARENT_QUERIES:
        command, token = PARENT_QUERIES[kind]
        parents = read_words(loaded.own(command), address, token)[1]
        if not parents:
            return None
        kind, address = PARENT_KINDS.get(kind, "cl_context"), parents[0]
    return loaded.platforms.get(address)


def of(handle: Handle) -> Dispatcher:
    """The platform of a handle. One that clraw returned knows it; any other is traced, once."""
    if handle._platform is None:
        loaded = library()
        if not isinstance(loaded, Library):
            return loaded
        traced = trace(loaded, type(handle).__name__, handle._address)
        handle._platform = traced or Untraced(loaded)
    return handle._platform


def default() -> Dispatcher:
    loaded = library()
    return next(iter(loaded.platforms.values()), loaded) if isinstance(loaded, Library) else loaded


def of_first(handles: Sequence[Handle | None] | None) -> Dispatcher:
    return of(handles[0]) if handles and handles[0] else default()


def named_in(properties: PropertyList | None) -> Dispatcher:
    named = properties.values(cl.CL_CONTEXT_PLATFORM) if properties else []
    loaded = library()
    if named and isinstance(loaded, Library) and named[0] & SIZE_MAX in loaded.platforms:
        return loaded.platforms[named[0] & SIZE_MAX]  # the list is signed
    return default()
