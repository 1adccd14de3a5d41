"""One summary of several documents: each is scored by itself, and selection is joint."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from summarizer.errors import InputError
from summarizer.models.facts.extractor import FactExtractor, extract_summary
from summarizer.models.facts.group_graph import GroupGraph, has_anaphoric_lead
from summarizer.models.facts.scoring import Scores, score_documents
from summarizer.models.facts.words import Occurrences, WordFeatures
from summarizer.options import SummaryOptions
from summarizer.summary import GroupSpan, Summary, Unit
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.document import Document
from summarizer.text.group import DocumentGroup

UNSUPPORTED_MODEL_MESSAGE = (
    "This model summarizes one text at a time. For a group, use model='facts', or a facts bundle "
    "that has rule='expected_overlap' and whole_document=true."
)
SCORES_MESSAGE = "scores=True is not available for a group. Score each text by itself."


def extract_group_summary(
    extractor: object, documents: Sequence[Document], options: SummaryOptions
) -> tuple[Summary, Document]:
    """Summarize `documents` together. Of several that have the same text, only one is read.

    Only a `FactExtractor` can be the `extractor` of a group. Any other raises `InputError`.

    Returns:
        The summary, whose spans index `documents`; and the concatenation that it was selected
        from, which a relative length limit refers to.
    """
    if not isinstance(extractor, FactExtractor) or extractor.selection.rule == "top_facts":
        raise InputError(UNSUPPORTED_MODEL_MESSAGE)
    if options.scores:
        raise InputError(SCORES_MESSAGE)
    if not documents:
        raise InputError("There is nothing to summarize: texts is empty.")
    indices_by_text: dict[str, int] = {}
    for index in sorted(range(len(documents)), key=lambda i: _get_sort_key(documents[i])):
        indices_by_text.setdefault(" ".join(documents[index].text.split()), index)
    input_indices = list(indices_by_text.values())
    members = [documents[index] for index in input_indices]
    scores = score_documents(
        members, extractor.tokenizer, extractor.engine, extractor.max_batch_tokens
    )
    pairs = zip(scores, members, strict=True)
    if any(len(score.fact_probabilities) < len(member.facts) for score, member in pairs):
        raise InputError(UNSUPPORTED_MODEL_MESSAGE)
    graphs = [SegmentGraph(m, whole_sentences=options.whole_sentences) for m in members]
    order = _order_members(graphs, scores)
    group = DocumentGroup.from_documents([members[index] for index in order])
    summary = extract_summary(
        group.document,
        _pool_scores(group, [scores[index] for index in order]),
        extractor.selection,
        options,
        GroupGraph(group, [graphs[index] for index in order]),
    )
    units = []
    for unit in summary.units:
        member_index, start, end = group.to_member_span(unit.spans[0].start, unit.spans[0].end)
        span = GroupSpan(start, end, input_indices[order[member_index]])
        units.append(Unit(group.members[member_index].source[start:end], unit.score, [span]))
    return replace(summary, units=units), group.document


def _get_sort_key(document: Document) -> tuple[str, str, list[int]]:
    """An order that depends only on content, so that the caller's order changes nothing."""
    return document.text, document.source, [sentence.start for sentence in document.sentences]


def _order_members(graphs: Sequence[SegmentGraph], scores: Sequence[Scores]) -> list[int]:
    """First the members that cannot follow another; then by how many share their main words."""
    term_ids = [member.words.unigrams.ids.tolist() for member in scores]
    document_counts = Counter(term_id for ids in term_ids for term_id in set(ids))
    keys = []
    for graph, member, ids in zip(graphs, scores, term_ids, strict=True):
        counts = np.array([document_counts[term_id] for term_id in ids])
        probabilities = member.word_probabilities[:, 0]
        centrality = float(counts @ probabilities) / (float(probabilities.sum()) or 1)
        keys.append((not has_anaphoric_lead(graph), -centrality))
    return sorted(range(len(keys)), key=keys.__getitem__)


def _pool_scores(group: DocumentGroup, scores: Sequence[Scores]) -> Scores:
    """Combine the `scores` of the members of `group` into scores for its concatenation."""
    words = [member.words for member in scores]
    token_offsets = accumulate((len(member.tokens.words) for member in group.members), initial=0)
    fact_offsets = accumulate((len(member.facts) for member in group.members), initial=0)
    probabilities = np.concatenate([member.word_probabilities for member in scores])
    unigrams, unigram_probabilities = _pool_ngrams([w.unigrams for w in words], probabilities[:, 0])
    bigrams, bigram_probabilities = _pool_ngrams([w.bigrams for w in words], probabilities[:, 1])
    features = WordFeatures(
        np.concatenate([w.token_indices + n for w, n in zip(words, token_offsets, strict=False)]),
        np.concatenate([w.fact_indices + n for w, n in zip(words, fact_offsets, strict=False)]),
        unigrams,
        bigrams,
        np.concatenate([w.features for w in words]),
    )
    return Scores(
        np.concatenate([member.fact_probabilities for member in scores]),
        features,
        np.column_stack([unigram_probabilities, bigram_probabilities]).astype(np.float32),
    )


def _pool_ngrams(
    members: Sequence[Occurrences], probabilities: NDArray
) -> tuple[Occurrences, NDArray]:
    """Give an n-gram's k-th occurrence the sum of its k-th `probabilities` in all `members`.

    What every member reports therefore outweighs what one does. Dividing by sqrt(len(members))
    keeps the scale near that of one document, whether or not the members are related.
    """
    pooled = Occurrences.from_ids(np.concatenate([member.ids for member in members]))
    slots = np.sort(pooled.first_index).searchsorted(pooled.first_index)
    member_ranks = np.concatenate([member.rank for member in members])
    sums = np.bincount(slots + member_ranks, probabilities, minlength=len(slots))
    return pooled, sums[slots + pooled.rank] / np.sqrt(len(members))
