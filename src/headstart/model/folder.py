"""The model folder: `model.json`, and one subfolder of tensors that it names and checksums.

A save writes a new subfolder and then swaps `model.json`. That swap is one atomic step on every operating system,
so the folder holds the old model or the new one, whenever the process dies.
"""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors.numpy import load_file, save_file

from headstart.data.digests import digest
from headstart.errors import UserError
from headstart.model.kinds import register
from headstart.model.model import Model
from headstart.model.sequences.contract import SequenceModel
from headstart.parts import pack, unpack, walk

FORMAT = 3  # each format so far only adds kinds, and fields with defaults
MANIFEST, TENSORS = "model.json", "tensors.safetensors"
_PARTS = re.compile(r"parts-(\d+)")


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and "headstart_format" in manifest else None


def is_model(folder: Path) -> bool:
    return _manifest(folder) is not None


def check_destination(folder: Path) -> None:
    """Refuse a place that holds anything but a headstart model, or that cannot be written to."""
    if folder.exists() and not (folder.is_dir() and (_manifest(folder) or not any(folder.iterdir()))):
        raise UserError(f"{folder} exists and is not a headstart model, so it is not replaced. Choose another name.")
    above = next(each for each in folder.absolute().parents if each.exists())
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise UserError(f"{folder} cannot be written: {above} is not a folder that you can write to.")


def _files(parts: Path) -> dict[str, Path]:
    return {
        each.relative_to(parts).as_posix(): each
        for each in sorted(parts.rglob("*"))
        if each.is_symlink() or not each.is_dir()
    }


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _write(model: Model | SequenceModel, folder: Path) -> None:
    older = [each for each in folder.iterdir() if _PARTS.fullmatch(each.name)]
    parts = folder / f"parts-{1 + max((int(each.name[6:]) for each in older), default=0)}"
    draft = parts / MANIFEST
    parts.mkdir()
    try:
        tree, tensors = pack(model, parts)
        save_file(tensors, parts / TENSORS)
        files = _files(parts)
        checksums = {name: digest(path) for name, path in files.items()}
        manifest = {"headstart_format": FORMAT, "parts": parts.name, "sha256": checksums, "model": tree}
        draft.write_text(json.dumps(manifest, indent=1, allow_nan=False), encoding="utf-8")
        for path in (*files.values(), draft):
            shutil.copymode(draft, path)  # safetensors makes files that only their owner can read
            _flush(path)
    except BaseException:
        shutil.rmtree(parts, ignore_errors=True)
        raise
    os.replace(draft, folder / MANIFEST)
    for each in older:
        shutil.rmtree(each, ignore_errors=True)


def save_model(model: Model | SequenceModel, folder: Path) -> None:
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}.unfinished")
    try:
        with FileLock(Path(tempfile.gettempdir(), f"headstart-{digest(os.fsencode(folder))[:16]}.lock"), mode=0o666):
            check_destination(folder)
            if _manifest(folder):
                return _write(model, folder)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            try:
                _write(model, draft)
                if folder.exists():
                    folder.rmdir()
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except UserError:
        raise
    except Exception as error:  # a full disk is an OSError, or the error of the library that was writing
        raise UserError(f"The model could not be saved to {folder}: {error}") from error


def _read(folder: Path, manifest: dict[str, Any]) -> Any:
    parts = folder / manifest["parts"]
    if not _PARTS.fullmatch(manifest["parts"]) or parts.is_symlink():
        raise ValueError("it points outside itself")
    files = {name: path for name, path in _files(parts).items() if not path.name.startswith(".")}
    for name in sorted(files.keys() | manifest["sha256"].keys()):
        if name not in files or files[name].is_symlink() or digest(files[name]) != manifest["sha256"].get(name):
            raise ValueError(f"{name} is missing or has changed")
    register(json.dumps(manifest["model"]))
    model = unpack(manifest["model"], load_file(parts / TENSORS), parts)
    if not isinstance(model, Model | SequenceModel):
        raise ValueError("it does not describe a model")
    return model


def load_model(folder: Path, module: Any = None) -> Any:
    """`module` is the user's own encoder, for a model that was trained with one."""
    manifest = _manifest(folder)
    if manifest is None:
        raise UserError(f"{folder} is not a headstart model: it has no readable {MANIFEST}.")
    if (version := manifest["headstart_format"]) not in range(1, FORMAT + 1):
        raise UserError(f"{folder} is in format {version}, and this version reads up to {FORMAT}. Upgrade headstart.")
    try:
        model = _read(folder, manifest)
    except ImportError as error:
        raise UserError(f"{folder} needs a package that is not installed: {error}") from error
    except Exception as error:  # whatever a damaged description makes a part's constructor do
        raise UserError(f"The model in {folder} is damaged: {error}. Copy or train it again.") from error
    for backbone in (each for each in walk(model) if hasattr(each, "adopt") and each.model is None):
        if module is None:
            raise UserError(f"{folder} needs your own module. Open it with load(path, encoder=your_module).")
        backbone.adopt(module)
    return model
