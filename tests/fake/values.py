"""Hypothesis strategies for arguments: any Python value, and values near those that are valid."""

import functools
import re

from hypothesis import strategies as st

import clraw as cl

from .recipes import ODD_SOURCES, Recipe
from .test_images import DATA_TYPE, ORDER


def recipes(source, *parts):
    return st.tuples(*parts).map(lambda drawn: Recipe(source, *drawn))


def among(*sources):
    return st.sampled_from([Recipe("{}", source) for source in sources])


def constants(pattern):
    return among(*(f"cl.{name}" for name in sorted(cl.__all__) if re.fullmatch(pattern, name)))


SMALL = st.integers(0, 6)
EDGES = [2**bits + step for bits in (7, 16, 31, 32, 62, 63, 64) for step in (-1, 0, 1)]
INTEGERS = SMALL | st.sampled_from([8, 16, 64, 100, 4096, -1, -(2**31), *EDGES])
SIZES = st.integers(0, 300) | st.sampled_from([1024, 4096, 2**15])
BUFFERS = st.one_of(
    recipes("guarded({}, {})", SIZES, st.booleans()),
    recipes("np.ones({}, {!r})", SIZES, st.sampled_from(["u1", "f4", ">i8", "i2,f8", "?", "U2"])),
    recipes("np.ones((4, {}), 'u1'){}", SIZES, st.sampled_from([".T", "[::-1]", "[:, ::2]", ""])),
    recipes("{}({})", st.sampled_from(["bytes", "bytearray"]), SIZES),
    recipes("(ctypes.c_int16 * {})()", SIZES),
    recipes("array.array('d', range({}))", SMALL),
)
ODDITIES = among(*ODD_SOURCES)
ANYTHING = st.one_of(
    ODDITIES,
    BUFFERS,
    recipes("{!r}", INTEGERS | st.text(max_size=4) | st.binary(max_size=4)),
    recipes("{}", st.lists(ODDITIES | BUFFERS | INTEGERS, max_size=4)),
)

ORDERS, DATA_TYPES = constants(ORDER), constants(DATA_TYPE)
IMAGE_TYPES = constants(r"CL_MEM_OBJECT_(IMAGE\w+|BUFFER|PIPE)")
PITCHES = st.sampled_from([0, 0, 1, 16, 64, 96, 384, 2**63])
STRUCTS = {
    "cl_image_format": recipes("cl.cl_image_format({}, {})", ORDERS | SMALL, DATA_TYPES),
    "cl_image_desc": recipes(
        "cl.cl_image_desc({}, {}, {}, {}, {}, {}, {})", IMAGE_TYPES, *[SMALL] * 4, PITCHES, PITCHES
    ),
    "cl_buffer_region": recipes("cl.cl_buffer_region({}, {})", SMALL, SMALL),
}
FIELD_MEMORY = recipes("guarded({})", SMALL) | among("None", "handle('cl_mem', 3)")


def updates(struct):
    items = st.lists(
        recipes(f"cl.{struct}(0, {{}}, {{}})", st.integers(0, 9), FIELD_MEMORY), max_size=2
    )
    return st.none() | items


@st.composite
def configs(draw):
    arguments, infos = (
        updates("cl_mutable_dispatch_arg_khr"),
        updates("cl_mutable_dispatch_exec_info_khr"),
    )
    lists = [draw(arguments), draw(arguments), draw(infos)]
    counts = [len(items or ()) + draw(st.sampled_from([0] * 7 + [1])) for items in lists]
    sizes = [draw(st.none() | st.lists(SMALL, max_size=4)) for _ in range(3)]
    fields = [None, *counts, draw(st.integers(0, 4)), *lists, *sizes]
    return Recipe("cl.cl_mutable_dispatch_config_khr(*{})", fields)


PROPERTY_WORDS = st.one_of(
    st.sampled_from([0, 0, 1, -1, 2**64 - 1]),
    constants(r"CL_DEVICE_PARTITION_(BY_(COUNTS|NAMES)(_EXT)?|EQUALLY)|CL_IMPORT_TYPE_\w*ARM"),
    constants(r"CL_\w+_(HANDLE_LIST|EXPORT_HANDLE_TYPES)_KHR|CL_SEMAPHORE_TYPE_KHR"),
)
FLAGS = constants(
    r"CL_MEM_(\w+_HOST_PTR|READ_\w+|IMMUTABLE_EXT|USE_GRALLOC_PTR_IMG)|CL_MAP_[RW]\w+"
)


def lists_of(items, shortest=0):
    return recipes("{}", st.lists(items, min_size=shortest, max_size=4))


@functools.cache
def near(api, command, parameter, use):
    """Values of the right type, many of which get past the rules."""
    if api.is_handle(parameter.type):
        item = among(f"handle({parameter.type!r}, 7)", f"handle({parameter.type!r}, 8)")
    else:
        item = recipes("{}", st.integers(1, 3) | INTEGERS)
    if parameter.name == "image":
        return recipes("image({}, {}, {})", IMAGE_TYPES, ORDERS, DATA_TYPES)
    if parameter.name == "flags":
        return recipes("{} | {}", FLAGS, FLAGS | st.just(0))
    if parameter.name == "param_name":
        subject = re.match(r"cl[GS]et(?:Command(?=Queue))?([A-Z][a-z]+|[A-Z]{2})", command)[1]
        return constants(rf"CL_{subject.upper()}\w+|CL_TRUE") | among("cl.CL_PROGRAM_BINARIES")
    match use.kind:
        case "number" | "handle":
            return item
        case "array" | "offsets":
            return lists_of(item, 3 if use.extent.isdigit() else 0)
        case "properties":
            return recipes("[*{}, 0]", st.lists(PROPERTY_WORDS, max_size=6))
        case "struct":
            return STRUCTS[use.detail]
        case "configs":
            return lists_of(configs())
        case "string":
            return recipes("{!r}", st.text()) | among("'clLogMessagesToStdoutAPPLE'")
        case "texts" | "blocks" | "addresses":
            return lists_of(BUFFERS)
        case "outputs":
            return recipes("[None] * {}", SMALL)
        case "query":
            return among("cl.Ref()") | BUFFERS | lists_of(BUFFERS | st.none())
        case "read" | "written" | "copied" | "named":
            return BUFFERS
    return among("None")
