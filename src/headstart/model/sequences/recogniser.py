"""Speech to text: by a letter for each frame (CTC), or by Whisper's decoder."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from headstart.data.sequences import clips_in, transcript_column
from headstart.data.spelling import as_text, key
from headstart.data.table import INPUT, Table
from headstart.encoders import writers
from headstart.encoders.frontends import Vocabulary
from headstart.encoders.network import Network
from headstart.errors import UnreadableError, UserError
from headstart.heads.linear import Linear
from headstart.heads.links import softmax
from headstart.model.sequences.contract import Answers, Scored, Shared, Tally
from headstart.parts import part
from headstart.progress import advance

STRIDE = 64  # clips that are decoded at once
FRAMES, FULL = 100, 3000  # of Whisper's spectrum: in a second, and in what it was trained on
Heard = list[tuple[str, float]]


def spoken(text: str) -> str:
    """In lower case, and without punctuation other than the apostrophe."""
    letters = key(text).replace("’", "'")
    return " ".join("".join(" " if unicodedata.category(c)[0] == "P" and c != "'" else c for c in letters).split())


@part("speller")
@dataclass
class Speller:
    """The first of the `letters` is the blank."""

    tap: str
    head: Linear
    letters: list[str]

    def hear(self, network: Network, windows: list[Any]) -> Heard:
        found = []
        for window in windows:
            shares = softmax(self.head.scores(network.infer([window], [self.tap])[self.tap][0]))
            best = shares.argmax(1)
            text = "".join(self.letters[at] for at, _ in groupby(best))
            found.append((" ".join(text.split()), float(shares.max(1)[best > 0].mean()) if best.any() else 0.0))
        return found


@part("whisperer")
@dataclass
class Whisperer:
    """Spectra are padded to a multiple of `frames`. Tokens past `end` are special, and never written."""

    vocabulary: Vocabulary
    prompt: list[int]
    end: int
    frames: int

    def source(self, window: Any) -> np.ndarray:
        spectrum = window["input_features"]
        return writers.stretched(spectrum, -(-spectrum.shape[1] // self.frames) * self.frames)

    def hear(self, network: Network, windows: list[Any]) -> Heard:
        config, alike, found = network.backbone.model.config, defaultdict(list), dict[int, Any]()
        bias = np.where(np.arange(config.vocab_size) > self.end, -np.inf, 0).astype(np.float32)
        room = config.max_target_positions - len(self.prompt) - 1
        for at, window in enumerate(windows):
            alike[-(-window["input_features"].shape[1] // self.frames)].append(at)
        for batch in (each[first : first + 8] for each in alike.values() for first in range(0, len(each), 8)):
            limits = [min(room, 10 + windows[at]["input_features"].shape[1] // 4) for at in batch]
            spectra = [self.source(windows[at]) for at in batch]
            found |= dict(zip(batch, writers.write(network, spectra, self.prompt, self.end, limits, bias), strict=True))
        return [(self.vocabulary.tokenizer.decode(found[at][0]).strip(), found[at][1]) for at in range(len(windows))]


def _errors(metric: str, pairs: list[tuple[Any, Any]]) -> Tally:
    counts = np.array([(Levenshtein.distance(true, given), len(true)) for true, given in pairs])
    return Tally(metric, counts, lambda sums: sums[0] / max(sums[1], 1))


@part("recogniser")
@dataclass
class Recogniser:
    network: Network
    ear: Speller | Whisperer

    def answer(self, table: Table, shared: Shared, to: str | None = None) -> Answers:
        """A long clip is heard a window at a time."""
        inputs, errors, heard = clips_in(table), {}, defaultdict(list)
        for first in range(0, len(inputs), STRIDE):
            advance(self.network.name, first, len(inputs))
            windows = []
            for row in range(first, min(first + STRIDE, len(inputs))):
                try:
                    windows += [(row, each) for each in self.network.frontend.windows(inputs.frame[INPUT][row])]
                except UnreadableError as error:
                    errors[row] = str(error)
            for (row, _), each in zip(windows, self.ear.hear(self.network, [w for _, w in windows]), strict=True):
                heard[row].append(each)
        advance(self.network.name, len(inputs), len(inputs))
        texts = [" ".join(text for text, _ in heard[row] if text) for row in range(len(inputs))]
        sure = [np.mean([each for _, each in heard[row]] or 0) for row in range(len(inputs))]
        return Answers(inputs.names, texts, np.array(sure), errors)

    def score(self, table: Table, column: str, shared: Shared) -> Scored:
        truth = table.frame[transcript_column(table, column) or transcript_column(table) or table.column(column)]
        found = self.answer(table, shared)
        rows = [row for row, text in enumerate(truth) if spoken(as_text(text)) and row not in found.errors]
        if not rows:
            raise UserError("There is nothing to score: no clip can be read and has a transcript.")
        pairs = [(spoken(as_text(truth[row])), spoken(found.answers[row])) for row in rows]
        letters, words = _errors("cer", pairs), _errors("wer", [(true.split(), given.split()) for true, given in pairs])
        details = {"cer": letters.value, "wer": words.value, "unreadable": len(found.errors)}
        shown = [(found.names[row], *pair) for row, pair in zip(rows, pairs, strict=True)]
        return Scored(letters, details, found.confidence[rows], shown)
