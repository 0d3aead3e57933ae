"""Small grey pictures for the studies: the user's, or built in."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from headstart.data.dataset import read_dataset
from headstart.data.folds import sample
from headstart.data.groups import duplicates
from headstart.data.images import read_image
from headstart.data.schema import lone_kind
from headstart.data.sources import as_table
from headstart.data.table import LABEL
from headstart.errors import UnreadableError, UserError

SIDE = 28
MOST = 30_000
SMOOTH = Image.Resampling.BICUBIC


@dataclass
class Labelled:
    """Pictures as bytes, and their classes as numbers from 0."""

    pixels: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray | slice) -> "Labelled":
        return Labelled(self.pixels[rows], self.labels[rows])

    def draw(self, count: int, seed: int) -> "Labelled":
        return self.take(np.random.default_rng(seed).permutation(len(self))[:count])

    def only(self, classes: np.ndarray) -> "Labelled":
        kept = np.isin(self.labels, classes)
        return Labelled(self.pixels[kept], np.searchsorted(np.sort(classes), self.labels[kept]))


@dataclass
class Parts:
    train: Labelled
    test: Labelled

    @property
    def classes(self) -> int:
        return int(max(self.train.labels.max(), self.test.labels.max())) + 1

    def halves(self, seed: int) -> tuple["Parts", "Parts"]:
        if self.classes < 4:
            raise UserError(
                f"This study splits the classes in two, so it needs at least 4. The data has {self.classes}."
            )
        first, second = np.array_split(np.random.default_rng(seed).permutation(self.classes), 2)
        return Parts(self.train.only(first), self.test.only(first)), Parts(
            self.train.only(second), self.test.only(second)
        )


def digits(count: int) -> Parts:
    """scikit-learn's 1,797 digits (Alpaydin and Kaynak), enlarged, turned and moved. No digit is in both parts."""
    from sklearn.datasets import load_digits

    found, rng = load_digits(), np.random.default_rng(0)
    large = [
        Image.fromarray((each * 15.9).astype(np.uint8)).resize((20, 20), SMOOTH).crop((-4, -4, 24, 24))
        for each in found.images
    ]

    def made(rows: np.ndarray) -> Labelled:
        moved = [large[at].rotate(rng.uniform(-25, 25), SMOOTH, translate=tuple(rng.uniform(-3, 3, 2))) for at in rows]
        return Labelled(np.array(moved), found.target[rows])

    return Parts(made(rng.integers(1300, size=count)), made(rng.integers(1300, len(large), size=count // 4)))


def flowers(count: int) -> Parts:
    """Two to six petals, filled or in outline, under noise."""
    rng, labels = np.random.default_rng(1), np.arange(count + count // 4) % 10
    x, y, size, turn = rng.uniform([-3, -3, 6, 0], [3, 3, 9, 7], (len(labels), 4)).T[..., None, None]
    down, across = np.mgrid[:SIDE, :SIDE] - SIDE / 2
    petals, outlined = 2 + labels[:, None, None] // 2, labels[:, None, None] % 2
    depth = size * (1 + 0.3 * np.cos(petals * np.arctan2(down - y, across - x) + turn)) - np.hypot(down - y, across - x)
    ink = np.where(outlined, 1.5 - np.abs(depth), depth).clip(0, 1)
    every = Labelled((60 + 130 * ink + rng.normal(0, 30, ink.shape)).clip(0, 255).astype(np.uint8), labels)
    return Parts(every.take(slice(count)), every.take(slice(count, None)))


def _grey(item: object) -> np.ndarray:
    try:
        return np.asarray(read_image(item, SIDE).convert("L").resize((SIDE, SIDE)))
    except UnreadableError as error:
        raise UserError(f"{item if isinstance(item, Path) else 'A picture'} cannot be read: {error}.") from error


def _arrays(path: Path) -> list[np.ndarray] | None:
    """Training pictures, their labels, test pictures and theirs, where the path is in one of MNIST's formats."""
    if path.suffix == ".npz":
        with np.load(path) as file:
            return [file[name] for name in ("x_train", "y_train", "x_test", "y_test")]
    files = [path / f"{part}-{each}-ubyte.gz" for part in ("train", "t10k") for each in ("images-idx3", "labels-idx1")]
    if not files[0].exists():
        return None
    raw = [np.frombuffer(gzip.decompress(each.read_bytes()), np.uint8) for each in files]
    return [each[8:] if at % 2 else each[16:].reshape(-1, SIDE, SIDE) for at, each in enumerate(raw)]


def read_pictures(path: Path) -> Parts:
    """A quarter of a folder or a table is the test part."""
    try:
        arrays = _arrays(path)
    except (KeyError, ValueError, EOFError) as error:
        raise UserError(f"{path} is not in MNIST's format: {error}") from error
    if arrays:
        classes = np.unique(np.concatenate(arrays[1::2]))
        pixels = [
            e if e.shape[1:] == (SIDE, SIDE) and e.dtype == np.uint8 else np.array([*map(_grey, e)])
            for e in arrays[::2]
        ]
        return Parts(
            *(Labelled(x, np.searchsorted(classes, y.ravel())) for x, y in zip(pixels, arrays[1::2], strict=True))
        )
    dataset = read_dataset(as_table(path, None, "train"), [LABEL], None, None, "class")
    if lone_kind(dataset.inputs.fields) != "image" or len(dataset) < 40:
        raise UserError(f"This study needs at least 40 labelled pictures, and {path} does not hold them.")
    rng = np.random.default_rng(0)
    dataset = dataset.take(rng.permutation(len(dataset))[:MOST])
    every = Labelled(np.array([*map(_grey, dataset.inputs.frame.iloc[:, 0])]), dataset.labels[0].matrix.argmax(1))
    held = np.isin(np.arange(len(every)), sample(duplicates(dataset.inputs), every.labels, 0.25, rng))
    return Parts(every.take(~held), every.take(held))


def two_sets(data: Path | None, other: Path | None, count: int) -> tuple[Parts, Parts]:
    """The pictures to study, and some that are unlike them."""
    return read_pictures(data) if data else digits(count), read_pictures(other) if other else flowers(count)
