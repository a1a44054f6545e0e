"""One definition gives the host's layout and the device's."""

import itertools

import numpy as np
import pytest

import clobj

from ..support import build

hypothesis = pytest.importorskip("hypothesis", reason="needs Hypothesis, from the dev extra")
st = hypothesis.strategies

NAMES = st.builds(
    str.__add__,
    st.sampled_from(["char", "ushort", "int", "ulong", "float"]),
    st.sampled_from(["", "", "2", "3", "4", "8", "16"]),
)
FIELDS = st.recursive(
    NAMES,
    lambda inner: st.lists(
        st.tuples(inner, st.sampled_from([(), (), (2,)])), min_size=1, max_size=3
    ),
    max_leaves=5,
).filter(lambda tree: not isinstance(tree, str))


def struct_of(tree, numbers):
    if isinstance(tree, str):
        return tree
    fields = [(f"f{i}", struct_of(kind, numbers), shape) for i, (kind, shape) in enumerate(tree)]
    return clobj.struct(f"S{next(numbers)}", fields)


def leaves(array, path=""):
    """Each scalar of the first element: how OpenCL C names it, and a view of it in all."""
    if array.ndim > 1:
        for index in range(array.shape[1]):
            yield from leaves(array[:, index], f"{path}[{index}]")
    elif array.dtype.names:
        for name in array.dtype.names:
            yield from leaves(array[name], f"{path}.{name}")
    else:
        yield path, array


@hypothesis.settings(max_examples=15, derandomize=True, deadline=None, database=None)
@hypothesis.given(tree=FIELDS)
def test_random_structs_go_through_a_kernel_by_pointer_and_by_value(context, tree):
    kind, queue = struct_of(tree, itertools.count()), clobj.Queue(context)
    hypothesis.assume(kind.dtype.itemsize <= 512)
    host = np.zeros(2, kind.dtype)
    for number, (_, view) in enumerate(leaves(host)):
        view[:] = (number % 50, number % 40 + 1)
    body = "".join(f"out[1]{path} = one{path} + many[1]{path};" for path, _ in leaves(host))
    name = kind.name
    source = f"kernel void k({name} one, global {name} *many, global {name} *out) {{ {body} }}"
    out = clobj.zeros(queue, 2, kind)
    build(context, [kind.declaration, source]).k(queue, 1, host[0], clobj.array(queue, host), out)
    assert [view[1] for _, view in leaves(out.numpy())] == [view.sum() for _, view in leaves(host)]


def test_vector_dtypes():
    assert clobj.dtype("uint") == np.uint32
    assert (clobj.dtype("float3").itemsize, clobj.dtype("float3").names) == (16, ("x", "y", "z"))
    assert clobj.dtype("char16").names[-1] == "sf"
    with pytest.raises(ValueError, match="float5"):
        clobj.dtype("float5")


def test_two_structs_that_nest_the_same_one_are_declared_together(context):
    inner = clobj.struct("inner", [("z", np.complex64)])
    a, b = (clobj.struct(name, [("tag", "char"), ("it", inner)]) for name in "ab")
    assert a.dtype.fields["it"][1] == 8
    assert "k" in build(context, [a.declaration, b.declaration, "kernel void k(a x, b y) {}"])


@pytest.mark.parametrize(
    "fields",
    [
        [],
        [("a", "int"), ("a", "int")],
        [("a b", "int")],
        [("a", object)],
        [("a", "int", 0)],
        [("a", ">i4")],
    ],
)
def test_wrong_fields(fields):
    with pytest.raises((ValueError, TypeError)):
        clobj.struct("s", fields)
