"""Whether this thread is inside a function that clobj.numpy is turning into one kernel."""

import threading


class Fusing(threading.local):
    is_on = False
    has_reduced = False
    call: object = None  # a new object for each call, which its stand-ins for arrays hold


fusing = Fusing()


def refuse_while_fusing() -> None:
    """The kernel runs only once the function has returned, and so would see the new values."""
    if fusing.is_on:
        raise TypeError(
            "a fused function cannot write to an array; return the result, and pass out= to the"
            " fused function"
        )
