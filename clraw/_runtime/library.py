"""Chooses and opens the OpenCL library, at the first call that needs one."""

import os
import sys
from _thread import RLock
from typing import Any

from ..generated import constants as cl
from . import hooks, namespace, preloaded
from .closures import Closure
from .dispatch import Dispatcher, Library, Missing
from .entry_point import EntryPoint
from .stacks import large_stacks

SYSTEM_LOADERS = {
    "win32": ("OpenCL.dll",),
    "darwin": ("/System/Library/Frameworks/OpenCL.framework/OpenCL",),
}.get(sys.platform, ("libOpenCL.so.1", "libOpenCL.so"))
LISTS = ("OCL_ICD_FILENAMES", "OPENCL_LAYERS")
REQUIRED = ("clGetPlatformIDs", "clGetPlatformInfo", "clGetDeviceIDs", "clGetDeviceInfo")

_lock = RLock()
_chosen: Dispatcher | None = None
_attempts: list[str] = []


class NoLibrary(Dispatcher):
    """Answers as a loader with no drivers would."""

    def __init__(self) -> None:
        super().__init__()
        self.no_platforms = Closure("clGetPlatformIDs_fn", self.list_nothing)

    @staticmethod
    def list_nothing(*_: object) -> int:
        return cl.CL_PLATFORM_NOT_FOUND_KHR

    def find(self, command: str, entry: EntryPoint) -> Any:
        if command == "clGetPlatformIDs":
            return self.no_platforms.pointer
        raise Missing("no OpenCL library could be loaded; see loading_report()")


def attempt(label: str, path: str | None, behind_tool: bool) -> Library | None:
    hooks.note(f"loading {path or label}")
    if path and behind_tool:
        label += f", behind $LD_PRELOAD ({os.environ['LD_PRELOAD']})"
    try:
        opened = Library(path, behind_tool)
    except OSError as error:
        _attempts.append(f"{label}: {error}")
        return None
    if lacking := [command for command in REQUIRED if not opened.exported(command)]:
        _attempts.append(f"{label}: no {lacking[0]} in it; a driver like this needs a loader")
        return None
    names = ", ".join(platform.name for platform in opened.platforms.values())
    _attempts.append(f"{label}: loaded; platforms: {names or 'none'}")
    return opened


def attempt_embedded(behind_tool: bool = False) -> Library | None:
    from . import embedded  # slow to import, and rarely needed

    try:
        path = embedded.prepare()
    except OSError as error:
        _attempts.append(f"the embedded driver: {error}")
        return None
    return attempt("the embedded driver", path, behind_tool)


def outside_working_directory(name: str) -> str:
    """Given a bare name, Windows would take a file of that name from the working directory."""
    if sys.platform != "win32":
        return name
    system = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")  # noqa: PTH118
    folders = filter(os.path.isabs, [system, *os.get_exec_path()])
    paths = [os.path.join(folder, name) for folder in folders]  # noqa: PTH118
    return next(filter(os.path.isfile, paths), paths[0])


def choose() -> Library | None:
    has_tool = preloaded.has_tool(SYSTEM_LOADERS[0])  # Oclgrind answers to the other name
    # A choice that fails is not replaced: running elsewhere in silence would be worse.
    choice = os.environ.get("CLRAW_LIBRARY")
    if choice == "embedded":
        return attempt_embedded(has_tool)
    if choice:
        return attempt(f"$CLRAW_LIBRARY ({choice})", choice, has_tool)
    for name in SYSTEM_LOADERS:
        path = outside_working_directory(name)
        if system := attempt(f"the system's loader ({name})", path, has_tool):
            if any(platform.devices for platform in system.platforms.values()):
                return system
            # A tool's calls now go on to this loader, so it cannot serve another library.
            return attempt_embedded() or system
    return attempt_embedded(has_tool) or (attempt("$LD_PRELOAD", None, True) if has_tool else None)


def library() -> Dispatcher:
    global _chosen
    if _chosen is None:
        namespace.complete()
        hooks.configure()
        with _lock:
            if _chosen is None:
                _attempts.clear()
                with large_stacks():
                    _chosen = choose() or NoLibrary()
                # Some loaders cut these short in place, which hides drivers from child processes.
                os.environ.update({name: os.environ[name] for name in LISTS if name in os.environ})
    return _chosen


def loading_report() -> str:
    """Each OpenCL library that was tried and what came of it, a line each. Loads one if need be."""
    library()
    return "\n".join(_attempts)
