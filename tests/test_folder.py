"""The model folder."""

import errno
import io
import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import blobs, customers, mixed_table, texts, write_folder

from headstart import Classifier, Regressor, UserError, load
from headstart.data.digests import digest
from headstart.methods import METHODS
from headstart.model.sheet import as_csv

KEPT = Path(__file__).parent / "kept"


def content(path):
    return b"".join(each.read_bytes() for each in sorted(path.rglob("*")) if each.is_file())


def test_two_encoders_trees_and_two_outputs_load_with_no_network_cache_or_encoder(tiny, tmp_path, monkeypatch):
    encoders = [shutil.copytree(tiny(each), tmp_path / each) for each in ("bert", "vit")]
    table = mixed_table(90)
    model = Classifier(encoder=encoders, method=["ridge", "forest", "boosting"]).fit(
        table.drop(columns=["hue", "kind"]), table[["hue", "kind"]]
    )
    model.save(tmp_path / "model")
    assert model.report_["encoders"] == ["vit", "bert"]
    assert '"trees"' in (tmp_path / "model/model.json").read_text()

    for each in encoders:
        shutil.rmtree(each)
    moved = (tmp_path / "model").rename(tmp_path / "modèle 2")
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setenv("HEADSTART_CACHE", str(tmp_path / "cache"))
    new = mixed_table(20, seed=1)
    pd.testing.assert_frame_equal(
        load(moved).predict_table(new, proba=True), model.predict_table(new, proba=True), check_exact=True
    )
    assert not (tmp_path / "cache").exists()
    assert {each.suffix for each in moved.rglob("*.*")} == {".json", ".safetensors"}
    assert str(tmp_path).encode() not in content(moved)


@pytest.mark.parametrize(
    "folder", [each.parent for each in sorted(KEPT.glob("format-[23]/*/model.json"))], ids=lambda path: path.name
)
def test_a_format_2_or_3_model_still_predicts_as_it_did(folder, monkeypatch):
    monkeypatch.setenv("HEADSTART_PRECISION", "float32")
    folder, name = folder.parent, folder.name
    model = load(folder / name)
    options = {} if hasattr(model.model_, "readers") else {"proba": True}
    sheet = model.predict_table(folder / f"{name}-inputs.csv", **options).drop(columns="input")
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(as_csv(sheet))), pd.read_csv(folder / f"{name}.csv"), atol=2e-3
    )


@pytest.mark.parametrize("name", ["mixed", "plain"])
def test_a_format_1_model_still_predicts_as_it_did(name, monkeypatch):
    """Never write these models again: every later version must open them as they are."""
    monkeypatch.setenv("HEADSTART_PRECISION", "float32")
    sheet = load(KEPT / "format-1" / name).predict_table(KEPT / "format-1/inputs.csv", proba=True)
    expected = pd.read_csv(KEPT / "format-1" / f"{name}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(as_csv(sheet))), expected, atol=2e-3)


@settings(max_examples=15)
@given(
    st.sampled_from(
        [
            name
            for name, each in METHODS.items()
            if not each.needs and name not in ("class-names", "discriminant", "whitened")
        ]
    ),
    st.sampled_from(["class", "multilabel", "number"]),
    st.integers(2, 40),
    st.integers(0, 99),
)
def test_any_model_predicts_the_same_once_loaded(tmp_path, method, task, count, seed):
    features, labels = blobs(count, width=1 + seed % 5, seed=seed)
    y = {"class": labels, "multilabel": features[:, [0, -1]] > features[:, [0, -1]].mean(0), "number": features[:, 0]}[
        task
    ]
    model = (Regressor if task == "number" else Classifier)(method=method, settings={"folds": 2}, budget=1).fit(
        features, y
    )
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(model)
    pd.testing.assert_frame_equal(
        loaded.predict_table(features, True), model.predict_table(features, True), check_exact=True
    )
    assert [each.name.split("-")[0] for each in sorted((tmp_path / "model").iterdir())] == ["model.json", "parts"]


def test_the_folder_holds_no_training_text_or_path(tmp_path):
    written, labels = texts()
    write_folder(tmp_path / "secret-place", [f"{each} swordfish" for each in written], labels)
    Classifier().fit(tmp_path / "secret-place").save(tmp_path / "texts")
    frame = customers()
    frame.loc[0, "plan"] = "swordfish"
    Classifier().fit(frame).save(tmp_path / "table")
    for word in (b"swordfish", b"hammer", b"secret-place"):
        assert word not in content(tmp_path / "texts") + content(tmp_path / "table")


@pytest.fixture(scope="module")
def two():
    features, labels = blobs(30)
    return [Classifier(method="ridge").fit(features, [f"{name}{each}" for each in labels]) for name in "ab"]


def which(path):
    return load(path).predict(blobs(1)[0])[0][0]


def test_a_folder_that_is_not_a_model_is_never_replaced(two, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    for place in (tmp_path, tmp_path / "model.json"):
        with pytest.raises(UserError, match="not a headstart model"):
            two[0].save(place)
    assert content(tmp_path) == b"{}"


def test_a_full_disk_leaves_the_old_model_and_no_litter(two, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    two[0].save(tmp_path / "model")
    before = sorted(tmp_path.rglob("*"))
    monkeypatch.setattr(os, "fsync", full)
    for name in ("model", "new"):
        with pytest.raises(UserError, match="No space left"):
            two[1].save(tmp_path / name)
    assert sorted(tmp_path.rglob("*")) == before and which(tmp_path / "model") == "a"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_moment_leaves_a_whole_model(two, tmp_path):
    for name, model in zip("ab", two, strict=True):
        model.save(tmp_path / name)
    program = """
import os, signal, sys, time
from headstart import load
models, seen = [load("a"), load("b")], set()
models[0].save("model")
for attempt in range(40):
    if not (child := os.fork()):
        for turn in range(10_000):
            models[(attempt + turn) % 2].save("model")
    time.sleep(0.01 + attempt / 1000)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    seen.add(str(load("model").classes_[0]))
print(sorted(seen))
"""
    assert (
        subprocess.run(
            [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=False
        ).stdout
        == "['a0', 'b0']\n"
    )


def test_saves_at_once_leave_one_whole_model(two, tmp_path):
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(lambda turn: two[turn % 2].save(tmp_path / "model"), range(12)))
    assert which(tmp_path / "model") in "ab" and len(list((tmp_path / "model").iterdir())) == 2


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def link_outside(model):
    tensors = model / "parts-1/tensors.safetensors"
    tensors.symlink_to(tensors.rename(model.parent / "outside"))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda model: (model / "parts-1/tensors.safetensors").write_bytes(b"x"), "damaged: tensors.safetensors"),
        (lambda model: shutil.rmtree(model / "parts-1"), "damaged"),
        (lambda model: (model / "model.json").write_text("{"), "no readable model.json"),
        (
            lambda model: rewrite(model / "model.json", '"headstart_format": 3', '"headstart_format": 99'),
            "Upgrade headstart",
        ),
        (lambda model: rewrite(model / "model.json", '"kind": "linear"', '"kind": "os.system"'), "damaged"),
        (lambda model: rewrite(model / "model.json", '"parts-1"', '"../model/parts-1"'), "points outside"),
        (link_outside, "damaged"),
    ],
)
def test_a_damaged_newer_or_outward_pointing_folder_gets_a_message(two, tmp_path, harm, message):
    two[0].save(tmp_path / "model")
    harm(tmp_path / "model")
    with pytest.raises(UserError, match=message):
        load(tmp_path / "model")


def test_a_folder_cannot_name_code_to_run(tmp_path):
    model = shutil.copytree(KEPT / "format-1/mixed", tmp_path / "model")
    config = next(model.rglob("config.json"))
    before = digest(config)
    config.write_text(json.dumps(json.loads(config.read_text()) | {"headstart_class": ["bert", "torch.load"]}))
    rewrite(model / "model.json", before, digest(config))
    with pytest.raises(UserError, match="damaged"):
        load(model)
