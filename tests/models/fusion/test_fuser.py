from dataclasses import asdict
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from summarizer.models.fusion.fuser import Fuser
from summarizer.models.fusion.grouping import Group
from summarizer.summary import LengthLimit
from summarizer.text.constraints.dependencies import SegmentGraph
from tests.samples import EXAMPLE_TEXTS, assert_fused_traceably, parse_marked_document

LIMITS = [{}, {"facts": 1}, {"facts": 2}, {"facts": 4}, {"words": 1}, {"words": 25}, {"words": 70}]
SENTENCES = [
    "Ada Vellacott has not sold the mill in Averby.",
    "Bruno Tesh bought 12 boats in May.",
    "Ten boats were painted green at Cawdle.",
]
TEXT_FRAGMENTS = (
    'Ada Tesh|Tesh|He|the mill|was sold|said|denied that|not|if|, 40,|in Averby|and|,|.|. The|"|(|)'
    "|’s|-2.5%|£1,200|\n\n|</s>|é|漢字|\u200b|…|—|U.S.|ﬁ|½|İ|😀|:|?"
).split("|")


def assert_units_match(text, summary):
    assert_fused_traceably(text, summary.text, list(map(asdict, summary.units)))


def fuse_generated_lines(lines, groups, guard=True):
    """Summarize SENTENCES with an unconstrained rewriter that returns `lines`."""
    fuser = Fuser(None, lambda requests: lines, unconstrained=True, guard=guard)
    graph = SegmentGraph(parse_marked_document("\n".join(SENTENCES)))
    return fuser.fuse_groups([(graph, (Group(group, 1.0) for group in groups))], LengthLimit())[0]


def fuse_uncompressed(document, groups, **limit):
    fuser = Fuser(None, lambda requests: [request.variants[0] for request in requests])
    return fuser.fuse_groups([(SegmentGraph(document), groups)], LengthLimit(**limit))[0]


def test_generated_line_has_the_spans_of_its_sources():
    line = "Bruno Tesh bought 12 boats in May, and ten were painted green at Cawdle."
    summary = fuse_generated_lines([line.lower()], [[1, 2, 0]])
    assert summary.text.lower() == line.lower()
    text = " ".join(SENTENCES)
    assert [text[span.start : span.end] for span in summary.units[0].spans] == SENTENCES[1:]


def test_guard_substitutes_the_source_and_counts_causes():
    lines, groups = ["ada vellacott has sold the mill.", None], [[0], [1]]
    summary = fuse_generated_lines(lines, groups)
    assert summary.text.split("\n") == SENTENCES[:2]
    assert summary.guard == {"sentences": 2, "replaced": 2, "lost_negation": 1, "unfinished": 1}
    unguarded = fuse_generated_lines(lines, groups, guard=False)
    assert unguarded.text.startswith("Ada Vellacott has sold the mill.")


def test_repeated_line_is_dropped():
    lines = ["bruno tesh bought 12 boats.", "bruno tesh bought 12 boats at cawdle."]
    summary = fuse_generated_lines(lines, [[1], [2, 1]], guard=False)
    assert summary.text == "Bruno Tesh bought 12 boats."


def test_tight_limit_keeps_the_main_event():
    document = parse_marked_document("\n".join([*SENTENCES, "Rain fell."]))
    groups = (Group([index], 1.0, before_stop=index < 2) for index in range(4))
    assert fuse_uncompressed(document, groups, words=3).text == SENTENCES[0]


def test_repetitive_text_is_not_searched_to_its_end():
    document = parse_marked_document("\n".join([SENTENCES[1]] * 200))
    indices = count()
    groups = (Group([next(indices)], 1.0) for _ in document.sentences)
    assert fuse_uncompressed(document, groups, words=60).text == SENTENCES[1]
    assert next(indices) < 40


def test_pronoun_is_printed_with_its_context(fusion):
    sentences = ["Ada Vellacott said the old mill was unsafe.", "It was closed on Monday."]
    summary = fuse_uncompressed(fusion.splitter.split(sentences), iter([Group([1], 1.0)]))
    assert summary.text.split("\n") == sentences


def test_context_counts_towards_the_predicted_length(fusion):
    sentences = ["Ada said the old mill was unsafe.", "It was closed on Monday.", SENTENCES[1]]
    groups = iter([Group([1], 1.0), Group([2], 1.0)])
    summary = fuse_uncompressed(fusion.splitter.split(sentences), groups)
    assert summary.text.split("\n") == sentences[:2]


@pytest.mark.parametrize("text", EXAMPLE_TEXTS, ids=range(len(EXAMPLE_TEXTS)))
def test_limits_are_respected_and_filled(fusion, text):
    for line_count in (1, 2, 5):
        assert len(fusion.summarize(text, facts=line_count).units) == line_count
    for words in (40, 100):
        summary = fusion.summarize(text, words=words)
        assert_units_match(text, summary)
        assert words - 20 <= len(summary.text.split()) <= words


@settings(max_examples=40)
@given(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=60), st.sampled_from(LIMITS))
def test_any_text_gives_traceable_lines(fusion, fragments, limit):
    text = f"Bruno Tesh won {' '.join(fragments)}"
    assert_units_match(text, fusion.summarize(text, **limit))


def test_out_of_vocabulary_words_are_kept(fusion):
    text = "Åsa Đurić, who is a baker, sold the 漢字 sign in Łódź for ₹900."
    assert fusion.summarize(text).text in (text, text.replace(", who is a baker,", ""))
