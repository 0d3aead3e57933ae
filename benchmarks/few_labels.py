"""A few target rows beside a labelled source, over seeded draws. Each model is scored on the target's other rows."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import read, row

from headstart import Classifier, Regressor


def compare(
    kind: Any, source: tuple[Any, np.ndarray], few: tuple[Any, np.ndarray], rest: tuple[Any, np.ndarray]
) -> list[float]:
    """With the source, on the target alone, on both as one table, on the source alone; and whether it was used."""
    pooled = pd.concat([source[0], few[0]], ignore_index=True)[few[0].columns], np.concatenate([source[1], few[1]])
    models = [kind(source=source).fit(*few), kind().fit(*few), kind().fit(*pooled)]
    shared = [name for name in source[0] if name in few[0]]
    alone = kind().fit(source[0][shared], source[1]).score(rest[0][shared], rest[1])
    return [*(each.score(*rest) for each in models), alone, models[0].report_["outputs"][0]["borrowed"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=50)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--number", action="store_true", help="score R² on a number")
    parser.add_argument(
        "--split-columns", action="store_true", help="each draw gives each side three columns of its own"
    )
    parser.add_argument("--shuffle", action="store_true", help="shuffle the source's labels")
    given = parser.parse_args()
    (X, y), sources, table = read(given.target), [read(each) for each in given.sources], []
    for draw in range(given.draws):
        rng = np.random.default_rng(draw)
        few, rest = np.split(rng.permutation(len(y)), [given.rows])
        theirs, ours = np.split(rng.permutation(X.columns)[: 6 * given.split_columns], 2)
        labels, own = np.concatenate([each[1] for each in sources]), X.drop(columns=theirs)
        source = (
            pd.concat([each[0] for each in sources]).drop(columns=ours),
            rng.permutation(labels) if given.shuffle else labels,
        )
        table.append(
            compare(
                Regressor if given.number else Classifier, source, (own.iloc[few], y[few]), (own.iloc[rest], y[rest])
            )
        )
    row("--source", "target alone", "pooled", "source alone", "source used, %")
    row(*np.mean(table, axis=0).tolist())
