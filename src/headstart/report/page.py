"""Evidence as a dict of JSON values that can be written as one HTML page."""

import os
from pathlib import Path
from typing import Any, ClassVar

from headstart.errors import UserError
from headstart.report import charts, transfer, words

SIGNATURE = '<meta name="generator" content="headstart">'


def check_destination(path: Path) -> None:
    if path.exists() and not (path.is_file() and SIGNATURE.encode() in path.read_bytes()[:500]):
        raise UserError(f"{path} exists and is not a headstart report, so it is not replaced. Choose another name.")


def render(template: str, **given: Any) -> str:
    from jinja2 import Environment, PackageLoader

    pages = Environment(loader=PackageLoader("headstart.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return pages.get_template(template).render(given, words=words, transfer=transfer, charts=charts)


class Page(dict[str, Any]):
    template: ClassVar[str]

    def html(self, title: str = "model") -> str:
        """One page that needs no other file, no script and no network."""
        if "seconds" not in self:
            raise UserError("A loaded model has only a summary: the full report shows training examples.")
        return render(self.template, **self, page=self, title=title)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_destination(Path(path))
        Path(path).write_text(self.html(Path(path).stem), encoding="utf-8", errors="replace")
