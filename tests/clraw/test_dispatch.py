"""Each platform gets its own functions, and none is asked for one that it lacks."""

import pytest

import clraw as cl
from clraw._runtime import quirks

from ..drivers import output_of, registering, selecting

PRELUDE = """
    import clobj, clraw as cl
    queues = {d.platform.name.split()[0]: clobj.Queue(device=d) for d in clobj.devices()}
    queue = next(iter(queues.values()))
    code = cl.Ref()
"""


def test_two_platforms_each_get_their_own_extension_functions(tmp_path):
    code = """
        intel, pocl = queues["Intel(R)"], queues["Portable"]
        name = "clCreateCommandBufferKHR"
        addresses = [
            cl.clGetExtensionFunctionAddressForPlatform(q.device.platform.handle, name)
            for q in (intel, pocl)
        ]
        assert None not in addresses and addresses[0] != addresses[1]

        # A handle made from a bare address has to be traced to its platform.
        for remake in (lambda handle: handle, lambda handle: type(handle)(int(handle))):
            for queue in (intel, pocl, intel):
                buffer = remake(cl.clCreateCommandBufferKHR(1, [remake(queue.handle)], None, code))
                assert code.value == 0
                found = cl.Ref()
                token = cl.CL_COMMAND_BUFFER_NUM_QUEUES_KHR
                assert cl.clGetCommandBufferInfoKHR(buffer, token, 8, found, None) == 0
                assert found.value == 1
                assert cl.clReleaseCommandBufferKHR(buffer) == 0

            address = cl.clHostMemAllocINTEL(remake(intel.context.handle), None, 64, 0, code)
            assert address and cl.clMemFreeINTEL(intel.context.handle, address) == 0
            assert cl.clHostMemAllocINTEL(remake(pocl.context.handle), None, 64, 0, code) is None
            assert code.value == cl.CL_INVALID_OPERATION
            assert "lacks cl_intel_unified_shared_memory" in cl.last_refusal()

            for queue, expected in ((pocl, 0), (intel, cl.CL_INVALID_OPERATION)):
                data, size = clobj.Buffer(queue.context, 64), clobj.Buffer(queue.context, 8)
                assert cl.clSetContentSizeBufferPoCL(remake(data.handle), size.handle) == expected

        unknown = cl.cl_command_buffer_khr(8)
        assert cl.clRetainCommandBufferKHR(unknown) == cl.CL_INVALID_OPERATION
        print(cl.last_refusal())
    """
    assert "no platform" in output_of(PRELUDE, code, env=registering(tmp_path, "embedded", "pocl"))


GL = "clEnqueueAcquireGLObjects(queue.handle, 0, None, 0, None, None)"
BARRIER = "clCommandBarrierWithWaitListKHR(cl.cl_command_buffer_khr(8), None, None, 0, *[None] * 3)"
SUGGEST = "clGetKernelSuggestedLocalWorkSize(queue.handle, cl.cl_kernel(8), 1, None, [1], [0])"


@pytest.mark.parametrize(
    ("driver_name", "call", "reason"),
    [
        ("pocl", "clSetCommandQueueProperty(queue.handle, 0, 0, None)", "does not implement"),
        ("pocl", "clEnqueueWaitForEvents(queue.handle, 1, [queue.marker().handle])", "ends the"),
        ("pocl", GL, "lacks cl_khr_gl_sharing"),
        ("embedded", GL, "lacks cl_khr_gl_sharing"),
        ("embedded", "clRetainDeviceEXT(queue.device.handle)", "lacks cl_ext_device_fission"),
        ("embedded", SUGGEST, "does not implement"),
        ("pocl", SUGGEST, "needs OpenCL 3.1"),
        ("oclgrind", "clGetHostTimer(queue.device.handle, cl.Ref())", "needs OpenCL 2.1"),
        (
            "pocl",
            BARRIER,
            "the command's parameters changed in 0.9.5",
        ),
    ],
)
def test_a_command_that_would_crash_is_refused(tmp_path, driver_name, call, reason):
    code = f"print(cl.error_name(cl.{call}), cl.last_refusal())"
    for env in (selecting(driver_name), registering(tmp_path, driver_name)):
        printed = output_of(PRELUDE, code, env=env)
        assert printed.startswith("CL_INVALID_OPERATION")
        assert reason in printed


def test_a_command_buffer_of_the_current_revision_records_and_runs():
    code = """
        import numpy as np
        data = clobj.zeros(queue, 4, np.int32)
        buffer = cl.clCreateCommandBufferKHR(1, [queue.handle], None, code)
        fill = (data.buffer.handle, cl.cl_int(9), 4, 0, 16)
        assert cl.clCommandFillBufferKHR(buffer, None, None, *fill, 0, None, cl.Ref(), None) == 0
        assert cl.clFinalizeCommandBufferKHR(buffer) == 0
        assert cl.clEnqueueCommandBufferKHR(0, None, buffer, 0, None, None) == 0
        print(data.numpy())
    """
    assert output_of(PRELUDE, code, env=selecting("embedded")) == "[9 9 9 9]"


def test_a_call_on_a_command_that_is_missing_stays_refused(real):
    for _ in range(2):
        assert cl.clSetPerfHintQCOM(real.context, 0) == cl.CL_INVALID_OPERATION
        assert "cl_qcom_perf_hint" in cl.last_refusal()


@pytest.mark.parametrize(
    ("version", "is_stub"),
    [
        ("OpenCL 1.2 pocl 1.8", True),
        ("OpenCL 3.0 PoCL 6.0+debian", True),
        ("OpenCL 3.0 PoCL 7.1", False),
    ],
)
def test_a_stub_is_known_by_the_drivers_own_version(version, is_stub):
    reason = quirks.why_unusable("clEnqueueWaitForEvents", "Portable Computing Language", version)
    assert (reason is not None) == is_stub
