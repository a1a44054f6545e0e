"""The checks that every command shares, on every command to which they apply."""

import ctypes
import threading

import numpy as np
import pytest

import clraw as cl
from clraw._runtime.c import ffi

from .standin import COMMANDS, assert_accepted, assert_refused, having, parameters, valid_call

INVALID = cl.CL_INVALID_VALUE


def with_hint(*starts):
    return [
        (command, name)
        for command in COMMANDS
        for name, parameter in parameters(command).items()
        if parameter.annotation.startswith(starts)
    ]


def test_the_tests_below_see_the_whole_api():
    assert len(COMMANDS) == 252
    assert len(having("event_wait_list")) == 63
    assert len(with_hint("Callable")) == 13
    assert len(with_hint("Properties")) == 36


@pytest.mark.parametrize("command", COMMANDS)
def test_a_valid_call_reaches_the_driver(driver, command):
    assert_accepted(driver, command)


@pytest.mark.parametrize("command", having("event_wait_list"))
def test_wait_lists(driver, command):
    event = cl.cl_event(0x10)
    for count, events in [
        (1, None),
        (0, []),
        (0, [event]),
        (2, [event]),
        (1, [event] * 2),
        (1, [None]),
    ]:
        assert_refused(
            driver,
            command,
            cl.CL_INVALID_EVENT_WAIT_LIST,
            num_events_in_wait_list=count,
            event_wait_list=events,
        )
    assert_accepted(driver, command, num_events_in_wait_list=0, event_wait_list=None)
    assert_accepted(driver, command, num_events_in_wait_list=1, event_wait_list=(event,))


@pytest.mark.parametrize("command", having("sync_point_wait_list"))
def test_sync_point_lists(driver, command):
    code = cl.CL_INVALID_SYNC_POINT_WAIT_LIST_KHR
    assert_refused(driver, command, code, sync_point_wait_list=None)
    assert_refused(driver, command, code, num_sync_points_in_wait_list=0)


@pytest.mark.parametrize(("command", "name"), with_hint("Sequence", "Numbers"))
def test_an_input_array_must_have_its_length(driver, command, name):
    items = valid_call(command)[name]
    code = cl.CL_INVALID_EVENT_WAIT_LIST if name == "event_wait_list" else INVALID
    assert_refused(driver, command, code, **{name: items[:-1]})
    assert_refused(driver, command, code, **{name: items + items})


@pytest.mark.parametrize(("command", "name"), with_hint("list"))
def test_an_output_list_must_have_room(driver, command, name):
    assert_refused(driver, command, INVALID, **{name: [None]})
    assert_accepted(driver, command, **{name: [None] * 3})


def enumerations():
    for command, name in with_hint("list"):
        names = list(parameters(command))
        before, _, *after = names[names.index(name) - 1 :]
        if after and after[0].startswith("num_"):
            yield command, before, name, after[0]


@pytest.mark.parametrize(("command", "count", "name", "total"), list(enumerations()))
def test_an_enumeration_must_ask_for_something(driver, command, count, name, total):
    assert_refused(driver, command, INVALID, **{count: 0})
    assert_refused(driver, command, INVALID, **{name: None, total: None})
    assert_accepted(driver, command, **{count: 0, name: None})
    assert_accepted(driver, command, **{total: None})


@pytest.mark.parametrize("command", having("param_value_size_ret"))
def test_a_query_must_ask_for_something(driver, command):
    assert_refused(driver, command, INVALID, param_value=None, param_value_size_ret=None)
    assert_accepted(driver, command, param_value=None)
    assert_accepted(driver, command, param_value_size_ret=None)


# Parameters that only name memory, or an object of another API.
BARE_ADDRESSES = {
    "svm_pointer", "mapped_ptr", "resource", "d3d_object", "dx9_object", "media_adapter",
    "sharedHandle", "sync", "display", "egldisplay", "eglimage", "dispatch_data",
}  # fmt: skip
SIZED_MEMORY = [
    (command, name)
    for command, name in with_hint("Memory", "Value", "Ref | Memory")
    if name not in BARE_ADDRESSES
    and not any(word in command for word in ("Pointer", "Unmap", "Free", "MemAllocInfo"))
]


@pytest.mark.parametrize(("command", "name"), SIZED_MEMORY)
def test_host_memory_must_be_large_enough_and_contiguous(driver, command, name):
    assert_refused(driver, command, INVALID, **{name: bytearray(3)})
    assert_refused(driver, command, INVALID, **{name: np.zeros(8192, np.uint8)[::2]})
    assert_refused(driver, command, INVALID, **{name: np.zeros((64, 64), np.uint8, order="F")})


@pytest.mark.parametrize(("command", "name"), SIZED_MEMORY)
def test_memory_must_be_writable_exactly_where_the_driver_writes(driver, command, name):
    is_query = parameters(command)[name].annotation.startswith("Ref")
    is_written = (
        is_query
        or name in ("dst_ptr", "handle_ptr", "memory")
        or (name == "ptr" and "Read" in command)
        or (name == "svm_ptr" and "Fill" in command)
    )
    if is_written:
        assert_refused(driver, command, INVALID, **{name: bytes(4096)})
    else:
        assert_accepted(driver, command, **{name: bytes(4096)})


@pytest.mark.parametrize("command", having("host_ptr"))
def test_memory_used_in_place_must_be_writable_unless_the_object_is_not(driver, command):
    assert_refused(driver, command, INVALID, flags=cl.CL_MEM_USE_HOST_PTR, host_ptr=bytes(4096))
    flags = cl.CL_MEM_USE_HOST_PTR | cl.CL_MEM_READ_ONLY
    assert_accepted(driver, command, flags=flags, host_ptr=bytes(4096))


def image(kind, *sizes, **more):
    return {"image_desc": cl.cl_image_desc(kind, *sizes, **more)}


def form(order, data_type):
    return {"image_format": cl.cl_image_format(order, data_type)}


RECT = {"host_origin": [1, 2, 3], "region": [4, 5, 6], "host_row_pitch": 10}


@pytest.mark.parametrize(
    ("command", "name", "changes", "needed"),
    [
        ("clEnqueueReadBuffer", "ptr", {"size": 100, "offset": 7}, 100),
        ("clEnqueueReadBufferRect", "ptr", {"region": [4, 5, 6]}, 120),
        ("clEnqueueWriteBufferRect", "ptr", RECT | {"host_slice_pitch": 80}, 8 * 80 + 6 * 10 + 5),
        ("clEnqueueReadImage", "ptr", {"region": [3, 4, 5]}, 3 * 4 * 5 * 16),
        ("clEnqueueReadImage", "ptr", {"region": [3, 4, 1], "row_pitch": 64}, 3 * 64 + 48),
        ("clEnqueueWriteImage", "ptr", {"region": [1, 1, 3], "input_slice_pitch": 256}, 528),
        ("clEnqueueFillImage", "fill_color", {}, 16),
        ("clCreateImage2D", "host_ptr", {"image_row_pitch": 128}, 128 * 4),
        ("clCreateImage3D", "host_ptr", form(cl.CL_RG, cl.CL_HALF_FLOAT), 4 * 64),
        ("clCreateImage", "host_ptr", image(cl.CL_MEM_OBJECT_IMAGE1D, 5, 99), 5 * 16),
        ("clCreateImage", "host_ptr", image(cl.CL_MEM_OBJECT_IMAGE1D_ARRAY, 5, 9, 9, 3), 15 * 16),
        ("clCreateImage", "host_ptr", image(cl.CL_MEM_OBJECT_IMAGE2D_ARRAY, 5, 2, 9, 3), 30 * 16),
        ("clCreateImage", "host_ptr", image(cl.CL_MEM_OBJECT_IMAGE3D, 1, 1, 3, 0, 16, 64), 192),
        ("clCreateImage", "host_ptr", form(cl.CL_RGB, cl.CL_UNORM_SHORT_565), 16 * 2),
        ("clCreateImage", "host_ptr", form(cl.CL_NV12_INTEL, cl.CL_UNORM_INT8), 24),
        ("clCreateImage", "host_ptr", form(cl.CL_R, cl.CL_UNSIGNED_INT_RAW10_EXT), 20),
    ],
)
def test_extents_are_exact(driver, command, name, changes, needed):
    assert_accepted(driver, command, **changes, **{name: bytearray(needed)})
    assert_refused(driver, command, INVALID, name, **changes, **{name: bytearray(needed - 1)})


def test_a_depth_image_takes_a_colour_of_one_channel(driver):
    depth = cl.cl_image_format(cl.CL_DEPTH, cl.CL_FLOAT)
    driver.answers["clGetImageInfo", cl.CL_IMAGE_FORMAT] = bytes(depth)
    assert_accepted(driver, "clEnqueueFillImage", fill_color=np.float32(1))


def test_memory_for_an_image_of_unknown_size_is_refused(driver):
    code = cl.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
    assert_refused(driver, "clCreateImage", code, "host_ptr", **form(0x7777, cl.CL_FLOAT))
    assert_accepted(driver, "clCreateImage", host_ptr=0x5000, **form(0x7777, cl.CL_FLOAT))
    driver.answers["clGetMemObjectInfo", cl.CL_MEM_TYPE] = cl.cl_uint(cl.CL_MEM_OBJECT_BUFFER)
    assert_refused(driver, "clEnqueueReadImage", cl.CL_INVALID_MEM_OBJECT, "ptr")


@pytest.mark.parametrize(
    ("command", "name"), [pair for pair in with_hint("Callable") if pair[0] in having("user_data")]
)
def test_user_data_needs_a_callback_except_to_free_shared_memory(driver, command, name):
    if command.startswith("clEnqueueSVMFree"):
        assert_accepted(driver, command, **{name: None, "user_data": 0})
    else:
        assert_refused(driver, command, INVALID, **{name: None, "user_data": 0})


@pytest.mark.parametrize(("command", "name"), with_hint("Properties"))
def test_a_property_list_must_end(driver, command, name):
    devices = cl.CL_MEM_DEVICE_HANDLE_LIST_KHR
    # The last two do end in a 0, but it is a value, and the end of a sub-list.
    for properties in ([], [0x7777], [0x7777, 1], [0x7777, 0], [devices, 1, 2, 0]):
        assert_refused(driver, command, INVALID, **{name: properties})


NULL_CODES = {
    "cl_platform_id": cl.CL_INVALID_PLATFORM,
    "cl_device_id": cl.CL_INVALID_DEVICE,
    "cl_context": cl.CL_INVALID_CONTEXT,
    "cl_command_queue": cl.CL_INVALID_COMMAND_QUEUE,
    "cl_mem": cl.CL_INVALID_MEM_OBJECT,
    "cl_program": cl.CL_INVALID_PROGRAM,
    "cl_kernel": cl.CL_INVALID_KERNEL,
    "cl_event": cl.CL_INVALID_EVENT,
    "cl_sampler": cl.CL_INVALID_SAMPLER,
    "cl_semaphore_khr": cl.CL_INVALID_SEMAPHORE_KHR,
    "cl_accelerator_intel": cl.CL_INVALID_ACCELERATOR_INTEL,
    "cl_command_buffer_khr": cl.CL_INVALID_COMMAND_BUFFER_KHR,
    "cl_mutable_command_khr": cl.CL_INVALID_MUTABLE_COMMAND_KHR,
}
MAY_BE_NULL = {
    ("clGetPlatformInfo", "platform"),
    ("clGetDeviceIDs", "platform"),
    ("clGetKernelWorkGroupInfo", "device"),
    ("clGetKernelSubGroupInfo", "device"),
    ("clGetKernelSubGroupInfoKHR", "in_device"),
    ("clSharedMemAllocINTEL", "device"),
    ("clGetSVMPointerInfoKHR", "device"),
    ("clGetSemaphoreHandleForTypeKHR", "device"),
    ("clSetContentSizeBufferPoCL", "content_size_buffer"),
    *((command, "command_queue") for command in having("sync_point")),
}
HANDLES = with_hint(*(f"{kind} " for kind in NULL_CODES))


@pytest.mark.parametrize("command", sorted({command for command, _ in HANDLES}))
def test_a_null_handle_gets_the_code_of_its_kind(driver, command):
    for name in (name for each, name in HANDLES if each == command):
        if (command, name) in MAY_BE_NULL:
            assert_accepted(driver, command, **{name: None})
        else:
            kind = parameters(command)[name].annotation.split()[0]
            assert_refused(driver, command, NULL_CODES[kind], **{name: None})


@pytest.mark.parametrize("command", COMMANDS)
def test_what_a_compiler_would_reject_raises(driver, command):
    for name, parameter in parameters(command).items():
        hint = parameter.annotation
        other_kind = cl.cl_mem(8) if hint.startswith("cl_event") else cl.cl_event(8)
        wrong = [] if hint == "object" else [(object(), TypeError), (1.5, TypeError)]
        if hint == "Integer":
            wrong += [(2**64, OverflowError), (-(2**63) - 1, OverflowError), (None, TypeError)]
            wrong += [(np.float32(1), TypeError), ("1", TypeError), (other_kind, TypeError)]
        elif hint.startswith("cl_"):
            wrong += [(0x1000, TypeError), (other_kind, TypeError)]
        elif hint.startswith("Sequence[cl_"):
            wrong += [([0x1000, 0x2000], TypeError), ([cl.cl_sampler(8)] * 2, TypeError)]
        elif hint.startswith(("Numbers", "Properties")):
            wrong += [([1.0, 0], TypeError), ([2**64, 0], OverflowError), ("ab", TypeError)]
        elif hint.startswith("Memory"):
            wrong += [(np.empty(999, object), TypeError), (-1, OverflowError), ("a", TypeError)]
        elif hint.startswith("Value"):
            wrong += [(7, TypeError), (np.empty(9, [("a", object)]), TypeError)]
        for value, error in wrong:
            with pytest.raises(error, match=f"^{command}: {name}"):
                getattr(cl, command)(**valid_call(command) | {name: value})
    assert driver.called == []


def test_a_string_with_a_nul_is_refused_not_cut(driver):
    assert_refused(driver, "clCreateKernel", INVALID, kernel_name="a\0b")
    assert_accepted(driver, "clCreateKernel", kernel_name=b"a\0")
    sources = ["a\0bc", "defg"]
    assert_refused(driver, "clCreateProgramWithSource", INVALID, strings=sources, lengths=None)
    assert_accepted(driver, "clCreateProgramWithSource", strings=sources)


def test_strings_and_binaries_must_be_as_long_as_their_lengths(driver):
    assert_refused(driver, "clCreateProgramWithSource", INVALID, "strings[1]", lengths=[4, 5])
    assert_refused(driver, "clCreateProgramWithBinary", INVALID, "binaries[0]", lengths=[5, 4])
    assert_refused(driver, "clEnqueueSVMMigrateMem", INVALID, "svm_pointers[1]", sizes=[0, 65])


def test_counts_inside_structs_are_checked(driver):
    def update(**fields):
        config = cl.cl_mutable_dispatch_config_khr(**fields)
        return {"num_configs": 1, "config_types": [0], "configs": [config]}

    command = "clUpdateMutableCommandsKHR"
    short = cl.cl_mutable_dispatch_arg_khr(0, 8, bytes(4))
    assert_refused(driver, command, INVALID, "configs[0].arg_list", **update(num_args=1))
    assert_refused(
        driver, command, INVALID, "arg_list[0].arg_value", **update(num_args=1, arg_list=[short])
    )
    assert_refused(driver, command, INVALID, "work_dim", **update(work_dim=2, local_work_size=[1]))
    assert_accepted(driver, command, **update(work_dim=2))
    assert_accepted(driver, command, **update(global_work_size=[4]))


def test_the_last_refusal_is_per_thread_and_cleared_by_a_call_that_goes_through(driver):
    assert cl.clFlush(None) == cl.CL_INVALID_COMMAND_QUEUE
    seen = []

    def other_thread():
        seen.append(cl.last_refusal())
        cl.clReleaseEvent(None)

    thread = threading.Thread(target=other_thread)
    thread.start()
    thread.join()
    assert seen == [None]
    assert cl.last_refusal() == "clFlush: command_queue is None (CL_INVALID_COMMAND_QUEUE)"

    driver.behaviour["clFlush"] = lambda queue: cl.CL_OUT_OF_RESOURCES
    assert cl.clFlush(cl.cl_command_queue(8)) == cl.CL_OUT_OF_RESOURCES
    assert cl.last_refusal() is None


def test_a_struct_stands_only_for_memory_that_is_read_during_the_call(driver):
    struct = cl.cl_motion_estimation_desc_intel()
    assert_accepted(driver, "clCreateAcceleratorINTEL", descriptor=struct)
    assert_accepted(driver, "clSetKernelArg", arg_value=struct)
    for command, name in [("clEnqueueWriteBuffer", "ptr"), ("clGetImageInfo", "param_value")]:
        with pytest.raises(TypeError, match="bytes"):
            getattr(cl, command)(**valid_call(command) | {name: struct})


def test_an_address_in_disguise_is_never_taken_for_contents(driver):
    seen = []
    driver.behaviour["clSetKernelArgSVMPointer"] = lambda *call: seen.append(call[2]) or 0
    assert_accepted(driver, "clSetKernelArgSVMPointer", arg_value=np.uint64(0x5000))
    assert seen == [ffi.cast("void*", 0x5000)]
    for pointer in (ctypes.c_void_p(8), ctypes.pointer(ctypes.c_int()), ctypes.c_char_p(b"a")):
        with pytest.raises(TypeError, match="ctypes pointer"):
            cl.clEnqueueReadBuffer(**valid_call("clEnqueueReadBuffer") | {"ptr": pointer})


def test_only_some_kinds_of_handle_can_be_kernel_arguments(driver):
    size = cl.sizeof(cl.cl_mem)
    assert_accepted(driver, "clSetKernelArg", arg_size=size, arg_value=cl.cl_sampler(8))
    with pytest.raises(TypeError, match="not cl_context"):
        cl.clSetKernelArg(cl.cl_kernel(8), 0, size, cl.cl_context(8))


def test_a_type_that_was_accepted_once_is_still_checked(driver):
    for _ in range(2):
        assert_accepted(driver, "clEnqueueWriteBuffer", ptr=np.zeros(16, np.float32))
        assert_accepted(driver, "clSetKernelArg", arg_value=np.float32(1))
    for command, name in [("clEnqueueWriteBuffer", "ptr"), ("clSetKernelArg", "arg_value")]:
        for wrong in (np.zeros(64, object), np.zeros(64, "M8[s]"), np.array(None)):
            with pytest.raises(TypeError, match=name):
                getattr(cl, command)(**valid_call(command) | {name: wrong})
        for wrong in (np.zeros(64)[::2], np.int8(1), b"a"):
            assert_refused(driver, command, cl.CL_INVALID_VALUE, **{name: wrong})
