"""Samplers."""

from __future__ import annotations

import clraw as cl

from .._base.calls import call, create
from .._base.checks import one_of
from .._base.reference import Reference
from .._base.resource import Resource
from .._base.wrapper import unwrap
from .._commands.arguments import HANDLE_SIZE, Argument, Launch, Setter, handle_bytes
from .._commands.parameter_info import ParameterInfo
from .._devices.context import Context, context_of, context_ref
from .._devices.context_ref import ContextRef
from .._devices.properties import (
    Checked,
    Properties,
    checked_properties,
    create_with,
    flattened,
    require_version,
)
from ..generated.attributes import SamplerAttributes

ADDRESSING = {
    "none": cl.CL_ADDRESS_NONE,
    "clamp_to_edge": cl.CL_ADDRESS_CLAMP_TO_EDGE,
    "clamp": cl.CL_ADDRESS_CLAMP,
    "repeat": cl.CL_ADDRESS_REPEAT,
    "mirrored_repeat": cl.CL_ADDRESS_MIRRORED_REPEAT,
}
FILTERS = {"nearest": cl.CL_FILTER_NEAREST, "linear": cl.CL_FILTER_LINEAR}
# In the order in which clCreateSampler takes them.
ARGUMENTS = {
    cl.CL_SAMPLER_NORMALIZED_COORDS: "normalized_coords",
    cl.CL_SAMPLER_ADDRESSING_MODE: "addressing",
    cl.CL_SAMPLER_FILTER_MODE: "filter",
}


class SamplerRef(Reference, Argument):
    """Its `parent` is its context."""

    __slots__ = ()
    kind = "sampler"

    def is_needed_until_done(self) -> bool:
        return False

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        is_typedef = parameter.declared is not None and parameter.declared.type != "sampler_t"
        if is_typedef and launch.context.quirks.samplers_by_name:
            raise TypeError("would crash this driver; declare it as sampler_t, not by a typedef")
        launch.use(self, self.parent, "Sampler")
        return launch.by_value(HANDLE_SIZE, handle_bytes(self.handle))


class Sampler(Resource[cl.cl_sampler, SamplerRef], SamplerAttributes):
    """How a kernel reads an image.

    Args:
        context: The context that it belongs to.
        normalized_coords: Whether coordinates run from 0 to 1, instead of counting pixels.
        addressing: What lies outside the image: "none", "clamp_to_edge", "clamp", "repeat" or
            "mirrored_repeat". The last two need `normalized_coords`.
        filter: "nearest" or "linear".
        properties: For an extension that clobj does not wrap: its tokens, each with an integer, an
            OpenCL object, or a list of those.

    Raises:
        ValueError: A mode is none of these, needs `normalized_coords`, or is among `properties`.
        CLError: The driver does not take a property.
    """

    _handle_type = cl.cl_sampler
    _info_command = "clGetSamplerInfo"

    def __init__(
        self,
        context: Context,
        *,
        normalized_coords: bool = False,
        addressing: str = "clamp_to_edge",
        filter: str = "nearest",
        properties: Properties = None,
    ) -> None:
        inner = context_ref(context)
        modes = (one_of("addressing", addressing, ADDRESSING), one_of("filter", filter, FILTERS))
        if addressing.endswith("repeat") and not normalized_coords:
            raise ValueError(f"addressing={addressing!r} needs normalized_coords=True")
        self._context = context
        given = checked_properties(properties, inner.devices, inner.address)
        handle = create_sampler(inner, (bool(normalized_coords), *modes), given)
        self._hold(SamplerRef(handle, cl.clReleaseSampler, inner))

    def _adopt(self, handle: cl.cl_sampler) -> None:
        self._context = context_of(cl.clGetSamplerInfo, handle, cl.CL_SAMPLER_CONTEXT)
        call(cl.clRetainSampler, handle)
        self._hold(SamplerRef(handle, cl.clReleaseSampler, unwrap(self._context)))

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    def _describe(self) -> str:
        return f"{self.addressing_mode}, {self.filter_mode},"


def create_sampler(
    context: ContextRef, modes: tuple[int, ...], properties: Checked
) -> cl.cl_sampler:
    if not properties:
        return create(cl.clCreateSampler, context.handle, *modes)
    for token in properties.keys() & ARGUMENTS.keys():
        raise ValueError(f"give {ARGUMENTS[token]} as an argument, not among properties")
    require_version(context.devices, (2, 0), "clCreateSamplerWithProperties")
    own = {token: [int(mode)] for token, mode in zip(ARGUMENTS, modes, strict=True)}
    listed = flattened(own | properties)
    return create_with(properties, cl.clCreateSamplerWithProperties, context.handle, listed)
