"""Why the last call on each thread was refused."""

from _thread import _local
from _weakref import ref

from ..generated.tables import ERROR_NAMES
from . import hooks
from .errors import wrong_type
from .ref import Ref


class Refusal:
    def __init__(self, command: str, code: int, reason: str) -> None:
        self.text = f"{command}: {reason} ({error_name(code)})"


class ThreadState(_local):
    refusal: Refusal | None = None


thread = ThreadState()
# Those that some thread still holds. Testing this is far cheaper than clearing `thread.refusal`.
refusals: set[ref[Refusal]] = set()


def refuse(command: str, code: int, reason: str, errcode_ret: Ref | None = None) -> int:
    refusal = Refusal(command, code, reason)
    refusals.add(ref(refusal, refusals.discard))
    thread.refusal = refusal
    hooks.note(f"refused {refusal.text}")
    if errcode_ret is not None:
        errcode_ret.value = code
    return code


def last_refusal() -> str | None:
    """Why this thread's last call was refused, or None if it reached the driver."""
    refusal = thread.refusal
    return None if refusal is None else refusal.text


def error_name(code: int) -> str:
    """The name of a return code, such as "CL_INVALID_VALUE"."""
    if isinstance(code, Ref):
        raise wrong_type("error_name", "code", "an integer", code)
    return ERROR_NAMES.get(code) or f"unknown OpenCL error {code}"
