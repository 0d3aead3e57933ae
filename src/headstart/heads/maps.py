"""Features to points on a page."""

from typing import Any

import numpy as np
from sklearn.manifold import TSNE
from sklearn.utils.extmath import randomized_svd


def flattened(features: Any, by_neighbours: bool) -> list[list[float]]:
    """Between 0 and 1: along the two main directions, or by t-SNE, which keeps neighbours together but takes longer."""
    count = features.shape[0]
    centred = features - features.mean(0) if isinstance(features, np.ndarray) else features
    left, sizes, _ = randomized_svd(centred, min(30, *features.shape), random_state=0)
    points = np.pad(left * sizes, [(0, 0), (0, 2)])
    if by_neighbours and count > 10 and sizes[0] > 1e-9:
        points = TSNE(perplexity=min(30, count / 4), max_iter=350, angle=0.8, random_state=0).fit_transform(points)
    points = points[:, :2].astype(float)
    return list(((points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)).round(3).tolist())
