"""One real encoder for each kind of input. The first run downloads about 330 MB."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from samples import shapes, tone, tones
from transformers import AutoModel, AutoTokenizer, WhisperFeatureExtractor

import headstart
from headstart import Classifier, Featurizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
USAGE = Path(__file__).parent.parent / "docs/usage.md"
EXAMPLE = pd.read_csv(Path(headstart.__file__).parent / "example/train.csv")


@pytest.fixture(autouse=True)
def real(real_catalogue, catalogue):
    catalogue += real_catalogue


def test_the_demo(cli, tmp_path):
    code, out, _ = cli("demo", "-o", tmp_path / "demo")
    predicted = list(csv.DictReader(io.StringIO(out[out.index("input,label") :])))
    assert code == 0 and "Transfer pays" in out and (tmp_path / "demo/model.html").is_file()
    assert [each["label"] for each in predicted[:4]] == ["billing", "delivery", "account", "faulty product"]
    assert [each["unfamiliar"] for each in predicted] == ["False"] * 4 + ["True"]


def test_text_features_equal_the_stock_ones():
    texts = list(EXAMPLE["text"][:8])
    batch = AutoTokenizer.from_pretrained(MINILM)(texts, padding=True, return_tensors="pt")
    stock = (AutoModel.from_pretrained(MINILM)(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
    assert torch.cosine_similarity(stock, torch.tensor(Featurizer(MINILM).fit_transform(texts))).min() > 0.999


def test_class_names_help_when_labels_are_few():
    codes, gains = pd.factorize(EXAMPLE["label"])[0], []
    for start in range(0, 32, 8):
        few = EXAMPLE.index.isin(range(start, start + 8))
        named, coded = (
            Classifier(encoder=MINILM, method="probe")
            .fit(EXAMPLE["text"][few], y[few])
            .score(EXAMPLE["text"][~few], y[~few])
            for y in (EXAMPLE["label"], codes)
        )
        gains.append(named - coded)
    assert np.mean(gains) > 0.03


def test_the_guard_refuses_an_encoder_that_attends_to_the_wrong_thing():
    """The label is in a code at the end. The meaning agrees with it in most training rows, and in no new row."""
    rng = np.random.default_rng(0)

    def tickets(rows, agreeing):
        codes = (rng.random(len(rows)) < agreeing) == rows["label"].isin(["billing", "account"])
        pairs = zip(rows["text"], codes, strict=True)
        return [f"{text} Ref {rng.integers(99)} {'k7x2' if code else 'k2x7'}" for text, code in pairs], list(codes)

    training, new = tickets(EXAMPLE[:44], 0.8), tickets(EXAMPLE[44:], 0)
    guarded, forced = (Classifier(encoder=MINILM, method=each).fit(*training) for each in (None, "probe"))
    assert guarded.report_["method"] == "no-transfer"
    assert guarded.score(*new) > forced.score(*new) + 0.1


def test_pictures():
    model = Classifier(encoder="dinov2-small", settings={"size": 56}).fit(*shapes(40))
    assert model.report_["encoders"] == ["facebook/dinov2-small"]
    assert model.score(*shapes(40, seed=1)) > 0.95 > model.report_["baseline"]["value"]


def test_sound_features_equal_the_stock_ones_at_30_seconds_and_short_clips_are_learnt():
    name, clip = "openai/whisper-tiny", tone(440, 30) * tone(0.3, 30)
    spectrum = WhisperFeatureExtractor.from_pretrained(name)(
        clip, sampling_rate=16_000, return_tensors="pt"
    ).input_features
    stock = AutoModel.from_pretrained(name).encoder(spectrum).last_hidden_state.mean(1)
    assert torch.cosine_similarity(stock, torch.tensor(Featurizer(name, input="sound").fit_transform([clip]))) > 0.999
    assert Classifier(encoder=name, method="probe").fit(*tones()).score(*tones(seed=1)) > 0.95


@pytest.mark.parametrize(
    "example",
    re.findall(r"```python\n(.*?)```", USAGE.read_text(encoding="utf-8"), re.DOTALL),
    ids=["classifier", "featurizer"],
)
def test_the_manuals_examples_run(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = {}
    exec(example, made)
    assert list((made.get("model") or made["pipeline"]).predict(["my parcel has not arrived"])) == ["delivery"]
