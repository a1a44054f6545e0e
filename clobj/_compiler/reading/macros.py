"""The macros of a source, and their expansion."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .tokens import DOUBT, UncertainError, text_of, tokens_of

DEFINITION = re.compile(r"\s*([\w$]+)(?:\(([^)]*)\))?(.*)")
# A driver may define any name but one that starts with a capital, and these among those.
DRIVERS_NAME = re.compile(
    r"[^A-Z]|(?:CLK?|FLT|DBL|HALF|FP|M|[SU]?CHAR|U?SHRT|U?INT|U?LONG|HUGE|ATOMIC|IMG|IMAGE_SUPPORT"
    r"|ENDIAN|MAX_WORK|MAX_KERNEL)(?:_|$)|(?:NULL|NAN|INFINITY|MAXFLOAT|INTTYPE)$"
    r"|POCL|LLVM|CLANG|OCLGRIND|INTEL|NV|CUDA|AMD|ARM|APPLE|MESA|SPIR|WIN(?:32|64|NT)"
)
# But not the include guard of a user's header, nor what marks another language.
NEVER_DRIVERS = re.compile(
    r"(?!M_|_*(?i:OPENCL|CLANG|POCL))\w+_(?:H|h|CL|INCLUDED)_*"
    r"|__cplusplus|__(?:CUDACC|NVCC|HIPCC|METAL)\w*"
)
# Among a driver's names, those that look like its constants and not like types or keywords.
CONSTANT = re.compile(r"_*[A-Z]+_[A-Z\d_]+|(?:cl|__opencl)_\w+_\w+")
MOST_TOKENS = 2_000_000  # that macros may give; beyond it, asking the compiler is quicker


class Macro(NamedTuple):
    parameters: list[str] | None
    body: list[str]


UNKNOWN = Macro(None, [DOUBT, DOUBT])  # it may be defined or not, and as more than one operand


class Final(str):
    """A macro's name that came out of that macro, and so is never expanded."""


class EndOf(str):
    """Marks where the expansion of the macro of this name ends."""


class Macros:
    def __init__(self) -> None:
        self.defined: dict[str, Macro] = {}
        self.budget = MOST_TOKENS

    def define(self, text: str, is_certain: bool) -> None:
        if (found := DEFINITION.fullmatch(text)) is None:
            raise UncertainError
        name, body = found[1], tokens_of(found[3])
        if not is_certain and body.count("{") != body.count("}"):
            raise UncertainError
        parameters = None if found[2] is None else re.findall(r"[\w$]*\.\.\.|[\w$]+", found[2])
        self.defined[name] = Macro(parameters, body) if is_certain else UNKNOWN

    def undefine(self, name: str, is_certain: bool) -> None:
        if self.defined.pop(name, None) and not is_certain:
            self.defined[name] = UNKNOWN

    def is_defined(self, name: str) -> bool | None:
        """None if only the compiler knows."""
        if name in self.defined:
            return None if self.defined[name] is UNKNOWN else True
        return None if DRIVERS_NAME.match(name) and not NEVER_DRIVERS.fullmatch(name) else False

    def expand(self, tokens: Sequence[str], outer: frozenset[str] = frozenset()) -> Iterator[str]:
        """`outer` holds the macros whose expansion these tokens are in."""
        pending, active, defined = list(tokens)[::-1], set(outer), self.defined
        while pending:
            token = pending.pop()
            if token not in defined or type(token) is Final:
                yield token
            elif type(token) is EndOf:
                active.discard(token)
            elif token in active:
                yield Final(token)
            else:
                macro = defined[token]
                arguments = [] if macro.parameters is None else take_arguments(pending, active)
                if arguments is None:
                    yield token
                    continue
                result = self.substitute(macro, arguments, frozenset(active))
                self.budget -= len(result) + 1
                if self.budget < 0:
                    raise UncertainError
                active.add(token)
                pending += [EndOf(token), *result[::-1]]

    def substitute(
        self, macro: Macro, arguments: list[list[str]], active: frozenset[str]
    ) -> list[str]:
        if macro.parameters is None and "##" not in macro.body:
            return macro.body
        body, given = with_arguments(macro, arguments)
        result: list[str] = []
        expanded: dict[str, list[str]] = {}
        for before, token, after in zip(["", *body], body, [*body[1:], ""], strict=False):
            if before == "##":
                first, *others = given.get(token, [token]) or [""]
                result[-1:] = [*self.pasted(*result[-1:], first), *others]
            elif token in given and before == "#":
                result[-1] = f'"{text_of(given[token])}"'
            elif token in given and after == "##":
                result += given[token] or [""]
            elif token in given:
                if token not in expanded:
                    expanded[token] = list(self.expand(given[token], active))
                result += expanded[token]
            elif token != "##":
                result.append(token)
        return [token for token in result if token]

    def pasted(self, *parts: str) -> list[str]:
        """The compiler may have had the value of a driver's constant, where this has its name."""
        is_in_doubt = any(CONSTANT.fullmatch(p) and self.is_defined(p) is None for p in parts)
        return [DOUBT] * is_in_doubt + (tokens_of("".join(parts)) or [""])


def with_arguments(
    macro: Macro, arguments: list[list[str]]
) -> tuple[list[str], dict[str, list[str]]]:
    """Its body for this call, and the tokens for each of its parameters."""
    names, body = macro.parameters or [], macro.body
    given = dict(zip(names, arguments, strict=False))
    if not (names and names[-1].endswith("...")):
        return body, given
    name = names[-1][:-3] or "__VA_ARGS__"
    given[name] = [token for each in arguments[len(names) - 1 :] for token in (",", *each)][1:]
    commas = {at for at in range(len(body)) if body[at : at + 3] == [",", "##", name]}
    if "__VA_OPT__" in body or (commas and not given[name] and len(arguments) == len(names)):
        raise UncertainError  # these depend on the compiler's dialect
    # `, ## __VA_ARGS__` pastes nothing. It drops the comma if no argument is left for it.
    dropped = {at + 1 for at in commas} | (set() if given[name] else commas)
    return [token for at, token in enumerate(body) if at not in dropped], given


def take_arguments(pending: list[str], active: set[str]) -> list[list[str]] | None:
    """From the end of `pending`. None if no parenthesis follows the macro's name."""
    while pending and type(pending[-1]) is EndOf:
        active.discard(pending.pop())
    if pending[-1:] != ["("]:
        return None
    pending.pop()
    arguments: list[list[str]] = [[]]
    depth = 0
    while pending:
        token = pending.pop()
        if type(token) is EndOf:
            active.discard(token)
        elif token == ")" and not depth:
            return arguments
        elif token == "," and not depth:
            arguments.append([])
        else:
            depth += (token == "(") - (token == ")")
            arguments[-1].append(Final(token) if token in active else token)
    raise UncertainError  # there is a directive among them
