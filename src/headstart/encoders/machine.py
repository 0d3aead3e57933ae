"""Where encoders run, in which precision, and how fast."""

import json
import os
import platform
import time
from contextlib import suppress
from functools import cache

import torch
from platformdirs import user_cache_path

from headstart.errors import unknown

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def device() -> torch.device:
    if name := os.environ.get("HEADSTART_DEVICE"):
        return torch.device(name)
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def precision() -> str:
    """bfloat16 where the hardware multiplies in it. Elsewhere it is emulated, and slower than float32."""
    if name := os.environ.get("HEADSTART_PRECISION"):
        if name not in PRECISIONS:
            raise unknown("HEADSTART_PRECISION", name, PRECISIONS)
        return name
    if device().type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    has = torch.cpu.get_capabilities()
    return "bfloat16" if device().type == "cpu" and (has.get("avx512_bf16") or has.get("amx_bf16")) else "float32"


def _measure() -> float:
    rows, weights = (torch.ones(size, 768, device=device(), dtype=PRECISIONS[precision()]) for size in (1536, 1536))
    best = float("inf")
    for _ in range(4):
        start = time.perf_counter()
        (rows @ weights.T)[0, 0].item()
        best = min(best, time.perf_counter() - start)
    return 2 * 1536 * 1536 * 768 / best / 1e9


@cache
def speed() -> float:
    """GFLOP/s of matrix products. It is stored, so that plans do not change from run to run.

    Only a far higher reading replaces it: the stored one was then taken while the machine was busy.
    """
    name = f"{platform.node()} {device()} {precision()} {torch.get_num_threads()} threads"
    path = user_cache_path("headstart") / "speed.json"
    known: dict[str, float] = {}
    with suppress(OSError, ValueError):
        known = json.loads(path.read_text())
    if (now := round(_measure(), 1)) > 1.4 * known.get(name, 0):
        known[name] = now
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(known))
    return known[name]
