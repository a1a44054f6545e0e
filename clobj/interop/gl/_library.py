"""Finds this thread's OpenGL context, and calls OpenGL with no package in between."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_size_t, c_ssize_t, c_ubyte, c_uint, c_void_p
from functools import cache
from typing import Any, NamedTuple

import clraw as cl

from ..._base.errors import Error

VERSION = 0x1F02
OLDEST = (3, 2)
MOST_ERRORS = 32  # a context that is lost reports errors for ever
ERRORS = {0x501: "GL_INVALID_VALUE", 0x502: "GL_INVALID_OPERATION", 0x505: "GL_OUT_OF_MEMORY"}

# The result and the parameters of each function.
TYPES: dict[str, Any] = {
    "-": None,
    "b": c_ubyte,
    "i": c_int,
    "u": c_uint,
    "n": c_ssize_t,
    "p": c_void_p,
}
PROTOTYPES: dict[str, Any] = {
    "BindBuffer": "-uu",
    "BindFramebuffer": "-uu",
    "BindRenderbuffer": "-uu",
    "BindTexture": "-uu",
    "BlitFramebuffer": "-iiiiiiiiuu",
    "BufferData": "-unpu",
    "CopyBufferSubData": "-uunnn",
    "DeleteBuffers": "-ip",
    "DeleteFramebuffers": "-ip",
    "DeleteTextures": "-ip",
    "Disable": "-u",
    "Enable": "-u",
    "Finish": "-",
    "FramebufferRenderbuffer": "-uuuu",
    "FramebufferTexture2D": "-uuuui",
    "GenBuffers": "-ip",
    "GenFramebuffers": "-ip",
    "GenTextures": "-ip",
    "GetBufferParameteri64v": "-uup",
    "GetBufferSubData": "-unnp",
    "GetError": "u",
    "GetIntegerv": "-up",
    "GetRenderbufferParameteriv": "-uup",
    "GetString": "pu",
    "GetTexImage": "-uiuup",
    "GetTexLevelParameteriv": "-uiup",
    "IsBuffer": "bu",
    "IsEnabled": "bu",
    "IsRenderbuffer": "bu",
    "IsTexture": "bu",
    "PixelStorei": "-ui",
    "TexImage2D": "-uiiiiiuup",
    "TexSubImage1D": "-uiiiuup",
    "TexSubImage2D": "-uiiiiiuup",
    "TexSubImage3D": "-uiiiiiiiuup",
}
FUNCTION = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)


class WindowSystem(NamedTuple):
    library: str
    get_context: str
    get_function: str | None  # for those that the library does not export
    get_display: str | None
    display_property: int = 0


EGL = ("eglGetCurrentContext", "eglGetProcAddress", "eglGetCurrentDisplay", cl.CL_EGL_DISPLAY_KHR)
GLX = ("glXGetCurrentContext", "glXGetProcAddressARB", "glXGetCurrentDisplay")
WGL = ("wglGetCurrentContext", "wglGetProcAddress", "wglGetCurrentDC", cl.CL_WGL_HDC_KHR)
APPLES = "/System/Library/Frameworks/OpenGL.framework/OpenGL"
SYSTEMS = {
    "win32": [WindowSystem("opengl32", *WGL)],
    "darwin": [WindowSystem(APPLES, "CGLGetCurrentContext", None, None)],
}.get(
    sys.platform,
    [WindowSystem("libEGL.so.1", *EGL), WindowSystem("libGL.so.1", *GLX, cl.CL_GLX_DISPLAY_KHR)],
)


@cache
def library_of(system: WindowSystem) -> Any:
    """None if it is not installed."""
    try:
        return ctypes.CDLL(system.library)
    except OSError:
        return None


def address_from(system: WindowSystem, function: str, *texts: bytes) -> int:
    prototype = FUNCTION(c_size_t, *[c_char_p] * len(texts))
    return int(prototype((function, library_of(system)))(*texts))


class GL:
    """One OpenGL context. `gl.BindBuffer` and the like are its functions."""

    def __init__(self, system: WindowSystem, handle: int) -> None:
        self.system, self.handle = system, handle

    @classmethod
    def current(cls) -> GL:
        loaded = [system for system in SYSTEMS if library_of(system)]
        if not loaded:
            names = " or ".join(system.library for system in SYSTEMS)
            raise Error(f"this needs OpenGL, and there is no {names}; install its driver")
        for system in loaded:
            if handle := address_from(system, system.get_context):
                return cls(system, handle).checked()
        raise Error("no OpenGL context is current on this thread; make one first, as a window does")

    def checked(self) -> GL:
        text = (c_char_p(self.GetString(VERSION)).value or b"").decode(errors="replace")
        numbers = text.partition(" ")[0].split(".")[:2]
        if not all(map(str.isdecimal, numbers)) or tuple(map(int, numbers)) < OLDEST:
            raise Error(f"this needs desktop OpenGL 3.2 or later, but the context has {text!r}")
        return self

    def check_current(self) -> None:
        if address_from(self.system, self.system.get_context) != self.handle:
            raise ValueError(
                "the OpenGL context in which the object was wrapped is not current on this thread"
            )

    def sharing_properties(self) -> dict[int, int] | None:
        """What names it to cl_khr_gl_sharing, which Apple's driver does not have."""
        if self.system.get_display is None:
            return None
        display = address_from(self.system, self.system.get_display)
        return {cl.CL_GL_CONTEXT_KHR: self.handle, self.system.display_property: display}

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in PROTOTYPES:
            raise AttributeError(name)
        system, prototype = self.system, FUNCTION(*(TYPES[code] for code in PROTOTYPES[name]))
        if hasattr(library := library_of(system), f"gl{name}") or not system.get_function:
            function: Callable[..., Any] = prototype((f"gl{name}", library))
        else:
            function = prototype(address_from(system, system.get_function, f"gl{name}".encode()))
        setattr(self, name, function)
        return function

    def ask(self, function: Callable[..., Any], *arguments: int, kind: Any = c_int) -> int:
        """For a function whose last parameter takes one integer back."""
        value = kind()
        function(*arguments, ctypes.byref(value))
        return int(value.value)

    @contextmanager
    def checking(self, subject: str) -> Iterator[None]:
        """Raise for an error inside, having dropped those that the program left before."""
        for _ in range(MOST_ERRORS):
            if not self.GetError():
                break
        yield
        if code := self.GetError():
            raise Error(
                f"OpenGL reported {ERRORS.get(code, hex(code))} for {subject}, which must not be"
                " mapped or in use by OpenGL"
            )

    @contextmanager
    def bound(self, bind: Callable[..., Any], target: int, query: int, name: int) -> Iterator[None]:
        """`query` tells what is bound to `target`, which is bound again afterwards."""
        before = self.ask(self.GetIntegerv, query)
        try:
            bind(target, name)
            yield
        finally:
            bind(target, before)

    @contextmanager
    def temporary(self, kind: str) -> Iterator[int]:
        """The name of a new object. `kind` is as in glGenBuffers."""
        name = self.ask(getattr(self, f"Gen{kind}"), 1, kind=c_uint)
        try:
            yield name
        finally:
            getattr(self, f"Delete{kind}")(1, ctypes.byref(c_uint(name)))
