"""When two cells, labels or column names are the same thing."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

_POINT_ZERO = re.compile(r"^(-?\d+)\.0+$")  # as pandas writes whole numbers in a column with gaps


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float | np.floating) and cell != cell)


def as_text(cell: Any) -> str:
    """A cell as it would be typed: a spreadsheet's 3.0 is 3."""
    if is_empty(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).strip()


def key(cell: Any) -> str:
    """The same for cells that differ only in case, spacing or Unicode form."""
    text = cell if isinstance(cell, str) else as_text(cell)
    if text.isascii():
        return _POINT_ZERO.sub(r"\1", " ".join(text.lower().split()))
    visible = text.replace("\u200b", "").replace("\ufeff", "")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def column_key(name: Any) -> str:
    return key(name).replace("_", " ").replace("-", " ")


def find_column(name: str, columns: Iterable[str]) -> str | None:
    columns = list(columns)
    if name in columns:
        return name
    wanted = column_key(name)
    return next((column for column in columns if column_key(column) == wanted), None)
