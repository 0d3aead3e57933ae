"""The registry of everything a model is made of, and its translation to JSON settings and tensors.

A part is a dataclass whose fields hold JSON values, arrays, other parts, or lists and dicts of those. A part that
wraps another library's object has `write(folder)` and `read(folder)` instead, and gets a subfolder of its own, however
often the tree holds it. Any other part has `settings()`, the arguments of its constructor.
"""

from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T", bound=type)
KINDS: dict[str, Any] = {}


def part(kind: str) -> Callable[[T], T]:
    """Register a class under the name that saved models know it by."""

    def register(cls: T) -> T:
        KINDS[kind] = cls
        return cls

    return register


def _settings(value: Any) -> dict[str, Any]:
    if hasattr(value, "settings"):
        return dict(value.settings())
    return {each.name: getattr(value, each.name) for each in fields(value) if each.init}


def walk(value: Any) -> Iterator[Any]:
    """Every part in a tree."""
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    if type(value) in KINDS.values():
        yield value
        inside = () if hasattr(value, "write") else _settings(value).values()
    for each in inside:
        yield from walk(each)


def pack(root: Any, folder: Path) -> tuple[Any, dict[str, np.ndarray]]:
    """Split a tree of parts into JSON and named tensors."""
    kinds = {cls: kind for kind, cls in KINDS.items()}
    tensors: dict[str, np.ndarray] = {}
    subfolders: dict[int, int] = {}

    def visit(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            tensors[name := str(len(tensors))] = np.ascontiguousarray(value)
            return {"kind": "tensor", "name": name}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, list | tuple):
            return [visit(each) for each in value]
        if isinstance(value, dict):
            return {"kind": "dict", "items": {key: visit(each) for key, each in value.items()}}
        if type(value) not in kinds:
            return value
        kind = kinds[type(value)]
        if hasattr(value, "write"):
            if id(value) not in subfolders:
                (subfolder := folder / f"{kind}-{len(subfolders)}").mkdir()
                subfolders[id(value)] = len(subfolders)
                value.write(subfolder)
            return {"kind": kind, "number": subfolders[id(value)]}
        return {"kind": kind, "fields": {name: visit(each) for name, each in _settings(value).items()}}

    return visit(root), tensors


def unpack(tree: Any, tensors: dict[str, np.ndarray], folder: Path) -> Any:
    """Rebuild what `pack` took apart. Only registered kinds are ever constructed."""

    @cache
    def read(kind: str, number: int) -> Any:
        return KINDS[kind].read(folder / f"{kind}-{number}")

    def visit(value: Any) -> Any:
        if isinstance(value, list):
            return [visit(each) for each in value]
        if not isinstance(value, dict):
            return value
        kind = value["kind"]
        if kind == "tensor":
            return tensors[value["name"]]
        if kind == "dict":
            return {key: visit(each) for key, each in value["items"].items()}
        if "number" in value:
            return read(kind, int(value["number"]))
        return KINDS[kind](**{name: visit(each) for name, each in value["fields"].items()})

    return visit(tree)
