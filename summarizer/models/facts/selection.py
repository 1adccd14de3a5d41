"""Selecting the content of a summary: by expected overlap, or by the paper's rule."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from summarizer.labels.rouge import tokenize_terms
from summarizer.models.facts.filling import fill_limit
from summarizer.models.facts.greedy import GreedySelection
from summarizer.models.facts.layout import SummaryLayout
from summarizer.models.facts.overlap import ExpectedOverlap
from summarizer.models.facts.scoring import Scores
from summarizer.models.facts.settings import SelectionSettings
from summarizer.models.relevance import compute_relevance
from summarizer.options import SummaryOptions
from summarizer.summary import LengthLimit
from summarizer.text.constraints.dependencies import Passage, SegmentGraph
from summarizer.text.document import Document

# Greedy selection takes short passages first, and they crowd out a long one that says it all.
_SEED_COUNT = 3
# A summary of this length has room for all of them, so one seed is enough.
_SINGLE_SEED_LENGTH = 500
_SINGLE_SEED_CANDIDATES = 100
# A passage states a main point if it has this share of the best single sentence's value.
_MAIN_POINT_SHARE = 0.6
# A summary that must exceed its limit is the shortest passage with this share.
_OVER_BUDGET_SHARE = 0.8
# The gain of answering the query. A salient sentence gains about 10, so it outranks only those
# with less than a 1% probability of holding the answer.
_ANSWER_GAIN = 1000


def select_by_overlap(
    layout: SummaryLayout, scores: Scores, settings: SelectionSettings, query: str | None = None
) -> list[int]:
    """Select greedily from each of the best passages, and keep the highest expected F1.

    Under the limit of `layout`, selection continues until nothing fits. Redundant passages, and
    then headings and captions, are added only when the text has nothing else. If no main point
    fits, the result is a short one that exceeds the limit. Relevance to `query` adds to the gains.

    Returns:
        Sorted indices of the segments of `layout.graph`.
    """
    graph, limit = layout.graph, layout.limit
    read_sentences = graph.document.sentence_indices[len(scores.fact_probabilities) - 1]
    segment_count = graph.get_segment_indices(read_sentences).stop
    selectable, fragments = _collect_passages(layout, segment_count)
    # A heading gains nothing, and makes no sentence below it redundant.
    segments = [
        replace(segment, tokens=range(0)) if index in layout.headings else segment
        for index, segment in enumerate(graph.segments[:segment_count])
    ]
    overlap = ExpectedOverlap(scores, segments, settings)
    candidates = selectable or fragments
    answer_gains = _compute_answer_gains(graph, query, candidates) if query else {}
    overlap.add_gains(answer_gains)
    empty = GreedySelection(layout, overlap, settings.tail_words)
    values = {passage: empty.compute_initial_value(passage) for passage in candidates}
    sentence_values = [
        value
        for passage, value in values.items()
        if len({segments[i].sentence_index for i in passage if i not in layout.headings}) == 1
    ]
    best_value = max(sentence_values or values.values())
    if answer_gains:
        # The main point is now the likeliest answer, however much context it needs.
        values = {p: _find_best_answer_gain(graph, p, answer_gains) for p in candidates}
        best_value = max(values.values())
    main_points = [
        passage
        for passage, value in values.items()
        if value >= _MAIN_POINT_SHARE * best_value and empty.is_within_limit(passage)
    ]
    if not main_points:
        best = (p for p, value in values.items() if value >= _OVER_BUDGET_SHARE * best_value)
        return sorted(min(best, key=layout.measure_size))

    main_points.sort(key=values.__getitem__, reverse=True)
    seeds = [*main_points[:_SEED_COUNT], max(main_points, key=empty.compute_initial_density)]
    if (limit.max_length or 0) >= _SINGLE_SEED_LENGTH and len(
        candidates
    ) >= _SINGLE_SEED_CANDIDATES:
        del seeds[1:]
    selections = [empty.copy_with_passages([seed]) for seed in dict.fromkeys(seeds)]
    for selection in selections:
        selection.select_greedily(candidates, allow_redundant=False)
    selection = max(selections, key=lambda s: s.gain if answer_gains else s.value)
    if limit.is_capped and not limit.is_default:
        selection = _complete_selection(selection, main_points, candidates, fragments, limit)
    return sorted(selection.selected)


def _collect_passages(
    layout: SummaryLayout, segment_count: int
) -> tuple[list[Passage], list[Passage]]:
    """The selectable passages within the first `segment_count` segments, and the others."""
    graph = layout.graph
    selectable: dict[Passage, None] = {}
    fragments: dict[Passage, None] = {}
    for index in range(segment_count):
        passage = graph.compute_passage(index)
        is_selectable = graph.is_selectable(index, passage) and max(passage) < segment_count
        if not is_selectable:
            passage = frozenset(member for member in passage if member < segment_count)
        passage = layout.add_headings(passage)
        is_heading = all(member in layout.headings for member in passage)
        (selectable if is_selectable and not is_heading else fragments)[passage] = None
    return list(selectable), list(fragments)


def _compute_answer_gains(
    graph: SegmentGraph, query: str, candidates: list[Passage]
) -> dict[int, float]:
    """The gain of each segment of `candidates` that is relevant to `query`.

    A sentence's gain is divided among its segments by length, since any may hold the answer.
    """
    sentence_indices = np.array([segment.sentence_index for segment in graph.segments])
    lengths = np.array([max(len(segment.tokens), 1) for segment in graph.segments])
    shares = lengths / np.bincount(sentence_indices, lengths)[sentence_indices]
    gains = (_ANSWER_GAIN * compute_relevance(graph, query)[sentence_indices] * shares).tolist()
    return {index: gains[index] for passage in candidates for index in passage if gains[index]}


def _find_best_answer_gain(graph: SegmentGraph, passage: Passage, gains: dict[int, float]) -> float:
    """The highest total of `gains` that `passage` has in one sentence."""
    totals: dict[int, float] = defaultdict(float)
    for index in passage:
        totals[graph.segments[index].sentence_index] += gains.get(index, 0)
    return max(totals.values())


def _complete_selection(
    selection: GreedySelection,
    main_points: list[Passage],
    candidates: list[Passage],
    fragments: list[Passage],
    limit: LengthLimit,
) -> GreedySelection:
    """Correct the estimated size of `selection`, and use the rest of `limit`."""
    selection.measure_size()
    selection.select_greedily(candidates, allow_redundant=False)
    if all_fit := selection.select_greedily(candidates):
        selection.select_greedily(fragments)
    # The tokens of a summary can exceed the sum of the tokens of its lines.
    while len(selection.steps) > 1 and not limit.allows_size(*selection.measure_size()):
        selection = selection.copy_with_passages(selection.steps[:-1])
    if all_fit or limit.is_filled(*selection.measure_size()):
        return selection
    return fill_limit(selection, main_points, candidates, limit)


def select_top_facts(
    document: Document, scores: Scores, settings: SelectionSettings, options: SummaryOptions
) -> list[tuple[int, int]]:
    """The paper's rule: the most probable facts, with trigram blocking.

    Returns:
        Their sorted character spans. With `options.whole_sentences`, those of their sentences.
    """
    limit = options.compute_limit(document)
    limit = limit if limit.is_capped else LengthLimit(facts=settings.top_facts)
    priorities = scores.fact_probabilities.astype(np.float64)
    if options.query is not None:
        relevance = compute_relevance(SegmentGraph(document), options.query)
        sentence_indices = document.sentence_indices[: len(priorities)]
        priorities = priorities + _ANSWER_GAIN * relevance[sentence_indices]
    spans = []
    for index in (-priorities).argsort(kind="stable").tolist():
        sentence = document.sentences[document.sentence_indices[index]]
        facts = sentence.facts if options.whole_sentences else [document.facts[index]]
        spans.append((facts[0].start, facts[-1].end))
    texts = {span: " ".join(document.text[slice(*span)].split()) for span in spans}
    selected: list[tuple[int, int]] = []
    selected_trigrams: set[tuple[str, ...]] = set()
    length = 0
    for span, text in texts.items():
        terms, new_length = tokenize_terms(text), length + limit.measure_length(f"{text}\n")
        trigrams = set(zip(terms, terms[1:], terms[2:], strict=False))
        if limit.allows_size(new_length, len(selected) + 1) and trigrams.isdisjoint(
            selected_trigrams
        ):
            selected.append(span)
            selected_trigrams |= trigrams
            length = new_length
    return sorted(selected) or [min(sorted(texts), key=lambda span: len(texts[span].split()))]
