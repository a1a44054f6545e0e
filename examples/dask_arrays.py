"""A Dask array whose chunks are on the OpenCL devices of a cluster's workers."""

from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import clobj.numpy as xp


@xp.fuse
def bell(x: Any) -> Any:
    return np.exp(-x * x)


def covariance(x: Any) -> Any:
    centred = x - x.mean(axis=0)
    return centred.T @ centred / len(x)


def main() -> None:
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        # Each worker makes its own chunks, as it would read them from files, and uploads them.
        numbers = da.random.default_rng(0).random((8000, 16), np.float32, chunks=(2000, 16))
        on_devices = numbers.map_blocks(xp.asarray)
        result = covariance(on_devices.map_blocks(bell)).compute()
        expected = covariance(np.exp(-(numbers.compute() ** 2)))

    assert isinstance(result, xp.ndarray)  # on this process's default device
    np.testing.assert_allclose(result.numpy(), expected, atol=1e-5)
    print("the covariance from 2 workers is right")


if __name__ == "__main__":
    main()
