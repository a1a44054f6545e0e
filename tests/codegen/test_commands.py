"""A command that the annotations have never heard of."""

import ast
import re
import tomllib
from dataclasses import replace

import pytest

from codegen.cli import main
from codegen.errors import GeneratorError
from codegen.facts import Rule, load_facts

from ..drivers import output_of
from .registries import command_xml, render, small_with

MODULE = "extensions/cl_test_widgets.py"
CONVENTIONAL = command_xml(
    "cl_widget widget",
    "cl_uint type",
    "cl_float lambda",
    "const char* len",
    "Gadget* gadget",
    "const cl_label* label",
    "cl_uint num_parts",
    "const cl_widget* parts",
    "const size_t* weights",
    "size_t blob_size",
    "void* blob",
    "void (CL_CALLBACK* pfn_notify)(cl_widget widget, cl_int status, void* user_data)",
    "void* user_data",
    "cl_uint num_events_in_wait_list",
    "const cl_event* event_wait_list",
    "cl_event* event",
    "cl_int* errcode_ret",
    result="cl_widget",
)


def generate(tmp_path, text):
    (tmp_path / "cl.xml").write_text(text)
    assert main(["--registry", str(tmp_path / "cl.xml"), "--out", str(tmp_path)]) == 0


def test_a_conventional_command_binds_with_its_checks(tmp_path):
    generate(tmp_path, small_with(commands=CONVENTIONAL))
    code = """
        import clraw as cl
        from clraw._runtime import dispatch, library
        from clraw._runtime.c import ffi

        @ffi.callback("clNew_fn")
        def driver(widget, type, scale, text, gadget, label, count, parts, weights, size, blob,
                   notify, key, waits, wait_list, event, errcode):
            print(widget, type, scale, ffi.string(text), parts[0], weights[0])
            ffi.memmove(blob, ffi.cast("cl_label*", label).text, 2)
            notify(widget, -4, key)
            event[0] = 64
            return 32

        library._chosen = dispatch.Dispatcher()
        library._chosen.functions["clNew"] = driver
        event, code = cl.Ref(), cl.Ref()
        valid = dict(
            widget=cl.cl_widget(8), type=1, lambda_=0.5, len="abc", gadget=16,
            label=cl.cl_label("hi"), num_parts=1, parts=[cl.cl_widget(24)], weights=[7],
            blob_size=2, blob=bytearray(2), pfn_notify=print, user_data="mine",
            num_events_in_wait_list=0, event_wait_list=None, event=event, errcode_ret=code,
        )
        print(cl.clNew(**valid), event.value, valid["blob"].decode())
        for change in (
            {"widget": None}, {"parts": [None]}, {"weights": [1, 2]}, {"blob": bytearray(1)},
            {"blob": bytes(2)}, {"pfn_notify": None}, {"event_wait_list": []},
        ):
            assert cl.clNew(**valid | change) is None
            print(code.value, end=" ")
    """
    assert output_of(code, cwd=tmp_path).splitlines() == [
        "8 1 0.5 b'abc' 24 7",
        "cl_widget(0x8) -4 mine",
        "cl_widget(0x20) cl_event(0x40) hi",
        "-7000 -7000 -30 -30 -30 -30 -57",
    ]


def test_a_new_command_is_traced_with_no_edit(tmp_path):
    new = command_xml(
        "cl_widget widget", "const char* text", "cl_uint num_sizes", "const size_t* sizes"
    )
    generate(tmp_path, small_with(commands=new))
    code = """
        import clraw as cl
        from clraw._runtime import dispatch, library
        from clraw._runtime.c import ffi

        cl.loading_report()
        library._chosen = dispatch.Dispatcher()
        library._chosen.functions["clNew"] = ffi.callback("clNew_fn", lambda *_: -30)
        cl.clNew(cl.cl_widget(8), "a", 2, [3, 4])
    """
    env = {"CLRAW_TRACE": tmp_path / "trace", "CLRAW_LIBRARY": "/absent.so"}
    output_of(code, cwd=tmp_path, env=env)
    start, end = (tmp_path / "trace").read_text().splitlines()[-2:]
    assert start.endswith("clNew(widget=cl_widget(0x8), text='a', num_sizes=2, sizes=[3, 4])")
    assert "clNew -> CL_INVALID_VALUE in " in end


def test_the_small_registry_gives_a_package_that_talks_to_a_driver(tmp_path, device):
    generate(tmp_path, small_with(commands=command_xml("cl_device_id device")))
    code = """
        import clraw as cl
        assert not hasattr(cl, "clFinish")
        platforms, name = [None] * 16, cl.Ref()
        cl.clGetPlatformIDs(16, platforms, None)
        for platform in filter(None, platforms):
            devices = [None]
            if cl.clGetDeviceIDs(platform, cl.CL_DEVICE_TYPE_ALL, 1, devices, None) == 0:
                cl.clGetDeviceInfo(devices[0], cl.CL_DEVICE_NAME, 999, name, None)
                assert cl.clNew(devices[0]) == cl.CL_INVALID_OPERATION
                print(name.value, cl.last_refusal())
    """
    printed = output_of(code, cwd=tmp_path)
    assert device.name in printed
    assert "lacks cl_test_widgets" in printed


@pytest.mark.parametrize(
    "parameters",
    [
        ["cl_uint amount", "void* thing"],
        ["cl_uint amount", "const cl_uint* thing"],
        ["cl_uint amount", "cl_uint* things"],
        ["cl_uint num_things", "cl_widget* thing"],
        ["cl_uint num_parts", "const cl_widget* parts", "cl_int* thing"],
        ["cl_uint amount", "const void** thing"],
        ["size_t thing_size", "cl_uint* thing"],
        ["size_t length", "const char* thing"],
        ["cl_uint num_parts", "const cl_widget* parts", "const cl_label* thing"],
    ],
    ids=", ".join,
)
def test_an_unsettled_pointer_stops_generation_with_a_line_that_settles_it(parameters):
    text, name = small_with(commands=command_xml(*parameters)), parameters[-1].split()[-1]
    with pytest.raises(GeneratorError, match=f"clNew, parameter {name}: .*pointers.toml") as caught:
        render(text)
    line = str(caught.value).partition("add a line like: ")[2]
    section = tomllib.loads(re.sub("<.*>", parameters[0].split()[-1], line))
    assert (
        "def clNew(" in render(text, replace(load_facts(), by_command={"clNew": section}))[MODULE]
    )


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (command_xml("Gadget gadget"), "types.toml"),
        (command_xml("cl_absent thing"), "cl_absent"),
        (command_xml("cl_label label"), "by value"),
        (command_xml("cl_uint a", "cl_uint a"), "two parameters"),
        (command_xml("void (*notify)(cl_int code)"), "user_data"),
        (command_xml(result="cl_label"), "returns cl_label"),
        (command_xml(name="CL_SUCCESS"), "taken"),
        (command_xml(name="refuse"), "refuse"),
        (command_xml(name="clGetDeviceIDs"), "twice"),
        ("<command/>", "proto"),
    ],
)
def test_what_cannot_be_bound_is_named(command, words):
    with pytest.raises(GeneratorError, match=words):
        render(small_with(commands=command))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"sise": "4"}, "takes the keys"),
        ({"size": "absent"}, "needs absent"),
        ({"size": "4 +"}, "not an"),
    ],
)
def test_a_wrong_annotation_is_named(keys, words):
    facts = replace(load_facts(), by_command={"clNew": {"thing": {"role": "memory"} | keys}})
    with pytest.raises(GeneratorError, match=words):
        render(small_with(commands=command_xml("void* thing")), facts)


def test_a_rule_outlives_a_missing_bit_but_not_a_missing_value():
    rules = [
        Rule(["clNew"], "flags & (CL_TOP_BIT | CL_ABSENT)", "first"),
        Rule(["clNew"], "flags != CL_ABSENT", "second"),
    ]
    text = small_with(commands=command_xml("cl_bitfield flags"))
    source = render(text, replace(load_facts(), rules=rules))[MODULE]
    assert "if flags & (CL_TOP_BIT | 0):" in source
    assert "second" not in source


@pytest.mark.parametrize(
    ("revision", "expected"), [("0.9.4", "before=(0, 9, 5)"), ("0.9.5", "since=(0, 9, 5)")]
)
def test_a_signature_is_tied_to_the_revisions_that_have_it(revision, expected):
    text = small_with(commands=command_xml("cl_widget w")).replace('"1.0.0"', f'"{revision}"')
    facts = replace(load_facts(), signature_changes={"cl_test_widgets": {"clNew": ["0.9.5"]}})
    assert f'("cl_test_widgets",), {expected})' in render(text, facts)["entry_points.py"]


def test_unusual_but_conventional_forms_bind(tmp_path):
    structs = "".join(
        f'<type category="struct" name="{name}"><member>{member} inner</member></type>'
        for name, member in (("cl_outer", "cl_later"), ("cl_later", "cl_int"))
    )
    notify = "void (*notify)(cl_int code, void* user_data)"
    command = command_xml("size_t size", "void* host_ptr", notify, "void* user_data", result="void")
    generate(tmp_path, small_with(types=structs, commands=command))
    code = """
        import clraw as cl
        from clraw._runtime import dispatch, library
        library._chosen = dispatch.Dispatcher()
        library._chosen.functions["clNew"] = lambda size, memory, notify, key: notify(size, key)
        cl.clNew(cl.sizeof(cl.cl_outer), bytearray(4), print, "mine")
    """
    assert output_of(code, cwd=tmp_path) == "4 mine"


def test_another_name_for_a_handle_or_a_struct_is_the_same_class(tmp_path):
    types = "".join(
        f'<type category="define">typedef {old} <name>{new}</name>;</type>'
        for old, new in [("cl_gizmo", "cl_toy"), ("cl_widget", "cl_gizmo"), ("cl_label", "cl_tag")]
    )
    types += '<type category="struct" name="cl_box"><member>cl_tag tag</member></type>'
    notify = "void (*notify)(cl_toy toy, void* user_data)"
    command = command_xml(
        "cl_toy toy", "const cl_tag* tag", notify, "void* user_data", result="cl_gizmo"
    )
    generate(tmp_path, small_with(types=types, commands=command))
    code = """
        import clraw as cl
        from clraw._runtime import dispatch, library
        library._chosen = dispatch.Dispatcher()
        library._chosen.functions["clNew"] = lambda toy, tag, notify, key: notify(toy, key) or 16
        print(cl.clNew(cl.cl_toy(8), cl.cl_box(cl.cl_tag("hi")).tag, print, "mine"))
        print(cl.cl_toy is cl.cl_gizmo is cl.cl_widget, cl.cl_tag is cl.cl_label)
    """
    lines = output_of(code, cwd=tmp_path).splitlines()
    assert lines == ["cl_widget(0x8) mine", "cl_widget(0x10)", "True True"]


@pytest.mark.parametrize(("result", "value"), [("size_t", 2**32 - 1), ("cl_float", 0.5)])
def test_a_command_that_returns_a_number_gives_none_for_a_refusal(tmp_path, result, value):
    generate(tmp_path, small_with(commands=command_xml("cl_widget widget", result=result)))
    code = f"""
        import clraw as cl
        from clraw._runtime import dispatch, library
        from clraw._runtime.c import ffi
        library._chosen = dispatch.Dispatcher()
        library._chosen.functions["clNew"] = ffi.callback("clNew_fn", lambda widget: {value})
        print(cl.clNew(cl.cl_widget(8)), cl.clNew(None), cl.last_refusal())
    """
    expected = f"{value} None clNew: widget is None (CL_INVALID_WIDGET)"
    assert output_of(code, cwd=tmp_path) == expected


PAYLOAD = "x&quot;&quot;&quot;&#10;injected()&#10;#"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A small registry", f"Copyright 2020 {PAYLOAD} The Khronos Group Inc."),
        ('name="Others "', f'name="{PAYLOAD}"'),
        ("<require>", f'<require comment="{PAYLOAD}">'),
        ("<command>", f'<command suffix="{PAYLOAD}" comment="{PAYLOAD}">'),
        ('name="cl_test_widgets"', f'name="../cl_{PAYLOAD}"'),
        ('revision="1.0.0"', f'revision="{PAYLOAD}"'),
        ('name="CL_TOP_BIT"', f'name="CL_{PAYLOAD}"'),
        ('value="-7000"', 'value="injected()"'),
        ("cl_uint num_entries", f"cl_uint {PAYLOAD}"),
        ("<name>text</name>", f"<name>{PAYLOAD}</name>"),
        ("(lambda) &lt;&lt; 1", "injected(lambda)"),
    ],
)
def test_text_from_the_xml_never_becomes_code(old, new):
    text = small_with(commands=command_xml("cl_widget widget"))
    assert old in text
    try:
        outcome = render(text.replace(old, new))
    except GeneratorError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "\n" not in outcome
    else:
        nodes = [node for source in outcome.values() for node in ast.walk(ast.parse(source))]
        assert "injected" not in {node.id for node in nodes if isinstance(node, ast.Name)}
