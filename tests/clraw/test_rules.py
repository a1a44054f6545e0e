"""The errors that the specification lists for particular commands."""

import itertools
import random

import pytest

import clraw as cl
from clraw._runtime.extents import rects_overlap

from .standin import BUFFER_ADDRESS, assert_accepted, assert_refused

VALUE, PROPERTY = cl.CL_INVALID_VALUE, cl.CL_INVALID_PROPERTY
IMAGE_SIZE, OVERLAP = cl.CL_INVALID_IMAGE_SIZE, cl.CL_MEM_COPY_OVERLAP
COPY, USE, IMMUTABLE = cl.CL_MEM_COPY_HOST_PTR, cl.CL_MEM_USE_HOST_PTR, cl.CL_MEM_IMMUTABLE_EXT
ON_DEVICE = cl.CL_QUEUE_ON_DEVICE | cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
PLACED = cl.CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL
PLACED_TWICE = PLACED | cl.CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL
FD, DMA = cl.CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, cl.CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR
ANDROID = [cl.CL_EXTERNAL_MEMORY_HANDLE_ANDROID_HARDWARE_BUFFER_KHR, 1, 0]
BINARY = [cl.CL_SEMAPHORE_TYPE_KHR, cl.CL_SEMAPHORE_TYPE_BINARY_KHR]
SEMAPHORE_DEVICES = cl.CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR
NO_MORE_GROUPS = [
    cl.CL_MUTABLE_DISPATCH_ASSERTS_KHR,
    cl.CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR,
    0,
]
ONE_BUFFER = {"src_buffer": cl.cl_mem(8), "dst_buffer": cl.cl_mem(8)}
FROM_BUFFER = cl.cl_image_desc(cl.CL_MEM_OBJECT_IMAGE2D, 4, 4, buffer=cl.cl_mem(8))
NO_HOST = {"flags": 0, "host_ptr": None}
DEVICE = cl.cl_device_id(8)
GRALLOC = {"flags": cl.CL_MEM_USE_GRALLOC_PTR_IMG, "host_ptr": 0x1000}
NO_HEADERS = {"num_input_headers": 0, "input_headers": None}
NO_OBJECTS = {"num_mem_objects": 0, "mem_list": None}
TOP = 2**64 - 64  # nothing of 64 bytes fits there
FAR = 2**40  # an address
CONFIG = cl.cl_mutable_dispatch_config_khr

# A command, its code, the parameter to vary, a value to refuse, one to accept, and other arguments.
CASES = [
    ("clGetDeviceIDs", cl.CL_INVALID_DEVICE_TYPE, "device_type", 0, 1, {}),
    ("clCreateSubDevices", VALUE, "properties", [0], [cl.CL_DEVICE_PARTITION_EQUALLY, 1, 0], {}),
    ("clCreateSubDevices", cl.CL_INVALID_DEVICE_PARTITION_COUNT, "properties",
     [cl.CL_DEVICE_PARTITION_BY_COUNTS, 1, -1, 0, 0], [cl.CL_DEVICE_PARTITION_BY_COUNTS, 1, 1, 0, 0], {}),
    ("clCreateSubDevices", VALUE, "properties", [cl.CL_DEVICE_PARTITION_BY_NAMES_INTEL, 0, 1, 0],
     [cl.CL_DEVICE_PARTITION_BY_NAMES_INTEL, 0, 1, -1, 0], {}),
    ("clCreateContext", cl.CL_INVALID_DEVICE, "devices", [DEVICE, None], [DEVICE, DEVICE], {}),
    ("clCreateContext", PROPERTY, "properties", [7, 1, 7, 2, 0], [7, 1, 8, 7, 0], {}),
    ("clCreateContextFromType", cl.CL_INVALID_PLATFORM, "properties",
     [cl.CL_CONTEXT_PLATFORM, None, 0], [cl.CL_CONTEXT_PLATFORM, cl.cl_platform_id(8), 0], {}),
    ("clCreateContext", PROPERTY, "properties",
     [cl.CL_CONTEXT_INTEROP_USER_SYNC, 1, cl.CL_GL_CONTEXT_KHR, 1, 0], [cl.CL_GL_CONTEXT_KHR, 1, 0], {}),
    ("clCreateCommandQueueWithProperties", VALUE, "properties",
     [cl.CL_QUEUE_PROPERTIES, cl.CL_QUEUE_ON_DEVICE, 0], [cl.CL_QUEUE_PROPERTIES, ON_DEVICE, 0], {}),
    ("clCreateCommandQueueWithProperties", VALUE, "properties", [cl.CL_QUEUE_SIZE, 9, 0],
     [cl.CL_QUEUE_SIZE, 9, cl.CL_QUEUE_PROPERTIES, ON_DEVICE, 0], {}),
    ("clCreateBuffer", VALUE, "flags", COPY | cl.CL_MEM_READ_ONLY | cl.CL_MEM_WRITE_ONLY, COPY | cl.CL_MEM_READ_ONLY, {}),
    ("clCreateSubBuffer", VALUE, "flags", cl.CL_MEM_HOST_NO_ACCESS | cl.CL_MEM_HOST_READ_ONLY, cl.CL_MEM_HOST_NO_ACCESS, {}),
    ("clCreateImage", VALUE, "flags", USE | COPY, COPY | cl.CL_MEM_ALLOC_HOST_PTR, {}),
    ("clCreateBuffer", VALUE, "flags", COPY | IMMUTABLE | cl.CL_MEM_READ_WRITE, COPY | IMMUTABLE, {}),
    ("clCreateBuffer", VALUE, "flags", IMMUTABLE, 0, NO_HOST),
    ("clCreateBufferWithProperties", VALUE, "properties", None, [FD, 3, 0], NO_HOST | {"flags": IMMUTABLE}),
    ("clCreateImage", VALUE, "image_desc", cl.cl_image_desc(), FROM_BUFFER, NO_HOST | {"flags": IMMUTABLE}),
    ("clCreateImageWithProperties", VALUE, "properties", None, [FD, 3, 0], NO_HOST | {"flags": IMMUTABLE}),
    ("clCreatePipe", VALUE, "flags", IMMUTABLE, 0, {}),
    ("clCreateImage", VALUE, "flags", cl.CL_MEM_ALLOC_HOST_PTR, 0, NO_HOST | {"image_desc": FROM_BUFFER}),
    ("clCreateBuffer", cl.CL_INVALID_HOST_PTR, "host_ptr", None, bytes(64), {}),
    ("clCreateBuffer", cl.CL_INVALID_HOST_PTR, "flags", 0, COPY, {}),
    ("clCreateBuffer", cl.CL_INVALID_BUFFER_SIZE, "size", 0, 1, {}),
    ("clCreateBufferWithProperties", cl.CL_INVALID_BUFFER_SIZE, "properties", None, ANDROID, {"size": 0}),
    ("clCreateBuffer", cl.CL_INVALID_BUFFER_SIZE, "flags", COPY, GRALLOC["flags"], GRALLOC | {"size": 0}),
    ("clCreateBufferWithProperties", cl.CL_INVALID_BUFFER_SIZE, "flags", COPY, GRALLOC["flags"], GRALLOC | {"size": 0}),
    ("clCreateImage", cl.CL_INVALID_IMAGE_DESCRIPTOR, "flags", COPY, GRALLOC["flags"], GRALLOC | {"image_desc": None}),
    ("clCreateImageWithProperties", cl.CL_INVALID_IMAGE_DESCRIPTOR, "flags", COPY, GRALLOC["flags"], GRALLOC | {"image_desc": None}),
    ("clCreateBuffer", cl.CL_INVALID_HOST_PTR, "host_ptr", None, 0x1000, GRALLOC),
    ("clCreateImage2D", cl.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "host_ptr", bytes(4096), 0x1000, {"image_format": cl.cl_image_format(7, 7)}),
    ("clCreateBufferWithProperties", PROPERTY, "properties", [FD, 3, DMA, 4, 0], [FD, 3, 0], {}),
    ("clCreateSubBuffer", VALUE, "flags", COPY, 0, {}),
    ("clCreateSubBuffer", VALUE, "buffer_create_type", 0, cl.CL_BUFFER_CREATE_TYPE_REGION, {}),
    ("clCreateSubBuffer", cl.CL_INVALID_BUFFER_SIZE, "buffer_create_info", cl.cl_buffer_region(), cl.cl_buffer_region(size=1), {}),
    ("clEnqueueCopyBuffer", OVERLAP, "dst_offset", 63, 64, ONE_BUFFER),
    *((command, VALUE, name, TOP, TOP - 4, {})
      for command, name in [("clEnqueueFillBuffer", "offset"), ("clEnqueueCopyBuffer", "src_offset"), ("clEnqueueCopyBuffer", "dst_offset"),
                            ("clEnqueueSVMMap", "svm_ptr"), ("clEnqueueSVMMemcpy", "src_ptr"), ("clEnqueueSVMMemcpy", "dst_ptr")]),
    ("clEnqueueMigrateMemINTEL", VALUE, "size", TOP, 64, {"ptr": FAR}),
    ("clEnqueueSVMMigrateMem", VALUE, "sizes", [8, TOP], [8, 8], {"svm_pointers": [FAR, FAR]}),
    ("clCreateSubBuffer", VALUE, "buffer_create_info", cl.cl_buffer_region(TOP, 64), cl.cl_buffer_region(TOP, 63), {}),
    *((command, VALUE, name, [2**64 - 1, 0, 0], [1, 0, 0], others)
      for command, name, others in [("clEnqueueReadBufferRect", "buffer_origin", {}), ("clEnqueueReadBufferRect", "host_origin", {"ptr": FAR}),
                                    ("clEnqueueMapImage", "origin", {}), ("clEnqueueCopyImage", "src_origin", {}), ("clEnqueueCopyImage", "dst_origin", {})]),
    ("clEnqueueReadImage", VALUE, "row_pitch", TOP, 64, {"ptr": FAR}),
    ("clEnqueueWriteImage", VALUE, "input_slice_pitch", TOP, 64, {"ptr": FAR}),
    ("clCreateImage", VALUE, "host_ptr", TOP, FAR, {}),
    ("clCreateImage", IMAGE_SIZE, "image_desc", cl.cl_image_desc(cl.CL_MEM_OBJECT_IMAGE2D, 4, 4, 0, 0, TOP, buffer=cl.cl_mem(BUFFER_ADDRESS)), FROM_BUFFER, NO_HOST),
    ("clEnqueueFillBuffer", VALUE, "pattern_size", 0, 1, {}),
    ("clEnqueueFillBuffer", VALUE, "pattern_size", 256, 128, {"size": 256}),
    ("clEnqueueMemFillINTEL", VALUE, "pattern_size", 3, 2, {"size": 6}),
    ("clEnqueueSVMMemFill", VALUE, "size", 6, 8, {}),
    ("clCommandFillBufferKHR", VALUE, "offset", 6, 8, {}),
    ("clEnqueueMapBuffer", VALUE, "size", 0, 1, {}),
    ("clEnqueueMapImage", VALUE, "map_flags", cl.CL_MAP_WRITE_INVALIDATE_REGION | cl.CL_MAP_READ, cl.CL_MAP_WRITE_INVALIDATE_REGION, {}),
    ("clEnqueueMapImage", VALUE, "image_row_pitch", None, cl.Ref(), {}),
    ("clEnqueueCopyImage", VALUE, "region", [1, 1, 0], [1, 1, 1], {}),
    ("clEnqueueCopyImage", VALUE, "src_origin", [0] * 5, [0] * 4, {}),
    ("clEnqueueCopyBufferRect", VALUE, "src_origin", [0] * 4, [0] * 3, {}),
    *((command, VALUE, f"{side}_{pitch}_pitch", bad, good, {})
      for command, sides in [("clEnqueueReadBufferRect", ["buffer", "host"]), ("clEnqueueCopyBufferRect", ["src", "dst"])]
      for side in sides
      for pitch, bad, good in [("row", 1, 2), ("slice", 2, 4), ("slice", 5, 6)]),
    ("clEnqueueCopyBufferRect", VALUE, "dst_row_pitch", 4, 2, ONE_BUFFER | {"dst_origin": [0, 0, 9]}),
    ("clEnqueueCopyBufferRect", OVERLAP, "dst_origin", [1, 0, 0], [2, 0, 0], ONE_BUFFER | {"src_row_pitch": 4, "dst_row_pitch": 4}),
    ("clCreateImageWithProperties", cl.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "properties", None, ANDROID, NO_HOST | {"image_format": None}),
    ("clCreateImageWithProperties", cl.CL_INVALID_IMAGE_DESCRIPTOR, "properties", None, ANDROID, NO_HOST | {"image_desc": None}),
    ("clCreateImage2D", IMAGE_SIZE, "image_height", 0, 1, {}),
    ("clCreateImage3D", IMAGE_SIZE, "image_depth", 1, 2, {}),
    ("clCreateImage2D", IMAGE_SIZE, "image_row_pitch", 64, 0, NO_HOST),
    ("clCreateImage3D", IMAGE_SIZE, "image_slice_pitch", 300, 320, {"image_row_pitch": 64}),
    ("clGetSupportedImageFormats", VALUE, "image_type", cl.CL_MEM_OBJECT_BUFFER, cl.CL_MEM_OBJECT_IMAGE1D, {}),
    ("clCreatePipe", cl.CL_INVALID_PIPE_SIZE, "pipe_max_packets", 0, 1, {}),
    ("clCreatePipe", VALUE, "properties", [0], None, {}),
    ("clCreateSampler", VALUE, "normalized_coords", 2, True, {}),
    ("clCreateSamplerWithProperties", VALUE, "sampler_properties", [7, 1, 7, 1, 0], [7, 1, 0], {}),
    ("clCreateSamplerWithProperties", VALUE, "sampler_properties", [cl.CL_SAMPLER_NORMALIZED_COORDS, 2, 0], [cl.CL_SAMPLER_NORMALIZED_COORDS, 0, 0], {}),
    ("clHostMemAllocINTEL", VALUE, "alignment", 24, 32, {}),
    ("clSVMAlloc", VALUE, "flags", cl.CL_MEM_SVM_ATOMICS, cl.CL_MEM_SVM_ATOMICS | cl.CL_MEM_SVM_FINE_GRAIN_BUFFER, {}),
    ("clEnqueueSVMMemcpy", OVERLAP, "dst_ptr", 0x1000 + 63, 0x1000 + 64, {"src_ptr": 0x1000}),
    ("clEnqueueSVMMemFill", VALUE, "svm_ptr", 0x1002, 0x1004, {}),
    ("clEnqueueSVMMap", VALUE, "flags", cl.CL_MAP_WRITE_INVALIDATE_REGION | cl.CL_MAP_WRITE, cl.CL_MAP_WRITE, {}),
    ("clDeviceMemAllocINTEL", PROPERTY, "properties", [cl.CL_MEM_ALLOC_FLAGS_INTEL, PLACED, 0], [cl.CL_MEM_ALLOC_FLAGS_INTEL, 0, 0], {}),
    ("clSharedMemAllocINTEL", PROPERTY, "properties", [cl.CL_MEM_ALLOC_FLAGS_INTEL, PLACED_TWICE, 0], [cl.CL_MEM_ALLOC_FLAGS_INTEL, PLACED, 0], {}),
    ("clCreateProgramWithSource", VALUE, "strings", ["abcd", None], ["abcd", "efgh"], {}),
    ("clCreateProgramWithBinary", VALUE, "lengths", [4, 0], [4, 1], {}),
    ("clCreateProgramWithIL", VALUE, "length", 0, 1, {}),
    ("clBuildProgram", VALUE, "device_list", [], None, {"num_devices": 0}),
    ("clCompileProgram", VALUE, "header_include_names", [], None, NO_HEADERS),
    ("clGetProgramInfo", VALUE, "param_value", [None], [None] * 8, {"param_name": cl.CL_PROGRAM_BINARIES}),
    ("clSetProgramSpecializationConstant", VALUE, "spec_size", 0, 1, {}),
    ("clSetKernelArg", cl.CL_INVALID_ARG_SIZE, "arg_size", 2, cl.sizeof(cl.cl_mem), {"arg_value": cl.cl_mem(8)}),
    ("clSetKernelExecInfo", VALUE, "param_value_size", 4, 0, {"param_value": None}),
    ("clSetKernelExecInfo", VALUE, "param_value_size", 8, 4, {"param_name": cl.CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM}),
    ("clGetKernelSubGroupInfo", VALUE, "input_value", None, bytes(8), {"param_name": cl.CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE}),
    ("clGetDeviceInfo", VALUE, "param_value_size", 7, 8, {"param_name": cl.CL_DEVICE_GLOBAL_MEM_SIZE}),
    ("clEnqueueNDRangeKernel", cl.CL_INVALID_WORK_DIMENSION, "work_dim", 0, 2, {}),
    ("clEnqueueNDRangeKernel", cl.CL_INVALID_WORK_DIMENSION, "work_dim", 4, 2, {}),
    ("clEnqueueSVMFree", VALUE, "num_svm_pointers", 0, 2, {}),
    ("clEnqueueNDRangeKernel", cl.CL_INVALID_GLOBAL_OFFSET, "global_work_offset", [0, 2**64 - 8], [0, 2**64 - 9], {}),
    ("clGetKernelSuggestedLocalWorkSize", cl.CL_INVALID_GLOBAL_WORK_SIZE, "global_work_size", [1, 0], [1, 1], {}),
    ("clEnqueueNativeKernel", VALUE, "args", None, bytes(64), {}),
    ("clEnqueueNativeKernel", VALUE, "args_mem_loc", [0, 61], [0, 56], {}),
    ("clEnqueueNativeKernel", VALUE, "args_mem_loc", [], None, NO_OBJECTS),
    ("clGetKernelSuggestedLocalWorkSize", cl.CL_INVALID_GLOBAL_WORK_SIZE, "global_work_size", None, [1, 1], {}),
    ("clSetUserEventStatus", VALUE, "execution_status", 1, -1, {}),
    ("clSetEventCallback", VALUE, "command_exec_callback_type", cl.CL_QUEUED, cl.CL_RUNNING, {}),
    ("clWaitForEvents", cl.CL_INVALID_EVENT, "event_list", [None], [cl.cl_event(8)], {"num_events": 1}),
    ("clEnqueueWaitForEvents", VALUE, "event_list", None, [cl.cl_event(8)], {"num_events": 1}),
    ("clEnqueueMarker", VALUE, "event", None, cl.Ref(), {}),
    ("clGetGLContextInfoKHR", cl.CL_INVALID_OPERATION, "properties", [cl.CL_GLX_DISPLAY_KHR, 1, cl.CL_WGL_HDC_KHR, 1, 0], [cl.CL_GLX_DISPLAY_KHR, 1, cl.CL_WGL_HDC_KHR, 0, 0], {}),
    ("clCreateFromD3D10BufferKHR", cl.CL_INVALID_D3D10_RESOURCE_KHR, "resource", None, 0x1000, {}),
    ("clCreateFromD3D11Texture2DKHR", cl.CL_INVALID_D3D11_RESOURCE_KHR, "resource", None, 0x1000, {}),
    ("clCreateFromGLBuffer", cl.CL_INVALID_GL_OBJECT, "bufobj", 0, 1, {}),
    ("clCreateFromGLTexture2D", cl.CL_INVALID_MIP_LEVEL, "miplevel", -1, 0, {}),
    ("clCreateCommandBufferKHR", VALUE, "properties", [7, 1, 7, 1, 0], [7, 1, 0], {}),
    ("clCommandCopyBufferKHR", VALUE, "mutable_handle", cl.Ref(), None, {}),
    ("clCommandNDRangeKernelKHR", VALUE, "local_work_size", None, [1, 1], {"properties": NO_MORE_GROUPS}),
    ("clUpdateMutableCommandsKHR", VALUE, "configs", [], None, {"num_configs": 0, "config_types": None}),
    ("clUpdateMutableCommandsKHR", VALUE, "configs", [CONFIG(), CONFIG(num_args=1)], [CONFIG(), CONFIG()], {}),
    ("clRemapCommandBufferKHR", VALUE, "handles_ret", None, [None, None], {}),
    ("clCreateSemaphoreWithPropertiesKHR", VALUE, "sema_props", [0], [*BINARY, 0], {}),
    ("clCreateSemaphoreWithPropertiesKHR", PROPERTY, "sema_props", [*BINARY, *BINARY, 0], [*BINARY, 0], {}),
    ("clCreateSemaphoreWithPropertiesKHR", cl.CL_INVALID_DEVICE, "sema_props",
     [*BINARY, SEMAPHORE_DEVICES, DEVICE, DEVICE, 0, 0], [*BINARY, SEMAPHORE_DEVICES, DEVICE, 0, 0], {}),
]  # fmt: skip


@pytest.mark.parametrize(("command", "code", "name", "bad", "good", "others"), CASES)
def test_a_rule_refuses_one_call_and_lets_its_neighbour_through(
    driver, command, code, name, bad, good, others
):
    assert_refused(driver, command, code, **others | {name: bad})
    assert_accepted(driver, command, **others | {name: good})


def test_a_negative_level_asks_for_a_whole_mipmapped_texture(driver):
    assert_accepted(driver, "clCreateFromGLTexture", miplevel=-1)


def test_overlap_of_rectangles_agrees_with_comparing_their_bytes():
    rng = random.Random(1)

    def bytes_of(origin):
        cells = itertools.product(*(range(o, o + r) for o, r in zip(origin, region, strict=True)))
        return {x + y * row + z * slice_ for x, y, z in cells}

    outcomes = set()
    for _ in range(5000):
        region = [rng.randint(1, 3) for _ in range(3)]
        row = region[0] + rng.randint(0, 3)
        slice_ = row * (region[1] + rng.randint(0, 3))
        a, b = ([rng.randint(0, 9), rng.randint(0, 5), rng.randint(0, 2)] for _ in range(2))
        expected = bool(bytes_of(a) & bytes_of(b))
        assert rects_overlap(a, b, region, row, slice_) == expected, (a, b, region, row, slice_)
        outcomes.add(expected)
    assert outcomes == {True, False}
