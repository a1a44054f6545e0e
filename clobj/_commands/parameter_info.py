"""What is known of a kernel's parameter, and which arrays it can point to.

The text of each error here continues the name of the parameter.
"""

from __future__ import annotations

import warnings
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._base.dtypes import CType
from .._base.matching import Fault, array_fault
from .._compiler.job import levels_to_the_user

if TYPE_CHECKING:
    from .._compiler.parameters import Parameter

Kind = Literal["pointer", "local", "image", "pipe", "sampler", "value"]
MOST_ACCEPTED = 256


class ParameterInfo:
    """All that is known of one parameter. With no signature, `declared` and `kind` are None."""

    def __init__(
        self,
        declared: Parameter | None,
        ctype: CType,
        subject: str = "",
        image_calls: frozenset[str] = frozenset(),
    ) -> None:
        self.declared = declared
        self.ctype = ctype  # of its value, or of what it points to
        self.subject = subject  # what a warning calls it
        self.image_calls = image_calls  # such as read_imagef, as far as the source shows
        self.kind = None if declared is None else kind_of_parameter(declared, ctype)
        self.key = pointer_key(ctype) if self.kind == "pointer" else object()
        self._accepted: set[tuple[np.dtype[Any], tuple[int, ...]]] = set()

    def check_elements(
        self, dtype: np.dtype[Any], shape: tuple[int, ...], has_views: bool = True
    ) -> None:
        """Raise if it cannot point to an array of this dtype and shape, and warn if in doubt."""
        if dtype is not self.key and (dtype, shape) not in self._accepted:
            if fault := array_fault(self.ctype, dtype, shape):
                self.report(fault, has_views)
                return
            if len(self._accepted) >= MOST_ACCEPTED:
                self._accepted.clear()
            self._accepted.add((dtype, shape))

    def report(self, fault: Fault | None, has_views: bool = True) -> None:
        if fault is not None:
            text = fault.text(has_views)
            if fault.is_certain:
                raise TypeError(text)
            warnings.warn(f"{self.subject} {text}", stacklevel=levels_to_the_user())


def kind_of_parameter(parameter: Parameter, ctype: CType) -> Kind:
    if parameter.pipe:
        return "pipe"
    if parameter.access is not None or ctype.name.startswith("image"):
        return "image"
    if ctype.name == "sampler_t":
        return "sampler"
    if parameter.address_space == "local":
        return "local"
    return "value" if parameter.address_space == "private" else "pointer"


@cache
def pointer_key(ctype: CType) -> object:
    """One object for all pointers to a type. For a scalar, it is a new Array's own dtype."""
    kind = ctype.numeric
    return kind.scalar if kind is not None and kind.lanes == 1 else object()
