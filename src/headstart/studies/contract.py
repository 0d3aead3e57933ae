"""What a study is given, and what it returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd

from headstart.report.plots import Plot

T = TypeVar("T")


@dataclass
class Setting:
    data: Path | None
    other: Path | None
    quick: bool
    seeds: range

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full


@dataclass
class Result:
    table: pd.DataFrame
    plots: list[Plot]
    findings: list[str]


def spread(values: pd.Series) -> str:
    """The mean over the seeds, with the lowest and the highest."""
    return f"{values.mean():.1f} ({values.min():.1f} to {values.max():.1f})"
