"""Finds the library that hands calls to the drivers, and learns where it looks for them."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .._installation.findings import Cure, Finding, note, ok, problem, sudo, warning
from .._installation.registration import VARIABLES, Rules
from .child import Changes, Outcome, run_in_child
from .libraries import is_foreign, locate, not_found, why_not_loaded, windows_folders
from .library_trial import try_library

NAMES = {
    "win32": ("OpenCL.dll",),
    "darwin": ("/System/Library/Frameworks/OpenCL.framework/OpenCL",),
}.get(sys.platform, ("libOpenCL.so.1", "libOpenCL.so"))
LAYERS = ("OPENCL_LAYERS", "OPENCL_LAYER_PATH")


class Loader(NamedTuple):
    name: str = ""  # as it is opened; empty if there is none
    rules: Rules = Rules()

    @property
    def is_in_use(self) -> bool:
        return bool(self.name) and as_opened(os.environ.get("CLRAW_LIBRARY", "")) in ("", self.name)

    @property
    def can_isolate(self) -> bool:
        """Whether it can be made to load one driver alone. Windows's always reads the registry."""
        has_files = sys.platform not in ("win32", "darwin")
        return bool(self.name and has_files and set(VARIABLES[:2]) & set(self.rules.variables))

    @contextmanager
    def alone(self, library: str) -> Iterator[Changes]:
        """Variables under which this loader loads only `library`, and clraw only this loader."""
        with registering(library) as changes:
            yield {**changes, "CLRAW_LIBRARY": self.name}


@contextmanager
def registering(library: str | None) -> Iterator[Changes]:
    with tempfile.TemporaryDirectory(prefix="clobj-") as folder:
        if library is not None:
            Path(folder, "only.icd").write_bytes(os.fsencode(library) + b"\n")
        # Some loaders add a file's name straight to the folder's.
        yield dict.fromkeys((*VARIABLES, *LAYERS)) | dict.fromkeys(VARIABLES[:2], f"{folder}/")


def rules_of(path: str) -> Rules:
    """Loaders and their versions differ, but each holds the names of what it reads as text."""
    try:
        content = Path(path).read_bytes()
    except OSError:
        return Rules()
    variables = tuple(name for name in VARIABLES if name.encode() in content)
    folder = re.search(rb"\0(/[^\0]*OpenCL/vendors)/?\0", content)  # conda has its own
    return Rules(
        Path(os.fsdecode(folder[1])) if folder else Rules().folder,
        variables,
        is_lenient=b"OCL_ICD_ASSUME_ICD_EXTENSION" in content,
    )


def installing() -> list[Cure]:
    if sys.platform == "win32":
        return [Cure("install your GPU's driver, which brings OpenCL.dll")]
    if sys.platform == "darwin":
        return [Cure("install a loader and a driver, and name the loader in CLRAW_LIBRARY")]
    return [
        Cure("on Debian or Ubuntu", f"{sudo()}apt install ocl-icd-libopencl1"),
        Cure("on Fedora", f"{sudo()}dnf install ocl-icd"),
        Cure("without root", "conda install -c conda-forge ocl-icd ocl-icd-system"),
    ]


def as_opened(name: str) -> str:
    """On Windows clraw opens the system's loader by its path."""
    if sys.platform == "win32" and name in NAMES:
        return str(locate(name) or windows_folders()[0] / name)
    return name


def is_absent(name: str, outcome: Outcome) -> bool:
    if "load_error" not in outcome.facts:
        return False
    file = locate(name)
    return file is None or (not_found(outcome.facts["load_error"]) == name and not is_foreign(file))


def why_unusable(name: str, outcome: Outcome) -> str:
    if "load_error" in outcome.facts:
        return why_not_loaded(name, outcome.facts["load_error"])[0]
    return f"{locate(name) or name} {outcome.failure or 'is not an OpenCL loader'}"


def find_loader(timeout: float) -> tuple[Loader, list[Finding]]:
    """The one that clraw would open: $CLRAW_LIBRARY if that is a loader, else the system's."""
    choice = os.environ.get("CLRAW_LIBRARY", "")
    faults: list[Finding] = []
    for name in (*[choice] * (choice not in ("", "embedded")), *NAMES):
        file = as_opened(name)
        with registering(None) as changes:
            outcome = run_in_child(try_library, file, timeout=timeout, changes=changes, bare=True)
        path = outcome.facts.get("path") or file
        if outcome.facts.get("kind") == "loader":
            identity = outcome.facts.get("identity", "it does not give its name")
            if sys.platform == "darwin" and name in NAMES:
                identity = "Apple's OpenCL 1.2, which holds its own drivers and takes no others"
            return Loader(file, rules_of(path)), [*faults, ok(f"{path}: {identity}")]
        if name in NAMES and outcome.facts.get("kind") == "driver":  # as on some Arm boards
            return Loader(), [
                note(f"{locate(name) or name} is itself a driver, and loads no others")
            ]
        if name in NAMES and not is_absent(name, outcome):
            faults.append(problem(why_unusable(name, outcome), *installing()))
    missing = f"there is no loader ({NAMES[0]}), so no driver of the system's can be used"
    return Loader(), faults or [warning(missing, *installing())]
