"""Enums and macros get the values that C gives them."""

import math
from xml.sax.saxutils import quoteattr

import pytest

from codegen.errors import GeneratorError

from .registries import render, small_with


def constants_with(expression):
    text = small_with(enums=f"<enum name='CL_X' value={quoteattr(expression)}/>")
    namespace = {}
    exec(render(text)["constants.py"], namespace)
    return namespace


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("010", 8),
        ("(0xFF << 24)", -(2**24)),
        ("(0xFFu << 24)", 0xFF000000),
        ("1LL << 40", 2**40),
        ("((cl_bitfield)0 - 1)", 2**64 - 1),
        ("(cl_int)0xFFFFFFFF", -1),
        ("-0x80000000", 2**31),
        ("-2147483648", -(2**31)),
        ("~0u", 2**32 - 1),
        ("1 + 2 * 3 | 8", 15),
        ("5 - 2 - 1", 2),
        ("0.1f", 0.10000000149011612),
        ("((cl_float) 1e50)", math.inf),
        ("CL_LABEL_SIZE", 8),
    ],
)
def test_values(expression, value):
    assert constants_with(expression)["CL_X"] == value


def test_a_macro_becomes_a_function():
    assert constants_with("0")["CL_TWICE"](21) == 42


def test_a_value_that_depends_on_the_pointer_size_keeps_both():
    conditional = """<type category="define">
        #if INTPTR_MAX == INT32_MAX
        #define CL_TAG 1
        #else
        #define CL_TAG 2
        #endif</type>"""
    text = small_with(types=conditional, enums="<enum name='CL_X' value='SIZE_MAX'/>")
    source = render(text)["constants.py"]
    assert "CL_TAG: Final = 2 if _WIDE else 1" in source
    assert f"CL_X: Final = {2**64 - 1} if _WIDE else {2**32 - 1}" in source


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os').system('true')",
        "",
        "1 +",
        "(1",
        "1 2",
        "09",
        "1 << 99999999999",
        "1.5 | 1",
        "99999999999999999999999",
        "CL_X",
        "CL_ABSENT",
        "(" * 5000 + "1" + ")" * 5000,
    ],
    ids=lambda expression: expression[:20],
)
def test_a_bad_expression_is_an_error_that_names_its_constant(expression):
    with pytest.raises(GeneratorError, match="CL_X"):
        constants_with(expression)
