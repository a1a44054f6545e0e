"""A lock that nobody waits for, so that finalizers may use it, and that Ctrl-C cannot leave held.

    try:
        del permit[0]
    except IndexError:
        return  # another thread has it, or the code that this finalizer has interrupted
    try:
        ...
    finally:
        permit.append(None)

A list locks itself, so only one thread's `del` succeeds. Python handles signals as a call returns,
so it could raise between a Lock's `acquire` and the `try` that follows, but not after a `del`.
The `try` must have no loop of its own: Python 3.13 and 3.14 may handle a signal between a loop's
turns without running the `finally`. So a loop goes in a function that the `try` calls.
"""

Permit = list[None]


def new_permit() -> Permit:
    return [None]
