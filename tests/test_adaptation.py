"""A target without labels. Each adapter meets the kind of shift that it assumes, against source-only training."""

import json

import numpy as np
import pandas as pd
import pytest
import samples
from PIL import Image, ImageChops, ImageOps
from samples import blobs

from headstart import Classifier, Regressor, UserError, load


def moved(count, seed):
    """The classes keep their places among each other, while every column is shifted and stretched."""
    X, y = blobs(count, classes=5, noise=0.9, seed=seed)
    rng = np.random.default_rng(7)
    return X * rng.uniform(0.15, 0.5, 20) + 0.4 * blobs(1, noise=0)[0] + 0.4 * rng.standard_normal(20), y


SOURCE = blobs(300, classes=5, noise=0.9)


def score(method, source, target, new, kind=Classifier, **options):
    return kind(source=source, method=method, **options).fit(target[0]).score(*new)


@pytest.fixture(scope="module")
def source_only():
    return score("source-only", SOURCE, moved(250, 1), moved(400, 2))


@pytest.mark.parametrize("method", ["normalise", "coral", "subspace", "self-training", "meda", "dann-features"])
def test_features_that_moved_are_followed(source_only, method, tmp_path):
    model = Classifier(source=SOURCE, method=method).fit(moved(250, 1)[0])
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").score(*moved(400, 2)) > source_only + 0.1
    assert (
        model.report_["estimate"] is None and model.report_["method"] == method and "That assumes" in str(model.report_)
    )


def test_the_default_adapts_on_clear_evidence_and_reports_the_shift(source_only, cli, tmp_path):
    pd.DataFrame(SOURCE[0]).add_prefix("c").assign(label=SOURCE[1]).to_csv(tmp_path / "source.csv", index=False)
    pd.DataFrame(moved(250, 1)[0]).add_prefix("c").to_csv(tmp_path / "target.csv", index=False)
    code, out, _ = cli(
        "fit", tmp_path / "target.csv", "--source", tmp_path / "source.csv", "-o", tmp_path / "m", "--json"
    )
    model, page = load(tmp_path / "m"), (tmp_path / "m.html").read_text()
    assert code == 0 and json.loads(out)["method"] == "meda" and json.loads(out)["estimate"] is None
    assert (
        model.score(*moved(400, 2)) > source_only + 0.1
        and model.predict_table(moved(400, 2)[0])["unfamiliar"].mean() < 0.1
    )
    assert all(
        each in page
        for each in ("tells them apart", "After adaptation", "Column that moved", "Rehearsed on the source")
    )


def skewed(count, seed):
    X, y = blobs(count, classes=2, noise=4, seed=seed)
    kept = (y == 0) | (np.arange(count) % 16 == 1)
    return X[kept], y[kept]


def test_changed_class_shares_are_corrected_and_never_mistaken_for_moved_features():
    sets = blobs(1200, classes=2, noise=4), skewed(1200, 1), skewed(2000, 2)
    scores = {method: score(method, *sets) for method in (None, "source-only", "class-shares", "normalise")}
    assert scores[None] == scores["class-shares"] > scores["source-only"] + 0.05 > scores["normalise"] + 0.1


def test_without_a_shift_the_default_stays_source_only():
    assert Classifier(source=SOURCE).fit(blobs(200, classes=5, noise=0.9, seed=3)[0]).report_["method"] == "source-only"


def test_importance_weights_favour_the_region_of_the_target():
    def bent(count, centre, spread, seed):
        X = np.random.default_rng(seed).normal([centre, 0], [spread, 1], (count, 2))
        return X, X[:, 0] ** 2

    source, target, new = bent(600, 0, 1, 0), bent(300, 1.2, 0.4, 1), bent(300, 1.2, 0.4, 2)
    assert score("importance", source, target, new, Regressor) > max(
        0.3, Regressor(method="ridge").fit(*source).score(*new)
    )


@pytest.mark.parametrize("method", ["dann", "consistency"])
def test_a_network_adapts_end_to_end(method):
    def drawn(count, seed, changed=True):
        pictures, labels = samples.tints(count, seed) if method == "dann" else samples.shapes(count, seed, 16)
        change = (
            (lambda each: ImageChops.add(each, Image.new("RGB", each.size, (95, 0, 0))))
            if method == "dann"
            else ImageOps.invert
        )
        return [change(each) if changed else each for each in pictures], labels

    sets = drawn(200, 0, changed=False), drawn(200, 1), drawn(100, 2)
    options = {"encoder": "small-cnn", "settings": {"folds": 2, "epochs": 8, "size": 16}}
    assert score(method, *sets, **options) > score("scratch", *sets, **options) + 0.15


def test_texts_adapt_with_and_without_an_encoder(tiny):
    source, (texts, labels) = samples.texts(100), samples.texts(80, 1)
    texts = [f"{each} zzz qqq" for each in texts]
    for options in (
        {},
        {"method": "self-training"},
        {"encoder": tiny("bert"), "method": "dann", "settings": {"folds": 2, "epochs": 6, "blocks": 3}},
    ):
        assert Classifier(source=source, **options).fit(texts).score(texts, labels) > 0.75


def test_pixel_statistics_have_no_say_beside_an_encoder(tiny):
    model = Classifier(source=samples.tints(40), encoder=tiny("vit")).fit(samples.tints(20, 1)[0])
    assert {each["encoder"] for each in model.report_["outputs"][0]["candidates"]} == {"vit"}


def test_adapters_that_cannot_apply_are_refused():
    with pytest.raises(UserError, match="target without labels"):
        Classifier(source=SOURCE, method="coral").fit(*moved(50, 1))
    with pytest.raises(UserError, match="Name one"):
        Classifier(source=SOURCE, method=["coral", "meda"]).fit(moved(50, 1)[0])
    with pytest.raises(UserError, match="does not apply"):
        Regressor(source=SOURCE, method="meda").fit(moved(50, 1)[0])
