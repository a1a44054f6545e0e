"""The command line."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import GeneratorError

EXTRA = ("jinja2", "lxml")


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
        "--annotations",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="a TOML file with what the cl.xml does not say of your own commands; may be repeated",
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
    diff = parser.add_subparsers(
        dest="action", metavar="[diff OLD NEW]", prog=parser.prog
    ).add_parser(
        "diff",
        help="write nothing; list what changed between two registries",
        description="List the extensions, commands, types and constants that changed between two"
        " registries. Exit with 1 if there are any.",
    )
    diff.add_argument("old", metavar="OLD", type=Path, help="the earlier cl.xml")
    diff.add_argument("new", metavar="NEW", type=Path, help="the later cl.xml")
    return parser


def run(arguments: argparse.Namespace) -> int:
    try:
        from . import actions
    except ModuleNotFoundError as error:
        if error.name not in EXTRA:
            raise
        raise GeneratorError(f'{error.name} is missing; pip install "clraw[codegen]"') from None
    if arguments.action is None:
        return actions.generate(
            arguments.registry, arguments.annotations, arguments.out, arguments.check
        )
    if arguments.registry or arguments.out or arguments.check:
        raise GeneratorError("diff only compares OLD and NEW; drop --registry, --out and --check")
    return actions.diff(arguments.old, arguments.new, arguments.annotations)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 on success, 1 if --check or diff found differences, and 2 on any error."""
    arguments = build_parser().parse_args(argv)
    try:
        return run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 2
    except (GeneratorError, OSError) as error:
        for line in str(error).splitlines():
            print(f"clraw-codegen: {line}", file=sys.stderr)
        return 2
