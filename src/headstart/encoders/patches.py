"""Self-taught features by sparse coding: which of a dictionary's small patterns a picture is made of, and where.

The dictionary is learnt from unlabelled pictures (Raina et al. 2007). Codes are thresholded products with it, which
serve as well as solving for them (Coates and Ng 2011).
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from headstart.encoders.contract import OUTPUT, Features
from headstart.encoders.frontends import Pictures
from headstart.encoders.statistics import describe_each
from headstart.parts import part

ATOMS, PATCH, GRID = 192, 5, 4
PATCHES, PICTURES = 30_000, 2000
MOST_DIRECTIONS = 128
THRESHOLD = 0.5


def _patches(pixels: np.ndarray) -> np.ndarray:
    """Down by across by values, each without its brightness and with less of its contrast."""
    step = 1 + pixels.shape[1] // 48
    cut = np.moveaxis(sliding_window_view(pixels, (PATCH, PATCH), (1, 2))[:, ::step, ::step], 0, 2)
    cut = cut.reshape(*cut.shape[:2], -1)
    return (cut - cut.mean(2, keepdims=True)) / np.sqrt(cut.var(2, ddof=1, keepdims=True) + 0.05)


def _spans(length: int) -> list[slice]:
    return [slice(at * length // GRID, -(-(at + 1) * length // GRID)) for at in range(GRID)]


@part("sparse-codes")
@dataclass
class SparseCodes:
    frontend: Pictures
    atoms: np.ndarray
    bias: np.ndarray
    name: ClassVar[str] = "sparse-coding"

    @classmethod
    def fit(cls, frontend: Pictures, items: Sequence[Any], seed: int) -> "SparseCodes":
        from sklearn.decomposition import MiniBatchDictionaryLearning
        from sklearn.exceptions import ConvergenceWarning

        rng, items = np.random.default_rng(seed), items[:PICTURES]
        cuts = (np.concatenate(_patches(frontend.windows(each)[0])) for each in items)
        patches = np.concatenate([each[rng.integers(len(each), size=-(-PATCHES // len(items)))] for each in cuts])
        variances, axes = np.linalg.eigh(np.cov(patches.T))
        whitening = (axes / np.sqrt(variances.clip(0) + 0.1))[:, -MOST_DIRECTIONS:].astype(np.float32)
        learner = MiniBatchDictionaryLearning(
            ATOMS, alpha=1.0, max_iter=1, batch_size=512, fit_algorithm="cd", transform_max_iter=10, random_state=seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            atoms = whitening @ learner.fit((patches - patches.mean(0)) @ whitening).components_.T
        return cls(frontend, atoms.astype(np.float32), (-patches.mean(0) @ atoms).astype(np.float32))

    def _codes(self, item: Any) -> tuple[np.ndarray, float]:
        products = _patches(self.frontend.windows(item)[0]) @ self.atoms + self.bias
        codes = (np.concatenate([products, -products], 2) - THRESHOLD).clip(0)
        cells = [codes[down, across].mean((0, 1)) for down in _spans(len(codes)) for across in _spans(codes.shape[1])]
        return np.sqrt(np.transpose(cells)).ravel(), 1.0

    def embed(self, cells: pd.DataFrame, taps: Sequence[str] = (OUTPUT,)) -> Features:
        return describe_each(self.name, self._codes, cells)
