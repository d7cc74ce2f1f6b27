"""With `preset: textbook`, R's numbers come out."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from coterie.analysis.algorithms import trees
from coterie.analysis.algorithms.base import Fit
from coterie.analysis.algorithms.dbscan import Dbscan
from coterie.analysis.algorithms.diana import Diana
from coterie.analysis.algorithms.hierarchical import Hierarchical, grow
from coterie.analysis.algorithms.kmeans import KMeans
from coterie.analysis.algorithms.pam import Pam
from coterie.analysis.distance.neighbours import neighbour_distances
from coterie.analysis.selection import gap
from coterie.analysis.sensitivity import bootstrap
from coterie.analysis.validation.agreement import ari
from coterie.analysis.validation.indices import score, within_squares
from coterie.analysis.validation.quality import measure
from tests.analysis.building import RAW, blobs, segments, space, study
from tests.analysis.r_tables import cases, frames, space_of


@pytest.fixture(scope="module")
def tables(shared_data):
    return frames(shared_data)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def from_zero(labels):
    return np.array(labels) - 1


def assert_distances(found, case, no_overlap=1):
    condensed = found.condensed()
    assert condensed.sum() == approx(case["sum"] + case["n_na"] * no_overlap, rel=1e-9)
    if "condensed" in case:
        assert condensed == approx([no_overlap if d is None else d for d in case["condensed"]])
    for pair in case.get("pairs", []):
        assert found.matrix()[pair["i"] - 1, pair["j"] - 1] == approx(pair["d"], rel=1e-6)


def test_scaling(shared_data, tables):
    for name in ("scale(arrests)", "scale(bank400_num)"):
        rows = np.array(cases(shared_data, "scale")[name]["first_rows"])
        assert space_of(name, tables).values.T[: len(rows)] == approx(rows)


def test_euclidean_and_manhattan(shared_data, tables):
    holed = [[1, 2, 3], [2, np.nan, 5], [np.nan, 0, 1], [np.nan, 4, np.nan]]
    skip = dict.fromkeys(["x0", "x1", "x2"], {"if_missing": "skip"})
    for call, case in cases(shared_data, "dist").items():
        distance = call.split("'")[-2]
        found = space(holed, distance=distance, columns=skip) if "NA" in call else None
        found = found or space_of(call, tables)
        assert_distances(found, case, found.metric.no_overlap)


def test_gower(shared_data, tables):
    typed = {
        "constant_column": {"a": [0, 1, 2, 4], "b": 7},
        "no_shared_column": {"a": [0, None, 2, 4], "b": [None, "u", "v", "u"]},
        "ordinal_unused_level": {"a": pd.Categorical(list("bcee"), list("abcde"), ordered=True)},
    }
    for name, case in cases(shared_data, "gower").items():
        if name in typed:
            assert_distances(space(pd.DataFrame(typed[name]), distance="gower"), case)
        else:
            assert_distances(space_of(case["call"], tables), case)


@pytest.mark.parametrize("name", ["states_raw", "states_scaled", "usarrests_scaled", "other"])
def test_tree_heights_and_cuts(shared_data, tables, name):
    for label, case in cases(shared_data, f"hclust_{name}").items():
        if "plain_input" in label:
            continue
        line = label == "ties_line_single"
        found = space([0, 1, 2, 3, 10, 11, 12, 13]) if line else space_of(case["call"], tables)
        tree = grow(found, case["call"].split("'")[-2])
        assert tree[:, 2] == approx(case["height"], rel=1e-9)
        for k, labels in case["cutree_k"].items():
            cut = trees.cut(tree, int(k))
            assert cut.max() + 1 == int(k)
            assert label.startswith("ties") or ari(cut, from_zero(labels)) == 1
        for cut in case.get("cutree_h", []):
            if "labels" in cut:
                k = trees.groups_at(tree, cut["h"])
                assert ari(trees.cut(tree, k), from_zero(cut["labels"])) == 1


def test_silhouettes(shared_data, tables):
    for case in cases(shared_data, "silhouette").values():
        (found,) = score(space_of(case["call"], tables), [from_zero(case["labels"])])
        assert found.widths == approx(case["width"], abs=1e-9)


def test_dunn_and_calinski_harabasz(shared_data, tables):
    for case in cases(shared_data, "cluster_stats").values():
        found, labels = space_of(case["call"], tables), from_zero(case["labels"])
        quality = measure(found, labels, np.bincount(labels))
        assert quality.dunn == approx(case["dunn"])
        assert quality.calinski_harabasz == approx(case["ch"])
        assert quality.silhouette == approx(case["avg.silwidth"])
        assert within_squares(found, labels).sum() == approx(case["within.cluster.ss"])


def test_adjusted_rand(shared_data):
    for name, case in cases(shared_data, "ari").items():
        if name not in ("one_cluster_each", "all_singletons"):
            assert ari(from_zero(case["a"]), from_zero(case["b"])) == approx(case["ari"])


def test_kmeans_is_within_half_a_percent_of_hartigan_wong(shared_data, tables, rng):
    for name, case in cases(shared_data, "kmeans").items():
        for fit in KMeans(100).fit(space_of(name, tables), list(map(int, case["by_k"])), rng):
            assert fit.objective <= 1.005 * case["by_k"][str(fit.k)]["tot.withinss"], name


def test_pam_reaches_rs_objective(shared_data, tables, rng):
    for name, case in cases(shared_data, "pam").items():
        for fit in Pam().fit(space_of(name, tables), list(map(int, case["by_k"])), rng):
            assert fit.objective / case["n"] <= 1.001 * case["by_k"][str(fit.k)]["objective_swap"]


def test_dbscan_labels(shared_data, tables, rng):
    lines = {"minpts": [0, 1, 2, 10], "shared": [0, 1, 2, 3, 12, 21, 22, 23, 24]}
    reference = cases(shared_data, "dbscan")
    rings = space(tables["rings"])
    assert neighbour_distances(rings, 5).sum() == approx(reference.pop("rings_knn4")["sum"])
    for name, case in reference.items():
        found = rings if name.startswith("rings") else space(lines[name.split("_")[0]])
        (fit,) = Dbscan(case["eps"], case["minPts"]).fit(found, [], rng)
        core, labels = fit.core_distances <= case["eps"], from_zero(case["labels"])
        assert core.tolist() == list(map(bool, case["core"]))
        assert fit.labels[core].tolist() == labels[core].tolist()
        if "no_border" not in name:
            assert (fit.labels < 0).tolist() == (labels < 0).tolist()
            # R gives a row that two groups reach to the first, and we to the nearer.
            reach = found.matrix()[:, core] <= case["eps"]
            sure = np.array([len(set(labels[core][row])) < 2 for row in reach])
            assert fit.labels[sure].tolist() == labels[sure].tolist()


@pytest.mark.parametrize("name", ["ruspini", "usarrests", "usarrests_ward", "states"])
def test_gap(shared_data, tables, name):
    case = cases(shared_data, "gap")[f"{name}_p2_pca"]
    found, method = (
        space_of(case["call"], tables),
        Hierarchical("ward.D2") if "ward" in name else KMeans(),
    )
    references = gap.reference_spreads(method, found, len(case["k"]), range(100), 1)
    ours = gap.compare(
        method, found, gap.observed_spread(method, found, len(case["k"]), 1), references
    )
    # Two means of 100 draws differ by up to 0.4 errors. Our references also get 2 starts to R's
    # 25, which raises the gap by up to 0.3.
    assert ours.gap == approx(case["gap"], abs=0.7 * max(case["SE.sim"]))
    assert ours.error == approx(case["SE.sim"], rel=0.35)
    assert ours.vote == case["chosen_k"]["firstSEmax"]


def test_bootstrap_jaccard(shared_data, tables):
    methods = {"kmeans": KMeans(10), "ward": Hierarchical("ward.D2"), "pam": Pam()}
    for name in ("ruspini_kmeans4", "usarrests_kmeans4", "usarrests_ward4", "usarrests_pam4"):
        case = cases(shared_data, "clusterboot")[name]
        fit = Fit(methods[name.split("_")[1][:-1]], from_zero(case["labels"]))
        draws = bootstrap.resample(fit, space_of(case["call"], tables), range(300), 1)
        errors = np.hypot(draws.errors, case["standard_error"])
        assert (abs(draws.means - case["mean_jaccard"]) <= 4 * errors + 0.005).all(), name


def test_the_tutorials_come_out_of_a_whole_study(shared_data, tables):
    tutorial = cases(shared_data, "tutorial")
    complete = {"hierarchical": {"linkages": ["complete"]}}
    for k, labels in tutorial["states"]["cutree_k"].items():
        found = study(tables["states"], **RAW, algorithms=complete, k=int(k))
        assert ari(segments(found), from_zero(labels)) == 1
    found = study(tables["blobs"], **RAW, algorithms={"kmeans": {}}, k=3)
    centres = np.array(sorted(found.model.rule.points))
    assert centres == approx(np.array(tutorial["three_blobs"]["centers"]), rel=1e-5)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_diana(tmp_path, rng):
    values = blobs([30, 20, 25], apart=3, columns=4)[0]
    np.savetxt(tmp_path / "x.txt", values)
    script = "x <- cluster::diana(read.table('x.txt')); cat(cutree(as.hclust(x), 2:9), x$height)"
    output = subprocess.check_output(["Rscript", "-e", script], cwd=tmp_path, text=True)
    cuts, heights = np.split(np.array(output.split(), float), [8 * len(values)])
    fits = Diana().fit(space(values), range(2, 10), rng)
    assert [ari(f.labels, cut) for f, cut in zip(fits, cuts.reshape(8, -1), strict=True)] == [1] * 8
    assert [fit.settings["height"] for fit in fits] == approx(sorted(heights)[::-1][:8], rel=1e-5)
