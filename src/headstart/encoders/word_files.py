"""Word vectors through gensim: reading and writing their files, and adapting them to a field's own texts."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from headstart.encoders.words import WordVectors
from headstart.errors import UserError, needs_extra

MOST_WORDS = 500_000  # the commonest
FASTTEXT = (793712314).to_bytes(4, "little")
FEWEST_USES = 3
WORDS_A_SECOND = 250_000  # for one epoch
MOST_EPOCHS = 20


def _gensim() -> Any:
    try:
        from gensim import models
    except ImportError:
        raise needs_extra("Word vectors", "words") from None
    return models


def read_vectors(path: Path, texts: Sequence[str] = ()) -> WordVectors:
    """word2vec, GloVe or fastText, compressed or not. A fastText model also gives vectors to the words of `texts`."""
    models = _gensim()
    from gensim.utils import open as opened

    if not path.is_file():
        raise UserError(f"{path} is not a file of word vectors.")
    try:
        with opened(str(path.resolve()), "rb") as file:
            first = file.readline(10_000)
        if first.startswith(FASTTEXT):
            keyed = models.fasttext.load_facebook_vectors(str(path.resolve()))
            words = keyed.index_to_key[:MOST_WORDS]
            plain = WordVectors.of(path.name, words, np.zeros(0))
            words += sorted({word for text in texts for word in plain.words(text)} - set(words))
            return WordVectors.of(path.name, words, keyed[words])
        options = {"binary": ".bin" in path.suffixes, "no_header": len(first.split()) != 2, "unicode_errors": "replace"}
        keyed = models.KeyedVectors.load_word2vec_format(str(path.resolve()), limit=MOST_WORDS, **options)
    except (ValueError, EOFError, OSError, NotImplementedError) as error:
        raise UserError(f"{path} cannot be read as word2vec, GloVe or fastText vectors: {str(error)[:200]}") from error
    kept = [at for at, word in enumerate(keyed.index_to_key) if word is not None]
    return WordVectors.of(path.name, (keyed.index_to_key[at] for at in kept), keyed.vectors[kept])


def write_vectors(words: WordVectors, path: Path) -> None:
    """By the ending: .bin is word2vec's binary form, .vec its text form that fastText shares, and .txt GloVe's."""
    keyed = _gensim().KeyedVectors(words.vectors.shape[1])
    keyed.add_vectors(list(words.index), words.vectors[list(words.index.values())])
    keyed.save_word2vec_format(str(path), binary=path.suffix == ".bin", write_header=path.suffix != ".txt")


def adapted(words: WordVectors, texts: Sequence[str], seconds: float, seed: int) -> WordVectors:
    """Skip-gram training that starts from these vectors. New words that recur get vectors of their own."""
    sentences = [words.words(text) for text in texts]
    model = _gensim().Word2Vec(
        vector_size=words.vectors.shape[1], sg=1, window=8, min_count=FEWEST_USES, sample=1e-4, workers=1, seed=seed,
        hashfxn=lambda word: zlib.crc32(word.encode()),
    )  # fmt: skip
    model.build_vocab(sentences)
    own = model.wv.index_to_key
    if len(own) < 2:
        raise UserError(f"The texts are too few to adapt word vectors to: a word must occur {FEWEST_USES} times.")
    known = np.array([word in words.index for word in own])
    places = [words.index[word] for word in own if word in words.index]
    model.wv.vectors[known] = words.vectors[places]
    epochs = int(np.clip(seconds * WORDS_A_SECOND / model.corpus_total_words, 2, MOST_EPOCHS))
    # The files hold no context vectors. Those are learnt first, with the known words held still.
    for moving, count in ((~known, 1), (np.ones(len(own)), epochs - 1)):
        model.wv.vectors_lockf = moving.astype(np.float32)
        model.train(sentences, total_examples=len(sentences), epochs=count)
    unused = [word for word in words.index if word not in model.wv.key_to_index]
    vectors = np.vstack([model.wv.vectors, words.vectors[[words.index[word] for word in unused]]])
    return WordVectors.of(f"{words.name}, adapted", own + unused, vectors)
