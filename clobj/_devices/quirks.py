"""The faults of particular drivers, each with the versions in which it was seen.

A driver is one subclass of `Quirks`, which is found by the name of its platform.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType

from .._base.process import state


class Quirks:
    """A driver with no known fault."""

    platform = ""  # its CL_PLATFORM_NAME

    # Calls
    serial = False  # needs a SerialDriver
    releases_wait = False  # freeing memory or a program waits for every running kernel
    unset_events_hold_context = False  # its release waits for every user event, even a released one
    exit_waits = False  # its exit handler finishes every queue, even in a forked child

    # Building
    signatures_at_link = False  # loses them unless the option is repeated; others reject it
    link_log_in_callback = False  # a failed link returns no program to ask
    builds_builtins = False  # built-in kernels need a build, against the specification
    stray_words_crash = False  # it takes a word that is no option for a second file to compile
    links_lazily = False  # a missing function shows only when a kernel is created
    logs_only_failures = False  # a build that succeeds loses its warnings
    optimizes_unused_functions = False  # which can take as long as all the kernels
    renaming_prefix = ""  # it puts this before any name that a built-in function has too
    stays_silent = False  # after one build with -w, no later build in the process has warnings
    source_in_log = ""  # a pattern for what its logs call the source that it was given
    # The signature of a kernel with no parameters comes out as a syntax error with this in its log.
    empty_signature_error = ""

    # Caching
    binaries_worth_keeping = True  # else the cache neither asks for them nor offers them
    cache_ignores_headers = False  # its own cache is stale after one is edited
    cache_off: Mapping[str, str] = MappingProxyType({})  # the variables that turn its own cache off
    settings_file: tuple[str, str] | None = None  # a library, and a file beside it that it obeys

    # Launching
    samplers_by_name = False  # crashes on a sampler whose type is a typedef
    most_work_groups = 2**64 - 1  # it crashes on more
    # Given no local size, it searches down from this for a divisor of the first dimension, which
    # for a small launch takes as long as the launch. So there clobj gives it the answer.
    usual_group_size = 0
    understates_groups = False  # a kernel may take larger work-groups than it reports
    failures_spread = False  # after a launch fails on the device, every later one does
    cuts_loops_short = False  # after 65,535 turns in all, a work-item's loops end in silence
    # In sin, cos and tan of floats, a lane of 2^23 or more spoils the small ones. In pow of
    # doubles, a lane with an extreme operand spoils others.
    vector_lanes_interfere = False
    replays_faster = False  # from a command buffer than from a loop; Intel's does not

    # Waiting
    ends_flushes_whole = False  # no command is done until all that were flushed with it are
    status_waits = False  # a running kernel's event answers only once the kernel ends
    waits_spin = False  # clWaitForEvents keeps a core busy
    waits_cover_queue = False  # clWaitForEvents, for a pending event, waits for its whole queue
    # An enqueue for a semaphore or external memory does not return behind an unset user event.
    external_enqueues_wait = False

    # Memory
    checks_bounds = False  # no fault, but it would miss a kernel's overrun in a rounded buffer
    copies_sub_buffers = True  # as a rectangle, or to and from an image
    cuts_need_aligned_host = False  # it rejects every sub-buffer of unaligned host memory
    cuts_must_be_disjoint = False  # after sub-buffers that overlap are used, a release may crash
    copies_1d_arrays = True  # between a buffer and a 1-D image array
    maps_later_layers = True  # of a 1-D image array; else a mapping starts at the first
    launches_external_images = True  # a kernel can take an image that lies over external memory
    # Queues may write separate parts of one buffer at once, which OpenCL leaves undefined.
    queues_share_buffers = False
    migrates = True  # else migrating behind a user event crashes
    migrates_usm = True  # else it refuses most requests, though they are valid
    # A fill that ends beyond this byte of its buffer crashes, or is cut short in silence.
    furthest_fill = sys.maxsize
    fills_slowly = False  # at a tenth of the rate at which it copies
    # Enqueuing a larger transfer waits for earlier kernels, unless it is behind a user event.
    largest_prompt_transfer = sys.maxsize
    # A small write may take its bytes from pageable memory before an earlier read has filled that.
    writes_overtake = False

    def __init__(self, has_cpu: bool) -> None:
        """A subclass can set here the faults that only some of its devices have."""


class PoCL(Quirks):
    """3.1 and 7.1"""

    platform = "Portable Computing Language"
    signatures_at_link = True
    link_log_in_callback = True
    builds_builtins = True
    optimizes_unused_functions = True
    renaming_prefix = "_cl_"
    source_in_log = r"[^\s:][^:\n]*/(?:tempfile_\w+|program)\.cl"
    # To give one it compiles every kernel, which takes several times as long as the build.
    binaries_worth_keeping = False
    cache_off = MappingProxyType({"POCL_KERNEL_CACHE": "0"})
    samplers_by_name = True
    most_work_groups = 2**32 - 1
    vector_lanes_interfere = True  # seen in 3.1
    replays_faster = True
    copies_sub_buffers = False  # it crashes


class IntelCPU(Quirks):
    """2026.2"""

    platform = "Intel(R) OpenCL"
    exit_waits = True
    waits_cover_queue = True
    source_in_log = r"(?<![\w./:])\d+"
    settings_file = ("libintelocl.so", "cl.cfg")
    cuts_need_aligned_host = True
    fills_slowly = True
    migrates_usm = False


class Oclgrind(Quirks):
    """21.10"""

    platform = "Oclgrind"
    serial = True
    checks_bounds = True
    stray_words_crash = True
    links_lazily = True
    source_in_log = r"(?<![\w./])input\.cl"
    binaries_worth_keeping = False  # its reports quote a kernel's source, which a binary lacks


class Rusticl(Quirks):
    """22.3"""

    platform = "rusticl"
    stray_words_crash = True
    logs_only_failures = True
    source_in_log = Oclgrind.source_in_log
    cache_ignores_headers = True
    ends_flushes_whole = True
    copies_sub_buffers = False  # it copies from the start of the whole buffer
    maps_later_layers = False

    def __init__(self, has_cpu: bool) -> None:
        self.status_waits = self.cuts_loops_short = has_cpu


class NVIDIA(Quirks):
    """580"""

    platform = "NVIDIA CUDA"
    releases_wait = True
    unset_events_hold_context = True
    stays_silent = True
    source_in_log = "<kernel>"  # it ignores #line, so a name cannot be given that way
    empty_signature_error = "Parsing error near '}'"
    cache_off = MappingProxyType({"CUDA_CACHE_DISABLE": "1"})
    usual_group_size = 256
    understates_groups = True  # it reports 256 for every kernel
    failures_spread = True
    waits_spin = True
    external_enqueues_wait = True
    cuts_must_be_disjoint = True
    copies_1d_arrays = False
    launches_external_images = False
    queues_share_buffers = True
    migrates = False
    furthest_fill = 2**31 - 2**24
    largest_prompt_transfer = 2**24
    writes_overtake = True


class Apple(Quirks):
    """Not tried."""

    platform = "Apple"
    source_in_log = "<program source>"


class AMD(Quirks):
    """Not tried."""

    platform = "AMD Accelerated Parallel Processing"
    source_in_log = r"\S*/input/CompileSource"


def quirks_of(platform: str, has_cpu: bool) -> Quirks:
    known = (each for each in Quirks.__subclasses__() if each.platform == platform)
    return next(known, Quirks)(has_cpu)


def source_in_any_log() -> str:
    """A pattern for a line and a column of the source. An unknown driver may follow a known one."""
    names = dict.fromkeys(each.source_in_log for each in Quirks.__subclasses__())
    return rf"(?:{'|'.join(filter(None, names))}):(\d+):(\d+):"


def caches_off() -> dict[str, str]:
    """Variables that force a real build: a cached one may hide a broken compiler or an old log."""
    drivers = (each.cache_off.items() for each in Quirks.__subclasses__())
    return {"CLOBJ_CACHE": "0"} | {name: value for own in drivers for name, value in own}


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
        with state.long_call():  # an exit must know of these same calls
            yield
    finally:
        for number, action, handler in saved:
            if signal.getsignal(number) is handler:  # else Python itself changed it meanwhile
                sigaction(number, action, None)
