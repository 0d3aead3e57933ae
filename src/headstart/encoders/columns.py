"""A table's numbers, dates and categories as one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from headstart.encoders.contract import OUTPUT, Features
from headstart.parts import part

MOST_LEVELS = 200
REACH = 10  # standard deviations; a wilder value is treated as this wild


@part("columns")
@dataclass
class Columns:
    """Numbers are standardised, with a flag where training had gaps. A category seen twice or more gets a column.

    In the `closed` columns nearly every training value recurred, so a new value there is strange.
    """

    numbers: list[str]
    centre: np.ndarray
    scale: np.ndarray
    gappy: np.ndarray
    levels: dict[str, list[str]]
    closed: list[str]
    name: ClassVar[str] = "table columns"

    @classmethod
    def fit(cls, cells: pd.DataFrame) -> tuple["Columns", Features]:
        numeric = cells.select_dtypes("number")
        levels, closed = {}, []
        for name in cells.columns.difference(numeric.columns, sort=False):
            counts = cells[name].value_counts()
            kept = counts[counts > 1][:MOST_LEVELS]
            levels[name] = list(kept.index)
            closed += [name] if kept.sum() >= 0.98 * len(cells) else []
        spread = numeric.std(ddof=0).to_numpy(float)
        centre, gappy = np.nan_to_num(numeric.median().to_numpy(float)), np.flatnonzero(numeric.isna().any())
        columns = cls(list(numeric.columns), centre, np.where(spread > 0, spread, 1), gappy, levels, closed)
        return columns, columns.embed(cells)

    def embed(self, cells: pd.DataFrame, taps: Sequence[str] = (OUTPUT,)) -> Features:
        values = (cells[self.numbers].to_numpy(float) - self.centre) / self.scale
        blocks = [np.nan_to_num(values).clip(-REACH, REACH), np.isnan(values[:, self.gappy])]
        strange = np.zeros(len(cells), bool)
        for name, levels in self.levels.items():
            codes = pd.Index(levels, dtype=object).get_indexer(cells[name])
            blocks.append(codes[:, None] == np.arange(max(1, len(levels))))
            strange |= (codes < 0) & (name in self.closed)
        return Features({OUTPUT: np.hstack(blocks, dtype=np.float32, casting="unsafe")}, strange=strange)
