"""Answers from a model that is already fitted. Nothing here imports scikit-learn or PyTorch."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.data.labelling import with_labels
from headstart.errors import UserError, refuse_unreadable
from headstart.model.folder import load_model
from headstart.model.model import Model, Predictions
from headstart.model.sheet import labels_of, sheet_of


class Predictor:
    """Its methods can be called from several threads at once."""

    model_: Model

    def _fitted(self) -> Model:
        return self.model_

    def _predictions(self, X: Any) -> Predictions:
        found = self._fitted().predict(X)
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
        return sheet_of(self._fitted(), X, proba)

    def evaluate(self, X: Any, y: Any = None, against: "Predictor | None" = None) -> dict[str, Any]:
        """What `headstart evaluate --json` prints."""
        from headstart.model.evaluation import evaluate

        table, names = self._fitted().table(X), None
        if y is not None:
            table, names, _ = with_labels(table, y, next(iter(self.model_.outputs.values())).target.task)
        return evaluate(self.model_, table, names, against.model_ if against else None)


class LabelPredictor(Predictor):
    @property
    def classes_(self) -> Any:
        classes = [np.asarray(each.target.classes) for each in self.model_.outputs.values()]
        return classes if len(classes) > 1 else classes[0]

    def predict_proba(self, X: Any) -> Any:
        """Calibrated probabilities in the order of `classes_`; with several targets, a list of such matrices."""
        predicted = list(self._predictions(X).predicted.values())
        return predicted if len(predicted) > 1 else predicted[0]


def open_model(path: Path, encoder: Any = None) -> Any:
    if not path.is_file():
        return load_model(path, encoder)
    from headstart.export.running import Exported

    return Exported.open(path)


def load(path: str | os.PathLike[str], encoder: Any = None) -> Any:
    """Open a model folder or an export, with no network and no cache.

    `encoder` is your own module, if the model in the folder was trained with one.
    """
    model = open_model(Path(path), encoder)
    if not isinstance(model, Model):
        from headstart.estimators.sequences import opened

        return opened(model)
    numbers = all(each.target.task == "number" for each in model.outputs.values())
    if Path(path).is_file():
        predictor = Predictor() if numbers else LabelPredictor()
        predictor.model_ = model
        return predictor
    from headstart.estimators.supervised import Classifier, Regressor

    return (Regressor() if numbers else Classifier()).holding(model)


def load_folder(path: Path, purpose: str) -> Any:
    """For what neither an export nor a model of sequences can do."""
    estimator = load(path)
    if not hasattr(estimator, purpose):
        raise UserError(f"{purpose} needs the folder of a model that predicts classes or numbers.")
    return estimator
