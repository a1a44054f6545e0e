"""Takes the bodies out of a source's functions, which leaves its types and compiles quickly."""

import re

from .preprocessor import PRAGMA_OPERAND
from .tokens import QUOTED, without_comments

DIRECTIVE = r"^[^\S\n]*#.*"
KEYWORD = r"\b(?:typedef|struct|union|enum|void|return)\b"
MARK = re.compile(rf"(?m){DIRECTIVE}|{QUOTED}|[{{}}();=]|{KEYWORD}")
# Any other pragma in a body is about its statements, as `unroll` is, and fails without them.
LASTING = re.compile(
    r"(?m)^[^\S\n]*#(?![^\S\n]*pragma\s+(?!OPENCL\s+EXTENSION|pack|(?:push|pop)_macro)\S).*"
)
SEMICOLON = re.compile(r"\s*;")


def without_bodies(text: str) -> str:
    """No macro is expanded, so in odd code the result may fail to compile."""
    text = without_comments(text)
    kept, kept_to = [], 0
    braces = parentheses = 0
    may_be_function, is_function, head_end, body_start = True, False, 0, None
    for found in MARK.finditer(text):
        mark = found[0]
        if mark in ("void", "return"):
            is_function |= mark == "return" or not (braces or parentheses)
        elif mark == "{":
            follows_head = head_end and not text[head_end : found.start()].strip()
            if not braces and may_be_function and follows_head:
                body_start = found.start()
            braces, head_end = braces + 1, 0
        elif mark == "}":
            braces -= 1
            # With a semicolon after it, a macro may have made it a struct.
            may_be_struct = not is_function and SEMICOLON.match(text, found.end())
            if not braces and body_start is not None and not may_be_struct:
                kept += [text[kept_to:body_start], in_place_of(text[body_start : found.end()])]
                kept_to = found.end()
            if not braces:
                may_be_function, is_function, body_start = True, False, None
        elif braces:
            continue
        elif mark in ("(", ")"):
            parentheses += 1 if mark == "(" else -1
            head_end = found.end()
        elif mark == ";":
            may_be_function, is_function = True, False
        elif not parentheses and (mark == "=" or mark.isidentifier()):
            may_be_function = False
    return "".join([*kept, text[kept_to:]])


def in_place_of(body: str) -> str:
    """What of a function's body has an effect after it."""
    if "_Pragma" in body and PRAGMA_OPERAND.search(body):
        return body
    return "\n".join([";", *LASTING.findall(body), ""])
