"""Reads a program's source for what drivers do not report, as far as that is certain."""
