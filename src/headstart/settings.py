"""What `--set KEY=VALUE` can change."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import product
from typing import Any

from headstart.errors import UserError, unknown
from headstart.recipe import AUTO, DIFFICULTIES, Recipe

PENALTIES = {"l2": 0.0, "elasticnet": 0.5, "l1": 1.0}
MOST_RECIPES = 30


def _typed(name: str, kind: Any, value: Any) -> Any:
    try:
        return kind(value)
    except (TypeError, ValueError, OverflowError):
        raise UserError(f"The setting {name} takes a value of type {kind.__name__}, not {value!r}.") from None


def _choices(name: str, kind: Any, value: Any) -> tuple[Any, ...]:
    if isinstance(value, str):
        value = AUTO[name] if value == "auto" and name in AUTO else [each.strip() for each in value.split(",")]
    return tuple(_typed(name, kind, each) for each in (value if isinstance(value, list | tuple) else [value]))


@dataclass(frozen=True)
class Settings:
    """A zero means that headstart chooses. `tuning` has the values to try for each field of a `Recipe` that is set."""

    folds: int = 5
    size: int = 0
    penalty: str = "l2"
    strength: float = 0.0
    words: str = ""
    pairs: str = ""
    tuning: dict[str, tuple[Any, ...]] = field(default_factory=dict)

    @classmethod
    def parse(cls, given: Mapping[str, Any] | None) -> "Settings":
        own: dict[str, Any] = {each.name: each.type for each in fields(cls) if each.name != "tuning"}
        tuned: dict[str, Any] = {each.name: each.type for each in fields(Recipe)}
        values: dict[str, Any] = {"tuning": {}}
        for name, value in (given or {}).items():
            if name in own:
                values[name] = _typed(name, own[name], value)
            elif name in tuned:
                values["tuning"][name] = _choices(name, tuned[name], value)
            else:
                raise unknown("setting", name, own | tuned)
        settings = cls(**values)
        if settings.penalty not in PENALTIES:
            raise unknown("penalty", settings.penalty, PENALTIES)
        if not (
            2 <= settings.folds <= 50 and settings.strength >= 0 and (not settings.size or 16 <= settings.size <= 2048)
        ):
            raise UserError("folds runs from 2 to 50, size from 16 to 2048, and strength cannot be negative.")
        if not 0 < len(recipes := settings.recipes()) <= MOST_RECIPES:
            raise UserError(f"The settings make {len(recipes)} combinations. There must be 1 to {MOST_RECIPES}.")
        for each in recipes:
            Recipe(**each)
        return settings

    def recipes(self) -> list[dict[str, Any]]:
        return [dict(zip(self.tuning, each, strict=True)) for each in product(*self.tuning.values())]

    @property
    def difficulty_column(self) -> str | None:
        return next((each for each in self.tuning.get("curriculum", ()) if each not in DIFFICULTIES), None)
