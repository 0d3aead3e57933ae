"""Groups in transferred features, and fewer dimensions that keep them."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import cholesky, solve_triangular
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from headstart.heads.linear import Linear, unit_rows
from headstart.methods.adaptation.alignment import main_axes

DIRECTIONS, NEIGHBOURS = 100, 9
MOST_ROWS = 4000  # that decide the clusters; the others join the nearest
ROWS_A_CLUSTER = 5


def projection(features: np.ndarray, source: np.ndarray | None, classes: np.ndarray | None) -> Linear:
    """Onto the main directions of these rows and the source's. With the source's `classes`, whatever varies within
    a class is shrunk first, since it is not what tells things apart.
    """
    rows = np.vstack([features[:MOST_ROWS], *([] if source is None else [source[:MOST_ROWS]])])
    whitening = np.eye(features.shape[1], dtype=np.float32)
    if source is not None and classes is not None:
        means = np.array([source[classes == each].mean(0) for each in range(classes.max() + 1)])
        scatter = np.atleast_2d(np.cov((source - means[classes]).T))
        whitening = solve_triangular(
            cholesky(scatter + (np.trace(scatter) / len(scatter) + 1e-12) * whitening), whitening
        )
    weights = whitening @ main_axes(rows @ whitening, min(DIRECTIONS, max(2, len(rows) // 3)))
    return Linear(weights, -features.mean(0) @ weights)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.asarray(((centres**2).sum(1) - 2 * points @ centres.T).argmin(1))


@dataclass
class Clusters:
    """Numbered from the largest. `fits` has the silhouette of each number of clusters that was tried."""

    labels: np.ndarray
    centres: np.ndarray
    fits: dict[int, float]


def find_clusters(points: np.ndarray, count: int | None, unit: bool, seed: int) -> Clusters:
    """Each row is first drawn towards its neighbours, which opens the gaps between groups. Then Ward's method."""
    chosen = np.sort(np.random.default_rng(seed).permutation(len(points))[:MOST_ROWS])
    smooth = points[chosen]
    neighbours = max(1, min(NEIGHBOURS, len(chosen) // (2 * (count or 2))))
    graph = kneighbors_graph(smooth, neighbours, include_self=True)
    for _ in range(2):
        smooth = normalize(graph + graph.T, "l1") @ smooth
        smooth = unit_rows(smooth) if unit else smooth
    counts = [count] if count else np.geomspace(2, np.clip(len(chosen) / ROWS_A_CLUSTER, 2, 400), 24).round()
    tree, distances = linkage(smooth, "ward"), pairwise_distances(smooth.astype(np.float32))
    cuts = {len(set(cut)): cut for cut in (fcluster(tree, each, "maxclust") for each in counts)}
    fits = {
        size: float(silhouette_score(distances, cut, metric="precomputed")) if 1 < size < len(cut) else 0.0
        for size, cut in cuts.items()
    }
    _, own, sizes = np.unique(cuts[max(fits, key=lambda size: fits[size])], return_inverse=True, return_counts=True)
    own = np.argsort(np.argsort(-sizes, kind="stable"))[own]
    centres = np.array([points[chosen[own == each]].mean(0) for each in range(len(sizes))])
    labels = nearest(points, centres)
    labels[chosen] = own
    return Clusters(labels, centres, fits)
