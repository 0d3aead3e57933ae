"""Stock word vectors against adapted ones, with 200 labels. Usage: word_vectors.py TEXTS.csv VECTORS.

Of the distinct texts, 800 are for scoring, and the others beside the 200 are the unlabelled source.
"""

import sys

import numpy as np
import pandas as pd
from common import row

from headstart import Classifier

if __name__ == "__main__":
    texts, table = pd.read_csv(sys.argv[1]).drop_duplicates("text"), []
    for seed in range(3):
        shuffled = texts.sample(frac=1, random_state=seed)
        few, test, rest = shuffled[:200], shuffled[200:1000], shuffled[1000:][["text"]]
        models = [
            Classifier(encoder=sys.argv[2], source=each, method="probe", seed=seed).fit(few) for each in (None, rest)
        ]
        table.append([each.score(test) for each in models])
        row(seed, *table[-1], *(note for note in models[1].report_["notes"] if "of the words" in note))
    row("mean: stock, adapted", *np.mean(table, axis=0).tolist())
