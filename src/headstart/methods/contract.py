"""What a method is given, and what it must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy.sparse import issparse

from headstart.heads.linear import Head, Scaler
from headstart.heads.spectrum import Spectrum
from headstart.settings import Settings

CLOSED_FORM_SIDE = 3000  # the most rows, or else columns, that are decomposed


@dataclass
class Related:
    """A source's labelled rows in a view's space, the ridge penalty that suits them, and the heads fitted so far."""

    features: Any
    targets: np.ndarray
    penalty: float
    same_task: bool = True
    heads: dict[str, Any] = field(default_factory=dict)


@dataclass
class Earlier:
    """An earlier model's head. `same` marks, for each of its classes, the new class that it is."""

    head: Head
    same: np.ndarray


@dataclass(eq=False)
class View:
    """The scaled features of one tap of one branch. `anchors` are the class names, embedded in the same space.

    A view `borrows` if anything from `--source` goes into it.
    """

    branch: str
    tap: str
    kind: str
    pretrained: bool
    scaler: Scaler
    features: Any
    anchors: np.ndarray | None = None
    related: Related | None = None
    earlier: Earlier | None = None
    unlabelled: Any = None
    borrows: bool = False

    @property
    def bare(self) -> bool:
        """Whether it holds features alone, for the ordinary heads."""
        return all(each is None for each in (self.anchors, self.related, self.earlier, self.unlabelled))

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
    """What is to be learnt: a row of `targets` for each row of the view. `ages` run from 0, the newest, to 1."""

    task: str
    targets: np.ndarray
    settings: Settings
    seed: int
    weights: np.ndarray | None = None
    ages: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Goal":
        return replace(self, targets=self.targets[rows], ages=None if self.ages is None else self.ages[rows])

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
    needs: ClassVar[str] = ""  # "source" for labelled rows beside the target's, "unlabelled" for any others
    weighs: ClassVar[bool] = False  # whether it heeds a goal's `weights`

    @property
    def label(self) -> str:
        return self.name

    def variants(self, view: View) -> list["Method"]:
        return [self]

    def applies(self, view: View, goal: Goal) -> bool:
        return view.bare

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
