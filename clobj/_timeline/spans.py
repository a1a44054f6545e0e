"""What a timeline records, and how it is written: as a Chrome trace, and as a summary."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

HOST = "Host"


class Span(NamedTuple):
    group: str  # the host, or a device
    track: str  # a thread, or a queue
    name: str
    start: int  # in nanoseconds of `time.perf_counter_ns`
    end: int
    details: dict[str, Any]


def in_rows(spans: list[Span]) -> Iterator[tuple[Span, str]]:
    """Each with the name of a row in which it overlaps no other, as viewers require."""
    ends: dict[tuple[str, str], list[int]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        rows = ends[span.group, span.track]
        row = next((index for index, end in enumerate(rows) if end <= span.start), len(rows))
        rows[row : row + 1] = [span.end]
        yield span, span.track + f" ({row + 1})" * bool(row)


def events_of(spans: list[Span], origin: int) -> Iterator[dict[str, Any]]:
    groups: dict[str, int] = {}
    rows: dict[tuple[str, str], int] = {}
    for span, row in in_rows(spans):
        if span.group not in groups:
            pid = groups[span.group] = len(groups) + 1
            yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": span.group}}
        is_new = (span.group, row) not in rows
        ids = {
            "pid": groups[span.group],
            "tid": rows.setdefault((span.group, row), len(rows) + 1),
        }
        if is_new:
            yield {"ph": "M", "name": "thread_name", **ids, "args": {"name": row}}
        times = {"ts": (span.start - origin) / 1e3, "dur": (span.end - span.start) / 1e3}
        category = "host" if span.group == HOST else "device"
        yield {
            "ph": "X",
            "cat": category,
            "name": span.name,
            **ids,
            **times,
            "args": span.details,
        }


def write_trace(file: IO[str], spans: list[Span], origin: int) -> None:
    file.write('{"displayTimeUnit": "ns", "traceEvents": [')
    for index, event in enumerate(events_of(spans, origin)):
        file.write("," * bool(index) + "\n" + json.dumps(event))
    file.write("\n]}\n")


def summary_of(spans: Iterable[Span]) -> list[str]:
    """A row for each kernel and each other kind of command, the costliest first."""
    by_name: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if span.group != HOST:
            by_name[span.name].append(span)
    totals = {name: sum(s.end - s.start for s in own) for name, own in by_name.items()}
    rows = [["On the device", "Count", "Total ms", "Mean µs", "Longest µs", "MB"]]
    for name in sorted(totals, key=lambda name: -totals[name]):
        own, total = by_name[name], totals[name]
        longest = max(span.end - span.start for span in own)
        moved = sum(span.details.get("bytes", 0) for span in own)
        times = [f"{total / 1e6:.3f}", f"{total / len(own) / 1e3:.1f}", f"{longest / 1e3:.1f}"]
        rows.append([name, str(len(own)), *times, f"{moved / 1e6:.3f}" if moved else ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for name, *rest in rows
    ]
