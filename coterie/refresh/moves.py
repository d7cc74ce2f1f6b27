"""Who has moved where since the last publication, and how much value moved with them."""

from typing import get_args

import numpy as np
import pandas as pd
import pyarrow.parquet

from coterie.runs.publication.matching import UNKNOWN, Turnover
from coterie.schemas.dataset import Dataset
from coterie.schemas.disclosure import FEWEST_SHOWN
from coterie.schemas.refresh import MoveKind, Movers
from coterie.store.run_folder import INPUT, RunFolder


def todays_values(dataset: Dataset) -> np.ndarray | None:
    """`profile.value` in the order of the assignments, if the whole table is at hand."""
    name = dataset.spec.profile.value
    return (
        None if name not in dataset.frame or dataset.partitions else dataset.frame[name].to_numpy()
    )


def kept_values(run: RunFolder, name: str | None) -> np.ndarray | None:
    """The column `name` as it was for a study or a refresh, if that kept it."""
    if run.has(INPUT):
        with pyarrow.parquet.ParquetFile(run.file(INPUT)) as parquet:
            if name in parquet.schema_arrow.names:
                return parquet.read([name]).column(0).to_numpy()
    return None


def count_movers(
    turnover: Turnover,
    segments: np.ndarray,
    then: np.ndarray | None,
    now: np.ndarray | None,
    *,
    from_log: bool,
) -> tuple[list[Movers], dict[MoveKind, Movers]]:
    """Each move, and the total of each kind.

    `segments` are those published for today's rows, and `then` and `now` the tables' values.
    """
    last, earlier, gone = turnover.last, turnover.earlier, np.flatnonzero(turnover.gone)
    was = np.append(earlier, gone)
    moves = pd.DataFrame(
        {
            "before": np.append(last.segments, UNKNOWN)[was],
            "after": np.append(segments, np.full(len(gone), UNKNOWN)),
            "rows": 1,
        }
    )
    # Lapsed customers come last, and may have no line among the values.
    if now is not None:
        moves["value"] = np.pad(now, (0, len(moves) - len(now)))
    if now is not None and then is not None:
        moves["value_before"] = np.pad(then, (0, len(last.segments) + 1 - len(then)))[was]
    moves = moves.groupby(["before", "after"], as_index=False).sum()
    ends = zip(moves["before"], moves["after"], strict=True)
    moves["kind"] = [_kind(before, after, from_log=from_log) for before, after in ends]
    moves = moves.sort_values("rows" if now is None else "value", ascending=False, kind="stable")
    totals = moves.drop(columns=["before", "after"]).groupby("kind").sum()
    totals = totals.reindex(pd.Index(get_args(MoveKind), name="kind"), fill_value=0).reset_index()
    return _records(moves), {total.kind: total for total in _records(totals)}


def _kind(before: int, after: int, *, from_log: bool) -> MoveKind:
    if UNKNOWN in (before, after):
        return "new" if before == UNKNOWN else "left"
    if from_log and 0 in (before, after):
        return "lapsed" if before else "won back" if after else "still lapsed"
    return "stayed" if before == after else "moved"


def _records(moves: pd.DataFrame) -> list[Movers]:
    records = []
    for move in moves.to_dict("records"):
        hidden = [end for end in ("before", "after") if move.get(end) == UNKNOWN]
        if 0 < move["rows"] < FEWEST_SHOWN:  # Their total would show what one customer spends.
            hidden += ["value_before", "value"]
        records.append(Movers.model_validate(move | dict.fromkeys(hidden)))
    return records
