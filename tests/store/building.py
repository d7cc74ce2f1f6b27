"""Runs that hold only what publishing reads, so that no study has to be fitted."""

import os
import time

import pandas as pd

from coterie.runs.publication.publishing import publish
from coterie.schemas.audit import APPROVED, LogEntry, Manifest, now
from coterie.spec.files import dump_spec, parse_spec
from coterie.tables.write.files import write_table


def no_secrets(place):
    return None


def add_run(
    study_store, ids=("a", "b"), spec=None, *, run_id=None, text=None, kind="study", also=()
):
    manifest = Manifest(
        id=run_id or str(time.time_ns()),
        name=study_store.path.name,
        kind=kind,
        summary="",
        data_hash=os.urandom(4).hex(),
        spec_hash="s",
        declared_spec="",
        seed=1,
        started=now(),
    )
    rows = pd.DataFrame({"id": ids, "segment": 1, "label": "Loyal", "margin": 0.5, "flags": ""})
    with study_store.drafting(manifest.id) as draft:
        write_table(rows, draft / "assignments.csv")
        if text:
            (draft / "assignments.csv").write_text(text)
        for name in also:
            (draft / name).touch()
        (draft / "spec.yaml").write_text(dump_spec(spec or parse_spec({"data": "shop.csv"})))
        return study_store.commit(draft, manifest)


def publish_run(study_store, run, place=None, event=APPROVED, **details):
    entry = LogEntry(event=event, by="Ada", run=run.id, details=details)
    return publish(study_store, entry, place, secrets=no_secrets)
