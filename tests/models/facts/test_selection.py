"""The length rules, on real segmentations with random scores, so that they hold for any model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer.models.facts.extractor import extract_summary
from summarizer.models.facts.layout import SummaryLayout
from summarizer.models.facts.scoring import score_documents
from summarizer.models.facts.selection import select_by_overlap
from summarizer.models.facts.settings import read_settings
from summarizer.options import SummaryOptions
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.training.recipe import load_recipe
from tests.samples import EXAMPLE_TEXTS, EXAMPLES, parse_marked_document

DEFAULT, PAPER = (read_settings(load_recipe(name)["facts"])[1] for name in ("default", "paper"))
PARAGRAPHS = [paragraph for text in EXAMPLE_TEXTS for paragraph in text.strip().split("\n\n")] + [
    "But the mill stayed shut for the rest of that long winter.",
    "Cleaner water",
]
texts = st.lists(st.sampled_from(PARAGRAPHS), min_size=1, max_size=8, unique=True).map("\n\n".join)
capped_options = st.builds(SummaryOptions, facts=st.integers(1, 12)) | st.builds(
    SummaryOptions, words=st.integers(1, 150)
)


def create_random_scores(model, document, seed):
    rng = np.random.default_rng(seed)
    [scores] = score_documents([document], model.extractor.tokenizer, model.extractor.engine)
    return replace(
        scores,
        fact_probabilities=rng.random(scores.fact_probabilities.shape),
        word_probabilities=rng.random(scores.word_probabilities.shape) ** 4,
    )


@given(texts, capped_options | st.just(SummaryOptions()), st.integers(0, 1000))
def test_selection_is_closed_and_exceeds_a_limit_only_with_one_passage(model, text, options, seed):
    document = model.splitter.split(text)
    graph, scores = SegmentGraph(document), create_random_scores(model, document, seed)
    limit = options.compute_limit(document)
    selected = set(select_by_overlap(SummaryLayout(graph, limit), scores, DEFAULT))
    passages = [graph.compute_passage(index) for index in selected]
    assert selected
    assert all(passage <= selected for passage in passages)
    summary = extract_summary(document, scores, DEFAULT, options)
    assert limit.allows_text(summary.text, len(summary.units)) or selected in passages


@given(texts, capped_options)
def test_flag_marks_exactly_the_summaries_over_their_limit(model, text, options):
    summary = model.summarize(text, **options.to_keywords())
    fits = len(summary.units) <= (options.facts or 999) and len(summary.text.split()) <= (
        options.words or 999
    )
    assert summary.flags == ([] if fits else ["over_budget"])


@pytest.mark.parametrize("word_limit", [60, 100, 150])
@pytest.mark.parametrize("text", EXAMPLE_TEXTS, ids=range(len(EXAMPLE_TEXTS)))
def test_word_limit_is_filled(model, text, word_limit):
    word_count = len(model.summarize(text, words=word_limit).text.split())
    assert word_limit - 15 <= word_count <= word_limit


@pytest.mark.parametrize("limit", [{"words": 5}, {"words": 20}, {"facts": 1}])
def test_tight_limit_keeps_the_main_event(model, limit):
    summary = model.summarize((EXAMPLES / "ferry.txt").read_text(), **limit)
    assert summary.text.startswith("The island of Orrin will get an electric ferry")
    assert ("\n" not in summary.text, summary.flags) == (True, ["over_budget"])


@pytest.mark.parametrize("settings", [DEFAULT, PAPER], ids=["default", "paper"])
def test_whole_sentences_drops_no_clause(model, settings):
    document = model.splitter.split("\n\n".join(EXAMPLE_TEXTS))
    scores = create_random_scores(model, document, 0)

    def count_incomplete_sentences(**options):
        units = extract_summary(document, scores, settings, SummaryOptions(**options)).units
        spans = [unit.spans[0] for unit in units]
        sentence_indices = {
            document.sentence_indices[document.find_fact_index(s.start)] for s in spans
        }
        return sum(
            not any(span.start <= fact.start and fact.end <= span.end for span in spans)
            for index in sentence_indices
            for fact in document.sentences[index].facts
        )

    assert count_incomplete_sentences(words=300) > 0
    assert count_incomplete_sentences(words=300, whole_sentences=True) == 0


def test_huge_limit_selects_everything_once(model):
    text = f"Cleaner water\n\n{EXAMPLE_TEXTS[1]}\n\n{EXAMPLE_TEXTS[1]}"
    summary = model.summarize(text, words=10_000)
    assert summary.text.startswith("Cleaner water.")
    assert [summary.text.count(word) for word in ("halved", "clerks", "nationally")] == [1, 1, 1]
    assert len(summary.text.split()) > 0.95 * len(EXAMPLE_TEXTS[1].split())


@pytest.mark.parametrize(
    ("limit", "expected"),
    [({}, [0, 2, 3, 4]), ({"facts": 2}, [0, 2]), ({"words": 7}, [0, 3]), ({"words": 1}, [3])],
)
def test_paper_rule_selects_top_four_with_trigram_blocking(model, limit, expected):
    document = parse_marked_document(
        "The old mill closed down\nThe old mill burned\nRain fell all day\nSwans nested\n"
        "Bakers lost work\nBuses ran late"
    )
    scores = create_random_scores(model, document, 0)
    scores = replace(scores, fact_probabilities=np.linspace(0.9, 0.1, 6))
    units = extract_summary(document, scores, PAPER, SummaryOptions(**limit)).units
    assert [document.find_fact_index(unit.spans[0].start) for unit in units] == expected
