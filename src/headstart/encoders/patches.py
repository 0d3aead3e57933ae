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
import torch
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from torch import nn

from headstart.encoders.contract import OUTPUT, Features
from headstart.encoders.frontends import Pictures
from headstart.encoders.statistics import describe_each
from headstart.parts import part

ATOMS, PATCH, GRID = 192, 5, 4
PATCHES, PICTURES = 30_000, 2000
MOST_DIRECTIONS = 128
THRESHOLD = 0.5


def _patches(pixels: np.ndarray) -> torch.Tensor:
    """Down by across by values, each without its brightness and with less of its contrast."""
    step = 1 + pixels.shape[1] // 48
    cut = (
        torch.from_numpy(np.ascontiguousarray(pixels))
        .unfold(1, PATCH, step)
        .unfold(2, PATCH, step)
        .permute(1, 2, 0, 3, 4)
        .flatten(2)
    )
    return (cut - cut.mean(2, keepdim=True)) / (cut.var(2, keepdim=True) + 0.05).sqrt()


@part("sparse-codes")
@dataclass
class SparseCodes:
    frontend: Pictures
    atoms: np.ndarray
    bias: np.ndarray
    name: ClassVar[str] = "sparse-coding"

    @classmethod
    def fit(cls, frontend: Pictures, items: Sequence[Any], seed: int) -> "SparseCodes":
        rng, items = np.random.default_rng(seed), items[:PICTURES]
        cuts = (_patches(frontend.windows(each)[0]).flatten(0, 1).numpy() for each in items)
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
        products = _patches(self.frontend.windows(item)[0]) @ torch.tensor(self.atoms) + torch.tensor(self.bias)
        codes = (torch.cat([products, -products], 2) - THRESHOLD).relu().permute(2, 0, 1)
        return nn.functional.adaptive_avg_pool2d(codes, GRID).sqrt().flatten().numpy(), 1.0

    def embed(self, cells: pd.DataFrame, taps: Sequence[str] = (OUTPUT,)) -> Features:
        return describe_each(self.name, self._codes, cells)
