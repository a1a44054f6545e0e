"""Works out what a type's name stands for from its definition, by OpenCL C's rules of alignment."""

from collections.abc import Mapping
from contextlib import suppress

from ..._base.dtypes import CType, Field
from ..parameters import builtin, optional_builtin
from .expressions import evaluate
from .outline import (
    INTEGER_WORDS,
    TAGS,
    Declaration,
    Outline,
    declarations_in,
    enumerators_in,
    inside_braces,
    take_specifier,
)
from .tokens import UncertainError, end_of, split, take_attributes, tokens_of, without_attributes


class Layouts:
    """The types of one source. Its results hold only if `missing` stays empty."""

    def __init__(self, outline: Outline, answers: Mapping[str, CType]) -> None:
        """`answers` are the compiler's, for names that the text leaves in doubt."""
        self.outline, self.answers = outline, answers
        self.missing: set[str] = set()  # the names to ask the compiler about
        self.found: dict[str, CType] = {}

    def named(self, name: str) -> CType:
        """As a driver spells it: "real", "struct body" or "real[4]"."""
        if name not in self.found:
            self.found[name] = CType()  # for a name that is defined as itself
            try:
                self.found[name] = builtin(name) or self.defined(name)
            except (UncertainError, RecursionError):
                if name not in self.answers:
                    self.missing.add(name)
                self.found[name] = self.answers.get(name, CType(size=1))
        return self.found[name]

    def defined(self, name: str) -> CType:
        if "[" in name:
            return self.declared(Declaration(*take_specifier(tokens_of(name))))
        definition = self.outline.find(name, self.outline.types)
        if definition is None:
            if (ctype := optional_builtin(name)) is None:
                raise UncertainError
            return ctype
        return self.declared(definition)

    def declared(self, declaration: Declaration) -> CType:
        specifier, rest = declaration
        lengths = []
        while rest:
            if rest[0] != "[":
                raise UncertainError  # a pointer, a bit field or an attribute
            end = end_of(rest, 0)
            lengths.append(self.positive(rest[1 : end - 1]))
            rest = rest[end:]
        ctype = self.specified(specifier)
        for length in lengths[::-1]:
            ctype = CType("", length * ctype.size, ctype.alignment, element=ctype)
        return ctype

    def positive(self, expression: list[str]) -> int:
        tokens = list(expression)
        while "sizeof" in tokens[:-1]:
            start = tokens.index("sizeof")
            end = end_of(tokens, start + 1)
            tokens[start:end] = [f"{self.size_of(tokens[start + 2 : end - 1])}u"]
        if (value := evaluate(tokens, self.outline.enumerators)) is None or value < 1:
            raise UncertainError
        return value

    def size_of(self, operand: list[str]) -> int:
        """Only of a type's name; a variable's or an expression's is left to the compiler."""
        name = " ".join(operand)
        if not (builtin(name) or name in self.outline.types) or not (size := self.named(name).size):
            raise UncertainError
        return size

    def specified(self, specifier: list[str]) -> CType:
        if specifier[0] in INTEGER_WORDS:
            widths = [word for word in specifier if word in ("char", "short", "long")]
            name = "u" * ("unsigned" in specifier) + (" ".join(widths) or "int")
        elif "{" not in specifier:
            name = " ".join(specifier)
        else:
            return self.enum(specifier) if specifier[0] == "enum" else self.record(specifier)
        if not all(word.isidentifier() for word in specifier) or name in TAGS:
            raise UncertainError
        return self.named(name)

    def enum(self, specifier: list[str]) -> CType:
        values = list(enumerators_in(specifier, self.outline.enumerators).values())
        if None in values or "__attribute__" in specifier:
            raise UncertainError
        is_signed = any(value and value < 0 for value in values)
        return CType("int" if is_signed else "uint", 4, 4, is_enum=True)

    def record(self, specifier: list[str]) -> CType:
        """A struct or a union."""
        after = specifier[end_of(specifier, specifier.index("{")) :]
        attributes = take_attributes(specifier[1:])[0] + take_attributes(after)[0]
        is_packed, alignment = self.placement(attributes)
        fields, size = [], 0
        for statement in filter(None, split(inside_braces(specifier), ";")):
            for name, (member, declarator) in members_in(statement).items():
                end = len(declarator)
                with suppress(ValueError):
                    end = declarator.index("__attribute__")
                attributes, rest = take_attributes(declarator[end:])
                ctype = self.declared(Declaration(member, declarator[:end]))
                if rest or not ctype.size:
                    raise UncertainError
                is_field_packed, least = self.placement(attributes)
                step = max(least, 1 if is_packed or is_field_packed else ctype.alignment)
                offset = 0 if specifier[0] == "union" else size + -size % step
                if name or specifier[0] == "union" or not ctype.fields:
                    fields.append(Field(name, offset, ctype))
                else:  # the fields of an anonymous struct are its parent's own
                    fields += [each._replace(offset=offset + each.offset) for each in ctype.fields]
                size, alignment = max(size, offset + ctype.size), max(alignment, step)
        whole = CType("", size + -size % alignment, alignment)
        if specifier[0] == "union":
            return whole._replace(members=tuple(each.ctype for each in fields))
        return whole._replace(fields=tuple(fields)) if all(each.name for each in fields) else whole

    def placement(self, attributes: list[list[str]]) -> tuple[bool, int]:
        """Whether they say "packed", and the least alignment that they ask for."""
        is_packed, alignment = False, 1
        for name, *value in attributes:
            if name.strip("_") == "packed":
                is_packed = True
            elif name.strip("_") == "aligned":
                alignment = max(alignment, self.positive(value))
            else:
                raise UncertainError
        return is_packed, alignment


def members_in(statement: list[str]) -> dict[str, Declaration]:
    """An anonymous struct or union has the empty name."""
    specifier, rest = take_specifier(statement)
    if not rest and without_attributes(specifier)[:2] in (["struct", "{"], ["union", "{"]):
        return {"": Declaration(specifier, [])}
    return declarations_in(statement)
