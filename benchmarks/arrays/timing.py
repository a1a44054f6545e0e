"""Measures one row in every library, taking turns."""

import gc
import math
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

from .checks import Sample, WrongResult, check_close, check_moments, check_precision, sample_of
from .inputs import Inputs, Sizes
from .peers import OURS, PYOPENCL, Library
from .work import Result, Work

TURN = 0.02  # seconds of calls before each wait
ENOUGH = 1.0  # seconds of turns, after which a slow library has no more than three
IDLE, MOST_IDLE_TRIES = 0.02, 50  # the system counts other threads' time only at its ticks


class Entrant(NamedTuple):
    call: Callable[[], Any]
    finish: Callable[[], object]
    check: Callable[[Any], object]


class Method(NamedTuple):
    sizes: Sizes
    turns: int
    is_cpu: bool


def wait_until_idle() -> None:
    """BLAS's threads spin after a call, as a driver's may, which would slow the next library."""
    for _ in range(MOST_IDLE_TRIES):
        before = time.process_time()
        time.sleep(IDLE)
        if time.process_time() - before < IDLE / 10:
            return


@contextmanager
def noting_problems(result: Result, name: str) -> Iterator[None]:
    try:
        yield
    except WrongResult as error:
        result.problems[name] = f"wrong: {error}"
    except Exception as error:
        traceback.print_exc()
        result.problems[name] = f"failed: {type(error).__name__}: {error}".splitlines()[0]


def seconds_a_call(entrant: Entrant, count: int) -> float:
    call, start = entrant.call, time.perf_counter()
    for _ in range(count):
        call()
    entrant.finish()
    return (time.perf_counter() - start) / count


def take_turns(result: Result, entrants: Mapping[str, Entrant], method: Method) -> None:
    """The best turn counts. A call is checked first and last, since later ones may reuse a plan."""
    best, spent = dict.fromkeys(entrants, math.inf), dict.fromkeys(entrants, 0.0)

    def check(name: str) -> None:
        entrants[name].check(entrants[name].call())
        entrants[name].finish()

    def time_a_turn(name: str, turn: int) -> None:
        if turn >= 3 and spent[name] > ENOUGH:
            return
        if method.is_cpu:
            wait_until_idle()
        count = max(round(TURN / best[name]), 1)
        seconds = seconds_a_call(entrants[name], count)
        best[name] = min(best[name], seconds)
        spent[name] += seconds * count

    # The first turn has one call, which tells how many the others should have.
    turns = [partial(time_a_turn, turn=turn) for turn in range(method.turns + 1)]
    steps: list[Callable[[str], None]] = [check, *turns, check]
    for step in steps:
        for name in entrants:
            if name not in result.problems:
                with noting_problems(result, name):
                    step(name)
    result.seconds = {name: best[name] for name in entrants if name not in result.problems}


def call_in(work: Work, make: Inputs) -> "partial[Any]":
    fuse = [make.library.fuse] if work.is_fused else []
    return partial(work.function, make.xp, *fuse, *work.operands(make))


def measure(work: Work, libraries: Sequence[Library], reference: Library, method: Method) -> Result:
    """`reference` computes the right result, in double precision."""
    result = Result(work.group, work.name, work.targets)

    @cache
    def wanted() -> Sample:
        try:
            return sample_of(reference, call_in(work, Inputs(reference, method.sizes, True))())
        except Exception as error:
            raise RuntimeError(f"{reference.name} gave no reference: {error}") from error

    def check(library: Library, call: "partial[Any]", array: Any) -> None:
        if library.name == OURS:
            describe(
                result, work, [each for each in (*call.args, array) if hasattr(each, "nbytes")]
            )
        got = sample_of(library, array)
        check_precision(got, work.precision)
        if work.moments:
            check_moments(got, *work.moments)
        else:
            check_close(got, wanted(), work.tolerance)

    entrants = {}
    for library in libraries:
        if work.is_small or library.name != PYOPENCL:
            with noting_problems(result, library.name):
                call = call_in(work, Inputs(library, method.sizes))
                entrants[library.name] = Entrant(
                    call, library.finish, partial(check, library, call)
                )
    take_turns(result, entrants, method)
    return result


def describe(result: Result, work: Work, arrays: Sequence[Any]) -> None:
    largest = max(arrays, key=lambda array: array.size)
    result.size = " × ".join(f"{length:,}" for length in largest.shape)  # noqa: RUF001
    result.nbytes = sum(array.nbytes for array in arrays) if work.is_memory_bound else 0


def free_memory(libraries: Sequence[Library]) -> None:
    gc.collect()
    for library in libraries:
        library.empty_pool()
