"""`info()`, and the attributes that stand for it."""

import pickle

import pytest

import clobj
import clraw as cl
from clobj._base.errors import CAUSES
from clobj._base.queries import Attribute
from clobj._base.wrapper import unwrap
from clobj.generated.tokens import TOKENS
from clraw.generated import query_types

from ...drivers import cannot_run
from ..support import build, parts_of, where_supported
from ..test_lifetimes import MAKERS, SOURCE

SUBJECTS = MAKERS | {
    clobj.Platform: lambda queue: queue.device.platform,
    clobj.Device: lambda queue: queue.device,
}


def hinted(value, hint):
    """Whether a value is of the type that its attribute promises."""
    if hint.startswith("tuple["):
        return type(value) is tuple and all(hinted(item, hint[6:-6]) for item in value)
    return isinstance(value, eval(hint, {"cl": cl} | vars(clobj)))


@pytest.mark.parametrize("kind", SUBJECTS, ids=lambda kind: kind.__name__)
def test_every_attribute_has_its_type_or_says_what_it_needs(queue, kind):
    subject, answered = SUBJECTS[kind](queue), 0
    for base in kind.__mro__:
        for name, attribute in vars(base).items():
            if isinstance(attribute, Attribute) and getattr(kind, name) is attribute:
                try:
                    value = getattr(subject, name)
                except clobj.CLError as error:
                    refusal = str(error)
                else:
                    assert hinted(value, base.__annotations__[name][10:-1]), (name, value)
                    answered, refusal = answered + 1, "does not answer"
                assert "does not answer" in refusal or "profiling" in name or name == "size"
    assert answered >= 3


def test_every_token_of_an_objects_commands_is_known():
    known = {(entry[1], token) for table in TOKENS.values() for token, entry in table.items()}
    for command in {command for command, _ in known}:
        assert {(command, token) for token in getattr(query_types, command)} <= known


def test_every_device_query_is_answered_or_names_its_origin(device):
    for token, (name, _, _, origin) in TOKENS["Device"].items():
        try:
            message = f"{name} {origin} {device.info(token)!r}"
        except clobj.CLError as error:
            message = str(error)
        assert name in message
        assert origin in message


def test_values_print_their_names(queue):
    buffer = clobj.Buffer(queue.context, 4, cl.CL_MEM_READ_ONLY | cl.CL_MEM_HOST_NO_ACCESS)
    assert buffer.flags == cl.CL_MEM_READ_ONLY | cl.CL_MEM_HOST_NO_ACCESS
    assert f"{buffer.flags}" == "CL_MEM_READ_ONLY|CL_MEM_HOST_NO_ACCESS"
    assert repr(buffer.type) == "CL_MEM_OBJECT_BUFFER"
    assert str(queue.marker().command_type) == "CL_COMMAND_MARKER"
    assert pickle.loads(pickle.dumps(buffer.flags)) == buffer.flags
    assert queue.device.available is True
    if unwrap(queue.device).opencl_version >= (3, 0):
        assert str(queue.device.numeric_version)[:3] == queue.device.version.split()[1]


def test_handles_come_back_as_objects(queue):
    program, buffer = build(queue.context, SOURCE), clobj.Buffer(queue.context, 4)
    assert program.add.program == program
    assert program.devices == queue.context.info(cl.CL_CONTEXT_DEVICES) == (queue.device,)
    assert queue.marker().command_queue == queue
    assert buffer.sub_buffer(0, 1).associated_memobject == buffer
    assert buffer.associated_memobject is None


def test_queries_that_take_a_device_or_a_subject(queue):
    program = build(queue.context, SOURCE)
    assert program.info(cl.CL_PROGRAM_BUILD_STATUS, queue.device) == cl.CL_BUILD_SUCCESS
    assert program.add.work_group_size(queue.device) == program.add.work_group_size() >= 1
    assert program.add.info(cl.CL_KERNEL_ARG_NAME, subject=1) == "b"
    if not unwrap(queue.device).offers(cl.CL_DEVICE_MAX_NUM_SUB_GROUPS):
        cannot_run("the device has no sub-groups")
    assert program.add.info(cl.CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, subject=(64, 1)) >= 1


def test_a_program_that_is_not_built_has_no_binaries(queue):
    assert clobj.Program(queue.context, SOURCE).binaries == (b"",)


def test_wrong_queries(queue):
    with pytest.raises(ValueError, match="CL_DEVICE_NAME is a query of a Device"):
        queue.info(cl.CL_DEVICE_NAME)
    with pytest.raises(clobj.CLError, match="does not answer 0x7777"):
        queue.device.info(0x7777)
    with pytest.raises(AttributeError):
        queue.device.max_compute_units = 1


@pytest.mark.parametrize("code", [*CAUSES, -9999])
def test_an_error_names_command_code_and_cause_and_survives_pickling(code):
    error = pickle.loads(pickle.dumps(clobj.CLError(code, "clThing")))
    assert (error.code, error.command) == (code, "clThing")
    assert str(error).startswith(f"clThing failed with {cl.error_name(code)}: ")


UNITS = "kernel void k(global int *out) { out[get_global_id(0)] = 7; }"


def test_work_runs_on_a_sub_device(device):
    parts = parts_of(device)
    assert len(parts) == len(set(parts)) == device.max_compute_units
    for part in parts[:2]:
        assert part.parent is device
        assert part.max_compute_units == 1
        queue = clobj.Queue(clobj.Context(part))
        assert queue.device is queue.context.devices[0] is part
        assert queue.info(cl.CL_QUEUE_DEVICE) == part != device
        assert clobj.Context.from_int_ptr(queue.context.int_ptr).devices == (part,)
        part.release()
        out = clobj.zeros(queue, 4, "i4")
        build(queue.context, UNITS).k(queue, 4, out)
        assert out.numpy().tolist() == [7] * 4


def test_sub_devices_share_a_context(device):
    context = clobj.Context(parts_of(device)[:2])
    program = build(context, UNITS)
    assert list(program.build_logs) == list(context.devices)
    program = clobj.Program.from_binaries(context, program.binaries).build()
    for part in context.devices:
        out = clobj.zeros(clobj.Queue(context, part), 2, "i4")
        program.k(out.queue, 2, out)
        assert out.numpy().tolist() == [7, 7]


def test_splitting_by_counts_and_again(device):
    parts_of(device)
    (half,) = device.partition_by_counts([2])
    assert half.max_compute_units == 2
    quarters = where_supported(half.partition_equally, 1)
    assert [part.parent for part in quarters] == [half, half]
    assert clobj.Device.from_int_ptr(quarters[0].int_ptr).parent.parent == device


def test_splitting_by_affinity(device):
    assert all(part.parent is device for part in where_supported(device.partition_by_affinity))


def test_a_split_that_cannot_be_says_what_can(device):
    with pytest.raises(clobj.CLError, match="cannot be split .*; it supports"):
        device.partition_by_affinity("l4_cache")
    with pytest.raises(ValueError, match="numa"):
        device.partition_by_affinity("socket")
    for units in (0, device.max_compute_units + 1):
        with pytest.raises((ValueError, clobj.CLError), match="in all|supports no way"):
            device.partition_equally(units)
