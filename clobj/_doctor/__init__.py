"""Finds out why OpenCL does not work on a machine. Only its child processes load drivers."""
