"""100 labelled pictures and 5,000 unlabelled ones. Usage: self_taught.py FOLDER SEED,SEED [METHOD ...].

The folder holds a set in MNIST's format.
"""

import sys
from pathlib import Path

import numpy as np
from common import read_idx, row

from headstart import Classifier

if __name__ == "__main__":
    (X, y), (new, truth) = (read_idx(Path(sys.argv[1]), each) for each in ("train", "test"))
    methods, table = sys.argv[3:] or ["scratch", "sparse-coding", "autoencoder"], []
    row("seed", *methods)
    for seed in map(int, sys.argv[2].split(",")):
        order = np.random.default_rng(seed).permutation(len(y))
        few = np.concatenate([order[y[order] == each][:10] for each in np.unique(y)])
        models = (
            Classifier(
                method=each, source=None if each == "scratch" else X[order[-5000:]], settings={"folds": 2}, seed=seed
            )
            for each in methods
        )
        table.append([each.fit(X[few], y[few]).score(new[:2000], truth[:2000]) for each in models])
        row(seed, *table[-1])
    row("mean", *np.mean(table, axis=0).tolist())
