"""A labelled source beside a few target labels, and old rows beside new ones."""

import json

import numpy as np
import pandas as pd
import pytest
import samples
from samples import blobs

from headstart import Classifier, Regressor, UserError, load
from headstart.data.folds import plan_forward

SOURCE, FEW, NEW = blobs(400, noise=2.5), blobs(18, noise=2.5, seed=1), blobs(600, noise=2.5, seed=2)


def linear(count, seed, flipped=0.0):
    X = np.random.default_rng(seed).standard_normal((count, 15))
    return X, X @ np.linspace(1, 2, 15) * np.where(np.arange(count) < flipped * count, -1, 1)


@pytest.fixture(scope="module")
def alone():
    return Classifier().fit(*FEW).score(*NEW)


@pytest.mark.parametrize("method", [None, "source-only", "pool", "from-source", "shared-specific", "tradaboost"])
def test_each_way_to_borrow_beats_the_target_alone(alone, method, tmp_path):
    model = Classifier(source=SOURCE, method=method).fit(*FEW)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").score(*NEW) > alone + 0.05
    assert "The source is used" in str(model.report_) and model.report_["outputs"][0]["target_only"]


@pytest.mark.parametrize(
    "labels, why",
    [
        (np.random.default_rng(0).permutation(SOURCE[1]), "cannot be told"),
        ((SOURCE[1] + 1) % 3, "wrong for the target"),
    ],
)
def test_a_harmful_source_is_refused(alone, labels, why):
    model = Classifier(source=(SOURCE[0], labels)).fit(*FEW)
    assert model.score(*NEW) == alone and why in str(model.report_) and "source was refused" in model.report_.html()


@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_tradaboost_lets_the_rows_that_disagree_fade(kind):
    (X, y), few, new = (
        each if kind is Regressor else (each[0], each[1] > 0)
        for each in (linear(400, 0, 0.35), linear(30, 1), linear(500, 2))
    )
    boosted, pooled = (kind(source=(X, y), method=method).fit(*few) for method in ("tradaboost", "source-only"))
    found = boosted.report_["outputs"][0]["source"]
    rows = {name: [int(each["input"].split()[1]) for each in found[name]] for name in ("heaviest", "lightest")}
    assert np.mean(np.array(rows["lightest"]) <= 140) > 0.8 and np.mean(np.array(rows["heaviest"]) > 140) > 0.6
    assert boosted.score(*new) > pooled.score(*new) + 0.05 and "least weight" in boosted.report_.html()


def test_shared_and_specific_features_learn_where_the_target_differs():
    def target(count, seed):
        X, y = linear(count, seed)
        return X, y - 8 * X[:, 0]

    shared, source_only = (
        Regressor(source=linear(300, 0), method=each).fit(*target(40, 1)) for each in ("shared-specific", "source-only")
    )
    assert shared.score(*target(300, 2)) > source_only.score(*target(300, 2)) + 0.2


def test_tables_whose_columns_differ(cli, tmp_path):
    def campaign(count, seed):
        frame = pd.DataFrame(np.random.default_rng(seed).standard_normal((count, 14)).round(3)).add_prefix("c")
        return frame.assign(label=np.where(frame.iloc[:, 1:13].sum(axis=1) + 2 * frame["c13"] > 0, "buys", "stays"))

    campaign(500, 0).drop(columns="c13").rename(columns=str.upper).to_csv(tmp_path / "old.csv", index=False, sep=";")
    campaign(40, 1).drop(columns="c0").to_csv(tmp_path / "new.csv", index=False)
    code, out, _ = cli("fit", tmp_path / "new.csv", "--source", tmp_path / "old.csv", "-o", tmp_path / "m", "--json")
    notes, new = " ".join(json.loads(out)["notes"]), campaign(800, 2).drop(columns="c0")
    assert code == 0 and "Only the source has 'C0'" in notes and "The source lacks 'c13'" in notes
    assert load(tmp_path / "m").score(new) > Classifier().fit(tmp_path / "new.csv").score(new) + 0.04
    assert "Column that moved" in (tmp_path / "m.html").read_text()


def test_words_that_only_the_source_has_are_learnt():
    texts, labels = samples.texts(200)
    few = [
        at
        for at, text in enumerate(texts)
        if set(text.split()[3:]) <= {"apple", "pear", "plum", "saw", "file", "drill"}
    ][:16]
    model = Classifier(source=(texts, labels)).fit([texts[at] for at in few], [labels[at] for at in few])
    assert model.score(*samples.texts(200, 1)) > 0.97 and "in the target too" in str(model.report_)


@pytest.mark.parametrize("method", ["source-scores", "tune-from-source", "multi-task"])
def test_a_source_of_another_task_helps(tiny, method):
    (texts, labels), few, new = samples.texts(300), samples.texts(12, 1), samples.texts(200, 2)
    source, settings = (texts, [{"fruit": "soft", "tool": "hard"}[each] for each in labels]), {"folds": 2, "blocks": 3}
    helped = Classifier(
        encoder=tiny("bert"),
        source=source,
        method=method,
        settings=settings | {"epochs": 2 if method[0] == "t" else 40},
    ).fit(*few)
    assert helped.score(*new) > Classifier(encoder=tiny("bert"), method="ridge").fit(*few).score(*new) + 0.08


def test_a_source_that_does_not_match_is_named():
    table = samples.customers(40)
    with pytest.raises(UserError, match="share no input column"):
        Classifier(source=pd.DataFrame({"a": range(9), "b": range(9), "label": "x"})).fit(table)
    with pytest.raises(UserError, match="source does not match"):
        Classifier(source=blobs(30, width=5)).fit(*FEW)
    with pytest.raises(UserError, match="in the target too"):
        Classifier(source=FEW).fit(*FEW)


def drifting(count, seed, start, end, turn):
    rng = np.random.default_rng(seed)
    days, X = rng.uniform(start, end, count), rng.standard_normal((count, 2))
    label = X[:, 0] * np.cos(turn * days / 700) + X[:, 1] * np.sin(turn * days / 700) > 0
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days.round(), "D")
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "Day": dates.strftime("%d/%m/%Y"), "label": label})


def test_old_rows_fade_under_drift_and_the_estimate_looks_forward(cli, tmp_path):
    old, new = drifting(600, 0, 0, 700, 2.5), drifting(500, 1, 700, 730, 2.5)
    old.to_csv(tmp_path / "old.csv", index=False)
    code, out, _ = cli("fit", tmp_path / "old.csv", "--time", "day", "-o", tmp_path / "m")
    model = load(tmp_path / "m")
    assert code == 0 and "halves every" in out and "days" in out
    assert model.score(new.drop(columns="Day")) > Classifier().fit(old.drop(columns="Day")).score(new) + 0.2
    assert abs(model.report_["estimate"]["value"] - model.score(new)) < 0.1


def test_without_drift_old_rows_cost_nothing():
    assert Classifier(time="Day").fit(drifting(400, 0, 0, 700, 0)).score(drifting(500, 1, 700, 730, 0)) > 0.96


def test_forward_folds_never_learn_from_the_future_or_from_the_same_group():
    rng = np.random.default_rng(0)
    times, groups = rng.integers(0, 30, 300).astype(float), rng.integers(0, 200, 300)
    folds = plan_forward(times, groups, 5, np.zeros(300, bool))
    assert len(folds.splits()) == 5
    for training, held in folds.splits():
        assert times[training].max() < times[folds.scored[held]].min() and not set(groups[training]) & set(
            groups[folds.scored[held]]
        )


@pytest.mark.parametrize(
    "days, words",
    [("monday", "numbers or dates"), (5, "two different times"), ([None, *range(39)], "no number in 1 rows")],
)
def test_bad_times_are_named(days, words):
    with pytest.raises(UserError, match=words):
        Classifier(time="day").fit(samples.customers(40).assign(day=days))
