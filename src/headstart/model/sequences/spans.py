"""Entities as spans of tags, in the IOB, BIO or BIOES scheme, and their F1."""

import re
from collections.abc import Sequence

import numpy as np

Span = tuple[int, int, str]
_TAG = re.compile(r"([BIESLU])[-_](.+)", re.IGNORECASE)


def parts_of(tag: str) -> tuple[str, str]:
    """The place within an entity, and its type. Both are empty outside one."""
    found = _TAG.fullmatch(tag)
    return (found[1].upper(), found[2]) if found else ("", "")


def marks_entities(tags: Sequence[str]) -> bool:
    return len(tags) > 1 and all(tag.upper() == "O" or _TAG.fullmatch(tag) for tag in tags)


def spans_in(tags: Sequence[str]) -> list[Span]:
    """An inner tag that follows no start begins an entity, as CoNLL's own scoring has it."""
    spans: list[Span] = []
    open_kind = ""
    for at, (place, kind) in enumerate(map(parts_of, tags)):
        if kind and kind.lower() == open_kind and place in "IEL":
            spans[-1] = (spans[-1][0], at + 1, spans[-1][2])
        elif kind:
            spans.append((at, at + 1, kind))
        open_kind = kind.lower() if place in ("B", "I") else ""
    return spans


def matches(truth: Sequence[str], given: Sequence[str], only: str = "") -> tuple[int, int, int]:
    """The entities that are right in both ends and type, those given, and the true ones."""
    real, found = (
        {(start, end, kind.lower()) for start, end, kind in spans_in(each) if only.lower() in ("", kind.lower())}
        for each in (truth, given)
    )
    return len(real & found), len(found), len(real)


def f1(counts: np.ndarray) -> float:
    return float(2 * counts[0] / max(counts[1] + counts[2], 1))


def best_path(scores: np.ndarray, allowed: np.ndarray) -> list[int]:
    """The tags with the highest sum, where `allowed[a, b]` says that b may follow a. Its last row is for the start."""
    steps, back = np.where(allowed, 0, -1e4), []
    best = steps[-1] + scores[0]
    for row in scores[1:]:
        sums = best[:, None] + steps[:-1]
        back.append(sums.argmax(0))
        best = sums.max(0) + row
    path = [int(best.argmax())]
    for before in reversed(back):
        path.append(int(before[path[-1]]))
    return path[::-1]


def allowed_steps(tags: Sequence[str], sentences: Sequence[Sequence[int]]) -> np.ndarray:
    """An inner tag must go on with its own entity, unless the training data has that step."""
    places = [*map(parts_of, tags), ("", "")]
    allowed = np.array(
        [[b not in ("I", "E", "L") or (a in ("B", "I") and x == y) for b, y in places[:-1]] for a, x in places]
    )
    for each in sentences:
        allowed[[-1, *each[:-1]], each] = True
    return allowed
