"""OpenGL's internal formats, and the image format that holds each with no loss."""

import numpy as np

from ..._memory.formats import Format

# For each dtype, and whether it is normalized: those with 1, 2, 3 and 4 channels.
SIZED = {
    ("uint8", True): (0x8229, 0x822B, 0x8051, 0x8058),  # GL_R8, GL_RG8, GL_RGB8, GL_RGBA8
    ("uint16", True): (0x822A, 0x822C, 0x8054, 0x805B),  # GL_R16
    ("int8", True): (0x8F94, 0x8F95, 0x8F96, 0x8F97),  # GL_R8_SNORM
    ("int16", True): (0x8F98, 0x8F99, 0x8F9A, 0x8F9B),  # GL_R16_SNORM
    ("float16", False): (0x822D, 0x822F, 0x881B, 0x881A),  # GL_R16F
    ("float32", False): (0x822E, 0x8230, 0x8815, 0x8814),  # GL_R32F
    ("int8", False): (0x8231, 0x8237, 0x8D8F, 0x8D8E),  # GL_R8I
    ("uint8", False): (0x8232, 0x8238, 0x8D7D, 0x8D7C),  # GL_R8UI
    ("int16", False): (0x8233, 0x8239, 0x8D89, 0x8D88),  # GL_R16I
    ("uint16", False): (0x8234, 0x823A, 0x8D77, 0x8D76),  # GL_R16UI
    ("int32", False): (0x8235, 0x823B, 0x8D83, 0x8D82),  # GL_R32I
    ("uint32", False): (0x8236, 0x823C, 0x8D71, 0x8D70),  # GL_R32UI
}
PLAIN = {1: 0x1903, 2: 0x8227, 4: 0x1908}  # GL_RED, GL_RG, GL_RGBA
INTEGER = {1: 0x8D94, 2: 0x8228, 4: 0x8D99}  # GL_RED_INTEGER and so on
RGB, SRGB8, SRGB8_ALPHA8 = 0x1907, 0x8C41, 0x8C43
TYPES = {
    "int8": 0x1400,
    "uint8": 0x1401,
    "int16": 0x1402,
    "uint16": 0x1403,
    "int32": 0x1404,
    "uint32": 0x1405,
    "float32": 0x1406,
    "float16": 0x140B,
}

# OpenCL has no images with three such channels, so OpenGL adds a fourth as it copies.
FORMATS = {
    code: Format(np.dtype(dtype), channels, normalized)
    for (dtype, normalized), codes in SIZED.items()
    for code, channels in zip(codes, (1, 2, 4, 4), strict=True)
}
FORMATS |= {code: Format(np.dtype("uint8"), channels, True) for channels, code in PLAIN.items()}
FORMATS |= dict.fromkeys((RGB, SRGB8, SRGB8_ALPHA8), FORMATS[PLAIN[4]])


def format_of(internal: int, subject: str) -> Format:
    if internal not in FORMATS:
        raise ValueError(
            f"{subject} has the internal format {internal:#x}; use a colour format whose channels"
            " have 8, 16 or 32 bits, not a depth, packed or compressed one"
        )
    return FORMATS[internal]


def transfer_codes(form: Format) -> tuple[int, int]:
    """The `format` and the `type` of OpenGL's transfers."""
    is_integer = form.dtype.kind != "f" and not form.normalized
    return (INTEGER if is_integer else PLAIN)[form.channels], TYPES[form.dtype.name]
