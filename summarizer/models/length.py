"""The default length of a summary, and the length from which it has headings."""

import numpy as np

from summarizer.options import SummaryOptions
from summarizer.summary import LengthLimit
from summarizer.text.document import Document
from summarizer.text.headings import Heading, find_headings
from summarizer.text.word_count import count_words

# The default length, by linear interpolation. Up to the first point, which covers news articles,
# the model chooses the length.
_DOCUMENT_WORDS = (2_000, 6_000, 20_000, 100_000)
_SUMMARY_WORDS = (80, 300, 550, 1_000)
_LONG_SUMMARY_WORDS = 150
_LONG_SUMMARY_TOKENS = 200
_LONG_SUMMARY_FACTS = 10


def choose_limit(document: Document, options: SummaryOptions) -> LengthLimit:
    """Return the limit in `options`, or else the default for `document`.

    A model is trained to choose the length of a summary without a query, so with one there is
    always a limit.
    """
    limit = options.compute_limit(document)
    if limit.is_capped:
        return limit
    word_count = count_words(document.text)
    if word_count <= _DOCUMENT_WORDS[0] and options.query is None:
        return limit
    words = round(np.interp(word_count, _DOCUMENT_WORDS, _SUMMARY_WORDS))
    return LengthLimit(words=words, is_default=True)


def find_printed_headings(document: Document, limit: LengthLimit) -> list[Heading | None]:
    """Return the heading to print above each sentence of `document`, in a summary of `limit`.

    A short summary has none. Neither has a document whose only heading is its title.
    """
    if (
        (limit.words or 0) >= _LONG_SUMMARY_WORDS
        or (limit.tokens or 0) >= _LONG_SUMMARY_TOKENS
        or (limit.facts or 0) >= _LONG_SUMMARY_FACTS
    ):
        headings = find_headings(document)
        if len(set(headings) - {None}) > 1:
            return headings
    return [None] * len(document.sentences)
