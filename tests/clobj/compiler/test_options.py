"""Build options and macros, in the forms that people write them."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import clobj
from clobj._base.wrapper import unwrap
from clobj._compiler.options import parse

from ...drivers import only_on_windows
from ..support import build

BOTH = ("-DA=1", "-DB=1")


def values_of(queue, expressions, *options, dtype="f4", c_type="float", before="", **more):
    """What each expression comes to on the device, from one build."""
    lines = "\n".join(f"out[{i}] = {each};" for i, each in enumerate(expressions))
    source = f"{before}\nkernel void k(global {c_type} *out) {{\n{lines}\n}}"
    out = clobj.zeros(queue, len(expressions), dtype)
    build(queue.context, source, *options, **more).k(queue, 1, out)
    return out.numpy().tolist()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (None, ()),
        (["", " \n", "-w"], ("-w",)),
        (["-w -cl-mad-enable"], ("-w", "-cl-mad-enable")),
        (["-DA=1 -DB=1"], BOTH),
        ([" -D A=1\n\t-D B=1 "], BOTH),
        (["-D", "A=1 -D", "B=1"], BOTH),
        (["-DA=1 \\\n -DB=1"], BOTH),
        ("-DA=1 \\\n  -D B=1\n''", BOTH),
        (b"-DA=1 -DB=1", BOTH),
        ([b"-DA=1", '-D "B=1"'], BOTH),
        (["-DA=1 -w -DB=1 -cl-std=CL1.2 -O3"], ("-DA=1", "-w", "-DB=1", "-cl-std=CL1.2", "-O3")),
        (["-DA -UB", "-U", "C"], ("-DA", "-UB", "-U", "C")),
        (["-DA=1 -cl-nv-maxrregcount=32"], ("-DA=1", "-cl-nv-maxrregcount=32")),
        (["-DA=(W -DEPTH) -DB=3 -1"], ("-DA=(W/**/-DEPTH)", "-DB=3/**/-1")),
        (["-DT='unsigned int' -w"], ("-DT=unsigned/**/int", "-w")),
        (["-D F(a, b)=a", "-DSM_7.5", "-DE="], ("-DF(a,b)=a", "-DSM_7.5", "-DE=")),
        ("-cl-nv-arch sm_70 -s k.cl -mllvm -x=1", "-cl-nv-arch sm_70 -s k.cl -mllvm -x=1".split()),  # noqa: SIM905
        (["-include", "a b.h", "-x", "spir"], ("-include", "a b.h", "-x", "spir")),
    ],
)
def test_options_are_split_into_words(options, words):
    assert parse(options) == (tuple(words), ())


@pytest.mark.parametrize(
    "options",
    [
        '-I "a b" -w',
        ['-I "a b" -w'],
        ['-I"a b"', "-w"],
        ["-I", '"a b"', "-w"],
        ["-w -Ia b"],
        ["-I a b -w"],
        ["-I", Path("a b"), "-w"],
    ],
)
def test_a_folder_may_be_quoted_or_not(options):
    assert parse(options) == (("-w",), (str(Path("a b").absolute()),))


@only_on_windows
def test_a_backslash_is_part_of_a_path_or_a_macro_on_windows():
    line = r"""-I C:\new\table -I "C:\a b" -I \\server\share\h -DS=\"a\" "-DC='\n'" """
    words = parse(None, {"S": '"a"', "C": r"'\n'"})[0]
    assert parse(line) == (words, (r"C:\new\table", r"C:\a b", r"\\server\share\h"))


def test_a_folder_that_exists_is_never_split(tmp_path):
    (folder := tmp_path / "old -Drafts").mkdir()
    assert parse(["-I", str(folder)]) == parse([f"-I{folder}"]) == ((), (str(folder),))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-w stray", "'stray' is not a build option"),
        (["-cl-mad-enable stray"], "'stray' is not a build option"),
        ("-DT=unsigned int", "put that in quotes"),
        ("-I -DA", "-I lacks its value"),
        (["-w", "-D"], "-D lacks its value"),
        (["-D N 4"], "cannot be the name"),
        (['-DS="open'], "stray '\"'"),
        (["-DA=1 /* open"], r"stray '/\*'"),
        (["-w\0"], "NUL"),
    ],
)
def test_what_is_surely_wrong_is_refused(options, words):
    with pytest.raises(clobj.BuildError, match=words):
        parse(options)


def test_what_may_be_misread_is_warned_of():
    with pytest.warns(clobj.BuildWarning, match="-b is taken as part of") as caught:
        assert parse(["-DN=a -b"])[0] == ("-DN=a/**/-b",)
    assert caught[0].filename == __file__
    with pytest.warns(clobj.BuildWarning, match="starts a comment"):
        assert parse(None, {"N": "7 // 2"})[0] == ("-DN=7",)


def test_every_option_of_an_item_reaches_the_compiler(queue, tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers" / "c d.h").write_text("#define C 3\n")
    options = ["", f'-DA=1 -D B=4 / 2\n-I "{tmp_path}/my headers" -w', r'-DH="c d.h" -DS=\"a -w\"']
    found = values_of(queue, ["A", "B", "C", "sizeof(S)"], options, before="#include H")
    assert found == [1, 2, 3, 5]


def test_the_driver_decides_on_a_vendors_option(context):
    crashes = unwrap(context).quirks.stray_words_crash
    for options in ("-no-such-option 4", ["-include", "no such.h"]):
        with pytest.raises(clobj.BuildError, match="may take" if crashes else "did not build"):
            build(context, "kernel void k(int a) {}", options)


@pytest.mark.filterwarnings("ignore::clobj.BuildWarning")  # of conditions that are constant
def test_numbers_keep_their_values_and_types(queue):
    vector = np.array((1, 2, 3), clobj.dtype("float3"))
    # Each value, and something that must be true of the macro.
    cases = [
        (np.float32(0.1), "sizeof(V) == 4 && V == 0.1f"),
        (np.array(-1e-30, "f4"), "sizeof(V) == 4 && -V == 1e-30f"),
        (np.float32(3), "V / 2 == 1.5f"),
        (np.float16(0.1), "V == 0.0999755859375f"),
        (float("inf"), "isinf(V) && V > 0"),
        (np.float32("-inf"), "isinf(V) && V < 0"),
        (float("nan"), "isnan(V)"),
        (Fraction(1, 4), "V == 0.25f"),
        (np.complex64(1 - 2j), "sizeof(V) == 8 && V.y == -2"),
        (vector, "sizeof(V) == 16 && V.z == 3"),
        (np.int64(4), "sizeof(PASTE(float, V)) == 16"),
        (np.uint32(2654435761), "V * 2 == 1013904226"),
        (2**64 - 1, "V == ULONG_MAX"),
        (-(2**63), "V < 0 && V == LONG_MIN"),
        (np.dtype("int16"), "sizeof(V) == 2 && (V)-1 < 0"),
        (np.uint8, "sizeof(V) == 1 && (V)-1 == 255"),
        (np.float32, "sizeof(V) == 4 && (V)0.5f > 0"),
        (np.complex64, "vec_step(V) == 2 && sizeof(V) == 8"),
        (vector.dtype, "sizeof(V) == 16"),
        (bool, "sizeof(V) == 1"),
        ("'a' + '\\n' + '\"' + ' ' + '\\xff'", "V == 97 + 10 + 34 + 32 - 1"),
        ("6 / /* a 'comment' */ *&two \\\n + 1", "V == 4"),
        (b"5", "V == 5"),
    ]
    before = "#define GLUE(a, b) a##b\n#define PASTE(a, b) GLUE(a, b)\nconstant int two = 2;"
    checks = [check.replace("V", f"V{i}") for i, (_, check) in enumerate(cases)]
    defines = {f"V{i}": value for i, (value, _) in enumerate(cases)}
    found = values_of(queue, checks, defines=defines, before=before)
    assert [case for case, holds in zip(cases, found, strict=True) if not holds] == []


@pytest.mark.parametrize("value", [np.dtype(">f4"), np.dtype("M8[s]"), str, np.dtype("i4,f4")])
def test_a_type_that_opencl_lacks_is_refused(value):
    with pytest.raises(TypeError, match="the macro T .* no scalar or vector"):
        parse(None, {"T": value})


def test_a_pragma_in_a_macro_is_obeyed(queue):
    source = """
        PUSH(1) typedef struct { char a; int b; } packed; POP
        typedef struct { char a; int b; } padded;
        kernel void k(global int *out, global packed *p) {
            out[0] = sizeof(packed); out[1] = sizeof(padded); out[2] = sizeof(LINE(hello));
        }
    """
    defines = {
        "PUSH(n)": '_Pragma("pack(push, 1)")',
        "POP": '_Pragma("pack(pop)")',
        "LINE(n)": r'"n), (\n"',
    }
    out = clobj.zeros(queue, 3, "i4")
    kernel = clobj.Program(queue.context, source).build(defines=defines).k
    kernel(queue, 1, out, clobj.zeros(queue, 1, [("a", "i1"), ("b", "i4")]))
    assert out.numpy().tolist() == [5, 8, 7]


def test_strings_arrive_letter_for_letter(queue):
    strings = {
        '"km / h"': "km / h",
        '""': "",
        '"  two  spaces "': "  two  spaces ",
        '"http://a/*b*/ ??/ (,"': "http://a/*b*/ ??/ (,",
        r'"\"it\'s\" C:\\ %d\n\x41 \1011"': '"it\'s" C:\\ %d\nA A1',
        '"é 1°" "; #x"': "é 1°; #x",
    }
    defines = {f"S{i}": text for i, text in enumerate(strings)}
    defines |= {"F(x)": '"x y" x', "UNIT": "km / h"}
    macros = [*list(defines)[:-2], 'F("!")', "TEXT(UNIT)"]
    before = "#define QUOTE(a) #a\n#define TEXT(a) QUOTE(a)\n"
    before += "constant char text[] = " + ' "|" '.join(macros) + ";"
    expected = "|".join([*strings.values(), "x y!", "km / h"]).encode() + b"\0"
    letters = [f"text[{i}]" for i in range(len(expected))]
    how = {"dtype": "u1", "c_type": "uchar", "before": before, "defines": defines}
    assert bytes(values_of(queue, letters, **how)) == expected
