"""One timed fit with an empty cache, and its test scores. Usage: one_fit.py TRAIN TEST [OPTIONS OF FIT]."""

import json
import sys

from processes import fit_and_score

if __name__ == "__main__":
    fit, found, scores = fit_and_score(*sys.argv[1:])
    scores.pop("per_class", None)
    print(json.dumps({"seconds": fit.seconds, "gigabytes": fit.gigabytes, "fit": found, "test": scores}, indent=1))
