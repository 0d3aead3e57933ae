"""The class-name prior: how near an input lies to each class's name, in an encoder that embeds both."""

import re
from dataclasses import dataclass

import numpy as np

from headstart.heads.linear import Linear
from headstart.methods.contract import Goal, Learner, Method, View

TEMPLATES = {"image": "this is a photo of {}.", "sound": "the sound of {}.", "text": "{}"}


def as_words(label: object) -> str:
    """`CardArrival` and `card_arrival` become words."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", " ", str(label)).strip().lower()


def prompts(classes: list[object], kind: str) -> list[str] | None:
    """Classes that are only codes have nothing to say."""
    words = [as_words(each) for each in classes]
    speaking = sum(bool(re.search(r"[^\W\d]{2}|[^\x00-\x7f]", each)) for each in words)
    return [TEMPLATES[kind].format(each) for each in words] if speaking > len(words) / 2 else None


@dataclass
class _Nearness:
    view: View

    def head(self, strength: float) -> Linear:
        assert self.view.anchors is not None
        return Linear(self.view.anchors.T, -self.view.features.mean(0) @ self.view.anchors.T)

    def left_out(self, strength: float, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.head(strength).scores(self.view.features[rows])  # no label went into it


class ClassNames(Method):
    name = "class-names"
    closed_form = True

    def applies(self, view: View, goal: Goal) -> bool:
        return view.anchors is not None

    def seconds(self, view: View, goal: Goal) -> float:
        return 0.0

    def learner(self, view: View, goal: Goal) -> Learner:
        return _Nearness(view)
