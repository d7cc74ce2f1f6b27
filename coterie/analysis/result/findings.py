"""What a reader must be told: every change to the data, and every weakness that was found."""

from collections.abc import Iterator

import numpy as np

from coterie.analysis.algorithms.hierarchical import NEEDS_EUCLID
from coterie.analysis.prepare import influence
from coterie.analysis.prepare.data import PreparedData
from coterie.analysis.prepare.totals import find_totals
from coterie.analysis.profile.summaries import UNEVEN
from coterie.analysis.selection.ranking import Choice
from coterie.analysis.sensitivity.refits import MOST_DROPPED
from coterie.analysis.validation.rare_groups import RareGroup
from coterie.schemas.outcomes import Outcomes
from coterie.schemas.record import Finding
from coterie.schemas.result import FeatureUse, Rows
from coterie.schemas.segments import CrossTable
from coterie.schemas.text import counted, listed, quoted
from coterie.spec.settings import Spec

LAPSED_REASON = "Lapsed: no order in the window"
_LEAST_EXPLAINED = 0.02


def _note(code: str, message: str, columns: list[str] | None = None) -> Finding:
    return Finding(code=code, message=message, columns=columns or [])


def _warning(code: str, message: str, columns: list[str] | None = None) -> Finding:
    return Finding(code=code, message=message, severity="warning", columns=columns or [])


def blank_reason(spec: Spec) -> str:
    """Why rows without values were left out. Those that said too little count among them."""
    if spec.min_answered:
        return f"answered under {spec.min_answered:.0%} of the questions"
    return "blank in every feature"


def about_rows(rows: Rows, spec: Spec) -> Iterator[Finding]:
    """Rows that were left out, flagged or sampled."""
    # Reading the table has already told of these.
    told = (LAPSED_REASON, blank_reason(spec) if spec.min_answered else None)
    for reason, count in rows.left_out.items():
        if reason not in told:
            yield _warning("rows_left_out", f"{counted(count, 'row')} left at segment 0: {reason}.")
    if rows.effective is not None:
        yield _note(
            "weighted",
            f"Rows count by {quoted(spec.weight or '')} in the fit, the shares, the profile and "
            f"the stability. The {rows.used:,} rows have an effective sample size of "
            f"{rows.effective:,.0f}. A row of weight 0 is assigned but does not count.",
        )
    if rows.noise:
        yield _note(
            "noise",
            f"Noise: {counted(rows.noise, 'row')} ({rows.noise / rows.used:.1%}) in no dense "
            "region, left at segment 0 and out of every index.",
        )
    if rows.far:
        yield _note(
            "outliers",
            f"Outliers: {counted(rows.far, 'row')} far from every segment or far outside a "
            'feature\'s usual range, flagged "far" in the assignments.',
        )
    if rows.sample < rows.used:
        yield _note(
            "sampled",
            f"Candidates were fitted and compared on a seeded sample of {rows.sample:,} of "
            f"{rows.used:,} rows (sample.rows sets its size). Every row was then assigned and "
            "profiled.",
        )
        dbscan = spec.algorithms.dbscan if spec.algorithms else None
        if dbscan and (dbscan.eps, dbscan.min_points) != ("auto", "auto"):
            yield _warning(
                "dbscan_sampled",
                "DBSCAN ran on the sample, with min_points and eps adjusted to ask for the same "
                "density; its candidate shows the values used. A run on all rows could see "
                "narrower gaps.",
            )
    if rows.used < 50:
        yield _note("few_rows", f"With {rows.used} rows, only very clear gaps can be detected.")


def about_features(
    prepared: PreparedData, uses: dict[str, FeatureUse], labels: np.ndarray
) -> Iterator[Finding]:
    """Changes to the features, and features with too much say. `labels` follow the sample."""
    columns = prepared.preparation.columns
    by_shape = prepared.sample.metric.distance.by_shape
    fill = (
        "their column's average part in a row's shape"
        if by_shape
        else "the median or the commonest level"
    )
    handling = {
        "impute": ("imputed", f"were filled with {fill}"),
        "skip": ("blanks_skipped", "were skipped: such rows are compared on their other features"),
    }
    for policy, (code, done) in handling.items():
        if names := [n for n, use in uses.items() if use.missing and use.if_missing == policy]:
            cells = sum(uses[name].missing for name in names)
            yield _note(code, f"Blanks in {listed(names)} ({cells:,} in all) {done}.", names)
    if capped := [column.name for column in columns if column.cap]:
        yield _note(
            "capped",
            "For the distance only, numeric features were capped a little beyond their 1st and "
            "99th percentiles. Profiles show raw values.",
            capped,
        )
    if logged := [column.name for column in columns if column.log_scale]:
        yield _note("logged", f"Skewed features were put on a log scale: {listed(logged)}.", logged)
    for first, second, correlation in influence.near_duplicates(
        prepared.sample, prepared.preparation
    )[:5]:
        yield _warning(
            "near_duplicate",
            f"{quoted(first)} and {quoted(second)} say nearly the same (correlation "
            f"{correlation:.2f}), so it counts twice in the distance. Consider leaving one out.",
            [first, second],
        )
    for total, parts in find_totals(prepared.raw_sample, columns).items():
        yield _warning(
            "total_of_features",
            f"{quoted(total)} adds up {listed(parts)}, so they count twice. List it under profile "
            "to describe the segments by it instead.",
            [total, *parts],
        )
    telling = sorted(uses, key=lambda name: -uses[name].separation)
    if names := influence.restated_by(prepared.raw_sample, labels, telling):
        yield _warning(
            "restates_columns",
            f"The segments mostly restate {' and '.join(map(quoted, names))}, which alone would "
            f"place {influence.RESTATED:.0%} of rows or more. A lower weight would give the other "
            "features more say.",
            names,
        )
    if len(uses) > MOST_DROPPED:
        yield _note(
            "dropped_features_limited",
            f"Only the {MOST_DROPPED} features that differ most between segments were dropped in "
            "the sensitivity check.",
        )


def about_choice(
    choice: Choice, prepared: PreparedData, spec: Spec, votes: dict[str, int], ids: list[int]
) -> Iterator[Finding]:
    """Where the spec could not be followed, or held the choice back."""
    most, k = prepared.ks[-1], len(ids)
    if most < spec.k.max:
        yield _note("k_range_cut", f"k was tried up to {most}, the most that these rows allow.")
    beyond = any(c.fit.k > most and c.distinct and not c.size_fault for c in choice.scored_fits)
    # A continuum has no best k, so reaching the end of the range there is no weakness.
    seeks_k = choice.ranking.rule != "auto" or choice.chosen.distinct
    at_end = seeks_k and most in (k, votes.get("silhouette"))
    if spec.k.min < most == spec.k.max and choice.chosen.fit.method.takes_k and (at_end or beyond):
        yield _warning(
            "k_at_limit",
            f"The best k may lie beyond the range, which ends at {most}. Raise k.max to find out.",
        )
    if spec.select.rule not in ("auto", choice.ranking.rule):
        yield _warning(
            "rule_unavailable",
            f"select.rule is {spec.select.rule}, but it gave no k, so the silhouette decided. It "
            "needs an algorithm that takes a k; the elbow also needs three values of k, and the "
            "gap needs gap_draws above 0.",
        )
    if votes.get("gap") == 1:
        yield _note("gap_one", "The gap statistic answers k = 1: by that rule there are no groups.")
    trees = spec.algorithms.hierarchical if spec.algorithms else None
    rooted = [name for name in (trees.linkages if trees else []) if name in NEEDS_EUCLID]
    if rooted and prepared.sample.metric.distance.mixed:
        yield _note(
            "root_of_gower",
            f"{', '.join(rooted)} linkage needs a Euclidean input, so it was given the square "
            "root of the Gower distance.",
        )
    if unknown := sorted(set(spec.labels) - set(ids)):
        yield _warning(
            "unused_labels",
            f"labels names segment {', '.join(map(str, unknown))}, but there are only {k}: "
            f"{', '.join(map(str, ids))}.",
        )


def about_rare_groups(groups: list[RareGroup]) -> Iterator[Finding]:
    """Far groups that no segment stands for."""
    for group in groups:
        where = f" in {listed(group.columns)}" if group.columns else ""
        home = "left at segment 0" if group.segment is None else f"in segment {group.segment}"
        yield _warning(
            "rare_group",
            f"A group of {group.rows:,} rows lies far from all others{where}. It is too small to "
            f"be a segment, so most of it is {home}. Check whether these rows are errors or "
            "deserve a treatment of their own.",
            group.columns,
        )


def about_outcomes(outcomes: Outcomes | None) -> Iterator[Finding]:
    """Segments of an order log that say next to nothing about the next quarter."""
    if outcomes and outcomes.segments.explained < _LEAST_EXPLAINED:
        yield _warning(
            "weak_outcomes",
            "The segments say almost nothing about what customers do next: they explain "
            f"{outcomes.segments.explained:.1%} of the differences in the next quarter's "
            f"{outcomes.measure}, and the usual grid {outcomes.grid.explained:.1%}.",
        )


def about_protected(tables: list[CrossTable]) -> Iterator[Finding]:
    """Protected attributes that fall unevenly across the segments."""
    for table in tables:
        if table.cramers_v >= UNEVEN:
            yield _warning("protected_uneven", table.conclusion, [table.column])
