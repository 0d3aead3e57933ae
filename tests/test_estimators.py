import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from samples import blobs, customers, texts, tints, tones, write_folder
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info

from headstart import Classifier, Featurizer, Regressor, UserError


@parametrize_with_checks([Classifier(method="ridge", budget=1), Regressor(method="ridge", budget=1), Featurizer()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_importing_loads_nothing_heavy_and_a_table_needs_no_pytorch():
    program = """
import sys, headstart, headstart.cli.app
assert not {"numpy", "sklearn", "torch"} & set(sys.modules)
headstart.Classifier(budget=1).fit([[at, at % 3] for at in range(20)], [0] * 10 + [1] * 10)
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_pipelines_searches_and_pickles(tiny):
    pictures, labels = tints()
    assert (
        make_pipeline(Featurizer(tiny("vit"), layer=-1), LogisticRegression())
        .fit(pictures, labels)
        .score(*tints(seed=1))
        > 0.9
    )
    search = GridSearchCV(Classifier(), {"method": ["ridge", "svm"]}, cv=2, scoring="neg_log_loss").fit(*texts())
    assert search.predict(["plum", "drill"]).tolist() == ["fruit", "tool"]
    model = clone(Classifier(encoder=tiny("bert"), method="probe")).fit(*texts())
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(["plum"]), model.predict_proba(["plum"])
    )


@pytest.mark.parametrize(
    ("kind", "family", "make"), [("image", "vit", tints), ("sound", "whisper", tones), ("text", "bert", texts)]
)
def test_files_bytes_and_objects_give_the_same_answers(tiny, tmp_path, kind, family, make):
    items, labels = make(20)
    model = Classifier(encoder=tiny(family), method="probe").fit(write_folder(tmp_path, items, labels))
    paths = sorted(tmp_path.glob("*/*"), key=lambda path: path.name)
    expected = model.predict_proba(paths)
    forms = [items, list(map(str, paths)), pd.Series(paths), pd.DataFrame({"file": paths, "size": 1})]
    for form in forms + ([[each.read_bytes() for each in paths]] if kind != "text" else []):
        np.testing.assert_allclose(model.predict_proba(form), expected, atol=0.02)
    np.testing.assert_allclose(model.predict_proba(paths[3:4]), expected[3:4], atol=0.02)


def test_the_callers_random_state_and_threads_are_left_alone(tiny):
    def state():
        threads = {each["filepath"]: each["num_threads"] for each in threadpool_info()}
        return (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            torch.is_grad_enabled(),
            threads,
        )

    encoder, frame = tiny("bert"), customers().assign(note=texts(120)[0])
    Classifier(encoder=encoder).fit(frame)
    before = state()
    Classifier(encoder=encoder).fit(frame).predict(frame)
    assert state() == before


def test_several_labels_a_row():
    written = [*texts(40)[0], *(f"{a} {b}" for a, b in zip(texts(40, 1)[0][::2], texts(40, 2)[0][1::2], strict=True))]
    labels = [[each] for each in texts(40)[1]] + [["fruit", "tool"]] * 20
    assert Classifier().fit(written, labels).predict(
        ["old red big plum pear", "new big red plum pear old blue small saw drill"]
    ).tolist() == [
        ["fruit"],
        ["fruit", "tool"],
    ]


def test_several_targets_with_gaps():
    features, labels = blobs(90)
    targets = pd.DataFrame({"fine": labels, "coarse": np.where(labels == 0, "first", "rest")}, dtype=object)
    targets.loc[::4, "coarse"] = None
    model = Classifier(method="ridge").fit(features, targets)
    assert model.predict(features[:2]).tolist() == [[0, "first"], [1, "rest"]]
    assert list(model.predict_table(features[:2])) == [
        "input",
        "fine",
        "fine_confidence",
        "coarse",
        "coarse_confidence",
        "unfamiliar",
    ]
    assert {name: each["n"] for name, each in model.evaluate(features, targets)["outputs"].items()} == {
        "fine": 90,
        "coarse": 67,
    }


def test_a_number_comes_with_a_range_that_mostly_holds():
    def draw(seed):
        features = blobs(400, seed=seed)[0]
        return features, 1000 + 50 * features[:, 0] + np.random.default_rng(seed + 9).normal(0, 20, 400)

    model, (new, truth) = Regressor(method="ridge").fit(*draw(0)), draw(1)
    sheet = model.predict_table(new)
    assert 0.85 < ((sheet["low"] <= truth) & (truth <= sheet["high"])).mean() < 0.96
    assert model.evaluate(new, truth)["rmse"] == pytest.approx(20, rel=0.15)


@pytest.fixture(scope="module")
def churn():
    return Classifier().fit(customers())


def test_at_prediction_columns_go_by_name(churn):
    new = customers(seed=1)
    np.testing.assert_array_equal(
        churn.predict_proba(new[["plan", "spend", "age"]].assign(extra="x").rename(columns=str.upper)),
        churn.predict_proba(new),
    )
    with pytest.raises(UserError, match="needs the column 'spend'"):
        churn.predict(new.drop(columns="spend"))


def test_unfamiliar_inputs_are_flagged(churn):
    assert churn.predict_table(customers(500, seed=1))["unfamiliar"].mean() < 0.04
    odd = pd.DataFrame({"age": [40, 40, 900, "forty"], "spend": 50.0, "plan": ["pro", "gold", "pro", "pro"]})
    assert list(churn.predict_table(odd)["unfamiliar"]) == [False, True, True, True]
    assert list(Classifier().fit(*texts()).predict_table(["old red plum pear", "", "über Nacht"])["unfamiliar"]) == [
        False,
        True,
        True,
    ]


def test_a_label_that_the_model_never_saw_counts_as_wrong(churn):
    scores = churn.evaluate(customers(10, seed=1).assign(label="pauses"))
    assert (scores["accuracy"], scores["unknown_labels"]) == (0, 10)


def test_the_deciding_sentence_at_the_end_of_a_long_text_counts():
    def contracts(seed):
        rng, labels = np.random.default_rng(seed), ["renews", "ends"] * 15
        return [
            " ".join(f"clause{at}" for at in rng.integers(0, 300, 5000)) + f". This agreement {label} in May."
            for label in labels
        ], labels

    assert Classifier().fit(*contracts(0)).score(*contracts(1)) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"penalti": "l1"}}, "Did you mean 'penalty'"),
        ({"settings": {"folds": "many"}}, "takes a value of type int"),
        ({"method": "rigde"}, "Did you mean 'ridge'"),
        ({"method": "class-names"}, "does not apply"),
        ({"method": "probe"}, "needs a pretrained encoder"),
        ({"metric": "f1_macro"}, "macro_f1"),
        ({"recall": {"leave": 0.9}}, "Did you mean 'leaves'"),
        ({"recall": {"leaves": 95}}, "fraction"),
        ({"budget": 0}, "above 0"),
        ({"encoder": 3}, "not a int"),
    ],
)
def test_a_mistaken_option_is_named(options, message):
    with pytest.raises(UserError, match=message):
        Classifier(**options).fit(customers(30))
