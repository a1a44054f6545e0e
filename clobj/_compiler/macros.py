"""Turns a macro's name and value into one -D option with no space or quote in it."""

import math
import re
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._base.dtypes import Numeric, name_of, numeric_of
from .._base.errors import BuildError
from .._base.struct import Struct
from .job import warn

SPACE = "/**/"  # to the preprocessor a comment is one
# The macros that values are written with. Each is defined only if a value uses it.
HELPERS = {"CLOBJ_QUOTE": "-DCLOBJ_QUOTE(text)=#text", "CLOBJ_EMPTY": "-DCLOBJ_EMPTY="}

STRING = r'"(?:[^"\\]|\\.)*"'
CHARACTER = r"'(?:[^'\\]|\\(?:[0-7]{1,3}|x[0-9a-fA-F]{2}|[abfnrtv\\'\"]))'"
GAP = r"(?:\s|/\*.*?\*/|//[^\n]*)+"
# Drivers differ on a backslash before another or before a quote, so those are given by number.
IN_STRING = r"\\[\\'\"?]|\\[0-7]{1,3}|\\x[0-9a-fA-F]+|\\u.{4}|\\U.{8}|\\[a-z]|."


def define(name: object, value: object) -> str:
    """The option. With a value of None, it defines only the name."""
    # After a name the compiler decides: it only warns of `-DSM_7.5`, which projects do generate.
    plain = re.sub(r"\s*([(,)])\s*", r"\1", name.strip()) if isinstance(name, str) else ""
    if not re.fullmatch(r"(?:[^\W\d]|\$)[^\s\"'\\\0=]*", plain):
        raise BuildError(f"{name!r} cannot be the name of a macro")
    if value is None:
        return f"-D{plain}"
    return f"-D{plain}={as_one_word(plain, as_source(plain, value))}"


def helpers_of(words: list[str]) -> list[str]:
    return [option for name, option in HELPERS.items() if any(name in word for word in words)]


def as_source(name: str, value: Any) -> str:
    """A value in OpenCL C."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, Struct):
        return value.name
    if isinstance(value, np.dtype | type):
        return type_name(name, np.dtype(value))
    if isinstance(value, Integral | np.bool_):
        return integer(value)
    if isinstance(value, Real):
        return floating(value)
    if isinstance(value, complex | np.complexfloating | np.void):
        item = np.asarray(value)
        kind = type_name(name, item.dtype)
        lanes: Any = item[()] if item.dtype.names else (item.real[()], item.imag[()])
        return f"(({kind})({','.join(as_source(name, lane) for lane in lanes)}))"
    return value.decode() if isinstance(value, bytes) else str(value)


def type_name(name: str, dtype: np.dtype[Any]) -> str:
    # OpenCL C's bool has no fixed size, and cannot be passed to a kernel.
    kind = Numeric(np.dtype("u1"), 1) if dtype.kind == "b" else numeric_of(dtype)
    if kind is None or not dtype.isnative or not name_of(kind.scalar):
        raise TypeError(
            f"the macro {name} has the dtype {dtype}, which is no scalar or vector of OpenCL C;"
            " give its text as a str"
        )
    return f"{name_of(kind.scalar)}{kind.lanes if kind.lanes > 1 else ''}"


def integer(value: Any) -> str:
    """Bare digits wherever they fit an int, so that they can be pasted, as in `float##N`."""
    number = int(value)
    if number == -(2**63):
        return f"({number + 1}L-1)"  # its digits alone would be unsigned
    if number >= 2**63 or (number >= 2**31 and isinstance(value, np.unsignedinteger)):
        return f"{number}{'U' if isinstance(value, np.uint32) else 'UL'}"
    return str(number)


def floating(value: Any) -> str:
    number = float(value)
    if math.isfinite(number):
        # A half becomes a float, since few devices have half literals.
        return repr(number) + "f" * isinstance(value, np.float32 | np.float16)
    text = "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "(-INFINITY)"
    return f"((double){text})" if isinstance(value, np.float64) else text


def as_one_word(name: str, text: str) -> str:
    """The same tokens, spelled with no space or quote."""
    word = ""
    parameters = set(re.findall(r"\w+", name.partition("(")[2].replace("...", " __VA_ARGS__")))
    text = re.sub(r"\\\r?\n", "", text)
    for token in re.findall(f"{STRING}|{CHARACTER}|{GAP}|/\\*|\\w+|.", text, re.DOTALL):
        if re.fullmatch(GAP, token, re.DOTALL):
            if "//" in re.sub(r"(?s)/\*.*?\*/", "", token):
                warn(f"// starts a comment in the macro {name}, whose value is {text!r}")
            # Straight after a slash, a comment would start with two.
            word += "CLOBJ_EMPTY" * word.endswith("/") + SPACE
        elif token in ('"', "'", "\\", "\0", "/*"):
            raise BuildError(
                f"the value of {name}, {text!r}, has a stray {token!r}; close it or remove it"
            )
        elif token.startswith('"'):
            word += SPACE * bool(re.match(r"\w", word[-1:])) + string(token[1:-1], parameters)
        elif token.startswith("'"):
            word += character(name, token[1:-1])
        else:
            word += token
    return word.removeprefix(SPACE).removesuffix(SPACE)


def string(text: str, parameters: set[str]) -> str:
    """A string literal. What can stay as it is does: `#include` and `_Pragma` read no escapes."""
    pieces = re.findall(IN_STRING, text, re.DOTALL)
    enclosed = in_parentheses(pieces)
    has_parameter = not parameters.isdisjoint(re.findall(r"\w+", text, re.ASCII))
    spelled = ""
    neighbours = zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False)
    for index, (before, piece, after) in enumerate(neighbours):
        if has_parameter and re.fullmatch(r"\\[abfnrtv]", piece):
            piece = piece.encode().decode("unicode_escape")  # or `\n` could be the parameter n
        is_safe_escape = len(piece) > 1 and piece[1] not in "\\'\"?"
        is_enclosed = piece in ("(", ",", ")") and index in enclosed
        # A word might be taken for a parameter, and two slashes for a comment.
        is_plain = re.fullmatch(r"[\w./:%=+!-]", piece, re.ASCII) and not has_parameter
        if piece == " " and before not in ("", " ", "/") and after not in ("", " "):
            spelled += SPACE
        elif is_safe_escape or is_enclosed or (is_plain and before + piece != "//"):
            spelled += piece
        else:
            spelled += "".join(f"\\{byte:03o}" for byte in piece[-1].encode())
    return f"CLOBJ_QUOTE({spelled})"


def in_parentheses(pieces: list[str]) -> set[int]:
    """The index of each that is in a pair of them, or is one of a pair, and so ends no argument."""
    opened: list[int] = []
    enclosed: set[int] = set()
    for index, piece in enumerate(pieces):
        if piece == "(":
            opened.append(index)
        elif piece == ")" and opened:
            enclosed.update(range(opened.pop(), index + 1))
    return enclosed


def character(name: str, text: str) -> str:
    """A character literal, as the int that it is."""
    if not text.isascii():
        raise BuildError(f"'{text}', in the value of {name}, is too large for a char; use a string")
    code = ord(text.encode().decode("unicode_escape"))
    return str(code) if code < 128 else f"({code - 256})"
