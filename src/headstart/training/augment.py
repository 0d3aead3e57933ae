"""Light random changes to a batch of pictures or clips, which leave their labels true."""

import torch
from torch import nn

from headstart.encoders.frontends import Batch


def _moved(pixels: torch.Tensor, reach: float) -> torch.Tensor:
    """Each picture shifted by whole pixels, up to the share `reach` of its side."""
    count, _, height, width = pixels.shape
    most = max(1, round(reach * min(height, width)))
    padded = nn.functional.pad(pixels, (most,) * 4, mode="replicate")
    down, across = torch.randint(2 * most + 1, (2, count), device=pixels.device)
    return padded.unfold(2, height, 1).unfold(3, width, 1)[torch.arange(count), :, down, across]


def _some(pixels: torch.Tensor, changed: torch.Tensor, share: float = 0.5) -> torch.Tensor:
    return torch.where(torch.rand(len(pixels), 1, 1, 1, device=pixels.device) < share, changed, pixels)


def _recoloured(pixels: torch.Tensor) -> torch.Tensor:
    """A random convolution for each picture keeps its shapes, and loses colour and texture (Xu et al. 2021)."""
    count, channels, height, width = pixels.shape
    filters = torch.randn(count * channels, channels, 3, 3, device=pixels.device)
    filters[:, :, 1, 1] *= 3
    padded = nn.functional.pad(pixels, (1,) * 4, mode="replicate").reshape(1, -1, height + 2, width + 2)
    mixed = nn.functional.conv2d(padded, filters, groups=count).reshape(pixels.shape).float()
    mixed = (mixed - mixed.mean((2, 3), keepdim=True)) / (mixed.std((1, 2, 3), keepdim=True) + 1e-6)
    level, contrast = torch.randn(count, channels, 1, 1).to(pixels), torch.rand(count, 1, 1, 1).to(pixels)
    return pixels.mean() + pixels.std() * (0.7 * level + (0.2 + contrast) * mixed)


def _masked(values: torch.Tensor, axis: int) -> torch.Tensor:
    """A random stretch of up to an eighth of an axis, set to the mean (Park et al. 2019)."""
    length, shape = values.shape[axis], [len(values)] + [1] * (values.ndim - 1)
    middle, half = (torch.rand(shape, device=values.device) * each for each in (length, length / 16))
    places = torch.arange(length, device=values.device).reshape([-1 if at == axis else 1 for at in range(values.ndim)])
    return torch.where((places - middle).abs() < half, values.mean(), values)


def augmented(batch: Batch, how: str) -> Batch:
    """`light` shifts pictures and masks clips. `flip` also mirrors pictures, and `colour` also recolours them."""
    changed = dict(batch)
    for name, values in batch.items() if how != "none" else ():
        if name == "pixel_values" and values.ndim == 4:
            values = _moved(values, 1 / 16)
            if how != "light":
                values = _some(values, values.flip(3)) if how == "flip" else _some(values, _recoloured(values), 0.7)
        elif name in ("input_features", "input_values"):
            for axis in range(max(1, values.ndim - 2), values.ndim):
                values = _masked(values, axis)
        changed[name] = values
    return changed
