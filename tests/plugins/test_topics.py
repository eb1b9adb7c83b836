import re

import pytest

from reviewmill.contract import Analyzer, Finding, Review
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import assemble
from reviewmill.plugins.aspect_names import aspect_name
from reviewmill.plugins.topics import Topics, TopicSettings
from reviewmill.plugins.topics.matching import TopicMatcher
from reviewmill.settings import load_settings

RESTAURANT = {"staff": ["waiter", "manager"], "food": ["pizza", "pasta", "salad"]}


class ListedTerms(Analyzer):
    """Stands in for `ate`: the text is a list of terms."""

    name = "ate"
    version = "1"

    def analyze(self, batch):
        for review in batch.reviews:
            yield [
                Finding(aspect_name(term[0]), span=term.span()) for term in re.finditer("[^,]+", review.text)
            ]


def pipeline(**topic_settings):
    return assemble([], load_settings(analyzers={"topics": topic_settings}), [ListedTerms(), Topics()])


def topics_of(text, **topic_settings):
    [results] = pipeline(**topic_settings).run([Review(text)])
    assert results["topics"].status == "scored"
    return {text[slice(*finding.span)]: finding.label for finding in results["topics"].findings}


def test_unlisted_terms_join_by_meaning_and_unrelated_terms_get_no_topic():
    found = topics_of("Waitresses,receptionist,burger,parking,battery,zzxqy,👍", examples=RESTAURANT)

    assert found == {"Waitresses": "staff", "receptionist": "staff", "burger": "food"}


def test_the_default_topics_cover_everyday_terms():
    expected = {
        "waitress": "staff",
        "steak": "food",
        "food quality": "food",
        "pricing": "price",
        "swimming pool": "facilities",
        "internet connection": "connectivity",
        "Batteries": "battery",
        "charged": "billing",
    }

    assert topics_of(",".join(expected)) == expected


def test_a_listed_term_keeps_its_topic_whatever_it_means():
    examples = {"staff": ["waiter"], "complaints": ["Waitresses", "staff"]}

    assert topics_of("waitress,staff", examples=examples) == {"waitress": "complaints", "staff": "complaints"}


def test_a_word_of_the_users_own_gathers_the_terms_that_hold_it():
    found = topics_of("zorblax dock,quuxly dock", examples={"zorblax": []})

    assert found == {"zorblax dock": "zorblax"}


def test_a_threshold_of_one_leaves_only_the_listed_terms():
    assert topics_of("waiters,waitress", examples=RESTAURANT, threshold=1) == {"waiters": "staff"}


def test_editing_topics_makes_only_the_topics_stale():
    before, after = pipeline().versions, pipeline(examples=RESTAURANT).versions

    assert [name for name in before if before[name] != after[name]] == ["topics"]


def test_a_term_listed_under_two_topics_is_refused():
    with pytest.raises(ReviewmillError, match="'Waiters' is listed under both staff and food"):
        pipeline(examples={"staff": ["waiter"], "food": ["Waiters"]})


@pytest.mark.parametrize(
    ("language", "aspects"),
    [
        ("de", {"kellnerin": "staff", "akkulaufzeit": "battery", "lieferzeit": "delivery", "zzxqy": None}),
        ("es", {"camarero": "staff", "precio": "price", "duración de la batería": "battery"}),
        ("fr", {"petit déjeuner": "food", "chambre": "room", "wifi": "connectivity"}),
        ("ru", {"доставка": "delivery", "пицца": "food"}),
        ("ja", {"配送料金": "delivery", "バッテリー": "battery", "スタッフの対応": "staff"}),
    ],
)
def test_english_topics_take_the_aspects_of_other_languages(language, aspects):
    matcher = TopicMatcher(TopicSettings().examples, 0.4, language)
    assert {each: (match := matcher.match(each)) and match.topic for each in aspects} == aspects


@pytest.mark.parametrize(
    ("language", "aspect", "topic"),
    [("en", "waitress", "personal"), ("en", "breakfast", "comida"), ("de", "kellner", "personal")],
)
def test_topics_may_be_written_in_another_language(language, aspect, topic):
    examples = {"personal": ["camareros", "atención"], "comida": ["desayuno", "postres", "pan"]}
    assert TopicMatcher(examples, 0.4, language).match(aspect).topic == topic
