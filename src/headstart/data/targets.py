"""A column of labels, to the matrix that heads learn: one class, several labels a row, or a number."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from headstart.data import numbers
from headstart.data.limits import MAX_CLASSES
from headstart.data.spelling import as_text, is_empty, key
from headstart.errors import UserError, unknown
from headstart.parts import part

TASKS = ("class", "multilabel", "number")
SEPARATORS = ";|,"
FEW = 20  # whole numbers with no more values than this are classes


@part("target")
@dataclass
class Target:
    """What is predicted. Numbers are learnt as (value - `centre`) / `scale`.

    An `indicator` target was given as a matrix of zeros and ones, and is predicted as one.
    """

    name: str
    task: str
    classes: list[Any]
    separator: str = ""
    centre: float = 0.0
    scale: float = 1.0
    habit: str = ""
    indicator: bool = False

    def index(self, label: Any) -> int:
        keys = [key(each) for each in self.classes]
        if key(label) not in keys:
            raise unknown("class", as_text(label), self.classes)
        return keys.index(key(label))

    def shown(self, row: np.ndarray) -> str:
        """One row of the matrix, in words."""
        if self.task == "number":
            return f"{row[0] * self.scale + self.centre:.4g}"
        return "; ".join(str(self.classes[at]) for at in np.flatnonzero(row)) or "none"

    def labels_in(self, cell: Any) -> list[Any]:
        if self.task == "multilabel":
            return _split(cell, self.separator or _separator([cell]))
        return [] if is_empty(cell) else [cell]

    def encode(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """A row of the matrix for each cell, and which cells are labelled. A class that is not known sets no column."""
        if self.task == "number":
            values = _numbers(cells, self.habit)
            return np.nan_to_num((values[:, None] - self.centre) / self.scale), ~np.isnan(values)
        columns = {key(label): at for at, label in enumerate(self.classes)}
        matrix = np.zeros((len(cells), len(columns)), np.float32)
        for row, cell in enumerate(cells):
            matrix[row, [columns[each] for each in map(key, self.labels_in(cell)) if each in columns]] = 1
        return matrix, np.array([not is_empty(cell) for cell in cells])


def _is_list(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip()[:2] in ('["', "['", "[]") and cell.strip().endswith("]")
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def _split(cell: Any, separator: str) -> list[Any]:
    if _is_list(cell) and isinstance(cell, str):
        try:
            cell = json.loads(cell)
        except json.JSONDecodeError:
            cell = [each.strip(" '\"") for each in cell.strip()[1:-1].split(",")]
    if not _is_list(cell):
        cell = cell.split(separator) if separator and isinstance(cell, str) else [cell]
    return [each for each in cell if not is_empty(each)]


def _separator(cells: list[Any]) -> str:
    return next((mark for mark in SEPARATORS if any(isinstance(cell, str) and mark in cell for cell in cells)), "")


def _has_several(cells: list[Any]) -> bool:
    """Lists, or cells such as `a;b` whose pieces recur in other cells, unlike those of the one class `Smith, J.`."""
    if any(map(_is_list, cells)):
        return True
    separator = _separator(cells)
    spellings = {frozenset(map(key, _split(cell, separator))) for cell in cells}
    uses = Counter(piece for pieces in spellings for piece in pieces)
    joined = [pieces for pieces in spellings if len(pieces) > 1]
    return sum(all(uses[piece] > 1 for piece in pieces) for pieces in joined) > len(joined) / 2


def _numbers(cells: pd.Series, habit: str) -> np.ndarray:
    values = numbers.to_numbers(cells, habit)
    for row in np.flatnonzero(np.isnan(values)):
        if not numbers.is_missing(cells.iloc[row]):
            raise UserError(f"Column {cells.name!r}, row {row + 1}: {cells.iloc[row]!r} is not a finite number.")
    return values


def _guess_task(cells: pd.Series, filled: list[Any], habit: str, notes: list[str]) -> str:
    given = [cell for cell in filled if not numbers.is_missing(cell)]
    numeric = sum(map(numbers.is_number, given))
    if not given or numeric < 0.9 * len(given) or (numeric < len(given) and len(set(map(key, given))) <= FEW):
        return "multilabel" if _has_several(filled) else "class"
    values = _numbers(cells, habit)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if (distinct % 1).any():
        return "number"
    codes = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all() and counts.min() >= 3
    task, other = ("class", "number") if len(distinct) <= FEW or codes else ("number", "class")
    reading = "classes" if task == "class" else "a quantity"
    notes.append(
        f"{cells.name!r} holds {len(distinct)} whole numbers, read as {reading}. --task {other} overrides this."
    )
    return task


def _classes(labels: list[Any], notes: list[str]) -> list[Any]:
    """Each class in its commonest spelling, in sorted order."""
    spellings: dict[str, Counter[Any]] = defaultdict(Counter)
    for label in labels:
        plain = label.item() if isinstance(label, np.generic) else label
        spellings[key(label)][plain if isinstance(plain, str | int | float) else as_text(plain)] += 1
    if len(spellings) > MAX_CLASSES:
        raise UserError(
            f"There are {len(spellings):,} classes, and the limit is {MAX_CLASSES:,}. Is this the label column?"
        )
    for variants in [variants for variants in spellings.values() if len(variants) > 1][:5]:
        notes.append(f"{' and '.join(map(repr, variants))} are read as one class.")
    classes = [variants.most_common(1)[0][0] for variants in spellings.values()]
    return sorted(map(as_text, classes)) if any(isinstance(each, str) for each in classes) else sorted(classes)


def describe_target(cells: pd.Series, task: str | None, habit: str, notes: list[str]) -> Target:
    """`task` is one of `TASKS`, "labels" for either of the first two, or None to tell from the cells."""
    name = str(cells.name)
    filled = [cell for cell in cells if not is_empty(cell)]
    if not filled:
        raise UserError(
            f"No row has a value for {name!r}. Put files in a folder for each class, or name a column with --label."
        )
    if task == "labels":
        floats = {cell for cell in filled if isinstance(cell, float | np.floating) and not float(cell).is_integer()}
        if len(floats) > FEW or any(map(np.isinf, floats)):
            raise UserError(
                f"The values of {name!r} are continuous or infinite, not classes. Use Regressor for numbers."
            )
        task = "multilabel" if _has_several(filled) else "class"
    task = task or _guess_task(cells, filled, habit, notes)
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    if task == "number":
        habit = numbers.decimal_mark(filled) or habit
        values = _numbers(cells, habit)
        return Target(
            name, task, [], centre=float(np.nanmean(values)), scale=float(np.nanstd(values)) or 1.0, habit=habit
        )
    target = Target(
        name, task, [], _separator([cell for cell in filled if not _is_list(cell)]) if task == "multilabel" else ""
    )
    target.classes = _classes([label for cell in filled for label in target.labels_in(cell)], notes)
    if not target.classes:
        raise UserError(f"Every list of labels in {name!r} is empty.")
    if task == "multilabel" and target.separator:
        notes.append(
            f"{name!r} is read as several labels a row, split at {target.separator!r}. --task class overrides this."
        )
    return target
