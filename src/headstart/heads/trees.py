"""Fitted trees as plain arrays, so that they are saved without pickle and outlive scikit-learn's versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.heads import links
from headstart.parts import part


@part("trees")
@dataclass
class Trees:
    """A row goes to `left` where its `feature` is at most `threshold`. A leaf is its own left and right.

    The leaves' `values` are summed. With a `task`, that sum is a prediction and is turned into a score.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray
    offset: np.ndarray
    task: str = ""

    @classmethod
    def of(cls, trees: Sequence[tuple[np.ndarray, ...]], offset: np.ndarray, task: str = "") -> "Trees":
        """Each tree is its nodes' is-leaf, feature, threshold, left, right and values."""
        sizes = [len(tree[0]) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        leaf, feature, threshold, left, right, values = map(np.concatenate, zip(*trees, strict=True))
        left, right = (
            np.where(leaf, np.arange(len(leaf)), side + np.repeat(roots, sizes)).astype(np.int32)
            for side in (left, right)
        )
        return cls(
            roots,
            np.where(leaf, 0, feature).astype(np.int32),
            threshold,
            left,
            right,
            values.astype(np.float32),
            offset,
            task,
        )

    @classmethod
    def averaging(cls, fitted: list[Any], targets: np.ndarray, task: str) -> "Trees":
        """From scikit-learn regression trees that were fitted to the target matrix."""
        trees = [
            (
                t.children_left < 0,
                t.feature,
                t.threshold,
                t.children_left,
                t.children_right,
                t.value[:, :, 0] / len(fitted),
            )
            for t in (each.tree_ for each in fitted)
        ]
        return cls.of(trees, -links.prior(task, targets), task)

    def _sums(self, features: np.ndarray) -> np.ndarray:
        nodes = np.tile(self.roots, len(features))
        rows, moving = np.repeat(np.arange(len(features)), len(self.roots)), np.arange(len(nodes))
        while len(moving):
            at = nodes[moving]
            nodes[moving] = np.where(
                features[rows[moving], self.feature[at]] <= self.threshold[at], self.left[at], self.right[at]
            )
            moving = moving[nodes[moving] != at]
        return self.values[nodes].reshape(len(features), len(self.roots), -1).sum(1)

    def scores(self, features: np.ndarray) -> np.ndarray:
        sums = np.concatenate([self._sums(features[start : start + 512]) for start in range(0, len(features), 512)])
        return ((links.inverse(self.task, sums, 0.02 / sums.shape[1]) if self.task else sums) + self.offset).astype(
            np.float32
        )
