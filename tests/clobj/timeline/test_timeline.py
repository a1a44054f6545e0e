import json
import threading
import time
from itertools import pairwise

import numpy as np
import pytest

import clobj
from clobj._base.wrapper import unwrap
from clobj._timeline import recorder

from ...drivers import run
from ..kernels.test_graphs import STEP, stepped
from ..support import build, out_of_order_queue


@pytest.fixture(scope="module")
def step(context):
    return build(context, STEP).step_


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a timeline.json"


def spans_in(path, category):
    events = json.loads(path.read_text())["traceEvents"]
    return [event for event in events if event.get("cat") == category]


def test_calls_and_commands_share_one_clock(queue, step, path, capsys):
    host = np.arange(4096, dtype="u4")
    began = time.perf_counter()
    with clobj.timeline(path):
        a = clobj.array(queue, host)
        for _ in range(3):
            event = step(queue, 4096, a, 1, local_size=16)
            event.wait()
            time.sleep(0.02)
        queue.copy(a[:8], a[8:16])
    took = (time.perf_counter() - began) * 1e6
    commands, calls = spans_in(path, "device"), spans_in(path, "host")
    sizes = {"global_work_size": [4096], "local_work_size": [16]}
    assert [(each["name"], each["args"]) for each in commands] == [
        ("WriteBuffer", {"bytes": 16384}),
        *[("step_", sizes)] * 3,
        ("CopyBuffer", {"bytes": 32}),
    ]
    enqueues = [call for call in calls if call["name"].startswith("clEnqueue")]
    if unwrap(queue.context).quirks.status_waits:  # so a marker follows each launch
        enqueues = [call for call in enqueues if "Marker" not in call["name"]]
    for command, (own, following) in zip(commands[1:], pairwise(enqueues[1:]), strict=False):
        assert own["ts"] <= command["ts"] <= command["ts"] + command["dur"] < following["ts"]
    assert all(0 <= each["ts"] <= took for each in commands + calls)
    assert "clGetEventProfilingInfo" not in {call["name"] for call in calls}
    assert event.command_queue == queue

    lines = capsys.readouterr().err.splitlines()
    rows = {line.split()[0]: line.split()[1:] for line in lines[2:]}
    assert lines[0] == f"clobj: the timeline is in {path}"
    assert (rows["step_"][0], rows["WriteBuffer"][-1]) == ("3", "0.016")
    total_ms = sum(each["dur"] for each in commands[1:4]) / 1e3
    assert float(rows["step_"][1]) == pytest.approx(total_ms, abs=1e-3)


def test_every_row_is_named_and_no_two_spans_in_one_overlap(context, step, path):
    queue = out_of_order_queue(context)
    arrays = [clobj.zeros(queue, 4096, "u4") for _ in range(8)]
    with clobj.timeline(path, summary=False):
        for a in arrays * 40:
            step(queue, 4096, a, 1)
    events = json.loads(path.read_text())["traceEvents"]
    named = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert {"MainThread", "Queue 1"} <= set(named.values())
    assert len(spans_in(path, "device")) == 320
    rows = {row: [] for row in named}
    for event in events:
        if event["ph"] == "X":
            rows[event["pid"], event["tid"]].append(event)
    for row in rows.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-3 for a, b in pairwise(row))


def test_images_and_rectangles_count_their_bytes(queue, path):
    image, buffer = (
        clobj.Image(queue.context, (2, 3), "f4", channels=4),
        clobj.Buffer(queue.context, 96),
    )
    with clobj.timeline(path, summary=False):
        queue.fill(image, 1)
        queue.copy(buffer, image)
        queue.read_rect(buffer, bytearray(6), region=(2, 3), buffer_pitches=8)
    assert [each["args"]["bytes"] for each in spans_in(path, "device")] == [96, 96, 6]


@pytest.mark.parametrize("takes_the_handle", [False, True])
def test_order_holds_across_its_start_and_end(queue, step, path, takes_the_handle, capsys):
    a, gate = clobj.zeros(queue, 1, "u4"), clobj.UserEvent(queue.context)
    step(queue, 1, a, 1, wait_for=gate)
    with clobj.timeline(path):
        step(queue, 1, a, 2)
        if takes_the_handle:
            assert queue.int_ptr
        step(queue, 1, a, 3)
    step(queue, 1, a, 4)
    queue.flush()
    time.sleep(0.05)
    gate.complete()
    assert int(a) == stepped(0, [1, 2, 3, 4])
    assert "2 commands were still pending" in capsys.readouterr().err


def test_timelines_may_come_and_go_while_threads_launch(queue, step, path):
    arrays, stop, counts = [clobj.zeros(queue, 1, "u4") for _ in range(3)], threading.Event(), {}

    def launch(index):
        turns = 0
        while not stop.is_set() and turns < 3000:
            step(queue, 1, arrays[index], turns)
            turns += 1
        counts[index] = turns

    threads = [threading.Thread(target=launch, args=(index,)) for index in range(3)]
    for thread in threads:
        thread.start()
    for _ in range(10):
        with clobj.timeline(path, summary=False):
            time.sleep(0.002)
    stop.set()
    for thread in threads:
        thread.join()
    assert [int(a) for a in arrays] == [stepped(0, range(counts[index])) for index in range(3)]


def test_they_nest_and_show_a_graphs_launches(queue, step, path, tmp_path):
    a, graph = clobj.zeros(queue, 1, "u4"), clobj.Graph(queue)
    for number in range(3):
        step(graph, 1, a, number)
    graph.replay()
    with clobj.timeline(path, summary=False):
        graph.replay()
        with clobj.timeline(tmp_path / "inner.json", summary=False):
            graph.replay()
        graph.replay()
    assert [len(spans_in(each, "device")) for each in (path, tmp_path / "inner.json")] == [9, 3]
    assert int(a) == stepped(0, [0, 1, 2] * 4)


def test_it_is_written_after_an_exception_and_says_when_it_is_full(
    queue, path, capsys, monkeypatch
):
    monkeypatch.setattr(recorder, "MOST_SPANS", 5)

    def fail():
        with clobj.timeline(path):
            for _ in range(20):
                queue.marker()
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert len(spans_in(path, "host")) == 5
    assert "came after the trace was full" in capsys.readouterr().err


def test_a_bad_path_fails_before_the_work(tmp_path):
    for path, error in ((tmp_path / "absent" / "t.json", FileNotFoundError), (1, TypeError)):
        with pytest.raises(error), clobj.timeline(path):
            pytest.fail("the block ran")


def test_the_variable_records_a_whole_process(device, tmp_path):
    result = run("-m", "clobj", "demo", env={"CLOBJ_TIMELINE": tmp_path / "{pid}.json"})
    assert result.returncode == 0, result.stderr
    (path,) = tmp_path.iterdir()
    assert path.stem.isdecimal()
    assert "saxpy" in {span["name"] for span in spans_in(path, "device")}
    assert {"clGetPlatformIDs", "clBuildProgram"} <= {s["name"] for s in spans_in(path, "host")}
    assert "\nsaxpy " in result.stderr


@pytest.mark.parametrize(
    ("value", "cause"),
    [("1", "it is not a switch"), ("absent/t.json", "No such file or directory")],
)
def test_a_bad_value_is_reported_and_the_program_goes_on(tmp_path, value, cause):
    code = "import clobj; clobj.platforms(); print('went on')"
    result = run("-c", code, env={"CLOBJ_TIMELINE": value}, cwd=tmp_path)
    assert result.stdout == "went on\n"
    assert f"ignoring CLOBJ_TIMELINE={value!r}: {cause}; name a file" in result.stderr


@pytest.mark.parametrize("through_an_alias", [False, True])
def test_nothing_overtakes_a_command_on_a_twin(queue, step, path, through_an_alias):
    a, gate = clobj.zeros(queue, 1, "u4"), clobj.UserEvent(queue.context)
    with clobj.timeline(path, summary=False):
        event = step(queue, 1, a, 1, wait_for=gate)
        if through_an_alias and unwrap(queue.context).serial is None:
            step(alias := event.command_queue, 1, a, 2)
            alias.flush()
    if not through_an_alias or unwrap(queue.context).serial is not None:
        with clobj.timeline(path, summary=False):
            step(queue, 1, a, 2)
            queue.flush()
    time.sleep(0.05)
    gate.complete()
    assert int(a) == stepped(0, [1, 2])
