import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer import Summarizer
from tests.samples import EXAMPLE_TEXTS


@given(st.text(max_size=200), st.text('ab A1.,;!?"“”()-—\n\u200b', max_size=200))
def test_sentences_and_facts_are_in_order_and_miss_no_word(model, first, second):
    text = f"{first} word {second}"
    position, covered = 0, ""
    for sentence in model.split(text):
        assert position <= sentence.start
        position = sentence.start
        for fact in sentence.facts:
            assert position <= fact.start < fact.end <= sentence.end
            position = fact.end
        assert position == sentence.end
        covered += text[sentence.start : sentence.end]
    assert re.findall(r"[^\W_]", covered) == re.findall(r"[^\W_]", text)


@pytest.mark.parametrize("casing", [str, str.lower])
def test_it_cuts_between_clauses_and_knows_what_has_no_subject(model, casing):
    text = casing(
        "The council approved the new harbour wall on Monday, but the fishermen have refused to "
        "move their boats. The mayor visited the damaged pier in the afternoon and promised "
        "more money for the repairs."
    )
    first, second = model.split(text)
    assert [text[fact.start : fact.end].lower() for fact in first.facts + second.facts] == [
        "the council approved the new harbour wall on monday",
        "the fishermen have refused to move their boats.",
        "the mayor visited the damaged pier in the afternoon",
        "promised more money for the repairs.",
    ]
    assert not first.facts[1].needs_previous
    assert second.facts[1].needs_previous


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Tesh moved to the U.S. He now runs a bakery there.", 2),
        ("Tesh met the U.S. Army officers in the bakery.", 1),
        ("The prize went to Ada J. Vellacott on Monday.", 1),
    ],
)
def test_it_settles_doubtful_stops(model, text, count):
    assert len(model.split(text)) == count


def test_a_long_transcript_is_divided(model):
    text = " ".join(re.findall(r"[a-z]+", " ".join(EXAMPLE_TEXTS).lower()))
    sizes = [len(text[s.start : s.end].split()) for s in model.split(text)]
    assert sum(sizes) == len(text.split())
    assert max(sizes) <= 60


@pytest.mark.parametrize(
    "lead_in", ["AVERBY, Norland (Reuters) - ", "(AP) — ", "- ", "2) ", "But "]
)
def test_a_lead_in_is_part_of_the_sentence_but_of_no_fact(model, lead_in):
    [sentence] = model.split(f"{lead_in}The mill closed.")
    assert (sentence.start, sentence.facts[0].start) == (0, len(lead_in))


def test_segmentation_is_independent_of_the_thread_count():
    text = "\n\n".join(EXAMPLE_TEXTS)
    first, second = (Summarizer.load("lead", threads=n).splitter.split(text) for n in (1, 2))
    assert first == second
