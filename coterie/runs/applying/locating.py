"""Finding one row of a run in its table, to explain it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from coterie.runs.applying.assigning import assign_dataset
from coterie.runs.applying.explaining import Explanation, explain_row
from coterie.runs.applying.stickiness import OFF, Stickiness
from coterie.runs.storing.inputs import kept_input, reading_of_kept
from coterie.schemas.dataset import Dataset
from coterie.schemas.errors import DataError
from coterie.schemas.events import LAPSED_FLAG, LAPSED_LABEL
from coterie.schemas.model import Model
from coterie.schemas.text import quoted
from coterie.spec.table import Secrets
from coterie.store.run_folder import ASSIGNMENTS, RunFolder
from coterie.tables.intake import Table, iter_batches
from coterie.tables.write.files import assignment_chunks


def explain_id(run: RunFolder, id: str, table: Table, *, secrets: Secrets) -> Explanation:
    """Explain a row of `table`, or by default of the run's own data, which must be unchanged."""
    spec, id, fitted = run.spec(), id.strip(), run.fitted()
    as_of, sticky = (spec.as_of, Stickiness.used_by(run)) if table is None else (None, OFF)
    if table is None and (kept := kept_input(run)):
        own, reading = reading_of_kept(spec, fitted)
        if found := _explained(fitted, iter_batches(own, reading, kept, as_of=as_of), id, sticky):
            return found
    recorded = _recorded(run, id) if table is None else []
    if table is None and not recorded:
        raise _unknown(fitted, id)
    if table is None and not (spec.data.path or spec.data.has_url):
        raise DataError("no_data", "The run was made from a data frame. Give it as data (--data).")
    url = secrets(spec.data) if table is None else None
    batches = iter_batches(spec, fitted.reading(), table, url=url, as_of=as_of)
    found = _explained(fitted, batches, id, sticky)
    if recorded and not found:
        raise _changed(
            f"the row {quoted(id)}, which it put in segment {recorded[0][0]}, is gone. "
            "Give --data with the table as it was."
        )
    if not found:
        raise _unknown(fitted, id)
    if recorded and recorded != [(found.segment, found.margin)]:
        raise _changed(
            f"the row {quoted(id)} is not what it assigned. Give --data with the table as "
            "it was, or with today's to explain the row as it is."
        )
    return found


def _explained(
    fitted: RunFolder, batches: Iterable[Dataset], id: str, sticky: Stickiness
) -> Explanation | None:
    for batch in batches:
        if len(positions := np.flatnonzero(batch.ids.astype(str) == id)):
            return _explain_row(fitted.model(), batch, int(positions[0]), sticky)
        if batch.log and (batch.log.lapsed.iloc[:, 0].astype(str) == id).any():
            nothing: dict = {"margin": None, "distances": [], "rival": None, "reasons": []}
            return Explanation(id=id, segment=0, label=LAPSED_LABEL, flags=LAPSED_FLAG, **nothing)
    return None


def _explain_row(model: Model, batch: Dataset, position: int, sticky: Stickiness) -> Explanation:
    """The distances are the model's, also for a row that stickiness kept where it was."""
    found, rows = explain_row(model, batch, position), slice(position, position + 1)
    row = replace(batch, frame=batch.frame.iloc[rows], ids=batch.ids.iloc[rows])
    (line,) = sticky.applied(model, row.frame, assign_dataset(model, row)).to_dict("records")
    if line["segment"] == found.segment:
        return found
    return found.model_copy(update={k: line[k] for k in ("segment", "label", "margin", "flags")})


def _unknown(fitted: RunFolder, id: str) -> DataError:
    first = next(chunk for chunk in assignment_chunks(fitted.file(ASSIGNMENTS)) if len(chunk))
    advice = f"Write it exactly as the table does, as in {quoted(first[0][0])}."
    return DataError("unknown_id", f"No row has the {first.column_names[0]} {quoted(id)}. {advice}")


def _recorded(run: RunFolder, id: str) -> list[tuple[int, float | None]]:
    """The segment and margin that the run gave, which today's table may not."""
    return [
        (line["segment"], line["margin"])
        for chunk in assignment_chunks(run.file(ASSIGNMENTS))
        for line in chunk.filter(pc.equal(chunk.column(0), id)).to_pylist()
    ]


def _changed(how: str) -> DataError:
    return DataError("data_changed", f"The table has changed since this run: {how}")
