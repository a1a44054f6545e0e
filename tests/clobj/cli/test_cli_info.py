"""`clobj info`, against clinfo and on drivers that fail."""

import inspect
import json
import os
import re
import shutil
import subprocess

import pytest

import clraw as cl
from clobj._doctor.inventory import spellings
from clobj.generated.tokens import TOKENS
from clraw.generated import query_types

from ...drivers import PLATFORM_NAMES, registering
from ..broken_drivers import IN_LISTING, broken, clobj, only

FEWEST_COMPARED = {"pocl": 115, "embedded": 125}

# From revision 0.9.0 of cl_khr_command_buffer, which PoCL 3.1 has and cl.xml no longer does.
WITHDRAWN = {"CL_COMMAND_BUFFER_CAPABILITY_OUT_OF_ORDER_KHR": 1 << 3}


def number_of(word):
    word = word.strip()
    if re.fullmatch(r"\d+\.\d+\.\d+", word):
        return cl.CL_MAKE_VERSION(*map(int, word.split(".")))
    if word in WITHDRAWN:
        return WITHDRAWN[word]
    return getattr(cl, word) if word.startswith("CL_") else int(word, 0)


def as_ours(text, ours, name):
    """What clinfo printed and what we did, in one form."""
    if name.endswith("UID_KHR"):
        return text.replace("-", ""), ours
    if name.endswith("NUMERIC_VERSION"):
        return number_of(text), number_of(ours)
    if isinstance(ours, str):
        return text.strip(), ours.strip()
    if name in ("CL_DEVICE_HALF_FP_CONFIG", "CL_DEVICE_DOUBLE_FP_CONFIG"):
        ours &= ~cl.CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT  # clinfo shows it only for single precision
    if isinstance(ours, int):
        return sum(number_of(word) for word in text.split("|") if word.strip()), ours
    if ours and isinstance(ours[0], dict):
        pairs = re.findall(r"(\S[^:]*):(0\w*)", text)
        theirs = [(item, int(version, 0)) for item, version in pairs]
        return theirs, [(item["name"], number_of(item["version"])) for item in ours]
    return [number_of(word) for word in text.replace("|", " ").split()], ours


@pytest.mark.parametrize("driver", FEWEST_COMPARED)
def test_the_json_agrees_with_clinfo(tmp_path, driver):
    env = registering(tmp_path, driver)
    if not shutil.which("clinfo"):
        pytest.skip("needs clinfo: apt install clinfo")
    merged = {name: value for name, value in (os.environ | env).items() if value is not None}
    raw = subprocess.check_output(["clinfo", "--raw"], env=merged, text=True)
    printed = dict(re.findall(r"^\S* +(CL_(?:PLATFORM|DEVICE|DRIVER)_\w+) *(.*)", raw, re.M))
    result = clobj("info", "--json", env=env)
    assert (result.returncode, result.stderr) == (0, "")
    (platform,) = json.loads(result.stdout)["platforms"]
    ours = platform["queries"] | platform["devices"][0]["queries"]
    assert printed.keys() - ours.keys() == set()
    pairs = {name: as_ours(text, ours[name], name) for name, text in printed.items()}
    assert {name: pair for name, pair in pairs.items() if pair[0] != pair[1]} == {}
    assert len(pairs) >= FEWEST_COMPARED[driver]


def test_the_json_has_the_documented_form(tmp_path):
    report = json.loads(clobj("info", "--json", env=registering(tmp_path, "embedded")).stdout)
    (platform,) = report.pop("platforms")
    assert report == {"format": 1, "errors": []}
    (device,) = platform.pop("devices")
    assert platform.keys() == device.keys() == {"name", "queries", "constants", "errors"}
    queries = device["queries"]
    assert queries["CL_DEVICE_TYPE"] == cl.CL_DEVICE_TYPE_CPU
    assert device["constants"]["CL_DEVICE_TYPE"] == ["CL_DEVICE_TYPE_CPU"]
    assert queries["CL_DEVICE_AVAILABLE"] is True
    assert queries["CL_DEVICE_PLATFORM"] == platform["name"] == PLATFORM_NAMES["embedded"]
    assert queries["CL_DEVICE_PARENT_DEVICE"] is None
    assert {"name": "OpenCL C", "version": "1.2.0"} in queries["CL_DEVICE_OPENCL_C_ALL_VERSIONS"]
    assert queries["CL_DEVICE_UUID"] == queries["CL_DEVICE_UUID_KHR"]


def test_only_a_querys_own_names_are_its_aliases():
    source = inspect.getsource(query_types)
    for token, (name, *_) in (TOKENS["Platform"] | TOKENS["Device"]).items():
        assert [each for each in spellings(token, name) if f"c.{each}:" not in source] == []


def test_the_text_numbers_devices_as_the_device_option_does(tmp_path):
    env = registering(tmp_path, "embedded", "oclgrind")
    text = clobj("info", env=env).stdout
    index = re.search(r"^  Device (\d): Oclgrind Simulator$", text, re.MULTILINE)[1]
    assert "Device: Oclgrind Simulator" in clobj("demo", "--device", index, env=env).stdout
    assert re.search(r"CL_DEVICE_LOCAL_MEM_SIZE +32768 \(32 KiB\)\n", text)
    assert re.search(r"CL_DEVICE_TYPE +CL_DEVICE_TYPE_CPU\n", text)
    assert re.search(r"CL_DEVICE_MAX_WORK_ITEM_SIZES +1024 1024 1024\n", text)


@pytest.mark.parametrize(
    ("place", "fault", "words"),
    [
        (IN_LISTING, "crash", "bad.icd crashed (SIGSEGV) while listing the platforms"),
        ("clGetDeviceIDs", "return -6", "clGetDeviceIDs failed with CL_OUT_OF_HOST_MEMORY"),
        ("clGetDeviceInfo", "if (second == 0x102C) return -5", "VENDOR: CL_OUT_OF_RESOURCES"),
        ("clGetDeviceInfo", "if (second == 0x1002) _exit(2)", "CL_DEVICE_MAX_COMPUTE_UNITS"),
    ],
    ids=["crashes at once", "lists no devices", "fails a query", "exits in a query"],
)
def test_a_broken_platform_does_not_hide_another(tmp_path, place, fault, words):
    env = registering(tmp_path, "pocl")
    broken(tmp_path, "bad", place, fault)
    result = clobj("info", "--json", env=env)
    assert result.returncode == 1
    assert words in result.stderr
    platforms = {each["name"]: each for each in json.loads(result.stdout)["platforms"]}
    assert len(platforms[PLATFORM_NAMES["pocl"]]["devices"][0]["queries"]) > 100


def test_the_query_of_an_extension_that_the_device_lacks_is_not_asked(tmp_path):
    fault = f"if (second == {cl.CL_DEVICE_WARP_SIZE_NV}) raise(SIGSEGV)"
    broken(tmp_path, "touchy", "clGetDeviceInfo", fault)
    assert clobj("info", env=only(tmp_path)).returncode == 0


def test_with_no_device_the_json_is_still_whole():
    result = clobj("info", "--json", env={"CLRAW_LIBRARY": "/absent.so"})
    assert result.returncode == 1
    assert json.loads(result.stdout)["errors"] == ["no OpenCL device was found"]
    assert "clobj doctor" in result.stderr
