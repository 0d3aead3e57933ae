import logging

import numpy as np
import pandas as pd
import pytest
import torch
from samples import blobs, customers, texts, tints
from torch import nn

from headstart import Classifier, UserError
from headstart.encoders import hub, machine
from headstart.encoders.catalogue import Entry
from headstart.encoders.network import Network


class Reads(nn.Module):
    """A stand-in for a pretrained encoder, which computes what it is told to."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, rows):
        return self.function(rows)


def ripples(count, seed):
    features = np.random.default_rng(seed).uniform(-3, 3, (count, 6))
    return features, np.sin(features.sum(1) * 2) > 0


def candidates(model):
    return model.report_["outputs"][0]["candidates"]


def test_transfer_is_used_where_it_helps():
    model = Classifier(encoder=Reads(lambda rows: torch.sin(2 * rows.sum(1, keepdim=True)))).fit(*ripples(90, 0))
    report = model.report_
    assert (report["method"], report["encoders"]) == ("probe", ["Reads"])
    assert model.score(*ripples(500, 1)) > 0.9 > 0.7 > report["baseline"]["value"]
    assert "Transfer pays" in str(report)


def test_the_guard_returns_the_model_without_transfer():
    misleading, data, new = Reads(lambda rows: rows[:, :1] + torch.sin(50 * rows)), blobs(90), blobs(500, seed=1)
    guarded = Classifier(encoder=misleading).fit(*data)
    assert (guarded.report_["method"], guarded.report_["encoders"]) == ("no-transfer", [])
    assert "Transfer does not pay" in str(guarded.report_)
    assert guarded.score(*new) > 0.95


def test_a_named_method_is_obeyed_and_the_guard_reports(tiny):
    report = Classifier(encoder=tiny("bert"), method="svm").fit(*texts()).report_
    assert {(each["method"], each["pretrained"]) for each in report["outputs"][0]["candidates"] if each["weight"]} == {
        ("svm", True)
    }
    assert report["baseline"]["value"] > report["estimate"]["value"]
    assert "as you asked" in str(report)


def test_the_best_of_many_useless_candidates_does_not_flatter():
    features, values = np.random.default_rng(0).standard_normal((80, 12)), []
    encoders = [type(f"Noise{at}", (Reads,), {})(lambda rows, at=at: torch.sin(rows * (20 + at))) for at in range(6)]
    best_alone = []
    for seed in range(5):
        model = Classifier(encoder=encoders, method="ridge").fit(
            features, np.random.default_rng(seed).permutation(80) % 2
        )
        estimate = model.report_["estimate"]
        assert estimate["low"] <= 0.5 <= estimate["high"]
        values.append(estimate["value"])
        best_alone.append(max(each["score"] for each in candidates(model)))
    assert np.mean(values) < np.mean(best_alone) - 0.03


def test_the_interval_holds_the_score_on_new_data():
    new, held, bias = blobs(3000, noise=3, seed=999), 0, []
    for seed in range(20):
        model = Classifier(method=["ridge", "discriminant"], settings={"folds": 2}).fit(*blobs(90, noise=3, seed=seed))
        estimate, score = model.report_["estimate"], model.score(*new)
        held += estimate["low"] <= score <= estimate["high"]
        bias.append(estimate["value"] - score)
    assert held >= 18 and abs(np.mean(bias)) < 0.03


def test_blocks_that_earn_nothing_are_not_run():
    ruin = nn.Linear(8, 8)
    nn.init.zeros_(ruin.weight)
    model = Classifier(encoder=nn.Sequential(nn.Linear(20, 8), ruin, nn.Linear(8, 8)), method="ridge").fit(*blobs(90))
    assert model.model_.branches["Sequential"].taps == ["block1"]


@pytest.fixture
def encoded(monkeypatch):
    """How many rows each encoder is given."""
    counts, original = {}, Network.embed

    def counting(self, cells, *taps):
        counts[self.name] = counts.get(self.name, 0) + len(cells)
        return original(self, cells, *taps)

    monkeypatch.setattr(Network, "embed", counting)
    return counts


def noisy_texts(count):
    written, labels = texts(count)
    return written, [(label == "fruit") ^ (at % 5 == 0) for at, label in enumerate(labels)]


def test_a_second_encoder_is_dropped_on_a_subset_when_it_adds_nothing(tiny, catalogue, encoded):
    catalogue += [
        Entry(tiny("bert"), "text", gflop=0.01),
        Entry(tiny("gpt2"), "text", gflop=0.01),
        Entry(tiny("t5"), "text", gflop=0.01),
    ]
    written, labels = noisy_texts(400)
    report = Classifier().fit(written, np.array(labels, int)).report_
    assert encoded["bert"] == 400 and encoded["gpt2"] < 120 and "t5" not in encoded
    assert [each["why"].split(" on ")[0] for each in report["skipped"]] == [
        "it added nothing",
        "it was unlikely to pay",
    ]


def test_the_multilingual_encoder_is_tried_even_when_little_is_left_to_gain(tiny, catalogue, encoded):
    catalogue += [Entry(tiny(each), "text", gflop=0.01, multilingual=each == "t5") for each in ("bert", "gpt2", "t5")]
    written, labels = texts()
    Classifier().fit([f"it is the {each}" for each in written], labels)
    assert list(encoded) == ["bert", "t5"]


@pytest.mark.parametrize(("budget", "expected"), [(300, "vit"), (20, "dinov2"), (1, "dinov2")])
def test_the_budget_picks_the_encoder_and_one_pass_is_always_allowed(
    tiny, catalogue, encoded, monkeypatch, budget, expected
):
    monkeypatch.setattr(machine, "speed", lambda *_: 100.0)
    catalogue += [Entry(tiny("vit"), "image", gflop=100), Entry(tiny("dinov2"), "image", gflop=5)]
    report = Classifier(budget=budget).fit(*tints()).report_
    assert list(encoded) == [expected]
    assert ("would run with --budget" in str(report)) == (expected != "vit")


def test_work_past_the_budget_is_skipped_and_listed():
    full, hurried = (Classifier(budget=each).fit(customers(400)) for each in (300, 1))
    assert len(candidates(hurried)) < len(candidates(full))
    assert any("forest" in each["what"] and "budget" in each["why"] for each in hurried.report_["skipped"])


def test_a_costly_candidate_stops_once_it_is_clearly_behind():
    stopped = {each["method"]: each["stopped"] for each in candidates(Classifier().fit(*blobs(500, noise=2.5)))}
    assert stopped["tree"].startswith("clearly behind after 1 of 5")


def test_an_encoder_that_cannot_be_had_is_skipped_with_one_line(tiny, catalogue, monkeypatch, caplog):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(hub.HfApi, "model_info", refuse)
    catalogue += [Entry("nobody/nothing", "image", gflop=1), Entry(tiny("vit"), "image", gflop=1)]
    with caplog.at_level(logging.WARNING, "headstart"):
        assert Classifier(method="probe").fit(*tints()).report_["encoders"] == ["vit"]
    assert caplog.messages == ["Skipped: nobody/nothing is not a folder, and cannot be downloaded (ConnectionError)."]
    with pytest.raises(UserError, match="nobody/nothing"):
        Classifier(encoder="nobody/nothing").fit(*tints())


def test_one_seed_gives_one_model():
    first, again, other = (
        Classifier(seed=seed, method="forest").fit(customers()).predict_proba(customers(seed=1)) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_class_with_one_example_is_learnt_with_a_note():
    written, labels = texts()
    model = Classifier().fit([*written, "sparrow and finch"], [*labels, "bird"])
    assert model.predict_proba(["sparrow and finch"])[0, 0] > 5 * model.predict_proba(["plum and pear"])[0, 0]
    assert "missed in the estimated accuracy: bird" in str(model.report_)


def test_one_example_of_each_class_gives_a_model_and_no_estimate(tiny):
    model = Classifier(encoder=tiny("vit")).fit(*tints(2))
    assert model.report_["estimate"] is None and "No row can be held out" in model.report_.html()
    assert model.score(*tints(20, seed=1)) > 0.8


def test_with_one_class_the_model_only_flags(tiny):
    pictures, _ = tints(120)
    model = Classifier(encoder=tiny("vit")).fit(pictures[:80:2], ["red"] * 40)
    flagged = model.predict_table(pictures[80:])["unfamiliar"]
    assert flagged[::2].mean() < 0.2 < 0.8 < flagged[1::2].mean()
    assert "only one value" in str(model.report_)


def test_a_wrong_label_tops_the_suspects():
    written, labels = texts()
    labels[7] = "fruit"
    suspect = Classifier().fit(written, labels).report_["outputs"][0]["suspects"][0]
    assert (suspect["text"], suspect["label"], suspect["predicted"]) == (written[7], "fruit", "tool")


@pytest.mark.parametrize(
    ("data", "verdict"),
    [
        (blobs(300, noise=1), "sound"),
        (blobs(90, width=600, noise=7), "overfitting"),
        (blobs(900, noise=5), "underfitting"),
        (ripples(200, 0), "no signal"),
    ],
)
def test_verdicts(data, verdict):
    assert Classifier(method="ridge").fit(*data).report_["outputs"][0]["fit"]["verdict"] == verdict


def test_the_curve_says_whether_more_labels_would_help():
    hungry, fed = (
        Classifier(method="ridge").fit(*data).report_.html()
        for data in (blobs(150, width=600, noise=8), blobs(300, noise=0.5))
    )
    assert "Probably yes" in hungry and "Probably not much" in fed


def test_text_and_numbers_in_one_table_beat_either_alone():
    def table(seed):
        written, labels = texts(300, seed)
        amount = np.random.default_rng(seed).uniform(0, 1, 300)
        return pd.DataFrame(
            {"note": written, "amount": amount, "label": amount + 0.5 * (np.array(labels) == "fruit") > 0.75}
        )

    both, *alone = (
        Classifier().fit(table(0).drop(columns=each)).score(table(1)) for each in ([], ["note"], ["amount"])
    )
    assert both > max(alone) + 0.1
