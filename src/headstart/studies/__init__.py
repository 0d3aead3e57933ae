"""The classic experiments on transfer. A study is a file here with `QUESTION`, `EXPECTED` and `run`."""

import os
import time
from importlib import import_module
from pathlib import Path

from headstart.errors import UserError, unknown
from headstart.report.study import Study
from headstart.studies.contract import Setting

STUDIES = ("layers", "curriculum", "regularization", "transfer", "adaptation")
Place = str | os.PathLike[str] | None


def study(
    name: str, data: Place = None, *, other: Place = None, quick: bool = False, seeds: int | None = None
) -> Study:
    """What `headstart study` runs. The result prints as its findings, and `write(folder)` saves it."""
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    if seeds is not None and seeds < 1:
        raise UserError("A study needs at least one seed.")
    start, module = time.perf_counter(), import_module(f"headstart.studies.{name}")
    first, second = (Path(each) if each else None for each in (data, other))
    setting = Setting(first, second, quick, range(seeds or 3 - quick))
    found = vars(module.run(setting))
    shown = ", ".join(each.name for each in (first, second) if each) or "built-in data"
    about = {"question": module.QUESTION, "expected": module.EXPECTED, "seconds": time.perf_counter() - start}
    return Study(found | about, name=name, data=shown, quick=quick, seeds=len(setting.seeds))
