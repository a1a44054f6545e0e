"""Code and pickles from earlier releases go on working. releases/record.py records a release."""

import inspect
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import clobj
import clraw

from ..drivers import output_of
from .releases.record import NEUTRAL_FOLDER, SCALE, clobj_names

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("releases/*/clobj.txt"))
Parameter = inspect.Parameter


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def recorded_names(release):
    lines = (
        line.partition("(") for line in (release / "clobj.txt").read_text("utf-8").splitlines()
    )
    return {name: bracket + rest for name, bracket, rest in lines}


def parsed(parameters):
    return list(inspect.signature(eval(f"lambda {parameters[1:-1]}: None")).parameters.values())


def is_compatible(old_text, new_text):
    """Whether every call that suits the old parameters means the same with the new."""
    if not (old_text and new_text):
        return old_text == new_text
    new, kept = parsed(new_text), []
    for index, old in enumerate(parsed(old_text)):
        if old.kind == Parameter.KEYWORD_ONLY:
            found = [each for each in new if each.name == old.name]
        elif old.kind == Parameter.VAR_KEYWORD:
            found = new[-1:]
        else:
            found = new[index : index + 1]
        if not (found and stands_for(old, found[0])):
            return False
        kept += found
    return all(is_variadic(p) or p.default is not p.empty for p in new if p not in kept)


def is_variadic(parameter):
    return parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def stands_for(old, new):
    if is_variadic(old):
        return new.kind == old.kind
    return (
        new.kind in (old.kind, Parameter.POSITIONAL_OR_KEYWORD)
        and (new.name == old.name or old.kind == Parameter.POSITIONAL_ONLY)
        and (old.default is old.empty or repr(new.default) == repr(old.default))
    )


def test_a_release_is_recorded():
    assert "4477e28" in [path.name for path in RELEASES]


def test_every_name_of_clobj_is_still_there(release):
    assert recorded_names(release).keys() - clobj_names().keys() == set()


def test_every_name_of_clraw_is_still_there(release):
    assert set((release / "clraw.txt").read_text("utf-8").split()) - set(clraw.__all__) == set()


def test_every_call_still_means_the_same(release):
    now = clobj_names()
    changed = [
        f"{name}{old} is now {name}{now[name]}"
        for name, old in recorded_names(release).items()
        if name in now and not is_compatible(old, now[name])
    ]
    assert changed == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(a, b=1)", "(a, b=1, c=2, *, d=3)", True),
        ("(a, *, b)", "(a, b=1)", True),
        ("(a, /, *rest, **more)", "(x, *others, b=1, **named)", True),
        ("(a, b)", "(b, a)", False),
        ("(a, b=1)", "(a)", False),
        ("(a, b=1)", "(a, b)", False),
        ("(a, b=1)", "(a, b=2)", False),
        ("(a, b=1)", "(a, *, b=1)", False),
        ("(a)", "(a, /)", False),
        ("(a)", "(a, *, b)", False),
        ("(*, a=1)", "(*, b=1)", False),
        ("(a, *rest)", "(a, b=1, *rest)", False),
        ("", "(self)", False),
    ],
)
def test_what_counts_as_compatible(old, new, expected):
    assert is_compatible(old, new) is expected


def test_a_program_has_gained_no_attribute(release, context):
    """A new one would hide a user's kernel of that name."""
    program = clobj.Program(context, SCALE).build("-DFACTOR=1")
    names = {f"Program.{name}" for name in dir(program) if not name.startswith("_")}
    assert names - recorded_names(release).keys() == set()


def load(release, name):
    return pickle.loads((release / f"{name}.pickle").read_bytes())


def scaled(kernel, queue):
    data = clobj.array(queue, [1, 2], np.int32)
    kernel(queue, 2, data, 10)
    return data.numpy().tolist()


@pytest.mark.parametrize(("name", "strides"), [("array_c", (12, 4)), ("array_fortran", (4, 8))])
def test_an_array_keeps_its_values_and_order(release, queue, name, strides):
    array = load(release, name)
    assert (type(array), array.dtype, array.strides) == (clobj.Array, np.int32, strides)
    assert array.numpy(queue=queue).tolist() == [[0, 1, 2], [3, 4, 5]]


def test_an_array_can_be_launched_on(release, queue):
    array = load(release, "array_c")
    load(release, "kernel_plain")(queue, 6, array, 7)
    assert array.numpy().tolist() == [[0, 10, 20], [30, 40, 50]]


def test_an_array_of_structs_keeps_its_layout(release, device):
    array = load(release, "array_struct")
    assert array.dtype == clobj.struct("body", [("id", "int"), ("position", "float3")]).dtype
    assert array["id"].numpy().tolist() == [7, 8]
    assert array.numpy()["position"]["z"].tolist() == [0.5, 1.5]


def test_an_array_with_no_dimensions_keeps_its_value(release, device):
    array = load(release, "array_0d")
    assert (array.shape, array.dtype, float(array)) == ((), np.float32, 2.5)


def test_a_built_program_brings_its_defines_and_its_header(release, queue):
    assert scaled(load(release, "program_built").scale, queue) == [13, 26]


def test_an_unbuilt_program_can_be_built(release, queue):
    program = load(release, "program_unbuilt").build(defines={"FACTOR": 4})
    assert scaled(program.scale, queue) == [14, 28]


def test_a_compiled_program_can_be_linked(release, queue):
    program = clobj.link(queue.context, load(release, "program_compiled"))
    assert scaled(program.scale, queue) == [15, 30]


def test_a_linked_program_runs(release, queue):
    program = load(release, "program_linked")
    assert scaled(program.scale, queue) == [15, 30]


def test_a_kernel_runs(release, queue):
    assert scaled(load(release, "kernel_plain"), queue) == [13, 26]


def test_a_kernel_brings_its_declaration_to_a_driver_that_gives_no_signature(release, device):
    """In a new process, since this one may have built the program, and so know its signatures."""
    code = f"""
        from pathlib import Path
        import clobj
        from tests.clobj.test_releases import load, scaled
        from tests.clobj.releases.record import without_signatures

        with without_signatures():
            kernel = load(Path({str(release)!r}), "kernel_declared")
        print(*kernel.parameters, scaled(kernel, clobj.Queue()), sep="; ")
    """
    assert output_of(code) == "global int* items; int extra; [15, 30]"


def test_a_declared_kernel_runs_on_a_driver_that_gives_the_signature(release, queue):
    assert scaled(load(release, "kernel_declared"), queue) == [15, 30]


def test_the_pickles_hold_no_path_of_the_machine_that_wrote_them(release):
    contents = [path.read_bytes() for path in release.glob("*.pickle")]
    texts = {text for each in contents for _, text, _ in pickletools.genops(each)}
    paths = {text for text in texts if isinstance(text, str) and "/" in text}
    assert paths
    assert [path for path in paths if not path.encode().startswith(NEUTRAL_FOLDER)] == []


def test_new_pickles_name_the_same_functions(queue):
    program = clobj.Program(queue.context, SCALE).build("-DFACTOR=1")
    values = {"array": clobj.zeros(queue, 1, "i4"), "program": program, "kernel": program.scale}
    for kind, value in values.items():
        steps = pickletools.genops(pickle.dumps(value, protocol=0))
        named = [text for code, text, _ in steps if code.name == "GLOBAL" and "clobj" in text]
        assert named == [f"clobj._pickling restore_{kind}"]
