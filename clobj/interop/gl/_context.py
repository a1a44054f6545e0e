"""Contexts that share memory with OpenGL."""

import clraw as cl

from ..._base.calls import call, create, query
from ..._base.checks import instance
from ..._base.errors import CLError
from ..._base.resource import address_of
from ..._devices.context import Context, shared_context
from ..._devices.device import Device
from ..._devices.quirks import keeping_signal_handlers
from ..._devices.selection import default_device
from ._library import GL

# How a driver says that it cannot share with this OpenGL context, as with another maker's.
NOT_THIS_ONE = (cl.CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, cl.CL_INVALID_OPERATION)


def context(device: Device | None = None) -> Context:
    """Get a context for the objects of the OpenGL context that is current on this thread.

    Args:
        device: By default, [`default_device()`][clobj.default_device].

    Returns:
        A new Context that shares memory with OpenGL, if the device has `cl_khr_gl_sharing` and can
        reach that OpenGL context. Otherwise the device's usual one, in which objects are copied.

    Raises:
        Error: There is no current context of desktop OpenGL 3.2 or later.
    """
    chosen = default_device() if device is None else instance("device", device, Device)
    sharing = GL.current().sharing_properties()
    if sharing is None or "cl_khr_gl_sharing" not in chosen.extensions:
        return shared_context(chosen)
    pairs = {cl.CL_CONTEXT_PLATFORM: address_of(chosen.platform)} | sharing
    properties = [*(number for pair in pairs.items() for number in pair), 0]
    try:
        able = query(cl.clGetGLContextInfoKHR, properties, cl.CL_DEVICES_FOR_GL_CONTEXT_KHR)
        if chosen.handle not in (able or ()):
            return shared_context(chosen)
        with keeping_signal_handlers():
            handle = create(cl.clCreateContext, properties, 1, [chosen.handle], None, None)
    except CLError as error:
        if error.code not in NOT_THIS_ONE:
            raise
        return shared_context(chosen)
    try:
        return Context.from_int_ptr(int(handle))
    finally:
        call(cl.clReleaseContext, handle)


def shares_with(handle: cl.cl_context, gl: GL) -> bool:
    """Whether it was made for this OpenGL context. Some drivers crash if another is asked to."""
    properties = query(cl.clGetContextInfo, handle, cl.CL_CONTEXT_PROPERTIES) or ()
    pairs = zip(properties[::2], properties[1::2], strict=False)
    return (cl.CL_GL_CONTEXT_KHR, gl.handle) in pairs
