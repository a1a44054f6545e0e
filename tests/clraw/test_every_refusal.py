"""Each `refuse(...)` in the generated code refuses one call, and lets its neighbour through.

A neighbour differs in one argument. The rules' own cases are in test_rules.py, and the codes of the
checks that commands share are in test_validation.py: this shows that no check is missed or dead.
"""

import ast
import copy
import functools
import sys
from pathlib import Path

import numpy as np
import pytest

import clraw as cl
from clraw._runtime import library
from clraw._runtime.dispatch import Missing
from clraw.generated import query_types

from .standin import BUFFER_ADDRESS, COMMANDS, StandIn, parameters, valid_call
from .test_rules import CASES

GENERATED = Path(cl.__file__).parent / "generated"
STRIDED = np.zeros(8192, np.uint8)[::2]


class Lacking(StandIn):
    def __init__(self, command):
        super().__init__()
        self.command = command

    def find(self, command, entry):
        if command != self.command:
            return super().find(command, entry)
        raise Missing("it is not there")


@functools.cache
def sites():
    """For each command, the source of each of its refusals, by its file and first line."""
    found = {}
    for path in GENERATED.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        for statement in ast.parse(text).body if "refuse(" in text else ():
            for node in ast.walk(statement):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "refuse":
                    own = found.setdefault(statement.name, {})
                    own[str(path), node.lineno] = ast.unparse(node)
    return found


def site_of(driver, command, arguments):
    """Where the call is refused; "driver" if it gets there, and None if it raises."""
    reached = []

    def watch(frame, event, argument):
        if event == "call" and frame.f_code.co_name == "refuse":
            reached.append((frame.f_back.f_code.co_filename, frame.f_back.f_lineno))

    fresh = {name: copy.copy(v) if isinstance(v, list) else v for name, v in arguments.items()}
    driver.called.clear()
    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        getattr(cl, command)(**fresh)
    except (TypeError, OverflowError):
        return None
    finally:
        sys.setprofile(before)
    assert (command in driver.called) != bool(reached) or command == "clGetProgramInfo"
    return reached[0] if reached else "driver"


def spoilings(value, hint):
    """Values that are each wrong, for some parameter, in a way that several commands check."""
    yield 0 if hint == "Integer" else None
    if isinstance(value, list) and value:
        yield from (value[:-1], [*value[:-1], None], [*value[:-1], STRIDED], [*value[:-1], "a\0b"])
    if hint.startswith("Properties"):
        yield [7, 1]
    if hint.startswith("str"):
        yield "a\0b"
    if "Memory" in hint or "Value" in hint:
        yield from (STRIDED, b"x")
    if isinstance(value, cl.cl_mem):
        yield cl.cl_mem(BUFFER_ADDRESS)
    if hint == "object":
        yield "user data"


def changes(command, call):
    for name, parameter in parameters(command).items():
        for value in spoilings(call[name], parameter.annotation):
            yield {name: value}
    # A rule's case also serves the other commands that have its parameters.
    for _, _, name, bad, _, _ in CASES:
        if name in call:
            yield {name: bad}


def starting_points(command):
    valid = valid_call(command)
    yield valid
    for _, _, name, _, good, others in CASES:
        if {name, *others} <= valid.keys():
            yield valid | others | {name: good}
    for name, parameter in parameters(command).items():
        if name != "errcode_ret":
            yield valid | {name: 0 if parameter.annotation == "Integer" else None}
    if "param_value_size_ret" in valid:  # whose rule needs a token with a result of fixed size
        for token in getattr(query_types, command, ()):
            yield valid | {"param_name": token, "param_value": cl.Ref(), "param_value_size": 4096}


def test_every_command_has_refusals_to_look_for():
    assert sorted(sites()) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_every_refusal_fires_beside_a_call_that_it_lets_through(driver, monkeypatch, command):
    unseen = dict(sites()[command])

    with monkeypatch.context() as patch:
        patch.setattr(library, "_chosen", Lacking(command))
        del unseen[site_of(driver, command, valid_call(command))]

    for call in starting_points(command):
        if site_of(driver, command, call) == "driver":
            for change in changes(command, call):
                unseen.pop(site_of(driver, command, call | change), None)
            if not unseen:
                return
    pytest.fail("no pair of calls shows:\n" + "\n".join(unseen.values()), pytrace=False)
