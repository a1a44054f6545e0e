"""Calls clraw, turning its returned codes into exceptions."""

from collections.abc import Callable
from typing import Any, TypeVar

import clraw as cl

from .errors import CLError
from .process import state

T = TypeVar("T")

# Drivers differ on which of these a full device gives, and on whether at creation or at first use.
OUT_OF_MEMORY = (
    cl.CL_MEM_OBJECT_ALLOCATION_FAILURE,
    cl.CL_OUT_OF_RESOURCES,
    cl.CL_OUT_OF_HOST_MEMORY,
)


def failure(code: int, command: str) -> CLError:
    """The error for the call that has just returned `code`."""
    refusal = cl.last_refusal() or ""
    reason = refusal.removeprefix(f"{command}: ").removesuffix(f" ({cl.error_name(code)})")
    return CLError(code, command, reason or None)


def invoke(command: Callable[..., T], *arguments: Any) -> T:
    """Call a command that changes something in the driver."""
    if state.serial is None:
        return command(*arguments)
    with state.serial.lock:
        return command(*arguments)


def check(code: int, command: Callable[..., int]) -> None:
    if code:
        raise failure(code, command.__name__)


def is_worth_retrying(code: int) -> bool:
    """Whether a call ran out of memory, and some has now been freed."""
    return code in OUT_OF_MEMORY and state.reclaim()


def raise_unless_freed(code: int, command: str) -> None:
    """For a call that bypassed clraw and failed. If this returns, make the call again."""
    if not is_worth_retrying(code):
        raise CLError(code, command)


def call(command: Callable[..., int], *arguments: Any) -> None:
    if code := invoke(command, *arguments):
        check(invoke(command, *arguments) if is_worth_retrying(code) else code, command)


def create(command: Callable[..., T | None], *arguments: Any) -> T:
    """Call a command that ends in `errcode_ret`, and return what it makes."""
    code = cl.Ref()
    made = invoke(command, *arguments, code)
    if made is None and is_worth_retrying(code.value):
        made = invoke(command, *arguments, code)
    if made is None:
        raise failure(code.value or cl.CL_OUT_OF_RESOURCES, command.__name__)
    return made


def query(command: Callable[..., int], *arguments: Any) -> Any:
    """Ask a query for its size, then for its value."""
    size, value = cl.Ref(), cl.Ref()
    check(command(*arguments, 0, None, size), command)
    # Some drivers report less than the type of a number holds.
    check(command(*arguments, max(size.value, 8), value, None), command)
    return value.value


def enumerate_all(command: Callable[..., int], *arguments: Any, if_none: int = 0) -> list[Any]:
    """Ask a command how many there are, then for all of them. `if_none` is its code for none."""
    count = cl.Ref()
    code = command(*arguments, 0, None, count)
    if code not in (cl.CL_SUCCESS, if_none):
        raise failure(code, command.__name__)
    if code or not count.value:
        return []
    found: list[Any] = [None] * count.value
    check(command(*arguments, len(found), found, None), command)
    return found
