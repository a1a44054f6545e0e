"""The cache's folder: whole, checked files in a private place of bounded size.

Nothing is locked. A file appears by being renamed, and one that fails its checksum is absent.
"""

import marshal
import os
import stat
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

from ..._base.checks import is_on

try:
    from _blake2 import blake2b  # hashlib's own, without the time that it takes to load OpenSSL
except ImportError:
    from hashlib import blake2b

FORMAT = b"clobj cache 4\n"  # any change in what is stored needs a new one
MARSHAL_VERSION, DIGEST_BYTES = 4, 32
DEFAULT_MB = 512
MOST_FILES = 2000  # each write lists them all
ABANDONED_S = 600
ENTRIES, TEMPORARY = (".program", ".types"), ".partial"


class Listed(NamedTuple):
    used: float
    size: int
    path: str


def digest(*parts: bytes | memoryview) -> bytes:
    state = blake2b(digest_size=DIGEST_BYTES)
    for part in parts:
        state.update(part)
    return state.digest()


def is_enabled() -> bool:
    """Raises ValueError if a variable cannot be understood."""
    remark = "The folder is set by CLOBJ_CACHE_DIR"
    return is_on("CLOBJ_CACHE", "the program cache", remark) and size_limit() > 0


def size_limit() -> int:
    text = os.environ.get("CLOBJ_CACHE_MB", "").strip() or str(DEFAULT_MB)
    if not text.isdecimal():
        raise ValueError(
            f"CLOBJ_CACHE_MB is {text!r}; set it to a whole number of megabytes, such as 100"
        )
    return int(text) * 10**6


def default_root() -> str:
    # Importing platformdirs takes longer than a hit, so its answer for Linux is given here.
    if sys.platform == "linux" and "ANDROID_DATA" not in os.environ:
        base = os.environ.get("XDG_CACHE_HOME", "").strip() or os.path.expanduser("~/.cache")
        if os.path.isabs(base):
            return os.path.join(base, "clobj")
    import platformdirs

    return platformdirs.user_cache_dir("clobj", appauthor=False)


def is_mine(status: os.stat_result) -> bool:
    return sys.platform == "win32" or status.st_uid == os.geteuid()


def privately(path: str, flags: int) -> int:
    """Opens a file, but neither follows a link nor waits at a pipe."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0), 0o600)


class Store:
    def __init__(self) -> None:
        self.root = os.path.expanduser(os.environ.get("CLOBJ_CACHE_DIR") or default_root())
        # A folder of our own, since the one that the user names may be open, or hold other things.
        self.folder = os.path.join(self.root, "programs")
        self.limit = size_limit()

    def fault(self) -> str | None:
        """Why the folder must not be used. A binary is code, so nobody else may put one there."""
        try:
            outer, own = os.stat(self.root), os.lstat(self.folder)
        except OSError as error:
            return f"{error.filename}: {error.strerror}"
        if not stat.S_ISDIR(own.st_mode):
            return f"{self.folder} is not a folder"
        if not is_mine(own):
            return f"{self.folder} belongs to another user"
        if sys.platform != "win32" and own.st_mode & 0o077:
            return f"{self.folder} is open to other users; chmod it to 700"
        if sys.platform != "win32" and outer.st_mode & stat.S_IWOTH:
            return f"anyone can write to {self.root}; choose a private CLOBJ_CACHE_DIR"
        return None

    def prepare(self) -> bool:
        """Make the folder if need be, and say whether it can be written."""
        with suppress(OSError):
            if not self.root.startswith("~"):  # else the user has no home
                os.makedirs(self.root, 0o700, exist_ok=True)
                os.mkdir(self.folder, 0o700)
        return self.fault() is None and os.access(self.folder, os.W_OK)

    def read(self, name: str) -> Any:
        """What was written under `name`, or None unless that is intact."""
        if self.fault():
            return None
        path = os.path.join(self.folder, name)
        try:
            with open(path, "rb", opener=privately) as file:
                status = os.fstat(file.fileno())
                if not (stat.S_ISREG(status.st_mode) and is_mine(status)):
                    return None
                content = file.read() if status.st_size <= self.limit else b""
        except OSError:
            return None
        start = len(FORMAT) + DIGEST_BYTES
        if content[:start] != FORMAT + digest(name.encode(), memoryview(content)[start:]):
            return None
        with suppress(OSError):
            os.utime(path)  # the least recently used go first
        return marshal.loads(memoryview(content)[start:])

    def write(self, name: str, value: Any) -> None:
        """Keep a value made of built-in types. Does nothing if it cannot."""
        body = marshal.dumps(value, MARSHAL_VERSION)
        parts = [FORMAT, digest(name.encode(), body), body]
        if sum(map(len, parts)) > self.limit or not self.prepare():
            return
        path = os.path.join(self.folder, name)
        temporary = f"{path}.{os.urandom(8).hex()}{TEMPORARY}"
        try:
            with suppress(OSError):
                with open(temporary, "xb", opener=privately) as file:
                    file.writelines(parts)
                os.replace(temporary, path)
        finally:
            remove(temporary)
        self.trim()

    def listed(self, *endings: str) -> list[Listed]:
        found = []
        with suppress(OSError), os.scandir(self.folder) as entries:
            for entry in entries:
                if entry.name.endswith(endings) and entry.name.find(".") == 2 * DIGEST_BYTES:
                    with suppress(OSError):  # another process has just removed it
                        status = entry.stat(follow_symlinks=False)
                        found.append(Listed(status.st_mtime, status.st_size, entry.path))
        return found

    def trim(self) -> None:
        room, files, now = self.limit, MOST_FILES, time.time()
        for used, size, path in sorted(self.listed(*ENTRIES, TEMPORARY), reverse=True):
            if path.endswith(TEMPORARY):
                is_unwanted = abs(now - used) > ABANDONED_S
            else:
                room, files = room - size, files - 1
                is_unwanted = room < 0 or files < 0
            if is_unwanted:
                remove(path)


def remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
