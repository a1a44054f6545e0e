"""What other systems need, as far as this one can show it."""

import pytest

import clraw as cl
from clraw._runtime import accept, library, platforms
from clraw._runtime.c import POINTER_SIZE
from clraw._runtime.dispatch import Library
from clraw.generated.entry_points import ENTRY_POINTS

# Half of all addresses on a 32-bit system, and tagged ones on Arm.
HIGH_ADDRESS = 0xB4 << (8 * POINTER_SIZE - 8) | 0x1000


@pytest.mark.parametrize(
    "platform", [HIGH_ADDRESS, cl.cl_platform_id(HIGH_ADDRESS)], ids=["int", "handle"]
)
def test_a_high_address_fits_a_signed_property_list(driver, platform):
    seen = []
    driver.behaviour["clCreateContextFromType"] = lambda listed, *_: seen.append(listed[1]) or 8
    properties = [cl.CL_CONTEXT_PLATFORM, platform, 0]
    cl.clCreateContextFromType(properties, cl.CL_DEVICE_TYPE_ALL, None, None, None)
    assert seen == [HIGH_ADDRESS - 2 ** (8 * POINTER_SIZE)]


def test_a_platform_at_a_high_address_is_found_from_a_property_list(monkeypatch):
    loaded = Library.__new__(Library)
    loaded.platforms = {8: "first", HIGH_ADDRESS: "second"}
    monkeypatch.setattr(library, "_chosen", loaded)
    given = [cl.CL_CONTEXT_PLATFORM, HIGH_ADDRESS, 0]
    assert (
        platforms.named_in(accept.properties("", "", given, cl.cl_context_properties)) == "second"
    )


def test_apples_name_for_gl_sharing_allows_all_its_commands_but_the_context_query():
    def allowed_by(extension):
        return {name for name, entry in ENTRY_POINTS.items() if extension in entry.extensions}

    expected = allowed_by("cl_khr_gl_sharing") - {"clGetGLContextInfoKHR"}
    assert allowed_by("cl_APPLE_gl_sharing") == expected
