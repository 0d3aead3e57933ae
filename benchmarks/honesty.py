"""Is the estimate honest? Fits on seeded draws from a table of texts or numbers, and scores each on other rows."""

import argparse
from typing import Any

import numpy as np
import pandas as pd

from headstart import Classifier
from headstart.encoders.catalogue import default_taps, entry_for
from headstart.encoders.loading import load_network
from headstart.encoders.network import Network
from headstart.heads.metrics import wilson


def draw(table: pd.DataFrame, seed: int, options: Any) -> dict[str, float]:
    shuffled = table.sample(frac=1, random_state=seed)
    training, others = shuffled[: options.rows], shuffled[options.rows :][: options.scored_on]
    if options.shuffle:
        training = training.assign(label=np.random.default_rng(seed).permutation(training["label"]))
    model = Classifier(seed=seed).fit(training)
    estimate = model.report_["estimate"]
    # With shuffled labels, no model can do better than to name the commonest class.
    score = training["label"].value_counts(normalize=True).max() if options.shuffle else cached_score(model, others)
    low, high = wilson(estimate["value"], options.rows)
    return {
        "holds": estimate["low"] <= score <= estimate["high"],
        "width": (estimate["high"] - estimate["low"]) / (high - low),
        "excess": estimate["value"] - score,
        "score": score,
    }


def cached_score(model: Classifier, rows: pd.DataFrame) -> float:
    """Draws share their rows, so let prediction use the feature cache, which it otherwise leaves alone."""
    for branch in model.model_.branches.values():
        if isinstance(branch.encoder, Network):
            entry = entry_for(branch.encoder.name)
            whole = load_network(entry, "text")
            whole.embed(rows[branch.columns], default_taps(entry, "text", whole.depth))
            branch.encoder.cached = True
    return model.score(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--label", default="label")
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--scored-on", type=int, default=2000)
    parser.add_argument("--shuffle", action="store_true", help="shuffle the labels, and compare with chance")
    given = parser.parse_args()
    data = pd.read_csv(given.table).rename(columns={given.label: "label"})
    found = pd.DataFrame([draw(data, seed, given) for seed in range(given.draws)])
    print(
        f"held {found['holds'].sum()} of {len(found)}; "
        f"width {found['width'].mean():.2f} times Wilson's, at most {found['width'].max():.2f}; "
        f"estimate minus score {100 * found['excess'].mean():+.1f} points; mean score {100 * found['score'].mean():.1f}"
    )
