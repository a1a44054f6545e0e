"""Turns a source into the tokens that the compiler saw.

What depends on a macro that a driver may define is marked with `DOUBT`. Where even that is not
enough, the tokens end with an `UncertainError`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..cache.keys import added_options, is_plain
from ..includes import DEEPEST, examine, located
from ..recipe import Unit
from .expressions import Value, evaluate
from .macros import Macros
from .tokens import DOUBT, UncertainError, text_of, tokens_of, without_comments

DIRECTIVE = re.compile(r"(?m)^[^\S\n]*#[^\S\n]*(\w*)(.*)")
OTHER_SPELLINGS = re.compile(r"\?\?[=/<>]|\n[^\S\n]*%:")  # trigraphs and digraphs
HEADER_NAME = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)\s*')
# Those that change a struct's layout or a macro.
UNSUPPORTED_PRAGMA = re.compile(r"\s*(?:pack|options|align|ms_struct|pop_macro|clang\s+attribute)")
# The same as the operand of `_Pragma`, or of a macro that may lead to it.
PRAGMA_OPERAND = re.compile(
    r'\([\s"]*(?:(?:pack|pop_macro)\s*\(|ms_struct|options\s+align|align\s*=|clang\s+attribute)'
)
MOST_INCLUDES = 10_000


@dataclass
class Conditional:
    """One `#if`, up to the branch that is being read. None stands for "perhaps"."""

    is_active: bool | None = False
    was_taken: bool | None = False  # any branch so far
    braces: int = 0  # opened in this branch, if it is in doubt

    def enter(self, value: Value) -> None:
        if self.braces:
            raise UncertainError  # so it is not known what is inside a function
        if self.was_taken or value == 0:
            self.is_active = False
        else:
            self.is_active = True if value and self.was_taken is False else None
            self.was_taken = True if value else None


class Preprocessor:
    def __init__(self, unit: Unit, predefined: Iterable[str]) -> None:
        """`predefined` names the macros that the driver is known to define."""
        self.recipe, self.includes = unit
        self.matches = dict(self.includes.matches)
        self.macros = Macros()
        for name in predefined:
            self.macros.define(f"{name} {DOUBT}", is_certain=True)
        self.conditionals: list[Conditional] = []
        self.open_files: list[str] = []
        self.read_once: dict[str, bool] = {}  # whether each surely had its `#pragma once`
        self.includes_left = MOST_INCLUDES
        self.has_pragma_operator = self.has_pragma_operand = False

    def tokens(self) -> Iterator[str]:
        options = " ".join(self.recipe.words).replace("-U ", "-U").split()
        if added_options() or any("++" in each for each in options if each[:4] == "-cl-"):
            raise UncertainError
        for option in options:
            if option.startswith("-D"):
                name, equals, value = option[2:].partition("=")
                self.macros.define(self.checked(f"{name} {value if equals else 1}"), True)
            elif option.startswith("-U"):
                self.macros.undefine(option[2:], True)
            elif not is_plain(option) and option != "-g":
                raise UncertainError
        yield from self.read(self.recipe.texts[0], "")

    @property
    def is_active(self) -> bool | None:
        states = {each.is_active for each in self.conditionals}
        return False if False in states else None if None in states else True

    def checked(self, text: str) -> str:
        """Without comments. Macros in doubt can hide a `_Pragma`, so it is sought in the text."""
        text = without_comments(text)
        self.has_pragma_operator |= "_Pragma" in text
        self.has_pragma_operand |= bool(PRAGMA_OPERAND.search(text))
        if self.has_pragma_operator and self.has_pragma_operand:
            raise UncertainError
        if OTHER_SPELLINGS.search(f"\n{text}"):
            raise UncertainError
        return text

    def read(self, text: str, path: str) -> Iterator[str]:
        text = self.checked(text)
        self.open_files.append(path)
        start = 0
        for found in DIRECTIVE.finditer(text):
            yield from self.code(text[start : found.start()])
            start, (name, rest) = found.end(), found.groups()
            if name.startswith(("if", "el", "endif")):
                self.branch(name, rest)
            elif self.is_active is not False:
                yield from self.obey(name, rest)
        yield from self.code(text[start:])
        self.open_files.pop()

    def code(self, text: str) -> Iterator[str]:
        if text.isspace() or (is_active := self.is_active) is False:
            return
        tokens = self.macros.expand(tokens_of(text))
        if is_active:
            yield from tokens
            return
        innermost = next(each for each in self.conditionals[::-1] if each.is_active is None)
        for token in tokens:
            innermost.braces += (token == "{") - (token == "}")
            yield from (DOUBT, token)

    def branch(self, name: str, text: str) -> None:
        if name.startswith("if"):
            self.conditionals.append(Conditional(was_taken=self.is_active is False))
        if not self.conditionals:
            raise UncertainError
        conditional, test = self.conditionals[-1], name.removeprefix("el")
        if name in ("else", "endif") or conditional.was_taken:
            conditional.enter(1)
        elif name in ("if", "elif", "ifdef", "ifndef"):
            prefix = {"if": "", "ifdef": "defined ", "ifndef": "!defined "}[test]
            conditional.enter(self.value_of(prefix + text))
        else:
            raise UncertainError
        if name == "endif":
            self.conditionals.pop()

    def value_of(self, condition: str) -> Value:
        def answer(found: re.Match[str]) -> str:
            is_defined = self.macros.is_defined(found[1] or found[2])
            return f" {DOUBT if is_defined is None else int(is_defined)} "

        condition = re.sub(r"\bdefined\b\s*(?:\(\s*([\w$]+)\s*\)|([\w$]+))", answer, condition)
        tokens = list(self.macros.expand(tokens_of(condition)))
        return evaluate(tokens, {n: 0 for n in tokens if self.macros.is_defined(n) is False})

    def obey(self, name: str, text: str) -> Iterator[str]:
        is_certain = bool(self.is_active)
        if name == "define":
            self.macros.define(text, is_certain)
        elif name == "undef":
            self.macros.undefine(text.strip(), is_certain)
        elif name == "include":
            yield from self.include(text)
        elif name == "pragma" and text.strip() == "once":
            self.read_once[self.open_files[-1]] = is_certain
        elif name not in ("", "pragma", "line", "warning", "error") or (
            name == "pragma" and UNSUPPORTED_PRAGMA.match(text)
        ):
            raise UncertainError

    def include(self, text: str) -> Iterator[str]:
        self.includes_left -= 1
        found = HEADER_NAME.fullmatch(text) or HEADER_NAME.fullmatch(
            text_of(self.macros.expand(tokens_of(text)))
        )
        if found is None or self.includes_left < 0 or len(self.open_files) > DEEPEST:
            raise UncertainError
        path, content = self.header(found[1] or found[2])
        if self.read_once.get(path) or (path in self.open_files and not self.is_active):
            return
        self.conditionals.append(Conditional(None if path in self.read_once else True))
        yield from self.read(content, path)
        self.branch("endif", "")

    def header(self, name: str) -> tuple[str, str]:
        """Its path and text. Drivers search in different orders, so all matches must agree."""
        folders = [os.path.dirname(self.open_files[-1]), *self.includes.folders, os.curdir]
        files = (self.file_at(os.path.join(folder, name)) for folder in folders)
        found = {text: path for path, text in filter(None, files)}
        found |= {each.text: name for each in self.recipe.headers if each.name == name}
        if len(found) != 1:
            raise UncertainError
        ((text, path),) = found.items()
        return path, text

    def file_at(self, candidate: str) -> tuple[str, str] | None:
        """As the build saw it. But no scan finds a file that a macro names, so that is read now."""
        if path := self.matches.get(candidate):
            return path, self.includes.files[path].text
        try:
            path = None if self.includes.is_complete else located(candidate)
            return None if path is None else (path, examine(path).text)
        except (OSError, ValueError):
            raise UncertainError from None
