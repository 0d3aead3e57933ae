"""What every encoder does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd

OUTPUT = "output"

Matrix = Any  # a dense array or a sparse CSR matrix, a row an input


@dataclass
class Features:
    """A matrix for each tap. The rows in `errors` could not be read, and their vectors mean nothing.

    `sizes` has each input's amount of work, in the unit of the catalogue, where the encoder measures it.
    `strange` marks the rows that hold something the encoder has never met, where it can tell.
    """

    taps: dict[str, Matrix]
    errors: dict[int, str] = field(default_factory=dict)
    sizes: np.ndarray | None = None
    strange: np.ndarray | None = None


class Encoder(Protocol):
    """A tap is a place to read vectors from: `output`, or `block7` for the mean over the positions of block 7.

    `block7.max` and `block7.std` give the maximum and the spread in place of the mean, and `output.max` the
    maximum over a long input's windows.
    """

    @property
    def name(self) -> str: ...

    def embed(self, cells: pd.DataFrame, taps: Sequence[str] = (OUTPUT,)) -> Features: ...


def block_of(tap: str) -> int | None:
    """The block that a tap reads, counted from 1; None for the output."""
    place = tap.partition(".")[0]
    return None if place == OUTPUT else int(place.removeprefix("block"))


def items_of(cells: pd.DataFrame) -> list[Any]:
    """What a network takes for each row: its one cell, or its numbers."""
    return list(cells.to_numpy() if cells.shape[1] > 1 or cells.dtypes.iloc[0].kind == "f" else cells.iloc[:, 0])
