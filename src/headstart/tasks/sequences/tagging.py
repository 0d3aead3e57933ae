"""Learning a tag for each word, alone or beside other tags and the prediction of words."""

import time
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from headstart.data.conll import TOKENS
from headstart.data.limits import MAX_CLASSES
from headstart.data.schema import Field
from headstart.data.sequences import TAGGING, sentences_in, tags_in
from headstart.data.spelling import find_column, key
from headstart.data.table import LABEL, Table
from headstart.encoders.catalogue import Entry, is_english
from headstart.encoders.loading import load_network
from headstart.encoders.network import Network
from headstart.encoders.tokens import Spellings, Words, WordStates, word_means
from headstart.errors import UserError
from headstart.heads.linear import Linear
from headstart.methods.tuning.sourced import SOURCE
from headstart.model.sequences import spans
from headstart.model.sequences.contract import SequenceModel, Shared
from headstart.model.sequences.tagger import Tagger
from headstart.planner.request import NO_TRANSFER, WORD_PREDICTION, Request
from headstart.tasks.sequences.contest import Contest, first_available, held_out
from headstart.tasks.sequences.course import Skill, Syllabus
from headstart.training.positions import WordTags
from headstart.training.pretexts import MaskedWords

EAGERNESS = (1.0, 0.0, 2.0, 3.0)
MOST_HELD, MOST_PLAIN, MOST_SOURCE = 400, 5000, 5000  # sentences
EPOCHS = 4


@dataclass
class _Column:
    """The tags, and by their numbers those of each sentence that is learnt from."""

    name: str
    tags: list[str]
    truth: dict[int, list[int]]

    @classmethod
    def of(cls, name: str, tagged: dict[int, list[str]]) -> "_Column":
        spellings = Counter(tag for each in tagged.values() for tag in each).most_common()
        tags = sorted({key(tag): tag for tag, _ in reversed(spellings)}.values())
        if not 1 < len(tags) <= MAX_CLASSES:
            raise UserError(f"{name!r} has {len(tags)} different tags. There must be 2 to {MAX_CLASSES:,}.")
        number = {key(tag): at for at, tag in enumerate(tags)}
        return cls(name, tags, {row: [number[key(tag)] for tag in each] for row, each in tagged.items() if each})

    def tagger(self, encoder: Any, head: Linear) -> Tagger:
        return Tagger(encoder, head, self.tags, spans.allowed_steps(self.tags, list(self.truth.values())))


def _without_transfer(column: _Column, sentences: list[list[str]]) -> Tagger:
    from sklearn.linear_model import SGDClassifier

    rows = list(column.truth)[:: 1 + len(column.truth) // MOST_PLAIN]
    vectors = Spellings().vectors([sentences[row] for row in rows])
    with warnings.catch_warnings(action="ignore"):
        fitted = SGDClassifier("log_loss", alpha=2e-5, max_iter=8, tol=None, random_state=0)
        fitted.fit(vectors, np.concatenate([column.truth[row] for row in rows]))
    weights, bias = np.zeros((vectors.shape[1], len(column.tags))), np.full(len(column.tags), -30.0)
    bias[fitted.classes_], scored = 0, fitted.classes_[-len(fitted.coef_) :]
    weights[:, scored], bias[scored] = fitted.coef_.T, fitted.intercept_
    return column.tagger(Spellings(), Linear(weights, bias))


def _settle_eagerness(held: Table, tagger: Tagger, name: str, shared: Shared) -> None:
    """A model that is unsure leaves entities out, which costs F1."""

    def f1(eagerness: float) -> float:
        return replace(tagger, eagerness=eagerness).score(held, name, shared).headline.value

    tagger.eagerness = max(EAGERNESS, key=f1) if spans.marks_entities(tagger.tags) else 0.0


def _network(entry: Entry) -> Network:
    network = load_network(entry, "text")
    frontend: Any = network.frontend
    words = Words(frontend.vocabulary, frontend.length, frontend.padding)
    if entry.depth:
        network.backbone.cut(entry.depth)
    return replace(network, frontend=words, pooling="all", dense=[])


def _syllabus(
    network: Network, sentences: list[list[str]], columns: list[_Column], wanted: list[str], request: Request
) -> Syllabus:
    """Each window of a sentence is an item."""
    frontend: Any = network.frontend
    windows = [(row, ids, bounds) for row, own in enumerate(frontend.split(sentences)) for ids, bounds in own]
    starts = np.cumsum([0] + [len(bounds) - 1 for *_, bounds in windows])
    within = starts[:-1] - np.cumsum([0, *map(len, sentences)])[[row for row, *_ in windows]]

    def skill(column: _Column) -> Skill:
        truth = {
            at: column.truth[row][within[at] : within[at] + len(bounds) - 1]
            for at, (row, _, bounds) in enumerate(windows)
            if row in column.truth
        }
        learner = partial(
            WordTags,
            truth=truth,
            tags=len(column.tags),
            means=lambda at, length: word_means(windows[at][2], length),
            ship=lambda network, tap, head: column.tagger(WordStates(network, tap), head),
        )
        return Skill(column.name, np.array(list(truth)), learner, column.name in wanted)

    skills, every = list(map(skill, columns)), np.arange(len(windows))
    if WORD_PREDICTION in request.methods or (
        not request.methods and len(skills) == 1 < len(every) / len(skills[0].rows)
    ):
        skills.append(Skill("words", every, partial(MaskedWords, rows=every)))
    items = [ids for _, ids, _ in windows]
    return Syllabus(network, items, np.array(list(map(len, items))), skills, "tune-last", EPOCHS)


def fit_tagger(
    table: Table, labels: list[str], groups: Any, source: Table | None, request: Request
) -> tuple[SequenceModel, dict[str, Any]]:
    """A source's tags are another task. Sentences without tags are for the prediction of words."""
    notes, names, (every, _) = list(table.notes), [table.column(each) for each in labels], sentences_in(table)
    tags = {name: tags_in(table, name, every) for name in names}
    tagged, held = np.flatnonzero(list(map(bool, tags[names[0]]))), np.zeros(len(every), bool)
    texts, count = [key(" ".join(each)) for each in every], int(np.clip(len(tagged) / 10, 100, MOST_HELD))
    held[tagged] = held_out(
        [[texts[at] for at in tagged]], groups if groups is None else groups[tagged], count, request.seed
    )
    unseen = {texts[at] for at in np.flatnonzero(held)}
    learnt = [at for at, text in enumerate(texts) if text and text not in unseen]
    sentences = [every[at] for at in learnt]
    columns = [_Column.of(name, dict(enumerate(tags[name][at] for at in learnt))) for name in names]
    if source:
        theirs, _ = sentences_in(source)
        kept = [at for at, each in enumerate(theirs) if each and key(" ".join(each)) not in unseen][:MOST_SOURCE]
        if find_column(LABEL, source.frame.columns):
            their_tags = tags_in(source, LABEL, theirs)
            columns.append(_Column.of(SOURCE, dict(enumerate((their_tags[at] for at in kept), len(sentences)))))
        sentences += [theirs[at] for at in kept]
    contest = Contest(TAGGING, table, held, request, notes)
    contest.polish = partial(_settle_eagerness, contest.held)
    for column in columns[: len(names)]:
        start = time.perf_counter()
        contest.enter({column.name: _without_transfer(column, sentences)}, NO_TRANSFER, start, pretrained=False)
    purpose = "English tags" if is_english([" ".join(each) for each in sentences]) else "tags"
    if NO_TRANSFER not in request.methods and (network := first_available(request, purpose, _network, notes)):
        contest.run(_syllabus(network, sentences, columns, names, request))
    return contest.conclude(Field(TOKENS, "text", "files"), names)
