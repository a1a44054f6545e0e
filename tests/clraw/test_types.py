"""Handles, scalars, structs and constants."""

import copy
import math
import pickle
import struct

import numpy as np
import pytest

import clraw as cl
from clraw._runtime.c import ffi

from .standin import assert_accepted


def test_handles_convert_compare_and_hash_by_address():
    handle = cl.cl_mem(0x1230)
    assert int(handle) == 0x1230
    assert {handle: 1}[cl.cl_mem(np.uint64(0x1230))] == 1
    assert handle not in (cl.cl_mem(0x1238), cl.cl_event(0x1230), 0x1230)
    assert repr(handle) == "cl_mem(0x1230)"
    assert cl.cl_mem(0) is None
    assert copy.deepcopy([handle]) == [handle]


@pytest.mark.parametrize(
    ("address", "error"), [(-1, OverflowError), (1.0, TypeError), (cl.cl_event(8), TypeError)]
)
def test_a_handle_needs_an_address(address, error):
    with pytest.raises(error):
        cl.cl_mem(address)


def test_a_handle_does_not_pickle():
    with pytest.raises(TypeError, match="another process"):
        pickle.dumps(cl.cl_mem(8))


def test_sizeof():
    assert cl.sizeof(cl.cl_mem) == cl.sizeof(cl.cl_mem(8)) == struct.calcsize("P")
    assert cl.sizeof(cl.size_t) == struct.calcsize("N")
    assert [cl.sizeof(t) for t in (cl.cl_char, cl.cl_half, cl.cl_bool, cl.cl_mem_flags)] == [
        1,
        2,
        4,
        8,
    ]
    assert cl.sizeof(cl.cl_name_version) == 68
    assert cl.sizeof(cl.VAImageFormat) == 48
    assert cl.sizeof(np.zeros((2, 3), np.float32)) == 24
    with pytest.raises(TypeError):
        cl.sizeof(int)


def test_a_scalar_type_gives_the_bytes_of_a_value():
    assert cl.cl_float(2) == np.float32(2).tobytes()
    assert cl.cl_short(-2) == np.int16(-2).tobytes()
    assert cl.cl_float(math.inf) == np.float32("inf").tobytes()
    for kind, value in [
        (cl.cl_uchar, 256),
        (cl.cl_uint, -1),
        (cl.cl_char, 128),
        (cl.cl_float, 1e39),
    ]:
        with pytest.raises(OverflowError):
            kind(value)
    for kind, value in [(cl.cl_int, 1.5), (cl.cl_float, np.complex64(1j)), (cl.cl_float, "1")]:
        with pytest.raises(TypeError):
            kind(value)


def test_a_struct_checks_its_fields():
    form = cl.cl_image_format(image_channel_order=cl.CL_R, image_channel_data_type=cl.CL_FLOAT)
    assert bytes(form) == struct.pack("II", cl.CL_R, cl.CL_FLOAT)
    assert form == cl.cl_image_format(cl.CL_R, cl.CL_FLOAT) != cl.cl_image_format()
    assert eval(repr(form), vars(cl)) == form
    with pytest.raises(OverflowError, match="image_channel_order"):
        form.image_channel_order = -1
    with pytest.raises(AttributeError):
        form.order = 1
    with pytest.raises(OverflowError, match="at most 64"):
        cl.cl_name_version(name="x" * 65)
    twin = copy.copy(form)
    twin.image_channel_order = cl.CL_A
    assert form.image_channel_order == cl.CL_R


def test_the_members_of_a_union_are_one_field():
    desc = cl.cl_image_desc(mem_object=cl.cl_mem(8))
    assert desc.buffer == desc.mem_object == cl.cl_mem(8)
    assert bytes(desc).endswith(struct.pack("P", 8))
    with pytest.raises(TypeError, match="only one"):
        cl.cl_image_desc(buffer=cl.cl_mem(8), mem_object=cl.cl_mem(16))


def test_a_nested_struct_can_be_changed_in_place():
    ion = cl.cl_mem_ion_host_ptr(ion_filedesc=-1, ion_hostptr=0x50)
    ion.ext_host_ptr.allocation_type = 7
    assert bytes(ion) == struct.pack("IIiP", 7, 0, -1, 0x50)


def test_pointers_inside_structs_arrive_with_what_they_point_to(driver):
    seen = []

    def update(buffer, count, types, configs):
        config = ffi.cast("cl_mutable_dispatch_config_khr*", configs[0])
        for argument in ffi.cast("cl_mutable_dispatch_arg_khr*", config.arg_list)[0:2]:
            seen.append(ffi.buffer(argument.arg_value, argument.arg_size)[:])
        seen.append(list(ffi.cast("size_t*", config.global_work_size)[0:2]))
        return cl.CL_SUCCESS

    driver.behaviour["clUpdateMutableCommandsKHR"] = update
    arguments = [
        cl.cl_mutable_dispatch_arg_khr(0, 4, np.float32(3)),
        cl.cl_mutable_dispatch_arg_khr(1, cl.sizeof(cl.cl_mem), cl.cl_mem(0x70)),
    ]
    config = cl.cl_mutable_dispatch_config_khr(
        num_args=2, arg_list=arguments, work_dim=2, global_work_size=(5, 6)
    )
    assert_accepted(
        driver, "clUpdateMutableCommandsKHR", num_configs=1, config_types=[0], configs=[config]
    )
    assert seen == [cl.cl_float(3), struct.pack("P", 0x70), [5, 6]]


def test_constants_that_are_c_expressions():
    assert cl.CL_PARTITION_BY_NAMES_LIST_END_EXT == 2**64 - 1
    assert cl.CL_PARTITION_BY_NAMES_LIST_END_INTEL == -1
    assert cl.CL_AVC_ME_SKIP_BLOCK_8x8_DUAL_ENABLE_INTEL == -(2**24)
    assert cl.CL_LONG_MIN == -(2**63)
    assert float(np.float32(math.pi)) == cl.CL_M_PI_F
    assert cl.CL_HUGE_VAL == cl.CL_INFINITY == math.inf
    assert math.isnan(cl.CL_NAN)


def test_version_macros():
    version = cl.CL_MAKE_VERSION(3, 1, 7)
    assert version == 3 << 22 | 1 << 12 | 7
    parts = (cl.CL_VERSION_MAJOR, cl.CL_VERSION_MINOR, cl.CL_VERSION_PATCH)
    assert [part(version) for part in parts] == [3, 1, 7]


def test_error_names():
    assert cl.error_name(0) == "CL_SUCCESS"
    assert cl.error_name(-30) == "CL_INVALID_VALUE"
    assert cl.error_name(-1001) == "CL_PLATFORM_NOT_FOUND_KHR"
    assert "-9999" in cl.error_name(-9999)


def test_memory_views_an_address():
    host = np.zeros(4, np.uint8)
    cl.memory(host.ctypes.data, 4)[1] = 9
    assert host.tolist() == [0, 9, 0, 0]
    with pytest.raises(ValueError, match="NULL"):
        cl.memory(0, 4)
