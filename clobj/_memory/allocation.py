"""Makes room on a device before an allocation, and again after one has failed."""

import weakref
from functools import partial

import clraw as cl

from .._base.errors import CLError
from .._base.process import IS_FREE_THREADED, collect_garbage, state
from .._base.waiting import wait_until
from .._devices.context_ref import ContextRef
from .._devices.pool import Pool, all_pools
from .._tracking.backlog import ends_in, nothing_can_run
from .._tracking.deferral import PATIENCE_S, deferred
from .._tracking.throttle import Throttle

# A driver frees memory only once the commands that use it are done.
_throttles: weakref.WeakKeyDictionary[Pool, Throttle] = weakref.WeakKeyDictionary()


def make_room(context: ContextRef, pool: Pool, nbytes: int, command: str) -> None:
    # Some drivers accept any size, and fail or abort only when the memory is first used.
    if nbytes > context.max_allocation:
        cause = f"{nbytes} bytes is more than the device's limit, {context.max_allocation}"
        raise CLError(cl.CL_INVALID_BUFFER_SIZE, command, cause)
    freed = pool.make_room(nbytes)
    if (throttle := _throttles.get(pool)) is None:
        throttle = Throttle(partial(ends_in, context.address), pool.most_pending)
        throttle = _throttles.setdefault(pool, throttle)
    throttle.add(freed)
    deferred.make_room(nbytes, context.max_allocation)


def reclaim() -> bool:
    """Free what clobj itself holds back, for a device that is full. Return whether it held any."""
    emptied = [pool.empty() for pool in list(all_pools)]
    if not (any(emptied) or deferred.waiting):
        return False
    if IS_FREE_THREADED:  # other threads may have put the buffers there
        collect_garbage()
    wait_until(nothing_can_run, PATIENCE_S)
    deferred.release_all()
    return True


state.reclaim = reclaim
