"""Turns the bytes of cl.xml, however an editor saved them, into XML elements."""

import json
import re

from lxml import etree

from .errors import GeneratorError

Element = etree._Element
CURE = "use xml/cl.xml from KhronosGroup/OpenCL-Docs"
MAX_DEPTH = 64  # cl.xml needs 5
DOCTYPE = re.compile(r"(?>\s+|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE", re.DOTALL)


def decode(content: bytes) -> str:
    """Go by the first bytes, since editors change the encoding and leave its declaration.

    Every name is ASCII, so a byte that does not decode can only cost a letter of a comment.
    """
    text = content.decode(json.detect_encoding(content), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_xml(content: bytes) -> Element:
    text = decode(content)
    # Before the parser sees it, as that is where entities would be expanded.
    if DOCTYPE.match(text):
        raise GeneratorError(f"it has a DOCTYPE, and entities are not read; {CURE}")
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        remove_comments=True,
    )
    too_deep = GeneratorError(f"its elements are nested over {MAX_DEPTH} deep; {CURE}")
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        reason = " ".join(str(error.msg).split())
        if "depth" in reason:  # the parser's own limit
            raise too_deep from None
        raise GeneratorError(f"not XML, or cut short ({reason}); {CURE}") from None
    if root.find("/".join("*" * MAX_DEPTH)) is not None:
        raise too_deep
    names = (name.text for name in root.iterfind("commands/command/proto/name"))
    if root.tag != "registry" or "clGetPlatformIDs" not in names:
        raise GeneratorError(f"not an OpenCL registry: it lacks clGetPlatformIDs; {CURE}")
    return root
