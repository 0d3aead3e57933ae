"""Labels and groups that are passed beside the inputs, made columns of the same `Table`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from headstart.data.spelling import find_column
from headstart.data.table import LABEL, Table, objects
from headstart.errors import UserError


class ColumnNames(tuple[str, ...]):
    """Names of label columns, as opposed to a list of labels."""


def with_column(table: Table, values: Any, name: str) -> tuple[Table, str | None]:
    """`values` is a column's name, or a value a row. An input column is never overwritten."""
    if values is None or isinstance(values, str):
        return table, values
    cells = objects(list(values))
    if len(cells) != len(table):
        raise UserError(f"There are {len(table)} inputs but {len(cells)} values of {name!r}.")
    clash = find_column(name, table.frame.columns)
    if clash and (table.positional or list(map(str, table.frame[clash])) != list(map(str, cells))):
        return with_column(table, values, f"{name} (given)")
    name = clash or name
    inputs = table.inputs or (list(table.frame.columns) if table.positional else None)
    frame = pd.concat(
        [table.frame.drop(columns=[clash] if clash else []), pd.Series(cells, dtype=object, name=name)], axis=1
    )
    return replace(table, frame=frame, inputs=inputs), name


def with_labels(table: Table, y: Any, task: str | None) -> tuple[Table, list[str], list[Any]]:
    """The table, its label columns, and the names of the labels if `y` is a matrix of zeros and ones."""
    if y is None:
        if find_column(LABEL, table.frame.columns) is None and (table.inputs or table.positional):
            raise UserError("headstart requires y to be passed, but the target y is None.")
        return table, [LABEL], []
    if isinstance(y, str | ColumnNames):
        return table, [y] if isinstance(y, str) else list(y), []
    if not isinstance(y, pd.DataFrame | pd.Series):
        y = np.asarray(y) if hasattr(y, "__array__") else list(y)
        ragged = isinstance(y, list) and not all(
            isinstance(each, list | tuple | np.ndarray)
            and len(each) == len(y[0])
            and not any(isinstance(cell, str) for cell in each)
            for each in y
        )
        y = pd.Series(objects(y)) if ragged or np.ndim(y) < 2 else pd.DataFrame(y)
    if (
        isinstance(y, pd.DataFrame)
        and y.shape[1] > 1
        and task != "number"
        and task != "class"
        and y.isin([0, 1]).all(axis=None)
    ):
        names = y.columns.tolist()
        table, name = with_column(table, [[names[at] for at in np.flatnonzero(row)] for row in y.to_numpy()], LABEL)
        return table, [str(name)], names
    columns = [y] if isinstance(y, pd.Series) else [y[name] for name in y.columns]
    labels = []
    for column in columns:
        unnamed = LABEL if len(columns) == 1 else f"{LABEL}{column.name}"
        table, name = with_column(table, column, column.name if isinstance(column.name, str) else unnamed)
        labels.append(str(name))
    return table, labels, []
