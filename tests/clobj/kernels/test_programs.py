"""Making, building and linking programs."""

import dataclasses
import pickle
import shutil
import subprocess
import threading
import warnings
import weakref
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest

import clobj
from clobj._base.wrapper import unwrap

from ...drivers import IS_WINDOWS, cannot_run, needs_package
from ..support import build, where_supported

GOOD = "kernel void k(global int *out) { out[0] = 7; }"
USES_N = "kernel void k(global int *out) { out[0] = N; }"
CALLS_F = "int f(void); kernel void k(global int *out) { out[0] = f(); }"
BAD = "kernel void k(global int *out) {\n\n    out[0] = missing;\n}"


def result_of(queue, program):
    out = clobj.zeros(queue, 1, np.int32)
    program["k"](queue, 1, out)
    return out.numpy()[0]


def build_error(context, source, *options, **more):
    with pytest.raises(clobj.BuildError) as caught:
        build(context, source, *options, **more)
    return caught.value


def test_a_build_error_shows_the_line_and_has_each_devices_log(queue):
    error = build_error(queue.context, BAD)
    assert "<source>:3:14:" in str(error)
    assert "out[0] = missing;" in str(error).partition("<source>:3:14:")[2].splitlines()[1]
    assert "missing" in error.logs[queue.device]
    twin = pickle.loads(pickle.dumps(error))
    assert (str(twin), twin.logs) == (str(error), {queue.device.name: error.logs[queue.device]})


def test_an_error_names_the_users_own_file(context, tmp_path):
    folder = tmp_path / "my kernels é"
    folder.mkdir()
    (folder / "bad.cl").write_text(BAD)
    (folder / "outer.cl").write_text('// first\n#include "bad.cl"\n')
    for source in (folder / "bad.cl", ["// a\n// b\n", folder / "bad.cl", ""], folder / "outer.cl"):
        message = str(build_error(context, source))
        assert f"{folder / 'bad.cl'}:3:14:" in message
        assert "out[0] = missing;" in message
    assert "<source 1>:3:14:" in str(build_error(context, ["\n\n", BAD]))


def test_a_long_log_is_whole(queue):
    source = "".join(f"#warning w{number}{'x' * 500}\n" for number in range(300))
    logs = [build_error(queue.context, source + BAD).logs]
    if not unwrap(queue.context).quirks.logs_only_failures:
        with pytest.warns(clobj.BuildWarning, match="w299x"):
            logs.append(build(queue.context, source + "kernel void loud(int a) {}").build_logs)
    for log in logs:
        assert all(f"w{number}x" in log[queue.device] for number in range(300))


def test_warnings_point_at_the_caller_and_routine_chatter_is_none(context):
    if unwrap(context).quirks.logs_only_failures:
        cannot_run("the driver keeps no log of a build that succeeds")
    with pytest.warns(clobj.BuildWarning, match="<source>:2:.*careful") as caught:
        clobj.Program(context, "\n#warning careful\nkernel void warned(int a) {}").build()
    assert [Path(warning.filename).name for warning in caught] == ["test_programs.py"]
    with warnings.catch_warnings(action="error"):
        build(context, GOOD)


def test_one_silent_build_does_not_silence_the_next(context):
    if unwrap(context).quirks.logs_only_failures:
        cannot_run("the driver keeps no log of a build that succeeds")
    build(context, "#warning hushed\nkernel void hushed(int a) {}", "-w")
    with pytest.warns(clobj.BuildWarning, match="heard"):
        build(context, "#warning heard\nkernel void heard(int a) {}")


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
    ],
    ids=["BOM", "UTF-16", "UTF-16 without BOM", "Latin-1", "CRLF", "CR"],
)
def test_a_file_builds_however_it_was_saved(queue, tmp_path, encode):
    path = tmp_path / "k.cl"
    path.write_bytes(encode(f"// café\n{GOOD}"))
    assert result_of(queue, build(queue.context, path)) == 7
    path.write_bytes(encode(f"// café\n{BAD}"))
    assert "k.cl:4:14:" in str(build_error(queue.context, path))


def test_wrong_sources(context, tmp_path):
    with pytest.raises(ValueError, match="NUL on line 2"):
        clobj.Program(context, "\n\0" + GOOD)
    with pytest.raises(FileNotFoundError):
        clobj.Program(context, tmp_path / "absent.cl")
    with pytest.raises(TypeError, match="not bytes"):
        clobj.Program(context, GOOD.encode())
    assert "pathlib.Path" in str(build_error(context, "kernels.cl"))


@pytest.mark.parametrize(
    ("options", "defines"),
    [
        ("-DN=7 -cl-fast-relaxed-math", None),
        ('-D "N=(3 + 4)"', None),
        (["-D", "N=7"], None),
        (["-D N=14 / 2"], None),
        ((), {"N": "sizeof(unsigned int) + M(3)", "M(x)": "x"}),
        ((), {"N": "(T + 6)", "T": np.True_, "UNUSED": None}),
        ((), {"N": "sizeof(S)", "S": '"ab cde"'}),
    ],
)
def test_options_and_defines(queue, options, defines):
    assert result_of(queue, build(queue.context, USES_N, options, defines=defines)) == 7


@pytest.mark.parametrize("options", ["stray", "-nonsense", "-D", '-DN="7', ['-DS="'], "-D1=2"])
def test_bad_options_are_a_build_error(context, options):
    build_error(context, GOOD, options)


@pytest.mark.parametrize(
    "name", ["plain", "with space", "quo'te é" if IS_WINDOWS else 'quo\'te "é"']
)
def test_an_include_folder_may_have_any_name(queue, tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "n.h").write_text("#define N 7\n")
    source = f'#include "n.h"\n{USES_N}'
    for how in ({"include_dirs": [tmp_path / name]}, {"options": ["-I", str(tmp_path / name)]}):
        assert result_of(queue, build(queue.context, source, **how)) == 7


def test_a_program_is_built_once(queue):
    program = clobj.Program(queue.context, GOOD)
    with pytest.raises(ValueError, match="not been built"):
        program["k"]
    assert program.build() is program
    for again in (program.build, program.compile):
        with pytest.raises(ValueError, match="built once"):
            again()
    assert result_of(queue, program) == 7


def test_an_empty_source_has_no_kernels(context):
    with pytest.raises(KeyError, match="there are: none"):
        build(context, "")["k"]


def test_kernels_by_name(queue):
    program = build(queue.context, GOOD + "kernel void build() {} kernel void source(int a) {}")
    assert program.k is program["k"]
    assert program["build"](queue, 1).wait() is None
    assert [str(parameter) for parameter in program["source"].parameters] == ["int a"]
    assert program.source.startswith(GOOD)
    assert "build" in program
    with pytest.raises(KeyError, match="there are: .*build"):
        program["other"]
    assert not hasattr(program, "other")


def test_a_kernel_is_kept_until_it_or_its_program_is_released(queue):
    program = build(queue.context, GOOD)
    first = program.k
    assert vars(program)["k"] is first  # so the next use runs no Python
    first.release()
    second = program["k"]
    first.release()
    assert (program.k is second, second.released) == (True, False)
    with pytest.raises(TypeError, match="a kernel's name"):
        program[["k"]]
    program.release()
    for use in (lambda: program.k, lambda: program["k"]):
        with pytest.raises(clobj.ReleasedError):
            use()
    assert result_of(queue, {"k": second}) == 7
    dropped = build(queue.context, GOOD)
    kernel, alive = dropped.k, weakref.ref(dropped)
    del dropped
    assert (alive(), kernel.release()) == (None, None)


def test_a_parameter_is_a_frozen_dataclass():
    parameter = clobj.Parameter("x", "int*", address_space="global")
    assert dataclasses.astuple(parameter) == ("x", "int*", "global", None, False, False)
    assert dataclasses.fields(parameter)[-1].default is False
    assert str(dataclasses.replace(parameter, const=True)) == "global const int* x"
    assert {parameter, pickle.loads(pickle.dumps(parameter))} == {parameter}
    assert parameter not in (dataclasses.astuple(parameter), clobj.Parameter("y", "int*", "global"))
    assert repr(parameter).startswith("Parameter(name='x', type='int*', ")
    with pytest.raises(dataclasses.FrozenInstanceError):
        parameter.name = "y"
    noted = dataclasses.make_dataclass(
        "N", [("note", str, "")], bases=(clobj.Parameter,), frozen=True
    )
    assert noted("x", "int", "private", note="n").note == "n"


def test_compile_with_headers_and_link_a_library(queue):
    context = queue.context
    part = clobj.Program(context, '#include "sub/n.h"\nint f(void) { return N; }')
    library = clobj.link(context, [part.compile(headers={"sub/n.h": "#define N 7"})], library=True)
    main = clobj.Program(context, CALLS_F).compile()
    for unlinked in (library, main):
        with pytest.raises(ValueError, match="link it"):
            unlinked["k"]
    program = clobj.link(context, [main, library])
    assert result_of(queue, program) == 7
    assert [str(parameter) for parameter in program.k.parameters] == ["global int* out"]
    with pytest.raises(ValueError, match="cannot be linked"):
        clobj.link(context, [program])


def test_an_error_in_a_named_header_shows_its_line(context):
    with pytest.raises(clobj.BuildError, match=r"(?s)bad.h:3:14:.*out\[0\] = missing"):
        clobj.Program(context, '#include "bad.h"').compile(headers={"bad.h": BAD})


def test_a_missing_function_is_a_build_error_on_every_driver(queue):
    with pytest.raises(clobj.BuildError, match=r"did not build(.|\n)*(\bf\b|not defined)"):
        build(queue.context, CALLS_F)
    with pytest.raises(clobj.BuildError, match=r"did not link(.|\n)*(\bf\b|not defined)") as caught:
        clobj.link(queue.context, clobj.Program(queue.context, CALLS_F).compile())
    assert list(caught.value.logs) == [queue.device]


def test_building_in_the_background(queue):
    context, seen = queue.context, SimpleQueue()

    def note(program):
        seen.put((program, threading.current_thread().name))

    good = clobj.Program(context, GOOD).build(callback=note)
    assert seen.get(timeout=60) == (good, "clobj-dispatcher")
    bad = clobj.Program(context, BAD).build(callback=note)
    assert seen.get(timeout=60)[0] is bad
    for use in (bad.wait, lambda: bad["k"], lambda: bad.k):
        with pytest.raises(clobj.BuildError, match="missing"):
            use()
    assert "missing" in bad.build_logs[queue.device]

    parts = [
        clobj.Program(context, text).compile(background=True)
        for text in (CALLS_F, "int f(void) { return 7; }")
    ]
    linked = clobj.link(context, parts, callback=note)
    assert result_of(queue, linked) == result_of(queue, good) == 7
    assert seen.get(timeout=60)[0] is linked
    with pytest.raises(clobj.BuildError):
        clobj.link(context, parts[:1], background=True).wait(timeout=60)


def test_a_binary_round_trip(queue):
    binaries = build(queue.context, GOOD).binaries
    assert result_of(queue, clobj.Program.from_binaries(queue.context, binaries).build()) == 7
    with pytest.raises(ValueError, match="2 binaries for 1 devices"):
        clobj.Program.from_binaries(queue.context, binaries * 2)
    with pytest.raises(ValueError, match="empty"):
        clobj.Program.from_binaries(queue.context, b"")


SPIRV = """
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
%void = OpTypeVoid
%int = OpTypeInt 32 0
%pointer = OpTypePointer CrossWorkgroup %int
%type = OpTypeFunction %void %pointer
%seven = OpConstant %int 7
%k = OpFunction %void None %type
%out = OpFunctionParameter %pointer
%entry = OpLabel
OpStore %out %seven
OpReturn
OpFunctionEnd
"""


def test_spir_v(queue, tmp_path):
    if not shutil.which("spirv-as"):
        needs_package("spirv-as", "spirv-tools")
    module = tmp_path / "k.spv"
    command = ["spirv-as", "--target-env", "spv1.0", "-o", module, "-"]
    subprocess.run(command, input=SPIRV, text=True, check=True)
    program = where_supported(clobj.Program.from_il, queue.context, module).build()
    assert result_of(queue, program) == 7


def test_built_in_kernels(queue):
    with pytest.raises(ValueError, match="the built-in kernels are"):
        clobj.Program.from_builtin_kernels(queue.context, "absent")
    if "pocl.add.i8" not in queue.device.built_in_kernels:
        cannot_run("the device has no built-in kernel that the tests know")
    try:
        program = clobj.Program.from_builtin_kernels(queue.context, ["pocl.add.i8"])
    except clobj.BuildError:
        cannot_run("this PoCL was packaged without the source of its built-in kernels")
    a, out = clobj.array(queue, np.int8([1, 2])), clobj.zeros(queue, 2, np.int8)
    program["pocl.add.i8"](queue, 2, a, a, out)
    assert out.numpy().tolist() == [2, 4]
