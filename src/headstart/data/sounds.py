"""Any clip, to mono floats at a given rate."""

import io
from math import gcd
from pathlib import Path
from typing import Any

import numpy as np

from headstart.data.limits import MAX_CLIP_SECONDS
from headstart.errors import UnreadableError

ARRAY_RATE = 16_000  # of an array that comes without its rate
CUT_SHORT = "the file is cut short"
TOO_LONG = f"longer than the limit of {MAX_CLIP_SECONDS // 3600} hours"


def _decode(file: Any, rate: int) -> np.ndarray:
    import av

    # The decoder takes a WAV file's length from its size. A recorder that streams writes a huge length instead.
    header, size = file.read(8), file.seek(0, io.SEEK_END)
    if header[:4] == b"RIFF" and 1.1 * size < int.from_bytes(header[4:], "little") < 0x7F000000:
        raise UnreadableError(CUT_SHORT)
    file.seek(0)
    # A playlist posing as a clip must not make the decoder open other files or addresses.
    with av.open(file, container_options={"protocol_whitelist": "none"}) as container:
        if not container.streams.audio:
            raise UnreadableError("the file holds no sound")
        if (container.duration or 0) > MAX_CLIP_SECONDS * av.time_base:
            raise UnreadableError(TOO_LONG)
        resampler = av.AudioResampler("fltp", rate=rate, frame_size=2**15)
        pieces, length = [np.zeros(0, np.float32)], 0
        for frame in container.decode(audio=0):
            pieces += [each.to_ndarray().mean(0) for each in resampler.resample(frame)]
            length += frame.samples / frame.sample_rate
            if length > MAX_CLIP_SECONDS:
                raise UnreadableError(TOO_LONG)
        # The lengths that MP3 and raw AAC files state are often guesses.
        stated = 0 if container.format.name in ("mp3", "aac") else (container.duration or 0) / av.time_base
        if length < 0.9 * stated - 0.2:
            raise UnreadableError(CUT_SHORT)
        return np.concatenate(pieces + [each.to_ndarray().mean(0) for each in resampler.resample(None)])


def _from_array(samples: np.ndarray, given: int, rate: int) -> np.ndarray:
    from scipy.signal import resample_poly

    if samples.ndim not in (1, 2):
        raise UnreadableError(f"an array of shape {samples.shape} is not a clip")
    if max(samples.shape) > MAX_CLIP_SECONDS * given:
        raise UnreadableError(TOO_LONG)
    if samples.dtype.kind == "i":
        samples = samples / (np.iinfo(samples.dtype).max + 1.0)
    if samples.ndim == 2:
        samples = samples.mean(int(np.argmin(samples.shape)))
    common = gcd(rate, given)
    return (samples if rate == given else resample_poly(samples, rate // common, given // common)).astype(np.float32)


def read_sound(item: Any, rate: int) -> np.ndarray:
    """Decode a path, bytes, an array at 16 kHz or an (array, rate) pair."""
    import av

    try:
        if isinstance(item, Path | bytes):
            with io.BytesIO(item) if isinstance(item, bytes) else item.open("rb") as file:
                wave = _decode(file, rate)
        elif isinstance(item, np.ndarray | tuple):
            samples, given = item if isinstance(item, tuple) else (item, ARRAY_RATE)
            wave = _from_array(np.asarray(samples), int(given), rate)
        else:
            raise UnreadableError("no clip is given")
    except av.FFmpegError as error:
        raise UnreadableError("not a sound file, or a damaged one") from error
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from error
    if not len(wave) or not np.isfinite(wave).all():
        raise UnreadableError("the clip is empty or its samples are not finite")
    return wave
