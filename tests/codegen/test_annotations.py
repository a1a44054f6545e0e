"""--annotations: the file in which users describe their own commands."""

import re

import pytest

from codegen import output
from codegen.cli import main

from ..drivers import ROOT, output_of, run
from .registries import command_xml, small_with

REGISTRY = small_with(
    types="""
        <type category="struct" name="cl_batch">
          <member>cl_uint total</member><member>const cl_uint* items</member>
        </type>""",
    commands=command_xml("cl_widget widget", "cl_uint rows", "void* data", "const cl_int* steps"),
)
GOOD = """\
[structs]
cl_batch.items = { count = "total" }

[commands.clNew]
data = { role = "memory", size = "rows * 4" }
steps = { role = "in_array", length = "rows" }
"""
# Stands in for a driver, and prints the code or the reason of each call.
STAND_IN = """
    import clraw as cl
    from clraw._runtime import dispatch, library
    library._chosen = dispatch.Dispatcher()
    library._chosen.functions["clNew"] = lambda *arguments: 0
    def call(*arguments):
        code = cl.clNew(*arguments)
        print(cl.last_refusal() or code)
"""


@pytest.fixture
def generate(tmp_path, capsys, monkeypatch):
    """Gives the lines of the error, of which a success has none."""
    monkeypatch.chdir(tmp_path)

    def generate(*files, registry=REGISTRY, more=()):
        (tmp_path / "cl.xml").write_text(registry, "utf-8")
        arguments = ["--registry", "cl.xml", "--out", ".", *more]
        for name, content in zip(("mine.toml", "more.toml"), files, strict=False):
            (tmp_path / name).write_bytes(content.encode() if type(content) is str else content)
            arguments += ["--annotations", name]
        status, lines = main(arguments), capsys.readouterr().err.splitlines()
        assert status == (2 if lines else 0)
        return lines

    return generate


def rule(**keys):
    keys = {"commands": '["clNew"]', "when": '"rows > 8"', "says": '"too many"'} | keys
    return GOOD + "[[rule]]\n" + "".join(f"{k} = {v}\n" for k, v in keys.items() if v is not None)


def data(keys):
    return GOOD.replace('role = "memory", size = "rows * 4"', keys)


def steps(keys):
    return GOOD.replace('role = "in_array", length = "rows"', keys)


def test_one_run_names_all_that_is_to_be_added_and_where(generate):
    lines = generate("")
    assert [re.search(r"under (\S+) in (\S+), add", line).groups() for line in lines] == [
        ("[structs]", "mine.toml"),
        ("[commands.clNew]", "mine.toml"),
        ("[commands.clNew]", "mine.toml"),
    ]
    assert all("an --annotations file" in line for line in generate())


@pytest.mark.parametrize(
    "declaration",
    [
        "void* thing",
        "void** thing",
        "const cl_uint* thing",
        "cl_uint* things",
        "cl_uint* histogram",
        "cl_uint thing[4]",
        "char* thing",
        "const cl_label* things",
        "const cl_float4* thing",
        "const void* il",
        "void* fill_color",
    ],
)
def test_the_line_that_an_error_gives_settles_the_parameter(generate, declaration):
    registry = small_with(commands=command_xml("cl_uint amount", declaration))
    (error,) = generate("", registry=registry)
    pasted = "[commands.clNew]\n" + error.partition("add a line like: ")[2]
    (error,) = generate(pasted, registry=registry)
    assert re.search("'<(its size|the parameter)", error)
    assert generate(re.sub("<.*>", "amount", pasted), registry=registry) == []


MISTAKES = {
    "[commands.clNew": "mine.toml is not valid TOML: .*end of document",
    GOOD.replace("[commands.", "[command."): "command is not a known key; did you mean commands",
    GOOD.replace("[commands.", "["): "clNew is not a known key; the keys here are commands, rule",
    GOOD.replace("clNew", "clnew"): "no command 'clnew'; did you mean clNew",
    GOOD.replace("clNew", '"cl*ACME"'): "no command 'cl\\*ACME'",
    GOOD.replace("data =", "date ="): "no parameter 'date'; did you mean data",
    GOOD + 'rows = "number"': 'commands.clNew.rows must be a table, not "number"',
    GOOD + 'like = "clOld"': "no section .* named 'clOld'",
    GOOD + 'rows = { role = "memory" }': "`cl_uint rows` can have the role number, not 'memory'",
    data('role = "buffer"'): "can have the role .*memory, not 'buffer'",
    data('role = ["memory"]'): "can have the role .*memory, not",
    data('role = "out_array", length = "rows"'): "not 'out_array'",
    data('role = "struct"'): "the key struct must name a struct",
    data('size = "rows"'): "give it a role",
    data('role = "memory", sise = "4"'): "not 'sise'; did you mean size",
    data('role = "memory", optional = "false"'): 'optional must be true or false, not "false"',
    data('role = "memory", size = -4'): "size must be a string, not -4",
    data('role = "memory", size = "row * 4"'): "needs row, .* did you mean rows",
    data('role = "memory", size = ""'): "size is empty",
    data('role = "memory", size = "rows\xa0* 4"'): r"'rows\\xa0\* 4' is not an expression",
    data('role =\xa0"memory"'): r"line 5, .*role =\\xa0",
    data('role = "memory", size = "steps"'): "steps is not one",
    data('role = "memory", size = "rows, 4"'): "not an expression",
    data('role = "memory", size = "rows * CL_WIDTH"'): "no constant 'CL_WIDTH'",
    data('role = "memory", size = "strlen(data)"'): "cannot call strlen",
    data('role = "memory", size = "sizeof(Gadget)"'): "no type of a known size",
    data('role = "memory", writable = "false"'): "has no parameter false",
    data('role = "memory", handles = ["cl_gizmo"]'): "no handle type 'cl_gizmo'",
    steps('role = "in_array"'): "needs the key length",
    steps('role = "in_array", length = 3'): "length must be a string",
    steps('role = "in_array", length = "widget"'): r"an integer parameter \(rows\), not 'widget'",
    steps('role = "in_array", length = "rows", code = "INVALID_VALUE"'): "mean CL_INVALID_VALUE",
    steps('role = "out_array", length = "rows"'): "not 'out_array'",
    steps('role = "fixed_array", lengths = []'): "lengths must list",
    rule().replace("[[rule]]", "[rule]"): "rule must be an array, not a table",
    rule(commands='"clNew"'): 'rule #1.commands must be an array, not "clNew"',
    rule(commands="[]"): "applies to nothing",
    rule(says=None): "rule #1 lacks the key says",
    rule(when='"row > 8"'): "rule #1: clNew has no parameter row; did you mean rows",
    rule(when='"rows > 8 && rows < 10"'): "in Python's syntax",
    rule(when='"True"'): "names no parameter",
    rule(when='"rows & CL_TOPBIT"'): "did you mean CL_TOP_BIT",
    rule(code='"CL_BAD"'): "no constant 'CL_BAD'",
    GOOD + '[queries.clNew]\ncl_uint = ["CL_DEVICE_NAME"]': "a query has a param_name",
    GOOD + '[queries.clGetDeviceInfo]\nuint = ["CL_DEVICE_NAME"]': "'uint' is not a result type",
    GOOD + '[queries.clGetDeviceInfo]\ncl_int = ["CL_DEVICE_NAM"]': "mean CL_DEVICE_NAME",
    GOOD + '[foreign]\ncl_uint = "int"': "no undefined type 'cl_uint'",
    GOOD + '[foreign]\nGadget = "long long"': r"Gadget, under \[foreign\] in mine.toml",
    GOOD + '[handles]\ncl_gizmo.invalid = "CL_INVALID_VALUE"': "no handle type 'cl_gizmo'",
    GOOD.replace('"total"', '"items"'): "no integer field 'items'",
    GOOD + "[sublist_ends]\nCL_LIST = 0": "no constant 'CL_LIST'",
    GOOD + '[also_in]\nclNew = ["a b"]': "not the name of an extension",
    GOOD + '[signature_changes]\ncl_test_widgets.clNew = ["new"]': "'new' is not a version",
}


@pytest.mark.parametrize(("content", "words"), MISTAKES.items(), ids=MISTAKES.values())
def test_a_mistake_gets_one_line_and_nothing_is_written(generate, tmp_path, content, words):
    (line,) = generate(content)
    assert re.search(words, line)
    assert not (tmp_path / "clraw").exists()


def test_an_array_after_two_counts_is_not_guessed(generate):
    command = command_xml("cl_uint num_rows", "cl_uint num_columns", "const cl_uint* matrix")
    (error,) = generate("", registry=small_with(commands=command))
    assert "parameter matrix: nothing says" in error


def test_a_file_that_cannot_be_read_is_named(generate):
    (line,) = generate(more=["--annotations", "absent.toml"])
    assert "cannot read absent.toml: No such file" in line
    (line,) = generate(GOOD.encode("utf-16"))
    assert line.endswith("mine.toml is not UTF-8, as TOML must be; save it as UTF-8")


def test_a_mark_and_windows_line_ends_change_nothing(generate):
    assert generate(GOOD) == []
    assert generate(GOOD.replace("\n", "\r\n").encode("utf-8-sig"), more=["--check"]) == []


def test_a_later_file_wins_and_a_new_role_drops_the_old_keys(generate, tmp_path):
    later = """
        [commands."cl*w"]
        data = { size = "max(rows, sizeof(cl_label) + sizeof(cl_uint2))" }
        steps = { role = "memory", size = 2 }
    """
    assert generate(GOOD, later) == []
    calls = """
        for data, steps in ((24, 2), (23, 2), (24, 1)):
            call(cl.cl_widget(8), 1, bytearray(data), bytes(steps))
    """
    assert output_of(STAND_IN, calls, cwd=tmp_path).splitlines() == [
        "0",
        "clNew: data has 23 bytes, but the call needs 24 (CL_INVALID_VALUE)",
        "clNew: steps has 1 bytes, but the call needs 2 (CL_INVALID_VALUE)",
    ]


@pytest.mark.parametrize("end", ["", " {}"])
def test_what_a_rule_says_stays_text(generate, tmp_path, end):
    says = 'over {rows}, or {1 + 1}: "déjà vu" \\n \U0001f600 ' * 4
    assert generate(rule(says=f"'''{says}{end}'''")) == []
    call = "call(cl.cl_widget(8), 9, bytearray(36), [0] * 9)"
    printed = output_of(STAND_IN, call, cwd=tmp_path, env={"PYTHONUTF8": "1"})
    assert printed == f"clNew: {says}{end.format(True)} (CL_INVALID_VALUE)"


def test_the_other_sections_reach_the_bindings(generate, tmp_path):
    registry = small_with(commands=command_xml("Gadget gadget", "Undeclared other", "cl_widget w"))
    content = """
        foreign = { Gadget = "unsigned char", Undeclared = "void*" }
        queries.clGetDeviceInfo.int = ["CL_DEVICE_NAME"]
        handles.cl_widget.invalid = "CL_INVALID_OPERATION"
        sublist_ends.CL_LABEL_SIZE = "CL_DEVICE_TYPE_ALL"
        also_in.clNew = ["cl_other"]
        signature_changes.cl_test_widgets.clNew = ["0.9.0"]
    """
    assert generate(content, registry=registry) == []
    code = """
        from clraw._runtime.handles import ExtensionHandle
        from clraw.generated import entry_points, query_types, tables
        call(255, None, None)
        entry = entry_points.ENTRY_POINTS["clNew"]
        print(cl.sizeof(cl.Gadget), issubclass(cl.cl_widget, ExtensionHandle), tables.SUBLIST_ENDS)
        print(query_types.clGetDeviceInfo[cl.CL_DEVICE_NAME].size, entry.extensions, entry.since)
    """
    assert output_of(STAND_IN, code, cwd=tmp_path).splitlines() == [
        "clNew: w is None (CL_INVALID_OPERATION)",
        "1 True {8: 4294967295}",
        "4 ('cl_test_widgets', 'cl_other') (0, 9, 0)",
    ]


def test_an_input_array_of_a_declared_length_needs_no_annotation(generate, tmp_path):
    assert generate(registry=small_with(commands=command_xml("const size_t shape[2]"))) == []
    printed = output_of(STAND_IN, "call([1, 2]); call([1])", cwd=tmp_path)
    assert printed.splitlines() == ["0", "clNew: len(shape) is 1, not 2 (CL_INVALID_VALUE)"]


@pytest.mark.parametrize("member", ["cl_float4 one", "cl_float4 two[2]", "cl_float4* many"])
def test_a_struct_that_cffi_would_misalign_is_refused(generate, member):
    struct = f'<type category="struct" name="cl_paint"><member>{member}</member></type>'
    (line,) = generate(registry=small_with(types=struct))
    assert "cannot be bound" in line


def test_the_manuals_example_generates(generate, registry_path, tmp_path):
    page = (ROOT / "docs/regenerating.md").read_text("utf-8")
    command, extension = re.findall(r"```xml\n(.*?)```", page, re.DOTALL)[0].split("\n\n")
    registry = registry_path.read_text("utf-8").replace("</commands>", f"{command}</commands>")
    registry = registry.replace("</extensions>", f"{extension}</extensions>")
    assert generate(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0], registry=registry) == []
    assert "clraw/generated/extensions/cl_acme_blur.py" in output.read_tree(tmp_path)


@pytest.mark.parametrize("package", ["jinja2", "lxml"])
def test_a_missing_package_is_named(package):
    code = f"import sys; sys.modules[{package!r}] = None; import codegen.__main__"
    result = run("-c", code, "diff", "old.xml", "new.xml")
    expected = f'clraw-codegen: {package} is missing; pip install "clraw[codegen]"\n'
    assert (result.returncode, result.stderr) == (2, expected)
