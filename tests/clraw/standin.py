"""A driver that only records, and a valid call of every command to make on it.

No real driver has all the commands, and none can show that it was not called.
"""

import inspect
import re

import clraw as cl
from clraw._runtime.c import ffi
from clraw._runtime.dispatch import Dispatcher

COMMANDS = sorted(name for name in cl.__all__ if re.fullmatch("cl[A-Z].*", name))
MADE = 0xABC0  # the address of every object that the stand-in makes
BUFFER_ADDRESS = 0xB0F0  # the one memory object that is a buffer; the others are images
ANSWERS = {
    ("clGetMemObjectInfo", cl.CL_MEM_TYPE): cl.cl_uint(cl.CL_MEM_OBJECT_IMAGE3D),
    ("clGetImageInfo", cl.CL_IMAGE_FORMAT): bytes(cl.cl_image_format(cl.CL_RGBA, cl.CL_FLOAT)),
    ("clGetImageInfo", cl.CL_IMAGE_ELEMENT_SIZE): cl.size_t(16),
}


class StandIn(Dispatcher):
    def __init__(self):
        super().__init__()
        self.looked_up, self.called, self.code = [], [], []
        self.behaviour = {}  # command: a function of its C arguments
        self.answers = dict(ANSWERS)

    def find(self, command, entry):
        self.looked_up.append(command)
        result = ffi.typeof(f"{command}_fn").result

        def record(*arguments):
            self.called.append(command)
            if command in self.behaviour:
                return self.behaviour[command](*arguments)
            answer = len(arguments) == 5 and self.answers.get((command, arguments[1]))
            if answer and arguments[:2] == (BUFFER_ADDRESS, cl.CL_MEM_TYPE):
                answer = cl.cl_uint(cl.CL_MEM_OBJECT_BUFFER)
            if answer and arguments[3]:
                ffi.memmove(arguments[3], answer, len(answer))
            if result.kind == "void":
                return None
            return cl.CL_SUCCESS if result == ffi.typeof("cl_int") else ffi.cast(result, MADE)

        self.code.append(ffi.callback(f"{command}_fn", record))
        return self.code[-1]


def parameters(command):
    return inspect.signature(getattr(cl, command)).parameters


def having(*names):
    return [command for command in COMMANDS if set(names) <= parameters(command).keys()]


NUMBERS = {
    "work_dim": 2,
    "count": 2,
    "num_entries": 2,
    "size": 64,
    "length": 64,
    "cb": 64,
    "cb_args": 64,
    "pattern_size": 4,
    "arg_size": 4,
    "spec_size": 4,
    "input_value_size": 8,
    "param_value_size": 64,
    "descriptor_size": 16,
    "handle_size": 8,
    "image_width": 4,
    "image_height": 4,
    "image_depth": 4,
    "image_type": cl.CL_MEM_OBJECT_IMAGE2D,
    "device_type": cl.CL_DEVICE_TYPE_ALL,
    "buffer_create_type": cl.CL_BUFFER_CREATE_TYPE_REGION,
    "pipe_packet_size": 4,
    "pipe_max_packets": 4,
    "bufobj": 1,
    "renderbuffer": 1,
}
OTHERS = {
    "region": lambda: [2, 2, 2],
    "lengths": lambda: [4, 4],
    "args_mem_loc": lambda: [0, 8],
    "sema_props": lambda: [cl.CL_SEMAPHORE_TYPE_KHR, cl.CL_SEMAPHORE_TYPE_BINARY_KHR, 0],
    "image_format": lambda: cl.cl_image_format(cl.CL_RGBA, cl.CL_FLOAT),
    "image_desc": lambda: cl.cl_image_desc(cl.CL_MEM_OBJECT_IMAGE2D, 4, 4),
    "buffer_create_info": lambda: cl.cl_buffer_region(0, 64),
    "configs": lambda: [cl.cl_mutable_dispatch_config_khr(), cl.cl_mutable_dispatch_config_khr()],
    "mutable_handle": lambda: None,
    "user_data": lambda: None,
}


def valid_value(command, name, hint, address):
    if name in OTHERS:
        return OTHERS[name]()
    if hint == "Integer":
        if name == "flags" and "host_ptr" in parameters(command):
            return cl.CL_MEM_COPY_HOST_PTR
        return NUMBERS.get(name, 2 if name.startswith("num_") else 0)
    if kind := re.fullmatch(r"(cl_\w+) \| None", hint):
        return getattr(cl, kind[1])(address)
    if kind := re.match(r"Sequence\[(cl_\w+)", hint):
        return [getattr(cl, kind[1])(address), getattr(cl, kind[1])(address + 8)]
    if hint.startswith("Properties"):
        is_partition = command.startswith("clCreateSubDevices")
        return [cl.CL_DEVICE_PARTITION_EQUALLY, 1, 0] if is_partition else None
    if name.endswith("origin"):
        return [0, 0, 0]
    by_start = {
        "Numbers": lambda: [8, 8],
        "Ref | None": cl.Ref,
        "list": lambda: [None, None],
        "str": lambda: "text",
        "Sequence[str": lambda: ["abcd", b"efgh"],
        "Sequence[Memory": lambda: [bytearray(64), bytearray(64)],
        "Callable": lambda: lambda *arguments: None,
    }
    make = next((make for start, make in by_start.items() if hint.startswith(start)), None)
    return make() if make else bytearray(4096)


def valid_call(command):
    """Keyword arguments that no rule refuses."""
    return {
        name: valid_value(command, name, parameter.annotation, 0x1000 * (index + 1))
        for index, (name, parameter) in enumerate(parameters(command).items())
    }


def assert_accepted(driver, command, /, **changes):
    driver.called.clear()
    arguments = valid_call(command) | changes
    getattr(cl, command)(**arguments)
    assert cl.last_refusal() is None
    assert command in driver.called
    return arguments


def assert_refused(driver, command, code, /, naming=None, **changes):
    """The call gets `code` and a reason, never reaches the driver, and changes no output."""
    driver.called.clear()
    driver.looked_up.clear()
    driver.functions.clear()
    driver.found = dict.fromkeys(driver.found)
    arguments = valid_call(command) | changes
    outputs = {n: v for n, v in arguments.items() if isinstance(v, cl.Ref | list | bytearray)}
    outputs.pop("errcode_ret", None)
    before = repr(outputs)

    function = getattr(cl, command)
    result = function(**arguments)

    if function.__annotations__["return"] == "int":
        assert result == code, cl.last_refusal()
    else:
        assert result is None
        if "errcode_ret" in arguments:
            assert arguments["errcode_ret"].value == code, cl.last_refusal()
    assert cl.last_refusal().startswith(f"{command}: ")
    assert any(name in cl.last_refusal() for name in ([naming] if naming else changes))
    assert command not in driver.called + driver.looked_up
    assert repr(outputs) == before


def compiled(table, command, index=0):
    """What compiled code would call now: an entry of the table's array."""
    return ffi.cast(f"{command}_fn", ffi.cast("void**", table.address)[index])


# The start of a child's program that uses the stand-in.
PRELUDE = """
    import clraw as cl
    from clraw._runtime import hooks, library
    from clraw._runtime.c import NULL, ffi
    from tests.clraw.standin import *
    driver = library._chosen = StandIn()
    hooks.configure()
    queue, context = cl.cl_command_queue(0x10), cl.cl_context(0x20)
"""
# And of one that uses the real driver.
REAL_PRELUDE = """
    import clraw as cl
    platforms, devices = [None], [None]
    cl.clGetPlatformIDs(1, platforms, None)
    cl.clGetDeviceIDs(platforms[0], cl.CL_DEVICE_TYPE_ALL, 1, devices, None)
    context = cl.clCreateContext(None, 1, devices, None, None, None)
"""
