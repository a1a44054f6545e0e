"""A valid call of each command, in which no two parameters of one type hold the same value."""

import clraw as cl

from .guarded import guarded

ROOM = 2048
NUMBERS = {
    "work_dim": 3,
    "count": 2,
    "num_entries": 4,
    "num_events_in_wait_list": 5,
    "num_sync_points_in_wait_list": 5,
    "num_input_headers": 3,
    "num_input_programs": 3,
    "num_handles": 3,
    "size": 64,
    "offset": 128,
    "pattern_size": 8,
    "alignment": 16,
    "input_value_size": 24,
    "flags": cl.CL_MEM_READ_ONLY,
    "map_flags": cl.CL_MAP_WRITE,
    "image_width": 3,
    "image_height": 4,
    "image_depth": 5,
    "image_row_pitch": 64,
    "image_slice_pitch": 320,
    **dict.fromkeys(["buffer_row_pitch", "src_row_pitch"], 8),
    **dict.fromkeys(["buffer_slice_pitch", "src_slice_pitch"], 40),
    **dict.fromkeys(["host_row_pitch", "dst_row_pitch"], 10),
    **dict.fromkeys(["host_slice_pitch", "dst_slice_pitch"], 50),
    **dict.fromkeys(["row_pitch", "input_row_pitch"], 96),
    **dict.fromkeys(["slice_pitch", "input_slice_pitch"], 384),
    "image_type": cl.CL_MEM_OBJECT_IMAGE2D,
    "buffer_create_type": cl.CL_BUFFER_CREATE_TYPE_REGION,
    "normalized_coords": cl.CL_TRUE,
    "execution_status": -7,
    "command_exec_callback_type": cl.CL_RUNNING,
}
ARRAYS = {"region": [5, 3, 2], "host_origin": [7, 1, 4], "lengths": [6, 3], "sizes": [9, 12]}


def number(prototype, name):
    if name == "flags" and "host_ptr" in prototype.names:
        return cl.CL_MEM_COPY_HOST_PTR
    return NUMBERS.get(name, 2 if name.startswith("num_") else 200 + prototype.names.index(name))


def struct(name):
    return {
        "cl_image_format": lambda: cl.cl_image_format(cl.CL_RGBA, cl.CL_FLOAT),
        "cl_image_desc": lambda: cl.cl_image_desc(
            cl.CL_MEM_OBJECT_IMAGE3D, 3, 4, 5, 2**64 - 1, 64, 320, 2**32 - 1, 2**32 - 2
        ),
        "cl_buffer_region": lambda: cl.cl_buffer_region(2**62 + 1, 2**62 - 2),
    }[name]()


def config(driver, index):
    update, info = cl.cl_mutable_dispatch_arg_khr, cl.cl_mutable_dispatch_exec_info_khr
    return cl.cl_mutable_dispatch_config_khr(
        command=driver.handle("cl_mutable_command_khr", 100 + index),
        num_args=3,
        num_svm_args=2,
        num_exec_infos=1,
        work_dim=3 * index,
        arg_list=[
            update(2**32 - 1, 5, guarded(5)),
            update(1, 8, driver.handle("cl_mem", 99)),
            update(2, 2**64 - 1, None),
        ],
        arg_svm_list=[update(3, 0, guarded(16)), update(4, 8, 2**64 - 8)],
        exec_info_list=[info(5, 7, b"7 bytes")],
        global_work_offset=[1, 2, 2**63],
        global_work_size=[4, 5, 6],
    )


def properties(driver, prototype, parameter):
    low, high = driver.api.limits(parameter.type)
    device = driver.handle("cl_device_id", 98)
    if prototype.name == "clCreatePipe":
        return None
    first = {
        "cl_context_properties": [cl.CL_CONTEXT_PLATFORM, driver.handle("cl_platform_id", 0)],
        "cl_device_partition_property": [cl.CL_DEVICE_PARTITION_BY_COUNTS, 3, 1, 0],
        "cl_device_partition_property_ext": [cl.CL_DEVICE_PARTITION_BY_NAMES_EXT, 0, 2, high],
        "cl_mem_properties": [cl.CL_MEM_DEVICE_HANDLE_LIST_KHR, device, device, 0],
        "cl_semaphore_properties_khr": [
            *(cl.CL_SEMAPHORE_TYPE_KHR, cl.CL_SEMAPHORE_TYPE_BINARY_KHR),
            *(cl.CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR, device, 0),
        ],
    }.get(parameter.type, [])
    return [*first, 0x7001, high, 0x7002, 0, 0x7003, low, 0]


def array(driver, prototype, parameter, count):
    index = prototype.parameters.index(parameter)
    if parameter.name in ARRAYS:
        return list(ARRAYS[parameter.name])
    if driver.api.is_handle(parameter.type):
        return [driver.handle(parameter.type, 20 + 5 * index + item) for item in range(count)]
    high = driver.api.limits(parameter.type)[1]
    if parameter.name == "global_work_offset":  # its sum with the size has to fit
        return list(range(1, count + 1))
    if parameter.name.endswith("origin"):  # and the object has to hold the range
        high = 2**50
    return [high - 10 * index - item for item in range(count)]


def valid_value(driver, prototype, parameter, use):
    name, index = parameter.name, prototype.parameters.index(parameter)
    if use.extent.isdigit():
        count = int(use.extent)
    elif use.extent in prototype.names:
        count = number(prototype, use.extent)
    match use.kind:
        case "number":
            return number(prototype, name)
        case "handle":
            return driver.handle(parameter.type, 1 + index)
        case "named":
            return 2**64 - 1 - index
        case "user_data":
            return object()
        case "callback":
            return lambda *arguments: None
        case "string":
            return "clLogMessagesToStdoutAPPLE" if name == "func_name" else f"{name} é \U0001d70b"
        case "struct":
            return struct(use.detail)
        case "array":
            return array(driver, prototype, parameter, count)
        case "properties":
            return properties(driver, prototype, parameter)
        case "texts":
            return ["café au lait", b"\xff\xfe\xfd", bytearray(b"third")][:count]
        case "blocks":
            return [guarded(12, seed=item) for item in range(count)]
        case "addresses":
            return [2**64 - 1, guarded(4)]
        case "offsets":
            return [16, 3]
        case "configs":
            return [config(driver, item) for item in range(count)]
        case "read" | "copied" | "written" | "query":
            return guarded(ROOM, seed=index)
        case "outputs":
            return ["untouched"] * (count + 1)
    if name == "mutable_handle" and "kernel" not in prototype.names:
        return None
    return cl.Ref("untouched")


def valid_call(driver, command):
    prototype, uses = driver.api.commands[command], driver.uses(command)
    return {
        parameter.name: valid_value(driver, prototype, parameter, uses[parameter.name])
        for parameter in prototype.parameters
    }
