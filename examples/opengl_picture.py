"""Ripples, computed with clobj.numpy into OpenGL's objects, drawn by moderngl, and saved.

It needs no window, and writes ripples.png to the current folder.
"""

import sys
from typing import Any

import moderngl
import numpy as np
from PIL import Image

import clobj
import clobj.numpy as xp
from clobj.interop import gl

SIZE, CORNERS = 256, 96
VERTEX_SHADER = """#version 330
in vec2 position;
void main() { gl_Position = vec4(position, 0, 1); }
"""
FRAGMENT_SHADER = """#version 330
uniform sampler2D ripples;
out vec4 colour;
void main() { colour = texelFetch(ripples, ivec2(gl_FragCoord.xy), 0); }
"""


def outline(angle: Any) -> Any:
    """The corners of a flower with six petals."""
    radius = 0.8 + 0.15 * xp.cos(6 * angle)
    return xp.stack([radius * xp.cos(angle), radius * xp.sin(angle)], axis=-1)


def ripples(xp: Any, x: Any, phases: Any) -> Any:
    """Pixels whose channels are waves, each with its own phase."""
    distance = xp.hypot(x[:, None, None] - 0.2, x[None, :, None])
    return (127 + 127 * xp.cos(30 * distance + phases)).astype(xp.uint8)


angle = np.linspace(0, 2 * np.pi, CORNERS, dtype=np.float32)
x, phases = np.linspace(-1, 1, SIZE, dtype=np.float32), np.array([2, 1, 0, 0], np.float32)

device = clobj.default_device()  # first, or Oclgrind crashes on the LLVM that Mesa loads
options: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
opengl = moderngl.create_context(standalone=True, **options)
vertices, texture = opengl.buffer(bytes(8 + 8 * CORNERS)), opengl.texture((SIZE, SIZE), 4)

queue = clobj.Queue(gl.context(device))
our_vertices = gl.Buffer(queue.context, vertices.glo)
our_texture = gl.Texture(queue.context, texture.glo)
with gl.acquired(queue, our_vertices, our_texture):
    fan = xp.ndarray(queue, (1 + CORNERS, 2), xp.float32, buffer=our_vertices)
    fan[1:] = outline(xp.asarray(angle, device=queue))  # around the centre, which stays at 0
    pixels = ripples(xp, xp.asarray(x, device=queue), xp.asarray(phases, device=queue))
    queue.copy(our_texture, pixels)

screen = opengl.simple_framebuffer((SIZE, SIZE))
screen.use()
screen.clear()
texture.use()
shaders = opengl.program(vertex_shader=VERTEX_SHADER, fragment_shader=FRAGMENT_SHADER)
opengl.vertex_array(shaders, [(vertices, "2f", "position")]).render(moderngl.TRIANGLE_FAN)
picture = np.frombuffer(screen.read(), np.uint8).reshape(SIZE, SIZE, 3)
Image.fromarray(picture[::-1]).save("ripples.png")  # OpenGL's first row is at the bottom

distance, expected = np.hypot(x[:, None], x), ripples(np, x, phases)[..., :3].astype(int)
edge = 0.8 + 0.15 * np.cos(6 * np.arctan2(x[:, None], x))
np.testing.assert_allclose(
    picture[distance < edge - 0.03], expected[distance < edge - 0.03], atol=1
)
assert not picture[distance > edge + 0.03].any()
way = "shared" if our_texture.shared else "copied"
print(f"the picture from {queue.device.name} is right, with its memory {way}")
