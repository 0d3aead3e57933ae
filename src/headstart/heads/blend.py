"""Weights that blend several heads' held-out scores, and so calibrate them."""

import numpy as np
from scipy.optimize import minimize

from headstart.heads import links

# Both in units of summed log loss, so that they fade as the rows grow in number.
EVENNESS = 10.0  # pulls the members' weights towards each other
MODESTY = 1.0  # pulls the bias towards the class shares


def fit_blend(
    task: str, scores: np.ndarray, targets: np.ndarray, prior: np.ndarray, evenness: float = EVENNESS
) -> tuple[np.ndarray, np.ndarray]:
    """Non-negative weights for `scores` (members by rows by outputs, each calibrated alone), and a bias."""
    members = len(scores)
    if not members:
        return np.zeros(0), prior
    flat, soft = scores.reshape(members, -1), links.soften(task, targets).astype(np.float32)
    # Squared error is a log likelihood only once it is divided by the noise.
    noise = max(float(((scores + prior - targets) ** 2).mean((1, 2)).min()), 1e-6) if task == "number" else 1.0

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = point[:members], point[members:]
        blended = (weights.astype(np.float32) @ flat).reshape(targets.shape) + (prior + bias).astype(np.float32)
        errors, uneven = (links.predict(task, blended) - soft) / noise, weights - weights.mean()
        loss = (
            links.losses(task, blended, soft).sum(dtype=float) / noise
            + (evenness * uneven @ uneven + MODESTY * bias @ bias) / 2
        )
        return loss, np.concatenate([flat @ errors.ravel() + evenness * uneven, errors.sum(0) + MODESTY * bias])

    start = np.concatenate([np.full(members, 1 / members), np.zeros(len(prior))])
    bounds = [(0, None)] * members + [(None, None)] * len(prior)
    point = minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 2e-5, "maxiter": 60}
    ).x
    return point[:members], prior + point[members:]
