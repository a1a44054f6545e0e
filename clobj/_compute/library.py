"""The .cl files: the loops, and the functions that an expression may call.

A function in `functions/` is written once for all types, under a name that ends in `_T`. A kernel
gets only those that it calls, since most of a first use is spent in the compiler.
"""

import re
from functools import cache
from pathlib import Path

from .._compiler.source import Source, read

FOLDER = Path(__file__).parent
CALL = re.compile(r"\b(\w+)_(u?(?:char|short|int|long)|(?:float|double)2?)\(")


@cache
def loop_source(name: str) -> Source:
    return Source(f"clobj's {name}.cl", read(str(FOLDER / "loops" / f"{name}.cl")))


@cache
def definitions() -> dict[str, str]:
    texts = (read(str(path)) for path in sorted(FOLDER.glob("functions/*.cl")))
    pattern = re.compile(r"(?ms)^static \w+ (\w+)_T\(.*?^}")
    return {found[1]: found[0] for text in texts for found in pattern.finditer(text)}


def specialised(code: str, c_type: str) -> str:
    """`code` with T as `c_type`, R as the type of a complex number's parts, and U as unsigned."""
    real = c_type.removesuffix("2")
    is_double = real == "double"
    code = re.sub(r"\b(M_\w+)_[TR]\b", r"\1" if is_double else r"\1_F", code)
    code = re.sub(r"\b[TR]_(MAX|MIN|EPSILON)\b", r"DBL_\1" if is_double else r"FLT_\1", code)
    types = {"T": c_type, "R": real, "U": "ulong" if c_type.endswith("long") else "uint"}
    return re.sub(r"(?:\b|(?<=_))[TRU]\b", lambda found: types[found[0]], code)


def functions_for(code: str) -> str:
    """The definitions of those that `code` calls, each after those that it calls itself."""
    found: dict[tuple[str, str], str] = {}

    def add_called_by(text: str, own: tuple[str, str] | None) -> None:
        for call in CALL.findall(text):
            if call != own and call not in found and call[0] in definitions():
                add_called_by(definition := specialised(definitions()[call[0]], call[1]), call)
                found[call] = definition

    add_called_by(code, None)
    return "\n".join(found.values())
