"""A fit from start to end."""

from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from headstart.data.dataset import Dataset
from headstart.data.spelling import key
from headstart.encoders.contract import OUTPUT, block_of
from headstart.errors import UserError, unknown
from headstart.heads.metrics import metric_name
from headstart.heads.novelty import fit_novelty
from headstart.model.model import Branch, Model, Output, Watch
from headstart.planner.budget import Budget
from headstart.planner.evidence import conclude
from headstart.planner.grouping import group_rows
from headstart.planner.request import NO_TRANSFER, PROBE, Request
from headstart.planner.search import Search
from headstart.planner.sources import Source, plain_sources
from headstart.progress import log

SHIPPED = ("method", "encoders", "estimate", "baseline", "rows")


def _recalls(dataset: Dataset, request: Request) -> list[dict[int, float]]:
    """For each target, the wanted recall by column."""
    targets = [each.target for each in dataset.labels]
    for label in request.recall:
        if not any(key(label) in map(key, each.classes) for each in targets):
            raise unknown("class", str(label), [name for each in targets for name in each.classes])
    return [
        {each.index(label): wanted for label, wanted in request.recall.items() if key(label) in map(key, each.classes)}
        for each in targets
    ]


def _notes(search: Search, recall: dict[int, float]) -> list[str]:
    name, classes, notes = search.target.name, search.target.classes, []
    if not search.learnable:
        return [f"{name!r} has only one value, so the model always gives it. All it can do is flag unfamiliar inputs."]
    if not len(search.folds.scored):
        return [
            f"No row can be held out, as each class of {name!r} has too few examples or groups. "
            "There is no estimate, and confidences are not calibrated."
        ]
    scored, counts = search.goal.targets[search.judged].sum(0), search.goal.targets.sum(0)
    untested = {
        "have one example. They are learnt, and count as missed in the estimated accuracy": counts == 1,
        "lie within one group. They are learnt, but are not in the estimate": (counts > 1) & (scored == 0),
    }
    for why, which in untested.items() if search.goal.task == "class" else ():
        if named := [str(classes[at]) for at in np.flatnonzero(which)]:
            notes.append(f"These classes {why}: {', '.join(named[:10])}{', ...' * (len(named) > 10)}.")
    for at, wanted in recall.items():
        if (1 - wanted) * (scored[at] + 1) < 1 - 1e-9:
            notes.append(
                f"{scored[at]:.0f} held-out examples of {classes[at]!r} can only assure a recall of about "
                f"{scored[at] / (scored[at] + 1):.0%}, not {wanted:.0%}."
            )
    return notes


def _watch(plain: Source, sources: list[Source], read: set[tuple[str, str]], groups: np.ndarray) -> Watch:
    """On the deepest tap that is computed anyway. A model that reads no tap is there only to flag, so it gets one."""
    source, tap = plain, OUTPUT
    for each in reversed([each for each in sources if each.pretrained and each.columns == plain.columns]):
        if taps := [tap for tap in each.features if (each.name, tap) in read or not read]:
            source, tap = each, min(taps, key=lambda tap: ("." in tap, -(block_of(tap) or np.inf)))
    view = source.view_of(tap, source.features[tap], unit=False)
    return Watch(source.name, tap, view.scaler, fit_novelty(view.features, groups))


def _assemble(dataset: Dataset, sources: list[Source], outputs: list[Output], groups: np.ndarray) -> Model:
    """Keep the taps that some output reads, and set a watch on each group of columns."""
    read = {(member.branch, member.tap) for each in outputs for member in each.members}
    watches = [_watch(each, sources, read, groups) for each in sources if not each.pretrained]
    read |= {(each.branch, each.tap) for each in watches}
    branches = {}
    for source in sources:
        if taps := [tap for tap in source.features if (source.name, tap) in read]:
            if keep := getattr(source.encoder, "keep", None):
                keep(taps)
            branches[source.name] = Branch(source.columns, source.encoder, taps)
    return Model(dataset.inputs.fields, branches, {each.target.name: each for each in outputs}, watches)


def plan(dataset: Dataset, request: Request) -> tuple[Model, dict[str, Any], Dataset]:
    """The model, the evidence for it, and the rows that it was trained on."""
    # NumPy and SciPy each bring a pool of threads that spin while they wait, taking cores from each other and from
    # the encoder. The heads are small enough to be over twice as fast on one thread.
    with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
        return _plan(dataset, request)


def _plan(dataset: Dataset, request: Request) -> tuple[Model, dict[str, Any], Dataset]:
    budget = Budget(request.budget, request.spent)
    _recalls(dataset, request)  # a mistyped class or metric is refused before any long work
    for each in dataset.labels:
        metric_name(each.target.task, request.metric)
    dataset, plain = plain_sources(dataset, budget)
    race = None
    if request.encoders or (NO_TRANSFER not in request.methods and any(each.kind != "table" for each in plain)):
        from headstart.planner.race import Race  # PyTorch takes seconds to import, and a plain table does without

        race = Race(dataset, plain, request, budget)
    if PROBE in request.methods and not (race and race.leads):
        raise UserError(f"The method {PROBE} needs a pretrained encoder, and there is none for this data.")
    groups = group_rows(
        dataset, {each: race.leads[each].source if race and each in race.leads else None for each in plain}
    )
    searches = [Search(each, groups, request, budget) for each in dataset.labels]
    for search in searches:
        search.add([view for each in plain for view in each.views])
    if race:
        race.run(searches)
    sources = plain + (race.sources if race else [])

    log.info("Comparing and blending the candidates")
    outputs, findings = [], []
    for search, recall in zip(searches, _recalls(dataset, request), strict=True):
        search.finish()
        output, found = conclude(search, {each.name: each.cost for each in sources}, recall)
        dataset.notes += _notes(search, recall)
        outputs.append(output)
        findings.append(found)
    model = _assemble(dataset, sources, outputs, groups)
    shipped = [each for each in sources if each.pretrained and each.name in model.branches]
    evidence = {
        "method": "+".join(request.methods) or (PROBE if any(each["transfer"] for each in findings) else NO_TRANSFER),
        "encoders": list(dict.fromkeys(each.encoder.name for each in shipped)),
        "estimate": findings[0]["estimate"],
        "baseline": findings[0]["baseline"],
        "seconds": budget.elapsed,
        "rows": len(dataset),
        "asked": bool(request.methods),
        "inputs": {each.name: each.kind for each in dataset.inputs.fields},
        "passes": [
            {
                "encoder": each.name,
                "seconds": each.seconds,
                "licence": getattr(each.encoder, "licence", ""),
                "taps": model.branches[each.name].taps if each.name in model.branches else [],
            }
            for each in sources
        ],
        "skipped": budget.skipped,
        "notes": dataset.notes,
        "outputs": findings,
    }
    model.summary = {name: evidence[name] for name in SHIPPED}
    return model, evidence, dataset
