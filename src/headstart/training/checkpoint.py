"""A run's state on disk, from which the same command goes on after a kill."""

import os
import time
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from headstart import ranks
from headstart.encoders.cache import cache_bytes, cache_folder
from headstart.progress import log
from headstart.training.stopping import EarlyStopping, Weights, moving, put_back

EVERY = 10.0  # seconds of work that are worth a file
KEPT_DAYS = 7


def _under(prefix: str, tensors: Weights) -> Weights:
    return {name.removeprefix(prefix): each for name, each in tensors.items() if name.startswith(prefix)}


class Checkpoint:
    """`key` stands for the data, the starting weights and the settings. Like the cache, it only saves time."""

    def __init__(self, key: str) -> None:
        self.path = cache_folder() / "checkpoints" / f"{key}.safetensors"
        self._last = time.monotonic()

    def save(
        self, epoch: int, model: nn.Module, optimizer: torch.optim.Optimizer | None, stopping: EarlyStopping | None
    ) -> None:
        """Without an optimizer the run is over, and the file replaces any that was saved on the way."""
        if ranks.own() or not cache_bytes():
            return
        if time.monotonic() - self._last < EVERY and (optimizer or not self.path.exists()):
            return
        tensors = {"epoch": torch.tensor(epoch)} | {f"model/{name}": each for name, each in moving(model).items()}
        for at, state in optimizer.state_dict()["state"].items() if optimizer else ():
            tensors |= {f"adam/{at}/{name}": each for name, each in state.items()}
        if stopping:
            tensors |= {f"best/{name}": each for name, each in stopping.best.items()}
            tensors["losses"] = torch.tensor(stopping.losses, dtype=torch.float64)
        draft = self.path.with_suffix(f".{os.getpid()}")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            save_file({name: each.contiguous() for name, each in tensors.items()}, draft)
            draft.replace(self.path)
        except (OSError, SafetensorError) as error:
            log.warning("Going on without a checkpoint: %s", error)
            _remove(draft)
        self._last = time.monotonic()

    def restore(self, model: nn.Module, optimizer: torch.optim.Optimizer, stopping: EarlyStopping | None) -> int:
        """The number of epochs that are done."""
        tensors: Weights = {}
        with suppress(OSError, SafetensorError):
            tensors = load_file(self.path)
        if not (tensors := ranks.agreed(tensors)):
            return 0
        put_back(model, _under("model/", tensors))
        places = {int(name.partition("/")[0]) for name in _under("adam/", tensors)}
        state = {at: _under(f"adam/{at}/", tensors) for at in places}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        if stopping:
            stopping.best, stopping.losses = _under("best/", tensors), tensors["losses"].tolist()
        log.info("Resuming after epoch %d", tensors["epoch"])
        return int(tensors["epoch"])

    def discard(self) -> None:
        """Also those that other runs left behind long ago."""
        _remove(self.path)
        with suppress(OSError):
            for each in self.path.parent.iterdir():
                if time.time() - each.stat().st_mtime > KEPT_DAYS * 86_400:
                    _remove(each)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
