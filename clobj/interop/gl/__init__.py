"""OpenGL's buffers, textures and renderbuffers, shared where the driver can and else copied."""

from ._context import context
from ._objects import Buffer, Renderbuffer, Texture, acquired

__all__ = ["Buffer", "Renderbuffer", "Texture", "acquired", "context"]

for _name in __all__:
    globals()[_name].__module__ = __name__
