from dataclasses import asdict
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer import InputError, Summarizer
from tests.samples import EXAMPLE_TEXTS, assert_traceable

LIMITS = [{}, *({"facts": n} for n in range(1, 9)), *({"words": n} for n in range(1, 120, 3))]


def serialize_units(summary):
    return list(map(asdict, summary.units))


@given(st.text(max_size=300), st.sampled_from(LIMITS))
def test_any_text_with_a_word_has_a_traceable_summary(model, noise, limit):
    text = f"{noise}mill{noise}"
    summary = model.summarize(text, **limit)
    assert summary.text.strip()
    assert_traceable(text, serialize_units(summary))


@pytest.mark.parametrize(
    "line",
    ["Item {} of the minutes was noted without comment.", "The weather stayed mild all day."],
)
def test_fact_after_token_2000_can_be_selected(model, line):
    filler = " ".join(map(line.format, range(400)))
    assert len(filler.split()) > 2000
    summary = model.summarize(f"{filler}\n\n{EXAMPLE_TEXTS[0]}")
    assert summary.units[-1].spans[0].start > len(filler)


def test_sentence_list_preserves_boundaries(model):
    sentences = ["the mill closed", "twelve bakers lost their jobs", "Dr. Tesh. Or not"]
    text = "\n".join(sentences)
    assert [text[s.start : s.end] for s in model.split(sentences)] == sentences
    assert_traceable(text, serialize_units(model.summarize(sentences)))


def test_summarize_many_is_lazy_ordered_and_matches_summarize(model):
    endless = (EXAMPLE_TEXTS[index % 3] for index in count())
    assert list(islice(model.summarize_many(endless), 4)) == [
        model.summarize(text) for text in [*EXAMPLE_TEXTS, EXAMPLE_TEXTS[0]]
    ]


def test_summarize_many_raises_at_the_invalid_text(model):
    summaries = model.summarize_many([EXAMPLE_TEXTS[0], ""])
    assert next(summaries).units
    with pytest.raises(InputError, match="nothing to summarize"):
        next(summaries)


@pytest.mark.parametrize("limit", [{"words": 0}, {"facts": 1.5}, {"facts": 1, "words": 9}])
def test_invalid_length_limit_is_refused(model, limit):
    with pytest.raises(InputError, match=r"facts|words"):
        model.summarize("The mill closed.", **limit)


def test_lead_returns_the_first_three_sentences():
    lead, text = Summarizer.load("lead"), "One fell. Two\nran. Three hid. Four slept."
    assert lead.summarize(text).text == "One fell.\nTwo ran.\nThree hid."
    assert lead.summarize(text, words=5).text == "One fell.\nTwo ran."
    assert lead.summarize(text, words=1).text == "One fell."
