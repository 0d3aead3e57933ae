"""A fingerprint of an input's content, whatever its name."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from headstart.errors import UnreadableError


def digest(item: Any) -> str:
    if isinstance(item, Path):
        try:
            with item.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise UnreadableError(error.strerror or str(error)) from error
    if isinstance(item, Image.Image):
        try:
            about = (item.mode, item.size, item.getpalette(), item.info.get("transparency"), item.getexif().get(0x0112))
            item = repr(about).encode() + item.tobytes()
        except (OSError, ValueError) as error:
            raise UnreadableError(str(error)) from error
    elif isinstance(item, np.ndarray):
        item = f"{item.dtype}{item.shape}".encode() + item.tobytes()
    elif isinstance(item, tuple):
        item = repr([digest(each) for each in item])
    return hashlib.sha256(item if isinstance(item, bytes) else str(item).encode()).hexdigest()
