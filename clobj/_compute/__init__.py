"""The engines behind clobj.numpy: elementwise work, reductions, scans, gathers and scatters."""
