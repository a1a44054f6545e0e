"""`clobj doctor` on Windows: its loader, and the registry."""

import _ctypes
import os
import shutil
from pathlib import Path

import pytest

from clobj._doctor.loader import find_loader
from clobj._installation import present_devices, registration

from ...drivers import CHOOSERS, library_of, only_on_windows
from .test_doctor import about, doctor

pytestmark = only_on_windows
DISPLAYS = registration.DEVICE_CLASSES[0]


@pytest.fixture
def put(monkeypatch):
    """Sets a value in a scratch key of the user's, which stands in for the machine's registry."""
    import winreg

    def set_value(path, name, value):
        with winreg.CreateKey(root, path) as key:
            kind = winreg.REG_SZ if isinstance(value, str) else winreg.REG_DWORD
            winreg.SetValueEx(key, name, 0, kind, value)

    def delete(parent, name):
        with winreg.OpenKey(parent, name) as key:
            while winreg.QueryInfoKey(key)[0]:
                delete(key, winreg.EnumKey(key, 0))
        winreg.DeleteKey(parent, name)

    scratch = rf"Software\clobj-test-{os.getpid()}"
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, scratch) as root:
        monkeypatch.setattr(winreg, "HKEY_LOCAL_MACHINE", root)
        yield set_value
    delete(winreg.HKEY_CURRENT_USER, scratch)


def test_the_key_of_a_removed_gpu_registers_nothing(put, monkeypatch):
    put(rf"{registration.CLASSES_KEY}\{DISPLAYS}\9998", "OpenCLDriverName", "removed.dll")
    put(rf"{registration.CLASSES_KEY}\{DISPLAYS}\9999", "OpenCLDriverName", "present.dll")
    assert registration.in_registry() == []
    present = {DISPLAYS: [rf"{DISPLAYS}\9999"]}
    monkeypatch.setattr(present_devices, "driver_keys", lambda guid: present.get(guid, []))
    assert [entry.library for entry in registration.in_registry()] == ["present.dll"]


def test_the_devices_that_are_present_have_keys():
    import winreg

    keyboards = "{4d36e96b-e325-11ce-bfc1-08002be10318}"
    hid = "{745a17a0-74d3-11d0-b6fe-00a0c90f57da}"
    system = "{4d36e97d-e325-11ce-bfc1-08002be10318}"
    keys = [
        key
        for guid in (DISPLAYS, keyboards, hid, system)
        for key in present_devices.driver_keys(guid)
    ]
    assert keys
    for key in keys:
        winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, rf"{registration.CLASSES_KEY}\{key}").Close()


def test_a_driver_that_is_turned_off_has_a_cure(put):
    put(registration.VENDORS_KEY, "on.dll", 0)
    put(registration.VENDORS_KEY, "off.dll", 1)
    entries = {entry.library: entry for entry in registration.in_registry()}
    assert (entries["on.dll"].fault, entries["off.dll"].fault) == ("", "off.dll is turned off")
    assert entries["off.dll"].repair.command.endswith('/v "off.dll" /t REG_DWORD /f /d 0')


def test_a_loader_in_the_working_directory_is_not_tried(tmp_path, monkeypatch):
    shutil.copy(_ctypes.__file__, tmp_path / "OpenCL.dll")  # any DLL that is no loader
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CLRAW_LIBRARY", raising=False)
    monkeypatch.setenv("PATH", f".;{Path(library_of('embedded')).parent}")
    loader, (finding,) = find_loader(60)
    assert finding.level == "ok"
    assert Path(loader.name).is_absolute()
    assert Path(loader.name).parent != tmp_path


def test_an_extra_that_works_is_not_advised():
    library_of("embedded")
    findings = doctor(env=dict.fromkeys(CHOOSERS), embedded=True)
    assert about(findings, "the cpu extra: ").endswith("builds and runs a kernel")
    assert [finding for finding in findings if "[cpu]" in finding] == []
