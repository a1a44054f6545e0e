"""cl.xml's declarations, kept as the C text that they are."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

# The types of other APIs, from those APIs' own documents.
FOREIGN = {
    "UINT": "unsigned int",
    "D3DFORMAT": "unsigned int",
    "DXGI_FORMAT": "unsigned int",
    "VASurfaceID": "unsigned int",
    "HANDLE": "void*",
}
VA_IMAGE_FORMAT = [
    *(f"uint32_t {name}" for name in ("fourcc", "byte_order", "bits_per_pixel", "depth")),
    *(f"uint32_t {colour}_mask" for colour in ("red", "green", "blue", "alpha")),
    "uint32_t va_reserved[4]",
]
SIZED = {"int": "int32_t", "unsigned int": "uint32_t", "size_t": "uint64_t", "intptr_t": "int64_t"}


class Parameter(NamedTuple):
    text: str
    name: str
    type: str  # with no `const` and no stars
    stars: int
    callback: tuple["Parameter", ...] = ()


class Prototype(NamedTuple):
    name: str
    result: Parameter
    parameters: tuple[Parameter, ...]

    @property
    def names(self):
        return [parameter.name for parameter in self.parameters]


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def parameter_from(text):
    if pointer := re.fullmatch(r"void \(CL_CALLBACK ?\* ?(\w+) ?\) ?\((.*)\)", text):
        parts = [part.strip() for part in pointer[2].split(",")]
        inner = [parameter_from(part + " block" * part.endswith("*")) for part in parts]
        return Parameter(text, pointer[1], "void", 1, tuple(inner))
    *words, name = re.findall(r"\w+", re.sub(r"\bconst\b|\[\w*\]", "", text))
    return Parameter(text, name, " ".join(words), text.count("*") + text.count("[]"))


class Api:
    def __init__(self, path):
        root = ElementTree.parse(path).getroot()
        self.enums = {
            enum.get("name"): enum.get("value") or f"(1ULL << {enum.get('bitpos')})"
            for enum in root.iterfind("enums/enum")
        }
        self.revisions = {
            extension.get("name"): extension.get("revision", "0.0.0")
            for extension in root.iterfind("extensions/extension")
        }
        self.core = [command.get("name") for command in root.iterfind("feature/require/command")]
        self.typedefs = dict(FOREIGN)
        self.structs = {"VAImageFormat": VA_IMAGE_FORMAT}
        for element in root.iterfind("types/type"):
            self.read_type(element)
        self.commands = {}
        for command in root.iterfind("commands/command"):
            result = parameter_from(text_of(command.find("proto")))
            texts = [text_of(parameter) for parameter in command.iterfind("param")]
            parameters = tuple(parameter_from(text) for text in texts if text != "void")
            self.commands[result.name] = Prototype(result.name, result, parameters)

    def read_type(self, element):
        name, text = element.get("name"), text_of(element)
        if element.get("category") == "struct":
            self.structs[name] = [text_of(member) for member in element.iterfind("member")]
        elif typedef := re.fullmatch(r"typedef (.*?) ?(\w+)( __attribute__.*)?;", text):
            self.typedefs[typedef[2]] = typedef[1]
        elif element.get("category") == "include" and not text and name not in self.structs:
            self.typedefs.setdefault(name, f"struct {name}")

    def underlying(self, name):
        return self.underlying(self.typedefs[name]) if name in self.typedefs else name

    def is_handle(self, name):
        return bool(re.fullmatch(r"struct _cl_\w+ ?\*", self.underlying(name)))

    def limits(self, name):
        """The least and greatest value of an integer type on a 64-bit machine, else None."""
        name = self.underlying(name)
        if sized := re.fullmatch(r"(u?)int(\d+)_t", SIZED.get(name, name)):
            bits = int(sized[2])
            return (0, 2**bits - 1) if sized[1] else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        return None

    def fields(self, struct):
        """A struct's members. The last member of a union stands for it."""
        members = [text.strip("}; ").rpartition("; ")[2] for text in self.structs[struct]]
        return [parameter_from(text) for text in members]
