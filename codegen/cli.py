"""The command line."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from . import output
from .errors import GeneratorError
from .facts import load_facts
from .parse import parse_registry
from .render import Renderer
from .source import read_registry


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clraw-codegen", description="Generate the clraw bindings from Khronos's cl.xml."
    )
    parser.add_argument(
        "--registry",
        metavar="FILE",
        type=Path,
        help="the cl.xml to read (default: $CLRAW_REGISTRY, else the pinned one, downloaded once)",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="write a complete package to DIR/clraw (default: rewrite the generated/ folders)",
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing; exit 1 if any file is out of date"
    )
    return parser


def run(arguments: argparse.Namespace) -> int:
    facts = load_facts()
    output.check_destination(arguments.out)
    path, content = read_registry(arguments.registry, facts.pin)
    try:
        registry = parse_registry(content)
        targets = output.plan(Renderer(registry, facts), arguments.out)
    except GeneratorError as error:
        raise GeneratorError(f"{path}: {error}") from None

    outdated = [(target, target.outdated()) for target in targets]
    for target, names in outdated:
        if arguments.check:
            for name in names:
                print(f"out of date: {target.folder / name}")
        else:
            if names:
                target.write()
            print(f"{target.folder}: {'written' if names else 'already up to date'}")
    return int(arguments.check and any(names for _, names in outdated))


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 on success, 1 if --check found differences, and 2 on any error."""
    arguments = build_parser().parse_args(argv)
    try:
        return run(arguments)
    except (GeneratorError, OSError) as error:
        print(f"clraw-codegen: {error}", file=sys.stderr)
        return 2
