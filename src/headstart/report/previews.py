"""A glimpse of one training row."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from headstart.data.images import read_image
from headstart.data.inputs import Inputs
from headstart.data.sounds import read_sound
from headstart.data.spelling import as_text

SIDE = 160
EXCERPT = 240


def _waveform(item: Any) -> Image.Image:
    peaks = np.array([np.abs(piece).max(initial=0) for piece in np.array_split(read_sound(item, 8000), SIDE)])
    inside = np.abs(np.linspace(-1, 1, SIDE // 2))[:, None] <= 0.02 + peaks / max(peaks.max(), 1e-6)
    return Image.fromarray(np.where(inside, 90, 245).astype(np.uint8))


def preview(inputs: Inputs, row: int) -> dict[str, str]:
    """The row's name, a thumbnail as a data address if it has a picture or a clip, and the start of its other cells."""
    thumbnail = ""
    cells: list[str] = []
    for each in inputs.fields:
        cell = inputs.frame[each.name].iloc[row]
        if each.kind in ("image", "sound") and not thumbnail:
            picture, file = read_image(cell, SIDE) if each.kind == "image" else _waveform(cell), io.BytesIO()
            picture.thumbnail((SIDE, SIDE))
            picture.save(file, "JPEG", quality=80)
            thumbnail = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
        elif each.kind == "text":
            cells.insert(0, cell[: EXCERPT + 1])
        elif each.kind in ("number", "category"):
            cells.append(f"{each.name}: {as_text(cell)[:12] or '–'}")
    text, name = " · ".join(cells), inputs.names[row]
    return {
        "input": "" if name.strip()[:20] == text[:20] else name[-EXCERPT:],
        "thumbnail": thumbnail,
        "text": text[:EXCERPT] + "…" * (len(text) > EXCERPT),
    }
