"""Finds the C function for a command, or the reason why calling it would not be safe."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ..generated import constants as cl
from ..generated.entry_points import ENTRY_POINTS
from . import hooks, quirks
from .c import NULL, POINTER_SIZE, ffi
from .entry_point import EntryPoint, Version
from .preloaded import symbol


class Missing(Exception):
    """The command cannot be called; the message says why."""


class Functions(dict[str, Any]):
    """C functions by name, each looked up at its first use. None stands for a missing one."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher

    def __missing__(self, command: str) -> Any:
        try:
            if command not in ENTRY_POINTS:
                raise Missing("this clraw was generated without it")
            address = self.dispatcher.find(command, ENTRY_POINTS[command])
            function = ffi.cast(f"{command}_fn", address)
        except Missing as missing:
            self.dispatcher.reasons[command], function = str(missing), None
        return self.setdefault(command, function)


class Dispatcher:
    """Serves the calls on one platform, or those that name none."""

    def __init__(self) -> None:
        self.functions = Functions(self)
        self.reasons: dict[str, str] = {}
        # What `look_up` has returned. Python reads a plain, full dictionary fastest.
        self.found: dict[str, Any] = dict.fromkeys(ENTRY_POINTS)
        hooks.register(self)

    def look_up(self, command: str) -> Any:
        """What to call for `command`, or None if the platform lacks it."""
        function = self.functions[command]
        while True:
            wrap = hooks.intercept
            found = wrap(command, function, False) if wrap and function else function
            self.found[command] = found
            if wrap is hooks.intercept:  # else another thread has just switched
                return found

    def _refresh(self) -> None:
        self.found = dict.fromkeys(ENTRY_POINTS)

    def give_back(self, command: str, address: int) -> None:
        """Release what a call has made, when an exception keeps it from the caller."""
        if address and (release := self.own(command)):
            release(address)

    def own(self, command: str) -> Any:
        """Like `look_up`, for a call that clraw makes for itself."""
        return hooks.unfailing(command, self.functions[command])

    def find(self, command: str, entry: EntryPoint) -> Any:
        """Return a pointer to the command's code, or raise Missing."""
        raise NotImplementedError

    def why_not(self, command: str) -> str:
        return self.reasons[command]


def read_bytes(function: Any, address: int, token: int) -> tuple[int, bytes]:
    """Run a query of the usual five parameters, without touching `last_refusal`."""
    size = ffi.new("size_t*")
    if (code := function(address, token, 0, NULL, size)) != cl.CL_SUCCESS or not size[0]:
        return code, b""
    block = ffi.new("char[]", size[0])
    code = function(address, token, size[0], block, NULL)
    return code, ffi.buffer(block)[:] if code == cl.CL_SUCCESS else b""


def read_words(function: Any, address: int, token: int) -> tuple[int, list[int]]:
    code, raw = read_bytes(function, address, token)
    return code, list(ffi.from_buffer("uintptr_t[]", raw)) if len(raw) >= POINTER_SIZE else []


def read_text(function: Any, address: int, token: int) -> str:
    return read_bytes(function, address, token)[1].partition(b"\0")[0].decode(errors="replace")


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


class Library(Dispatcher):
    """A loader, or a driver that was opened directly. It has to export `clGetPlatformIDs`."""

    def __init__(self, path: str | None, behind_tool: bool = False) -> None:
        """`behind_tool` takes each name from the whole process, as a C program does."""
        super().__init__()
        self.path = path or "the preloaded library"
        # A tool passes a call on to the next definition, which it finds only among global ones.
        self.opened = ffi.dlopen(path, ffi.RTLD_GLOBAL) if behind_tool else ffi.dlopen(path)
        self.symbols = ffi.dlopen(None) if behind_tool else self.opened

    def exported(self, command: str) -> Any:
        return symbol(self.symbols, command)

    def own(self, command: str) -> Any:
        return hooks.unfailing(command, self.exported(command))

    def find(self, command: str, entry: EntryPoint) -> Any:
        address = self.exported(command)
        if not address and (look_up := self.own("clGetExtensionFunctionAddress")):
            address = look_up(command.encode())
        if not address:
            raise Missing(f"{self.path} does not have it")
        return address

    @cached_property
    def platforms(self) -> dict[int, Platform]:
        list_platforms, count = self.own("clGetPlatformIDs"), ffi.new("cl_uint*")
        if list_platforms(0, NULL, count) != cl.CL_SUCCESS or not count[0]:
            return {}
        addresses = ffi.new("uintptr_t[]", count[0])
        list_platforms(count[0], addresses, NULL)
        return {address: Platform(self, address) for address in addresses if address}


class Platform(Dispatcher):
    def __init__(self, library: Library, address: int) -> None:
        super().__init__()
        self.library, self.address = library, address

    def text(self, token: int) -> str:
        return read_text(self.library.own("clGetPlatformInfo"), self.address, token)

    @cached_property
    def name(self) -> str:
        return self.text(cl.CL_PLATFORM_NAME)

    @cached_property
    def version_text(self) -> str:
        """Of the form "OpenCL 3.0 <the driver's own words>"."""
        return self.text(cl.CL_PLATFORM_VERSION)

    @cached_property
    def version(self) -> Version:
        return quirks.number_after("OpenCL", self.version_text) or (1, 0)

    @cached_property
    def devices(self) -> list[int]:
        list_devices, count = self.library.own("clGetDeviceIDs"), ffi.new("cl_uint*")
        if list_devices(self.address, cl.CL_DEVICE_TYPE_ALL, 0, NULL, count) != cl.CL_SUCCESS:
            return []
        addresses = ffi.new("uintptr_t[]", count[0])
        list_devices(self.address, cl.CL_DEVICE_TYPE_ALL, count[0], addresses, NULL)
        return [address for address in addresses if address]

    @cached_property
    def own_extensions(self) -> set[str]:
        return set(self.text(cl.CL_PLATFORM_EXTENSIONS).split())

    @cached_property
    def extensions(self) -> set[str]:
        """Those of the platform, and of any of its devices."""
        query = self.library.own("clGetDeviceInfo")
        texts = [read_text(query, device, cl.CL_DEVICE_EXTENSIONS) for device in self.devices]
        return self.own_extensions.union(*(text.split() for text in texts))

    def revisions(self, extension: str) -> set[Version]:
        query, found = self.library.own("clGetDeviceInfo"), set[Version]()
        for device in self.devices:
            raw = read_bytes(query, device, cl.CL_DEVICE_EXTENSIONS_WITH_VERSION)[1]
            for entry in ffi.from_buffer("cl_name_version[]", raw):
                if ffi.string(entry.name) == extension.encode():
                    parts = (cl.CL_VERSION_MAJOR, cl.CL_VERSION_MINOR, cl.CL_VERSION_PATCH)
                    found.add(tuple(part(entry.version) for part in parts))
        return found

    @cached_property
    def table(self) -> Any:
        """The ICD dispatch table, or NULL if no loader jumps through one of the driver's."""
        if "cl_khr_icd" not in self.own_extensions:
            return NULL
        table = ffi.cast("void***", self.address)[0]
        # The query above worked, so with its slot empty the loader keeps a table of its own.
        return table if table and table[ENTRY_POINTS["clGetPlatformInfo"].slot] else NULL

    def find(self, command: str, entry: EntryPoint) -> Any:
        if reason := quirks.why_unusable(command, self.name, self.version_text):
            raise Missing(reason)
        # Checked before the table is read: an older driver's table is shorter.
        if self.version < entry.version:
            raise Missing(
                f"it needs OpenCL {dotted(entry.version)}, and the platform {self.name} has"
                f" {dotted(self.version)}"
            )
        exported = address = self.library.exported(command)
        if not entry.version:
            self.check_extension(entry)
            look_up = self.library.own("clGetExtensionFunctionAddressForPlatform")
            if look_up and self.version >= (1, 2):
                address = look_up(self.address, command.encode()) or exported
            elif not exported:
                address = self.library.find(command, entry)
        # What a loader exports only jumps through the table, without looking.
        if address == exported and entry.slot is not None and self.table:
            in_table = self.table[entry.slot]
            address = in_table and (exported or in_table)
        if not address:
            raise Missing(f"the platform {self.name} does not implement it")
        return address

    def check_extension(self, entry: EntryPoint) -> None:
        # An address proves nothing: loaders give one for every platform, and drivers give stubs.
        if entry.extensions and self.extensions.isdisjoint(entry.extensions):
            raise Missing(f"the platform {self.name} lacks {entry.extensions[0]}")
        if entry.since or entry.before:
            extension = entry.extensions[0]
            for revision in self.revisions(extension) or {()}:
                if not revision or revision < entry.since or revision >= (entry.before or (2**32,)):
                    raise Missing(
                        f"the platform {self.name} has {extension}"
                        f" {dotted(revision) or 'of an unknown revision'}, and the command's"
                        f" parameters changed in {dotted(entry.since or entry.before)}"
                    )
