"""Features for use outside headstart: each column through its encoder, side by side."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from headstart.data.dataset import describe_inputs
from headstart.data.inputs import read_inputs
from headstart.data.schema import MEDIA, Field
from headstart.data.table import Table
from headstart.encoders import catalogue
from headstart.encoders.columns import Columns
from headstart.encoders.contract import OUTPUT, Encoder, items_of
from headstart.encoders.word_files import read_vectors
from headstart.errors import UnavailableError, UserError
from headstart.progress import log


def tap_name(layer: int | str, depth: int) -> str:
    """A tap's name for a user's 7, "7.max", -1 (the last block), "block7" or "output"."""
    place, dot, pooling = str(layer).lower().partition(".")
    if place.lstrip("-").isdigit():
        place = f"block{int(place) + (depth + 1) * (int(place) < 0)}"
    return place + dot + pooling


def _network(named: list[catalogue.Entry], kind: str, items: list[Any], size: int) -> Any:
    from headstart.encoders.loading import kinds_of, load_network

    if suited := [each for each in named if kind in kinds_of(each)]:
        return read_vectors(Path(suited[0].name), items) if suited[0].words else load_network(suited[0], kind, size)
    for entry in catalogue.candidates(kind, items):
        try:
            return load_network(entry, kind, size)
        except UnavailableError as error:
            log.warning("Skipped: %s", error)
    raise UserError(f"No pretrained {kind} encoder can be had on this machine. Name a folder with --encoder.")


@dataclass
class Extractor:
    fields: list[Field]
    parts: list[tuple[list[str], Encoder, list[str]]] = field(default_factory=list)
    width: int = 0

    @classmethod
    def fit(
        cls, table: Table, columns: list[str], kind: str | None, encoders: list[Any], layers: list[int | str], size: int
    ) -> "Extractor":
        extractor = cls(describe_inputs(table, columns, kind, table.notes))
        frame, named = read_inputs(table, extractor.fields).frame, [catalogue.entry_for(each) for each in encoders]
        groups = [([each.name], each.kind) for each in extractor.fields if each.kind in MEDIA]
        if named:
            from headstart.encoders.loading import kinds_of

            for entry in named:
                if entry.module is None and not {kind for _, kind in groups} & set(kinds_of(entry)):
                    raise UserError(
                        f"{entry.name} is an encoder for {kinds_of(entry)[0]}, and the data has no such column."
                    )
        others = [each.name for each in extractor.fields if each.kind not in MEDIA]
        for names, kind in groups or ([(others, "table")] if named else []):
            network = _network(named, kind, list(frame[names[0]]), size)
            taps = [OUTPUT]
            if hasattr(network, "depth"):
                taps = [tap_name(each, network.depth) for each in layers]
                network.choose_precision(items_of(frame[names]), taps)
            extractor.parts.append((names, network, taps))
        if others and (groups or not named):
            extractor.parts.append((others, Columns.fit(frame[others])[0], [OUTPUT]))
        # Running a few rows shows the width, and any mistake in the layers.
        matrix, names, errors = extractor.extract(replace(table, frame=table.frame[:: 1 + len(table) // 16]))
        if not matrix.size:
            raise UserError(f"None of the inputs can be read, such as {names[0]}: {errors[0]}.")
        extractor.width = matrix.shape[1]
        return extractor

    def extract(self, table: Table) -> tuple[np.ndarray, list[str], dict[int, str]]:
        """The matrix, with NaN in the rows that cannot be read; the rows' names; and why those cannot."""
        inputs = read_inputs(table, self.fields)
        blocks, errors = [], dict(inputs.errors)
        for columns, encoder, taps in self.parts:
            found = encoder.embed(inputs.frame[columns], taps)
            errors |= found.errors
            blocks += [found.taps[tap] for tap in taps if found.taps]
        readable = len(errors) < len(inputs)
        matrix = np.hstack(blocks) if readable else np.empty((len(inputs), self.width), np.float32)
        matrix[list(errors)] = np.nan
        return matrix, inputs.names, errors
