"""Progress on standard error, and results on standard output or in a file."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from headstart import ranks
from headstart.data.saving import replacing
from headstart.errors import UserError
from headstart.progress import log


class _Bars(logging.Handler):
    """Bars on a terminal. In a log file, one line when each step starts."""

    def __init__(self) -> None:
        super().__init__()
        self.console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, emoji=False)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
        )
        self.bars = Progress(
            *columns, console=self.console, disable=not self.console.is_terminal, transient=True, refresh_per_second=4
        )
        self.open: dict[str, TaskID] = {}
        self.announced: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if not hasattr(record, "bar"):
            self.console.print(record.getMessage())
            return
        label, done, total = record.bar
        if label not in self.announced:
            self.announced.add(label)
            self.console.print(f"Running {label}")
        if label not in self.open:
            self.open[label] = self.bars.add_task(label, total=total)
        self.bars.update(self.open[label], completed=done)
        if done >= total:
            self.bars.remove_task(self.open.pop(label))


@contextmanager
def showing_progress() -> Iterator[None]:
    if ranks.own():
        yield
        return
    handler, level = _Bars(), log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    if handler.console.is_terminal:
        handler.bars.start()
    try:
        yield
    finally:
        if handler.console.is_terminal:
            handler.bars.stop()
        log.removeHandler(handler)
        log.setLevel(level)


def check_output(path: Path, *read: Path | None) -> None:
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise UserError(f"{path} cannot be written: it must name a file, in a folder that exists.")
    if path.exists() and any(each and each.exists() and path.samefile(each) for each in read):
        raise UserError(f"{path} is the data itself, so it is not replaced. Choose another name.")


def write_sheet(sheet: Any, path: Path | None) -> None:
    """As CSV, to a file or to standard output."""
    from headstart.model.sheet import as_csv

    if path is None:
        sys.stdout.write(as_csv(sheet))
        return
    with replacing(path) as draft:
        draft.write_text(as_csv(sheet), encoding="utf-8", errors="replace")
