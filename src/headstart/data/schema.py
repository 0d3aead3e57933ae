"""Deciding, once at `fit`, what kind of input each column holds."""

import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from headstart.data import numbers
from headstart.data.images import is_picture
from headstart.data.spelling import column_key, is_empty, key
from headstart.data.table import Table, file_kind
from headstart.errors import UserError
from headstart.parts import part

MEDIA = ("image", "text", "sound")
SAMPLE = 1000
_ID_NAME = re.compile(r"(^|\W)(id|uuid|guid|index|idx|unnamed: \d+)$|^id\W|^(no|nr|#|row|key)$")


@part("field")
@dataclass
class Field:
    """One input column: image, text, sound, number, date or category.

    `habit` is how the training data spelt it: the decimal mark, whether day or month came first, or "files" for
    texts given as paths.
    """

    name: str
    kind: str
    habit: str = ""


def lone_kind(fields: list[Field]) -> str | None:
    """The medium, where that is all that a model takes."""
    return fields[0].kind if len(fields) == 1 and fields[0].kind in MEDIA else None


def spread(cells: pd.Series) -> list[Any]:
    """Up to about a thousand of the filled cells, from all over the column."""
    filled = [cell for cell in cells.to_numpy(object) if not is_empty(cell)]
    return filled[:: 1 + len(filled) // SAMPLE]


def table_mark(table: Table) -> str:
    """The decimal mark that the table as a whole uses."""
    if table.mark is not None:
        return table.mark
    spelt = table.frame.select_dtypes(exclude="number").head(200)
    return numbers.decimal_mark(spelt.to_numpy(object).ravel())


def _object_kind(cell: Any) -> str | None:
    if isinstance(cell, Image.Image):
        return "image"
    if isinstance(cell, np.ndarray):
        return "sound" if cell.ndim == 1 else "image"
    if isinstance(cell, tuple) and len(cell) == 2 and isinstance(cell[0], np.ndarray):
        return "sound"
    if isinstance(cell, bytes):
        return "image" if is_picture(io.BytesIO(cell)) else "sound"
    if isinstance(cell, Path):
        return file_kind(cell) or _object_kind(cell.read_bytes() if cell.is_file() else None)
    return file_kind(cell) if isinstance(cell, str) and len(cell) < 1000 and "\n" not in cell else None


def media_kind(sample: list[Any]) -> str | None:
    """The kind of file or object that most of these cells are."""
    kinds = Counter(_object_kind(cell) for cell in sample[:: 1 + len(sample) // 50])
    return kinds.most_common(1)[0][0] if kinds else None


def describe(table: Table, name: str, kind: str | None, alone: bool, mark: str) -> Field:
    """The field for a column. `kind` is the user's word for what its files, or its only column, hold."""
    cells = table.frame[name]
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
        return Field(name, "number")
    sample = spread(cells)
    media = media_kind(sample)
    if media == "text":
        return Field(name, "text", "files")
    if kind in MEDIA and (alone or (media and not isinstance(sample[0], str | Path))):
        return Field(name, kind)
    if media:
        return Field(name, media)
    if odd := [cell for cell in sample if isinstance(cell, dict | list | set | complex)]:
        raise UserError(f"Column {name!r}: each argument must be a string or a number, not a {type(odd[0]).__name__}.")
    sample = [cell for cell in sample if not numbers.is_missing(cell)]
    if sum(map(numbers.is_date, sample)) > 0.9 * len(sample):
        return Field(name, "date", numbers.date_order(cells))
    if sum(map(numbers.is_number, sample)) >= min(0.9 * len(sample), max(5, len(sample) - 1)):
        return Field(name, "number", numbers.decimal_mark(sample) or mark)
    spelt = [key(cell) for cell in sample]
    # Scripts such as Chinese and Thai put no space between words.
    wordy = np.mean([len(text.split()) + sum(char > "\u0dff" for char in text) / 2 for text in spelt]) >= 2
    varied = len(set(spelt)) > min(0.5 * len(spelt), 100)
    return Field(name, "text" if alone or (wordy and varied) else "category")


def is_identifier(field: Field, cells: pd.Series) -> bool:
    """Whether a column names its rows: no value twice, and a code, a running number or a name such as `id`."""
    if field.kind not in ("number", "category") or len(cells) < 10 or cells.astype(str).duplicated().any():
        return False
    if field.kind == "category":
        return not cells.map(key).duplicated().any()
    values = numbers.to_numbers(cells, field.habit)
    named = _ID_NAME.search(column_key(re.sub("(?<=[a-z])(?=I[dD]$)", " ", field.name)))
    return bool((values % 1 == 0).all() and (named or (np.diff(values) == 1).all()))
