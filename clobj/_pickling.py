"""The functions that pickles call. Users' files name this module and them, so both must stay."""

from ._arrays.array import restore_array
from ._kernels.kernel import restore_kernel
from ._kernels.program import restore_program

__all__ = ["restore_array", "restore_kernel", "restore_program"]
