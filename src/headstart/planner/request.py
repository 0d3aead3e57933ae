"""What the user has asked of a fit."""

from dataclasses import dataclass, field
from typing import Any

from headstart.encoders.catalogue import Entry
from headstart.errors import UserError, unknown
from headstart.methods import METHODS
from headstart.settings import Settings

PROBE, NO_TRANSFER = "probe", "no-transfer"


@dataclass
class Request:
    """Empty `encoders` and `methods` leave the choice to the planner. `spent` is the time gone before it starts."""

    encoders: list[Entry] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    metric: str | None = None
    recall: dict[Any, float] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    budget: float = 300.0
    seed: int = 0
    spent: float = 0.0

    def __post_init__(self) -> None:
        for name in self.methods:
            if name not in (*METHODS, PROBE, NO_TRANSFER):
                raise unknown("method", name, (PROBE, NO_TRANSFER, *METHODS))
        if not self.budget > 0:
            raise UserError("The budget is a number of seconds above 0.")
        if not 0 <= self.seed < 2**32:
            raise UserError("The seed is a whole number from 0 to 4294967295.")
        for label, wanted in self.recall.items():
            if not 0 < wanted <= 1:
                raise UserError(f"The recall for {label!r} is a fraction above 0 and at most 1, such as 0.95.")
        if NO_TRANSFER in self.methods and (self.encoders or PROBE in self.methods):
            raise UserError(
                f"The method {NO_TRANSFER} uses no pretrained encoder, so it cannot go with one, or with {PROBE}."
            )

    @property
    def heads(self) -> list[str]:
        return [name for name in self.methods if name in METHODS]
