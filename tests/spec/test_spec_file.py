import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from coterie.schemas import limits
from coterie.schemas.errors import SpecError
from coterie.spec.files import default_name, dump_spec, load_spec, parse_spec
from coterie.spec.settings import Spec

ROOT = Path(__file__).parents[2]
CLEAN = "data: in/x.csv\nfeatures:\n  spend: {type: numeric}\n  größe: nominal\nk: 4\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "study.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_spec(path)

    return load


@pytest.fixture
def problems(load, tmp_path):
    def problems(text):
        with pytest.raises(SpecError) as caught:
            load(text)
        return [problem.replace(f"{tmp_path}/", "") for problem in caught.value.problems]

    return problems


def test_one_line_is_a_spec_with_paths_and_name_from_its_file(load, tmp_path):
    spec = load("data: x.csv")
    assert (spec.name, spec.data.path) == ("study", str(tmp_path / "x.csv"))


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("k: 4", "k: {min: 4, max: 4}"),
        ("features: [a, b]", "features: {a: {}, b: {}}"),
        ("features:\n- a\n- b: {min: 0}", "features: {a: {}, b: {min: 0}}"),
        ("features:\n  a:\n  b: ordinal", "features: {a: {}, b: {type: ordinal}}"),
        ("algorithms:\n  pam:", "algorithms: {pam: {}}"),
        ("algorithms: [pam, kmeans]", "algorithms: {pam: {}, kmeans: {starts: 25}}"),
        ("profile:\n  # columns: [a]\nseed:", "seed: 1"),
        ("features: {a: {missing: -1}}", "features: {a: {missing: ['-1']}}"),
        ("publish: out.csv", "publish: {path: out.csv}"),
        ("features: {a: &n {min: 0}, b: {<<: *n}}", "features: {a: {min: 0}, b: {min: 0}}"),
    ],
)
def test_short_forms_mean_the_long_ones(load, short, long):
    assert load(f"data: x.csv\n{short}") == load(f"data: x.csv\n{long}")


def test_naming_an_algorithm_leaves_the_others_out(load):
    spec = load("data: x.csv\nalgorithms:\n  pam:")
    assert spec.algorithms.pam is not None and spec.algorithms.kmeans is None
    assert Spec.model_validate(spec.model_dump()) == spec


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("in/x.csv", "in\\x.csv"),
        CLEAN.replace("in/x.csv", "'in\\x.csv'"),
        CLEAN.replace("4", '"4" # four'),
        f"---\n{CLEAN}---\n",
    ],
)
def test_specs_work_as_people_type_them(load, typed):
    assert load(typed) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("\n  ", "\n\t", 3, "a tab"),
        ("k: ", "k:\t", 5, "a tab"),
        ("4", '"4"\t# four', 5, "a tab"),
        ("\n  ", "\n\xa0\xa0", 3, "no-break space"),
        ("\n  g", "\n  \xa0g", 4, "no-break space"),
        ("k: ", "k:\xa0", 5, "no-break space"),
        ("data: ", "data:\xa0", 1, "no-break space"),
        ("type: ", "type:\xa0", 3, "no-break space"),
        ("nominal", "nominal\xa0", 4, "no-break space"),
        ("in/x.csv", r'"C:\Users\x.csv"', 1, "Windows path in single quotes"),
        ("in/x.csv", r'"in\new.csv"', 1, "Windows path in single quotes"),
        ("in/x.csv", r'"in\People.csv"', 1, "Windows path in single quotes"),
    ],
)
def test_characters_that_yaml_misreads_are_named(problems, old, new, line, cause):
    (found,) = problems(CLEAN.replace(old, new))
    assert found.startswith(f"study.yaml:{line}:") and cause in found


def test_the_specs_that_the_first_release_stored_still_load(load):
    runs = list((ROOT / "tests/refresh/stores/0.1.0/store/shop/runs").iterdir())
    assert runs
    for run in runs:
        declared = json.loads((run / "manifest.json").read_bytes())["declared_spec"]
        for text in (declared, (run / "spec.yaml").read_bytes()):
            assert list(load(text).features)[0] == "spend"


def test_words_that_yaml_would_convert_stay_as_typed(load):
    spec = load("data: x.csv\nfeatures:\n  on: {levels: [no, yes, 007, 1.10, null]}\n  2020:")
    assert list(spec.features) == ["on", "2020"]
    assert spec.features["on"].levels == ["no", "yes", "007", "1.10", "null"]


def test_a_problem_gives_its_place_its_line_and_a_suggestion(problems):
    assert problems("data: x.csv\nalgorithms:\n  hierarchical:\n    linkges: [single]") == [
        'study.yaml:4:5: unknown key "linkges" under hierarchical\n'
        "  4 |     linkges: [single]\n"
        'Did you mean "linkages"?'
    ]


def test_every_problem_comes_in_one_pass_in_line_order(problems):
    found = problems(
        "data: x.csv\nid: b\nfeatures:\n  a: categorical\n  b: {wieght: 2}\n  c: {min: 2, max: 1}\n"
        "k: 1\nseed: 1\nseed: 2\nstarts: 4\nrequire: {min_share: 5%}"
    )
    assert [int(problem.split(":")[1]) for problem in found] == [2, 4, 5, 6, 7, 9, 10, 11]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("features: {a: categorical}", 'Did you mean "nominal"?'),
        ("features: [a, a]", '"a" more than once'),
        ("features: []", "features is empty"),
        ("features: {a: {type: nominal, min: 0}}", "cannot have min"),
        ("features: {a: {levels: [Gold, gold]}}", "more than once"),
        ("k: {min: 12}", "min 12 above max 10"),
        (f"k: {limits.MAX_K + 1}", f"less than or equal to {limits.MAX_K}"),
        ("k: 2-8", "Write k: 4, or"),
        ("algorithms: {}", "names no algorithm"),
        ("algorithms: {dbscan: {eps: big}}", 'a number or "auto"'),
        ("algorithms: {hierarchical: {linkages: [ward]}}", 'Did you mean "ward.D2"?'),
        ("bootstrap: 5", "belongs under sensitivity"),
        ("name: ../outside", "names a folder in the store"),
        ("name: a/b", "names a folder in the store"),
        ("id: segment", "cannot be called"),
        ("publish: x.csv", "would overwrite the data"),
        ("publish: x.csv/segments.parquet", "add a file to its folder"),
        ("publish: segments.xlsx", "can only be CSV, TSV or Parquet"),
        ("publish: {table: t}", "names no place"),
        ("features: [a, b\nk: 3", "study.yaml:2:11: this is not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "takes no YAML tags"),
        ("---\nk: 3", "second document"),
        ("k: *other", "undefined alias"),
        ("k: !!int 3", "takes no YAML tags"),
        ("k: &loop [*loop]", "nested more than"),
        ("k: 3\nk: 4", 'study.yaml:3:1: the key "k" is repeated from line 2'),
        ("k: {max: 3}\nk: {max: 4}", '"k" is repeated'),
        ("[a]: b", "a key should be text"),
        ("k: \x00", "not text"),
    ],
)
def test_faults_are_named(problems, text, expected):
    (found,) = problems(f"data: x.csv\n{text}")
    assert expected in found


@pytest.mark.parametrize(
    ("text", "expected"),
    [("", "is empty"), ("a,b\n1,2", "keys with values"), ("k: 3", '"data" is missing')],
)
def test_files_that_are_no_spec(problems, text, expected):
    assert expected in problems(text)[0]


@pytest.mark.parametrize(
    "data",
    [
        "https://ann:hunter2@files.example/x.csv",
        "https://files.example/x.csv?a=1&X-Amz-Signature=hunter2",
        "{url_env: 'postgresql://ann:hunter2@db.example/x', query: select 1}",
        "{url: 'postgresql://ann:hunter2@db.example/x'}",
    ],
)
def test_credentials_are_refused_and_not_repeated(problems, data):
    found = "\n".join(problems(f"data: {data}"))
    assert "url_env" in found and "hunter2" not in found


def test_limits_of_size_depth_and_expansion(problems):
    assert "at most" in problems("#" * (limits.MAX_SPEC_BYTES + 1))[0]
    assert "nested more than" in problems("data: " + "[" * 5000 + "]" * 5000)[0]
    growing = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 30}]\n" for i in range(8))
    assert "values" in problems(f"a0: &a0 [x]\n{growing}")[0]


def test_settings_from_python_need_no_data_and_name_their_faults(tmp_path):
    spec = parse_spec({"features": {"a": {"levels": [1, 2]}, "b": {"present": True}}})
    assert (spec.features["a"].levels, spec.features["b"].present) == (["1", "2"], "true")
    assert parse_spec({"data": Path("x.csv")}, base=tmp_path).data.path == str(tmp_path / "x.csv")
    with pytest.raises(SpecError, match='unknown key "sed". Did you mean "seed"'):
        parse_spec({"sed": 1})


@given(st.text(min_size=1, max_size=20), st.text(max_size=200))
def test_a_dumped_spec_reads_back_the_same(tmp_path_factory, name, text):
    settings = {"name": default_name(name), "population": text, "algorithms": ["pam"]}
    settings |= {"features": {name: {"levels": [text]}}, "labels": {1: name}}
    spec = parse_spec({"data": {"path": "x.csv", "separator": "\t"}, **settings})
    path = tmp_path_factory.getbasetemp() / "dumped.yaml"
    path.write_text(dump_spec(spec), encoding="utf-8")
    assert load_spec(path) == spec


@pytest.mark.parametrize(
    "text", ["a:\tb", 'data: "a\\b"', "x\n\ty: z\n", "null", "~", "", "\xa0a", "<<", "a " * 200]
)
def test_texts_that_resemble_yaml_survive_a_dump(load, text):
    spec = parse_spec({"name": "a", "population": text, "features": {text: {"present": text}}})
    assert load(dump_spec(spec)) == spec


@given(
    st.dictionaries(
        st.sampled_from(list(Spec.model_fields)),
        st.recursive(
            st.none() | st.integers(-1, 5) | st.sampled_from(["a", "auto", "pam", "", "1.5"]),
            lambda inner: (
                st.lists(inner, max_size=2)
                | st.dictionaries(st.sampled_from(["a", "min", "path", "pam", "type", 1]), inner)
            ),
            max_leaves=5,
        ),
    )
)
def test_any_mapping_gives_a_spec_or_a_message(mapping):
    try:
        assert isinstance(parse_spec(mapping), Spec)
    except SpecError as error:
        assert error.problems


def test_the_reference_and_json_schema_are_current(tmp_path):
    script = shutil.copy(ROOT / "docs/make_spec_reference.py", tmp_path)
    subprocess.run([sys.executable, script], env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    for name in "spec.md", "spec.schema.json":
        kept, made = ((folder / name).read_bytes() for folder in (ROOT / "docs", tmp_path))
        assert kept == made, "Run python docs/make_spec_reference.py"


def test_the_json_schema_accepts_real_specs_and_refuses_typos(load):
    schema = json.loads((ROOT / "docs/spec.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    shown = (ROOT / "docs/spec.md").read_text("utf-8").split("```yaml")[1].split("```")[0]
    example = (ROOT / "examples/customers.yaml").read_text()
    for text in (shown, example, dump_spec(load(shown)), "data: x.csv\nalgorithms:\n  pam:"):
        validator.validate(YAML(typ="safe").load(text))
    assert not validator.is_valid({"data": "x.csv", "k": {"mni": 2}})
