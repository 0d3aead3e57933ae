"""A copy of an encoder that can learn, with the inputs that it learns from."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm as BatchNorm

from headstart.encoders import machine
from headstart.encoders.backbones import is_chain, standing_in
from headstart.encoders.frontends import Batch, Window
from headstart.encoders.network import Network, like_lengths
from headstart.progress import advance
from headstart.training.augment import augmented
from headstart.training.loop import seeded

MEMORY = 2e9  # bytes, for decoded inputs and as many for activations


class _ReachedError(Exception):
    """Ends a pass at the last frozen block."""


def _bytes(window: Window) -> int:
    return sum(map(_bytes, window.values())) if isinstance(window, dict) else getattr(window, "nbytes", 8 * len(window))


@dataclass
class Kept:
    """Decoded inputs and the output of frozen blocks. Students of the same items and prefix can share it."""

    windows: dict[int, list[Window]] = field(default_factory=dict)
    activations: dict[tuple[int, int], torch.Tensor] = field(default_factory=dict)
    room: dict[str, float] = field(default_factory=lambda: {"windows": MEMORY, "activations": MEMORY})
    wrapped: bool = False  # whether a block gives a tuple


class Student(nn.Module):
    """Calling it with rows gives their features at `tap`. It shares the encoder's weights until they are thawed.

    The first `prefix` blocks run once for each window, and their output is kept while memory allows.
    """

    def __init__(self, network: Network, items: Sequence[Any], tap: str, kept: Kept | None = None) -> None:
        super().__init__()
        shared = {id(each): nn.Parameter(each.data, False) for each in network.backbone.parameters()}
        self.backbone = copy.deepcopy(network.backbone, shared).to(machine.device())
        self.network, self.items, self.tap = replace(network, backbone=self.backbone), items, tap
        self.prefix, self.augment, self.kept = 0, "none", kept or Kept()

    def windows(self, row: int) -> list[Window]:
        windows = self.kept.windows.get(row) or self.network.frontend.windows(self.items[row])
        if row not in self.kept.windows and self.kept.room["windows"] > 0:
            self.kept.windows[row] = windows
            self.kept.room["windows"] -= sum(map(_bytes, windows))
        return windows

    def batch(self, places: Sequence[tuple[int, int]]) -> Batch:
        """Each place is a row and the number of one of its windows."""
        return machine.on_device(self.network.frontend.collate([self.windows(row)[at] for row, at in places]))

    def skip(self, prefix: int) -> None:
        """Keep the output of this many blocks, if the network then gives what it gave before."""
        with torch.no_grad():
            places, self.prefix = [(0, 0), (len(self.items) - 1, 0)][: 1 + self.network.frontend.pads], 0
            whole, self.prefix = self._run(places), prefix * is_chain(self.backbone)
            try:
                same = all(torch.allclose(self._run(places), whole, atol=1e-3, rtol=1e-3) for _ in range(2))
            except (ValueError, IndexError, RuntimeError):  # its blocks hand on more than their activations
                same = False
        self.prefix *= same

    def _prefix_output(self, places: Sequence[tuple[int, int]], batch: Batch) -> torch.Tensor:
        mask = batch.get("attention_mask")
        if all(each in self.kept.activations for each in places):
            kept = [self.kept.activations[each] for each in places]
            return nn.utils.rnn.pad_sequence(kept, batch_first=True).to(machine.device())
        found = []

        def stop(_block: nn.Module, _given: Any, hidden: Any) -> None:
            self.kept.wrapped = not torch.is_tensor(hidden)
            found.append(hidden[0] if self.kept.wrapped else hidden)
            raise _ReachedError

        with self.backbone.blocks()[self.prefix - 1].register_forward_hook(stop), torch.no_grad():
            try:
                self.backbone(**batch)
            except _ReachedError:
                (hidden,) = found
        for at, place in enumerate(places):
            if self.kept.room["activations"] > 0 and place not in self.kept.activations:
                self.kept.activations[place] = hidden[at, : None if mask is None else mask[at].sum()].to(
                    "cpu", copy=True
                )
                self.kept.room["activations"] -= self.kept.activations[place].nbytes
        return hidden

    def _run(self, places: Sequence[tuple[int, int]], augment: str = "none") -> torch.Tensor:
        batch = augmented(self.batch(places), augment)
        with ExitStack() as stack:
            if self.prefix and augment == "none":
                hidden = self._prefix_output(places, batch)
                if batch.keys() == {"input_values"} and batch["input_values"].ndim == 2:
                    batch = {"input_values": batch["input_values"][:, :1600]}  # its convolutions are not needed
                given = partial(lambda output, *_, **__: output, (hidden,) if self.kept.wrapped else hidden)
                for block in self.backbone.blocks()[: self.prefix]:
                    stack.enter_context(standing_in(block, given))
            return self.network.run(batch, [self.tap])[self.tap]

    def states(self, places: Sequence[tuple[int, int]]) -> torch.Tensor:
        """For a tap that keeps every position."""
        return self._run(places, self.augment if torch.is_grad_enabled() else "none")

    def draw_windows(self, rows: np.ndarray) -> list[tuple[int, int]]:
        """A long input is met through one of its windows, drawn anew each time."""
        draws = torch.rand(len(rows)).tolist()
        return [(row, int(draw * len(self.windows(row)))) for row, draw in zip(rows.tolist(), draws, strict=True)]

    def forward(self, rows: np.ndarray, augment: str = "none") -> torch.Tensor:
        frontend, places, alike = self.network.frontend, self.draw_windows(rows), defaultdict(list)
        for at, (row, number) in enumerate(places):
            alike[0 if frontend.pads else frontend.positions(self.windows(row)[number])].append(at)
        features = torch.cat([self._run([places[at] for at in each], augment) for each in alike.values()])
        return features[np.argsort(np.concatenate(list(alike.values())))]

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        training = [each for each in self.modules() if each.training]
        self.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            for each in training:
                each.training = True

    @contextmanager
    def statistics_held(self, momentum: float | None = 0.0) -> Iterator[list[Any]]:
        """Batches are normalised by their own statistics as ever, but leave the running ones as they are."""
        norms = {each: each.momentum for each in self.modules() if isinstance(each, BatchNorm) and each.training}
        for each in norms:
            each.momentum = momentum
        try:
            yield list(norms)
        finally:
            for each, before in norms.items():
                each.momentum = before

    def take_statistics(self, rows: np.ndarray) -> None:
        """The normalisation layers that learn get the statistics of these rows."""
        with self.statistics_held(None) as norms, torch.no_grad(), seeded(0):
            for each in norms if len(rows) > 1 else ():
                each.reset_running_stats()
            for batch in (
                np.array_split(rows[:2048], max(1, len(rows[:2048]) // 128)) if norms and len(rows) > 1 else ()
            ):
                self(batch)

    def features(self, rows: np.ndarray, label: str = "") -> np.ndarray:
        """As the encoder would give them: the mean over each input's windows."""
        frontend, found = self.network.frontend, []
        for first in range(0, len(rows), 256):
            chunk = rows[first : first + 256].tolist()
            queue = [
                (frontend.positions(window), at, number)
                for at, row in enumerate(chunk)
                for number, window in enumerate(self.windows(row))
            ]
            sums: Any = None
            for batch in like_lengths(queue, frontend.pads):
                if label:
                    advance(label, first, len(rows))
                with self.evaluating():
                    vectors = self._run([(chunk[at], number) for _, at, number in batch]).cpu().numpy()
                sizes, owners, _ = np.transpose(batch)
                sums = np.zeros((len(chunk), vectors.shape[1] + 1), np.float32) if sums is None else sums
                np.add.at(sums, owners, sizes[:, None] * np.column_stack([vectors, np.ones(len(vectors))]))
            found.append(sums[:, :-1] / sums[:, -1:])
        if label:
            advance(label, len(rows), len(rows))
        return np.concatenate(found)
