"""A Ref that is used in the place of its value."""

import copy
import operator
import pickle
from unittest import mock

import numpy as np
import pytest

import clraw as cl

from .standin import valid_call

HELD = [0, -61, 1.5, "name", b"", [1, 2], cl.cl_mem(8), cl.cl_image_format(1, 2)]


@pytest.mark.parametrize("compare", [operator.eq, operator.ne, lambda a, b: a in [7, b]])
@pytest.mark.parametrize("value", HELD, ids=repr)
def test_comparing_with_the_value_raises(value, compare):
    for pair in [(cl.Ref(value), copy.copy(value)), (copy.copy(value), cl.Ref(value))]:
        with pytest.raises(TypeError, match=r"use \.value"):
            compare(*pair)


@pytest.mark.parametrize("zero", [False, 0.0, np.int32(0), np.zeros(2, int)], ids=repr)
def test_comparing_with_another_kind_of_number_raises(zero):
    for pair in [(cl.Ref(0), zero), (zero, cl.Ref(0))]:
        with pytest.raises(TypeError):
            operator.ne(*pair)


@pytest.mark.parametrize("value", [0, 0.0, "", b"", []], ids=repr)
def test_the_truth_of_a_false_value_raises(value):
    with pytest.raises(TypeError, match=r"use \.value"):
        bool(cl.Ref(value))


@pytest.mark.parametrize(
    "use", [int, float, range, len, list, "{:d}".format, lambda r: r < 1, lambda r: r & 1]
)
def test_it_is_no_number(use):
    with pytest.raises(TypeError):
        use(cl.Ref(3))


def test_clraw_names_the_cure(driver):
    for name, value in [("size", 64), ("buffer", cl.cl_mem(8)), ("ptr", 4096)]:
        with pytest.raises(TypeError, match=rf"{name} must be .*use \.value"):
            cl.clEnqueueReadBuffer(**valid_call("clEnqueueReadBuffer") | {name: cl.Ref(value)})
    with pytest.raises(TypeError, match=r"use \.value"):
        cl.error_name(cl.Ref(0))


@pytest.mark.parametrize(
    ("use", "answer"),
    [
        (lambda: bool(cl.Ref()), True),
        (lambda: None in [cl.Ref()], False),
        (lambda: cl.Ref(4) == cl.Ref(4), False),
        (lambda: cl.Ref(0) in {0: "success"}, False),
        (lambda: {(ref := cl.Ref(0)): "mine"}[ref], "mine"),
    ],
)
def test_what_a_correct_program_may_do_answers_for_the_ref_and_warns(use, answer):
    with pytest.warns(RuntimeWarning, match=r"use \.value") as caught:
        assert use() == answer
    assert caught[0].filename == __file__


def test_what_is_right_for_both_is_silent():
    ref, failed = cl.Ref(), cl.Ref(-5)
    assert [0, "a", cl.cl_mem(8), cl.Ref(), failed, ref].index(ref) == 5
    assert failed
    assert failed != cl.CL_SUCCESS
    assert [failed] == [mock.ANY]
    assert f"{failed}" == "Ref(-5)"
    assert pickle.loads(pickle.dumps(failed)).value == -5
