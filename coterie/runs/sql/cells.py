"""A query's first steps, which read and prepare the cells as `assign` does."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from coterie.analysis.models.changes import levels_used
from coterie.analysis.models.sql import Query, add, number
from coterie.analysis.prepare.features import UNSEEN
from coterie.runs.sql.dialects import Dialect
from coterie.schemas.dataset import Reading
from coterie.schemas.errors import CoterieError
from coterie.schemas.model import Column, Model
from coterie.schemas.text import level_key, quoted
from coterie.spec.settings import Spec
from coterie.spec.table import Feature
from coterie.tables.events.summing import identifier, literal
from coterie.tables.infer.column import level_aliases, missing_keys, synonyms
from coterie.tables.infer.numbers import MISSING_NUMBERS, sentinels
from coterie.tables.infer.parts import LIST_MARKS
from coterie.tables.infer.unanswered import answer_shares


def prepared_query(
    model: Model, spec: Spec, reading: Reading, source: str, dialect: Dialect
) -> Query:
    """The steps from the table `source` to each row's id and prepared values."""
    columns = model.preparation.columns
    inputs = [_Input.of(model, at, spec, reading, dialect) for at in range(len(columns))]
    query = Query(
        f"{source} AS t",
        cells=[feature.alias for feature in inputs],
        may_be_blank=[c.if_missing != "impute" or c.fill is None for c in columns],
        fence=dialect.fence,
    )
    numbering = f"ROW_NUMBER() OVER ({dialect.any_order})"
    identity = numbering if reading.numbered else f"t.{identifier(str(spec.id))}"
    query.step("cells", [f"{identity} AS row_id", *(f"{i.cell()} AS {i.alias}" for i in inputs)])
    query.step("numbers", ["row_id", *(f"{i.number()} AS {i.alias}" for i in inputs)])
    if any(i.feature.tick_box for i in inputs):
        query.step("ticks", ["row_id", *(i.ticked(inputs) for i in inputs)])
    query.step("prepared", ["row_id", _unusable(inputs, spec), *(i.prepared() for i in inputs)])
    return query


@dataclass(frozen=True)
class _Input:
    column: Column
    feature: Feature
    dialect: Dialect
    alias: str
    missing: list[str]
    codes: dict[str, float]
    """The number for each spelling of a level that the distances need."""

    @classmethod
    def of(
        cls, model: Model, position: int, spec: Spec, reading: Reading, dialect: Dialect
    ) -> "_Input":
        column, used = model.preparation.columns[position], levels_used(model, position)
        feature = (spec.features or {})[column.name]
        recorded = reading.columns[column.name]
        codes: dict[str, float] = {
            level: code
            for code, level in enumerate(column.levels or ())
            # A nominal level that no point has is as far from them all as an unseen one.
            if column.type == "ordinal" or code in used
        }
        if column.type == "asymmetric":
            spelled = [feature.present or "1", *(recorded.levels or ())]
            present = synonyms(spelled[0])
            codes = dict.fromkeys([*present, *(v for v in spelled if level_key(v) in present)], 1)
        spellings = level_aliases(recorded.levels or []) | recorded.spellings
        codes |= {cell: codes[to] for cell, to in spellings.items() if to in codes}
        # A log's columns are computed, so the marks for missing cells do not apply to them.
        declared = [*(() if spec.events else spec.data.missing), *feature.missing]
        known = recorded.levels or column.levels or list(codes)
        if column.type == "numeric":
            missing = [*MISSING_NUMBERS, *declared]
        else:
            missing = [*missing_keys(column.name, known, known, declared), *declared]
        words = re.sub(r"[^a-z0-9]+", "_", column.name.lower())[:30].strip("_")
        alias = f"x{position + 1}_{words}".rstrip("_")
        return cls(column, feature, dialect, alias, missing, codes)

    def cell(self) -> str:
        """A number as it is, and anything else as text for comparing."""
        name = self.feature.column or self.column.name
        cell = f"t.{identifier(name)}"
        if not self.feature.position:
            return cell if self.column.type == "numeric" else self._text(cell)
        if not self.dialect.has_arrays:
            raise CoterieError(
                "not_exportable",
                f"{quoted(name)} holds vectors, and {self.dialect.name} has no arrays. "
                "Use `coterie assign`, or give each of its numbers a column.",
            )
        return f"{cell}[{self.feature.position}]"

    def _text(self, cell: str) -> str:
        return f"COALESCE(LOWER(TRIM({self.dialect.as_text(cell)})), '')"

    def number(self) -> str:
        """The cell as a number, or NULL for a blank."""
        x, is_numeric = self.alias, self.column.type == "numeric"
        key = self._text(x) if is_numeric else x
        branches = [f"WHEN {key} IN ({_listed(self.missing)}) THEN NULL"]
        if is_numeric:
            rest = f"CAST({x} AS DOUBLE PRECISION)"
            if values := [number(v) for v in sentinels(self.missing) if abs(v) < float("inf")]:
                branches.append(f"WHEN {rest} IN ({', '.join(values)}) THEN NULL")
            return f"CASE {' '.join(branches)} ELSE {rest} END"
        if self.feature.separator:
            branches.append(f"WHEN {self._is_chosen(self.feature.separator)} THEN 1")
        else:
            by_code: dict[float, list[str]] = {}
            for level, code in self.codes.items():
                by_code.setdefault(code, []).append(level)
            branches += [f"WHEN {x} IN ({_listed(v)}) THEN {code}" for code, v in by_code.items()]
        other = 0 if self.column.type == "asymmetric" else UNSEEN
        return f"CAST(CASE {' '.join(branches)} ELSE {other} END AS DOUBLE PRECISION)"

    def _is_chosen(self, mark: str) -> str:
        """Whether the feature's choice is among those in the cell."""
        tight, choice = self.alias, str(self.feature.present)
        passed_over = dict.fromkeys(LIST_MARKS, "")
        if mark == "\n":
            # An editor may change a line break in a literal, so a mark that is gone stands in.
            passed_over |= {"\r": "", "\n": (mark := LIST_MARKS[0])}
        for old, new in (passed_over | {f"{mark} ": mark, f" {mark}": mark}).items():
            found = literal(old) if old.isprintable() else f"CHR({ord(old)})"
            tight = f"REPLACE({tight}, {found}, {literal(new)})"
            choice = choice.replace(old, new)
        return " OR ".join(
            f"POSITION({literal(mark + text + mark)} IN ('{mark}' || {tight} || '{mark}')) > 0"
            for text in _spellings([choice])
        )

    def ticked(self, inputs: Sequence["_Input"]) -> str:
        """A blank box is not ticked, unless every box of its question is blank."""
        if not self.feature.tick_box:
            return self.alias
        question = self.feature.question
        boxes = [i.alias for i in inputs if i.feature.tick_box and i.feature.question == question]
        unticked = f"0 * COALESCE({', '.join(boxes)})" if question and len(boxes) > 1 else "0"
        return f"COALESCE({self.alias}, {unticked}) AS {self.alias}"

    def prepared(self) -> str:
        column, x = self.column, self.alias
        if column.type == "ordinal":
            x = f"NULLIF({x}, {UNSEEN})"
        if column.if_missing == "impute" and column.fill is not None:
            x = f"COALESCE({x}, {number(column.fill)})"
        if column.cap:
            # LEAST and GREATEST would turn a NULL into the cap in some databases.
            low, high = map(number, column.cap)
            x = f"CASE WHEN {x} < {low} THEN {low} WHEN {x} > {high} THEN {high} ELSE {x} END"
        if column.log_scale:
            x = f"LN(1 + {x} / {number(column.log_scale)})"
        if (column.centre, column.spread) != (0, 1):
            x = f"({x} - {number(column.centre)}) / {number(column.spread)}"
        return x if x == self.alias else f"{x} AS {self.alias}"


def _unusable(inputs: Sequence[_Input], spec: Spec) -> str:
    """Segment 0 for a row that its blanks keep out, and NULL for any other."""
    blanks = [" AND ".join(f"{i.alias} IS NULL" for i in inputs)]
    blanks += [f"{i.alias} IS NULL" for i in inputs if i.column.if_missing in ("exclude", "error")]
    if spec.min_answered:
        shares = answer_shares(spec.features or {})
        answered = [
            f"CASE WHEN {i.alias} IS NULL THEN 0 ELSE {number(shares[i.column.name])} END"
            for i in inputs
        ]
        blanks.append(f"{add(answered)} < {number(spec.min_answered - 1e-9)}")
    return f"CASE WHEN {' OR '.join(f'({test})' for test in blanks)} THEN 0 END AS settled"


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, _spellings(texts)))


def _spellings(texts: Iterable[str]) -> list[str]:
    """What LOWER gives for these texts in any case, whether or not it knows accented letters."""
    found = set()
    for text in (text.strip(" ") for text in texts):
        cases = (text, text.upper(), text.title())
        found |= {text.lower(), *(case.encode().lower().decode() for case in cases)}
        if re.fullmatch(r"-?\d+", text):
            found |= {f"{text}.0", f"{text}.00"}
    return sorted(text for text in found if "\0" not in text)
