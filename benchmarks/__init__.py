"""Speed beside PyOpenCL, in one run: `python -m benchmarks`."""
