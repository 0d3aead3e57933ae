"""An encoder's features as a transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from headstart.data.schema import lone_kind
from headstart.data.sources import as_table
from headstart.data.spelling import find_column
from headstart.data.table import LABEL
from headstart.encoders.contract import OUTPUT
from headstart.encoders.featurize import Extractor
from headstart.errors import refuse_unreadable
from headstart.estimators.base import Estimator, listed
from headstart.settings import Settings


class Featurizer(TransformerMixin, Estimator):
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
        self.extractor_ = Extractor.fit(table, columns, self.input, listed(self.encoder), listed(self.layer), size)
        self._note_shape(table, [name for name in table.frame.columns if name not in columns])
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "extractor_")
        matrix, names, errors = self.extractor_.extract(as_table(X, lone_kind(self.extractor_.fields), None))
        refuse_unreadable(names, errors)
        return matrix

    def suggest(self, pool: Any, count: int = 20, seed: int = 0) -> pd.DataFrame:
        """The first rows to label, before there is a model: typical ones, from all over the pool."""
        from headstart.tasks.suggestions import first_rows

        table = as_table(pool, self.input, None)
        return first_rows(self.fit(table).extractor_, table, count, seed)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "extractor_")
        return np.array([f"feature{at}" for at in range(self.extractor_.width)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
