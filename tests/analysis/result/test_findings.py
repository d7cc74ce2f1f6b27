"""Findings that depend on the kind of study."""

from datetime import date

import pytest

from coterie.analysis.result import findings
from coterie.schemas.outcomes import Grouping, GroupOutcome, Outcomes
from coterie.schemas.result import Rows
from coterie.spec.files import parse_spec


@pytest.mark.parametrize(("explained", "codes"), [(0.002, ["weak_outcomes"]), (0.2, [])])
def test_segments_that_say_nothing_of_the_next_quarter_get_a_warning(explained, codes):
    grouping = Grouping(groups=[], explained=explained)
    outcomes = Outcomes(
        as_of=date(2026, 1, 1),
        until=date(2026, 4, 1),
        measure="spend",
        everyone=GroupOutcome(label="All", size=9, ordered_again=0, mean_orders=0, mean_spend=0),
        segments=grouping,
        grid=grouping,
    )
    assert [finding.code for finding in findings.about_outcomes(outcomes)] == codes


@pytest.mark.parametrize(("least", "told"), [(None, True), (0.2, False)])
def test_respondents_who_said_little_are_not_reported_a_second_time(least, told):
    spec = parse_spec({"min_answered": least})
    left_out = {findings.blank_reason(spec): 10}
    rows = Rows(read=100, used=90, left_out=left_out, noise=0, far=0, sample=90)
    assert bool([*findings.about_rows(rows, spec)]) == told
