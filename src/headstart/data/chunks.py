"""Data of any size, as tables of a few rows each."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from headstart.data.digests import digest
from headstart.data.files import table_frames
from headstart.data.schema import table_mark
from headstart.data.sources import as_table
from headstart.data.table import Table, file_kind


class Chunks:
    """A table is read from its file each time that it is gone through. A folder's listing is kept."""

    def __init__(self, path: Path, kind: str | None, split: str | None, rows: int) -> None:
        self.path, self.rows = path, rows
        self.whole = None if path.is_file() and not file_kind(path) else as_table(path, kind, split)

    def _tables(self) -> Iterator[Table]:
        if self.whole is None:
            return (Table(frame, self.path.parent) for frame in table_frames(self.path, self.rows))
        whole, starts = self.whole, range(0, len(self.whole), self.rows)
        return (replace(whole, frame=whole.frame[at : at + self.rows].reset_index(drop=True)) for at in starts)

    def __iter__(self) -> Iterator[Table]:
        start, mark = 0, None
        for table in self._tables():
            mark = table_mark(table) if mark is None else mark
            yield replace(table, start=start, mark=mark)
            start += len(table)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        return (status := path.stat()).st_size, status.st_mtime_ns
    except (OSError, ValueError):
        return None


def fingerprint(table: Table) -> str:
    """It changes with any cell, and with the size or time of any file that a cell names."""
    cells = table.frame.to_numpy(object).ravel().tolist()
    files = [each for each in cells if isinstance(each, str | Path) and file_kind(each)]
    stamps = [(_stamp(table.base / each), _stamp(Path(each))) for each in files]
    cells = [digest(each) if hasattr(each, "shape") else each for each in cells]
    return digest(repr((table.start, table.mark, list(table.frame), cells, stamps)).encode(errors="replace"))
