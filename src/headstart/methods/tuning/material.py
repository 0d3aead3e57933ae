"""What a tuner can learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from headstart.data.digests import digest
from headstart.encoders.contract import OUTPUT
from headstart.encoders.network import Network
from headstart.recipe import Scope


@dataclass
class Rows:
    """Some of a student's rows, with their targets and groups. `difficulty` is the user's own measure."""

    rows: np.ndarray
    targets: np.ndarray
    groups: np.ndarray
    difficulty: np.ndarray | None = None

    def take(self, which: np.ndarray) -> "Rows":
        difficulty = None if self.difficulty is None else self.difficulty[which]
        return Rows(self.rows[which], self.targets[which], self.groups[which], difficulty)


@dataclass
class Material:
    """The labelled items, then any others. `frozen` has the encoder's features of the first items, by tap."""

    network: Network
    items: Sequence[Any]
    task: str
    outputs: int
    frozen: dict[str, np.ndarray] = field(default_factory=dict)
    source: Rows | None = None
    source_task: str = ""
    same_task: bool = True
    unlabelled: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    adapting: bool = False  # the unlabelled rows are those that the model is for
    untrained: bool = False
    tasks: dict[str, tuple[str, Rows]] = field(default_factory=dict)  # the other label columns
    labelled: Rows | None = None  # all rows of this task, in the same groups as theirs
    top: int = 0  # the deepest block worth running, where that is not the last

    @property
    def depth(self) -> int:
        return self.top or self.network.depth

    def tap(self, scope: Scope) -> str:
        return f"block{scope.top or self.top}" if scope.top or self.top else OUTPUT

    @cached_property
    def fingerprint(self) -> str:
        weights = [] if self.network.revision else self.network.backbone.state_dict().values()
        contents = (*self.items, *(each.cpu().float().numpy() for each in weights))
        return digest((self.network.revision, repr(self.network.frontend), *contents))
