"""headstart beside its peers. A task is a folder with `train` and `test`, as class folders or as CSV files.

Each run replaces its own rows of docs/peers.csv, so the slow tools need to be timed only once. Then the table and
the plot in docs/benchmarks.md are written again.
"""

import argparse
import json
import re
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

import pandas as pd
from processes import fit_and_score, timed
from rivals.job import ENCODERS

from headstart.data.table import file_kind

HERE = Path(__file__).parent
# The packages of each tool's own environment, and the kinds of input that it takes.
TOOLS = {
    "fastai": (["fastai", "timm"], ["image"]),
    "setfit": (["setfit"], ["text"]),
    "autogluon": (["autogluon.multimodal"], ["image", "text"]),
}
OURS = ["headstart", "headstart, frozen"]


def python_for(tool: str, environments: Path) -> object:
    if tool not in TOOLS:
        return sys.executable
    python = environments / tool / "bin" / "python"
    if not python.exists():
        venv.create(environments / tool, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *TOOLS[tool][0]], check=True)
    return python


def measure(task: Path, tool: str, environments: Path) -> dict[str, Any] | None:
    train, test = (task / name if (task / name).is_dir() else task / f"{name}.csv" for name in ("train", "test"))
    kind = str(file_kind(next(train.glob("*/*")))) if train.is_dir() else "text"
    if tool in OURS:
        options = ["--method", "probe", "--encoder", ENCODERS[kind]] * OURS.index(tool)
        run, found, scores = fit_and_score(train, test, *options)
        seconds, accuracy, models = run.seconds, scores["accuracy"], found["encoders"]
        print(task.name, tool, found["estimate"], "ECE", scores["ece"], found["notes"], file=sys.stderr)
    elif tool in TOOLS and kind not in TOOLS[tool][1]:
        return None
    else:
        script = HERE / "rivals" / f"{'with_' * (tool in TOOLS)}{tool}.py"
        run = timed(script, train, test, kind, python=python_for(tool, environments))
        found = json.loads(run.output.splitlines()[-1])
        seconds, accuracy, models = found["fitted"] - run.start, found["accuracy"], [found["model"]]
    return {
        "task": task.name,
        "tool": tool,
        "accuracy": round(100 * accuracy, 1),
        "seconds": round(seconds),
        "peak GB": round(run.gigabytes, 1),
        "models": ", ".join(each.rpartition("/")[2] for each in models),
    }


def publish(results: pd.DataFrame, docs: Path) -> None:
    from headstart.report.plots import Plot, as_svg

    lines = [results.columns, ["---"] * results.shape[1], *results.astype(str).to_numpy()]
    table = "".join(f"| {' | '.join(each)} |\n" for each in lines)
    page = docs / "benchmarks.md"
    page.write_text(re.sub(r"\| task \| tool \|.*\n(\|.*\n)*", table, page.read_text(encoding="utf-8")), "utf-8")
    plots = [
        Plot(str(task), rows, "seconds", "accuracy", "tool", logarithmic=True, joined=False)
        for task, rows in results.groupby("task", sort=False)
        if len(rows) > 1
    ]
    (docs / "peers.svg").write_text(as_svg(plots), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", type=Path)
    parser.add_argument("--tools", nargs="+", choices=[*OURS, "probe", *TOOLS], default=[*OURS, "probe"])
    parser.add_argument("--environments", type=Path, default=HERE / ".environments")
    parser.add_argument("--docs", type=Path, default=HERE.parent / "docs")
    given = parser.parse_args()
    kept = given.docs / "peers.csv"
    for task, tool in ((task, tool) for task in given.tasks for tool in given.tools):
        if found := measure(task, tool, given.environments):
            print(found, flush=True)
            results = pd.concat([*([pd.read_csv(kept)] if kept.exists() else []), pd.DataFrame([found])])
            results = results.drop_duplicates(["task", "tool"], keep="last")
            results.sort_values(["task", "seconds"]).to_csv(kept, index=False)
    publish(pd.read_csv(kept), given.docs)
