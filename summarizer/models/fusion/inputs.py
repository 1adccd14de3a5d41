"""The inputs that the grouping extractor needs in addition to the fact model's."""

from collections.abc import Sequence

import numpy as np

from summarizer.models.facts import inputs as fact_inputs
from summarizer.models.facts.sections import Level, Section
from summarizer.models.facts.words import Ints, Occurrences
from summarizer.runtime.engine import Arrays
from summarizer.text.document import Document

AXES: dict[str, list[str | None]] = {
    **fact_inputs.AXES,
    "sentence_token_indices": ["sentences"],
    "word_sentence_indices": ["words"],
}


def build_sentence_inputs(sections: Sequence[Section], *, pad_to_multiple: bool = False) -> Arrays:
    """Return `build_network_inputs` for the same arguments, plus the sentence index arrays."""
    inputs = fact_inputs.build_network_inputs(sections, pad_to_multiple=pad_to_multiple)
    token_indices = np.flatnonzero(inputs["levels"] == Level.SENTENCE)
    # A padding word points to token 0, so it gets sentence index -1.
    return inputs | {
        "sentence_token_indices": token_indices,
        "word_sentence_indices": token_indices.searchsorted(inputs["word_token_indices"]) - 1,
    }


def build_word_links(document: Document, sections: Sequence[Section]) -> Ints:
    """Return (words, 5) for the words of `document` that `sections` cover.

    The columns are the word's sentence index; the index of the first word with its unigram, and
    with its bigram; and whether this is that unigram's, and bigram's, first use in the sentence.
    """
    words, word_count = sections[0].words, sections[-1].word_range.stop
    sentence_indices = np.array(document.sentence_indices)[words.fact_indices[:word_count]]
    first_indices = [ngrams.first_index[:word_count] for ngrams in (words.unigrams, words.bigrams)]
    is_first_in_sentence = [
        Occurrences.from_ids(indices << 32 | sentence_indices).rank == 0
        for indices in first_indices
    ]
    return np.column_stack([sentence_indices, *first_indices, *is_first_in_sentence])
