"""Heads that are a matrix product, and the scaling that comes before every head."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from headstart.parts import part


class Head(Protocol):
    def scores(self, features: Any) -> np.ndarray: ...


def issparse(features: Any) -> bool:
    return hasattr(features, "nnz")


def unit_rows(features: np.ndarray) -> np.ndarray:
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-6)


def stacked(*matrices: Any) -> Any:
    from scipy.sparse import vstack

    return vstack(matrices, format="csr") if issparse(matrices[0]) else np.vstack(matrices)


@part("linear")
@dataclass
class Linear:
    weights: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        self.weights, self.bias = np.asarray(self.weights, np.float32), np.asarray(self.bias, np.float32)

    def scores(self, features: Any) -> np.ndarray:
        return features @ self.weights + self.bias


class _Expanded(ABC):
    """A linear head on features that are first expanded. The head is fitted to them, so it comes later."""

    head: Linear | None

    @abstractmethod
    def expand(self, features: np.ndarray) -> np.ndarray: ...

    def scores(self, features: np.ndarray) -> np.ndarray:
        assert self.head is not None
        return self.head.scores(self.expand(features))


@part("waves")
@dataclass
class Waves(_Expanded):
    """A linear head on random Fourier features: a Gaussian kernel that keeps no row (Rahimi and Recht 2007)."""

    frequencies: np.ndarray
    head: Linear | None = None

    def expand(self, features: np.ndarray) -> np.ndarray:
        angles = features @ self.frequencies
        return np.hstack([np.cos(angles), np.sin(angles)]) / np.float32(np.sqrt(self.frequencies.shape[1]))


@part("whitened")
@dataclass
class Whitened(_Expanded):
    """A head on features that are multiplied by a matrix and put back to length 1."""

    whitening: np.ndarray
    head: Any = None

    def expand(self, features: np.ndarray) -> np.ndarray:
        return unit_rows(features @ self.whitening)


@part("rectified")
@dataclass
class Rectified(_Expanded):
    """A linear head on one hidden layer."""

    hidden: Linear
    head: Linear | None = None

    def expand(self, features: np.ndarray) -> np.ndarray:
        return np.maximum(self.hidden.scores(features), 0)


@part("chained")
@dataclass
class Chained:
    """A head on another head's scores."""

    first: Any
    head: Any

    @classmethod
    def shifted(cls, first: Head, by: np.ndarray) -> "Chained":
        return cls(first, Linear(np.eye(len(by)), by))

    def scores(self, features: Any) -> np.ndarray:
        return self.head.scores(self.first.scores(features))


@part("scaler")
@dataclass
class Scaler:
    """Standardises columns so that rows have length 1: each row exactly if `unit`, otherwise on average."""

    mean: np.ndarray
    scale: np.ndarray
    unit: bool

    @classmethod
    def identity(cls, width: int, unit: bool) -> "Scaler":
        return cls(np.zeros(width, np.float32), np.ones(width, np.float32), unit)

    @classmethod
    def fit(cls, features: Any, unit: bool, standardise: bool = True) -> "Scaler":
        if issparse(features):
            return cls.identity(0, unit=False)
        spread = features.std(0, dtype=float)
        spread[spread < 1e-6 * spread.max()] = 0
        scale = spread + 0.1 * np.median(spread[spread > 0]) if standardise and spread.any() else np.ones_like(spread)
        scale *= np.linalg.norm(spread / scale) or 1
        return cls(features.mean(0, dtype=float).astype(np.float32), scale.astype(np.float32), unit)

    def __call__(self, features: Any) -> Any:
        if not len(self.mean):  # it was fitted to a sparse matrix
            return features
        scaled = (features - self.mean) / self.scale
        return unit_rows(scaled) if self.unit else scaled
