"""Which rows a model was trained on, without holding them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from headstart.parts import part

BITS_A_ROW, HASHES = 8, 4


def _places(digests: list[str], size: int) -> np.ndarray:
    return np.array([[int(each[8 * at : 8 * at + 8], 16) % size for at in range(HASHES)] for each in digests], int)


@part("seen")
@dataclass
class Seen:
    """A Bloom filter. It says yes to every training row, and to one in forty of all others.

    That is on purpose: trying every possible row of a table cannot then list the training rows.
    """

    filters: list[np.ndarray]  # its own, and those of the models that it started from
    FALSE_ALARMS: ClassVar[float] = 0.025

    @classmethod
    def of(cls, digests: list[str], earlier: "Seen | None" = None) -> "Seen":
        bits = np.zeros(BITS_A_ROW * len(set(digests)), bool)
        bits[_places(digests, len(bits))] = True
        return cls([bits, *(earlier.filters if earlier else [])])

    def holds(self, digests: list[str]) -> np.ndarray:
        return np.any([bits[_places(digests, len(bits))].all(1) for bits in self.filters], axis=0)
