import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples

from headstart import Tagger, Transcriber, Translator, UserError, load
from headstart.data.files import read_table
from headstart.model.sequences import spans
from headstart.model.sequences.recogniser import spoken

FAST = {"epochs": 12, "rate": 3e-3}


def tried(model, at=0):
    return {(each["method"], *each["beside"]): each["score"] for each in model.report_["outputs"][at]["candidates"]}


@pytest.mark.parametrize("tags", ["B-x I-x O B-y B-y", "I-x I-x O I-y B-y", "B-x E-x O S-y S-y", "b-x l-x o u-y u-y"])
def test_every_scheme_gives_the_same_entities(tags):
    assert spans.spans_in(tags.split()) == [(0, 2, "x"), (3, 4, "y"), (4, 5, "y")]
    assert spans.matches(tags.split(), ["B-x", "O", "O", "B-y", "B-x"]) == (1, 3, 3)


def test_the_best_path_never_starts_inside_an_entity():
    tags, scores = ["B-x", "I-x", "O"], np.log([[0.3, 0.5, 0.2], [0.1, 0.8, 0.1]])
    assert spans.best_path(scores, spans.allowed_steps(tags, [[0, 1, 2]])) == [0, 1]


def test_conll_files_as_people_save_them(tmp_path):
    (tmp_path / "a.conll").write_bytes(
        "\ufeff-DOCSTART- -X- O\r\n\r\n#go X O\r\nAda  NNP B-per \r\n\t\r\n\r\nhi UH O".encode()
    )
    assert read_table(tmp_path / "a.conll").frame.to_numpy().tolist() == [
        [["#go", "Ada"], ["X", "NNP"], ["O", "B-per"]],
        [["hi"], ["UH"], ["O"]],
    ]
    lines = [
        f"{at}\t{word}\t_\t{tag}" + "\t_" * 6
        for at, word, tag in [("1-2", "du", "_"), (1, "de", "ADP"), (2, "le", "DET")]
    ]
    (tmp_path / "b.conllu").write_text("\n".join(["# text = du", *lines]))
    assert read_table(tmp_path / "b.conllu").frame.iloc[0, :2].tolist() == [["de", "le"], ["ADP", "DET"]]
    (tmp_path / "c.conll").write_text("a O\nb\n")
    with pytest.raises(UserError, match="line 2: 1 columns"):
        read_table(tmp_path / "c.conll")


def test_tagging_from_the_command_line(cli, tiny, tmp_path):
    for name, seed in (("train", 0), ("test", 1)):
        samples.write_conll(tmp_path / f"{name}.conll", *samples.tagged(100, seed)[:2])
    options = ["--encoder", tiny("bert"), "--method", "probe", "tune-all", "--set", "epochs=12", "rate=3e-3", "--json"]
    code, out, err = cli("fit", tmp_path / "train.conll", "-o", tmp_path / "m", *options)
    assert code == 0 and json.loads(out)["estimate"]["metric"] == "entity_f1", err
    scores = {each["method"]: each["score"] for each in json.loads(out)["outputs"][0]["candidates"]}
    assert scores["tune-all"] > scores["tune-head"] + 0.1 and "Each type of entity" in (tmp_path / "m.html").read_text()
    found = json.loads(
        cli("evaluate", tmp_path / "m", tmp_path / "test.conll", "--against", tmp_path / "m", "--json")[1]
    )
    assert found["entity_f1"] > 0.9 and found["per_class"]["place"]["n"] == 100 and found["against"]["gain"] == 0
    pd.DataFrame({"text": ["eve saw old new york", "=" + " saw" * 99]}).to_csv(tmp_path / "new.csv", index=False)
    first, long = csv.DictReader(io.StringIO(cli("predict", tmp_path / "m", tmp_path / "new.csv")[1]))
    assert (first["label"], first["entities"]) == ("B-person O O B-place I-place", "eve (person); new york (place)")
    assert len(long["label"].split()) == 100 and long["input"].startswith("'=")


def test_without_an_encoder_a_tagger_learns_from_spelling_and_keeps_no_word(tmp_path):
    words, entities, _ = samples.tagged()
    Tagger().fit(words, entities).save(tmp_path / "m")
    assert load(tmp_path / "m").score(*samples.tagged(30, 1)[:2]) > 0.95
    assert not any(b"oslo" in each.read_bytes() for each in (tmp_path / "m").rglob("*.*"))
    with pytest.raises(UserError, match="Sentence 1 has"):
        Tagger().fit(words, [["O"], *entities[1:]])


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_two_kinds_of_tags_and_word_prediction_share_one_network(tiny, tmp_path, family):
    table = pd.DataFrame(dict(zip(("tokens", "entity", "part"), samples.tagged(60), strict=True)))
    model = Tagger(encoder=tiny(family), method=["tune-all", "word-prediction"], settings=FAST | {"epochs": 4})
    model.fit(table, table[["entity", "part"]]).save(tmp_path / "m")
    assert {("tune-all",), ("tune-all", "part", "words")} < tried(model).keys()
    assert len(list((tmp_path / "m").rglob("model.safetensors"))) == 1
    assert load(tmp_path / "m").predict([["ada", "saw"]]) == model.predict([["ada", "saw"]])


def test_a_related_source_helps_a_tagger(tiny):
    (words, entities, _), (more, their_entities, _) = samples.tagged(10), samples.tagged(300, 1)
    source = more, [[each.replace("p", "x") for each in tags] for tags in their_entities]
    given = {"encoder": tiny("bert"), "settings": FAST | {"epochs": 100, "blocks": 3}}
    helped, alone = Tagger(source=source, method="multi-task", **given), Tagger(method="tune-last", **given)
    new = samples.tagged(100, 2)[:2]
    assert helped.fit(words, entities).score(*new) > alone.fit(words, entities).score(*new) + 0.03


def test_error_rates_ignore_case_and_punctuation_but_not_tones():
    assert spoken("Ngá,  l’eau!") == "ngá l'eau" != spoken("nga l'eau")


@pytest.mark.parametrize("family", ["wav2vec2", "recogniser"])
def test_a_recogniser_learns_a_new_alphabet(tiny, tmp_path, family):
    settings = {"epochs": 14 if family == "recogniser" else 30, "rate": 5e-3, "batch": 4}
    model = Transcriber(encoder=tiny(family), method="tune-all", settings=settings).fit(*samples.melodies(30))
    model.save(tmp_path / "m")
    clips, said = samples.melodies(12, 1)
    assert load(tmp_path / "m").evaluate(clips, said)["cer"] < 0.2
    assert family == "wav2vec2" or tried(model)["untuned",] > 0.7
    assert list(model.predict_table([clips[0], b"noise"])["error"] != "") == [False, True]


def test_transcripts_are_recognised_and_a_source_language_is_learnt_beside(cli, tiny, tmp_path):
    for name, seed, letters in (("a", 0, "abc"), ("b", 1, "xyz")):
        clips, said = samples.melodies(12, seed, letters)
        files = [samples.write_clip(tmp_path / f"{name}{at}.wav", each).name for at, each in enumerate(clips)]
        pd.DataFrame({"File": files, "Text": said}).to_csv(tmp_path / f"{name}.csv", index=False)
    options = ["--source", tmp_path / "b.csv", "--encoder", tiny("wav2vec2"), "--set", "epochs=1", "--json"]
    found = json.loads(cli("fit", tmp_path / "a.csv", "-o", tmp_path / "m", *options)[1])
    assert [each["beside"] for each in found["outputs"][0]["candidates"]] == [[], ["the source"]]
    assert "Character error rate" in cli("evaluate", tmp_path / "m", tmp_path / "a.csv")[1]


def test_one_model_translates_trained_pairs_and_writes_the_right_language_for_another(cli, tmp_path):
    samples.parallel(120).rename(columns={"fr": "French"}).to_csv(tmp_path / "t.csv", index=False)
    options = ["--set", "pairs=en-de,en-fr", "epochs=8"]
    code, out, err = cli("fit", tmp_path / "t.csv", "-o", tmp_path / "m", *options)
    assert code == 0 and "de→en→fr (pivot)" in out and "coloured by meaning" in (tmp_path / "m.html").read_text(), err
    assert "Before tuning" not in out
    pairs = load(tmp_path / "m").evaluate(samples.parallel(30, 1))["pairs"]
    assert pairs["en→de"]["bleu"] > 0.6 and pairs["de→fr"]["kind"] == "zero-shot"
    assert pairs["de→fr"]["right_language"] > 0.9
    (tmp_path / "new.csv").write_text("text\none two three four red\n")
    assert "--to" in cli("predict", tmp_path / "m", tmp_path / "new.csv")[2]
    assert ",un deux" in cli("predict", tmp_path / "m", tmp_path / "new.csv", "--to", "French")[1]


def test_a_pretrained_translator_is_scored_before_tuning(tiny, tmp_path):
    model = Translator(encoder=tiny("t5"), settings={"epochs": 1}).fit(samples.parallel(20)[["en", "de"]])
    model.save(tmp_path / "m")
    assert list(tried(model)) == [("untuned",), ("tune-all",)]
    assert load(tmp_path / "m").predict(["one"], to="de") == model.predict(["one"], to="de")
    with pytest.raises(UserError, match="no pair 'en-fr'"):
        Translator(settings={"pairs": "en-fr"}).fit(samples.parallel(20)[["en", "de"]])


def test_the_manuals_example():
    manual, names = (Path(__file__).parent.parent / "docs/tasks.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert names["tagger"].report_["method"] == "no-transfer"
