"""Estimators whose answer is a sequence."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from headstart.data.conll import TOKENS
from headstart.data.labelling import ColumnNames, with_column
from headstart.data.sequences import TAGGING, TRANSCRIPTION, TRANSLATION
from headstart.data.sources import as_table
from headstart.data.spelling import key
from headstart.data.table import LABEL, Table, objects
from headstart.encoders.catalogue import entry_for
from headstart.errors import UserError, refuse_unreadable
from headstart.estimators.base import Estimator, listed
from headstart.model.folder import is_model, save_model
from headstart.model.sequences.contract import SequenceModel
from headstart.report.sequences import SequenceReport
from headstart.settings import Settings


class SequenceEstimator(Estimator):
    """The arguments are those of `Classifier`. `source` is data of another task or language, learnt beside this."""

    task: ClassVar[str]
    _kind: ClassVar[str] = "text"
    _fitter: ClassVar[tuple[str, str]]

    def __init__(
        self,
        *,
        encoder: Any = None,
        method: str | Sequence[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        budget: float = 300,
        seed: int = 0,
        source: Any = None,
    ) -> None:
        self.encoder = encoder
        self.method = method
        self.settings = settings
        self.budget = budget
        self.seed = seed
        self.source = source

    def _table(self, X: Any, split: str = "test") -> Table:
        if self.task == TAGGING and isinstance(X, list) and X and isinstance(X[0], list | tuple):
            return Table(pd.DataFrame({TOKENS: objects(X)}))
        return as_table(X, self._kind, split)

    def _labelled(self, X: Any, y: Any, split: str = "test") -> tuple[Table, list[str] | None]:
        if y is None or isinstance(y, ColumnNames):
            return self._table(X, split), list(y) if y else None
        table, names = self._table(X, split), []
        for label, values in y.items() if isinstance(y, pd.DataFrame) else [(LABEL, y)]:
            table, name = with_column(table, values, str(label))
            names.append(str(name))
        return table, names

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """`X` is a path, a DataFrame or a list of inputs. `y` and `groups` have a value a row, or name columns."""
        from headstart.planner.request import Request
        from headstart.tasks.sequences.contest import check

        start, encoders = perf_counter(), [entry_for(each) for each in listed(self.encoder)]
        settings = Settings.parse(self.settings)
        request = Request(encoders, listed(self.method), None, {}, settings, self.budget, self.seed)
        check(request, self.task)
        if isinstance(self.source, str | os.PathLike) and is_model(Path(self.source)):
            raise UserError(f"For {self.task}, the source is data and not a model.")
        table, labels = self._labelled(X, y, "train")
        table, column = with_column(table, groups, "group")
        groups = np.array([key(each) or None for each in table.frame[table.column(column)]]) if column else None
        pair = self.source if isinstance(self.source, tuple) else (self.source, None)
        source = None if self.source is None else self._labelled(pair[0], pair[1], "train")[0]
        fit = getattr(import_module(f"headstart.tasks.sequences.{self._fitter[0]}"), self._fitter[1])
        self.model_, evidence = fit(
            table, labels or [LABEL], groups, source, replace(request, spent=perf_counter() - start)
        )
        self.report_ = SequenceReport(evidence)
        return self

    def predict(self, X: Any, to: str | None = None) -> Any:
        """A list with an answer a row. With several label columns, a dict of such lists."""
        check_is_fitted(self, "model_")
        found = self.model_.answer(self._table(X), to)
        for each in found.values():
            refuse_unreadable(each.names, each.errors, " predict_table keeps such rows, and answers the others.")
        return each.answers if len(found) == 1 else {name: each.answers for name, each in found.items()}

    def predict_table(self, X: Any, to: str | None = None) -> pd.DataFrame:
        """What `headstart predict` writes."""
        check_is_fitted(self, "model_")
        return self.model_.sheet(self._table(X), to)

    def evaluate(self, X: Any, y: Any = None, against: Any = None) -> dict[str, Any]:
        """What `headstart evaluate --json` prints."""
        check_is_fitted(self, "model_")
        return self.model_.evaluate(*self._labelled(X, y), against.model_ if against else None)

    def score(self, X: Any, y: Any = None) -> float:
        """Entity F1 or the share of right tags; one less the character error rate; or BLEU."""
        metric = self.report_["estimate"]["metric"]
        return 1 - self.evaluate(X, y)[metric] if metric == "cer" else self.evaluate(X, y)[metric]

    def save(self, path: str | os.PathLike[str]) -> None:
        check_is_fitted(self, "model_")
        save_model(self.model_, Path(path))


class Tagger(SequenceEstimator):
    """A tag for each word. `X` is a CoNLL or CoNLL-U file, or lists of words; to predict, plain texts do too."""

    task, _fitter = TAGGING, ("tagging", "fit_tagger")


class Transcriber(SequenceEstimator):
    """Speech to text. `X` is clips with `y` their transcripts, or a table with both."""

    task, _fitter, _kind = TRANSCRIPTION, ("speech", "fit_recogniser"), "sound"


class Translator(SequenceEstimator):
    """`X` is a table with a column for each language. `predict` takes the language to write as `to`."""

    task, _fitter = TRANSLATION, ("translation", "fit_translator")


ESTIMATORS = {each.task: each for each in (Tagger, Transcriber, Translator)}


def opened(model: SequenceModel) -> SequenceEstimator:
    estimator = ESTIMATORS[model.task]()
    estimator.model_, estimator.report_ = model, SequenceReport(model.summary)
    return estimator
