"""What each rival is given, and what it prints: when it was fitted, its test accuracy, and on which model."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

ENCODERS = {
    "image": "google/siglip2-base-patch16-224",
    "text": "sentence-transformers/all-mpnet-base-v2",
    "sound": "openai/whisper-base",
}


def read(path: Path) -> pd.DataFrame:
    if path.is_file():
        return pd.read_csv(path)[["text", "label"]].rename(columns={"text": "input"})
    files = sorted(path.resolve().glob("*/*"))
    return pd.DataFrame({"input": map(str, files), "label": [each.parent.name for each in files]})


def given() -> tuple[pd.DataFrame, pd.DataFrame, str]:
    train, test, kind = sys.argv[1:]
    return read(Path(train)), read(Path(test)), kind


def finish(fitted: float, predicted: Any, test: pd.DataFrame, model: str) -> None:
    right = [str(ours) == str(truth) for ours, truth in zip(predicted, test["label"], strict=True)]
    print("\n" + json.dumps({"fitted": fitted, "accuracy": sum(right) / len(right), "model": model}))
