"""The facts and the sentences of a document that best match its reference summary."""

from summarizer.labels.rouge import NgramSets, tokenize_terms
from summarizer.text.document import Document

MAX_ORACLE_SENTENCES = 3


def select_oracle_facts(document: Document, reference: Document) -> list[int]:
    """Match each fact of `reference` to the fact of `document` with the best ROUGE-1 + ROUGE-2.

    Returns:
        The indices of the matched facts, sorted.
    """
    candidates = [_collect_ngrams(document.get_text(fact)) for fact in document.facts]
    selected = set()
    for fact in reference.facts:
        reference_ngrams = _collect_ngrams(reference.get_text(fact))
        scores = [sum(reference_ngrams.compute_f1(candidate)) for candidate in candidates]
        if best_score := max(scores):
            selected.add(scores.index(best_score))
    return sorted(selected)


def select_oracle_sentences(document: Document, reference: str) -> list[int]:
    """Greedily add sentences of `document` while ROUGE-1 + ROUGE-2 against `reference` increases.

    Returns:
        At most `MAX_ORACLE_SENTENCES` sentence indices, sorted.
    """
    reference_ngrams = _collect_ngrams(reference)
    sentences = [tokenize_terms(document.get_text(sentence)) for sentence in document.sentences]

    def compute_score(indices: list[int]) -> float:
        stems = [stem for index in indices for stem in sentences[index]]
        return sum(reference_ngrams.compute_f1(NgramSets.from_stems(stems)))

    selected: list[int] = []
    for _ in range(MAX_ORACLE_SENTENCES):
        extensions = (sorted({*selected, index}) for index in range(len(sentences)))
        selected = max([selected, *extensions], key=compute_score)
    return selected


def _collect_ngrams(text: str) -> NgramSets:
    return NgramSets.from_stems(tokenize_terms(text))
