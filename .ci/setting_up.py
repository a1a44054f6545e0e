"""What `matrix` and `wine` both do to prepare a run."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONDA_FORGE = ("--override-channels", "-c", "conda-forge")


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def apt_install(*packages: str, with_recommended: bool = False) -> None:
    if subprocess.run(["dpkg", "-s", *packages], capture_output=True).returncode:
        apt = [*["sudo"] * bool(os.getuid()), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        apt += ["-qq", "-o", "DPkg::Lock::Timeout=600"]
        options = [] if with_recommended else ["--no-install-recommends"]
        run(*apt, "update")
        run(*apt, "install", "-y", *options, *packages)


def copy_working_tree(target: Path) -> None:
    """Every file that git does not ignore, committed or not."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
