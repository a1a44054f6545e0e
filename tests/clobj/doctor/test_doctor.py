"""`clobj doctor` names each cause, and its cures work when pasted."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clobj._doctor import libraries, loader, surroundings
from clobj._doctor.examination import Examination
from clobj._installation.advice import has_cpu_extra
from clobj._installation.registration import Rules, read_icd
from clraw._runtime.library import SYSTEM_LOADERS

from ...drivers import CANNOT, ROOT, has_embedded, library_of, registering
from ..broken_drivers import (
    IN_CONSTRUCTOR,
    IN_LISTING,
    NO_LOADER,
    broken,
    clobj,
    compiled,
    khronos_loader,
    only,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason=CANNOT + "needs Linux's .icd files")
WORKS = "Oclgrind Simulator (Oclgrind) builds and runs a kernel"
WITHOUT_EMBEDDED = """
from clobj._doctor.examination import Examination
Examination.embedded_driver = lambda _: ()
import clobj.__main__
"""


def doctor(*arguments, env, embedded=False):
    """Its findings, each with its cures. Trying the embedded driver is slow, so one test does."""
    start = ("-m", "clobj") if embedded else ("-c", WITHOUT_EMBEDDED)
    result = clobj("doctor", *arguments, env=env, start=start)
    assert result.stderr == ""
    findings = re.findall(r"^  (\w+ +.*(?:\n {11}.*)*)", result.stdout, re.MULTILINE)
    problems = [finding for finding in findings if finding.startswith("problem")]
    assert result.returncode == bool(problems)
    assert all("Cure: " in each for each in findings if each.startswith(("problem", "warning")))
    return findings


def about(findings, subject):
    matching = [finding for finding in findings if subject in finding.splitlines()[0]]
    assert len(matching) == 1, "\n".join(findings)
    return matching[0]


def command_after(finding, words):
    return re.search(rf"Cure: {words}.*:\n +(.*)", finding)[1]


def platforms_after(command, env):
    """Paste a cure into a shell, and list the platforms there."""
    listing = f"{sys.executable} -c 'import clraw; print(clraw.loading_report())'"
    merged = {name: str(value) for name, value in (os.environ | env).items() if value is not None}
    script = ["sh", "-c", f"{command} && {listing}"]
    return (
        subprocess.check_output(script, env=merged, cwd=ROOT, text=True)
        .split("platforms: ")[1]
        .strip()
    )


def test_a_sound_machine_has_every_device_tried(tmp_path):
    library_of("embedded")
    env = registering(tmp_path, "pocl", "oclgrind") | {"CLOBJ_DEVICE": "oclgrind"}
    findings = doctor(env=env | {"POCL_DEVICES": "basic pthread"}, embedded=True)
    assert [f for f in findings if f.startswith("problem") and "not registered" not in f] == []
    assert re.match(r"ok +/\S+/libOpenCL.so.1: ", about(findings, "libOpenCL.so.1: "))
    assert about(findings, "/oclgrind.icd").endswith(WORKS)
    assert about(findings, "the default:").endswith(WORKS)
    assert about(findings, "the cpu extra").endswith("(Intel(R) OpenCL) builds and runs a kernel")
    on_pocl = {f for f in findings if "/pocl.icd" in f and f.endswith("builds and runs a kernel")}
    assert len(on_pocl) == 2


def test_no_loader(tmp_path):
    env = registering(tmp_path, "oclgrind")
    findings = doctor(env=env | {"LD_AUDIT": compiled(tmp_path / "audit.so", NO_LOADER)})
    assert "apt install ocl-icd-libopencl1" in about(findings, "there is no loader")
    assert re.match("problem .* without a loader", about(findings, "/oclgrind.icd"))


def test_an_empty_vendors_folder(tmp_path):
    findings = doctor(env=only(tmp_path) | {"CLRAW_LIBRARY": "libOpenCL.so.1"})
    empty = about(findings, f"the vendors folder {tmp_path} is empty")
    assert "unset OCL_ICD_VENDORS" in empty
    assert "apt install pocl-opencl-icd" in empty
    assert ("[cpu]" in empty) == (has_cpu_extra() and not has_embedded())
    assert about(findings, "there is no device").startswith("problem")


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    """The findings on a folder of broken drivers and one sound one."""
    folder = tmp_path_factory.mktemp("vendors")
    env = registering(folder, "oclgrind")
    gone = compiled(folder / "libgone.so", "", "-Wl,-soname,libgone.so")
    needy = compiled(folder / "libneedy.so", "", "-Wl,--no-as-needed", f"-L{folder}", "-lgone")
    content = gone.read_bytes()
    gone.unlink()
    (folder / "libforeign.so").write_bytes(content[:18] + b"\xf3\0" + content[20:])
    for name, library in {
        "missing": "libabsent.so.1",
        "dependency": needy,
        "foreign": folder / "libforeign.so",
        "maths": "libm.so.6",
        "empty": "",
    }.items():
        (folder / f"{name}.icd").write_text(f"{library}\n")
    broken(folder, "constructor", IN_CONSTRUCTOR, 'puts("last words"); fflush(0); raise(SIGSEGV)')
    broken(folder, "listing", IN_LISTING, "crash")
    broken(folder, "build", "clBuildProgram", "_exit(0)")
    broken(folder, "kernel", "clEnqueueNDRangeKernel", "crash")
    return doctor(env=env)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing", "the library libabsent.so.1 is missing"),
        ("dependency", "libneedy.so has a missing dependency: libgone.so"),
        ("foreign", "wrong architecture: 64-bit RISC-V"),
        ("maths", "libm.so.6 is not an ICD"),
        ("empty", "it is empty"),
        ("constructor", "crashed (SIGSEGV) while loading\n           > last words"),
        ("listing", "crashed (SIGSEGV) while listing its platforms"),
        ("build", "ended the process (status 0) while building a kernel"),
        ("kernel", "crashed (SIGSEGV) while running a kernel"),
    ],
)
def test_a_broken_driver_has_its_cause_named(ward, name, cause):
    finding = about(ward, f"/{name}.icd")
    assert finding.startswith("problem")
    assert cause in finding
    assert re.search(rf"mv \S+/{name}.icd \S+/{name}.icd.off", finding)


def test_a_sound_driver_gets_its_verdict_among_broken_ones(ward):
    assert about(ward, "/oclgrind.icd").endswith(WORKS)
    assert "crashed (SIGSEGV)" in about(ward, "a program that starts OpenCL")


def test_a_driver_that_hangs_is_a_finding_and_is_ended(tmp_path):
    record = f'FILE *f = fopen("{tmp_path}/pids", "a"); fprintf(f, "%d ", getpid()); fclose(f)'
    broken(tmp_path, "constructor", IN_CONSTRUCTOR, f"{record}; for (;;) pause()")
    broken(tmp_path, "listing", IN_LISTING, "hang")
    findings = doctor("--timeout", "1", env=only(tmp_path))
    assert "hung for 1 s while loading" in about(findings, "/constructor.icd")
    assert "hung for 1 s while listing its platforms" in about(findings, "/listing.icd")
    assert "hung for 1 s" in about(findings, "a program that starts OpenCL")
    pids = (tmp_path / "pids").read_text().split()
    assert pids
    assert [pid for pid in pids if Path("/proc", pid).exists()] == []


def test_an_unregistered_driver_is_found_and_both_cures_work(tmp_path):
    """A real driver lies under the name of NVIDIA's, as that does in a container."""
    (folder := tmp_path / "nvidia libs").mkdir()
    shutil.copy(library_of("oclgrind"), folder / "libnvidia-opencl.so.1")
    vendors = tmp_path / "vendors"
    env = registering(vendors, "oclgrind") | {"HOME": tmp_path / "my home"}
    env |= khronos_loader()
    env["LD_LIBRARY_PATH"] = f"{folder}:{env['LD_LIBRARY_PATH']}"
    findings = doctor(env=env)
    finding = about(findings, "NVIDIA's driver is present but not registered")
    assert finding.startswith("problem")
    assert WORKS in finding
    assert about(findings, "the default:").startswith("ok       device 0")
    assert [each for each in findings if "device 1" in each] == []
    for cure in ("without root", "register it"):
        for choice in (env["CLRAW_LIBRARY"], libraries.locate("libOpenCL.so.1")):
            found = platforms_after(command_after(finding, cure), env | {"CLRAW_LIBRARY": choice})
            assert found == "Oclgrind, Oclgrind"


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("{}\r\n", "CRLF"),
        ("\ufeff{}\n", "byte-order mark"),
        ("{} \n", "spaces"),
        ('"{}"\n', "quotes"),
        ("# mine\n{}\n", "lines"),
        ("{}\n", "UTF-16"),
    ],
)
def test_an_icd_file_as_an_editor_saved_it_is_mended_by_the_cure(tmp_path, form, cause):
    file = tmp_path / "it's mine.icd"
    file.write_bytes(form.format("lib.so").encode(cause if cause == "UTF-16" else "utf-8"))
    entry = read_icd(file, Rules())
    assert cause in entry.fault
    subprocess.run(["sh", "-c", entry.repair.command], check=True)
    assert file.read_bytes() == b"lib.so\n"
    assert read_icd(file, Rules()).fault == ""


def test_an_icd_file_that_cannot_be_read(tmp_path):
    (tmp_path / "link.icd").symlink_to("absent")
    (tmp_path / "folder.icd").mkdir()
    (tmp_path / "failing.icd").symlink_to("/proc/self/mem")  # not even root can read its start
    shutil.copy(sys.executable, tmp_path / "library.icd")
    assert {file.stem: read_icd(file, Rules()).fault for file in tmp_path.iterdir()} == {
        "link": "it is a dead link",
        "folder": "it is not a file",
        "failing": "it cannot be read: Input/output error",
        "library": "it must be one line of text, the name of a driver's library",
    }


def test_what_each_loader_reads_is_learnt_from_its_file():
    assert loader.NAMES == SYSTEM_LOADERS
    rules = loader.rules_of(khronos_loader()["CLRAW_LIBRARY"])
    assert rules == (Path("/etc/OpenCL/vendors"), ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"), False)


def test_a_folder_that_an_older_loader_misreads_gets_its_slash(monkeypatch):
    monkeypatch.setattr(os, "environ", {"OCL_ICD_VENDORS": "/my/vendors"})
    examination = Examination(timeout=1)
    examination.loader = loader.Loader("libOpenCL.so.1", Rules(is_lenient=False))
    examination.expected = ["a GPU"]
    (finding,) = examination.lost_devices([])
    assert finding.cures[0].command == "export OCL_ICD_VENDORS=/my/vendors/"
    assert list(examination.lost_devices(["a GPU"])) == []


def test_a_library_is_located_where_the_dynamic_linker_finds_it():
    loaded = re.search(r"/\S+/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    assert libraries.locate("libc.so.6").samefile(loaded)
    assert Path(loaded).parent in {Path(f).resolve() for f in libraries.own_search_path()}
    assert libraries.locate("libabsent.so.1") is None


@pytest.mark.parametrize(
    ("name", "value", "level", "words"),
    [
        ("CUDA_VISIBLE_DEVICES", "", "warning", "hides all of NVIDIA's GPUs"),
        ("CUDA_VISIBLE_DEVICES", "1", "note", "only these show"),
        ("GPU_DEVICE_ORDINAL", "-1", "warning", "hides all of AMD's GPUs"),
        ("RUSTICL_ENABLE", "iris", "note", "only these show"),
        ("OCL_ICD_VENDORS", "b.icd", "warning", "hides a.icd in"),
        ("OPENCL_VENDOR_PATH", "/absent", "warning", "hides a.icd, b.icd in"),
        ("OCL_ICD_FILENAMES", "lib.so", "warning", "this loader ignores it"),
        ("NVIDIA_DRIVER_CAPABILITIES", "utility", "warning", "out of this container"),
    ],
)
def test_a_variable_that_hides_devices(tmp_path, monkeypatch, name, value, level, words):
    for file in ("a.icd", "b.icd"):
        (tmp_path / file).write_text("lib.so\n")
    monkeypatch.setattr(os, "environ", {name: value})
    rules = Rules(tmp_path, ("OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"))
    (finding,) = surroundings.variable_findings(rules)
    assert (finding.level, finding.text.partition("=")[0]) == (level, name)
    assert words in finding.text


@pytest.mark.parametrize("name", ["CLOBJ_CACHE", "CLOBJ_CACHE_MB"])
def test_a_variable_that_fails_every_build(tmp_path, monkeypatch, name):
    monkeypatch.setattr(os, "environ", {name: "much"})
    (finding,) = surroundings.variable_findings(Rules(tmp_path))
    assert (finding.level, finding.cures[0].command) == ("problem", f"unset {name}")
    assert f"{name} is 'much'" in finding.text


def test_our_own_variables_that_hide_devices(tmp_path):
    library_of("embedded")
    env = registering(tmp_path, "oclgrind") | {"CLRAW_LIBRARY": "embedded", "CLOBJ_DEVICE": "7"}
    findings = doctor(env=env)
    assert "unset CLRAW_LIBRARY" in about(findings, "CLRAW_LIBRARY hides Oclgrind Simulator")
    assert about(findings, "no device matches CLOBJ_DEVICE=7").startswith("problem")


def test_a_device_file_that_may_not_be_used(tmp_path, monkeypatch):
    (tmp_path / "dri").mkdir()
    for name in ("dri/renderD128", "dri/card0", "kfd"):
        (tmp_path / name).touch()
    monkeypatch.setattr(os, "access", lambda file, _: file.name != "kfd")  # root may use any
    refused, allowed = surroundings.permission_findings(surroundings.device_files(tmp_path))
    assert f"no permission to read and write {tmp_path}/kfd" in refused.text
    assert refused.cures[-1].command.endswith(f"chmod a+rw {tmp_path}/kfd")
    assert allowed.text == f"may read and write {tmp_path}/dri/renderD128"
