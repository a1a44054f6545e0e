"""Samplers."""

from __future__ import annotations

import clraw as cl

from .._base.calls import create
from .._base.checks import instance, one_of
from .._base.resource import Resource
from .._devices.context import Context, context_of
from ..generated.attributes import SamplerAttributes

ADDRESSING = {
    "none": cl.CL_ADDRESS_NONE,
    "clamp_to_edge": cl.CL_ADDRESS_CLAMP_TO_EDGE,
    "clamp": cl.CL_ADDRESS_CLAMP,
    "repeat": cl.CL_ADDRESS_REPEAT,
    "mirrored_repeat": cl.CL_ADDRESS_MIRRORED_REPEAT,
}
FILTERS = {"nearest": cl.CL_FILTER_NEAREST, "linear": cl.CL_FILTER_LINEAR}


class Sampler(Resource[cl.cl_sampler], SamplerAttributes):
    """How a kernel reads an image.

    `addressing` is "none", "clamp_to_edge", "clamp", "repeat" or "mirrored_repeat", and `filter`
    is "nearest" or "linear".
    """

    _handle_type = cl.cl_sampler
    _noun = "Sampler"
    _info_command = "clGetSamplerInfo"

    def __init__(
        self,
        context: Context,
        *,
        normalized_coords: bool = False,
        addressing: str = "clamp_to_edge",
        filter: str = "nearest",
    ) -> None:
        parent = instance("context", context, Context)._live()
        modes = (one_of("addressing", addressing, ADDRESSING), one_of("filter", filter, FILTERS))
        if addressing.endswith("repeat") and not normalized_coords:
            raise ValueError(f"addressing={addressing!r} needs normalized_coords=True")
        self._context = context
        self._own(
            create(cl.clCreateSampler, parent.handle, bool(normalized_coords), *modes), parent
        )

    def _adopt(self, handle: cl.cl_sampler) -> None:
        self._context = context_of(self._info_command, handle, cl.CL_SAMPLER_CONTEXT)
        self._retain(handle, self._context._live())

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    def _describe(self) -> str:
        return f"{self.addressing_mode}, {self.filter_mode},"
