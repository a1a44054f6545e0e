"""Writes straight to a descriptor: that needs no lock, leaves nothing in a buffer, and lasts."""

import os
import sys
import threading
from _thread import get_native_id
from contextlib import suppress
from os import getpid, write
from time import sleep

STDERR = 2
# Asking `threading` would register a driver's thread, or a dying one, for ever.
_threads: dict[int, threading.Thread] = getattr(threading, "_active", {})


def open_shared(path: str) -> int:
    """A descriptor whose every write goes to the end of the file, whoever else writes to it."""
    if sys.platform != "win32":
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    import ctypes
    import msvcrt

    # There O_APPEND seeks and then writes, and another process may come between the two.
    append_data, share_all, open_always, normal = 4, 7, 4, 0x80
    create = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    create.restype = ctypes.c_ssize_t
    if (handle := create(path, append_data, share_all, None, open_always, normal, None)) == -1:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)


def send(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[write(descriptor, data) :]
        except BlockingIOError:
            sleep(0.001)


def escaped(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def tell(text: str) -> None:
    lines = "\n".join(map(escaped, text.split("\n")))
    with suppress(OSError):
        send(STDERR, encoded(f"clraw: {lines}\n"))


def thread_name(ident: int) -> str:
    thread = _threads.get(ident)
    return " ".join(thread.name.split()) if thread else "unnamed"


def whereabouts(ident: int) -> str:
    """This process and thread, with the numbers that a debugger shows."""
    return f"[{getpid()}/{get_native_id()} {thread_name(ident)}]"
