"""Moving the source's features onto the target's: by their means and spreads, covariances, or main directions."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from headstart.heads.linear import Linear
from headstart.methods.adaptation.contract import Adapted, Adapter, Shift

MOVED = "the features moved as a whole, and each class has the same share in both sets"
DIRECTIONS = 80


def main_axes(features: np.ndarray, count: int) -> np.ndarray:
    """Features by axes."""
    count = max(1, min(count, len(features) - 1, features.shape[1]))
    return np.asarray(randomized_svd(features - features.mean(0), count, random_state=0)[2].T)


def matched(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The source with each column given the target's mean and spread."""
    ours, theirs = source.std(0), target.std(0)
    floor = 0.1 * (ours.mean() + theirs.mean()) / 2 + 1e-9
    return np.asarray((source - source.mean(0)) * ((theirs + floor) / (ours + floor)) + target.mean(0))


class Normalise(Adapter):
    """Normalisation statistics of the target's own (Li et al. 2017)."""

    name, assumes = "normalise", MOVED

    def adapt(self, shift: Shift) -> Adapted:
        source = matched(shift.source, shift.target)
        return Adapted(shift.ridge(source), points=(source, shift.target))


def _root(features: np.ndarray, power: float) -> np.ndarray:
    """A power of the covariance, shrunk by as much as its mean variance."""
    values, axes = np.linalg.eigh(np.atleast_2d(np.cov(features.T)))
    return np.asarray((axes * (values.clip(0) + values.mean() + 1e-12) ** power) @ axes.T)


class Coral(Adapter):
    """Whitens the source and gives it the target's covariance (Sun, Feng and Saenko 2016)."""

    name, assumes = "coral", MOVED

    def adapt(self, shift: Shift) -> Adapted:
        change = _root(shift.source, -0.5) @ _root(shift.target, 0.5)
        source = ((shift.source - shift.source.mean(0)) @ change + shift.target.mean(0)).astype(np.float32)
        return Adapted(shift.ridge(source), points=(source, shift.target))


class Subspace(Adapter):
    """Turns the source's main directions onto the target's (Fernando et al. 2013)."""

    name, assumes = "subspace", MOVED

    def adapt(self, shift: Shift) -> Adapted:
        count = min(DIRECTIONS, -(-3 * shift.source.shape[1] // 4))
        ours, theirs, centre = main_axes(shift.source, count), main_axes(shift.target, count), shift.target.mean(0)
        source = (shift.source - shift.source.mean(0)) @ ours @ (ours.T @ theirs)
        head = shift.ridge(source)
        weights = theirs @ head.weights
        return Adapted(Linear(weights, head.bias - centre @ weights), points=(source, (shift.target - centre) @ theirs))
