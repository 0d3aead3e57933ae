"""Any picture, to upright 8-bit RGB."""

import io
from pathlib import Path
from typing import IO, Any

import numpy as np
from pi_heif import register_heif_opener
from PIL import Image, ImageOps

from headstart.data.bands import as_three, read_bands
from headstart.data.limits import MAX_PIXELS
from headstart.errors import UnreadableError

register_heif_opener()
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"]
_EXIF, _TAKEN, _CAMERA = 0x8769, 0x9003, 0x0110


def is_picture(file: IO[bytes]) -> bool:
    try:
        Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError:
        pass
    except OSError:
        return False
    return True


def _open(item: Any) -> Image.Image:
    image = Image.open(io.BytesIO(item) if isinstance(item, bytes) else item, formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise UnreadableError(f"larger than the limit of {MAX_PIXELS:,} pixels")
    return image


def _from_array(array: np.ndarray) -> Image.Image:
    """Height by width, with any channels first or last. Floats run from 0 to 1 or 255; signed ones are stretched."""
    if array.ndim == 3 and array.shape[0] in (1, 3, 4) and array.shape[2] not in (1, 3, 4):
        array = array.transpose(1, 2, 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))) or not array.size:
        raise UnreadableError(f"an array of shape {array.shape} is not a picture")
    if array.dtype != np.uint8:
        if not np.isfinite(array).all():
            raise UnreadableError("pixel values must be finite")
        if array.min() < -0.05:
            array = (array - float(array.min())) / (float(array.max()) - float(array.min()) or 1)
        top = float(array.max())
        deep = array.dtype.itemsize == 2 and array.dtype.kind == "u"
        white = 65535 if deep or top > 256 else 255 if top > 1.05 or array.dtype.kind in "iu" else 1
        array = (array.astype(np.float32) * (255 / max(white, top))).round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(array)


def _to_rgb(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = _from_array(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def read_image(item: Any, side: int) -> Image.Image:
    """Decode a path, bytes, a PIL image or an array. A large JPEG is decoded at no less than twice `side`."""
    try:
        if (bands := read_bands(item)) is not None:
            return _to_rgb(_from_array(as_three(bands)))
        if isinstance(item, np.ndarray):
            return _to_rgb(_from_array(item))
        if isinstance(item, Image.Image):
            return _to_rgb(item)
        if not isinstance(item, Path | bytes):
            raise UnreadableError("no picture is given")
        with _open(item) as image:
            image.draft(None, (2 * side, 2 * side))
            return _to_rgb(image)
    except UnreadableError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"larger than the limit of {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise UnreadableError("not a picture") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadableError(getattr(error, "strerror", None) or str(error)) from error


def shot_at(item: Any) -> tuple[str, str]:
    """The camera and the time in a readable photo's EXIF data; empty where it has none."""
    if isinstance(item, bytes) or (isinstance(item, Path) and item.suffix.lower() not in (".npy", ".tif", ".tiff")):
        with _open(item) as image:
            return shot_at(image) if "exif" in image.info else ("", "")
    if not isinstance(item, Image.Image):
        return "", ""
    exif = item.getexif()
    return str(exif.get(_CAMERA, "")), str(exif.get_ifd(_EXIF).get(_TAKEN, ""))
