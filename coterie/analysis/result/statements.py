"""The study's method and limits in plain words, and the requirements that it declared."""

from coterie.analysis.distance.registry import definition_of
from coterie.analysis.distance.wording import own_scaling
from coterie.analysis.prepare.influence import SCALE_WORDS
from coterie.analysis.profile.conditions import capitalised
from coterie.analysis.validation.quality import Quality
from coterie.schemas.model import Preparation
from coterie.schemas.options import Option
from coterie.schemas.record import Check
from coterie.schemas.result import Candidate, Rows
from coterie.schemas.segments import Segment
from coterie.schemas.text import counted
from coterie.spec.delivery import Require, Verdict
from coterie.spec.settings import Spec

_STRENGTH = {"none": 0, "convenience": 1, "separated": 2}


def method(preparation: Preparation, spec: Spec, chosen: Candidate, rows: Rows) -> list[str]:
    """Three lines: preparation, distance and algorithm."""
    columns = preparation.columns
    steps = []
    if any(column.cap for column in columns):
        steps.append("outliers capped")
    if logged := sum(bool(column.log_scale) for column in columns):
        steps.append(f"{logged} logged for skew")
    distance = definition_of(preparation.distance)
    usual = SCALE_WORDS["range" if distance.mixed else spec.prepare.scale]
    steps.append(own_scaling(preparation) or usual)
    balanced = ", weighted to even out the features" if spec.preset == "robust" else ""
    settings = [
        f"{name.replace('_', ' ')} {value:.4g}" for name, value in chosen.settings.items()
    ] + [f"seed {spec.seed}"]
    sampled = f", chosen on a sample of {rows.sample:,} rows" if rows.sample < rows.used else ""
    return [
        f"{counted(len(columns), 'feature')}: {', '.join(steps)}.",
        f"{distance.title} distance{balanced if distance.mixed else ''}.",
        f"{capitalised(chosen.name)} ({', '.join(settings)}){sampled}.",
    ]


def limits(rows: Rows, quality: Quality, gap_rows: int | None, options: list[Option]) -> list[str]:
    """What the study does not show, and which figures rest on a sample."""
    found = [
        "Segments describe this table in these features. They show no cause, and other features "
        "would give other segments.",
        "No p-values are given for differences in the features: the segments were made to differ "
        "in them, so such tests would be invalid.",
        "Labels and rules describe most members, not all. Only the model assigns rows.",
    ]
    if rows.sample < rows.used:
        found.append(
            "The candidates' figures, the sensitivity checks and the most and least similar pair "
            f"come from a sample of at most {rows.sample:,} rows, which can miss a very rare group."
        )
    if quality.error is not None:
        found.append(
            f"The silhouette and Dunn index come from a stratified sample of {quality.rows:,} "
            "rows; on all rows Dunn can only be lower."
        )
    if estimated := [option for option in options if option.counted_rows]:
        found.append(
            f"The sizes and value of the options with k = {', '.join(str(o.k) for o in estimated)} "
            f"are estimated from {estimated[0].counted_rows:,} rows."
        )
    if gap_rows and gap_rows < rows.used:
        found.append(f"The gap statistic was computed on a sample of {gap_rows:,} rows.")
    return found


def requirements(
    require: Require, verdict: Verdict, segments: list[Segment], silhouette: float | None
) -> list[Check]:
    """One check for each requirement in the spec. What was not measured fails."""
    checks = []
    if require.verdict:
        checks.append(
            Check(
                name="verdict",
                passed=_STRENGTH[verdict] >= _STRENGTH[require.verdict],
                found=verdict,
                needed=require.verdict
                + (" or separated" if require.verdict != "separated" else ""),
            )
        )
    shares = [segment.share for segment in segments]
    measured = {
        "min_jaccard": min((s.jaccard for s in segments if s.jaccard is not None), default=None),
        "min_share": min(shares),
        "max_share": max(shares),
        "min_silhouette": silhouette,
    }
    for name, found in measured.items():
        if (bound := getattr(require, name)) is not None:
            least = name.startswith("min")
            checks.append(
                Check(
                    name=name,
                    passed=found is not None and (found >= bound if least else found <= bound),
                    found="not measured" if found is None else f"{found:.3f}",
                    needed=f"{bound:g} or {'more' if least else 'less'}",
                )
            )
    return checks
