"""The pretrained encoders that are tried by default, in order of promise, and where to tap them."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from headstart.encoders.contract import OUTPUT
from headstart.errors import UserError


@dataclass(frozen=True, eq=False)
class Entry:
    """`gflop` is the work for one picture, one second of sound or 100 characters, down to the deepest tap.

    `depth` is the deepest block worth running, where that is not the last. A `module` is the user's own, and a
    `network` is an earlier model's, which has only its `taps`.
    """

    name: str
    kind: str = ""
    revision: str | None = None
    licence: str = "see its model card"
    gflop: float = 0.0
    size: int = 0
    depth: int = 0
    prefix: str = ""
    multilingual: bool = False
    module: Any = field(default=None, repr=False)
    network: Any = field(default=None, repr=False)
    taps: tuple[str, ...] = ()

    @property
    def words(self) -> bool:
        """Whether it names a file, which is one of word vectors."""
        return self.module is None and self.network is None and os.path.isfile(self.name)

    @property
    def untrained(self) -> bool:
        """Of a module: whether every matrix still lies within the bounds that PyTorch draws it from."""
        layers = self.module.modules() if self.module is not None else ()
        matrices = [each.weight for each in layers if type(each).__name__ in ("Linear", "Conv1d", "Conv2d")]
        drawn = all(each.abs().max() <= 1.0001 * each[0].numel() ** -0.5 for each in matrices)
        return self.name in SMALL.values() or (bool(matrices) and drawn)


OWN = "the user's own"  # in place of a licence
SMALL = {"image": "small-cnn", "table": "small-mlp"}  # untrained
ST = "sentence-transformers/"
# fmt: off
CATALOGUE = [
    Entry("google/siglip2-base-patch16-224", "image", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", "Apache-2.0", 35),
    Entry("facebook/dinov2-small", "image", "ed25f3a31f01632728cabb09d1542f84ab7b0056", "Apache-2.0", 7, size=168),
    Entry("microsoft/resnet-18", "image", "65a5785d9156231087c481e0c7dd33a5ff6f7e3e", "Apache-2.0", 7.4, size=320),
    Entry(ST + "all-mpnet-base-v2", "text", "e8c3b32edf5434bc2275fc9bab85f82640a19130", "Apache-2.0", 4.6),
    Entry("intfloat/e5-small-v2", "text", "ffb93f3bd4047442299a41ebb6fa998a38507c52", "MIT", 1.4, prefix="query: "),
    Entry(ST + "paraphrase-multilingual-mpnet-base-v2", "text", "4328cf26390c98c5e3c738b4460a05b95f4911f5",
          "Apache-2.0", 5, multilingual=True),
    Entry(ST + "paraphrase-multilingual-MiniLM-L12-v2", "text", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
          "Apache-2.0", 1.4, multilingual=True),
    Entry(ST + "all-MiniLM-L6-v2", "text", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "Apache-2.0", 0.65),
    Entry("openai/whisper-small", "sound", "973afd24965f72e36ca33b3055d56a652f456b4d", "Apache-2.0", 6.2, depth=8),
    Entry("MIT/ast-finetuned-audioset-10-10-0.4593", "sound", None, "BSD-3-Clause", 55),
    Entry("openai/whisper-base", "sound", "e37978b90ca9030d5170a5c07aadb050351a65bb", "Apache-2.0", 1.5, depth=4),
]
# For tasks other than labels and numbers: the first that can be had.
FOR_SEQUENCES = {
    "English tags": [
        Entry("FacebookAI/roberta-base", "text", "e2da8e2f811d1448a5b465c236feacd80ffbac7b", "MIT", depth=9)
    ],
    "tags": [Entry("FacebookAI/xlm-roberta-base", "text", "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089", "MIT", depth=9)],
    "transcription": [CATALOGUE[-1]],
    "translation": [Entry("google-t5/t5-small", "text", "df1b051c49625cf57a3d0d8d3863ed4d13564fe4", "Apache-2.0")],
}
FOR_STYLE = [
    Entry("timm/vgg16.tv_in1k", "image", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", "BSD-3-Clause"), CATALOGUE[2]
]
# fmt: on
# The most promising first. Each is a share of the depth and a pooling; None is the output.
TAPS: dict[str, list[tuple[float | None, str]]] = {
    "image": [(None, ""), (1, ""), (5 / 6, ""), (2 / 3, ""), (1 / 2, ""), (2 / 3, ".std"), (1 / 2, ".std")],
    "text": [(None, ""), (2 / 3, ""), (5 / 6, ""), (1, ".max")],
    "sound": [(3 / 4, ""), (1 / 2, ""), (1, ""), (1 / 4, ""), (1 / 2, ".max"), (3 / 4, ".max"), (None, "")],
    "table": [(None, ""), (1, ""), (1 / 2, "")],
}
_ENGLISH = re.compile(
    "the|of|and|to|is|you|that|it|was|for|on|are|with|they|i|be|this|have|from|or|by|but|not|what|we|when|your|can|"
    "there|my|how|if|will|about|it's|i'm|don't|why|just|at"
)


def entry_for(encoder: Any) -> Entry:
    """The entry for what a user names: a catalogued or any other model, a folder, or a module."""
    if not isinstance(encoder, str | os.PathLike):
        if not hasattr(encoder, "state_dict"):
            raise UserError(
                f"An encoder is a model's name, a folder or a torch module, not a {type(encoder).__name__}."
            )
        return Entry(type(encoder).__name__, module=encoder)
    name = os.fspath(encoder)
    if os.path.isfile(name):
        return Entry(name, "text")
    if kinds := [kind for kind, small in SMALL.items() if small == name]:
        return Entry(name, kinds[0])
    listed = (each for each in CATALOGUE if name.lower() in (each.name.lower(), each.name.lower().partition("/")[2]))
    return Entry(name) if os.path.isdir(name) else next(listed, Entry(name))


def is_english(texts: list[str]) -> bool:
    """Whether English function words make up a fair share of the text, and nearly all longer texts have one."""
    samples = [re.findall(r"[^\W\d]+(?:'\w+)?", text[:1000].lower()) for text in texts[:: 1 + len(texts) // 500]]
    common = [sum(bool(_ENGLISH.fullmatch(word)) for word in words) for words in samples]
    foreign = [count == 0 for count, words in zip(common, samples, strict=True) if len("".join(words)) >= 50]
    return sum(common) >= 0.12 * sum(map(len, samples)) and sum(foreign) <= 0.2 * len(foreign)


def candidates(kind: str, items: list[Any]) -> list[Entry]:
    """For English, the one multilingual candidate is the cheapest. For other text, those come first."""
    listed = [each for each in CATALOGUE if each.kind == kind]
    if kind != "text":
        return listed
    if not is_english(items):
        return sorted(listed, key=lambda each: not each.multilingual)
    cheapest = min((each for each in listed if each.multilingual), key=lambda each: each.gflop, default=None)
    return [each for each in listed if not each.multilingual or each is cheapest]


def default_taps(entry: Entry, kind: str, blocks: int) -> list[str]:
    if entry.taps:
        return list(entry.taps)
    depth = entry.depth or blocks
    taps = [
        OUTPUT if share is None else f"block{max(1, round(share * depth))}{pooling}"
        for share, pooling in TAPS[kind]
        if (not entry.depth if share is None else depth)
    ]
    return list(dict.fromkeys(taps))
