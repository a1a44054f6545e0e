"""The exceptions, and the likely cause behind each of OpenCL's codes."""

from collections.abc import Mapping
from typing import Any

import clraw as cl

CAUSES = {
    cl.CL_DEVICE_NOT_AVAILABLE: "the device is busy, or reserved by another process",
    cl.CL_COMPILER_NOT_AVAILABLE: "the device has no compiler; give it a binary",
    cl.CL_MEM_OBJECT_ALLOCATION_FAILURE: "the device is out of memory; release what is not needed",
    cl.CL_OUT_OF_RESOURCES: "the device ran out of memory or registers, or a kernel crashed",
    cl.CL_OUT_OF_HOST_MEMORY: "the driver ran out of host memory",
    cl.CL_PROFILING_INFO_NOT_AVAILABLE: "it must have finished, on a Queue with profiling=True",
    cl.CL_KERNEL_ARG_INFO_NOT_AVAILABLE: "the program was not built from source by clobj",
    cl.CL_IMAGE_FORMAT_MISMATCH: "the two images have different formats",
    cl.CL_MISALIGNED_SUB_BUFFER_OFFSET: (
        "the sub-buffer's offset, or the host memory that it wraps, is not aligned for this device"
    ),
    cl.CL_MAP_FAILURE: "the host has no room to map this much",
    cl.CL_INVALID_BINARY: "the binary is damaged, or was made for another device or driver",
    cl.CL_INVALID_IMAGE_SIZE: "the image is larger than the device allows",
    cl.CL_INVALID_PIPE_SIZE: "a packet is larger than the device allows",
    cl.CL_INVALID_MEM_OBJECT: "it is the wrong kind of memory for this",
    cl.CL_MEM_COPY_OVERLAP: "the source and the destination overlap",
    cl.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: "a command that it waited for failed",
    cl.CL_INVALID_VALUE: "an argument is outside what the driver accepts",
    cl.CL_INVALID_DEVICE: "the device does not belong to this context or program",
    cl.CL_INVALID_CONTEXT: "objects of different contexts were mixed",
    cl.CL_INVALID_QUEUE_PROPERTIES: "the device does not support this kind of queue",
    cl.CL_INVALID_PROGRAM_EXECUTABLE: "the program was not built for this device",
    cl.CL_INVALID_KERNEL_NAME: "the program has no kernel of that name",
    cl.CL_INVALID_ARG_SIZE: "an argument's size differs from its parameter's",
    cl.CL_INVALID_ARG_VALUE: "an argument does not suit its parameter",
    cl.CL_INVALID_WORK_GROUP_SIZE: "local_size is too large, or does not divide global_size",
    cl.CL_INVALID_WORK_ITEM_SIZE: "local_size is too large in one dimension",
    cl.CL_INVALID_GLOBAL_WORK_SIZE: "global_size is larger than the device can count",
    cl.CL_INVALID_OPERATION: "the device or the object does not allow this",
    cl.CL_INVALID_BUFFER_SIZE: "the size is more than the device can allocate in one piece",
}


class Error(Exception):
    """The base of clobj's own exceptions."""


class CLError(Error):
    """An OpenCL command failed, or the device lacks a feature.

    Args:
        code: The error, such as `clraw.CL_OUT_OF_RESOURCES`.
        command: The name of the OpenCL command.
        cause: What went wrong. By default, the likely cause of `code`.
    """

    def __init__(self, code: int, command: str, cause: str | None = None) -> None:
        super().__init__(code, command, cause)
        self.code = code
        """OpenCL's error code."""
        self.command = command
        """The name of the OpenCL command."""

    def __str__(self) -> str:
        cause = self.args[2] or CAUSES.get(self.code, "the driver gave no reason")
        return f"{self.command} failed with {cl.error_name(self.code)}: {cause}"


class BuildError(Error):
    """A program did not compile or link, or one of its options is bad.

    Args:
        message: What went wrong, with the user's own file names, lines and source text.
        logs: Each device's whole log. A device cannot leave its process, so after pickling
            the keys are the devices' names.
    """

    def __init__(self, message: str, logs: Mapping[Any, str] | None = None) -> None:
        super().__init__(message)
        self.logs = dict(logs or {})
        """Each device's whole log."""

    def __reduce__(self) -> tuple[Any, ...]:
        logs: dict[str, str] = {}
        for device, log in self.logs.items():
            name = getattr(device, "name", device)
            logs[f"{name} ({len(logs)})" if name in logs else name] = log
        return type(self), self.args, vars(self) | {"logs": logs}


class ReleasedError(Error):
    """An object was used after its `release()`."""


class ForkError(Error):
    """OpenCL was used in a process forked from one that had started it."""


class NoDeviceError(Error):
    """There is no device, or none that matches."""


class BuildWarning(UserWarning):
    """The compiler warned about a program that did build."""
