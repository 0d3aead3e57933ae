"""Where each kind of part is defined. Importing a module registers its kinds, and some bring PyTorch with them."""

import re
from importlib import import_module

HOMES = {
    "columns": "encoders.columns",
    "pixels": "encoders.statistics",
    "bands": "encoders.statistics",
    "terms": "encoders.terms",
    "word-vectors": "encoders.words",
    "sparse-codes": "encoders.patches",
    "network": "encoders.small",
    "progressive": "encoders.progressive",
    "trees": "heads.trees",
    "convex": "heads.convex",
    "tagger": "model.sequences.tagger",
    "recogniser": "model.sequences.recogniser",
    "translator": "model.sequences.translator",
}


def register(description: str) -> None:
    """The kinds that this JSON names."""
    for kind in HOMES.keys() & set(re.findall(r'"kind": "([\w-]+)"', description)):
        import_module(f"headstart.{HOMES[kind]}")
