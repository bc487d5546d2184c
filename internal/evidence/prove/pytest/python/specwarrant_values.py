"""Gives a mutant a different value of the same type."""

from __future__ import annotations

import copy
import dataclasses
import datetime
import enum
import numbers
from typing import Any

# The name by which a mutant's source calls Changer.different.
BUILTIN = "_specwarrant_different"

MAX_DEPTH = 4


class Changer:
    """Remembers whether it changed any value, since a mutant that changed none says nothing of the tests."""

    def __init__(self) -> None:
        self.changed = False

    def different(self, value: object, depth: int = 0) -> object:
        """Keeps the types of a collection's items too, and never makes a value empty or zero."""
        if depth > MAX_DEPTH:
            return value
        other = scalar(value)
        if other is not None:
            self.changed = True
            return other
        if type(value) is list and isinstance(value, list) and value:
            self.changed = True
            items = [self.different(item, depth + 1) for item in value]
            return [*items, items[-1]]
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(self.different(item, depth + 1) for item in value)
        if isinstance(value, (tuple, set, frozenset)) and type(value) in (tuple, set, frozenset):
            return type(value)(self.different(item, depth + 1) for item in value)
        if isinstance(value, dict):
            mapping = copy.copy(value)
            for key, item in value.items():
                mapping[key] = self.different(item, depth + 1)
            return mapping
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            record = copy.copy(value)
            for field in dataclasses.fields(value):
                # This also sets the fields of a frozen class.
                object.__setattr__(record, field.name, self.different(getattr(value, field.name), depth + 1))
            return record
        return value


def scalar(value: Any) -> object:
    """Returns None for a value that is no scalar, or that has no other of its type."""
    if isinstance(value, enum.Enum):
        return next((member for member in type(value) if member is not value), None)
    if isinstance(value, bool):
        return not value
    if isinstance(value, complex):
        return value + 1
    if isinstance(value, numbers.Number):
        number: Any = value
        # A float is doubled too, so that the change is outside a test's relative tolerance.
        scaled = number * 2 if isinstance(value, float) else number
        return type(number)(scaled - 1 if number < 0 else scaled + 1)
    if type(value) is str:
        return value + "x"
    if type(value) is bytes:
        return value + b"x"
    if isinstance(value, (datetime.date, datetime.timedelta)):
        return value + datetime.timedelta(days=1)
    return None
