"""What Whisper, AST and wav2vec2 take, in NumPy alone: the extractors of transformers import PyTorch."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Settings = dict[str, Any]


def _triangles(at: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return np.array([np.interp(at, corners[band : band + 3], [0, 1, 0]) for band in range(len(corners) - 2)])


@cache
def _slaney_bands(count: int, length: int, rate: int) -> np.ndarray:
    """Linear up to 1 kHz and logarithmic above, each of the same area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, count + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    bands = _triangles(np.fft.rfftfreq(length, 1 / rate), corners) * (2 / (corners[2:] - corners[:-2]))[:, None]
    return bands.astype(np.float32)


@cache
def _kaldi_bands(count: int, rate: int) -> np.ndarray:
    corners = np.linspace(np.log1p(20 / 700), np.log1p(rate / 2 / 700), count + 2)
    return _triangles(np.log1p(np.fft.rfftfreq(512, 1 / rate) / 700), corners).astype(np.float32)


def _energies(frames: np.ndarray, window: np.ndarray, length: int, bands: np.ndarray) -> np.ndarray:
    """Bands by frames. `einsum` keeps clear of BLAS, whose threads would take cores from the encoder."""
    return np.einsum("bf,tf->bt", bands, np.abs(np.fft.rfft(frames * window.astype(np.float32), length)) ** 2)


def _whisper(wave: np.ndarray, settings: Settings) -> dict[str, np.ndarray]:
    length, hop = settings.get("n_fft", 400), settings.get("hop_length", 160)
    frames = sliding_window_view(np.pad(wave, length // 2, mode="reflect"), length)[::hop][:-1]
    bands = _slaney_bands(settings.get("feature_size", 80), length, settings["sampling_rate"])
    levels = np.log10(_energies(frames, np.hanning(length + 1)[:-1], length, bands).clip(1e-10))
    return {"input_features": (levels.clip(levels.max() - 8) + 4) / 4}


def _ast(wave: np.ndarray, settings: Settings) -> dict[str, np.ndarray]:
    length, frames = settings.get("max_length", 1024), sliding_window_view(wave, 400)[::160]
    frames = frames - frames.mean(1, keepdims=True)
    frames = frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    bands = _kaldi_bands(settings.get("num_mel_bins", 128), settings["sampling_rate"])
    levels = np.log(_energies(frames, np.hanning(400), 512, bands).clip(np.finfo(np.float32).eps)).T[:length]
    levels = np.pad(levels, [(0, length - len(levels)), (0, 0)])
    if settings.get("do_normalize", True):
        levels = (levels - settings.get("mean", -4.2677393)) / (2 * settings.get("std", 4.5689974))
    return {"input_values": levels}


def _waveform(wave: np.ndarray, settings: Settings) -> dict[str, np.ndarray]:
    standard = (wave - wave.mean()) / np.sqrt(wave.var() + 1e-7)
    return {"input_values": standard if settings.get("do_normalize", True) else wave}


EXTRACTORS: dict[str, Callable[[np.ndarray, Settings], dict[str, np.ndarray]]] = {
    "WhisperFeatureExtractor": _whisper,
    "ASTFeatureExtractor": _ast,
    "Wav2Vec2FeatureExtractor": _waveform,
}
