"""The classifier that an image encoder was pretrained with, and the names of its classes."""

import json

import numpy as np
from safetensors import safe_open

from headstart.encoders.catalogue import Entry
from headstart.encoders.hub import fetch

LAYERS = ("classifier.1", "classifier", "fc", "head.fc", "head")


def pretrained_head(entry: Entry) -> tuple[np.ndarray, np.ndarray, list[str]] | None:
    """Its weights (features by classes), its bias and the names; None if the encoder has none."""
    if entry.module is not None or entry.network is not None:
        return None
    folder = fetch(entry.name, entry.revision)[0]
    config = json.loads((folder / "config.json").read_bytes())
    names = [name for _, name in sorted(config.get("id2label", {}).items(), key=lambda each: int(each[0]))]
    if "pretrained_cfg" in config:
        from timm.data import ImageNetInfo, infer_imagenet_subset

        subset = infer_imagenet_subset(config)
        names = config.get("label_names") or (ImageNetInfo(subset).label_descriptions(True) if subset else [])
    if not names or not (folder / "model.safetensors").is_file():
        return None
    with safe_open(folder / "model.safetensors", "pt") as file:
        layer = next((each for each in LAYERS if f"{each}.bias" in set(file.keys())), None)
        if layer is None:
            return None
        weights, bias = (file.get_tensor(f"{layer}.{each}").float().numpy() for each in ("weight", "bias"))
    return (weights.T, bias, list(names)) if len(bias) == len(names) else None
