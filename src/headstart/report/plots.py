"""Tables of measurements as one SVG picture: the mean over seeds, with a bar from the lowest to the highest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from headstart.report import charts
from headstart.report.page import render


@dataclass
class Plot:
    """A line for each value of the column `series`. Words in `x` are spaced evenly, as are powers of two with `even`.

    `marks` are notes, each at a point. In a `scatter`, every row is a point of its own.
    """

    title: str
    table: pd.DataFrame
    x: str
    y: str
    series: str
    logarithmic: bool = False
    even: bool = False
    joined: bool = True
    legend: bool = True
    scatter: bool = False
    marks: list[tuple[float, float, str]] = field(default_factory=list)

    def _across(self) -> tuple[charts.Axis, pd.Series]:
        values = self.table[self.x]
        if self.even or not pd.api.types.is_numeric_dtype(values):
            places, names = pd.factorize(values)
            ticks = [
                (float(at), f"{name:g}" if isinstance(name, float) else str(name)) for at, name in enumerate(names)
            ]
            return charts.Axis(-0.5, len(names) - 0.5, charts.LEFT, charts.RIGHT, ticks), pd.Series(
                places, values.index
            )
        if not self.logarithmic:
            return charts.axis(list(values), False), values
        low, high = values.min() / 1.3, values.max() * 1.3
        steps = [1] if high / low > 300 else [1, 2, 5]
        ticks = [(at, f"{at:g}") for at in np.outer(10.0 ** np.arange(-9, 9), steps).ravel() if low <= at <= high]
        return charts.Axis(low, high, charts.LEFT, charts.RIGHT, ticks, True), values

    def drawn(self) -> dict[str, Any]:
        self.table = self.table.reset_index(drop=True)
        (x, places), lines = self._across(), {}
        y, names = charts.axis(list(self.table[self.y]), True), self.table[self.series].unique()
        for number, name in enumerate(names):
            own = self.table[self.y][self.table[self.series] == name]
            own = own.groupby([places, own.index.to_series() * self.scatter]).agg(["mean", "min", "max"]).droplevel(1)
            nudge = (number - (len(names) - 1) / 2) * (2 if self.joined else 9) * bool((own["max"] > own["min"]).any())
            lines[str(name)] = [(round(x.at(at) + nudge, 1), *map(y.at, row)) for at, *row in own.itertuples()]
        return {"plot": self, "x": x, "y": y, "lines": lines}


def as_svg(plots: Sequence[Plot]) -> str:
    return render("plots.svg", panels=[each.drawn() for each in plots])
