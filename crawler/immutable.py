"""Dataclasses that a run makes several of for every page."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(cls: type[T]) -> type[T]:
    """Frozen for the type checker alone, since `frozen=True` makes each four times as dear."""
    return dataclass(slots=True, unsafe_hash=True)(cls)
