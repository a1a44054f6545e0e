"""Why the last call on each thread was refused."""

from _thread import _local

from ..generated.tables import ERROR_NAMES
from .ref import Ref


class ThreadState(_local):
    refusal: tuple[str, int, str] | None = None


thread = ThreadState()


def refuse(command: str, code: int, reason: str, errcode_ret: Ref | None = None) -> int:
    thread.refusal = (command, code, reason)
    if errcode_ret is not None:
        errcode_ret.value = code
    return code


def last_refusal() -> str | None:
    """Why this thread's last call was refused, or None if it reached the driver."""
    if thread.refusal is None:
        return None
    command, code, reason = thread.refusal
    return f"{command}: {reason} ({error_name(code)})"


def error_name(code: int) -> str:
    """The name of a return code, such as "CL_INVALID_VALUE"."""
    return ERROR_NAMES.get(code) or f"unknown OpenCL error {code}"
