"""One contract, run over every family of network."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
import torch
from networks import FAMILIES
from PIL import Image
from samples import blobs, shapes, texts, tints, tone, tones
from torch import nn

from headstart import Classifier, Featurizer, UserError, load
from headstart.data.table import objects
from headstart.encoders import catalogue as listed
from headstart.encoders.catalogue import Entry
from headstart.encoders.loading import load_network
from headstart.encoders.network import Network
from headstart.parts import pack, unpack

EVERY = [(kind, family) for kind, families in FAMILIES.items() for family in families]
ITEMS = {
    "text": ["a", "plum and pear", "a much longer text " * 12, ""],
    "image": [*shapes(3)[0], Image.new("L", (5, 200))],
    "sound": [tone(300, 0.05), tone(900, 0.72), tone(2000, 0.75), np.zeros(48_000, np.float32)],
}


def cells(items):
    return pd.DataFrame({"input": pd.Series(objects(items), dtype=object)})


def cosine(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


@pytest.fixture
def passes(monkeypatch):
    """The batches that networks are given."""
    seen, original = [], Network.infer
    monkeypatch.setattr(
        Network,
        "infer",
        lambda self, windows, taps: seen.append(self.frontend.collate(windows)) or original(self, windows, taps),
    )
    return seen


@pytest.mark.parametrize(("kind", "family"), EVERY)
def test_contract(tiny, tmp_path, kind, family):
    network, taps = load_network(Entry(tiny(family)), kind), ["block1", "block2.max", "block2.std", "output"]
    network.cached = False
    together = network.embed(cells(ITEMS[kind]), taps).taps
    alone = network.embed(cells(ITEMS[kind][1:2]), taps).taps
    for tap in taps:
        assert len(together[tap]) == 4 and np.isfinite(together[tap]).all()
        assert not np.allclose(together[tap][0], together[tap][1], rtol=1e-4, atol=0)
        assert cosine(together[tap][1], alone[tap][0]) > 0.999

    for kept in (taps, taps[:2]):
        folder = tmp_path / str(len(kept))
        folder.mkdir()
        network.keep(kept)
        reloaded = unpack(*pack(network, folder), folder).embed(cells(ITEMS[kind]), kept).taps
        for tap in kept:
            np.testing.assert_array_equal(reloaded[tap], together[tap])


@pytest.mark.parametrize("family", ["bert", "dinov2", "siglip", "whisper", "ast"])
def test_cut_blocks_are_not_shipped(tiny, family):
    network = load_network(Entry(tiny(family)), next(kind for kind, each in EVERY if each == family))
    network.keep(["block1"])
    assert network.depth == 1


@pytest.mark.parametrize(("kind", "family"), [("image", "siglip"), ("image", "clip"), ("sound", "clap")])
def test_a_paired_text_tower_gives_class_names(tiny, kind, family):
    report = Classifier(encoder=tiny(family), input=kind).fit(*(tints(8) if kind == "image" else tones(8))).report_
    assert "class-names" in {each["method"] for each in report["outputs"][0]["candidates"]}


def test_sentence_pooling_and_dense_layers_are_followed(tiny):
    assert Featurizer(tiny("sentence")).fit_transform(["plum"]).shape == (1, 8)


@pytest.mark.parametrize(
    ("kind", "family"), [("text", "bert"), ("image", "siglip"), ("image", "resnet"), ("sound", "whisper")]
)
def test_bfloat16_agrees_with_float32(tiny, monkeypatch, kind, family):
    found = {}
    for precision in ("float32", "bfloat16"):
        monkeypatch.setenv("HEADSTART_PRECISION", precision)
        found[precision] = Featurizer(tiny(family), layer=[2, "output"], input=kind).fit_transform(ITEMS[kind])
    assert not np.array_equal(*found.values())
    assert cosine(*found.values()).min() > 0.999


def test_nothing_is_cut_off(tiny):
    long_text, long_clip, wide = "plum " * 5000, tone(300, 65), Image.new("RGB", (400, 40))
    marked = wide.copy()
    marked.paste("white", (380, 0, 400, 40))
    for kind, family, pair in [
        ("text", "bert", [long_text + "plum", long_text + "9zq7"]),
        ("sound", "whisper", [long_clip, np.concatenate([long_clip[:-8000], tone(3000)])]),
        ("image", "vit", [wide, marked]),
    ]:
        plain, changed = Featurizer(tiny(family), layer="1.max", input=kind).fit_transform(pair)
        assert np.abs(plain - changed).max() > 0.01


def test_texts_are_batched_by_length_and_clips_are_not_padded_to_30_seconds(tiny, passes):
    load_network(Entry(tiny("bert")), "text").embed(cells([f"{at}{'x' * (50 * (at % 2))}" for at in range(400)]))
    assert sum(each["attention_mask"].sum() for each in passes) > 0.9 * sum(
        each["attention_mask"].size for each in passes
    )
    load_network(Entry(tiny("whisper")), "sound").embed(cells([tone(123, 1)]))
    assert passes[-1]["input_features"].shape[-1] == 100


def test_the_cache_goes_by_content_and_outlives_damage(tiny, tmp_path, monkeypatch, passes):
    monkeypatch.setenv("HEADSTART_CACHE", str(tmp_path / "cache"))
    network, (first, second) = load_network(Entry(tiny("vit")), "image"), shapes(2)[0]

    def computes(name):
        before = len(passes)
        vector = network.embed(cells([tmp_path / name])).taps["output"]
        return len(passes) > before, vector.tolist()

    first.save(tmp_path / "a.png")
    first.save(tmp_path / "b.png")
    _, vector = computes("a.png")
    assert computes("b.png") == (False, vector)
    second.save(tmp_path / "a.png")
    assert computes("a.png")[1] != vector
    with sqlite3.connect(tmp_path / "cache/features.sqlite") as database:
        database.execute("UPDATE features SET vectors = zeroblob(200)")
    database.close()
    assert computes("b.png") == (True, vector)
    (tmp_path / "cache/features.sqlite").write_bytes(b"rubbish" * 1000)
    assert [computes("b.png"), computes("b.png")] == [(True, vector), (False, vector)]
    network.revision = "newer"
    assert computes("b.png") == (True, vector)


def test_the_cache_keeps_under_its_cap_and_may_be_unwritable(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("HEADSTART_CACHE", str(tmp_path))
    monkeypatch.setenv("HEADSTART_CACHE_GB", "0.0001")
    featurizer = Featurizer(tiny("bert")).fit(["a"])
    for seed in range(12):
        last = featurizer.transform(texts(100, seed)[0])
    assert (tmp_path / "features.sqlite").stat().st_size < 200_000
    monkeypatch.setenv("HEADSTART_CACHE", str(tmp_path / "features.sqlite" / "nowhere"))
    np.testing.assert_allclose(featurizer.transform(texts(100, 11)[0]), last, atol=0.05)


def small_cnn():
    return nn.Sequential(nn.Conv2d(3, 6, 3, 2), nn.BatchNorm2d(6), nn.ReLU(), nn.Conv2d(6, 8, 3, 2), nn.ReLU())


def test_a_module_of_the_users_own_is_saved_and_left_as_it_was(tmp_path):
    module, (pictures, labels) = small_cnn(), tints()
    dataset = torch.utils.data.TensorDataset(
        torch.tensor(np.stack(pictures)).permute(0, 3, 1, 2) / 128 - 1, torch.arange(40) % 2
    )
    model = Classifier(encoder=module, method="probe").fit(dataset)
    assert module.training and module[1].num_batches_tracked == 0
    assert model.score(dataset) == 1
    model.save(tmp_path / "model")
    with pytest.raises(UserError, match="encoder=your_module"):
        load(tmp_path / "model")
    with pytest.raises(UserError, match="not the module"):
        load(tmp_path / "model", encoder=nn.Linear(2, 2))
    np.testing.assert_array_equal(
        load(tmp_path / "model", encoder=small_cnn()).predict_proba(dataset), model.predict_proba(dataset)
    )
    assert Classifier(encoder=module, method="probe").fit(pictures, labels).score(*tints(seed=1)) > 0.9


def test_a_module_can_encode_rows_of_numbers():
    features, module = blobs(30)[0], nn.Sequential(nn.Linear(20, 7), nn.ReLU(), nn.Linear(7, 3))
    expected = torch.hstack([module[:2](torch.tensor(features)), module(torch.tensor(features))]).detach()
    np.testing.assert_allclose(Featurizer(module, layer=[1, "output"]).fit_transform(features), expected, atol=1e-5)


def test_the_wrong_encoder_or_layer_is_named(tiny):
    with pytest.raises(UserError, match="encoder for image"):
        Classifier(encoder=tiny("vit")).fit(*texts())
    with pytest.raises(UserError, match="no tap 'block9'"):
        Featurizer(tiny("bert"), layer=9).fit(["plum"])


def test_a_multilingual_encoder_is_always_a_candidate_and_leads_for_other_languages(real_catalogue, catalogue):
    catalogue += real_catalogue
    english = listed.candidates("text", ["I have not had the parcel that you sent"] * 5)
    assert not english[0].multilingual and any(each.multilingual for each in english)
    for text in (
        "Je n'ai pas reçu le colis que vous avez envoyé",
        "荷物がまだ届いていません",
        "Das Paket ist noch nicht da",
    ):
        assert listed.candidates("text", [text] * 5)[0].multilingual
