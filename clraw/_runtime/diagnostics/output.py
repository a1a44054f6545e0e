"""Writes straight to a descriptor: that needs no lock, leaves nothing in a buffer, and lasts."""

import threading
from _thread import get_native_id
from contextlib import suppress
from os import getpid, write
from time import sleep

STDERR = 2
# Asking `threading` would register a driver's thread, or a dying one, for ever.
_threads: dict[int, threading.Thread] = getattr(threading, "_active", {})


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
