"""The committed bindings against Khronos's own files."""

import hashlib
import inspect
import math
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path

import pytest

import clraw as cl
from clraw._runtime.c import ffi
from clraw.generated import query_types, tables
from clraw.generated.entry_points import ENTRY_POINTS
from codegen.audit import stale_annotations
from codegen.cli import main
from codegen.facts import Rule, load_facts
from codegen.parse import parse_registry
from codegen.render import Renderer

from ..drivers import ROOT, not_on_windows, run

HEADERS = ["cl.h", "cl_gl.h", "cl_egl.h", "cl_ext.h", "cl_icd.h", "cl_layer.h"]


@pytest.fixture(scope="module")
def xml(registry_path):
    """cl.xml, read without the generator."""
    return ET.parse(registry_path).getroot()


def test_the_registry_is_the_pinned_one(registry_path):
    assert hashlib.sha256(registry_path.read_bytes()).hexdigest() == load_facts().pin.sha256


@pytest.mark.parametrize(("seed", "locale"), [("0", "C"), ("1", "C.UTF-8"), ("42", "tr_TR")])
def test_regenerating_changes_no_byte(registry_path, seed, locale):
    env = {"PYTHONHASHSEED": seed, "LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run("-m", "codegen", "--check", "--registry", registry_path, env=env)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_every_command_enum_type_and_macro_is_bound(xml):
    commands = xml.findall("commands/command")
    for command in commands:
        function = getattr(cl, command.findtext("proto/name"))
        names = [name.text for name in command.findall("param/name")]
        assert list(inspect.signature(function).parameters) == names
        assert f" {function.__name__}(" in function.__doc__
        assert "https://registry.khronos.org/OpenCL/" in function.__doc__

    enums = xml.findall("enums/enum")
    for enum in enums:
        value, text = getattr(cl, enum.get("name")), enum.get("value")
        assert type(value) in (int, float)
        if text is None:
            assert value == 1 << int(enum.get("bitpos"))
        elif re.fullmatch(r"-?(0x[0-9A-Fa-f]+|\d+)", text):
            assert value == int(text, 0)

    structs = xml.findall("types/type[@category='struct']")
    for struct in structs:
        fields = inspect.signature(getattr(cl, struct.get("name"))).parameters
        assert {name.text for name in struct.findall("member/name")} <= fields.keys()

    defined = {
        entry.get("name") or entry.findtext("name")
        for entry in xml.findall("types/type[@category='define']")
    }
    assert defined - set(cl.__all__) == {"cl_icd_dispatch"}  # opaque: it is only pointed to
    assert (len(commands), len(enums), len(structs)) == (252, 1333, 18)


def test_no_annotation_is_stale(registry_path):
    renderer = Renderer(parse_registry(registry_path.read_bytes()), load_facts())
    assert stale_annotations(renderer) == []


def test_a_stale_annotation_is_noticed(registry_path):
    facts = load_facts()
    facts = replace(
        facts,
        by_name=facts.by_name | {"gone_name": {}},
        by_command=facts.by_command | {"clGone": {}, "clFlush": {"gone_parameter": {}}},
        rules=[
            Rule(["clFlush"], "gone_variable", ""),
            Rule(["clCreateBuffer"], "flags & CL_GONE", ""),
        ],
    )
    found = stale_annotations(Renderer(parse_registry(registry_path.read_bytes()), facts))
    assert sorted(set(re.findall(r"\w*gone\w*", " ".join(found), re.IGNORECASE))) == [
        "CL_GONE", "clGone", "gone_name", "gone_parameter", "gone_variable",
    ]  # fmt: skip


def test_every_image_format_has_a_size(xml):
    def listed(group):
        blocks = [block for block in xml.iter("require") if block.get("comment") == group]
        return {getattr(cl, enum.get("name")) for block in blocks for enum in block.iter("enum")}

    assert listed("cl_channel_order") == tables.CHANNEL_COUNTS.keys()
    assert listed("cl_channel_type") == tables.CHANNEL_BITS.keys() | tables.PIXEL_BITS.keys()


def test_tokens_of_one_value_have_one_size():
    for command, by_type in load_facts().queries.items():
        for tokens in (tokens for c_type, tokens in by_type.items() if c_type != "like"):
            table = getattr(query_types, command)
            assert len({table[getattr(cl, token)].size for token in tokens}) == 1, tokens


def test_an_older_registry_gives_a_working_package(registry_path, tmp_path, device):
    older = registry_path.with_name("cl-v3.0.17.xml")
    if not older.is_file():
        pytest.skip(f"needs {older.name} beside the pinned cl.xml")
    assert main(["--registry", str(older), "--out", str(tmp_path)]) == 0
    check = "import clraw; assert not hasattr(clraw, 'clSetPerfHintQCOM')\n"
    result = run(
        "-c", check + (ROOT / "examples" / "saxpy_clraw.py").read_text("utf-8"), cwd=tmp_path
    )
    assert result.stdout.startswith("saxpy is right"), result.stderr


def gcc_prints(tmp_path, expressions):
    """What each C expression is, as the system's OpenCL headers have it."""
    lines = ["#define CL_TARGET_OPENCL_VERSION 300", "#include <stdio.h>", "#include <stddef.h>"]
    lines += [f"#include <CL/{header}>" for header in HEADERS]
    lines += ["int main(void) {"]
    lines += [f'printf("%.21Lg\\n", (long double)({expression}));' for expression in expressions]
    (tmp_path / "print.c").write_text("\n".join([*lines, "}"]))
    subprocess.run(["gcc", "-w", "print.c", "-o", "print"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "print"], text=True).split()
    return [int(text) if re.fullmatch(r"-?\d+", text) else float(text) for text in printed]


@not_on_windows("it compiles a program with the headers and the gcc of Linux")
def test_constants_sizes_and_offsets_agree_with_gcc(tmp_path):
    if not shutil.which("gcc") or not Path("/usr/include/CL/cl_layer.h").exists():
        pytest.skip("needs gcc and the OpenCL headers: apt install gcc opencl-headers")
    includes = "".join(f"#include <CL/{header}>\n" for header in HEADERS)

    def words(*options):
        command = ["gcc", "-DCL_TARGET_OPENCL_VERSION=300", "-E", *options, "-"]
        return subprocess.run(command, input=includes, capture_output=True, text=True).stdout

    macros = set(re.findall(r"#define (\w+)", words("-dM")))
    declared = set(re.findall(r"\w+", words()))
    ours = {}
    for name in cl.__all__:
        value = getattr(cl, name)
        if name in macros and isinstance(value, int | float):
            ours[name] = value
        elif name in macros and name.startswith("CL_"):
            arguments = (3, 1, 7) if "MAKE" in name else (0x00C01007,)
            ours[f"{name}({', '.join(map(str, arguments))})"] = value(*arguments)
        elif name in declared and name in ENTRY_POINTS:
            if (slot := ENTRY_POINTS[name].slot) is not None:
                ours[f"offsetof(cl_icd_dispatch, {name}) / sizeof(void*)"] = slot
        elif name in declared and name.startswith(("cl_", "CLegl")):
            ours[f"sizeof({name})"] = cl.sizeof(value)
            for field in getattr(value, "_fields", ()):
                ours[f"offsetof({name}, {field.name})"] = ffi.offsetof(name, field.name)

    theirs = dict(zip(ours, gcc_prints(tmp_path, ours), strict=True))
    assert math.isnan(ours.pop("CL_NAN"))
    different = {name for name, value in ours.items() if value != theirs[name]}
    assert len(ours) > 1400
    # Revision 0.9.2 of the mutable-dispatch extension dropped `type` and `next` from its struct.
    if "cl_command_buffer_structure_type_khr" in declared:
        different = {name for name in different if "mutable_dispatch_config" not in name.lower()}
    assert different == set()
