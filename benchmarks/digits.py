"""MNIST to MNIST-M with a small CNN. The folder holds mnist.npz, and photos in backgrounds/."""

import argparse
import time
from pathlib import Path

import numpy as np
from common import row

from headstart import Classifier
from headstart.studies.adaptation import blended, network, photos_in

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--rows", type=int, default=15_000, help="of the source, and as many others of the target")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    arrays = np.load(given.folder / "mnist.npz")
    photos = photos_in(given.folder / "backgrounds")
    source = arrays["x_train"][: given.rows], arrays["y_train"][: given.rows]
    target, test = blended(arrays["x_train"][-given.rows :], photos, 0), blended(arrays["x_test"], photos, 1)
    for method, seed in ((method, seed) for method in given.methods for seed in given.seeds):
        start = time.time()
        model = Classifier(
            source=source,
            method=None if method == "default" else method,
            encoder=network(seed),
            settings={"epochs": given.epochs, "size": 28},
            seed=seed,
        ).fit(target)
        row(method, seed, round(time.time() - start), model.score(test, arrays["y_test"]))
