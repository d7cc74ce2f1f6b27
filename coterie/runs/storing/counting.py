"""Counting assignments that pass by a part at a time."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from coterie.schemas.contracts import check_assignments
from coterie.schemas.counts import VALUE, Counts
from coterie.store.run_folder import ASSIGNMENTS
from coterie.tables.write.files import count_guarded, write_batches


def write_parts(parts: Iterable[pd.DataFrame], draft: Path, name: str = ASSIGNMENTS) -> Counts:
    """Write a run's assignments, and count them."""
    counts = Counts()
    write_batches((counted(part, counts) for part in parts), draft / name)
    return counts


def counted(part: pd.DataFrame, counts: Counts) -> pd.DataFrame:
    """The part, checked and ready to write, once it has been added to `counts`."""
    if VALUE in part:
        counts.values.update(part.pop(VALUE).groupby(part["segment"]).sum().to_dict())  # type: ignore[arg-type]
    counts.guarded += count_guarded(part.iloc[:, 0])
    return counts.add(check_assignments(part))
