"""Asks Windows which devices are in the machine now. A removed one's key stays in the registry."""

import ctypes
import sys
import uuid

DIGCF_PRESENT, SPDRP_DRIVER = 2, 9
LONGEST_KEY = 255


class DeviceInfo(ctypes.Structure):
    """SP_DEVINFO_DATA"""

    _fields_ = (
        ("size", ctypes.c_uint32),
        ("class_guid", ctypes.c_uint32 * 4),
        ("instance", ctypes.c_uint32),
        ("reserved", ctypes.c_void_p),
    )


def driver_keys(class_guid: str) -> list[str]:
    """For each device of that class, its driver's key below `Control\\Class`."""
    keys: list[str] = []
    if sys.platform == "win32":
        setup, guid = ctypes.WinDLL("setupapi"), uuid.UUID(class_guid).bytes_le
        setup.SetupDiGetClassDevsW.restype = ctypes.c_void_p
        # After a failure this is an invalid handle, which lists no device.
        devices = ctypes.c_void_p(setup.SetupDiGetClassDevsW(guid, None, None, DIGCF_PRESENT))
        device, index = ctypes.byref(DeviceInfo(ctypes.sizeof(DeviceInfo))), 0
        key = ctypes.create_unicode_buffer(LONGEST_KEY + 1)
        while setup.SetupDiEnumDeviceInfo(devices, index, device):
            if setup.SetupDiGetDeviceRegistryPropertyW(
                devices, device, SPDRP_DRIVER, None, key, ctypes.sizeof(key), None
            ):
                keys.append(key.value)
            index += 1
        setup.SetupDiDestroyDeviceInfoList(devices)
    return keys
