"""clobj's layers import one way, and keep out of each other's private attributes."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from ..drivers import ROOT

# Each may import only those before it.
LAYERS = [
    "generated.tokens",
    "_base",
    "generated.attributes",
    "_installation",
    "_devices",
    "_compiler",
    "_tracking",
    "_commands",
    "_memory",
    "_queues",
    "_kernels",
    "_arrays",
    "_compute",
    "numpy",
    "interop",
    "_timeline",
    "_notebook",
    "_pickling",
    "_doctor",
    "_cli",
]
# These name a higher class, in an annotation only, since users should see it in a signature.
EXCEPTIONS = {
    "generated.attributes": "a query may give any object, as `Event.command_queue` a Queue",
    "_base.resource": "`info` takes a Device",
    "_memory.image": "`from_array` and `numpy` take a Queue",
}
# The private attributes that a module may use although it does not define them.
BORROWED = {
    "_kernels.binding": {"_inner"},  # the loop over a launch's arguments, which `peek` would slow
    "_tracking.event": {"_inner", "_address"},  # inherited by the Event that it makes
}
OF_PYTHON = {
    "_exit",
    "_fields",
    "_handle",
    "_replace",
    "_getframe",
    "_is_owned",
    "_SubParsersAction",
}


@cache
def modules():
    """Each module's tree and package, by its name within clobj."""
    found = {}
    for path in (ROOT / "clobj").rglob("*.py"):
        *package, stem = path.relative_to(ROOT).with_suffix("").parts
        name = ".".join([*package, stem][1:]).removesuffix(".__init__")
        if name not in ("__init__", "__main__", "generated"):
            found[name] = (ast.parse(path.read_text("utf-8")), ".".join(package))
    return found


def imports_in(node, package, for_types=False):
    """The modules of clobj that it imports, in functions too, and whether only for annotations."""
    if isinstance(node, ast.Import):
        yield from ((each.name[6:], for_types) for each in node.names if each.name[:5] == "clobj")
    elif isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names if source.partition(".")[0] == "clobj" else ():
            inner = f"{source}.{alias.name}"[6:]
            yield inner if inner in modules() else source[6:], for_types
    is_guard = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
    for child in ast.iter_child_nodes(node):
        yield from imports_in(child, package, for_types or (is_guard and child in node.body))


def level_of(module):
    """The package itself, whose name here is empty, is above all."""
    own = [n for n, layer in enumerate(LAYERS) if f"{module}.".startswith(f"{layer}.")]
    assert own or not module, f"{module} is in no layer"
    return own[0] if own else len(LAYERS)


def upward(module, tree, package):
    return [each for each in imports_in(tree, package) if level_of(each[0]) > level_of(module)]


def test_imports_go_down_the_layers():
    found = {name: up for name, source in modules().items() if (up := upward(name, *source))}
    assert found.keys() == EXCEPTIONS.keys()
    assert [each for up in found.values() for each, for_types in up if not for_types] == []


@pytest.mark.parametrize(
    "code",
    [
        "from .._arrays.array import Array",
        "from .. import _arrays",
        "from .. import Array",
        "import clobj",
        "def f():\n from clobj._queues import queue",
        "if TYPE_CHECKING:\n from .._queues.queue import Queue",
    ],
)
def test_an_import_that_goes_up_is_noticed(code):
    assert upward("_memory.buffer", ast.parse(code), "clobj._memory")


def test_no_modules_import_each_other_even_within_a_layer():
    graph = {
        name: {each for each, for_types in imports_in(*source) if not for_types}
        for name, source in modules().items()
    }
    order = list(TopologicalSorter(graph).static_order())  # which raises for a cycle
    assert order.index("_base.errors") < order.index("_cli")


def test_few_modules_lie_outside_the_layers():
    assert len(list((ROOT / "clobj").glob("*.py"))) <= 8


def test_the_architecture_page_lists_the_layers_in_order():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    folders = [layer for layer in LAYERS if (ROOT / "clobj" / layer).is_dir()]
    assert re.findall(r"(?m)^\| `(_\w+|numpy|interop)/`", page) == folders


def borrowed(tree):
    """The private attributes that a module uses on other objects, and does not itself define."""
    defined, used = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute) and re.fullmatch(r"_[A-Za-z]\w*", node.attr):
            is_own = ast.unparse(node.value) in ("self", "cls", "super()")
            if not is_own:
                used.add(node.attr)
            elif isinstance(node.ctx, ast.Store):
                defined.add(node.attr)
    return used - defined - OF_PYTHON


def test_a_private_attribute_is_used_only_in_the_module_of_its_class():
    found = {name: names for name, (tree, _) in modules().items() if (names := borrowed(tree))}
    assert found == BORROWED
    assert borrowed(ast.parse("def f(queue): return queue._staging")) == {"_staging"}


def loops_under_a_permit(tree):
    """Python 3.13 and 3.14 can skip a `finally` if Ctrl-C comes between a loop's turns."""
    tries = [node for node in ast.walk(tree) if isinstance(node, ast.Try) and node.finalbody]
    holding = [each for each in tries if "permit.append" in ast.unparse(each.finalbody)]
    return [n.lineno for t in holding for n in ast.walk(t) if isinstance(n, ast.For | ast.While)]


def test_no_loop_is_written_under_a_permit():
    assert [name for name, (tree, _) in modules().items() if loops_under_a_permit(tree)] == []
    code = "try:\n  while x: pass\nfinally:\n  free.permit.append(None)"
    assert loops_under_a_permit(ast.parse(code)) == [2]
