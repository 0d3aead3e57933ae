"""Three copies of each feature: one shared, one for the source and one for the target (Daumé 2007)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from headstart.heads.linear import Head, Linear, stacked
from headstart.heads.ridge import weighted_ridge
from headstart.methods.contract import Goal, Learner, View
from headstart.methods.related.pool import Borrowing, centred


@dataclass
class _Copies:
    view: View
    goal: Goal

    def head(self, strength: float) -> Head:
        """`strength` is how much more a specific weight is penalised than a shared one."""
        related, own = self.view.related, self.view.features
        assert related
        every = stacked(related.features, own)
        is_target = np.repeat([0, 1], [len(related.targets), self.view.rows]).astype(np.float32)[:, None]
        sides = [side * strength**-0.5 for side in (is_target, 1 - is_target)]
        if sparse.issparse(every):
            copies = sparse.hstack([every, *map(every.multiply, sides), is_target], format="csr")
        else:
            copies = np.hstack([every, *(every * side for side in sides), is_target])
        fitted = weighted_ridge(copies, np.vstack([related.targets, self.goal.targets]), None, related.penalty)
        shared, specific, _ = np.split(fitted.weights[:-1], 3)
        return centred(Linear(shared + specific * strength**-0.5, fitted.bias), own)


class SharedSpecific(Borrowing):
    name = "shared-specific"

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (4,)

    def seconds(self, view: View, goal: Goal) -> float:
        return 5 * super().seconds(view, goal)

    def learner(self, view: View, goal: Goal) -> Learner:
        return _Copies(view, goal)
