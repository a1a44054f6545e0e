"""Looks for drivers that are installed but that the loader is not told of."""

import os
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from .._installation.findings import (
    Cure,
    Finding,
    is_writable,
    note,
    problem,
    quoted,
    setting,
    sudo,
    warning,
    writing,
)
from .._installation.registration import Entry, Rules, icd_files, read_icd, registered
from .drivers import Verdict, examine_driver
from .libraries import locate
from .loader import Loader
from .vendors import VENDORS, Vendor, copies_of, vendor_of

OWN_FOLDER = "$HOME/.config/OpenCL/vendors"


def embedded_files() -> set[Path]:
    """The embedded driver is not meant to be registered."""
    files = (f for each in metadata.distributions(name="intel-opencl-rt") for f in each.files or ())
    return {Path(str(file.locate())).resolve() for file in files if ".so" in file.name}


def known_entries(rules: Rules) -> list[Entry]:
    """Those that a variable hides are registered all the same."""
    return [*registered(rules), *(read_icd(file, rules) for file in icd_files(rules.folder))]


def unregistered(rules: Rules) -> Iterator[tuple[Vendor, Path]]:
    libraries = [entry.library for entry in known_entries(rules) if entry.library]
    present = {name: file.resolve() for name in libraries if (file := locate(name))}
    vendors, files = set(map(vendor_of, present)), embedded_files().union(present.values())
    for vendor in VENDORS:
        copies = (file for file in copies_of(vendor) if file.resolve() not in files)
        if vendor not in vendors and (file := next(copies, None)):
            yield vendor, file


def registering(vendor: Vendor, file: Path, rules: Rules, library_folder: str) -> Iterator[Cure]:
    """The dynamic linker has to search `library_folder` for the driver's sake."""
    name, active = f"{vendor.icd}.icd", rules.active_folder()
    search = (
        f"export LD_LIBRARY_PATH={quoted(library_folder)}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
    )
    if active is not None:
        is_own = active != rules.folder and is_writable(active)
        steps = [f"{sudo(active)}mkdir -p {quoted(active)}", writing(str(file), active / name)]
        if library_folder and is_own:
            steps.append(search)
        elif library_folder:
            listing = Path(f"/etc/ld.so.conf.d/{vendor.icd}-opencl.conf")
            steps += [writing(library_folder, listing), f"{sudo()}ldconfig"]
        yield Cure("register it" if is_own else "register it, as root", " && ".join(steps))
    # A folder of one's own works with every loader, which OCL_ICD_FILENAMES does not.
    variable = "OCL_ICD_VENDORS" if "OCL_ICD_VENDORS" in rules.variables else "OPENCL_VENDOR_PATH"
    if variable in rules.variables:
        sound = (entry.file for entry in registered(rules) if entry.file and entry.library)
        kept = [
            quoted(each) for each in sound if each.parent != Path(os.path.expandvars(OWN_FOLDER))
        ]
        steps = [f'mkdir -p "{OWN_FOLDER}"', *[f'cp {" ".join(kept)} "{OWN_FOLDER}"'] * bool(kept)]
        steps += [f'echo {quoted(file)} > "{OWN_FOLDER}/{name}"', *[search] * bool(library_folder)]
        steps.append(f'export {variable}="{OWN_FOLDER}/"')
        yield Cure("without root (keep the export in your shell's profile)", " && ".join(steps))
    elif active is None or "OCL_ICD_FILENAMES" in rules.variables:
        files = os.pathsep.join(filter(None, (rules.value("OCL_ICD_FILENAMES"), str(file))))
        yield Cure("without root", setting("OCL_ICD_FILENAMES", files))


def examine(vendor: Vendor, file: Path, loader: Loader, timeout: float) -> tuple[Verdict, str]:
    """The verdict, and the folder that the dynamic linker had to search for it, if any."""
    verdict = examine_driver("tried alone", str(file), loader, timeout)
    if not verdict.working and locate(file.name) != file:
        folder = str(file.parent)
        second = examine_driver("tried alone", str(file), loader, timeout, library_folder=folder)
        if second.working or second.has_platform > verdict.has_platform:
            return second, folder
    return verdict, ""


def unregistered_findings(loader: Loader, timeout: float) -> Iterator[Finding]:
    if sys.platform in ("win32", "darwin"):
        return
    for vendor, file in unregistered(loader.rules):
        verdict, library_folder = examine(vendor, file, loader, timeout)
        lines = [f"{vendor.title} is present but not registered: {file}"]
        text = "\n".join([*lines, *(finding.text for finding in verdict.findings)])
        cures = [cure for each in verdict.findings for cure in each.cures]
        if verdict.working or (verdict.has_platform and not loader.can_isolate):
            yield problem(text, *registering(vendor, file, loader.rules, library_folder), *cures)
        elif verdict.devices:
            yield warning(text, *cures)
        else:  # registering it would gain nothing
            yield note(text, *cures)
