"""From columns without a stated type to features, with a finding for each step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from coterie.schemas.record import Finding
from coterie.schemas.text import listed, quoted
from coterie.spec.settings import Spec
from coterie.tables.infer import answers, questions, roles, survey
from coterie.tables.infer.column import RawColumn
from coterie.tables.infer.draft import Draft
from coterie.tables.infer.inference import Objection
from coterie.tables.infer.parts import part_of, split_column
from coterie.tables.infer.scales import has_bare_steps
from coterie.tables.read.source import Source

WEIGHT = Objection("label", "looks like a row weight")
_BESIDE_VECTOR = Objection(
    "label", "is left out beside a vector, which is compared by its direction"
)


@dataclass
class FeatureInference:
    """Changes the drafts. Where the spec names no features, any may be left out."""

    drafts: list[Draft]
    source: Source
    spec: Spec
    is_survey: bool = False
    split: dict[str, RawColumn] = field(default_factory=dict)
    """The columns whose parts became features."""
    _one_answers: list[list[Draft]] = field(default_factory=list)
    _background: list[Draft] = field(default_factory=list)
    _skipping: list[Draft] = field(default_factory=list)

    def run(self) -> list[Finding]:
        stated = {draft.name: draft.feature.missing for draft in self.drafts}
        for draft in self.drafts:
            answers.read_scale(draft)
        answers.share_scales(self.drafts)
        questions.find_questions(self.drafts, self.source.captions)
        questions.find_tick_boxes(self.drafts)
        self.drafts = [part for draft in self.drafts for part in self._parts(draft)]
        in_survey = self.is_survey = survey.is_survey(self.drafts, self.source.names)
        if self.is_free:
            self._leave_out(in_survey)
        usable = [draft for draft in self.drafts if draft.is_usable]
        for group in questions.by_question(usable) if in_survey else ():
            questions.read_coded_boxes(group)
            questions.read_numbered_steps(group)
        needs_numbers = self.spec.distance not in ("auto", "gower") or bool(self.spec.algorithms)
        whole = [draft for draft in usable if not draft.feature.column]
        answers.read_codes(whole, in_survey=in_survey, needs_numbers=needs_numbers)
        # Elsewhere the first count of blanks holds, and a large table is spared a second.
        changed = [d for d in usable if in_survey or d.feature.missing or d.feature.tick_box]
        if changed := [draft for draft in changed if draft.is_usable]:
            survey.judge_blanks(changed, in_survey=in_survey)
        self._weigh(in_survey)
        # Only now, since until here a scale in words counts as an opinion.
        for draft in self.used:
            answers.read_education(draft)
        if in_survey and not self.spec.algorithms:
            ranked = {draft for group in self._one_answers for draft in group}
            rated = [d for d in self.used if d not in ranked and d not in self._background]
            self._skipping = survey.skip_unasked(rated, needs_numbers=needs_numbers)
        if self.spec.distance not in ("cosine", "correlation"):
            self._pair_places()
        return list(self._findings(stated))

    @property
    def is_free(self) -> bool:
        return self.spec.features is None

    @property
    def used(self) -> list[Draft]:
        return [draft for draft in self.drafts if not (self.is_free and draft.objection)]

    def _parts(self, draft: Draft) -> list[Draft]:
        is_fit = not draft.objection or draft.objection.code in ("text", "identifier", "blanks")
        parts = (
            split_column(draft.name, draft.column)
            if is_fit and draft.feature.type == "nominal"
            else {}
        )
        if not parts or not parts.keys().isdisjoint(self.source.names):
            return [draft]
        self.split[draft.name] = draft.column
        kept = draft.feature.model_dump(
            include={"weight", "missing", "if_missing", "max_missing"}, exclude_unset=True
        )
        found = []
        for name, feature in parts.items():
            column = part_of(draft.column, name, feature)
            blanks = draft.objection if draft.is_usable else None
            question = draft.feature.question or (not draft.item and draft.question) or draft.name
            found.append(
                Draft(
                    name,
                    column,
                    feature.model_copy(update=kept),
                    blanks,
                    question,
                    feature.item or "",
                )
            )
        return found

    def _leave_out(self, in_survey: bool) -> None:
        usable = [draft for draft in self.drafts if draft.is_usable]
        others = [draft for draft in usable if not draft.feature.position]
        has_vector = len(usable) - len(others) >= max(4 * len(others), 1)
        of_people = survey.describes_people(self.drafts)
        for draft in others:
            if draft.feature.type == "numeric" and roles.is_row_weight(
                draft.column, in_survey=in_survey, of_people=of_people
            ):
                draft.objection = WEIGHT
            elif in_survey and survey.is_about_interview(draft):
                draft.objection = survey.INTERVIEW
            elif has_vector:
                draft.objection = _BESIDE_VECTOR

    def _weigh(self, in_survey: bool) -> None:
        used = self.used
        asked = [d for d in used if in_survey or d.feature.type == "asymmetric"]
        for draft in asked:
            question = None if draft.question == draft.name else draft.question or None
            if draft.name in self.source.repeats:
                question = question or draft.name
            draft.set(
                question=draft.feature.question or question,
                item=draft.feature.item or draft.item or None,
            )
        self._one_answers = [*filter(questions.is_one_answer, questions.by_question(asked))]
        if in_survey and self.is_free:
            self._background = survey.find_background(used)
        for group in (*self._one_answers, self._background):
            for draft in group:
                # A weight in the spec is the column's, or that of the question that was split.
                if draft.feature.column or "weight" not in draft.feature.model_fields_set:
                    draft.set(weight=max(round(draft.feature.weight / len(group), 4), 0.0001))

    def _pair_places(self) -> None:
        numeric = {d.name: d for d in self.used if d.feature.type == "numeric"}
        places = roles.find_places({name: draft.column for name, draft in numeric.items()})
        # The spec pairs them by their order.
        longitudes = [longitude for _, longitude in places]
        if longitudes == [name for name in numeric if name in longitudes]:
            for latitude, longitude in places:
                numeric[latitude].set(coordinate="latitude")
                numeric[longitude].set(coordinate="longitude")

    def _findings(self, stated: dict[str, list[str]]) -> Iterator[Finding]:
        used = self.used
        for draft in self.drafts:
            if draft.objection is WEIGHT:
                message = (
                    f"{quoted(draft.name)} looks like a row weight. It was left out, and not "
                    f"applied. To apply it, write weight: {quoted(draft.name)} in the spec."
                )
                yield _finding("likely_weight", message, [draft], warn=True)
        scales: dict[tuple[str, ...], list[Draft]] = {}
        marks: dict[tuple[str, ...], list[Draft]] = {}
        for draft in used:
            feature = draft.feature
            scales.setdefault(tuple(feature.levels or ()), []).append(draft)
            told = {*stated.get(draft.name, ()), *draft.write_ins}
            new = [mark for mark in feature.missing if mark not in told]
            marks.setdefault(tuple(new), []).append(draft)
        for levels, group in scales.items():
            if levels:
                is_assumed = has_bare_steps(levels)
                doubt = " Check that the numbers rise this way." if is_assumed else ""
                order = f"Ordered as {listed(levels, 12)} in {_names(group)}."
                message = f"{order}{doubt} levels sets this."
                yield _finding("inferred_scale", message, group, warn=is_assumed)
        for new_marks, group in marks.items():
            if new_marks:
                message = (
                    f"Read {listed(new_marks)} as no answer in {_names(group)}. If they are real "
                    "values, state the column's type in the spec."
                )
                yield _finding("missing_codes", message, group, warn=new_marks[0][-1:].isdigit())
        if strays := [draft for draft in used if draft.write_ins]:
            message = (
                f"A few answers in {_names(strays)} are not on the scale, and count as missing. "
                "Correct them in the table, or set type: nominal to keep them."
            )
            yield _finding("write_ins", message, strays, warn=True)
        if boxes := [draft for draft in used if draft.feature.tick_box]:
            message = (
                f"Read as tick boxes: {_names(boxes)}. A blank is not ticked, unless every box of "
                "its question is blank. tick_box sets this."
            )
            yield _finding("tick_boxes", message, boxes)
        for name in self.split:
            if parts := [draft for draft in used if draft.feature.column == name]:
                how = "vectors, and each position is a feature"
                if parts[0].feature.separator:
                    how = "several choices; each that 1% or more chose is a yes-or-no feature"
                yield _finding("split_column", f"{quoted(name)} holds {how}.", parts)
        if self._one_answers:
            asked = listed([group[0].question for group in self._one_answers])
            message = f"The columns of each of these weigh as one question: {asked}."
            yield _finding("one_question", message, sum(self._one_answers, []))
        if len(self._background) > 1:
            message = (
                f"{_names(self._background)} say who the respondents are. Together they weigh as "
                "one question, so that the answers decide the segments. To keep them out of the "
                "fit, list them under profile."
            )
            yield _finding("background", message, self._background)
        if self._skipping:
            message = (
                "Some respondents left runs of questions blank, so blanks were not filled in: rows "
                "are compared by what both answered. A column's type and if_missing set this."
            )
            yield _finding("runs_of_blanks", message, self._skipping)
        if places := [draft for draft in used if draft.feature.coordinate]:
            message = f"{_names(places)} were read as places on the globe. coordinate sets this."
            yield _finding("place", message, places)


def _names(drafts: Sequence[Draft]) -> str:
    return listed([draft.item or draft.name for draft in drafts])


def _finding(code: str, message: str, drafts: Sequence[Draft], *, warn: bool = False) -> Finding:
    names = [draft.name for draft in drafts]
    return Finding(
        code=code, message=message, columns=names, severity="warning" if warn else "note"
    )
