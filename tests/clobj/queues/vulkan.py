"""Just enough of Vulkan, through ctypes, to export semaphores and to signal and wait for them."""

import ctypes
import struct
from contextlib import contextmanager
from ctypes import byref, c_int, c_uint, c_uint64, c_void_p

from ...drivers import cannot_run

# From vulkan_core.h, without their prefixes. The first ones are the types of structures.
APPLICATION, INSTANCE, DEVICE_QUEUE, DEVICE, SUBMIT, SEMAPHORE = 0, 1, 2, 3, 4, 9
EXPORT_SEMAPHORE, SEMAPHORE_GET_FD = 1000077000, 1000079001
VERSION_1_1, OPAQUE_FD, ALL_COMMANDS = 1 << 22 | 1 << 12, 1, 0x10000
EXTENSION = b"VK_KHR_external_semaphore_fd"


class Vulkan:
    def __init__(self):
        self.kept = []
        self.instance, self.device, self.queue = c_void_p(), c_void_p(), c_void_p()
        self.semaphores = []
        try:
            self.library = ctypes.CDLL("libvulkan.so.1")
        except OSError:
            cannot_run("there is no Vulkan loader")

    def packed(self, layout, *fields):
        """The address of a C struct."""
        self.kept.append(ctypes.create_string_buffer(struct.pack(f"{layout}0P", *fields)))
        return ctypes.addressof(self.kept[-1])

    def info(self, kind, layout, *fields, following=0):
        return c_void_p(self.packed(f"IP{layout}", kind, following, *fields))

    def start(self, vendor):
        application = self.info(APPLICATION, "PIPII", 0, 0, 0, 0, VERSION_1_1)
        info = self.info(INSTANCE, "IPIPIP", 0, application.value, 0, 0, 0, 0)
        if self.library.vkCreateInstance(info, None, byref(self.instance)):
            cannot_run("there is no Vulkan driver")
        found, count = (c_void_p * 16)(), c_uint(16)
        self.library.vkEnumeratePhysicalDevices(self.instance, byref(count), found)
        own = [c_void_p(each) for each in found[: count.value] if self.vendor_of(each) == vendor]
        if len(own) != 1:
            cannot_run("Vulkan does not list just one device of this vendor")
        queue = self.info(DEVICE_QUEUE, "IIIP", 0, 0, 1, self.packed("f", 1))
        names = self.packed("P", self.packed("64s", EXTENSION))
        info = self.info(DEVICE, "IIPIPIPP", 0, 1, queue.value, 0, 0, 1, names, 0)
        if self.library.vkCreateDevice(own[0], info, None, byref(self.device)):
            cannot_run(f"Vulkan's device has no {EXTENSION.decode()}")
        self.library.vkGetDeviceQueue(self.device, 0, 0, byref(self.queue))

    def vendor_of(self, device):
        properties = (c_uint * 1024)()
        self.library.vkGetPhysicalDeviceProperties(c_void_p(device), properties)
        return properties[2]

    def exported_semaphore(self):
        """Its handle, and a file descriptor."""
        handle, fd = c_uint64(), c_int()
        export = self.info(EXPORT_SEMAPHORE, "I", OPAQUE_FD)
        info = self.info(SEMAPHORE, "I", 0, following=export.value)
        assert not self.library.vkCreateSemaphore(self.device, info, None, byref(handle))
        self.semaphores.append(handle)
        find = self.library.vkGetDeviceProcAddr
        find.restype = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)
        info = self.info(SEMAPHORE_GET_FD, "QI", handle.value, OPAQUE_FD)
        assert not find(self.device, b"vkGetSemaphoreFdKHR")(self.device, info, byref(fd))
        return handle.value, fd.value

    def signal(self, semaphore):
        self.submit(0, 0, 0, 0, 0, 1, self.packed("Q", semaphore))

    def wait(self, semaphore):
        """On the host too."""
        self.submit(1, self.packed("Q", semaphore), self.packed("I", ALL_COMMANDS), 0, 0, 0, 0)
        assert not self.library.vkQueueWaitIdle(self.queue)

    def submit(self, *fields):
        info = self.info(SUBMIT, "IPPIPIP", *fields)
        assert not self.library.vkQueueSubmit(self.queue, 1, info, c_uint64(0))

    def close(self):
        for each in self.semaphores:
            self.library.vkDestroySemaphore(self.device, each, None)
        self.library.vkDestroyDevice(self.device, None)
        self.library.vkDestroyInstance(self.instance, None)


@contextmanager
def vulkan_on(device):
    vulkan = Vulkan()
    try:
        vulkan.start(device.vendor_id)
        yield vulkan
    finally:
        vulkan.close()
