"""What all the subcommands share: help, the version and exit codes."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from clobj import __version__
from clobj._cli import main

from ...drivers import CTRL_C, IS_WINDOWS, ROOT, not_on_windows, output_of, run, selecting
from ..broken_drivers import IN_CONSTRUCTOR, broken, clobj, only


def start(*arguments, env, **options):
    merged = {name: value for name, value in (os.environ | env).items() if value is not None}
    command = [sys.executable, "-m", "clobj", *map(str, arguments)]
    return subprocess.Popen(command, env=merged, cwd=ROOT, stderr=subprocess.PIPE, **options)


def exit_code(*words):
    with pytest.raises(SystemExit) as ending:
        main(words)
    return ending.value.code


def test_importing_clobj_imports_no_part_of_the_command_line():
    modules = output_of("import sys, clobj; print(*sys.modules)").split()
    parts = ("_cli", "_doctor", "_saxpy", "_child", "_inventory", "_compiler_messages")
    assert [name for name in modules if name.startswith(tuple(f"clobj.{p}" for p in parts))] == []
    assert "argparse" not in modules


def test_the_version_is_the_projects(capsys):
    assert exit_code("--version") == 0
    assert capsys.readouterr().out == f"clobj {__version__}\n"


@pytest.mark.parametrize("command", ["info", "doctor", "build", "demo"])
def test_each_subcommand_has_help(capsys, command):
    assert exit_code("--help") == 0
    assert f"\n    {command} " in capsys.readouterr().out
    assert exit_code(command, "--help") == 0
    assert capsys.readouterr().out.startswith(f"usage: clobj {command} ")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "required: COMMAND"),
        ("inf", "invalid choice"),
        ("info -x", "unrecognized arguments: -x"),
        ("build", "required: FILE.cl"),
        ("build a.cl --jion", "unrecognized arguments: --jion"),
        ("build a.cl -D 1x", "cannot be the name of a macro"),
        *((f"doctor --timeout {bad}", "number of seconds") for bad in ("0", "nan", "inf", "1s")),
    ],
)
def test_wrong_usage_exits_with_2(capsys, words, cause):
    assert exit_code(*words.split()) == 2
    assert cause in capsys.readouterr().err


def test_a_device_that_does_not_exist_lists_those_that_do():
    result = clobj("demo", "--device", "abacus", env=selecting("oclgrind"))
    assert result.returncode == 1
    assert "no device matches --device='abacus'" in result.stderr
    assert "0: Oclgrind Simulator" in result.stderr


@pytest.mark.parametrize("word", ["--help", "info", "doctor"])
def test_a_closed_pipe_ends_it_quietly(word):
    reader, writer = os.pipe()
    os.close(reader)
    with start(word, env={"PYTHONUNBUFFERED": None}, stdout=writer) as child:
        os.close(writer)
        assert (child.stderr.read(), child.wait()) == (b"", 141)


@not_on_windows("Windows has no /dev/full")
def test_output_that_cannot_be_written_is_a_failure():
    with (
        Path("/dev/full").open("w") as full,
        start("info", env=selecting("oclgrind"), stdout=full) as child,
    ):
        assert (child.stderr.read(), child.wait()) == (
            b"clobj: [Errno 28] No space left on device\n",
            1,
        )


@not_on_windows("the broken drivers are written for Linux")
@pytest.mark.parametrize(
    ("words", "place"),
    [
        (["doctor"], IN_CONSTRUCTOR),
        (["build", os.devnull], "clBuildProgram"),
        (["demo"], "clBuildProgram"),
    ],
    ids=["doctor", "build", "demo"],
)
def test_ctrl_c_ends_it_while_a_driver_hangs(tmp_path, words, place):
    os.mkfifo(pipe := tmp_path / "pipe")
    tell = f'FILE *f = fopen("{pipe}", "w"); fprintf(f, "%d", getpid()); fclose(f)'
    broken(tmp_path, "stuck", place, f"{tell}; for (;;) pause()")

    def as_in_a_terminal():  # a background job ignores the signal
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options = {"stdout": subprocess.DEVNULL, "preexec_fn": as_in_a_terminal}
    with start(*words, env=only(tmp_path), **options) as child:
        try:
            stuck = pipe.read_text()
            child.send_signal(signal.SIGINT)
            assert (child.wait(60), child.stderr.read()) == (-signal.SIGINT, b"")
        finally:
            child.kill()
    assert not Path("/proc", stuck).exists()


@pytest.mark.parametrize(
    ("word", "hang"),
    [
        ("demo", "clraw.clBuildProgram = lambda *_: (ctrl_c(), threading.Event().wait())"),
        ("doctor", "child.BOOT = DEAF; threading.Timer(3, ctrl_c).start()"),
    ],
    ids=["demo", "doctor"],
)
def test_ctrl_c_ends_it_while_a_build_or_a_child_never_ends(device, word, hang):
    code = f"""
        import threading, clraw, clobj._cli
        from clobj._doctor import child
        DEAF = "import signal, time; signal.signal(2, signal.SIG_IGN); time.sleep(999)"
        {hang}
        sys.exit(clobj._cli.main([{word!r}]))
    """
    source = textwrap.dedent(CTRL_C) + textwrap.dedent(code)
    result = run("-c", source, env={"CLOBJ_CACHE": 0}, timeout=60, own_console=True)
    assert (result.returncode, result.stderr) == (130 if IS_WINDOWS else -signal.SIGINT, "")
