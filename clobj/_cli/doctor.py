"""`clobj doctor`: prints what the examination finds, as it goes."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Iterator

from .._doctor.examination import Examination
from .._installation.findings import Finding
from .options import Commands, add_command, add_timeout

MARGIN = " " * 11


def add_parser(commands: Commands) -> None:
    summary = "try every driver and device, and say what is wrong and how to cure it"
    parser = add_command(commands, "doctor", summary)
    add_timeout(parser)
    parser.set_defaults(run=run)


def lines_of(finding: Finding) -> Iterator[str]:
    yield f"  {finding.level:<8} {textwrap.indent(finding.text, MARGIN).lstrip()}"
    for cure in finding.cures:
        yield f"{MARGIN}Cure: {cure.how}{':' * bool(cure.command)}"
        if cure.command:
            yield f"{MARGIN}    {cure.command}"


def run(arguments: argparse.Namespace) -> int:
    levels = Counter[str]()
    for title, findings in Examination(arguments.timeout).sections():
        for index, finding in enumerate(findings):
            levels[finding.level] += 1
            print(*[title] * (index == 0), *lines_of(finding), sep="\n", flush=True)
    totals = (f"{levels[k] or 'no'} {k}{'s' * (levels[k] != 1)}" for k in ("problem", "warning"))
    print(f"\nFound {' and '.join(totals)}.")
    return 1 if levels["problem"] else 0
