"""Which drivers a loader is told of: by .icd files, by variables, or by Windows's registry."""

import codecs
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._base.text import decode
from .findings import Cure, making_readable, quoted, setting, sudo, unsetting, writing

VARIABLES = ("OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES")
LONGEST_ICD_FILE = 8192  # twice the longest path
VENDORS_KEY = r"SOFTWARE\Khronos\OpenCL\Vendors"
CLASSES_KEY = r"SYSTEM\CurrentControlSet\Control\Class"
# Display adapters, and software components.
DEVICE_CLASSES = (
    "{4d36e968-e325-11ce-bfc1-08002be10318}",
    "{5c4c3332-344d-483c-8739-259e934c9cc8}",
)


class Rules(NamedTuple):
    """Where one loader looks. The defaults cover what any of them does."""

    folder: Path = Path("/etc/OpenCL/vendors")
    variables: tuple[str, ...] = VARIABLES  # those that it reads
    # As ocl-icd is: OCL_ICD_VENDORS may name a file, and only line 1 counts.
    is_lenient: bool = True

    def value(self, variable: str) -> str:
        return os.environ.get(variable, "") if variable in self.variables else ""

    def redirection(self) -> str:
        """The variable that replaces `folder`, if one does."""
        return next(filter(self.value, VARIABLES[:2]), "")

    def active_folder(self) -> Path | None:
        """None if a single driver is chosen instead."""
        if not (variable := self.redirection()):
            return self.folder
        value = self.value(variable)
        may_be_file = self.is_lenient and variable == "OCL_ICD_VENDORS"
        is_file = value.endswith(".icd") or ".so" in Path(value).name
        return None if may_be_file and is_file and not is_folder(Path(value)) else Path(value)


class Entry(NamedTuple):
    origin: str
    library: str  # what was meant, even if a fault keeps the loader from reading that
    removal: str  # the command that takes it off the loader's list
    file: Path | None = None
    fault: str = ""
    repair: Cure | None = None


def is_folder(path: Path) -> bool:
    with suppress(OSError):
        return path.is_dir()
    return False


def icd_files(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(file for file in folder.iterdir() if file.name.endswith(".icd"))
    return []


def flaw_in(content: bytes, library: str, is_lenient: bool) -> str:
    """Loaders pass the bytes to dlopen as they are, less one line feed."""
    read = content.partition(b"\n")[0] if is_lenient else content.removesuffix(b"\n")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in read:
        return "it is in UTF-16, which the loader cannot read"
    if content.startswith(codecs.BOM_UTF8):
        return "it starts with a byte-order mark, which the loader takes as part of the name"
    if b"\r" in read:
        return "it has Windows line ends (CRLF), and the loader takes the CR as part of the name"
    if read != os.fsencode(library):
        return "it holds spaces, quotes or lines besides the library's name"
    return ""


def read_icd(file: Path, rules: Rules) -> Entry:
    removal = f"{sudo(file.parent)}mv {quoted(file)} {quoted(f'{file}.off')}"
    entry = Entry(str(file), "", removal, file)
    try:
        if not file.is_file():
            if not file.exists() and not file.is_symlink():
                cure = Cure("use the registered drivers", unsetting("OCL_ICD_VENDORS"))
                return entry._replace(fault="there is no such file", repair=cure)
            return entry._replace(
                fault="it is not a file" if file.exists() else "it is a dead link"
            )
        with file.open("rb") as stream:
            content = stream.read(LONGEST_ICD_FILE)
    except OSError as error:
        cure = making_readable(file)
        return entry._replace(fault=f"it cannot be read: {error.strerror}", repair=cure)
    if content.startswith(b"\x7fELF") or len(content) == LONGEST_ICD_FILE:
        return entry._replace(fault="it must be one line of text, the name of a driver's library")
    text = (
        decode(content) if b"\0" in content else os.fsdecode(content.removeprefix(codecs.BOM_UTF8))
    )
    names = [line.strip(" \t\"'\0") for line in text.splitlines()]
    library = next((name for name in names if name and not name.startswith("#")), "")
    if not library or "\0" in library:
        return entry._replace(fault="it is empty" if not library else "it is not text")
    fault = flaw_in(content, library, rules.is_lenient)
    repair = Cure("write it again", writing(library, file)) if fault else None
    return entry._replace(library=library, fault=fault, repair=repair)


def in_variable(rules: Rules) -> Iterator[Entry]:
    name = "OCL_ICD_FILENAMES"
    libraries = [library for library in rules.value(name).split(os.pathsep) if library]
    for library in libraries:
        rest = os.pathsep.join(other for other in libraries if other != library)
        yield Entry(f"${name}", library, setting(name, rest) if rest else unsetting(name))


def in_files(rules: Rules) -> Iterator[Entry]:
    choice = rules.value("OCL_ICD_VENDORS")
    if (folder := rules.active_folder()) is not None:
        yield from (read_icd(file, rules) for file in icd_files(folder))
    elif choice.endswith(".icd"):
        usual = Path(rules.value("OPENCL_VENDOR_PATH") or rules.folder, choice)
        is_usual = "/" not in choice and os.access(usual, os.F_OK)
        yield read_icd(usual if is_usual else Path(choice), rules)
    else:
        yield Entry("$OCL_ICD_VENDORS", choice, unsetting("OCL_ICD_VENDORS"))


def in_registry() -> list[Entry]:
    """The two places that cl_khr_icd names. Windows redirects the first for a 32-bit process."""
    entries: list[Entry] = []
    if sys.platform == "win32":
        import winreg

        from .present_devices import driver_keys  # slow to import

        is_64_bit = sys.maxsize > 2**32
        view = "" if is_64_bit else " /reg:32"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, VENDORS_KEY) as key:
            for index in range(winreg.QueryInfoKey(key)[1]):
                library, data, kind = winreg.EnumValue(key, index)
                change = rf'reg add HKLM\{VENDORS_KEY} /v "{library}" /t REG_DWORD /f{view} /d'
                entry = Entry(rf"HKLM\{VENDORS_KEY}", library, f"{change} 1")
                if (kind, data) != (winreg.REG_DWORD, 0):
                    cure = Cure("turn it on, as an administrator", f"{change} 0")
                    entry = entry._replace(fault=f"{library} is turned off", repair=cure)
                entries.append(entry)
        is_guest = not is_64_bit and "PROCESSOR_ARCHITEW6432" in os.environ
        value = "OpenCLDriverNameWoW" if is_guest else "OpenCLDriverName"
        for own_key in (each for guid in DEVICE_CLASSES for each in driver_keys(guid)):
            path = rf"{CLASSES_KEY}\{own_key}"
            with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
                named = winreg.QueryValueEx(key, value)[0]
                for library in named if isinstance(named, list) else [named]:
                    entries.append(Entry(rf"HKLM\{path}", str(library), ""))
    return entries


def registered(rules: Rules) -> list[Entry]:
    if sys.platform == "darwin":  # Apple's framework holds its own drivers, and takes no others
        return []
    return [*in_variable(rules), *(in_registry() if sys.platform == "win32" else in_files(rules))]
