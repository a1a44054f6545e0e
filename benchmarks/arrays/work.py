"""What a row is before it is measured, and after."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .inputs import Inputs
from .peers import OURS

RECIPES, OTHERS, SMALL = "recipes", "others", "small"
UNFUSED, FUSED = "programs, unfused", "programs, with xp.fuse"
COPY, TRANSFERS = "copy", "transfers"


class Target(NamedTuple):
    most: float  # our time over that of the fastest of these peers
    peers: tuple[str, ...]


@dataclass(frozen=True)
class Work:
    group: str
    name: str
    operands: Callable[[Inputs], Sequence[Any]]  # not timed
    function: Callable[..., Any]  # of a namespace and the operands; it changes none of them
    targets: Sequence[Target] = ()
    tolerance: float = 1e-5
    precision: str = "float32"  # of a real or complex result
    is_fused: bool = False  # the function is given `fuse` after the namespace
    is_small: bool = False  # it measures the host, and pyopencl.array takes part
    is_memory_bound: bool = True  # so its rate is worth comparing with a copy's
    moments: tuple[float, float] | None = None  # a random result's mean and standard deviation


@dataclass
class Result:
    group: str
    name: str
    targets: Sequence[Target] = ()
    size: str = ""
    nbytes: int = 0  # of the operands and the result, if memory is the limit
    seconds: dict[str, float] = field(default_factory=dict)  # for each library that was right
    problems: dict[str, str] = field(default_factory=dict)  # for each other one

    def ratio(self, *peers: str) -> float | None:
        """Our time over the fastest of those that were measured."""
        times = [self.seconds[peer] for peer in peers if peer in self.seconds]
        return self.seconds[OURS] / min(times) if times and OURS in self.seconds else None
