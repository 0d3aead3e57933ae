"""Estimators that predict labels or numbers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from headstart.data.labelling import ColumnNames, with_column, with_labels
from headstart.data.problem import Given, Reading, read_problem, read_source, read_unlabelled
from headstart.data.sources import as_table
from headstart.data.table import LABEL
from headstart.encoders.catalogue import entry_for
from headstart.estimators.base import Estimator, listed, refuse_unreadable
from headstart.model.evaluation import evaluate
from headstart.model.folder import is_model, load_model, save_model
from headstart.model.model import Predictions
from headstart.model.sheet import as_sheet, labels_of
from headstart.report.report import Report
from headstart.settings import Settings


class Supervised(Estimator):
    """What `Classifier` and `Regressor` share. On its own, it tells classes from numbers by the labels.

    Args:
        encoder: a model's name, a folder, a torch module, or a list of them. By default the planner chooses.
        method: a method's name or a list of them. By default the planner chooses.
        input: "image", "text" or "sound", where the data leaves it unclear.
        metric: what the given labels should serve, such as "macro_f1".
        recall: the least recall for a class, as `{"defect": 0.95}`.
        settings: as `--set`, such as `{"penalty": "l1"}`.
        budget: seconds.
        seed: decides the folds and the trees.
        task: "class", "multilabel" or "number", where the labels leave it unclear.
        source: related data as `(X, y)`, or in any form that `X` takes; or the folder of an earlier model.
        classes: a table of the classes, with descriptions or attributes; or a list of their names.
        time: the column that dates each row.
    """

    _default_task: ClassVar[str | None] = None

    def __init__(
        self,
        *,
        encoder: Any = None,
        method: str | Sequence[str] | None = None,
        input: str | None = None,
        metric: str | None = None,
        recall: Mapping[Any, float] | None = None,
        settings: Mapping[str, Any] | None = None,
        budget: float = 300,
        seed: int = 0,
        task: str | None = None,
        source: Any = None,
        classes: Any = None,
        time: str | None = None,
    ) -> None:
        self.encoder = encoder
        self.method = method
        self.input = input
        self.metric = metric
        self.recall = recall
        self.settings = settings
        self.budget = budget
        self.seed = seed
        self.task = task
        self.source = source
        self.classes = classes
        self.time = time

    def _request(self) -> Any:
        from headstart.planner.request import Request

        settings, encoders = Settings.parse(self.settings), [entry_for(each) for each in listed(self.encoder)]
        request = Request(
            encoders, listed(self.method), self.metric, dict(self.recall or {}), settings, self.budget, self.seed
        )
        if isinstance(self.source, str | os.PathLike) and is_model(Path(self.source)):
            request.start_from(Path(self.source))
        if self.classes is not None:
            request.list_classes(self.classes)
        return request

    def fit(self, X: Any = None, y: Any = None, groups: Any = None) -> Self:
        """`X` is a list of inputs, an array, a DataFrame, a torch Dataset, or the path of a folder or table.

        `y` and `groups` have a value a row, or name columns of `X`. Without `y`, the labels are the class folders,
        the Dataset's own, or the column named label. With `source` or `classes` there need be none, and with
        `classes` no `X` either.
        """
        from headstart.planner.plan import plan

        start, request, task = perf_counter(), self._request(), self.task or self._default_task
        labels, indicator, target, source = list(y) if isinstance(y, ColumnNames) else [LABEL], list[Any](), None, None
        if X is not None or self.classes is None:
            table = as_table(X, self.input, "train")
            if y is not None or (self.source is None and self.classes is None):
                table, labels, indicator = with_labels(table, y, task)
            table, groups = with_column(table, groups, "group")
            target = Given(table, labels)
            self._note_shape(table, [*labels, str(groups)])
        if self.source is not None and request.earlier is None:
            source = read_source(self.source, labels, self.input, task)
        aside = {
            purpose: name
            for purpose, name in (("time", self.time), ("difficulty", request.settings.difficulty_column))
            if name
        }
        reading = Reading(self.input, "multilabel" if indicator else task, groups, aside)
        if target is None:
            target, source = source, None
        if request.classes and not any(each and each.labelled for each in (target, source)):
            from headstart.planner.zero_shot import plan_zero_shot

            dataset = read_unlabelled(target, reading)
            self.model_, evidence = plan_zero_shot(dataset, replace(request, spent=perf_counter() - start))
            self.report_ = Report(evidence)
            return self
        assert target
        problem = read_problem(target, source, reading)
        for each in problem.dataset.labels if indicator else ():
            each.as_indicator(indicator)
        self.model_, evidence, fit = plan(problem, replace(request, spent=perf_counter() - start))
        self.report_ = Report.of(evidence, fit.dataset.inputs, fit.company.inputs if fit.company else None)
        return self

    def _predictions(self, X: Any) -> Predictions:
        check_is_fitted(self, "model_")
        found = self.model_.predict(X)
        refuse_unreadable(found.names, found.errors, " predict_table keeps such rows, and answers the others.")
        return found

    def predict(self, X: Any) -> np.ndarray:
        """A label, a list of labels or a number a row; with several targets, a column each."""
        found, columns = self._predictions(X), []
        for name, output in self.model_.outputs.items():
            if output.target.indicator:
                return output.decision(found.predicted[name]).astype(int)
            labels = labels_of(output, found.predicted[name])
            columns.append(
                labels.astype(np.asarray(output.target.classes).dtype) if output.target.task == "class" else labels
            )
        if len(columns) == 1:
            return columns[0]
        return np.stack(columns, axis=1, dtype=None if len({each.dtype.kind for each in columns}) == 1 else object)

    def predict_table(self, X: Any, proba: bool = False) -> pd.DataFrame:
        """What `headstart predict` writes: input, label, confidence and unfamiliar."""
        check_is_fitted(self, "model_")
        return as_sheet(self.model_, self.model_.predict(X), proba)

    def evaluate(self, X: Any, y: Any = None, against: "Supervised | None" = None) -> dict[str, Any]:
        """What `headstart evaluate --json` prints."""
        check_is_fitted(self, "model_")
        table, names = self.model_.table(X), None
        if y is not None:
            table, names, _ = with_labels(table, y, next(iter(self.model_.outputs.values())).target.task)
        return evaluate(self.model_, table, names, against.model_ if against else None)

    def suggest(self, pool: Any, count: int = 20, hunt: Any = None) -> pd.DataFrame:
        """The rows of `pool` most worth labelling, under their positions in it. `hunt` names a rare class to find."""
        from headstart.tasks.suggestions import suggest

        check_is_fitted(self, "model_")
        return suggest(self.model_, self.model_.table(pool), count, hunt, self.seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model folder. `report_.save` writes the report, which shows training examples."""
        check_is_fitted(self, "model_")
        save_model(self.model_, Path(path))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Supervised):
    """One class, or several labels, for each input. See `Supervised` for the arguments."""

    _default_task = "labels"

    @property
    def classes_(self) -> Any:
        classes = [np.asarray(each.target.classes) for each in self.model_.outputs.values()]
        return classes if len(classes) > 1 else classes[0]

    def predict_proba(self, X: Any) -> Any:
        """Calibrated probabilities in the order of `classes_`; with several targets, a list of such matrices."""
        predicted = list(self._predictions(X).predicted.values())
        return predicted if len(predicted) > 1 else predicted[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, with labels read as `fit` reads them."""
        return super().score(X, y, sample_weight) if sample_weight is not None else self.evaluate(X, y)["accuracy"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Supervised):
    """A number for each input. See `Supervised` for the arguments."""

    _default_task = "number"


def load(path: str | os.PathLike[str], encoder: Any = None) -> Classifier | Regressor:
    """Open a model folder, with no network and no cache. `encoder` is your own module, if it was trained with one."""
    model = load_model(Path(path), encoder)
    estimator = Regressor() if all(each.target.task == "number" for each in model.outputs.values()) else Classifier()
    estimator.model_, estimator.report_ = model, Report(model.summary)
    return estimator
