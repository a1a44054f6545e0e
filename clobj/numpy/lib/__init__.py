"""The part of `numpy.lib` that clobj.numpy has."""

from . import stride_tricks

__all__ = ["stride_tricks"]
