"""A vector for each word of a sentence: from a network, or without transfer from its spelling and its neighbours."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from headstart.encoders.frontends import Texts, Window
from headstart.encoders.network import Network, like_lengths
from headstart.parts import part
from headstart.progress import advance

MOST_PIECES = 4  # of one word; a long address says no more than its ends do
BUCKETS = 2**16


@part("words")
@dataclass
class Words(Texts):
    """Its items are windows already. `split` makes them."""

    def windows(self, item: Any) -> list[Window]:
        return [item]

    def split(self, sentences: list[list[str]]) -> list[list[tuple[list[int], list[int]]]]:
        """For each sentence its windows: their tokens, and where each word starts and the last one ends."""
        tokenizer, distinct = self.vocabulary.tokenizer, list({word for each in sentences for word in each})
        encoded = (each.ids for each in tokenizer.encode_batch([f" {w}" for w in distinct], add_special_tokens=False))
        pieces = {
            word: ids[: MOST_PIECES - 1] + ids[MOST_PIECES - 1 :][-1:] or [self.padding]
            for word, ids in zip(distinct, encoded, strict=True)
        }
        framed = tokenizer.encode("a")
        own = [at for at, special in enumerate(framed.special_tokens_mask) if not special]
        start, end = framed.ids[: own[0]], framed.ids[own[-1] + 1 :]
        found: list[Any] = []
        for sentence in sentences:
            windows: list[tuple[list[int], list[int]]] = []
            for word in sentence:
                if not windows or len(windows[-1][0]) + len(pieces[word]) + len(end) > self.length:
                    windows.append((list(start), [len(start)]))
                windows[-1][0].extend(pieces[word])
                windows[-1][1].append(len(windows[-1][0]))
            found.append([(ids + end, bounds) for ids, bounds in windows])
        return found


def word_means(bounds: list[int], length: int) -> np.ndarray:
    """The matrix that takes a window's tokens to the mean of each word's."""
    inside = (np.arange(length) >= np.c_[bounds[:-1]]) & (np.arange(length) < np.c_[bounds[1:]])
    return (inside / inside.sum(1, keepdims=True)).astype(np.float32)


@part("word-states")
@dataclass
class WordStates:
    network: Network
    tap: str

    def vectors(self, sentences: list[list[str]]) -> np.ndarray:
        """A row for each word, one sentence after another."""
        frontend: Any = self.network.frontend
        windows = [window for each in frontend.split(sentences) for window in each]
        found: dict[int, np.ndarray] = {}
        for batch in like_lengths([(len(ids), at) for at, (ids, _) in enumerate(windows)], True):
            states = self.network.infer([windows[at][0] for _, at in batch], [self.tap])[self.tap]
            for (_, at), own in zip(batch, states, strict=True):
                found[at] = word_means(windows[at][1], len(own)) @ own
            advance(self.network.name, len(found), len(windows))
        return np.concatenate([found[at] for at in range(len(windows))])


def _traits(words: list[str], at: int) -> list[str]:
    found = [f"{size}{words[at].lower()[part]}" for size in (1, 2, 3) for part in (slice(size), slice(-size, None))]
    for offset in (-2, -1, 0, 1, 2):
        word = words[at + offset] if 0 <= at + offset < len(words) else ""
        shape = re.sub(r"(.)\1+", r"\1", "".join("A" if c.isupper() else "a" if c.isalpha() else c for c in word))
        found += [f"{offset} {word.lower()}", f"{offset}:{re.sub('[0-9]+', '0', shape)}"]
    return found


@part("spellings")
@dataclass
class Spellings:
    """They are kept as hashes, so a saved model holds none of the training text."""

    name: ClassVar[str] = "spelling and neighbours"

    def vectors(self, sentences: list[list[str]]) -> Any:
        from sklearn.feature_extraction import FeatureHasher

        traits = (_traits(words, at) for words in sentences for at in range(len(words)))
        return FeatureHasher(BUCKETS, input_type="string", dtype=np.float32).transform(traits)
