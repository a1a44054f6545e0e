"""What crosses between Python and a real driver."""

import array
import mmap

import numpy as np
import pytest

import clraw as cl
from clobj._base.wrapper import unwrap
from clraw._runtime.c import ffi
from clraw.generated import query_types

from ..drivers import cannot_run

SOURCE = "kernel void add(global int *a, int b, local int *c) { a[get_global_id(0)] += b; }"


def ask(command, *arguments, size=2**20):
    value = cl.Ref()
    assert command(*arguments, size, value, None) == cl.CL_SUCCESS, cl.last_refusal()
    return value.value


def read(real, buffer, count):
    host = np.empty(count, np.int32)
    code = cl.clEnqueueReadBuffer(real.queue, buffer, True, 0, host.nbytes, host, 0, None, None)
    assert code == cl.CL_SUCCESS
    return host.tolist()


@pytest.fixture
def program(real):
    program = real.make(cl.clCreateProgramWithSource, real.context, 1, [SOURCE], None)
    assert cl.clBuildProgram(program, 0, None, "-cl-std=CL1.2", None, None) == cl.CL_SUCCESS
    return program


def test_an_output_list_is_filled_only_as_far_as_the_driver_writes(real):
    count, devices = cl.Ref(), ["untouched"] * 70
    assert cl.clGetDeviceIDs(real.platform, cl.CL_DEVICE_TYPE_ALL, 64, devices, count) == 0
    assert real.device in devices[: count.value]
    assert set(devices[count.value :]) == {"untouched"}


def test_a_ref_receives_the_type_of_the_token(real):
    def info(token):
        return ask(cl.clGetDeviceInfo, real.device, token)

    assert info(cl.CL_DEVICE_VERSION).startswith("OpenCL ")
    assert info(cl.CL_DEVICE_ADDRESS_BITS) in (32, 64)
    assert info(cl.CL_DEVICE_PLATFORM) == real.platform
    assert info(cl.CL_DEVICE_PARENT_DEVICE) is None
    assert len(info(cl.CL_DEVICE_MAX_WORK_ITEM_SIZES)) == info(
        cl.CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS
    )
    assert ask(cl.clGetContextInfo, real.context, cl.CL_CONTEXT_DEVICES) == [real.device]


def test_each_fixed_type_has_the_size_that_the_driver_reports(real):
    sizes = {}
    for token, kind in query_types.clGetDeviceInfo.items():
        size = cl.Ref()
        if cl.clGetDeviceInfo(real.device, token, 2**16, cl.Ref(), size) == 0 and kind.size:
            sizes[token] = (size.value, kind.size)
    assert len(sizes) > 50
    # Drivers get a few wrong: PoCL and NVIDIA's give some bit fields as 4 bytes.
    wrong = {hex(token): pair for token, pair in sizes.items() if pair[0] != pair[1]}
    assert len(wrong) <= 3, wrong


def test_every_query_takes_the_size_that_the_driver_gave_for_it(real):
    for token in query_types.clGetDeviceInfo:
        size = cl.Ref()
        if cl.clGetDeviceInfo(real.device, token, 0, None, size) == cl.CL_SUCCESS:
            cl.clGetDeviceInfo(real.device, token, size.value, cl.Ref(), None)
            assert cl.last_refusal() is None


def test_an_unknown_token_gives_bytes(real, monkeypatch):
    monkeypatch.delitem(query_types.clGetDeviceInfo, cl.CL_DEVICE_VERSION)
    raw = ask(cl.clGetDeviceInfo, real.device, cl.CL_DEVICE_VERSION)
    assert raw.startswith(b"OpenCL ")
    assert raw.endswith(b"\0")


def test_the_size_of_a_query_keeps_its_meaning(real):
    subject = (real.platform, cl.CL_PLATFORM_PROFILE)
    size, value, raw = cl.Ref(), cl.Ref("untouched"), bytearray(13)
    assert cl.clGetPlatformInfo(*subject, 0, None, size) == cl.CL_SUCCESS
    assert size.value == 13
    assert cl.clGetPlatformInfo(*subject, 12, value, None) == cl.CL_INVALID_VALUE
    assert value.value == "untouched"
    assert cl.clGetPlatformInfo(*subject, 13, raw, None) == cl.CL_SUCCESS
    assert raw == b"FULL_PROFILE\0"
    assert ask(cl.clGetPlatformInfo, *subject, size=2**62) == "FULL_PROFILE"


def test_arrays_of_structs_come_back(real, device):
    formats, count = [None] * 500, cl.Ref()
    subject = (real.context, cl.CL_MEM_READ_ONLY, cl.CL_MEM_OBJECT_IMAGE2D)
    assert cl.clGetSupportedImageFormats(*subject, 500, formats, count) == cl.CL_SUCCESS
    assert cl.cl_image_format(cl.CL_RGBA, cl.CL_FLOAT) in formats[: count.value]
    if unwrap(device).opencl_version >= (3, 0):
        versions = ask(cl.clGetDeviceInfo, real.device, cl.CL_DEVICE_EXTENSIONS_WITH_VERSION)
        assert "cl_khr_byte_addressable_store" in {entry.name for entry in versions}


def test_a_property_list_may_hold_handles(real):
    properties = (cl.CL_CONTEXT_PLATFORM, real.platform, 0)
    context = real.make(cl.clCreateContextFromType, properties, cl.CL_DEVICE_TYPE_ALL, None, None)
    expected = [cl.CL_CONTEXT_PLATFORM, int(real.platform), 0]
    assert ask(cl.clGetContextInfo, context, cl.CL_CONTEXT_PROPERTIES) == expected


def test_every_form_of_host_memory(real):
    data = np.array([1, 2, 3, 4], np.int32)
    mapped = mmap.mmap(-1, 16)
    mapped[:] = data.tobytes()
    forms = [
        data,
        data.reshape(2, 2),
        data.view([("One", "i4"), ("Other", "i4")]),
        data.view(np.complex128)[0],
        data.tobytes(),
        bytearray(data),
        array.array("i", data),
        mapped,
        data.ctypes.data,
        ffi.new("int[]", data.tolist()),
    ]
    for host in forms:
        buffer = real.make(cl.clCreateBuffer, real.context, cl.CL_MEM_COPY_HOST_PTR, 16, host)
        assert read(real, buffer, 4) == [1, 2, 3, 4]


def test_a_launch_with_every_form_of_argument(real, program):
    kernel = real.make(cl.clCreateKernel, program, b"add")
    buffer = real.make(cl.clCreateBuffer, real.context, cl.CL_MEM_COPY_HOST_PTR, 16, bytes(16))
    assert cl.clSetKernelArg(kernel, 0, cl.sizeof(cl.cl_mem), buffer) == cl.CL_SUCCESS
    assert cl.clSetKernelArg(kernel, 1, 4, np.int32(5)) == cl.CL_SUCCESS
    assert cl.clSetKernelArg(kernel, 2, 64, None) == cl.CL_SUCCESS
    event = cl.Ref()
    sizes = (np.array([1]), range(3, 4), (np.int8(1),))
    assert cl.clEnqueueNDRangeKernel(real.queue, kernel, 1, *sizes, 0, None, event) == 0
    assert cl.clWaitForEvents(1, [event.value]) == cl.CL_SUCCESS
    assert cl.clReleaseEvent(event.value) == cl.CL_SUCCESS
    assert read(real, buffer, 4) == [0, 5, 5, 5]


def test_sources_are_cut_to_their_lengths(real):
    sources = ["// é\nrest", bytearray(b"kernel void "), np.frombuffer(b"k() {}", np.uint8)]
    program = real.make(cl.clCreateProgramWithSource, real.context, 3, sources, [6, 0, 6])
    source = ask(cl.clGetProgramInfo, program, cl.CL_PROGRAM_SOURCE)
    assert source == "// é\nkernel void k() {}"


def test_binaries_go_out_and_come_back(real, program):
    subject, pointer = (program, cl.CL_PROGRAM_BINARIES), cl.sizeof(cl.size_t)
    (size,) = ask(cl.clGetProgramInfo, program, cl.CL_PROGRAM_BINARY_SIZES)
    binary = bytearray(size)
    assert cl.clGetProgramInfo(*subject, pointer, [binary], None) == cl.CL_SUCCESS
    assert ask(cl.clGetProgramInfo, *subject) == [binary]
    assert cl.clGetProgramInfo(*subject, pointer, [None], None) == cl.CL_SUCCESS
    for wrong in ([bytearray(size - 1)], [bytes(size)], []):
        assert cl.clGetProgramInfo(*subject, pointer, wrong, None) == cl.CL_INVALID_VALUE
        assert "param_value" in cl.last_refusal()
    with pytest.raises(TypeError, match="a list of buffers"):
        cl.clGetProgramInfo(*subject, size, binary, None)

    status = [None]
    arguments = (real.context, 1, [real.device], [size], [binary], status)
    twin = real.make(cl.clCreateProgramWithBinary, *arguments)
    assert status == [cl.CL_SUCCESS]
    assert cl.clBuildProgram(twin, 0, None, None, None, None) == cl.CL_SUCCESS
    assert ask(cl.clGetProgramInfo, twin, cl.CL_PROGRAM_KERNEL_NAMES) == "add"


def test_a_mapped_address_is_viewed_with_memory(real):
    buffer = real.make(cl.clCreateBuffer, real.context, 0, 8, None)
    arguments = (real.queue, buffer, True, cl.CL_MAP_WRITE, 0, 8, 0, None, None, None)
    address = cl.clEnqueueMapBuffer(*arguments)
    cl.memory(address, 8).cast("i")[:] = array.array("i", [7, 8])
    assert cl.clEnqueueUnmapMemObject(real.queue, buffer, address, 0, None, None) == cl.CL_SUCCESS
    assert read(real, buffer, 2) == [7, 8]


def test_an_image_is_measured_before_it_is_read(real):
    pixels = np.arange(4 * 3 * 4, dtype=np.float32)
    form = cl.cl_image_format(cl.CL_RGBA, cl.CL_FLOAT)
    desc = cl.cl_image_desc(image_type=cl.CL_MEM_OBJECT_IMAGE2D, image_width=4, image_height=3)
    image = real.make(cl.clCreateImage, real.context, cl.CL_MEM_COPY_HOST_PTR, form, desc, pixels)
    assert ask(cl.clGetImageInfo, image, cl.CL_IMAGE_FORMAT) == form

    def read_into(memory, host):
        place = ((0, 0, 0), (4, 3, 1), 0, 0)
        return cl.clEnqueueReadImage(real.queue, memory, True, *place, host, 0, None, None)

    host = np.zeros_like(pixels)
    assert read_into(image, host[:-1]) == cl.CL_INVALID_VALUE
    assert not host.any()
    assert read_into(image, host) == cl.CL_SUCCESS
    assert (host == pixels).all()
    buffer = real.make(cl.clCreateBuffer, real.context, 0, 4096, None)
    assert read_into(buffer, host) == cl.CL_INVALID_MEM_OBJECT


def test_shared_memory_is_an_address(real):
    capabilities = cl.Ref(0)
    cl.clGetDeviceInfo(real.device, cl.CL_DEVICE_SVM_CAPABILITIES, 8, capabilities, None)
    address = capabilities.value and cl.clSVMAlloc(real.context, cl.CL_MEM_READ_WRITE, 16, 0)
    if not address:
        cannot_run("the device has no SVM")
    host, no_events = np.zeros(4, np.int32), (0, None, None)
    assert cl.clEnqueueSVMMemFill(real.queue, address, cl.cl_int(6), 4, 16, *no_events) == 0
    assert cl.clEnqueueSVMMemcpy(real.queue, True, host, address, 16, *no_events) == 0
    assert host.tolist() == [6] * 4
    assert cl.clSVMFree(real.context, address) is None
