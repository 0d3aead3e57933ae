"""Which of the four situations the data is in. It sets the order in which ways to tune are tried."""

from dataclasses import dataclass

import numpy as np

from headstart.encoders.contract import block_of
from headstart.heads import links
from headstart.planner.search import Search

LARGE, LARGE_CLASS = 1000, 20  # rows in all, and for each class
EARLY = 2 / 3  # of an encoder's depth
LITTLE = 0.15  # of the loss
ORDER = {
    (False, True): ["tune-last"],
    (False, False): ["cut", "tune-last"],
    (True, True): ["tune-all", "tune-last"],
    (True, False): ["tune-all", "scratch", "cut"],
}


@dataclass
class Situation:
    """`removed` is the share of the loss of ignoring the input that the best frozen features remove.

    `depth` is where in the encoder those are, as a share. Both are None where no encoder ran.
    """

    large: bool
    similar: bool
    rows: int
    removed: float | None = None
    depth: float | None = None

    @property
    def order(self) -> list[str]:
        return ORDER[self.large, self.similar]


def situation_of(search: Search, depths: dict[str, int]) -> Situation:
    """Data is unlike what an encoder knows when its early blocks serve best, or when no block serves well."""
    goal, rows = search.goal, len(search.rows)
    large = rows >= max(LARGE, LARGE_CLASS * goal.outputs)
    frozen = [each for each in search.finished if each.view.branch in depths and each.view.bare]
    if not frozen or not len(search.folds.scored):
        return Situation(large, bool(frozen), rows)
    best, truth = min(frozen, key=lambda each: each.loss), goal.targets[search.judged]
    blind = links.losses(goal.task, np.tile(links.prior(goal.task, truth), (len(truth), 1)), truth).mean()
    block = block_of(best.view.tap)
    removed, depth = float(1 - best.loss / max(blind, 1e-9)), block / depths[best.view.branch] if block else 1.0
    return Situation(large, removed > 0.7 or (removed >= LITTLE and depth > EARLY), rows, removed, depth)
