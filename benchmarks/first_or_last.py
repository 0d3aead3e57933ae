"""Tuning the first blocks against the last, and against tuning none."""

import argparse
from pathlib import Path

from common import read, row

from headstart import Classifier

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it holds train/ and test/")
    parser.add_argument("encoder")
    parser.add_argument("blocks", type=int)
    parser.add_argument("--size", type=int, default=0)
    given = parser.parse_args()
    settings = {"blocks": given.blocks, "size": given.size, "epochs": 4, "folds": 2}
    for method in ("tune-head", "tune-first", "tune-last"):
        model = Classifier(encoder=given.encoder, method=method, settings=settings).fit(*read(given.folder / "train"))
        scores = model.evaluate(*read(given.folder / "test"))
        row(given.folder.name, method, scores["accuracy"], f"{scores['log_loss']:.2f}", round(model.report_["seconds"]))
