"""What a parameter is for, judged by its type, its name and its neighbours.

A wrong guess here corrupts memory, so whatever is in doubt is left to an annotation.
"""

from collections.abc import Sequence

from .facts import Table
from .model import Declaration
from .typesystem import Kind, TypeSystem

INTEGERS = ("size_t", "int", "cl_int", "cl_uint", "cl_long", "cl_ulong")
QUERY_TAIL = ["param_value_size", "param_value", "param_value_size_ret"]


def guess(parameters: Sequence[Declaration], index: int, types: TypeSystem) -> Table:
    """Return the role of one parameter and its keys, or nothing if no convention settles it."""
    parameter = parameters[index]
    names = [other.name for other in parameters]
    if parameter.callback is not None:
        return {"role": "callback"}
    kind = types.kind(parameter)
    if "param_name" in names and names[-3:] == QUERY_TAIL and parameter.name == "param_value":
        return {"role": "query"}
    if parameter.depth == 0:
        return by_value(kind)
    if parameter.extent:
        is_fixed = parameter.const and parameter.extent.isdigit() and parameter.depth == 1
        if is_fixed and kind is Kind.NUMBER and parameter.base != "char":
            return {"role": "fixed_array", "lengths": [int(parameter.extent)]}
        return {}
    if parameter.depth == 2:
        count = count_before(parameters, index)
        return {"role": "pointer_array", "length": count} if count and parameter.const else {}
    if parameter.base == "void":
        return untyped(parameter, names)
    if kind is Kind.OPAQUE:
        return {} if parameter.base in types.vectors else {"role": "memory"}
    if has_a_size(parameters, index):
        return {}
    if parameter.const:
        return typed_input(parameters, index, kind)
    return typed_output(parameters, index, kind)


def by_value(kind: Kind) -> Table:
    if kind is Kind.ADDRESS:
        return {"role": "memory", "optional": True}
    return {Kind.NUMBER: {"role": "number"}, Kind.HANDLE: {"role": "handle"}}.get(kind, {})


def is_count(parameter: Declaration) -> bool:
    named_so = parameter.name.startswith("num_") or parameter.name in ("count", "work_dim")
    return named_so and parameter.depth == 0


def count_before(parameters: Sequence[Declaration], index: int) -> str | None:
    """The count that heads the run of pointers in which `index` stands."""
    for earlier in reversed(parameters[:index]):
        if is_count(earlier):
            # With rows and columns, the length may be either, or their product.
            before = parameters[: parameters.index(earlier)][-1:]
            return None if any(map(is_count, before)) else earlier.name
        if not earlier.depth or earlier.name.endswith("wait_list"):
            break
    return None


def has_a_size(parameters: Sequence[Declaration], index: int) -> bool:
    """Whether a number beside a typed pointer looks like its size, which no convention covers."""
    parameter = parameters[index]
    beside = parameters[max(index - 1, 0) : index + 2] if "char" in parameter.base else ()
    return any(
        other.name.endswith(("size", "length", "len"))
        and (other in beside or other.name.startswith(f"{parameter.name}_"))
        for other in parameters
        if not other.depth
    )


def untyped(parameter: Declaration, names: Sequence[str]) -> Table:
    if parameter.name == "user_data":
        return {"role": "user_data"}
    sizes = [f"{parameter.name}_size", parameter.name.removesuffix("_value") + "_size"]
    if parameter.name == "ptr" or parameter.name.endswith("_ptr"):
        sizes.append("size")
    return next(({"role": "memory", "size": size} for size in sizes if size in names), {})


def typed_input(parameters: Sequence[Declaration], index: int, kind: Kind) -> Table:
    parameter = parameters[index]
    if parameter.base == "char":
        return {"role": "string"}
    if "propert" in parameter.base and kind is Kind.NUMBER:
        return {"role": "properties"}
    if parameter.base == "size_t" and parameter.name == "region":
        return {"role": "fixed_array", "lengths": [3]}
    if parameter.base == "size_t" and parameter.name.endswith("origin"):
        image = parameter.name.removesuffix("origin") + "image"
        # A fourth element picks the level of a mipmapped image.
        in_image = any(other.name == image for other in parameters)
        return {"role": "fixed_array", "lengths": [3, 4] if in_image else [3]}
    is_one_struct = kind is Kind.STRUCT and not is_plural(parameter.name)
    if count := count_before(parameters, index):
        return {} if is_one_struct else {"role": "in_array", "length": count}
    return {"role": "struct"} if is_one_struct else {}


def typed_output(parameters: Sequence[Declaration], index: int, kind: Kind) -> Table:
    parameter = parameters[index]
    if parameter.name == "errcode_ret":
        return {"role": "errcode"}
    if parameter.name.startswith("num_"):
        return {"role": "out_value"}
    if count := count_before(parameters, index):
        total = parameters[index + 1] if index + 1 < len(parameters) else None
        if total and total.name.startswith("num_") and total.depth and not total.const:
            return {"role": "out_array", "length": count, "total": total.name}
        if count == "num_entries":
            return {"role": "out_array", "length": count}
        return {}
    is_single = "char" not in parameter.base and not is_plural(parameter.name)
    may_be_counted = kind is Kind.NUMBER and follows_an_integer(parameters, index)
    is_one = is_single and not may_be_counted and kind is not Kind.ADDRESS
    return {"role": "out_value"} if is_one else {}


def follows_an_integer(parameters: Sequence[Declaration], index: int) -> bool:
    """One of a plain type could be a length, whatever its name: `bins`, and then `histogram`."""
    return any(not each.depth and each.base in INTEGERS for each in parameters[:index][-1:])


def is_plural(name: str) -> bool:
    stem = name.removesuffix("_ret")
    return stem.endswith(("s", "_list", "_array")) and not stem.endswith(("ss", "status"))
