"""Real OpenGL with no window, for the tests here and for those on the fake driver."""

import ctypes

import pytest

from ...drivers import IS_WINDOWS, cannot_run


def headless():
    if IS_WINDOWS:
        cannot_run("the tests make their OpenGL context with EGL, which Windows lacks")
    moderngl = pytest.importorskip("moderngl", reason="needs moderngl, from the dev extra")
    try:
        return moderngl.create_context(standalone=True, backend="egl")
    except Exception as error:  # its only class
        pytest.skip(f"needs headless OpenGL: apt install libegl1 libgl1 libgl1-mesa-dri ({error})")


def raw(name, *arguments):
    """Call a function that moderngl does not offer."""
    return getattr(ctypes.CDLL("libGL.so.1"), name)(*arguments)


def integer(query):
    value = ctypes.c_int()
    raw("glGetIntegerv", query, ctypes.byref(value))
    return value.value


def generated(kind):
    name = ctypes.c_uint()
    raw(f"glGen{kind}", 1, ctypes.byref(name))
    return name.value
