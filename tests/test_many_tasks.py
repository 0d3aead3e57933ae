import copy

import numpy as np
import pandas as pd
import pytest
import samples
import torch

from headstart import Classifier, UserError, load
from headstart.encoders.progressive import columns_of
from headstart.methods.tuning.tuner import Tuner

SETTINGS = {"folds": 2, "blocks": 3, "epochs": 25}


def two_tasks(count, known):
    """`rare` is the same question as `common`, with most of its cells empty."""
    texts, labels = samples.texts(count)
    rare = [{"fruit": "soft", "tool": "hard"}[each] if at < known else None for at, each in enumerate(labels)]
    return texts, pd.DataFrame({"rare": rare, "common": labels})


def test_a_task_with_few_labels_gains_from_one_with_many(tiny):
    (texts, labels), (new, truth) = two_tasks(100, 8), samples.texts(200, 1)
    given = {"encoder": tiny("bert"), "settings": SETTINGS | {"epochs": 60, "blocks": 1, "batch": 64, "rate": 0.01}}
    joint, alone = Classifier(method="multi-task", **given), Classifier(method="tune-last", **given)
    ours, theirs = joint.fit(texts, labels).predict(new)[:, 0], alone.fit(texts[:8], labels["rare"][:8]).predict(new)
    truth = np.where(np.array(truth) == "fruit", "soft", "hard")
    assert np.mean(ours == truth) > np.mean(theirs == truth) + 0.08
    assert "It shares its blocks with common. Trained alone:" in str(joint.report_)


def test_one_pass_serves_all_tasks_and_held_out_rows_teach_none(tiny, monkeypatch):
    met, original = [], Tuner._ready_others

    def spy(tuner, rows):
        original(tuner, rows)
        met.extend((set(rows.rows), set(lesson.rows)) for lesson, _ in tuner.others.values())

    monkeypatch.setattr(Tuner, "_ready_others", spy)
    model = Classifier(encoder=tiny("bert"), method="multi-task", settings=SETTINGS | {"epochs": 3}).fit(
        *two_tasks(40, 40)
    )
    assert len(met) == 3 and all(ours == theirs for ours, theirs in met)
    assert [name for name in model.model_.branches if name != "tf-idf"] == ["bert, multi-task"]
    assert [each["beside"] for each in model.report_["outputs"]] == [["common"], ["rare"]]


def test_multi_task_needs_other_labels(tiny):
    with pytest.raises(UserError, match="several --label columns"):
        Classifier(encoder=tiny("bert"), method="multi-task").fit(*samples.texts())


def test_a_progressive_column_gains_from_earlier_ones_and_leaves_them_as_they_were(tmp_path):
    settings, (new, truth) = {"folds": 2, "augment": "none"}, samples.hatchings(200, 2)
    first = Classifier(encoder="small-cnn", method="scratch", settings=settings | {"epochs": 4})
    first.fit(*samples.hatchings(300, 0)).save(tmp_path / "first")
    few, labels = samples.hatchings(8, 1)
    few, truth, settings = (few, [each[0] for each in labels]), [each[0] for each in truth], settings | {"epochs": 20}
    grown = Classifier(source=tmp_path / "first", method="progressive", settings=settings).fit(*few)
    assert grown.score(new, truth) > Classifier(method="scratch", settings=settings).fit(*few).score(new, truth) + 0.1
    grown.save(tmp_path / "second")
    third = Classifier(source=tmp_path / "second", method="progressive", settings=settings | {"epochs": 1})
    third.fit(*samples.hatchings(12, 3)).save(tmp_path / "third")
    third = load(tmp_path / "third")
    np.testing.assert_array_equal(third.earlier_.predict_proba(new), grown.predict_proba(new))
    np.testing.assert_array_equal(third.earlier_.earlier_.predict_proba(new), first.predict_proba(new))
    assert {"label", "earlier_label", "earlier_earlier_label"} < set(third.predict_table(new[:2]))
    assert len(list((tmp_path / "third").rglob("model.safetensors"))) == 3


def test_with_the_laterals_at_zero_it_is_the_column_alone(tiny, tmp_path):
    given = {"encoder": tiny("bert"), "settings": {"folds": 2, "epochs": 2}}
    Classifier(method="tune-all", **given).fit(*samples.texts(20)).save(tmp_path / "first")
    grown = Classifier(source=tmp_path / "first", method="progressive", **given).fit(*samples.texts(20, 1))
    backbone = copy.deepcopy(
        next(e.encoder.backbone for name, e in grown.model_.branches.items() if "progressive" in name)
    )
    batch = {"input_ids": torch.tensor([[2, 9, 12, 3]])}
    alone = columns_of(backbone)[-1](**batch)[0]
    assert len(backbone.laterals[0]) == 3 and all(each.any() for each in backbone.laterals.parameters())
    assert not torch.equal(backbone(**batch)[0], alone)
    for each in backbone.laterals.parameters():
        each.zero_()
    assert torch.equal(backbone(**batch)[0], alone)
