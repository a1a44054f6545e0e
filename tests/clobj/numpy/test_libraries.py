"""scikit-learn, SciPy, xarray and Dask give on our arrays what they give on NumPy's.

examples/dask_arrays.py runs Dask on a cluster of processes.
"""

import pickle

import numpy as np
import pytest

import clobj
import clobj.numpy as xp

from .support import LONG_RUN, assert_same, require

TABLE = np.random.default_rng(0).standard_normal((60, 6), np.float32) + 1
TABLE[:, 1:] += TABLE[:, :-1]  # so that the principal components are well apart
LABELS = TABLE[:, 2:5].argmax(axis=1)
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def library(name):
    return pytest.importorskip(name, reason=f"needs {name}, from the dev extra")


def each_of(in_a_long_run, **cases):
    """Each case costs several builds, so the usual run leaves some out."""
    cases |= in_a_long_run if LONG_RUN else {}
    return pytest.mark.parametrize("call", cases.values(), ids=cases)


@pytest.fixture
def table(queue):
    return xp.asarray(TABLE, device=queue)


@pytest.fixture
def downloads(monkeypatch):
    """The sizes of the arrays that go to the host, but for single numbers."""
    sizes, numpy = [], clobj.Array.numpy

    def recorded(self, *arguments, **options):
        sizes.extend([self.size] if self.size > 1 else [])
        return numpy(self, *arguments, **options)

    monkeypatch.setattr(clobj.Array, "numpy", recorded)
    return sizes


@pytest.fixture
def sklearn():
    module = library("sklearn")
    for name in ("decomposition", "linear_model", "pipeline", "preprocessing"):
        library(f"sklearn.{name}")
    with module.config_context(array_api_dispatch=True):
        yield module


@pytest.mark.parametrize("solver", ["covariance_eigh", *["full"] * bool(LONG_RUN)])
def test_scikit_learns_pca(sklearn, table, solver):
    ours, theirs = (sklearn.decomposition.PCA(3, svd_solver=solver).fit(x) for x in (table, TABLE))
    assert_same(ours.components_, theirs.components_, **CLOSE)
    assert_same(ours.transform(table), theirs.transform(TABLE), **CLOSE)


def test_scikit_learns_ridge(sklearn, table):
    def results(x):
        model = sklearn.linear_model.Ridge(solver="svd").fit(x[:, 1:], x[:, 0])
        return model.coef_, model.predict(x[:, 1:])

    assert_same(results(table), results(TABLE), **CLOSE)


def test_a_scikit_learn_pipeline_keeps_its_samples_on_the_device(sklearn, table, downloads):
    def results(x, y):
        pipeline = sklearn.pipeline.make_pipeline(
            sklearn.preprocessing.StandardScaler(),
            sklearn.decomposition.PCA(4, svd_solver="covariance_eigh"),
            sklearn.linear_model.LogisticRegression(),
        ).fit(x, y)
        return pipeline[:-1].transform(x), pipeline.predict_proba(x), pipeline.predict(x)

    ours = results(table, xp.asarray(LABELS, device=table.device))
    assert max(downloads, default=0) < len(TABLE)  # a covariance matrix, and gradients
    assert_same(ours, results(TABLE, LABELS), atol=5e-3)


@pytest.mark.parametrize(
    ("module", "call"),
    [
        pytest.param("fft", lambda fft, x: fft.fft(x, axis=0), id="fft"),
        pytest.param("signal", lambda sig, x: sig.fftconvolve(x, x[:3, :3], "same"), id="convolve"),
        pytest.param("stats", lambda stats, x: stats.zscore(x, ddof=1), id="zscore"),
        pytest.param("special", lambda special, x: special.logsumexp(x * 99, 1), id="logsumexp"),
    ],
)
def test_scipy_stays_on_the_device(table, downloads, module, call):
    chapter = library(f"scipy.{module}")
    ours = call(chapter, table)
    assert not downloads
    assert_same(ours, call(chapter, TABLE), **CLOSE)


def labelled(x):
    x = x.copy()
    x[7, 2] = np.nan
    return library("xarray").DataArray(x, {"day": np.arange(60)}, ("day", "place"))


@each_of(
    mean=lambda x: x.mean("day"),
    windows=lambda x: x.rolling(day=3).construct("window").mean("window", skipna=False),
    in_a_long_run={
        "anomaly": lambda x: (x - x.mean("place")).sel(day=slice(5, 9)).max("day"),
        "std": lambda x: x.std("place"),
        "coarsen": lambda x: x.coarsen(day=4).sum(),
        "groupby": lambda x: x.groupby(x.day % 7).mean(),
    },
)
def test_xarray_stays_on_the_device(table, downloads, call):
    ours, theirs = call(labelled(table)), call(labelled(TABLE))
    assert not downloads
    assert ours.dims == theirs.dims
    assert_same(ours.data, theirs.data, **CLOSE)


def test_xarrays_rolling_mean(table, downloads):
    require(table.queue, "f8")  # xarray counts each window's elements in float64
    ours, theirs = (labelled(x).rolling(day=5, center=True).mean() for x in (table, TABLE))
    assert not downloads
    assert_same(ours.data, theirs.data, **CLOSE)
    np.testing.assert_allclose(ours.as_numpy().data, theirs.data, **CLOSE)


@each_of(
    dot=lambda x: x.T.dot(x),
    rechunk=lambda x: x.rechunk((25, 6))[::-2],
    in_a_long_run={
        "std": lambda x: x.std(axis=0),
        "argmin": lambda x: x.argmin(),
        "overlap": lambda x: x.map_overlap(np.roll, shift=1, depth=1, boundary="reflect"),
        "topk": lambda x: x.topk(3, axis=0),
    },
)
def test_dasks_threads_keep_the_chunks_on_the_device(table, downloads, call):
    da = library("dask.array")
    ours, theirs = (call(da.from_array(x, (20, 3), name=False)).compute() for x in (table, TABLE))
    assert not downloads
    assert_same(ours, theirs, **CLOSE)


def test_a_dask_array_computes_with_ours_once_it_is_registered(table):
    da = library("dask.array")
    da.register_chunk_type(xp.ndarray)
    chunked = da.from_array(table, (20, 3), name=False)
    assert_same((table[0] - chunked - table[1]).compute(), TABLE[0] - TABLE - TABLE[1])


def test_dask_knows_the_size_of_a_chunk(table):
    sizeof = library("dask.sizeof").sizeof
    assert sizeof(table) - sizeof(table[:0]) == TABLE.nbytes


def test_a_fused_function_can_be_sent_to_a_worker(table):
    sent = library("cloudpickle").dumps(xp.fuse(lambda x: x - x * x))
    assert_same(pickle.loads(sent)(table), TABLE - TABLE * TABLE)
