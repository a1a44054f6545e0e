"""Gives the compiler UTF-8 copies of headers that were saved as UTF-16 or UTF-32."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .includes import File, Includes
from .source import scratch_folder, write

INCLUDE = r'(#[ \t]*include[ \t]*)(?:"([^"\n]+)"|<([^>\n]+)>)'
# Of any process: PoCL's own cache repeats the log of an earlier one.
ROOT_IN_LOG = r"(?<![^\s:])[^\s:]*/clobj-\w+/utf8(?=/)"
ROOT_ON_WINDOWS = r"\b\w:[^:\n]*[/\\]clobj-\w+[/\\]utf8[/\\](?:UNC|(\w))(?=[/\\])"


class Utf8Copies(NamedTuple):
    source: str
    folders: list[str]
    originals: dict[str, str]  # what to replace in a log, so that it names the user's files


def is_wide(file: File) -> bool:
    """Compilers take a UTF-8 mark, any line end and any comment as they are."""
    return b"\0" in file.content


def copy_of(path: str, root: str) -> str:
    """A drive of Windows's is a folder among the copies: `C` for `C:`, and `UNC` for a server."""
    drive, rest = os.path.splitdrive(path)
    folder = drive.replace(":", "").replace(os.sep * 2, f"UNC{os.sep}")
    return root + (folder and os.sep + folder) + rest


def without_root(log: str) -> str:
    """The log with the path of each original for that of its copy."""
    if os.name != "nt":
        return re.sub(ROOT_IN_LOG, "", log)
    return re.sub(ROOT_ON_WINDOWS, lambda found: f"{found[1]}:" if found[1] else os.sep, log)


def redirected(text: str, own_folder: str | None, includes: Includes, root: str) -> str:
    """An absolute path and the working directory go before any include folder, so name the copy."""
    paths = dict(includes.matches)

    def replace(found: re.Match[str]) -> str:
        name = found[2] or found[3]
        path = paths.get(os.path.join(os.curdir, name))
        is_in_own_folder = own_folder and found[2] and os.path.join(own_folder, name) in paths
        if path is None or (is_in_own_folder and not os.path.isabs(name)):
            return found[0]
        return f'{found[1]}"{copy_of(path, root).replace(os.sep, "/")}"'

    return re.sub(INCLUDE, replace, text)


@contextmanager
def as_utf8(source: str, includes: Includes) -> Iterator[Utf8Copies]:
    if not any(map(is_wide, includes.files.values())):
        yield Utf8Copies(source, includes.folders, {})
        return
    with scratch_folder() as scratch:
        root = os.path.join(os.path.realpath(scratch), "utf8")
        # All are copied, in their own layout, since a file's includes are first sought beside it.
        for path, file in includes.files.items():
            text = file.text if is_wide(file) else file.content.decode(errors="surrogateescape")
            text = redirected(text, os.path.dirname(path), includes, root)
            write(copy_of(path, root), text.encode(errors="surrogateescape"))
        copies = {copy_of(os.path.realpath(folder), root): folder for folder in includes.folders}
        for copy in copies:
            os.makedirs(copy, exist_ok=True)
        # What the scan could not name is still found where it is.
        rest = [] if includes.is_complete else [os.path.dirname(path) for path in includes.files]
        yield Utf8Copies(
            redirected(source, None, includes, root),
            [*dict.fromkeys([*copies, *includes.folders, *rest])],
            {copy + os.sep: os.path.join(own, "") for copy, own in copies.items()},
        )
