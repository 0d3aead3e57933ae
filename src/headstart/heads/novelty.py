"""Whether an input is unlike the training data, judged without keeping any training row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.data.folds import deal
from headstart.heads.linear import issparse
from headstart.parts import part

FALSE_ALARMS = 0.01
MOST_ROWS = 4000


@part("subspace")
@dataclass
class Subspace:
    """The Mahalanobis distance under probabilistic PCA: `variance` along the main `axes`, and `noise` off them."""

    mean: np.ndarray
    axes: np.ndarray
    variance: np.ndarray
    noise: float
    limit: float = 0.0

    @classmethod
    def fit(cls, features: np.ndarray) -> "Subspace":
        from sklearn.utils.extmath import randomized_svd

        centred = features - features.mean(0)
        count, width = centred.shape
        _, sizes, axes = randomized_svd(centred, max(1, min(64, count // 4, width)), n_iter=2, random_state=0)
        total, variance = float((centred**2).sum()) / count + 1e-9, sizes**2 / count
        noise = max((total - variance.sum()) / max(1, width - len(axes)), 0.01 * total / width)
        return cls(features.mean(0), axes, np.maximum(variance, noise), float(noise))

    def distance(self, features: np.ndarray) -> np.ndarray:
        centred = features - self.mean
        along = (centred @ self.axes.T) ** 2
        return (along / self.variance).sum(1) + ((centred**2).sum(1) - along.sum(1)) / self.noise


@part("known-terms")
@dataclass
class KnownTerms:
    """For TF-IDF: the share of a text that is made of terms never seen."""

    seen: np.ndarray
    limit: float = 0.0

    @classmethod
    def fit(cls, features: Any) -> "KnownTerms":
        return cls(features.getnnz(0) > 0)

    def distance(self, features: Any) -> np.ndarray:
        return 1 - (features.power(2) if issparse(features) else features**2) @ self.seen.astype(np.float32)


def fit_novelty(features: Any, groups: np.ndarray) -> Subspace | KnownTerms:
    """The limit is the distance that 1 in 100 held-out rows passes."""
    rng = np.random.default_rng(0)
    rows = np.sort(rng.permutation(len(groups))[:MOST_ROWS])
    kind = KnownTerms if issparse(features) else Subspace
    detector = kind.fit(features if issparse(features) else features[rows])
    features, fold = features[rows], deal(groups[rows], np.zeros(len(rows), int), 5, rng)
    if len(set(fold)) == 1:
        fold = np.arange(len(rows)) % 5
    held = [
        kind.fit(features[fold != each]).distance(features[fold == each]) for each in set(fold) if (fold != each).any()
    ]
    distances = np.concatenate(held or [detector.distance(features)])
    detector.limit = float(np.quantile(distances, 1 - FALSE_ALARMS, method="higher")) + 1e-5
    return detector
