"""Classes without examples beside classes with them. Ways to reach them are weighed by holding out seen classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from headstart.data.folds import deal
from headstart.data.spelling import key
from headstart.encoders.contract import OUTPUT
from headstart.errors import UserError
from headstart.heads import links
from headstart.heads.decision import NEVER, Decision
from headstart.heads.linear import Chained, Linear, Scaler
from headstart.methods import BRIDGES
from headstart.methods.class_names import prompts
from headstart.methods.zero_shot.bridges import Bridge, Seen
from headstart.model.model import Member, Output
from headstart.planner.fit import Fit
from headstart.planner.meanings import Meanings, anchors_for, can_anchor
from headstart.planner.search import Search

PARTS = 4  # of the seen classes
FEWEST_CLASSES = 4
MOST_ROWS = 5000


def _knowledge(fit: Fit, search: Search, labels: list[Any]) -> tuple[Seen, str, str, Scaler]:
    """What is known of every class; and the branch, tap and scaler of the features that it bears on."""
    request, encodings = fit.request, fit.race.encodings if fit.race else []
    assert request.classes
    encoding = min(encodings, key=lambda each: not can_anchor(each.entry, each.source.kind), default=None)
    source = encoding.source if encoding else (fit.best_sources() or fit.plain)[0]
    tap, meanings = next(iter(source.features)), Meanings(request.settings.words)
    raw, anchors, pretrained, vectors = source.features[tap][search.rows], None, None, None
    if not isinstance(raw, np.ndarray):
        raise UserError("Classes without examples need a pretrained encoder.")
    if encoding and tap == OUTPUT and can_anchor(encoding.entry, source.kind):
        anchors = anchors_for(encoding.entry, encoding.network, source.kind, labels, request.classes)
    scaler = Scaler.fit(raw, unit=False, standardise=False) if anchors is None else Scaler.identity(raw.shape[1], True)
    named = {"joint", "conse"} & set(request.methods)
    if named or (not request.methods and prompts(labels, "text") and (request.settings.words or encoding)):
        (vectors,) = meanings.of(labels)
        own = (
            meanings.through_own_head(encoding.entry, encoding.network, labels)
            if encoding and tap == OUTPUT and anchors is None
            else None
        )
        if own:
            first = Linear(own.first.weights * scaler.scale[:, None], own.first.scores(scaler.mean))
            pretrained = Chained(first, own.head)
    attributes = request.classes.attributes_of(labels)
    seen = Seen(scaler(raw), search.goal.targets.argmax(1), anchors, attributes, vectors, pretrained, request.seed)
    return seen, source.name, tap, scaler


def _rehearsed(
    bridges: list[Bridge], seen: Seen, groups: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each part of the seen classes plays the unseen, beside a quarter of the other rows.

    Returns each bridge's scores over the seen classes, which of those are playing unseen, and the true classes.
    """
    rng = np.random.default_rng(seen.seed)
    parts, quarter = rng.permutation(count) % min(PARTS, count // 2), deal(groups, seen.classes, 4, rng)
    scores, hidden, truth = [], [], []
    for part in np.unique(parts):
        held = (parts[seen.classes] == part) | (quarter == part)
        rest, rows = seen.take(np.flatnonzero(~held)[:MOST_ROWS]), np.flatnonzero(held)[:MOST_ROWS]
        if len(set(rest.classes)) > 1:
            scores.append([each.head(rest).scores(seen.features[rows])[:, :count] for each in bridges])
            hidden.append(np.tile(parts == part, (len(rows), 1)))
            truth.append(seen.classes[rows])
    if not scores:
        raise UserError("The seen classes have too few examples to learn how to reach the unseen ones.")
    return np.concatenate(scores, axis=1), np.concatenate(hidden), np.concatenate(truth)


def _weigh(scores: np.ndarray, hidden: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
    """A weight for each bridge, and the lift that unseen classes need (Chao et al. 2016). Both sides count alike."""
    spreads, targets = scores.std(2).mean(1) + 1e-9, np.eye(scores.shape[2])[truth]
    unseen = hidden[np.arange(len(truth)), truth]
    shares = np.where(unseen, 0.5 / max(1, unseen.sum()), 0.5 / max(1, (~unseen).sum()))
    members = np.concatenate([scores / spreads[:, None, None], hidden[None]])

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        blended = np.tensordot(point, members, 1)
        errors = (links.predict("class", blended) - targets) * shares[:, None]
        return shares @ links.losses("class", blended, targets) + 0.002 * point @ point, np.tensordot(
            members, errors, 2
        ) + 0.004 * point

    bounds = [(0.05 * (len(scores) == 1), None)] * len(scores) + [(None, None)]
    point = minimize(objective, np.ones(len(members)) / len(members), jac=True, bounds=bounds).x
    point[:-1] *= point[:-1] >= 0.1 * point[:-1].max()
    return point[:-1] / spreads, float(point[-1])


def _accuracies(scores: np.ndarray, hidden: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    unseen, right = hidden[np.arange(len(truth)), truth], scores.argmax(1) == truth
    ours, theirs = (float(right[side].mean()) if side.any() else 0.0 for side in (~unseen, unseen))
    among = np.where(hidden, scores, -np.inf).argmax(1) == truth
    return {
        "among_unseen": float(among[unseen].mean()),
        "seen": ours,
        "unseen": theirs,
        "harmonic": 2 * ours * theirs / (ours + theirs or 1),
    }


def widen(
    fit: Fit, search: Search, output: Output, found: dict[str, Any], unseen: list[Any]
) -> tuple[Output, dict[str, Any]]:
    """An output over all classes. What it gives to the seen ones is shared out by the output trained on them."""
    count, labels = len(search.target.classes), [*search.target.classes, *unseen]
    seen, branch, tap, scaler = _knowledge(fit, search, labels)
    named = [BRIDGES[name] for name in fit.request.methods if name in BRIDGES]
    bridges = [each for each in named or BRIDGES.values() if each.applies(seen)]
    if not bridges or len(bridges) < len(named):
        raise UserError(
            f"{', '.join(map(str, unseen[:5]))} cannot be reached without examples. That takes attributes for every "
            "class, or names that mean something; and for all but class-names, two classes with examples."
        )
    about: dict[str, Any] = {
        "unseen": [str(each) for each in unseen[:50]],
        "count": len(unseen),
        "seen_estimate": found["estimate"],
    }
    if count >= FEWEST_CLASSES:
        scores, hidden, truth = _rehearsed(bridges, seen, search.folds.groups, count)
        weights, lift = _weigh(scores, hidden, truth)
        about["held_out"] = _accuracies(np.tensordot(weights, scores, 1) + lift * hidden, hidden, truth)
        about["bridges"] = {
            each.name: {"among_unseen": _accuracies(own, hidden, truth)["among_unseen"], "used": bool(weight)}
            for each, own, weight in zip(bridges, scores, weights, strict=True)
        }
        say = weights * scores.std(2).mean(1)
    else:
        bridges, lift, say = bridges[:1], 0.0, np.ones(1)
        weights = 2 / (bridges[0].head(seen).scores(seen.features).std(1).mean(keepdims=True) + 1e-9)
    members = [
        Member(branch, tap, scaler, each.head(seen), float(weight))
        for each, weight in zip(bridges, weights, strict=True)
        if weight
    ]
    decision = Decision(
        "class", np.ones(len(labels)), np.append(output.decision.threshold, np.full(len(unseen), NEVER))
    )
    wider = Output(
        replace(search.target, classes=labels),
        members,
        lift * (np.arange(len(labels)) >= count),
        decision,
        within=output,
    )
    changes = {"classes": len(labels), "estimate": None, "baseline": None, "method": bridges[int(say.argmax())].name}
    return wider, found | changes | {"zero_shot": about}


def unseen_classes(fit: Fit, search: Search) -> list[Any]:
    """Those that `--classes` lists and the first label column lacks."""
    classes = fit.request.classes
    if classes is None or search is not fit.searches[0]:
        return []
    if search.goal.task != "class":
        raise UserError("--classes is for one class a row.")
    present = {key(each) for each in search.target.classes}
    return [label for each, label in classes.labels.items() if each not in present]
