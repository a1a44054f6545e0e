"""`properties=`, on a real driver. tests/fake/test_extensions.py has the lists that one gets."""

from contextlib import suppress

import pytest

import clobj
import clraw as cl

from ...drivers import cannot_run
from ..support import is_platform, out_of_order_queue, recording

UNKNOWN = 0x7777
MAKERS = {
    "Context": lambda context, given: clobj.Context(context.devices, properties=given),
    "Queue": lambda context, given: clobj.Queue(context, properties=given),
    "Buffer": lambda context, given: clobj.Buffer(context, 4, properties=given),
    "Image": lambda context, given: clobj.Image(
        context, (2, 2), "f4", channels=4, properties=given
    ),
    "Sampler": lambda context, given: clobj.Sampler(context, properties=given),
}
every_class = pytest.mark.parametrize("name", MAKERS)


def test_a_context_reports_its_properties(device):
    given = {cl.CL_CONTEXT_PLATFORM: device.platform}
    reported = (cl.CL_CONTEXT_PLATFORM, device.platform.int_ptr)
    if not is_platform(device, "NVIDIA"):  # whose driver refuses this
        given[cl.CL_CONTEXT_INTEROP_USER_SYNC] = True
        reported += (cl.CL_CONTEXT_INTEROP_USER_SYNC, 1)
    assert clobj.Context(device, properties=given).properties[: len(reported)] == reported


def test_a_queues_bits_mean_what_its_arguments_do(context):
    out_of_order_queue(context)
    bits = cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
    queue = clobj.Queue(context, profiling=True, properties={cl.CL_QUEUE_PROPERTIES: bits})
    assert queue.properties == bits | cl.CL_QUEUE_PROFILING_ENABLE
    gate, buffer = clobj.UserEvent(context), clobj.Buffer(context, 4)
    queue.fill(buffer, 0, wait_for=gate)
    marker = queue.marker()
    assert marker.status > cl.CL_COMPLETE
    gate.complete()
    marker.wait()


def test_a_buffer_gets_what_its_property_asks_for(context, device):
    if "cl_ext_buffer_device_address" not in device.extensions:
        cannot_run("the device has no cl_ext_buffer_device_address")
    buffer = clobj.Buffer(context, 64, properties={cl.CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT: True})
    assert buffer.info(cl.CL_MEM_DEVICE_ADDRESS_EXT)[0] > 0


@every_class
def test_a_property_that_the_driver_refuses_is_named(context, device, name):
    if not is_platform(device, "Portable"):
        cannot_run("only PoCL is known to refuse every property that it does not know")
    with pytest.raises(clobj.CLError, match="one of the properties 0x7777"):
        MAKERS[name](context, {UNKNOWN: 1})


@pytest.mark.parametrize(
    ("name", "command", "version"),
    [
        ("Queue", "clCreateCommandQueueWithProperties", (2, 0)),
        ("Buffer", "clCreateBufferWithProperties", (3, 0)),
        ("Image", "clCreateImageWithProperties", (3, 0)),
        ("Sampler", "clCreateSamplerWithProperties", (2, 0)),
    ],
)
def test_properties_reach_a_driver_that_is_new_enough(context, device, name, command, version):
    with recording(context, command) as calls:
        assert type(MAKERS[name](context, {})).__name__ == name
        assert calls == []
        if device.version.split()[1] < "{}.{}".format(*version):
            with pytest.raises(clobj.CLError, match="needs? (OpenCL|the extension cl_khr_create)"):
                MAKERS[name](context, {UNKNOWN: 5})
            return
        with suppress(clobj.CLError):
            MAKERS[name](context, {UNKNOWN: 5})
    (listed,) = [each for each in calls[0][1] if isinstance(each, list)]
    assert listed[-3:] == [UNKNOWN, 5, 0]


@every_class
def test_wrong_properties_are_refused_before_the_driver_sees_them(context, name):
    with clobj.Buffer(context, 4) as released:
        pass
    for error, text, given in [
        (TypeError, "must be a dict", [UNKNOWN, 1, 0]),
        (TypeError, "each key of properties", {"priority": 1}),
        (ValueError, "token 0", {0: 1}),
        (TypeError, r"properties\[0x7777\] must be an integer, not float", {UNKNOWN: 1.5}),
        (OverflowError, "between 0 and", {UNKNOWN: -1}),
        (OverflowError, "between 0 and", {UNKNOWN: 2**64}),
        (ValueError, "holds a 0", {UNKNOWN: [1, 0, 2]}),
        (clobj.ReleasedError, "Buffer", {UNKNOWN: released}),
    ]:
        with pytest.raises(error, match=text):
            MAKERS[name](context, given)


@pytest.mark.parametrize("name", ["Queue", "Buffer", "Image", "Sampler"])
def test_an_object_of_another_context_is_refused(context, name):
    foreign = clobj.Buffer(clobj.Context(context.devices), 4)
    with pytest.raises(ValueError, match="another context"):
        MAKERS[name](context, {UNKNOWN: foreign})


@pytest.mark.parametrize(
    ("name", "given", "text"),
    [
        ("Context", {cl.CL_CONTEXT_PLATFORM: 8}, "not the devices' platform"),
        ("Queue", {cl.CL_QUEUE_PROPERTIES: cl.CL_QUEUE_ON_DEVICE}, "queue on the device"),
        ("Sampler", {cl.CL_SAMPLER_FILTER_MODE: cl.CL_FILTER_LINEAR}, "give filter as an argument"),
    ],
)
def test_a_property_cannot_undo_what_clobj_relies_on(context, name, given, text):
    with pytest.raises(ValueError, match=text):
        MAKERS[name](context, given)


@pytest.mark.parametrize("name", ["Buffer", "Image"])
def test_an_external_handle_is_not_ignored_in_silence(context, device, name):
    if "cl_khr_external_memory_dma_buf" in device.extensions:
        cannot_run("the device imports dma-bufs")
    with pytest.raises(clobj.CLError, match="cl_khr_external_memory_dma_buf"):
        MAKERS[name](context, {cl.CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR: 1})
