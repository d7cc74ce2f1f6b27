from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.report import palette
from coterie.report.canvas import Scale
from coterie.report.formats import clip, number, percent, score, width
from tests.report.reading import agrees


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (1234.56, None, "1,235"),
        (41.237, 12, "41.2"),
        (12.0, None, "12"),
        (100.0, None, "100"),
        (-0.012345, None, "−0.0123"),
        (51.5074, 0.02, "51.507"),
        (1970, 12, "1970"),
        (1970, 900, "1,970"),
        (2_345_678, None, "2.35M"),
        (3e-17, 1, "0"),
        (-0.00404, 1.6, "0"),
        (-0.6261, 8, "−0.63"),
        (1.5e-7, None, "1.5e−07"),
        (None, None, "–"),
        (float("nan"), None, "–"),
    ],
)
def test_numbers_are_rounded_as_a_person_would(value, spread, text):
    assert number(value, spread) == text


@given(st.floats(1e-4, 1e11), st.sampled_from([-1, 1]))
def test_a_number_reads_back_as_its_value(size, sign):
    assert agrees(number(sign * size), sign * size)


@given(st.floats(0, 1))
def test_a_share_reads_back_as_its_value(share):
    assert agrees(percent(share), share)


def test_only_all_or_nothing_reads_as_all_or_nothing():
    assert [percent(s) for s in (0, 0.0002, 0.9996, 1)] == ["0%", "<0.1%", ">99%", "100%"]


def test_rounding_never_lifts_a_score_to_its_threshold():
    assert [score(s, 0.75) for s in (0.7, 0.748, 0.74996, 0.75)] == [
        "0.70", "0.748", "0.74996", "0.75",
    ]  # fmt: skip


def test_a_score_is_never_minus_zero():
    assert score(-0.0001) == "0.00"


@given(st.text(max_size=80), st.floats(3, 40))
def test_clipped_text_fits(text, ems):
    assert width(clip(text, ems)) <= ems + 1e-9


def test_a_sentence_is_cut_between_words():
    question = "rude to ask someone to switch seats with you in order to be closer to friends"
    for ems in range(12, 40):
        assert set(clip(question, ems).split()) - set(question.split()) == {"…"}


def test_long_names_that_differ_at_the_end_stay_distinct():
    stem = "average_monthly_spend_on_household_goods_"
    assert clip(stem + "q1", 13) != clip(stem + "q2", 13)


@given(st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 6)), min_size=1, max_size=5))
def test_an_axis_has_ticks_within_its_range(values):
    scale = Scale.covering(values, 0, 100)
    ticks = scale.ticks()
    assert 1 <= len(ticks) <= 6
    assert all(-1 <= scale(tick) <= 101 for tick in ticks)


def linear(colour):
    srgb = np.array(list(palette.channels(colour))) / 255
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def lab(rgb):
    to_xyz = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    x, y, z = np.cbrt(to_xyz @ np.clip(rgb, 0, 1) / [0.9505, 1, 1.089])
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


# Machado, Oliveira and Fernandes (2009), at full severity.
VISION = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISION)
def test_colour_blind_readers_can_tell_eight_segments_apart(vision):
    seen = [lab(np.array(VISION[vision]) @ linear(palette.colour(i))) for i in range(1, 9)]
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 10


def test_thirty_segments_have_their_own_colours_and_readable_numbers():
    colours = [palette.colour(segment) for segment in range(31)]
    assert len(set(colours)) == 31
    for colour in colours:
        pair = (colour, palette.ink_on(colour))
        dark, light = sorted(linear(c) @ [0.2126, 0.7152, 0.0722] + 0.05 for c in pair)
        assert light / dark > 4
