"""What class names mean: as anchors among an encoder's features, as word vectors, and through a known classifier."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.data.classes import Classes
from headstart.encoders import catalogue
from headstart.encoders.catalogue import Entry
from headstart.encoders.contract import OUTPUT
from headstart.encoders.loading import has_text_tower, load_network
from headstart.encoders.network import Network
from headstart.encoders.own_head import pretrained_head
from headstart.encoders.word_files import read_vectors
from headstart.errors import UserError
from headstart.heads.convex import Convex
from headstart.heads.linear import Chained, Linear, unit_rows
from headstart.methods.class_names import as_words, prompts


def _embedded(network: Network, texts: list[str]) -> np.ndarray:
    return unit_rows(network.embed(pd.DataFrame({"text": texts})).taps[OUTPUT])


def can_anchor(entry: Entry, kind: str) -> bool:
    return kind == "text" or (kind != "table" and has_text_tower(entry))


def anchors_for(
    entry: Entry, network: Network, kind: str, labels: list[Any], classes: Classes | None
) -> np.ndarray | None:
    """Each class's name, and its description if it has one, in the space of the encoder's output."""
    names, described = prompts(labels, kind), classes.described(labels) if classes else [""] * len(labels)
    if not (names or all(described)):
        return None
    tower = network if kind == "text" else load_network(entry, "text")
    anchors = _embedded(tower, names) if names else 0.0
    if rows := [at for at, each in enumerate(described) if each]:
        texts = [f"{as_words(labels[at]) + ': ' if names else ''}{described[at]}".lower() for at in rows]
        found = _embedded(tower, texts)
        anchors = anchors + np.zeros((len(labels), found.shape[1]), np.float32)
        anchors[rows] += found
    return unit_rows(np.asarray(anchors))


class Meanings:
    """From a file of word vectors if one is named, and otherwise from the smallest text encoder of the catalogue."""

    def __init__(self, words: str) -> None:
        self.words = words

    @cached_property
    def _embed(self) -> Any:
        if self.words:
            return read_vectors(Path(self.words)).means
        entries = [each for each in catalogue.CATALOGUE if each.kind == "text"]
        if not entries:
            raise UserError("There is no text encoder for the class names. Give word vectors with --set words=FILE.")
        network = load_network(min(entries, key=lambda each: each.gflop), "text")
        return lambda texts: _embedded(network, texts)

    def of(self, labels: Sequence[Any], *others: Sequence[Any]) -> list[np.ndarray]:
        """For each list, at length 1 once what all have in common is taken out. Every one of `labels` must have one."""
        found = [unit_rows(self._embed([as_words(each) for each in names])) for names in (labels, *others)]
        if lacking := [str(labels[at]) for at in np.flatnonzero(~found[0].any(1)).tolist()]:
            raise UserError(f"{self.words} has no vector for the class {', '.join(map(repr, lacking[:10]))}.")
        centre = np.vstack(found).mean(0)
        return [unit_rows((each - centre) * each.any(1, keepdims=True)).astype(np.float32) for each in found]

    def convex(self, known: Sequence[Any], wanted: Sequence[Any]) -> Convex:
        ours, theirs = self.of(wanted, known)
        return Convex(theirs, ours)

    def through_own_head(self, entry: Entry, network: Network, wanted: Sequence[Any]) -> Chained | None:
        """ConSE on the encoder's raw output, if it was pretrained as a classifier on that."""
        found = pretrained_head(entry)
        if found is None or getattr(network.backbone.model.config, "model_type", "") in ("vit", "deit"):
            return None
        return Chained(Linear(*found[:2]), self.convex([name.split(",")[0] for name in found[2]], wanted))
