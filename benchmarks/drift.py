"""`--time` against weighing all rows alike, on generated rows whose boundary turns. Scored on the next month."""

import numpy as np
import pandas as pd
from common import row

from headstart import Classifier


def rows(count: int, days: tuple[int, int], turn: float, rng: np.random.Generator) -> pd.DataFrame:
    day, X = rng.integers(*days, count), rng.standard_normal((count, 6))
    angle = turn * day / 730
    label = X[:, 0] * np.cos(angle) + X[:, 1] * np.sin(angle) + 0.5 * X[:, 2] + 0.3 * rng.standard_normal(count) > 0
    return pd.DataFrame(X).add_prefix("x").assign(day=day, label=label)


if __name__ == "__main__":
    row("turn, degrees", "--time", "all rows alike", "the day as an input")
    for degrees in (0, 45, 120):
        table = []
        for rng in map(np.random.default_rng, range(3)):
            old, new = rows(1000, (0, 730), np.radians(degrees), rng), rows(2000, (730, 760), np.radians(degrees), rng)
            models = [Classifier(time="day").fit(old), Classifier().fit(old.drop(columns="day")), Classifier().fit(old)]
            table.append([each.score(new) for each in models])
        row(degrees, *np.mean(table, axis=0).tolist())
