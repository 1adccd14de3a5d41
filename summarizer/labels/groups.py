"""For each sentence of a reference summary, the source sentences that it was written from."""

from collections.abc import Sequence
from dataclasses import dataclass

from summarizer.labels.keywords import Keywords
from summarizer.labels.rouge import LcsMatcher, tokenize_terms
from summarizer.text.document import Document

MAX_GROUP_SENTENCES = 3


@dataclass(frozen=True, slots=True)
class GroupLabel:
    """A reference sentence and the indices of its source sentences."""

    text: str
    """The sentence of the reference."""
    sentences: list[int]
    """The source sentences that cover its keywords, in selection order."""
    best_match: int
    """The source sentence with the highest ROUGE-L recall: the usual label, for comparison."""


def compute_group_labels(
    document: Document, reference: Sequence[str], keywords: Keywords
) -> list[GroupLabel]:
    """Label each sentence of `reference` that shares a word with `document`.

    Source sentences are added in order of ROUGE-L recall while they cover more of the reference's
    keywords, which `keywords` extracts.
    """
    sources = [tokenize_terms(document.get_text(sentence)) for sentence in document.sentences]
    reference_keywords = keywords.extract_stems(" ".join(reference))
    labels = []
    for text in reference:
        stems = tokenize_terms(text)
        lcs_lengths = list(map(LcsMatcher(stems).compute_lcs_length, sources))
        ranked = sorted(range(len(sources)), key=lambda index: -lcs_lengths[index])
        uncovered = reference_keywords.intersection(stems)
        group: list[int] = []
        for index in ranked:
            if len(group) < MAX_GROUP_SENTENCES and not uncovered.isdisjoint(sources[index]):
                group.append(index)
                uncovered.difference_update(sources[index])
        if lcs_lengths[ranked[0]]:
            labels.append(GroupLabel(text, group or ranked[:1], ranked[0]))
    return labels
