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
BASE = "B alone"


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
    table, plots, findings = pd.DataFrame(found, columns=["split", "seed", "network", "n", "accuracy"]), [], []
    for split, own in table.groupby("split", sort=False):
        plots.append(Plot(str(split), own, "n", "accuracy", "network", even=True))
        plots.append(
            Plot(
                "the same, without AnB and random",
                own[~own["network"].isin(["AnB", "random"])],
                "n",
                "accuracy",
                "network",
                even=True,
            )
        )
        scores = own.set_index(["network", "n"])["accuracy"].sort_index()
        worst = scores["BnB"].groupby("n").mean().idxmin()
        findings += [
            f"With {split}, B alone scores {spread(scores[BASE, 1])}. A's fixed layers give {spread(scores['AnB', 1])} "
            f"at n = 1 and {spread(scores['AnB', 7])} at n = 7; random ones {spread(scores['random', 7])} at n = 7.",
            f"B's own fixed layers do worst at n = {worst}: {spread(scores['BnB', worst])}. With tuning, the mean over "
            f"all depths is {scores['AnB+'].mean():.1f} from A, and {scores['BnB+'].mean():.1f} from B.",
        ]
    return Result(table, plots, findings)
