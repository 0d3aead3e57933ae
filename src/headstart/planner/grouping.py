"""The groups that every search keeps to."""

import numpy as np

from headstart.data.dataset import Dataset
from headstart.data.folds import plan_folds
from headstart.data.groups import bursts, duplicates, look_alikes, merge
from headstart.heads.linear import unit_rows
from headstart.methods.contract import View
from headstart.planner.sources import Source


def _likeness(plain: Source, lead: Source | None) -> View:
    """Texts are alike by their words; pictures and clips by a middle block, which still sees the scene."""
    middle = (
        sorted(
            (each for each in lead.views if each.tap.startswith("block") and "." not in each.tap),
            key=lambda each: int(each.tap[5:]),
        )
        if lead
        else []
    )
    return plain.views[0] if plain.kind == "text" or not middle else middle[(len(middle) - 1) // 2]


def _scorable(dataset: Dataset, groups: np.ndarray) -> float:
    """The share of rows that can be held out."""
    labels = dataset.labels[0]
    return float(
        (plan_folds(labels.target.task, labels.matrix[labels.known], groups[labels.known], 5, 0).fold >= 0).mean()
    )


def group_rows(dataset: Dataset, leads: dict[Source, Source | None]) -> np.ndarray:
    """`leads` gives each source without transfer its first pretrained one."""
    given = merge(dataset.groups)
    certain = merge(given, duplicates(dataset.inputs))
    likely = []
    for plain, lead in leads.items():
        cells = dataset.inputs.frame[plain.columns[0]]
        # Beside other columns, a much-repeated text or picture is an attribute of the rows, not their identity.
        if plain.kind == "table" or (len(leads) > 1 and len(set(map(str, cells))) < len(cells) / 2):
            continue
        vectors = _likeness(plain, lead).features
        likely.append(look_alikes(vectors if plain.kind == "text" else unit_rows(vectors)))
        if plain.kind == "image":
            likely.append(bursts(list(cells)))
    # Look-alikes are a guess, so they never join two of the user's groups.
    within = [np.where(each < 0, -1, each * (dataset.groups.max() + 2) + dataset.groups + 1) for each in likely]
    groups = merge(certain, *within)
    if _scorable(dataset, groups) < _scorable(dataset, certain) / 2:
        dataset.notes.append(
            "Within most classes the inputs all look alike, so the estimate holds only for more inputs just like them."
        )
        groups = certain
    if joined := len(set(given)) - len(set(groups)):
        dataset.notes.append(f"{joined} rows repeat or closely resemble another, and were held out together with it.")
    return groups
