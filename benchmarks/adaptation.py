"""Adaptation without target labels: `fit` gets the target's inputs alone, and its labels only score the result."""

import argparse
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from common import cached, read, row

from headstart import Classifier


def histograms(data: tuple[Any, np.ndarray]) -> tuple[Any, np.ndarray]:
    shares = data[0].div(data[0].sum(axis=1), axis=0)
    return ((shares - shares.mean()) / shares.std()).fillna(0), data[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="a source and a target")
    parser.add_argument("--test", type=Path, help="score on these rows, and not on the target's own")
    parser.add_argument("--all-pairs", action="store_true")
    parser.add_argument(
        "--histograms", action="store_true", help="scale rows to sum 1, and standardise each set's columns"
    )
    parser.add_argument("--methods", nargs="+", default=["source-only", "default"])
    parser.add_argument("--encoder")
    parser.add_argument("--budget", type=float, default=300)
    given = parser.parse_args()
    sets = {path: histograms(read(path)) if given.histograms else read(path) for path in given.sets}
    row("pair", *given.methods, "the default chose")
    table = []
    for source, target in permutations(sets, 2) if given.all_pairs else [given.sets]:
        scores, chosen = [], ""
        for method in given.methods:
            model = Classifier(
                source=sets[source],
                encoder=given.encoder,
                budget=given.budget,
                method=None if method == "default" else method,
            )
            scores.append(cached(model.fit(sets[target][0])).score(*(read(given.test) if given.test else sets[target])))
            chosen = model.report_["method"] if method == "default" else chosen
        table.append(scores)
        row(f"{source.stem} to {target.stem}", *scores, chosen)
    row("mean", *np.mean(table, axis=0).tolist())
