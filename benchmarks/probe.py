"""The rival: stock float32 embeddings and LogisticRegressionCV. Usage: probe.py TRAIN TEST.

It prints the clock time at which it was fitted, and its test accuracy.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegressionCV


def read(path: Path) -> tuple[list[Any], list[str]]:
    if path.is_file():
        table = pd.read_csv(path)
        return list(table["text"]), list(table["label"])
    files = sorted(path.glob("*/*"))
    return files, [each.parent.name for each in files]


def samples(path: Path) -> np.ndarray:
    import av

    resampler = av.AudioResampler("fltp", "mono", 16_000)
    with av.open(path) as container:
        frames = [*container.decode(audio=0), None]
    return np.concatenate([each.to_ndarray()[0] for frame in frames for each in resampler.resample(frame)])


def embedder(first: Any) -> Callable[[list[Any]], Any]:
    if isinstance(first, str):
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer("sentence-transformers/all-mpnet-base-v2").encode
    from PIL import Image
    from transformers import AutoFeatureExtractor, AutoImageProcessor, AutoModel

    is_picture = first.suffix.lower() in Image.registered_extensions()
    name = "google/siglip2-base-patch16-224" if is_picture else "openai/whisper-base"
    model = AutoModel.from_pretrained(name)
    prepare = (AutoImageProcessor if is_picture else AutoFeatureExtractor).from_pretrained(name)

    @torch.inference_mode()
    def batch(paths: list[Path]) -> torch.Tensor:
        if is_picture:
            pixels = prepare([Image.open(each).convert("RGB") for each in paths], return_tensors="pt")
            return model.get_image_features(**pixels).pooler_output
        spectra = prepare([samples(each) for each in paths], sampling_rate=16_000, return_tensors="pt")
        return model.encoder(spectra.input_features).last_hidden_state.mean(1)

    return lambda paths: torch.cat([batch(paths[at : at + 16]) for at in range(0, len(paths), 16)]).numpy()


if __name__ == "__main__":
    (inputs, labels), (new, truth) = (read(Path(each)) for each in sys.argv[1:])
    embed = embedder(inputs[0])
    classifier = LogisticRegressionCV(max_iter=1000).fit(embed(inputs), labels)
    fitted = time.time()
    print(json.dumps({"fitted": fitted, "accuracy": float(np.mean(classifier.predict(embed(new)) == np.array(truth)))}))
