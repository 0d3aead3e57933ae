"""The content of one picture in the style of another (Gatys, Ecker and Bethge 2016), from coarse to fine."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

from headstart.data.images import read_image
from headstart.encoders import catalogue, machine
from headstart.encoders.loading import load_network
from headstart.encoders.network import Network
from headstart.errors import UnavailableError, UnreadableError, UserError
from headstart.progress import advance, log

STEPS = {4: 30, 2: 30, 1: 22}  # at a quarter of the size, at half, and at all of it
SMALLEST, LARGEST = 32, 2048
BLOCKS = 4
STYLE, SMOOTHNESS = 30.0, 2.0  # the weights of these losses, where that of the content is 1


@dataclass
class Stylized:
    """`before` and `after` are the style losses of the content picture and of the result."""

    picture: Image.Image
    before: float
    after: float


def _pixels(picture: Image.Image, area: float) -> torch.Tensor:
    shape = [max(16, round(side * (area / picture.width / picture.height) ** 0.5)) for side in picture.size]
    resized = np.array(picture.resize((shape[0], shape[1]), Image.Resampling.LANCZOS), np.float32) / 255
    return torch.from_numpy(resized).permute(2, 0, 1)[None].to(machine.device())


def _gram(features: torch.Tensor) -> torch.Tensor:
    return features.T @ features / len(features)


def _apart(ours: torch.Tensor, theirs: torch.Tensor) -> torch.Tensor:
    return (ours - theirs).square().sum() / (theirs.square().sum() + 1e-9)


class _Painting:
    """The losses at one size."""

    def __init__(self, network: Network, content: torch.Tensor, style: torch.Tensor) -> None:
        frontend: Any = network.frontend
        self.network, self.taps = network, [f"block{at + 1}.all" for at in range(min(BLOCKS, network.depth))]
        self.mean, self.std = (content.new_tensor(each)[:, None, None] for each in (frontend.mean, frontend.std))
        with torch.no_grad():
            self.grams, self.content = list(map(_gram, self.features(style))), self.features(content)

    def features(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        scaled = ((pixels - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        return [each[0] for each in self.network.run({"pixel_values": scaled}, self.taps).values()]

    def style_loss(self, features: list[torch.Tensor]) -> torch.Tensor:
        return torch.stack([_apart(_gram(each), gram) for each, gram in zip(features, self.grams, strict=True)]).mean()

    def loss(self, pixels: torch.Tensor, strength: float) -> torch.Tensor:
        features, stray = self.features(pixels), (pixels - pixels.clamp(0, 1)).square().mean()
        rough = pixels.diff(dim=2).square().mean() + pixels.diff(dim=3).square().mean()
        content = _apart(features[-1], self.content[-1])
        return content + STYLE * strength * self.style_loss(features) + SMOOTHNESS * rough + 100 * stray


def _network(encoder: Any) -> Network:
    *others, last = [catalogue.entry_for(encoder)] if encoder else catalogue.FOR_STYLE
    for entry in others:
        try:
            return load_network(entry, "image")
        except UnavailableError as error:
            log.warning("%s paints best, but was skipped: %s", entry.name, error)
    return load_network(last, "image")


def _read(given: Any, side: int) -> Image.Image:
    try:
        return read_image(Path(given) if isinstance(given, str | os.PathLike) else given, side)
    except UnreadableError as error:
        raise UserError(
            f"{given if isinstance(given, str | Path) else 'A picture'} cannot be read: {error}."
        ) from error


def stylize(content: Any, style: Any, *, strength: float = 1.0, size: int = 384, encoder: Any = None) -> Stylized:
    """Each picture is a path, bytes, a PIL image or an array. `size` is the longer side of the result."""
    if not (SMALLEST <= size <= LARGEST and 0 <= strength < np.inf):
        raise UserError(f"The size runs from {SMALLEST} to {LARGEST}, and the strength cannot be negative.")
    content, style, network = _read(content, size), _read(style, size), _network(encoder)
    if not network.depth:
        raise UserError(f"{network.name} has no blocks to take a style from.")
    network.backbone.to(machine.device())
    area, change = size**2 * min(content.size) / max(content.size), torch.zeros(1, 3, 1, 1, device=machine.device())
    work, done = sum(steps / shrink**2 for shrink, steps in STEPS.items()), 0.0
    for shrink, steps in STEPS.items():
        base = _pixels(content, area / shrink**2)
        painting = _Painting(network, base, _pixels(style, area / shrink**2))
        # Only the change is carried up, so the content's own detail comes back at each size.
        pixels = (
            (base + nn.functional.interpolate(change, base.shape[2:], mode="bicubic")).contiguous().requires_grad_()
        )
        optimizer = torch.optim.LBFGS([pixels], max_iter=steps, history_size=20, tolerance_grad=0, tolerance_change=0)

        def closure(pixels: Any = pixels, painting: _Painting = painting, cost: float = shrink**-2) -> torch.Tensor:
            nonlocal done
            advance("the style", min(99, int(100 * (done := done + cost) / work)), 100)
            pixels.grad, loss = None, painting.loss(pixels, strength) * pixels.numel() / 1000
            loss.backward()
            return loss

        optimizer.step(closure)
        change = pixels.detach().nan_to_num().clamp(0, 1) - base
    advance("the style", 100, 100)
    with torch.no_grad():
        before, after = (
            float(painting.style_loss(each)) for each in (painting.content, painting.features(base + change))
        )
    result = ((base + change)[0].permute(1, 2, 0) * 255).round().byte().cpu().numpy()
    return Stylized(Image.fromarray(result), before, after)
