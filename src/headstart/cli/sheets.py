"""The CSV file that `predict` writes, a piece at a time."""

import csv
import io
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from headstart.data.limits import MAX_TEXT_CHARACTERS
from headstart.data.saving import replacing
from headstart.data.table import Table
from headstart.model.sheet import ERROR, as_csv


def piece(answer: Callable[[Table], pd.DataFrame], table: Table) -> bytes:
    """A line with the number of unreadable inputs, and then CSV."""
    sheet = answer(table)
    return f"{(sheet[ERROR] != '').sum() if ERROR in sheet else 0}\n{as_csv(sheet)}".encode(errors="replace")


def _unreadable(path: Path) -> int:
    with path.open("rb") as file:
        return int(file.readline())


def join(pieces: list[Path], output: Path | None) -> None:
    """If any piece has the column of errors, all get it."""
    if unreadable := sum(map(_unreadable, pieces)):
        print(f"{unreadable} inputs cannot be read: see the column {ERROR}.", file=sys.stderr)
    with ExitStack() as stack:
        stack.callback(csv.field_size_limit, csv.field_size_limit(4 * MAX_TEXT_CHARACTERS))
        file = sys.stdout
        if output:
            file = stack.enter_context(stack.enter_context(replacing(output)).open("w", encoding="utf-8"))
        writer = csv.writer(file, lineterminator="\n")
        for number, path in enumerate(pieces):
            count, header, *rows = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""))
            lacking = bool(unreadable) and count == ["0"]
            writer.writerows([header + [ERROR] * lacking] * (number == 0) + [row + [""] * lacking for row in rows])
