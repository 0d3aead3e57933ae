"""A few rows with and without a source of another task, over seeds. Both are CSV files, or both CoNLL(-U) files."""

import argparse
from pathlib import Path

from common import cached, row

from headstart import Classifier, Tagger
from headstart.data.files import read_table

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "test", "source"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--encoder")
    parser.add_argument("--budget", type=float, default=300)
    parser.add_argument("--set", nargs="*", default=[], dest="settings")
    given = parser.parse_args()
    table, tagging = read_table(given.train).frame, given.train.suffix != ".csv"
    row("seed", "alone", "with the source", "learnt beside")
    for seed in given.seeds:
        few, settings = table.sample(given.rows, random_state=seed), dict(each.split("=") for each in given.settings)
        options = {"encoder": given.encoder, "budget": given.budget, "seed": seed, "settings": settings}
        models = [(Tagger if tagging else Classifier)(source=each, **options).fit(few) for each in (None, given.source)]
        output = models[1].report_["outputs"][0]
        scores = [(each if tagging else cached(each)).score(given.test) for each in models]
        row(seed, *scores, ", ".join(output["beside"]) or output["method"])
