"""Tables whose answers are sequences: a tag for each word, a transcript, or the same text in other languages."""

import re
from typing import Any

import numpy as np

from headstart.data.conll import TOKENS
from headstart.data.inputs import Inputs, read_inputs
from headstart.data.languages import NAMES, code_of
from headstart.data.schema import Field, media_kind, spread
from headstart.data.spelling import as_text, find_column, is_empty, key
from headstart.data.table import INPUT, LABEL, Table
from headstart.errors import UserError

TAGGING, TRANSCRIPTION, TRANSLATION = TASKS = ("tagging", "transcription", "translation")
TRANSCRIPTS = ("text", "transcript", "transcription", "sentence")
_WORD = re.compile(r"https?://\S+|[@#]?\w+(?:[-.]\w+)*|'\w+|\S")


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def token_column(table: Table) -> str | None:
    named = find_column(TOKENS, table.frame.columns) or find_column("words", table.frame.columns)
    return named if named and any(map(_is_list, table.frame[named])) else None


def transcript_column(table: Table, named: str | None = None) -> str | None:
    """A column with the name that the user gave is the transcript, whatever else there is."""
    if named and named != LABEL:
        return find_column(named, table.frame.columns)
    return next(filter(None, (find_column(each, table.frame.columns) for each in (LABEL, *TRANSCRIPTS))), None)


def languages_in(table: Table, any_name: bool = False) -> dict[str, str]:
    """Each language's column. One named id or no is only Indonesian or Norwegian if it holds sentences."""
    worded = [name for name in table.frame if any(" " in as_text(each) for each in spread(table.frame[name]))]
    named = [name for name in table.frame if code_of(name) in NAMES.keys() - {"id", "no"}]
    known = [name for name in table.frame if name in named or (name in worded and code_of(name) in NAMES)]
    return {code_of(name): name for name in (dict.fromkeys(known + worded) if any_name else known)}


def task_of(table: Table, labels: list[str]) -> str | None:
    """The sequence task that the data is for, if it is for one."""
    if token_column(table):
        return TAGGING
    if labels == [LABEL] and not find_column(LABEL, table.frame.columns) and len(languages_in(table)) > 1:
        return TRANSLATION
    column = transcript_column(table, labels[0])
    if column and len(labels) == 1 and any(media_kind(spread(table.frame[name])) == "sound" for name in table.frame):
        said = [key(each) for each in spread(table.frame[column])]
        spoken = len(set(said)) > 0.8 * len(said) and sum(" " in each for each in said) > 0.5 * len(said)
        if spoken or (labels == [LABEL] and key(column) != LABEL):
            return TRANSCRIPTION
    return None


def texts_in(table: Table, column: str | None = None) -> Inputs:
    inputs = read_inputs(table, [Field(column or INPUT, "text", "files")])
    inputs.frame.columns = [INPUT]
    return inputs


def clips_in(table: Table) -> Inputs:
    return read_inputs(table, [Field(INPUT, "sound")])


def sentences_in(table: Table) -> tuple[list[list[str]], dict[int, str]]:
    """Each row's words, and the rows that cannot be read. Plain text is split at spaces and punctuation."""
    if column := token_column(table):
        return [list(map(str, each)) if _is_list(each) else [] for each in table.frame[column]], {}
    inputs = texts_in(table, find_column("text", table.frame.columns))
    return [_WORD.findall(each) for each in inputs.frame[INPUT]], inputs.errors


def tags_in(table: Table, name: str, sentences: list[list[str]]) -> list[list[str]]:
    """Empty for a sentence without tags."""
    found = []
    for row, (cell, words) in enumerate(zip(table.frame[table.column(name)], sentences, strict=True)):
        tags = list(map(as_text, cell)) if _is_list(cell) else [] if is_empty(cell) else as_text(cell).split()
        if tags and len(tags) != len(words):
            raise UserError(f"Sentence {row + 1} has {len(words)} words, but {len(tags)} tags in {name!r}.")
        found.append([] if set(tags) <= {"_", ""} else tags)
    return found
