"""Pictures with any number of bands: .npy files, and TIFF files that are neither grey nor colour."""

from pathlib import Path
from typing import Any

import numpy as np

from headstart.data.limits import MAX_PIXELS
from headstart.errors import UnreadableError


def _check(values: float) -> None:
    if values > 3 * MAX_PIXELS:
        raise UnreadableError(f"larger than the limit of {3 * MAX_PIXELS:,} values")


def bands_last(array: np.ndarray) -> np.ndarray:
    """The bands are the axis that differs from two equal ones, or else the shorter end."""
    first, middle, last = array.shape
    return array.transpose(1, 2, 0) if first != middle and (middle == last or first < last) else array


def _from_tiff(path: Path) -> np.ndarray | None:
    import tifffile

    with tifffile.TiffFile(path) as file:
        series: Any = file.series[0]
        page = series.keyframe
        count = series.size // (page.imagelength * page.imagewidth)
        ordinary = (
            count == 1 or (count == 3 and page.photometric.name != "MINISBLACK") or page.photometric.name == "SEPARATED"
        )
        if ordinary or "I" in series.axes or (count <= 4 and any(page.extrasamples)):
            return None
        _check(series.size)
        array = np.moveaxis(series.asarray(), [series.axes.index(each) for each in "YX"], [0, 1])
        return array.reshape(*array.shape[:2], -1)


def read_bands(item: Any) -> np.ndarray | None:
    """Height by width by bands, as stored. None for an ordinary picture, which Pillow reads."""
    suffix = item.suffix.lower() if isinstance(item, Path) else ""
    try:
        if suffix == ".npy":
            array = np.load(item, mmap_mode="r", allow_pickle=False)
            _check(array.size)
            if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not array.size:
                raise UnreadableError(f"an array of {array.dtype} and shape {array.shape} is not a picture")
            return np.array(bands_last(np.atleast_3d(array)))
        if suffix in (".tif", ".tiff"):
            return _from_tiff(item)
    except UnreadableError:
        raise
    except Exception as error:  # tifffile passes on the errors of its codecs
        raise UnreadableError(getattr(error, "strerror", None) or "not a picture, or a damaged one") from error
    if isinstance(item, np.ndarray) and item.ndim == 3 and not {item.shape[0], item.shape[2]} & {1, 3, 4}:
        return bands_last(item)
    return None


def as_three(bands: np.ndarray) -> np.ndarray:
    """For what takes colour pictures: the means of the first, middle and last third. A gap is the lowest value."""
    if bands.dtype.kind == "f":
        bands = np.where(np.isfinite(bands), bands, bands[np.isfinite(bands)].min(initial=0))
    if bands.shape[2] in (1, 3):
        return bands
    thirds = np.array_split(np.arange(bands.shape[2]), 3) if bands.shape[2] > 2 else [[0], [0, 1], [1]]
    return np.stack([bands[..., each].mean(2) for each in thirds], 2).astype(bands.dtype)
