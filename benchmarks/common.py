"""What the benchmarks that measure accuracy share."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.studies.pictures import read_pictures


def read(path: Path) -> tuple[Any, np.ndarray]:
    """The inputs and labels of class folders or of a CSV file, whose last column is the label if none is named so."""
    if path.is_dir():
        files = sorted(path.glob("*/*"))
        return pd.Series(files), np.array([each.parent.name for each in files])
    table = pd.read_csv(path)
    label = "label" if "label" in table else table.columns[-1]
    return table.drop(columns=label), table[label].to_numpy()


def read_idx(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """Pictures and labels in MNIST's format. `part` is train or test."""
    found = getattr(read_pictures(folder), part)
    return found.pixels, found.labels


def cached(estimator: Any) -> Any:
    """Let a model predict from the feature cache. That changes its time alone, which is not what is measured."""
    for branch in estimator.model_.branches.values():
        if getattr(branch.encoder, "revision", ""):
            branch.encoder.cached = True
    return estimator


def row(*cells: Any) -> None:
    """A line of a Markdown table. Fractions are written as percentages."""
    print(
        "|",
        " | ".join(f"{100 * each:.1f}" if isinstance(each, float) else str(each) for each in cells),
        "|",
        flush=True,
    )
