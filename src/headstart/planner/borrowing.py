"""What a labelled source adds to a target with a few labels, and whether it is refused."""

from dataclasses import replace
from typing import Any

import numpy as np

from headstart.data.dataset import Labels
from headstart.heads import links
from headstart.heads.linear import stacked
from headstart.heads.ridge import Ridge
from headstart.heads.spectrum import Spectrum
from headstart.methods.contract import Related, View
from headstart.methods.related.pool import source_head
from headstart.methods.related.tradaboost import TrAdaBoost
from headstart.planner.company import Company
from headstart.planner.search import Search
from headstart.planner.shift_report import describe
from headstart.planner.sources import Source
from headstart.planner.validation import calibrated, standard_error

PENALTIES = (30, 10, 3, 1, 0.3, 0.1)
MOST_ROWS = 2000  # of the source, for choosing its penalty
SHOWN = 6


def best_ridge(task: str, features: Any, targets: np.ndarray) -> tuple[float, float, float]:
    """Leaving each row out: the best penalty, its calibrating factor, and its gain in standard errors."""
    features, targets = features[:MOST_ROWS], targets[:MOST_ROWS]
    ridge, every = Ridge(Spectrum(features), targets), np.arange(len(targets))
    scores = {each: ridge.left_out(each, every, every) for each in PENALTIES}
    losses = {each: links.losses(task, calibrated(task, scores[each], targets), targets) for each in PENALTIES}
    best = min(losses, key=lambda each: losses[each].mean())
    gains = links.losses(task, np.tile(links.prior(task, targets), (len(targets), 1)), targets) - losses[best]
    return best, links.temperature(task, scores[best], targets), gains.mean() / max(standard_error(gains, every), 1e-4)


def best_taps(search: Search, source: Source) -> list[str]:
    """The encoder's most promising tap, and the one that served the labelled rows best."""
    own = [each for each in search.finished if each.view.branch == source.name and each.view.bare]
    best = [min(own, key=lambda each: each.loss).view.tap] if own else []
    return list(dict.fromkeys([next(iter(source.features)), *best]))


def _related_view(source: Source, tap: str, company: Company, labels: Labels, same: bool) -> tuple[View, float]:
    own, theirs = source.features[tap], company.features(source, tap)[np.flatnonzero(labels.known)]
    view, targets = source.view_of(tap, stacked(own, theirs)), labels.matrix[labels.known]
    theirs = view.features[own.shape[0] :]
    penalty, _, signal = best_ridge(labels.target.task, theirs, targets)
    related = Related(theirs, targets, penalty, same)
    return replace(view, features=view.features[: own.shape[0]], related=related, borrows=True), signal


def _misleads(search: Search, view: View) -> bool:
    """Whether the source's own head does clearly worse on the target than guessing."""
    scores = source_head(view).scores(view.features[search.rows])
    agreement = ((scores - scores.mean(0)) * (search.goal.targets - search.goal.targets.mean(0))).sum(1)
    return bool(agreement.mean() < -standard_error(agreement, search.folds.groups))


def borrow(search: Search, sources: list[Source], company: Company) -> dict[str, Any]:
    """Adds the candidates that learn from the source, unless it is of no use. The result is for the report."""
    labels = company.labels[search.target.name]
    found: dict[str, Any] = {
        "rows": int(labels.known.sum()),
        "same_task": labels.target is search.target,
        "refused": "",
    }
    if found["rows"] < 4 or not np.ptp(labels.matrix[labels.known], axis=0).any():
        return found | {"refused": "it has too few labelled rows, or only one label"}
    tried = [
        _related_view(source, tap, company, labels, found["same_task"])
        for source in sources
        for tap in best_taps(search, source)
    ]
    views = [view for view, signal in sorted(tried, key=lambda each: -each[1]) if signal > 2]
    if not views:
        found["refused"] = "its own labels cannot be told from its inputs"
    elif found["same_task"] and not (views := [each for each in views if not _misleads(search, each)]):
        found["refused"] = "what it teaches is wrong for the target's rows"
    if search.request.named and not views:
        views = [view for view, _ in tried]
    search.add(views)
    for view in views[:1] if not search.request.named else ():
        search.add_costly(view)
    shown = (views or [tried[0][0]])[0]
    assert shown.related
    found |= describe(
        (shown.related.features, shown.features),
        None,
        company.inputs,
        company.dataset.inputs,
    )
    if views and found["same_task"] and search.learnable:
        weights = TrAdaBoost().learner(views[0].take(search.rows), search.goal).weights
        order, rows = np.argsort(-weights, kind="stable"), np.flatnonzero(labels.known)
        for name, chosen in (("heaviest", order[:SHOWN]), ("lightest", order[::-1][:SHOWN])):
            found[name] = [
                {
                    "row": int(rows[at]),
                    "weight": float(weights[at]),
                    "label": labels.target.shown(labels.matrix[rows[at]]),
                }
                for at in chosen
            ]
    return found
