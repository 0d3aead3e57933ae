"""Stock float32 embeddings and LogisticRegressionCV."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from job import ENCODERS, finish, given
from sklearn.linear_model import LogisticRegressionCV


def samples(path: str) -> np.ndarray:
    import av

    resampler = av.AudioResampler("fltp", "mono", 16_000)
    with av.open(path) as container:
        frames = [*container.decode(audio=0), None]
    return np.concatenate([each.to_ndarray()[0] for frame in frames for each in resampler.resample(frame)])


def embedder(kind: str) -> Callable[[list[str]], Any]:
    if kind == "text":
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(ENCODERS[kind]).encode
    from PIL import Image
    from transformers import AutoFeatureExtractor, AutoImageProcessor, AutoModel

    model = AutoModel.from_pretrained(ENCODERS[kind])
    prepare = (AutoImageProcessor if kind == "image" else AutoFeatureExtractor).from_pretrained(ENCODERS[kind])

    @torch.inference_mode()
    def batch(paths: list[str]) -> torch.Tensor:
        if kind == "image":
            pixels = prepare([Image.open(each).convert("RGB") for each in paths], return_tensors="pt")
            return model.get_image_features(**pixels).pooler_output
        spectra = prepare([samples(each) for each in paths], sampling_rate=16_000, return_tensors="pt")
        return model.encoder(spectra.input_features).last_hidden_state.mean(1)

    return lambda paths: torch.cat([batch(paths[at : at + 16]) for at in range(0, len(paths), 16)]).numpy()


if __name__ == "__main__":
    train, test, kind = given()
    embed = embedder(kind)
    classifier = LogisticRegressionCV(max_iter=1000).fit(embed(list(train["input"])), list(train["label"]))
    finish(time.time(), classifier.predict(embed(list(test["input"]))), test, ENCODERS[kind])
