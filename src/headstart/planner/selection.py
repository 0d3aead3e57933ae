"""From candidates' held-out scores on some rows to the blend that ships. The estimate repeats all of this."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from headstart.heads import links
from headstart.heads.blend import EVENNESS, fit_blend
from headstart.methods.contract import Goal
from headstart.planner.validation import ENOUGH_ROWS, Candidate, standard_error

SLIGHT = 0.03  # a member with a smaller share than this earns nothing
NEGLIGIBLE = 0.002  # a difference in log loss that is a tie however sure it is


@dataclass(eq=False)
class Pick:
    """A candidate at one of its strengths, with the factor that calibrates it alone."""

    candidate: Candidate
    option: int
    factor: float

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return np.float32(self.factor) * self.candidate.scores[self.option][rows]


@dataclass
class Blend:
    """`shares` is each member's say in the answer: its weight times the spread of its scores."""

    picks: list[Pick]
    weights: np.ndarray
    bias: np.ndarray
    shares: np.ndarray

    def scores(self, rows: np.ndarray) -> np.ndarray:
        parts = (np.float32(weight) * pick.scores(rows) for pick, weight in zip(self.picks, self.weights, strict=True))
        return sum(parts, np.tile(self.bias, (len(rows), 1)))

    @property
    def pretrained(self) -> list[str]:
        return list(dict.fromkeys(each.candidate.view.branch for each in self.picks if each.candidate.view.pretrained))

    @property
    def borrows(self) -> bool:
        return any(each.candidate.view.borrows for each in self.picks)


class Selector:
    """Chooses using `rows` of the scored rows, and no others. `targets` and `groups` are those of all scored rows."""

    def __init__(self, goal: Goal, targets: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> None:
        self.task, self.rows, self.targets, self.groups = goal.task, rows, targets[rows], groups[rows]
        self.prior = links.prior(goal.task, goal.targets)
        self._picks: dict[Candidate, Pick] = {}

    def pick(self, candidate: Candidate) -> Pick:
        if candidate not in self._picks:
            option = int(np.argmin([each[self.rows].mean() for each in candidate.losses]))
            factor = links.temperature(self.task, candidate.scores[option][self.rows], self.targets)
            self._picks[candidate] = Pick(candidate, option, factor)
        return self._picks[candidate]

    def blend(self, candidates: Iterable[Candidate]) -> Blend:
        """Members that earn nothing are left out, so their taps and blocks need not be computed."""
        picks = [pick for pick in map(self.pick, candidates) if pick.factor > 0]
        # Beside a source the rows are very few, and many heads are sound: their mean beats any choice among them.
        evenness = EVENNESS * (10 if any(each.candidate.view.borrows for each in picks) else 1)
        while True:
            scores = np.array([each.scores(self.rows) for each in picks])
            weights, bias = fit_blend(self.task, scores, self.targets, self.prior, evenness)
            say = weights * np.array([each.std() for each in scores])
            earning = say > min(SLIGHT * say.sum(), say.max(initial=0) / 2)
            kept = [each for each, earns in zip(picks, earning, strict=True) if earns]
            if not say[~earning].any():
                return Blend(kept, weights[earning], bias, say[earning] / say.sum())
            picks = kept

    def gain(self, larger: Blend, smaller: Blend) -> tuple[float, float]:
        """The larger blend's gain in loss, allowing for its extra weights; and the least gain that is no tie."""
        ours, theirs = (links.losses(self.task, each.scores(self.rows), self.targets) for each in (larger, smaller))
        unit = 2 * ours.mean() if self.task == "number" else 1.0
        extra = len(set(larger.picks) - set(smaller.picks))
        allowance = unit * min(extra, 2 * len(set(larger.pretrained) - set(smaller.pretrained))) / len(self.rows)
        return float((theirs - ours).mean() - allowance), max(
            standard_error(theirs - ours, self.groups), unit * NEGLIGIBLE
        )

    def choose(self, candidates: list[Candidate], costs: dict[str, float]) -> Blend:
        """Blend them all, then do without a source that does clear harm, and without encoders that only tie."""
        full = self.blend(candidates)
        own = [each for each in candidates if not each.view.borrows]
        if own and full.borrows and not self._ties(alone := self.blend(own), full):
            candidates, full = own, alone
        best = full
        if len(self.rows) < ENOUGH_ROWS or not full.pretrained:
            return full
        plain = [each for each in candidates if not each.view.pretrained]
        if plain and self._ties(full, alone := self.blend(plain)):
            return alone
        for branch in sorted(full.pretrained, key=lambda name: -costs[name]):
            if len(best.pretrained) > 1 and branch in best.pretrained:
                kept = set(best.pretrained) - {branch}
                smaller = self.blend(
                    each for each in candidates if not each.view.pretrained or each.view.branch in kept
                )
                best = smaller if self._ties(full, smaller) else best
        return best

    def _ties(self, larger: Blend, smaller: Blend) -> bool:
        gain, clear = self.gain(larger, smaller)
        return gain < clear
