"""The signs, in an order log's daily totals, that its feed is broken.

A busy or a quiet spell is no fault, so no rule asks whether there were many orders or few.
"""

from collections.abc import Iterator
from datetime import date, datetime

import numpy as np
import pandas as pd
from dateutil.easter import easter

from coterie.refresh.baseline import Baseline
from coterie.refresh.limits import LOG
from coterie.runs.publication.latest_rows import day_of
from coterie.schemas.dataset import Dataset
from coterie.schemas.events import LogDays
from coterie.schemas.refresh import Reason
from coterie.schemas.text import counted
from coterie.spec.delivery import Hold


def log_faults(dataset: Dataset, baseline: Baseline, started: datetime) -> list[Reason]:
    """None unless today's table and the last published one were both summed from a log."""
    log, spec, last = dataset.log, dataset.spec, baseline.snapshot().days
    if not (log and log.days and last and spec.as_of and spec.events):
        return []
    then, due = day_of(baseline.last), spec.as_of
    if not log.is_as_of_given:
        # A log that ends much further behind the clock than it did last time is late.
        due = max(due, then, then + (started - baseline.last_entry.at) - LOG.overdue)
    before, after = _by_day(last, then), _by_day(log.days, due)
    if length := spec.events.length:
        # An export of the last so many months loses old days as it gains new ones.
        window = pd.Timestamp(spec.as_of) - pd.DateOffset(months=length[0], days=length[1])
        may_start = min(window, before.index[0] + (due - then) + LOG.ragged_start)
        if before.index[0] < after.index[0] <= may_start + pd.Timedelta(days=1):
            before = before.loc[after.index[0] :].iloc[1:]
    return faults_in_days(before, after, spec.refresh.hold)


def faults_in_days(before: pd.DataFrame, after: pd.DataFrame, limits: Hold) -> list[Reason]:
    """Today's days against the last publication's, and its new days against its earlier ones."""
    is_new = ~(after.index <= before.index.max())
    return [
        *_changed_past(before.loc[: after.index[-1]], after, limits),
        *_missing_days(after, is_new, limits.missing_days),
        *_doubled_days(after, is_new),
        *_lost_customers(after, is_new),
        *_changed_amounts(after, is_new, limits.unit_ratio),
    ]


def _by_day(days: LogDays, end: date) -> pd.DataFrame:
    """A row for every day up to `end`, those without orders included."""
    table = pd.DataFrame(days.model_dump(exclude={"day"}), pd.to_datetime(days.day), dtype=float)
    return table.reindex(pd.date_range(min(days.day, default=end), end), fill_value=0)


def _span(days: pd.Index) -> str:
    first, last = (f"{day:%Y-%m-%d}" for day in (days[0], days[-1]))
    return f"on {first}" if first == last else f"from {first} to {last}"


def _changed_past(before: pd.DataFrame, after: pd.DataFrame, limits: Hold) -> Iterator[Reason]:
    after = after.reindex(before.index, fill_value=0)
    # The last days of a log are often not whole until later.
    was_open = before.index > before.index.max() - LOG.late
    settled = ~(was_open & (after["lines"] >= before["lines"]))
    before, after = before[settled], after[settled]
    if not before["lines"].any():
        return
    ratio = (after["typical"] / before["typical"]).replace([0, np.inf], np.nan).dropna()
    is_large = before["lines"] >= LOG.fewest_lines
    gone = before.index[is_large & (after["lines"] <= LOG.all_but_empty * before["lines"])]
    doubled = before.index[is_large & (after["lines"] >= 2 * before["lines"])]
    lines = (after["lines"] - before["lines"]).abs()
    # By lines, so that correcting one huge order counts for no more than its day.
    amounts = ((after["amount"] - before["amount"]) / before["amount"]).abs().clip(upper=1)
    changed = np.fmax(lines, amounts * before["lines"]).sum()
    if len(ratio) and abs(ratio.median() - 1) > LOG.same_unit:
        message = f"Earlier orders are now {ratio.median():.3g} times what they were."
        yield Reason(code="other_unit", message=f"{message} The unit of money has changed.")
    elif len(gone):
        message = f"The log has lost the orders of {counted(len(gone), 'earlier day')}"
        yield Reason(code="missing_days", message=f"{message}, {_span(gone)}.")
    elif len(doubled):
        message = f"The log has twice the lines that it had for {counted(len(doubled), 'day')}"
        yield Reason(code="doubled_days", message=f"{message}, {_span(doubled)}.")
    elif changed > max(limits.rewritten * before["lines"].sum(), LOG.fewest_lines):
        message = (
            f"History has been rewritten: about {changed / before['lines'].sum():.0%} of the "
            "orders that the last refresh saw have been added to, removed or changed."
        )
        yield Reason(code="rewritten", message=message)


def _is_holiday(days: pd.DatetimeIndex) -> np.ndarray:
    """Christmas to the new year, and Good Friday to Easter Monday."""
    easters = pd.to_datetime([easter(year) for year in days.year])
    month_day = days.month * 100 + days.day
    return (month_day >= 1222) | (month_day <= 106) | np.isin((days - easters).days, range(-2, 2))


def _missing_days(days: pd.DataFrame, is_new: np.ndarray, allowed: int | None) -> Iterator[Reason]:
    """Runs of days without orders, on which the shop has lately been open, and was last year."""
    orders, dates = days["orders"], pd.DatetimeIndex(days.index)
    weekdays = orders.groupby(dates.day_of_week)
    usual = weekdays.transform(lambda same: same.shift().rolling(LOG.weeks, 1).median()).fillna(0)
    is_empty = orders <= LOG.all_but_empty * usual
    is_empty.iloc[-1] = not orders.iloc[-1]  # The last day may have only just begun.
    is_shut = is_empty & (usual > 0)
    # A holiday keeps its date or its weekday.
    was_shut = is_shut.astype(int).shift([364, 365, 366, 371]).any(axis=1)
    is_odd = is_shut & ~_is_holiday(dates)
    spells = (~is_empty).cumsum()
    last_year = is_odd & ~is_new & (dates > dates[-1] - pd.Timedelta(days=400))
    if allowed is None:
        allowed = int(spells[last_year].value_counts().to_numpy().max(initial=0))
        if (~is_new).sum() < 365:  # Some public holidays have not come round yet.
            allowed = max(allowed, 1 if usual.iloc[-7:].all() else 2)
    for spell, expected in usual[is_odd & is_new & ~was_shut].groupby(spells):
        if len(expected) <= allowed or expected.sum() < LOG.fewest_missed:
            continue
        gap = dates[is_empty & (spells == spell)]
        usually = f"{counted(round(expected.sum()), 'order')} would be usual"
        if gap[-1] == dates[-1]:
            message = (
                f"The log has stopped growing: it has no orders {_span(gap)}, where {usually}."
            )
            yield Reason(code="stopped_growing", message=message)
        else:
            message = (
                f"Days are missing: the log has few or no orders {_span(gap)}, where {usually}."
            )
            yield Reason(code="missing_days", message=message)


def _doubled_days(days: pd.DataFrame, is_new: np.ndarray) -> Iterator[Reason]:
    """Days on which every line has a twin, or every order, in a log where most have none."""
    lone_lines, lone_orders = days["lines"] - 2 * days["repeats"], days["single"]
    for lone, total in ((lone_lines, days["lines"]), (lone_orders, days["customers"])):
        # Two customers can both order twice in a day.
        twinned = is_new & (total > 2) & (lone <= LOG.all_but_empty * total)
        is_unusual = lone[~is_new].sum() > total[~is_new].sum() / 2
        if is_unusual and days["lines"][twinned].sum() >= LOG.fewest_lines:
            which = f"{counted(int(twinned.sum()), 'day')}, {_span(days.index[twinned])}"
            yield Reason(code="doubled_days", message=f"The log has every order twice on {which}.")
            return


def _lost_customers(days: pd.DataFrame, is_new: np.ndarray) -> Iterator[Reason]:
    """New lines that name nobody, as after a join that failed. Their customers would look idle."""
    earlier, new = days[~is_new].tail(7 * LOG.weeks).sum(), days[is_new].sum()
    was, now = (part["no_customer"] / max(part["lines"], 1) for part in (earlier, new))
    if now - 2 * was >= LOG.more_nameless and new["no_customer"] >= LOG.fewest_lines:
        message = f"{now:.0%} of the new lines have no customer, against {was:.0%} before."
        yield Reason(code="blanks", message=message)


def _changed_amounts(days: pd.DataFrame, is_new: np.ndarray, most: float) -> Iterator[Reason]:
    earlier, new = days[~is_new].tail(7 * LOG.weeks), days[is_new]
    if not (earlier["orders"].any() and new["orders"].any()):
        return
    was, now = (part["unpaid"].sum() / part["orders"].sum() for part in (earlier, new))
    if now - 2 * was >= LOG.more_unpaid and new["unpaid"].sum() >= LOG.fewest_lines:
        message = f"{now:.0%} of the new orders have no amount, against {was:.0%} before."
        yield Reason(code="blanks", message=message)
    usual, new = earlier["typical"][earlier["typical"] > 0].median(), new[new["typical"] > 0]
    steps = np.log(new["typical"] / usual)
    for side in (steps, -steps):
        # One order can be of any size, so an odd day counts by how many it has, and how odd.
        odd = (side > np.log(most)) & (side * np.sqrt(new["orders"]) > LOG.sure_unit)
        if new["orders"][odd].sum() >= LOG.fewest_lines:
            message = (
                f"A typical order {_span(new.index[odd])} is {np.exp(steps[odd].median()):.3g} "
                "times what it was. The unit of money seems to have changed."
            )
            yield Reason(code="other_unit", message=message)
