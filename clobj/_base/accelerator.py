"""The optional C extension, which takes a short cut through the commonest calls.

The Python methods are the reference. A short cut does what its method would, on the same objects,
and hands over to the method for anything unusual, every wrong argument included.
`c/reads.h` lists all that the extension knows of the Python code.
"""

import warnings
from collections.abc import Callable
from functools import update_wrapper
from importlib import import_module
from typing import Any, TypeVar

from .checks import is_on

F = TypeVar("F", bound=Callable[..., Any])


def is_wanted() -> bool:
    return is_on("CLOBJ_SPEEDUPS", "the accelerator")


def load() -> Any:
    if not is_wanted():
        return None
    try:
        return import_module("clobj._speedups")
    except ModuleNotFoundError:  # installed with no compiler
        return None
    except ImportError as error:
        text = f"clobj runs without its accelerator, which failed to load: {error}"
        warnings.warn(f"{text}. `clobj doctor` has the cure", RuntimeWarning, stacklevel=1)
        return None


speedups = load()
accelerated: bool = speedups is not None
"""Whether the optional C extension is in use. `CLOBJ_SPEEDUPS=0` turns it off."""


def with_shortcut(name: str, setting: object = None) -> Callable[[F], F]:
    """Put the accelerator's function `name`, if there is one, in front of a Python function.

    A short cut that serves several functions is told by `setting` what it needs to know of each.
    """

    def decorate(method: F) -> F:
        if speedups is None:
            return method
        shortcut = speedups.Shortcut(name, method, setting)
        return update_wrapper(shortcut, method)  # type: ignore[return-value]

    return decorate


def link() -> None:
    """Let the accelerator find the classes that it reads. Until then it takes no short cut."""
    if speedups is not None:
        speedups.link()


def link_kernels() -> None:
    """The same for the classes of kernels, before any Kernel exists."""
    if speedups is not None:
        speedups.link_kernels()


def link_calls() -> None:
    """The same for the cached calls of clobj.numpy, before any is made."""
    if speedups is not None:
        speedups.link_calls()
