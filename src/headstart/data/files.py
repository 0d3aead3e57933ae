"""Reading CSV, TSV, JSONL, Parquet and xlsx files into a `Table`."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import pandas as pd

from headstart.data.limits import MAX_TEXT_CHARACTERS
from headstart.data.numbers import is_number
from headstart.data.spelling import as_text, column_key, is_empty, key
from headstart.data.table import Table
from headstart.errors import UserError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp949", "gb18030", "big5"] + [
    f"cp{page}" for page in range(1250, 1258)
]
_LONG_RUN = re.compile(r"""[^,;\t|"\r\n]{30,}""")
_TOTAL = re.compile("(grand )?(totals?|sum):?")
MOST_TITLES = 10
TOP = 50  # how many rows decide the separator and the header


def read_text(path: Path) -> str:
    raw = path.read_bytes()
    return raw.decode(chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=ENCODINGS)["encoding"] or "utf-8")


def _rows(path: Path, text: str, **dialect: Any) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), strict=True, **dialect)
    limit = csv.field_size_limit(MAX_TEXT_CHARACTERS)
    try:
        return [(reader.line_num, row) for row in reader if row]
    except csv.Error as error:
        # Many tab-separated files are written without quoting, so a quotation mark there can be just a character.
        if dialect["delimiter"] == "\t" and "quoting" not in dialect:
            return _rows(path, text, quoting=csv.QUOTE_NONE, **dialect)
        hint = "" if "limit" in str(error) else " Is a quotation mark left open or not doubled?"
        raise UserError(f"{path}, line {reader.line_num}: {error}.{hint}") from None
    finally:
        csv.field_size_limit(limit)


def _delimited(path: Path) -> pd.DataFrame:
    text = read_text(path)
    # The sniffer's time grows with the square of a cell's length, and only the punctuation matters to it.
    lines = [line for line in _LONG_RUN.sub("x", text[:1_000_000]).splitlines() if line.strip()]
    if not lines:
        return pd.DataFrame()
    dialect = clevercsv.Sniffer().sniff("\n".join(lines[:TOP])[:20_000], delimiters=list(",;\t|"))
    separator = (dialect and dialect.delimiter) or ","
    rows = _rows(path, text, delimiter=separator, skipinitialspace=separator + " " in lines[0])
    # Under a first line of one cell comes either a table of even width, or one column with the separator in its cells.
    below = [len(row) for _, row in dropwhile(lambda each: len(each[1]) == 1, rows)]
    is_even = len(below) > 1 and below.count(below[0]) >= 0.8 * len(below) and len(rows) - len(below) <= MOST_TITLES
    if len(rows[0][1]) == 1 and not is_even:
        rows = [(line, [separator.join(row)]) for line, row in rows]
    return _under_header(path, rows)


def _sheet(path: Path) -> pd.DataFrame:
    sheets = pd.read_excel(path, engine="calamine", sheet_name=None, header=None, dtype=object, na_filter=False)
    largest = max(sheets.values(), key=lambda sheet: sheet.size)
    return _under_header(path, list(enumerate(largest.to_numpy().tolist(), 1)))


def _header_at(rows: list[list[Any]]) -> int:
    """The first row that names the columns in use. That of a row index, at the left, often has no name."""
    filled = [{at for at, cell in enumerate(row) if not is_empty(cell)} for row in rows[:TOP]]
    uses = Counter(at for row in filled for at in row)
    used = {at for at, count in uses.items() if count > len(filled) / 2}
    needed = used - {min(used)} if len(used) > 1 else used
    return next(
        (at for at, row in enumerate(filled) if needed <= row or len(row & used) >= max(3, 0.75 * len(used))), 0
    )


def _is_total(row: list[Any]) -> bool:
    first, *others = (cell for cell in row if not is_empty(cell))
    return bool(_TOTAL.fullmatch(key(first))) and bool(others) and all(map(is_number, others))


def _under_header(path: Path, rows: list[tuple[int, list[Any]]]) -> pd.DataFrame:
    """Drop empty rows, titles, repeated headers and a closing total, and name the columns."""
    kept = [(line, row) for line, row in rows if not all(map(is_empty, row))]
    if not kept:
        return pd.DataFrame()
    start = _header_at([row for _, row in kept[:TOP]])
    header = kept[start][1]
    width = len(header)
    body = []
    for line, row in kept[start + 1 : len(kept) - _is_total(kept[-1][1])]:
        if not all(map(is_empty, row[width:])):
            raise UserError(
                f"{path}, line {line}: {len(row)} cells under a header of {width}. "
                "Put quotation marks around cells that hold the separator."
            )
        if row != header or width == 1:
            body.append(row[:width] + [None] * (width - len(row)))
    frame = pd.DataFrame(body, columns=range(width), dtype=object)
    names = {at: as_text(name) for at, name in enumerate(header) if not is_empty(name)}
    twice = [name for name, count in Counter(map(column_key, names.values())).items() if count > 1]
    if twice:
        raise UserError(f"{path}: two columns are named {twice[0]!r}. The table needs a header with a name for each.")
    return frame[list(names)].rename(columns=names)


def _json_lines(path: Path) -> pd.DataFrame:
    records = []
    spelt: dict[str, str] = {}
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        if line.strip():
            try:
                records.append({spelt.setdefault(column_key(k), k.strip()): v for k, v in json.loads(line).items()})
            except (json.JSONDecodeError, AttributeError):
                raise UserError(f"{path}, line {number}: each line must be one JSON object.") from None
    return pd.DataFrame(records, dtype=object)


READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": pd.read_parquet,
    ".xlsx": _sheet,
}


def read_table(path: Path) -> Table:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise UserError(f"{path} is not a folder or a table. Tables end in {', '.join(READERS)}.")
    try:
        frame = reader(path)
    except UserError:
        raise
    except Exception as error:  # each format's library has error classes of its own
        raise UserError(f"{path} cannot be read as a {path.suffix} file: {error}") from error
    if frame.empty:
        raise UserError(f"{path} has no rows under a header.")
    return Table(frame.reset_index(drop=True).rename(columns=str), base=path.parent)
