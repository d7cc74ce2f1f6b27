"""Bringing the stored records of earlier releases up to date as they are read."""

from collections.abc import Callable
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

from coterie.schemas.audit import APPROVED, LogEntry
from coterie.schemas.model import Model
from coterie.schemas.record import Record
from coterie.schemas.result import Result
from coterie.spec.delivery import Publish
from coterie.spec.settings import Spec

Fields = dict[str, Any]

_FIRST_RELEASE = "0.1.0"
# In version 1, a model that a refresh carried on had this for its algorithm, after its family.
_CONTINUED = "continued"
_ALGORITHMS_BY_FAMILY = {
    "k-means": "kmeans",
    "PAM": "pam",
    "KAMILA": "kamila",
    "Gaussian mixture": "gaussian",
    "DIANA": "diana",
    "density tree over 5 neighbours": "density_tree",
    "density tree over 15 neighbours": "density_tree",
    "HDBSCAN": "hdbscan",
    "DBSCAN": "dbscan",
}


def _restore_algorithm(fit: Fields) -> bool:
    """Name a carried-on model or candidate after the method that first fitted it, if it is one."""
    if fit["algorithm"] != _CONTINUED:
        return False
    fit["family"] = fit["family"].removesuffix(f", {_CONTINUED}")
    fit["algorithm"] = _ALGORITHMS_BY_FAMILY.get(fit["family"], "hierarchical")
    return True


def _model_from_1(model: Fields) -> None:
    model["changes"] = [{"kind": "addition", **added} for added in model.pop("enclaves")]
    model["given"] = _restore_algorithm(model)


def _result_from_1(result: Fields) -> None:
    for candidate in [result["chosen"], result["selection"]["runner_up"], *result["candidates"]]:
        if candidate and _restore_algorithm(candidate):
            result["selection"]["rule"] = "given"
            candidate["name"] = f"{candidate['family']}, k = {candidate['k']}"
            if candidate["algorithm"] == "hierarchical":
                candidate["linkage"] = candidate["family"].removesuffix(" linkage")
        if candidate:
            by_density = candidate["algorithm"] in ("dbscan", "hdbscan", "density_tree")
            candidate["free_shaped"] = by_density or candidate["linkage"] == "single"
    # How large each column's numbers were, and whether whole, as far as its summary shows.
    for name, column in result["reading"]["columns"].items():
        summary = result["overall"].get(name) or {}
        if column["type"] == "numeric" and summary.get("mean") is not None:
            # Whole numbers add up to a whole number, and their quartiles fall on quarters.
            quarters = [4 * summary[quartile] for quartile in ("q1", "median", "q3")]
            wholes = [summary["mean"] * summary["count"], *quarters]
            column["decimal_places"] = 0 if all(abs(x - round(x)) < 1e-4 for x in wholes) else 4
            column["whole_digits"] = len(str(int(max(-summary["p5"], summary["p95"]))))


# By kind of record and the version that the step starts from. A step changes the fields in place.
# A version that only adds fields with defaults needs none.
_STEPS: dict[tuple[type[Record], int], Callable[[Fields], None]] = {
    (Model, 1): _model_from_1,
    (Result, 1): _result_from_1,
}


def current_version(kind: type[Record]) -> int:
    return int(kind.model_fields["schema_version"].default)


def migrate(kind: type[Record], fields: Fields) -> Fields:
    """The stored fields of a record, changed in place to those of today's version."""
    for version in range(fields["schema_version"], current_version(kind)):
        if step := _STEPS.get((kind, version)):
            step(fields)
        fields["schema_version"] = version + 1
    return fields


# What release 0.1.0 left out of a record, and another of the run's files holds.


def with_named_by(result: Result, spec: Callable[[], Spec]) -> Result:
    """It did not say who gave a name. Those that its spec's `labels` hold came from a person."""
    if not result.run or result.run.version != _FIRST_RELEASE:
        return result
    labels = spec().labels
    segments = [
        s.model_copy(update={"named_by": "person"}) if labels.get(s.id) == s.label else s
        for s in result.segments
    ]
    return result.model_copy(update={"segments": segments})


def unlogged_target(entry: LogEntry, spec: Callable[[], Spec | None]) -> Publish | None:
    """Its log named no target. A refresh used its own spec's, but an approval's cannot be told."""
    own = None if entry.event == APPROVED else spec()
    return own.publish if own else None


def may_guard_too_many_ids(assignments: Path) -> bool:
    """It put an apostrophe before more ids than need one. Writing the rows again drops those."""
    with assignments.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as text:
        return text.find(b"'") >= 0
