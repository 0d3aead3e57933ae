"""What `--set KEY=VALUE` can change."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from headstart.errors import UserError, unknown

PENALTIES = {"l2": 0.0, "elasticnet": 0.5, "l1": 1.0}


@dataclass(frozen=True)
class Settings:
    """A zero means that headstart chooses."""

    folds: int = 5
    size: int = 0
    penalty: str = "l2"
    strength: float = 0.0

    @classmethod
    def parse(cls, given: Mapping[str, Any] | None) -> "Settings":
        types: dict[str, Any] = {each.name: each.type for each in fields(cls)}
        values = {}
        for name, value in (given or {}).items():
            if name not in types:
                raise unknown("setting", name, types)
            try:
                values[name] = types[name](value)
            except (TypeError, ValueError):
                raise UserError(
                    f"The setting {name} takes a value of type {types[name].__name__}, not {value!r}."
                ) from None
        settings = cls(**values)
        if settings.penalty not in PENALTIES:
            raise unknown("penalty", settings.penalty, PENALTIES)
        if not (
            2 <= settings.folds <= 50 and settings.strength >= 0 and (not settings.size or 16 <= settings.size <= 2048)
        ):
            raise UserError("folds runs from 2 to 50, size from 16 to 2048, and strength cannot be negative.")
        return settings
