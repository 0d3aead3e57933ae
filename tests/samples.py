"""Small generated data of each kind."""

import av
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

WORDS = {
    "fruit": "apple pear plum mango lemon grape melon cherry",
    "tool": "hammer wrench drill chisel pliers saw file clamp",
}
FILLER = ["old", "new", "big", "small", "red", "blue", "green", "good", "cheap", "lost", "found", "spare", "other"]


def texts(count=60, seed=0):
    rng, labels = np.random.default_rng(seed), [list(WORDS)[at % 2] for at in range(count)]
    return [" ".join([*rng.choice(FILLER, 3), *rng.choice(WORDS[label].split(), 2)]) for label in labels], labels


def shape(label, rng, side=48):
    """A disc or a cross, of any colour, size and place."""
    picture = Image.fromarray(rng.integers(90, 130, (side, side, 3), dtype=np.uint8))
    size = int(rng.integers(side // 3, side // 2))
    x, y = rng.integers(0, side - size, 2).tolist()
    pen, colour = ImageDraw.Draw(picture), tuple(rng.integers(150, 256, 3).tolist())
    if label == "disc":
        pen.ellipse([x, y, x + size, y + size], colour)
    else:
        pen.line([x, y, x + size, y + size], colour, size // 5)
        pen.line([x + size, y, x, y + size], colour, size // 5)
    return picture


def shapes(count=40, seed=0, side=48):
    rng, labels = np.random.default_rng(seed), [("disc", "cross")[at % 2] for at in range(count)]
    return [shape(label, rng, side) for label in labels], labels


def weaves(count, seed):
    """Stripes or checks, at any phase and period, under noise."""
    rng, (down, across) = np.random.default_rng(seed), np.mgrid[:20, :20]
    pictures, labels = [], [("stripes", "checks")[at % 2] for at in range(count)]
    for label in labels:
        waves = [np.sin(axis * rng.uniform(1.3, 2.2) + rng.uniform(0, 7)) for axis in (down + across, down - across)]
        pattern = waves[rng.integers(2)] if label == "stripes" else (waves[0] + waves[1]) / 2**0.5
        pictures.append((128 + 30 * pattern + rng.normal(0, 14, (20, 20))).clip(0, 255).astype(np.uint8))
    return pictures, labels


def hatchings(count, seed):
    """Faint lines that rise or fall, at any phase, period and brightness, under noise."""
    rng, (down, across) = np.random.default_rng(seed), np.mgrid[:16, :16]
    pictures, labels = [], [("rising", "falling")[at % 2] for at in range(count)]
    for label in labels:
        lines = np.sin((down + across * (1 if label == "rising" else -1)) * rng.uniform(1.1, 1.6) + rng.uniform(0, 7))
        pictures.append((rng.uniform(70, 190) + 14 * lines + rng.normal(0, 14, (16, 16))).clip(0, 255).astype(np.uint8))
    return pictures, labels


def tints(count=40, seed=0):
    rng, labels = np.random.default_rng(seed), [("red", "blue")[at % 2] for at in range(count)]
    noise = [
        rng.integers(0, 160, (5, 6, 3)) + (np.array([90, 0, 0]) if label == "red" else np.array([0, 0, 90]))
        for label in labels
    ]
    return [Image.fromarray(each.astype(np.uint8)).resize((48, 40)) for each in noise], labels


def tone(pitch, seconds=0.5, rate=16_000):
    return (0.4 * np.sin(2 * np.pi * pitch * np.arange(int(seconds * rate)) / rate)).astype(np.float32)


def tones(count=40, seed=0):
    rng, labels = np.random.default_rng(seed), [("low", "high")[at % 2] for at in range(count)]
    clips = [tone(rng.uniform(150, 400) * (1 if label == "low" else 8), rng.uniform(0.3, 0.7)) for label in labels]
    return [each + rng.normal(0, 0.02, len(each)).astype(np.float32) for each in clips], labels


def write_clip(path, wave, rate=16_000, codec="pcm_s16le"):
    wave = np.atleast_2d(wave)
    layout = "mono" if len(wave) == 1 else "stereo"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(wave, format="fltp", layout=layout)
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write_folder(root, items, labels):
    for at, (item, label) in enumerate(zip(items, labels, strict=True)):
        (root / label).mkdir(parents=True, exist_ok=True)
        if isinstance(item, str):
            (root / label / f"{at:03}.txt").write_text(item, encoding="utf-8")
        elif isinstance(item, np.ndarray):
            write_clip(root / label / f"{at:03}.wav", item)
        else:
            item.save(root / label / f"{at:03}.png")
    return root


def customers(count=120, seed=0):
    """A table whose label depends on a number and a category."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "spend": rng.uniform(1, 99, count).round(2),
            "plan": rng.choice(["free", "café", "pro"], count),
        }
    )
    return frame.assign(
        label=np.where(frame["spend"] + 30 * (frame["plan"] == "pro") + rng.normal(0, 5, count) > 60, "stays", "leaves")
    )


def blobs(count, classes=3, width=20, noise=1.0, seed=0):
    """The classes' centres do not depend on the seed."""
    labels = np.arange(count) % classes
    centres = np.random.default_rng(99).standard_normal((classes, width))
    return (centres[labels] + noise * np.random.default_rng(seed).standard_normal((count, width))).astype(
        np.float32
    ), labels


def mixed_table(count, seed=0):
    """`hue` can be told from the picture, and `kind` from the note and the amount together."""
    rng = np.random.default_rng(seed)
    (pictures, hues), (notes, kinds), order = tints(count, seed), texts(count, seed), rng.permutation(count)
    frame = pd.DataFrame(
        {"photo": pictures, "hue": hues, "amount": rng.uniform(0, 1, count), "note": np.array(notes)[order]}
    )
    return frame.assign(kind=np.where(frame["amount"] > 0.7, "dear", np.array(kinds)[order]))


NAMES = {"person": ["ada", "bob", "eve", "max"], "place": ["rome", "oslo", "lima", "new york"]}


def tagged(count=80, seed=0):
    """Sentences, their entity tags, and each word's part of speech."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(count):
        person, place = (str(rng.choice(each)).split() for each in NAMES.values())
        filler = rng.choice(FILLER, rng.integers(1, 4)).tolist()
        entities = ["B-person", "O", *["O"] * len(filler), *["B-place", "I-place"][: len(place)]]
        parts = ["NOUN", "VERB", *["ADJ"] * len(filler), *["NOUN"] * len(place)]
        found.append(([*person, "saw", *filler, *place], entities, parts))
    return [list(each) for each in zip(*found, strict=True)]


def write_conll(path, *columns, separator="\t"):
    blocks = (
        "".join(separator.join(row) + "\n" for row in zip(*each, strict=True)) for each in zip(*columns, strict=True)
    )
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


def melodies(count=40, seed=0, letters="abc"):
    """Two different notes, each standing for a letter."""
    rng = np.random.default_rng(seed)
    notes = [rng.permutation(3)[:2] for _ in range(count)]
    clips = [
        np.concatenate([tone((300, 1100, 3000)[at] * rng.uniform(0.95, 1.05), 0.1) for at in each]) for each in notes
    ]
    said = ["".join(letters[at] for at in each) for each in notes]
    return [each + rng.normal(0, 0.02, len(each)).astype(np.float32) for each in clips], said


def parallel(count=300, seed=0):
    """Four of six numbers, in three languages."""
    words = {
        "en": "one two three four five six",
        "de": "eins zwei drei vier fünf sechs",
        "fr": "un deux trois quatre cinq sis",
    }
    rows = np.sort(np.random.default_rng(seed).random((count, 6)).argsort(1)[:, :4], 1)
    colours = {"en": ["red", "blue", "green"], "de": ["rot", "blau", "grün"], "fr": ["rouge", "bleu", "vert"]}
    last = np.random.default_rng(seed).integers(3, size=count)
    return pd.DataFrame(
        {
            code: [
                " ".join([*np.array(own.split())[row], colours[code][at]]) for row, at in zip(rows, last, strict=True)
            ]
            for code, own in words.items()
        }
    )
