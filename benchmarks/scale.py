"""Time and memory with ten times the rows. Usage: scale.py TEXTS.csv

The rows are the table's texts, each with two more words drawn at random so that none repeats. Then `predict` runs
over 200,000 small pictures, is killed, and goes on.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import row
from PIL import Image
from processes import timed


def fits(table: pd.DataFrame, scratch: Path) -> None:
    words = table["text"].str.split().explode().drop_duplicates().to_numpy()
    for count in (10_000, 100_000):
        rows, rng = table.sample(count, replace=True, random_state=0), np.random.default_rng(0)
        rows["text"] += " " + rng.choice(words, count) + " " + rng.choice(words, count)
        rows.to_csv(scratch / "t.csv", index=False)
        options = ["-o", scratch / "m", "--encoder", "all-MiniLM-L6-v2", "--method", "probe", "--budget", 3000]
        run = timed("-m", "headstart", "fit", scratch / "t.csv", *options, cache=str(scratch / str(count)))
        row(f"fit, {count:,} texts", f"{run.seconds:.0f} s", f"{run.gigabytes:.2f} GB")


def predictions(scratch: Path) -> None:
    for at, pixels in enumerate(np.random.default_rng(0).integers(0, 128, (100, 32, 32, 3), np.uint8)):
        (folder := scratch / "pictures" / "ab"[at % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels + at % 2 * 99).save(folder / f"{at}.jpg")
    timed("-m", "headstart", "fit", scratch / "pictures", "-o", scratch / "p", "--method", "no-transfer")
    files, new, made = sorted(scratch.glob("pictures/*/*")), scratch / "new", 0
    command = ["-m", "headstart", "predict", scratch / "p", new, "-o", scratch / "out.csv"]
    new.mkdir()
    for count in (20_000, 200_000):
        for at in range(made, made := count):
            os.link(files[at % len(files)], new / f"{at}.jpg")
        if count == 200_000:
            process = subprocess.Popen([sys.executable, *map(str, command)], stderr=subprocess.DEVNULL)
            while (done := len(list(scratch.glob(".out.csv.unfinished/[!.]*")))) < 300 and process.poll() is None:
                time.sleep(1)
            process.kill()
            row("killed after pieces", done)
        run = timed(*command)
        row(
            f"predict, {len(pd.read_csv(scratch / 'out.csv')):,} pictures",
            f"{run.seconds:.0f} s",
            f"{run.gigabytes:.2f} GB",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fits(pd.read_csv(sys.argv[1]), Path(folder))
        predictions(Path(folder))
