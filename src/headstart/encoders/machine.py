"""Where encoders run, in which precisions, and how fast."""

import json
import os
import platform
import time
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from platformdirs import user_cache_path

from headstart import ranks
from headstart.encoders import integers
from headstart.errors import UserError, unknown

PRECISIONS = ("float32", "bfloat16", "int8")
WORTHWHILE = 1.1  # the gain in speed for which a coarser precision is tried first


def device() -> torch.device:
    if name := os.environ.get("HEADSTART_DEVICE"):
        return torch.device(name)
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def on_device(batch: dict[str, Any]) -> dict[str, Any]:
    return {
        name: torch.from_numpy(each).to(device()) if isinstance(each, np.ndarray) else each
        for name, each in batch.items()
    }


def has_int8() -> bool:
    return device().type == "cpu" and torch.backends.mkldnn.is_available() and "avx2" in _capabilities()


@cache
def _capabilities() -> set[str]:
    return {name for name, present in torch.cpu.get_capabilities().items() if present}


def forced() -> str:
    """The precision that the user insists on, if any."""
    name = os.environ.get("HEADSTART_PRECISION", "")
    if name and name not in PRECISIONS:
        raise unknown("HEADSTART_PRECISION", name, PRECISIONS)
    if name == "int8" and not has_int8():
        raise UserError("HEADSTART_PRECISION=int8 needs an x86 processor with AVX2, and no GPU.")
    return name


def halves() -> bool:
    """Whether the hardware multiplies in bfloat16. Elsewhere that is emulated, and slower than float32."""
    if name := forced():
        return name == "bfloat16"
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device().type == "cpu" and bool({"avx512_bf16", "amx_bf16"} & _capabilities())


def reduced() -> list[str]:
    """The reduced precisions that are faster here than float32, the fastest first."""
    halved = ["bfloat16"] * halves()
    return ["int8"] * (has_int8() and speed("int8") > WORTHWHILE * speed()) + halved


def _measure(precision: str) -> float:
    kind = torch.bfloat16 if precision == "bfloat16" else torch.float32
    weights = torch.ones(1536, 768, device=device(), dtype=kind)
    linear = partial(torch.nn.functional.linear, weight=weights)
    product = integers.Product(weights, None, integers.Rounder()) if precision == "int8" else linear
    best = float("inf")
    for _ in range(4):
        rows, start = weights.clone(), time.perf_counter()
        product(rows)[0, 0].item()
        best = min(best, time.perf_counter() - start)
    return 2 * 1536 * 1536 * 768 / best / 1e9


@cache
def _stored_speed(precision: str) -> float:
    name = f"{platform.node()} {device()} {precision} {torch.get_num_threads()} threads"
    path = user_cache_path("headstart") / "speed.json"
    known: dict[str, float] = {}
    with suppress(OSError, ValueError):
        known = json.loads(path.read_text())
    if (now := round(_measure(precision), 1)) > 1.4 * known.get(name, 0):
        known[name] = now
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(known))
    return known[name]


def speed(precision: str = "") -> float:
    """GFLOP/s of matrix products, by default in training's precision. It is stored, so that plans do not change.

    Only a far higher reading replaces it: the stored one was then taken while the machine was busy.
    """
    return ranks.agreed(_stored_speed(precision or ("bfloat16" if halves() else "float32")))
