"""Ways from the classes that have examples to those that have none. Each gives a head over all classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from headstart.heads import links
from headstart.heads.convex import Convex
from headstart.heads.linear import Chained, Head, Linear, unit_rows
from headstart.heads.ridge import weighted_ridge

PENALTY = 3.0


@dataclass
class Seen:
    """Labelled rows, each with the number of its class, and what is known of every class, with a row each.

    `anchors` lie among the features, `vectors` are the classes' word vectors, and `pretrained` is a head that
    needs no labelled row.
    """

    features: np.ndarray
    classes: np.ndarray
    anchors: np.ndarray | None = None
    attributes: np.ndarray | None = None
    vectors: np.ndarray | None = None
    pretrained: Head | None = None
    seed: int = 0

    def take(self, rows: np.ndarray) -> "Seen":
        return replace(self, features=self.features[rows], classes=self.classes[rows])

    def ridge(self) -> tuple[np.ndarray, np.ndarray, Linear]:
        """The classes that have rows, those rows' targets, and a head for them."""
        present = np.unique(self.classes)
        targets = (self.classes[:, None] == present).astype(np.float32)
        return present, targets, weighted_ridge(self.features, targets, None, PENALTY)


class Bridge(ABC):
    """`uses` names what it must know of every class."""

    name: ClassVar[str]
    uses: ClassVar[str]
    needs: ClassVar[str] = "classes"

    def applies(self, seen: Seen) -> bool:
        return getattr(seen, self.uses) is not None and len(set(seen.classes)) > 1

    @abstractmethod
    def head(self, seen: Seen) -> Head: ...


class Names(Bridge):
    name, uses = "class-names", "anchors"

    def applies(self, seen: Seen) -> bool:
        return seen.anchors is not None

    def head(self, seen: Seen) -> Head:
        assert seen.anchors is not None
        return Linear(seen.anchors.T, np.zeros(len(seen.anchors)))


class Attributes(Bridge):
    """A linear map from features to attributes, in closed form (Romera-Paredes and Torr 2015)."""

    name, uses = "attributes", "attributes"

    def head(self, seen: Seen) -> Head:
        assert seen.attributes is not None
        present, _, head = seen.ridge()
        own = seen.attributes[present]
        spread = np.linalg.solve(own @ own.T + np.eye(len(own)), own @ seen.attributes.T)
        spread /= np.linalg.norm(spread, axis=0) + 1e-9
        return Linear(head.weights @ spread, head.bias @ spread)


class Joint(Bridge):
    """Rows and their classes' word vectors, embedded in one space under the margin loss."""

    name, uses = "joint", "vectors"

    def head(self, seen: Seen) -> Head:
        from headstart.training.shallow import joint_embedding

        assert seen.vectors is not None
        present, own = np.unique(seen.classes, return_inverse=True)
        centre = seen.features.mean(0)
        size = np.linalg.norm(seen.features - centre, axis=1).mean() + 1e-9
        f, g = joint_embedding((seen.features - centre) / size, own, seen.vectors[present], seen.seed)
        anchors = unit_rows(g.scores(seen.vectors)).T
        return Linear(f.weights @ anchors / size, (f.bias - centre @ f.weights / size) @ anchors)


class Conse(Bridge):
    """From the encoder's pretrained classifier if it has one, and otherwise from one for the seen classes."""

    name, uses = "conse", "vectors"

    def applies(self, seen: Seen) -> bool:
        return seen.pretrained is not None or super().applies(seen)

    def head(self, seen: Seen) -> Head:
        if seen.pretrained:
            return seen.pretrained
        assert seen.vectors is not None
        present, targets, head = seen.ridge()
        factor = links.temperature("class", head.scores(seen.features), targets) / 2
        return Chained(Linear(factor * head.weights, factor * head.bias), Convex(seen.vectors[present], seen.vectors))
