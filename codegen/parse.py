"""Turns cl.xml into the model."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .declarations import IDENTIFIER, identifier, parse_declaration, parse_member
from .document import Element, parse_xml
from .errors import GeneratorError, excerpt
from .model import Command, Constant, Extension, Macro, Registry, Struct, Version

DEFINE = re.compile(rf"#\s*define\s+({IDENTIFIER})(?:\(([^)]*)\))?\s+(.+)", re.DOTALL)
CONDITIONAL = re.compile(r"#\s*if\s([^\n]+)\n\s*(#.+?)\s*#\s*else\s*(#.+?)\s*#\s*endif", re.DOTALL)
COPYRIGHT = re.compile(r"Copyright (?:\(c\) )?[0-9][0-9, -]* The Khronos Group Inc\.")
# Each is about ten times the most in cl.xml. Past them, work would grow faster than the input.
MAX_CHARACTERS = 8192  # of a declaration or a value
MAX_PARTS = 128  # a command's parameters, or a struct's members


def parse_registry(content: bytes) -> Registry:
    root = parse_xml(content)
    notice = COPYRIGHT.search(root.findtext("comment") or "")
    registry = Registry(copyright=notice[0] if notice else "Copyright The Khronos Group Inc.")
    for path, read in (
        ("enums/enum", read_enum),
        ("types/type", read_type),
        ("commands/command", read_command),
        ("feature", read_feature),
        ("extensions/extension", read_extension),
    ):
        for element in root.iterfind(path):
            with located(element):
                read(element, registry)
    return registry


@contextmanager
def located(element: Element) -> Iterator[None]:
    try:
        yield
    except GeneratorError as error:
        raise GeneratorError(f"line {element.sourceline}: {error}") from None


def text_of(element: Element) -> str:
    # Before 3.0.16, cl.xml has `<type>char</type><name>`, with no space between the two words.
    pieces = "\0".join(map(str, element.itertext()))
    text = re.sub(r"(?<=\w)\0(?=\w)", " ", pieces).replace("\0", "")
    return bounded(text, element.findtext("name") or text)


def bounded(text: str, name: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise GeneratorError(f"{excerpt(name)} is over {MAX_CHARACTERS} characters long")
    return text


def parts(element: Element, tag: str) -> list[Element]:
    found = element.findall(tag)
    if len(found) > MAX_PARTS:
        raise GeneratorError(f"it has {len(found)} <{tag}>s, and at most {MAX_PARTS} are read")
    return found


def parse_version(text: str | None) -> Version:
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){1,2}", (text or "").strip()):
        raise GeneratorError(f"{excerpt(text)} is not a version")
    return tuple(int(part) for part in (text or "").split("."))


def add_constant(constant: Constant, registry: Registry) -> None:
    earlier = registry.constants.setdefault(constant.name, constant)
    if earlier.expression != constant.expression:
        raise GeneratorError(f"{constant.name} is defined twice, with different values")


def read_enum(element: Element, registry: Registry) -> None:
    if element.get("name", "").startswith("Reserved for "):  # in 3.0.11
        return
    name = identifier(element.get("name"), "the enum")
    value, bit = element.get("value"), element.get("bitpos")
    if value is None:
        if bit is None or not re.fullmatch("[0-9]{1,2}", bit) or int(bit) > 63:
            raise GeneratorError(f"{name} needs a value, or a bitpos from 0 to 63")
        value = hex(1 << int(bit)) + "ULL"
    parent = element.getparent()
    group = "" if parent is None else parent.get("name", "")
    add_constant(
        Constant(name, bounded(value, name), re.sub(r"[^A-Za-z0-9_.]", "", group)), registry
    )
    # A group with a range holds whatever was allotted there, despite its name.
    if parent is not None and parent.get("start") is None:
        registry.groups.setdefault(group.strip(), []).append(name)


def read_type(element: Element, registry: Registry) -> None:
    category = element.get("category")
    text = "" if category == "struct" else text_of(element).strip()
    if category == "struct":
        name = identifier(element.get("name"), "the struct")
        members = tuple(parse_member(text_of(member)) for member in parts(element, "member"))
        if not members:
            raise GeneratorError(f"the struct {name} has no members")
        registry.structs[name] = Struct(name, members)
    elif category == "include" and not text:
        registry.foreign.add(identifier(element.get("name"), "the type"))
    elif category == "define" and text.startswith("typedef"):
        typedef = parse_declaration(text.removeprefix("typedef"))
        registry.typedefs[typedef.name] = typedef
    elif category == "define":
        read_define(re.sub(r"\\\s*\n", " ", text), registry)


def read_define(text: str, registry: Registry) -> None:
    conditional = CONDITIONAL.fullmatch(text)
    texts = conditional.groups()[1:] if conditional else (text,)
    defines = [define for text in texts if (define := DEFINE.fullmatch(text))]
    if len(defines) != len(texts):
        raise GeneratorError(f"cannot read the definition {excerpt(text)}")
    name, parameters, expression = defines[0].groups()
    if parameters is None:
        otherwise = (conditional[1], defines[1][3]) if conditional else None
        add_constant(Constant(name, expression, "Macros", otherwise), registry)
    else:
        names = [identifier(part, "the parameter") for part in parameters.split(",") if part]
        registry.macros[name] = Macro(name, tuple(names), expression)


def read_command(element: Element, registry: Registry) -> None:
    prototype = element.find("proto")
    if prototype is None:
        raise GeneratorError("a command lacks its <proto>")
    result = parse_declaration(text_of(prototype))
    texts = [text_of(parameter) for parameter in parts(element, "param")]
    parameters = tuple(parse_declaration(text) for text in texts if text.strip() != "void")
    if result.name in registry.commands:
        raise GeneratorError(f"{result.name} is defined twice")
    deprecated = element.get("suffix", "").endswith("_DEPRECATED")
    registry.commands[result.name] = Command(result.name, result, parameters, deprecated)


def required_commands(element: Element, registry: Registry) -> Iterator[Command]:
    for reference in element.iterfind("require/command"):
        # A name with no definition, as in a registry that was trimmed by hand, binds nothing.
        if command := registry.commands.get(reference.get("name", "")):
            yield command


def read_required_enums(element: Element, origin: str, registry: Registry) -> None:
    for block in element.iterfind("require"):
        names = [enum.get("name", "") for enum in block.iterfind("enum")]
        registry.origins |= {name: origin for name in names if name not in registry.origins}
        # Only this free text says which type the enums are values of.
        comment = block.get("comment", "")
        for type_name in re.findall(r"\bcl_\w+", bounded(comment, comment)):
            registry.groups.setdefault(type_name, []).extend(names)


def read_feature(element: Element, registry: Registry) -> None:
    version = parse_version(element.get("number"))
    read_required_enums(element, f"OpenCL {version[0]}.{version[1]}", registry)
    for command in required_commands(element, registry):
        command.version = min(version, command.version or version)


def read_extension(element: Element, registry: Registry) -> None:
    extension = Extension(
        name=identifier(element.get("name"), "the extension"),
        revision=parse_version(element.get("revision", "0.0.0")),
        experimental="true" in (element.get("experimental"), element.get("provisional")),
    )
    registry.extensions[extension.name] = extension
    read_required_enums(element, extension.name, registry)
    for command in required_commands(element, registry):
        command.extensions.append(extension)
