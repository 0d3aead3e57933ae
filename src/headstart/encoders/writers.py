"""Networks with a decoder, which write their answer one token after another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from headstart.encoders import machine
from headstart.encoders.backbones import Transformer, stack_of, whisper_states
from headstart.encoders.frontends import Batch, Window, padded
from headstart.encoders.network import Network
from headstart.parts import part

ROWS = 64  # written at once
LONGEST_LOOP = 12  # tokens


@part("encoder-decoder")
class EncoderDecoder(Transformer):
    """Its blocks are the encoder's and then the decoder's. Its output is the scores of each next token."""

    def blocks(self) -> list[nn.Module]:
        return [
            block for half in (self.model.get_encoder(), self.model.get_decoder()) for block in stack_of(half) or []
        ]

    def cut(self, depth: int) -> None:
        """It needs every block."""

    def encode(self, source: torch.Tensor, source_mask: torch.Tensor | None = None) -> torch.Tensor:
        if source_mask is None:
            return whisper_states(self.model.get_encoder(), source)
        return self.model.get_encoder()(input_ids=source, attention_mask=source_mask).last_hidden_state

    def decode(self, states: torch.Tensor, mask: torch.Tensor | None, written: torch.Tensor, **memory: Any) -> Any:
        from transformers.modeling_outputs import BaseModelOutput

        given = {"encoder_outputs": BaseModelOutput(states), "attention_mask": mask, "decoder_input_ids": written}
        return self.model(**given, **memory, use_cache=bool(memory))

    def forward(self, **batch: Any) -> Any:
        states = self.encode(batch["source"], batch.get("source_mask"))
        return self.decode(states, batch.get("source_mask"), batch["written"]).logits


def stretched(spectrum: np.ndarray, frames: int) -> np.ndarray:
    """With silence after it."""
    return np.pad(spectrum, [(0, 0), (0, frames - spectrum.shape[1])], constant_values=spectrum.max() - 2)


def sources(windows: Sequence[Any]) -> Batch:
    """Lists of tokens, or spectra, as one batch."""
    if isinstance(windows[0], list):
        return dict(zip(("source", "source_mask"), padded(list(windows), 0), strict=True))
    return {"source": np.stack([stretched(each, max(one.shape[1] for one in windows)) for each in windows])}


@dataclass
class Answered:
    """For training. An item is an input, which `reader` makes one source of, and the tokens of its answer."""

    reader: Any = field(repr=False)
    chunk: ClassVar[int] = 64
    pads: ClassVar[bool] = True

    def windows(self, item: Any) -> list[Window]:
        return [{"source": self.reader(item[0]), "written": item[1]}]

    def positions(self, window: Window) -> int:
        source = window["source"]
        return len(window["written"]) + (len(source) if isinstance(source, list) else source.shape[1] // 2)

    def collate(self, windows: list[Window]) -> Batch:
        written = padded([each["written"][:-1] for each in windows], 0)[0]
        return sources([each["source"] for each in windows]) | {"written": written}


def _loop(tokens: list[int]) -> int:
    """How many tokens at the end only repeat those before them, once that is plainly a loop."""
    for size in range(1, LONGEST_LOOP + 1):
        times = max(3, -(-8 // size))
        if tokens[-size * times :] == tokens[-size:] * times:
            return size * (times - 1)
    return 0


def write(
    network: Network, windows: Sequence[Any], prompt: list[int], end: int, limits: Sequence[int], bias: np.ndarray
) -> list[tuple[list[int], float]]:
    """Greedily, with `bias` added to the scores: each window's tokens, and their mean probability."""
    backbone: Any = network.backbone
    batch, device = machine.on_device(sources(windows)), machine.device()
    tokens: list[list[int]] = [[] for _ in windows]
    sureness: list[list[float]] = [[] for _ in windows]
    with network.predicting():
        states, mask, memory = backbone.encode(**batch), batch.get("source_mask"), None
        rows, last = list(range(len(windows))), torch.tensor([prompt] * len(windows), device=device)
        added = torch.tensor(bias, device=device)
        while rows:
            step = backbone.decode(states, mask, last, cache=memory)
            best, chosen = (step.logits[:, -1].float() + added).log_softmax(1).max(1)
            going = []
            for at, (row, token, score) in enumerate(zip(rows, chosen.tolist(), best.tolist(), strict=True)):
                sureness[row].append(score)
                tokens[row] += [token] * (token != end)
                if repeated := _loop(tokens[row]):
                    del tokens[row][-repeated:]
                elif token != end and len(tokens[row]) < limits[row]:
                    going.append(at)
            memory, last = step.cache, chosen[going, None]
            if going and len(going) < len(rows):
                memory.batch_select_indices(torch.tensor(going, device=device))
                states, mask = states[going], None if mask is None else mask[going]
            rows = [rows[at] for at in going]
    return [(own, float(np.exp(np.mean(scores)))) for own, scores in zip(tokens, sureness, strict=True)]
