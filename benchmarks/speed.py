"""Speed once a model is loaded, beside the stock call of the same encoder. Usage: speed.py TASK..."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import read, row
from processes import timed

from headstart import Classifier
from headstart.data.table import file_kind

sys.path.insert(0, str(Path(__file__).with_name("rivals")))
from job import ENCODERS
from probe import embedder

TIMED = {"image": 32, "text": 500, "sound": 16}  # inputs of the stock call
COMPARED = {"image": 150, "text": 1000, "sound": 100}


def clocked(call: Callable[..., Any], *given: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(*given), time.perf_counter() - start


def measure(task: Path) -> None:
    (X, y), (new, _) = (read(task / e if (task / e).is_dir() else task / f"{e}.csv") for e in ("train", "test"))
    X, new = (np.ravel(each).tolist() for each in (X, new))
    kind = file_kind(X[0]) or "text"
    new = [new[at] for at in np.random.default_rng(0).permutation(len(new))[: COMPARED[kind]]]
    model = Classifier(encoder=ENCODERS[kind], method="probe")
    first, second = (clocked(model.fit, X, labels)[1] for labels in (np.concatenate([y[-1:], y[1:]]), y))
    stock, some = embedder(kind), list(map(str, new[: TIMED[kind]]))
    model.predict(new[:1])
    stock(some[:1])
    ours, seconds = clocked(model.predict, new)
    rate, stock_rate = len(new) / seconds, len(some) / clocked(stock, some)[1]
    os.environ["HEADSTART_PRECISION"] = "float32"
    exact, exact_seconds = clocked(model.predict, new)
    del os.environ["HEADSTART_PRECISION"]
    ratios = f"{rate / stock_rate:.1f}×", f"{exact_seconds / seconds:.1f}×"
    row(task.name, f"{rate:.1f}", f"{stock_rate:.1f}", *ratios, np.mean(ours == exact), f"{first:.0f}, {second:.1f}")


def start_up(scratch: Path) -> None:
    """The best of three whole processes."""
    train = Path(sys.modules["headstart"].__path__[0], "example", "train.csv")
    Classifier(encoder="all-MiniLM-L6-v2", method="probe").fit(train).export(scratch / "model.onnx")
    pd.DataFrame({"text": ["Where is my parcel?"]}).to_csv(scratch / "one.csv", index=False)
    for arguments in (["--help"], ["predict", scratch / "model.onnx", scratch / "one.csv"]):
        row(arguments[0], f"{min(timed('-m', 'headstart', *arguments).seconds for _ in range(3)):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HEADSTART_CACHE"] = folder
        row("task", "a second", "stock", "ratio", "over our float32", "labels agree", "first and second fit, s")
        for each in sys.argv[1:]:
            measure(Path(each))
        start_up(Path(folder))
