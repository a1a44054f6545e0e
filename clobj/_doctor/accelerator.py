"""Whether the accelerator is in use, and if not, why not and how to get it."""

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from .._base.accelerator import accelerated, is_wanted
from .._base.process import IS_FREE_THREADED
from .._installation.findings import (
    Cure,
    Finding,
    note,
    ok,
    problem,
    quoted,
    setting,
    sudo,
    unsetting,
    warning,
)

PACKAGE = Path(__file__).parent.parent
COST = "Without it, a launch costs the host over ten times as much"


def python_tag() -> str:
    """As the name of a wheel has it, such as cp311 or cp314t."""
    return f"cp{sys.version_info.major}{sys.version_info.minor}{'t' * IS_FREE_THREADED}"


def installing_a_compiler() -> Cure:
    if sys.platform == "win32":
        return Cure("if there is no C compiler, install Microsoft's Build Tools for Visual Studio")
    if sys.platform == "darwin":
        return Cure("if there is no C compiler, install Apple's", "xcode-select --install")
    return Cure(
        "if there is no C compiler, install one with Python's headers",
        f"{sudo()}apt install gcc python3-dev",
    )


def getting_it() -> list[Cure]:
    """With the accelerator required, pip shows a compiler's error, which it otherwise hides."""
    required = setting("CLOBJ_BUILD_ACCELERATOR", "required")
    install = f"{required} && {quoted(sys.executable)} -m pip install --force-reinstall --no-deps"
    then = "then build it with cmd" if sys.platform == "win32" else "then build it"
    if (PACKAGE / "c").is_dir():  # which only a checkout has
        build = Cure(then, f"{install} -e {quoted(PACKAGE.parent)}")
        return [installing_a_compiler(), build]
    return [
        installing_a_compiler(),
        Cure(f"{then}, in clraw's checkout", f"{install} ."),
        Cure(f"or install a wheel of clraw for this system, with -{python_tag()}- in its name"),
    ]


def loading_failure() -> Iterator[Finding]:
    try:
        import_module("clobj._speedups")
    except ImportError as error:
        yield problem(f"the accelerator failed to load: {error}\n{COST}", *getting_it())


def accelerator_findings() -> Iterator[Finding]:
    if accelerated:
        yield ok("the accelerator is in use")
        return
    if not is_wanted():
        cure = Cure("unless that is meant", unsetting("CLOBJ_SPEEDUPS"))
        yield note("the accelerator is turned off by CLOBJ_SPEEDUPS", cure)
    builds = sorted(f.name for f in PACKAGE.glob("_speedups.*") if f.suffix in (".so", ".pyd"))
    if not builds:
        yield warning(f"the accelerator is not built\n{COST}", *getting_it())
    elif not any(f"_speedups{suffix}" in builds for suffix in EXTENSION_SUFFIXES):
        found = f"there is {', '.join(builds)}, but no _speedups{EXTENSION_SUFFIXES[0]}"
        text = f"the accelerator is built for another Python: {found}\n{COST}"
        yield warning(text, *getting_it())
    elif is_wanted():
        yield from loading_failure()
