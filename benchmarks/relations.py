"""Relational transfer. Usage: relations.py [FACTS.tsv ...].

Each graph's entities are split in two. One half is the source. The other has its relations renamed, and keeps a share
of its facts; the rest are ranked among all objects that are not also true. Two generated worlds come first.
"""

import sys

import numpy as np
import pandas as pd
from common import row

from headstart import relate


def world(families: int, rng: np.random.Generator) -> pd.DataFrame:
    facts = []
    for family in range(families):
        mother, father, *children = (f"{family}.{at}" for at in range(rng.integers(4, 7)))
        town, school = (f"{name}{rng.integers(families // 2)}" for name in ("town", "school"))
        facts += [(mother, "wife_of", father), *((each, "lives_in", town) for each in (mother, father, *children))]
        facts.append((mother, "teaches_at", school))
        for child in children:
            facts += [(mother, "mother_of", child), (father, "father_of", child), (child, "attends", school)]
            facts += [(child, "sibling", other) for other in children if other != child]
    return pd.DataFrame(facts, columns=["subject", "relation", "object"])


def reciprocal_rank(known: pd.DataFrame, whole: pd.DataFrame, source: pd.DataFrame | None) -> tuple[float, float]:
    """The mean over the hidden facts, ties taking their middle rank; and the share of relations mapped rightly."""
    found, entities = relate(known, source), pd.unique(whole[["subject", "object"]].to_numpy().ravel())
    scores = {
        name: found.scores(name).pivot(index="subject", columns="object", values="score")
        for name in set(known["relation"])
    }
    hidden, ranks = whole.drop(known.index), []
    for (subject, relation), facts in hidden.groupby(["subject", "relation"]):
        own = scores.get(relation, pd.DataFrame()).reindex(index=[subject], columns=entities).fillna(0).iloc[0]
        rivals = own.drop(
            whole.loc[(whole["subject"] == subject) & (whole["relation"] == relation), "object"]
        ).to_numpy()
        ranks += [1 + (rivals > own[each]).sum() + (rivals == own[each]).sum() / 2 for each in facts["object"]]
    right = [found.mapping.get(name, "").removesuffix(" (backwards)") == name[::-1] for name in set(known["relation"])]
    return float(np.mean(1 / np.array(ranks))), float(np.mean(right))


def halves(facts: pd.DataFrame, rng: np.random.Generator) -> list[pd.DataFrame]:
    sides = np.array_split(rng.permutation(pd.unique(facts[["subject", "object"]].to_numpy().ravel())), 2)
    return [facts[facts["subject"].isin(side) & facts["object"].isin(side)] for side in sides]


if __name__ == "__main__":
    row("graph", "share known", "MRR", "target alone", "relations mapped rightly")
    for name, share in [("generated", 0.4), *((each, share) for each in sys.argv[1:] for share in (0.1, 0.3))]:
        table = []
        for rng in map(np.random.default_rng, range(3)):
            source, whole = (
                (world(60, rng), world(8, rng)) if name == "generated" else halves(pd.read_csv(name, sep="\t"), rng)
            )
            whole = whole.assign(relation=whole["relation"].str[::-1])
            known = whole.sample(frac=share, random_state=rng)
            (ours, right), (alone, _) = reciprocal_rank(known, whole, source), reciprocal_rank(known, whole, None)
            table.append([ours, alone, right])
        ours, alone, right = np.mean(table, axis=0).tolist()
        row(name, share, f"{ours:.3f}", f"{alone:.3f}", right)
