"""What a published file says of each row's past, and stickiness."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import coterie
from coterie import api
from coterie.analysis.prepare.features import prepare
from coterie.report.refresh import render_refresh
from coterie.runs.publication.publishing import republish
from coterie.spec.delivery import Report
from coterie.store.study_store import StudyStore
from tests.commands import three_groups
from tests.flows.test_revise import revise

BASE = three_groups()


def published(shop):
    return pd.read_csv(shop.published, index_col=0, keep_default_na=False, dtype=str)


def refreshed(shop, day, frame, **settings):
    shop.settings |= {"as_of": day, **settings}
    return shop.refresh(frame)


def test_each_row_carries_its_last_segment_and_the_day_it_entered_this_one(shop):
    first, stayer, mover = published(shop), BASE["id"][1], BASE["id"][0]
    assert set(first["previous_segment"]) == {""} and first["entered_on"].equals(first["as_of"])
    frame = pd.concat([BASE, BASE[:1].assign(id="newcomer")], ignore_index=True)
    frame.loc[0, ["spend", "visits"]] = BASE.query("group == 2").iloc[0][["spend", "visits"]]
    refreshed(shop, "2099-01-31", frame)
    rows = published(shop)
    assert list(rows)[3:] == ["flags", "previous_segment", "entered_on", "as_of"]
    assert rows.loc[mover].tolist()[4:] == ["1", "2099-01-31", "2099-01-31"]
    assert rows.loc["newcomer"].tolist()[4:] == ["", "2099-01-31", "2099-01-31"]
    assert rows.loc[stayer, "entered_on"] == first.loc[stayer, "entered_on"]
    outcome = refreshed(shop, "2099-02-28", frame)
    assert published(shop).loc[mover].tolist()[4:] == ["3", "2099-01-31", "2099-02-28"]

    live = StudyStore.named(shop.store, "shop").live()
    coterie.load(live.path).approve(by="Test")
    assert published(shop).loc[mover].tolist()[4:] == ["3", *first.loc[mover].tolist()[5:]]
    assert api.verify(live.path).ok and api.verify(outcome.run_dir).ok


def test_stickiness_follows_its_formula_and_is_replayed_and_explained(shop):
    frame, model = BASE.copy(), StudyStore.named(shop.store, "shop").live().model()
    towards = BASE.query("group == 1")[["spend", "visits"]].mean()
    for row, share in enumerate(np.linspace(0.4, 0.8, 12)):
        frame.loc[row, towards.index] += share * (towards - frame.loc[row, towards.index])
    before = published(shop)["segment"].astype(int)
    settings = {"stickiness": 0.3, "propose": {"new_group": 1}}
    outcome = refreshed(shop, "2099-01-31", frame, refresh=settings)

    ids, points = [s.id for s in model.segments], np.array(model.rule.points)
    distances = np.linalg.norm(prepare(model.preparation, frame).T[:, None] - points, axis=2)
    own = distances[np.arange(len(frame)), pd.Index(ids).get_indexer(before)]
    nearest = np.array(ids)[distances.argmin(axis=1)]
    is_sticky = (nearest != before) & (1 - distances.min(axis=1) / own < 0.3)
    rows = published(shop)
    assert 0 < is_sticky.sum() < (nearest != before).sum()
    assert rows["flags"].str.contains("sticky").tolist() == is_sticky.tolist()
    assert rows["segment"].astype(int).tolist() == np.where(is_sticky, before, nearest).tolist()

    assert api.verify(outcome.run_dir, replay=True).ok
    why = coterie.load(outcome.run_dir).explain(is_sticky.idxmax())
    assert why.segment == 1 != why.distances[0].segment and "sticky" in why.flags


def test_value_moves_with_the_customers_and_no_small_move_shows_it(shop):
    frame = BASE[6:].copy()
    shop.settings["profile"] = {"value": "spend"}
    shop.approve(shop.refresh(BASE))
    shift = BASE.groupby("group")[["spend", "visits"]].mean().diff().loc[1]
    frame.loc[6:12, shift.index] += shift
    outcome = refreshed(shop, "2099-02-28", pd.concat([frame, BASE[:1].assign(id="newcomer")]))
    moved, left, new = (outcome.details.totals[kind] for kind in ("moved", "left", "new"))
    assert (moved.rows, left.rows, new.rows, new.value) == (7, 6, 1, None)
    assert moved.value == pytest.approx(frame.loc[6:12, "spend"].sum())
    assert moved.value_before == pytest.approx(BASE.loc[6:12, "spend"].sum())
    assert left.value_before == pytest.approx(BASE[:6]["spend"].sum())


def test_moves_keep_their_published_names_until_a_proposal_is_approved(shop):
    frame, live = BASE.copy(), published(shop)["label"].iloc[0]
    shift = BASE.groupby("group")[["spend", "visits"]].mean().diff().loc[1]
    frame.loc[:6, shift.index] += shift
    record = refreshed(shop, "2099-01-31", frame, labels={1: "Proposed"}).details
    candidate, moves = render_refresh(record, Report()).split('id="movers"')
    assert "Proposed" in candidate and "Proposed" not in moves and live in moves


def test_new_names_are_put_on_the_last_published_rows(shop):
    shop.settings["publish"] = "out.csv"
    last = refreshed(shop, "2099-01-31", BASE[30:])
    before, live = published(shop), StudyStore.named(shop.store, "shop").live()
    renamed = revise(coterie.load(live.path), labels={2: "Regulars"})
    for _ in range(2):
        renamed.approve(by="Test")
        expected = before.assign(label=before["label"].mask(before["segment"] == "2", "Regulars"))
        assert published(shop).equals(expected)
    assert (shop.folder / "out.csv").read_bytes() == shop.published.read_bytes()

    shop.published.unlink()
    republish(StudyStore.named(shop.store, "shop"), secrets=lambda _: None)
    assert published(shop).equals(expected) and api.verify(renamed.path).ok
    outcome = refreshed(shop, "2099-02-28", BASE[75:])  # Too few beside the study's own rows.
    assert (outcome.decision, outcome.left) == ("kept", 45)
    assert outcome.details.history[:-1] == last.details.history
    assert "Regulars" in set(published(shop)["label"])


def test_a_late_approval_assigns_the_last_published_rows_and_a_rollback_its_own(shop):
    study_store, frame = StudyStore.named(shop.store, "shop"), BASE[30:].copy()
    live = coterie.load(study_store.live().path)
    # Halfway between two groups, so that some stay in a segment that is not their nearest.
    centres = BASE.groupby("group")[["spend", "visits"]].mean()
    frame.loc[30:39, ["spend", "visits"]] += (centres.loc[1] - centres.loc[0]) * 0.52
    refreshed(shop, "2099-01-31", frame, refresh={"stickiness": 0.3})
    before, merged = published(shop), revise(live, merge=[2, 3])
    assert before["flags"].str.contains("sticky").any()
    for _ in range(2):
        assert merged.approve(by="Test").warnings == []
        rows = published(shop)
        assert rows["segment"].equals(before["segment"].replace("3", "2"))
        assert set(rows["as_of"]) == {"2099-01-31"}
    shop.published.unlink()
    republish(study_store, secrets=lambda _: None)
    assert published(shop).equals(rows) and api.verify(merged.path).ok
    outcome = refreshed(shop, "2099-02-28", frame[45:])  # Too few beside the study's own rows.
    assert (outcome.decision, outcome.left) == ("kept", 45)
    assert outcome.details.history[-2].sizes == rows["segment"].astype(int).value_counts().to_dict()
    live.approve(by="Test")
    assert len(published(shop)) == len(BASE)


def test_a_late_approval_warns_if_the_last_rows_were_not_kept(shop):
    live = coterie.load(StudyStore.named(shop.store, "shop").live().path)
    outcome = refreshed(shop, "2099-01-31", BASE[30:], keep_input=False)
    assert outcome.decision == "kept" and not list(Path(outcome.run_dir).glob("*.parquet"))
    (warning,) = revise(live, merge=[2, 3]).approve(by="Test").warnings
    assert "2099-01-31" in warning and len(published(shop)) == len(BASE)
