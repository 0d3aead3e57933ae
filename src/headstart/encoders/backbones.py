"""The networks inside encoders: a transformers or timm model, or the user's own module."""

import copy
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from headstart.errors import UserError
from headstart.parts import part

# Settings with which a saved folder could name code, a download or a file to load.
_RISKY = re.compile("^_|^backbone|_implementation|quantization_config|auto_map|transformers_weights|model_args")


@contextmanager
def quietly() -> Iterator[None]:
    """Run transformers without its load reports and bars, and without drawing on the caller's random state."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def standing_in(module: nn.Module, forward: Callable[..., Any]) -> Iterator[None]:
    module.forward = forward
    try:
        yield
    finally:
        del module.forward


def stack_of(module: nn.Module) -> nn.ModuleList | None:
    """The list of blocks: the one that holds the most weights."""
    lists = [each for each in module.modules() if isinstance(each, nn.ModuleList)]
    return max(lists, key=lambda each: sum(weight.numel() for weight in each.parameters()), default=None)


def is_chain(backbone: "Transformer | OwnModule") -> bool:
    """Whether each block takes what the one before it gave, with nothing between them."""
    return hasattr(backbone, "model") and backbone.blocks() == list(stack_of(backbone.model) or [None])


def load_pretrained(cls: Any, folder: Path | None, **options: Any) -> tuple[Any, list[str]]:
    """The model in float32, and the weights that its files lack. A pooler that was never trained is removed."""
    with quietly():
        model, report = cls.from_pretrained(folder, dtype=torch.float32, output_loading_info=True, **options)
    missing = list(report["missing_keys"])
    if any(name.startswith("pooler.") for name in missing):
        model.pooler = None
    return model, [name for name in missing if not name.startswith("pooler.")]


def whisper_states(encoder: Any, spectrum: torch.Tensor) -> torch.Tensor:
    """Whisper's encoder on the clip's true length. Its own `forward` insists on 30 seconds."""
    gelu = nn.functional.gelu
    hidden = gelu(encoder.conv2(gelu(encoder.conv1(spectrum)))).transpose(1, 2)
    hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
    for layer in encoder.layers:
        hidden = layer(hidden, None)
    return encoder.layer_norm(hidden)


@part("transformer")
class Transformer(nn.Module):
    """Saved in the transformers layout, which that library keeps readable as it renames its own modules."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model.eval().requires_grad_(False)

    def blocks(self) -> list[nn.Module]:
        if timm_model := getattr(self.model, "timm_model", None):
            stages = getattr(timm_model, "feature_info", [])
            return [
                timm_model.get_submodule(each["module"]) for each in getattr(stages, "info", stages) if each["module"]
            ]
        stack = stack_of(self.model)
        return list(stack) if stack is not None and "albert" not in self.model.config.model_type else []

    def cut(self, depth: int) -> None:
        """Drop the blocks past `depth`, where the configuration can say so. Otherwise they are only never run."""
        stack, config = stack_of(self.model), self.model.config
        plain = not any(hasattr(config, each) for each in ("depths", "layer_types", "pretrained_cfg"))
        if stack is not None and plain and getattr(config, "num_hidden_layers", None) == len(stack):
            del stack[depth:]
            config.num_hidden_layers = depth
            if hasattr(config, "stage_names"):
                config.stage_names = config.stage_names[: depth + 1]
                config.set_output_features_output_indices(None, None)

    def forward(self, **batch: Any) -> Any:
        if self.model.config.model_type == "whisper":
            return {"last_hidden_state": whisper_states(self.model, batch["input_features"])}
        if "pixel_values" in batch and self.model.config.model_type.startswith(("siglip_", "clip_", "vit", "deit")):
            batch["interpolate_pos_encoding"] = batch["pixel_values"].shape[-1] != self.model.config.image_size
        return self.model(**batch)

    def write(self, folder: Path) -> None:
        with quietly():
            self.model.save_pretrained(folder, max_shard_size="1000GB")
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        config.pop("_name_or_path", None)
        config["headstart_class"] = [type(self.model).__module__.split(".")[2], type(self.model).__name__]
        (folder / "config.json").write_text(json.dumps(config, indent=1), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Transformer":
        def harmless(settings: dict[str, Any]) -> dict[str, Any]:
            return {setting: value for setting, value in settings.items() if not _RISKY.search(setting)}

        config = json.loads((folder / "config.json").read_text(encoding="utf-8"), object_hook=harmless)
        family, name = config.pop("headstart_class")
        if not (family + name).isidentifier() or not re.fullmatch(r"[\w.]*", config.get("architecture", "")):
            raise ValueError("it names a network that is not a library's")
        kind = getattr(import_module(f"transformers.models.{family}.modeling_{family}"), name)
        weights = load_file(folder / "model.safetensors")
        model, missing = load_pretrained(kind, None, config=kind.config_class.from_dict(config), state_dict=weights)
        if missing:
            raise ValueError(f"{missing[0]} is not among its weights")
        return cls(model)


@part("own-module")
class OwnModule(nn.Module):
    """A copy of the user's module. Only its weights are saved, so `load` needs the module to put them in."""

    def __init__(self, module: nn.Module | None, weights: dict[str, torch.Tensor] | None = None) -> None:
        super().__init__()
        self.model: Any = None if module is None else copy.deepcopy(module).eval().requires_grad_(False)
        self.weights = weights

    def adopt(self, module: nn.Module) -> None:
        self.model = OwnModule(module).model
        try:
            self.model.load_state_dict(self.weights)
        except RuntimeError as error:
            raise UserError(f"This is not the module that the model was trained with. {error}") from error

    def blocks(self) -> list[nn.Module]:
        if not isinstance(self.model, nn.Sequential) or hasattr(self.model, "encode"):
            return [] if hasattr(self.model, "encode") else list(stack_of(self.model) or [])
        # A block of a Sequential ends just before the next layer that has a matrix of weights.
        layers = list(self.model)
        starts = [at for at, layer in enumerate(layers) if any(weight.ndim > 1 for weight in layer.parameters())]
        ends = [layers[at - 1] for at in starts[1:]]
        return [each for each in ends if layers.count(each) == 1]

    def cut(self, depth: int) -> None:
        """The module stays whole, so that its class can take the weights back."""

    def forward(self, **batch: Any) -> Any:
        (given,) = batch.values()
        if isinstance(given, list) and hasattr(self.model, "encode"):
            return torch.as_tensor(self.model.encode(given))
        return self.model(given)

    def write(self, folder: Path) -> None:
        save_file(
            {name: each.cpu().contiguous().clone() for name, each in self.model.state_dict().items()},
            folder / "model.safetensors",
        )

    @classmethod
    def read(cls, folder: Path) -> "OwnModule":
        return cls(None, load_file(folder / "model.safetensors"))
