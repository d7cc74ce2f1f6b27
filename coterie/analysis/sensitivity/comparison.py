"""How far each refit moves the segments, in figures and in words."""

from collections.abc import Mapping

import numpy as np

from coterie.analysis.algorithms.base import Fit
from coterie.analysis.models.partitions import Partition
from coterie.analysis.profile.conditions import segments_named, share_of_rows, shortened
from coterie.analysis.sensitivity.bootstrap import Draws
from coterie.analysis.sensitivity.refits import Labelled, Trials
from coterie.analysis.validation.agreement import ari, best_jaccard, cross_counts, moved_share
from coterie.analysis.validation.quality import likeness
from coterie.schemas.result import Bootstrap, Refit, SensitivityResult, Trial
from coterie.schemas.segments import SegmentStability
from coterie.schemas.text import counted
from coterie.schemas.thresholds import GATES

_SPLIT_SHARE = 0.2
_OFTEN = 0.1


def summarise(
    trials: Trials,
    labels: np.ndarray,
    partition: Partition,
    fit: Fit,
    draws: Draws | None,
    titles: Mapping[str, str],
) -> SensitivityResult:
    """Compare every refit with the segments, given as `labels` of the sample."""
    k, family, ids = partition.k, fit.method.family, np.array(partition.ids)

    def compare(name: str, other: np.ndarray, noted: bool) -> Refit:
        own = labels[: len(other)]
        return Refit(
            name=name,
            k=other.max() + 1,
            ari=ari(own, other),
            moved=moved_share(own, other),
            jaccard=np.nan_to_num(best_jaccard(own, other, k)).tolist(),
            note=_changes(own, other, ids) if noted else None,
        )

    def trial(found: Labelled, absent: str, subject: str) -> Trial:
        if not found:
            return Trial(conclusion=f"Not run: {absent}.")
        refits = [compare(*refit, found is trials.adjacent_k) for refit in found.items()]
        rows = min(len(other) for other in found.values())
        return Trial(conclusion=_conclusion(subject, refits, titles), rows=rows, refits=refits)

    no_seeds = "sensitivity.seeds is 0" if fit.method.seeded else f"{family} has no random start"
    seeds = trial(trials.seeds, no_seeds, "Another seed")
    dropped = trial(trials.dropped_features, "no feature can be spared", "Dropping a feature")
    bootstrap = _bootstrap(draws, partition.fit_groups, ids)
    parts = [bootstrap.conclusion, *(t.conclusion for t in (seeds, dropped) if t.refits)]
    return SensitivityResult(
        conclusion=" ".join(parts),
        seeds=seeds,
        linkages=trial(trials.linkages, "there is no other linkage", "A tree at the same k"),
        adjacent_k=trial(trials.adjacent_k, f"{family} gives no other k", "Another k"),
        dropped_features=dropped,
        other_preset=trial(trials.other_preset, "a feature is too sparse", "The other preset"),
        bootstrap=bootstrap,
    )


def _conclusion(subject: str, refits: list[Refit], titles: Mapping[str, str]) -> str:
    if refits[0].note:
        return " ".join(f"At {refit.name}, {refit.note}." for refit in refits)
    worst = max(refits, key=lambda refit: refit.moved)
    if worst.moved == 0:
        return f"{subject} moves no row."
    most = share_of_rows(worst.moved)
    if len(refits) == 1:
        return f"{subject} moves {most} and gives {likeness(worst.ari)} segments."
    typical = share_of_rows(float(np.median([refit.moved for refit in refits])))
    title = shortened(titles.get(worst.name, worst.name))
    return f"{subject} typically moves {typical}, and at worst {most} ({title})."


def _changes(labels: np.ndarray, other: np.ndarray, ids: np.ndarray) -> str:
    counts = cross_counts(labels, other)[:-1, :-1]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    homes, parted = shares.argmax(axis=1), (shares >= _SPLIT_SHARE).sum(axis=1) > 1
    merged = [np.flatnonzero((homes == home) & ~parted) for home in np.unique(homes)]
    changes = [f"{segments_named(ids[group])} merge" for group in merged if len(group) > 1]
    if parted.any():
        verb = "is split up" if parted.sum() == 1 else "are split up"
        changes.append(f"{segments_named(ids[np.flatnonzero(parted)])} {verb}")
    return ", and ".join(changes) or "every segment stays largely whole"


def _bootstrap(draws: Draws | None, groups: np.ndarray, ids: np.ndarray) -> Bootstrap:
    if draws is None:
        return Bootstrap(conclusion="The bootstrap was not run: sensitivity.bootstrap is 0.")
    means, count = draws.means[groups], len(draws.jaccard)
    weak = np.flatnonzero(means < GATES.stable_jaccard)
    found = (
        f"{segments_named(ids[weak])} {'falls' if len(weak) == 1 else 'fall'} short of stable"
        if len(weak)
        else "every segment is stable"
    )
    dissolved = ((draws.jaccard <= 0.5).sum(axis=0) / draws.counts)[groups]
    frail = f" Segment {ids[dissolved.argmax()]} dissolved in {dissolved.max():.0%} of them."
    return Bootstrap(
        conclusion=f"Over {counted(count, 'resample')}, {found}: the lowest Jaccard is "
        f"{means.min():.2f}, and {GATES.stable_jaccard} counts as stable."
        + (frail if dissolved.max() >= _OFTEN else ""),
        rows=draws.rows,
        draws=count,
        jaccard=means.tolist(),
        jaccard_se=draws.errors[groups].tolist(),
        dissolved=dissolved.tolist(),
    )


def segment_stability(found: SensitivityResult, position: int, k: int) -> SegmentStability:
    """The Jaccard similarities of the segment at `position`, of `k`, in each kind of refit."""

    def mean(refits: list[Refit]) -> float | None:
        return float(np.mean([refit.jaccard[position] for refit in refits])) if refits else None

    adjacent = found.adjacent_k.refits
    needed = min(found.dropped_features.refits, key=lambda r: r.jaccard[position], default=None)
    return SegmentStability(
        bootstrap=found.bootstrap.jaccard[position] if found.bootstrap.draws else None,
        seeds=mean(found.seeds.refits),
        linkages=mean(found.linkages.refits),
        fewer=mean([refit for refit in adjacent if refit.k == k - 1]),
        more=mean([refit for refit in adjacent if refit.k == k + 1]),
        dropped_feature=needed.jaccard[position] if needed else None,
        depends_on=needed.name if needed else None,
        other_preset=mean(found.other_preset.refits),
    )
