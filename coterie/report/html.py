"""The study's report as one HTML page: what to show, within bounds, and which charts apply."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, TypeVar

from coterie.report import profile
from coterie.report.canvas import HALF, THIRD
from coterie.report.charts import batteries, choice, flows, maps, profiles, separation, trees
from coterie.report.formats import clip, day, upper_first, width
from coterie.report.pages import render_page
from coterie.schemas import questions
from coterie.schemas.disclosure import public_spec
from coterie.schemas.events import ORDERS, RECENCY, SPEND
from coterie.schemas.options import Option
from coterie.schemas.result import Candidate, Result
from coterie.schemas.segments import Segment
from coterie.schemas.study import Study
from coterie.schemas.text import without_credentials
from coterie.schemas.titles import row_noun, titles_of
from coterie.spec.files import dump_yaml
from coterie.spec.settings import Spec

T = TypeVar("T")

# These keep the report readable, and quick to print, however large the study.
# Each place that they cut says so, and names the file that holds the rest.
LIMITS = {
    "segments": 20,
    "options": 9,
    "plotted_features": 12,
    "distributions": 6,
    "differences": 5,
    "profile_cells": 1000,
    "table_segments": 8,
    "columns": 80,
    "levels": 10,
    "batteries": 8,
    "battery_segments": 10,
    "battery_cells": 500,
    "refits": 5,
    "findings": 40,
    "candidates": 300,
    "spec_line_ems": 1000,
}
# Page one shares this many lines between the segments, the key figures and a chart.
_PAGE_ONE_LINES = {"A4": 23, "Letter": 20}
_NAME_EMS, _DESCRIPTION_EMS = 30, 68
_TYPICAL = {RECENCY: "Median days since order", ORDERS: "Median orders", SPEND: "Median spend"}
_NOTICE_LINES, _KEY_FIGURE_LINES, _CAPTION_LINES, _MAP_LINES = 3, 3, 3, 10


def render_html(study: Study) -> str:
    result, settings = study.result, study.spec.report
    title = clip(settings.title or upper_first(result.name.replace("_", " ")), 48)
    facts = [
        result.population,
        _period(study.spec),
        settings.author,
        result.run and day(result.run.created),
    ]
    byline = " · ".join(clip(fact, 80) for fact in facts if fact)
    titles = {name: name for name in result.overall} | titles_of(study.spec)
    return render_page(
        "study.html",
        settings,
        title=title,
        segment_ids=[segment.id for segment in result.segments],
        run=result.run,
        byline=byline,
        result=result,
        limits=LIMITS,
        titles=titles,
        is_log=bool(study.spec.events),
        noun=row_noun(study.spec),
        weight_column=study.spec.weight,
        value_column=study.spec.profile.value
        if result.segments[0].value_share is not None
        else None,
        spec_lines=_spec_lines(public_spec(study.spec, result.overall)),
        **_page_one(study, titles),
        **_profile_section(study, titles),
        **_answer_charts(study, titles),
        **_choice_section(study),
        **_validation_section(study),
    )


def _period(spec: Spec) -> str | None:
    if not spec.events:
        return None
    window = "All orders" if spec.events.length is None else f"Orders of the {spec.events.window}"
    return f"{window} up to {spec.as_of}"


def _page_one(study: Study, titles: dict[str, str]) -> dict[str, Any]:
    """Where few segments leave lines over: the top of the profile plot, or else a map."""
    result, views = study.result, study.figures.maps
    lines = _PAGE_ONE_LINES[study.spec.report.paper] - (result.rows.noise > 0)
    lines -= 0 if result.requirements_met else _NOTICE_LINES
    lines -= _NOTICE_LINES * (result.revision is not None) + (len(result.options) > 1)
    lapsed = result.rows.lapsed
    first = result.segments[0]
    # Weights take a line of their own, and either they or a value take a second line of headings.
    lines -= (lapsed > 0) + (first.weighted_size is not None)
    typical = {c: text for c, text in _TYPICAL.items() if study.spec.events and c in result.overall}
    lines -= bool(typical) or first.weighted_size is not None or first.value_share is not None
    lines -= result.outcomes is not None
    listed = _largest(result, lines - (len(result.segments) > lines))
    lines -= _KEY_FIGURE_LINES
    wanted = 1 + any(
        width(s.label) > _NAME_EMS or width(s.description) > _DESCRIPTION_EMS for s in listed
    )
    traits = min(max(lines // len(listed) - 1, 0), wanted)
    spare = lines - len(listed) * (1 + traits)
    chart = view = None
    is_profiled = profile.has_real_differences(result)
    if views and spare >= _MAP_LINES and (len(result.features) <= 2 or not is_profiled):
        view = maps.scatter(views[0], THIRD, free_shaped=result.chosen.free_shaped)
    elif spare >= 2 * _CAPTION_LINES and is_profiled and len(listed) <= profiles.MOST_PANELS:
        columns = {c: titles[c] for c in profile.by_separation(result)[: spare - _CAPTION_LINES]}
        chart = profiles.profile_panels(study, listed, columns, len(listed))
    return {
        "listed": listed,
        "lapsed": lapsed,
        "typical": typical,
        "name_ems": _NAME_EMS,
        "trait_lines": traits,
        "key_figures": spare >= 0,
        "opening_profile": chart,
        "opening_map": view,
    }


def _largest(result: Result, most: int) -> list[Segment]:
    largest = sorted(result.segments, key=lambda segment: -segment.size)[:most]
    return sorted(largest, key=lambda segment: segment.id)


def _profile_section(study: Study, titles: dict[str, str]) -> dict[str, Any]:
    result = study.result
    shown = _largest(result, LIMITS["segments"])
    ranked = profile.by_separation(result)
    plotted = {column: titles[column] for column in ranked[: LIMITS["plotted_features"]]}
    bands = _bands(shown, profiles.MOST_PANELS) if profile.has_real_differences(result) else []
    outside = [column for column in result.overall if column not in result.features]
    most = min(LIMITS["columns"], LIMITS["profile_cells"] // len(shown))
    outside = outside[: max(most // 4, most - len(ranked))]
    inside = ranked[: most - len(outside)]
    return {
        "shown": shown,
        "ranked_features": ranked,
        "profile_panels": [
            (band, profiles.profile_panels(study, band, plotted, len(bands[0]))) for band in bands
        ],
        "differences": {s.id: profile.differences(result, s, LIMITS["differences"]) for s in shown},
        "unexplained_names": {s.id for s in shown if profile.has_untold_evidence(s)},
        "profile_tables": [
            (band, profile.lines(study, band, inside), profile.lines(study, band, outside))
            for band in _bands(shown, LIMITS["table_segments"])
        ],
        "unprofiled": len(result.overall) - len(inside) - len(outside),
    }


def _answer_charts(study: Study, titles: dict[str, str]) -> dict[str, Any]:
    """Charts of the batteries, and of the other features, that separate the segments most."""
    result, features = study.result, study.spec.features or {}
    asked, texts = questions.batteries(features), questions.item_texts(features)
    shown = _largest(result, LIMITS["battery_segments"])
    ranked = sorted(asked, key=lambda q: -max(result.features[c].separation for c in asked[q]))
    cells = accumulate(min(len(asked[q]), batteries.MOST_ITEMS) * len(shown) for q in ranked)
    kept = ranked[: sum(used <= LIMITS["battery_cells"] for used in cells)][: LIMITS["batteries"]]
    detailed = _largest(result, LIMITS["segments"])
    in_batteries = {column for question in kept for column in asked[question]}
    return {
        "distributions": [
            (column, *profiles.distribution(study, column, titles[column], detailed))
            for column in profile.by_separation(result)[: LIMITS["distributions"]]
            if column not in in_batteries
        ],
        "batteries": [
            batteries.battery(study, question, {c: texts[c] for c in columns}, shown)
            for question, columns in asked.items()
            if question in kept
        ],
        "unshown_batteries": len(asked) - len(kept),
    }


def _choice_section(study: Study) -> dict[str, Any]:
    result, figures = study.result, study.figures
    selection = result.selection
    curves = {
        rule: choice.k_curve(selection.curve, rule, selection.votes.get(rule), result.chosen.k)
        for rule in ("elbow", "silhouette", "gap")
    }
    nearest = _nearest_options(result)
    options = _worth_printing(nearest)
    grown = sorted(figures.trees, key=lambda tree: not tree.chosen)
    main, curve = next(iter(grown), None), figures.neighbour_curve
    across = THIRD if len(grown) in (3, 5, 6) else 150
    return {
        "curves": {rule: chart for rule, chart in curves.items() if chart},
        "contenders": _contenders(result),
        "options": options if len(options) > 1 else [],
        "failed_options": [option for option in nearest if option not in options],
        "flows": flows.option_flows(options),
        "dendrogram": main
        and {
            "family": main.family,
            "chosen": main.chosen,
            "rows": int(main.sizes.sum()),
            "leaves": len(main.sizes),
            "chart": trees.dendrogram(main),
        },
        "linkages": [(tree.family, trees.condensed(tree, across, 130)) for tree in grown],
        "neighbour_curve": None if curve is None else choice.neighbour_curve(curve, figures.eps),
    }


def _nearest_options(result: Result) -> list[Option]:
    """An unbroken run of the options around the chosen one."""
    chosen = next((at for at, option in enumerate(result.options) if option.chosen), 0)
    most = LIMITS["options"]
    start = max(min(chosen - most // 2, len(result.options) - most), 0)
    return result.options[start : start + most]


def _worth_printing(options: list[Option]) -> list[Option]:
    """The shortest unbroken run with all that pass, and the chosen option's neighbours."""
    places = [at for at, option in enumerate(options) if option.passes]
    places += [at + step for at, option in enumerate(options) if option.chosen for step in (-1, 1)]
    return options[max(min(places), 0) : max(places) + 1] if places else options


def _contenders(result: Result) -> list[Candidate]:
    """The chosen fit, the runner-up, and each other family's fit nearest to the chosen k."""
    # The candidates' own copy of the chosen fit was scored on the same rows as the others.
    chosen = next(fit for fit in result.candidates if fit.rejected_because is None)
    runner_up = result.selection.runner_up
    leading = [chosen, runner_up] if runner_up else [chosen]
    nearest: dict[str, Candidate] = {}
    for fit in sorted(result.candidates, key=lambda fit: abs(fit.k - chosen.k)):
        nearest.setdefault(fit.family, fit)
    named = {fit.name for fit in leading}
    return leading + [
        fit for fit in nearest.values() if fit.name not in named and fit.family != chosen.family
    ]


def _validation_section(study: Study) -> dict[str, Any]:
    result, figures = study.result, study.figures
    average = result.validation.silhouette
    across = THIRD if len(figures.maps) == 3 else HALF
    return {
        "silhouettes": separation.silhouettes(figures.silhouettes, result.segments, average),
        "distance_matrix": separation.distance_matrix(figures.distances, figures.distance_segments),
        "matrix_rows": len(figures.distances),
        "maps": [
            maps.scatter(view, across, free_shaped=result.chosen.free_shaped)
            for view in figures.maps
        ],
    }


def _spec_lines(spec: Spec) -> list[str]:
    """The spec as YAML, with one line for each key and each feature."""

    def line(key: str, value: Any) -> str:
        return without_credentials(dump_yaml({key: value}, inline=True).strip()[1:-1])

    lines = []
    for key, value in spec.model_dump(exclude_none=True).items():
        if key == "features":
            shown = list(value.items())[: LIMITS["columns"]]
            lines += ["features:", *(f"  {line(name, feature)}" for name, feature in shown)]
        else:
            lines.append(line(key, value))
    return [clip(text, LIMITS["spec_line_ems"]) for text in lines]


def _bands(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """The fewest runs of at most `most` items, as even as they can be."""
    bands = -(-len(items) // most)
    length = -(-len(items) // bands)
    return [items[start : start + length] for start in range(0, len(items), length)]
