"""What a platform must have for one command."""

from typing import NamedTuple

Version = tuple[int, ...]


class EntryPoint(NamedTuple):
    version: Version = ()  # of OpenCL, for a core command
    extensions: tuple[str, ...] = ()  # any one of these
    # The revisions of the first extension that have the signature that was generated.
    since: Version = ()
    before: Version = ()
    slot: int | None = None  # in the ICD dispatch table
