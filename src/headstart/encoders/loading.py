"""A name, a folder or a module, to a `Network`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from torch import nn

from headstart.encoders.backbones import OwnModule, Transformer, load_pretrained, quietly
from headstart.encoders.catalogue import OWN, SMALL, Entry
from headstart.encoders.frontends import Clips, Frontend, Pictures, Texts, Verbatim, Vocabulary
from headstart.encoders.hub import fetch
from headstart.encoders.network import Network
from headstart.encoders.writers import EncoderDecoder
from headstart.errors import UnavailableError, UserError, needs_extra

IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
LONGEST_WINDOW = 256  # tokens
# Families with a text tower in the same space as their other one.
TOWERS = {
    "siglip": {"image": "SiglipVisionModel", "text": "SiglipTextModel"},
    "clip": {"image": "CLIPVisionModelWithProjection", "text": "CLIPTextModelWithProjection"},
    "clap": {"sound": "ClapAudioModelWithProjection", "text": "ClapTextModelWithProjection"},
}
POOLINGS = {"cls": "first", "cls_token": "first", "lasttoken": "last", "max": "max", "max_tokens": "max"}


def _json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def _kinds(folder: Path) -> list[str]:
    """What the model in a folder can take."""
    config, preprocessing = _json(folder / "config.json"), _json(folder / "preprocessor_config.json")
    if config.get("model_type") in TOWERS:
        return list(TOWERS[config["model_type"]])
    if "sampling_rate" in preprocessing:
        return ["sound"]
    return (
        ["image"] if preprocessing or {"pretrained_cfg", "num_channels", "vision_config"} & config.keys() else ["text"]
    )


def _model(folder: Path, kind: str) -> Any:
    import transformers

    config = _json(folder / "config.json")
    if "pretrained_cfg" in config and not find_spec("timm"):
        raise needs_extra("timm models", "timm")
    family = config.get("model_type")
    if family in TOWERS:
        shared = {name: config[name] for name in ["projection_dim"] if name in config and family != "siglip"}
        return load_pretrained(getattr(transformers, TOWERS[family][kind]), folder, use_safetensors=True, **shared)[0]
    model = load_pretrained(transformers.AutoModel, folder, use_safetensors=True, trust_remote_code=False)[0]
    if kind == "image" and hasattr(model, "vision_model"):
        return model.vision_model
    return model.encoder if model.config.is_encoder_decoder or hasattr(model, "decoder") else model


def _pictures(folder: Path, size: int) -> Pictures:
    if timm := _json(folder / "config.json").get("pretrained_cfg"):
        _, height, width = timm["input_size"]
        return Pictures(size or height, size or width, timm["mean"], timm["std"])
    settings = _json(folder / "preprocessor_config.json")
    shape = (settings.get("crop_size") if settings.get("do_center_crop") else settings.get("size")) or 224
    if isinstance(shape, int):
        shape = {"shortest_edge": shape}
    height, width = (size or shape.get(side) or shape["shortest_edge"] for side in ("height", "width"))
    mean, std = settings.get("image_mean") or IMAGENET[0], settings.get("image_std") or IMAGENET[1]
    return Pictures(height, width, mean, std, int(settings.get("resample", 3)))


def read_tokenizer(folder: Path) -> Tokenizer:
    if (folder / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    from transformers import AutoTokenizer

    with quietly():
        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer


def _texts(folder: Path, config: Any, prefix: str) -> Texts:
    tokenizer = read_tokenizer(folder)
    positions = getattr(config, "max_position_embeddings", None) or LONGEST_WINDOW + 2
    if config.model_type == "siglip_text_model":
        pad = _json(folder / "tokenizer_config.json").get("pad_token", "<pad>")
        return Texts(Vocabulary(tokenizer), positions, tokenizer.token_to_id(pad) or 0, prefix, full=True)
    trained = _json(folder / "sentence_bert_config.json").get("max_seq_length") or LONGEST_WINDOW
    # RoBERTa and its kin count positions from 2.
    return Texts(
        Vocabulary(tokenizer),
        min(trained, LONGEST_WINDOW, positions - 2),
        getattr(config, "pad_token_id", None) or 0,
        prefix,
    )


def _clips(folder: Path) -> Clips:
    settings = _json(folder / "preprocessor_config.json")
    settings.setdefault("feature_extractor_type", "Wav2Vec2FeatureExtractor")
    frames = settings.get("max_length")  # of 10 ms, in a spectrogram of fixed size
    seconds = settings.get("chunk_length") or settings.get("max_length_s") or (frames // 10 / 10 if frames else 20)
    return Clips(
        seconds, {name: value for name, value in settings.items() if name not in ("mel_filters", "processor_class")}
    )


def _sentence_layers(folder: Path) -> tuple[str, list[list[Any]]]:
    """The pooling and dense layers that a sentence-transformers folder puts after its network."""
    pooling, dense = "mean", []
    for module in _json(folder / "modules.json"):
        settings = _json(folder / module["path"] / "config.json")
        if module["type"].endswith("Pooling"):
            modes = [
                str(settings.get("pooling_mode")),
                *(name.removeprefix("pooling_mode_") for name, on in settings.items() if on is True),
            ]
            pooling = next((POOLINGS[mode] for mode in modes if mode in POOLINGS), "mean")
        elif module["type"].endswith("Dense"):
            tensors = load_file(folder / module["path"] / "model.safetensors")
            bias = tensors.get("linear.bias", np.zeros(settings["out_features"], np.float32))
            dense.append([tensors["linear.weight"], bias, settings["activation_function"].endswith("Tanh")])
    return pooling, dense


def kinds_of(entry: Entry) -> list[str]:
    """What an encoder can take, its main kind first. A module is taken on trust."""
    if entry.module is not None:
        return ["image", "sound", "text", "table"]
    return [entry.kind] if entry.kind else _kinds(fetch(entry.name, entry.revision)[0])


def has_text_tower(entry: Entry) -> bool:
    downloaded = entry.module is None and entry.network is None
    return downloaded and _json(fetch(entry.name, entry.revision)[0] / "config.json").get("model_type") in TOWERS


def _own(module: nn.Module, kind: str, size: int) -> Network:
    frontends: dict[str, Frontend] = {
        "image": Pictures(size or 224, size or 224, *IMAGENET, raw=True),
        "sound": Clips(30),
    }
    return Network(type(module).__name__, "", OWN, frontends.get(kind, Verbatim()), OwnModule(module))


@contextmanager
def _opening(entry: Entry, kind: str) -> Iterator[tuple[Path, str, str]]:
    """The folder, the name to show and the revision."""
    folder, revision = fetch(entry.name, entry.revision)
    if kind not in _kinds(folder):
        raise UserError(f"{entry.name} is an encoder for {_kinds(folder)[0]}, and the data is {kind}.")
    try:
        yield folder, folder.resolve().name if Path(entry.name).is_dir() else entry.name, revision
    except UserError:
        raise
    except Exception as error:  # transformers, tokenizers and safetensors each have error classes of their own
        raise UnavailableError(f"{entry.name} cannot be loaded: {str(error).strip().splitlines()[0]}") from error


def load_network(entry: Entry, kind: str, size: int = 0) -> Network:
    """`size` overrides the side of the pictures."""
    if entry.network is not None:
        return replace(entry.network, name=entry.name)
    if entry.name in SMALL.values():
        raise UserError(f"{entry.name} is untrained, so it has no features to give. It is for fit.")
    if entry.module is not None:
        return _own(entry.module, kind, size)
    with _opening(entry, kind) as (folder, name, revision):
        model = _model(folder, kind)
        pooling, dense = ("own", []) if kind != "text" or has_text_tower(entry) else _sentence_layers(folder)
        frontend: Frontend
        if kind == "text":
            frontend = _texts(folder, model.config, entry.prefix)
        else:
            frontend = _pictures(folder, size or entry.size) if kind == "image" else _clips(folder)
    network = Network(name, revision, entry.licence, frontend, Transformer(model), pooling, dense, [])
    network.cached = True
    return network


def load_writer(entry: Entry, kind: str) -> Network:
    """With its decoder."""
    import transformers

    cls = transformers.AutoModelForSeq2SeqLM if kind == "text" else transformers.AutoModelForSpeechSeq2Seq
    with _opening(entry, kind) as (folder, name, revision):
        if not _json(folder / "config.json").get("is_encoder_decoder"):
            raise UserError(f"{entry.name} has no decoder, so it cannot write.")
        model = load_pretrained(cls, folder, use_safetensors=True, trust_remote_code=False)[0]
        frontend = _texts(folder, model.config, "") if kind == "text" else _clips(folder)
    return Network(name, revision, entry.licence, frontend, EncoderDecoder(model), "all", precisions=[])
