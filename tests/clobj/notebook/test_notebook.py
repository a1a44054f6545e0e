"""`%load_ext clobj`, in a real IPython shell."""

import re
import sys
import warnings
from html import unescape

import numpy as np
import pytest

import clobj
import clobj.numpy as xp

from ...drivers import cannot_run, output_of
from ..support import is_platform, recording

ipython = pytest.importorskip(
    "IPython.core.interactiveshell", reason="needs IPython, from the dev extra"
)

FILL = "kernel void fill(global int *a) { a[0] = VALUE; }"


@pytest.fixture(scope="module")
def running(device, tmp_path_factory):
    from traitlets.config import Config

    config = Config(
        {"HistoryManager": {"enabled": False}, "InteractiveShell": {"colors": "nocolor"}}
    )
    main, folder = sys.modules["__main__"], str(tmp_path_factory.mktemp("ipython"))
    with warnings.catch_warnings(action="ignore"):
        shell = ipython.InteractiveShell.instance(config=config, ipython_dir=folder)
    shell.run_cell("%load_ext clobj").raise_error()
    yield shell
    shell.reset()
    shell.clear_instance()
    sys.modules["__main__"] = main


@pytest.fixture
def shell(running, queue):
    running.reset()
    running.push({"queue": queue, "a": clobj.zeros(queue, 1, "i4")})
    return running


def run(shell, *lines):
    return shell.run_cell("\n".join(lines), store_history=True)


def value_of(shell, *lines):
    result = run(shell, *lines)
    result.raise_error()
    return result.result


def shown(shell, thing):
    """Its text, and its HTML."""
    data, _ = shell.display_formatter.format(thing)
    return data["text/plain"], data.get("text/html")


def cells_of(html):
    rows = re.findall(r"<tr>(.*?)</tr>", html)
    return [[unescape(cell) for cell in re.findall(r"<t[hd]>(.*?)</t[hd]>", row)] for row in rows]


def test_importing_clobj_imports_neither_the_extension_nor_ipython():
    code = (
        "import sys, clobj; print([n for n in sys.modules if 'IPython' in n or '_notebook' in n])"
    )
    assert output_of(code) == "[]"
    with pytest.raises(TypeError, match="running IPython shell"):
        clobj.load_ipython_extension(None)


def test_a_cell_defines_its_kernels_and_running_it_again_replaces_them(shell):
    more = "kernel void mix(global int *a) { a[0] += 10; }"  # PoCL renames this
    for value in (3, 4):
        shell.push({"value": value})
        value_of(shell, "%%opencl -D VALUE={value}", FILL, more)
        assert value_of(shell, "fill(queue, 1, a); mix(queue, 1, a); int(a[0])") == value + 10


def test_options_keep_their_quotes_and_headers_are_found_beside_the_notebook(
    shell, tmp_path, monkeypatch
):
    (folder := tmp_path / "my notes").mkdir()
    (folder / "five.h").write_text("#define FIVE 5\n")
    monkeypatch.chdir(folder)
    value_of(shell, '%%opencl -D "VALUE=FIVE + 1" --program p', '#include "five.h"', FILL)
    assert value_of(shell, "p.fill(queue, 1, a); int(a[0])") == 6


def test_the_context_is_that_of_a_variable(shell, queue):
    own = clobj.Queue(clobj.Context(queue.device))
    for variable, context in [(own, own.context), (own.context,) * 2, (own.device, queue.context)]:
        shell.push({"where": variable})
        value_of(shell, "%%opencl --context=where -DVALUE=1", FILL)
        assert shell.user_ns["fill"].context == context


def test_an_error_points_into_the_cell_with_no_traceback_and_loses_nothing(shell, capsys):
    value_of(shell, "%%opencl -DVALUE=1", FILL)
    before = shell.user_ns["fill"]
    result = run(
        shell, "%%opencl", "", "kernel void fill(global int *a) {", "    a[0] = oops;", "}"
    )
    screen = capsys.readouterr().out
    assert isinstance(result.error_in_exec, clobj.BuildError)
    assert f"In[{result.execution_count}]:4:12:" in screen
    assert "a[0] = oops;" in screen
    assert "Traceback" not in screen
    assert shell.user_ns["fill"] is before


def test_a_warning_points_into_the_cell(shell, device):
    if is_platform(device, "rusticl"):
        cannot_run("a build that succeeds has no log")
    with pytest.warns(clobj.BuildWarning, match="look here") as caught:
        result = run(shell, "%%opencl -DVALUE=2", "#warning look here", FILL)
    name = f"In[{result.execution_count}]"
    assert (caught[0].filename, f"{name}:2:" in str(caught[0].message)) == (name, True)


def test_a_kernel_with_a_keywords_name_is_reached_through_the_program(shell):
    source = "kernel void pass(global int *a) { a[0] = 9; }"
    with pytest.warns(UserWarning, match=r'--program p` and use p\["pass"\]'):
        run(shell, "%%opencl", source)
    value_of(shell, "%%opencl --program p", source)
    assert value_of(shell, "p['pass'](queue, 1, a); int(a[0])") == 9


@pytest.mark.parametrize(
    ("line", "error", "text"),
    [
        ("--contxt queue", ValueError, "no option --contxt"),
        ("--context", ValueError, "takes the name of a variable"),
        ("--context absent", NameError, "no variable has that name"),
        ("--context a", TypeError, "a must be a Context, a Queue or a Device"),
        ("--program fill -DVALUE=1", ValueError, "a kernel's name too"),
        ("queue", clobj.BuildError, "not a build option"),
    ],
)
def test_a_wrong_option_is_named(shell, line, error, text):
    with pytest.raises(error, match=text):
        shell.run_cell_magic("opencl", line, FILL)
    assert "fill" not in shell.user_ns


def test_a_device_shows_what_it_has(shell, device):
    text, html = shown(shell, device)
    facts = dict(cells_of(html))
    assert facts["Platform"] == device.platform.name
    assert facts["Work-group"] == f"at most {device.max_work_group_size} work-items"
    assert ("float64" in facts["Features"]) == ("cl_khr_fp64" in device.extensions)
    assert all(name in html for name in device.extensions)
    assert text.splitlines()[0] == device.name
    assert all(value in text for value in facts.values())
    with clobj.Device.from_int_ptr(device.int_ptr) as released:
        pass
    assert shown(shell, released) == ("<clobj.Device released>", None)


def test_a_large_array_shows_its_corners_and_moves_little_more(shell, queue):
    host = np.arange(200 * 300, dtype=np.int32).reshape(200, 300)
    array = clobj.array(queue, host)
    with recording(queue.context, "clEnqueueReadBuffer") as calls:
        text, html = shown(shell, array)
    assert 0 < sum(int(arguments[4]) for _, arguments in calls) < 1024
    assert text == f"{array!r}\n{host}"
    heading, *rows = cells_of(html)
    columns = [*range(6), *range(294, 300)]
    assert heading == ["", *map(str, columns[:6]), "\u2026", *map(str, columns[6:])]
    assert rows[6] == ["\u2026"] * 14
    assert rows[-1][:7] + rows[-1][8:] == ["199", *map(str, host[199, columns])]
    assert "(200, 300) int32, 234.4 KiB" in html


@pytest.mark.parametrize(
    "host",
    [np.float32(1.5), np.zeros((0, 3)), np.ones((2, 2, 2), bool), np.array([1j, 2], "c8")],
    ids=["0-d", "empty", "3-d", "complex"],
)
def test_an_ndarray_keeps_numpys_text(shell, queue, host):
    host = np.asarray(host, "f4" if host.dtype == "f8" else None)
    text, html = shown(shell, xp.asarray(host, device=queue))
    assert text == repr(host)
    if host.ndim == 1:
        assert cells_of(html) == [["", "0", "1"], ["", "0.+1.j", "2.+0.j"]]
    else:
        assert f"<pre>{host}</pre>" in html


def test_users_text_stays_text(shell, queue):
    host = np.array([(b"<b>", 1)] * 2000, [("<i>", "S4"), ("n", "i4")])
    text, html = shown(shell, clobj.array(queue, host))
    assert cells_of(html)[1][1] == "(b'<b>', 1)"
    assert "<i>" not in html
    assert html.count("<b>") == 1
    assert text.endswith(str(host))


def test_showing_an_array_neither_waits_for_a_user_event_nor_raises(shell, queue):
    array, gate = clobj.zeros(queue, 3, "i4"), clobj.UserEvent(queue.context)
    queue.fill(array, 1, wait_for=gate)
    assert all("waits for a user event" in each for each in shown(shell, array))
    assert all("waits for a user event" in each for each in shown(shell, xp.asarray(array)))
    gate.complete()
    assert shown(shell, array)[0].endswith("[1 1 1]")
    array.release()
    assert all("has been released" in each for each in shown(shell, array))
