"""Whatever a block or a network returns, to one vector an input."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn


def channel_axis(hidden: torch.Tensor, maker: nn.Module) -> int:
    if hidden.ndim == 3:
        kinds = {type(each) for each in maker.modules()}
        has_tokens = kinds & {nn.Linear, nn.LayerNorm, nn.Embedding} or any(
            "Norm" in each.__name__ and "Batch" not in each.__name__ for each in kinds
        )
        return 2 if has_tokens else 1
    convolves = isinstance(maker, nn.ReLU) or any(isinstance(each, nn.BatchNorm2d) for each in maker.modules())
    last = hidden.ndim == 4 and hidden.shape[1] == hidden.shape[2] != hidden.shape[3]
    return 3 if last and not convolves else 1


def _positions(hidden: torch.Tensor, maker: nn.Module) -> torch.Tensor:
    """As inputs by positions by channels."""
    return hidden[:, None] if hidden.ndim == 2 else hidden.movedim(channel_axis(hidden, maker), -1).flatten(1, -2)


def pool(hidden: Any, mask: torch.Tensor | None, how: str, maker: nn.Module) -> torch.Tensor:
    """The mean, std, max, first or last of the positions that are not padding; or all of them, with zeros there."""
    hidden = _positions((hidden if isinstance(hidden, torch.Tensor) else hidden[0]).float(), maker)
    if how == "all":
        return hidden if mask is None else hidden * mask[..., None]
    if mask is None or mask.shape != hidden.shape[:2]:
        mask = hidden.new_ones(hidden.shape[:2], dtype=torch.long)
    if how in ("mean", "std"):
        shares = (mask / mask.sum(1, keepdim=True))[..., None]
        mean = (hidden * shares).sum(1)
        return mean if how == "mean" else ((hidden - mean[:, None]).square() * shares).sum(1).clamp(min=1e-30).sqrt()
    if how == "max":
        return hidden.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
    return hidden[torch.arange(hidden.shape[0]), mask.sum(1) - 1] if how == "last" else hidden[:, 0].clone()


def pool_output(result: Any, mask: torch.Tensor | None, how: str, maker: nn.Module) -> torch.Tensor:
    """With "own", the vector that the network was trained to give, where it gives one."""
    if isinstance(result, Mapping):
        own = ("image_embeds", "text_embeds", "audio_embeds", "pooler_output") if how == "own" else ()
        result = next(result[name] for name in (*own, "last_hidden_state", *result) if result.get(name) is not None)
    return pool(result, mask, "mean" if how == "own" else how, maker)
