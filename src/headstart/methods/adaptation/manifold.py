"""Manifold embedded distribution alignment (Wang et al. 2018), with that paper's settings.

Rows are put in the subspaces that lie between the source's and the target's (Gong et al. 2012). A kernel classifier
there is kept smooth between neighbours, and made to give both sets the same mean, as a whole and class by class.
The kernel is made of random features, so the model keeps no row.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph

from headstart.heads import links
from headstart.heads.linear import Chained, Linear, Waves, Whitened
from headstart.methods.adaptation.alignment import main_axes, matched
from headstart.methods.adaptation.contract import Adapted, Adapter, Shift

DIRECTIONS, NEIGHBOURS, ROUNDS = 20, 10, 10
ALIGNMENT, SMOOTHNESS, PENALTY = 10.0, 1.0, 0.1
CLASSWISE = 0.5  # the share of the alignment that is class by class
FREQUENCIES = 1000
MOST_ROWS = 5000  # of each set


def between(source: np.ndarray, target: np.ndarray, count: int) -> np.ndarray:
    """A matrix whose products are the geodesic flow kernel's."""
    ours, theirs = main_axes(source, count), main_axes(target, count)
    left, cosines, right = np.linalg.svd(ours.T @ theirs, full_matrices=False)
    ours, theirs, angles = ours @ left, theirs @ right.T, np.arccos(cosines.clip(0, 1 - 1e-6))
    away = (theirs - ours * cosines) / np.sin(angles)
    path = np.hstack([ours * np.cos(at * angles) + away * np.sin(at * angles) for at in np.linspace(0.05, 0.95, 10)])
    axes, sizes, _ = np.linalg.svd(path, full_matrices=False)
    return np.asarray((axes * sizes)[:, : 2 * len(angles)], np.float32)


def _laplacian(points: np.ndarray) -> sparse.csr_matrix:
    graph = kneighbors_graph(points, min(NEIGHBOURS, len(points) - 1), mode="distance")
    graph.data = np.maximum(1 - graph.data**2 / 2, 1e-6)  # the cosine
    return sparse.csgraph.laplacian(graph.maximum(graph.T), normed=True).tocsr()


def _gaps(known: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """Rows by classes and one more: each column takes the target's mean from the source's."""
    both = known.any(0) & guessed.any(0)
    sides = [
        np.column_stack(
            [
                CLASSWISE**0.5 * each[:, both] / each[:, both].sum(0),
                np.full(len(each), (both.sum() * (1 - CLASSWISE)) ** 0.5 / len(each)),
            ]
        )
        for each in (known, guessed)
    ]
    gaps = np.vstack([sides[0], -sides[1]])
    return np.asarray(gaps / np.linalg.norm(gaps.T @ gaps) ** 0.5, np.float32)


class Manifold(Adapter):
    name, classes_only = "meda", True
    assumes = "neighbours share a class, and the classes moved together"

    def adapt(self, shift: Shift) -> Adapted:
        known, centre, target = shift.targets[:MOST_ROWS], shift.target.mean(0), shift.target[:MOST_ROWS]
        source, target, count = matched(shift.source[:MOST_ROWS], target) - centre, target - centre, len(known)
        flow = Whitened(between(source, target, max(DIRECTIONS, known.shape[1])))
        points = flow.expand(np.vstack([source, target]))
        draws = np.random.default_rng(shift.seed).standard_normal((points.shape[1], FREQUENCIES))
        waves = Waves(draws.astype(np.float32))
        rows = waves.expand(points)
        weighted = SMOOTHNESS * (_laplacian(points).astype(np.float32) @ rows)
        weighted[:count] += rows[:count]
        fixed = cho_factor(rows.T @ weighted + PENALTY * np.eye(rows.shape[1], dtype=np.float32))
        unaligned = cho_solve(fixed, rows[:count].T @ known)
        classes = np.eye(known.shape[1], dtype=np.float32)
        guessed = classes[KNeighborsClassifier(1).fit(points[:count], known.argmax(1)).predict(points[count:])]
        for _ in range(ROUNDS):
            gaps = _gaps(known, guessed).T @ rows
            pull = cho_solve(fixed, gaps.T)  # the alignment is of low rank, so Woodbury's identity adds it
            weights = unaligned - pull @ np.linalg.solve(np.eye(len(gaps)) / ALIGNMENT + gaps @ pull, gaps @ unaligned)
            guessed = classes[(rows[count:] @ weights).argmax(1)]
        factor = links.temperature("class", (rows[:count] @ weights).astype(np.float32), known)
        waves.head = Linear(factor * weights, -shift.prior)
        first = Linear(flow.whitening, -centre @ flow.whitening)
        return Adapted(
            Chained(first, Whitened(np.eye(points.shape[1], dtype=np.float32), waves)),
            points=(points[:count], points[count:]),
        )
