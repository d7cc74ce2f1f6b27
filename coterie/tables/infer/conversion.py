"""Cells to typed columns, with a record of how each was read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from coterie.schemas.dataset import ColumnReading, Reading
from coterie.schemas.limits import MAX_LEVELS, MAX_MAGNITUDE
from coterie.schemas.text import counted, level_key, listed, quoted, tidy_level
from coterie.spec.table import Feature
from coterie.tables.infer.checking import Faults
from coterie.tables.infer.column import NO, YES, RawColumn, synonyms
from coterie.tables.infer.hints import add_hints
from coterie.tables.infer.marks import lost_thousands, mark_from_fit, mark_from_table
from coterie.tables.infer.numbers import Numbers, decimal_places, whole_digits
from coterie.tables.infer.plan import ColumnPlan
from coterie.tables.infer.scales import education_order, order_of

_MARKS = {".": "a decimal point", ",": "a decimal comma"}


class Converter:
    """Converts the columns of a plan, and fills in the settings that their values decide."""

    def __init__(self, plan: ColumnPlan, faults: Faults) -> None:
        self.plan, self.faults = plan, faults
        self.spec, self.reading, self.earlier = plan.spec, plan.source.reading, plan.earlier
        self.recorded: dict[str, ColumnReading] = {}
        numeric = [plan.columns[n] for n, f in plan.settings.items() if f.type == "numeric"]
        self.marks = {mark for column in numeric if (mark := self._proven_mark(column))}

    def convert(self) -> tuple[pd.DataFrame, Reading]:
        """Empties `plan.columns` as it goes, so cells and values are not both held whole."""
        converters = {"numeric": self._numeric, "asymmetric": self._asymmetric}
        typed: dict[str, Any] = {}
        for name, feature in self.plan.settings.items():
            column = self.plan.columns.pop(name)
            typed[name] = converters.get(str(feature.type), self._levels)(name, column, feature)
            if column.labels and feature.type != "numeric":
                self._record_labels(name, column.labels)
            if len(column) > 1_000_000:
                del column
                pa.default_memory_pool().release_unused()
        marks = {column.decimal for column in self.recorded.values()} - {None}
        decimal = self.spec.data.decimal or (marks.pop() if len(marks) == 1 else None)
        facts = {"decimal": decimal, "numbered": self.plan.id is None, "columns": self.recorded}
        lengths = {"vector_lengths": self.plan.vector_lengths}
        reading = self.reading.model_copy(update=facts | lengths)
        # Copying joins the columns into blocks, without which pandas is slow on wide frames.
        return pd.DataFrame(typed, copy=len(typed) > 90), reading

    def _record_labels(self, name: str, labels: Mapping[str, str]) -> None:
        was = self.recorded[name]
        codes = {code: label for code, label in labels.items() if code not in (was.levels or ())}
        facts = {"labels": dict(labels), "spellings": was.spellings | codes}
        self.recorded[name] = was.model_copy(update=facts)

    def _was(self, name: str) -> ColumnReading | None:
        return self.earlier.columns.get(name) if self.earlier else None

    def _proven_mark(self, column: RawColumn) -> str | None:
        if self.reading.format == "csv" and pa.types.is_floating(column.cells.type):
            return "."
        return column.numbers.likely_mark if column.numbers.proofs else None

    def _choose_mark(self, name: str, column: RawColumn) -> str | None:
        """The column's own cells decide; failing that the fitted table, then the other columns."""
        if proven := self._proven_mark(column):
            return self.spec.data.decimal or proven
        if not (example := column.numbers.ambiguous):
            return None
        if self.spec.data.decimal:
            return self.spec.data.decimal
        separator, was = self.reading.separator, self._was(name)
        if self.earlier and was:
            mark = mark_from_fit(column.numbers, name, self.earlier, self.marks, separator)
        else:
            mark = mark_from_table(example, self.marks, separator)
        if mark is None:
            self._refuse_ambiguous(name, example)
        elif mark not in example and not (was.decimal == mark if was else self.marks):
            message = (
                f"The marks in the numbers of {quoted(name)} were read as separating "
                "thousands. If they are decimal marks, set data.decimal."
            )
            self.plan.note("thousands", message, name, warn=True)
        return mark

    def _refuse_ambiguous(self, name: str, example: str) -> None:
        self.faults.add(
            "ambiguous_number",
            name,
            f"has numbers such as {quoted(example)}, whose mark could be a decimal mark or "
            "separate thousands",
            "Save it as the fitted table was saved, or set data.decimal."
            if self.earlier
            else 'Set data.decimal to "." or ",", as in data: {path: ..., decimal: ","}.',
        )

    def _numeric(self, name: str, column: RawColumn, feature: Feature) -> np.ndarray:
        mark = self._choose_mark(name, column)
        values, unreadable = column.numbers.read(mark or ".")
        if len(unreadable):
            self._refuse_cells(name, column, unreadable, mark)
        unit = self._unit(name, column.numbers)
        if flagged := column.numbers.flagged:
            message = (
                f"{quoted(name)} has a flag after {counted(flagged, 'number')}; it is ignored."
            )
            self.plan.note("number_flags", message, name)
        self.recorded[name] = ColumnReading(
            type="numeric",
            decimal=mark,
            unit=unit,
            whole_digits=whole_digits(values),
            decimal_places=decimal_places(values),
        )
        if was := self._was(name):
            is_read = mark or not column.numbers.ambiguous
            if is_read and not self.spec.data.decimal and len(rows := lost_thousands(values, was)):
                self._refuse_ambiguous(name, column.cell(rows[0]))
            self._compare(name, was, self.recorded[name], values)
        elif name in self.plan.features:
            add_hints(self.plan, name, column, values)
        if name in self.plan.described and (is_huge := np.abs(values) > MAX_MAGNITUDE).any():
            message = (
                f"{quoted(name)} is infinite or beyond {MAX_MAGNITUDE:g} in "
                f"{counted(int(is_huge.sum()), 'row')}, which its profile counts as missing."
            )
            self.plan.note("not_finite", message, name, warn=True)
            values = np.where(is_huge, np.nan, values)
        return values

    def _refuse_cells(
        self, name: str, column: RawColumn, rows: np.ndarray, mark: str | None
    ) -> None:
        first = column.cell(rows[0]).strip()
        place = f"features.{name}" if name in self.plan.features else "data"
        advice = (
            f"Correct the cells; or set missing: [{quoted(first)}] under {place} if they mean "
            '"missing", or type: nominal if the column holds categories.'
        )
        what = "not a number"
        if column.holds_dates:
            what, advice = "a date", "Derive a number from it, such as the days since then."
        elif list(rows) == [0]:
            advice = f"{advice} If the row holds units, count it in data.header_rows."
        if mark and set(column.numbers.proofs) - {mark}:
            what = f"not a number with {_MARKS[mark]}"
            advice = "Write every number of the column one way, and check data.decimal."
        self.faults.add("not_a_number", name, f"is {what}", advice, rows, column.cell)

    def _unit(self, name: str, numbers: Numbers) -> str | None:
        units = sorted(numbers.units - {""})
        if len(units) > 1 or numbers.units == {"", "%"}:
            mixed = listed(units) + (" and plain numbers" if "" in numbers.units else "")
            self.faults.add("mixed_units", name, f"mixes {mixed}", "Convert it to one unit.")
        elif units and not self.earlier:
            how = "as shares: 12% is 0.12" if units == ["%"] else f"without their {units[0]} sign"
            self.plan.note("number_format", f"The numbers in {quoted(name)} were read {how}.", name)
        return units[0] if units else None

    def _compare(self, name: str, was: ColumnReading, now: ColumnReading, values: Any) -> None:
        changes = []
        if was.decimal and now.decimal and was.decimal != now.decimal:
            changes.append(f"has {_MARKS[now.decimal]}, where it had {_MARKS[was.decimal]}")
        if was.unit and now.unit and was.unit != now.unit:
            problem = f"is in {quoted(now.unit)}, but the model was fitted on {quoted(was.unit)}"
            self.faults.add("mixed_units", name, problem, "Convert it to that unit.")
        elif was.unit != now.unit and (np.abs(values) > 0).any():
            share = " (12% is read as 0.12)" if "%" in (was.unit, now.unit) else ""
            changes.append(
                f"has {'gained' if now.unit else 'lost'} its {was.unit or now.unit} sign{share}"
            )
        for change in changes:
            message = (
                f"{quoted(name)} {change}, compared with the table that the model was fitted on."
            )
            self.plan.note("read_differently", message, name, warn=True)

    def _categories(
        self, name: str, column: RawColumn, known: Sequence[str]
    ) -> tuple[pd.Categorical, dict[str, str]]:
        count = len(column.distinct[1])
        if count > MAX_LEVELS and not self.earlier:
            problem = f"has {count:,} levels, more than the limit of {MAX_LEVELS:,}"
            self.faults.add("limit", name, problem, "Group them, or leave the column out.")
            column = RawColumn(name, pa.chunked_array([pa.nulls(len(column), pa.string())]))
        levels, spellings = column.levels(known)
        # A code written as 1.0, or a double space within an answer, is no news.
        if others := [
            t for t, level in spellings.items() if tidy_level(t) != level or t != t.strip()
        ]:
            message = (
                f"{quoted(name)} had {counted(len(others), 'other spelling')} of its levels, "
                "differing in letter case, spaces or the like; each was read as its level."
            )
            self.plan.note("merged_spellings", message, name)
        texts = column.distinct[1].filter(~column.is_present).to_pylist()
        is_worded = "NA" in texts and not all(v.lstrip("-").isdigit() for v in levels.categories)
        if is_worded and "NA" not in known and "NA" not in column.missing:
            if "NA" in levels.categories:
                how = 'kept as a code. If it means "missing", list it under missing.'
            else:
                how = "read as missing. If it is a real level, list it under levels."
            self.plan.note("na_text", f'"NA" in {quoted(name)} was {how}', name)
        return levels, {
            t: to for t, to in sorted(spellings.items()) if t.strip(" ").lower() != to.lower()
        }

    def _levels(self, name: str, column: RawColumn, feature: Feature) -> pd.Categorical:
        was = self._was(name)
        known = feature.levels or (was and was.levels) or []
        levels, spellings = self._categories(name, column, known)
        if feature.type == "ordinal":
            order = known or self._numeric_order(name, list(levels.categories))
            self.plan.features[name] = feature.model_copy(update={"levels": order})
            unseen = levels.categories.difference(order).tolist()
            levels = levels.set_categories(order + unseen, ordered=True)
        assert feature.type is not None
        self.recorded[name] = ColumnReading(
            type=feature.type, levels=list(levels.categories), spellings=spellings
        )
        return levels

    def _numeric_order(self, name: str, levels: list[str]) -> list[str]:
        numbers = Numbers(pa.chunked_array([levels], pa.string()))
        values = numbers.read(numbers.likely_mark)[0]
        if np.isnan(values).any():
            if order := order_of(levels) or education_order(levels):
                return order
            advice = f"List them from lowest to highest, under levels: it has {listed(levels, 12)}."
            self.faults.add("no_order", name, "is ordinal, but its levels have no order", advice)
        return [levels[i] for i in np.argsort(values, kind="stable")]

    def _asymmetric(self, name: str, column: RawColumn, feature: Feature) -> np.ndarray:
        was = self._was(name)
        known = (was and was.levels) or ([feature.present] if feature.present else [])
        levels, spellings = self._categories(name, column, known)
        found = list(levels.categories)
        keys = [level_key(level) for level in found]
        present = feature.present
        if present is None and set(keys) <= YES | NO:
            present = next((level for level in found if level_key(level) in YES), "1")
        elif present is None or (not was and len(found) > 1 and not synonyms(present) & set(keys)):
            advice = f"Set present to the one that counts, under features.{name}."
            problem = f"is asymmetric, but none of {listed(found)} is known to mean present"
            self.faults.add("no_present", name, problem, advice)
        expected = set().union(*map(synonyms, known), NO)
        if was and (new := [v for v, key in zip(found, keys, strict=True) if key not in expected]):
            message = f"{quoted(name)} has {counted(len(new), 'new value')}, read as absent."
            self.plan.note("read_differently", message, name, warn=True)
        self.plan.features[name] = feature.model_copy(update={"present": present})
        recorded = list(dict.fromkeys([*found, present or "1"]))
        self.recorded[name] = ColumnReading(type="asymmetric", levels=recorded, spellings=spellings)
        matches = synonyms(present or "1")
        return np.array([key in matches for key in keys] + [np.nan], float)[levels.codes]
