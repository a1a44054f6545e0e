"""A vendor's program. It runs outside the checkout, and prints what it and the driver saw."""

import ctypes
import json
import os

import clraw as cl

driver = ctypes.CDLL(os.environ["FAKE_DRIVER"])
driver.fake_take_record.restype = ctypes.c_char_p
seen = {"package": cl.__file__}


def call(label, command, *arguments):
    driver.fake_take_record()
    result = command(*arguments)
    records = map(json.loads, driver.fake_take_record().splitlines())
    record = next((each for each in records if each["is"] == command.__name__), None)
    seen[label] = {"result": result, "refusal": cl.last_refusal(), "record": record}
    return result


platforms, devices, count, shape = [None], [None], cl.Ref(), cl.Ref()
cl.clGetPlatformIDs(1, platforms, None)
cl.clGetDeviceIDs(platforms[0], cl.CL_DEVICE_TYPE_ALL, 1, devices, None)
context = cl.clCreateContext(None, 1, devices, None, None, None)
mixer = call("create", cl.clCreateMixerACME, context, None)

colours, levels = cl.cl_float4.array([(1, 2, 3, 4), (5, 6, 7, 8)]), [None, None]
call("mix", cl.clMixACME, mixer, 2, [10, 20], colours, levels)
call("few weights", cl.clMixACME, mixer, 2, [10], colours, levels)
call("few colours", cl.clMixACME, mixer, 2, [10, 20], colours[0], levels)
call("few levels", cl.clMixACME, mixer, 2, [10, 20], colours, [None])
call("many rows", cl.clMixACME, mixer, 9, [1] * 9, cl.cl_float4.array(9), None)
call("no mixer", cl.clMixACME, None, 2, [10, 20], colours, levels)
call("count", cl.clGetDeviceInfo, devices[0], cl.CL_DEVICE_MIXERS_ACME, 4, count, None)
call("shape", cl.clGetMixerInfoACME, mixer, cl.CL_MIXER_SHAPE_ACME, 16, shape, None)
seen["outputs"] = {"levels": levels, "count": count.value, "shape": shape.value}
print(json.dumps(seen, default=int))
