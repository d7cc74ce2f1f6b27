"""A survey's columns, as a first table, as its own resolved spec and as a later table."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coterie.runs.storing.inputs import write_input
from coterie.schemas.errors import DataError
from coterie.spec.files import parse_spec
from coterie.tables.intake import load_dataset, load_later

N = 200
rng = np.random.default_rng(0)
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
RATINGS = pd.DataFrame(rng.integers(1, 6, (N, 8))).add_prefix("q")
WORDED = RATINGS.map(lambda step: AGREE[step - 1])
TICKS = pd.DataFrame(rng.random((N, 4)) < 0.5, columns=["Tea", "Iced tea", "Jam", "Ham (raw, dry)"])
NONE_TICKED = ~TICKS.any(axis=1)
SPEND = pd.DataFrame({"spend": rng.lognormal(3, 1, N).round(2)})


def load(frame, **settings):
    return load_dataset(parse_spec(settings), frame)


def message(dataset, code):
    return next(finding.message for finding in dataset.findings if finding.code == code)


@pytest.fixture
def repeated(tmp_path):
    """The dataset of a table, once every other way of reading it has given the same values."""

    def repeated(table, **settings):
        table = table.assign(id=range(len(table)))
        table.to_csv(path := tmp_path / "t.csv", index=False)
        first = load_dataset(parse_spec({"data": path, **settings}))
        write_input(first, tmp_path)
        for again in (
            load_dataset(first.spec),
            load_later(first.spec, first.reading, table),
            load_later(first.spec, first.reading, tmp_path / "input.parquet"),
        ):
            assert again.spec.features == first.spec.features
            pd.testing.assert_frame_equal(again.frame, first.frame, check_categorical=False)
        for row in (0, 1):
            alone = load_later(first.spec, first.reading, table[row : row + 1]).frame
            assert alone.astype(object).iloc[0].equals(first.frame.astype(object).iloc[row])
        return first

    return repeated


def test_scales_in_words_are_ordinal_with_dont_know_as_missing(repeated):
    table = WORDED.assign(q0=WORDED["q0"].replace("Neutral", "Don't know"), q1=AGREE[3:] * (N // 2))
    dataset = repeated(table)
    assert dataset.spec.features["q1"].levels == dataset.spec.features["q2"].levels == AGREE
    assert dataset.frame["q0"].isna().tolist() == (RATINGS["q0"] == 3).tolist()
    assert "Don't know" in message(dataset, "missing_codes")


def test_stray_write_ins_leave_a_scale_ordinal_and_are_not_quoted(repeated):
    table = WORDED.assign(q0=["ask my wife, Ann", "Agre", *WORDED["q0"][2:]])
    dataset = repeated(table)
    assert dataset.spec.features["q0"].levels == AGREE
    assert dataset.frame["q0"].isna().sum() == 2
    assert '"q0"' in message(dataset, "write_ins")
    assert not any("Ann" in finding.message for finding in dataset.findings)


def test_an_answer_that_several_gave_is_no_write_in():
    table = WORDED.assign(q0=["It depends"] * 5 + [*WORDED["q0"][5:]])
    assert load(table).spec.features["q0"].type == "nominal"


def test_unfamiliar_is_a_step_only_where_familiarity_is_asked():
    known = ["Very unfamiliar", "Unfamiliar", "Familiar", "Very familiar"]
    liked = ["Unfavorable", "Favorable", "Very favorable", "Unfamiliar"]
    table = WORDED.assign(known=np.resize(known, N), liked=np.resize(liked, N))
    features = load(table).spec.features
    assert features["known"].levels == known
    assert (features["liked"].levels, features["liked"].missing) == (liked[:3], ["Unfamiliar"])


def test_boxes_may_hold_an_option_that_their_name_does_not_mention(repeated):
    table = TICKS.apply(lambda box: np.where(box, box.name, None))
    dataset = repeated(table.set_axis(["first", "second", "third", "fourth"], axis=1))
    assert [feature.item for feature in dataset.spec.features.values()] == list(TICKS)
    np.testing.assert_array_equal(dataset.frame[~NONE_TICKED], TICKS[~NONE_TICKED])


@pytest.mark.parametrize("separator", [" ", " / ", "+"])
def test_choices_may_be_parted_by_a_mark_that_levels_also_hold(repeated, separator):
    options = np.array(["bus", "car", "cycle", "on_foot", "train"])
    chosen = np.random.default_rng(1).random((N, 5)) < 0.6
    chosen[:, 0] |= ~chosen.any(axis=1)
    dataset = repeated(pd.DataFrame({"by": [separator.join(options[row]) for row in chosen]}))
    np.testing.assert_array_equal(dataset.frame, chosen)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_choices_may_each_have_a_line(repeated, end):
    options = np.array(["Green tea", "Ham, dry", "Jam", "Tea"])
    chosen = TICKS[~NONE_TICKED].to_numpy()
    dataset = repeated(pd.DataFrame({"likes": [end.join(options[row]) for row in chosen]}))
    np.testing.assert_array_equal(dataset.frame, chosen)


def test_numbers_between_words_are_ordered_with_a_warning(repeated):
    scale = ["Not at all", "2", "3", "4", "Very much"]
    dataset = repeated(RATINGS.map(lambda step: scale[step - 1]))
    assert dataset.spec.features["q0"].levels == scale
    assert [f.severity for f in dataset.findings if f.code == "inferred_scale"] == ["warning"]


def test_education_is_ordered_and_still_background(repeated):
    stages = ["High school", "Some college", "Bachelor's degree"]
    table = WORDED.assign(education=np.resize([*stages, "Refused"], N), age=rng.integers(18, 80, N))
    feature = repeated(table).spec.features["education"]
    assert (feature.levels, feature.missing, feature.weight) == (stages, ["Refused"], 0.5)


def test_a_respondent_id_makes_columns_with_short_names_a_survey():
    table = TICKS.assign(age=np.arange(N) % 60 + 18, income=SPEND["spend"])
    for key, weight in (("respondent_id", 0.5), ("customer_id", 1)):
        assert load(table.assign(**{key: range(N)})).spec.features["age"].weight == weight


@pytest.mark.parametrize(("other", "is_weight"), [("income", True), ("length", False)])
def test_a_weight_of_thousands_beside_people_is_a_row_weight(other, is_weight):
    table = pd.DataFrame({other: SPEND["spend"], "weight": 200 * SPEND["spend"][::-1].to_numpy()})
    assert ("weight" not in load(table).spec.features) == is_weight


def test_a_header_is_known_though_most_columns_hold_their_own_name(tmp_path):
    meals = ["breakfast", "lunch", "dinner", "evening", "home", "work", "pub", "friends"]
    ticks = np.random.default_rng(2).random((N, len(meals))) < 0.5
    table = pd.DataFrame(np.where(ticks, meals, [f"not {meal}" for meal in meals]), columns=meals)
    table = table.join(WORDED.iloc[:, :4]).assign(age=np.arange(N) % 60 + 18)
    table.to_csv(tmp_path / "t.csv", index=False)
    assert load_dataset(parse_spec({"data": tmp_path / "t.csv"})).frame.shape == table.shape


def test_levels_of_several_words_are_not_split():
    colours = ["red", "green", "blue", "grey", "pink"]
    pairs = [f"{first} {second}" for first in colours for second in colours if first != second]
    assert load(SPEND.assign(colour=np.resize(pairs, N))).spec.features["colour"].type == "nominal"


def test_the_number_of_a_thing_is_a_code_but_a_number_of_things_is_not():
    names = ["Filial-Nr", "codice_negozio", "store number", "number of stores", "num_product"]
    table = pd.DataFrame(np.random.default_rng(1).integers(1, 90, (N, 5)), columns=names)
    assert list(load(table).spec.features) == names[3:]


def test_codes_written_as_floats_are_no_other_spellings(repeated):
    dataset = repeated(SPEND.assign(member=np.resize(["1.0", "0.0"], N)))
    assert "merged_spellings" not in [finding.code for finding in dataset.findings]


@pytest.mark.parametrize("code", [98, 99, -77, -1, 9, "Don't know"])
def test_codes_beside_a_short_scale_are_missing(repeated, code):
    is_coded = rng.random(RATINGS.shape) < 0.1
    table = RATINGS.astype(object).mask(is_coded, code)
    dataset = repeated(table)
    np.testing.assert_array_equal(dataset.frame, RATINGS.mask(is_coded))
    assert str(code) in message(dataset, "missing_codes")


def test_a_stated_type_keeps_the_codes():
    table = RATINGS.assign(q0=np.resize([1, 2, 3, 99], N))
    assert load(table, features={"q0": "numeric"}).frame["q0"].max() == 99


@pytest.mark.parametrize("values", [[-2, -1, 0, 1, 2], [-1, 0, 1, 2, 3], [10, 50, 98, 99]])
def test_real_values_are_no_codes(values):
    assert load(SPEND.assign(x=np.resize(values, N))).frame["x"].notna().all()


@pytest.mark.parametrize("mark", [None, "x", "1"])
def test_tick_boxes_are_one_question(repeated, mark):
    boxes = TICKS.apply(lambda column: np.where(column, mark or column.name, None))
    dataset = repeated(SPEND.join(boxes))
    np.testing.assert_array_equal(dataset.frame[list(TICKS)], TICKS.mask(NONE_TICKED).astype(float))
    assert [dataset.spec.features[name].weight for name in TICKS] == [0.25] * 4


@pytest.mark.parametrize("separator", [";", ", ", " | "])
def test_several_choices_in_a_cell_are_one_question(repeated, separator):
    cells = [separator.join(TICKS.columns[row]) for row in TICKS.to_numpy()]
    cells[5] += f"{separator}My own"
    for settings in ({}, {"features": ["spend", "buys"]}):
        dataset = repeated(SPEND.assign(buys=cells), **settings)
        found = dataset.frame[[f"buys: {option}" for option in TICKS]]
        expected = TICKS.mask(NONE_TICKED & (TICKS.index != 5)).astype(float)
        np.testing.assert_array_equal(found, expected)
        assert sum(feature.weight for feature in dataset.spec.features.values()) == 2


@pytest.mark.parametrize("written", [str, json.dumps, lambda items: "{" + ",".join(items) + "}"])
def test_choices_may_be_written_as_a_list(repeated, written):
    ticks = TICKS.set_axis(["Tea", "Green tea", "Don't know", "Jam"], axis=1)
    cells = [written(ticks.columns[row].tolist()) for row in ticks.to_numpy()]
    found = repeated(SPEND.assign(buys=cells)).frame
    assert len(found.columns) == 5
    np.testing.assert_array_equal(found[[f"buys: {option}" for option in ticks]], ticks)


def test_a_town_and_its_state_are_no_choices():
    places = [f"{a}, {b}" for a in ("Troy", "Salem", "Dover") for b in ("Ohio", "Maine", "Utah")]
    places += ["Ohio, Utah", "Maine, Utah"]
    assert list(load(SPEND.assign(home=np.resize(places, N))).frame) == ["spend", "home"]


@pytest.mark.parametrize("name", ["Rate us [{}]", "Rate us - {}", "Rate us: {}"])
def test_a_battery_has_its_question_and_items(name):
    features = load(WORDED.rename(columns=name.format)).spec.features.values()
    assert [(f.question, f.item, f.weight) for f in features] == [("Rate us", q, 1) for q in WORDED]


def test_a_ranking_weighs_as_one_question():
    ranks = pd.DataFrame(rng.random((N, 4)).argsort() + 1).add_prefix("Q9_")
    assert load(WORDED.join(ranks)).spec.features["Q9_0"].weight == 0.25


def test_demographics_weigh_as_one_and_the_interview_not_at_all():
    extras = {
        "What is your age?": rng.integers(18, 80, N),
        "Geschlecht": rng.choice(["m", "w"], N),
        "Duration (in seconds)": rng.integers(60, 900, N),
        "LocationLatitude": rng.uniform(30, 50, N),
    }
    dataset = load(WORDED.assign(**extras))
    weights = {name: f.weight for name, f in dataset.spec.features.items() if name in extras}
    assert weights == {"What is your age?": 0.5, "Geschlecht": 0.5}


def test_respondents_who_answer_next_to_nothing_get_no_segment(repeated):
    table = WORDED.copy()
    table.iloc[:30, 1:] = None
    table.iloc[30:60, 4:] = None
    dataset = repeated(table)
    assert dataset.frame.isna().all(axis=1).tolist() == [row < 30 for row in range(N)]
    assert "30 rows" in message(dataset, "few_answers")
    assert load(table, min_answered=0).frame["q0"].notna().all()


def test_runs_of_blanks_are_not_filled_in(repeated):
    table = RATINGS.astype(float)
    assert load(table.mask(rng.random(table.shape) < 0.1)).spec.features["q0"].type == "numeric"
    table.iloc[:50, 3:] = np.nan
    assert repeated(table).spec.features["q7"].levels == list("12345")
    assert load(table, distance="euclidean").spec.features["q7"].if_missing == "skip"


NO_FEATURES = {
    "Kundennummer": rng.choice(np.arange(100_000, 999_999), N, replace=False),
    "asiakas": rng.choice(np.arange(100_000, 999_999), N, replace=False),
    "numéro client": rng.choice(np.arange(1000, 9999), N, replace=False),
    "store_fk": rng.integers(1, 90, N),
    "toimipiste": rng.choice([101, 102, 103, 110, 901, 902, 905, 910], N),
    "Filiale": rng.choice([110, 120, 130, 140, 150], N),
    "code postal": rng.choice([75001, 13002, 69003], N),
    "Gewicht": (weights := rng.lognormal(0, 0.5, N)) / weights.mean(),
    "ponderador": weights * 900,
}
MEASUREMENTS = {
    "weight": rng.normal(75, 12, N).round(1),
    "wt": rng.normal(3.2, 0.9, N).round(3),
    "weight_kg": weights / weights.mean(),
    "income": rng.choice(np.arange(100_000, 999_999), N, replace=False),
    "hinta": rng.normal(400_000, 80_000, N).round(),
    "plan": rng.choice([199, 249, 299, 1999, 2499], N),
    "x": rng.normal(rng.choice([120, 480], N), 3).round(),
    "year": np.arange(1700, 2100, 2),
    "built": rng.choice([1901, 1902, 1904, 2011, 2013], N),
}


@pytest.mark.parametrize("name", [*NO_FEATURES, *MEASUREMENTS])
def test_keys_codes_and_weights_are_told_from_measurements(name):
    dataset = load(SPEND.assign(**{name: (NO_FEATURES | MEASUREMENTS)[name]}))
    assert (name in dataset.spec.features) == (name in MEASUREMENTS)


def test_a_weight_is_suggested_and_applied_only_when_asked(repeated):
    table = RATINGS.assign(weight=(weights / weights.mean()).round(3))
    assert load(table).weights is None
    assert 'weight: "weight"' in message(load(table), "likely_weight")
    dataset = repeated(table, weight="Weight")
    np.testing.assert_array_equal(dataset.weights, table["weight"])
    assert list(dataset.spec.features) == list(RATINGS)
    assert load_later(dataset.spec, dataset.reading, RATINGS.assign(id=range(N))).weights is None


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_is_refused_with_its_row(bad):
    with pytest.raises(DataError, match='row 4: "w" is blank or below 0'):
        load(SPEND.assign(w=np.where(SPEND.index == 3, bad, 1)), weight="w")


def test_numbers_with_flag_letters_stay_numbers(read):
    cells = ["12.5 p", "7 ", ": ", ": c", "3.25 be", "9e", "4.5*", "8 (e)", "1.5", "2.5"]
    dataset = read("geo\t2019 \n" + "".join(f"A{i}\t{cell}\n" for i, cell in enumerate(cells)))
    expected = [12.5, 7, np.nan, np.nan, 3.25, 9, 4.5, 8, 1.5, 2.5]
    np.testing.assert_array_equal(dataset.frame["2019"], expected)


def test_latitude_and_longitude_are_one_place():
    table = SPEND.assign(home_lng=rng.uniform(-180, 180, N), home_lat=rng.uniform(-60, 60, N))
    dataset = load(table)
    assert [f.coordinate for f in dataset.spec.features.values()] == [None, "longitude", "latitude"]
    with pytest.raises(DataError, match="is no latitude"):
        load_later(dataset.spec, dataset.reading, table.assign(home_lat=95.5))
    with pytest.raises(DataError, match="needs both"):
        load(table, features={"home_lat": {"coordinate": "latitude"}})


def test_the_value_stays_a_feature():
    dataset = load(SPEND.assign(tier=["a", "b"] * (N // 2)), profile={"value": "Spend"})
    assert dataset.spec.profile.value == "spend" and "spend" in dataset.spec.features


def test_the_real_surveys(shared_data):
    films = load_dataset(parse_spec({"data": shared_data / "surveys/StarWars.csv.gz"}))
    items = {feature.item: feature for feature in films.spec.features.values()}
    assert len(films.frame) == 1186 and items["Yoda"].levels[-1] == "Very favorably"
    assert sum(bool(feature.tick_box) for feature in films.spec.features.values()) == 6
    voters = load_dataset(parse_spec({"data": shared_data / "surveys/nonvoters.csv.gz"}))
    assert "weight" in voters.left_out and voters.frame["Q2_1"].min() == 1
    assert voters.spec.features["Q19_1"].present == "1"


def test_the_example_survey(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "make_survey.py"))
    pd.DataFrame(example["rows"]()).to_csv(path := tmp_path / "t.csv", header=False, index=False)
    dataset = load_dataset(parse_spec({"data": path, "weight": "weight", "profile": ["Age"]}))
    kinds = [feature.type for feature in dataset.spec.features.values()]
    assert kinds == ["ordinal"] * 6 + ["asymmetric"] * 4 and len(dataset.weights) == 600
