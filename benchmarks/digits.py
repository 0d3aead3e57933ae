"""MNIST to MNIST-M with a small CNN. The folder holds mnist.npz, and photos in backgrounds/."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from common import row
from PIL import Image
from torch import nn

from headstart import Classifier


def network() -> nn.Module:
    """The paper's feature extractor, with batch normalisation."""
    stages = [
        (nn.Conv2d(before, after, 5), nn.MaxPool2d(2), nn.BatchNorm2d(after), nn.ReLU())
        for before, after in ((3, 32), (32, 48))
    ]
    layers = [*stages[0], *stages[1], nn.Flatten(), nn.Linear(768, 100), nn.BatchNorm1d(100), nn.ReLU()]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def blended(digits: np.ndarray, photos: list[np.ndarray], seed: int) -> np.ndarray:
    """The absolute difference of each digit and a random patch of a photo (Ganin et al. 2016)."""
    rng, patches = np.random.default_rng(seed), []
    for photo in (photos[at] for at in rng.integers(len(photos), size=len(digits))):
        top, left = rng.integers(np.array(photo.shape[:2]) - 28)
        patches.append(photo[top : top + 28, left : left + 28])
    return np.abs(np.array(patches, int) - digits[..., None]).astype(np.uint8)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--rows", type=int, default=15_000, help="of the source, and as many others of the target")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    arrays = np.load(given.folder / "mnist.npz")
    photos = [np.asarray(Image.open(each).convert("RGB")) for each in sorted((given.folder / "backgrounds").iterdir())]
    source = arrays["x_train"][: given.rows], arrays["y_train"][: given.rows]
    target, test = blended(arrays["x_train"][-given.rows :], photos, 0), blended(arrays["x_test"], photos, 1)
    for method, seed in ((method, seed) for method in given.methods for seed in given.seeds):
        start = time.time()
        model = Classifier(
            source=source, method=method, encoder=network(), settings={"epochs": given.epochs, "size": 28}, seed=seed
        ).fit(target)
        row(method, seed, round(time.time() - start), model.score(test, arrays["y_test"]))
