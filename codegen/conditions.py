"""Turns the expressions of registry/*.toml into code for one command."""

import ast
from collections.abc import Collection, Container
from dataclasses import dataclass

from .errors import GeneratorError, excerpt

BUILTINS = ("abs", "any", "len")


@dataclass(frozen=True)
class Condition:
    code: str
    parameters: frozenset[str]


class Inapplicable(Exception):
    """The expression needs a parameter or a constant that this command or registry lacks."""


class Translator(ast.NodeTransformer):
    def __init__(self, parameters: Collection[str], constants: Container[str]) -> None:
        self.parameters, self.constants = parameters, constants
        self.used: set[str] = set()
        self.loop_variables: set[str] = set()

    def lacks(self, node: ast.expr) -> bool:
        is_constant = isinstance(node, ast.Name) and node.id.startswith("CL_")
        return is_constant and ast.unparse(node) not in self.constants

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        # No bit and no property name is 0, so 0 stands in for those; a value to compare has no
        # stand-in.
        for side in (node.left, *node.comparators):
            for value in side.elts if isinstance(side, ast.Tuple) else [side]:
                if self.lacks(value):
                    raise Inapplicable(ast.unparse(value))
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        self.loop_variables |= {ast.unparse(loop.target) for loop in node.generators}
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name == "several":  # bits; in line, as it is asked of every buffer's flags
            bits = ast.Call(ast.Attribute(self.visit(node.args[0]), "bit_count"), [], [])
            return ast.Compare(bits, [ast.Gt()], [ast.Constant(1)])
        if name == "is_address":  # in line too, to spare a buffer the call
            kind = ast.Call(ast.Name("type"), [self.visit(node.args[0])], [])
            return ast.Compare(kind, [ast.IsNot()], [ast.Name("memoryview")])
        function = ast.Name(name if name in BUILTINS else f"_rules.{name}")
        return ast.Call(function, [self.visit(argument) for argument in node.args], [])

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if self.lacks(node):
            return ast.Constant(0)
        if node.id in self.parameters:
            self.used.add(node.id)
        elif not (node.id.startswith("CL_") or node.id in {"POINTER_SIZE", *self.loop_variables}):
            raise Inapplicable(node.id)
        return node


def translate(text: str, parameters: Collection[str], constants: Container[str]) -> Condition:
    try:
        tree = ast.parse(f"({text})", mode="eval").body
    except SyntaxError:
        raise GeneratorError(f"the annotation {excerpt(text)} is not an expression") from None
    translator = Translator(parameters, constants)
    code = ast.unparse(translator.visit(tree))
    # unparse brackets every `not` and every generator, which only makes them harder to read.
    for node in ast.walk(ast.parse(code)):
        inner = ast.unparse(node)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            for operator in ("and", "or"):
                code = code.replace(f" {operator} ({inner})", f" {operator} {inner}")
        elif isinstance(node, ast.GeneratorExp):
            code = code.replace(f"({inner})", inner)
    return Condition(code, frozenset(translator.used))


def keeping_fault(code: str) -> str:
    """`code`, with its value, or that of the last operand of its `and`, kept as `_fault`."""
    tree = ast.parse(code, mode="eval").body
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        tree.values[-1] = ast.NamedExpr(ast.Name("_fault"), tree.values[-1])
        return ast.unparse(tree)
    return f"_fault := {code}"
