"""From checked JSON to frozen dataclasses, guided by their annotations."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def build(shape: type[T], data: Mapping[str, Any]) -> T:
    """Keys that `shape` lacks are left out; keys that `data` lacks take their defaults."""
    return cast(T, _convert(shape, data))


def _convert(shape: Any, value: Any) -> Any:
    origin, arguments = get_origin(shape), get_args(shape)
    if value is None:
        return None
    if origin is UnionType:
        choices = [choice for choice in arguments if choice is not NoneType]
        if len(choices) == 1:
            return _convert(choices[0], value)
        return tuple(value) if isinstance(value, list) else value
    if origin is tuple:
        return tuple(_convert(arguments[0], item) for item in value)
    if origin in (dict, Mapping):
        return {key: _convert(arguments[1], item) for key, item in value.items()}
    if isinstance(shape, type) and is_dataclass(shape):
        hints = get_type_hints(shape)
        return shape(**{key: _convert(hints[key], value[key]) for key in hints.keys() & value})
    if shape is int or (isinstance(shape, type) and issubclass(shape, Enum)):
        return shape(value)
    return value
