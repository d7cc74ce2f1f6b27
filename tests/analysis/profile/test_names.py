"""Names chosen together, on groups whose right names are plain."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from coterie.analysis.prepare.data import prepare_data
from coterie.analysis.prepare.features import learn
from coterie.analysis.profile.conditions import holds
from coterie.analysis.profile.names import name_groups
from coterie.analysis.profile.naming.thresholds import PlainThresholds
from coterie.analysis.profile.naming.vocabulary import column_words, nouns
from coterie.analysis.profile.segments import profile_segments
from coterie.schemas.segments import Condition
from coterie.spec.table import Feature
from tests.analysis.building import dataset

ROWS = 120


def named(table, groups, weights=None, **settings):
    checked = dataset(pd.DataFrame(table), **settings)
    columns = learn(checked.frame, np.arange(len(checked.frame)), checked.spec).columns
    return name_groups(checked.frame, np.asarray(groups), columns, checked.spec, weights)


def labels(table, groups=None, **settings):
    rows = len(next(iter(table.values())))
    groups = np.arange(rows) // ROWS if groups is None else groups
    return [name.label for name in named(table, groups, **settings).names]


def between(*ranges, whole=True):
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.uniform(low, high, ROWS) for low, high in ranges])
    return values.round() if whole else values


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("CREDIT_LIMIT", "credit limit"),
        ("YearsAtCompany", "years at company"),
        ("Annual Income (k$)", "annual income"),
        ("body_mass_g", "body mass"),
        ("avg.basket.size", "average basket size"),
        ("SalePriceMM", "sale price MM"),
        ("NPS", "NPS"),
        ("iPhone", "iPhone"),
        ("Trust in Congress", "Trust in Congress"),
        ("(%)", "(%)"),
        ("購入額", "購入額"),
    ],
)
def test_column_names_become_words(name, words):
    assert column_words(name) == words


def test_columns_with_the_same_words_keep_their_names():
    names = ["Spend (2025)", "Spend (2026)"]
    assert list(nouns(dict.fromkeys(names, Feature())).values()) == names


@pytest.mark.parametrize(
    ("column", "ranges", "expected"),
    [
        ("monetary", [(5, 50), (60, 200), (300, 900)], ["Low spend", "Mid spend", "High spend"]),
        ("MntWines", [(0, 0), (60, 200)], ["No spend on wines", "High spend on wines"]),
        ("NumWebVisits", [(1, 1), (8, 20)], ["One web visit", "Many web visits"]),
        ("children", [(1, 1), (2, 2)], ["One child", "2 children"]),
        ("Teenhome", [(0, 0), (0.6, 2)], ["Teenhome: 0", "Teenhome: 1 or more"]),
        ("previous", [(0, 0), (0.6, 9)], ["Previous: 0", "Previous: 1 or more"]),
        ("Age", [(18, 29), (30, 45), (46, 80)], ["Younger", "Aged 30 to 45", "Older"]),
        ("Year_Birth", [(1940, 1960), (1980, 2000)], ["Older", "Younger"]),
        ("tenure_months", [(1, 6), (30, 70)], ["Newer", "Long-standing"]),
        ("recency_score", [(1, 2), (4, 5)], ["Low recency score", "High recency score"]),
        ("recency", [(1, 2), (4, 5)], ["Low recency", "High recency"]),
        ("recency", [(1, 5), (20, 40)], ["Recent activity", "No recent activity"]),
        (
            "days_since_visit",
            [(0, 28), (185, 400)],
            ["Visit in the last 4 weeks", "No visit for 6 months or more"],
        ),
        ("Region", [(1, 1), (3, 3)], ["Region 1", "Region 3"]),
        ("is_member", [(0, 0), (1, 1)], ["Not member", "Member"]),
        ("has_loan", [(0, 0), (1, 1)], ["No loan", "With loan"]),
        (
            "days_since_last_order",
            [(0, 28), (60, 150), (185, 400)],
            [
                "Order in the last 4 weeks",
                "Last order 2 to 5 months ago",
                "No order for 6 months or more",
            ],
        ),
    ],
)
def test_a_number_is_said_as_its_column_means_it(column, ranges, expected):
    assert labels({column: between(*ranges)}) == expected


def test_seven_steps_of_one_measure_each_get_a_degree():
    found = labels({"spend": between(*((10 * 2**i, 19 * 2**i) for i in range(7)))})
    degrees = ["Lowest", "Low", "Lower-mid", "Mid", "Upper-mid", "High", "Top"]
    assert found == [f"{degree} spend" for degree in degrees]


def test_segments_alike_on_one_column_are_told_apart_by_another():
    table = {
        "income": between((10, 30), (70, 99), (70, 99)),
        "plan": np.repeat(["basic", "basic", "gold"], ROWS),
    }
    assert labels(table) == ["Low income", "High income, basic plan", "Gold plan"]


def test_answers_are_given_in_their_own_words():
    scale = [
        "Strongly disagree",
        "Disagree",
        "Neither agree nor disagree",
        "Agree",
        "Strongly agree",
    ]
    answers = pd.Categorical(scale[:2] * 60 + scale[2:3] * 120 + scale[3:] * 60, scale, True)
    assert labels({"price": answers}) == [
        "Price: disagree",
        "Price: neither agree nor disagree",
        "Price: agree",
    ]
    with_middle = pd.Categorical(scale[:2] * 60 + scale[2:] * 40, scale, True)
    assert labels({"price": with_middle}) == ["Price: disagree", "Price: neutral or above"]


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        (["No, not at all", "Yes, a little", "Yes, very"], ["Q: no", "Q: yes"]),
        (["18-29", "30-44", "45-60", "Over 60"], ["Q: 18-29", "Q: 30 or above"]),
    ],
)
def test_one_end_of_a_scale_is_said_briefly(scale, expected):
    answers = [scale[0]] * ROWS + [*np.resize(scale[1:], ROWS)]
    assert labels({"Q": pd.Categorical(answers, scale, True)}) == expected


def test_an_end_of_a_scale_is_not_reduced_to_not():
    scale = ["Not at all", "Not much", "Some", "A lot"]
    answers = pd.Categorical(scale[:2] * 60 + scale[2:] * 60, scale, True)
    assert labels({"cares": answers})[0] == "Cares: not at all or not much"


def test_a_flag_is_described_as_it_is_named():
    plain = PlainThresholds(pd.DataFrame({"loan": pd.Categorical(["TRUE", "FALSE"])}), {})
    assert plain.say([Condition(column="loan", operator="==", value="FALSE")]) == "no loan"


def test_a_score_is_not_counted_for_the_last_word_of_its_label():
    columns = {"neg": {"question": "Negative impact with 7 items"}}
    found = labels({"neg": between((7, 10), (15, 28))}, columns=columns)
    assert found == [f"{degree} negative impact with 7 items" for degree in ("Low", "High")]


def test_a_sparse_table_is_named_by_what_each_segment_buys():
    rng, groups = np.random.default_rng(0), np.arange(1000) % 5
    counts = rng.poisson(np.where(np.arange(40) // 10 == groups[:, None], 0.7, 0.02))
    *buyers, idle = named({f"item{i:02}": counts[:, i] for i in range(40)}, groups).names
    for group, name in enumerate(buyers):
        assert name.label.startswith(f"More item{group}") and name.label.count(f"item{group}") == 3
    assert idle.label == "Few items"


def test_rings_are_named_by_their_distance_from_the_centre():
    angle, radius = between(*[(0, 2 * np.pi)] * 3, whole=False), np.repeat([1, 1.1, 1.2], ROWS)
    radius = radius**12
    naming = named(
        {"x": radius * np.cos(angle), "y": radius * np.sin(angle)}, np.arange(360) // 120
    )
    assert naming.complete and naming.names[2].label == "Far from the average"


def test_groups_that_do_not_differ_cannot_be_named():
    assert not named({"spend": between((0, 99), (0, 99))}, np.arange(240) // 120).complete


def random_table(seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, 8)
    groups = rng.permutation(np.arange(400) % k)
    centre = rng.normal(0, 1.5, (5, k))[:, groups] + rng.normal(size=(5, 400))
    table = {
        "spend": np.where(rng.random(400) < 0.05, np.nan, np.exp(centre[0])),
        "recency_days": np.round(40 * np.exp(centre[1] / 2)),
        "visits": rng.poisson(np.exp(centre[2] / 2)),
        "plan": np.array(list("abc"))[np.digitize(centre[3], [-1, 1])],
        "change": centre[4],
    }
    return table, groups, rng


@pytest.mark.parametrize("seed", range(12))
def test_names_are_true_distinct_and_blind_to_group_numbers(seed):
    table, groups, rng = random_table(seed)
    names, frame = named(table, groups).names, dataset(pd.DataFrame(table)).frame
    assert len({name.label for name in names}) == len(names)
    for group, name in enumerate(names):
        for claim in name.claims:
            least = 0.55 if "mostly" in name.label.lower() else 0.75
            assert holds(claim, frame)[groups == group].mean() >= least
    renumbered = rng.permutation(len(names))
    assert [named(table, renumbered[groups]).names[new] for new in renumbered] == names


def test_a_name_follows_the_weights():
    table = {"plan": np.repeat(["gold", "basic", "trial"], [30, 90, 120])}
    groups, weights = np.arange(240) // 120, np.repeat([20.0, 1], [30, 210])
    assert named(table, groups).names[0].label != "Gold plan"
    assert named(table, groups, weights).names[0].label == "Gold plan"


def test_a_survey_s_names_use_its_items():
    question = "Please rank these films, with 1 as your favourite"
    columns = {
        "q1": {"question": question, "item": "Saga: First"},
        "q2": {"question": question, "item": "Saga: Second"},
    }
    table = {"q1": between((1, 2), (5, 6)), "q2": between((1, 6), (1, 6))}
    assert labels(table, columns=columns) == ["Ranks First high", "Ranks First low"]
    lone = {"q": {"question": "Do you consider yourself to be a fan of opera?"}}
    answers = {"q": np.repeat(["Yes", "No"], ROWS)}
    assert labels(answers, columns=lone) == ["Fan of opera: yes", "Fan of opera: no"]


def test_places_are_named_by_the_compass():
    table = {"lat": between((10, 20), (50, 60)), "lon": between((0, 9), (0, 9))}
    columns = {"lat": {"coordinate": "latitude"}, "lon": {"coordinate": "longitude"}}
    assert labels(table, columns=columns) == ["Southern", "Northern"]


def test_shapes_are_named_by_their_peaks_whatever_their_size():
    rng, hours = np.random.default_rng(0), np.arange(24)
    shapes = np.array([np.exp(-((hours - peak) ** 2) / 6) + 0.3 for peak in (7, 13, 20)])
    curves = shapes.repeat(ROWS, 0) * rng.lognormal(0, 2, (360, 1)) * rng.normal(1, 0.1, (360, 24))
    found = labels({f"hour{hour}": curves[:, hour] for hour in hours}, distance="correlation")
    assert found == [f"Relatively high hour{peak}" for peak in (7, 13, 20)]


@pytest.mark.parametrize(
    ("column", "bounds", "expected"),
    [
        ("recency_days", {">=": 160}, "last order 160 days ago or more"),
        ("orders", {"<=": 2}, "2 orders or fewer"),
        ("Income (k$)", {">=": 30, "<=": 70}, "income (k$) 30 to 70"),
        ("orders", {"==": 0}, "no orders"),
        ("orders", {"==": 1}, "one order"),
        ("MntWines", {">=": 2000}, "2,000 or more on wines"),
        ("MntWines", {"<=": 150}, "up to 150 on wines"),
    ],
)
def test_thresholds_are_said_in_everyday_words(column, bounds, expected):
    columns = ["recency_days", "orders", "Income (k$)", "MntWines"]
    sample = pd.DataFrame(dict.fromkeys(columns, np.arange(300.0)))
    conditions = [Condition(column=column, operator=o, value=v) for o, v in bounds.items()]
    assert PlainThresholds(sample, {}).say(conditions) == expected


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("joined_on", ["Joined recently", "Joined long ago"]),
        ("date_of_birth", ["Younger", "Older"]),
        ("LastOrderDate", ["Order in the last 5 weeks", "No order for 13 months or more"]),
    ],
)
def test_a_date_is_named_as_the_time_since(column, expected):
    checked = dataset(pd.DataFrame({column: between((0, 30), (400, 900))}))
    spec = checked.spec.model_copy(update={"dates": {column: "year_first"}})
    columns = learn(checked.frame, np.arange(2 * ROWS), spec).columns
    naming = name_groups(checked.frame, np.arange(2 * ROWS) // ROWS, columns, spec)
    assert [name.label for name in naming.names] == expected


@pytest.mark.parametrize(
    ("operator", "value", "expected"),
    [(">=", 3, "Q2_1: 3 or more"), ("<=", 1, "Q2_1 = 1"), ("==", "2", "Q2_1 = 2")],
)
def test_a_numbered_answer_does_not_run_into_the_number_of_its_question(operator, value, expected):
    cells = pd.Categorical([*"1234"]) if isinstance(value, str) else [1.0, 2, 3, 4]
    plain = PlainThresholds(pd.DataFrame({"Q2_1": cells}), {"Q2_1": Feature()})
    assert plain.say([Condition(column="Q2_1", operator=operator, value=value)]) == expected


@pytest.mark.parametrize("seed", range(40))
def test_any_small_awkward_table_gets_names_and_descriptions(seed):
    rng = np.random.default_rng(seed)
    rows, k = rng.choice([6, 25, 80]), rng.integers(1, 6)
    groups = np.r_[np.arange(k), rng.integers(-1, k, rows - k)]
    makers = [
        lambda: rng.poisson(rng.choice([0.1, 1, 200]) * (groups + 1.1)),
        lambda: np.where(groups == 0, np.nan, rng.normal(groups) * rng.choice([1e-7, 1, 1e9])),
        lambda: np.full(rows, 7),
        lambda: rng.integers(0, 2, rows) * (groups > 0),
        lambda: np.array(["{}", "No", "yes", "_", "no {x}", "1"])[groups],
        lambda: pd.Categorical(np.array(list("abcdef"))[groups], list("abcdef"), ordered=True),
    ]
    titles = ["recency", "age", "n_", "{0}", "?", "(x)", "NumOrders", "amount on {}", "type", "is"]
    table = {title: rng.choice(makers)() for title in rng.choice(titles, 4, replace=False)}
    frame = pd.DataFrame({**table, "index": np.arange(rows)})
    checked = dataset(frame.dropna(axis=1, how="all"))
    prepared = prepare_data(checked.frame, checked.spec)
    ids = list(range(1, k + 1))
    partition = SimpleNamespace(ids=ids, k=k, labels=groups[prepared.order], inherited={})
    words = profile_segments(checked, prepared, partition).words
    assert len({each.name.label for each in words}) == k
    said = " ".join(f"{each.name.label} {each.description} {each.evidence}" for each in words)
    assert not re.search(r"\b(nan|inf|None)\b", said)
