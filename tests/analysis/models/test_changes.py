"""Merges and splits, for every kind of rule, alone and on top of one another."""

from functools import cache

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from coterie.analysis.algorithms.registry import plan
from coterie.analysis.distance.space import Space
from coterie.analysis.models.additions import add_segments
from coterie.analysis.models.assignment import place, shortfalls
from coterie.analysis.models.changes import real_rows
from coterie.analysis.models.prototypes import one_point_each
from coterie.analysis.models.revisions import merge_segments, split_segment
from coterie.analysis.prepare.data import prepare_data
from coterie.analysis.sensitivity.bootstrap import resample
from coterie.flows.study import segment
from coterie.runs.applying.assigning import assign_dataset
from coterie.runs.applying.explaining import explain_row
from coterie.runs.sql.exporting import export_sql
from coterie.schemas.model import Addition, Merge, SegmentName, Split
from tests.analysis.building import QUICK, blobs, dataset, study, table

KINDS = ["kmeans", "pam", "gaussian", "ellipses", "kamila", "latent_class", "dbscan"]


@cache
def fitted(algorithm):
    values, truth = blobs([60, 50, 40, 30], apart=9)
    frame = table(np.vstack([values, [[40, -30]]]))
    if algorithm in ("pam", "kamila", "latent_class"):
        frame["plan"] = np.array(list("abca"))[np.append(truth, 0)]
        frame.loc[::17, "x0"] = np.nan
    chosen = {"algorithms": [algorithm], "k": 4, "sensitivity": {"seeds": 0, "bootstrap": 0}}
    return study(frame, **chosen).model, dataset(frame, **QUICK | chosen)


def rows_of(model, checked):
    return prepare_data(checked.frame, checked.spec, model.preparation)


def with_addition(model, rows, id):
    values = rows.everything.values
    point = values[:, ~np.isnan(values).any(axis=0)][:, 0].tolist()
    added = Addition(point=point, weights=[1, 1, 0][: len(point)], radius=0.15)
    grown = add_segments(model, [added], model.preparation)
    return grown.model_copy(update={"segments": [*model.segments, SegmentName(id=id, label="")]})


@pytest.mark.parametrize("algorithm", KINDS)
def test_a_change_moves_only_its_own_rows_and_sql_and_explain_follow(algorithm):
    model, checked = fitted(algorithm)
    rows, ids = rows_of(model, checked), assign_dataset(model, checked)["segment"].to_numpy()
    steps = [
        (lambda m: split_segment(m, 1, 5, rows, 1), {1}, {1, 5}),
        (lambda m: with_addition(m, rows, 6), {0, 1, 2, 3, 4, 5}, {6}),
        (lambda m: merge_segments(m, [3, 5, 2]), {2, 3, 5}, {3}),
        (lambda m: split_segment(m, 3, 7, rows, 1), {3}, {3, 7}),
        (lambda m: split_segment(m, 6, 8, rows, 1), {6}, {6, 8}),
        (lambda m: merge_segments(m, [8, 4]), {4, 8}, {8}),
    ]
    for change, sources, targets in steps:
        model = change(model)
        before, ids = ids, assign_dataset(model, checked)["segment"].to_numpy()
        moved = before != ids
        assert moved.any() and set(before[moved]) <= sources and set(ids[moved]) <= targets
        assert set(ids) - {0} == {segment.id for segment in model.segments}
    with duckdb.connect() as database:
        database.register("t", checked.frame.assign(n=range(len(ids))))
        numbered = checked.reading.model_copy(update={"numbered": False})
        query = export_sql(
            model, checked.spec.model_copy(update={"id": "n"}), "duckdb", "t", numbered
        )
        assert database.execute(query).df().sort_values("n")["segment"].tolist() == ids.tolist()
    for position in np.flatnonzero(ids)[::25]:
        why = explain_row(model, checked, position)
        assert why.segment == why.distances[0].segment == ids[position] != why.rival
        assert sum(reason.pull for reason in why.reasons) > 0


@given(st.integers(0, 2**32 - 1))
@settings(max_examples=20, deadline=None, derandomize=True)
def test_a_merged_border_leaves_no_trace_in_the_margin(seed):
    rng = np.random.default_rng(seed)
    centres, rows = rng.normal(size=(4, 3)), rng.normal(size=(50, 3))
    rule, changes = one_point_each("centres", centres.T), [Merge(group=1, into=3)]
    placed = place(rule, Space.euclidean(rows.T), changes)
    apart = cdist(rows, centres)
    apart = np.column_stack([apart[:, 0], apart[:, 2], apart[:, [1, 3]].min(axis=1)])
    first, second, _ = np.sort(apart).T
    assert placed.groups.tolist() == apart.argmin(axis=1).tolist()
    np.testing.assert_allclose(placed.margin, 1 - first / second)


def test_merging_the_halves_of_a_split_gives_the_model_back():
    model, checked = fitted("gaussian")
    rows = rows_of(model, checked)
    undone = merge_segments(split_segment(model, 2, 9, rows, 1), [2, 9])
    assert assign_dataset(undone, checked).equals(assign_dataset(model, checked))
    assert np.array_equal(shortfalls(undone, rows.everything), shortfalls(model, rows.everything))


@pytest.mark.parametrize(("algorithm", "held"), [("kmeans", 0), ("kamila", 2), ("pam", 6)])
def test_the_real_rows_in_a_split_model_are_counted(algorithm, held):
    model, checked = fitted(algorithm)
    assert real_rows(split_segment(model, 1, 5, rows_of(model, checked), 1)) == held


def test_the_margin_of_a_split_segment_heeds_both_borders():
    rule = one_point_each("centres", np.array([[0.0, 10]]))
    rows = Space.euclidean(np.array([[0.5, 4.5, 9]]))
    placed = place(rule, rows, [Split(group=0, points=[[-2], [2]])])
    assert placed.groups.tolist() == [2, 2, 1]
    np.testing.assert_allclose(placed.margin, [1 - 1.5 / 2.5, 1 - 4.5 / 5.5, 1 - 1 / 9])


def test_rows_that_are_all_alike_cannot_be_split():
    values = np.vstack([np.zeros((30, 2)), blobs([30])[0] + 20])
    model, checked = study(values, algorithms=["kmeans"], k=2).model, dataset(values)
    alike = assign_dataset(model, checked)["segment"][0]
    assert split_segment(model, alike, 3, rows_of(model, checked), 1) is None


def jaccards(values, k, change):
    """By segment id, over resamples of the k-means model after `change`."""
    checked = dataset(
        values, algorithms=["kmeans"], k=k, preset="textbook", prepare={"scale": "none"}
    )
    model = study(
        values, **checked.spec.model_dump(include={"k", "preset", "prepare"}), algorithms=["kmeans"]
    ).model
    prepared = prepare_data(checked.frame, checked.spec, model.preparation)
    model = change(model, prepared, assign_dataset(model, checked)["segment"].to_numpy())
    (method,) = plan(checked.spec, prepared, model).methods
    (fit,) = method.fit(prepared.sample, [], np.random.default_rng(0))
    means = resample(fit, prepared.sample, range(20), 1).means
    return {segment.id: mean for segment, mean in zip(model.segments, means, strict=True)}


def test_the_bootstrap_passes_a_merge_that_mends_a_group():
    values, truth = blobs([100, 100, 100], apart=12)

    def mend(model, rows, ids):
        halves = max((np.unique(ids[truth == group]) for group in range(3)), key=len)
        return merge_segments(model, halves.tolist())

    assert min(jaccards(values, 4, mend).values()) > 0.95


def test_the_bootstrap_fails_a_merge_of_arbitrary_slices():
    angles = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    assert min(jaccards(ring, 4, lambda model, *_: merge_segments(model, [1, 2])).values()) < 0.75


def test_the_bootstrap_tells_a_real_split_from_an_arbitrary_one():
    values = np.vstack([blobs([100, 100], apart=10, columns=6)[0], blobs([120], columns=6)[0] + 60])
    real = jaccards(values, 2, lambda model, rows, _: split_segment(model, 1, 3, rows, 1))
    arbitrary = jaccards(values, 2, lambda model, rows, _: split_segment(model, 2, 3, rows, 1))
    assert min(real.values()) > 0.95
    # The halves are as frail as those that k-means finds in that group alone.
    alone = jaccards(values[200:], 2, lambda model, *_: model)
    assert arbitrary[1] > 0.95 and max(alone.values()) < 0.85
    assert arbitrary[2] + arbitrary[3] == pytest.approx(sum(alone.values()), abs=0.15)


def test_a_given_mixture_has_its_borders_measured_as_when_it_was_fitted():
    towns = np.random.default_rng(0).normal(size=(300, 2)) + np.arange(300)[:, None] % 3 * [9, 0]
    checked = dataset(towns, **QUICK, algorithms=["ellipses"], k=3)
    first = segment(checked)
    border, again = (a.choice.chosen.border for a in (first, segment(checked, given=first.model)))
    assert again.cut_share == border.cut_share and again.strength == pytest.approx(border.strength)
