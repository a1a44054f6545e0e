"""Finds cl.xml: the command line, the environment, or a cached download of the pinned file."""

import hashlib
import http.client
import os
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

from .errors import GeneratorError
from .facts import Pin

MAX_BYTES = 64 * 2**20  # over a hundred times today's file
DOWNLOAD_TIMEOUT_S = 20


def read_registry(explicit: Path | None, pin: Pin) -> tuple[Path, bytes]:
    """Return the registry's path and content. Only the pinned download is held to its checksum."""
    from_environment = os.environ.get("CLRAW_REGISTRY")
    if explicit is not None:
        return explicit, read_file(explicit, "--registry")
    if from_environment:
        return Path(from_environment), read_file(Path(from_environment), "$CLRAW_REGISTRY")
    cached = cache_folder() / f"cl-{pin.tag}.xml"
    if cached.is_file() and matches(content := cached.read_bytes(), pin):
        return cached, content
    content = download(pin, cached)
    store(content, cached)
    return cached, content


def read_file(path: Path, named_by: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise GeneratorError(
            f"cannot read {path}: {error.strerror}; {named_by} must name a cl.xml file"
        ) from None
    if len(content) > MAX_BYTES:
        raise GeneratorError(f"{path} is over {MAX_BYTES >> 20} MiB, so it is not a cl.xml")
    return content


def cache_folder() -> Path:
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
    elif sys.platform == "darwin":
        base = Path.home() / "Library" / "Caches"
    else:
        base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base) / "clraw" / "registry"


def matches(content: bytes, pin: Pin) -> bool:
    return hashlib.sha256(content).hexdigest() == pin.sha256


def download(pin: Pin, cached: Path) -> bytes:
    cure = f"save that file as {cached}, or name a copy with --registry or $CLRAW_REGISTRY"
    try:
        with urllib.request.urlopen(pin.url, timeout=DOWNLOAD_TIMEOUT_S) as response:
            content: bytes = response.read(MAX_BYTES)
    except (OSError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise GeneratorError(f"cannot download {pin.url} ({error}); {cure}") from None
    if not matches(content, pin):
        raise GeneratorError(f"the download of {pin.url} lacks SHA-256 {pin.sha256}; {cure}")
    return content


def store(content: bytes, cached: Path) -> None:
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=cached.parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(cached)
    except OSError as error:
        print(f"clraw-codegen: cl.xml was not cached: {error}", file=sys.stderr)
