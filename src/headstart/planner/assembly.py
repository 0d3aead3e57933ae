"""The outputs and the encoders that they read, to the model that ships."""

from typing import Any

import numpy as np

from headstart.data.dataset import Dataset
from headstart.encoders.contract import OUTPUT, block_of
from headstart.heads.novelty import fit_novelty
from headstart.model.model import Branch, Model, Output, Watch
from headstart.planner.sources import Source


def watch_on(source: Source, tap: str, features: Any, groups: np.ndarray | None = None) -> Watch:
    view = source.view_of(tap, features, unit=False)
    detector = fit_novelty(view.features, np.arange(view.rows) if groups is None else groups)
    return Watch(source.name, tap, view.scaler, detector)


def _watch(plain: Source, sources: list[Source], read: set[tuple[str, str]], groups: np.ndarray) -> Watch:
    """On the deepest tap that is computed anyway. A model that reads no tap is there only to flag, so it gets one."""
    source, tap = plain, OUTPUT
    networks = [each for each in sources if each.pretrained and each.columns == plain.columns]
    networks = [each for each in networks if not each.tuned or each.groups is not None]
    for each in reversed(networks):
        if taps := [tap for tap in each.features if (each.name, tap) in read or not read]:
            source, tap = each, min(taps, key=lambda tap: ("." in tap, -(block_of(tap) or np.inf)))
    return watch_on(source, tap, source.features[tap], groups if source.groups is None else source.groups)


def assemble(
    dataset: Dataset, plain: list[Source], others: list[Source], outputs: list[Output], groups: np.ndarray
) -> Model:
    """Keep the taps that some output reads, and set a watch on each group of columns."""
    read = {(member.branch, member.tap) for each in outputs for member in each.all_members()}
    watches = [_watch(each, others, read, groups) for each in plain]
    read |= {(each.branch, each.tap) for each in watches}
    branches = {}
    for source in plain + others:
        if taps := [tap for tap in source.features if (source.name, tap) in read]:
            if keep := getattr(source.encoder, "keep", None):
                keep(taps)
            branches[source.name] = Branch(source.columns, source.encoder, taps)
    return Model(dataset.inputs.fields, branches, {each.target.name: each for each in outputs}, watches)
