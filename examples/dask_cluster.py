"""A kernel spread over a Dask cluster. Each worker builds it once, on its own default device."""

import os

import numpy as np
from distributed import Client, LocalCluster

import clobj

SOURCE = "kernel void cube(global float *a) { size_t i = get_global_id(0); a[i] *= a[i] * a[i]; }"


def run(kernel: clobj.Kernel, chunk: clobj.Array) -> tuple[clobj.Array, tuple[int, int]]:
    kernel(clobj.Queue(), chunk.size, chunk)
    return chunk, (os.getpid(), kernel.program.int_ptr)


def main() -> None:
    queue = clobj.Queue()
    kernel = clobj.Program(queue.context, SOURCE).build().cube
    numbers = np.arange(200, dtype=np.float32).reshape(8, 25)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        tasks = [client.submit(run, kernel, row, pure=False) for row in clobj.array(queue, numbers)]
        chunks, builds = zip(*client.gather(tasks), strict=True)

    np.testing.assert_array_equal([chunk.numpy() for chunk in chunks], numbers * numbers * numbers)
    assert len(set(builds)) == len({worker for worker, _ in builds})
    print(f"the result of {len(set(builds))} workers, with one build each, is right")


if __name__ == "__main__":
    main()
