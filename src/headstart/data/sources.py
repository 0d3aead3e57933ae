"""Whatever a user passes as data, to a `Table`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.data.files import read_table
from headstart.data.folders import read_folder
from headstart.data.table import INPUT, LABEL, Table, file_kind, objects
from headstart.errors import UserError


def as_table(data: Any, kind: str | None = None, split: str | None = "test") -> Table:
    """`kind` settles what files or arrays are. `split` picks from a folder that holds `train/` and `test/`."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return _from_path(data, kind, split)
    if isinstance(data, pd.DataFrame):
        if data.empty or data.columns.has_duplicates:
            raise UserError("The DataFrame needs at least one row, and a different name for each column.")
        positional = not any(isinstance(name, str) for name in data.columns)
        return Table(data.reset_index(drop=True).rename(columns=str), positional=positional)
    if hasattr(data, "nnz"):
        raise UserError("A sparse matrix is not supported: pass the texts themselves, or a dense array.")
    if any(cls.__name__ == "Dataset" and cls.__module__.startswith("torch") for cls in type(data).__mro__):
        return _from_dataset(data)
    if hasattr(data, "__array__") and not isinstance(data, pd.Series):
        data = np.asarray(_plain(data))
    elif not hasattr(data, "__iter__") or isinstance(data, bytes | dict):
        raise UserError(f"Expected a list of inputs, a table or a path, not one {type(data).__name__}.")
    else:
        data = [_plain(item) for item in data]
    if not len(data):
        raise UserError("The data has 0 rows.")
    if isinstance(data[0], dict):
        return as_table(pd.DataFrame(list(data)))
    if _is_matrix(data, kind):
        from sklearn.utils import check_array

        frame = pd.DataFrame(check_array(data, dtype=None, ensure_all_finite=False)).rename(columns=str)
        return Table(frame, positional=True)
    return Table(pd.DataFrame({INPUT: pd.Series(objects(data), dtype=object)}), inputs=[INPUT])


def _from_path(data: str | os.PathLike[str], kind: str | None, split: str | None) -> Table:
    if not os.path.exists(data):
        hint = " To pass one text, put it in a list." if kind == "text" and " " in str(data) else ""
        raise UserError(f"{str(data)[:200]} does not exist.{hint}")
    path = Path(data)
    if path.is_dir():
        return read_folder(path, kind, split)
    return as_table([path]) if file_kind(path) else read_table(path)


def _plain(item: Any) -> Any:
    return item.detach().cpu().numpy() if hasattr(item, "detach") else item


def _is_matrix(data: Any, kind: str | None) -> bool:
    """Rows of cells, as scikit-learn has them, and not a list of pictures, clips or texts."""
    first = data[0]
    if isinstance(first, int | float | complex | np.number):
        return all(isinstance(item, int | float | complex | np.number) for item in data[:100])
    if isinstance(first, np.ndarray):
        same_length = (isinstance(data, np.ndarray) and data.ndim > 1) or len({np.shape(item) for item in data}) == 1
        return first.ndim == 1 and kind != "sound" and same_length
    return isinstance(first, list | tuple) and not (first and isinstance(first[0], np.ndarray))


def _from_dataset(dataset: Any) -> Table:
    """A torch Dataset of inputs, or of (input, label) pairs."""
    items = list(dataset) if hasattr(dataset, "__iter__") else [dataset[at] for at in range(len(dataset))]
    if not items or not isinstance(items[0], tuple | list):
        return as_table(items)
    table = as_table([item[0] for item in items])
    if len(items[0]) > 1:
        table.inputs = list(table.frame.columns)
        table.frame[LABEL] = objects([np.asarray(_plain(item[1])).tolist() for item in items])
    return table
