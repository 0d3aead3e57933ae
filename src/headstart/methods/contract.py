"""What a method is given, and what it must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy.sparse import issparse

from headstart.heads.linear import Head, Scaler
from headstart.heads.spectrum import Spectrum
from headstart.settings import Settings

CLOSED_FORM_SIDE = 3000  # the most rows, or else columns, that are decomposed


@dataclass(eq=False)
class View:
    """The scaled features of one tap of one branch. `anchors` are the class names, embedded in the same space."""

    branch: str
    tap: str
    kind: str
    pretrained: bool
    scaler: Scaler
    features: Any
    anchors: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "View":
        return self if np.array_equal(rows, np.arange(self.rows)) else replace(self, features=self.features[rows])

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.features)

    def forget(self) -> None:
        """Free the decomposition, which is twice the size of the features."""
        self.__dict__.pop("spectrum", None)

    @property
    def rows(self) -> int:
        return self.features.shape[0]

    @property
    def cells(self) -> int:
        return self.features.nnz if issparse(self.features) else self.features.size

    @property
    def decomposable(self) -> bool:
        return min(self.features.shape) <= CLOSED_FORM_SIDE

    @property
    def plain_table(self) -> bool:
        return self.kind == "table" and not self.pretrained


@dataclass
class Goal:
    """What is to be learnt: a row of `targets` for each row of the view."""

    task: str
    targets: np.ndarray
    settings: Settings
    seed: int

    def take(self, rows: np.ndarray) -> "Goal":
        return replace(self, targets=self.targets[rows])

    @property
    def outputs(self) -> int:
        return self.targets.shape[1]


class Learner(Protocol):
    """Scores are relative to the prior. A closed-form learner also has `left_out(strength, groups, rows)`."""

    def head(self, strength: float) -> Head: ...


class Method(ABC):
    """A method fits the rows it is given. Only the planner splits and scores."""

    name: ClassVar[str]
    closed_form: ClassVar[bool] = False  # cheap enough for every view; the others get the best views only

    def applies(self, view: View, goal: Goal) -> bool:
        return view.anchors is None

    def promising(self, view: View, goal: Goal) -> bool:
        """Whether it is worth running where the user has not asked for it."""
        return True

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        """The amounts of regularisation to try, the most first."""
        return (0.0,)

    @abstractmethod
    def seconds(self, view: View, goal: Goal) -> float:
        """About how long one learner takes, with all its strengths, on a laptop."""

    @abstractmethod
    def learner(self, view: View, goal: Goal) -> Learner: ...
