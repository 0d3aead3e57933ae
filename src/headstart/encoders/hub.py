"""A model's name, to a folder on this machine."""

import hashlib
import json
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import HfApi, snapshot_download

from headstart.errors import UnavailableError
from headstart.progress import log

WANTED = ["*.json", "model.safetensors", "model-*.safetensors", "?_Dense/model.safetensors", "*.txt", "*.model"]
UNWANTED = ["onnx/*", "openvino/*", "coreml/*"]
PATIENCE = 5  # seconds to wait for the hub's first answer


def _repository(name: str) -> str:
    """A name without an owner is timm's, if timm knows it."""
    if "/" not in name:
        with suppress(ImportError, RuntimeError):
            import timm

            if timm.is_model(name) and (weights := timm.get_pretrained_cfg(name)) and weights.hf_hub_id:
                return str(weights.hf_hub_id)
    return name


def _is_whole(folder: Path) -> bool:
    """Another program may have downloaded a model's weights alone, without what prepares its input."""
    config = json.loads((folder / "config.json").read_bytes())
    pictures_or_sound = "pretrained_cfg" in config or (folder / "preprocessor_config.json").exists()
    text = any(any(folder.glob(each)) for each in ("tokenizer.json", "vocab.*", "*.model"))
    prepared = (pictures_or_sound and text) if "text_config" in config else (pictures_or_sound or text)
    return prepared and any(folder.glob("model*.safetensors"))


def fetch(name: str, revision: str | None) -> tuple[Path, str]:
    """The folder and its revision. What is already downloaded is used without asking the network."""
    if Path(name).is_dir():
        files = sorted(
            (each.name, each.stat().st_size, each.stat().st_mtime_ns)
            for each in Path(name).rglob("*")
            if each.is_file()
        )
        return Path(name), hashlib.sha256(repr(files).encode()).hexdigest()[:40]
    repository = _repository(name)
    with suppress(OSError, ValueError):
        folder = Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=WANTED, ignore_patterns=UNWANTED, local_files_only=True
            )
        )
        if _is_whole(folder):
            return folder, folder.name
    try:
        files_there = [
            each.rfilename
            for each in HfApi().model_info(repository, revision=revision, timeout=PATIENCE).siblings or []
        ]
        if any(fnmatch(each, "model*.safetensors") for each in files_there):
            log.info("Downloading %s", repository)
            folder = Path(
                snapshot_download(repository, revision=revision, allow_patterns=WANTED, ignore_patterns=UNWANTED)
            )
            return folder, folder.name
    except Exception as error:  # the hub client passes on the errors of whichever HTTP library it uses
        status = getattr(getattr(error, "response", None), "status_code", None)
        why = f"HTTP {status}" if status else type(error).__name__
        raise UnavailableError(f"{name} is not a folder, and cannot be downloaded ({why}).") from error
    raise UnavailableError(f"{name} has no safetensors weights, and pickled ones are never loaded.")
