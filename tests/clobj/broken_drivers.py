"""Drivers with one fault each, built with gcc, and the command line run as a user would."""

import shutil
import subprocess
from pathlib import Path

import pytest

from clraw.generated.entry_points import ENTRY_POINTS

from ..drivers import CHOOSERS, IS_WINDOWS, cannot_run, library_of, run

FAULTS = {"hang": "for (;;) pause()", "crash": "raise(SIGSEGV)"}
HEADERS = """
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
"""
IN_CONSTRUCTOR = "__attribute__((constructor)) static void start(void) { FAULT; }"
IN_LISTING = """
int clIcdGetPlatformIDsKHR(unsigned room, void *platforms, unsigned *count) { FAULT; return -1001; }
int clGetPlatformInfo(void) { return -30; }
void *clGetExtensionFunctionAddress(const char *name) {
    return strcmp(name, "clIcdGetPlatformIDsKHR") ? NULL : (void *)clIcdGetPlatformIDsKHR;
}
"""
# Oclgrind, with one entry of its dispatch table replaced.
IN_COMMAND = """
static int (*original)();
static int faulty(void *first, unsigned second, size_t size, void *value, size_t *used) {
    FAULT;
    return original(first, second, size, value, used);
}
void *clGetExtensionFunctionAddress(const char *name) {
    void *(*look_up)(const char *) = dlsym(dlopen(REAL, RTLD_NOW), "clGetExtensionFunctionAddress");
    int (*list)(unsigned, void *, unsigned *) = look_up("clIcdGetPlatformIDsKHR");
    void ***platform;
    list(1, &platform, NULL);
    if (!original) original = (*platform)[SLOT];
    (*platform)[SLOT] = faulty;
    return look_up(name);
}
"""
# Makes the dynamic linker itself find no loader, as on a machine that has none.
NO_LOADER = """
unsigned la_version(unsigned version) { return version; }
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    return strstr(name, "/libOpenCL.so") ? "/absent/library" : (char *)name;
}
"""


def compiled(path, code, *options):
    if IS_WINDOWS:
        cannot_run("the broken drivers are written for Linux")
    if not shutil.which("gcc"):
        pytest.skip("needs gcc, to build a broken driver")
    command = ["gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", path, "-xc", "-", *options]
    subprocess.run(command, input=HEADERS + code, text=True, check=True)
    return path


def broken(folder, name, place, fault):
    """Register a driver that runs the C statement `fault` in `place`: C code, or a command."""
    options = [f"-DFAULT={FAULTS.get(fault, fault)}"]
    if place in ENTRY_POINTS:
        options += [f'-DREAL="{library_of("oclgrind")}"', f"-DSLOT={ENTRY_POINTS[place].slot}"]
        place = IN_COMMAND
    library = compiled(folder / f"lib{name}.so", place, *options)
    (folder / f"{name}.icd").write_text(f"{library}\n")
    return library


def only(folder):
    return dict.fromkeys(CHOOSERS) | {"OCL_ICD_VENDORS": f"{folder}/"}


def clobj(*arguments, env, start=("-m", "clobj"), **options):
    # NumPy's idle threads would be a quarter of the work of each process.
    result = run(*start, *arguments, env=env | {"OPENBLAS_NUM_THREADS": "1"}, **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def khronos_loader():
    """Intel's wheel has a build of Khronos's loader, which reads its variables differently."""
    loader = Path(library_of("embedded")).resolve().with_name("libOpenCL.so.1")
    return {"CLRAW_LIBRARY": loader, "LD_LIBRARY_PATH": loader.parent}
