"""A driver with every command, made from cl.xml's text, that records what it is given.

Nothing here uses codegen/ or registry/, so that one mistake cannot be on both sides of a test.
"""
