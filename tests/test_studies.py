from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import samples
from PIL import Image

from headstart import UserError, study, stylize


def means(name, by, value, **given):
    return study(name, quick=True, seeds=1, **given)["table"].groupby(by)[value].mean()


def test_layers_writes_a_page_a_plot_and_figures(cli, tmp_path):
    code, out, _ = cli("study", "layers", "--quick", "--seeds", 1, "-o", tmp_path / "out")
    assert code == 0 and "B alone scores" in out and "<svg" in (tmp_path / "out/layers.html").read_text()
    assert ElementTree.parse(tmp_path / "out/layers.svg").getroot().tag.endswith("svg")
    table = pd.read_csv(tmp_path / "out/layers.csv")
    scores = table[table["split"] == "dissimilar sets"].set_index(["network", "n"])["accuracy"]
    assert scores["AnB", 1] > scores["AnB", 7] + 15 and scores["AnB+", 7] > scores["AnB", 7] + 15


def test_curriculum_the_easy_set_alone_is_poor():
    errors = means("curriculum", "switch epoch", "test error")
    assert list(errors.index) == ["0", "16", "4", "both", "easy"] and errors["easy"] > errors["16"]


def test_regularization_on_a_table(tmp_path):
    features = np.random.default_rng(0).normal(size=(300, 30))
    pd.DataFrame(features).add_prefix("x").assign(label=features[:, 0] + features[:, 1]).drop(columns="x1").to_csv(
        tmp_path / "t.csv", index=False
    )
    found = means("regularization", ["experiment", "series", "x"], "y", data=tmp_path / "t.csv")
    for name in ("L1", "L2", "tree"):
        assert found[name, "validation"].min() < 0.9 * found[name, "validation"].iloc[0]
        assert found[name, "training"].iloc[0] < found[name, "training"].iloc[-1]
    assert found["source", "distillation", 20] > found["source", "plain", 20]


def test_transfer_starts_better():
    table = study("transfer", quick=True, seeds=1)["table"]
    early = table[table["epoch"] <= 5].groupby("way")["accuracy"].mean()
    assert early["with transfer"] > early["without"] + 5 and table["situation"].nunique() == 2


def test_adaptation_on_the_users_pictures(tmp_path):
    folder = samples.write_folder(tmp_path / "mine", *samples.shapes(120, side=28))
    found = study("adaptation", folder, quick=True, seeds=1)
    assert list(found["table"]["method"]) == ["source-only", "dann"] and "Features after dann" in found.svg()
    with pytest.raises(UserError, match="at least 4"):
        study("layers", folder, quick=True)


def test_a_study_replaces_nothing_of_the_users(cli, tmp_path):
    (tmp_path / "layers.csv").write_text("mine")
    assert (
        "not replaced" in cli("study", "layers", "-o", tmp_path)[2]
        and "Did you mean" in cli("study", "layer", "-o", tmp_path)[2]
    )


def test_stylize_trades_content_for_style(cli, tiny, tmp_path):
    content, style = samples.shapes(1, side=64)[0][0].resize((64, 48)), Image.fromarray(samples.weaves(1, 0)[0][0])
    weak, strong = (stylize(content, style, strength=each, size=64, encoder=tiny("resnet")) for each in (0.05, 5))
    assert strong.after < min(strong.before / 10, weak.after) and strong.picture.size == (64, 48)
    near, far = (np.abs(np.array(each.picture, int) - np.array(content)).mean() for each in (weak, strong))
    assert near < far
    content.save(tmp_path / "a.png")
    options = ["--size", 32, "--encoder", tiny("resnet"), "-o"]
    assert cli("stylize", tmp_path / "a.png", tmp_path / "a.png", *options, tmp_path / "b.jpg")[0] == 0
    assert Image.open(tmp_path / "b.jpg").size == (32, 24)
    assert "not replaced" in cli("stylize", tmp_path / "a.png", tmp_path / "b.jpg", *options, tmp_path / "a.png")[2]
