"""The whole examination: each part alone, then all together as a program meets them."""

import os
import platform
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._installation.advice import drivers_to_install, has_cpu_extra, is_cpu_extra_installed
from .._installation.findings import (
    Cure,
    Finding,
    making_readable,
    note,
    problem,
    quoted,
    setting,
    sudo,
    unsetting,
    warning,
)
from .._installation.registration import Entry, is_folder, registered
from .accelerator import accelerator_findings
from .child import Outcome
from .drivers import (
    Verdict,
    device_finding,
    examine_devices,
    examine_driver,
    failure_of,
    kernel_trial,
)
from .loader import Loader, find_loader
from .surroundings import device_files, permission_findings, variable_findings
from .unregistered import unregistered_findings

REINSTALL = Cure("in clraw's checkout", 'pip install --force-reinstall ".[cpu]"')


def installing_a_driver() -> list[Cure]:
    return [
        Cure(f"install a driver; {what}", sudo() * command.startswith("apt") + command)
        for what, command in drivers_to_install()
    ]


def suspects(*names: str) -> list[Cure]:
    return [Cure(f"try without {n}", unsetting(n)) for n in names if os.environ.get(n)]


class Examination:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.loader = Loader()
        self.tried: set[str] = set()  # devices
        self.expected: list[str] = []  # the devices of registered drivers that worked alone

    def sections(self) -> Iterator[tuple[str, Iterable[Finding]]]:
        """Each section must be read to its end before the next is taken."""
        python = f"Python {platform.python_version()} ({sys.executable})"
        yield "System", [note(f"{platform.system()} on {platform.machine()}, {python}")]
        yield "Accelerator", accelerator_findings()
        self.loader, findings = find_loader(self.timeout)
        yield "Loader", findings
        yield "Variables", variable_findings(self.loader.rules)
        if sys.platform == "linux":
            yield "Device files", permission_findings(device_files())
        yield "Registered drivers", self.registered_drivers()
        yield "Unregistered drivers", unregistered_findings(self.loader, self.timeout)
        yield "Embedded driver", self.embedded_driver()
        yield "What a program gets", self.together()

    def folder_findings(self, folder: Path, is_alone: bool) -> Iterator[Finding]:
        """Why a folder registers nothing. `is_alone` if nothing else registers a driver either."""
        variable = self.loader.rules.redirection()
        cures = suspects(variable) + installing_a_driver()
        if is_folder(folder) and not os.access(folder, os.R_OK | os.X_OK):
            cure = making_readable(folder, "a+rx")
            yield problem(f"the vendors folder {folder} cannot be read", cure)
        elif variable and not is_folder(folder):
            yield problem(f"{variable} names {folder}, which is not a folder", *suspects(variable))
        elif is_alone:
            state = "is empty: it has no .icd file" if is_folder(folder) else "does not exist"
            yield warning(f"the vendors folder {folder} {state}", *cures)

    def entry_findings(self, entry: Entry) -> Iterator[Finding]:
        removal = [Cure("or take it off the loader's list", entry.removal)] * bool(entry.removal)
        if entry.fault:
            cure = entry.repair or Cure("put it aside, and install the driver again", entry.removal)
            yield problem(f"{entry.origin}: {entry.fault}", cure)
            return
        verdict = examine_driver(entry.origin, entry.library, self.loader, self.timeout, *removal)
        self.expected += verdict.working
        yield from self.noted(verdict)

    def noted(self, verdict: Verdict) -> list[Finding]:
        self.tried.update(verdict.devices)
        return verdict.findings

    def registered_drivers(self) -> Iterator[Finding]:
        entries, folder = registered(self.loader.rules), self.loader.rules.active_folder()
        if sys.platform == "win32" and not entries:
            yield warning("the registry names no driver", *installing_a_driver())
        has_files = any(entry.file for entry in entries)
        if sys.platform not in ("win32", "darwin") and folder is not None and not has_files:
            yield from self.folder_findings(folder, is_alone=not entries)
        for entry in entries:
            yield from self.entry_findings(entry)

    def embedded_driver(self) -> Iterator[Finding]:
        if not is_cpu_extra_installed():
            reason = "it comes with the cpu extra" if has_cpu_extra() else "this system has none"
            yield note(f"not installed; {reason}")
            return
        changes = {"CLRAW_LIBRARY": "embedded"}
        verdict = examine_devices("the cpu extra", changes, self.timeout, REINSTALL)
        yield from self.noted(verdict) or [
            problem(f"it has no device\n{verdict.loading}", REINSTALL)
        ]

    def lost_devices(self, devices: list[str]) -> Iterator[Finding]:
        lost = ", ".join(name for name in self.expected if name not in devices)
        folder = self.loader.rules.value("OCL_ICD_VENDORS")
        if not lost:
            return
        if not self.loader.is_in_use:
            yield warning(f"CLRAW_LIBRARY hides {lost}", *suspects("CLRAW_LIBRARY"))
        elif folder and not folder.endswith("/") and not self.loader.rules.is_lenient:
            cure = Cure("add it", setting("OCL_ICD_VENDORS", f"{folder}/"))
            yield problem(f"{lost} is lost: this loader needs a / after OCL_ICD_VENDORS", cure)
        else:
            cures = [*suspects("OPENCL_LAYERS"), Cure("register only the drivers that you need")]
            yield problem(f"{lost} works alone, but is lost among the other drivers", *cures)

    def together(self) -> Iterator[Finding]:
        outcome = kernel_trial(self.timeout, {})
        cures = [Cure("cure the problems above; one bad driver stops every program")]
        cures += suspects("OPENCL_LAYERS", "CLRAW_LIBRARY")
        if "devices" not in outcome.facts:
            yield failure_of("a program that starts OpenCL", outcome, *cures)
            return
        devices = outcome.facts["devices"]
        yield note(outcome.facts["loading"])
        yield from self.lost_devices(devices)
        if not devices:
            cures = [Cure("cure what is reported above, if anything"), *suspects("CLRAW_LIBRARY")]
            yield problem("there is no device", *cures, *installing_a_driver())
        elif "chosen" not in outcome.facts:
            wish = quoted(os.environ.get("CLOBJ_DEVICE", ""))
            cure = Cure("give it an index from the list below, or", unsetting("CLOBJ_DEVICE"))
            yield problem(f"no device matches CLOBJ_DEVICE={wish}", cure)
        yield from self.devices_together(outcome)

    def devices_together(self, default: Outcome) -> Iterator[Finding]:
        """Drivers that share a library, such as LLVM, can break each other."""
        cures = (Cure("update the driver, or choose another device with CLOBJ_DEVICE"),)
        for index, name in enumerate(default.facts["devices"]):
            if index == default.facts.get("chosen"):
                yield device_finding(f"device {index}, the default: {name}", default, *cures)
            elif name in self.tried:
                yield note(f"device {index}: {name}")
            else:
                outcome = kernel_trial(self.timeout, {}, index)
                yield device_finding(f"device {index}: {name}", outcome, *cures)
