"""clobj.numpy beside CuPy, PyTorch, NumPy and pyopencl.array: `python -m benchmarks.arrays`."""
