"""The report of a fit."""

import os
from pathlib import Path
from typing import Any

from headstart.data.inputs import Inputs
from headstart.errors import UserError
from headstart.report import charts, words
from headstart.report.previews import preview

SIGNATURE = '<meta name="generator" content="headstart">'


def check_destination(path: Path) -> None:
    if path.exists() and not (path.is_file() and SIGNATURE.encode() in path.read_bytes()[:500]):
        raise UserError(f"{path} exists and is not a headstart report, so it is not replaced. Choose another name.")


class Report(dict[str, Any]):
    """The evidence as a dict of JSON values. It prints as a short summary, and `save` writes it as a page."""

    @classmethod
    def of(cls, evidence: dict[str, Any], inputs: Inputs) -> "Report":
        for suspect in (each for output in evidence["outputs"] for each in output.get("suspects", [])):
            suspect |= preview(inputs, suspect.pop("row"))
        return cls(evidence)

    def __str__(self) -> str:
        return words.summary(self)

    def html(self, title: str = "model") -> str:
        """One page that needs no other file, no script and no network."""
        from jinja2 import Environment, PackageLoader

        if "outputs" not in self:
            raise UserError("A loaded model has only a summary: the full report shows training examples.")
        pages = Environment(
            loader=PackageLoader("headstart.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        return pages.get_template("page.html").render(self, title=title, words=words, charts=charts)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_destination(Path(path))
        Path(path).write_text(self.html(Path(path).stem), encoding="utf-8", errors="replace")
