"""Sorts what a source has at file scope into the definitions of types and of functions."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple, TypeVar

from ..recipe import Unit
from .expressions import Value, evaluate
from .preprocessor import Preprocessor
from .tokens import DOUBT, UncertainError, end_of, split, take_attributes, without_attributes

T = TypeVar("T")

TAGS = ("struct", "union", "enum")
INTEGER_WORDS = ("signed", "unsigned", "char", "short", "int", "long")
QUALIFIERS = {
    f"{prefix}{word}"
    for prefix in ("", "__")
    for word in ("const", "volatile", "restrict", "global", "constant", "local", "private")
}


class Declaration(NamedTuple):
    """Of one name. In `unsigned int *a[2]`, the declarator starts at the star."""

    specifier: list[str]
    declarator: list[str]


class Function(NamedTuple):
    parameters: list[str]  # their names
    body: list[str]


class Outline:
    """It reads no further than it has to, since types mostly come first in a long source."""

    def __init__(self, unit: Unit, predefined: Iterable[str]) -> None:
        self.types: dict[str, Declaration] = {}  # by names such as "real" and "struct body"
        self.functions: dict[str, Function] = {}
        self.enumerators: dict[str, Value] = {}
        self.statements = statements_in(Preprocessor(unit, predefined).tokens())
        self.lock = threading.RLock()

    def find(self, name: str, among: Mapping[str, T]) -> T | None:
        """Look in `types` or `functions`."""
        # The ValueError is for a finalizer that comes here in the middle of the reading.
        with self.lock, suppress(UncertainError, RecursionError, StopIteration, ValueError):
            self.read_until(name, among)
        return among.get(name)

    def read_until(self, name: str, among: Mapping[str, object]) -> None:
        while name not in among:
            statement, body = next(self.statements)
            with suppress(UncertainError):
                if body is not None:
                    self.add_function(statement, body)
                elif DOUBT not in statement:
                    self.add_types(without_qualifiers(statement))

    def add_function(self, head: list[str], body: list[str]) -> None:
        start = next((at for at in range(1, len(head)) if closes_at_end(head, at)), None)
        if start is not None:
            parameters = [each[-1] for each in split(head[start + 1 : -1], ",") if each]
            # Overloads, and the branches of an #if, count as one function.
            earlier = self.functions.get(head[start - 1], Function([], [])).body
            self.functions[head[start - 1]] = Function(parameters, earlier + body)

    def add_types(self, statement: list[str]) -> None:
        if statement[:1] != ["typedef"] and not any(tag in statement[:1] for tag in TAGS):
            return
        for start in (at for at, token in enumerate(statement) if token in TAGS):
            specifier, rest = take_specifier(statement[start:])
            if "{" in specifier:
                if rest and rest[0].startswith("__"):
                    raise UncertainError  # an attribute that is spelled in some other way
                kind, tag, *_ = without_attributes(specifier)
                if tag != "{":
                    self.types[f"{kind} {tag}"] = Declaration(specifier, [])
                if kind == "enum":
                    self.enumerators |= enumerators_in(specifier, self.enumerators)
        if statement[0] == "typedef":
            self.types |= declarations_in(statement[1:])


def without_qualifiers(statement: list[str]) -> list[str]:
    if any(a in QUALIFIERS and b == "__attribute__" for a, b in pairwise(statement)):
        raise UncertainError  # it would then seem to belong to the struct before the qualifier
    return [token for token in statement if token not in QUALIFIERS]


def has_early_attribute(statement: list[str]) -> bool:
    """As in `struct __attribute__((packed)) S;`, which holds for a later definition of S."""
    tokens = [token for token in statement if token != DOUBT]
    return any(
        a in TAGS and b == "__attribute__" and "{" not in take_specifier(tokens[at:])[0]
        for at, (a, b) in enumerate(pairwise(tokens))
    )


def closes_at_end(tokens: list[str], start: int) -> bool:
    return tokens[start] == "(" and end_of(tokens, start) == len(tokens)


def statements_in(tokens: Iterator[str]) -> Iterator[tuple[list[str], list[str] | None]]:
    """Each without its semicolon; or a function's head, with its body."""
    statement: list[str] = []
    for token in tokens:
        if token in ("}", "_Pragma") or (token == ";" and has_early_attribute(statement)):
            raise UncertainError
        if token == ";":
            yield statement, None
            statement = []
        elif token != "{":
            statement.append(token)
        else:
            block = take_block(tokens)
            head = without_attributes([each for each in statement if each != DOUBT])
            if head[-1:] == [")"] and "=" not in head:
                yield head, block
                statement = []
            else:
                statement += ["{", *block, "}"]


def take_block(tokens: Iterator[str]) -> list[str]:
    """Up to the brace that closes the one just taken."""
    block: list[str] = []
    depth = 1
    for token in tokens:
        if token == "{":
            depth += 1
        elif token == "}" and not (depth := depth - 1):
            return block
        block.append(token)
    raise UncertainError


def take_specifier(tokens: list[str]) -> tuple[list[str], list[str]]:
    """The type at the start of a declaration, and the rest."""
    if not tokens:
        raise UncertainError
    rest = tokens[1:]
    if tokens[0] in TAGS:
        rest = take_attributes(rest)[1]
        rest = rest if rest[:1] == ["{"] else rest[1:]
        if rest[:1] == ["{"]:
            rest = take_attributes(rest[end_of(rest, 0) :])[1]
    while tokens[0] in INTEGER_WORDS and rest and rest[0] in INTEGER_WORDS:
        rest = rest[1:]
    return tokens[: len(tokens) - len(rest)], rest


def declarations_in(statement: list[str]) -> dict[str, Declaration]:
    """By the names that it declares, which are taken out of their declarators."""
    specifier, rest = take_specifier(statement)
    found = {}
    for declarator in split(rest, ","):
        start = next((at for at, token in enumerate(declarator) if token != "*"), None)
        if start is None or not declarator[start].isidentifier():
            raise UncertainError
        name = declarator.pop(start)
        found[name] = Declaration(specifier, declarator)
    return found


def inside_braces(specifier: list[str]) -> list[str]:
    start = specifier.index("{")
    return specifier[start + 1 : end_of(specifier, start) - 1]


def enumerators_in(specifier: list[str], earlier: Mapping[str, Value]) -> dict[str, Value]:
    found: dict[str, Value] = {}
    known = dict(earlier)
    implied = ["0"]
    for name, *rest in filter(None, split(inside_braces(specifier), ",")):
        found[name] = known[name] = evaluate(rest[1:] if rest else implied, known)
        implied = [name, "+", "1"]
    return found
