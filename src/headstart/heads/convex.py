"""ConSE: a classifier's likeliest classes vote with their word vectors (Norouzi et al. 2014)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from headstart.heads.linear import unit_rows
from headstart.parts import part

TOP = 10


@part("convex")
@dataclass
class Convex:
    """`known` has a vector for each class that the features score, and `wanted` one for each class to be given."""

    known: np.ndarray
    wanted: np.ndarray
    top: int = TOP

    def scores(self, features: Any) -> np.ndarray:
        shares = softmax(features, axis=1)
        shares *= shares >= np.sort(shares, axis=1)[:, -min(self.top, shares.shape[1])][:, None]
        return np.asarray(unit_rows(shares @ self.known) @ self.wanted.T, np.float32)
