"""The thresholds that hold a refresh or call for a refit. A share is of the table's rows.

Those that a team may want to set are in `spec/delivery.py`.
"""

from datetime import timedelta
from typing import NamedTuple


class HoldLimits(NamedTuple):
    lost_if_unfinished: float = 0.05  # More than a table usually shrinks in a month.
    lost_tail: float = 0.1  # A table that is sorted by age may lose a shorter end.
    tail_chance: float = 1e-4  # Of the last rows all leaving by chance: once in a lifetime.
    respelled: float = 0.005  # Short random ids can differ in case alone, but not this often.
    same_segment: float = 0.8  # Of ids that gain a prefix. Strangers agree far less often.
    more_replaced: float = 0.25  # Beyond recent months' share, and beyond any season's.
    least_base: float = 0.03  # A column that marks fewer rows cannot move many between segments.
    drift_of_value: float = 0.05  # Without it, 3% on whole numbers would empty every range.
    drift_of_spread: float = 0.15  # The same, for values near zero.
    stray: float = 0.05  # At a new value or level. Fewer are flagged row by row.
    fewest_stray: int = 10  # Fewer rows cannot show whether they are alike in other columns.
    wild_spans: float = 5  # Rows just past the old range may be a new segment.
    sure: float = 4  # Standard errors, as many columns are tested in many months.


class RefitLimits(NamedTuple):
    smallest_group: float = 0.04  # The sampled rows show no smaller group reliably.
    largest_group: float = 0.35  # Anything larger is a general shift.
    denser: float = 3  # Times as full as the same place was, which drift alone does not reach.
    denser_if_slow: float = 10  # The same, for a place that filled over several refreshes.
    sure_group: float = 4.5  # Standard errors, as the search tries many places.
    sure_if_apart: float = 3.5  # Chance does not leave empty space all around a group.
    further: float = 0.5  # Of the limit, by which a gain must rise to be no longer a rejected one.


class LogLimits(NamedTuple):
    late: timedelta = timedelta(days=3)  # Orders of the last few days may still be on their way.
    ragged_start: timedelta = timedelta(days=31)  # An export may start on the first of a month.
    weeks: int = 8  # Of the past, which show on which weekdays a shop is open, and how busy.
    all_but_empty: float = 0.1  # Of a usual day. No slack season falls so far at once.
    fewest_lines: int = 10  # Fewer are a few corrections, or chance.
    fewest_missed: int = 15  # Orders. A small shop has a few days without any by chance.
    same_unit: float = 0.02  # Corrections leave most days' typical order exactly as it was.
    sure_unit: float = 6  # Standard errors, if orders differ by a factor of e. Tails are long.
    more_unpaid: float = 0.1  # Of new orders, beyond twice the usual share.
    more_nameless: float = 0.25  # Of new lines, likewise. Guests' share swings with the season.
    overdue: timedelta = timedelta(days=7)  # By which one export may come later than the last.


HOLD, REFIT, LOG = HoldLimits(), RefitLimits(), LogLimits()
