"""Declares the accelerator. pyproject.toml has the rest, but cannot make that a choice.

$CLOBJ_BUILD_ACCELERATOR is one of:

optional  The default. Where it does not compile, the installation goes on without it.
required  A failure to compile is an error, as it must be for a wheel that others will use.
no        It is left out, and the wheel is py3-none-any.
"""

import os
from pathlib import Path

from setuptools import Extension, setup


def c_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("clobj/c").glob(pattern))


choice = os.environ.get("CLOBJ_BUILD_ACCELERATOR") or "optional"
if choice not in ("optional", "required", "no"):
    raise SystemExit(f"CLOBJ_BUILD_ACCELERATOR is {choice!r}; set it to optional, required or no")

accelerator = Extension(
    "clobj._speedups", c_files("*.c"), depends=c_files("*.h"), optional=choice == "optional"
)
setup(ext_modules=[] if choice == "no" else [accelerator])
