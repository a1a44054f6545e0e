"""dot, tensordot, einsum and their kin."""

import math

import numpy as np
import pytest

import clobj.numpy as xp
from clobj._compute import arrays
from clobj.numpy import _einsum

from .support import assert_same, compare, draw_view, seeded, small_values, some_dtypes, st, usable


def pairs(queue, *shapes, dtype="f4"):
    hosts = [small_values(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    return [(xp.asarray(host, device=queue), host) for host in hosts]


def compare_values(call, *operands):
    """Whether NumPy gives 0 or -0 depends on its BLAS."""
    compare(call, *operands, atol=1e-30)


@pytest.mark.parametrize("name", ["dot", "inner", "outer", "vdot"])
def test_products_of_two_arrays_of_any_rank(queue, name):
    shapes = [(), (4,), (1,), (0,), (4, 4), (3, 4), (2, 4, 3), (2, 3, 4)]
    operands = pairs(queue, *shapes)
    for a in operands:
        for b in operands:
            compare_values(lambda namespace, a, b: getattr(namespace, name)(a, b), a, b)


@pytest.mark.parametrize(
    "axes", [0, 1, 2, (0, 2), ([2, 0], [0, 2]), ([-1, 1], [0, 1]), ([], []), ([0, 1], [2]), [0, 5]]
)
def test_tensordot(queue, axes):
    operands = pairs(queue, (2, 3, 4), (4, 3, 2))
    compare_values(lambda namespace, a, b: namespace.tensordot(a, b, axes=axes), *operands)


def test_vecdot_and_vdot_conjugate_their_first_operand(queue):
    (a, first), (b, second) = pairs(queue, (2, 5, 3), (5, 1), dtype="c8")
    assert_same(xp.vecdot(a, b, axis=-2), (first.conj() * second).sum(axis=-2))
    assert_same(xp.vdot(a[0].T, a[1]), np.vdot(first[0].T, first[1]))
    with pytest.raises(ValueError, match="lengths"):
        xp.vecdot(a, b)


def test_trace_methods_out_and_numpys_own_functions(queue):
    def call(_, x, out):
        np.dot(x[0], x[1], out=out[0])
        np.outer(x[0, 0], x[1, 1], out=out[1])
        np.einsum("ij,kj", x[0], x[1], out=out[2], optimize=True)
        np.einsum("ij->ji", out[2], out=out[3])
        return out, x.dot(x[0]), x.trace(), np.trace(x, 1, 2, 1), np.tensordot(x, x[0])

    compare_values(call, *pairs(queue, (3, 4, 4), (4, 4, 4)))


LENGTHS = {"i": 3, "j": 4, "k": 5, "l": 2, "A": 6, "z": 0}
SUBSCRIPTS = """
    ij ji Ai ij-> ij->j ii ii->i iji->j ij,jk ij,jk->ki ij,ij ij,ij->ij i,j ,ij i,i,i ij,kl->il
    lij,ljk->lik ijk,jkl->li iij,jk->ik ij,jk,kl ij,jk,ki i,ij,j ij,ik,il->jkl iA,jA,kA,ij,l
    iz,zk iz,j->j zi,ij i,i,i,i,i,i,i,i,i,i
""".split()  # noqa: SIM905


@pytest.mark.parametrize("subscripts", SUBSCRIPTS)
def test_einsum(queue, subscripts):
    terms = subscripts.partition("->")[0].split(",")
    operands = pairs(queue, *([LENGTHS[label] for label in term] for term in terms))
    compare(lambda namespace, *x: namespace.einsum(subscripts, *x), *operands, rtol=1e-6)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]), ("i...i", [(3, 2, 3)]), ("...", [()]),
        ("i...,i...->...", [(3, 2), (3,)]), (" i j , j -> i ", [(2, 3), (1,)]),
        ("ij,jk->i...k", [(2, 1), (3, 4)]), ("...i->i", [(2, 3)]), ("ii", [(1, 3)]),
        ("ij,jk", [(2, 3), (4, 2)]), ("i", [(2, 2)]), ("ijk", [(2, 2)]), ("i,j", [(2,)]),
        ("i->ii", [(2,)]), ("i->j", [(2,)]), ("i.", [(2,)]), ("i$", [(2, 2)]), ("i->->", [(2,)]),
        ("......", [(2,)]), ("...,...", [(2,), (3,)]),
    ],
)  # fmt: skip
def test_ellipses_broadcasting_and_bad_subscripts(queue, subscripts, shapes):
    compare_values(lambda namespace, *x: namespace.einsum(subscripts, *x), *pairs(queue, *shapes))


@seeded(15)
def test_einsum_of_any_labels_and_views(queue, data):
    dtype = data.draw(st.sampled_from(usable(queue, some_dtypes("f4"))))
    terms = data.draw(st.lists(st.text("ijkl", max_size=3), min_size=2, max_size=3))
    used = data.draw(st.permutations(sorted(set("".join(terms)))))
    subscripts = f"{','.join(terms)}->{''.join(used[: data.draw(st.integers(0, 3))])}"
    views = [draw_view(data, queue, [LENGTHS[label] for label in term], dtype) for term in terms]

    def call(namespace, *x):
        if namespace is np and dtype == "f2":  # which NumPy rounds at each step
            return np.einsum(subscripts, *x, dtype="f4").astype(dtype)
        return namespace.einsum(subscripts, *x)

    compare_values(call, *views)


def test_einsums_lists_and_options(queue):
    def call(namespace, a, b):
        einsum = namespace.einsum
        return (
            einsum(a, [0, 1], b, [1, 26]),
            einsum(a, [..., 1], b, [1, 2], [2, ...]),
            einsum("ij,jk", a, b, dtype="c8"),
            einsum("ij,jk", a, b, order="F", optimize="greedy"),
        )

    a, b = pairs(queue, (3, 4), (4, 5))
    compare_values(call, a, b)
    assert call(xp, a[0], b[0])[-1].strides == (4, 12)
    compare(lambda namespace, a: namespace.einsum("ij->", a, dtype="f2"), a)
    compare(lambda namespace, a: namespace.einsum(a, [0, 52]), a)


def test_einsum_adds_in_the_dtype_of_a_wider_out(queue):
    x, out = xp.asarray(np.int8([100, 100]), device=queue), xp.zeros((), "i4", device=queue)
    assert int(xp.einsum("i->", x, out=out)) == 200
    with pytest.raises(TypeError, match="safe"):
        xp.einsum("->", out, out=x[0])


def test_einsum_with_nothing_to_sum_gives_a_view(queue):
    x = xp.zeros((3, 3), "f4", device=queue)
    xp.einsum("ii->i", x)[...] = 1
    assert_same(x, np.eye(3, dtype="f4"))


@pytest.mark.parametrize("subscripts", ["al,bl,b->a", "al,bl,bi,ci,c", "ai,aj,al->ijl"])
def test_einsum_makes_no_large_temporary(queue, monkeypatch, subscripts):
    lengths, sizes, new = LENGTHS | dict.fromkeys("abc", 100), [], arrays.new
    terms = subscripts.partition("->")[0].split(",")
    operands = pairs(queue, *([lengths[label] for label in term] for term in terms))
    monkeypatch.setattr(_einsum, "SMALL_TEMPORARY", 0)
    monkeypatch.setattr(arrays, "new", lambda *x: sizes.append(math.prod(x[1])) or new(*x))
    compare(lambda ns, *x: ns.einsum(subscripts, *x, optimize=True), *operands, rtol=1e-4)
    assert max(sizes) <= 400
