"""Asks the driver about a buffer or an image, and keeps the answer on its handle."""

from typing import Any, NamedTuple

from ..generated import constants as cl
from . import platforms
from .c import NULL, SIZE_MAX, allocate, ffi
from .handles import Handle

WIDTH, HEIGHT, LAYERS = cl.CL_IMAGE_WIDTH, cl.CL_IMAGE_HEIGHT, cl.CL_IMAGE_ARRAY_SIZE
# The queries that give each type's extents, in the order of an origin.
AXES = {
    cl.CL_MEM_OBJECT_IMAGE1D: (WIDTH,),
    cl.CL_MEM_OBJECT_IMAGE1D_BUFFER: (WIDTH,),
    cl.CL_MEM_OBJECT_IMAGE1D_ARRAY: (WIDTH, LAYERS),
    cl.CL_MEM_OBJECT_IMAGE2D: (WIDTH, HEIGHT),
    cl.CL_MEM_OBJECT_IMAGE2D_ARRAY: (WIDTH, HEIGHT, LAYERS),
    cl.CL_MEM_OBJECT_IMAGE3D: (WIDTH, HEIGHT, cl.CL_IMAGE_DEPTH),
}


class Image(NamedTuple):
    kind: int
    order: int
    data_type: int
    element_size: int  # 0 for packed pixels
    shape: tuple[int, ...]  # with SIZE_MAX where the driver does not say
    mip_levels: int


def ask(subject: Handle, command: str, token: int, c_type: str) -> Any:
    """The answer, which is left at 0 if there is none."""
    result = allocate(c_type)
    if function := platforms.of(subject).own(command):
        function(subject._address, token, ffi.sizeof(result), result, NULL)
    return result


def kind_of(subject: Handle) -> int:
    return int(ask(subject, "clGetMemObjectInfo", cl.CL_MEM_TYPE, "cl_uint[1]")[0])


def measure(buffer: Handle) -> int:
    """Ask for a buffer's size. It is SIZE_MAX if the driver does not say."""
    size: int = ask(buffer, "clGetMemObjectInfo", cl.CL_MEM_SIZE, "size_t[1]")[0] or SIZE_MAX
    buffer._nbytes = size
    return size


def examine(image: Handle) -> Image | None:
    """Ask about an image. None if it is not one."""
    kind = kind_of(image)
    # Asked about a buffer as if it were an image, some drivers answer with garbage.
    if kind in (0, cl.CL_MEM_OBJECT_BUFFER, cl.CL_MEM_OBJECT_PIPE):
        return None

    def query(token: int, c_type: str = "size_t[1]") -> Any:
        return ask(image, "clGetImageInfo", token, c_type)

    order, data_type = query(cl.CL_IMAGE_FORMAT, "cl_uint[2]")
    if not order:
        return None
    shape = tuple(query(token)[0] or SIZE_MAX for token in AXES.get(kind, ()))
    levels = query(cl.CL_IMAGE_NUM_MIP_LEVELS, "cl_uint[1]")[0]
    element_size = query(cl.CL_IMAGE_ELEMENT_SIZE)[0]
    image._image = Image(kind, order, data_type, element_size, shape or (SIZE_MAX,) * 3, levels)
    return image._image


def describe(image: Handle) -> Image | None:
    try:
        return image._image
    except AttributeError:
        return examine(image)
