"""Variations on small.xml."""

from pathlib import Path
from xml.sax.saxutils import escape

from codegen.facts import load_facts
from codegen.parse import parse_registry
from codegen.render import Renderer

SMALL = Path(__file__).with_name("small.xml")


def command_xml(*parameters, result="cl_int", name="clNew"):
    listed = "".join(f"<param>{escape(parameter)}</param>" for parameter in parameters)
    return f"<command><proto>{result} <name>{name}</name></proto>{listed}</command>"


def small_with(**more):
    text = SMALL.read_text("utf-8")
    for section, xml in more.items():
        text = text.replace(f"<!-- more {section} -->", xml)
    return text


def render(text, facts=None):
    return Renderer(parse_registry(text.encode()), facts or load_facts()).clraw_files()
