"""The one form that all data takes on its way in: named columns of cells, not yet understood."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.data.spelling import find_column
from headstart.errors import unknown

INPUT = "input"
LABEL = "label"
SUFFIXES = {
    "image": (
        ".jpg",
        ".jpeg",
        ".jfif",
        ".png",
        ".bmp",
        ".gif",
        ".webp",
        ".tif",
        ".tiff",
        ".heic",
        ".heif",
        ".avif",
        ".npy",
    ),
    "sound": (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".webm", ".aif", ".aiff"),
    "text": (".txt",),
}
_KIND_OF_SUFFIX = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes}


def file_kind(name: str | Path) -> str | None:
    """What a file of this name holds: image, sound, text, or None."""
    return _KIND_OF_SUFFIX.get("." + str(name).strip().rpartition(".")[2].lower()) if "." in str(name) else None


def objects(items: Any) -> np.ndarray:
    """A one-dimensional array of whatever is given, arrays included."""
    return np.fromiter(items, dtype=object, count=len(items))


@dataclass
class Table:
    """`inputs` names the input columns where the source itself says which they are, as a folder does.

    `base` is where relative paths start. A `positional` table came from an array, so its names mean nothing.
    A part of a larger table has the number of its first row in `start`, and the decimal `mark` of the whole.
    """

    frame: pd.DataFrame
    base: Path = Path()
    inputs: list[str] | None = None
    positional: bool = False
    notes: list[str] = field(default_factory=list)
    start: int = 0
    mark: str | None = None

    def __len__(self) -> int:
        return len(self.frame)

    def column(self, name: str) -> str:
        """The column that a user means by `name`."""
        found = find_column(name, self.frame.columns)
        if found is None:
            raise unknown("column", name, self.frame.columns)
        return found
