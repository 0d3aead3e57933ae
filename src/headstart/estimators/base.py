"""What the estimators share."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from headstart.data.table import Table


def listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


class Estimator(BaseEstimator):
    def _note_shape(self, table: Table, others: Sequence[str]) -> None:
        """What scikit-learn expects to be told of array and DataFrame input."""
        if table.positional or not table.inputs:
            self.n_features_in_ = len(table.inputs or table.frame.columns.difference(others))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
