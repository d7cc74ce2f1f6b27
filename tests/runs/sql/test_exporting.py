"""The exported query against the model itself, on real databases."""

import re
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy
import sqlglot
from sqlalchemy.dialects import mysql

from coterie.analysis.algorithms.kamila import Kamila
from coterie.analysis.algorithms.latent_class import LatentClass
from coterie.analysis.distance.space import Metric, Space
from coterie.analysis.models.prototypes import as_points, one_point_each
from coterie.analysis.prepare.features import learn, prepare
from coterie.runs.applying.assigning import assign_dataset
from coterie.runs.sql.dialects import DIALECTS
from coterie.runs.sql.exporting import export_sql
from coterie.schemas.errors import CoterieError
from coterie.schemas.model import Addition, Gaussians, Model, Prototypes, SegmentName
from coterie.spec.files import parse_spec
from coterie.tables.intake import load_dataset, load_later

ID, SPEND, CITY = 'the "id"', "spend_$_q1_$ %s", "O'Brien */ --"
NUMBERS = {SPEND: "numeric", "pdays": {"missing": [-1]}, "select": "numeric"}
TIER = {"type": "ordinal", "levels": ["bronze", "silver", "gold"]}
CATEGORIES = {
    CITY: "nominal",
    "tier": TIER,
    "vip": "asymmetric",
    "on": "nominal",
    "code": "nominal",
}
MIXED = NUMBERS | CATEGORIES
STUDIES = {
    "euclidean": {"features": NUMBERS},
    "euclidean with every policy": {
        "features": {
            SPEND: {"if_missing": "skip", "weight": 3},
            "pdays": {"if_missing": "exclude"},
            "tier": TIER | {"if_missing": "exclude"},
            "vip": "asymmetric",
        },
        "distance": "euclidean",
    },
    "manhattan": {"features": NUMBERS, "distance": "manhattan", "prepare": {"scale": "robust"}},
    "gower": {"features": MIXED},
    "gower with imputing": {
        "features": MIXED | dict.fromkeys([CITY, "select"], {"if_missing": "impute"})
    },
    "gower full of ties": {"features": CATEGORIES | {"select": {}}, "preset": "textbook"},
    "gower without overlap": {"features": {"vip": "asymmetric", "tier": TIER}},
}


def customers(seed, *, later=False):
    rng, n = np.random.default_rng(seed), 600
    cities = [
        "Köln",
        "Koln",
        "KÖLN",
        " köln",
        "it's",
        "a\\b",
        "New  York",
        "New York",
        "=1+1",
        "N/A",
    ]
    frame = pd.DataFrame(
        {
            SPEND: rng.lognormal(3, 2 if later else 1, n).round(2) - 2 * later,
            "pdays": rng.choice([-1, *range(1, 9)], n),
            "select": rng.integers(-3, 4, n),
            CITY: rng.choice(cities + ["Oslo"] * later, n),
            "tier": rng.choice(["Bronze", "silver", "GOLD "] + ["platinum"] * later, n),
            "vip": rng.choice(["yes", "no", "No"] + ["TRUE"] * later, n),
            "on": pd.array(rng.random(n) < 0.5, "boolean"),
            "code": rng.integers(1, 4, n).astype(float),
        }
    )
    frame = frame.mask(rng.random(frame.shape) < 0.15)
    frame.iloc[-1] = None
    return frame.assign(**{ID: [f"{seed}-{i:03}" for i in range(n)]})


def fit(settings, frame=None):
    spec = parse_spec({"id": ID, **settings})
    return model_of(load_dataset(spec, customers(0) if frame is None else frame))


@cache
def fitted(study):
    return fit(STUDIES[study])


def model_of(dataset):
    """A model whose points are some rows of the table, blanks and all."""
    preparation = learn(dataset.frame, np.arange(len(dataset.frame)), dataset.spec)
    model = Model(
        algorithm="pam",
        preparation=preparation,
        rule=one_point_each("medoids", prepare(preparation, dataset.frame, np.arange(9))),
        segments=[SegmentName(id=20 - 2 * i, label="") for i in range(9)],
        far_distance=1,
    )
    return model, dataset


@pytest.fixture(params=["duckdb", "postgres", "sqlite", "mysql"])
def database(request):
    is_server = request.param in ("postgres", "mysql")
    url = request.getfixturevalue(f"{request.param}_url") if is_server else "sqlite://"

    def run(frame, query):
        if request.param == "duckdb":
            with duckdb.connect() as connection:
                connection.register("my table", frame)
                return connection.execute(query).df()
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            arrays = {"v": sqlalchemy.ARRAY(sqlalchemy.Double)} if "v" in frame else None
            frame.to_sql("my table", connection, index=False, if_exists="replace", dtype=arrays)
            result = connection.exec_driver_sql(query, execution_options={"no_parameters": True})
            return pd.DataFrame(result.fetchall(), columns=list(result.keys()))

    return request.param, run


@pytest.mark.parametrize("study", STUDIES)
def test_the_query_assigns_as_the_model_does(database, study):
    dialect, run = database
    model, dataset = fitted(study)
    frame = pd.concat([customers(0), customers(1, later=True)], ignore_index=True)
    expected = assign_dataset(model, load_later(dataset.spec, dataset.reading, frame))
    found = run(frame, export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    assert list(found) == [ID, "segment"]
    assert found.sort_values(ID).to_numpy().tolist() == expected.iloc[:, :2].to_numpy().tolist()
    assert expected["segment"].nunique() > 3 and expected["segment"].iloc[-1] == 0


@pytest.mark.parametrize("study", ["euclidean", "gower"])
def test_the_query_cuts_out_additions_as_the_model_does(database, study):
    dialect, run = database
    model, dataset = fitted(study)
    values = prepare(model.preparation, dataset.frame)
    weights = [0.7, 0, 1.3, 0.9, 0.4, 1.1, 0, 0.6][: len(values)]
    points = values.T[~np.isnan(values).any(axis=0)][:2].tolist()
    additions = [Addition(point=point, weights=weights, radius=1.234) for point in points]
    added = [SegmentName(id=id, label="") for id in (31, 32)]
    model = model.model_copy(update={"changes": additions, "segments": model.segments + added})
    expected = assign_dataset(model, dataset)["segment"]
    found = run(customers(0), export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    assert found.sort_values(ID)["segment"].tolist() == expected.tolist()
    assert {31, 32} < set(expected)


def test_the_query_scores_a_gaussian_mixture_as_the_model_does(database):
    dialect, run = database
    model, dataset = fit({"features": NUMBERS | {"select": {"if_missing": "skip"}}})
    means = np.random.default_rng(0).normal(size=(9, 3))
    offsets = -0.5 * np.square(means).sum(axis=1)
    rule = Gaussians(points=means.tolist(), slopes=means.tolist(), offsets=offsets.tolist())
    model = model.model_copy(update={"rule": rule})
    expected = assign_dataset(model, dataset)["segment"]
    found = run(customers(0), export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    assert found.sort_values(ID)["segment"].tolist() == expected.tolist()
    assert expected.nunique() > 3


def with_rule(kind, model, dataset):
    rows = Space(prepare(model.preparation, dataset.frame), Metric.of(model.preparation))
    if method := {"kamila": Kamila(1), "latent classes": LatentClass(2, 1e-4)}.get(kind):
        rule = method.fit(rows, [5], np.random.default_rng(0))[0].state
    else:
        points = rows.head(40)
        reach = np.quantile(points.to(rows).min(axis=0), 0.7) * (1.0001 + np.arange(5) / 10)
        rule = Prototypes(
            kind="neighbours",
            points=as_points(points.values),
            groups=[n % 5 for n in range(40)],
            reach=reach.tolist() if kind == "reach" else None,
        )
    return model.model_copy(update={"rule": rule, "segments": model.segments[:5]})


@pytest.mark.parametrize(
    ("kind", "study"),
    [
        ("kamila", "gower"),
        ("reach", "gower"),
        ("reach", "euclidean with every policy"),
        ("neighbours", "gower full of ties"),
    ],
)
def test_joined_points_assign_as_the_model_does_even_where_ids_repeat(database, kind, study):
    dialect, run = database
    model, dataset = fitted(study)
    model = with_rule(kind, model, dataset)
    frame = pd.concat([customers(0), customers(1, later=True)], ignore_index=True)
    expected = assign_dataset(model, load_later(dataset.spec, dataset.reading, frame))
    query = export_sql(model, dataset.spec, dialect, "my table", dataset.reading)
    found = run(pd.concat([frame, frame.head(1)]), query)
    wanted = expected.iloc[:, :2].to_numpy().tolist()
    assert found.sort_values(ID).to_numpy().tolist() == [wanted[0], *wanted]
    assert expected["segment"].nunique() == 6
    assert expected["flags"].str.contains("noise").any() == (kind == "reach")
    assert len(query) < 60_000


@pytest.mark.parametrize("study", ["gower", "euclidean with every policy"])
def test_latent_classes_assign_as_the_model_does(database, study):
    dialect, run = database
    model, dataset = fitted(study)
    model = with_rule("latent classes", model, dataset)
    frame = pd.concat([customers(0), customers(1, later=True)], ignore_index=True)
    expected = assign_dataset(model, load_later(dataset.spec, dataset.reading, frame))
    found = run(frame, export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    assert found.sort_values(ID)["segment"].tolist() == expected["segment"].tolist()
    assert expected["segment"].nunique() == 6


def questionnaire(seed):
    rng, n = np.random.default_rng(seed), 300
    options = np.array(["Tea", "Green tea", "Crème, cold", "100%"])
    frame = pd.DataFrame(
        {name: np.where(rng.random(n) < 0.4, name, None) for name in ("TV", "Web", "Radio", "Mail")}
    )
    frame["drinks"] = [rng.choice([";", "; "]).join(options[rng.random(4) < 0.4]) for _ in range(n)]
    frame.loc[::3, "drinks"] = "['" + frame["drinks"][::3].str.replace(";", "';'") + "']"
    frame["age"] = rng.choice([98, 98, *range(1, 6)], n)
    return frame.assign(**{ID: [f"{seed}-{i:03}" for i in range(n)]}), options.tolist()


def test_tick_boxes_choices_and_early_leavers_are_read_as_the_model_does(database):
    dialect, run = database
    frame, options = questionnaire(0)
    features = {
        name: {"tick_box": True, "present": name, "question": "Media"}
        for name in ("TV", "Web", "Radio")
    }
    features |= {"Mail": {"tick_box": True, "present": "Mail"}, "age": {"missing": [98]}}
    features |= {o: {"column": "drinks", "separator": ";", "present": o} for o in options}
    model, dataset = fit({"features": features, "min_answered": 0.6}, frame)
    frame = questionnaire(1)[0]
    expected = assign_dataset(model, load_later(dataset.spec, dataset.reading, frame))["segment"]
    found = run(frame, export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    assert found.sort_values(ID)["segment"].tolist() == expected.tolist()
    assert expected.nunique() > 5 and (expected == 0).sum() > 10


@pytest.mark.parametrize("database", ["duckdb", "postgres"], indirect=True)
def test_a_column_of_vectors(database):
    dialect, run = database
    frame = pd.DataFrame(
        {ID: range(60), "v": np.random.default_rng(0).normal(size=(60, 6)).tolist()}
    )
    model, dataset = fit({}, frame)
    found = run(frame, export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    assert (
        found.sort_values(ID)["segment"].tolist()
        == assign_dataset(model, dataset)["segment"].tolist()
    )
    with pytest.raises(CoterieError, match="mysql has no arrays"):
        export_sql(model, dataset.spec, "mysql", "t", dataset.reading)


def test_an_id_column_called_row_keeps_its_values(database):
    dialect, run = database
    frame = customers(0).rename(columns={ID: "row"})
    model, dataset = fit({"features": NUMBERS, "id": "row"}, frame)
    found = run(frame, export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    assert sorted(found["row"]) == frame["row"].tolist()


def test_a_model_with_many_features(database):
    dialect, run = database
    values = np.random.default_rng(0).normal(size=(50, 70))
    frame = pd.DataFrame(values).add_prefix("x").assign(**{ID: range(50)})
    model, dataset = fit({}, frame)
    found = run(frame, export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    found = found.sort_values(ID)
    assert found["segment"].tolist() == assign_dataset(model, dataset)["segment"].tolist()


def test_numbers_stored_as_text_and_a_table_without_ids(database):
    dialect, run = database
    model, dataset = fit({"features": NUMBERS, "id": "row"})
    frame = customers(0)[list(NUMBERS)].astype("str").fillna("")
    found = run(frame, export_sql(model, dataset.spec, dialect, "my table", dataset.reading))
    expected = assign_dataset(model, dataset)[["row", "segment"]]
    assert sorted(found["segment"]) == sorted(expected["segment"])
    assert sorted(found["row"]) == expected["row"].tolist()


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_one_select_from_the_named_table(dialect, joined):
    model, dataset = fitted("gower")
    model = with_rule("reach", model, dataset) if joined else model
    text = export_sql(model, dataset.spec, dialect, "crm.a b; drop", dataset.reading)
    (query,) = sqlglot.parse(text, dialect)
    assert isinstance(query, sqlglot.exp.Select)
    assert ("crm", "a b; drop") in {
        (t.db.lower(), t.name) for t in query.find_all(sqlglot.exp.Table)
    }


def test_refusals_give_their_reason():
    model, dataset = fitted("euclidean")
    with pytest.raises(CoterieError, match='Did you mean "snowflake"'):
        export_sql(model, dataset.spec, "snowflak", "t", dataset.reading)
    with pytest.raises(CoterieError, match="is not a table"):
        export_sql(model, dataset.spec, "duckdb", "crm..t", dataset.reading)


def exported(dialect, table="t", kind=None):
    model, dataset = fitted("gower")
    model = with_rule(kind, model, dataset) if kind else model
    return export_sql(model, dataset.spec, dialect, table, dataset.reading)


def test_snowflake_gets_the_names_that_it_stores():
    query = exported("snowflake", 'Crm."my.table"')
    assert all(part in query for part in ('t."TIER"', f't."{CITY}"', '"CRM"."my.table"', "'gold'"))


def test_sql_server_gets_unicode_literals_and_no_least():
    query = exported("tsql")
    kinds = {token.token_type.name for token in sqlglot.tokenize(query, "tsql")}
    assert "N'köln'" in query and "STRING" not in kinds
    assert not re.search(r"LEAST|\bVARCHAR", query)


@pytest.mark.parametrize(("kind", "rows"), [(None, "9"), ("neighbours", "40"), ("kamila", None)])
def test_a_query_says_when_it_holds_real_rows(kind, rows):
    said = re.match(r"WITH /\* .* (\d+) real rows", exported("duckdb", kind=kind))
    assert (said and said[1]) == rows


def test_a_query_is_packed_to_fit_its_system_or_else_refused(monkeypatch):
    roomy = len(exported("athena").encode())
    monkeypatch.setitem(DIALECTS, "athena", replace(DIALECTS["athena"], most_bytes=roomy - 1))
    packed = len(exported("athena").encode())
    monkeypatch.setitem(DIALECTS, "athena", replace(DIALECTS["athena"], most_bytes=packed - 1))
    with pytest.raises(CoterieError, match=f"athena allows {packed - 1:,}"):
        exported("athena")


def test_mysqls_bits_are_read_and_exported_alike(mysql_url, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_URL", mysql_url)
    frame = pd.DataFrame({ID: range(18), "a": np.arange(18) % 2, "b": np.arange(18) // 2 % 2})
    with sqlalchemy.create_engine(mysql_url, poolclass=sqlalchemy.NullPool).connect() as connection:
        frame.to_sql("bits", connection, index=False, dtype=dict.fromkeys("ab", mysql.BIT(1)))
        connection.commit()
        data = {"url_env": "WAREHOUSE_URL", "query": "select * from bits"}
        spec = parse_spec({"data": data, "id": ID, "features": {"a": "nominal", "b": {}}})
        model, dataset = model_of(load_dataset(spec))
        query = export_sql(model, dataset.spec, "mysql", "bits", dataset.reading)
        found = connection.exec_driver_sql(query, execution_options={"no_parameters": True}).all()
    expected = assign_dataset(model, dataset)["segment"]
    assert [segment for _, segment in sorted(found)] == expected.tolist()
    assert expected.nunique() == 4


def test_choices_on_lines_of_their_own_are_read_as_those_between_semicolons(database):
    dialect, run = database
    frame, options = questionnaire(0)
    features = {o: {"column": "drinks", "separator": ";", "present": o} for o in options}
    model, dataset = fit({"features": features}, frame)
    lines = {o: f.model_copy(update={"separator": "\n"}) for o, f in dataset.spec.features.items()}
    spec = dataset.spec.model_copy(update={"features": lines})
    frame["drinks"] = frame["drinks"].str.replace(";", "\r\n", n=1).str.replace(";", "\n")
    found = run(frame, export_sql(model, spec, dialect, "my table", dataset.reading))
    expected = assign_dataset(model, dataset)["segment"]
    assert found.sort_values(ID)["segment"].tolist() == expected.tolist()
    assert expected.nunique() > 3
