"""The files that `embed` writes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from headstart.data.table import INPUT
from headstart.errors import unknown
from headstart.model.sheet import as_csv

Writer = Callable[[Path, np.ndarray, list[str]], object]


def _frame(matrix: np.ndarray, names: list[str]) -> pd.DataFrame:
    return pd.concat([pd.Series(names, name=INPUT), pd.DataFrame(matrix).add_prefix("feature")], axis=1)


WRITERS: dict[str, Writer] = {
    ".npy": lambda path, matrix, names: np.save(path, matrix),
    ".npz": lambda path, matrix, names: np.savez(path, features=matrix, input=np.array([each[:500] for each in names])),
    ".csv": lambda path, matrix, names: path.write_text(as_csv(_frame(matrix, names)), encoding="utf-8"),
    ".parquet": lambda path, matrix, names: _frame(matrix, names).to_parquet(path),
}


def writer_for(path: Path) -> Writer:
    if path.suffix not in WRITERS:
        raise unknown("file type", path.suffix, WRITERS)
    return WRITERS[path.suffix]
