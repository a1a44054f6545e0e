"""Compares and writes the output, so that a failure leaves the old files whole."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .errors import GeneratorError
from .render import Renderer

# Beside this package both in a checkout and once installed.
RUNTIME = Path(__file__).resolve().parent.parent / "clraw"
OWN_FOLDERS = ("generated", "_runtime")


@dataclass(frozen=True)
class Target:
    """The files that `folder` should hold. Under `own` it holds nothing else."""

    folder: Path
    files: dict[str, bytes]
    own: tuple[str, ...]

    def outdated(self) -> list[str]:
        present = read_tree(self.folder)
        changed = {name for name, content in self.files.items() if present.get(name) != content}
        return sorted(changed | {name for name in present if self.is_leftover(name)})

    def is_leftover(self, name: str) -> bool:
        return name not in self.files and name.startswith(self.own)

    def write(self) -> None:
        """Build the new folder beside the old one, then swap the two."""
        folder = self.folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".codegen-") as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            if folder.exists():
                caches = shutil.ignore_patterns("__pycache__")
                shutil.copytree(folder, new, symlinks=True, ignore=caches)
            for name in filter(self.is_leftover, read_tree(new)):
                (new / name).unlink()
            for name, content in self.files.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).write_bytes(content)
            try:
                if folder.exists():
                    folder.rename(old)
                new.rename(folder)
            finally:
                if old.exists() and not folder.exists():
                    old.rename(folder)


def read_tree(folder: Path) -> dict[str, bytes]:
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        name.as_posix(): (folder / name).read_bytes()
        for name in names
        if "__pycache__" not in name.parts
    }


def encoded(files: dict[str, str], prefix: str = "") -> dict[str, bytes]:
    return {prefix + name: text.encode() for name, text in files.items()}


def plan(renderer: Renderer, out: Path | None) -> list[Target]:
    """Say what to write: this installation's generated/ folders, or with `out` a whole clraw."""
    if out is None:
        return [
            Target(RUNTIME / "generated", encoded(renderer.clraw_files()), own=("",)),
            Target(RUNTIME.parent / "clobj/generated", encoded(renderer.clobj_files()), own=("",)),
        ]
    hand_written = {
        name: content
        for name, content in read_tree(RUNTIME).items()
        if not name.startswith("generated/")
    }
    files = hand_written | encoded(renderer.clraw_files(), "generated/")
    return [Target(out / "clraw", files, own=tuple(f"{name}/" for name in OWN_FOLDERS))]


def check_destination(out: Path | None) -> None:
    if out is None:
        return
    package = out / "clraw"
    if out.exists() and not out.is_dir():
        raise GeneratorError(f"{out} is not a folder; give --out a folder")
    if package.exists() and not is_replaceable(package):
        raise GeneratorError(f"{package} is not a clraw package; move it, or choose another --out")


def is_replaceable(package: Path) -> bool:
    ours = all((package / name).is_dir() for name in OWN_FOLDERS)
    return ours or (package.is_dir() and not any(package.iterdir()))
