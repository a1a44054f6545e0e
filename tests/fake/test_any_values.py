"""Whatever Python values a command is given, the driver stays inside the memory that was passed.

For a longer search: CLRAW_TEST_EXAMPLES=100 CLRAW_TEST_SEED=1 pytest tests/fake/test_any_values.py
"""

import collections
import os

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from ..drivers import IS_WINDOWS, cannot_run
from .child import Child, Crash
from .comparison import MEMORY
from .recipes import ODD_SOURCES, Recipe, attempt_each, overrun
from .test_commands import COMMANDS, STOP_AT_THE_LOADER
from .uses import uses_of
from .values import ANYTHING, near

EXAMPLES = int(os.environ.get("CLRAW_TEST_EXAMPLES", "2"))  # for each parameter of a command
SEED = int(os.environ.get("CLRAW_TEST_SEED", "0"))


def search(api, child, command):
    """Try calls that differ from a valid one in a few arguments, and count how they end."""
    uses, outcomes = uses_of(api, command), collections.Counter()
    parameters = api.commands[command].parameters
    nearby = [
        st.tuples(st.just(each.name), near(api, command, each, uses[each.name]))
        for each in parameters
    ]

    @seed(f"{SEED} {command}")
    @settings(
        max_examples=max(EXAMPLES * len(uses), 10),
        database=None,
        deadline=None,
        phases=[Phase.generate],  # to shrink a crash would start a child for each step
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.lists(st.one_of(nearby), min_size=1, max_size=4).map(dict),
        st.tuples(st.sampled_from(list(uses)), ANYTHING),
        st.booleans(),
    )
    def holds(changes, wild, recount):
        # Alone as well as together, since a change that is refused hides the others.
        calls = [changes] * (len(changes) > 1) + [dict([each]) for each in (*changes.items(), wild)]
        outcomes.update(child(attempt_each, command, calls, recount))

    holds()
    return outcomes


def test_any_values_give_a_code_or_a_type_error_and_no_overrun(api, loaded, opened):
    total, arrived_at = collections.Counter(), []
    commands = [command for command in COMMANDS if api.commands[command].parameters]
    for command in commands:
        outcomes = search(api, opened if command in STOP_AT_THE_LOADER else loaded, command)
        arrived_at += [command] * bool(outcomes["arrived"])
        total += outcomes
    print(f"{dict(total)}; {len(arrived_at)} of {len(commands)} commands arrived")
    # Not all: what a seed draws changes with the version of Hypothesis.
    assert len(arrived_at) > 0.95 * len(commands)
    assert total["arrived"] > total.total() / 3
    assert min(total["refused"], total["raised"]) > total.total() / 20


def test_every_odd_value_in_every_kind_of_parameter(api, loaded):
    examples = {}
    for command in COMMANDS:
        uses = uses_of(api, command)
        for each in api.commands[command].parameters * (command not in STOP_AT_THE_LOADER):
            use = uses[each.name]
            shape = (use.kind, api.limits(each.type), use.extent.isdigit() and use.extent)
            examples.setdefault(use if use.kind in MEMORY else shape, (command, each.name))
    recipes = [Recipe(form, source) for source in ODD_SOURCES for form in ("{}", "[{0}, {0}]")]
    for command, name in examples.values():
        outcomes = loaded(attempt_each, command, [{name: recipe} for recipe in recipes], True)
        assert len(outcomes) == len(recipes)


@pytest.mark.parametrize("kind", ["page", "heap", "read-only"])
def test_one_byte_of_overrun_would_be_seen(variables, kind):
    if kind == "heap" and IS_WINDOWS:
        cannot_run("there the fake driver has no AddressSanitizer")
    with pytest.raises(Crash, match="heap-buffer-overflow|Segmentation fault|access violation"):
        Child(variables)(overrun, kind)
