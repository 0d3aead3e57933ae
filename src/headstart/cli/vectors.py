"""The files that `embed` writes, a piece at a time."""

import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from headstart.data.table import INPUT, Table
from headstart.encoders.featurize import Extractor
from headstart.errors import UserError, unknown
from headstart.model.sheet import as_csv

LONGEST_NAME = 500  # in a .npz file, where every name takes the room of the longest


def piece(extractor: Extractor, table: Table) -> bytes:
    matrix, names, errors = extractor.extract(table)
    frame = pd.concat([pd.Series(names, name=INPUT), pd.DataFrame(matrix).add_prefix("feature")], axis=1)
    return frame.assign(error=[errors.get(row, "") for row in range(len(frame))]).to_parquet(compression=None)


@dataclass
class Vectors:
    pieces: list[Path]
    width: int
    rows: int = 0
    longest: int = 1

    def __post_init__(self) -> None:
        failed = 0
        for frame in (pd.read_parquet(each, columns=[INPUT, "error"]) for each in self.pieces):
            self.rows, self.longest = self.rows + len(frame), max(self.longest, *map(len, frame[INPUT]))
            for name, why in frame[frame["error"] != ""].to_numpy():
                failed += 1
                print(f"{name} cannot be read, so its row is empty: {why}", file=sys.stderr)
        if failed == self.rows:
            raise UserError("None of the inputs can be read.")

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (pd.read_parquet(each).drop(columns="error") for each in self.pieces)


def _array(file: IO[bytes], parts: Iterable[pd.DataFrame], kind: str, shape: tuple[int, ...]) -> None:
    np.lib.format.write_array_header_1_0(file, {"descr": kind, "fortran_order": False, "shape": shape})
    for each in parts:
        file.write(each.to_numpy().astype(kind).tobytes())


def _npy(file: IO[bytes], vectors: Vectors) -> None:
    _array(file, (each.iloc[:, 1:] for each in vectors), "<f4", (vectors.rows, vectors.width))


def _npz(file: IO[bytes], vectors: Vectors) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open("features.npy", "w", force_zip64=True) as inner:
            _npy(inner, vectors)
        with archive.open("input.npy", "w", force_zip64=True) as inner:
            _array(inner, (each[INPUT] for each in vectors), f"<U{min(vectors.longest, LONGEST_NAME)}", (vectors.rows,))


def _csv(file: IO[bytes], vectors: Vectors) -> None:
    for number, frame in enumerate(vectors):
        file.write(as_csv(frame, header=not number).encode(errors="replace"))


def _parquet(file: IO[bytes], vectors: Vectors) -> None:
    from pyarrow import parquet

    schema = parquet.read_table(vectors.pieces[0]).drop_columns("error").schema.remove_metadata()
    with parquet.ParquetWriter(file, schema) as writer:
        for each in vectors.pieces:
            writer.write_table(parquet.read_table(each, columns=schema.names))


Writer = Callable[[IO[bytes], Vectors], None]
WRITERS: dict[str, Writer] = {".npy": _npy, ".npz": _npz, ".csv": _csv, ".parquet": _parquet}


def writer_for(path: Path) -> Writer:
    if path.suffix not in WRITERS:
        raise unknown("file type", path.suffix, WRITERS)
    return WRITERS[path.suffix]
