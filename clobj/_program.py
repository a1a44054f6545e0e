"""Programs."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Self

import clraw as cl

from . import _source
from ._calls import create, failure, invoke, query
from ._checks import instance, instances
from ._context import Context
from ._device import Device
from ._errors import BuildError
from ._kernel import Kernel
from ._options import Defines, Folders, Options, build_options
from ._resource import Resource


class Program(Resource[cl.cl_program]):
    """OpenCL C code. A str is the source itself, and a `pathlib.Path` a file that holds it."""

    _release_command = "clReleaseProgram"
    _info_command = "clGetProgramInfo"

    def __init__(self, context: Context, source: str | os.PathLike[str]) -> None:
        parent = instance("context", context, Context)._live()
        self._source = _source.load(source)
        self._context = context
        self._devices: tuple[Device, ...] = ()
        self._kernels: dict[str, Kernel] = {}
        text = self._source.text + "\n"
        self._own(create(cl.clCreateProgramWithSource, parent.handle, 1, [text], None), parent)

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    def build(
        self,
        options: Options = (),
        *,
        defines: Defines = None,
        include_dirs: Folders = (),
        devices: Device | Iterable[Device] | None = None,
    ) -> Self:
        """Compile and link the program, once, and return it. Raises BuildError."""
        program = self._live()
        if self._devices:
            raise ValueError("a Program is built once; make a new one for other options")
        text = build_options(options, defines, include_dirs)
        chosen = self._context.devices if devices is None else instances("devices", devices, Device)
        handles = [device.handle for device in chosen]
        code = invoke(cl.clBuildProgram, program.handle, len(handles), handles, text, None, None)
        self._devices = chosen
        if code in (cl.CL_BUILD_PROGRAM_FAILURE, cl.CL_INVALID_BUILD_OPTIONS):
            logs = self.build_logs
            shown = "".join(f"\n\nOn {device.name}:\n{log.strip()}" for device, log in logs.items())
            raise BuildError(f"{self._source.name} did not build{shown}", logs)
        if code:
            raise failure(code, "clBuildProgram")
        return self

    @property
    def build_logs(self) -> dict[Device, str]:
        """What the compiler said, for each device."""
        program = self._live()
        return {
            device: query(
                cl.clGetProgramBuildInfo, program.handle, device.handle, cl.CL_PROGRAM_BUILD_LOG
            )
            for device in self._devices
        }

    def __getitem__(self, name: str) -> Kernel:
        self._live()
        kernel = self._kernels.get(name)
        if kernel is None or kernel.released:
            if not self._devices:
                raise ValueError("the Program has not been built; call its build() first")
            names = self._query(cl.CL_PROGRAM_KERNEL_NAMES).split(";")
            if name not in names:
                raise KeyError(f"no kernel is named {name!r}; there are: {', '.join(names)}")
            kernel = self._kernels[name] = Kernel(self, name)
        return kernel

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except (KeyError, ValueError) as error:
            raise AttributeError(error.args[0]) from None
