"""A network, from its frontend's tensors to a vector an input at each tap, as ONNX."""

import logging
import warnings
from typing import Any

import numpy as np
import torch
from onnx import ModelProto
from torch import nn

from headstart.encoders import machine
from headstart.encoders.frontends import Clips, Texts
from headstart.encoders.network import Network
from headstart.errors import UserError
from headstart.export.running import SHARES
from headstart.export.tracing import OPSET


class _Pooled(nn.Module):
    def __init__(self, network: Network, taps: list[str], names: list[str]) -> None:
        super().__init__()
        self.backbone, self.network, self.taps, self.names = network.backbone, network, taps, names

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        batch = dict(zip(self.names, tensors, strict=True))
        shares = batch.pop(SHARES, None)
        found = self.network.run(batch, self.taps)
        if shares is None:
            return tuple(found[tap] for tap in self.taps)
        others = (shares == 0)[..., None]
        return tuple(
            found[tap][None].masked_fill(others, -torch.inf).amax(1) if tap.endswith(".max") else shares @ found[tap]
            for tap in self.taps
        )


def shapes_of(frontend: Any, batch: dict[str, np.ndarray]) -> dict[str, list[Any]]:
    """With a name for each size that varies."""
    shapes: dict[str, list[Any]] = {name: ["rows", *each.shape[1:]] for name, each in batch.items()}
    for name, shape in shapes.items() if SHARES in batch else ():
        if name == SHARES:
            shape[1] = "windows"
            continue
        shape[0] = "windows"
        if isinstance(frontend, Texts) and not frontend.full:
            shape[1] = "tokens"
        elif isinstance(frontend, Clips):
            short, long = (frontend.window(np.ones(frontend.rate * n // 2, np.float32))[name].shape for n in (1, 2))
            shape[1:] = [a if a == b else "frames" for a, b in zip(short, long, strict=True)]
    return shapes


def as_onnx(network: Network, taps: list[str], batch: dict[str, np.ndarray]) -> ModelProto:
    shapes = shapes_of(network.frontend, batch).values()
    varying = [{at: torch.export.Dim.DYNAMIC for at, size in enumerate(e) if isinstance(size, str)} for e in shapes]
    module, given = _Pooled(network, taps, list(batch)).eval(), tuple(machine.on_device(batch).values())
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.export.export(module.to(machine.device()), given, dynamic_shapes=(tuple(varying),))
            converted = torch.onnx.export(program, opset_version=OPSET, verbose=False)
    except (RuntimeError, ValueError) as error:
        raise UserError(f"{network.name} cannot be written as ONNX: {str(error).strip().splitlines()[0]}") from error
    finally:
        logger.setLevel(level)
    assert converted
    return converted.model_proto
