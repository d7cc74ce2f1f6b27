"""Learning each feature's preparation once, and applying it to any rows."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from coterie.analysis.distance import places, shapes
from coterie.analysis.distance.registry import default_distance, definition_of
from coterie.analysis.threads import in_threads
from coterie.schemas.errors import DataError, SpecError
from coterie.schemas.model import Column, Preparation
from coterie.spec.method import Distance, Scale
from coterie.spec.settings import Spec
from coterie.spec.table import Feature, MissingPolicy

CAPPED_SHARE = 0.01
CAP_MARGIN = 0.1
LOG_ABOVE_SKEW = 1
UNSEEN = -1
_LONGEST_RATING = 7
# Enough to learn a step that takes several columns at once.
_JOINT_ROWS = 50_000
# Without floors, a level held by a handful of rows, or by each row alone, would outweigh the rest.
_LEAST_NUMERIC_SPREAD, _LEAST_CATEGORY_SPREAD = 0.1, 0.25


def features_of(spec: Spec) -> dict[str, Feature]:
    """The features of a spec that has been filled in from its table."""
    assert spec.features is not None, "a dataset's spec names its features"
    return spec.features


def choose_distance(spec: Spec) -> Distance:
    """The spec's distance, or the default for its features. Refuses one that cannot take them."""
    types = {name: feature.type for name, feature in features_of(spec).items()}
    if spec.distance == "auto":
        return default_distance(types.values())
    nominal = [name for name, kind in types.items() if kind == "nominal"]
    if nominal and not definition_of(spec.distance).mixed:
        raise SpecError(
            "distance_needs_numbers",
            f'distance: {spec.distance} needs numbers, but "{nominal[0]}" is nominal. '
            "Use distance: gower, or leave the nominal features out.",
        )
    if definition_of(spec.distance).by_shape:
        shapes.check_features(features_of(spec), spec.distance)
    return spec.distance


def missing_policy(feature: Feature, distance: Distance) -> MissingPolicy:
    """The feature's `if_missing`, or the default under this distance."""
    return feature.if_missing or ("skip" if definition_of(distance).mixed else "impute")


def learn(frame: pd.DataFrame, rows: np.ndarray, spec: Spec) -> Preparation:
    """Freeze the preparation of the spec's features on `rows`, which come shuffled."""
    name = choose_distance(spec)
    columns = in_threads(
        lambda item: _learn_column(frame[item[0]].take(rows), item[1], spec, name),
        features_of(spec).items(),
    )
    columns = _as_whole_answers(columns, spec)
    # Rows that share no column count as far apart: two standard deviations in every column.
    distance = definition_of(name)
    no_overlap = 2 * len(columns) ** (0.5 if distance.squared else 1)
    if distance.mixed:  # but two rows with nothing present are alike
        no_overlap = 0 if all(column.type == "asymmetric" for column in columns) else 1
    no_overlap = shapes.UNRELATED if distance.by_shape else no_overlap
    learnt = Preparation(distance=name, columns=columns, no_overlap=no_overlap)
    if distance.by_shape:
        return shapes.with_typical_shapes(learnt, prepare(learnt, frame, rows[:_JOINT_ROWS]))
    if any(feature.coordinate for feature in features_of(spec).values()):
        return places.with_places(learnt, prepare(learnt, frame, rows[:_JOINT_ROWS]), spec)
    return learnt


def _as_whole_answers(columns: list[Column], spec: Spec) -> list[Column]:
    """The options of a question share its weight in a distance, but not in a likelihood.

    There, one answer's probability is the product over all its options.
    """
    questions = {
        name: feature.column or feature.question
        for name, feature in features_of(spec).items()
        if feature.separator or feature.tick_box
    }
    options = Counter(filter(None, questions.values()))
    return [
        column.model_copy(update={"importance": column.importance * options[question]})
        if (question := questions.get(column.name))
        else column
        for column in columns
    ]


def prepare(
    preparation: Preparation, frame: pd.DataFrame, rows: np.ndarray | None = None
) -> np.ndarray:
    """Give the prepared values of `rows` (default: all), with shape (n_columns, n_rows).

    Each place on the globe adds a column at the end.
    """
    width = len(preparation.columns) + len(preparation.places)
    values = np.empty((width, len(frame) if rows is None else len(rows)))

    def fill(position: int) -> None:
        column = preparation.columns[position]
        numbers = as_numbers(frame[column.name], column)
        values[position] = transform(numbers if rows is None else numbers[rows], column)

    in_threads(fill, range(len(preparation.columns)))
    places.to_points(values, preparation)
    if definition_of(preparation.distance).by_shape:
        shapes.to_shapes(values, preparation)
    return values


def as_numbers(cells: pd.Series, column: Column) -> np.ndarray:
    """Numbers as they are, and levels as positions among the frozen ones."""
    if column.levels is None:
        return cells.to_numpy(float)
    positions = pd.Index(column.levels).get_indexer(cells.cat.categories).astype(float)
    if column.type == "ordinal":
        positions[positions == UNSEEN] = np.nan
    return np.append(positions, np.nan)[cells.cat.codes.to_numpy()]


def transform(numbers: np.ndarray, column: Column) -> np.ndarray:
    """Fill, cap, log and scale one column. NaN stays NaN unless the column is imputed."""
    if column.if_missing == "impute" and column.fill is not None:
        numbers = np.where(np.isnan(numbers), column.fill, numbers)
    if column.cap:
        numbers = np.clip(numbers, *column.cap)
    if column.log_scale:
        numbers = np.log1p(numbers / column.log_scale)
    return (numbers - column.centre) / column.spread


def _learn_column(cells: pd.Series, feature: Feature, spec: Spec, distance: Distance) -> Column:
    assert feature.type is not None
    levels = None
    if feature.type == "nominal":
        levels = list(cells.cat.remove_unused_categories().cat.categories)
    elif feature.type == "ordinal":
        levels = list(cells.cat.categories)
    column = Column(
        name=str(cells.name),
        type=feature.type,
        if_missing=missing_policy(feature, distance),
        levels=levels,
        importance=feature.weight,
    )
    numbers = as_numbers(cells, column)
    known = np.sort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    if not len(known):
        raise DataError(
            "feature_all_blank",
            f'"{column.name}" is blank in every row that is used. Leave it out of features.',
        )
    if feature.coordinate:
        return column
    if definition_of(distance).by_shape:
        return shapes.unscaled(column, feature.weight)
    robust = spec.preset == "robust"
    column = column.model_copy(update={"fill": _typical(known, column)})
    if robust and column.type == "numeric":
        column = column.model_copy(update=_cap_and_log(known))
    capped = transform(known, column)
    if not definition_of(distance).mixed:
        centre, spread = _scale(capped, spec.prepare.scale)
        # A weight multiplies the column's term in the distance, which is squared under Euclid.
        spread /= feature.weight ** (0.5 if definition_of(distance).squared else 1)
        return column.model_copy(update={"centre": centre, "spread": spread})
    if column.type in ("numeric", "ordinal"):
        centre, spread = _scale(capped, "range")
        column = column.model_copy(update={"centre": centre, "spread": spread})
    balance = _balance(transform(numbers[:5000], column), column) if robust else 1
    return column.model_copy(update={"weight": feature.weight * balance})


def _typical(known: np.ndarray, column: Column) -> float:
    if column.type == "numeric":
        return float(known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2
    if column.type == "ordinal":
        return float(known[(len(known) - 1) // 2])
    return float(np.bincount(known.astype(int)).argmax())


def _cap_and_log(known: np.ndarray) -> dict[str, object]:
    """Cap the tails, and take logs of a skewed amount in units of its own median."""
    tail = int(len(known) * CAPPED_SHARE + 0.5)
    low, high = float(known[tail]), float(known[-1 - tail])
    if low == high:  # capping would erase the column
        low, high = float(known[0]), float(known[-1])
    # The margin leaves a column without outliers as it is.
    margin = CAP_MARGIN * (high - low)
    low, high = max(low - margin, 0 if known[0] >= 0 else -np.inf), high + margin
    capped = np.clip(known, low, high)
    deviations = (capped - capped.mean()) / (capped.std() or 1)
    skewed = known[0] >= 0 and (deviations * deviations * deviations).mean() > LOG_ABOVE_SKEW
    # A rating from 1 has even steps. Scores from 0 gave better segments with the log.
    is_rating = 1 <= known[0] <= known[-1] <= _LONGEST_RATING and not (known % 1).any()
    log_scale = float(np.median(capped[capped > 0])) if skewed and not is_rating else None
    return {"cap": (low, high), "log_scale": log_scale}


def _scale(ordered: np.ndarray, scale: Scale) -> tuple[float, float]:
    if scale == "none":
        return 0, 1
    if ordered[0] == ordered[-1]:
        return float(ordered[0]), 1
    if scale == "range":
        return float(ordered[0]), float(ordered[-1] - ordered[0])
    deviation = float(ordered.std(ddof=1))
    if scale == "zscore":
        return float(ordered.mean()), deviation
    low, middle, high = np.quantile(ordered, [0.25, 0.5, 0.75])
    return float(middle), float(high - low) or deviation


def _pair_gaps(values: np.ndarray, *, nominal: bool) -> np.ndarray:
    """One column's dissimilarities over a spread of pairs of shuffled rows; NaN where blank."""
    shifts = range(1, min(len(values), 21))
    gaps = np.abs(np.concatenate([values - np.roll(values, shift) for shift in shifts]))
    return np.minimum(gaps, 1) if nominal else gaps


def _balance(values: np.ndarray, column: Column) -> float:
    """Give columns an even say in Gower, and categorical ones half: their gaps are all or none."""
    gaps = _pair_gaps(values, nominal=column.type == "nominal")
    gaps = gaps[~np.isnan(gaps)]
    numeric = column.type == "numeric"
    least = _LEAST_NUMERIC_SPREAD if numeric else _LEAST_CATEGORY_SPREAD
    spread = max(float(gaps.std()) if len(gaps) else 0, least)
    return (1 if numeric else 0.5) / spread
