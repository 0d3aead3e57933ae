"""Source rows weighted by how like the target they are (Shimodaira 2000; Bickel et al. 2007)."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from headstart.heads.linear import stacked
from headstart.methods.adaptation.contract import Adapted, Adapter, Shift

CAP = 10  # times the mean weight


def domain_odds(source: Any, target: Any) -> np.ndarray:
    """For the source's rows and then the target's, the held-out log odds of being the target's."""
    sizes = [source.shape[0], target.shape[0]]
    if min(sizes) < 2:
        return np.zeros(sum(sizes))
    classifier = LogisticRegression(class_weight="balanced", tol=1e-3, max_iter=300)
    features, is_target = stacked(source, target), np.repeat([0, 1], sizes)
    return np.asarray(cross_val_predict(classifier, features, is_target, cv=min(3, *sizes), method="decision_function"))


class Importance(Adapter):
    name, dense_only = "importance", False
    assumes = "the same input has the same label in both sets, and the source has rows like the target's"

    def adapt(self, shift: Shift) -> Adapted:
        weights = np.exp(domain_odds(shift.source, shift.target)[: len(shift.targets)].astype(float))
        weights = np.minimum(weights, CAP * weights.mean())
        return Adapted(shift.ridge(shift.source, weights / weights.mean()))
