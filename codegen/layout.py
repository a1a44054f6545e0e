"""Breaks long lines of generated Python the way a formatter would."""

import re

WIDTH = 100
INDENT = "    "
STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
# Where a line may break before the separator, weakest binding first.
OPERATORS = (" if ", " or ", " and ", " == ", " & ", " | ")


def masked(code: str) -> str:
    """`code` with the insides of strings and brackets blanked, leaving its top level."""
    depth, kept = 0, []
    for character in STRING.sub(lambda string: "_" * len(string[0]), code):
        depth -= character in ")]}"
        kept.append("_" if depth else character)
        depth += character in "([{"
    return "".join(kept)


def split(code: str, separator: str) -> list[str]:
    """Cut `code` before each top-level `separator`."""
    cuts = [0, *(found.start() for found in re.finditer(re.escape(separator), masked(code)))]
    return [code[start:end].strip() for start, end in zip(cuts, [*cuts[1:], None], strict=True)]


def fold(statement: str, indent: str = "") -> list[str]:
    """Return one statement, which may start with indentation of its own, as lines that fit."""
    code = statement.lstrip()
    indent += statement[: len(statement) - len(code)]
    if len(indent + code) <= WIDTH:
        return [indent + code]
    parts = re.fullmatch(r"(if |return |[\w.]+(?:: \w+)? = )(.*?)(:?)", code)
    if parts and any(len(split(parts[2], operator)) > 1 for operator in OPERATORS):
        return bracketed(parts[1] + "(", parts[2], ")" + parts[3], indent, has_items=False)
    return fold_brackets(code, indent)


def fold_brackets(code: str, indent: str) -> list[str]:
    """Open the widest bracket of `code`."""
    brackets = list(re.finditer(r"[(\[{]_+[)\]}]", masked(code)))
    if len(indent + code) <= WIDTH:
        return [indent + code]
    if not brackets:
        return fold_string(code, indent)
    start, end = max(brackets, key=lambda found: len(found[0])).span()
    body = code[start + 1 : end - 1]
    has_items = len(split(body, ", ")) > 1
    return bracketed(code[: start + 1], body, code[end - 1 :], indent, has_items)


def bracketed(head: str, body: str, tail: str, indent: str, has_items: bool) -> list[str]:
    inner = indent + INDENT
    if has_items and len(inner + body) > WIDTH:
        items = (item.removeprefix(", ") for item in split(body, ", "))
        lines = [line for item in items for line in fold_brackets(item + ",", inner)]
    else:
        lines = fold_operators(body, inner)
    return [indent + head, *lines, indent + tail]


def fold_operators(code: str, indent: str) -> list[str]:
    if len(indent + code) > WIDTH:
        for operator in OPERATORS:
            if len(operands := split(code, operator)) > 1:
                if operator == " if ":
                    operands = [part for operand in operands for part in split(operand, " else ")]
                return [line for operand in operands for line in fold_operators(operand, indent)]
    return fold_brackets(code, indent)


def fold_string(code: str, indent: str) -> list[str]:
    """Cut a message in two after its first clause."""
    if parts := re.fullmatch(r'(f?)"(.*?[,:]) (.*)"(,?)', code):
        texts = (parts[2] + " ", parts[3])
        first, second = (f'{parts[1] * ("{" in text or "}" in text)}"{text}"' for text in texts)
        return [indent + first, indent + second + parts[4]]
    return [indent + code]
