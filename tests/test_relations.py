import io

import numpy as np
import pandas as pd
import pytest

from headstart import UserError, relate

ROLES = {
    "works_in": "acts_in",
    "heads": "directs",
    "reports_to": "directed_by",
    "colleague": "co_star",
    "likes": "follows",
}


def world(teams, seed, names=None):
    rng, facts = np.random.default_rng(seed), []
    for team in range(teams):
        people = [f"p{seed}.{team}.{at}" for at in range(rng.integers(3, 7))]
        facts += [(f"boss{seed}.{team}", "heads", f"t{team}"), *((each, "works_in", f"t{team}") for each in people)]
        facts += [(each, "reports_to", f"boss{seed}.{team}") for each in people]
        facts += [(one, "colleague", other) for one in people for other in people if one != other]
        facts += [(each, "likes", f"p{seed}.{rng.integers(teams)}.0") for each in people]
    frame = pd.DataFrame(facts, columns=["subject", "relation", "object"])
    return frame.assign(relation=frame["relation"].map(names)) if names else frame


def test_roles_are_found_and_missing_facts_rank_higher():
    whole = world(8, 1, ROLES)
    known = whole.sample(frac=0.4, random_state=0)
    found = relate(known, world(40, 0))
    assert found.mapping == {ours: theirs for theirs, ours in ROLES.items()} | {
        name: found.mapping[name] for name in ("co_star", "follows")
    }
    assert found.mapping["co_star"].startswith("colleague")

    assert found.missing(500).merge(known).empty
    sparse = whole.sample(frac=0.3, random_state=0)
    ours, theirs = (
        len(relate(sparse, source).missing(len(whole) // 3).merge(whole)) for source in (world(40, 0), None)
    )
    assert ours > theirs


def test_a_relation_that_runs_the_other_way_is_matched_backwards(cli, tmp_path):
    target = world(10, 1, ROLES).sample(frac=0.6, random_state=0)
    turned = target["relation"] == "directs"
    target.loc[turned, ["subject", "object"]] = target.loc[turned, ["object", "subject"]].to_numpy()
    target.to_csv(tmp_path / "target.csv", index=False)
    world(30, 0).to_csv(tmp_path / "source.tsv", index=False, sep="\t")
    code, out, errors = cli("relate", tmp_path / "target.csv", "--source", tmp_path / "source.tsv", "-n", 7)
    assert code == 0 and "directs plays the role of heads (backwards)" in errors
    assert pd.read_csv(io.StringIO(out)).shape == (7, 5)


def test_bad_tables_are_named():
    with pytest.raises(UserError, match="three columns"):
        relate(pd.DataFrame({"a": [1], "b": [2]}))
    with pytest.raises(UserError, match="1 to 60"):
        relate(pd.DataFrame({"subject": "a", "relation": range(99), "object": "b"}))
    assert relate(pd.DataFrame([["a", "r", "b"]]), world(3, 0)).missing().empty
