"""What each folder may import, and that clobj keeps to clraw's public names."""

import ast
import re
import sys
from functools import cache

import pytest

import clobj
import clraw

from .drivers import ROOT, output_of

MAY_IMPORT = {
    "registry": set(),
    "codegen": {"cffi", "jinja2", "lxml"},
    "clraw": {"_cffi_backend"},
    "clobj": {"clraw", "numpy", "platformdirs"},
}
PUBLIC = {
    "clraw": {*clraw.__all__, "__all__", "__version__", "testing"},
    "clobj": {*clobj.__all__, "interop", "numpy"},
}


@cache
def trees_in(folder):
    return [ast.parse(path.read_text("utf-8")) for path in (ROOT / folder).rglob("*.py")]


def nodes_in(folder, *kinds):
    return [node for tree in trees_in(folder) for node in ast.walk(tree) if isinstance(node, kinds)]


def dotted_names(tree):
    """What a module takes from others, by imports and by the attributes of what it imports."""
    aliases = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            aliases |= {alias.asname or alias.name: alias.name for alias in node.names}
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            path = []
            while isinstance(node, ast.Attribute):
                path, node = [node.attr, *path], node.value
            if isinstance(node, ast.Name) and node.id in aliases:
                yield ".".join([aliases[node.id], *path])


def private_uses(tree, package):
    paths = (name.split(".") for name in dotted_names(tree))
    return [
        ".".join(path)
        for path in paths
        if path[0] == package
        and path[1:]
        and (path[1] not in PUBLIC[package] or any(map(is_private, path)))
    ]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def members_of(folder):
    """The private methods and attributes that the classes in a folder define."""
    names = set()
    for kind in nodes_in(folder, ast.ClassDef):
        for node in ast.walk(kind):
            if isinstance(node, ast.FunctionDef):
                names.add(node.name)
            elif isinstance(getattr(node, "ctx", None), ast.Store):
                names.add(getattr(node, "attr", getattr(node, "id", "")))
    return set(filter(is_private, names))


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_each_layer_imports_only_what_it_may(folder):
    packages = {name.partition(".")[0] for tree in trees_in(folder) for name in dotted_names(tree)}
    assert packages - sys.stdlib_module_names == MAY_IMPORT[folder]


def test_the_registry_is_data_only():
    others = {path.name for path in (ROOT / "registry").iterdir() if path.suffix != ".toml"}
    assert others - {"__pycache__"} == {"__init__.py"}
    (tree,) = trees_in("registry")
    assert ast.get_docstring(tree)
    assert tree.body[1:] == []


def test_the_generator_names_no_command_but_the_one_that_marks_a_registry():
    files = [*(ROOT / "codegen").rglob("*.py"), *(ROOT / "codegen").rglob("*.j2")]
    words = {word for file in files for word in re.findall(r"cl[A-Z]\w+", file.read_text("utf-8"))}
    assert words & PUBLIC["clraw"] == {"clGetPlatformIDs"}


@pytest.mark.parametrize(
    ("folder", "package"), [("clobj", "clraw"), ("examples", "clraw"), ("examples", "clobj")]
)
def test_a_layer_uses_only_the_public_names_of_the_one_below(folder, package):
    assert [name for tree in trees_in(folder) for name in private_uses(tree, package)] == []


@pytest.mark.parametrize(
    "code",
    [
        "import clraw.generated",
        "from clraw import _runtime",
        "from clraw.generated.tables import ERROR_NAMES",
        "import clraw as cl; cl.generated",
        "import clraw as cl; cl.cl_mem._size",
        "import clraw as cl; cl.testing._count_handles()",
    ],
)
def test_a_private_name_is_noticed(code):
    assert private_uses(ast.parse(code), "clraw")


def test_clobj_names_no_private_attribute_of_clraws_objects():
    theirs, ours = members_of("clraw"), members_of("clobj") | {"_fields"}  # a named tuple's
    used = {node.attr for node in nodes_in("clobj", ast.Attribute)}
    assert "_from_c" in theirs - ours
    assert used & (theirs - ours) == set()


def test_clobj_reads_no_private_attribute_of_a_handle():
    """Its own objects have attributes of the same names, so the source alone does not tell."""
    code = """
        import runpy, sys, clraw

        readers = set()

        def watched(slot):
            def read(handle):
                readers.add(sys._getframe(1).f_globals["__name__"].partition(".")[0])
                return slot.__get__(handle)

            return property(read, slot.__set__)

        for name in clraw.Handle.__slots__:
            setattr(clraw.Handle, name, watched(getattr(clraw.Handle, name)))
        for example in ("saxpy_clobj", "compile_and_link", "image_filter", "streaming"):
            runpy.run_path(f"examples/{example}.py", run_name="__main__")
        print(*readers)
    """
    assert output_of(code).splitlines()[-1] == "clraw"
