"""CLRAW_TRACE: a line before each call enters the driver, and one after."""

from _thread import get_ident
from time import localtime, strftime, time_ns

from .calls import Call, Observer, Rank
from .output import encoded, escaped, send, tell, whereabouts
from .show import end_of, start_of

# Up to this length, Linux keeps a write to a pipe in one piece, as it does any append to a file.
MAX_LINE = 4096


class Trace(Observer):
    _rank = Rank.TRACE

    def __init__(self, descriptor: int, name: str) -> None:
        self.descriptor: int | None = descriptor
        self.name = name

    def write(self, text: str) -> None:
        descriptor = self.descriptor
        if descriptor is None:
            return
        seconds, fraction = divmod(time_ns(), 10**9)
        clock = f"{strftime('%H:%M:%S', localtime(seconds))}.{fraction // 1000:06}"
        line = encoded(escaped(f"{clock} {whereabouts(get_ident())} {text}"))
        if len(line) >= MAX_LINE:
            line = encoded(line[: MAX_LINE - 4].decode(errors="ignore")) + b"..."
        try:
            send(descriptor, line + b"\n")
        except OSError as error:
            self.descriptor = None
            tell(f"CLRAW_TRACE: cannot write to {self.name}: {error.strerror}; the trace ends here")

    def _enter(self, call: Call) -> None:
        self.write(start_of(call))

    def _leave(self, call: Call) -> None:
        self.write(f"  {end_of(call)}")
