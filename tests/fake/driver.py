"""The child's controls of the fake driver. They use ctypes, and so share nothing with clraw."""

import ctypes
import functools
import json
import os

import clraw as cl

from .prototypes import Api
from .uses import uses_of


class Object(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ("dispatch", "type", "order", "data_type")]


class Driver:
    def __init__(self):
        self.api = Api(os.environ["CLRAW_REGISTRY"])
        self.uses = functools.cache(functools.partial(uses_of, self.api))
        self.library = ctypes.CDLL(os.environ["FAKE_DRIVER"])
        self.library.fake_take_record.restype = ctypes.c_char_p
        self.objects = (Object * 256).in_dll(self.library, "fake_objects")
        self.code = ctypes.c_int32.in_dll(self.library, "fake_code")

    def handle(self, kind, index):
        """One of the driver's objects, as any kind of handle. There is only one platform."""
        return getattr(cl, kind)(ctypes.addressof(self.objects[index * (kind != "cl_platform_id")]))

    def image(self, kind, order, data_type):
        """A memory object that answers queries as described, until the next is asked for."""
        described = self.objects[127]
        described.type, described.order, described.data_type = kind, order, data_type
        return self.handle("cl_mem", 127)

    def take(self, name):
        """The last record of this name since the last time, or None."""
        start = f'{{"is":"{name}"'.encode()
        lines = self.library.fake_take_record().splitlines()
        return next((json.loads(line) for line in reversed(lines) if line.startswith(start)), None)

    def take_all(self):
        """Every record since the last time."""
        return [json.loads(line) for line in self.library.fake_take_record().splitlines()]

    def set_answer(self, command, token, value):
        """Answer a query with a str, or with the bytes of a value, from now on."""
        data = value.encode() + b"\0" if isinstance(value, str) else bytes(value)
        self.library.fake_set_answer(command.encode(), token, data, ctypes.c_size_t(len(data)))

    def call_back(self, command):
        getattr(self.library, f"call_back_{command}")()
        return self.take("callback")
