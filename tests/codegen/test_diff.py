"""`clraw-codegen diff`."""

import re
import xml.etree.ElementTree as ET

import pytest

from codegen.cli import main

from .registries import SMALL, command_xml, small_with

OLD = small_with(commands=command_xml("cl_uint rows", "void* data") + command_xml(name="clGone"))


@pytest.fixture
def diff(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def diff(old, new):
        (tmp_path / "old.xml").write_text(old, "utf-8")
        (tmp_path / "new.xml").write_text(new, "utf-8")
        status, printed = main(["diff", "old.xml", "new.xml"]), capsys.readouterr()
        assert (status, printed.err) == (bool(printed.out), "")
        assert sorted(path.name for path in tmp_path.iterdir()) == ["new.xml", "old.xml"]
        return printed.out.splitlines()

    return diff


def test_each_kind_of_change_is_listed_though_no_pointer_is_annotated(diff):
    new = small_with(
        commands=command_xml("size_t rows", "void* data") + command_xml("int n", name="clCome"),
        enums='<enum name="CL_LARGEST" value="SIZE_MAX"/>',
        types='<type category="define">typedef cl_uint <name>cl_mode</name>;</type>',
    )
    proto = "<proto>cl_int <name>clGetDeviceIDs"
    for was, now in [
        ('<enum name="CL_INVALID_WIDGET" value="-7000"/>', ""),
        ("0x102B", "0x102C"),
        ("&lt;&lt; 1", "* 2"),
        ("<type>char</type>", "<type>cl_int</type>"),
        ('revision="1.0.0"', 'revision="1.1.0" experimental="true"'),
        (f"<command>\n      {proto}", f'<command suffix="_DEPRECATED">{proto}'),
    ]:
        new = new.replace(was, now)
    union = "union { cl_widget first; cl_widget second; };"
    assert diff(OLD, new) == [
        "Commands: 1 added, 1 removed, 2 changed",
        "+ cl_int clCome(int n)  [no extension]",
        "- cl_int clGone(void)  [no extension]",
        "~ clGetDeviceIDs: [OpenCL 1.0] -> [OpenCL 1.0, deprecated]",
        "~ clNew",
        "    was cl_int clNew(cl_uint rows, void* data)",
        "    now cl_int clNew(size_t rows, void* data)",
        "    loses cl_uint rows",
        "    gains size_t rows",
        "",
        "Types: 1 added, 0 removed, 1 changed",
        "+ typedef cl_uint cl_mode",
        "~ cl_label",
        f"    was struct cl_label {{ char text[CL_LABEL_SIZE]; {union} }}",
        f"    now struct cl_label {{ cl_int text[CL_LABEL_SIZE]; {union} }}",
        "    loses char text[CL_LABEL_SIZE]",
        "    gains cl_int text[CL_LABEL_SIZE]",
        "",
        "Constants: 1 added, 1 removed, 2 changed",
        "+ CL_LARGEST = 18446744073709551615, or with 32-bit pointers 4294967295",
        "- CL_INVALID_WIDGET = -7000",
        "~ CL_DEVICE_NAME: 0x102B -> 0x102C",
        "~ CL_TWICE: CL_TWICE(lambda) = lambda << 1 -> CL_TWICE(lambda) = lambda * 2",
        "",
        "Extensions: 0 added, 0 removed, 1 changed",
        "~ cl_test_widgets: 1.0.0 -> 1.1.0 (experimental)",
    ]


def test_a_constant_changes_with_the_one_that_defines_it(diff):
    assert diff(OLD, OLD.replace('bitpos="63"', 'bitpos="62"'))[1] == "~ CL_LABEL_SIZE: 8 -> 4"


def test_parameters_that_change_places_are_a_change(diff):
    old, new = (
        small_with(commands=command_xml(*p)) for p in (["int a", "int b"], ["int b", "int a"])
    )
    assert diff(old, new)[1:] == [
        "~ clNew",
        "    was cl_int clNew(int a, int b)",
        "    now cl_int clNew(int b, int a)",
    ]


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("0x0901", "2305"),
        ('bitpos="63"', 'value="0x8000000000000000"'),
        ("void* data", "void  *  data"),
        # As cl.xml had them before 3.0.16.
        ("</type> <name>text", "</type><name>text"),
        ("union {", "#ifdef __GNUC__\n__extension__ /* quiet */\n#endif\nunion {"),
        ("<!-- more enums -->", '<enum value="0x1292" name="Reserved for PR750"/>'),
    ],
)
def test_another_spelling_is_no_change(diff, was, now):
    assert was in OLD
    assert diff(OLD, OLD.replace(was, now)) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["diff", "absent.xml", SMALL], "cannot read absent.xml: .*; OLD must name"),
        (["diff", SMALL, __file__], "test_diff.py: not XML"),
        (["--check", "diff", SMALL, SMALL], "drop --registry, --out and --check"),
    ],
)
def test_an_error_is_told_from_a_difference(capsys, arguments, words):
    assert main(list(map(str, arguments))) == 2
    printed = capsys.readouterr()
    assert re.search(words, printed.err)
    assert printed.out == ""


def test_two_of_khronoss_releases_differ_as_their_xml_does(registry_path, diff):
    older = registry_path.with_name("cl-v3.0.17.xml")
    if not older.is_file():
        pytest.skip(f"needs {older.name} beside the pinned cl.xml")
    texts = [path.read_text("utf-8") for path in (older, registry_path)]
    assert diff(texts[1], texts[1]) == []
    commands, _, constants, _ = "\n".join(diff(*texts)).split("\n\n")

    def signatures(root):
        return {
            command.findtext("proto/name"): "".join("".join(command.itertext()).split())
            for command in root.iterfind("commands/command")
        }

    roots = list(map(ET.fromstring, texts))
    old, new = map(signatures, roots)
    assert set(re.findall(r"^\+ \S+ (\w+)", commands, re.MULTILINE)) == new.keys() - old.keys()
    changed = {name for name in old.keys() & new.keys() if old[name] != new[name]}
    assert set(re.findall(r"^    now \S+ (\w+)\(", commands, re.MULTILINE)) == changed
    old, new = ({enum.get("name") for enum in root.iterfind("enums/enum")} for root in roots)
    assert set(re.findall(r"^- (\w+) =", constants, re.MULTILINE)) == old - new != set()
