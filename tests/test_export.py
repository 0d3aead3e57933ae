import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples

from headstart import Classifier, Regressor, UserError, load
from headstart.export import writing

KEPT = Path(__file__).parent / "kept"


def same_sheets(model, exported, data):
    ours, theirs = (each.predict_table(data, proba=True) for each in (model, exported))
    pd.testing.assert_frame_equal(ours, theirs, atol=2e-3, check_dtype=False)
    return theirs


@pytest.mark.parametrize("task", ["class", "multilabel", "number"])
def test_every_head_exports(tmp_path, task):
    (features, labels), new = samples.blobs(90, width=4, noise=1.5), samples.blobs(60, width=4, seed=1)[0]
    y = {"class": labels, "multilabel": features[:, :3] > 0, "number": 1e6 + features[:, 0] * features[:, 1]}[task]
    methods, recall = ["ridge", "kernel", "forest", "boosting", "tree"], {0: 0.95} if task == "class" else None
    model = (Regressor if task == "number" else Classifier)(method=methods, recall=recall, settings={"folds": 2})
    assert model.fit(features, y).export(tmp_path / "m.onnx") < 1e-4
    sheet = same_sheets(model, load(tmp_path / "m.onnx"), np.vstack([new, [[40, -40, 40, -40]]]))
    assert sheet["unfamiliar"].iloc[-1] and not sheet["unfamiliar"].all()


@pytest.mark.parametrize("name", ["bands", "unseen", "adapted", "words"])
def test_kept_models_export(tmp_path, name):
    model = load(KEPT / "format-2" / name)
    model.export(tmp_path / "m.onnx")
    same_sheets(model, load(tmp_path / "m.onnx"), KEPT / "format-2" / f"{name}-inputs.csv")


def test_a_mixed_table_predicts_without_torch_and_holds_nothing_private(tiny, tmp_path, cli):
    table = samples.mixed_table(40).assign(clip=samples.tones(40)[0])
    table["note"] += " swordfish"
    model = Classifier(encoder=[tiny("vit"), tiny("bert"), tiny("whisper")], method="ridge")
    table["pitch"] = samples.tones(40)[1]
    model.fit(table.drop(columns=["hue", "kind", "pitch"]), table[["hue", "kind", "pitch"]]).save(tmp_path / "model")
    assert {"bert", "whisper"} <= set(model.report_["encoders"]) and cli("export", tmp_path / "model")[0] == 0
    written = (tmp_path / "model.onnx").read_bytes()
    assert not any(each.encode() in written for each in ("swordfish", str(tmp_path.parent), sys.prefix, "network.py"))

    table["photo"][0].save(tmp_path / "a.png")
    samples.write_clip(tmp_path / "short.wav", samples.tone(200))
    samples.write_clip(tmp_path / "long.wav", samples.tone(2000, 31))
    rows = {"photo": ["a.png", "a.png", "gone.png"], "clip": ["short.wav", "long.wav", "short.wav"], "amount": 0.5}
    pd.DataFrame(rows | {"note": ["plum " * 90, "saw", ""]}).to_csv(tmp_path / "new.csv", index=False)
    assert list(same_sheets(model, load(tmp_path / "model.onnx"), tmp_path / "new.csv")["error"] != "") == [0, 0, 1]
    script = "import sys; sys.modules['torch'] = None; from headstart.cli.app import main; main()"
    command = [sys.executable, "-c", script, "predict", tmp_path / "model.onnx", tmp_path / "new.csv"]
    assert len(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()) == 4


def test_texts_without_transfer_export_and_run_in_plain_onnx_runtime(tmp_path):
    model, new = Classifier().fit(*samples.texts()), [*samples.texts(9, 1)[0], "zzz qqq"]
    model.export(tmp_path / "m.onnx", new)
    exported = load(tmp_path / "m.onnx")
    same_sheets(model, exported, new)
    batch = exported.model_.feeds[0].tensors(pd.DataFrame({"input": new}))[0]
    (labels,) = exported.model_.session.run(["labels"], {"features_0": batch["features"]})
    assert list(exported.classes_[labels.argmax(1)]) == list(model.predict(new))


def test_an_export_that_differs_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "TOLERANCE", -1)
    with pytest.raises(UserError, match="does not answer as the model does"):
        Classifier(method="ridge").fit(*samples.blobs(30)).export(tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
    (tmp_path / "m.onnx").write_text("not a graph")
    with pytest.raises(UserError, match="not a headstart model or export"):
        load(tmp_path / "m.onnx")


def test_threads_get_what_one_thread_gets(tiny):
    model = Classifier(encoder=tiny("wide"), method="ridge").fit(*samples.texts())
    batches = [samples.texts(1 + seed, seed)[0] for seed in range(12)]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(model.predict_proba, batches))
    for batch, found in zip(batches, together, strict=True):
        np.testing.assert_array_equal(found, model.predict_proba(batch))


def test_the_manuals_service(tmp_path):
    Classifier().fit(*samples.texts()).export(tmp_path / "m.onnx")
    manual, names = (Path(__file__).parent.parent / "docs/deploy.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    with names["server"](tmp_path / "m.onnx", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for kind, status, key in (("text/plain", 200, "label"), ("image/png", 400, "error")):
            connection = HTTPConnection(*server.server_address)
            connection.request("POST", "/", b"a ripe plum", {"Content-Type": kind})
            answer = connection.getresponse()
            assert answer.status == status and json.load(answer)[key]
        server.shutdown()
