"""Losses with an answer for each position: a word's tag, a frame's letter, or a decoder's next token."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from headstart.encoders.frontends import padded
from headstart.heads.linear import Linear
from headstart.training.lesson import tensor
from headstart.training.student import Student

SAMPLE = 32  # rows that set the scale of the features
IGNORED = -100


class Learner(nn.Module):
    """Only its `head` is its own. `ship(network, tap, head)` makes what predicts."""

    blind = 1.0

    def __init__(self, student: Student, truth: Any, ship: Callable[..., Any]) -> None:
        super().__init__()
        self.states, self.truth, self.ship = student.states, truth, ship
        self.head: Any = nn.Identity()

    def reader(self, network: Any, tap: str) -> Any:
        return self.ship(network, tap, self.head.linear() if isinstance(self.head, Scaled) else None)


class Scaled(nn.Module):
    """A linear head on standardised features, which starts as `start`."""

    def __init__(self, sample: torch.Tensor, start: Linear) -> None:
        super().__init__()
        spread = sample.std(0).nan_to_num()
        self.mean, self.scale = sample.mean(0), spread + 0.1 * spread.median() + 1e-6
        self.weight = nn.Parameter(tensor(start.weights) * self.scale[:, None])
        self.bias = nn.Parameter(tensor(start.bias) + self.mean @ tensor(start.weights))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return (((states - self.mean) / self.scale) @ self.weight).float() + self.bias

    def linear(self) -> Linear:
        weights = self.weight / self.scale[:, None]
        return Linear(*(each.detach().cpu().numpy() for each in (weights, self.bias - self.mean @ weights)))


def _blank_head(sample: torch.Tensor, counts: np.ndarray) -> Scaled:
    return Scaled(sample, Linear(np.zeros((sample.shape[1], len(counts))), np.log((counts + 1) / (counts + 1).sum())))


class WordTags(Learner):
    """`truth` has each row's tags, by number. `means` takes a row's positions to its words."""

    def __init__(
        self, student: Student, truth: dict[int, list[int]], tags: int, means: Callable[..., np.ndarray], ship: Any
    ) -> None:
        super().__init__(student, truth, ship)
        counts, self.means = np.bincount(np.concatenate(list(truth.values())), minlength=tags), means
        with student.evaluating():
            self.head = _blank_head(self._words(list(truth)[:: 1 + len(truth) // SAMPLE]), counts)
        self.blind = max(0.01, -float(counts @ self.head.bias.detach().cpu().numpy() / counts.sum()))

    def _words(self, rows: Sequence[int]) -> torch.Tensor:
        states = self.states([(row, 0) for row in rows])
        return torch.cat([tensor(self.means(row, len(own))) @ own for row, own in zip(rows, states, strict=True)])

    def forward(self, rows: np.ndarray) -> torch.Tensor:
        scores = self.head(self._words(rows.tolist()))
        tags = torch.tensor([tag for row in rows.tolist() for tag in self.truth[row]], device=scores.device)
        return nn.functional.cross_entropy(scores, tags)


class FrameLetters(Learner):
    """Connectionist temporal classification (Graves et al. 2006). Letter 0 is the blank."""

    def __init__(
        self, student: Student, truth: dict[int, list[int]], letters: int, start: Linear | None, ship: Any
    ) -> None:
        super().__init__(student, truth, ship)
        self.windows, counts = student.windows, np.bincount(np.concatenate(list(truth.values())), minlength=letters)
        with student.evaluating():
            sample = torch.cat([self._frames(row) for row in list(truth)[:: 1 + 4 * len(truth) // SAMPLE]])
        counts[0] = 2 * counts.sum()
        self.head = Scaled(sample, start) if start else _blank_head(sample, counts)

    def _frames(self, row: int) -> torch.Tensor:
        return torch.cat([self.states([(row, at)])[0] for at in range(len(self.windows(row)))])

    def forward(self, rows: np.ndarray) -> torch.Tensor:
        frames, truth = [self._frames(row) for row in rows.tolist()], [self.truth[row] for row in rows.tolist()]
        scores = self.head(nn.utils.rnn.pad_sequence(frames)).log_softmax(2)
        letters = torch.tensor(np.concatenate(truth), device=scores.device)
        heard, said = (torch.tensor(list(map(len, each))) for each in (frames, truth))
        return nn.functional.ctc_loss(scores, letters, heard, said, zero_infinity=True)


class NextTokens(Learner):
    """The first `prompt` tokens of each answer are given, and not learnt."""

    def __init__(self, student: Student, prompt: int, ship: Any) -> None:
        super().__init__(student, None, ship)
        self.items, self.prompt = student.items, prompt

    def forward(self, rows: np.ndarray) -> torch.Tensor:
        scores = self.states([(row, 0) for row in rows.tolist()])
        tokens = padded([self.items[row][1][1:] for row in rows.tolist()], IGNORED)[0]
        tokens[:, : self.prompt - 1] = IGNORED
        return nn.functional.cross_entropy(scores.flatten(0, 1), torch.from_numpy(tokens).flatten().to(scores.device))
