"""Generates clraw from Khronos's cl.xml: parse, annotate, render. Run it; it has no Python API."""

__all__: list[str] = []
