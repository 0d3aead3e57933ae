"""What learns: the methods that tune an encoder on the labelled rows alone."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from headstart.recipe import Recipe, Scope

if TYPE_CHECKING:
    from headstart.methods.tuning.tuner import Tuner


class Tuning:
    """`scope` says what learns in a network of `depth` blocks, where the recipe's `blocks` is settled.

    `needs` is what it must have beside labelled rows: a labelled "source", a "target" without labels, any
    "unlabelled" rows, other "tasks" or an earlier "model". `passes` is its work for one row, where plain tuning does 1.
    """

    name: ClassVar[str]
    needs: ClassVar[str] = ""
    passes: float = 1
    beside: Sequence[str] = ()  # the other tasks that it learns
    defaults: ClassVar[dict[str, Any]] = {}
    once_on_others: ClassVar[bool] = False  # whether `prepare` makes a run on the other rows
    from_scratch: ClassVar[bool] = False  # with no encoder named, it takes a small untrained network

    @property
    def label(self) -> str:
        return self.name

    def recipe(self, given: Mapping[str, Any]) -> Recipe:
        return Recipe(**(self.defaults | dict(given)))

    def blocks(self, depth: int) -> list[int]:
        """The values of `blocks` to choose from, the most promising first."""
        return [0]

    def scope(self, depth: int, recipe: Recipe) -> Scope:
        return Scope(max(0, recipe.frozen) + 1, depth + 1)

    def prepare(self, tuner: "Tuner") -> None:
        """Once, before the first labelled row is met: add terms to the loss, or learn from other rows."""

    def finish(self, tuner: "Tuner") -> None:
        """Once, before the encoder ships."""


class All(Tuning):
    name = "tune-all"
    defaults: ClassVar = {"decay": 0.9}


class Head(Tuning):
    name = "tune-head"

    def scope(self, depth: int, recipe: Recipe) -> Scope:
        return Scope(depth + 2, depth + 1)


class Last(Tuning):
    name = "tune-last"

    def blocks(self, depth: int) -> list[int]:
        return sorted({max(1, round(depth * share)) for share in (1 / 2, 1 / 3, 1 / 4, 1 / 6)}, reverse=True)

    def scope(self, depth: int, recipe: Recipe) -> Scope:
        return Scope(max(1, depth - recipe.blocks + 1), depth + 1)


class First(Tuning):
    """For input that changes at a low level, such as a new speaker or microphone."""

    name = "tune-first"

    def blocks(self, depth: int) -> list[int]:
        return [max(1, depth // 3)]

    def scope(self, depth: int, recipe: Recipe) -> Scope:
        return Scope(1, recipe.blocks)


class Cut(Tuning):
    """Keeps the first blocks, drops the rest, and tunes the top third of those kept."""

    name = "cut"

    def blocks(self, depth: int) -> list[int]:
        return [max(1, depth // 2)]

    def scope(self, depth: int, recipe: Recipe) -> Scope:
        frozen = recipe.frozen if recipe.frozen >= 0 else 2 * recipe.blocks // 3
        return Scope(frozen + 1, recipe.blocks, top=recipe.blocks)


class Afresh(Cut):
    """Keeps the first blocks fixed, and starts the rest from random weights (Yosinski et al. 2014)."""

    name = "afresh"

    def scope(self, depth: int, recipe: Recipe) -> Scope:
        frozen = recipe.frozen if recipe.frozen >= 0 else recipe.blocks
        return Scope(frozen + 1, depth + 1, fresh=recipe.blocks + 1)


class Lora(Last):
    """Low-rank additions to the matrices of the last blocks (Hu et al. 2022), merged in when the run is over."""

    name = "lora"

    def blocks(self, depth: int) -> list[int]:
        return [max(1, depth), *super().blocks(depth)]

    def scope(self, depth: int, recipe: Recipe) -> Scope:
        return Scope(super().scope(depth, recipe).low, depth + 1, lora=True)


class Scratch(Tuning):
    name = "scratch"
    from_scratch = True
    defaults: ClassVar = {"augment": "light"}

    def scope(self, depth: int, recipe: Recipe) -> Scope:
        return Scope(max(0, recipe.frozen) + 1, depth + 1, fresh=1)
