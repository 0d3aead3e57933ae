"""headstart beside scikit-learn's usual models, on seeded draws from numeric tables.

Usage: tables.py TABLE... The class is the column named label, or else the last.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from headstart import Classifier

DRAWS, ROWS = 10, 200
MODELS = {
    "headstart": Classifier(),
    "logistic": make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000)),
    "random forest": RandomForestClassifier(random_state=0),
    "boosting": HistGradientBoostingClassifier(random_state=0),
}

if __name__ == "__main__":
    print(f"| table | {' | '.join(MODELS)} |\n" + "| --- " * (len(MODELS) + 1) + "|")
    for path in map(Path, sys.argv[1:]):
        table, cells = pd.read_csv(path).drop_duplicates(), []
        label = "label" if "label" in table else table.columns[-1]
        for model in MODELS.values():
            scores, start = [], time.perf_counter()
            for seed in range(DRAWS):
                rows = table.sample(frac=1, random_state=seed)
                inputs, labels = rows.drop(columns=label), rows[label]
                scores.append(model.fit(inputs[:ROWS], labels[:ROWS]).score(inputs[ROWS:], labels[ROWS:]))
            cells.append(f"{100 * np.mean(scores):.1f} in {(time.perf_counter() - start) / DRAWS:.1f} s")
        print(f"| {path.parent.name}/{path.stem} | {' | '.join(cells)} |", flush=True)
