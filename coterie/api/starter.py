"""The commented spec that `coterie init` writes for a table."""

import os
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from coterie.schemas.dataset import Dataset
from coterie.schemas.errors import DataError
from coterie.schemas.limits import MAX_MAGNITUDE
from coterie.schemas.text import listed, quoted
from coterie.spec.files import default_name, dump_yaml, parse_spec
from coterie.spec.settings import Spec
from coterie.spec.table import Feature
from coterie.tables.events.findings import shorter_window
from coterie.tables.events.opening import find_events
from coterie.tables.infer.hints import find_sentinel
from coterie.tables.infer.inference import NAMED_ID
from coterie.tables.infer.numbers import sentinels
from coterie.tables.infer.plan import ROW, ColumnPlan
from coterie.tables.intake import load_dataset
from coterie.tables.read.opening import open_table
from coterie.tables.read.source import Request

_MOST_STRAY_WORDS = 5


def yaml_template(name: str) -> jinja2.Template:
    """The template of a file that `init` writes."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("coterie"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["yaml"] = lambda value: dump_yaml({"x": value}, inline=True).strip()[4:-1]
    return environment.get_template(name)


def starter_spec(table: str | Path, folder: Path, file_name: str = "") -> str:
    """A spec that runs as it is, to be saved in `folder` as `file_name`.

    It gives the same study as the bare table. Where the bare table would be refused for repeated
    ids or for words among numbers, the spec works around them and says so in a comment.
    """
    spec = parse_spec({"data": table})
    reasons: dict[str, str] = {}
    numbered_because = None
    try:
        dataset = load_dataset(spec)
    except DataError as error:
        if error.code not in ("repeated_id", "blank_id", "not_a_number", "not_finite"):
            raise
        if _is_log(spec):
            raise
        spec, reasons, numbered_because = _work_around(spec)
        dataset = load_dataset(spec)
    assert spec.data.path is not None and dataset.spec.features is not None
    kind, window = "starter", None
    if dataset.log and dataset.log.days and dataset.spec.events and dataset.spec.as_of:
        kind, first_day = "starter_log", dataset.log.days.day[0]
        window = shorter_window(dataset.spec.events, first_day, dataset.spec.as_of)
    return yaml_template(f"{kind}.yaml.j2").render(
        spec=dataset.spec,
        rows=f"{len(dataset.frame):,}",
        path=_relative(spec.data.path, folder),
        is_default_name=default_name(file_name) == dataset.spec.name,
        numbered_because=numbered_because,
        shorter_window=window,
        features=[
            (name, feature.model_dump(exclude_defaults=True), _comment(dataset, name, feature))
            for name, feature in dataset.spec.features.items()
        ],
        left_out={
            name: reasons.get(name, reason)
            for name, reason in dataset.left_out.items()
            if name not in (dataset.spec.id, *dataset.spec.profile.names)
        },
    )


def _relative(path: str, folder: Path) -> str:
    if "://" in path or Path(path).drive != folder.resolve().drive:
        return path
    return Path(os.path.relpath(path, os.path.abspath(folder))).as_posix()


def _is_log(spec: Spec) -> bool:
    with open_table(spec.data.path, Request(spec.data)) as source:
        return find_events(spec, source) is not None


def _work_around(spec: Spec) -> tuple[Spec, dict[str, str], str | None]:
    """The spec, the reasons for the columns that it leaves out, and why it has no id."""
    with open_table(spec.data.path, Request(spec.data)) as source:
        plan = ColumnPlan(spec, source, list(source.chunks))
    changes: dict[str, Any] = {"id": plan.id and plan.id[0]}
    numbered_because = None
    if plan.id and plan.id[1].id_count < len(plan.id[1]):
        changes["id"], numbered_because = ROW, f"{quoted(plan.id[0])} has repeats or blanks"
        plan.left_out[plan.id[0]] = NAMED_ID.reason
    for name, column in plan.columns.items():
        if plan.features[name].type != "numeric":
            continue
        values, unreadable = column.numbers.read(column.numbers.likely_mark)
        rows = np.concatenate([unreadable, np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)])
        words = sorted({str(cell).strip() for cell in column.cells.take(rows).unique().to_pylist()})
        if len(words) > _MOST_STRAY_WORDS:
            del plan.features[name]
            plan.left_out[name] = f"mixes numbers with text, such as {listed(words, 3)}"
        else:
            missing = [*plan.features[name].missing, *words]
            plan.features[name] = plan.features[name].model_copy(update={"missing": missing})
    changes["features"] = plan.features or None
    return plan.spec.model_copy(update=changes), plan.left_out, numbered_because


def _comment(dataset: Dataset, name: str, feature: Feature) -> str:
    column = dataset.frame[name]
    if isinstance(column.dtype, pd.CategoricalDtype):
        parts = [listed(list(column.cat.categories), 4)]
    else:
        parts = [f"{column.min():.7g} to {column.max():.7g}"]
        if sentinel := find_sentinel(column.to_numpy()):
            also = ", max_missing: 1" if sentinel[1] > feature.max_missing * len(column) else ""
            parts.append(f'if {sentinel[0]} means "none", add missing: [{sentinel[0]}]{also}')
    if blanks := int(column.isna().sum()):
        parts.append(f"{blanks:,} missing")
    if np.isfinite(sentinels(feature.missing)).sum() < len(feature.missing):
        parts.append("CHECK: the cells listed as missing are not numbers")
    if any(f.code == "integer_codes" and name in f.columns for f in dataset.findings):
        parts.append("if these are codes, make it nominal")
    return "; ".join(parts)
