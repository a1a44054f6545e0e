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
"""

Permit = list[None]


def new_permit() -> Permit:
    return [None]
