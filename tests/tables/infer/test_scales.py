"""Answers in words and bands come out in their order."""

import pytest

from coterie.tables.infer.scales import education_order, is_no_answer, order_of

ORDERED = [
    "Strongly disagree|Somewhat disagree|Neither agree nor disagree|Tend to agree|STRONGLY AGREE",
    "Very dissatisfied|Dissatisfied|Neutral|Satisfied|Very satisfied",
    "Not at all important|Slightly important|Neutral|Moderately important|Extremely important",
    "Not at all likely|Not so likely|Somewhat likely|Very likely",
    "Extremely unlikely|Unlikely|Likely",
    "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
    "Definitely would not buy|Probably would not buy|Probably would buy|Definitely would buy",
    "None at all|A little|A moderate amount|A lot|A great deal",
    "Strongly oppose|Somewhat oppose|Somewhat support|Strongly support",
    "Never|Rarely|Sometimes|Often|Always",
    "Poor|Fair|Good|Very good|Excellent",
    "1 - Hate it|2|3|4|5 - Love it",
    "0 Not at all likely|1|2|9|10 Extremely likely",
    "1 = Agree|2 = Neutral|3 = Disagree",
    "Stimme überhaupt nicht zu|Stimme eher nicht zu|Teils/teils|Stimme zu|Stimme voll und ganz zu",
    "Trifft gar nicht zu|Trifft eher nicht zu|Trifft eher zu|Trifft völlig zu",
    "sehr unzufrieden|eher unzufrieden|eher zufrieden|sehr zufrieden",
    "Pas du tout d'accord|Plutôt pas d’accord|Ni d'accord ni pas d'accord|Tout à fait d'accord",
    "Très insatisfait(e)|Insatisfait(e)|Satisfait(e)|Très satisfait(e)",
    "Totalmente en desacuerdo|En desacuerdo|Ni de acuerdo ni en desacuerdo|Muy de acuerdo",
    "Nada importante|Poco importante|Bastante importante|Muy importante",
    "Per niente d'accordo|Poco d'accordo|Abbastanza d'accordo|Molto d'accordo",
    "Discordo totalmente|Discordo|Nem concordo nem discordo|Concordo|Concordo totalmente",
    "Helemaal mee oneens|Mee oneens|Neutraal|Mee eens|Helemaal mee eens",
    "Zdecydowanie się nie zgadzam|Raczej się nie zgadzam|Zdecydowanie się zgadzam",
    "Mycket missnöjd|Ganska missnöjd|Ganska nöjd|Mycket nöjd",
    "nie|selten|manchmal|oft|immer",
    "Under 18|18-29|30–44|45 to 60|> 60",
    "Less than $25,000|$25,000 to $49,999|$50,000 to $99,999|$100,000 or more",
    "<500|500-1k|1-5k|5k+",
    "unter 1.000 €|1.000 bis unter 2.000 €|2.000 € und mehr",
    "Moins de 25 ans|25 à 34 ans|35 ans et plus",
    "Less than 6 months|6-12 months|1-2 years|More than 2 years",
    "None|1|2-3|4+",
    "No, not rude at all|Yes, somewhat rude|Yes, very rude",
    "Never|Once a year or less|Once a month or less|A few times per week|Every day",
    "Never|Less often|Monthly|Weekly|Several times a day",
    "Never true|Rarely true|Sometimes true|Often true",
    "1 Strongly disagree|2 Disagree|3 Uncertain|4 Agree",
    "StronglyDisagree|Disagree|Agree|StronglyAgree",
    "1 star|2 stars|10 stars",
    "Too little|About right|Too much",
    "Of little importance|Important|Very important|Essential",
    "Not at all|Several days|More than half the days|Nearly every day",
    "Helt uenig|Uenig|Hverken enig eller uenig|Enig|Helt enig",
    "Kesinlikle katılmıyorum|Katılmıyorum|Kararsızım|Katılıyorum",
    "Совершенно не согласен|Не согласен|Согласен|Полностью согласен",
    "Sangat tidak setuju|Tidak setuju|Netral|Setuju",
    "非常不同意|不同意|一般|同意|非常同意",
    "Never|Less than once a month|Once a month|2-3 times a month|Once a week|Daily",
    "Not at all|2|3|4|Very much",
    "Strongly disagree|2|3|Neutral|5|6|Strongly agree",
    "Not at all likely|1|2|3|4|5|6|7|8|9|Extremely likely",
    "[15,25]|(25,35]|(35,100]",
    "(0.5, 9.5]|(9.5, 20.0]|(20.0, 100.0]",
    "1 to 2/week|3 to 6/week|1/day|+2/day",
    "independent|slightly dependent|moderately dependent|severely dependent",
    "low level of skill|intermediate level of skill|high level of skill",
    "Beginner|Intermediate|Expert",
]
UNORDERED = [
    "North|South|West",
    "1 - North|2 - South|3 - West",
    "Yes|No|Maybe",
    "Tier 1|Tier 2|Market 3",
    "1-0|2-1|0-0",
    "10-30|20-40|25-35",
    "Agree|Disagree|Banana",
    "married|unmarried|widowed",
    "Large|Small|Other",
    "Good|Bad|Easy",
    "Tea|2|3|4|Coffee",
    "Never|2|5|Always",
    "1 North|2 South|3 West",
    "Portland, Maine|Portland, Oregon|Salem, Oregon",
]


@pytest.mark.parametrize("scale", ORDERED)
def test_a_scale_is_put_in_order(scale):
    steps = scale.split("|")
    assert order_of(sorted(steps)) == steps
    assert not any(map(is_no_answer, steps))


@pytest.mark.parametrize(
    "scale",
    [
        "Less than high school degree|High school degree|Some college or Associate degree|"
        "Bachelor degree|Graduate degree",
        "Some high school|High school graduate|Some college, no degree|Associate's degree|"
        "College graduate|Master's degree|PhD",
        "High school or less|Some college|College",
        "none|primary|secondary|tertiary",
    ],
)
def test_education_is_put_in_order(scale):
    stages = scale.split("|")
    assert education_order(sorted(stages)) == stages
    assert education_order([*stages, "Other"]) is None


@pytest.mark.parametrize("levels", UNORDERED)
def test_other_levels_get_no_order(levels):
    assert order_of(levels.split("|")) is None


@pytest.mark.parametrize(
    "level",
    ["Don’t know", "Don't know / No opinion", "Prefer not to say", "Weiß nicht", "NS/NC", "n.v.t."],
)
def test_answers_that_are_none(level):
    assert is_no_answer(level)
