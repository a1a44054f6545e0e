"""The options, and a whole run."""

import argparse
import json
import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import clobj
import clobj.numpy as xp

from . import operations, peers, transfers
from .first_run import first_runs
from .inputs import Sizes
from .peers import CUPY, NUMPY, TORCH, Library
from .plot import draw
from .programs import programs
from .report import Tables, print_first_runs, print_means
from .timing import Method, free_memory, measure
from .work import TRANSFERS, Result, Work

FIRST_RUN = "first-run"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.arrays",
        description="clobj.numpy on the default device, beside its peers. The status is 1 if a row"
        " fails or is wrong; a missed target is only marked.",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="PATTERN",
        help='the rows whose "group: name" contains one of these, in which $ stands for the end;'
        f" {FIRST_RUN} is measured only if it is named",
    )
    parser.add_argument("--list", action="store_true", help="name the rows, and measure nothing")
    parser.add_argument(
        "--peer",
        nargs="*",
        choices=peers.PEERS,
        help="by default, those that are installed and suit the device",
    )
    parser.add_argument("--scale", type=float, default=1, help="times the number of elements")
    parser.add_argument("--turns", type=int, default=5, help="of each library; the best counts")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios")
    return parser


def is_chosen(group: str, name: str, patterns: Sequence[str] | None) -> bool:
    return patterns is None or any(each.lower() in f"{group}: {name}$".lower() for each in patterns)


def every_work(sizes: Sizes, is_cpu: bool) -> Iterator[Work]:
    yield operations.copy(sizes)
    yield from operations.recipes(sizes, is_cpu)
    yield from operations.others(sizes, "float64" in xp.__array_namespace_info__().dtypes())
    yield from operations.small()
    yield from programs(sizes, is_fused=False)
    yield from programs(sizes, is_fused=True)


def start_peers(queue: clobj.Queue, named: Sequence[str] | None) -> Iterator[Library]:
    for name in peers.suited_to(queue.device) if named is None else dict.fromkeys(named):
        try:
            yield peers.PEERS[name](queue)
        except (Exception, SystemExit) as error:
            if named:
                raise SystemExit(f"{name} cannot take part: {error}") from error
            print(f"- {name} is left out: {error}")


def results(
    works: Sequence[Work], libraries: Sequence[Library], queue: clobj.Queue, method: Method
) -> Iterator[Result]:
    # On a GPU a peer is far quicker than the host, and PyTorch has nothing to compile.
    by_name = {NUMPY: peers.numpy(queue)} | {library.name: library for library in libraries}
    order = [NUMPY] if method.is_cpu else [TORCH, CUPY, NUMPY]
    reference = next(by_name[name] for name in order if name in by_name)
    for work in works:
        yield measure(work, libraries, reference, method)
        free_memory(libraries)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = make_parser()
    options = parser.parse_args(arguments)
    if not (0 < options.scale <= 1 and options.turns > 0):
        parser.error("--scale is above 0 and at most 1, and --turns is at least 1")
    for path in filter(None, (options.json, options.plot)):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    queue = xp.empty(0).device
    device, is_cpu = queue.device, peers.is_cpu(queue.device)
    method = Method(Sizes.scaled(is_cpu, options.scale), options.turns, is_cpu)

    every = list(every_work(method.sizes, is_cpu))
    names = [(work.group, work.name) for work in every]
    names += [] if is_cpu else [(TRANSFERS, name) for name in transfers.NAMES]
    for pattern in options.only or ():
        if pattern != FIRST_RUN and not any(is_chosen(*each, [pattern]) for each in names):
            parser.error(f"no row matches {pattern!r}; --list names them")
    chosen = [each for each in names if is_chosen(*each, options.only)]
    if options.list:
        print(*(f"{group}: {name}" for group, name in chosen), sep="\n")
        return 0
    works = [work for work in every if (work.group, work.name) in chosen]
    if any(work.is_memory_bound for work in works) and every[0] not in works:
        works.insert(0, every[0])  # the copy, which is their limit

    print(f"## {device.name} ({device.platform.name})\n\n- Python {platform.python_version()}")
    libraries = [peers.ours(queue), *(start_peers(queue, options.peer) if works else ())]
    versions = {library.name: library.version for library in libraries}
    print(*(f"- {name} {version}" for name, version in versions.items()), sep="\n", flush=True)
    if NUMPY in versions and (variables := peers.blas_variables()):
        print(f"- **NumPy may not be at its best: unset {', '.join(variables)}**")

    tables = Tables(list(versions)[1:], is_cpu)
    for result in results(works, libraries, queue, method):
        tables.add(result)
    moves = [name for group, name in chosen if group == TRANSFERS]
    for result in transfers.transfers(moves, queue, method):
        tables.add(result)
    means = list(tables.means(Counter(work.group for work in every)))
    print_means(means)
    runs = print_first_runs(first_runs()) if FIRST_RUN in (options.only or ()) else []

    if options.json:
        record = {
            "device": device.name,
            "platform": device.platform.name,
            "versions": versions,
            "scale": options.scale,
            "rows": [asdict(result) for result in tables.results],
            "means": [mean._asdict() for mean in means],
            "first_runs": [run._asdict() for run in runs],
        }
        options.json.write_text(json.dumps(record, indent=1))
    if options.plot:
        draw(tables.results, tables.peers, device.name, options.plot)
    return int(any(each.problems for each in tables.results) or any(run.problem for run in runs))
