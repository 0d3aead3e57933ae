"""The one training loop. What is learnt, from which rows and under which limits is all given to it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState, is_initialized
from torch import nn

from headstart.encoders import machine
from headstart.errors import DivergedError
from headstart.progress import advance
from headstart.training.checkpoint import Checkpoint
from headstart.training.stopping import EarlyStopping

WARM_UP = 0.1
FIRST_STEPS = 10  # Adam's first steps are as long as they can be, so a short run must take them gently too


@dataclass
class Group:
    """Weights that share a learning rate. They start to move once the share `start` of the run is over.

    `shrink` is called with the current rate after each step.
    """

    weights: list[nn.Parameter]
    rate: float
    start: float = 0.0
    shrink: Callable[[float], None] | None = None

    def rate_at(self, progress: float) -> float:
        own = (progress - self.start) / (1 - self.start)
        return self.rate * max(0.0, min(own / WARM_UP, (1 - own) / (1 - WARM_UP)))


@dataclass
class Run:
    """`objective(rows, progress)` gives the loss of a batch, and `batches(epoch)` that epoch's batches of rows.

    `held_loss` feeds `stopping`. The run ends early, with the weights it has, once `out_of_time()` is true.
    """

    objective: nn.Module
    groups: Sequence[Group]
    batches: Callable[[int], Sequence[np.ndarray]]
    epochs: int
    seed: int = 0
    label: str = "training"
    stopping: EarlyStopping | None = None
    held_loss: Callable[[], float] | None = None
    checkpoint: Checkpoint | None = None
    out_of_time: Callable[[], bool] = bool
    losses: list[float] = field(default_factory=list, init=False)


@contextmanager
def seeded(*seed: int) -> Iterator[None]:
    """Draw from these numbers, and leave the caller's random state as it was."""
    device = machine.device()
    with torch.random.fork_rng(
        [] if device.type == "cpu" else [device], device_type=device.type.replace("cpu", "cuda")
    ):
        torch.manual_seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))
        yield


@contextmanager
def _accelerator() -> Iterator[Accelerator]:
    """Accelerate's settings are global. Ours must not outlive the run, or the user could not choose their own."""
    theirs = is_initialized()
    try:
        yield Accelerator(device_placement=False)
    finally:
        if not theirs:
            AcceleratorState._reset_state(reset_partial_state=True)


def train(run: Run) -> None:
    """AdamW, with rates that rise and then fall to nothing. Each epoch has its own seed, so a resumed run is exact."""
    device = machine.device()
    weights = [each for group in run.groups for each in group.weights]
    optimizer = torch.optim.AdamW([{"params": each.weights} for each in run.groups], weight_decay=0, fused=True)
    first = run.checkpoint.restore(run.objective, optimizer, run.stopping) if run.checkpoint else 0
    with _accelerator() as accelerator, torch.enable_grad():
        objective = accelerator.prepare(run.objective)
        for epoch in range(first, run.epochs):
            batches, total = run.batches(epoch), 0.0
            with seeded(run.seed, epoch):
                for step, rows in enumerate(batches):
                    if run.out_of_time():
                        break
                    progress = (epoch + (step + 0.5) / len(batches)) / run.epochs
                    advance(run.label, int(100 * progress), 100)
                    with torch.autocast(device.type, torch.bfloat16, enabled=machine.precision() == "bfloat16"):
                        loss = objective(rows, progress)
                    accelerator.backward(loss)
                    total += loss.item()
                    if not math.isfinite(total + accelerator.clip_grad_norm_(weights, 1.0).item()):
                        raise DivergedError(f"its loss stopped being finite in epoch {epoch + 1}")
                    for group, own in zip(run.groups, optimizer.param_groups, strict=True):
                        own["lr"] = group.rate_at(progress) * min(1, (epoch * len(batches) + step + 1) / FIRST_STEPS)
                    optimizer.step()
                    optimizer.zero_grad()
                    for group, own in zip(run.groups, optimizer.param_groups, strict=True):
                        if group.shrink:
                            group.shrink(own["lr"])
            if run.out_of_time():
                break
            run.losses.append(total / len(batches))
            over = bool(run.stopping and run.held_loss and run.stopping(run.held_loss())) or epoch + 1 == run.epochs
            if run.checkpoint:
                run.checkpoint.save(
                    run.epochs if over else epoch + 1, run.objective, None if over else optimizer, run.stopping
                )
            if over:
                break
    if run.stopping:
        run.stopping.restore()
    advance(run.label, 100, 100)
