"""A tag for each word."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.data.sequences import sentences_in, tags_in
from headstart.data.spelling import key
from headstart.data.table import Table
from headstart.encoders.tokens import Spellings, WordStates
from headstart.errors import UserError
from headstart.heads.linear import Linear
from headstart.heads.links import softmax
from headstart.model.sequences import spans
from headstart.model.sequences.contract import Answers, Scored, Shared, Tally
from headstart.parts import part

STRIDE = 512  # sentences whose vectors are in memory at once


def _entities(words: list[str], tags: list[str]) -> str:
    return "; ".join(f"{' '.join(words[start:end])} ({kind})" for start, end, kind in spans.spans_in(tags))


def _found(counts: np.ndarray) -> dict[str, Any]:
    right, given, true = counts.tolist()
    return {"n": true, "precision": right / max(given, 1), "recall": right / max(true, 1), "f1": spans.f1(counts)}


@part("tagger")
@dataclass
class Tagger:
    """`eagerness` is taken from the score of being outside every entity."""

    encoder: WordStates | Spellings
    head: Linear
    tags: list[str]
    allowed: np.ndarray
    eagerness: float = 0.0

    def _scores(self, sentences: list[list[str]], shared: Shared) -> list[np.ndarray]:
        """Log probabilities for each sentence. Taggers on one network run it once."""
        filled, parts = [each for each in sentences if each], [np.zeros((0, len(self.tags)))]
        owner = id(self.encoder.network.backbone if isinstance(self.encoder, WordStates) else Spellings)
        for first in range(0, len(filled), STRIDE):
            vectors = shared.get((owner, first))
            vectors = self.encoder.vectors(filled[first : first + STRIDE]) if vectors is None else vectors
            shared |= {(owner, first): vectors} if first < 8 * STRIDE else {}
            parts.append(np.log(softmax(self.head.scores(vectors)) + 1e-12))
        return np.split(np.concatenate(parts), np.cumsum(list(map(len, sentences)))[:-1])

    def answer(self, table: Table, shared: Shared, to: str | None = None) -> Answers:
        """The confidence is that of a sentence's least sure word."""
        sentences, errors = sentences_in(table)
        scores, outside = self._scores(sentences, shared), np.array([each.upper() == "O" for each in self.tags])
        paths = [spans.best_path(each - self.eagerness * outside, self.allowed) if len(each) else [] for each in scores]
        sure = [
            np.exp(each[range(len(path)), path].min()) if path else 0 for each, path in zip(scores, paths, strict=True)
        ]
        tags = [[self.tags[at] for at in path] for path in paths]
        more = {"entities": list(map(_entities, sentences, tags))} if spans.marks_entities(self.tags) else {}
        return Answers([" ".join(each) for each in sentences], tags, np.array(sure), errors, more)

    def score(self, table: Table, column: str, shared: Shared) -> Scored:
        found, sentences = self.answer(table, shared), sentences_in(table)[0]
        rows = [
            each for each in zip(sentences, tags_in(table, column, sentences), found.answers, strict=True) if each[1]
        ]
        if not rows:
            raise UserError(f"There is nothing to score: the sentences have no tags in {column!r}.")
        right = [
            (sum(key(a) == key(b) for a, b in zip(true, given, strict=True)), len(true)) for _, true, given in rows
        ]
        headline = Tally("accuracy", np.array(right), lambda counts: counts[0] / counts[1])
        details: dict[str, Any] = {"accuracy": headline.value}
        if not spans.marks_entities(self.tags):
            shown = [(" ".join(words), " ".join(true), " ".join(given)) for words, true, given in rows]
            return Scored(headline, details, found.confidence, shown)
        headline = Tally("entity_f1", np.array([spans.matches(true, given) for _, true, given in rows]), spans.f1)
        overall = _found(headline.counts.sum(0))
        details |= {"entity_f1": headline.value, "precision": overall["precision"], "recall": overall["recall"]}
        details["per_class"] = {
            kind: _found(np.sum([spans.matches(true, given, kind) for _, true, given in rows], 0))
            for kind in sorted({spans.parts_of(each)[1] for each in self.tags} - {""})
        }
        shown = [(" ".join(words), _entities(words, true), _entities(words, given)) for words, true, given in rows]
        return Scored(headline, details, found.confidence, [each for each in shown if each[1] or each[2]])
