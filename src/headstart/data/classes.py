"""What `--classes` says of each class: its name, and a description or attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.data import numbers
from headstart.data.files import read_table, read_text
from headstart.data.limits import MAX_CLASSES
from headstart.data.schema import describe, table_mark
from headstart.data.spelling import as_text, find_column, is_empty, key
from headstart.data.table import LABEL, Table
from headstart.errors import UserError

WORDY = 3  # words in a typical description


@dataclass
class Classes:
    """Each dict is by the key of a class's label."""

    labels: dict[str, Any]
    descriptions: dict[str, str]
    attributes: dict[str, np.ndarray]

    def described(self, classes: Sequence[Any]) -> list[str]:
        return [self.descriptions.get(key(each), "") for each in classes]

    def attributes_of(self, classes: Sequence[Any]) -> np.ndarray | None:
        """Standardised, at length 1. None unless every class has them."""
        if not all(key(each) in self.attributes for each in classes):
            return None
        table = pd.DataFrame([self.attributes[key(each)] for each in classes])
        centred = np.nan_to_num(((table - table.mean()) / (table.std() + 0.3 * table.std().mean())).to_numpy())
        return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9), np.float32)


def _as_table(given: Any) -> Table:
    if isinstance(given, str | Path):
        if not Path(given).is_file():
            raise UserError(f"{given} is not a file. The classes are a table with a column named {LABEL}.")
        if Path(given).suffix.lower() != ".txt":
            return read_table(Path(given))
        given = read_text(Path(given)).splitlines()
    if isinstance(given, Mapping):
        given = pd.DataFrame({LABEL: list(given), "description": list(given.values())})
    frame = given if isinstance(given, pd.DataFrame) else pd.DataFrame({LABEL: list(given)}, dtype=object)
    return Table(frame.reset_index(drop=True).rename(columns=str))


def read_classes(given: Any) -> Classes:
    """The labels are in the column `label`, or else the first. Columns of numbers are attributes."""
    table = _as_table(given)
    name = find_column(LABEL, table.frame.columns) or table.frame.columns[0]
    table.frame = frame = table.frame[~table.frame[name].map(is_empty).astype(bool)]
    keys = [key(each) for each in frame[name]]
    if twice := [each for each, count in pd.Series(keys).value_counts().items() if count > 1]:
        raise UserError(f"The class {twice[0]!r} is listed twice among the classes.")
    if not 0 < len(keys) <= MAX_CLASSES:
        raise UserError(f"{len(keys):,} classes are listed. There must be 1 to {MAX_CLASSES:,}.")
    filled = [each for each in frame.columns if each != name and not all(map(is_empty, frame[each]))]
    fields = [describe(table, each, None, False, table_mark(table)) for each in filled]
    values = [numbers.to_numbers(frame[each.name], each.habit) for each in fields if each.kind == "number"]
    words = {each.name: np.mean([len(as_text(cell).split()) for cell in frame[each.name]]) for each in fields}
    wordiest = max(words, key=lambda each: words[each], default="")
    described = find_column("description", filled) or (wordiest if words.get(wordiest, 0) >= WORDY else None)
    return Classes(
        {
            each: label.strip() if isinstance(label, str) else label
            for each, label in zip(keys, frame[name].tolist(), strict=True)
        },
        dict(zip(keys, map(as_text, frame[described]), strict=True)) if described else {},
        dict(zip(keys, np.column_stack(values), strict=True)) if len(values) > 1 else {},
    )
