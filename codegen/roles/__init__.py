"""The roles that a parameter can play, each of which writes its own part of a function."""

from .arrays import FixedArray, InArray, Offsets, PointerArray, Properties
from .base import Refusal, Role, Scope
from .callbacks import Callback, UserData
from .memory import Memory
from .outputs import ErrorCode, OutArray, OutValue
from .queries import Query
from .values import Handle, Number, String, StructValue

ROLES: dict[str, type[Role]] = {
    "number": Number,
    "handle": Handle,
    "string": String,
    "struct": StructValue,
    "in_array": InArray,
    "fixed_array": FixedArray,
    "pointer_array": PointerArray,
    "offsets": Offsets,
    "properties": Properties,
    "memory": Memory,
    "out_value": OutValue,
    "out_array": OutArray,
    "errcode": ErrorCode,
    "query": Query,
    "callback": Callback,
    "user_data": UserData,
}

__all__ = [
    "ROLES",
    "Callback",
    "ErrorCode",
    "Handle",
    "InArray",
    "OutArray",
    "OutValue",
    "Properties",
    "Query",
    "Refusal",
    "Role",
    "Scope",
]
