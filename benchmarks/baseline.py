"""The reference study as a careful analyst writes it: python -m benchmarks.baseline TABLE.csv"""

import json
import sys

import kmedoids
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

KS = range(2, 11)
QUADRATIC_ROWS = 10_000


def dunn(matrix, labels):
    diameter, separation = 0.0, np.inf
    for group in np.unique(labels):
        inside = labels == group
        rows = matrix[inside]
        diameter = max(diameter, rows[:, inside].max())
        separation = min(separation, rows[:, ~inside].min())
    return separation / diameter


def gap(values, rng, draws=20):
    def spreads(table):
        fits = (KMeans(k, n_init=1, random_state=0).fit(table) for k in range(1, KS.stop))
        return np.log([fit.inertia_ for fit in fits])

    centred = values - values.mean(axis=0)
    rotated = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    low, high = rotated.min(axis=0), rotated.max(axis=0)
    references = [spreads(rng.uniform(low, high, values.shape)) for _ in range(draws)]
    return np.mean(references, axis=0) - spreads(values)


def bootstrap(values, labels, k, rng, draws=50):
    jaccard = np.zeros(k)
    for draw in range(draws):
        rows = np.unique(rng.integers(len(values), size=len(values)))
        refit = KMeans(k, n_init=10, random_state=draw).fit_predict(values[rows])
        shared = np.bincount(labels[rows] * k + refit, minlength=k * k).reshape(k, k)
        jaccard += (shared / (shared.sum(1)[:, None] + shared.sum(0) - shared)).max(axis=1)
    return jaccard / draws


def study(path):
    rng = np.random.default_rng(1)
    frame = pd.read_csv(path, index_col="id")
    values = ((frame - frame.mean()) / frame.std()).to_numpy()
    sample = rng.permutation(len(values))[:QUADRATIC_ROWS]
    condensed = pdist(values[sample])
    matrix = squareform(condensed)

    fits = {k: KMeans(k, n_init=25, random_state=1).fit(values) for k in KS}
    labellings = {("kmeans", k): fit.labels_[sample] for k, fit in fits.items()}
    objectives = {"kmeans": {k: fit.inertia_ for k, fit in fits.items()}, "pam": {}}
    for k in KS:
        fit = kmedoids.fasterpam(matrix, k, random_state=1)
        labellings["pam", k] = fit.labels
        medoids = values[sample[fit.medoids]]
        nearest = np.min([np.linalg.norm(values - medoid, axis=1) for medoid in medoids], axis=0)
        objectives["pam"][k] = nearest.sum()
    for method in ("ward", "complete", "average", "single"):
        tree = linkage(condensed, method)
        labellings |= {(method, k): fcluster(tree, k, "maxclust") for k in KS}
    scores = {
        name: (silhouette_score(matrix, labels, metric="precomputed"), dunn(matrix, labels))
        for name, labels in labellings.items()
    }

    k = max(KS, key=lambda k: scores["kmeans", k])
    labels = fits[k].labels_
    refits = (KMeans(k, n_init=25, random_state=seed).fit_predict(values) for seed in range(2, 12))
    return {
        "k": k,
        "silhouette": scores["kmeans", k][0],
        "objectives": objectives,
        "gap": gap(values[sample], rng).tolist(),
        "seeds": [adjusted_rand_score(labels, refit) for refit in refits],
        "jaccard": bootstrap(values[sample], labels[sample], k, rng).tolist(),
        "profile": frame.groupby(labels).describe().to_numpy().tolist(),
    }


if __name__ == "__main__":
    print(json.dumps(study(sys.argv[1])))
