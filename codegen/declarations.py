"""Reads the C declarations that cl.xml holds as text."""

import re

from .errors import GeneratorError, excerpt
from .model import Declaration

IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
ATTRIBUTE = re.compile(r"__attribute__ ?\(\(.*\)\)")
PLAIN = re.compile(
    rf"(?P<const>const )?(?P<base>(?:struct |unsigned |signed )?{IDENTIFIER})"
    rf"(?P<stars>(?: ?\*(?: ?const\b)?)+ ?| )(?P<name>{IDENTIFIER})"
    r" ?(?:\[ ?(?P<extent>[A-Za-z0-9_]*) ?\])?"
)
FUNCTION_POINTER = re.compile(
    rf"(?P<result>[^()]+)\( ?(?:CL_CALLBACK ?)?\* ?(?P<name>{IDENTIFIER}) ?\)"
    r" ?\((?P<parameters>[^()]*)\)"
)
# Before 3.0.6, cl.xml has an #ifdef for `__extension__` in front.
UNION = re.compile(r"\s*(?:#ifdef __GNUC__.*#endif\s*)?union\s*\{(.*\S)\s*\}\s*;?\s*", re.DOTALL)


def identifier(text: str | None, what: str) -> str:
    """Return `text` if it can be a name in both C and Python source."""
    name = (text or "").strip()
    if not re.fullmatch(IDENTIFIER, name):
        raise GeneratorError(f"{what} {excerpt(text)} is not a C identifier")
    return name


def parse_declaration(text: str) -> Declaration:
    flat = ATTRIBUTE.sub("", " ".join(text.split())).strip(" ;")
    if pointer := FUNCTION_POINTER.fullmatch(flat):
        result = parse_declaration(f"{pointer['result']} {pointer['name']}")
        parts = [part.strip() for part in pointer["parameters"].split(",")]
        parameters = tuple(
            parse_declaration(f"{part} argument{index}" if part.endswith("*") else part)
            for index, part in enumerate(parts)
            if part not in ("", "void")
        )
        return Declaration(result.name, result.base, pointers=result.pointers, callback=parameters)
    plain = PLAIN.fullmatch(flat)
    if plain is None:
        raise GeneratorError(f"cannot read the C declaration {excerpt(text)}")
    return Declaration(
        name=plain["name"],
        base=plain["base"],
        const=bool(plain["const"]),
        pointers=plain["stars"].count("*"),
        extent=plain["extent"],
    )


def parse_member(text: str) -> tuple[Declaration, ...]:
    """Read one member of a struct: a field, or the fields of an anonymous union."""
    if union := UNION.fullmatch(text):
        return tuple(parse_declaration(part) for part in union[1].rstrip(";").split(";"))
    return (parse_declaration(text),)
