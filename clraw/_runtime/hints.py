"""The annotations of the generated functions' parameters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeAlias

from .handles import Handle
from .structs import Struct

if TYPE_CHECKING:
    from _cffi_backend import _CDataBase as CPointer
else:
    from .c import CData as CPointer


class ExportsBuffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


class NumpyValue(Protocol):
    """NumPy declares `__buffer__` only from Python 3.12."""

    @property
    def __array_interface__(self) -> dict[str, Any]: ...


Integer: TypeAlias = SupportsIndex
Numbers: TypeAlias = Sequence[SupportsIndex] | NumpyValue
Properties: TypeAlias = Sequence[SupportsIndex | Handle | None] | NumpyValue
Buffer: TypeAlias = ExportsBuffer | NumpyValue
Value: TypeAlias = Buffer | Struct | CPointer
Memory: TypeAlias = Value | int
