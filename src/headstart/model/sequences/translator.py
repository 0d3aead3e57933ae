"""One network for every pair of languages. A tag before the text says which language to write."""

import re
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from headstart.data.languages import code_of
from headstart.data.sequences import languages_in, texts_in
from headstart.data.table import INPUT, Table
from headstart.encoders import writers
from headstart.encoders.network import Network
from headstart.errors import UserError, needs_extra, unknown
from headstart.model.sequences.contract import Answers, Scored, Shared, Tally
from headstart.parts import part
from headstart.progress import advance

LONGEST = 256  # tokens in one sentence
AVOIDANCE = 15.0  # taken from the score of a token of another language
_SENTENCE_END = re.compile(r"(?<=[.!?。！？])\s+|\n+")


def metrics(language: str = "") -> tuple[Any, Any]:
    try:
        from sacrebleu import BLEU, CHRF
    except ImportError as error:
        raise needs_extra("Translation scores", "translation") from error
    tokens = {"zh": "zh", "ja": "char", "th": "char"}.get(language, "13a")
    return BLEU(tokenize=tokens, effective_order=True), CHRF()


def _bleu_counts(given: list[str], truth: list[str], language: str) -> np.ndarray:
    bleu = metrics(language)[0]
    scores = (bleu.sentence_score(ours, [theirs]) for ours, theirs in zip(given, truth, strict=True))
    return np.array([[*each.counts, *each.totals, each.sys_len, each.ref_len] for each in scores])


def _bleu(sums: np.ndarray) -> float:
    from sacrebleu import BLEU

    return BLEU.compute_bleu(sums[:4].tolist(), sums[4:8].tolist(), sums[8], sums[9], "exp").score / 100


def _language_teller(texts: dict[str, list[str]]) -> Any:
    """Naive Bayes on runs of letters, from the references."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    pairs = [(text, code) for code, own in texts.items() for text in own[:2000] if text]
    teller = make_pipeline(CountVectorizer(analyzer="char_wb", ngram_range=(1, 3)), MultinomialNB(fit_prior=False))
    return teller.fit(*zip(*pairs, strict=True))


@part("translator")
@dataclass
class Translator:
    """`pairs` were trained, each both ways. For each language, `foreign` has the tokens that belong to the others."""

    network: Network
    tags: dict[str, str]
    pairs: list[list[str]]
    foreign: dict[str, np.ndarray]

    @property
    def tokenizer(self) -> Any:
        return self.network.frontend.vocabulary.tokenizer  # type: ignore[attr-defined]

    def source(self, text: str, to: str) -> list[int]:
        return self.tokenizer.encode(self.tags[to] + text).ids

    def translate(self, texts: list[str], to: str) -> tuple[list[str], np.ndarray, dict[int, str]]:
        """A long text goes a sentence at a time."""
        config = self.network.backbone.model.config
        split = [_SENTENCE_END.split(text) if len(text) > 250 else [text] for text in texts]
        pieces = [(row, self.source(each, to)) for row, own in enumerate(split) for each in own if each.strip()]
        errors = {row: f"a sentence is over the limit of {LONGEST} tokens" for row, ids in pieces if len(ids) > LONGEST}
        pieces = [each for each in pieces if each[0] not in errors]
        order, found = sorted(range(len(pieces)), key=lambda at: -len(pieces[at][1])), dict[int, Any]()
        bias = np.zeros(config.vocab_size, np.float32)
        bias[self.foreign.get(to, [])] = -AVOIDANCE
        for batch in (order[first : first + writers.ROWS] for first in range(0, len(order), writers.ROWS)):
            windows, start = [pieces[at][1] for at in batch], [config.decoder_start_token_id]
            limits = [min(LONGEST, 8 + 2 * len(each)) for each in windows]
            written = writers.write(self.network, windows, start, config.eos_token_id, limits, bias)
            found |= dict(zip(batch, written, strict=True))
            advance(f"{self.network.name} into {to}", len(found), len(order))
        answers, sure = [""] * len(texts), np.zeros(len(texts))
        for at, (row, _) in enumerate(pieces):
            answers[row] = f"{answers[row]} {self.tokenizer.decode(found[at][0]).strip()}".strip()
            sure[row] = min(sure[row] or 1, found[at][1])
        return answers, sure, errors

    def _columns(self, table: Table) -> dict[str, str]:
        return {code: name for code, name in languages_in(table, any_name=True).items() if code in self.tags}

    def answer(self, table: Table, shared: Shared, to: str | None = None) -> Answers:
        """From the first column that is named for another of its languages, or else from the only text."""
        columns = self._columns(table)
        lacking = [code for code in self.tags if code not in columns]
        if not to and len(lacking) != 1:
            raise UserError(f"Say which language to write, with --to: {', '.join(self.tags)}.")
        if (to := code_of(to or lacking[0])) not in self.tags:
            raise unknown("language", to, self.tags)
        inputs = texts_in(table, next((name for code, name in columns.items() if code != to), None))
        answers, sure, errors = self.translate(list(inputs.frame[INPUT]), to)
        return Answers(inputs.names, answers, sure, inputs.errors | errors)

    def _routes(self, first: str, last: str) -> list[list[str]]:
        """Straight, and for a pair that was never trained also through a language that joins them."""
        joined = [set(each) for each in self.pairs]
        between = [each for each in self.tags if {first, each} in joined and {each, last} in joined]
        return [[first, last]] + [[first, each, last] for each in between[:1] if {first, last} not in joined]

    def score(self, table: Table, column: str, shared: Shared) -> Scored:
        """The headline is BLEU over the trained pairs together, or over all if the data has none of them."""
        texts = {code: list(texts_in(table, name).frame[INPUT]) for code, name in self._columns(table).items()}
        routes = [route for pair in permutations(texts, 2) for route in self._routes(*pair)]
        written: dict[Any, Any] = {(code,): (own, None) for code, own in texts.items()}
        teller: Any = _language_teller(texts) if routes else None
        found, counts, shown, sure = {}, {}, [], []
        for route in routes:
            if not (rows := [row for row in range(len(table)) if texts[route[0]][row] and texts[route[-1]][row]]):
                continue
            for step in (tuple(route[:length]) for length in range(2, len(route) + 1)):
                written[step] = written.get(step) or self.translate(written[step[:-1]][0], step[-1])[:2]
            given, truth = ([each[row] for row in rows] for each in (written[step][0], texts[route[-1]]))
            counts[name := "→".join(route)] = np.zeros((len(table), 10), int)
            counts[name][rows] = _bleu_counts(given, truth, route[-1])
            found[name] = {
                "kind": "pivot" if route[2:] else "trained" if sorted(route) in self.pairs else "zero-shot",
                "n": len(rows),
                "bleu": _bleu(counts[name].sum(0)),
                "chrf": metrics()[1].corpus_score(given, [truth]).score / 100,
                "right_language": float(np.mean((teller.predict(given) == route[-1]) & np.array(given, bool))),
            }
            shown.append((f"{name}: {texts[route[0]][rows[0]]}", truth[0], given[0]))
            sure += written[step][1][rows].tolist()
        if not found:
            raise UserError(f"There is nothing to score: no row has two of the languages {', '.join(self.tags)}.")
        main = [name for name, each in found.items() if each["kind"] == "trained"] or list(found)
        headline = Tally("bleu", np.sum([counts[name] for name in main], 0), _bleu)
        details = {"bleu": headline.value, "chrf": float(np.mean([found[name]["chrf"] for name in main]))}
        return Scored(headline, details | {"pairs": found}, np.array(sure), shown)
