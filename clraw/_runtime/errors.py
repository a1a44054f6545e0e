"""The exception for an argument that a compiler would have rejected."""

from .ref import CURE, Ref


def wrong_type(owner: str, name: str, wanted: str, value: object, cure: str = "") -> TypeError:
    given = "None" if value is None else type(value).__name__
    if getattr(type(value), "__module__", "") == "numpy":
        given = f"numpy.{given}"
    if isinstance(value, Ref):
        cure = CURE
    return TypeError(f"{owner}: {name} must be {wanted}, not {given}" + (cure and f"; {cure}"))
