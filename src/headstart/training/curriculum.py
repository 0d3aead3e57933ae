"""The order in which rows are met. Both samplers work in a DataLoader; call `set_epoch` before each epoch."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from torch.utils.data import Sampler

from headstart.errors import UserError, unknown
from headstart.recipe import ORDERS, PACES


class Shuffled(Sampler[int]):
    """Every row once an epoch, in an order that depends on the seed and the epoch alone."""

    def __init__(self, count: int, seed: int = 0) -> None:
        self.count, self.seed, self.epoch = count, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int]:
        return iter(self.draw(np.random.default_rng([self.seed, self.epoch])).tolist())

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self.count)


def _ordered(difficulty: Any, order: str, seed: int) -> np.ndarray:
    if order not in ORDERS:
        raise unknown("order", order, ORDERS)
    difficulty = np.asarray(difficulty, float)
    if order == "random":
        return np.random.default_rng(seed).permutation(difficulty)
    return difficulty if order == "easy" else -difficulty


class CurriculumSampler(Shuffled):
    """Draws from the easiest share of the rows, which grows from `start` to all by the share `until` of the run.

    Every epoch is as long as the data. `order="hard"` and `"random"` are the controls, at the same pace (Wu, Dyer and
    Neyshabur 2021). With `classes`, each row's class, every class grows at the same pace.
    """

    def __init__(
        self,
        difficulty: Sequence[float] | np.ndarray,
        epochs: int,
        *,
        pace: str = "linear",
        order: str = "easy",
        start: float = 0.4,
        until: float = 1.0,
        classes: Any = None,
        seed: int = 0,
    ) -> None:
        super().__init__(len(difficulty), seed)
        if pace not in PACES:
            raise unknown("pace", pace, PACES)
        self.epochs, self.pace, self.start, self.until = epochs, PACES[pace], start, until
        scores, ties = _ordered(difficulty, order, seed), np.random.default_rng(seed).random(self.count)
        classes, rank = np.zeros(self.count) if classes is None else np.asarray(classes), np.zeros(self.count)
        for rows in (np.flatnonzero(classes == each) for each in np.unique(classes)):
            rank[rows[np.lexsort((ties[rows], scores[rows]))]] = np.arange(len(rows)) / len(rows)
        self.rank = rank

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        progress = self.epoch / max(1e-9, self.until * (self.epochs - 1)) if self.epochs > 1 else 1.0
        pool = np.flatnonzero(self.rank < self.start + (1 - self.start) * self.pace(min(1.0, progress)))
        return np.concatenate([rng.permutation(pool) for _ in range(-(-self.count // len(pool)))])[: self.count]


class StagedSampler(Shuffled):
    """The rows of the lowest stage until the epoch `switch`, then those of the next (Bengio et al. 2009).

    `stages` has a number a row. With more than two stages, list the epochs, or each but the last takes `switch`.
    """

    def __init__(self, stages: Any, switch: int | Sequence[int], *, order: str = "easy", seed: int = 0) -> None:
        super().__init__(len(stages), seed)
        levels, self.stages = np.unique(_ordered(stages, order, seed), return_inverse=True)
        self.switches = switch * np.arange(1, len(levels)) if isinstance(switch, int) else np.asarray(switch)
        if len(self.switches) != len(levels) - 1:
            raise UserError(f"{len(levels)} stages need {len(levels) - 1} switch epochs.")

    def _rows(self) -> np.ndarray:
        return np.flatnonzero(self.stages == (self.epoch >= self.switches).sum())

    def __len__(self) -> int:
        return len(self._rows())

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self._rows())


def in_batches(sampler: Shuffled, epoch: int, size: int, lengths: np.ndarray) -> list[np.ndarray]:
    """An epoch in batches. Within each run of 16 batches, rows of like length go together, to save padding."""
    sampler.set_epoch(epoch)
    rng = np.random.default_rng([sampler.seed, epoch])
    rows, batches = sampler.draw(rng), []
    for run in np.array_split(rows, -(-len(rows) // (16 * size))):
        if np.ptp(lengths[run]):
            run = run[np.argsort(lengths[run] * rng.uniform(0.9, 1.1, len(run)), kind="stable")]
        own = np.array_split(run, max(1, round(len(run) / size)))
        batches += [own[at] for at in rng.permutation(len(own))]
    return batches
