"""Frozen dataclasses that import `dataclasses`, which is slow, only for those who ask for it."""

from typing import Any, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")


class FromDataclasses:
    """An attribute that `dataclasses` looks for, taken from a real dataclass with these fields."""

    def __init__(self, kind: type, name: str) -> None:
        self.kind, self.name = kind, name

    def __get__(self, owner: object, kind: type) -> Any:
        from dataclasses import dataclass

        fields = self.kind.__annotations__
        defaults = {name: value for name, value in vars(self.kind).items() if name in fields}
        model: type = type(self.kind.__name__, (), {"__annotations__": fields, **defaults})
        value = getattr(dataclass(frozen=True)(model), self.name)
        setattr(self.kind, self.name, value)
        return value


def refuse(self: object, name: str, value: object = None) -> NoReturn:
    from dataclasses import FrozenInstanceError

    raise FrozenInstanceError(f"cannot change the field {name!r}")


@dataclass_transform(frozen_default=True)
def frozen_dataclass(kind: type[T]) -> type[T]:
    """As `dataclass(frozen=True)`, for a class whose own `__init__` fills `vars(self)`."""
    names = tuple(kind.__annotations__)

    def values(self: object) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in names)

    def equals(self: object, other: object) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    def describe(self: object) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__qualname__}({fields})"

    def replace(self: object, /, **changes: object) -> object:
        return type(self)(**vars(self) | changes)

    members = {
        "__eq__": equals,
        "__hash__": lambda self: hash(values(self)),
        "__repr__": describe,
        "__replace__": replace,
        "__setattr__": refuse,
        "__delattr__": refuse,
        "__match_args__": names,
    }
    for name in ("__dataclass_fields__", "__dataclass_params__"):
        members[name] = FromDataclasses(kind, name)
    for name, member in members.items():
        setattr(kind, name, member)
    return kind
