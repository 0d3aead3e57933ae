"""What taggers, recognisers and translators share: one kind of model, its sheet and its scores."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd

from headstart.data.schema import Field
from headstart.data.table import LABEL, Table, objects
from headstart.errors import UserError
from headstart.model.sheet import laid_out
from headstart.parts import part

RESAMPLES = 400
LOWER_IS_BETTER = ("cer", "wer")
Shared = dict[Any, Any]  # what one reader has worked out from a table, for the next


@dataclass
class Tally:
    """A score that is a function of counts, summed over the rows."""

    metric: str
    counts: np.ndarray
    measure: Callable[[np.ndarray], float]

    @property
    def value(self) -> float:
        return float(self.measure(self.counts.sum(0)))

    @property
    def sign(self) -> int:
        return -1 if self.metric in LOWER_IS_BETTER else 1

    def _resampled(self) -> np.ndarray:
        rng, rows = np.random.default_rng(0), len(self.counts)
        return np.array([self.measure(self.counts[rng.integers(rows, size=rows)].sum(0)) for _ in range(RESAMPLES)])

    def interval(self) -> dict[str, Any]:
        low, high = np.quantile(self._resampled(), [0.025, 0.975]).tolist()
        return {"metric": self.metric, "value": self.value, "low": low, "high": high}

    def against(self, old: "Tally") -> dict[str, Any]:
        """Both are resampled alike."""
        if (old.metric, len(old.counts)) != (self.metric, len(self.counts)):
            raise UserError("The two models cannot be compared: the old one does not do the same task.")
        low, high = np.quantile(self.sign * (self._resampled() - old._resampled()), [0.025, 0.975]).tolist()
        gain = {"gain": self.sign * (self.value - old.value), "low": low, "high": high}
        verdict = "worse" if high < 0 else "better" if low > 0 else "no clear difference"
        return {"metric": self.metric, "old": old.value, "new": self.value, **gain, "verdict": verdict}


@dataclass
class Answers:
    """`answers` are for Python, and `columns` for the sheet."""

    names: list[str]
    answers: list[Any]
    confidence: np.ndarray
    errors: dict[int, str]
    columns: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Scored:
    """`examples` are some inputs, each with the truth and the answer."""

    headline: Tally
    details: dict[str, Any]
    confidence: np.ndarray
    examples: list[tuple[str, str, str]]


class Reader(Protocol):
    def answer(self, table: Table, shared: Shared, to: str | None = None) -> Answers: ...

    def score(self, table: Table, column: str, shared: Shared) -> Scored: ...


@part("sequence-model")
@dataclass
class SequenceModel:
    """A reader for each label column. An answer of the first is unfamiliar if its confidence is under `floor`."""

    task: str
    fields: list[Field]
    readers: dict[str, Reader]
    floor: float
    summary: dict[str, Any] = field(default_factory=dict)

    def answer(self, table: Table, to: str | None = None) -> dict[str, Answers]:
        shared: Shared = {}
        return {name: each.answer(table, shared, to) for name, each in self.readers.items()}

    def sheet(self, table: Table, to: str | None = None) -> pd.DataFrame:
        found, columns = self.answer(table, to), dict[str, np.ndarray]()
        first = next(iter(found.values()))
        for name, each in found.items():
            prefix = f"{name}_" * (len(found) > 1)
            written = [one if isinstance(one, str) else " ".join(one) for one in each.answers]
            columns |= {name if prefix else LABEL: objects(written), f"{prefix}confidence": each.confidence}
            columns |= {"unfamiliar": first.confidence < self.floor}
            columns |= {prefix + more: objects(values) for more, values in each.columns.items()}
        return laid_out(first.names, columns, first.errors)

    def evaluate(self, table: Table, labels: list[str] | None, against: Any = None) -> dict[str, Any]:
        if labels and len(labels) != len(self.readers):
            raise UserError(f"The model predicts {', '.join(self.readers)}: give one column of labels for each.")
        if against and getattr(against, "task", None) != self.task:
            raise UserError("The two models cannot be compared: the old one does not do the same task.")
        results, shared = {}, Shared()
        for (name, reader), column in zip(self.readers.items(), labels or self.readers, strict=True):
            scored = reader.score(table, column, shared)
            results[name] = {"n": len(scored.headline.counts)} | scored.details
            if against:
                rival = against.readers.get(name) or next(iter(against.readers.values()))
                results[name]["against"] = scored.headline.against(rival.score(table, column, {}).headline)
        return next(iter(results.values())) | ({"outputs": results} if len(results) > 1 else {})
