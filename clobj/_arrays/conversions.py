"""What an Array does through a copy on the host: `==`, `in`, and standing for a number."""

from __future__ import annotations

import operator
from typing import Any

from .._base.host import HostArray


class Conversions:
    __slots__ = ()

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def numpy(self) -> HostArray:
        raise NotImplementedError

    # Left undefined, a comparison would be silently false.
    def __eq__(self, other: object) -> Any:
        return self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other

    def __contains__(self, value: object) -> bool:
        return value in self.numpy()

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def _number(self) -> Any:
        return self.numpy().item()

    def _scalar(self, use: str) -> Any:
        if self.shape:
            raise TypeError(f"only a 0-d Array can be {use}, not one of shape {self.shape}")
        return self.numpy()[()]

    def __index__(self) -> int:
        return operator.index(self._scalar("an index"))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._scalar("rounded"), digits)

    def __trunc__(self) -> int:
        return int(self._scalar("truncated"))

    def __format__(self, spec: str) -> str:
        if self.shape and not spec:
            return str(self)
        return format(self._scalar("formatted"), spec)
