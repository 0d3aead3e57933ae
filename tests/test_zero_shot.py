"""Classes without examples, and word vectors."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
import samples
import torch
import transformers
from gensim.models import FastText, KeyedVectors, fasttext

from headstart import Classifier, Featurizer, UserError, load
from headstart.data.classes import read_classes
from headstart.encoders.word_files import read_vectors
from headstart.planner.zero_shot import _evening

NAMES = [f"{first}{second}" for first in ("ba", "ko", "mi", "zu") for second in ("lan", "rit", "sop", "vek")]
TRAITS = np.random.default_rng(0).standard_normal((16, 5))
UNSEEN = NAMES[1::4]


def write_vectors(path, vectors):
    path.write_text("".join(f"{word} {' '.join(map(str, each))}\n" for word, each in vectors.items()))
    return path


def creatures(count, seed):
    rng, classes = np.random.default_rng(seed), np.arange(count) % 16
    X = TRAITS[classes] @ np.random.default_rng(1).standard_normal((5, 24)) + 0.8 * rng.standard_normal((count, 24))
    return X, np.array(NAMES)[classes]


@pytest.mark.parametrize("method", [None, "attributes", "joint", "conse"])
def test_unseen_classes_are_reached_and_mix_with_the_seen(method, tmp_path):
    (X, y), (new, truth) = creatures(480, 2), creatures(480, 3)
    seen, unseen = ~np.isin(y, UNSEEN), np.isin(truth, UNSEEN)
    words = write_vectors(tmp_path / "words.txt", dict(zip(NAMES, TRAITS, strict=True)))
    model = Classifier(classes=pd.DataFrame(TRAITS).assign(label=NAMES), method=method, settings={"words": words})
    model.fit(X[seen], y[seen]).save(tmp_path / "model")
    predicted = pd.DataFrame(load(tmp_path / "model").predict_proba(new), columns=model.classes_)
    right = predicted.idxmax(axis=1) == truth
    assert np.allclose(predicted.sum(axis=1), 1) and (predicted[UNSEEN].idxmax(axis=1) == truth)[unseen].mean() > 0.6
    assert right[unseen].mean() > 0.3 and right[~unseen].mean() > 0.5
    assert "harmonic mean" in str(model.report_) and "hidden classes" in model.report_.html()


@pytest.fixture
def vectors(tmp_path):
    """Fruit lies along one axis and tools along another."""
    rng, found = np.random.default_rng(0), {}
    for word in samples.FILLER:
        found[word] = 0.3 * rng.standard_normal(8)
    for at, (name, words) in enumerate(samples.WORDS.items()):
        found |= {word: np.eye(8)[at] + 0.15 * rng.standard_normal(8) for word in (name, *words.split())}
    return write_vectors(tmp_path / "vectors.txt", found)


def test_names_or_descriptions_alone_make_a_model(vectors, cli, tmp_path):
    (tmp_path / "classes.csv").write_text("Label;about\nA1;an apple or a pear\nB2;a hammer or a saw\n")
    code, out, _ = cli(
        "fit",
        "--classes",
        tmp_path / "classes.csv",
        "--input",
        "text",
        "--encoder",
        vectors,
        "-o",
        tmp_path / "m",
        "--json",
    )
    texts, labels = samples.texts(60)
    assert code == 0 and json.loads(out)["estimate"] is None and "not calibrated" in (tmp_path / "m.html").read_text()
    assert load(tmp_path / "m").score(texts, [{"fruit": "A1", "tool": "B2"}[each] for each in labels]) > 0.9
    assert Classifier(classes=["fruit", "tool"], encoder=vectors).fit(texts).score(texts, labels) > 0.9
    assert cli("fit", "--classes", tmp_path / "classes.csv", "-o", tmp_path / "n")[0] == 2


def test_pictures_need_a_text_tower_or_a_pretrained_head(tiny):
    pictures, _ = samples.shapes(32)
    assert Classifier(classes=["disc", "cross"], encoder=tiny("siglip")).fit(pictures).predict_proba(
        pictures
    ).shape == (32, 2)
    with pytest.raises(UserError, match="text tower"):
        Classifier(classes=["disc", "cross"], encoder=tiny("dinov2")).fit(pictures)
    with pytest.raises(UserError, match="only codes"):
        Classifier(classes=[1, 2], encoder=tiny("siglip")).fit(pictures)


def test_names_that_attract_too_much_are_evened_out_among_many_classes():
    rng, truth = np.random.default_rng(0), np.arange(600) % 20
    scores = 3 * np.eye(20)[truth] + rng.standard_normal((600, 20)) + 1.5 * rng.standard_normal(20)
    assert ((scores + _evening(scores)).argmax(1) == truth).mean() > (scores.argmax(1) == truth).mean() + 0.1
    assert not _evening(scores[:, :3]).any()


def test_conse_carries_a_headstart_model_to_a_whole_vocabulary(vectors, tmp_path):
    texts, labels = samples.texts(60)
    Classifier().fit(texts, labels).save(tmp_path / "old")
    options = {"source": tmp_path / "old", "input": "text", "settings": {"words": vectors}}
    Classifier(classes=["melon", "clamp"], **options).fit().save(tmp_path / "new")
    assert load(tmp_path / "new").score(texts, [{"fruit": "melon", "tool": "clamp"}[each] for each in labels]) > 0.95
    every = Classifier(classes=vectors, **options).fit()
    assert len(every.classes_) == 31 and list(every.predict(texts)) == labels


def test_conse_carries_an_encoders_own_classifier(tiny, vectors, tmp_path):
    pictures, labels = samples.tints(40)
    features = Featurizer(tiny("resnet")).fit_transform(pictures)
    network = transformers.ResNetForImageClassification.from_pretrained(
        tiny("resnet"), id2label={0: "apple, Malus", 1: "saw"}
    )
    direction = torch.tensor(features[::2].mean(0) - features[1::2].mean(0))
    direction = 5 * direction / direction.square().sum()
    layer = network.classifier[1].requires_grad_(False)
    layer.weight.copy_(torch.stack([direction, -direction]))
    layer.bias.copy_(-layer.weight @ torch.tensor(features.mean(0)))
    network.save_pretrained(tmp_path / "net")
    (tmp_path / "net/preprocessor_config.json").write_text(
        json.dumps({"size": 32, "image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    )
    model = Classifier(
        classes=["fruit", "tool"], encoder=tmp_path / "net", input="image", settings={"words": vectors}
    ).fit()
    assert (
        model.report_["method"] == "conse"
        and model.score(pictures, [{"red": "fruit", "blue": "tool"}[each] for each in labels]) > 0.85
    )


def test_a_table_of_classes_is_understood():
    table = pd.DataFrame(
        {
            "name": [" Cat", "dog", None],
            "split": ["a", "b", ""],
            "text": ["it purrs a lot", "it barks a lot", ""],
            "x": ["1,5", "2", ""],
            "y": [0, 1, None],
        }
    )
    found = read_classes(table)
    assert found.labels == {"cat": "Cat", "dog": "dog"} and found.described(["DOG"]) == ["it barks a lot"]
    assert found.attributes["cat"].tolist() == [1.5, 0]
    with pytest.raises(UserError, match="twice"):
        read_classes(["cat", "Cat"])


def test_every_format_of_word_vectors_is_read(vectors, tmp_path):
    keyed, wanted = KeyedVectors.load_word2vec_format(vectors, no_header=True), read_vectors(vectors)
    keyed.save_word2vec_format(str(tmp_path / "a.vec"))
    keyed.save_word2vec_format(str(tmp_path / "a.bin"), binary=True)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(vectors.read_bytes()))
    for name in ("a.vec", "a.bin", "a.txt.gz"):
        assert (
            np.allclose(read_vectors(tmp_path / name).vectors, wanted.vectors)
            and read_vectors(tmp_path / name).index == wanted.index
        )
    fasttext.save_facebook_model(FastText([["apple", "pear"]] * 5, vector_size=8, bucket=100), str(tmp_path / "b.bin"))
    assert read_vectors(tmp_path / "b.bin", ["Apples"]).means(["apples"]).any()
    (tmp_path / "c.txt").write_text("these are not\nvectors at all, but words\n")
    with pytest.raises(UserError, match="cannot be read as word2vec"):
        read_vectors(tmp_path / "c.txt")


def test_adapted_vectors_learn_new_terms_and_beat_the_stock_ones(vectors, cli, tmp_path):
    def jargon(count, seed, known):
        rng, (texts, labels) = np.random.default_rng(seed), samples.texts(count, seed)
        terms = [" ".join(f"{label[0]}{each}x" for each in rng.integers(0, 150, 2 + 8 * known)) for label in labels]
        return [f"{text if known else 'old'} {term}" for text, term in zip(texts, terms, strict=True)], labels

    corpus, few, new = jargon(3000, 0, True)[0], jargon(30, 1, False), jargon(200, 2, False)
    stock, model = (Classifier(encoder=vectors, source=each, method="probe").fit(*few) for each in (None, corpus))
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").score(*new) > stock.score(*new) + 0.25
    assert "66.7% of the words are not in vectors.txt. The commonest: " in str(
        model.report_
    ) and "0.0% of the words" in str(model.report_)
    pd.DataFrame({"text": corpus[:500]}).to_csv(tmp_path / "corpus.csv", index=False)
    for name in ("out.vec", "out.txt", "out.bin"):
        assert cli("embed", tmp_path / "corpus.csv", "--encoder", vectors, "-o", tmp_path / name)[0] == 0
        assert {"f7x", "fruit"} <= set(read_vectors(tmp_path / name).index)
    assert cli("embed", tmp_path / "corpus.csv", "--encoder", vectors, "-o", vectors)[0] == 2
