"""`Clusterer` against k-means on the encoder's output, which is told the true number. Usage: clusters.py DATA..."""

import sys
from pathlib import Path

import numpy as np
from common import read, row
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score as agreement
from sklearn.preprocessing import normalize

from headstart import Clusterer, Featurizer

if __name__ == "__main__":
    row("data", "classes", "clusters", "AMI", "told the number", "k-means")
    for path in sys.argv[1:]:
        X, y = read(Path(path))
        count, features, found = len(set(y)), normalize(Featurizer().fit_transform(X)), Clusterer().fit(X)
        rival = np.mean(
            [agreement(y, KMeans(count, n_init=3, random_state=seed).fit_predict(features)) for seed in range(3)]
        )
        row(
            path,
            count,
            found.n_clusters_,
            agreement(y, found.labels_),
            agreement(y, Clusterer(count).fit_predict(X)),
            rival,
        )
