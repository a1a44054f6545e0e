"""The program cache: a hit is as good as a build, and is never stale."""

import os
import pickle
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.calls import query
from clobj._base.wrapper import unwrap
from clobj._compiler.cache.keys import key_of, settings
from clobj._compiler.options import parse
from clobj._compiler.program_state import remake
from clobj._devices.device import DeviceRef
from clobj._kernels.program import new_program
from clobj.generated.tokens import TOKENS

from ...drivers import cannot_run, not_on_windows, output_of, run
from ..kernels.test_programs import GOOD, USES_N, result_of
from ..support import build, parts_of

RICH = """
#warning careful
typedef float real;
typedef struct { int id; float4 place; } body;
struct opaque;
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(global int *out) { out[0] = 7; }
kernel void typed(real a, global real *x, constant body *b, local int *l, read_only image2d_t i) {}
kernel void hidden(global struct opaque *o) {}
kernel void bare() {}
"""
CHILD = f"""
    import numpy as np, clobj
    queue = clobj.Queue()
    out = clobj.zeros(queue, 1, np.int32)
    def main():
        clobj.Program(queue.context, {GOOD!r}).build().k(queue, 1, out)
        print(out.numpy()[0])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CLOBJ_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "programs"


@pytest.fixture
def compiled(monkeypatch):
    """The sources that the driver has been asked to compile."""
    sources, real = [], cl.clBuildProgram

    def clBuildProgram(program, *rest):
        source = query(cl.clGetProgramInfo, program, cl.CL_PROGRAM_SOURCE)
        code = real(program, *rest)
        if source.strip() and code == cl.CL_SUCCESS:
            sources.append(source)
        return code

    monkeypatch.setattr(cl, "clBuildProgram", clBuildProgram)
    return sources


@pytest.fixture
def keeping(queue):
    """A queue on a driver whose binaries are kept."""
    if not unwrap(queue.context).quirks.binaries_worth_keeping:
        cannot_run("this driver's binaries are not cached")
    return queue


def result(queue, source, *options, **more):
    return result_of(queue, build(queue.context, source, *options, **more))


def answers(owner, **subject):
    found = {}
    for token, (name, *_) in TOKENS[type(owner).__name__].items():
        if "SUB_GROUP" not in name and name not in ("CL_KERNEL_PROGRAM", "CL_PROGRAM_IL"):
            try:
                found[name] = owner.info(token, **subject)
            except clobj.CLError:
                found[name] = "refused"
    return found


def portrait(context):
    with pytest.warns(clobj.BuildWarning, match="<source>:2:.*careful") as caught:
        program = clobj.Program(context, RICH).build("-cl-mad-enable")
    found = [[(str(w.message), w.filename) for w in caught], program.build_logs, answers(program)]
    for name in ("k", "typed", "hidden", "bare"):
        kernel = program[name]
        found += [kernel.parameters, answers(kernel, subject=0), answers(kernel, subject=4)]
    adopted = clobj.Program.from_int_ptr(program.int_ptr)
    assert (adopted, hash(adopted)) == (program, hash(program))
    assert program.k.program == program
    found += [adopted.source, adopted.build_logs, adopted["k"].parameters]
    return [
        *found,
        clobj.Kernel.from_int_ptr(program.k.int_ptr).parameters,
        unwrap(program).types,
    ]


def test_a_hit_answers_as_the_build_did_and_compiles_nothing(keeping, compiled):
    if unwrap(keeping.context).quirks.logs_only_failures:
        cannot_run("the driver gives no warnings")
    built = portrait(keeping.context)
    assert compiled
    compiled.clear()
    assert portrait(keeping.context) == built
    assert compiled == []


def test_types_are_asked_about_once_on_every_driver(queue, compiled):
    source = "typedef __typeof__(1) whole; kernel void k(global whole *out) { out[0] = 7; }"
    for _ in range(2):
        program = build(queue.context, source)
        assert result_of(queue, program) == 7
        with pytest.raises(TypeError, match="int32"):
            program.k(queue, 1, clobj.zeros(queue, 1, np.float32))
    assert sum("clobj_probe" in text for text in compiled) == 1


def test_no_binary_is_asked_for_where_that_does_not_pay(queue, folder):
    assert result(queue, GOOD) == 7
    is_kept = queue.device.platform.name not in ("Portable Computing Language", "Oclgrind")
    assert len(list(folder.glob("*.program"))) == is_kept


@pytest.mark.parametrize("identity", [hash, lambda p: p.int_ptr, lambda p: p.handle])
def test_an_identity_that_was_seen_stays(keeping, identity):
    build(keeping.context, GOOD)
    for is_early in (True, False):
        program = clobj.Program(keeping.context, GOOD)
        before = identity(program if is_early else program.build(background=True))
        assert result_of(keeping, program.build() if is_early else program) == 7
        assert identity(program) == before


def test_background_builds_and_pickles_hit(keeping, compiled, tmp_path):
    (tmp_path / "n.h").write_text("#define N 7\n")
    source, called = f'#include "n.h"\n{USES_N}', threading.Event()
    first = build(keeping.context, source, include_dirs=tmp_path)
    second = build(keeping.context, source, include_dirs=tmp_path, callback=lambda _: called.set())
    assert called.wait(60)
    assert (result_of(keeping, second), len(compiled)) == (7, 1)
    assert pickle.dumps(first) == pickle.dumps(second)
    (tmp_path / "n.h").write_text("#define N 8\n")
    # Two workers get the header of the first time, and only one of them compiles it.
    inner = unwrap(second)
    remade = [remake(inner.context, inner.recipe, inner.build_devices) for _ in "ab"]
    assert [result_of(keeping, new_program(each, keeping.context)) for each in remade] == [7, 7]
    assert len(compiled) == 2


def test_a_hit_leaks_nothing(keeping):
    context = clobj.Context(keeping.device)
    before = context.reference_count
    for _ in range(2):
        with build(context, GOOD) as program:
            assert program.reference_count == 1
    assert context.reference_count == before


def test_several_devices_and_some_of_them(keeping, compiled):
    parts = parts_of(keeping.device)[:2]
    context = clobj.Context(parts)
    programs = [build(context, GOOD, devices=parts[::-1]) for _ in range(2)]
    assert len(compiled) == 1
    assert list(programs[1].build_logs.items()) == list(programs[0].build_logs.items())
    assert programs[1].devices == programs[0].devices
    assert [result_of(clobj.Queue(context, part), programs[1]) for part in parts] == [7, 7]
    one = build(context, GOOD, devices=parts[0])
    assert one.info(cl.CL_PROGRAM_BUILD_STATUS, parts[1]) == cl.CL_BUILD_NONE


@pytest.mark.parametrize("directive", ['#include "{}"', '#define H "{}"\n#include H'])
def test_an_edited_header_is_never_stale(queue, tmp_path, directive):
    header = tmp_path / "n.h"
    for value in (1, 2):
        header.write_text(f"#define N {value}\n")
        os.utime(header, ns=(0, 0))
        assert result(queue, f"{directive.format(header)}\n{USES_N}") == value


@pytest.mark.parametrize(
    "directive",
    [
        '# /* a\n b */ inc\\\nlude /**/ "sub/outer.h"',
        "%:include <sub/../n.h>",
        '#include "{}/n.h"',
    ],
)
def test_any_way_of_naming_a_header_hits_until_it_changes(keeping, compiled, tmp_path, directive):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/outer.h").write_text('#include "../n.h"\n')
    source = f"{directive.format(tmp_path)}\n{USES_N}"
    for value in (1, 2, 1):
        (tmp_path / "n.h").write_text(f"#define N {value}\n")
        assert result(keeping, source, include_dirs=tmp_path) == value
    assert len(compiled) == 2


def test_a_new_file_may_shadow_an_included_one(keeping, compiled, tmp_path, monkeypatch):
    first, second, working = folders = [tmp_path / name for name in "abc"]
    for each in folders:
        each.mkdir()
    monkeypatch.chdir(working)
    source = f'#include "n.h"\n{USES_N}'
    for value, place in enumerate([second, first]):
        (place / "n.h").write_text(f"#define N {value}\n")
        assert result(keeping, source, include_dirs=[first, second]) == value
    (working / "n.h").write_text("#define N 2\n")  # drivers differ on whether this one wins
    build(keeping.context, source, include_dirs=[first, second])
    assert len(compiled) == 3


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_header_edited_during_the_build_is_not_kept(keeping, tmp_path, monkeypatch, is_undone):
    header, real = tmp_path / "n.h", cl.clBuildProgram
    header.write_text("#define N 1\n")

    def edit_and_build(*arguments):
        header.write_text("#define N 2\n")
        code = real(*arguments)
        header.write_text(f"#define N {1 if is_undone else 2}\n")
        return code

    source = f'#include "n.h"\n{USES_N}'
    with monkeypatch.context() as patch:
        patch.setattr(cl, "clBuildProgram", edit_and_build)
        assert result(keeping, source, include_dirs=tmp_path) == 2
    header.write_text("#define N 1\n")
    assert result(keeping, source, include_dirs=tmp_path) == 1


def test_types_from_a_header_edited_after_the_build_are_not_kept(keeping, tmp_path):
    header = tmp_path / "t.h"
    source = f'#include "{header}"\nkernel void k(global T *out) {{ out[0] = 7; }}'
    header.write_text("typedef int T;\n")
    program = build(keeping.context, source)
    header.write_text("typedef float T;\n")
    program["k"]
    header.write_text("typedef int T;\n")
    assert result(keeping, source) == 7


def key(context, source=GOOD, options=()):

    recipe = unwrap(clobj.Program(context, source)).recipe
    words, folders = parse(options)
    recipe = recipe._replace(words=words, folders=folders)
    with recipe.included(again=False) as includes:
        return key_of(unwrap(context), recipe, includes)


def test_the_key_covers_the_source_the_options_and_the_driver(context, monkeypatch):
    keys = [key(context), key(context, GOOD + " ")]
    keys += [key(context, GOOD, each) for each in ("-DA", "-DA=2", "-U A", "-w", "-I/a", "-I/b")]
    for name in (
        *("POCL_WORK_GROUP_METHOD", "OCLGRIND_INST_COUNTS", "CL_CONFIG_USE_FAST_RELAXED_MATH"),
        *("CUDA_FORCE_PTX_JIT", "AMD_OCL_BUILD_OPTIONS_APPEND", "RUSTICL_FEATURES", "IGC_X"),
    ):
        monkeypatch.setenv(name, "-DA")
        keys.append(key(context))
    monkeypatch.setattr(clobj._base.process.state, "environment", {"POCL_AT_THE_START": "1"})
    keys.append(key(context))
    real = DeviceRef.info
    upgraded = lambda self, token: "0" if token == cl.CL_DRIVER_VERSION else real(self, token)  # noqa: E731
    monkeypatch.setattr(DeviceRef, "info", upgraded)
    keys.append(key(context))
    assert None not in keys
    assert len(set(keys)) == len(keys)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    assert key(context) == keys[-1]


@not_on_windows("there a variable's name has no case")
def test_a_variable_that_differs_from_a_drivers_in_case_is_ignored(context, monkeypatch):
    before = key(context)
    monkeypatch.setenv("OVERRIDE_CFLAGS", "-I/opt/x -fPIC")
    monkeypatch.setenv("cuda_flags", "-foo")
    assert key(context) == before is not None


def test_there_is_no_key_in_doubt(context, monkeypatch):
    for options in ("-include n.h", "-g", "-DT=__TIME__", "-Wp,-includen.h", "-save-temps"):
        assert key(context, GOOD, options) is None
    for line in ("#include <absent.h>", "#include H", "char c = __DATE__[0];"):
        assert key(context, f"{line}\n{GOOD}") is None
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-I/elsewhere")
    assert key(context) is None


def test_intels_settings_file_is_found(context):

    if unwrap(context).quirks.settings_file is None or sys.platform != "linux":
        cannot_run("the driver has no settings file that clobj can find")
    assert b"CL_CONFIG_" in settings(*unwrap(context).quirks.settings_file)


def test_a_damaged_entry_is_a_miss_and_is_replaced(keeping, compiled, folder):
    build(keeping.context, GOOD)
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    for count, damaged in enumerate([whole[:-99], whole[:-99] + b"?" + whole[-98:]], 2):
        entry.write_bytes(damaged)
        assert [result(keeping, GOOD), result(keeping, GOOD), len(compiled)] == [7, 7, count]


def test_a_binary_that_the_driver_rejects_is_a_miss(keeping, compiled, monkeypatch):
    def reject(*arguments):
        arguments[-1].value = cl.CL_INVALID_BINARY

    build(keeping.context, GOOD)
    monkeypatch.setattr(cl, "clCreateProgramWithBinary", reject)
    assert (result(keeping, GOOD), len(compiled)) == (7, 2)


def test_a_cache_that_is_off_or_unusable_still_builds(keeping, compiled, folder, monkeypatch):
    monkeypatch.setenv("CLOBJ_CACHE", "0")
    assert result(keeping, GOOD) == 7
    assert not folder.parent.exists()
    monkeypatch.setenv("CLOBJ_CACHE", "1")
    folder.parent.write_text("a file")
    assert [result(keeping, GOOD), len(compiled)] == [7, 2]


@pytest.mark.parametrize(("name", "value"), [("CLOBJ_CACHE", "/tmp"), ("CLOBJ_CACHE_MB", "1G")])
def test_a_bad_variable_is_named_and_loses_nothing(queue, monkeypatch, name, value):
    program = clobj.Program(queue.context, GOOD)
    monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=f"{name} is '{value}'; set it to"):
        program.build()
    monkeypatch.delenv(name)
    assert result_of(queue, program.build()) == 7


def test_a_process_killed_while_it_writes_leaves_a_miss(keeping, compiled, folder):
    die = """
        import os
        def die(temporary, path):
            os.truncate(temporary, os.path.getsize(temporary) // 2)
            os._exit(9)
        os.replace = die
        main()
    """

    assert run("-c", textwrap.dedent(CHILD) + textwrap.dedent(die)).returncode == 9
    (half,) = folder.iterdir()
    os.utime(half, (0, 0))
    assert (result(keeping, GOOD), len(compiled)) == (7, 1)
    assert [path.suffix for path in folder.iterdir()] == [".program"]


def test_eight_processes_race_on_an_empty_cache(keeping, compiled, folder, tmp_path):
    (tmp_path / "ready").mkdir()
    together = f"""
        import os, time
        open(f"{tmp_path.as_posix()}/ready/{{os.getpid()}}", "w").close()
        deadline = time.monotonic() + 60
        while len(os.listdir("{tmp_path.as_posix()}/ready")) < 8 and time.monotonic() < deadline:
            time.sleep(0.01)
        main()
    """
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: output_of(CHILD, together), range(8))) == ["7"] * 8
    assert [path.suffix for path in folder.iterdir()] == [".program"]
    assert (result(keeping, GOOD), compiled) == (7, [])


def test_a_build_imports_nothing_slow(device):
    slow = {"hashlib", "pathlib", "platformdirs", "shlex", "tempfile", "traceback"}
    if sys.platform != "linux":  # there platformdirs has to say where the cache is
        slow -= {"pathlib", "platformdirs", "tempfile"}
    code = f"""
        import sys, numpy, numpy.typing
        loaded = set(sys.modules)
        import clobj
        found = set(sys.modules) - loaded
        context = clobj.Context()
        loaded = set(sys.modules)
        clobj.Program(context, {GOOD!r}).build().k
        print(*(found | set(sys.modules) - loaded))
    """
    assert set(output_of(code).split()) & slow == set()
