"""A graph of facts, and the evidence in it for rules of the form r(x, z) if p(x, y) and q(y, z)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from headstart.data.sources import as_table
from headstart.data.spelling import as_text, find_column, key
from headstart.errors import UserError

COLUMNS = ["subject", "relation", "object"]
MOST_RELATIONS, MOST_PATHS = 60, 200_000_000


def _numbered(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes = pd.factorize(cells.map(key))[0]
    return codes, list(cells.iloc[np.unique(codes, return_index=True)[1]])


@dataclass
class Graph:
    """`links` has a matrix for each relation, then one for each relation backwards, and last the identity.

    A rule whose q is the identity has one step.
    """

    entities: list[str]
    relations: list[str]
    links: list[sparse.csr_matrix]

    @classmethod
    def read(cls, data: Any, what: str) -> "Graph":
        frame = as_table(data, None, None).frame
        named = [find_column(each, frame.columns) for each in COLUMNS]
        if None in named and frame.shape[1] != 3:
            raise UserError(f"The {what} needs three columns: {', '.join(COLUMNS)}.")
        facts = (frame if None in named else frame[named]).map(as_text)
        facts = facts[(facts != "").all(axis=1)]
        ends, entities = _numbered(pd.concat([facts.iloc[:, 0], facts.iloc[:, 2]]))
        kinds, relations = _numbered(facts.iloc[:, 1])
        if not 0 < len(relations) <= MOST_RELATIONS:
            raise UserError(f"The {what} has {len(relations):,} relations. There must be 1 to {MOST_RELATIONS}.")
        if (np.bincount(ends).astype(float) ** 2).sum() > MOST_PATHS:
            raise UserError(f"The {what} has more than the limit of {MOST_PATHS:,} paths of two facts.")
        ends, shape = ends.reshape(2, -1), (len(entities),) * 2
        forwards = [
            sparse.csr_matrix((np.ones((kinds == at).sum(), bool), tuple(ends[:, kinds == at])), shape)
            for at in range(len(relations))
        ]
        return cls(
            entities,
            relations,
            [*forwards, *(each.T.tocsr() for each in forwards), sparse.identity(shape[0], bool, "csr")],
        )

    def name(self, at: int) -> str:
        return self.relations[at % len(self.relations)] + " (backwards)" * int(at >= len(self.relations))

    def pairs(self, p: int, q: int) -> np.ndarray:
        """The pairs of different entities that p and then q connect, each as one number."""
        found = (self.links[p] @ self.links[q]).tocoo()
        return (found.row.astype(np.int64) * len(self.entities) + found.col)[found.row != found.col]

    @cached_property
    def bodies(self) -> tuple[np.ndarray, sparse.csr_matrix]:
        """Every pair that some rule speaks of, and a matrix of those pairs by each (p, q)."""
        found = [self.pairs(p, q) for p, q in product(range(len(self.links) - 1), range(len(self.links)))]
        pairs, rows = np.unique(np.concatenate(found), return_inverse=True)
        starts = np.cumsum([0, *map(len, found)])
        return pairs, sparse.csc_matrix(
            (np.ones(len(rows), np.float32), rows, starts), (len(pairs), len(found))
        ).tocsr()

    @cached_property
    def evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """By r, p and q: how often the rule is borne out, and how often it applies. No fact implies itself."""
        (pairs, bodies), count = self.bodies, len(self.links) - 1
        facts = [np.searchsorted(pairs, self.pairs(r, count)) for r in range(count)]
        hits = np.array([np.asarray(bodies[each].sum(0)) for each in facts]).reshape(count, count, count + 1)
        cases = np.tile(np.asarray(bodies.sum(0)).reshape(count, count + 1), (count, 1, 1))
        hits[np.arange(count), np.arange(count), count] = cases[np.arange(count), np.arange(count), count] = 0
        return hits, cases
