"""The settings of one training run, and which weights it changes."""

from dataclasses import dataclass

from headstart.errors import UserError, unknown

ORDERS = ("easy", "hard", "random")
PACES = {"linear": lambda x: x, "root": lambda x: x**0.5, "square": lambda x: x**2, "step": lambda x: float(x >= 0.5)}
AUGMENTS = ("none", "light", "flip", "colour")
DIFFICULTIES = ("", "loss", "margin", "length")
# What `auto` stands for: each value becomes a candidate.
AUTO = {
    "l1": (0.0, 0.03, 0.3),
    "l2": (0.0, 1e-4, 1e-2),
    "l2sp": (0.0, 0.01, 1.0),
    "distill": (0.0, 0.3, 3.0),
    "dropout": (0.0, 0.1, 0.3),
    "smoothing": (0.0, 0.1, 0.3),
    "average": (0.0, 0.25, 0.5),
}


@dataclass(frozen=True)
class Recipe:
    """`blocks`, `epochs`, `rate` and `batch` are chosen for the data where they are 0, and `frozen` where it is -1."""

    blocks: int = 0
    frozen: int = -1
    epochs: int = 0
    rate: float = 0.0
    batch: int = 0
    decay: float = 1.0
    unfreeze: float = 0.0
    average: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    l2sp: float = 0.0
    distill: float = 0.0
    dropout: float = 0.0
    smoothing: float = 0.0
    patience: int = 0
    augment: str = "none"
    curriculum: str = ""
    order: str = "easy"
    pace: str = "linear"
    switch: int = 0

    def __post_init__(self) -> None:
        for name, known in (("augment", AUGMENTS), ("order", ORDERS), ("pace", PACES)):
            if getattr(self, name) not in known:
                raise unknown(name, getattr(self, name), known)
        for name, value in vars(self).items():
            if not isinstance(value, str) and not (-1 if name == "frozen" else 0) <= value < float("inf"):
                raise UserError(f"The setting {name} must be finite, and cannot be negative.")
            if name in ("unfreeze", "average", "dropout", "smoothing") and value >= 1:
                raise UserError(f"The setting {name} is a fraction below 1.")
        if self.switch and self.curriculum in DIFFICULTIES:
            raise UserError("The setting switch needs curriculum=COLUMN, a column that gives each row's stage.")


@dataclass(frozen=True)
class Scope:
    """The levels from `low` to `high` learn, and those from `fresh` up start from random weights.

    The network is cut after `top` blocks, if that is given. With `lora`, low-rank additions learn in place of the
    matrices. A level is a block, counted from 1; what follows the last block is one level more.
    """

    low: int
    high: int
    top: int = 0
    fresh: int = 0
    lora: bool = False
