"""What the page holds, and how the spec's `report` settings change it."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from ruamel.yaml import YAML
from scipy.cluster import hierarchy

from coterie.report import palette
from coterie.report.charts.batteries import answer_colours
from coterie.report.charts.trees import dendrogram
from coterie.report.formats import clip, percent
from coterie.report.html import LIMITS, render_html
from coterie.report.pages import check_settings
from coterie.report.profile import read_on_scale
from coterie.schemas.errors import SpecError
from coterie.schemas.events import ORDERS, RECENCY, SPEND
from coterie.schemas.latent_classes import Likelihood
from coterie.schemas.revision import Revision
from coterie.schemas.study import Tree
from coterie.schemas.titles import short_titles
from coterie.spec.delivery import Report
from coterie.spec.files import load_spec
from coterie.spec.table import Feature
from tests.report import studies
from tests.report.reading import agrees


def charts(name):
    return " | ".join(re.findall(r'role="img"><title>(.*?)</title>', studies.html(name)))


def with_templates(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return studies.with_settings(studies.study("small"), templates=str(folder))


def test_each_chart_is_drawn_where_it_applies():
    for chart in (
        "lies from the population", "by segment", "elbow curve", "silhouette curve", "gap curve",
        "split and merge", "Dendrogram", "Silhouette widths", "Distances between rows",
        "Principal components", "Discriminant coordinates",
    ):  # fmt: skip
        assert chart in charts("structureless")
    assert "neighbour distance" in charts("rings") and "Dendrogram" not in charts("rings")


@pytest.mark.parametrize("name", studies.CASES)
def test_no_missing_value_leaks_into_the_page(name):
    page = re.sub(r"base64,[\w+/=]+", "", studies.html(name))
    assert not re.findall(r"(?<![a-zA-Z])(?:nan|inf)(?![a-z])|[ (]None\b", page)


def test_a_labelled_dendrogram_orders_its_leaves_as_scipy_does():
    linkage = hierarchy.linkage(np.random.default_rng(0).normal(size=(20, 2)), "average")
    names, ones = [f"row{i}" for i in range(20)], np.ones(20, int)
    chart = dendrogram(Tree("average linkage", linkage, ones, ones, names, cut=1, chosen=True))
    assert re.findall(r"row\d+", chart) == [names[i] for i in hierarchy.leaves_list(linkage)]


def test_a_verdict_of_none_is_marked_as_a_best_attempt():
    assert studies.study("structureless").result.verdict == "none"
    assert "Best attempt, not fit for use" in studies.html("structureless")
    assert "Best attempt" not in studies.html("example")


def test_an_asymmetric_feature_reads_as_a_share():
    frame, _ = studies.groups(2, ["spend"], 100)
    frame["complained"] = [int(row % 10 == 0) for row in range(100)]
    features = {"spend": {}, "complained": {"type": "asymmetric"}}
    page = render_html(studies.analyse(frame, features=features, k=2))
    table = page.split('<table class="profile">')[1]
    line = re.search(r'complained:<span class="muted"> present.*?</tr>', table, re.DOTALL)[0]
    assert line.endswith(">10%</td></tr>")


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def test_each_option_is_listed_with_its_names_sizes_value_and_stability():
    options = studies.study("survey").result.options
    blocks = dict(re.findall(r'data-k="(\d+)">(.*?)</table>', studies.html("survey"), re.DOTALL))
    assert [option.k for option in options] == [2, 3, 4, 5]
    for option in options:
        block = words(blocks[str(option.k)])
        assert ("this run" if option.chosen else f"--k {option.k}") in block
        assert ("Passes" in block) == option.passes
        assert (option.fails_because or f"{option.min_jaccard:.2f}") in block
        for s in option.segments:
            assert clip(s.label, 66) in block
            assert f"{s.size} ({percent(s.share)}) {percent(s.value_share)}" in block
    assert re.search(r"coterie revise \S+ --k \d", studies.html("survey"))


def test_options_that_fail_far_from_the_chosen_one_are_not_printed():
    study = studies.study("survey")
    options = [
        option.model_copy(update={"chosen": option.k == 2, "passes": option.k == 2})
        for option in study.result.options
    ]
    page = render_html(replace(study, result=study.result.model_copy(update={"options": options})))
    printed = re.sub("<details>.*?</details>", "", page, flags=re.DOTALL)
    assert re.findall(r'data-k="(\d+)"', printed) == ["2", "3"]
    assert "k = 4, 5 fail a gate" in printed and "revise RUN --k 3" in printed


def test_page_one_gives_value_and_what_each_name_stands_for():
    first = studies.html("survey").split("<nav")[0]
    segments = studies.study("survey").result.segments
    shares = re.findall(r'data-unit="of value">(.*?)<', first)
    assert shares == [percent(segment.value_share) for segment in segments]
    assert all(segment.description in words(first) for segment in segments)


def test_page_one_of_an_order_log_gives_medians_and_the_next_quarter():
    log = pd.read_csv(studies.ROOT / "examples" / "orders.csv", dtype=str)
    events = load_spec(studies.ROOT / "examples" / "orders.yaml").events.model_dump(
        exclude_none=True
    )
    study = studies.analyse(log, events=events, k=3, algorithms=["kmeans"])
    page = render_html(study)
    first = page.split("<nav")[0]
    medians = [s.profile[c].median for s in study.result.segments for c in (RECENCY, ORDERS, SPEND)]
    printed = re.findall(r'typical">([^<]+)<', first)
    assert len(printed) == len(medians) and all(map(agrees, printed, medians))
    assert f"explain {percent(study.result.outcomes.segments.explained)}" in first
    assert not re.findall(r"recency_days|share_\w+", first + page.split('<h2 id="')[1])


def test_a_battery_is_one_chart_under_its_whole_question():
    questions = {feature.question for feature in studies.study("survey").spec.features.values()}
    assert charts("survey").count("Answers to") == len(questions) == 3
    assert all(f"<h4>{question}</h4>" in studies.html("survey") for question in questions)


def test_an_ordered_answer_is_plotted_by_its_mean_step():
    study = studies.study("survey")
    column, feature = next((n, f) for n, f in study.spec.features.items() if f.type == "ordinal")
    for segment in study.result.segments:
        shares = segment.profile[column].shares
        mean = sum((feature.levels.index(level) + 1) * share for level, share in shares.items())
        reading = read_on_scale(study.result, column, segment, feature.levels)
        assert float(reading.value) == pytest.approx(mean, abs=0.051)
        assert reading.effect * (float(reading.value) - float(reading.overall)) >= 0


def test_an_ordered_answer_takes_one_line_of_the_profile_with_its_scale():
    table = words(studies.html("survey").split('<table class="profile">')[1].split("</table>")[0])
    assert table.count("mean, 1 “Strongly disagree” to 5 “Strongly agree”") >= 1
    assert "Neutral" not in table


def with_feature(study, column, **settings):
    features = study.spec.features
    changed = features | {column: features[column].model_copy(update=settings)}
    return replace(study, spec=study.spec.model_copy(update={"features": changed}))


def test_a_write_in_is_not_printed():
    study = studies.study("survey")
    column = next(name for name, f in study.spec.features.items() if f.type == "ordinal")
    assert "ask Ann" not in words(render_html(with_feature(study, column, missing=["ask Ann"])))


def test_an_unnamed_step_keeps_its_place_among_the_colours():
    study = studies.study("survey")
    column, feature = next((n, f) for n, f in study.spec.features.items() if f.type == "ordinal")
    longer = with_feature(study, column, levels=["Rare", *feature.levels])
    before, after = (answer_colours(each, [column]) for each in (study, longer))
    assert list(after) == list(before) and after[feature.levels[0]] != before[feature.levels[0]]


def test_a_question_loses_its_opening_unless_another_would_read_the_same():
    names = ["Do you consider yourself to be a fan?", "Are you a member?", "Were you a member?"]
    assert list(short_titles(dict.fromkeys(names, Feature())).values()) == ["fan", *names[1:]]


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("In general, is it rude to bring a baby?", "rude to bring a baby"),
        ("In a row of two seats, who gets the arm rest?", "who gets the arm rest"),
        ("Tea, coffee or milk?", "Tea, coffee or milk"),
    ],
)
def test_a_question_loses_its_lead_in(question, title):
    assert short_titles({question: Feature()}) == {question: title}


def test_latent_classes_show_their_bic_by_k():
    study = studies.study("survey")
    candidates = [
        fit.model_copy(
            update={"likelihood": Likelihood(log_likelihood=-9, parameters=4, rows=9, bic=bic)}
        )
        for fit, bic in zip(study.result.candidates, (30, 20, 25, 40), strict=True)
    ]
    result = study.result.model_copy(update={"candidates": candidates})
    assert "3 (lowest BIC) −9.00 4 20.00" in words(render_html(replace(study, result=result)))


def test_weighted_and_unweighted_sizes_stand_together():
    text = words(render_html(studies.crowded(studies.study("small"))))
    assert "effective sample size is 400" in text and "Weighted rows 30.5" in text
    assert "by weight (33% unweighted)" in text


def test_a_revised_run_names_its_parent_on_page_one():
    study, text = studies.study("small"), "Revised from run X: a person merged segments 2 and 4."
    revision = Revision(parent="X", merged=[2, 4], text=text, reshaped=True, highest_id=4)
    revised = replace(study, result=study.result.model_copy(update={"revision": revision}))
    assert text in render_html(revised).split("<nav")[0]


def test_unmet_requirements_are_on_page_one():
    assert "Requirements not met" in studies.html("long_names").split("<nav")[0]


def test_rows_are_named_only_on_request():
    frame, _ = studies.groups(3, ["height", "weight"], 45)
    assert "person-" in studies.html("small")
    study = studies.analyse(frame, id="customer", k=3, algorithms={"hierarchical": {}})
    assert "person-" not in render_html(study) + study.result.model_dump_json()


def test_a_one_row_segment_and_rare_levels_are_withheld():
    frame, truth = studies.groups(2, ["height", "weight"], 40)
    frame.loc[0, ["height", "weight"]] = 777.0, 888.0
    frame["town"] = [f"hamlet{row // 2}" for row in range(40)]
    frame["kind"] = np.array(["a", "b"])[truth]
    settings = {"preset": "textbook", "k": 3, "algorithms": ["pam"], "id": "customer"}
    profile = {"columns": ["town"], "benchmark": "kind"}
    study = studies.analyse(frame, features=["height", "weight"], profile=profile, **settings)
    assert study.result.segments[-1].size == 1
    words = re.sub(r"<style.*?</style>|<[^>]*>", " ", render_html(study), flags=re.DOTALL)
    assert not re.findall(r"\b(?:777|888)\b|hamlet|person-", words)
    assert "every level is rare" in words


def test_a_run_that_was_not_stored_still_has_a_report():
    study = studies.study("small")
    page = render_html(replace(study, result=study.result.model_copy(update={"run": None})))
    assert "has not been stored" in page


def test_colour_follows_the_id_when_ids_have_gaps():
    study = studies.study("small")
    *kept, last = study.result.segments
    result = study.result.model_copy(
        update={"segments": [*kept, last.model_copy(update={"id": 7})]}
    )
    figures = replace(
        study.figures,
        silhouettes={7 if i == 3 else i: w for i, w in study.figures.silhouettes.items()},
        maps=[
            replace(m, segments=np.where(m.segments == 3, 7, m.segments))
            for m in study.figures.maps
        ],
        trees=[
            replace(t, segments=np.where(t.segments == 3, 7, t.segments))
            for t in study.figures.trees
        ],
        distance_segments=np.where(
            study.figures.distance_segments == 3, 7, study.figures.distance_segments
        ),
    )
    page = render_html(replace(study, result=result, figures=figures))
    assert palette.colour(7) in page and palette.colour(3) not in page


def test_a_huge_study_is_cut_and_says_so():
    frame, _ = studies.groups(40, [f"m{i}" for i in range(120)], 400)
    study = studies.analyse(frame, id="customer", k=40, algorithms={"kmeans": {"starts": 1}})
    page = render_html(study)
    assert page.count('<article class="segment"') == LIMITS["segments"]
    for notice in ("20 smaller segments", "70 more variables", "40 more variables"):
        assert f"Not shown: {notice}" in page
    assert "smaller segments, listed under Validation" in page


def test_the_printed_spec_is_the_resolved_one():
    from html import unescape

    printed = unescape(re.search(r"<pre>(.*)</pre>", studies.html("markup"), re.DOTALL)[1])
    spec = studies.study("markup").spec
    assert YAML(typ="safe").load(printed) == spec.model_dump(exclude_none=True)


def test_a_logo_is_embedded(tmp_path):
    Image.new("RGB", (40, 10), "navy").save(tmp_path / "logo.PNG")
    study = studies.with_settings(studies.study("small"), logo=str(tmp_path / "logo.PNG"))
    assert '<img class="logo" src="data:image/png;base64,' in render_html(study)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("logo.png", None, "does not exist"),
        ("logo.png", b"words", "does not hold a picture"),
        ("logo.svg", b"words", "does not hold a picture"),
        ("logo.pdf", b"%PDF", "not a PNG, JPEG or SVG"),
        ("logo.jpg", bytes(6 * 2**20), "over 5 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_logo_is_refused_before_fitting(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SpecError, match=message):
        check_settings(Report(logo=str(tmp_path / name)))


def test_the_documented_overrides_work(tmp_path):
    manual = (studies.ROOT / "docs" / "report.md").read_text(encoding="utf-8")
    files = dict(re.findall(r"`brand/(\S+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL))
    assert set(files) == {"custom.css", "study/limits.html"}
    page = render_html(with_templates(tmp_path, files))
    assert files["custom.css"].strip() in page and "For internal use" in page
    assert (
        "7. Reporting checklist" in page and '<p class="lead">' in page.split('id="limits"')[1][:80]
    )


def test_a_broken_template_is_named_with_its_line_before_fitting(tmp_path):
    study = with_templates(tmp_path, {"study/limits.html": "<p>\n{% if %}"})
    with pytest.raises(SpecError, match=r"limits\.html:2: TemplateSyntaxError"):
        check_settings(study.spec.report)


def test_a_missing_template_folder_is_refused(tmp_path):
    with pytest.raises(SpecError, match="is not a folder"):
        check_settings(Report(templates=str(tmp_path / "absent")))


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("{{ result.hedline }}", "UndefinedError"),
        ("{{ result.__class__.__mro__ }}", "SecurityError"),
        ("{{ result.parse_file('spec.yaml') }}", "SecurityError"),
        ("{{ result.segments.clear() }}", "SecurityError"),
        ("{% include '../outside.html' %}", "TemplateNotFound"),
    ],
)
def test_a_template_reaches_only_the_reports_data(tmp_path, expression, error):
    (tmp_path / "outside.html").write_text("outside")
    (tmp_path / "brand").mkdir()
    study = with_templates(tmp_path / "brand", {"study/limits.html": expression})
    with pytest.raises(SpecError, match=rf"limits\.html:1: {error}"):
        render_html(study)
