"""Reading CSV, TSV, JSONL, Parquet, xlsx and CoNLL files, whole or a few rows at a time."""

import csv
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from typing import Any

import chardet
import pandas as pd

from headstart.data.conll import read_conll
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
Row = tuple[int, list[Any]]  # with the number of its line
Frames = Iterator[pd.DataFrame]


def _encoding(path: Path) -> str:
    """From the first megabyte, and from later lines that are not ASCII."""
    with path.open("rb") as file:
        raw = file.read(2**20) + file.readline() + b"".join(islice((e for e in file if not e.isascii()), 2000))
    return chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def read_text(path: Path) -> str:
    return path.read_bytes().decode(_encoding(path))


def _batches(items: Iterable[Any], size: int | None) -> Iterator[list[Any]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def _rows(path: Path, encoding: str, **dialect: Any) -> Iterator[Row]:
    with path.open(encoding=encoding, newline="") as file:
        reader = csv.reader(file, strict=True, **dialect)
        while True:
            limit = csv.field_size_limit(MAX_TEXT_CHARACTERS)
            try:
                rows = [(reader.line_num, row) for row in islice(reader, 256)]
            except csv.Error as error:
                hint = "" if "limit" in str(error) else " Is a quotation mark left open or not doubled?"
                raise UserError(f"{path}, line {reader.line_num}: {error}.{hint}") from None
            finally:
                csv.field_size_limit(limit)
            if not rows:
                return
            yield from (each for each in rows if each[1])


def _separator(top: str) -> str:
    if not set(top) & set(";\t|"):  # the sniffer takes a fifth of a second to import
        return ","
    import clevercsv

    sniffed = clevercsv.Sniffer().sniff(top, delimiters=list(",;\t|"))
    return (sniffed and sniffed.delimiter) or ","


def _delimited(path: Path, size: int | None) -> Frames:
    with path.open(encoding=(encoding := _encoding(path))) as file:
        # The sniffer's time grows with the square of a cell's length, and only the punctuation matters to it.
        lines = [line for line in _LONG_RUN.sub("x", file.read(1_000_000)).splitlines() if line.strip()]
    if not lines:
        return iter(())
    separator = _separator("\n".join(lines[:TOP])[:20_000])
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": separator + " " in lines[0]}
    try:
        deque(_rows(path, encoding, **dialect) if separator == "\t" else (), 0)
    except UserError:  # many tab-separated files are written without quoting, so a quotation mark is a character
        dialect["quoting"] = csv.QUOTE_NONE
    top = list(islice(rest := _rows(path, encoding, **dialect), 2000))
    rows: Iterable[Row] = chain(top, rest)
    # Under a first line of one cell comes either a table of even width, or one column with the separator in its cells.
    below = [len(row) for _, row in dropwhile(lambda each: len(each[1]) == 1, top)]
    is_even = len(below) > 1 and below.count(below[0]) >= 0.8 * len(below) and len(top) - len(below) <= MOST_TITLES
    if len(top[0][1]) == 1 and not is_even:
        rows = ((line, [separator.join(row)]) for line, row in rows)
    return _under_header(path, rows, size)


def _sheet(path: Path, size: int | None) -> Frames:
    sheets = pd.read_excel(path, engine="calamine", sheet_name=None, header=None, dtype=object, na_filter=False)
    largest = max(sheets.values(), key=lambda sheet: sheet.size)
    return _under_header(path, enumerate(largest.to_numpy().tolist(), 1), size)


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


def _body(path: Path, header: list[Any], rows: Iterable[Row]) -> Iterator[list[Any]]:
    width = len(header)
    for (line, row), (following, _) in pairwise(chain(rows, [(0, [])])):
        if not following and _is_total(row):
            return
        if not all(map(is_empty, row[width:])):
            raise UserError(
                f"{path}, line {line}: {len(row)} cells under a header of {width}. "
                "Put quotation marks around cells that hold the separator."
            )
        if row != header or width == 1:
            yield row[:width] + [None] * (width - len(row))


def _under_header(path: Path, rows: Iterable[Row], size: int | None) -> Frames:
    """Drop empty rows, titles, repeated headers and a closing total, and name the columns."""
    kept = (each for each in rows if not all(map(is_empty, each[1])))
    if not (top := list(islice(kept, TOP))):
        return
    start = _header_at([row for _, row in top])
    header = top[start][1]
    names = {at: as_text(name) for at, name in enumerate(header) if not is_empty(name)}
    twice = [name for name, count in Counter(map(column_key, names.values())).items() if count > 1]
    if twice:
        raise UserError(f"{path}: two columns are named {twice[0]!r}. The table needs a header with a name for each.")
    for body in _batches(_body(path, header, chain(top[start + 1 :], kept)), size):
        yield pd.DataFrame(body, columns=range(len(header)), dtype=object)[list(names)].rename(columns=names)


def _json_lines(path: Path, size: int | None) -> Frames:
    encoding, spelt = _encoding(path), dict[str, str]()

    def records() -> Iterator[dict[str, Any]]:
        with path.open(encoding=encoding) as file:
            for number, line in ((number, line) for number, line in enumerate(file, 1) if line.strip()):
                try:
                    yield {spelt.setdefault(column_key(k), k.strip()): v for k, v in json.loads(line).items()}
                except (json.JSONDecodeError, AttributeError):
                    raise UserError(f"{path}, line {number}: each line must be one JSON object.") from None

    deque(records() if size else (), 0)  # a column may first appear in a late line
    return (pd.DataFrame(each, columns=list(spelt.values()), dtype=object) for each in _batches(records(), size))


def _parquet(path: Path, size: int | None) -> Frames:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        yield from (each.to_pandas() for each in (file.iter_batches(size) if size else [file.read()]))


def _tagged(path: Path, size: int | None) -> Frames:
    with path.open(encoding=_encoding(path)) as file:
        yield from map(pd.DataFrame, _batches(read_conll(path, file), size))


READERS: dict[str, Callable[[Path, int | None], Frames]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _sheet,
    ".conll": _tagged,
    ".conllu": _tagged,
}


def table_frames(path: Path, size: int | None) -> Frames:
    """So many rows at a time, or else all."""
    reader, found = READERS.get(path.suffix.lower()), False
    if reader is None:
        raise UserError(f"{path} is not a folder or a table. Tables end in {', '.join(READERS)}.")
    try:
        for frame in (each for each in reader(path, size) if not each.empty):
            found = True
            yield frame.reset_index(drop=True).rename(columns=str)
    except UserError:
        raise
    except Exception as error:  # each format's library has error classes of its own
        raise UserError(f"{path} cannot be read as a {path.suffix} file: {error}") from error
    if not found:
        raise UserError(f"{path} has no rows under a header.")


def read_table(path: Path) -> Table:
    (frame,) = table_frames(path, None)
    return Table(frame, base=path.parent)
