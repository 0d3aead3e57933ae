"""Self-training: unlabelled rows are given the labels that the model predicts, and it learns again from those.

Each row is relabelled by a head fitted without it, so that a wrong label cannot confirm itself.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from headstart.heads import links
from headstart.heads.linear import Linear, stacked
from headstart.heads.ridge import Ridge
from headstart.heads.spectrum import Spectrum
from headstart.methods.adaptation.alignment import matched
from headstart.methods.adaptation.contract import Adapted, Adapter, Shift

ROUNDS, NEIGHBOURS = 10, 7
MOST_ROWS = 1500  # of each set


def with_shares(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The bias under which the classes are predicted in these shares (Sinkhorn's scaling)."""
    odds, factors = np.exp(scores - scores.max(1, keepdims=True)), np.ones(len(shares))
    for _ in range(50):
        predicted = odds * factors
        factors *= shares / ((predicted / predicted.sum(1, keepdims=True)).mean(0) + 1e-12)
    return np.log(factors / factors.max())


def spreading(features: Any) -> Callable[[np.ndarray], np.ndarray]:
    """A function that draws each row's probabilities towards those of its neighbours (Zhou et al. 2004)."""
    graph = kneighbors_graph(features, min(NEIGHBOURS, features.shape[0] - 1), include_self=False, metric="cosine")
    graph = normalize(graph + graph.T, "l1")

    def spread(predicted: np.ndarray) -> np.ndarray:
        found = predicted
        for _ in range(10):
            found = 0.25 * predicted + 0.75 * (graph @ found)
        return found

    return spread


def relabel(
    features: Any, known: np.ndarray, start: np.ndarray, penalty: float, shares: np.ndarray
) -> tuple[Linear, np.ndarray]:
    """The first rows of `features` have the targets `known`, and the rest the probabilities `start`.

    Returns the last head and its held-out scores for the rest. The labels keep the proportions `shares`.
    """
    spectrum, every, count = Spectrum(features), np.arange(features.shape[0]), len(known)
    scores, spread = np.log(start + 1e-9), spreading(features[count:])
    for number in range(1, ROUNDS + 1):
        sharp = 2 * scores / max(float(scores.std(1).mean()), 1e-9) * (1 + 2 * number / ROUNDS)
        sharp = sharp + with_shares(sharp, shares)
        targets = np.vstack([known, spread(links.predict("class", sharp))])
        ridge = Ridge(spectrum, targets)
        scores = ridge.left_out(penalty, every, every[count:]) + targets.mean(0)
    head = ridge.head(penalty)
    return Linear(head.weights, head.bias + targets.mean(0)), scores


class SelfTraining(Adapter):
    """After normalising, and with the classes held to the source's shares."""

    name, classes_only, dense_only = "self-training", True, False
    assumes = "the target's classes form clusters, in about the source's shares"

    def adapt(self, shift: Shift) -> Adapted:
        source, target = shift.source[:MOST_ROWS], shift.target[:MOST_ROWS]
        source = matched(source, target) if isinstance(source, np.ndarray) else source
        shares = shift.targets.mean(0) + 1e-6
        head, scores = relabel(
            stacked(source, target), shift.targets[:MOST_ROWS], shift.start[:MOST_ROWS], shift.penalty, shares
        )
        bias = shift.factor * head.bias + with_shares(shift.factor * scores, shares) - shift.prior
        return Adapted(Linear(shift.factor * head.weights, bias), points=(source, target))
