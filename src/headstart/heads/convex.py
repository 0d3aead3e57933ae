"""ConSE: a classifier's likeliest classes vote with their word vectors (Norouzi et al. 2014)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.heads.linear import unit_rows
from headstart.heads.links import softmax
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
        shares, first = softmax(features), max(0, len(self.known) - self.top)
        likeliest = shares * (shares >= np.sort(shares, axis=1)[:, first : first + 1])
        return (unit_rows(likeliest @ self.known) @ self.wanted.T).astype(np.float32)
