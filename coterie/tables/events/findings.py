"""What the summing did with each kind of line, for the report."""

from collections.abc import Iterator
from datetime import date

import pandas as pd

from coterie.schemas.events import ORDERS
from coterie.schemas.record import Finding
from coterie.schemas.text import counted, listed, quoted
from coterie.spec.events import Events
from coterie.tables.events.log import OrderLog

# A rule that touches more of the lines than this is a warning.
_MANY = 0.05
# A log that fills less of its window than this will soon give quite other sums.
_FILLED = 0.8
SHORT_LOG = "short_log"


def shorter_window(events: Events, first_day: date, as_of: date) -> str | None:
    """The window that the log fills, if it falls well short of the spec's."""
    months, days = events.length or (0, 0)
    covered = (as_of - first_day).days + 1
    return f"{covered} days" if covered < _FILLED * (30 * months + days) else None


def about_log(
    log: OrderLog, events: Events, as_of: date, customers: pd.DataFrame, *, is_default: bool
) -> Iterator[Finding]:
    """Lines are counted up to `as_of`. `is_default` says that nobody chose that date."""
    counts = log.days[: pd.Timestamp(as_of)].sum().astype(int)
    total = int(counts["n_lines"])

    def rule(code: str, count: int, what: str, *, many: float = _MANY) -> Iterator[Finding]:
        if count:
            message = f"{counted(int(count), 'line')} {what}"
            is_many = count > many * total
            yield Finding(code=code, message=message, severity="warning" if is_many else "note")

    active = int((customers[ORDERS] > 0).sum())
    span = "the whole log" if events.window == "all" else f"the {events.window} up to that day"
    unit = f"each {quoted(events.order)}" if events.order else "a customer's lines of one day"
    spend = " times ".join(map(quoted, events.amount or ()))
    yield Finding(
        code="summed_log",
        message=f"{counted(total, 'line')} from {log.first_day} were summed by customer as of "
        f"{as_of}, with {unit} as one order. Orders are those of {span}, in which "
        f"{counted(active, 'customer')} ordered."
        + f" Spend is the sum of their {spend}."
        * bool(spend),
    )
    if lapsed := len(customers) - active:
        message = (
            f"{counted(lapsed, 'customer')} had no order in that window. They take no part in "
            "the fit, and are in the assignments as segment 0, Lapsed."
        )
        yield Finding(code="lapsed_customers", message=message)
    yield from rule(
        "no_customer", counts["no_customer"], f"with no {quoted(events.customer)}: left out."
    )
    yield from rule(
        "no_date",
        log.undated,
        f"with a blank or unreadable {quoted(events.date)}: left out.",
        many=0,
    )
    statuses = " or ".join(f"{quoted(name)} is {listed(v)}" for name, v in events.skip.items())
    yield from rule("skipped_lines", counts["skipped"], f"where {statuses}: left out.", many=0.25)
    yield from rule(
        "returns",
        counts["returned"],
        "with a negative amount, such as returns: taken off the spend, but not counted as orders.",
        many=0.5,
    )
    yield from rule("no_amount", counts["no_amount"], "with no amount: counted as 0.")
    fate = (
        "left out. To count them, set events.repeats: keep."
        if log.events.repeats == "drop"
        else "kept, as the same item bought again. To leave them out, set events.repeats: drop."
    )
    yield from rule(
        "repeated_lines", counts["repeats"], f"repeating another in every column: {fate}", many=0.02
    )
    if owed := int(((customers["net"] < 0) & (customers[ORDERS] > 0)).sum()):
        message = f"For {counted(owed, 'customer')}, returns exceed purchases, so the spend is 0."
        yield Finding(code="negative_spend", message=message)
    busiest = customers[ORDERS].nlargest(2)
    if active > 100 and busiest.iloc[0] > 10 * busiest.iloc[1]:
        message = (
            f"One customer has {busiest.iloc[0]:,.0f} orders, over ten times as many as the next. "
            "If guests share that id, such as 0, list it under events.skip."
        )
        yield Finding(code="shared_id", message=message, severity="warning")
    later = int(log.days["n_lines"].sum()) - total
    if is_default:
        advice = "Check the dates, or give --as-of."
        what = f"dated long after the others, up to {log.days.index[-1].date()}: left out. {advice}"
        yield from rule("stray_dates", later, what, many=0)
    else:
        yield from rule("after_as_of", later, f"after {as_of}: left out.", many=float("inf"))
    if (idle := (as_of - log.last_day).days) > 0:
        message = f"The log ends on {log.last_day}, {counted(idle, 'day')} before the as-of date."
        yield Finding(code="log_ends_early", message=message, severity="warning")
    if window := shorter_window(events, log.first_day, as_of):
        message = (
            f"The log covers only {window} of the window of {events.window}. As it grows, orders "
            "and spend will rise for that reason alone, and customers will drift into the top "
            f"segments. To prevent that, set events.window: {window}."
        )
        yield Finding(code=SHORT_LOG, message=message, severity="warning")
    if log.events.date_order in ("day_first", "month_first"):
        first = str(log.events.date_order).removesuffix("_first")
        message = f"The dates in {quoted(events.date)} were read with the {first} first."
        yield Finding(code="date_order", message=message)
