"""Where the points and ticks of a small chart go. The page draws them as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEFT, RIGHT, TOP, BOTTOM = 56, 404, 12, 220


@dataclass
class Axis:
    """Maps `low` to `start` and `high` to `end`, in the chart's pixels."""

    low: float
    high: float
    start: float
    end: float
    ticks: list[tuple[float, str]]
    logarithmic: bool = False

    def at(self, value: float) -> float:
        low, high, value = np.log([self.low, self.high, value]) if self.logarithmic else (self.low, self.high, value)
        return round(float(self.start + (value - low) / ((high - low) or 1) * (self.end - self.start)), 1)


def axis(values: Sequence[float], upright: bool, percent: bool = False) -> Axis:
    """Round ticks that span the values."""
    low, high = min(values), max(values)
    rough = ((high - low) or 0.1) / 5
    step = next(each for each in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10]) if each >= rough * 0.999)
    marks = np.arange(np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9) + 1) * step
    ticks = [(float(each), f"{100 * each:.3g}%" if percent else f"{each:,.6g}") for each in marks]
    return Axis(marks[0], marks[-1], *((BOTTOM, TOP) if upright else (LEFT, RIGHT)), ticks)


def sizes_axis(sizes: Sequence[int]) -> Axis:
    """A tick at each halving of the data."""
    ticks = [(each, f"{each:,.0f}") for each in max(sizes) / 2.0 ** np.arange(6) if each > min(sizes) / 1.2]
    return Axis(min(sizes) / 1.25, max(sizes) * 1.1, LEFT, RIGHT, ticks, True)


def colour(number: int) -> str:
    """Blue, orange, and then hues as far apart as can be."""
    return (
        ("#1f63c6", "#d9822b")[number]
        if number < 2
        else f"hsl({(137.5 * number + 215) % 360:.0f} 60% {36 + 9 * (number % 3)}%)"
    )
