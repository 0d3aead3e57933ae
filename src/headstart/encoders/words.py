"""Word vectors as an encoder: a text is the mean of its words' vectors, the commonest words counting least."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from headstart.encoders.contract import OUTPUT, Features
from headstart.parts import part

_WORD = re.compile(r"[^\W\d_]\w*(?:-\w+)*")
SMOOTHING = 1e-3  # the frequency at which a word counts half (Arora, Liang and Ma 2017)


@part("word-vectors")
@dataclass
class WordVectors:
    """`spellings` are the words, the commonest first, as UTF-8 with a line each."""

    name: str
    spellings: np.ndarray
    vectors: np.ndarray
    licence: str = "see where the vectors came from"

    @classmethod
    def of(cls, name: str, words: Iterable[str], vectors: np.ndarray) -> "WordVectors":
        return cls(
            name, np.frombuffer("\n".join(words).encode(errors="replace"), np.uint8), np.asarray(vectors, np.float32)
        )

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.spellings.tobytes().decode().split("\n"))}

    def words(self, text: str) -> list[str]:
        """As the vectors spell them: in lower case unless they know this case, and split at an unknown hyphen."""
        found: list[str] = []
        for word in _WORD.findall(text):
            spelt = word.lower() if word.lower() in self.index or word not in self.index else word
            found += [spelt] if spelt in self.index else spelt.split("-")
        return found

    def unknown(self, texts: Iterable[str]) -> dict[str, Any]:
        """The share of the texts' words that have no vector, and the commonest of those."""
        counts = Counter(word for text in texts for word in self.words(text))
        missing = Counter({word: count for word, count in counts.items() if word not in self.index})
        return {
            "share": missing.total() / max(1, counts.total()),
            "commonest": [word for word, _ in missing.most_common(10)],
        }

    def coverage(self, texts: Iterable[str]) -> str:
        unknown = self.unknown(texts)
        commonest = f" The commonest: {', '.join(unknown['commonest'])}." * bool(unknown["commonest"])
        return f"{unknown['share']:.1%} of the words are not in {self.name}.{commonest}"

    def means(self, texts: Iterable[str]) -> np.ndarray:
        """A word's frequency is guessed from its rank, by Zipf's law."""
        known = [[self.index[word] for word in self.words(text) if word in self.index] for text in texts]
        ranks, ends = np.fromiter((at for row in known for at in row), int), np.cumsum([0, *map(len, known)])
        weights = SMOOTHING / (SMOOTHING + 0.1 / (ranks + 1)) / np.repeat(np.diff(ends), np.diff(ends))
        return np.asarray(
            sparse.csr_matrix((weights, ranks, ends), (len(known), len(self.vectors)), np.float32) @ self.vectors
        )

    def embed(self, cells: pd.DataFrame, taps: Sequence[str] = (OUTPUT,)) -> Features:
        means = self.means(cells.iloc[:, 0])
        return Features({OUTPUT: means}, strange=np.asarray(~means.any(1)))
