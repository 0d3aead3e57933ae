"""Gaussian kernel ridge regression for tables, through random Fourier features."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import issparse

from headstart.heads.linear import Waves
from headstart.heads.ridge import Ridge
from headstart.heads.spectrum import Spectrum
from headstart.methods.contract import Goal, Learner, Method, View

FREQUENCIES = 384


class _WaveRidge:
    def __init__(self, view: View, goal: Goal) -> None:
        # Rows have length 1 on average, so this kernel is exp(-distance² / 2) with a typical distance² of 2.
        draws = np.random.default_rng(goal.seed).standard_normal((view.features.shape[1], FREQUENCIES))
        self.frequencies = draws.astype(np.float32)
        self.ridge = Ridge(Spectrum(Waves(self.frequencies).expand(view.features)), goal.targets)
        self.left_out = self.ridge.left_out

    def head(self, strength: float) -> Waves:
        return Waves(self.frequencies, self.ridge.head(strength))


class Kernel(Method):
    name = "kernel"
    closed_form = True

    def applies(self, view: View, goal: Goal) -> bool:
        return view.bare and not issparse(view.features)

    def promising(self, view: View, goal: Goal) -> bool:
        return view.plain_table

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (10, 3, 1, 0.3, 0.1, 0.01)

    def seconds(self, view: View, goal: Goal) -> float:
        return 0.1 + view.rows * 1e-4

    def learner(self, view: View, goal: Goal) -> Learner:
        return _WaveRidge(view, goal)
