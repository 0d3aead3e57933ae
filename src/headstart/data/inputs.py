"""A table's cells, read as the fields say: the same code at `fit` and at `predict`."""

import os
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.data import numbers
from headstart.data.files import read_text
from headstart.data.limits import MAX_TEXT_CHARACTERS
from headstart.data.schema import MEDIA, Field, describe, media_kind, spread, table_mark
from headstart.data.spelling import as_text, find_column, is_empty, key
from headstart.data.table import Table, file_kind, objects
from headstart.errors import UnreadableError, UserError


@dataclass
class Inputs:
    """`frame` has a column a field: floats, category keys, texts, or pictures and clips not yet decoded.

    `names` is how each row is shown. `errors` has the rows that cannot be used, and `oddities` those with a cell
    that had to be treated as empty.
    """

    fields: list[Field]
    frame: pd.DataFrame
    names: list[str]
    errors: dict[int, str] = field(default_factory=dict)
    oddities: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(self.fields, self.frame.iloc[rows].reset_index(drop=True), [self.names[row] for row in rows])


def _locate(cell: Any, base: Path) -> Any:
    """A path in a table starts at the table's folder, or else at the current one."""
    if is_empty(cell):
        return None
    if not isinstance(cell, str):
        return cell
    path = Path(os.path.expanduser(cell.strip().replace("\\", "/").replace("\0", "")))
    return path if not os.path.exists(base / path) and os.path.exists(path) else base / path


def _text(cell: Any) -> str:
    if isinstance(cell, Path):
        try:
            if cell.stat().st_size > 4 * MAX_TEXT_CHARACTERS:
                raise UnreadableError(f"longer than the limit of {MAX_TEXT_CHARACTERS:,} characters")
            cell = read_text(cell)
        except (OSError, UnicodeError) as error:
            raise UnreadableError(getattr(error, "strerror", None) or "not a text file") from error
        if is_empty(cell):
            raise UnreadableError("the file is empty")
    text = as_text(cell).replace("\r\n", "\n").replace("\xa0", " ").encode(errors="replace").decode()
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UnreadableError(f"longer than the limit of {MAX_TEXT_CHARACTERS:,} characters")
    return unicodedata.normalize("NFC", text)


def _read_texts(cells: pd.Series, of: Field, base: Path, errors: dict[int, str]) -> np.ndarray:
    sample = spread(cells)
    found = media_kind(sample)
    if found and not (found == "text" and (of.habit == "files" or isinstance(sample[0], Path))):
        first = _locate(sample[0], base)
        if not isinstance(sample[0], str) or os.path.isfile(first):
            hint = " Pass pathlib.Path objects or the folder, to have them read." if found == "text" else ""
            raise UserError(f"The model takes texts, but these are {found} files or objects.{hint}")
    texts = []
    for row, cell in enumerate(cells):
        is_path = of.habit == "files" and isinstance(cell, str) and found == file_kind(cell) == "text"
        try:
            texts.append(_text(_locate(cell, base) if is_path else cell))
        except UnreadableError as error:
            errors[row] = str(error)
            texts.append("")
    return objects(texts)


def _match(table: Table, fields: list[Field]) -> list[str]:
    """The table's column for each field: by name, by position for arrays, by kind for a lone medium."""
    offered = table.inputs or list(table.frame.columns)
    if table.positional:
        if len(offered) != len(fields):
            raise UserError(
                f"X has {len(offered)} features, but headstart is expecting {len(fields)} features as input."
            )
        return offered
    found = [find_column(each.name, offered) for each in fields]
    if found == [None] and fields[0].kind in MEDIA:
        if len(offered) == 1 and (file_kind(offered[0]) or len(offered[0].split()) > 3):
            raise UserError(f"The first row, {offered[0][:60]!r}, is not a header. Put {fields[0].name!r} above it.")
        alike = [name for name in offered if describe(table, name, None, False, "").kind == fields[0].kind]
        if len(offered) == 1 or len(alike) == 1:
            return alike or offered
    if missing := [each.name for each, name in zip(fields, found, strict=True) if name is None]:
        raise UserError(f"The model needs the column {', '.join(map(repr, missing[:10]))}, which this data lacks.")
    return [name for name in found if name is not None]


def _show(cell: Any, row: int) -> str:
    return str(cell) if isinstance(cell, str | Path) else "" if is_empty(cell) else f"row {row + 1}"


def read_inputs(table: Table, fields: list[Field]) -> Inputs:
    columns: dict[str, Any] = {}
    errors: dict[int, str] = {}
    oddities: dict[int, str] = {}
    mark = table_mark(table)
    sources = _match(table, fields)
    for each, source in zip(fields, sources, strict=True):
        cells = table.frame[source]
        if each.kind == "text":
            values = _read_texts(cells, each, table.base, errors)
        elif each.kind in MEDIA:
            values = objects([_locate(cell, table.base) for cell in cells])
        elif each.kind == "category":
            values = objects(["" if numbers.is_missing(cell) and key(cell) != "none" else key(cell) for cell in cells])
        else:
            values = (
                numbers.to_days(cells, each.habit)
                if each.kind == "date"
                else numbers.to_numbers(cells, mark or each.habit)
            )
            for row in np.flatnonzero(np.isnan(values)):
                if not numbers.is_missing(cell := cells.iloc[row]):
                    oddities[int(row)] = f"{as_text(cell)[:40]!r} in column {each.name!r} is not a {each.kind}"
        columns[each.name] = pd.Series(values, dtype=values.dtype)
    media = sorted((each.kind == "text", at) for at, each in enumerate(fields) if each.kind in MEDIA)
    shown = table.frame[sources[media[0][1]]] if media else [0] * len(table)
    return Inputs(
        fields,
        pd.DataFrame(columns),
        [_show(cell, row) for row, cell in enumerate(shown, table.start)],
        errors,
        oddities,
    )
