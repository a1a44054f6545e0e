"""A Griffe extension that shows clobj as users see it, with no private names."""

import dataclasses
import inspect
import pkgutil
from contextlib import suppress
from functools import reduce
from typing import Any

import griffe

NEEDLESS_LABELS = {"cached", "class-attribute", "instance-attribute", "module-attribute"}


class PublicView(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        if pkg.name == "clraw":
            defined(pkg["Vector"]).bases = []  # type: ignore[attr-defined]
        if pkg.name != "clobj":
            return
        exported = [defined(pkg[str(name)]) for name in pkg.exports or ()]
        for name in ("numpy", "numpy.linalg", "numpy.fft", "numpy.random"):
            exported += map(as_it_runs, (pkg[name][str(each)] for each in pkg[name].exports))
        for name in ("interop", "interop.gl"):
            exported += (defined(pkg[name][str(each)]) for each in pkg[name].exports)
        exported = [each for each in dict.fromkeys(exported) if not each.is_module]
        classes = [each for each in exported if isinstance(each, griffe.Class)]
        self.modules = pkg.modules_collection
        # These are read before any class is changed, since they are found through its bases.
        self.ancestors = {kind: {base.path for base in kind.mro()} for kind in classes}
        inherited = {kind: kind.inherited_members for kind in classes}
        for kind in classes:
            kind.members.update(inherited[kind])
            kind.bases = list(filter(self.is_public_base, kind.bases))
            for name, member in list(kind.members.items()):
                original = kind.members.get(str(getattr(member, "value", "")))
                if original is not None and original.is_function:  # as in `barrier = marker`
                    kind.members[name] = griffe.Alias(name, original, parent=kind)
        for each in [*exported, *(member for kind in classes for member in kind.members.values())]:
            self.simplify(defined(each))

    def is_public_base(self, base: str | griffe.Expr) -> bool:
        """Whether it is one of clobj's public classes, or one of Python's exceptions."""
        path = base if isinstance(base, str) else base.canonical_path
        return "." not in path or any(path == kind.path for kind in self.ancestors)

    def simplify(self, member: griffe.Object) -> None:
        if isinstance(member, griffe.Function):
            member.returns = self.spelled_out(member.returns)
            for parameter in member.parameters:
                parameter.annotation = self.spelled_out(parameter.annotation)
        elif isinstance(member, griffe.Attribute):
            annotation = member.annotation
            if isinstance(annotation, griffe.ExprSubscript) and str(annotation.left) == "Attribute":
                annotation, member.labels = annotation.slice, {"query"}
            member.annotation = self.spelled_out(annotation)
            member.labels -= NEEDLESS_LABELS

    def spelled_out(self, annotation: Any) -> Any:
        """`annotation`, with each private name in it replaced by what that stands for."""
        if isinstance(annotation, griffe.ExprName):
            with suppress(KeyError, griffe.AliasResolutionError):  # a name from another package
                return self.meaning(defined(self.modules[annotation.canonical_path])) or annotation
        elif isinstance(annotation, list | tuple):
            return [self.spelled_out(each) for each in annotation]
        elif isinstance(annotation, griffe.Expr) and not isinstance(
            annotation, griffe.ExprAttribute
        ):
            names = (field.name for field in dataclasses.fields(annotation))
            parts = {name: self.spelled_out(getattr(annotation, name)) for name in names}
            return dataclasses.replace(annotation, **parts)
        return annotation

    def meaning(self, named: griffe.Object) -> Any:
        """An alias's type, a type variable's bound, or the classes that share a private base."""
        if isinstance(named, griffe.Attribute):
            if isinstance(named.value, griffe.ExprCall):
                keywords = (a for a in named.value.arguments if isinstance(a, griffe.ExprKeyword))
                return next((each.value for each in keywords if each.name == "bound"), "Any")
            # An alias of a bare name is kept: `DTypeLike` says more than `Any`.
            return (
                None if isinstance(named.value, griffe.ExprName) else self.spelled_out(named.value)
            )
        heirs = sorted(kind.name for kind, paths in self.ancestors.items() if named.path in paths)
        if named in self.ancestors or not heirs:
            return None
        names: list[griffe.Expr] = [griffe.ExprName(name, self.modules["clobj"]) for name in heirs]
        return reduce(lambda left, right: griffe.ExprBinOp(left, "|", right), names)


def defined(member: griffe.Object | griffe.Alias) -> griffe.Object:
    return member.final_target if isinstance(member, griffe.Alias) else member


def as_it_runs(member: griffe.Object | griffe.Alias) -> griffe.Object:
    """A function that a table makes is only an assignment in the source, so Python is asked."""
    module, value = member.parent, pkgutil.resolve_name(member.path)
    assert isinstance(module, griffe.Module)
    try:
        found = defined(member)
    except griffe.AliasResolutionError:  # one of NumPy's own, such as a dtype
        found = griffe.Attribute(member.name, docstring=griffe.Docstring("NumPy's own."))
        module.set_member(member.name, found)
    if found.is_attribute and inspect.isroutine(value):
        parameters = (
            griffe.Parameter(
                each.name,
                kind=griffe.ParameterKind[each.kind.name.lower()],
                default=None if each.default is each.empty else repr(each.default),
            )
            for each in inspect.signature(value).parameters.values()
        )
        docstring = griffe.Docstring(value.__doc__ or "")
        found = griffe.Function(
            member.name, parameters=griffe.Parameters(*parameters), docstring=docstring
        )
        module.set_member(member.name, found)
    return found
