"""The types of image, and their formats as a dtype and a number of channels."""

from typing import Any, NamedTuple, Self

import numpy as np

import clraw as cl

from .._base.calls import enumerate_all
from .._base.checks import count
from .._base.host import in_range, plain_dtype
from .._base.matching import Fault

DATA_TYPES = {
    ("int8", True): cl.CL_SNORM_INT8,
    ("int16", True): cl.CL_SNORM_INT16,
    ("uint8", True): cl.CL_UNORM_INT8,
    ("uint16", True): cl.CL_UNORM_INT16,
    ("int8", False): cl.CL_SIGNED_INT8,
    ("int16", False): cl.CL_SIGNED_INT16,
    ("int32", False): cl.CL_SIGNED_INT32,
    ("uint8", False): cl.CL_UNSIGNED_INT8,
    ("uint16", False): cl.CL_UNSIGNED_INT16,
    ("uint32", False): cl.CL_UNSIGNED_INT32,
    ("float16", False): cl.CL_HALF_FLOAT,
    ("float32", False): cl.CL_FLOAT,
}
ORDERS = {1: cl.CL_R, 2: cl.CL_RG, 3: cl.CL_RGB, 4: cl.CL_RGBA}
# Of the read_image and write_image functions for each kind of dtype, unless it is normalized.
SUFFIXES = {"f": ("f", "h"), "i": ("i",), "u": ("ui",)}


class ImageType(NamedTuple):
    type_name: str  # in OpenCL C
    fields: tuple[str, ...]  # of cl_image_desc, and of Image, for each axis
    limits: tuple[str, ...]  # the Device attribute for each axis


LAYERS, WIDTH, HEIGHT = "image_max_array_size", "image2d_max_width", "image2d_max_height"
IMAGE_TYPES = {
    cl.CL_MEM_OBJECT_IMAGE1D: ImageType("image1d_t", ("width",), (WIDTH,)),
    cl.CL_MEM_OBJECT_IMAGE1D_BUFFER: ImageType(
        "image1d_buffer_t", ("width",), ("image_max_buffer_size",)
    ),
    cl.CL_MEM_OBJECT_IMAGE1D_ARRAY: ImageType(
        "image1d_array_t", ("array_size", "width"), (LAYERS, WIDTH)
    ),
    cl.CL_MEM_OBJECT_IMAGE2D: ImageType("image2d_t", ("height", "width"), (HEIGHT, WIDTH)),
    cl.CL_MEM_OBJECT_IMAGE2D_ARRAY: ImageType(
        "image2d_array_t", ("array_size", "height", "width"), (LAYERS, HEIGHT, WIDTH)
    ),
    cl.CL_MEM_OBJECT_IMAGE3D: ImageType(
        "image3d_t",
        ("depth", "height", "width"),
        ("image3d_max_depth", "image3d_max_height", "image3d_max_width"),
    ),
}
# By number of dimensions, whether it is layered, and whether it lies in a buffer.
TYPE_CODES = {
    (1, False, False): cl.CL_MEM_OBJECT_IMAGE1D,
    (1, False, True): cl.CL_MEM_OBJECT_IMAGE1D_BUFFER,
    (2, True, False): cl.CL_MEM_OBJECT_IMAGE1D_ARRAY,
    (2, False, False): cl.CL_MEM_OBJECT_IMAGE2D,
    (2, False, True): cl.CL_MEM_OBJECT_IMAGE2D,
    (3, True, False): cl.CL_MEM_OBJECT_IMAGE2D_ARRAY,
    (3, False, False): cl.CL_MEM_OBJECT_IMAGE3D,
}


class Format(NamedTuple):
    dtype: np.dtype[Any]
    channels: int
    normalized: bool

    @classmethod
    def checked(cls, dtype: Any, channels: int, normalized: bool | None) -> Self:
        kind = plain_dtype(dtype)
        can_normalize = (kind.name, True) in DATA_TYPES
        if can_normalize and normalized is None:
            raise ValueError(
                f"a {kind} image needs normalized=True, for read_imagef, or normalized=False, for"
                " read_imagei and read_imageui; the wrong one reads as garbage"
            )
        if normalized and not can_normalize:
            raise ValueError(f"only 8- and 16-bit integers can be normalized, not {kind}")
        return cls(kind, count("channels", channels), bool(normalized))

    @classmethod
    def of(cls, form: cl.cl_image_format, pixel_size: int = 0) -> Self | None:
        """The format that `form` is. Given its size, any other counts as bytes or channels."""
        key = next((k for k, v in DATA_TYPES.items() if v == form.image_channel_data_type), None)
        channels = next((k for k, v in ORDERS.items() if v == form.image_channel_order), None)
        if key is not None and channels is not None:
            return cls(np.dtype(key[0]), channels, key[1])
        dtype = np.dtype(key[0] if key else "uint8")
        return (
            cls(dtype, pixel_size // dtype.itemsize, bool(key and key[1])) if pixel_size else None
        )

    def for_opencl(self, context: cl.cl_context, flags: int, kind: int) -> cl.cl_image_format:
        """Its OpenCL form, or an error that names the nearest formats that the device has."""
        forms = enumerate_all(cl.clGetSupportedImageFormats, context, flags, kind)
        supported = {known: form for form in forms if (known := Format.of(form))}
        if self in supported:
            return supported[self]  # type: ignore[no-any-return]
        nearest = "; ".join(map(str, sorted(supported, key=self.distance)[:3])) or "none"
        raise ValueError(f"the device has no such image with {self}. The nearest: {nearest}")

    def distance(self, other: Self) -> tuple[bool, bool, bool, int, int]:
        return (
            other.channels < self.channels,
            other.dtype != self.dtype,
            (other.dtype.kind, other.normalized) != (self.dtype.kind, self.normalized),
            abs(other.channels - self.channels),
            abs(other.dtype.itemsize - self.dtype.itemsize),
        )

    def fault_with(self, calls: frozenset[str]) -> Fault | None:
        """For a kernel that calls these on it. One that suits will do: the kernel may choose."""
        suffixes = ("f", "h") if self.normalized else SUFFIXES[self.dtype.kind]
        if not calls or any(call.partition("_image")[2] in suffixes for call in calls):
            return None
        verb, _, suffix = min(calls).partition("_image")
        cure = f"use {verb}_image{suffixes[0]}"
        if (self.dtype.name, True) in DATA_TYPES and suffix in (
            "f",
            "h",
            *SUFFIXES[self.dtype.kind],
        ):
            cure += f", or make the Image with normalized={not self.normalized}"
        return Fault(
            f"is used with {min(calls)}, which gives garbage for an Image with {self}; {cure}",
            is_certain=False,  # the call may never run
        )

    @property
    def pixel_size(self) -> int:
        return self.dtype.itemsize * self.channels

    def color(self, value: Any) -> bytes:
        """A pixel, given as the host stores one, as clEnqueueFillImage takes it."""
        if np.shape(value) not in ((), (self.channels,)):
            raise ValueError(f"a pixel is one number or {self.channels}, not {np.shape(value)}")
        stored = np.zeros(max(self.channels, 4), self.dtype)
        stored[: self.channels] = in_range(np.asarray(value).tolist(), self.dtype)
        if self.normalized:
            return (stored / np.iinfo(self.dtype).max).astype(np.float32).tobytes()
        return stored.astype(f"{self.dtype.kind}4").tobytes()

    def __str__(self) -> str:
        normalized = f", normalized={self.normalized}" * ((self.dtype.name, True) in DATA_TYPES)
        return f"dtype {self.dtype}, channels={self.channels}{normalized}"
