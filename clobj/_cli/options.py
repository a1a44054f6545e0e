"""What the subcommands' parsers share."""

import argparse
import math
from typing import TYPE_CHECKING, TypeAlias

from .._devices.device import Device
from .._devices.selection import default_device, matching_device

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = argparse._SubParsersAction

LONGEST_TIMEOUT_S = 86400


def add_command(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    description = f"{summary[0].upper()}{summary[1:]}."
    return commands.add_parser(name, help=summary, description=description, allow_abbrev=False)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        help="an index as `clobj info` shows it, a type (gpu, cpu) or part of a name"
        " (default: $CLOBJ_DEVICE, else the best)",
    )


def device_of(arguments: argparse.Namespace) -> Device:
    wanted = arguments.device
    return default_device() if wanted is None else matching_device(wanted, "--device")


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= LONGEST_TIMEOUT_S:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number of seconds above 0 and up to {LONGEST_TIMEOUT_S}"
        )
    return value


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=seconds,
        default=30.0,
        metavar="SECONDS",
        help="how long a driver may take over one step before it counts as hung (default: 30)",
    )
