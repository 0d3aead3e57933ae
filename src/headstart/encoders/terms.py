"""Texts without transfer: TF-IDF of words, word pairs and pieces of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from headstart.encoders.contract import OUTPUT, Features
from headstart.parts import part

BUCKETS = 2**20  # for words, and as many for pieces
MOST_TERMS = 100_000


def _counts(cells: pd.DataFrame) -> sparse.csr_matrix:
    shared = {"n_features": BUCKETS, "alternate_sign": False, "norm": None, "dtype": np.float32}
    words = HashingVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), **shared)
    pieces = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), **shared)
    texts = list(cells.iloc[:, 0])
    # Each distinct word is cut into pieces once, however often it occurs.
    vocabulary: dict[str, int] = {}
    uses = [[vocabulary.setdefault(word, len(vocabulary)) for word in text.split()] for text in texts]
    columns, ends = np.fromiter((word for row in uses for word in row), int), np.cumsum([0, *map(len, uses)])
    bags = sparse.csr_matrix(
        (np.ones(len(columns), np.float32), columns, ends), shape=(len(texts), len(vocabulary) + 1)
    )
    return sparse.hstack([words.transform(texts), bags @ pieces.transform([*vocabulary, ""])], format="csr")


@part("terms")
@dataclass
class Terms:
    """Terms are kept as hashes, so a saved model holds none of the training text.

    Unknown terms still count towards a row's length, just as a held-out row's own terms did in training.
    """

    kept: np.ndarray
    rarity: np.ndarray
    unknown_rarity: float
    name: ClassVar[str] = "tf-idf"

    @classmethod
    def fit(cls, cells: pd.DataFrame) -> tuple["Terms", Features]:
        counts = _counts(cells)
        uses = np.bincount(counts.indices, minlength=2 * BUCKETS)
        used = np.flatnonzero(uses) if counts.nnz else np.zeros(1, int)
        kept = np.sort(used[np.argsort(-uses[used], kind="stable")[:MOST_TERMS]])
        rarity = 1 + np.log((1 + len(cells)) / (1 + uses[kept]))
        terms = cls(kept.astype(np.int32), rarity.astype(np.float32), float(1 + np.log((1 + len(cells)) / 2)))
        return terms, terms._weigh(counts)

    def embed(self, cells: pd.DataFrame, taps: Sequence[str] = (OUTPUT,)) -> Features:
        return self._weigh(_counts(cells))

    def _weigh(self, counts: sparse.csr_matrix) -> Features:
        rarity = np.full(2 * BUCKETS, self.unknown_rarity, np.float32)
        rarity[self.kept] = self.rarity
        counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
        halves = [normalize(counts[:, start : start + BUCKETS]) for start in (0, BUCKETS)]
        return Features({OUTPUT: sparse.hstack(halves, format="csr")[:, self.kept] * np.float32(0.5**0.5)})
