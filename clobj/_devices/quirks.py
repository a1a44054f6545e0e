"""The faults of particular drivers, each with the versions in which it was seen."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Quirks(NamedTuple):
    serial: bool = False  # needs a SerialDriver
    signatures_at_link: bool = False  # loses them unless the option is repeated; others reject it
    link_log_in_callback: bool = False  # a failed link returns no program to ask
    builds_builtins: bool = False  # built-in kernels need a build, against the specification
    samplers_by_name: bool = False  # crashes on a sampler whose type is a typedef
    most_work_groups: int = 2**64 - 1  # it crashes on more
    copies_sub_buffers: bool = True  # as a rectangle, or to and from an image
    links_lazily: bool = False  # a missing function shows only when a kernel is created
    logs_only_failures: bool = False  # a build that succeeds loses its warnings
    releases_wait: bool = False  # freeing memory or a program waits for every running kernel
    copies_1d_arrays: bool = True  # between a buffer and a 1-D image array
    maps_later_layers: bool = True  # of a 1-D image array; else a mapping starts at the first
    ends_flushes_whole: bool = False  # no command is done until all that were flushed with it are
    status_waits: bool = False  # on a CPU, a running kernel's event answers only once it ends
    migrates: bool = True  # else migrating behind a user event crashes
    # Enqueuing a larger transfer waits for earlier kernels, unless it is behind a user event.
    largest_prompt_transfer: int = sys.maxsize
    # Given no local size, it searches down from this for a divisor of the first dimension, which
    # for a small launch takes as long as the launch. So there clobj gives it the answer.
    usual_group_size: int = 0
    # A small write may take its bytes from pageable memory before an earlier read has filled that.
    writes_overtake: bool = False
    failures_spread: bool = False  # after a launch fails on the device, every later one does
    replays_faster: bool = False  # from a command buffer than from a loop; Intel's does not
    # The signature of a kernel with no parameters comes out as a syntax error with this in its log.
    empty_signature_error: str | None = None
    binaries_worth_keeping: bool = True  # else the cache neither asks for them nor offers them
    cache_ignores_headers: bool = False  # its own cache is stale after one is edited
    settings_file: tuple[str, str] | None = None  # a library, and a file beside it that it obeys


BY_PLATFORM = {
    # PoCL 3.1 and 7.1
    "Portable Computing Language": Quirks(
        signatures_at_link=True,
        link_log_in_callback=True,
        builds_builtins=True,
        samplers_by_name=True,
        copies_sub_buffers=False,  # it crashes
        most_work_groups=2**32 - 1,
        replays_faster=True,
        # To give one it compiles every kernel, which takes several times as long as the build.
        binaries_worth_keeping=False,
    ),
    # rusticl 22.3
    "rusticl": Quirks(
        logs_only_failures=True,
        cache_ignores_headers=True,
        copies_sub_buffers=False,  # it copies from the start of the whole buffer
        maps_later_layers=False,
        ends_flushes_whole=True,
        status_waits=True,
    ),
    # Oclgrind 21.10. Its reports quote a kernel's source, which a binary lacks.
    "Oclgrind": Quirks(serial=True, links_lazily=True, binaries_worth_keeping=False),
    # Intel's CPU driver 2026.2
    "Intel(R) OpenCL": Quirks(settings_file=("libintelocl.so", "cl.cfg")),
    # NVIDIA 580
    "NVIDIA CUDA": Quirks(
        releases_wait=True,
        copies_1d_arrays=False,
        migrates=False,
        largest_prompt_transfer=2**24,
        usual_group_size=256,
        writes_overtake=True,
        failures_spread=True,
        empty_signature_error="Parsing error near '}'",
    ),
}

# What logs call the source that they were given: PoCL, Intel, Oclgrind and rusticl, NVIDIA, Apple
# and AMD. NVIDIA's ignores #line, so a name cannot be given that way.
SOURCE_IN_LOG = (
    r"(?:[^\s:][^:\n]*/(?:tempfile_\w+|program)\.cl|(?<![\w./:])\d+|(?<![\w./])input\.cl|<kernel>"
    r"|<program source>|\S*/input/CompileSource):(\d+):(\d+):"
)

# Variables that force a real build: a cached one may hide a broken compiler or give an old log.
NO_CACHES = {"CLOBJ_CACHE": "0", "POCL_KERNEL_CACHE": "0", "CUDA_CACHE_DISABLE": "1"}

# LLVM, inside Intel's driver (2026.2) and PoCL (3.1, 7.1), takes these over. SIGFPE and the other
# faults are left with it: kernels need them.
STOLEN_SIGNALS = ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "PIPE", "XCPU", "XFSZ")


@contextmanager
def keeping_signal_handlers() -> Iterator[None]:
    """Undo what a driver does to the handlers, as it starts or first compiles."""
    if sys.platform == "win32":
        yield
        return
    import signal  # slow to import

    sigaction = ctypes.CDLL(None).sigaction
    saved = []
    for number in (getattr(signal, f"SIG{name}") for name in STOLEN_SIGNALS):
        action = ctypes.create_string_buffer(256)  # more than any system's struct sigaction
        if sigaction(number, None, action) == 0:
            saved.append((number, action, signal.getsignal(number)))
    try:
        yield
    finally:
        for number, action, handler in saved:
            if signal.getsignal(number) is handler:  # else Python itself changed it meanwhile
                sigaction(number, action, None)
