"""The docstrings that the reference is made from: each has its parameters and its result."""

import inspect
from typing import NoReturn

import pytest

import clobj

griffe = pytest.importorskip("griffe", reason="needs Griffe, from the docs extra")

NOT_MADE_DIRECTLY = (clobj.Device, clobj.Event, clobj.Mapping, clobj.Memory, clobj.Platform)
SPECIAL_METHODS = ("__call__", "__getitem__", "__setitem__")
NO_RESULT = (None, "None", NoReturn, "NoReturn", inspect.Signature.empty)


def methods_of(kind):
    """Inherited ones too, each as the function that is behind any decorator or shortcut."""
    for name in dir(kind):
        if not name.startswith("_") or name in SPECIAL_METHODS:
            function = inspect.unwrap(inspect.getattr_static(kind, name))
            if inspect.isfunction(function):
                yield function


def documented_in(values):
    """The classes and functions among `values` and the classes' methods, each only once."""
    found = []
    for value in values:
        if inspect.isclass(value):
            found += [value, *methods_of(value)]
        elif inspect.isroutine(value):
            found.append(value)
    return list(dict.fromkeys(found))


def parameters_of(value):
    if inspect.isclass(value):
        if value in NOT_MADE_DIRECTLY or not inspect.isfunction(value.__init__):
            return []
        value = value.__init__
    return [name for name in inspect.signature(value).parameters if name not in ("self", "cls")]


def faults_of(value):
    sections = griffe.Docstring(value.__doc__ or "").parse("google", warnings=False)
    entries = [e for section in sections if section.kind == "parameters" for e in section.value]
    described = [entry.name.lstrip("*") for entry in entries if entry.description.strip()]
    parameters = parameters_of(value)
    faults = [f"Args lacks {name}" for name in parameters if name not in described]
    faults += [f"{name} is no parameter" for name in described if name not in parameters]
    if not inspect.isclass(value) and inspect.signature(value).return_annotation not in NO_RESULT:
        is_described = any(section.kind in ("returns", "yields") for section in sections)
        faults += [] if is_described else ["there is no Returns"]
    return faults


PUBLIC = documented_in(getattr(clobj, name) for name in clobj.__all__)


@pytest.mark.parametrize("value", PUBLIC, ids=lambda value: value.__qualname__)
def test_a_docstring_has_the_parameters_and_the_result(value):
    assert faults_of(value) == []


@pytest.mark.parametrize(
    "name", ["Kernel.__call__", "Queue.write", "Queue.info", "Array.__getitem__", "Buffer.wrap"]
)
def test_shortcuts_and_inherited_special_and_class_methods_are_checked(name):
    kind, method = name.split(".")
    assert inspect.unwrap(inspect.getattr_static(getattr(clobj, kind), method)) in PUBLIC


class Complete:
    """A class.

    Args:
        size: Its size.
    """

    def __init__(self, size): ...

    def __call__(self, *values, scale=1) -> int:
        """Add up.

        Args:
            *values: What is added.
            scale: A factor, whose description
                takes two lines.

        Returns:
            The sum.
        """

    def parts(self) -> "list[int]":
        """Take it apart.

        Yields:
            Each part.
        """

    def clear(self) -> None:
        """Empty it."""

    def refuse(self) -> NoReturn:
        """Raise."""

    def _private(self, anything) -> int: ...


class Base:
    def inherited(self, index) -> None:
        """Naming `index` in passing is not enough."""


class Faulty(Base):
    """A class."""

    def __init__(self, size): ...

    def __getitem__(self, index) -> int: ...

    @classmethod
    def renamed(cls, new, blank) -> None:
        """Do something.

        Args:
            old: What it was called.
            blank:
        """


def test_the_check_passes_complete_docstrings():
    faults = {value.__name__: faults_of(value) for value in documented_in([Complete])}
    assert faults == {"Complete": [], "__call__": [], "clear": [], "parts": [], "refuse": []}


def test_the_check_finds_each_kind_of_fault():
    assert {value.__name__: faults_of(value) for value in documented_in([Faulty])} == {
        "Faulty": ["Args lacks size"],
        "__getitem__": ["Args lacks index", "there is no Returns"],
        "inherited": ["Args lacks index"],
        "renamed": ["Args lacks new", "Args lacks blank", "old is no parameter"],
    }
