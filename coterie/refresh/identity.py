"""Giving a refit's segments the ids of the live ones that they carry on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from coterie.analysis.models.partitions import Partition
from coterie.analysis.profile.conditions import segments_named
from coterie.runs.publication.matching import UNKNOWN
from coterie.schemas.segments import Fate, Lineage, Segment

HEIR = 0.5
A_REAL_PART = 0.25


@dataclass(frozen=True)
class PreviousSegments:
    segments: list[Segment]
    """The live ones."""
    before: np.ndarray
    """Each row's live segment id, in input order: 0 if it belongs to none, or UNKNOWN."""
    next_id: int
    """Above every id that was ever approved, so that none is used again."""
    renamed: Collection[int] = ()
    """Those that pass on their id, but not their name."""


def inherit(partition: Partition, previous: PreviousSegments, order: np.ndarray) -> Partition:
    """Number the segments after the live ones, and put them in the order of their ids."""
    live = previous.segments
    counts = overlap(previous.before[order], partition.labels, [s.id for s in live], partition.k)
    heirs = match(counts)
    fresh = iter(range(previous.next_id, previous.next_id + partition.k))
    ids = np.array(
        [live[heirs[at]].id if at in heirs else next(fresh) for at in range(partition.k)]
    )
    by_id = np.argsort(ids)
    return replace(
        partition,
        labels=np.append(np.argsort(by_id), -1).astype(np.int8)[partition.labels],
        rule_groups=partition.rule_groups[by_id],
        fit_groups=partition.fit_groups[by_id],
        sizes=partition.sizes[by_id],
        ids=ids[by_id].tolist(),
        inherited={s.id: s for s in live if s.id in ids and s.id not in previous.renamed},
        lineage=trace(counts, live, ids.tolist()),
    )


def overlap(before: np.ndarray, after: np.ndarray, live: Sequence[int], k: int) -> np.ndarray:
    """Rows by live segment (down) and new group, each with one more line for rows in none."""
    known = before != UNKNOWN
    down = pd.Index(live).get_indexer(pd.Index(before[known])) % (len(live) + 1)
    cells = down * (k + 1) + after[known].astype(np.int64) % (k + 1)
    return np.bincount(cells, minlength=(len(live) + 1) * (k + 1)).reshape(-1, k + 1)


def match(counts: np.ndarray) -> dict[int, int]:
    """For each new group that carries on a live segment, that segment's position.

    Of all one-to-one matchings, this one leaves the most rows with their id (Kuhn 1955). A pair
    qualifies if its rows are half of either side, or a real part of both. A group that is made
    mostly of rows that had no segment is new, whatever else it took in.
    """
    from scipy.optimize import linear_sum_assignment

    of_old, of_new = _parts(counts)
    qualifies = (np.maximum(of_old, of_new) >= HEIR) | (np.minimum(of_old, of_new) >= A_REAL_PART)
    qualifies &= (of_new[-1] <= HEIR) | (of_old >= HEIR)
    gains = (counts * qualifies)[:-1, :-1]
    pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    return {int(new): int(old) for old, new in pairs if gains[old, new]}


def _parts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each count as a share of its live segment, and of its new group."""
    return (
        counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        counts / np.maximum(counts.sum(axis=0), 1),
    )


def trace(counts: np.ndarray, live: Sequence[Segment], ids: list[int]) -> list[Lineage]:
    """The fate of each live segment and the origin of each new id, in the order of ids."""
    of_old, of_new = (shares[:-1, :-1] for shares in _parts(counts))
    old_ids = [segment.id for segment in live]
    is_fresh = ~np.isin(ids, old_ids)
    is_gone = ~np.isin(old_ids, ids)
    # A new id that is mostly one live segment's rows split from it. A live segment that lost its
    # id merged into whichever segment took most of its rows.
    split = is_fresh & (of_new > HEIR)
    merged = is_gone[:, None] & (of_old > HEIR) & (counts[:-1, :-1] >= 0.05 * counts[:, :-1].sum(0))

    def entry(id: int, fate: Fate, related: Sequence[int], text: str, **more: float) -> Lineage:
        return Lineage(
            id=id, fate=fate, related=sorted(related), text=f"Segment {id} {text}.", **more
        )

    found = []
    for old, id in enumerate(old_ids):
        parts = [ids[new] for new in np.flatnonzero(split[old])]
        if is_gone[old]:
            into = [ids[new] for new in np.flatnonzero(merged[old])]
            fate: Fate = "merged" if into else "retired"
            what = f"has merged into {segments_named(into)}, and its id is" if into else "is"
            found.append(entry(id, fate, into, f"{what} retired", kept=0))
            continue
        kept = float(of_old[old, ids.index(id)])
        taken = [old_ids[other] for other in np.flatnonzero(merged[:, ids.index(id)])]
        events = [f"has split off {segments_named(parts)}"] if parts else []
        events += [f"has taken in {segments_named(taken)}"] if taken else []
        text = f"{' and '.join(events) or 'continues'}, and keeps {kept:.0%} of its own rows"
        fate = "split" if parts else "merged" if taken else "continued"
        found.append(entry(id, fate, parts + taken, text, kept=kept))
    for new in np.flatnonzero(is_fresh):
        source = [old_ids[old] for old in np.flatnonzero(split[:, new])]
        text = f"has split from {segments_named(source)}" if source else "is new"
        found.append(entry(ids[new], "split" if source else "new", source, text))
    return sorted(found, key=lambda lineage: lineage.id)
