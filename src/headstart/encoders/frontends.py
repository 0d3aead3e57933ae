"""One input to the windows that a network takes, and windows to a batch. Nothing is cut off."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from headstart.data.bands import bands_last, read_bands
from headstart.data.images import read_image
from headstart.data.sounds import read_sound
from headstart.encoders.spectra import EXTRACTORS
from headstart.errors import UnreadableError, UserError
from headstart.parts import part

Window = Any
Batch = dict[str, Any]


def padded(rows: list[list[int]], padding: int, least: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """As one matrix, and a 1 for each place that is not padding."""
    longest = max(least, *map(len, rows))
    mask = np.arange(longest) < np.array([len(each) for each in rows])[:, None]
    return np.array([each + [padding] * (longest - len(each)) for each in rows], np.int64), mask.astype(np.int64)


class Frontend(Protocol):
    chunk: ClassVar[int]  # inputs that are decoded together, and sorted by length
    pads: ClassVar[bool]  # whether windows of unequal length can share a batch

    def windows(self, item: Any) -> list[Window]: ...

    def positions(self, window: Window) -> int:
        """About how many positions the network sees."""

    def collate(self, windows: list[Window]) -> Batch: ...


@part("pictures")
@dataclass
class Pictures:
    """The whole picture, squeezed to the network's size. With `raw`, float arrays are the network's input already.

    With `bands`, a picture's own bands and values are kept, and `mean` and `std` are in their unit.
    """

    height: int
    width: int
    mean: list[float]
    std: list[float]
    resample: int = 3
    raw: bool = False
    bands: bool = field(default=False, repr=False)  # no encoder with bands is cached
    chunk: ClassVar[int] = 16
    pads: ClassVar[bool] = False

    def windows(self, item: Any) -> list[Window]:
        if self.raw and isinstance(item, np.ndarray) and item.dtype.kind == "f":
            return [item.astype(np.float32)]
        if self.bands:
            return [self._banded(item)]
        image = read_image(item, max(self.height, self.width)).resize((self.width, self.height), self.resample)
        pixels = np.asarray(image if len(self.mean) == 3 else image.convert("L"), np.float32).reshape(
            self.height, self.width, -1
        )
        mean, std = np.array([self.mean, self.std], np.float32)
        return [((pixels / 255 - mean) / std).transpose(2, 0, 1)]

    def _banded(self, item: Any) -> np.ndarray:
        bands = bands_last(np.atleast_3d(item)) if isinstance(item, np.ndarray) else read_bands(item)
        if bands is None or bands.shape[2] != len(self.mean):
            raise UnreadableError(f"not a picture with {len(self.mean)} bands")
        scaled = np.nan_to_num(
            ((bands - np.array(self.mean)) / np.array(self.std)).astype(np.float32), posinf=0, neginf=0
        )
        size, layers = (self.width, self.height), scaled.transpose(2, 0, 1)
        return np.array([Image.fromarray(each).resize(size, Image.Resampling.BILINEAR) for each in layers])

    def positions(self, window: Window) -> int:
        return 1 + window.size // 768

    def collate(self, windows: list[Window]) -> Batch:
        return {"pixel_values": np.ascontiguousarray(np.stack(windows))}


@part("tokenizer")
@dataclass
class Vocabulary:
    tokenizer: Tokenizer = field(repr=False)

    def write(self, folder: Path) -> None:
        (folder / "tokenizer.json").write_text(self.tokenizer.to_str(), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Vocabulary":
        return cls(Tokenizer.from_file(str(folder / "tokenizer.json")))


@part("texts")
@dataclass
class Texts:
    """Overlapping windows of `length` tokens. With `full`, each is padded to that length and not masked."""

    vocabulary: Vocabulary
    length: int
    padding: int
    prefix: str = ""
    full: bool = False
    chunk: ClassVar[int] = 1024
    pads: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.vocabulary.tokenizer.no_padding()
        self.vocabulary.tokenizer.no_truncation()

    def windows(self, item: Any) -> list[Window]:
        tokenizer = self.vocabulary.tokenizer
        tokens = tokenizer.encode(self.prefix + item)
        ids, own = tokens.ids, [at for at, special in enumerate(tokens.special_tokens_mask) if not special]
        if len(ids) <= self.length:
            return [ids or [self.padding]]
        start, body, end = ids[: own[0]], ids[own[0] : own[-1] + 1], ids[own[-1] + 1 :]
        room = self.length - len(start) - len(end)
        count = -(-(len(body) - room // 8) // (room - room // 8))
        size = min(room, -(-(len(body) + (count - 1) * (room // 8)) // count))
        return [
            start + body[at : at + size] + end for at in np.linspace(0, len(body) - size, count).round().astype(int)
        ]

    def positions(self, window: Window) -> int:
        return self.length if self.full else len(window)

    def collate(self, windows: list[Window]) -> Batch:
        ids, mask = padded(windows, self.padding, self.length * self.full)
        return {"input_ids": ids} | ({} if self.full else {"attention_mask": mask})


@part("clips")
@dataclass
class Clips:
    """Equal windows of at most `seconds`, as a transformers feature extractor makes them, or else as samples.

    Whisper ignores masks, so a clip's padding depends on its own length alone: up to the next tenth of a second.
    """

    seconds: float
    extractor: dict[str, Any] | None = None
    chunk: ClassVar[int] = 32
    pads: ClassVar[bool] = False

    @cached_property
    def _extract(self) -> Any:
        import transformers

        settings = dict(self.extractor or {})
        name = settings.pop("feature_extractor_type")
        if not name.endswith("FeatureExtractor"):
            raise UserError(f"{name!r} is not a feature extractor.")
        return getattr(transformers, name)(**settings)

    @property
    def rate(self) -> int:
        return (self.extractor or {}).get("sampling_rate", 16_000)

    def window(self, piece: np.ndarray) -> Window:
        if not self.extractor:
            return {"input_values": piece}
        if own := EXTRACTORS.get(self.extractor["feature_extractor_type"]):
            made = own(piece, self.extractor | {"sampling_rate": self.rate})
        else:
            batch = self._extract(piece, sampling_rate=self.rate, return_tensors="np")
            made = {name: batch[name][0] for name in batch if name.startswith("input_")}
        return {name: np.asarray(each, np.float32) for name, each in made.items()}

    def pieces(self, item: Any) -> list[np.ndarray]:
        wave = read_sound(item, self.rate)
        pieces = np.array_split(wave, int(np.ceil(len(wave) / (self.seconds * self.rate))))
        return [np.pad(piece, (0, -len(piece) % (self.rate // 10)), mode="symmetric") for piece in pieces]

    def windows(self, item: Any) -> list[Window]:
        return [self.window(piece) for piece in self.pieces(item)]

    def positions(self, window: Window) -> int:
        return sum(each.size for each in window.values()) // 160

    def collate(self, windows: list[Window]) -> Batch:
        return {name: np.stack([each[name] for each in windows]) for name in windows[0]}


@part("verbatim")
@dataclass
class Verbatim:
    """For the user's own module: texts as a list of strings, and rows of numbers as one tensor."""

    chunk: ClassVar[int] = 1024
    pads: ClassVar[bool] = True

    def windows(self, item: Any) -> list[Window]:
        return [item]

    def positions(self, window: Window) -> int:
        return 1 + len(window) // 4

    def collate(self, windows: list[Window]) -> Batch:
        return {
            "input": windows if isinstance(windows[0], str) else np.nan_to_num(np.stack(windows)).astype(np.float32)
        }
