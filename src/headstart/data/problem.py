"""The user's data and what came with it, to the setting that applies."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from headstart.data.dataset import Dataset, Labels, describe_inputs, read_dataset
from headstart.data.inputs import Inputs, read_inputs
from headstart.data.labelling import with_labels
from headstart.data.schema import MEDIA, Field, lone_kind, table_mark
from headstart.data.sources import as_table
from headstart.data.spelling import find_column, is_empty
from headstart.data.table import INPUT, LABEL, Table
from headstart.data.targets import describe_target
from headstart.errors import UserError


@dataclass
class Given:
    """A table, and the names that its label columns have, or would have."""

    table: Table
    labels: list[str]

    def column(self, name: str) -> str | None:
        found = find_column(name, self.table.frame.columns)
        return found if found and not all(map(is_empty, self.table.frame[found])) else None

    @property
    def labelled(self) -> bool:
        return any(map(self.column, self.labels))


@dataclass
class Reading:
    """How to read a table. `aside` names the columns that are neither input nor label, by what they are for."""

    kind: str | None = None
    task: str | None = None
    group: str | None = None
    aside: dict[str, str] = field(default_factory=dict)


@dataclass
class Problem:
    """`dataset` has the labelled rows that candidates are scored on. When `adapting`, those are the source's.

    `others` are the rest: the target's rows when adapting, and otherwise the source's. `source` has their labels for
    each target that they can help. Where those are of another task, they have a `Target` of their own.
    """

    dataset: Dataset
    others: Inputs | None = None
    source: dict[str, Labels] = field(default_factory=dict)
    adapting: bool = False


def read_source(source: Any, labels: list[str], kind: str | None, task: str | None) -> Given:
    """A pair is inputs and their labels. Otherwise the labels, if any, are named as the target's are, or `label`."""
    if isinstance(source, tuple) and len(source) == 2:
        table, names, _ = with_labels(as_table(source[0], kind, "train"), source[1], task)
        return Given(table, names)
    given = Given(as_table(source, kind, "train"), labels)
    return given if given.labelled else replace(given, labels=[LABEL])


def _others(table: Table, fields: list[Field], what: str, notes: list[str]) -> Inputs:
    """Read as the fields say. A column that the table lacks is empty in every row."""
    if not (table.positional or lone_kind(fields)):
        lacking = [each for each in fields if not find_column(each.name, table.frame.columns)]
        if len(lacking) == len(fields) or any(each.kind in MEDIA for each in lacking):
            raise UserError(f"The {what} lacks the column {', '.join(repr(each.name) for each in lacking[:10])}.")
        if lacking:
            notes.append(
                f"The {what} lacks {_listed([each.name for each in lacking])}, so only the target teaches those."
            )
            table = replace(table, frame=table.frame.assign(**{each.name: np.nan for each in lacking}), inputs=None)
    notes += [f"In the {what}: {note}" for note in table.notes]
    try:
        return read_inputs(table, fields)
    except UserError as error:
        raise UserError(f"The {what} does not match the labelled data. {error}") from error


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:10])) + ", ..." * (len(names) > 10)


def _input_columns(given: Given, reading: Reading) -> list[str]:
    others = {
        find_column(name, given.table.frame.columns)
        for name in (*given.labels, reading.group or "", *reading.aside.values())
    }
    return given.table.inputs or [name for name in given.table.frame.columns if name not in others]


def _only_in(source: Given, target: Given, reading: Reading, notes: list[str]) -> list[str]:
    """The source's columns that the target lacks. A lone column is the input, whatever its name."""
    ours, theirs = _input_columns(source, reading), _input_columns(target, reading)
    if len(ours) == 1 or source.table.positional or target.table.positional or target.table.inputs:
        return []
    extra = [name for name in ours if not find_column(name, theirs)]
    if len(extra) == len(ours):
        raise UserError("The source and the target share no input column.")
    if extra:
        notes.append(f"Only the source has {_listed(extra)}, so the model does without.")
    return extra


def _source_labels(source: Given, dataset: Dataset) -> dict[str, Labels]:
    found = {}
    named = [name for name in map(source.column, source.labels) if name]
    for labels in dataset.labels:
        column = source.column(labels.target.name) or (named[0] if labels is dataset.labels[0] else None)
        if column is None:
            continue
        target, cells = labels.target, source.table.frame[column]
        matrix, known = target.encode(cells)
        if target.task != "number" and matrix.any(0).sum() < min(2, len(target.classes)):
            target = describe_target(cells, None, table_mark(source.table), dataset.notes)
            matrix, known = target.encode(cells)
            dataset.notes.append(f"The source's labels are not those of {labels.target.name!r}, so it is another task.")
        elif target.task == "class" and (foreign := (known & ~matrix.any(1)).sum()):
            dataset.notes.append(f"{foreign} source rows are of classes that the target lacks, and were not used.")
            known &= matrix.any(1)
        found[labels.target.name] = Labels(target, matrix.astype(np.float32), known)
    return found


def read_unlabelled(given: Given | None, reading: Reading) -> Dataset:
    """With no data at all, it has the one field that `reading` names, and no row."""
    if given is None:
        if reading.kind not in MEDIA:
            raise UserError("Without data, say what the model is to take: --input image, text or sound.")
        return Dataset(Inputs([Field(INPUT, reading.kind)], pd.DataFrame({INPUT: []}), []), [], np.zeros(0, int), [])
    notes = list(given.table.notes)
    inputs = read_inputs(given.table, describe_inputs(given.table, _input_columns(given, reading), reading.kind, notes))
    return Dataset(inputs, [], np.full(len(inputs), -1), notes).without(inputs.errors)


def read_problem(target: Given, source: Given | None, reading: Reading) -> Problem:
    def labelled(given: Given, notes: list[str]) -> Dataset:
        dataset = read_dataset(given.table, given.labels, reading.group, reading.kind, reading.task, reading.aside)
        dataset.notes += notes
        return dataset

    if source is None:
        return Problem(labelled(target, []))
    notes: list[str] = []
    extra = _only_in(source, target, reading, notes)
    if source.labelled and not target.labelled:
        dataset = labelled(
            Given(replace(source.table, frame=source.table.frame.drop(columns=extra)), source.labels), notes
        )
        return Problem(dataset, _others(target.table, dataset.inputs.fields, "target", dataset.notes), adapting=True)
    dataset = labelled(target, notes)
    others = _others(source.table, dataset.inputs.fields, "source", dataset.notes)
    return Problem(dataset, others, _source_labels(source, dataset) if source.labelled else {})
