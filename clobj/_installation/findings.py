"""What the doctor reports, and the shell commands in its cures."""

import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple


class Cure(NamedTuple):
    how: str
    command: str = ""  # one line, ready to paste


class Finding(NamedTuple):
    level: str
    text: str
    cures: tuple[Cure, ...] = ()


def ok(text: str) -> Finding:
    return Finding("ok", text)


def note(text: str, *cures: Cure) -> Finding:
    return Finding("note", text, cures)


def warning(text: str, cure: Cure, *others: Cure) -> Finding:
    """Something that may cost a device or speed, or may be meant."""
    return Finding("warning", text, (cure, *others))


def problem(text: str, cure: Cure, *others: Cure) -> Finding:
    """Something that is broken. It makes the exit code 1."""
    return Finding("problem", text, (cure, *others))


def quoted(word: object) -> str:
    return f'"{word}"' if sys.platform == "win32" else shlex.quote(str(word))


def sudo(path: Path | None = None) -> str:
    """What goes before a command that changes `path`, or the system. Containers have no sudo."""
    if sys.platform == "win32" or os.geteuid() == 0:
        return ""
    return "" if path is not None and is_writable(path) else "sudo "


def is_writable(path: Path) -> bool:
    existing = next(each for each in (path, *path.absolute().parents) if os.access(each, os.F_OK))
    return os.access(existing, os.W_OK)


def writing(line: str, file: Path) -> str:
    return f"echo {quoted(line)} {'| sudo tee' if sudo(file) else '>'} {quoted(file)}"


def making_readable(path: Path, mode: str = "a+r") -> Cure:
    return Cure("let everyone read it", f"{sudo()}chmod {mode} {quoted(path)}")


def setting(name: str, value: object) -> str:
    if sys.platform == "win32":
        return f'set "{name}={value}"'
    return f"export {name}={quoted(value)}"


def unsetting(name: str) -> str:
    return f"set {name}=" if sys.platform == "win32" else f"unset {name}"
