"""A default fit on a whole set in MNIST's format. Usage: many_pictures.py FOLDER BUDGET."""

import sys
import time
from pathlib import Path

from common import read_idx, row

from headstart import Classifier

if __name__ == "__main__":
    start, folder = time.time(), Path(sys.argv[1])
    model = Classifier(budget=float(sys.argv[2])).fit(*read_idx(folder, "train"))
    seconds = round(time.time() - start)
    row(model.score(*read_idx(folder, "test")), model.report_["estimate"], seconds, model.report_["recipe"])
