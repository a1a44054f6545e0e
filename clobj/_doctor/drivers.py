"""Tries one driver, and each of its devices, and words the verdicts."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

import clraw as cl

from .._devices.quirks import caches_off
from .._installation.findings import Cure, Finding, ok, problem, warning
from .child import Changes, Outcome, run_in_child
from .device_trial import try_device
from .libraries import why_not_loaded
from .library_trial import try_library
from .loader import Loader, installing
from .vendors import NO_HARDWARE, vendor_of

LAST_LINES = 5
# A trace or a timeline that the user is collecting must not be overwritten.
PLAIN = {**caches_off(), "CLOBJ_TIMELINE": None, "CLRAW_TRACE": None}


@dataclass
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)  # all that it lists
    working: list[str] = field(default_factory=list)
    has_platform: bool = False
    loading: str = ""  # clraw's report


def failure_of(subject: str, outcome: Outcome, *cures: Cure) -> Finding:
    said = "".join(f"\n> {line}" for line in outcome.output.splitlines()[-LAST_LINES:])
    if outcome.hung:
        cures = (*cures, Cure("if it is only slow, allow it more", "clobj doctor --timeout 300"))
    return problem(f"{subject} {outcome.failure}{said}", *cures)


def kernel_trial(timeout: float, changes: Changes, index: int | None = None) -> Outcome:
    """Try the device of that index, or the default one."""
    choice = {} if index is None else {"CLOBJ_DEVICE": str(index)}
    return run_in_child(try_device, timeout=timeout, changes={**changes, **PLAIN, **choice})


def device_finding(name: str, outcome: Outcome, *cures: Cure) -> Finding:
    if outcome.failure:
        return failure_of(name, outcome, *cures)
    if "chosen" not in outcome.facts:
        return problem(f"{name} was gone when it was to be tried", *cures)
    return ok(f"{name} builds and runs a kernel")


def each_device(timeout: float, changes: Changes, first: Outcome) -> Iterator[tuple[str, Outcome]]:
    for index, name in enumerate(first.facts.get("devices", ())):
        yield name, kernel_trial(timeout, changes, index) if index else first


def without_device(subject: str, library: str, why: str) -> Finding:
    vendor = vendor_of(library)
    return warning(f"{subject} {why}", vendor.if_no_device if vendor else NO_HARDWARE)


def examine_devices(subject: str, changes: Changes, timeout: float, *cures: Cure) -> Verdict:
    """The verdict on all that `changes` lets a program see. It is empty if that is nothing."""
    first = kernel_trial(timeout, changes, 0)
    verdict = Verdict(devices=first.facts.get("devices", []))
    if first.failure and "chosen" not in first.facts:
        verdict.findings.append(failure_of(subject, first, *cures))
        return verdict
    verdict.findings += [problem(f"{subject}: {text}", *cures) for text in first.facts["failures"]]
    for name, outcome in each_device(timeout, changes, first):
        finding = device_finding(f"{subject}: {name}", outcome, *cures)
        verdict.findings.append(finding)
        verdict.working += [name] * (finding.level == "ok")
    verdict.has_platform, verdict.loading = first.facts["platforms"] > 0, first.facts["loading"]
    return verdict


def examine_driver(
    origin: str,
    library: str,
    loader: Loader,
    timeout: float,
    *last_resorts: Cure,
    library_folder: str = "",
) -> Verdict:
    """`library_folder` is a folder in which the driver may look for what it needs."""
    path = os.pathsep.join(filter(None, (library_folder, os.environ.get("LD_LIBRARY_PATH"))))
    search = {"LD_LIBRARY_PATH": path} if library_folder else {}
    subject = f"{origin}: {library}"
    cures = (Cure("update or reinstall the driver"), *last_resorts)
    with loader.alone(library) as alone:
        changes = {**alone, **search}
        outcome = run_in_child(try_library, library, timeout=timeout, changes=changes, bare=True)
        facts = outcome.facts
        if "load_error" in facts:
            cause, own = why_not_loaded(library, facts["load_error"])
            finding = problem(f"{origin}: {cause}", *own, *last_resorts)
        elif outcome.failure:
            finding = failure_of(subject, outcome, *cures)
        elif facts["kind"] != "driver":
            kind = "a loader" if facts["kind"] == "loader" else "some other library"
            text = f"{subject} is not an ICD: it lacks clIcdGetPlatformIDsKHR, and is {kind}"
            finding = problem(text, Cure("name the driver's own library there"), *last_resorts)
        elif not facts["platforms"]:
            code = f" ({cl.error_name(facts['code'])})" if facts["code"] else ""
            finding = without_device(subject, library, f"loads, but has no platform{code}")
        elif not loader.name:
            text = f"{subject} has a platform, which cannot be used without a loader"
            return Verdict([problem(text, *installing())], has_platform=True)
        elif not loader.can_isolate:  # its devices are tried later, among all the others
            return Verdict([ok(f"{subject} loads, and has a platform")], has_platform=True)
        else:
            verdict = examine_devices(origin, changes, timeout, *cures)
            if verdict.findings:
                return verdict
            if verdict.has_platform:
                finding = without_device(subject, library, "loads, but has no device")
            else:
                text = f"{subject} has a platform that the loader refuses; it may lack cl_khr_icd"
                finding = problem(text, *cures)
    return Verdict([finding])
