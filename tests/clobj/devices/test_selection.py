"""Finding devices, and setting up contexts and queues."""

import pytest

import clobj
import clraw as cl

from ...drivers import output_of, registering


def test_the_default_device_is_among_the_devices(device):
    assert device in clobj.devices()
    assert device.platform in clobj.platforms()
    assert device in clobj.devices("gpu") + clobj.devices(cl.CL_DEVICE_TYPE_CPU)
    assert "cl_khr_byte_addressable_store" in device.extensions
    assert device.name in repr(device)


def test_an_unknown_type_is_an_error():
    with pytest.raises(ValueError, match="gpu, accelerator, cpu"):
        clobj.devices("graphics")


def test_the_variable_picks_by_index_type_or_name(tmp_path):
    code = """
        import os, clobj
        assert [clobj.default_device()] == [d for d in clobj.devices() if "Ocl" not in d.name]
        for index, device in enumerate(clobj.devices()):
            for wish in (str(index), device.name.upper()[:8], device.platform.name.lower()):
                os.environ["CLOBJ_DEVICE"] = wish
                assert clobj.Queue().device == device
        os.environ["CLOBJ_DEVICE"] = "GPU"
        print(clobj.default_device().name)
    """
    assert output_of(code, env=registering(tmp_path, "oclgrind", "pocl")) == "Oclgrind Simulator"


@pytest.mark.parametrize("wish", ["99", "-1", "no such device"])
def test_a_wish_that_matches_nothing_lists_the_devices(device, monkeypatch, wish):
    monkeypatch.setenv("CLOBJ_DEVICE", wish)
    with pytest.raises(clobj.NoDeviceError, match="CLOBJ_DEVICE") as caught:
        clobj.Queue()
    assert device.name in str(caught.value)


def test_queues_without_a_context_share_one(device):
    first, second = clobj.Queue(), clobj.Queue(device=device)
    assert first.context is second.context
    assert first != second
    assert second.device is device


def test_a_context_keeps_what_it_was_given(device):
    context = clobj.Context([device])
    assert context.devices[0] is clobj.Context(device).devices[0] is device
    assert clobj.Queue(context).context is context


def test_wrong_set_ups_name_the_cure(device):
    with pytest.raises(TypeError, match="device=device"):
        clobj.Queue(device)
    with pytest.raises(ValueError, match="at least one"):
        clobj.Context([])
    with pytest.raises(TypeError, match="must be a Device"):
        clobj.Context("gpu")


def test_objects_of_two_platforms_do_not_mix(tmp_path):
    code = """
        import clobj, numpy as np, pytest
        one, other = clobj.devices()
        with pytest.raises(ValueError, match="different platforms"):
            clobj.Context([one, other])
        with pytest.raises(ValueError, match="not one of the devices"):
            clobj.Queue(clobj.Context(one), other)
        here, there = clobj.Queue(device=one), clobj.Queue(device=other)
        with pytest.raises(ValueError, match="another context"):
            here.marker(wait_for=there.marker())
        print(*(clobj.array(queue, [1, 2]).numpy() for queue in (here, there)))
    """
    assert output_of(code, env=registering(tmp_path, "embedded", "pocl")) == "[1 2] [1 2]"


def test_a_driver_that_fails_to_load_is_named_with_the_reason(tmp_path):
    env = registering(tmp_path)
    (tmp_path / "absent.icd").write_text("libabsent.so\n")
    (tmp_path / "damaged.icd").write_text(str(tmp_path / "absent.icd"))
    (tmp_path / "idle.icd").write_text("libm.so.6")
    code = """
        import clobj
        from clraw._runtime import library
        library.attempt_embedded = lambda: None
        try:
            clobj.Queue()
        except clobj.NoDeviceError as error:
            print(error)
    """
    message = output_of(code, env=env)
    assert "absent.icd: libabsent.so: cannot open shared object file" in message
    assert f"damaged.icd: {tmp_path / 'absent.icd'}: file too short" in message
    assert "idle.icd: libm.so.6 loads, but offers no device" in message
