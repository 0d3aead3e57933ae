"""How transferable each layer is (Yosinski, Clune, Bengio and Lipson 2014)."""

import copy
from collections.abc import Iterator
from typing import Any

import pandas as pd
import torch

from headstart.progress import log
from headstart.report.plots import Plot
from headstart.studies import lab
from headstart.studies.contract import Result, Setting, spread
from headstart.studies.pictures import Parts, two_sets

QUESTION = "The first n layers of a network are copied from task A or B, and the rest learn B afresh. What is lost?"
EXPECTED = (
    "First layers transfer freely. In the middle even B's own fixed layers lose a little, as they had adapted to the "
    "layers above. Last layers are specific to their task, the more so the less alike the tasks. Transfer with tuning "
    "(AnB+) is best, and random fixed layers are worst."
)
BASE, GAIN = "B alone", "points over B alone"


def _runs(a: Parts, b: Parts, seed: int, setting: Setting) -> Iterator[tuple[str, int, float]]:
    rows, steps = setting.size((4000, 190), (400, 30))
    ours, theirs = (each.train.draw(rows, seed) for each in (b, a))
    donors = {
        "BnB": lab.fit(lab.cnn(b.classes, seed), ours, steps, seed),
        "AnB": lab.fit(lab.cnn(a.classes, seed + 100), theirs, steps, seed),
        "random": lab.cnn(b.classes, seed + 200),
    }
    with torch.no_grad():  # random layers too get normalisation statistics that suit the data
        for each in lab.as_input(ours.pixels).split(lab.BATCH)[:-1] * setting.size(1, 8):
            donors["random"](each)
    base = lab.accuracy(donors["BnB"], b.test)
    for depth in setting.size(range(1, 8), range(1, 8, 6)):
        yield BASE, depth, base
        for name in ("BnB", "BnB+", "AnB", "AnB+", "random"):
            network = lab.cnn(b.classes, seed + 300)
            for at in range(depth):
                network[at] = copy.deepcopy(donors[name.removesuffix("+")][at])
            lab.fit(network, ours, steps, seed + 1, fixed=0 if name.endswith("+") else depth)
            yield name, depth, lab.accuracy(network, b.test)


def run(setting: Setting) -> Result:
    data, other = two_sets(setting.data, setting.other, setting.size(8000, 800))
    found: list[Any] = []
    for seed in setting.seeds:
        log.info("Seed %d", seed)
        a, b = data.halves(seed)
        splits = {"random halves of the classes": a, "dissimilar sets": other}
        found += [(split, seed, *each) for split, first in splits.items() for each in _runs(first, b, seed, setting)]
    return _shown(pd.DataFrame(found, columns=["split", "seed", "network", "n", "accuracy"]))


def _shown(table: pd.DataFrame) -> Result:
    """Each seed has its own classes, so its networks are compared with its own B."""
    plots, findings = [], []
    for split, own in table.groupby("split", sort=False):
        base = own[own["network"] == BASE].groupby("seed")["accuracy"].first()
        own = own.assign(**{GAIN: own["accuracy"] - own["seed"].map(base)})
        near, far = (each for _, each in own.groupby(own["network"].isin(["AnB", "random"])))
        plots.append(Plot(str(split).capitalize(), pd.concat([near, far]), "n", GAIN, "network", even=True))
        plots.append(Plot("The same, without AnB and random", near, "n", GAIN, "network", even=True))
        gains = own.set_index(["network", "n"])[GAIN].sort_index()
        worst = gains["BnB"].groupby("n").mean().idxmin()
        findings += [
            f"With {split}, B alone scores {spread(base)}. Against that, A's fixed layers give "
            f"{spread(gains['AnB', 1])} points at n = 1 and {spread(gains['AnB', 7])} at n = 7. "
            f"Random ones give {spread(gains['random', 7])} there.",
            f"B's own fixed layers do worst at n = {worst}: {spread(gains['BnB', worst])}. With tuning, the mean over "
            f"all depths is {gains['AnB+'].mean():+.1f} from A, and {gains['BnB+'].mean():+.1f} from B.",
        ]
    return Result(table, plots, findings)
