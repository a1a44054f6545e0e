"""Bridges to other libraries, each of which is imported only when it is used."""

from . import gl
from ._pyopencl import from_pyopencl, to_pyopencl

__all__ = ["from_pyopencl", "gl", "to_pyopencl"]
