"""The result of a study: a page, its plot, and every measurement."""

import os
from pathlib import Path

from headstart.errors import UserError
from headstart.model.sheet import as_csv
from headstart.report.page import Page, check_destination
from headstart.report.plots import as_svg


def check_folder(folder: Path, name: str) -> None:
    """A CSV or SVG file is replaced only where a page of ours shows that a study wrote it."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    check_destination(page := folder / f"{name}.html")
    for other in (page.with_suffix(each) for each in (".csv", ".svg")):
        if other.exists() and not page.exists():
            raise UserError(f"{other} exists and is not a study's, so it is not replaced. Choose another folder.")


class Study(Page):
    """`table` is a DataFrame with a row a measurement, and `findings` are sentences."""

    template = "study.html"

    def svg(self) -> str:
        return as_svg(self["plots"])

    def write(self, folder: str | os.PathLike[str]) -> None:
        check_folder(Path(folder), self["name"])
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.save(page := Path(folder, f"{self['name']}.html"))
        page.with_suffix(".svg").write_text(self.svg(), encoding="utf-8")
        page.with_suffix(".csv").write_text(as_csv(self["table"]), encoding="utf-8")

    def __str__(self) -> str:
        return "\n".join(self["findings"])
