"""Timing whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Finished:
    output: str
    start: float
    seconds: float
    gigabytes: float


def timed(*arguments: object, cache: str = "", python: object = sys.executable) -> Finished:
    start, environment = time.time(), os.environ | {"HEADSTART_CACHE": cache}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([*map(str, (python, *arguments))], env=environment, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.time() - start
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(errors.read()[-3000:])
        return Finished(output.read(), start, seconds, usage.ru_maxrss / 2**20)


def fit_and_score(train: object, test: object, *options: str) -> tuple[Finished, dict[str, Any], dict[str, Any]]:
    """A fit with an empty cache, what it printed, and its test scores."""
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        fit = timed("-m", "headstart", "fit", train, "-o", model, "--json", *options, cache=scratch)
        scores = timed("-m", "headstart", "evaluate", model, test, "--json", cache=scratch)
    return fit, json.loads(fit.output), json.loads(scores.output)
