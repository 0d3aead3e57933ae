"""Numbers and dates, as people and spreadsheets spell them.

Each reader takes a `habit`: the decimal mark, or the order of day and month, to assume where the cells do not show it.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from dateutil import parser

from headstart.data.spelling import is_empty
from headstart.errors import UserError

MISSING = {
    "na",
    "n/a",
    "#n/a",
    "nan",
    "inf",
    "-inf",
    "null",
    "none",
    "nil",
    "?",
    "-",
    "--",
    "–",
    "—",
    ".",
    "#div/0!",
    "#value!",
    "\\n",
}
_DECORATION = re.compile(r"[\s'’$€£¥%]")
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand and more, or one and a bit
_THOUSANDS = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other}]\d{{2,3}})*[{other}]\d{{3}}([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_SERIAL = re.compile(r"[1-7]\d{4}(\.\d*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?(\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](\d{{4}}|\d\d)"
    rf"|\d\d?(st|nd|rd|th)?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}})([t, ]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


def is_missing(cell: Any) -> bool:
    return is_empty(cell) or (isinstance(cell, str) and cell.strip().lower() in MISSING)


def _bare(cell: str) -> str:
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-")
    if text.startswith("(") and text.endswith(")"):
        return "-" + text[1:-1]
    return "-" + text[:-1] if text.endswith("-") else text


def is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return len(cell) < 40 and bool(_NUMBER.fullmatch(_bare(cell))) and not is_date(cell)
    return (isinstance(cell, Real) and not isinstance(cell, bool)) or type(cell).__name__ == "Decimal"


def decimal_mark(cells: Iterable[Any]) -> str:
    """The mark that most of these cells show to be the decimal one, or nothing."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        if isinstance(cell, str) and is_number(cell) and not _EITHER.fullmatch(text := _bare(cell)):
            marks = re.findall("[.,]", text)
            if marks:
                votes[marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else ""


def to_numbers(cells: pd.Series, habit: str) -> np.ndarray:
    """Floats, with NaN for whatever is missing or is no number."""
    values = None
    if habit != "," or pd.api.types.is_numeric_dtype(cells):
        with suppress(TypeError, ValueError):  # most columns are plain, and read at once
            values = cells.replace("", None).to_numpy(float, na_value=np.nan)
    values = _spelt_out(cells, habit) if values is None else values
    return np.where(np.isfinite(values), values, np.nan)


def _spelt_out(cells: pd.Series, habit: str) -> np.ndarray:
    spellings = {cell for cell in cells if isinstance(cell, str)}
    mark = decimal_mark(spellings) or habit

    def read(cell: Any) -> float:
        if not is_number(cell):
            return np.nan
        if not isinstance(cell, str):
            return float(cell)
        text = _bare(cell)
        if not mark and "," in text and _EITHER.fullmatch(text):
            whole, fraction = text.replace(",", ""), text.replace(",", ".")
            raise UserError(
                f"Column {cells.name!r}: {cell!r} could be {whole} or {fraction}. Write it in one of those ways."
            )
        if _THOUSANDS[mark or "."].fullmatch(text):
            text = text.replace("." if mark == "," else ",", "")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return np.nan

    known = {cell: read(cell) for cell in sorted(spellings)}
    return np.array([known[cell] if isinstance(cell, str) else read(cell) for cell in cells], dtype=float)


def is_date(cell: Any) -> bool:
    return isinstance(cell, date | np.datetime64) or (isinstance(cell, str) and bool(_DATE.fullmatch(cell.strip())))


def date_order(cells: Iterable[Any]) -> str:
    """Whether these cells show the "day" or the "month" to come first; nothing if they do not."""
    for cell in cells:
        if isinstance(cell, str) and (match := _DATE.fullmatch(cell.strip())) and match["first"]:
            if int(match["first"]) > 12 or cell.count(".") >= 2:
                return "day"
            if int(match["second"]) > 12:
                return "month"
    return ""


def to_days(cells: pd.Series, habit: str) -> np.ndarray:
    """Days since 1970 on the clock as written, with NaN for whatever is no date."""
    order = date_order(cells) or habit

    def read(cell: Any) -> float:
        if is_number(cell) and _SERIAL.fullmatch(str(cell).strip()):
            return float(cell) - 25569  # a spreadsheet counts days from the end of 1899
        if is_empty(cell) or not is_date(cell):
            return np.nan
        if isinstance(cell, str):
            match = _DATE.fullmatch(cell.strip())
            assert match is not None
            if match["first"] and not order and int(match["first"]) != int(match["second"]):
                raise UserError(
                    f"Column {cells.name!r}: {cell!r} could have the day or the month first. Write dates as YYYY-MM-DD."
                )
            try:
                cell = parser.parse(cell, dayfirst=bool(match["first"]) and order == "day", ignoretz=True)
            except (ValueError, OverflowError):
                return np.nan
        return (
            pd.Timestamp(cell).tz_localize(None).to_pydatetime(warn=False) - datetime(1970, 1, 1)
        ).total_seconds() / 86400

    return np.array([read(cell) for cell in cells], dtype=float)
