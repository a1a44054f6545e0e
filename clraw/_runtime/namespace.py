"""Fills the package with its public names: a module at a time at first, and in the end with all.

A module with `__getattr__` is slower at every attribute, and nothing can be imported while Python
shuts down. So all the rest is loaded with the OpenCL library, and the package is then a plain one.
"""

import atexit
import sys
from importlib import import_module

from ..generated.index import MODULES

PACKAGE = __name__.partition(".")[0]

_package = vars(sys.modules[PACKAGE])


def find(name: str) -> object:
    """The package's `__getattr__`."""
    if name == "__all__":
        complete()
    elif name == "testing":
        return import_module(".testing", PACKAGE)
    for module, listed in MODULES.items():
        if name.isidentifier() and f" {name} " in listed:
            adopt(module, listed.split())
            break
    if name not in _package:
        raise AttributeError(f"module {PACKAGE!r} has no attribute {name!r}")
    return _package[name]


def names() -> list[str]:
    """The package's `__dir__`."""
    complete()
    return list(_package)


def adopt(module: str, wanted: list[str]) -> None:
    defined = vars(import_module(module, PACKAGE))
    for name in wanted:
        _package.setdefault(name, defined[name])  # a name that a test has replaced stays so


def complete() -> None:
    if "__getattr__" in _package:
        for module, listed in MODULES.items():
            adopt(module, listed.split())
        import_module(".testing", PACKAGE)
        _package.setdefault("__all__", " ".join(MODULES.values()).split())
        _package.pop("__dir__", None)
        _package.pop("__getattr__", None)


@atexit.register
def _at_exit() -> None:
    """Registered by `import clraw`, so that it runs after the exit handlers of clraw's users."""
    for module, name in (("callbacks", "disarm_all"), ("diagnostics.calls", "at_exit")):
        # A module that is not loaded, or that a daemon thread is still loading, has done nothing.
        if finish := getattr(sys.modules.get(f"{PACKAGE}._runtime.{module}"), name, None):
            finish()
