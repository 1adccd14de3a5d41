"""One summary of several documents."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from summarizer import InputError, Summarizer
from tests.group_samples import COMPANY_REPORTS, FIRE_REPORTS, join_sentences

TEXTS = [*FIRE_REPORTS, *COMPANY_REPORTS, join_sentences("de")]
OPTIONS = [{}, {"words": 30}, {"words": 90}, {"facts": 3}, {"ratio": 0.4}, {"query": "Who paid?"}]


def list_sources(summary, texts):
    """Return each unit's document and offsets, and check that they give the unit's text."""
    sources = []
    for unit in summary.units:
        [span] = unit.spans
        assert texts[span.document_index][span.start : span.end] == unit.text
        sources.append((texts[span.document_index], span.start, span.end, unit.score))
    return sources


@settings(max_examples=20)
@given(
    st.lists(st.sampled_from(TEXTS), min_size=2, max_size=4), st.sampled_from(OPTIONS), st.data()
)
def test_order_and_duplicates_change_nothing(model, texts, options, data):
    shuffled = data.draw(st.permutations([*texts, texts[0]]))
    expected = model.summarize_group(texts, **options)
    actual = model.summarize_group(shuffled, **options)
    assert (actual.text, actual.flags) == (expected.text, expected.flags)
    assert list_sources(actual, shuffled) == list_sources(expected, texts)
    assert len(actual.text.split()) <= options.get("words", 1000)


@pytest.mark.parametrize("options", [{}, {"words": 60}, {"words": 500}])
def test_paraphrases_are_printed_once(model, options):
    text = model.summarize_group(FIRE_REPORTS, **options).text
    assert text.count("Tuesday") == 1
    assert text.count("240") <= 1 and text.count("firefighters") <= 1


def test_large_limit_covers_what_each_document_adds(model):
    text = model.summarize_group(FIRE_REPORTS, words=500).text
    assert "faulty dryer" in text and "$30 million" in text


@pytest.mark.parametrize("words", range(20, 140, 15))
def test_each_document_is_introduced_before_its_anaphors(model, words):
    summary = model.summarize_group(COMPANY_REPORTS, words=words)
    indices = [unit.spans[0].document_index for unit in summary.units]
    assert indices == sorted(indices, key=indices.index)
    for document_index in list(dict.fromkeys(indices))[1:]:
        opening = summary.units[indices.index(document_index)].text.lower()
        assert not opening.startswith(("she ", "it ", "they "))
        assert not any(noun in opening for noun in ("the firm", "the company", "the airline"))


@pytest.mark.parametrize("opening", ["The firm will close its plant.", "He will close a plant."])
def test_document_that_opens_with_an_anaphor_follows_no_other(model, opening):
    summary = model.summarize_group([COMPANY_REPORTS[0], opening], words=200)
    assert "Veltrix" in summary.text
    assert "close" not in summary.text.partition("\n")[2]


def test_similar_statements_about_different_subjects_are_both_printed(model):
    texts = [f"{name} won the regional chess title on Monday." for name in ("Ann Tesh", "Bo Lind")]
    assert sorted(model.summarize_group(texts, words=50).text.split("\n")) == texts


def test_two_leads_do_not_share_a_definite_subject(model):
    texts = ["The firm will close its plant.", "The firm hired sixty engineers last week."]
    assert model.summarize_group(texts, words=50).text in texts


def test_full_name_is_not_taken_from_another_document(model):
    texts = [COMPANY_REPORTS[0], "Police arrested Lindqvist for fraud in Oslo on Friday."]
    assert texts[1] in model.summarize_group(texts, words=200).text


def test_query_selects_from_the_document_that_answers_it(model):
    summary = model.summarize_group(FIRE_REPORTS, query="What do investigators believe?", words=25)
    assert "faulty dryer" in summary.text


def test_offsets_count_in_each_markdown_source(model):
    texts = [f"# Report\n\n```\ncode()\n```\n\n{text}" for text in COMPANY_REPORTS]
    summary = model.summarize_group(texts, words=200, markup="markdown")
    assert len({source[0] for source in list_sources(summary, texts)}) == len(texts)
    assert "code()" not in summary.text and "#" not in summary.text


def test_flags(model):
    assert model.summarize_group(FIRE_REPORTS, words=2).flags == ["over_budget"]
    assert model.summarize_group(TEXTS[-2:]).flags == ["not_english"]


@pytest.mark.parametrize(
    "texts, options, expected",
    [
        ([], {}, "texts is empty"),
        ("One string.", {}, "call summarize"),
        (["The mill closed.", None], {}, "Document 1: .* not NoneType"),
        (FIRE_REPORTS, {"scores": True}, "not available for a group"),
    ],
)
def test_invalid_arguments_are_refused(model, texts, options, expected):
    with pytest.raises(InputError, match=expected):
        model.summarize_group(texts, **options)


def test_lead_refuses_a_group():
    with pytest.raises(InputError, match="use model='facts'"):
        Summarizer.load("lead").summarize_group(FIRE_REPORTS)
