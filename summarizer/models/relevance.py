"""The relevance of each sentence to a query: BM25, with context and the expected answer type."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from summarizer.labels.stemming import stem_word
from summarizer.text import word_classes
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.document import Document
from summarizer.text.tags import Entity
from summarizer.text.tokens import Tokens

_STOP_WORDS = (
    word_classes.FUNCTION_WORDS
    | word_classes.AUXILIARIES
    | word_classes.THIRD_PERSON_PRONOUNS
    | word_classes.RELATIVE_PRONOUNS
    | word_classes.parse_word_set("what when why how many much or this these those there")
    | word_classes.parse_word_set("kind type sort name term year")  # As in "what kind of".
)
_ANSWER_TYPES = {
    re.compile(r"\bwhen\b|\b(?:what|which) (?:year|date|day|month|decade|century)\b"): (
        Entity.TIME,
    ),
    re.compile(r"\bhow (?:many|much|long|old|far|often)\b|\bwhat percent"): (
        Entity.QUANTITY,
        Entity.TIME,
    ),
    re.compile(r"^(?:\w+ )?who(?:m|se)?\b|\bwhom?\W*$"): (Entity.PERSON, Entity.ORGANIZATION),
    re.compile(r"^(?:\w+ )?where\b|\bwhere\W*$"): (Entity.LOCATION,),
}
_K1 = 0.5
_B = 0.3
_PREFIX_LENGTH = 5
_PREFIX_WEIGHT = 0.5
_BIGRAM_WEIGHT = 0.25
_PARAGRAPH_WEIGHT = 0.3
# The share of a term's score that a sentence without it gets from a neighbour, by offset.
_CONTEXT_WEIGHTS = {-2: 0.25, -1: 0.4, 1: 0.25}
_ANSWER_TYPE_SCORE = 2.0
_TEMPERATURE = 1.3


def compute_relevance(graph: SegmentGraph, query: str) -> NDArray[np.float64]:
    """Estimate, for each sentence of `graph`, the probability that it answers `query`.

    Returns:
        Values that sum to at most 1. They are all 0 if no word of `query` is in the document.
    """
    query_words = [word.lower() for word in Tokens.from_text(query).words]
    stems = {word: stem_word(word) for word in {*graph.text.words, *query_words} if word.isalnum()}
    content_stems = {word: stem for word, stem in stems.items() if word not in _STOP_WORDS}
    query_terms = [content_stems[word] for word in query_words if word in content_stems]
    sentences = [
        [content_stems[word] for word in words if word in content_stems]
        for words in _collect_sentence_words(graph)
    ]
    # Prefixes match the derivations that stemming misses, such as "Europe" and "European".
    prefixes = [[term[:_PREFIX_LENGTH] for term in terms] for terms in (query_terms, *sentences)]
    bigrams = [list(pairwise(terms)) for terms in (query_terms, *sentences)]
    scores = (
        (1 - _PREFIX_WEIGHT) * _compute_bm25(query_terms, sentences, _CONTEXT_WEIGHTS)
        + _PREFIX_WEIGHT * _compute_bm25(prefixes[0], prefixes[1:], _CONTEXT_WEIGHTS)
        + _BIGRAM_WEIGHT * _compute_bm25(bigrams[0], bigrams[1:], _CONTEXT_WEIGHTS)
        + _PARAGRAPH_WEIGHT * _score_paragraphs(graph.document, query_terms, sentences)
    )
    has_answer_type = _match_answer_type(graph, query.lower().strip(), set(query_words))
    scores += _ANSWER_TYPE_SCORE * (has_answer_type & (scores > 0))
    # A softmax, less the mass that a sentence would have with no match at all.
    weights = np.exp((scores - scores.max()) / _TEMPERATURE)
    return (weights - np.exp(-scores.max() / _TEMPERATURE)).clip(0) / weights.sum()


def _collect_sentence_words(graph: SegmentGraph) -> list[list[str]]:
    """The words of each sentence, with its speaker and the names that its pronouns denote."""
    text = graph.text
    offsets = [(sentence.start, sentence.end) for sentence in graph.document.sentences]
    bounds = graph.document.tokens.starts.searchsorted(offsets).tolist()
    sentences = [text.words[start:stop] for start, stop in bounds]
    for index, references in graph.references.items():
        words = sentences[graph.segments[index].sentence_index]
        for reference in references:
            words += [word for word in text.get_words(reference.person.tokens) if word not in words]
    return sentences


def _score_paragraphs(
    document: Document, query: list[str], sentences: list[list[str]]
) -> NDArray[np.float64]:
    """The BM25 score of the paragraph of each sentence. `sentences` has the terms of each."""
    gaps = (document.text[left.end : right.start] for left, right in pairwise(document.sentences))
    indices = list(accumulate(("\n" in gap for gap in gaps), initial=0))
    paragraphs: list[list[str]] = [[] for _ in range(indices[-1] + 1)]
    for index, terms in zip(indices, sentences, strict=True):
        paragraphs[index] += terms
    return _compute_bm25(query, paragraphs, {})[indices]


def _compute_bm25(
    query: Sequence[Hashable],
    sentences: Sequence[Sequence[Hashable]],
    context_weights: Mapping[int, float],
) -> NDArray[np.float64]:
    """Score `sentences`. One that lacks a term of `query` inherits it, by `context_weights`."""
    occurrences: dict[Hashable, list[int]] = defaultdict(list)
    query_terms = set(query)
    for index, terms in enumerate(sentences):
        for term in filter(query_terms.__contains__, terms):
            occurrences[term].append(index)
    lengths = np.array([len(terms) for terms in sentences])
    saturation = _K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1))
    scores = np.zeros(len(sentences))
    margin = max(map(abs, context_weights), default=0)
    for indices in occurrences.values():
        counts = np.bincount(indices, minlength=len(sentences))
        frequency = np.count_nonzero(counts)
        idf = np.log1p((len(sentences) - frequency + 0.5) / (frequency + 0.5))
        matches = counts * (_K1 + 1) / (counts + saturation)
        is_present = np.concatenate([np.zeros(margin), counts > 0, np.zeros(margin)])
        for offset, weight in context_weights.items():
            matches = np.maximum(matches, weight * is_present[margin + offset :][: len(counts)])
        scores += idf * matches
    return scores


def _match_answer_type(
    graph: SegmentGraph, query: str, query_words: Collection[str]
) -> NDArray[np.bool_]:
    """Whether each sentence has an entity of the type that `query` asks for and does not name."""
    text = graph.text
    matches = np.zeros(len(text.sentences), bool)
    types = next((types for cue, types in _ANSWER_TYPES.items() if cue.search(query)), ())
    entities = np.frombuffer(text.tags.entity, np.uint8)
    for token in np.flatnonzero(np.isin(entities, types)).tolist():
        index = text.find_sentence_index(token)
        if index is not None and text.words[token] not in query_words:
            matches[index] = True
    return matches
