"""headstart with default options beside the probe. Usage: main_job.py TASK...

A task is a folder with `train` and `test`, as class folders or as CSV files. Times are those of whole processes,
with the weights downloaded and the feature cache empty.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def timed(*arguments: object, cache: str = "") -> tuple[dict[str, Any], float, float]:
    """A Python process's JSON output, when it started and how long it took."""
    start, environment = time.time(), os.environ | {"HEADSTART_CACHE": cache}
    done = subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout), start, time.time() - start


def compare(task: Path) -> list[str]:
    train, test = (task / name if (task / name).is_dir() else task / f"{name}.csv" for name in ("train", "test"))
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        fit, _, fit_seconds = timed("-m", "headstart", "fit", train, "-o", model, "--json", cache=scratch)
        scores, _, test_seconds = timed("-m", "headstart", "evaluate", model, test, "--json", cache=scratch)
    probe, start, probe_seconds = timed(Path(__file__).with_name("probe.py"), train, test)
    return [
        task.name,
        f"{100 * scores['accuracy']:.1f}",
        f"{100 * probe['accuracy']:.1f}",
        "{:.1f} ({:.1f} to {:.1f})".format(*(100 * fit["estimate"][each] for each in ("value", "low", "high"))),
        f"{scores['ece']:.3f}",
        f"{fit_seconds:.0f} / {probe['fitted'] - start:.0f}",
        f"{fit_seconds + test_seconds:.0f} / {probe_seconds:.0f}",
        ", ".join(each.rpartition("/")[2] for each in fit["encoders"]) or fit["method"],
    ]


if __name__ == "__main__":
    print("| task | accuracy | probe | estimate | ECE | fit, s: ours / probe | with the test, s | encoders |")
    print("| --- " * 8 + "|")
    for folder in sys.argv[1:]:
        print(f"| {' | '.join(compare(Path(folder)))} |", flush=True)
