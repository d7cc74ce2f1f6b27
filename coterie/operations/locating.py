"""Finding one row of a run in its table, to explain it."""

import numpy as np

from coterie.operations.explaining import Explanation, explain_row
from coterie.operations.intake import Table
from coterie.operations.scoring import batches
from coterie.schemas.errors import DataError
from coterie.schemas.text import quoted
from coterie.store.run_folder import RunFolder


def explain_id(run: RunFolder, id: str, table: Table, *, url: str | None) -> Explanation:
    """Explain a row of `table`, or by default of the run's own data, which must be unchanged."""
    spec = run.spec()
    if table is None and not (spec.data.path or spec.data.has_url):
        raise DataError("no_data", "The run was made from a data frame. Give it as data (--data).")
    model = run.fitted().model()
    for batch in batches(run, table, url=url):
        positions = np.flatnonzero(batch.ids.astype(str) == id.strip())
        if len(positions):
            explanation = explain_row(model, batch, int(positions[0]))
            if table is None:
                _check_unchanged(run, id.strip(), explanation)
            return explanation
    raise DataError("unknown_id", f"No row has the {batch.ids.name} {quoted(id)}.")


def _check_unchanged(run: RunFolder, id: str, explanation: Explanation) -> None:
    raise NotImplementedError
