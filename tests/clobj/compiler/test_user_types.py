"""What a program's own types stand for: read from its source, or else asked of the compiler."""

import pytest

import clobj
import clraw as cl
from clobj._base.calls import query
from clobj._base.dtypes import CType
from clobj._base.wrapper import unwrap
from clobj._compiler.options import parse
from clobj._compiler.reading.bodies import without_bodies
from clobj._compiler.reading.layouts import Layouts
from clobj._compiler.reading.outline import Outline
from clobj._compiler.recipe import Recipe, Unit
from clobj._compiler.source import Source

from ...drivers import cannot_run
from ..support import build

# Only a compiler knows whether this holds, and for each it does.
IN_DOUBT = "#if __OPENCL_C_VERSION__ >= 100"


@pytest.fixture
def compiled(monkeypatch):
    """The source of each build, with the cache off."""
    monkeypatch.setenv("CLOBJ_CACHE", "0")
    sources, real = [], cl.clBuildProgram

    def clBuildProgram(program, *rest):
        sources.append(query(cl.clGetProgramInfo, program, cl.CL_PROGRAM_SOURCE))
        return real(program, *rest)

    monkeypatch.setattr(cl, "clBuildProgram", clBuildProgram)
    return sources


def read(source, options=()):
    """What the text alone says of T, or None."""
    words, folders = parse(options)
    recipe = Recipe("source", (Source("", source),), "build", words, folders)
    with recipe.included(again=False) as includes:
        layouts = Layouts(Outline(Unit(recipe, includes), ()), {})
    ctype = layouts.named("T")
    return None if layouts.missing else ctype


@pytest.mark.parametrize("name", ["image_value", "image2d_value_t", "atomic_char", "queue_type"])
def test_a_typedef_may_look_like_a_built_in_type(queue, name):
    source = f"typedef float {name}; kernel void k({name} a, global {name} *out) {{ *out = a; }}"
    kernel, out = build(queue.context, source).k, clobj.zeros(queue, 1, "f4")
    kernel.declare("float a, global float *out")(queue, 1, 2.5, out)
    assert out.numpy()[0] == 2.5


@pytest.mark.parametrize("condition", ["#if 1", IN_DOUBT])
def test_a_later_macro_does_not_change_a_type(queue, condition):
    source = f"""
        {condition}
        typedef float T;
        struct S {{ T x; }};
        #endif
        kernel void k(global T *a, global struct S *s) {{ *a = s->x + 1; }}
        #define T double
        #define S other
    """
    kernel, out = build(queue.context, source).k, clobj.zeros(queue, 1, "f4")
    kernel(queue, 1, out, clobj.zeros(queue, 1, [("x", "f4")]))
    assert out.numpy()[0] == 1
    with pytest.raises(TypeError, match="float32, not of float64"):
        kernel(queue, 1, clobj.zeros(queue, 1, "f8"), clobj.NULL)
    with pytest.raises(TypeError, match="struct of 4 bytes"):
        kernel(queue, 1, out, clobj.zeros(queue, 1, [("x", "f8")]))


@pytest.mark.parametrize("condition", ["#if 1", IN_DOUBT])
def test_a_typedef_of_a_pointer(queue, condition):
    source = f"""
        {condition}
        typedef global float *floats;
        #endif
        kernel void k(floats a, global float (*rows)[2]) {{ *a = rows[1][0]; }}
    """
    kernel, out = build(queue.context, source).k, clobj.zeros(queue, 1, "f4")
    kernel(queue, 1, out, clobj.array(queue, [[1, 2], [3, 4]], "f4"))
    assert out.numpy()[0] == 3
    with pytest.raises(TypeError, match="float32, not of int32"):
        kernel(queue, 1, clobj.zeros(queue, 1, "i4"), clobj.NULL)


LAYOUTS = """
#ifndef _TYPES_H_
#define _TYPES_H_
#define BASE float
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define FIELDS(type, ...) type __VA_ARGS__;
#if PRECISION == 32 && !defined(WIDE)
typedef float real;
#elif defined(cl_khr_fp16)
typedef half real;
#endif
enum { FIRST = 1 << 1, COUNT };
typedef struct later later;
void hides(void) { typedef long real; typedef char plain; }
typedef struct { char a; JOIN(BASE, 3) b; real r; unsigned short int c[COUNT][2]; bool d; } plain;
struct later { char a; plain b[2]; enum sign { MINUS = -1 } c; FIELDS(long, d, e) };
typedef struct __attribute__((packed)) { char a; float4 b; struct { char a; int b; } c; } tight;
typedef struct { char a; int b __attribute__((aligned(16))); } __attribute__((aligned(64))) wide;
typedef struct { char a; union { short a; char b[5]; } b; uchar c; } mixed;
typedef struct { char a[sizeof(tight)]; struct { real b, c; } ALIGNED(2 * sizeof(real)); } nested;
#endif
"""
LAID_OUT = {
    "plain": "abrcd", "later": "abcde", "tight": "abc", "wide": "ab", "mixed": "abc",
    "nested": "abc",
}  # fmt: skip


def test_layouts_are_the_compilers_and_take_no_second_build(queue, compiled, tmp_path):
    (tmp_path / "types.h").write_text(LAYOUTS)
    facts = [
        fact
        for name, fields in LAID_OUT.items()
        for fact in (
            f"sizeof({name})",
            f"__alignof__({name})",
            *(f"__builtin_offsetof({name}, {field})" for field in fields),
        )
    ]
    source = f"""
        #define QUOTED(name) #name
        #include QUOTED(types.h)
        #include "types.h"
        kernel void k(global int *out, {", ".join(f"global {n} *p_{n}" for n in LAID_OUT)}) {{
            {"".join(f"*out++ = {fact};" for fact in facts)}
        }}
    """
    out = clobj.zeros(queue, len(facts), "i4")
    compiled.clear()
    kernel = build(queue.context, source, "-DPRECISION=32", include_dirs=tmp_path).k
    kernel(queue, 1, out, *[clobj.NULL] * len(LAID_OUT))
    assert len(compiled) == 1
    types = [info.ctype for info in unwrap(kernel).signature.infos[1:]]
    read = [n for t in types for n in (t.size, t.alignment, *(f.offset for f in t.fields))]
    assert read == out.numpy().tolist()


def test_what_is_in_doubt_takes_one_build_with_no_function_bodies(queue, compiled):
    source = f"""
        {IN_DOUBT}
        typedef float real;
        typedef short count;
        #else
        typedef int real;
        #endif
        typedef struct {{ char c; real x; }} pair;
        real twice(real a) {{
            #pragma unroll
            for (int i = 0; i < 1; i++) a = 2 * a;
            return a;
        }}
        real again(real a) {{ return twice(a) / 2; }};
        kernel void k(pair p, global real *out) {{ *out = twice(again(p.x)); }};
        kernel void other(count n) {{}}
    """
    out = clobj.zeros(queue, 1, "f4")
    compiled.clear()
    program = build(queue.context, source, "-Werror")
    program.k(queue, 1, (0, 1.5), out)
    assert out.numpy()[0] == 3
    with pytest.raises(OverflowError):
        program.other(queue, 1, 2**15)
    assert ["2 * a" in text for text in compiled] == [True, False]


def test_the_whole_source_is_asked_if_it_needs_its_bodies(queue):
    source = """
        #define RECORD(name) typedef struct name
        RECORD(tag) { short a[sizeof(1)]; } record;
        kernel void k(global record *out) { out->a[0] = 7; }
    """
    with pytest.raises(TypeError, match="8 bytes"):
        build(queue.context, source).k(queue, 1, clobj.zeros(queue, 1, "f4"))


def test_each_linked_unit_has_its_own_types(queue):
    kernel = "kernel void {0}(T a, global T *out) {{ *out = a; }}"
    texts = [
        f"typedef float T; {kernel.format('a')}",
        f"{IN_DOUBT}\ntypedef short T;\n#endif\n{kernel.format('b')}",
    ]
    program = clobj.link(queue.context, [clobj.Program(queue.context, t).compile() for t in texts])
    for name, dtype in (("a", "f4"), ("b", "i2")):
        out = clobj.zeros(queue, 1, dtype)
        program[name](queue, 1, 3, out)
        assert out.numpy()[0] == 3


def test_the_kernels_of_a_linked_unit_share_the_compilers_answers(queue, monkeypatch):
    source = (
        f"{IN_DOUBT}\ntypedef short T;\n#endif\nkernel void a(T x) {{}} kernel void b(T x) {{}}"
    )
    program = clobj.link(queue.context, [clobj.Program(queue.context, source).compile()])
    program.a(queue, 1, 1)
    monkeypatch.setattr(cl, "clLinkProgram", None)
    with pytest.raises(OverflowError):
        program.b(queue, 1, 2**15)


def test_fields_are_kept_in_the_cache(queue):
    source = (
        "typedef struct { short a[2]; float b; } S; kernel void k(S s, global S *o) { *o = s; }"
    )
    out = clobj.zeros(queue, 1, [("a", "i2", 2), ("b", "f4")])
    for value in (1, 2):
        program = build(queue.context, source)
        program.k(queue, 1, ((0, value), 0), out)
        assert out.numpy()["a"].tolist() == [[0, value]]
    assert not unwrap(program).outlines


@pytest.mark.parametrize(
    "source",
    [
        "/* typedef int T; */ // typedef int T; \\\n typedef int T;\n typedef float T;",
        'constant char s[] = "/*"; typedef const float U, T;',
        "#define float float\n#define ID(x) x\ntypedef ID(ID(float)) T;",
        "#define A B\n#define B float\n#undef C\ntypedef A T;\n#undef B\n#define B int",
        "#define BEGIN {\nvoid f() BEGIN typedef int T; }\ntypedef float T;",
        "#if defined(__X) && 0\ntypedef int T;\n#elif __X || 2 > 1\ntypedef float T;\n#endif",
        "#if 0\n#if 1\n#else\n#endif\n#elif (7 / 2 == 3 ? 010 : 0) == 8\ntypedef float T;\n#endif",
        "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION all : enable\n#endif\ntypedef float T;",
        "#ifdef _MY_OPENCL_TYPES_H\ntypedef int T;\n#else\ntypedef float T;\n#endif",
        "#ifdef __X\nvoid f() { g(); }\n#endif\ntypedef float T;",
    ],
)
def test_what_the_text_makes_certain(source):
    assert read(source) == CType("float", 4, 4)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("#ifdef cl_khr_fp16\ntypedef half T;\n#else\ntypedef float T;\n#endif", ""),
        ("#ifdef __X\n#define float int\n#endif\ntypedef float T;", ""),
        ("#define U int\n#ifdef __X\n#undef U\n#endif\ntypedef U T;", ""),
        ("#if -1 < 0u\ntypedef int T;\n#else\ntypedef float T;\n#endif", ""),
        ("#if __has_feature(x)\n#else\ntypedef float T;\n#endif", ""),
        ("typedef struct { int a;\n#ifdef __X\nint b;\n#endif\n} T;", ""),
        ("#ifdef __X\nvoid f() {\n#endif\ntypedef float T;", ""),
        ("#pragma pack(1)\ntypedef struct { char a; int b; } T;", ""),
        ('_Pragma("pack(1)") typedef struct { char a; int b; } T;', ""),
        ("typedef float T __attribute__((ext_vector_type(4)));", ""),
        ("struct s { char a; int b; } __attribute((packed)); typedef struct s T;", ""),
        ("typedef struct { global int *p; } T;", ""),
        ("typedef struct { size_t n; } T;", ""),
        ("constant int n = 1; typedef struct { int a[sizeof(n)]; } T;", ""),
        ("typedef char U[4]; typedef struct { int a[sizeof(U) - 5 > 0 ? 1 : 2]; } T;", ""),
        ("#include <absent.h>\ntypedef float T;", ""),
        ("typedef float T;", "-include other.h"),
        ("typedef float T;", "-cl-std=CLC++"),
    ],
)
def test_what_it_leaves_to_the_compiler(source, options):
    assert read(source, options) is None


PAIR = "struct pair { char a; int b; }; typedef struct pair T;"
PASTE = "#define JOIN_(a, b) a##b\n#define JOIN(a, b) JOIN_(a, b)\n"
COUNT = "#define FOURTH(a, b, c, d, ...) d\n#define COUNT(a, ...) FOURTH(a{}, 3, 2, 1, 0)\n"
EITHER = "\ntypedef long T;\n#else\ntypedef int T;\n#endif"
MISLEADING = [
    f"struct __attribute__((packed)) pair; {PAIR}",
    f"{IN_DOUBT}\nstruct __attribute__((aligned(32))) pair;\n#endif\n{PAIR}",
    "struct s { int a; } const __attribute__((aligned(32))) typedef U; typedef struct s T;",
    f'{IN_DOUBT}\n#define PACK _Pragma("pack(1)")\n#endif\nPACK struct first {{ int a; }}; {PAIR}',
    f'struct first {{ char a; _Pragma("pack(1)") int b; }}; {PAIR}',
    f'void f(void) {{ _Pragma("pack(1)") }} {PAIR}',
    COUNT.format(", ##__VA_ARGS__") + "typedef char T[COUNT(a) * 4 + COUNT(a, b)];",
    COUNT.format(" __VA_OPT__(,) __VA_ARGS__") + "typedef char T[COUNT(a, b)];",
    f"{PASTE}#define BITS_8 1\n#if JOIN(BITS_, CHAR_BIT){EITHER}",
    f"{IN_DOUBT}\n#define ANY 0 || 1\n#endif\n#if 0 && ANY{EITHER}",
    f"#define A$B 1\n#ifdef A{EITHER}",
    f"#ifdef M_PI_H{EITHER}",
    f"#if 0\nit's /* prose\n#else\n#define WIDE\n// */\n#endif\n#ifdef WIDE{EITHER}",
    "typedef enum { LOW = -1, HIGH = 0x7fffffff, HIGHER } T;",
]


@pytest.mark.filterwarnings("ignore::clobj.BuildWarning")
@pytest.mark.parametrize("source", MISLEADING)
def test_misleading_text_is_read_as_the_compiler_reads_it(queue, source):
    kernel = "kernel void k(global T *a, global int *out) { *out = sizeof(T); }"
    try:
        kernel = build(queue.context, f"{source}\n{kernel}").k
    except clobj.BuildError as error:
        if "overflow in enumeration value" not in str(error):
            raise
        cannot_run("the compiler refuses an enumerator beyond an int, as C allows")
    kernel(queue, 1, clobj.NULL, out := clobj.zeros(queue, 1, "i4"))
    assert unwrap(kernel).signature.infos[0].ctype.size == out.numpy()[0]


def test_a_header_that_a_macro_names_may_have_a_space(tmp_path):
    (tmp_path / "my types.h").write_text("typedef float T;")
    (tmp_path / "mytypes.h").write_text("typedef char T;")
    assert read("#include NAME", ["-I", tmp_path, '-DNAME="my types.h"']) == CType("float", 4, 4)


def test_options_from_a_drivers_variable_leave_all_to_the_compiler(monkeypatch):
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-DWIDE")
    assert read("#ifndef WIDE\ntypedef float T;\n#endif") is None


def test_only_the_bodies_of_functions_are_taken_out():
    kept = 'struct __attribute__((packed)) { int a; } s; constant int t[] = (int[]){1}; f("{")'
    body = "{ if (a) {\n#define A }\n} }"
    assert without_bodies(kept + body).split() == f"{kept}; #define A }}".split()
