"""Which rows changed segment, and whether they or the model did the changing."""

import numpy as np

from coterie.analysis.identity import UNKNOWN
from coterie.schemas.refresh import Migration, Move


def migration(
    before: np.ndarray, live: np.ndarray, after: np.ndarray, rows_before: int
) -> Migration:
    """Each array holds a segment id for each of today's rows.

    Parameters
    ----------
    before
        As last published, or UNKNOWN for a row that has joined since.
    live
        By the live model. It differs from `before` only if the customer has changed.
    after
        By the candidate if there is one, and otherwise the same as `live`.
    """
    shared = (before != UNKNOWN) & (after != UNKNOWN)
    joined = len(before) - int(shared.sum())
    before, live, after = before[shared], live[shared], after[shared]
    width = int(after.max(initial=0)) + 1
    counts = np.bincount(before * width + after)
    moved = before != after
    return Migration(
        shared=len(before),
        joined=joined,
        left=rows_before - len(before),
        moves=[
            Move(before=cell // width, after=cell % width, rows=counts[cell])
            for cell in np.flatnonzero(counts).tolist()
        ],
        by_customer=np.count_nonzero(moved & (live == after)),
        by_model=np.count_nonzero(moved & (live == before)),
        by_both=np.count_nonzero(moved & (live != before) & (live != after)),
    )
