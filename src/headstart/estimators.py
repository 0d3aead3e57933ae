"""The Python face: scikit-learn estimators."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from headstart.data.dataset import read_dataset
from headstart.data.labelling import with_column, with_labels
from headstart.data.schema import lone_kind
from headstart.data.sources import as_table
from headstart.data.spelling import find_column
from headstart.data.table import LABEL, Table
from headstart.encoders.catalogue import entry_for
from headstart.encoders.contract import OUTPUT
from headstart.encoders.featurize import Extractor
from headstart.errors import UserError
from headstart.model.evaluation import evaluate
from headstart.model.folder import load_model, save_model
from headstart.model.model import Predictions
from headstart.model.sheet import as_sheet, labels_of
from headstart.report.report import Report
from headstart.settings import Settings

__all__ = ["Classifier", "Featurizer", "Regressor", "load"]


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _refuse_unreadable(names: list[str], errors: dict[int, str], remedy: str = "") -> None:
    if errors:
        row = min(errors)
        raise UserError(
            f"{len(errors)} inputs cannot be read, such as {names[row][:200] or row}: {errors[row]}.{remedy}"
        )


class _Estimator(BaseEstimator):
    def _note_shape(self, table: Table, others: Sequence[str]) -> None:
        """What scikit-learn expects to be told of array and DataFrame input."""
        if table.positional or not table.inputs:
            self.n_features_in_ = len(table.inputs or table.frame.columns.difference(others))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Supervised(_Estimator):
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

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """`X` is a list of inputs, an array, a DataFrame, a torch Dataset, or the path of a folder or table.

        `y` and `groups` have a value a row, or name columns of `X`. Without `y`, the labels are the class folders,
        the Dataset's own, or the column named label.
        """
        from headstart.planner.plan import plan
        from headstart.planner.request import Request

        start = time.perf_counter()
        encoders, settings = [entry_for(each) for each in _listed(self.encoder)], Settings.parse(self.settings)
        request = Request(
            encoders, _listed(self.method), self.metric, dict(self.recall or {}), settings, self.budget, self.seed
        )
        task = self.task or self._default_task
        table, labels, indicator = with_labels(as_table(X, self.input, "train"), y, task)
        table, group = with_column(table, groups, "group")
        dataset = read_dataset(table, labels, group, self.input, "multilabel" if indicator else task)
        for each in dataset.labels if indicator else ():
            each.as_indicator(indicator)
        self._note_shape(table, [*labels, str(group)])
        self.model_, evidence, dataset = plan(dataset, replace(request, spent=time.perf_counter() - start))
        self.report_ = Report.of(evidence, dataset.inputs)
        return self

    def _predictions(self, X: Any) -> Predictions:
        check_is_fitted(self, "model_")
        found = self.model_.predict(X)
        _refuse_unreadable(found.names, found.errors, " predict_table keeps such rows, and answers the others.")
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


class Featurizer(TransformerMixin, _Estimator):
    """A pretrained encoder's features, for any scikit-learn model.

    Args:
        encoder: a model's name, a folder or a torch module; a list, for a table with several kinds of column.
        layer: "output", a block's number, or such as "7.max"; a list gives several side by side.
        input: "image", "text" or "sound", where the data leaves it unclear.
        settings: as `--set`, such as `{"size": 336}`.
    """

    def __init__(
        self,
        encoder: Any = None,
        *,
        layer: int | str | Sequence[int | str] = OUTPUT,
        input: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.encoder = encoder
        self.layer = layer
        self.input = input
        self.settings = settings

    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle the kind of input and load the encoder. A column named label is not an input."""
        table = as_table(X, self.input, None)
        columns = table.inputs or [name for name in table.frame.columns if not find_column(LABEL, [name])]
        size = Settings.parse(self.settings).size
        self.extractor_ = Extractor.fit(table, columns, self.input, _listed(self.encoder), _listed(self.layer), size)
        self._note_shape(table, [name for name in table.frame.columns if name not in columns])
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "extractor_")
        matrix, names, errors = self.extractor_.extract(as_table(X, lone_kind(self.extractor_.fields), None))
        _refuse_unreadable(names, errors)
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "extractor_")
        return np.array([f"feature{at}" for at in range(self.extractor_.width)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def load(path: str | os.PathLike[str], encoder: Any = None) -> Classifier | Regressor:
    """Open a model folder, with no network and no cache. `encoder` is your own module, if it was trained with one."""
    model = load_model(Path(path), encoder)
    estimator = Regressor() if all(each.target.task == "number" for each in model.outputs.values()) else Classifier()
    estimator.model_, estimator.report_ = model, Report(model.summary)
    return estimator
