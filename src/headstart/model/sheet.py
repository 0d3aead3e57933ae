"""Predictions as a table with a row an input, and as CSV that a spreadsheet can safely open."""

import re
from typing import Any

import numpy as np
import pandas as pd

from headstart.data.table import INPUT, LABEL, objects
from headstart.model.model import Model, Output, Predictions

_FORMULA = re.compile(r"\s*(=|[+\-@].)|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[+-]\d*\.?\d+")


def labels_of(output: Output, predicted: np.ndarray) -> np.ndarray:
    """A class, a list of labels or a number for each row."""
    target, given = output.target, output.decision(predicted)
    if target.task == "number":
        return given[:, 0] * target.scale + target.centre
    classes = objects(target.classes)
    return classes[given.argmax(1)] if target.task == "class" else objects([list(classes[row]) for row in given])


def _columns(output: Output, predicted: np.ndarray, label: str, prefix: str) -> dict[str, Any]:
    labels, given = labels_of(output, predicted), output.decision(predicted)
    if output.target.task == "number":
        margins = {prefix + "low": labels - output.margin, prefix + "high": labels + output.margin}
        return {label: labels, prefix + "confidence": np.full(len(labels), np.nan), **margins}
    if output.target.task == "class":
        return {label: labels, prefix + "confidence": (predicted * given).sum(1)}
    return {label: labels, prefix + "confidence": np.where(given, predicted, 1 - predicted).prod(1)}


def as_sheet(model: Model, found: Predictions, probabilities: bool = False) -> pd.DataFrame:
    """`input`, `label`, `confidence`, `unfamiliar`; with several outputs, each has its own name in place of `label`."""
    first: dict[str, Any] = {}
    last: dict[str, Any] = {}
    for name, output in model.outputs.items():
        prefix = f"{name}_" if len(model.outputs) > 1 else ""
        columns = _columns(output, found.predicted[name], name if prefix else LABEL, prefix)
        first |= dict(list(columns.items())[:2])
        last |= dict(list(columns.items())[2:])
        if probabilities:
            last |= {
                f"{prefix}p_{label}": found.predicted[name][:, at] for at, label in enumerate(output.target.classes)
            }
    failed = np.isin(np.arange(len(found.names)), list(found.errors))
    columns = {**first, "unfamiliar": found.unfamiliar, **last}
    sheet = pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})
    if found.errors:
        sheet = sheet.mask(pd.Series(failed), axis=0).assign(
            error=[found.errors.get(row, "") for row in range(len(sheet))]
        )
    sheet.insert(0, INPUT, found.names, allow_duplicates=True)
    return sheet


def _as_text(cell: Any) -> Any:
    if isinstance(cell, list):
        cell = ";".join(map(str, cell))
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def as_csv(sheet: pd.DataFrame) -> str:
    """A text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = sheet.copy()
    for at in np.flatnonzero([not pd.api.types.is_numeric_dtype(kind) for kind in sheet.dtypes]):
        safe.isetitem(at, pd.Series(objects([_as_text(cell) for cell in sheet.iloc[:, at]]), sheet.index, object))
    return safe.to_csv(index=False, lineterminator="\n", float_format="%.10g")
