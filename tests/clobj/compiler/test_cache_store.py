"""The cache's folder and its command, which need no driver."""

import os
import stat
import time

import platformdirs
import pytest

from clobj._cli import main
from clobj._compiler.cache import store
from clobj._compiler.cache.store import Store

from ...drivers import IS_WINDOWS, not_on_windows, output_of

FIELDS = [b"one\n", b"", b"\0two"]
NO_FILES = [os.mkdir] if IS_WINDOWS else [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)]
needs_modes = not_on_windows("there the folder's inherited permissions are relied on")


def name(number=0):
    return f"{number:064x}.program"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A cache with one entry."""
    monkeypatch.setenv("CLOBJ_CACHE_DIR", str(tmp_path / "cache"))
    Store().write(name(), FIELDS)
    assert Store().read(name()) == FIELDS
    return tmp_path / "cache" / "programs"


def test_every_cut_and_every_flipped_byte_is_a_miss(folder):
    path = folder / name()
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert Store().read(name()) is None
    path.write_bytes(whole + b"\0")
    assert Store().read(name()) is None


def test_another_format_or_another_keys_entry_is_a_miss(folder, monkeypatch):
    (folder / name(1)).write_bytes((folder / name()).read_bytes())
    assert Store().read(name(1)) is None
    monkeypatch.setattr(store, "FORMAT", b"clobj cache 3\n")
    assert Store().read(name()) is None


@pytest.mark.parametrize("make", NO_FILES)
def test_what_is_no_file_is_a_miss_and_does_not_hang(folder, make):
    make(folder / name(1))
    assert Store().read(name(1)) is None
    Store().write(name(1), FIELDS)
    assert sorted(path.name for path in folder.iterdir()) == [name(0), name(1)]


@needs_modes
def test_it_is_private(folder):
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder.parent, folder, folder / name())]
    assert modes == [0o700, 0o700, 0o600]


@needs_modes
@pytest.mark.parametrize("fault", ["open", "in an open folder", "another's", "a link"])
def test_a_folder_that_is_not_private_is_unused(folder, monkeypatch, fault):
    if fault == "open":
        folder.chmod(0o750)
    elif fault == "in an open folder":
        folder.parent.chmod(0o777)
    elif fault == "another's":
        monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    else:
        folder.symlink_to(folder.rename(folder.with_name("moved")))
    assert Store().read(name()) is None
    Store().write(name(1), FIELDS)
    assert [path.name for path in folder.iterdir()] == [name()]


@not_on_windows("Windows has no limit on the size of a process's files")
def test_a_full_disk_leaves_nothing_behind(folder):
    output_of(f"""
        import resource
        from clobj._compiler.cache.store import Store
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        Store().write({name(1)!r}, [bytes(2000)])
    """)
    assert [path.name for path in folder.iterdir()] == [name()]


def test_an_entry_that_is_being_read_can_be_written_and_cleared_without_an_error(folder, capsys):
    """Windows lets no open file be replaced or removed."""
    with (folder / name()).open("rb"):
        Store().write(name(), FIELDS)
        assert (Store().read(name()), list(folder.iterdir())) == (FIELDS, [folder / name()])
        assert main(["cache", "clear"]) == IS_WINDOWS
        assert ("cannot remove 1 entry" in capsys.readouterr().err) == IS_WINDOWS


def test_the_least_recently_used_go_first(folder, monkeypatch):
    monkeypatch.setenv("CLOBJ_CACHE_MB", "1")
    for number in (1, 2, 3):
        Store().write(name(number), [bytes(300_000)])
        os.utime(folder / name(number), (number, number))
    assert Store().read(name(1))
    Store().write(name(4), [bytes(300_000)])
    Store().write(name(5), [bytes(1_000_000)])  # it alone is too large
    assert sorted(path.name for path in folder.iterdir()) == [name(n) for n in (0, 1, 3, 4)]
    monkeypatch.setattr(store, "MOST_FILES", 2)
    Store().write(name(6), [])
    assert len(list(folder.iterdir())) == 2


def test_only_abandoned_files_of_its_own_are_cleaned_up(folder):
    ages = {f"{name(1)}.a.partial": 3600, f"{name(1)}.b.partial": 1, "notes.partial": 3600}
    for each, age in ages.items():
        (folder / each).touch()
        os.utime(folder / each, (time.time() - age,) * 2)
    Store().write(name(), FIELDS)
    assert {path.name for path in folder.iterdir()} == {name(), *list(ages)[1:]}


@pytest.mark.parametrize("base", [None, "", " ", "/some/where", "relative"])
def test_the_default_folder_is_that_of_platformdirs(monkeypatch, base):
    monkeypatch.setenv("CLOBJ_CACHE_DIR", "")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    if base is not None:
        monkeypatch.setenv("XDG_CACHE_HOME", base)
    assert Store().root == platformdirs.user_cache_dir("clobj", appauthor=False)


def test_the_command_shows_and_clears(folder, capsys, monkeypatch):
    def command(*words):
        return main(["cache", *words]), "".join(capsys.readouterr())

    (folder / "notes.txt").touch()
    assert command() == (0, f"Folder: {folder}\nState:  on\nHolds:  1 entry, 0.0 MB of 512 MB\n")
    assert command("clear") == (0, f"Removed 1 entry, 0.0 MB from {folder}\n")
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
    if not IS_WINDOWS:
        folder.chmod(0o755)
        assert "unused: " in command("show")[1]
    monkeypatch.setenv("CLOBJ_CACHE_DIR", str(folder / "notes.txt" / "below"))
    assert "notes.txt is not a folder" in command("show")[1]
    monkeypatch.setenv("CLOBJ_CACHE", "off")
    assert "State:  off" in command()[1]
    monkeypatch.setenv("CLOBJ_CACHE", "maybe")
    code, text = command()
    assert (code, text.startswith("clobj: CLOBJ_CACHE is 'maybe'")) == (1, True)
