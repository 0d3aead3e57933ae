"""One timed fit with an empty cache, and its test scores. Usage: one_fit.py TRAIN TEST [OPTIONS OF FIT]."""

import sys
import tempfile
from pathlib import Path

from common import row
from main_job import timed

if __name__ == "__main__":
    train, test, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        fit, _, seconds = timed("-m", "headstart", "fit", train, "-o", model, "--json", *options, cache=scratch)
        scores, _, _ = timed("-m", "headstart", "evaluate", model, test, "--json", cache=scratch)
    estimate = "{:.1f} ({:.1f} to {:.1f})".format(*(100 * fit["estimate"][each] for each in ("value", "low", "high")))
    encoders = ", ".join(each.rpartition("/")[2] for each in fit["encoders"])
    row(
        train,
        " ".join(options),
        scores["accuracy"],
        scores["macro_f1"],
        estimate,
        f"{scores['ece']:.3f}",
        round(seconds),
        encoders,
        fit["outputs"][0]["recipe"],
    )
